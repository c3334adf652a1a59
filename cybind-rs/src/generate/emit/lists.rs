//! The lists of names that public modules export.
//!
//! A name is listed once for each unbroken run of releases in which it has one definition. Names with the
//! same run share a file, and each release in the run takes that file with `include!`. A glob of the previous
//! release's module would not do: it cannot leave a name out, and it makes rustc compile that release too.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rustc_hash::FxHashMap;

use super::Files;
use super::format::{BANNER, formatted};
use super::imports::Imports;
use super::unit::Unit;
use crate::base::error::Result;
use crate::base::parallel;
use crate::generate::bind::{FunctionBinding, Module, Wrapping, names};
use crate::generate::portable::Portable;
use crate::model::release::Release;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Sys,
    Wrappers,
    /// The C names that stand for a symbol of another name. `is_available` looks them up.
    Renamed,
}

/// One line of a list.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Export<'a> {
    pub name: String,
    /// The name of the definition, or the symbol for [`Subject::Renamed`].
    defined: String,
    pub unit: Unit<'a>,
    pub subject: Subject,
    /// The submodule that exports the name.
    pub variant: Option<&'a str>,
}

impl<'a> Export<'a> {
    /// Both names are as C spells them.
    fn in_sys(unit: Unit<'a>, variant: Option<&'a str>, defined: &str, name: &str) -> Self {
        Self { name: names::item(name), defined: names::item(defined), unit, subject: Subject::Sys, variant }
    }

    fn of_function(binding: &FunctionBinding<'a>, name: &str) -> Self {
        Self::in_sys(Unit::of_function(binding), binding.variant, binding.defined_as(), name)
    }

    /// Each form of the function's wrapper, under `name` if that is given.
    fn of_wrapper(binding: &'a FunctionBinding<'a>, name: Option<&str>) -> Vec<Self> {
        let (Wrapping::Generated { wrapper, defined_as, .. }, Some(unit)) =
            (&binding.wrapping, Unit::of_wrapper(binding))
        else {
            return Vec::new();
        };
        let exports = wrapper.forms(defined_as).into_iter().map(|form| Self {
            name: name.unwrap_or(&form.wrapper.name).to_owned(),
            defined: form.defined_as,
            unit,
            subject: Subject::Wrappers,
            variant: form.variant.or(binding.variant),
        });
        exports.collect()
    }
}

fn exports_of<'a>(module: &'a Module<'a>) -> Vec<Export<'a>> {
    let types = module.types.iter().filter(|ty| ty.exported).map(|ty| (Unit::offering(ty), &*ty.item.name));
    let constants = module.constants.iter().map(|constant| (Unit::of_constant(constant), constant.name));
    let mut exports: Vec<Export<'a>> =
        types.chain(constants).map(|(unit, name)| Export::in_sys(unit, None, name, name)).collect();
    for binding in &module.functions {
        let names = binding.other_names(&module.view.index).into_iter().chain([binding.item.name.as_str()]);
        exports.extend(names.map(|name| Export::of_function(binding, name)));
        exports.extend(Export::of_wrapper(binding, None));

        let aliases = binding.function().into_iter().flat_map(|function| &function.aliases);
        let is_renamed = |name: &&String| binding.variant.is_none() && *name != binding.symbol;
        exports.extend(aliases.chain([&binding.item.name]).filter(is_renamed).map(|name| Export {
            name: name.clone(),
            defined: binding.symbol.to_owned(),
            unit: Unit::of_function(binding),
            subject: Subject::Renamed,
            variant: None,
        }));
    }
    exports
}

/// What a portable module exports beyond the names of its base.
pub fn beyond_base<'a>(portable: &Portable<'a>) -> Vec<Export<'a>> {
    let mut exports = Vec::new();
    for part in &portable.parts[1..] {
        let types = part.types.iter().map(|(ty, name)| (Unit::offering(ty), &*ty.item.name, name));
        let constants = part.constants.iter().map(|(it, name)| (Unit::of_constant(it), it.name, name));
        let items = types.chain(constants);
        exports.extend(items.map(|(unit, defined, name)| Export::in_sys(unit, None, defined, name)));
        for function in &part.functions {
            exports.extend(function.name.iter().map(|name| Export::of_function(function.binding, name)));
            if let Some(name) = &function.wrapper_name {
                exports.extend(Export::of_wrapper(function.binding, Some(name)));
            }
        }
    }
    exports
}

pub fn reexports<'e, 'a: 'e>(exports: impl IntoIterator<Item = &'e Export<'a>>) -> TokenStream {
    let mut imports = Imports::default();
    for export in exports {
        imports.add(export.unit, &export.defined, &export.name);
    }
    imports.tokens(quote!(pub), |unit| unit.path_from(None))
}

/// One file of names, which the releases from `first` to `last` include.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct List<'a> {
    library: &'a str,
    pub subject: Subject,
    pub variant: Option<&'a str>,
    first: Release,
    /// `None` while the newest release has the names, so that pinning another release leaves the file alone.
    last: Option<Release>,
}

impl List<'_> {
    pub fn serves(&self, release: Release) -> bool {
        self.first <= release && self.last.is_none_or(|last| release <= last)
    }

    /// The path of the file below `src`.
    pub fn path(&self) -> String {
        let subject = match self.subject {
            Subject::Sys => "sys",
            Subject::Wrappers => "wrappers",
            Subject::Renamed => "renamed",
        };
        let variant = self.variant.map(|name| format!("{name}/")).unwrap_or_default();
        format!("libraries/{}/exports/{subject}/{variant}{}.rs", self.library, self.stem())
    }

    /// The name of the table that a list of [`Subject::Renamed`] defines.
    pub fn table(&self) -> Ident {
        format_ident!("RENAMED_{}", self.stem().to_uppercase())
    }

    fn stem(&self) -> String {
        match self.last {
            Some(last) => format!("{}_to_{}", self.first.module(), last.module()),
            None => format!("since_{}", self.first.module()),
        }
    }
}

pub type Lists<'a> = BTreeMap<List<'a>, Vec<Export<'a>>>;

/// `modules` are those of one library, oldest first.
pub fn of_library<'a>(modules: &[&'a Module<'a>]) -> Lists<'a> {
    // Each run is the positions of its first and last module.
    let mut runs: FxHashMap<Export<'a>, (usize, usize)> = FxHashMap::default();
    let mut ended: Vec<(Export<'a>, (usize, usize))> = Vec::new();
    for (position, module) in modules.iter().enumerate() {
        for export in exports_of(module) {
            runs.entry(export).or_insert((position, position)).1 = position;
        }
        ended.extend(runs.extract_if(|_, (_, last)| *last < position));
    }
    let mut lists = Lists::new();
    for (export, (first, last)) in ended.into_iter().chain(runs) {
        let list = List {
            library: &modules[first].spec.name,
            subject: export.subject,
            variant: export.variant,
            first: modules[first].view.origin.release,
            last: (last + 1 < modules.len()).then_some(modules[last].view.origin.release),
        };
        lists.entry(list).or_default().push(export);
    }
    lists.values_mut().for_each(|exports| exports.sort());
    lists
}

pub fn files(lists: &Lists<'_>) -> Result<Files> {
    let file = |(list, exports): (&List<'_>, &Vec<Export<'_>>)| {
        let tokens = if list.subject == Subject::Renamed {
            let rows = exports.iter().map(|Export { name, defined, .. }| quote!((#name, #defined)));
            let table = list.table();
            quote! {
                /// Each name that C maps to a symbol of another name, with that symbol.
                const #table: &[(&str, &str)] = &[#(#rows),*];
            }
        } else {
            reexports(exports)
        };
        let end = list.last.map_or("on".to_owned(), |last| format!("to {last}"));
        let (path, first) = (format!("src/{}", list.path()), list.first);
        let code = formatted(&path, tokens)?;
        Ok((path, format!("{BANNER}\n// The modules from {first} {end} include this list.\n\n{code}")))
    };
    parallel::map(lists, file).into_iter().collect()
}
