//! The files that the feature `handles` adds to a library's portable module.

mod attributes;
mod calls;
mod methods;
mod types;

use proc_macro2::TokenStream;
use quote::quote;

use super::Files;
use super::format::{ident, rust_file, verbatim};
use super::handwritten::plain_rust;
use super::scope::{Scope, TypeUnits};
use super::unit::{MOUNT, Mount};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::{Module, names};
use crate::generate::handles::{self, Call, Handles};
use crate::generate::portable::Portable;
use crate::spec::{LibrarySpec, Specs};

/// The public feature.
pub const FEATURE: &str = "handles";

/// What the portable module's `mod.rs` needs to take these files.
pub fn declaration(spec: &LibrarySpec) -> Option<TokenStream> {
    spec.has_handles().then(|| {
        quote! {
            #[cfg(feature = #FEATURE)]
            #[path = "handles/mod.rs"]
            mod __handles;
            #[cfg(feature = #FEATURE)]
            pub use __handles::*;
        }
    })
}

pub fn files(specs: &Specs, portable: &Portable<'_>, templates: &Templates) -> Result<Files> {
    if !portable.spec.has_handles() {
        return Ok(Files::new());
    }
    let (spec, plan) = (portable.spec, handles::plan(portable)?);
    let writer = Writer { specs, portable, plan: &plan, base_types: TypeUnits::new(portable.base()) };
    let path = |module: &str| format!("src/portable/{}/handles/{module}.rs", spec.name);
    let (mut files, mut children) = (Files::new(), TokenStream::new());

    for (owner, handle) in plan.types.iter().enumerate() {
        // Two names that differ only in case must not share a file, so the position ends any name that repeats.
        let mut module = names::member(&names::snake_case(spec, handle.name()));
        if files.contains_key(&path(&module)) || ["attribute", "library", "sys"].contains(&&*module) {
            module = format!("{module}_{owner}");
        }
        files.insert(path(&module), rust_file(&path(&module), writer.type_file(owner))?);
        let (module, name) = (ident(&module), ident(handle.name()));
        children.extend(quote!(mod #module; pub use #module::#name;));
    }
    if !plan.families.is_empty() {
        files.insert(path("attribute"), rust_file(&path("attribute"), writer.attribute_file())?);
        children.extend(quote!(
            pub mod attribute;
        ));
    }
    for template in &spec.handles.templates {
        let name = names::template_module(template.get_ref());
        let text =
            plain_rust(templates, template.get_ref()).and_then(|text| verbatim(template.get_ref(), text));
        let text = text.map_err(|error| spec.source.locate(template.span(), error))?;
        if files.insert(path(&name), text).is_some() || ["library", "sys"].contains(&&*name) {
            let error = spec.source.error(template.span(), format!("another module is called `{name}`"));
            return Err(error.help("rename the template"));
        }
        let name = ident(&name);
        children.extend(quote!(mod #name; pub use #name::*;));
    }

    let (library, start) = (ident(&spec.name), plan.start.as_ref().map(start));
    let (mount, alias) = (ident(&Mount::Portable.module()), ident(MOUNT));
    let index = quote! {
        //! The types that stand for the library's handles, and its typed attributes.

        #![allow(unused_imports, unused_unsafe, unused_mut, dead_code, deprecated, clippy::all, reason = "the spec decides what is used")]

        use crate::libraries::#library::loading::PORTABLE;
        use crate::portable::#library::{self as library, sys};
        use crate::revisions::#library::#mount as #alias;

        #children
        #start
    };
    files.insert(path("mod"), rust_file(&path("mod"), index)?);
    Ok(files)
}

fn start(call: &Call<'_>) -> TokenStream {
    let wrapper = ident(call.wrapper_name);
    quote! {
        /// Starts the library, once. It is never shut down, so that no handle goes stale.
        #[inline]
        fn start() -> crate::Result<()> {
            static STARTED: crate::handles::Started = crate::handles::Started::new();
            STARTED.ensure(|| library::#wrapper().map(drop))
        }
    }
}

struct Writer<'a> {
    specs: &'a Specs,
    portable: &'a Portable<'a>,
    plan: &'a Handles<'a>,
    base_types: TypeUnits<'a>,
}

impl<'a> Writer<'a> {
    /// Spells the types of `module`, which is one of the releases that the portable module draws on.
    fn scope(&self, module: &'a Module<'a>) -> Scope<'a> {
        let is_base = std::ptr::eq(module, self.portable.base());
        let types = if is_base { self.base_types.clone() } else { TypeUnits::new(module) };
        let mut scope = Scope::new(self.specs, module, types, None);
        (scope.portable, scope.is_public) = (Some(self.portable), true);
        scope
    }

    /// Puts the items for `call` in a block of their own if another release than the base defines their types.
    /// That release may have another type of the same name.
    fn in_scope_of(
        &self,
        base: &Scope<'a>,
        call: &Call<'a>,
        items: impl FnOnce(&Scope<'a>) -> TokenStream,
    ) -> TokenStream {
        if call.is_of_base {
            return items(base);
        }
        let scope = self.scope(call.module);
        let (items, imports) = (items(&scope), scope.imports());
        quote!(const _: () = { #imports #items };)
    }

    /// A doc link to the wrapper that `call` calls.
    fn link(&self, call: &Call<'_>) -> String {
        format!("[`{0}`](fn@crate::portable::{1}::{0})", call.wrapper_name, self.portable.spec.name)
    }
}
