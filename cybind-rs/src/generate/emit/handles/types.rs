//! The file of one handle type.

use proc_macro2::TokenStream;
use quote::quote;

use super::Writer;
use super::calls::Supplied;
use crate::generate::emit::docs::Doc;
use crate::generate::emit::format::ident;
use crate::generate::emit::scope::Scope;
use crate::generate::handles::Shape;
use crate::spec::Threads;

impl<'a> Writer<'a> {
    pub(super) fn type_file(&self, owner: usize) -> TokenStream {
        let (handle, scope) = (&self.plan.types[owner], self.scope(self.portable.base()));
        let name = ident(handle.name());
        let definition =
            if handle.is_permanent() { self.permanent(&scope, owner) } else { self.owning(&scope, owner) };
        let send = (handle.spec.threads != Threads::Local).then(|| quote!(unsafe impl Send for #name {}));
        let sync = (handle.spec.threads == Threads::Shared).then(|| quote!(unsafe impl Sync for #name {}));

        let (of_base, of_others): (Vec<_>, Vec<_>) =
            self.plan.methods_of(owner).partition(|it| it.call.is_of_base);
        let of_base = Vec::from_iter(of_base.into_iter().map(|method| self.method(&scope, method)));
        let of_others = of_others.into_iter().map(|method| {
            self.in_scope_of(&scope, &method.call, |scope| {
                let method = self.method(scope, method);
                quote!(impl #name { #method })
            })
        });
        let of_others = Vec::from_iter(of_others);
        let attributes =
            Vec::from_iter(self.plan.families_of(Some(owner)).map(|it| self.attribute_methods(it)));
        let has_methods = !(of_base.is_empty() && attributes.is_empty());
        let methods = has_methods.then(|| quote!(impl #name { #(#of_base)* #(#attributes)* }));
        let imports = scope.imports();
        quote! {
            use std::sync::Arc;
            use super::*;
            use crate::handles::{self, Attribute, Kept, Owner, Retained, Storage, Writable};
            use crate::support::prelude::*;
            #imports
            #definition
            #send
            #sync
            #methods
            #(#of_others)*
        }
    }

    fn type_doc(&self, owner: usize) -> Doc {
        let handle = &self.plan.types[owner];
        let fate = match (&handle.spec.permanent, &self.plan.destructors[owner]) {
            (Some(reason), _) => {
                format!("It is a copy of a `{}`, and dropping it does nothing. {reason}", handle.spec.ty)
            }
            (_, Some(call)) => format!(
                "It owns a `{}`. Dropping it calls `{}`, and ignores any error.",
                handle.spec.ty, call.binding.item.name
            ),
            _ => format!("It owns a `{}`.", handle.spec.ty),
        };
        let kept =
            self.plan.kept_by(owner).next().map(|_| "It keeps alive the objects that it was made from.");
        let counted = self.plan.is_counted(owner).then_some(
            "While an object that was made from it exists, it is not destroyed, and a safe method that takes \
             `&mut self` fails.",
        );
        let paragraph = Vec::from_iter([fate.as_str()].into_iter().chain(kept).chain(counted));
        Doc::default().text(&handle.spec.about).text(&paragraph.join(" "))
    }

    fn permanent(&self, scope: &Scope<'a>, owner: usize) -> TokenStream {
        let handle = &self.plan.types[owner];
        let (name, raw, doc) = (ident(handle.name()), scope.ty(&handle.raw), self.type_doc(owner).outer());
        quote! {
            #doc
            #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
            #[repr(transparent)]
            pub struct #name(#raw);

            impl #name {
                /// The handle, for the functions that are no methods.
                #[inline]
                pub fn as_raw(&self) -> #raw { self.0 }

                /// The same as [`Self::as_raw`], because nothing owns this handle.
                #[inline]
                pub fn into_raw(self) -> #raw { self.0 }

                /// Wraps a handle from elsewhere.
                ///
                /// # Safety
                ///
                /// The library gave out `raw`, and the handle stays valid for as long as the result or a copy is used.
                #[inline]
                pub unsafe fn from_raw(raw: #raw) -> Self { Self(raw) }

                #[inline]
                pub(super) fn share(&self) -> Self { *self }
            }
        }
    }

    fn owning(&self, scope: &Scope<'a>, owner: usize) -> TokenStream {
        let (handle, is_counted) = (&self.plan.types[owner], self.plan.is_counted(owner));
        let (name, raw, doc) = (ident(handle.name()), scope.ty(&handle.raw), self.type_doc(owner).outer());
        let parent = handle.parent.map(|parent| ident(self.plan.types[parent].name()));
        let parent_type = parent.as_ref().map_or(quote!(()), |parent| quote!(#parent));
        let shared_parent = if parent.is_some() { quote!(parent.share()) } else { quote!(()) };
        let (parameter, argument) =
            parent.as_ref().map(|ty| (quote!(parent: &#ty,), quote!(parent,))).unzip();

        let (mut field, mut value) =
            (quote!(Owner<#raw, #parent_type>), quote!(Owner::new(raw, #shared_parent, kept, destroy)));
        if is_counted {
            (field, value) = (quote!(Arc<#field>), quote!(Arc::new(#value)));
        }
        let sharing = is_counted.then(|| {
            quote! {
                #[inline]
                pub(super) fn share(&self) -> Self { Self(Arc::clone(&self.0)) }

                #[inline]
                pub(super) fn keep(&self) -> Kept { self.0.clone() }
            }
        });
        let parent_getter = parent.map(|parent| {
            quote! {
                /// The object that this one was made from.
                #[inline]
                pub fn parent(&self) -> &#parent { self.0.parent() }
            }
        });
        let supplied = Supplied { receiver: quote!(raw), parent: quote!(parent) };
        let destructor = self.plan.destructors[owner].as_ref().map(|call| {
            let expression = self.forward(&self.scope(call.module), call, &supplied).expression;
            quote!(let _ = unsafe { #expression };)
        });
        let is_storage = handle.shape == Shape::Storage;
        let free = is_storage.then(|| quote!(drop(unsafe { Storage::from_raw(raw) });));
        let origin =
            if is_storage { "`raw` comes from [`Self::into_raw`]" } else { "`raw` is a live handle" };
        let from_raw_doc = Doc::default()
            .line("Takes over a handle, which is destroyed when the result is dropped.")
            .line("# Safety")
            .line(format!("{origin}, and nothing else uses or destroys it from now on."))
            .line("Everything that the handle points to or was made from outlives the result.")
            .optional_line(handle.parent.map(|_| "The handle was made from `parent`.".to_owned()))
            .outer();
        quote! {
            #doc
            #[derive(Debug)]
            pub struct #name(#field);

            impl #name {
                /// The handle, for the functions that are no methods. It is valid until this value is dropped.
                #[inline]
                pub fn as_raw(&self) -> #raw { self.0.raw() }

                /// Gives up the handle without destroying it. The objects that it was made from are no longer kept alive.
                #[inline]
                pub fn into_raw(self) -> #raw { self.0.release() }

                #from_raw_doc
                #[inline]
                pub unsafe fn from_raw(raw: #raw, #parameter) -> Self { unsafe { Self::adopt(raw, #argument Vec::new()) } }

                #parent_getter

                #[inline]
                pub(super) unsafe fn adopt(raw: #raw, #parameter kept: Vec<Kept>) -> Self {
                    #[allow(unused_variables)]
                    unsafe fn destroy(mut raw: #raw, parent: &#parent_type) { #destructor #free }
                    Self(unsafe { #value })
                }

                #sharing
            }
        }
    }
}
