//! The functions and global variables of `sys`, and which of them get a wrapper.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use toml::Spanned;

use super::{Argument, Binder, Group, Module, Pass, Status, Wrapper, names};
use crate::base::error::{Error, Result};
use crate::model::history::Origin;
use crate::model::release::Release;
use crate::model::{Declared, Function, Index, Item, Kind, Library, Signature, Target, Type};
use crate::spec::{Failure, FunctionEntry};

const NEVER_EXPORTED: &str = "The header declares it, but the library does not export it.";

/// A function, one variant of it, or a global variable.
pub struct FunctionBinding<'a> {
    pub item: &'a Item,
    pub symbol: &'a str,
    pub variant: Option<&'a str>,
    pub origin: Origin<'a>,
    /// The group that decides its file. Usually that is the group of the first type in its signature that has one.
    pub group: Option<Group<'a>>,
    /// The first release with this symbol.
    pub since: Release,
    pub fallback: Fallback<'a>,
    pub wrapping: Wrapping<'a>,
}

/// What a `sys` function returns when it cannot call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fallback<'a> {
    Status,
    Number(i64),
    Text(&'a str),
    /// Whatever looks most like a failure in the return type.
    ByType,
}

#[expect(clippy::large_enum_variant, reason = "nearly every function has the large one")]
pub enum Wrapping<'a> {
    Generated {
        wrapper: Wrapper<'a>,
        origin: Origin<'a>,
        /// The name of its definition, which shares a file with C's names and with its variants.
        defined_as: String,
    },
    Handwritten(&'a Spanned<String>),
    /// There is no wrapper, for this reason.
    SysOnly(String),
}

/// Items that every library's module has.
pub const RESERVED: [&str; 8] = [
    "assume_compatible",
    "check",
    "checked",
    "has_field",
    "is_available",
    "load_from",
    "loaded_path",
    "loaded_version",
];

impl<'a> FunctionBinding<'a> {
    pub fn function(&self) -> Option<&'a Function> {
        match &self.item.kind {
            Kind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The name of its definition, which must differ between the variants of a function.
    pub fn defined_as(&self) -> &'a str {
        if self.variant.is_some() { self.symbol } else { &self.item.name }
    }

    /// The further names that `sys` exports it under: its symbol and its macros, unless those name other items.
    pub fn other_names(&self, index: &Index<'_>) -> BTreeSet<&'a str> {
        let aliases = self.function().into_iter().flat_map(|function| &function.aliases).map(String::as_str);
        aliases.chain([self.symbol]).filter(|name| index.value_item(name).is_none()).collect()
    }

    pub fn types(&self) -> Vec<&'a Type> {
        match &self.item.kind {
            Kind::Function(Function { signature, .. }) => signature.types().collect(),
            Kind::Variable(variable) => vec![&variable.ty],
            _ => Vec::new(),
        }
    }

    /// The functions that its wrappers ask for sizes.
    pub fn sizers(&self) -> Vec<&'a str> {
        let Wrapping::Generated { wrapper, defined_as, .. } = &self.wrapping else { return Vec::new() };
        let arguments = wrapper.forms(defined_as).into_iter().flat_map(|form| &form.wrapper.arguments);
        let sizer = |argument: &Argument<'a>| match &argument.pass {
            Pass::Sized { sizer, .. } => Some(sizer.function),
            _ => None,
        };
        arguments.filter_map(sizer).collect()
    }
}

impl<'a> Binder<'a> {
    pub(super) fn functions(&mut self, status: Option<&Status<'a>>) -> Vec<FunctionBinding<'a>> {
        let origin = self.origin();
        let mut bindings = Vec::new();
        for item in self.items() {
            let (what, function) = match &item.kind {
                Kind::Function(function) => (Declared::Function, Some(function)),
                Kind::Inline(_) => (Declared::InlineFunction, None),
                Kind::Variable(_) => (Declared::Variable, None),
                _ => continue,
            };
            let entry = &self.spec.function(&item.name, origin.release);
            if let Some(reason) = self.reason_to_skip(item, entry) {
                self.leave_out(&item.name, what, reason);
                continue;
            }
            let (group, since) = (None, origin.release);
            let binding = |symbol, variant, fallback, wrapping| FunctionBinding {
                item,
                symbol,
                variant,
                origin,
                group,
                since,
                fallback,
                wrapping,
            };
            let Some(function) = function else {
                let wrapping = Wrapping::SysOnly("It is a global variable.".to_owned());
                bindings.push(binding(&item.name, None, Fallback::ByType, wrapping));
                continue;
            };
            let variants = function.variants.iter().map(|(variant, symbol)| (Some(variant.as_str()), symbol));
            for (variant, symbol) in [(None, &function.symbol)].into_iter().chain(variants) {
                let planned = self.fallback(&function.signature, entry, status).and_then(|fallback| {
                    let wrapping = self.wrapping(item, &function.signature, variant, entry, status);
                    Ok((fallback, wrapping.or_else(|misfit| self.spare_newcomer(item, misfit))?))
                });
                match planned {
                    Ok((fallback, wrapping)) => bindings.push(binding(symbol, variant, fallback, wrapping)),
                    Err(error) => self.report(entry.span().start, error),
                }
            }
        }
        self.keep_names_from_newcomers(&mut bindings);
        self.report_name_collisions(&bindings);
        self.name_definitions(&mut bindings);
        bindings
    }

    fn name_definitions(&self, bindings: &mut [FunctionBinding<'a>]) {
        let c_names =
            bindings.iter().map(FunctionBinding::defined_as).chain(self.items().map(|item| &*item.name));
        let taken: FxHashSet<String> = c_names.map(names::item).collect();
        for binding in bindings {
            if let Wrapping::Generated { wrapper, defined_as, .. } = &mut binding.wrapping {
                if let Some(variant) = binding.variant {
                    *defined_as = format!("{defined_as}__{variant}");
                }
                let is_taken = |name: &String| taken.contains(name) || names::item(name) != *name;
                if wrapper.forms(defined_as).iter().any(|form| is_taken(&form.defined_as)) {
                    defined_as.push_str("__wrapper");
                }
            }
        }
    }

    pub(super) fn reason_to_skip(&self, item: &Item, entry: &FunctionEntry<'a>) -> Option<String> {
        let shares_name_with_enum =
            self.index.definition_named(&item.name).is_some_and(|ty| matches!(ty.kind, Kind::Enum(_)));
        let skip = entry.withheld(|entry| entry.skip.as_ref()).cloned();
        let unexported = || self.is_never_exported(item).then(|| NEVER_EXPORTED.to_owned());
        let reason = skip
            .or_else(unexported)
            .or_else(|| self.obstacle(item))
            .or_else(|| self.needs_missing_type(item));
        let name_taken = "In Rust, the enum of the same name takes its place.";
        reason.or_else(|| shares_name_with_enum.then(|| name_taken.to_owned()))
    }

    /// Whether the library of every release that declares the symbol lacks it.
    fn is_never_exported(&self, item: &Item) -> bool {
        let symbol = if let Kind::Function(function) = &item.kind { &function.symbol } else { &item.name };
        let may_have_it = |library: &Library| {
            !library.exports.missing.contains(symbol) && library.declared_symbols().contains(&**symbol)
        };
        let mut own = self.views.iter().filter(|view| view.origin.library == self.spec.name);
        self.index.library.exports.missing.contains(symbol)
            && !own.any(|view| may_have_it(view.index.library))
    }

    fn fallback(
        &self,
        signature: &Signature,
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<Fallback<'a>> {
        let Some(failure) = entry.get(|entry| entry.failure.as_ref()) else {
            let is_status = status.is_some_and(|status| status.is(self.index, &signature.returns));
            return Ok(if is_status { Fallback::Status } else { Fallback::ByType });
        };
        let returns = &signature.returns;
        let is_number =
            self.index.record(returns).is_none() && self.index.layout(returns, Target::Linux).is_some();
        match failure.get_ref() {
            Failure::Text(text) if self.is_c_string(returns) && !text.contains('\0') => {
                Ok(Fallback::Text(text))
            }
            Failure::Number(number) if is_number => Ok(Fallback::Number(*number)),
            Failure::Text(text) if is_number => {
                let (sign, name) = text.strip_prefix('-').map_or((1, text.as_str()), |name| (-1, name));
                let value = self.integer(&Spanned::new(failure.span(), name.to_owned()))?;
                Ok(Fallback::Number(value.wrapping_mul(sign)))
            }
            _ => Err(self.error(failure.span(), format!("this is no value of the return type `{returns}`"))),
        }
    }

    fn wrapping(
        &mut self,
        item: &'a Item,
        signature: &'a Signature,
        variant: Option<&str>,
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<Wrapping<'a>> {
        if let Some(expected) = entry.get(|entry| entry.signature.as_ref()) {
            let actual = signature.prototype_unnamed(&item.name);
            let squeezed = |text: &str| text.replace([' ', '\n', ';'], "");
            let accepted = [&actual, &signature.prototype_unnamed("")].map(|text| squeezed(text));
            if !accepted.contains(&squeezed(expected.get_ref())) {
                return Err(self
                    .error(expected.span(), format!("the C signature of `{}` is `{actual}`", item.name))
                    .help("review the handwritten template against it, then update `signature` or split the entry by release"));
            }
        }
        let template = entry.get(|entry| entry.handwritten.as_ref());
        Ok(match (template, entry.withheld(|entry| entry.sys_only.as_ref())) {
            (_, Some(reason)) => Wrapping::SysOnly(reason.clone()),
            (Some(template), _) if variant.is_none() => Wrapping::Handwritten(template),
            (Some(_), _) => Wrapping::SysOnly("Its handwritten wrapper calls the plain symbol.".to_owned()),
            _ if signature.variadic => Wrapping::SysOnly("It is variadic.".to_owned()),
            _ => self.wrapper(item, signature, entry, status)?,
        })
    }

    fn report_name_collisions(&mut self, bindings: &[FunctionBinding<'a>]) {
        let mut owners: FxHashMap<&str, &str> =
            RESERVED.iter().map(|name| (*name, "the module itself")).collect();
        for binding in bindings.iter().filter(|binding| binding.variant.is_none()) {
            let Wrapping::Generated { wrapper, .. } = &binding.wrapping else { continue };
            let Some(owner) = owners.insert(&wrapper.name, &binding.item.name) else { continue };
            let function = &binding.item.name;
            let path = &self.spec.source.path;
            let error = Error::new(format!("`{function}` and {owner} both need the name `{}`", wrapper.name))
                .help(format!("set `rename` or `sys_only` under `[function.{function}]` in {path}"));
            self.report(usize::MAX - owners.len(), error);
        }
    }

    pub(super) fn wrapper_name(&self, item: &Item, entry: &FunctionEntry<'a>) -> Result<String> {
        match entry.get(|entry| entry.rename.as_ref()) {
            Some(name) => self.identifier(name),
            None => Ok(names::member(&names::wrapper_name(self.spec, &item.name))),
        }
    }

    pub(super) fn identifier(&self, name: &Spanned<String>) -> Result<String> {
        if !names::is_identifier(name.get_ref()) {
            return Err(self.spec.source.error(name.span(), format!("`{name}` is not a Rust identifier")));
        }
        Ok(name.get_ref().clone())
    }
}

/// A template is written for one signature, so all releases that its entry covers must have that one.
pub(super) fn changed_under_templates(modules: &[Module<'_>]) -> Vec<Error> {
    let mut previous: BTreeMap<(&str, usize), (String, Release)> = BTreeMap::new();
    let mut errors = Vec::new();
    for module in modules {
        let Origin { library, release } = module.view.origin;
        for binding in &module.functions {
            let (Wrapping::Handwritten(template), Some(function)) = (&binding.wrapping, binding.function())
            else {
                continue;
            };
            let name = &binding.item.name;
            let now = function.signature.prototype_unnamed(name);
            if let Some((before, then)) =
                previous.insert((library, template.span().start), (now.clone(), release))
                && before != now
            {
                let message = format!(
                    "the C signature under the handwritten `{name}` changed from `{before}` in {then} to `{now}` in {release}"
                );
                let help = "review the template, then split the entry with `until` and `since`";
                errors.push(module.spec.source.error(template.span(), message).help(help));
            }
        }
    }
    errors
}
