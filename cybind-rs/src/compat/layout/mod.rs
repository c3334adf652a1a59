//! Whether two declarations can be mixed, and in which direction. Nothing else judges that.
//!
//! One comparison, the [`Graph`], serves two kinds of question. [`Mix`] says how code built with one
//! version fares on the library of another, and the call table acts on that. The verdicts of [`types`],
//! [`symbols`] and [`constants`] name the [`Rule`] behind it, and the layout diff words those.

pub mod constants;
mod declarations;
mod graph;
mod leaves;
mod mix;
mod numbered;
mod record;
mod relate;
mod rules;
mod series;
mod signature;
pub mod symbols;
pub mod types;
mod users;

pub use declarations::{Declarations, is_unnamed, record_item};
pub use graph::{Graph, Node};
pub use leaves::Leaf;
pub use mix::{Fit, Mix};
pub use numbered::later_version;
pub use record::{Change, FieldMatch};
pub use rules::{Rule, Severity};
pub use signature::{Mismatch, moved_parameter};
pub use users::Users;
