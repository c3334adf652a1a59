//! Applies the specs to the models: decides what each module holds, and where each revision is defined.

mod accessors;
mod bounds;
mod constants;
mod functions;
mod groups;
mod hazards;
pub mod initializers;
mod layout;
pub mod names;
mod newcomers;
mod obstacles;
mod passing;
mod status;
mod types;
mod unmatched;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use accessors::{Accessor, AccessorKind};
pub use bounds::Bound;
pub use constants::ConstantBinding;
use constants::ConstantKind;
pub use functions::{Fallback, FunctionBinding, RESERVED, Wrapping};
pub use groups::Group;
pub use layout::{Packing, Slot};
pub use status::{Code, Status};
pub use types::{Conversion, RecordBinding, TypeBinding};
pub use wrappers::{Argument, Length, Pass, ReturnKind, StructFetch, Wrapper};

use crate::base::error::{Error, Result};
use crate::compat::calls::{CallTable, CallTables, Row};
use crate::model::history::{FirstSeen, Origin, View};
use crate::model::release::Release;
use crate::model::{Declared, Index, Item, Kind};
use crate::spec::{FileSpec, LibrarySpec, Specs, Unmatched};

/// One library of one release, as the crate shows it.
pub struct Module<'a> {
    pub view: &'a View<'a>,
    pub spec: &'a LibrarySpec,
    pub file: FileSpec,
    /// `None` where the modules are only examined, and no crate is made.
    calls: Option<&'a CallTable<'a>>,
    /// The oldest release that the project has of this library.
    pub first_release: Release,
    /// The oldest release that loads the same file.
    pub file_since: Release,
    pub status: Option<Status<'a>>,
    pub types: Vec<TypeBinding<'a>>,
    pub constants: Vec<ConstantBinding<'a>>,
    pub functions: Vec<FunctionBinding<'a>>,
    pub left_out: Vec<LeftOut<'a>>,
}

impl<'a> Module<'a> {
    /// The row of the call table for one of the module's functions.
    pub fn row(&self, binding: &FunctionBinding<'_>) -> Option<&'a Row> {
        self.calls?.row(binding.symbol, self.view.origin.release)
    }

    /// The output fields of a function that the library of an earlier release lacks.
    pub fn absent_fields(&self, binding: &FunctionBinding<'_>) -> BTreeSet<&'a str> {
        self.calls.zip(self.row(binding)).map(|(table, row)| table.absent_fields(row)).unwrap_or_default()
    }

    pub fn shares_release_with(&self, other: &Self) -> bool {
        self.view.origin.release == other.view.origin.release && self.spec.series() == other.spec.series()
    }
}

/// A declaration that the crate lacks.
pub struct LeftOut<'a> {
    pub name: &'a str,
    pub what: Declared,
    pub place: Option<&'a str>,
    pub reason: String,
}

/// What the passes over one module share.
struct Binder<'a> {
    specs: &'a Specs,
    view: &'a View<'a>,
    /// The views of every library and release.
    views: &'a [View<'a>],
    index: &'a Index<'a>,
    spec: &'a LibrarySpec,
    /// Each type that is left out, with the reason.
    missing_types: FxHashMap<&'a str, String>,
    hazards: hazards::Hazards<'a>,
    left_out: Vec<LeftOut<'a>>,
    problems: Problems,
}

/// One error per place in a spec, however many releases run into it.
type Problems = BTreeMap<(String, usize), Error>;

/// The entries of the specs that match nothing in `views`. [`modules`] ignores such entries.
pub fn unmatched(specs: &Specs, views: &[View<'_>]) -> Vec<Unmatched> {
    specs.libraries.iter().flat_map(|spec| unmatched::entries(spec, views)).collect()
}

/// The modules of all `views`, in their order.
pub fn modules<'a>(
    specs: &'a Specs,
    views: &'a [View<'a>],
    tables: Option<&'a CallTables<'a>>,
) -> Result<Vec<Module<'a>>> {
    let bound: Vec<(Module<'a>, Problems)> = views
        .par_iter()
        .filter_map(|view| Some(module(specs, specs.library(view.origin.library)?, view, views)))
        .collect::<Result<_>>()?;
    let (mut modules, problems): (Vec<Module<'a>>, Vec<Problems>) = bound.into_iter().unzip();
    Error::check_all(problems.into_iter().flatten().collect::<Problems>().into_values())?;
    for module in &mut modules {
        module.calls = tables.and_then(|tables| tables.get(module.view.origin.library));
    }
    assign_origins(&mut modules);
    groups::set_superseded_functions_apart(specs, &mut modules);
    Error::check_all(functions::changed_under_templates(&modules))?;
    Ok(modules)
}

fn module<'a>(
    specs: &'a Specs,
    spec: &'a LibrarySpec,
    view: &'a View<'a>,
    views: &'a [View<'a>],
) -> Result<(Module<'a>, Problems)> {
    let release = view.origin.release;
    let file = spec.file(release).ok_or_else(|| {
        Error::new(format!("{} names no file to load in {release}", spec.source.path))
            .help("add a `[[library.file]]` whose range has that release")
    })?;
    let mut binder = Binder {
        specs,
        view,
        views,
        index: &view.index,
        spec,
        missing_types: FxHashMap::default(),
        hazards: hazards::Hazards::new(spec, &view.index),
        left_out: Vec::new(),
        problems: Problems::new(),
    };
    let status = spec.status.as_ref().map(|status| binder.status(status)).transpose()?;
    let types = binder.types();
    let constants = binder.constants();
    let functions = binder.functions(status.as_ref());
    let Binder { mut left_out, problems, .. } = binder;
    left_out.extend(view.index.library.items.iter().filter_map(|item| match &item.kind {
        Kind::Unbound(unbound) => Some(LeftOut {
            name: &item.name,
            what: unbound.what,
            place: Some(&unbound.place),
            reason: unbound.reason.clone(),
        }),
        _ => None,
    }));
    Ok((
        Module {
            view,
            spec,
            file,
            calls: None,
            first_release: release,
            file_since: release,
            status,
            types,
            constants,
            functions,
            left_out,
        },
        problems,
    ))
}

/// Points each binding at the first module that has the same item. Only that module defines the item.
fn assign_origins(modules: &mut [Module<'_>]) {
    let mut types = FirstSeen::default();
    for same_release in modules.chunk_by_mut(Module::shares_release_with) {
        // A library that only borrows a type must not get ahead of the one that declares it.
        for foreign in [false, true] {
            for module in same_release.iter_mut() {
                for ty in module.types.iter_mut().filter(|ty| ty.item.foreign == foreign) {
                    ty.origin = types.claim(module.view.revision(&ty.item.name), ty.origin);
                }
            }
        }
    }
    let mut first_releases = FirstSeen::default();
    let mut files = FirstSeen::default();
    let mut constant_names = FirstSeen::default();
    let mut constants = FirstSeen::default();
    let mut statuses = FirstSeen::default();
    let mut results = FirstSeen::default();
    let mut functions = functions::Origins::default();
    let mut groups = groups::Groups::default();
    for module in modules {
        let Origin { library, release } = module.view.origin;
        module.first_release = first_releases.claim(library, release);
        module.file_since = files.claim((library, module.file.linux.clone()), release);
        groups.assign(module);
        module.constants.retain_mut(|constant| {
            let identity = constant.identity(module.view);
            if constant.kind == ConstantKind::BorrowedEnumerator && constants.get(&identity).is_none() {
                return false;
            }
            constant.since = constant_names.claim((library, constant.name), release);
            (constant.origin, constant.group) = constants.claim(identity, (constant.origin, constant.group));
            true
        });
        if let Some(status) = &mut module.status {
            status.origin = statuses.claim(status.identity(module.view), status.origin);
            if let Some(ty) = module.view.index.definition(&status.ty).filter(|_| status.defines_result) {
                status.defines_result =
                    results.claim(module.view.revision(&ty.name), status.origin) == status.origin;
            }
        }
        functions.assign(module);
    }
}

impl<'a> Binder<'a> {
    fn origin(&self) -> Origin<'a> {
        self.view.origin
    }

    fn items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.index.library.items.iter().map(|item| &**item)
    }

    fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        self.spec.source.error(span, format!("in {}, {message}", self.origin().release))
    }

    fn report(&mut self, at: usize, error: Error) {
        self.problems.entry((self.spec.name.clone(), at)).or_insert(error);
    }

    fn leave_out(&mut self, name: &'a str, what: Declared, reason: String) {
        let item =
            if what == Declared::Type { self.index.type_item(name) } else { self.index.value_item(name) };
        self.left_out.push(LeftOut {
            name,
            what,
            place: item.and_then(|item| item.place.as_deref()),
            reason,
        });
    }

    /// Why `item` cannot be bound, if it mentions a type that is left out.
    fn needs_missing_type(&self, item: &Item) -> Option<String> {
        let mut reason = None;
        item.for_each_mention(&mut |name| {
            if reason.is_none() && self.missing_types.contains_key(name) {
                reason = Some(format!("It needs `{name}`, which is left out."));
            }
        });
        reason
    }
}
