//! One spelling for each type, value and signature, however the source writes it.

use std::collections::{BTreeSet, HashMap};

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{
    Expr, FnArg, GenericArgument, GenericParam, Generics, Item, Lit, Path, PathArguments, ReturnType,
    Signature, Token, Type, TypeParamBound, WherePredicate,
};

use super::resolve::{LONGEST_CHAIN, Resolver};
use super::tree::{ItemId, ModuleId, Namespace, Target};

/// By `ItemId`, the name that stands for a struct on both sides, whatever it is called where it is defined.
pub type Labels<'r> = Vec<Option<&'r str>>;

/// `c_char` and `c_long` are missing because they differ between targets.
const C_ALIASES: [(&str, &str); 10] = [
    ("c_schar", "i8"),
    ("c_uchar", "u8"),
    ("c_short", "i16"),
    ("c_ushort", "u16"),
    ("c_int", "i32"),
    ("c_uint", "u32"),
    ("c_longlong", "i64"),
    ("c_ulonglong", "u64"),
    ("c_float", "f32"),
    ("c_double", "f64"),
];

/// Names that several modules of `std` define.
const AMBIGUOUS: [&str; 5] = ["Error", "Result", "Write", "Iter", "Ordering"];

#[derive(Clone)]
pub struct Speller<'a> {
    resolver: &'a Resolver<'a>,
    labels: &'a Labels<'a>,
    module: ModuleId,
    /// What `Self` and each generic parameter stand for.
    parameters: HashMap<String, String>,
    depth: usize,
}

impl<'a> Speller<'a> {
    pub fn new(resolver: &'a Resolver<'a>, labels: &'a Labels<'a>, module: ModuleId) -> Self {
        Self { resolver, labels, module, parameters: HashMap::new(), depth: 0 }
    }

    pub fn with_self(mut self, name: String) -> Self {
        self.parameters.insert("Self".to_owned(), name);
        self
    }

    /// Names generic parameters by position, so that renaming one is no change.
    pub fn within(&self, generics: &Generics) -> Self {
        let mut inner = self.clone();
        for parameter in &generics.params {
            let name = parameter_name(parameter);
            let is_lifetime = name.starts_with('\'');
            let earlier =
                inner.parameters.keys().filter(|key| *key != "Self" && key.starts_with('\'') == is_lifetime);
            let (prefix, letters) = if is_lifetime { ("'", "abcdefgh") } else { ("", "TUVWXYZ") };
            if let Some(letter) = letters.chars().nth(earlier.count()) {
                inner.parameters.insert(name, format!("{prefix}{letter}"));
            }
        }
        inner
    }

    /// `<'a, T>`, and ` where T: Copy` with every bound, wherever it was written.
    pub fn generics(&self, generics: &Generics) -> (String, String) {
        let mut bounds = BTreeSet::new();
        let mut bind = |subject: String, list: &Punctuated<TypeParamBound, Token![+]>| {
            bounds.extend(list.iter().map(|bound| format!("{subject}: {}", self.bound(bound))));
        };
        for parameter in generics.type_params() {
            bind(self.parameter(parameter.ident.to_string()), &parameter.bounds);
        }
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            if let WherePredicate::Type(predicate) = predicate {
                bind(self.of_type(&predicate.bounded_ty), &predicate.bounds);
            }
        }
        let names = generics.params.iter().map(|parameter| self.parameter(parameter_name(parameter)));
        (enclose("<", names, ">"), enclose(" where ", bounds.into_iter(), ""))
    }

    /// Without the name, the parameters' names, `unsafe` and `const`.
    pub fn signature(&self, signature: &Signature) -> String {
        let inner = self.within(&signature.generics);
        let (parameters, bounds) = inner.generics(&signature.generics);
        let inputs = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => inner.clone().with_self("self".to_owned()).of_type(&receiver.ty),
            FnArg::Typed(typed) => inner.of_type(&typed.ty),
        });
        let inputs = list(inputs.chain(signature.variadic.iter().map(|_| "...".to_owned())));
        let qualifiers =
            format!("{}{}", word(signature.asyncness.is_some(), "async "), abi(signature.abi.as_ref()));
        format!("{qualifiers}fn{parameters}({inputs}){}{bounds}", inner.output(&signature.output))
    }

    pub fn of_type(&self, written: &Type) -> String {
        match written {
            Type::Path(named) if named.qself.is_none() => self.of_path(&named.path),
            Type::Ptr(pointer) => {
                let access = if pointer.mutability.is_some() { "mut" } else { "const" };
                format!("*{access} {}", self.of_type(&pointer.elem))
            }
            Type::Reference(reference) => {
                let named = reference.lifetime.as_ref().filter(|lifetime| lifetime.ident != "_");
                let lifetime =
                    named.map(|lifetime| self.parameter(lifetime.to_string()) + " ").unwrap_or_default();
                let mutable = word(reference.mutability.is_some(), "mut ");
                format!("&{lifetime}{mutable}{}", self.of_type(&reference.elem))
            }
            Type::Slice(slice) => format!("[{}]", self.of_type(&slice.elem)),
            Type::Array(array) => format!("[{}; {}]", self.of_type(&array.elem), self.value(&array.len)),
            Type::Tuple(tuple) => {
                let elements = list(tuple.elems.iter().map(|element| self.of_type(element)));
                format!("({elements}{})", word(tuple.elems.len() == 1, ","))
            }
            Type::BareFn(function) => {
                let inputs = function.inputs.iter().map(|input| self.of_type(&input.ty));
                let inputs = list(inputs.chain(function.variadic.iter().map(|_| "...".to_owned())));
                let qualifiers =
                    format!("{}{}", word(function.unsafety.is_some(), "unsafe "), abi(function.abi.as_ref()));
                format!("{qualifiers}fn({inputs}){}", self.output(&function.output))
            }
            Type::ImplTrait(opaque) => format!("impl {}", self.bounds(&opaque.bounds)),
            Type::TraitObject(object) => format!("dyn {}", self.bounds(&object.bounds)),
            Type::Paren(inner) => self.of_type(&inner.elem),
            Type::Group(inner) => self.of_type(&inner.elem),
            other => tokens(other),
        }
    }

    pub fn of_path(&self, path: &Path) -> String {
        let Some((first, last)) = path.segments.first().zip(path.segments.last()) else {
            return tokens(path);
        };
        if let Some(parameter) = self.parameters.get(&first.ident.to_string()) {
            let members = path.segments.iter().skip(1);
            return members.fold(parameter.clone(), |text, next| format!("{text}::{}", next.ident));
        }
        let name = match self.resolver.path(self.module, path, Namespace::Type) {
            Some(Target::Item(item)) => match self.resolver.tree.items[item].item {
                Item::Type(alias) if self.depth < LONGEST_CHAIN => {
                    return self.alias(item, alias, &last.arguments);
                }
                _ => self.label(item),
            },
            Some(Target::External(path)) => external(&path),
            _ => last.ident.to_string(),
        };
        match &last.arguments {
            PathArguments::Parenthesized(call) => {
                let inputs = list(call.inputs.iter().map(|input| self.of_type(input)));
                format!("{name}({inputs}){}", self.output(&call.output))
            }
            arguments => name + &enclose("<", self.arguments(arguments).into_iter(), ">"),
        }
    }

    /// A constant expression, with numbers in decimal and other constants replaced by their values.
    pub fn value(&self, written: &Expr) -> String {
        match written {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) => number.base10_digits().to_owned(),
                Lit::Float(number) => {
                    number.base10_parse::<f64>().map_or_else(|_| tokens(number), |n| format!("{n:?}"))
                }
                other => tokens(other),
            },
            Expr::Path(named) => self.constant(&named.path),
            Expr::Call(call) => {
                let arguments = list(call.args.iter().map(|argument| self.value(argument)));
                match &*call.func {
                    Expr::Path(named) if self.is_struct(&named.path) => arguments,
                    function => format!("{}({arguments})", self.value(function)),
                }
            }
            Expr::Cast(cast) => self.cast(cast),
            Expr::Unary(unary) => format!("{}{}", tokens(&unary.op), self.value(&unary.expr)),
            Expr::Binary(binary) => {
                format!("({} {} {})", self.value(&binary.left), tokens(&binary.op), self.value(&binary.right))
            }
            Expr::Paren(inner) => self.value(&inner.expr),
            Expr::Group(inner) => self.value(&inner.expr),
            other => tokens(other),
        }
    }

    pub fn bounds(&self, bounds: &Punctuated<TypeParamBound, Token![+]>) -> String {
        let sorted: BTreeSet<String> = bounds.iter().map(|bound| self.bound(bound)).collect();
        Vec::from_iter(sorted).join(" + ")
    }

    pub fn label(&self, item: ItemId) -> String {
        self.labels[item].unwrap_or(&self.resolver.tree.items[item].name).to_owned()
    }

    fn alias(&self, item: ItemId, alias: &syn::ItemType, arguments: &PathArguments) -> String {
        let mut inner = self.at(item);
        let mut given = self.arguments(arguments).into_iter();
        for parameter in &alias.generics.params {
            let default = if let GenericParam::Type(it) = parameter { it.default.as_ref() } else { None };
            if let Some(argument) = given.next().or_else(|| default.map(|default| inner.of_type(default))) {
                inner.parameters.insert(parameter_name(parameter), argument);
            }
        }
        inner.of_type(&alias.ty)
    }

    fn constant(&self, path: &Path) -> String {
        if let Some(parameter) = path.get_ident().and_then(|name| self.parameters.get(&name.to_string())) {
            return parameter.clone();
        }
        match self.resolver.path(self.module, path, Namespace::Value) {
            Some(Target::Item(item)) => match self.resolver.tree.items[item].item {
                Item::Const(constant) if self.depth < LONGEST_CHAIN => self.at(item).value(&constant.expr),
                _ => self.label(item),
            },
            Some(Target::External(path)) => external(&path),
            _ => tokens(path),
        }
    }

    /// Folds casts of a number to the integers that enums and lengths use.
    fn cast(&self, cast: &syn::ExprCast) -> String {
        let (value, target) = (self.value(&cast.expr), self.of_type(&cast.ty));
        match (value.parse::<i128>(), target.as_str()) {
            (Ok(number), "i32") => (number as i32).to_string(),
            (Ok(number), "u32") => (number as u32).to_string(),
            (Ok(number), "i64" | "isize") => (number as i64).to_string(),
            (Ok(number), "u64" | "usize") => (number as u64).to_string(),
            _ => format!("{value} as {target}"),
        }
    }

    fn is_struct(&self, path: &Path) -> bool {
        let target = self.resolver.path(self.module, path, Namespace::Type);
        matches!(target, Some(Target::Item(item)) if self.resolver.nominal(item).is_some())
    }

    /// A speller for the place where `item` is defined.
    fn at(&self, item: ItemId) -> Self {
        let module = self.resolver.tree.items[item].module;
        Self { depth: self.depth + 1, ..Self::new(self.resolver, self.labels, module) }
    }

    fn arguments(&self, arguments: &PathArguments) -> Vec<String> {
        let PathArguments::AngleBracketed(arguments) = arguments else { return Vec::new() };
        let spell = |argument: &GenericArgument| match argument {
            GenericArgument::Type(inner) => self.of_type(inner),
            GenericArgument::Const(inner) => self.value(inner),
            GenericArgument::Lifetime(lifetime) => self.parameter(lifetime.to_string()),
            GenericArgument::AssocType(binding) => {
                format!("{} = {}", binding.ident, self.of_type(&binding.ty))
            }
            other => tokens(other),
        };
        arguments.args.iter().map(spell).collect()
    }

    fn bound(&self, bound: &TypeParamBound) -> String {
        match bound {
            TypeParamBound::Trait(it) => tokens(&it.modifier) + &self.of_path(&it.path),
            TypeParamBound::Lifetime(lifetime) => self.parameter(lifetime.to_string()),
            other => tokens(other),
        }
    }

    fn output(&self, output: &ReturnType) -> String {
        let ReturnType::Type(_, returned) = output else { return String::new() };
        Some(self.of_type(returned))
            .filter(|text| text != "()")
            .map(|text| format!(" -> {text}"))
            .unwrap_or_default()
    }

    fn parameter(&self, name: String) -> String {
        self.parameters.get(&name).cloned().unwrap_or(name)
    }
}

/// An item of `std` goes by its last name, since `core`, `alloc`, `std` and the prelude share it.
pub fn external(path: &[String]) -> String {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    match path[..] {
        ["std" | "core" | "alloc", module, name] if AMBIGUOUS.contains(&name) && module != "result" => {
            format!("{module}::{name}")
        }
        ["std" | "core" | "alloc", .., name] | [name] => {
            C_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, plain)| plain).to_owned()
        }
        _ => path.join("::"),
    }
}

fn parameter_name(parameter: &GenericParam) -> String {
    match parameter {
        GenericParam::Lifetime(it) => it.lifetime.to_string(),
        GenericParam::Type(it) => it.ident.to_string(),
        GenericParam::Const(it) => it.ident.to_string(),
    }
}

fn abi(abi: Option<&syn::Abi>) -> String {
    let name = |abi: &syn::Abi| abi.name.as_ref().map_or("C".to_owned(), syn::LitStr::value);
    abi.map(|abi| format!("extern \"{}\" ", name(abi))).unwrap_or_default()
}

fn list(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

/// Nothing at all if there are no parts.
fn enclose(open: &str, parts: impl Iterator<Item = String>, close: &str) -> String {
    let parts = list(parts);
    if parts.is_empty() { parts } else { format!("{open}{parts}{close}") }
}

fn word(present: bool, word: &str) -> &str {
    if present { word } else { "" }
}

fn tokens(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string()
}
