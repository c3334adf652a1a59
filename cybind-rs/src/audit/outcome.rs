//! What an audit finds. Serialised, this is the documented JSON.
//!
//! Sentences mark names with backticks. Those from a target come in through [`quoted`].

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use crate::model::release::Release;
use crate::review::layout_diff::{self, Remedy, Severity};

const LONGEST_QUOTE: usize = 200;

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<AskedMachine>,
    pub targets: Vec<Target>,
    /// By target, worst first.
    pub findings: Vec<Finding>,
    /// The pins of all targets together.
    pub pins: Vec<String>,
}

/// What `--driver` and `--gpu` say.
#[derive(Debug, Serialize)]
pub struct AskedMachine {
    pub driver: Option<String>,
    pub gpus: Vec<Release>,
}

#[derive(Debug, Serialize)]
pub struct Target {
    /// The path as it was typed, or the path of an environment below it.
    pub target: String,
    pub kind: TargetKind,
    pub verdict: Verdict,
    /// For each library, the highest floor that is certain.
    pub needs: Vec<Floor>,
    #[serde(flatten)]
    pub fit: Fit,
    pub components: Vec<Component>,
    pub installed: Vec<InstalledLibrary>,
    pub pins: Vec<String>,
    /// What to do where no pin helps.
    pub advice: Vec<String>,
    /// The doubts, the advice and the remarks together.
    pub notes: Vec<String>,
    /// What could not be told.
    #[serde(skip)]
    pub doubts: Vec<String>,
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// The positions of its findings in the audit.
    #[serde(skip)]
    pub findings: Range<usize>,
}

/// The machines that a target runs on.
#[derive(Debug, Default, Serialize)]
pub struct Fit {
    /// On the GPUs that `--gpu` names, or else on any that it has code for.
    pub oldest_driver: Option<String>,
    /// The GPUs that every component with GPU code has code for.
    pub gpus: Vec<CoveredGpu>,
}

#[derive(Debug, Serialize)]
pub struct CoveredGpu {
    /// The compute capability.
    pub gpu: Release,
    pub code: CodeKind,
    /// Whether some kernels have no code for it.
    pub partial: bool,
    pub oldest_driver: Option<String>,
    /// Whether the code, and not the GPU or the toolkit, is what needs that driver.
    #[serde(skip)]
    pub is_held_back_by_code: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CodeKind {
    MachineCode,
    Ptx,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetKind {
    Environment,
    /// A folder that holds no packages.
    Folder,
    Wheel,
    Binary,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Hit,
    Possible,
    NotKnown,
    NoKnownBreak,
    /// It neither uses nor holds a library of the project.
    Unrelated,
}

#[derive(Debug, Serialize)]
pub struct Component {
    pub name: String,
    pub libraries: Vec<LibraryUse>,
    pub gpu_code: Vec<BinaryCode>,
}

/// What the fat binaries of one file hold.
#[derive(Debug, Serialize)]
pub struct BinaryCode {
    pub binary: String,
    /// Architectures such as `sm_90a`.
    pub machine_code: Vec<String>,
    pub ptx: Vec<Ptx>,
}

#[derive(Debug, Serialize)]
pub struct Ptx {
    pub architecture: String,
    pub version: Release,
}

#[derive(Debug, Serialize)]
pub struct LibraryUse {
    pub library: String,
    /// What goes before the numbers of its releases.
    pub product: String,
    pub evidence: Evidence,
    pub binaries: Vec<String>,
    pub functions: Vec<String>,
    /// Every release that it may have been built for.
    pub built_for: Vec<Release>,
    /// The evidence for `built_for`, as a phrase.
    pub built_for_from: String,
    pub portable: bool,
    pub needs: Option<Floor>,
    pub against: Vec<Release>,
    pub against_from: Basis,
}

/// Strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Records,
    Imports,
    Dlsym,
    /// The binary holds a copy of the library's code.
    LinkedIn,
    /// A Python module loads the library itself.
    Ctypes,
    /// A binary holds the name of the library's file, or pieces of its functions' names.
    Named,
    /// The rest are only for findings. This one rests on the files that are installed.
    Files,
    GpuCode,
    /// The driver and the GPU do not go together, whatever the target is.
    Machine,
}

impl Evidence {
    /// Whether the evidence shows too little to tell which layouts the target expects.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::Ctypes | Self::Named)
    }

    /// Whether the calls are known only from strings.
    pub fn is_by_name(self) -> bool {
        self == Self::Dlsym || self.is_weak()
    }

    /// Whether the program opens the library while it runs, so that the system loader does not know of it.
    pub fn is_loaded_at_run_time(self) -> bool {
        matches!(self, Self::Records | Self::Dlsym)
    }
}

/// Where the versions that a use is compared with come from, or why there are none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// `--against`
    Option,
    /// `--driver`
    Driver,
    Installed,
    Requirements,
    EveryVersion,
    /// The target brings its own copy.
    OwnCopy,
    /// The machine has it, and not the target.
    NotInstalled,
    UnknownFile,
}

/// The oldest version of a library that will do.
#[derive(Debug, Clone, Serialize)]
pub struct Floor {
    pub library: String,
    pub product: String,
    pub release: Release,
    /// The version of the library's wheel there, without its patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The functions that no older version has. Empty if this is the oldest known version with the needed
    /// file name.
    pub functions: Vec<String>,
    /// The library that needs this one, if that sets the floor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    /// False if the floor rests on `dlsym` names, which the program may never look up or may not need.
    pub certain: bool,
    /// Whether this is the oldest known version. An even older one may then work too.
    pub oldest_known: bool,
}

#[derive(Debug, Serialize)]
pub struct InstalledLibrary {
    pub library: String,
    pub product: String,
    pub path: String,
    /// The version of its package, or the one in its file name.
    pub version: Option<String>,
    /// The releases that the file could belong to. Empty if it is older or newer than every pin.
    pub releases: Vec<Release>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub cause: Cause,
    pub target: String,
    pub component: String,
    pub status: Status,
    pub evidence: Evidence,
    pub product: String,
    pub built_for: Vec<Release>,
    /// The versions of the library with which it happens.
    pub against: Vec<Release>,
    /// What happens. It completes "The caller …".
    pub effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handling: Option<Remedy>,
    /// What to do, if no version of the library would help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// Why the user has accepted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Cause {
    /// A finding of `layout_diff` between the two nearest versions, with only the functions that the target
    /// uses.
    Break(Box<layout_diff::Finding>),
    Missing(Missing),
}

/// Something that the target asks of a library or a machine, and that is not there.
#[derive(Debug, Serialize)]
pub struct Missing {
    pub id: &'static str,
    pub library: String,
    pub item: String,
    pub severity: Severity,
    pub functions: Vec<String>,
    pub summary: String,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Hit,
    /// It depends on something that could not be told.
    Possible,
    /// The user's file of accepted findings lists it.
    Accepted,
    /// The generated bindings guard the call.
    Handled,
}

impl Status {
    pub fn is_harmful(self) -> bool {
        matches!(self, Self::Hit | Self::Possible)
    }
}

/// What both kinds of cause have.
pub struct Heading<'a> {
    pub id: &'static str,
    pub library: &'a str,
    pub item: &'a str,
    pub functions: &'a [String],
    pub summary: &'a str,
}

impl Cause {
    pub fn missing(
        id: &'static str,
        library: &str,
        item: &str,
        functions: BTreeSet<String>,
        summary: String,
    ) -> Self {
        let (library, item, functions) =
            (library.to_owned(), item.to_owned(), functions.into_iter().collect());
        Self::Missing(Missing { id, library, item, severity: Severity::Breaking, functions, summary })
    }

    pub fn heading(&self) -> Heading<'_> {
        match self {
            Self::Break(it) => {
                let layout_diff::Finding { rule, library, item, functions, summary, .. } = &**it;
                Heading { id: rule.id(), library, item, functions, summary }
            }
            Self::Missing(Missing { id, library, item, functions, summary, .. }) => {
                Heading { id, library, item, functions, summary }
            }
        }
    }
}

/// Puts a name from a target in backticks. It is shortened, and its own backticks are escaped.
pub fn quoted(name: &str) -> String {
    let mut shown: String = name.chars().take(LONGEST_QUOTE).collect();
    shown.extend((shown.len() < name.len()).then_some('…'));
    format!("`{}`", shown.replace('`', "\\u{60}"))
}

/// As `layout_diff::listed`, for names from a target.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let names =
        Vec::from_iter(names.into_iter().map(|name| quoted(name.as_ref()).trim_matches('`').to_owned()));
    layout_diff::listed(&names, most)
}

/// `CUDA 13.4`, or `CUDA 13.4 to 13.5`
pub fn span(product: &str, releases: &[Release]) -> String {
    let text = match releases {
        [] => String::new(),
        [only] => format!("{product} {only}"),
        [first, .., last] => format!("{product} {first} to {last}"),
    };
    text.trim_start().to_owned()
}
