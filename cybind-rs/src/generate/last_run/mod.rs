//! Lets `regenerate` skip the parts of its output that would come out as they are.
//!
//! A part is one library's files, the reports of one series, the support files, or the whole output. `parts` says what each part is made
//! from. `record` remembers those inputs and the files that they gave.

mod parts;
mod record;

pub use parts::{Inputs, Part};
pub use record::Record;
