//! What each argument adds to a wrapper, and what the C function gets for it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::{Builder, Input, Output, Retry};
use crate::generate::bind::{Argument, Length, Pass};
use crate::generate::emit::format::number;
use crate::generate::emit::{constants, types};
use crate::model::{Primitive, Type};

impl Builder<'_, '_> {
    /// Bytes stand in for `void`, so their pointer needs a cast.
    fn cast(&self, argument: &Argument<'_>) -> Option<TokenStream> {
        self.scope.is_void(argument.element).then(|| quote!(.cast()))
    }

    fn element(&self, argument: &Argument<'_>, array: Option<u32>) -> TokenStream {
        let element = self.scope.element(argument.element);
        array.map(number).map_or_else(|| element.clone(), |len| quote!([#element; #len]))
    }

    /// `Default` stops at arrays of 32.
    pub(super) fn initial(&self, ty: &Type) -> TokenStream {
        match self.scope.index.resolve(ty) {
            Type::Array { of, len } => {
                let (element, len) = (self.initial(of), number(*len));
                quote!([#element; #len])
            }
            Type::Primitive(_) => constants::integer(self.scope, ty, 0),
            _ if types::newtype_of(self.scope, ty).is_some() => constants::integer(self.scope, ty, 0),
            Type::Pointer { to, constant } if !matches!(self.scope.index.resolve(to), Type::Function(_)) => {
                if *constant {
                    quote!(core::ptr::null())
                } else {
                    quote!(core::ptr::null_mut())
                }
            }
            _ => quote!(Default::default()),
        }
    }

    /// Returns what the C function gets for a parameter that gives no returned value.
    pub(super) fn add_input(&mut self, position: usize, argument: &Argument<'_>) -> TokenStream {
        let (name, cast) = (self.names[position].clone(), self.cast(argument));
        let sizing = self.scope.local("sizing");
        let reference = |mutable: bool, optional: bool, target: TokenStream| {
            let reference = if mutable { quote!(&mut #target) } else { quote!(&#target) };
            if optional { quote!(Option<#reference>) } else { reference }
        };
        let (ty, passed) = match argument.pass {
            Pass::Reference { mutable, optional, array } => {
                let helper = if mutable { quote!(mut_ptr) } else { quote!(ptr) };
                let value = if optional { quote!(#name) } else { quote!(Some(#name)) };
                let is_const = matches!(
                    self.scope.index.resolve(&argument.param.ty),
                    Type::Pointer { constant: true, .. }
                );
                let passed = match array {
                    Some(_) => quote!(support::#helper(#value).cast()),
                    None if optional || !mutable && !is_const => quote!(support::#helper(#value)),
                    None => quote!(#name),
                };
                (Some(reference(mutable, optional, self.element(argument, array))), passed)
            }
            Pass::Slice { mutable, optional, .. } => {
                let helper = if mutable { quote!(slice_mut_ptr) } else { quote!(slice_ptr) };
                let (element, or_empty) =
                    (self.element(argument, None), optional.then(|| quote!(.unwrap_or_default())));
                (
                    Some(reference(mutable, optional, quote!([#element]))),
                    quote!(support::#helper(#name #or_empty) #cast),
                )
            }
            Pass::String { optional } => {
                let value = if optional { quote!(#name) } else { quote!(Some(#name)) };
                (Some(reference(false, optional, quote!(CStr))), quote!(support::string_ptr(#value)))
            }
            Pass::Strings { .. } => {
                self.setup.extend(quote!(let #name = support::string_ptrs(#name);));
                (Some(quote!(&[&CStr])), quote!(support::slice_ptr(&#name).cast()))
            }
            Pass::Fixed(value) => (None, constants::integer(self.scope, &argument.param.ty, value)),
            Pass::SizeOfSized(_) => (None, quote!(#name)),
            Pass::SliceLength => {
                let (ty, length) =
                    (self.scope.ty(&argument.param.ty), self.length(position, &argument.param.ty));
                self.lengths.extend(quote!(let #name: #ty = #length;));
                (None, quote!(#name))
            }
            Pass::BufferSize { capacity, by_pointer: false } => (None, number(capacity)),
            Pass::BufferSize { capacity, .. } => (None, self.local(argument, &name, number(capacity))),
            Pass::FetchCount { first_capacity, is_limited } => {
                let (function, first_capacity) = (self.function(), number(first_capacity));
                let limit = is_limited.then(|| quote!(.up_to(#name)));
                let start = quote!(support::Sizing::new(#function, #first_capacity) #limit);
                self.retry = Some(Retry { start, count: quote!(#name) });
                let ty = is_limited.then(|| self.scope.ty(argument.element));
                (ty, self.local(argument, &name, quote!(#sizing.capacity()?)))
            }
            Pass::CopyCount => (None, self.local(argument, &name, quote!(0))),
            Pass::Null => (None, self.initial(&argument.param.ty)),
            _ => (Some(self.scope.ty(&argument.param.ty)), quote!(#name)),
        };
        self.inputs.extend(ty.map(|ty| Input { position, name, ty }));
        passed
    }

    /// The length, as a `ty`, of the slices that the parameter at `position` counts.
    fn length(&self, position: usize, ty: &Type) -> TokenStream {
        let counted = |(argument, name): (&Argument<'_>, &Ident)| match argument.pass {
            Pass::Slice { length, optional, .. } if length == position => Some((name.clone(), optional)),
            Pass::Strings { length } if length == position => Some((name.clone(), false)),
            _ => None,
        };
        let slices: Vec<(Ident, bool)> =
            self.wrapper.arguments.iter().zip(&self.names).filter_map(counted).collect();
        let function = self.function();
        match &slices[..] {
            [(name, false)] if self.scope.index.primitive(ty) == Some(Primitive::Size) => quote!(#name.len()),
            [(name, false)] => quote!(support::to_count(#function, #name.len())?),
            _ => {
                let lengths = slices.iter().map(|(name, optional)| match optional {
                    true => quote!(#name.as_deref().map(<[_]>::len)),
                    false => quote!(Some(#name.len())),
                });
                quote!(support::shared_count(#function, &[#(#lengths),*])?)
            }
        }
    }

    /// Declares the integer that a pointer parameter points to.
    fn local(&mut self, argument: &Argument<'_>, name: &Ident, value: TokenStream) -> TokenStream {
        let ty = self.scope.ty(argument.element);
        self.setup.extend(quote!(let mut #name: #ty = #value;));
        quote!(&raw mut #name)
    }

    pub(super) fn add_output(&mut self, position: usize, argument: &Argument<'_>) -> TokenStream {
        match &argument.pass {
            Pass::StructFetch(fetch) => return self.add_struct_fetch(position, argument, fetch),
            Pass::Sized { text, .. } => return self.add_sized(position, argument, *text),
            _ => {}
        }
        let (name, function, cast) = (&self.names[position], self.function(), self.cast(argument));
        let (element, initial) = (self.element(argument, None), self.initial(argument.element));
        let (vec, sizing) = (quote!(Vec<#element>), self.scope.local("sizing"));
        let cut_to = |count: usize| {
            let count = &self.names[count];
            quote!(support::truncated(#name, #count))
        };
        // Most outputs are buffers that are returned as they are. Each case below changes what differs.
        let (mut passed, mut returned_type, mut value) =
            (quote!(support::slice_mut_ptr(&mut #name) #cast), None, quote!(#name));
        let (storage, start) = match argument.pass {
            Pass::OutVec { length, written } => {
                let length = &self.names[length];
                value = written.map_or(value, cut_to);
                (vec, quote!(support::filled(#function, #length, #initial)?))
            }
            Pass::List { length, end } => {
                let length = match length {
                    Length::Fixed(length) => number(length),
                    Length::Param(length) => self.names[length].to_token_stream(),
                };
                let end =
                    if end == 0 { initial } else { constants::integer(self.scope, argument.element, end) };
                value = quote!(support::cut_at(#name, #end));
                (vec, quote!(support::filled(#function, #length, #end)?))
            }
            Pass::Fetch { count } => {
                value = cut_to(count);
                (vec, quote!(#sizing.buffer(#initial)?))
            }
            Pass::Copy { count } => {
                let count = &self.names[count];
                (passed, returned_type) = (quote!((&raw mut #name).cast()), Some(vec));
                value = quote!(unsafe { support::copied(#name, #count) });
                (quote!(*const #element), quote!(core::ptr::null()))
            }
            Pass::StringBuffer { capacity } => {
                // One more, for a library that does not count the final zero.
                let size = number(capacity + 1);
                (passed, returned_type) = (quote!(#name.as_mut_ptr().cast()), Some(quote!(CString)));
                value = quote!(support::c_string(&#name));
                (quote!(Vec<u8>), quote!(vec![0; #size]))
            }
            Pass::StringPointer => {
                (passed, returned_type) = (quote!((&raw mut #name).cast()), Some(quote!(CString)));
                value = quote!(unsafe { support::owned_string(#name) });
                (quote!(*const c_char), quote!(core::ptr::null()))
            }
            Pass::Out { array: Some(len) } => {
                let count = number(len);
                (self.element(argument, Some(len)), quote!([#initial; #count]))
            }
            _ => {
                passed = quote!(&raw mut #name);
                (element, initial)
            }
        };
        self.setup.extend(quote!(let mut #name: #storage = #start;));
        let label = format!("`{}`", argument.param.name);
        self.outputs.push(Output {
            position: Some(position),
            label,
            ty: returned_type.unwrap_or(storage),
            value,
        });
        passed
    }
}
