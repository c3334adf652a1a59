//! Gets the model of each version of each library, from its snapshot or its headers.

mod exports;
mod input;
mod installed;
mod load;
mod origin;
mod sides;
mod snapshots;

pub use input::{header_texts, provide_headers};
pub use load::Sources;
pub use origin::Origin;
pub use snapshots::snapshot_file;
