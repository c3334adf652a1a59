//! Code that reads and makes a library's status values.

use proc_macro2::TokenStream;
use quote::quote;

use super::constants::integer;
use super::format::{ident, number};
use super::scope::Scope;
use super::unit::Unit;
use crate::bind::{Code, Status, names};

/// The code in the variable `status`, as an `i32`.
pub fn code_of(scope: &Scope<'_>, code: &Code<'_>) -> TokenStream {
    let field = code.field.map(|field| ident(&names::member(field))).into_iter();
    let status = scope.local("status");
    let place = quote!(#status #(.#field)*);
    if code.definition.is_some() { quote!(#place.0) } else { quote!((#place as i32)) }
}

pub fn code_number(code: i64) -> TokenStream {
    number(code as i32)
}

pub fn definitions(scope: &Scope<'_>, statuses: &[&Status<'_>]) -> TokenStream {
    statuses
        .iter()
        .flat_map(|status| [check_by_name(scope, status), checked(scope, status), unavailable(scope, status)])
        .collect()
}

/// Imports one of the functions that [`definitions`] gives.
pub fn helper(scope: &Scope<'_>, name: &str) -> TokenStream {
    let name = scope.module.status.as_ref().map(|status| scope.import(Unit::of_status(status), name));
    quote!(#name)
}

/// The `Result<()>` of a call of `symbol` that gave `status`.
pub fn check_call(scope: &Scope<'_>, symbol: &TokenStream, status: TokenStream) -> TokenStream {
    // Only `checked` is kept free of C's names.
    if scope.index.value_item("check").or(scope.index.type_item("check")).is_some() {
        let checked = helper(scope, "checked");
        return quote!(#checked(#symbol, #status, ()));
    }
    let unit = scope.module.status.as_ref().map(Unit::of_status);
    let check = unit.map(|unit| scope.import_as(unit, "check_call", "check"));
    quote!(#check(#symbol, #status))
}

/// The error for the variables `function`, `status` and `code`.
fn error(scope: &Scope<'_>, status: &Status<'_>) -> TokenStream {
    let library = ident(scope.origin.library);
    let [function, code] = ["function", "code"].map(|name| scope.local(name));
    let cause = status.cause.as_ref().map_or_else(
        || quote!(None),
        |(cause, when)| {
            let (cause, when) = (code_of(scope, cause), code_number(*when));
            quote!((#code == #when).then(|| crate::libraries::#library::CAUSE.describe(#cause)))
        },
    );
    quote!(crate::libraries::#library::STATUS.error(#function, #code, #cause))
}

/// `check_by_name`, by which handwritten code turns a status into a `Result`.
fn check_by_name(scope: &Scope<'_>, status: &Status<'_>) -> TokenStream {
    let (ty, error) = (scope.ty(&status.ty), error(scope, status));
    let (number, success) = (code_of(scope, &status.code), code_number(status.success));
    let [function, status, code] = ["function", "status", "code"].map(|name| scope.local(name));
    quote! {
        #[inline]
        pub(crate) fn check_by_name(#function: &'static str, #status: #ty) -> Result<()> {
            match #number {
                #success => Ok(()),
                #code => Err(#error),
            }
        }
    }
}

/// `check_call` and `checked`, by which a wrapper ends. They spare most wrappers a `?`, which is slow to compile.
fn checked(scope: &Scope<'_>, status: &Status<'_>) -> TokenStream {
    let (ty, error) = (scope.ty(&status.ty), error(scope, status));
    let (number, success) = (code_of(scope, &status.code), code_number(status.success));
    let [symbol, status, outputs, function, code] =
        ["symbol", "status", "outputs", "function", "code"].map(|name| scope.local(name));
    quote! {
        #[inline]
        pub(crate) fn check_call(#symbol: impl crate::loader::Symbol, #status: #ty) -> Result<()> {
            checked(#symbol, #status, ())
        }
        /// Gives the outputs after success.
        #[inline]
        pub(crate) fn checked<T>(#symbol: impl crate::loader::Symbol, #status: #ty, #outputs: T) -> Result<T> {
            if #number == #success { Ok(#outputs) } else { Err(call_failed(#symbol, #status)) }
        }
        /// A failure may only mean that `sys` had nothing to call.
        #[cold]
        #[inline(never)]
        fn call_failed(#symbol: impl crate::loader::Symbol, #status: #ty) -> crate::Error {
            let (#function, #code) = (#symbol.function(), #number);
            #symbol.resolve().err().unwrap_or_else(|| #error)
        }
    }
}

/// `unavailable`, the status of a call that cannot be made.
fn unavailable(scope: &Scope<'_>, status: &Status<'_>) -> TokenStream {
    let ty = scope.ty(&status.ty);
    let (failure, missing) =
        (integer(scope, &status.code.ty, status.failure), integer(scope, &status.code.ty, status.missing));
    let reason = scope.local("missing");
    let code = quote!(match #reason { Missing::Library => #failure, Missing::Symbol => #missing });
    let value = match status.code.field.map(|field| ident(&names::member(field))) {
        Some(field) => quote!(#ty { #field: #code, ..Default::default() }),
        None => code,
    };
    quote!(#[cold] pub(crate) fn unavailable(#reason: Missing) -> #ty { #value })
}
