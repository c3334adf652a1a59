//! Decides what to pin, where the decision depends on comparing two versions of a library.

mod other_patches;
mod unmatched;
mod upgrades;

pub use other_patches::compare_other_patches;
pub use unmatched::UnmatchedEntries;
pub use upgrades::{Wanted, check_new_patches, pin_news};
