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
mod origins;
mod passing;
mod status;
mod types;
mod unmatched;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use accessors::{Accessor, AccessorKind};
pub use bounds::Bound;
pub use constants::ConstantBinding;
pub use functions::{Fallback, FunctionBinding, RESERVED, Wrapping};
pub use groups::Group;
pub use hazards::{Hazard, Hazards};
pub use layout::{Packing, Slot};
pub use status::{Code, Status};
pub use types::{Conversion, RecordBinding, TypeBinding};
pub use wrappers::{Argument, Length, Pass, ReturnKind, StructFetch, Wrapper};

use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::compat::calls::{CallTable, CallTables, Row};
use crate::model::history::{Origin, View};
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
    /// The binder's, which it needs again for the functions.
    missing_types: FxHashMap<&'a str, String>,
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

/// The entries of the specs of `libraries` that match nothing in `views`. Binding ignores such entries.
pub fn unmatched(libraries: &[&LibrarySpec], views: &[View<'_>]) -> Vec<Unmatched> {
    parallel::map(libraries, |spec| unmatched::entries(spec, views)).into_iter().flatten().collect()
}

/// The whole modules of all `views`, in their order, for a caller that only examines them.
pub fn modules<'a>(specs: &'a Specs, views: &'a [View<'a>]) -> Result<Vec<Module<'a>>> {
    add_functions_where(specs, views, declarations(specs, views)?, |_| true)
}

/// The modules of all `views`, in their order, without their functions. Libraries share only what is bound here.
pub fn declarations<'a>(specs: &'a Specs, views: &'a [View<'a>]) -> Result<Vec<Module<'a>>> {
    let bound =
        parallel::map(views, |view| Some(module(specs, specs.library(view.origin.library)?, view, views)));
    let (mut modules, problems): (Vec<Module<'a>>, Vec<Problems>) =
        bound.into_iter().flatten().collect::<Result<_>>()?;
    check(problems)?;
    origins::assign_to_declarations(&mut modules);
    Ok(modules)
}

/// Adds the functions of each library that has a table. The modules of the other libraries stay without functions.
pub fn add_functions<'a>(
    specs: &'a Specs,
    views: &'a [View<'a>],
    mut modules: Vec<Module<'a>>,
    tables: &'a CallTables<'a>,
) -> Result<Vec<Module<'a>>> {
    for module in &mut modules {
        module.calls = tables.get(module.view.origin.library);
    }
    add_functions_where(specs, views, modules, |module| module.calls.is_some())
}

fn add_functions_where<'a>(
    specs: &'a Specs,
    views: &'a [View<'a>],
    mut modules: Vec<Module<'a>>,
    is_wanted: fn(&Module<'_>) -> bool,
) -> Result<Vec<Module<'a>>> {
    let bind = |module: &mut Module<'a>| {
        let mut binder = Binder::new(specs, module.spec, module.view, views);
        binder.missing_types = mem::take(&mut module.missing_types);
        binder.add_accessors(&mut module.types);
        module.functions = binder.functions(module.status.as_ref());
        module.left_out.append(&mut binder.left_out);
        groups::assign_to_functions(module);
        binder.problems
    };
    check(parallel::map(modules.iter_mut().filter(|module| is_wanted(module)), bind))?;
    let by_library =
        modules.iter_mut().filter(|module| is_wanted(module)).into_group_map_by(|it| it.view.origin.library);
    parallel::map(by_library.into_values(), |modules| {
        let mut origins = origins::FunctionOrigins::default();
        modules.into_iter().for_each(|module| origins.assign(module));
    });
    groups::set_superseded_functions_apart(specs, &mut modules);
    Error::check_all(functions::changed_under_templates(&modules))?;
    Ok(modules)
}

fn check(problems: Vec<Problems>) -> Result<()> {
    Error::check_all(problems.into_iter().flatten().collect::<Problems>().into_values())
}

fn module<'a>(
    specs: &'a Specs,
    spec: &'a LibrarySpec,
    view: &'a View<'a>,
    views: &'a [View<'a>],
) -> Result<(Module<'a>, Problems)> {
    let release = view.origin.release;
    let file = spec.required_file(release)?;
    let mut binder = Binder::new(specs, spec, view, views);
    let status = spec.status.as_ref().map(|status| binder.status(status)).transpose()?;
    let types = binder.types();
    let constants = binder.constants();
    let Binder { mut left_out, missing_types, problems, .. } = binder;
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
            functions: Vec::new(),
            left_out,
            missing_types,
        },
        problems,
    ))
}

impl<'a> Binder<'a> {
    fn new(specs: &'a Specs, spec: &'a LibrarySpec, view: &'a View<'a>, views: &'a [View<'a>]) -> Self {
        let (missing_types, left_out, problems) = Default::default();
        let hazards = hazards::Hazards::new(spec, &view.index);
        Self { specs, view, views, index: &view.index, spec, missing_types, hazards, left_out, problems }
    }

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
