//! Decides what the feature `handles` adds to a library's portable module: a type for each handle, the wrappers
//! that become its methods, and typed attributes.
//!
//! `types` finds how each handle is passed, `calls` fits one wrapper to a handle, `methods` chooses the wrappers,
//! and `attributes` types the enumerators.

mod attributes;
mod calls;
mod methods;
mod types;
mod value_type;

pub use attributes::{Attribute, Family, untyped};
pub use calls::{Call, Source};
pub use methods::{Method, MethodKind};
pub use types::{HandleType, Shape};
pub use value_type::ValueType;

use toml::Spanned;

use super::portable::Portable;
use crate::base::error::{Error, Result};
use crate::spec::Threads;

pub struct Handles<'a> {
    /// Other parts of the plan name a type by its position here.
    pub types: Vec<HandleType<'a>>,
    /// The wrapper that must succeed before any handle is made.
    pub start: Option<Call<'a>>,
    /// The destructor of each type.
    pub destructors: Vec<Option<Call<'a>>>,
    pub methods: Vec<Method<'a>>,
    pub families: Vec<Family<'a>>,
}

/// What the passes over one library share.
struct Planner<'a> {
    portable: &'a Portable<'a>,
    types: Vec<HandleType<'a>>,
}

/// An entry that names something which the portable module lacks is left out. `bind::unmatched` reports those
/// that no release has.
pub fn plan<'a>(portable: &'a Portable<'a>) -> Result<Handles<'a>> {
    let planner = Planner { portable, types: types::of(portable)? };
    let handles = Handles {
        start: planner.start()?,
        destructors: (0..planner.types.len())
            .map(|owner| planner.destructor(owner))
            .collect::<Result<_>>()?,
        methods: planner.methods()?,
        families: planner.families()?,
        types: planner.types,
    };
    Error::check_all(
        (0..handles.types.len())
            .flat_map(|owner| {
                let errors =
                    handles.check_threads(owner).into_iter().chain(methods::collisions(&handles, owner));
                errors.map(move |error| (owner, error))
            })
            .map(|(owner, error)| portable.spec.source.locate(handles.types[owner].key.span(), error)),
    )?;
    Ok(handles)
}

impl<'a> Handles<'a> {
    pub fn methods_of(&self, owner: usize) -> impl Iterator<Item = &Method<'a>> {
        self.methods.iter().filter(move |method| method.owner == owner)
    }

    pub fn families_of(&self, owner: Option<usize>) -> impl Iterator<Item = &Family<'a>> {
        self.families.iter().filter(move |family| family.owner == owner)
    }

    /// The owning types that a value of the type `owner` may keep alive: its parent, and what its constructors take.
    pub fn kept_by(&self, owner: usize) -> impl Iterator<Item = usize> {
        let constructors = self.methods_of(owner).filter(|method| method.kind == MethodKind::Constructor);
        let taken = constructors.flat_map(|method| &method.call.sources).filter_map(|source| match source {
            Source::Handle(kept) => Some(*kept),
            _ => None,
        });
        let owns = !self.types[owner].is_permanent();
        self.types[owner]
            .parent
            .into_iter()
            .chain(taken)
            .filter(move |kept| owns && !self.types[*kept].is_permanent())
    }

    /// Whether other values can keep a value of this type alive, so that it needs a count of its users.
    pub fn is_counted(&self, kept: usize) -> bool {
        (0..self.types.len()).any(|owner| self.kept_by(owner).any(|it| it == kept))
    }

    /// A value and what it keeps alive may end up on two threads, unless neither can leave its thread.
    fn check_threads(&self, owner: usize) -> Option<Error> {
        let child = &self.types[owner];
        let is_unfit = |kept: &&HandleType<'_>| match kept.spec.threads {
            Threads::Shared => false,
            Threads::Send => true,
            Threads::Local => child.spec.threads != Threads::Local,
        };
        let held = self.kept_by(owner).chain(child.parent);
        let kept = held.map(|kept| &self.types[kept]).find(is_unfit)?;
        let message =
            format!("`{}` keeps a `{}`, which two threads could then use at once", child.key, kept.key);
        Some(
            Error::new(message)
                .help("give the kept type `threads = \"shared\"`, or both types `threads = \"local\"`"),
        )
    }
}

impl Planner<'_> {
    fn error(&self, key: &Spanned<String>, message: impl std::fmt::Display) -> Error {
        self.portable.spec.source.error(key.span(), message)
    }
}
