//! Reads the TOML files in `specs/`: one for each library, and `project.toml`.
//!
//! This room takes a project's folder. It gives a `Project`, which holds the checked `Specs` and the templates.
//! Start reading at `workspace.rs`, and then `library.rs`.

mod acknowledgement;
mod all;
mod audit;
mod checks;
mod entries;
mod fake;
mod handles;
mod library;
mod load;
mod loading;
mod names;
mod portable;
mod project;
mod role;
mod rules;
mod series;
mod skew;
mod source;
mod stand_ins;
#[cfg(test)]
mod tests;
mod upgrade;
mod views;
pub mod workspace;

pub use acknowledgement::{Acknowledgement, Occasion, Recurring};
pub use all::Specs;
pub use audit::{BuiltForSpec, DriverNumber, DriverSpec, GpuSpec, MachineSpec};
pub use entries::{
    ConstantKind, ConstantSpec, Failure, FunctionSpec, Limit, ParamConstants, Returns, Room, StructSpec,
};
pub use handles::{AttributeAccess, AttributesSpec, HandleSpec, Threads};
pub use library::{
    Abi, FileSpec, LibrarySpec, StandIn, StatusSpec, VersionSpec, definitions_meant, without_build,
};
pub use load::{PROJECT_FILE, explain};
pub use loading::MajorSpec;
pub use names::{check_library_name, check_root_module_name};
pub use project::{CrateSpec, ProjectSpec, StandardHeaders};
pub use role::{Access, Capacity, Role, WrittenRole};
pub use rules::{FunctionEntry, is_pattern, matches};
pub use skew::{
    BatchesSpec, BuildRange, BuildsSpec, CarriedSpec, ExceptionSpec, IdsSpec, Numbering, QuerySpec, UnionSpec,
};
pub use source::{Source, Unmatched};
