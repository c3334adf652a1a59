//! The wrappers over `sys`.

mod arguments;
mod bounds;
mod buffers;

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::ident;
use super::imports::Imports;
use super::scope::Scope;
use super::unit::Unit;
use super::{constants, functions, status};
use crate::generate::bind::{
    Argument, Fallback, FunctionBinding, Pass, ReturnKind, Status, Wrapper, Wrapping, names,
};
use crate::model::Signature;

pub fn definitions<'a>(scope: &Scope<'a>, bindings: &[&FunctionBinding<'a>]) -> TokenStream {
    let wrappers = bindings.iter().filter_map(|binding| definition(scope, binding));
    let imports = wrapped_functions(scope, bindings);
    quote!(#imports #(#wrappers)*)
}

/// Puts the functions at hand as `sys::NAME`, and their slots as `symbols::NAME`.
fn wrapped_functions<'a>(scope: &Scope<'a>, bindings: &[&FunctionBinding<'a>]) -> TokenStream {
    let mut imports = Imports::default();
    let sizers = bindings
        .iter()
        .flat_map(|binding| binding.sizers())
        .filter_map(|name| buffers::binding_of(scope, name));
    for binding in bindings.iter().copied().chain(sizers) {
        let name = names::item(binding.defined_as());
        scope.need(Unit::of_function(binding));
        imports.add(Unit::of_function(binding), &name, &name);
    }
    if let Some(unit) = imports.only_unit() {
        let path = unit.path_from(scope.unit);
        return quote!(use #path::{self as sys, symbols};);
    }
    let path = |unit: Unit<'a>, below: TokenStream| {
        let path = unit.path_from(scope.unit);
        quote!(super::#path #below)
    };
    let functions = imports.tokens(quote!(pub(super)), |unit| path(unit, quote!()));
    let symbols = imports.tokens(quote!(pub(super)), |unit| path(unit, quote!(::symbols)));
    quote!(mod sys { #functions } mod symbols { #symbols })
}

fn definition<'a>(scope: &Scope<'a>, binding: &FunctionBinding<'a>) -> Option<TokenStream> {
    let Wrapping::Generated { wrapper, defined_as, .. } = &binding.wrapping else { return None };
    let signature = &binding.function()?.signature;
    let builder = |wrapper| Builder::new(scope, binding, signature, wrapper);
    let forms = wrapper.forms(defined_as).into_iter();
    Some(forms.map(|form| builder(form.wrapper).definition(ident(&form.defined_as))).collect())
}

pub fn interface<'a>(scope: &Scope<'a>, binding: &FunctionBinding<'a>, wrapper: &Wrapper<'a>) -> Interface {
    let builder =
        binding.function().map(|function| Builder::new(scope, binding, &function.signature, wrapper));
    let (inputs, outputs) = builder.map(|builder| (builder.inputs, builder.outputs)).unwrap_or_default();
    Interface { inputs, outputs }
}

/// Gathers what each argument adds to the parts of a wrapper.
struct Builder<'a, 'm> {
    scope: &'a Scope<'m>,
    binding: &'a FunctionBinding<'a>,
    signature: &'a Signature,
    wrapper: &'a Wrapper<'a>,
    names: Vec<Ident>,
    /// The names that no further variable may have.
    taken: Vec<Ident>,
    inputs: Vec<Input>,
    /// Runs first, because the other parts may use the lengths.
    lengths: TokenStream,
    /// Runs before each try of the call.
    setup: TokenStream,
    passed: Vec<TokenStream>,
    /// Runs after the try that succeeded.
    finish: TokenStream,
    retry: Option<Retry>,
    outputs: Vec<Output>,
}

/// What a wrapper takes and returns.
pub struct Interface {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
}

/// One of a wrapper's parameters.
pub struct Input {
    /// That of the C parameter which it serves.
    pub position: usize,
    pub name: Ident,
    pub ty: TokenStream,
}

/// One of the values that a wrapper returns.
pub struct Output {
    /// That of the C parameter which gives it. `None` stands for the C function's result.
    pub position: Option<usize>,
    /// What the docs call it.
    pub label: String,
    pub ty: TokenStream,
    value: TokenStream,
}

/// The parts of a wrapper that repeats its call until the buffers are large enough.
struct Retry {
    /// The `Sizing` of the first try.
    start: TokenStream,
    /// Where the call leaves its count.
    count: TokenStream,
}

impl<'a, 'm> Builder<'a, 'm> {
    fn new(
        scope: &'a Scope<'m>,
        binding: &'a FunctionBinding<'a>,
        signature: &'a Signature,
        wrapper: &'a Wrapper<'a>,
    ) -> Self {
        let in_use = ["check", "returned", "sizing", "status"].map(|name| scope.local(name));
        let names = functions::parameter_names(scope, signature, &in_use, |name| {
            names::snake_case(scope.module.spec, name)
        });
        let mut builder = Self {
            scope,
            binding,
            signature,
            wrapper,
            taken: names.iter().cloned().chain(in_use).collect(),
            names,
            inputs: vec![],
            lengths: TokenStream::new(),
            setup: TokenStream::new(),
            passed: vec![],
            finish: TokenStream::new(),
            retry: None,
            outputs: vec![],
        };
        builder.add_returned();
        for (position, argument) in wrapper.arguments.iter().enumerate() {
            let passed = if argument.pass.is_output() {
                builder.add_output(position, argument)
            } else {
                builder.add_input(position, argument)
            };
            builder.passed.push(passed);
        }
        builder.ask_for_sizes();
        builder.replace_zeros();
        builder
    }

    fn function(&self) -> &'a str {
        &self.binding.item.name
    }

    /// An unused variable name that is based on `wanted`.
    fn fresh_name(&mut self, wanted: &str) -> Ident {
        let mut name = self.scope.local(&names::item(&names::snake_case(self.scope.module.spec, wanted)));
        while self.taken.contains(&name) {
            name = self.scope.local(&format!("{name}_"));
        }
        self.taken.push(name.clone());
        name
    }

    fn replace_zeros(&mut self) {
        for &(position, value) in &self.wrapper.zero_means {
            let (name, ty) = (&self.names[position], &self.signature.params[position].ty);
            let [zero, value] = [0, value].map(|value| constants::integer(self.scope, ty, value));
            self.lengths.extend(quote!(let #name = if #name == #zero { #value } else { #name };));
        }
    }

    fn add_returned(&mut self) {
        let (result, returned) = ("the C function's result", self.scope.local("returned"));
        let answer = "`true` on success, and `false` for a status that is an answer, not a failure";
        let (label, ty, value) = match &self.wrapper.return_kind {
            ReturnKind::Value => (result, self.scope.ty(&self.signature.returns), quote!(#returned)),
            ReturnKind::String => {
                (result, quote!(CString), quote!(unsafe { support::owned_string(#returned.cast()) }))
            }
            ReturnKind::Status { also_ok } if !also_ok.is_empty() => (answer, quote!(bool), quote!(true)),
            ReturnKind::Status { .. } | ReturnKind::Nothing => return,
        };
        self.outputs.push(Output { position: None, label: label.to_owned(), ty, value });
    }

    fn definition(self, name: Ident) -> TokenStream {
        let sys_name = functions::rust_name(self.binding);
        let (doc, deprecation) = (self.doc(), functions::deprecation(self.binding));
        let unsafety = self.wrapper.safe.is_none().then(|| quote!(unsafe));
        let tuple = |parts: Vec<&TokenStream>| {
            if let [only] = parts[..] { only.clone() } else { quote!((#(#parts),*)) }
        };
        let returned = tuple(self.outputs.iter().map(|output| &output.ty).collect());
        let values = tuple(self.outputs.iter().map(|output| &output.value).collect());
        let before = self.wrapper.before.map(|(module, function)| {
            let (library, module, function) =
                (ident(self.scope.origin.library), ident(module), ident(function));
            quote!(crate::libraries::#library::#module::#function(&symbols::#sys_name)?;)
        });
        let inputs = self.inputs.iter().map(|Input { name, ty, .. }| quote!(#name: #ty));
        let (lengths, passed) = (&self.lengths, &self.passed);
        let symbol = quote!(symbols::#sys_name);
        let call = quote!(sys::#sys_name(#(#passed),*));
        let body =
            self.body(&symbol, if unsafety.is_some() { call } else { quote!(unsafe { #call }) }, values);
        let bounds = self.bound_checks();
        let reports_absence = self.binding.fallback == Fallback::Status
            && matches!(self.wrapper.return_kind, ReturnKind::Status { .. });
        let resolve = (!reports_absence || before.is_some()).then(|| quote!(symbols::#sys_name.resolve()?;));
        quote! {
            #doc #deprecation #[inline]
            pub #unsafety fn #name(#(#inputs),*) -> Result<#returned> { #lengths #bounds #resolve #before #body }
        }
    }

    fn body(&self, symbol: &TokenStream, call: TokenStream, values: TokenStream) -> TokenStream {
        let (setup, finish) = (&self.setup, &self.finish);
        let [returned, sizing, status] = ["returned", "sizing", "status"].map(|name| self.scope.local(name));
        let called = match (&self.wrapper.return_kind, &self.scope.module.status) {
            (ReturnKind::Status { also_ok }, Some(facts)) => {
                let check = status::check_call(self.scope, facts, symbol);
                if self.outputs.is_empty() {
                    return quote!(#setup let #status = #call; #check);
                }
                let expected =
                    self.expected_statuses(facts, also_ok, self.retry.as_ref().map(|retry| &retry.count));
                let null_checks = self.wrapper.null_means.iter().map(|&(position, code)| {
                    let (name, code) =
                        (&self.names[position], status::code_value(self.scope, &facts.code, code));
                    let explain = self.explain_by_other_outputs(position);
                    quote!(if #name.is_null() { let #status = #code; #check #explain?; })
                });
                quote!(let #status = #call; #expected #check?; #(#null_checks)*)
            }
            (ReturnKind::Value | ReturnKind::String, _) => {
                quote!(let #returned = #call; #symbol.check_refusal()?;)
            }
            _ => quote!(#call; #symbol.check_refusal()?;),
        };
        let Some(Retry { start, count }) = &self.retry else { return quote!(#setup #called Ok(#values)) };
        quote! {
            let mut #sizing = #start;
            loop {
                #setup
                #called
                if #sizing.was_enough(#count)? {
                    #finish
                    return Ok(#values);
                }
            }
        }
    }

    /// When the output at `position` is null, the other outputs say why, so the error shows them.
    fn explain_by_other_outputs(&self, position: usize) -> Option<TokenStream> {
        let arguments = self.wrapper.arguments.iter().zip(&self.names).enumerate();
        let others = arguments
            .filter(|(at, (argument, _))| *at != position && matches!(argument.pass, Pass::Out { .. }));
        let texts =
            Vec::from_iter(others.map(|(_, (it, name))| format!("`{}` is {{{name}:?}}", it.param.name)));
        let (text, error) = (texts.join(", "), self.scope.local("error_"));
        (!texts.is_empty()).then(|| quote!(.map_err(|#error| #error.with_log(format!(#text)))))
    }

    /// Handles a status that is no failure: one that asks for a larger `count`, or that is an answer.
    fn expected_statuses(
        &self,
        facts: &Status<'_>,
        also_ok: &[i64],
        count: Option<&TokenStream>,
    ) -> TokenStream {
        let is = |value: i64| {
            let (code, value) = (
                status::code_of(self.scope, &facts.code),
                status::code_value(self.scope, &facts.code, value),
            );
            quote!(#code == #value)
        };
        if let Some((count, too_small)) = count.zip(facts.too_small) {
            let (is_too_small, sizing) = (is(too_small), self.scope.local("sizing"));
            return quote!(if #is_too_small && #sizing.grow(#count) { continue; });
        }
        if also_ok.is_empty() {
            return TokenStream::new();
        }
        let answers = also_ok.iter().copied().map(is);
        quote!(if #(#answers)||* { return Ok(false); })
    }

    fn doc(&self) -> TokenStream {
        let mut doc = functions::facts(self.scope, self.binding, self.signature.prototype(self.function()));
        if !self.outputs.is_empty() {
            let labels: Vec<&str> = self.outputs.iter().map(|output| output.label.as_str()).collect();
            doc = doc.line(format!("Returns {}.", labels.join(", ")));
        }
        doc = self.document_bounds(doc);
        for &(position, value) in &self.wrapper.zero_means {
            doc = doc.line(format!("A `{}` of 0 stands for {value}, as in C.", self.names[position]));
        }
        for &(position, _) in &self.wrapper.null_means {
            doc = doc.line(format!(
                "Fails if the C function succeeds but leaves `{}` null.",
                self.signature.params[position].name
            ));
        }
        match self.wrapper.safe {
            Some(reason) => doc.text(&format!("Why this is safe: {reason}")),
            None => safety_section(doc, self.wrapper.arguments.iter().zip(&self.names), self.wrapper.safety),
        }
        .outer()
    }
}

/// Adds the conditions for callers: those of each argument, which comes with its Rust name, and then the spec's.
pub fn safety_section<'s, 'a: 's>(
    doc: Doc,
    arguments: impl Iterator<Item = (&'s Argument<'a>, &'s Ident)>,
    from_spec: Option<&str>,
) -> Doc {
    let mut names_by_hazard: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let mut from_spec = from_spec.map(|text| format!("You must ensure the following. {text}"));
    for (argument, name) in arguments {
        let name = format!("`{name}`");
        // Specs name parameters as C does.
        from_spec = from_spec.map(|text| text.replace(&format!("`{}`", argument.param.name), &name));
        if let Some(hazard) = argument.hazard {
            names_by_hazard.entry(hazard).or_default().push(name);
        }
    }
    let from_signature = names_by_hazard.into_iter().map(|(hazard, names)| match &names[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("Each of {} and {last} {}", others.join(", "), hazard.condition())
        }
        _ => format!("{} {}", names.concat(), hazard.condition()),
    });
    let mut conditions: Vec<String> = from_signature.chain(from_spec).collect();
    if conditions.is_empty() {
        conditions.push(
            "This call has not been reviewed for safety. Follow the C function's documentation.".to_owned(),
        );
    }
    doc.line("# Safety").list(conditions)
}
