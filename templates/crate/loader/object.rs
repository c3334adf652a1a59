//! What can be told about a library's file without loading it.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

#[derive(Default)]
pub(super) struct Object {
    pub soname: Option<String>,
    /// The libraries that the system loads with it.
    pub needed: Vec<String>,
    /// The folders in which the system loader looks for those before it tries the library path.
    pub rpath: Vec<PathBuf>,
    /// The folders in which the system loader looks after the library path.
    pub runpath: Vec<PathBuf>,
}

/// How one library asks the system loader for another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Request {
    /// The other is loaded with it.
    Link,
    /// It opens the other by name while it runs.
    ByName,
}

pub(super) enum Defect {
    /// On Linux, the system loader would crash the process.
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

/// Whether the file is in a folder called `stubs`, or links into one. A stub serves only for linking.
pub(super) fn is_stub(path: &Path) -> bool {
    let is_in_stubs = |file: &Path| file.parent().is_some_and(|folder| folder.ends_with("stubs"));
    is_in_stubs(path) || fs::canonicalize(path).is_ok_and(|real| is_in_stubs(&real))
}
