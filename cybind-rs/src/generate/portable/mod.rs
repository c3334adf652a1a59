//! Decides what each library's portable module holds. The call table says what its calls do.

mod functions;
mod keys;
mod parts;

pub use functions::PortableFunction;
pub use parts::{Age, Part};

use crate::base::error::{Error, Result};
use crate::base::{console, parallel};
use crate::compat::calls::{CallTable, CallTables};
use crate::generate::bind::{FunctionBinding, Module};
use crate::model::history::{FirstSeen, Origin};
use crate::spec::{Abi, LibrarySpec, Specs};

/// One library's portable module.
pub struct Portable<'a> {
    pub spec: &'a LibrarySpec,
    /// The first part is the base's, and is always there.
    pub parts: Vec<Part<'a>>,
    pub table: &'a CallTable<'a>,
    /// For each definition of a function, the positions of its first use in `parts` and in that part.
    uses: FirstSeen<(&'a str, Origin<'a>), (usize, usize)>,
}

impl<'a> Portable<'a> {
    fn new(table: &'a CallTable<'a>, parts: Vec<Part<'a>>) -> Self {
        let mut uses = FirstSeen::default();
        for (nth, part) in parts.iter().enumerate() {
            for (position, PortableFunction { binding, .. }) in part.functions.iter().enumerate() {
                uses.claim((binding.defined_as(), binding.origin), (nth, position));
            }
        }
        Self { spec: table.spec, parts, table, uses }
    }

    pub fn base(&self) -> &'a Module<'a> {
        self.parts[0].module
    }

    pub fn functions(&self) -> impl Iterator<Item = &PortableFunction<'a>> {
        self.parts.iter().flat_map(|part| &part.functions)
    }

    /// The portable module's use of the definition that `binding` has, if it uses that definition.
    pub fn function(&self, binding: &FunctionBinding<'_>) -> Option<&PortableFunction<'a>> {
        let (nth, position) = self.uses.get(&(binding.defined_as(), binding.origin))?;
        Some(&self.parts[nth].functions[position])
    }

    /// Whether the module re-exports the base's handwritten types. That is sound if every call is guarded and
    /// there is only one file to load. A later release's file does not count, as pinning it must not split the types.
    pub fn shares_handwritten(&self) -> bool {
        let base = self.base().view.origin.release;
        let mut by_base = self.table.versions.iter().filter(|version| version.release <= base);
        self.spec.about.abi == Abi::PerRelease && by_base.all(|version| version.file == 0)
    }
}

/// The portable module of each library that has a table.
pub fn plan<'a>(
    specs: &'a Specs,
    modules: &'a [Module<'a>],
    tables: &'a CallTables<'a>,
) -> Result<Vec<Portable<'a>>> {
    let mut wanted: Vec<(&CallTable, Vec<&Module>, usize)> = Vec::new();
    for spec in specs.libraries.iter().filter(|spec| spec.portable.skip.is_none()) {
        let Some(base) = specs.portable_base(spec) else { continue };
        let release = |module: &Module| module.view.origin.release;
        let own: Vec<&Module> = modules.iter().filter(|module| module.spec.name == spec.name).collect();
        if modules.iter().any(|module| module.spec.series() == spec.series() && release(module) == base) {
            // A library that came after the base uses its first release as the base.
            let nth = own.iter().position(|module| release(module) >= base);
            wanted.extend(tables.get(spec.name.as_str()).zip(nth).map(|(table, nth)| (table, own, nth)));
        } else if !own.is_empty() {
            console::warning(format_args!(
                "`{}` gets no portable module, as its base {base} is not pinned",
                spec.name
            ));
        }
    }
    let plan = |(table, own, base): (&'a CallTable<'a>, Vec<&'a Module<'a>>, usize)| {
        Error::check_all(keys::check(table.spec, &own))?;
        Ok(Portable::new(table, parts::of(table, &own, base)))
    };
    parallel::map(wanted, plan).into_iter().collect()
}
