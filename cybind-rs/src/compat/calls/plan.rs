//! What the loader does with a call, and the plans that its adapters follow.
//!
//! From [`Argument`] down, each type has a twin of the same name and fields in `templates/crate/loader`, which
//! documents them. A plan is written into the crate as it prints with `Debug`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::model::{PerTarget, Target};

/// What the loader does with one symbol on one kind of library.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Call,
    Adapt(Arc<Adaptation>),
    /// The text says what differs.
    Refuse(String),
    /// The headers lack the symbol. The library may export it all the same, with any signature.
    Undeclared,
}

#[derive(Debug, PartialEq)]
pub struct Adaptation {
    pub plan: PerTarget<Vec<Argument>>,
    pub effects: Effects,
}

impl Adaptation {
    pub fn renumbers_ids(&self) -> bool {
        self.plan.on(Target::Linux).iter().any(|argument| matches!(argument.change, Change::Renumber(_)))
    }
}

/// What a plan means for the caller, by C names.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// The constants that the caller must not pass, and the carried items that are the reason for that.
    pub refused: BTreeSet<String>,
    /// The fields that the library lacks, each with its struct.
    pub missing: BTreeSet<(String, String)>,
    /// Those of `missing` that are outputs, and that no query fills.
    pub absent: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    pub place: Place,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Value(usize),
    Pointer(usize, Count),
    Returned,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Count {
    Fixed(u64),
    Passed(usize, Integer),
    Behind(usize, Integer),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Convert(Conversion),
    Ask(Query),
    Renumber(Renumbering),
    Split(Batches),
    Retry(OlderVersions),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conversion {
    pub size: u64,
    pub copy: Option<(u64, u64)>,
    pub library_reads: bool,
    pub library_writes: bool,
    pub shared: Vec<Shared>,
    pub missing: Vec<MissingField>,
    pub enums: Vec<EnumField>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shared {
    pub ours: u64,
    pub theirs: u64,
    pub length: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MissingField {
    pub default: Fill,
    pub when: Option<Tag>,
    pub refusal: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Fill {
    pub offset: u64,
    pub length: u64,
    pub value: i64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tag {
    pub offset: u64,
    pub value: i32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct EnumField {
    pub ours: u64,
    pub theirs: u64,
    pub integer: Integer,
    pub when: Option<Tag>,
    pub flag_bits: i64,
    pub to_library: Vec<(i64, i64)>,
    pub to_caller: Vec<(i64, i64)>,
    pub refused: Vec<(i64, String)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Integer {
    pub size: u64,
    pub is_signed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Batches {
    pub count_offset: u64,
    pub array_offset: u64,
    pub entry_size: u64,
    /// The length of the bindings' array.
    pub capacity: u64,
    /// The shortest array of any release.
    pub per_call: u64,
    /// The largest size and alignment of any release's struct.
    pub scratch: (u64, u64),
    pub success: i32,
    pub too_many: i32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Renumbering {
    /// The size and alignment of one struct.
    pub layout: (u64, u64),
    pub id_offset: u64,
    pub status_offset: u64,
    pub success: i32,
    pub refusal: i32,
    /// Runs of ids, each with the library's number for its first. `None` refuses them.
    pub changes: Vec<(RangeInclusive<u32>, Option<u32>)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OlderVersions {
    pub version_offset: u64,
    /// What the version field of the bindings' struct holds.
    pub current: u32,
    pub wrong_version: i32,
    /// Newest first, each with what its version field holds.
    pub older: Vec<(u32, Conversion)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub symbol: String,
    pub subject: (usize, Integer),
    pub success: i32,
    pub reset: Option<String>,
    pub fields: Vec<(u64, i64)>,
}
