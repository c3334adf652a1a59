//! The module `attribute`, and the methods that read and write attributes.

use proc_macro2::TokenStream;
use quote::quote;

use super::Writer;
use super::calls::{Forwarded, Supplied};
use super::methods::safety_section;
use crate::generate::bind::names;
use crate::generate::emit::docs::{Doc, escape};
use crate::generate::emit::format::{ident, number};
use crate::generate::emit::scope::{Scope, primitive_type};
use crate::generate::handles::{Attribute, Call, Family, ValueType};
use crate::model::Type;
use crate::spec::AttributeAccess;

impl<'a> Writer<'a> {
    pub(super) fn attribute_file(&self) -> TokenStream {
        let scope = self.scope(self.portable.base());
        let functions =
            Vec::from_iter(self.plan.families_of(None).map(|it| self.attribute_functions(&scope, it)));
        let all =
            self.plan.families.iter().flat_map(|family| family.attributes.iter().map(move |it| (family, it)));
        let (constants, imports) = (all.map(|(family, it)| self.constant(family, it)), scope.imports());
        quote! {
            //! The library's attributes. Each constant is an [`Attribute`], which fixes the type of the value.

            use super::*;
            use crate::handles::{Attribute, ReadOnly, Retained, Writable};
            use crate::support::prelude::*;
            #imports
            #(#functions)*
            #(#constants)*
        }
    }

    fn constant(&self, family: &Family<'a>, attribute: &Attribute<'a>) -> TokenStream {
        let Attribute { enumerator, needs, .. } = attribute;
        let (name, key, element) =
            (ident(&attribute.name), key_type(family), value_type(attribute.ty.c_type()));
        let (ty, kind) = match attribute.ty {
            ValueType::One(_) => (element, quote!(one)),
            ValueType::List(_) => (quote!(Vec<#element>), quote!(list)),
        };
        let (access, calls) = match attribute.access {
            AttributeAccess::ReadOnly => (quote!(ReadOnly), vec![(&family.get, "get")]),
            AttributeAccess::Writable => (quote!(Writable), vec![(&family.get, "get"), (&family.set, "set")]),
            AttributeAccess::Retained => {
                (quote!(Retained), vec![(&family.get, "get"), (&family.set, "set_retained")])
            }
        };
        let links = calls.into_iter().filter_map(|(call, method)| {
            let (call, owner) = (call.as_ref()?, family.owner.map(|owner| self.plan.types[owner].name()));
            Some(owner.map_or(format!("[`{}`]", call.wrapper_name), |owner| format!("[`{owner}::{method}`]")))
        });
        let product = escape(self.specs.product(self.portable.spec));
        let doc = Doc::default()
            .line(format!("`{enumerator}`, for {}.", Vec::from_iter(links).join(" and ")))
            .optional_line((!attribute.lacking.is_empty()).then(|| format!("It needs {product} {needs}.")))
            .outer();
        let lacking = attribute.lacking.iter().map(ToString::to_string);
        let limit = (!attribute.lacking.is_empty()).then(|| quote!(.lacking(&[#(#lacking),*], #needs)));
        let constant = ident(&names::item(enumerator));
        quote! {
            #doc
            pub const #name: Attribute<#key, #ty, #access> = Attribute::#kind(sys::#constant, #enumerator) #limit;
        }
    }

    /// `get`, `set` and `set_retained` of the handle type that has the attributes.
    pub(super) fn attribute_methods(&self, family: &Family<'a>) -> TokenStream {
        let key = key_type(family);
        let forward = |call: &Call<'a>| self.forward(&self.scope(call.module), call, &Supplied::by_self());
        let head = |call: &Call<'_>, summary: &str| {
            Doc::default()
                .line(format!("{summary} [`attribute`](super::attribute), with {}.", self.link(call)))
        };
        let mut methods = TokenStream::new();
        if let Some(call) = &family.get {
            let (doc, alias, body) =
                (head(call, "Reads an").outer(), &call.binding.item.name, read(&forward(call)));
            methods.extend(quote! {
                #doc #[doc(alias = #alias)] #[inline]
                pub fn get<T, A>(&self, attribute: Attribute<#key, T, A>) -> Result<T> { #body }
            });
        }
        let (Some(call), Some(owner)) = (&family.set, family.owner) else { return methods };
        let (body, check) = (write(&forward(call)), self.exclusive_check(owner, call));
        let (doc, alias) = (head(call, "Sets an").outer(), &call.binding.item.name);
        methods.extend(quote! {
            #doc #[doc(alias = #alias)] #[inline]
            pub fn set<T: Copy>(&mut self, attribute: Attribute<#key, T, Writable>, value: T) -> Result<()> { #check #body }
        });
        if family.attributes.iter().any(|attribute| attribute.access == AttributeAccess::Retained) {
            let conditions = [
                "The library keeps `value` and later follows it. It must be null or valid for as long as the library \
                 may use this object, or an object that was made from this one.",
                "No other thread uses an object that was made from this one during the call.",
            ];
            let conditions = conditions.into_iter().take(1 + usize::from(self.plan.is_counted(owner)));
            let doc = head(call, "Sets a pointer or a handle that is an").line("# Safety");
            let doc = doc.list(conditions.map(str::to_owned)).outer();
            methods.extend(quote! {
                #doc #[inline]
                pub unsafe fn set_retained<T: Copy>(&mut self, attribute: Attribute<#key, T, Retained>, value: T) -> Result<()> { #body }
            });
        }
        methods
    }

    /// The typed forms of the wrappers, for attributes that belong to no handle type.
    fn attribute_functions(&self, scope: &Scope<'a>, family: &Family<'a>) -> TokenStream {
        let key = key_type(family);
        let function = |call: &Call<'a>, is_setter: bool| {
            // A later release's function may name that release's types, so it gets a module with its own imports.
            let own = (!call.is_of_base).then(|| self.scope(call.module));
            let forwarded = self.forward(own.as_ref().unwrap_or(scope), call, &Supplied::default());
            let (name, parameters) = (ident(call.wrapper_name), &forwarded.parameters);
            let doc = Doc::default()
                .line(format!("Calls {} with a value of the attribute's type.", self.link(call)));
            let (doc, unsafety) = match family.spec.safe.as_ref().filter(|_| !is_setter) {
                Some(reason) => (doc.text(&format!("Why this is safe: {reason}")).outer(), None),
                None => (
                    safety_section(doc, call, &forwarded, family.spec.safety.as_deref()).outer(),
                    Some(quote!(unsafe)),
                ),
            };
            let rest = if is_setter {
                let body = write(&forwarded);
                quote!(<T: Copy>(#(#parameters,)* attribute: Attribute<#key, T, Writable>, value: T) -> Result<()> { #body })
            } else {
                let body = read(&forwarded);
                quote!(<T, A>(#(#parameters,)* attribute: Attribute<#key, T, A>) -> Result<T> { #body })
            };
            let item = quote!(#doc #[inline] pub #unsafety fn #name #rest);
            let Some(imports) = own.map(|scope| scope.imports()) else { return item };
            let module = ident(&format!("of_{}", call.wrapper_name));
            quote!(mod #module { use super::*; #imports #item } pub use #module::#name;)
        };
        let getter = family.get.iter().map(|call| function(call, false));
        getter.chain(family.set.iter().map(|call| function(call, true))).collect()
    }
}

fn read(Forwarded { interface, expression, .. }: &Forwarded) -> TokenStream {
    let size = if interface.outputs.is_empty() { quote!(|()| 0) } else { quote!(support::to_length) };
    quote!(attribute.read(&PORTABLE, |attribute_key, attribute_bytes| unsafe { #expression }.map(#size)))
}

fn write(Forwarded { expression, .. }: &Forwarded) -> TokenStream {
    quote!(attribute.write(&PORTABLE, value, |attribute_key, attribute_bytes| unsafe { #expression }))
}

fn key_type(family: &Family<'_>) -> TokenStream {
    value_type(&Type::Named(family.key.get_ref().clone()))
}

/// Spells a type by its public name, since the attributes of several releases share one file.
fn value_type(ty: &Type) -> TokenStream {
    match ty {
        Type::Primitive(primitive) => primitive_type(*primitive),
        Type::Named(name) => {
            let name = ident(&names::item(name));
            quote!(sys::#name)
        }
        Type::Pointer { to, constant } => {
            let pointee = value_type(to);
            if *constant { quote!(*const #pointee) } else { quote!(*mut #pointee) }
        }
        Type::Array { of, len } => {
            let (element, len) = (value_type(of), number(*len));
            quote!([#element; #len])
        }
        Type::Void | Type::Function(_) | Type::Exotic(_) => quote!(c_void),
    }
}
