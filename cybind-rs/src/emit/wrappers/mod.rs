//! The wrappers over `sys`.

mod arguments;

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{ident, number};
use super::scope::Scope;
use super::unit::Unit;
use super::{functions, status};
use crate::bind::{Argument, Fallback, FunctionBinding, Pass, ReturnKind, Wrapper, Wrapping, names};
use crate::model::Signature;

pub fn definition<'a>(scope: &Scope<'a>, binding: &FunctionBinding<'a>) -> Option<TokenStream> {
    let Wrapping::Generated { wrapper, defined_as, .. } = &binding.wrapping else { return None };
    scope.import(Unit::of_function(binding), &names::item(binding.defined_as()));
    Some(Builder::new(scope, binding, &binding.function()?.signature, wrapper).definition(ident(defined_as)))
}

/// False for an output that must be read or converted, which is done only after success.
fn is_ready_as_it_is(argument: &Argument<'_>) -> bool {
    !argument.pass.is_output() || matches!(argument.pass, Pass::Out { .. } | Pass::OutVec { .. })
}

/// `result?`, in a form that compiles faster.
fn or_return(scope: &Scope<'_>, result: TokenStream) -> TokenStream {
    let (value, error) = (scope.local("value"), scope.local("error"));
    quote!(match #result { Ok(#value) => #value, Err(#error) => return Err(#error) })
}

/// The same for a `result` with no value.
fn return_on_failure(scope: &Scope<'_>, result: TokenStream) -> TokenStream {
    let error = scope.local("error");
    quote!(if let Err(#error) = #result { return Err(#error); })
}

/// Gathers what each argument adds to the parts of a wrapper.
struct Builder<'a, 'm> {
    scope: &'a Scope<'m>,
    binding: &'a FunctionBinding<'a>,
    signature: &'a Signature,
    wrapper: &'a Wrapper<'a>,
    names: Vec<Ident>,
    inputs: Vec<TokenStream>,
    /// Runs first, because the other parts may use the lengths.
    lengths: TokenStream,
    /// Runs before each try of the call.
    setup: TokenStream,
    passed: Vec<TokenStream>,
    /// Each returned value's name in the docs, its type and its expression.
    outputs: Vec<(String, TokenStream, TokenStream)>,
}

impl<'a, 'm> Builder<'a, 'm> {
    fn new(
        scope: &'a Scope<'m>,
        binding: &'a FunctionBinding<'a>,
        signature: &'a Signature,
        wrapper: &'a Wrapper<'a>,
    ) -> Self {
        let names = functions::parameter_names(scope, binding, signature, |name| {
            names::snake_case(scope.module.spec, name)
        });
        let (lengths, setup) = (TokenStream::new(), TokenStream::new());
        let mut builder = Self {
            scope,
            binding,
            signature,
            wrapper,
            names,
            inputs: vec![],
            lengths,
            setup,
            passed: vec![],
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
        builder
    }

    fn function(&self) -> &'a str {
        &self.binding.item.name
    }

    fn add_returned(&mut self) {
        let (label, returned) = ("the C function's result".to_owned(), self.scope.local("returned"));
        self.outputs.extend(match &self.wrapper.return_kind {
            ReturnKind::Value => Some((label, self.scope.ty(&self.signature.returns), quote!(#returned))),
            ReturnKind::String => {
                Some((label, quote!(CString), quote!(unsafe { support::owned_string(#returned.cast()) })))
            }
            ReturnKind::Status { also_ok } if !also_ok.is_empty() => Some((
                "`true` on success, and `false` for a status that is an answer, not a failure".to_owned(),
                quote!(bool),
                quote!(true),
            )),
            ReturnKind::Status { .. } | ReturnKind::Nothing => None,
        });
    }

    fn definition(self, name: Ident) -> TokenStream {
        let sys_name = functions::rust_name(self.binding);
        let (doc, deprecation) = (self.doc(), functions::deprecation(self.binding));
        let unsafety = self.wrapper.safe.is_none().then(|| quote!(unsafe));
        let tuple = |parts: Vec<&TokenStream>| {
            if let [only] = parts[..] { only.clone() } else { quote!((#(#parts),*)) }
        };
        let returned = tuple(self.outputs.iter().map(|(_, ty, _)| ty).collect());
        let values = tuple(self.outputs.iter().map(|(_, _, value)| value).collect());
        let before = self.wrapper.before.map(|(module, function)| {
            let (library, module, function) =
                (ident(self.scope.origin.library), ident(module), ident(function));
            quote!(crate::libraries::#library::#module::#function(symbols::#sys_name)?;)
        });
        let (inputs, lengths, passed) = (&self.inputs, &self.lengths, &self.passed);
        let symbol = quote!(symbols::#sys_name);
        let call = quote!(#sys_name(#(#passed),*));
        let body =
            self.body(&symbol, if unsafety.is_some() { call } else { quote!(unsafe { #call }) }, values);
        let reports_absence = self.binding.fallback == Fallback::Status
            && matches!(self.wrapper.return_kind, ReturnKind::Status { .. });
        let resolve = (!reports_absence || before.is_some()).then(|| quote!(symbols::#sys_name.resolve()?;));
        quote! {
            #doc #deprecation #[inline]
            pub #unsafety fn #name(#(#inputs),*) -> Result<#returned> { #lengths #resolve #before #body }
        }
    }

    fn body(&self, symbol: &TokenStream, call: TokenStream, values: TokenStream) -> TokenStream {
        let (function, setup) = (self.function(), &self.setup);
        let status = self
            .scope
            .module
            .status
            .as_ref()
            .filter(|_| matches!(self.wrapper.return_kind, ReturnKind::Status { .. }));
        let code = status.map(|status| status::code_of(self.scope, &status.code));
        let fetch =
            self.wrapper.arguments.iter().zip(&self.names).find_map(|(argument, name)| match argument.pass {
                Pass::FetchCount { first_capacity } => Some((name, number(first_capacity))),
                _ => None,
            });
        let too_small = status.and_then(|status| status.too_small).map(status::code_number);
        let [returned, room, status] = ["returned", "room", "status"].map(|name| self.scope.local(name));
        let check = |status: TokenStream| status::check_call(self.scope, symbol, status);
        let check_status = || return_on_failure(self.scope, check(quote!(#status)));
        let called = match (&self.wrapper.return_kind, fetch.as_ref().zip(too_small)) {
            (ReturnKind::Nothing, _) => quote!(#call;),
            (ReturnKind::Value | ReturnKind::String, _) => quote!(let #returned = #call;),
            (ReturnKind::Status { .. }, Some(((count, _), too_small))) => {
                let check_status = check_status();
                quote! {
                    let #status = #call;
                    if #code == #too_small && #room.grow(#count) { continue; }
                    #check_status
                }
            }
            (ReturnKind::Status { also_ok }, _) if !also_ok.is_empty() => {
                let answers = also_ok.iter().map(|code| status::code_number(*code));
                let check_status = check_status();
                quote! {
                    let #status = #call;
                    if matches!(#code, #(#answers)|*) { return Ok(false); }
                    #check_status
                }
            }
            (ReturnKind::Status { .. }, _) if self.outputs.is_empty() => {
                let result = check(call);
                return quote!(#setup #result);
            }
            (ReturnKind::Status { .. }, _) if self.wrapper.arguments.iter().all(is_ready_as_it_is) => {
                let checked = status::helper(self.scope, "checked");
                return quote!(#setup #checked(#symbol, #call, #values));
            }
            (ReturnKind::Status { .. }, _) => return_on_failure(self.scope, check(call)),
        };
        let Some((count, first_capacity)) = fetch else { return quote!(#setup #called Ok(#values)) };
        let error = self.scope.local("error");
        quote! {
            let mut #room = support::Room::new(#function, #first_capacity);
            loop {
                #setup
                #called
                match #room.held(#count) {
                    Ok(true) => return Ok(#values),
                    Ok(false) => {}
                    Err(#error) => return Err(#error),
                }
            }
        }
    }

    fn doc(&self) -> TokenStream {
        let mut doc = functions::facts(self.scope, self.binding, self.signature.prototype(self.function()));
        if !self.outputs.is_empty() {
            let labels: Vec<&str> = self.outputs.iter().map(|(label, ..)| label.as_str()).collect();
            doc = doc.line(format!("Returns {}.", labels.join(", ")));
        }
        match self.wrapper.safe {
            Some(reason) => doc.text(&format!("Safe: {reason}")),
            None => self.safety_section(doc),
        }
        .outer()
    }

    fn safety_section(&self, doc: Doc) -> Doc {
        let mut names_by_condition: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for (argument, name) in self.wrapper.arguments.iter().zip(&self.names) {
            if let Some(hazard) = argument.hazard {
                names_by_condition.entry(hazard.condition()).or_default().push(format!("`{name}`"));
            }
        }
        let derived = names_by_condition
            .into_iter()
            .map(|(condition, names)| format!("{}: {condition}", names.join(", ")));
        let mut conditions: Vec<String> = derived.chain(self.wrapper.safety.map(str::to_owned)).collect();
        if conditions.is_empty() {
            conditions.push(
                "The spec does not say yet whether this call is safe: follow the C function's documentation."
                    .to_owned(),
            );
        }
        doc.line("# Safety").list(conditions)
    }
}
