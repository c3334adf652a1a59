//! The parameters and the arguments of a function that calls a wrapper.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Writer;
use crate::generate::bind::{Argument, Pass};
use crate::generate::emit::format::ident;
use crate::generate::emit::scope::Scope;
use crate::generate::emit::wrappers::{self, Interface};
use crate::generate::handles::{Call, Source};

/// A call of a wrapper, from a function that takes the rest of the wrapper's arguments.
pub struct Forwarded {
    pub interface: Interface,
    pub parameters: Vec<TokenStream>,
    /// The expression that calls the wrapper, which must stand in an `unsafe` block.
    pub expression: TokenStream,
}

/// The expressions for the arguments that the calling function does not take from its own caller.
#[derive(Default)]
pub struct Supplied {
    /// The raw handle of the receiver.
    pub receiver: TokenStream,
    /// A reference to the receiver's parent.
    pub parent: TokenStream,
}

impl Forwarded {
    /// The name of the parameter at `position` among the C function's.
    pub fn name(&self, position: usize) -> Option<&Ident> {
        self.interface.inputs.iter().find(|input| input.position == position).map(|input| &input.name)
    }
}

impl Supplied {
    pub fn by_self() -> Self {
        Self { receiver: quote!(self.as_raw()), parent: quote!(self.parent()) }
    }
}

impl<'a> Writer<'a> {
    /// An attribute's key and value are passed as the variables `attribute_key` and `attribute_bytes`.
    pub(super) fn forward(&self, scope: &Scope<'a>, call: &Call<'a>, supplied: &Supplied) -> Forwarded {
        let interface = wrappers::interface(scope, call.binding, call.wrapper);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for input in &interface.inputs {
            let (name, argument) = (&input.name, &call.wrapper.arguments[input.position]);
            let Supplied { receiver, parent } = supplied;
            arguments.push(match call.sources[input.position] {
                Source::Receiver => passed(scope, argument, quote!(#receiver)),
                Source::Parent => passed(scope, argument, quote!(#parent.as_raw())),
                Source::Handle(handle) => {
                    let ty = ident(self.plan.types[handle].name());
                    parameters.push(quote!(#name: &#ty));
                    passed(scope, argument, quote!(#name.as_raw()))
                }
                Source::Key => quote!(attribute_key),
                Source::Value if argument.pass == Pass::Value => quote!(attribute_bytes.as_mut_ptr().cast()),
                Source::Value => quote!(attribute_bytes),
                Source::Unchanged | Source::Output(_) => {
                    let ty = &input.ty;
                    parameters.push(quote!(#name: #ty));
                    quote!(#name)
                }
            });
        }
        let wrapper = ident(call.wrapper_name);
        Forwarded { interface, parameters, expression: quote!(library::#wrapper(#(#arguments),*)) }
    }
}

/// What the wrapper takes for the raw handle `raw`: the handle, a reference to its storage, or one to the handle.
fn passed(scope: &Scope<'_>, argument: &Argument<'_>, raw: TokenStream) -> TokenStream {
    let Pass::Reference { mutable, optional, .. } = argument.pass else { return raw };
    let place = if scope.index.record(argument.element).is_some() { quote!(*#raw) } else { raw };
    let reference = if mutable { quote!(&mut #place) } else { quote!(&#place) };
    if optional { quote!(Some(#reference)) } else { reference }
}
