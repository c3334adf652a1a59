//! Code that reads and makes a library's status values.

use proc_macro2::TokenStream;
use quote::quote;

use super::constants::integer;
use super::format::ident;
use super::scope::Scope;
use super::unit::Unit;
use crate::generate::bind::{Code, Status, names};
use crate::model::{PerTarget, Type, Value};

/// The code in the variable `status`.
pub fn code_of(scope: &Scope<'_>, code: &Code<'_>) -> TokenStream {
    let field = code.field.map(|field| ident(&names::member(field))).into_iter();
    let status = scope.local("status");
    quote!(#status #(.#field)*)
}

/// The code in the variable `status`, as an `i32`.
fn number_of(scope: &Scope<'_>, code: &Code<'_>) -> TokenStream {
    let place = code_of(scope, code);
    if code.definition.is_some() { quote!(#place.0) } else { quote!(#place as i32) }
}

/// A value of the code. It is named by its enumerator, unless that is in lower case and could clash with a variable.
pub fn code_value(scope: &Scope<'_>, code: &Code<'_>, value: i64) -> TokenStream {
    let is_of_code =
        |ty: &Type| matches!(ty, Type::Named(name) if code.definition.is_some_and(|item| item.name == *name));
    let enumerator = scope.module.constants.iter().find(|constant| {
        is_of_code(&constant.ty)
            && *constant.value == PerTarget::Same(Value::Int(value))
            && constant.name.contains(char::is_uppercase)
    });
    let Some(enumerator) = enumerator else { return integer(scope, &code.ty, value) };
    let name = scope.import(Unit::of_constant(enumerator), &names::item(enumerator.name));
    quote!(#name)
}

pub fn definitions<'a>(scope: &Scope<'a>, statuses: &[&Status<'a>]) -> TokenStream {
    statuses
        .iter()
        .flat_map(|status| [checks(scope, status), result(scope, status), unavailable(scope, status)])
        .collect()
}

/// Imports the function that `functions!` calls when there is no symbol.
pub fn import_unavailable(scope: &Scope<'_>) {
    if let Some(status) = &scope.module.status {
        scope.import(Unit::of_status(status), "unavailable");
    }
}

/// The `Result<()>` of a call of `symbol` that left the variable `status`.
pub fn check_call<'a>(scope: &Scope<'a>, status: &Status<'a>, symbol: &TokenStream) -> TokenStream {
    // A C type may be called `check`. The name `checked` is reserved, so no C item has it.
    let name = if scope.index.type_item("check").is_some() { "checked" } else { "check" };
    let (check, status) =
        (scope.import_as(Unit::of_status(status), "check_call", name), scope.local("status"));
    quote!(#check(&#symbol, #status))
}

/// `check_by_name` for handwritten code, and `check_call` for wrappers.
fn checks(scope: &Scope<'_>, facts: &Status<'_>) -> TokenStream {
    let (ty, library) = (scope.ty(&facts.ty), ident(scope.origin.library));
    let (code, number) = (code_of(scope, &facts.code), number_of(scope, &facts.code));
    let success = code_value(scope, &facts.code, facts.success);
    let [symbol, function, status, cause] =
        ["symbol", "function", "status", "cause"].map(|name| scope.local(name));
    let (find_cause, cause) = match &facts.cause {
        Some((second, when)) => {
            let (second, when) = (number_of(scope, second), code_value(scope, &facts.code, *when));
            let found = quote!((#code == #when).then(|| crate::libraries::#library::CAUSE.describe(#second)));
            (Some(quote!(let #cause = #found;)), quote!(#cause))
        }
        None => (None, quote!(None)),
    };
    quote! {
        /// Turns what `function` returned into a `Result`.
        #[inline]
        pub(crate) fn check_by_name(#function: &'static str, #status: #ty) -> Result<()> {
            if #code == #success {
                return Ok(());
            }
            #find_cause
            Err(crate::libraries::#library::STATUS.error(#function, #number, #cause))
        }
        /// The same for a call through `sys`.
        #[inline]
        pub(crate) fn check_call(#symbol: &'static crate::loader::Slot, #status: #ty) -> Result<()> {
            if #code == #success { Ok(()) } else { explain_failure(#symbol, #status) }
        }
        /// A failure may only mean that `sys` had nothing to call, or that an adapter refused an argument.
        #[cold]
        #[inline(never)]
        fn explain_failure(#symbol: &'static crate::loader::Slot, #status: #ty) -> Result<()> {
            #symbol.resolve()?;
            #symbol.check_refusal()?;
            check_by_name(#symbol.function(), #status)
        }
    }
}

fn result<'a>(scope: &Scope<'a>, facts: &Status<'a>) -> TokenStream {
    if facts.result_origin != Some(facts.origin) {
        // An earlier release has the method, so that release's file must be compiled too.
        let earlier = facts.result_origin.filter(|origin| origin.library == facts.origin.library);
        earlier.into_iter().for_each(|origin| scope.need(Unit { origin, ..Unit::of_status(facts) }));
        return TokenStream::new();
    }
    let (ty, status) = (scope.ty(&facts.ty), scope.local("status"));
    quote! {
        impl #ty {
            /// `Ok` for success, and otherwise the error that a wrapper gives, less the function's name.
            #[inline]
            pub fn result(self) -> Result<()> { check_by_name("the call", self) }
        }
        impl From<#ty> for Result<()> {
            #[inline]
            fn from(#status: #ty) -> Self { #status.result() }
        }
    }
}

fn unavailable(scope: &Scope<'_>, status: &Status<'_>) -> TokenStream {
    let (ty, reason) = (scope.ty(&status.ty), scope.local("missing"));
    let [failure, missing] =
        [status.failure, status.missing].map(|value| code_value(scope, &status.code, value));
    let code = quote!(match #reason { Missing::Library => #failure, Missing::Symbol => #missing });
    let value = match status.code.field.map(|field| ident(&names::member(field))) {
        Some(field) => quote!(#ty { #field: #code, ..Default::default() }),
        None => code,
    };
    quote! {
        /// The status of a call that cannot be made.
        #[cold]
        pub(crate) fn unavailable(#reason: Missing) -> #ty { #value }
    }
}
