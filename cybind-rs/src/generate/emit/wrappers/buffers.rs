//! Outputs whose size comes from another function, or from a field of a struct.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Builder, Input, Output, Retry};
use crate::generate::bind::{Argument, FunctionBinding, Pass, StructFetch};
use crate::generate::emit::format::ident;
use crate::generate::emit::scope::Scope;
use crate::generate::emit::{functions, status};
use crate::spec::Access;

pub fn binding_of<'a>(scope: &Scope<'a>, sizer: &str) -> Option<&'a FunctionBinding<'a>> {
    scope.module.functions.iter().find(|binding| binding.item.name == sizer && binding.variant.is_none())
}

impl Builder<'_, '_> {
    /// [`Self::ask_for_sizes`] makes the buffer.
    pub(super) fn add_sized(&mut self, position: usize, argument: &Argument<'_>, text: bool) -> TokenStream {
        let (name, element) = (&self.names[position], self.scope.element(argument.element));
        let (ty, value) = if text {
            (quote!(CString), quote!(support::c_string(&#name)))
        } else {
            (quote!(Vec<#element>), quote!(#name))
        };
        self.outputs.push(Output {
            position: Some(position),
            label: format!("`{}`", argument.param.name),
            ty,
            value,
        });
        // Never null, which a library may refuse even where there is nothing to write.
        quote!(#name.as_mut_ptr().cast())
    }

    /// Comes after all arguments, as the function that tells a size gets them too.
    pub(super) fn ask_for_sizes(&mut self) {
        let (arguments, function) = (&self.wrapper.arguments, self.function());
        for (position, argument) in arguments.iter().enumerate() {
            let Pass::Sized { text, sizer } = &argument.pass else { continue };
            let Some((binding, facts)) =
                binding_of(self.scope, sizer.function).zip(self.scope.module.status.as_ref())
            else {
                continue;
            };
            let (size, status) = (self.fresh_name("size"), self.scope.local("status"));
            let (name, size_type, asked) =
                (&self.names[position], self.scope.ty(sizer.size_type), functions::rust_name(binding));
            let passed = sizer
                .arguments
                .iter()
                .map(|shared| shared.map_or_else(|| quote!(&raw mut #size), |it| self.passed[it].clone()));
            let call = quote!(sys::#asked(#(#passed),*));
            let call = if self.wrapper.safe.is_some() { quote!(unsafe { #call }) } else { call };
            let check = status::check_call(self.scope, facts, &quote!(symbols::#asked));
            let (element, initial) = (self.scope.element(argument.element), self.initial(argument.element));
            let buffer = if *text {
                quote!(let mut #name = support::text_buffer(#function, #size)?;)
            } else {
                quote!(let mut #name: Vec<#element> = support::filled(#function, #size, #initial)?;)
            };
            let size_param = arguments.iter().position(|other| other.pass == Pass::SizeOfSized(position));
            let size_param = size_param.map(|it| &self.names[it]).into_iter();
            self.setup.extend(quote! {
                let mut #size: #size_type = 0;
                let #status = #call;
                #check?;
                #buffer
                #(let #size_param = support::to_count(#function, #name.len())?;)*
            });
        }
    }

    pub(super) fn add_struct_fetch(
        &mut self,
        position: usize,
        argument: &Argument<'_>,
        fetch: &StructFetch<'_>,
    ) -> TokenStream {
        let (name, function, sizing) =
            (self.names[position].clone(), self.function(), self.scope.local("sizing"));
        let (values, array, count) =
            (self.fresh_name(&fetch.array), ident(&fetch.array), ident(&fetch.count));
        let (ty, element, initial) =
            (self.scope.ty(argument.element), self.scope.element(fetch.element), self.initial(fetch.element));
        self.setup.extend(quote! {
            let mut #values: Vec<#element> = #sizing.buffer(#initial)?;
            let mut #name: #ty = Default::default();
            #name.#array = support::slice_mut_ptr(&mut #values).cast();
            #name.#count = #sizing.capacity()?;
        });
        self.retry =
            Some(Retry { start: quote!(support::Sizing::new(#function, 0)), count: quote!(#name.#count) });
        let value = quote!(support::truncated(#values, #name.#count));
        self.outputs.push(Output {
            position: Some(position),
            label: format!("`{array}`"),
            ty: quote!(Vec<#element>),
            value,
        });
        for (access, field, ty) in &fetch.fields {
            let (own, field, ty) = (self.fresh_name(field), ident(field), self.scope.ty(ty));
            match access {
                Access::In => {
                    self.inputs.push(Input { position, name: own.clone(), ty });
                    self.setup.extend(quote!(#name.#field = #own;));
                }
                Access::InOut => {
                    self.inputs.push(Input { position, name: own.clone(), ty: quote!(&mut #ty) });
                    self.setup.extend(quote!(#name.#field = *#own;));
                    self.finish.extend(quote!(*#own = #name.#field;));
                }
                Access::Out => self.outputs.push(Output {
                    position: Some(position),
                    label: format!("`{field}`"),
                    ty,
                    value: quote!(#name.#field),
                }),
            }
        }
        quote!(&raw mut #name)
    }
}
