//! What a library's file says of itself, before it is loaded.

use std::fmt;
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Object {
    pub soname: Option<String>,
    /// The libraries that the system loads with it.
    pub needed: Vec<String>,
    /// Where it has the system look before the folders of the environment's library path.
    pub rpath: Vec<PathBuf>,
    /// Where it has the system look after them.
    pub runpath: Vec<PathBuf>,
}

pub(super) enum Defect {
    /// The system loader would crash the process.
    CutShort,
    /// The system loader would refuse the file, or pass over it.
    Unusable(String),
}

impl fmt::Display for Defect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CutShort => "the file is cut short",
            Self::Unusable(cause) => cause,
        })
    }
}
