//! The constructors and methods of a handle type.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::Writer;
use super::calls::{Forwarded, Supplied};
use crate::generate::bind::Pass;
use crate::generate::emit::docs::Doc;
use crate::generate::emit::format::ident;
use crate::generate::emit::functions;
use crate::generate::emit::scope::Scope;
use crate::generate::emit::wrappers::{self, Output};
use crate::generate::handles::{Call, Method, MethodKind, Shape, Source};
use crate::model::Type;

impl<'a> Writer<'a> {
    pub(super) fn method(&self, scope: &Scope<'a>, method: &Method<'a>) -> TokenStream {
        let (call, handle) = (&method.call, &self.plan.types[method.owner]);
        let (name, function) = (ident(&method.name), call.binding.item.name.as_str());
        let is_constructor = method.kind == MethodKind::Constructor;
        let makes_storage = is_constructor && handle.shape == Shape::Storage;
        let supplied = match makes_storage {
            true => Supplied { receiver: quote!(new_storage.as_ptr()), ..Supplied::default() },
            false => Supplied::by_self(),
        };
        let forwarded = self.forward(scope, call, &supplied);

        let (receiver, mut before) = match method.kind {
            MethodKind::Constructor => {
                (None, self.plan.start.iter().map(|_| quote!(super::start()?;)).collect())
            }
            MethodKind::Shared => (Some(quote!(&self,)), TokenStream::new()),
            MethodKind::Exclusive => (Some(quote!(&mut self,)), self.exclusive_check(method.owner, call)),
        };
        for (position, field) in &method.layout_fields {
            let (argument, member) = (forwarded.name(*position), ident(field));
            before.extend(
                quote!(handles::check_layout_field(#function, #field, &*#argument, |it| it.#member)?;),
            );
        }

        let outputs = &forwarded.interface.outputs;
        let variables = Vec::from_iter((0..outputs.len()).map(|position| format_ident!("output_{position}")));
        let converted =
            outputs.iter().zip(&variables).map(|(output, it)| self.output(method, &forwarded, output, it));
        let converted: Vec<Option<(TokenStream, TokenStream)>> = converted.collect();
        let (mut types, mut values): (Vec<TokenStream>, Vec<TokenStream>) =
            (outputs.iter().zip(&variables).zip(&converted))
                .map(|((output, variable), converted)| {
                    converted.clone().unwrap_or((output.ty.clone(), quote!(#variable)))
                })
                .unzip();
        if makes_storage {
            before.extend(quote!(let new_storage = Storage::new();));
            types.insert(0, quote!(Self));
            values.insert(0, self.adoption(method, &forwarded, quote!(new_storage.into_raw())));
        }
        let expression = &forwarded.expression;
        let body = if makes_storage || converted.iter().any(Option::is_some) {
            let (pattern, values) = (tuple(variables.iter().map(|it| quote!(#it)).collect()), tuple(values));
            quote!(let #pattern = #expression?; Ok(#values))
        } else {
            quote!(#expression)
        };

        let (doc, deprecation) =
            (self.method_doc(scope, method, &forwarded).outer(), functions::deprecation(call.binding));
        let (unsafety, parameters, returned) =
            ((!method.is_safe).then(|| quote!(unsafe)), &forwarded.parameters, tuple(types));
        let alias = (method.name != function).then(|| quote!(#[doc(alias = #function)]));
        quote! {
            #doc #alias #deprecation #[inline]
            pub #unsafety fn #name(#receiver #(#parameters),*) -> Result<#returned> { #before unsafe { #body } }
        }
    }

    /// `&mut self` does not make a method the handle's only user if other objects keep the handle alive.
    pub(super) fn exclusive_check(&self, owner: usize, call: &Call<'_>) -> TokenStream {
        let function = call.binding.item.name.as_str();
        let check =
            self.plan.is_counted(owner).then(|| quote!(handles::check_exclusive(#function, &mut self.0)?;));
        check.unwrap_or_default()
    }

    /// The type and the value that a method returns for an output, if those differ from the wrapper's.
    fn output(
        &self,
        method: &Method<'a>,
        forwarded: &Forwarded,
        output: &Output,
        variable: &Ident,
    ) -> Option<(TokenStream, TokenStream)> {
        let (call, index) = (&method.call, &method.call.module.view.index);
        let (found, c_type, is_list) = match output.position {
            None => (call.returned?, &call.binding.function()?.signature.returns, false),
            Some(position) => {
                // Of the outputs that one struct gives, only the first is its list.
                let first = forwarded.interface.outputs.iter().find(|it| it.position == Some(position))?;
                let (Source::Output(found), true) = (call.sources[position], std::ptr::eq(first, output))
                else {
                    return None;
                };
                let argument = &call.wrapper.arguments[position];
                (found, argument.element, !matches!(argument.pass, Pass::Out { .. }))
            }
        };
        let (handle, function) = (&self.plan.types[found], call.binding.item.name.as_str());
        let ty = ident(handle.name());
        if is_list {
            let list = quote!(#variable.into_iter().map(|raw| #ty::from_raw(raw)).collect());
            return handle.is_permanent().then(|| (quote!(Vec<#ty>), list));
        }
        let is_const = |ty: &Type| matches!(index.resolve(ty), Type::Pointer { constant: true, .. });
        let mut raw = quote!(#variable);
        if is_const(c_type) && !is_const(&handle.raw) {
            raw = quote!(#raw.cast_mut());
        }
        if handle.shape == Shape::Pointer {
            raw = quote!(handles::unless_null(#function, #raw.is_null(), #raw)?);
        }
        match method.kind == MethodKind::Constructor && found == method.owner {
            _ if handle.is_permanent() => Some((quote!(#ty), quote!(#ty::from_raw(#raw)))),
            true => Some((quote!(Self), self.adoption(method, forwarded, raw))),
            // Only a constructor's result is the caller's to destroy.
            false => None,
        }
    }

    /// The value that owns the handle `raw`, and keeps alive the objects that the constructor took.
    fn adoption(&self, method: &Method<'a>, forwarded: &Forwarded, raw: TokenStream) -> TokenStream {
        let mut taken =
            Vec::from_iter(method.call.sources.iter().enumerate().filter_map(|(position, source)| {
                let Source::Handle(handle) = source else { return None };
                Some((*handle, forwarded.name(position)?))
            }));
        let parent =
            taken.iter().position(|(handle, _)| Some(*handle) == self.plan.types[method.owner].parent);
        let parent = parent.map(|position| taken.remove(position).1).into_iter();
        let kept =
            taken.iter().filter(|(handle, _)| !self.plan.types[*handle].is_permanent()).map(|(_, name)| name);
        quote!(Self::adopt(#raw, #(#parent,)* vec![#(#kept.keep()),*]))
    }

    fn method_doc(&self, scope: &Scope<'a>, method: &Method<'a>, forwarded: &Forwarded) -> Doc {
        let (call, interface) = (&method.call, &forwarded.interface);
        let prototype = call.binding.function().map(|it| it.signature.prototype(&call.binding.item.name));
        let labels = Vec::from_iter(interface.outputs.iter().map(|output| output.label.as_str()));
        let returns =
            if labels.is_empty() { String::new() } else { format!(" Returns {}.", labels.join(", ")) };
        let mut doc = functions::facts(scope, call.binding, prototype.unwrap_or_default())
            .line(format!("Calls {}.{returns}", self.link(call)));
        for (position, field) in &method.layout_fields {
            let argument = forwarded.name(*position).map(Ident::to_string).unwrap_or_default();
            doc = doc.line(format!("Fails unless `{argument}.{field}` is as `Default` sets it."));
        }
        if method.is_safe { doc } else { safety_section(doc, call, forwarded, call.wrapper.safety) }
    }
}

/// The conditions that are left once the handle types have met theirs.
pub(super) fn safety_section(
    doc: Doc,
    call: &Call<'_>,
    forwarded: &Forwarded,
    from_spec: Option<&str>,
) -> Doc {
    let open = call.arguments().enumerate().filter(|(_, (_, source))| *source == Source::Unchanged);
    let named = open.filter_map(|(position, (argument, _))| Some((argument, forwarded.name(position)?)));
    wrappers::safety_section(doc, named, from_spec)
}

fn tuple(parts: Vec<TokenStream>) -> TokenStream {
    if let [only] = &parts[..] { only.clone() } else { quote!((#(#parts),*)) }
}
