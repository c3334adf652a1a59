//! The getters and setters of a record.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{ident, number};
use super::scope::Scope;
use super::types::newtype_of;
use crate::generate::bind::{Accessor, AccessorKind};
use crate::model::{Kind, Primitive, Type};

pub fn methods(scope: &Scope<'_>, record: &Ident, accessors: &[Accessor<'_>]) -> Option<TokenStream> {
    let methods = accessors.iter().map(|accessor| Methods::new(scope, record, accessor).tokens());
    (!accessors.is_empty()).then(|| quote!(impl #record { #(#methods)* }))
}

struct Methods<'a, 'm> {
    scope: &'a Scope<'m>,
    accessor: &'a Accessor<'a>,
    field: &'a str,
    getter: Ident,
    setter: Ident,
    /// The field, from `self`.
    place: TokenStream,
    /// `Record.field`, for errors.
    label: String,
}

fn summary(text: String) -> TokenStream {
    Doc::default().text(&text).outer()
}

impl<'a, 'm> Methods<'a, 'm> {
    fn new(scope: &'a Scope<'m>, record: &Ident, accessor: &'a Accessor<'a>) -> Self {
        let steps = accessor.path.iter().map(|step| match step.parse::<usize>() {
            Ok(position) => syn::Member::from(position),
            Err(_) => syn::Member::from(ident(step)),
        });
        let place = quote!(self #(.#steps)*);
        Self {
            scope,
            accessor,
            field: accessor.member.name,
            getter: ident(&accessor.getter),
            setter: ident(&accessor.setter),
            place,
            label: format!("{record}.{}", accessor.member.name),
        }
    }

    fn tokens(&self) -> TokenStream {
        let Self { field, getter, place, .. } = self;
        match self.accessor.kind {
            AccessorKind::Value => self.value(),
            AccessorKind::Bits { width } => self.bits(width),
            AccessorKind::CountedArray { element, ref count } => self.counted_array(element, count),
            AccessorKind::CountedPointer { element, constant, ref count, ref filled } => {
                self.counted_pointer(element, constant, count, filled.as_deref())
            }
            AccessorKind::Text if self.accessor.member.in_union => {
                let head = self.getter_head();
                quote!(#head #getter(&self) -> CString { support::c_string(unsafe { &#place }) })
            }
            AccessorKind::TextPointer => {
                let doc = Doc::default()
                    .line(format!("Copies the text at `{field}`, which is empty if that is null."))
                    .line("# Safety")
                    .line(format!("`{field}` must be null, or point to a C string."))
                    .outer();
                quote!(#doc #[inline] pub unsafe fn #getter(&self) -> CString { unsafe { support::owned_string(#place as _) } })
            }
            AccessorKind::Text => {
                let doc = summary(format!("The text in `{field}`, up to its first zero or its end."));
                quote!(#doc #[inline] pub fn #getter(&self) -> CString { support::c_string(&#place) })
            }
            AccessorKind::Bytes { len } => {
                let byte = self.scope.local("byte");
                let (doc, len) =
                    (summary(format!("All the bytes of `{field}`, zeros included.")), number(len));
                quote!(#doc #[inline] pub fn #getter(&self) -> [u8; #len] { #place.map(|#byte| #byte as u8) })
            }
        }
    }

    /// The getter's docs and its `unsafe`, if reading needs any.
    fn getter_head(&self) -> TokenStream {
        let doc = Doc::default()
            .line(format!("Reads `{}`.", self.field))
            .comment(self.accessor.member.field.doc.as_deref());
        if self.accessor.always_valid {
            let doc = doc.outer();
            quote!(#doc #[inline] pub fn)
        } else {
            let doc = doc
                .line("# Safety")
                .line("This member must be the one that was last set in its union.")
                .outer();
            quote!(#doc #[inline] pub unsafe fn)
        }
    }

    fn value(&self) -> TokenStream {
        let Self { scope, getter, setter, place, .. } = self;
        let c_type = &self.accessor.member.field.ty;
        let ty = scope.ty(c_type);
        let is_aggregate =
            scope.index.record(c_type).is_some() || matches!(scope.index.resolve(c_type), Type::Array { .. });
        let borrow = (is_aggregate && self.accessor.borrowable).then(|| quote!(&));
        let read = if self.accessor.member.in_union {
            quote!(unsafe { #borrow #place })
        } else {
            quote!(#borrow #place)
        };
        let value = scope.local("value");
        let (head, doc) = (self.getter_head(), summary(format!("Sets `{}`.", self.field)));
        quote! {
            #head #getter(&self) -> #borrow #ty { #read }
            #doc #[inline] pub fn #setter(&mut self, #value: #ty) { #place = #value; }
        }
    }

    fn bits(&self, width: u32) -> TokenStream {
        let Self { scope, getter, setter, .. } = self;
        let c_type = &self.accessor.member.field.ty;
        let ty = scope.ty(c_type);
        let signed = match scope.index.definition(c_type).map(|item| &item.kind) {
            // gcc gives an enum a signed type only if it has a negative value.
            Some(Kind::Enum(definition)) => {
                definition.enumerators.iter().any(|enumerator| enumerator.value < 0)
            }
            _ => !scope.index.primitive(c_type).is_some_and(Primitive::is_unsigned),
        };
        let (offset, width) = (number(self.accessor.member.bit_offset), number(width));
        let (bits, value) = (scope.local("bits"), scope.local("value"));
        let load = quote!(unsafe { support::read_bits(self, #offset, #width, #signed) });
        let (read, raw) = if newtype_of(scope, c_type).is_some() {
            (quote!(#ty(#bits as _)), quote!(#value.0))
        } else if scope.index.primitive(c_type) == Some(Primitive::Bool) {
            (quote!(#bits != 0), quote!(#value))
        } else {
            (quote!(#bits as _), quote!(#value))
        };
        let doc = Doc::default().line(format!("Sets `{}` to the low bits of `value`.", self.field));
        // Setting some bits of a byte reads the others.
        let (doc, unsafety) = if self.accessor.always_valid {
            (doc.outer(), None)
        } else {
            let condition = "The bytes that hold this field must have been initialised.";
            (doc.line("# Safety").line(condition).outer(), Some(quote!(unsafe)))
        };
        let head = self.getter_head();
        quote! {
            #head #getter(&self) -> #ty { let #bits = #load; #read }
            #doc #[inline] pub #unsafety fn #setter(&mut self, #value: #ty) {
                unsafe { support::write_bits(self, #offset, #width, #raw as i128) }
            }
        }
    }

    fn counted_array(&self, element: &Type, count: &str) -> TokenStream {
        let Self { field, getter, setter, place, label, .. } = self;
        let (element, counter) = (self.scope.ty(element), ident(count));
        let getter_doc = summary(format!(
            "The first `{count}` entries of `{field}`, or all of them if that is more than it holds."
        ));
        let values = self.scope.local("values");
        let setter_doc =
            summary(format!("Copies `values` into `{field}` and sets `{count}`. Fails if they do not fit."));
        quote! {
            #getter_doc #[inline] pub fn #getter(&self) -> &[#element] { support::valid_entries(&#place, self.#counter) }
            #setter_doc #[inline] pub fn #setter(&mut self, #values: &[#element]) -> Result<()> {
                self.#counter = support::store_entries(#label, &mut #place, #values)?;
                Ok(())
            }
        }
    }

    fn counted_pointer(
        &self,
        element: &Type,
        constant: bool,
        count: &str,
        filled: Option<&str>,
    ) -> TokenStream {
        let Self { field, getter, setter, place, label, .. } = self;
        let (element, counter) = (self.scope.element(element), ident(count));
        let length = filled
            .map(ident)
            .map_or_else(|| quote!(self.#counter), |filled| quote!(self.#filled.min(self.#counter)));
        let getter_doc = Doc::default()
            .line(format!("Copies the `{}` elements at `{field}`.", filled.unwrap_or(count)))
            .line("# Safety")
            .line(format!("`{field}` must be null, or point to `{count}` elements."))
            .outer();
        let setter_doc = summary(format!(
            "Points `{field}` at `values` and sets `{count}`. Nothing is copied: `values` must outlive each use of this struct."
        ));
        let values = self.scope.local("values");
        let (slice, pointer) = if constant {
            (quote!(&[#element]), quote!(slice_ptr))
        } else {
            (quote!(&mut [#element]), quote!(slice_mut_ptr))
        };
        quote! {
            #getter_doc #[inline] pub unsafe fn #getter(&self) -> Vec<#element> {
                unsafe { support::copied(#place as *const #element, #length) }
            }
            #setter_doc #[inline] pub fn #setter(&mut self, #values: #slice) -> Result<()> {
                self.#counter = support::to_count(#label, #values.len())?;
                #place = support::#pointer(#values) as _;
                Ok(())
            }
        }
    }
}
