//! What each version of a library declares, as plain data. It is the same on any host and with any libclang.
//!
//! This room takes declarations from the parser or from a snapshot. It gives look-ups in them (`Index`), the
//! identity of types across releases (`history`), and their form on disk (`snapshot`). Start reading at `Library`.

mod c_syntax;
mod catalog;
mod exports;
pub mod history;
mod index;
mod items;
pub mod naming;
pub mod passing;
pub mod release;
pub mod snapshot;
mod stored_item;
mod target;
mod types;
mod validate;

pub use catalog::{Catalog, Model, Models, Unavailable};
pub use exports::Exports;
pub use index::{Index, Member};
pub use items::*;
pub use target::{Layout, PerTarget, Target};
pub use types::{Exotic, Parameter, Primitive, Signature, Type};
pub use validate::MOST_NESTED_TYPES;

/// The ELF section that marks a library as a fake. It holds the title of the release.
pub const FAKE_SECTION: &str = ".cybind_fake";
