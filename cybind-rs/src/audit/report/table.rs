//! The rows of the evidence tables, which `--verbose` shows.

use itertools::Itertools;

use crate::audit::outcome::{Basis, BinaryCode, Evidence, Floor, LibraryUse, quoted, quoted_list, span};
use crate::base::console::counted;

pub const COLUMNS: [&str; 5] = ["Library", "Evidence", "Built for", "Compared with", "Needs"];

pub fn row(usage: &LibraryUse) -> [String; 5] {
    let evidence = match usage.evidence {
        Evidence::LinkedIn => "linked in".to_owned(),
        Evidence::Named => "named".to_owned(),
        evidence => counted(usage.functions.len(), noun_of(evidence)),
    };
    let built = match usage.built_for.as_slice() {
        _ if usage.portable => "any (portable)".to_owned(),
        [] => "not known".to_owned(),
        releases => span(&usage.product, releases),
    };
    let against = span("", &usage.against);
    let compared = match usage.against_from {
        Basis::Option => against,
        Basis::Driver => format!("{against}, the driver's"),
        Basis::Installed => format!("{against}, installed"),
        Basis::Requirements if !against.is_empty() => format!("{against}, allowed"),
        Basis::EveryVersion => format!("{against}, all known"),
        Basis::OwnCopy => "its own copy".to_owned(),
        Basis::NotInstalled | Basis::UnknownFile | Basis::Requirements => "nothing".to_owned(),
    };
    let needs = usage.needs.as_ref().map(|floor| {
        let Floor { library, release, version, functions, .. } = floor;
        let version = version.iter().filter(|version| **version != release.to_string());
        let version = String::from_iter(version.map(|version| format!(" ({library} {version})")));
        match functions.as_slice() {
            [] if floor.oldest_known => format!("{release}, the oldest known"),
            [] => release.to_string(),
            _ if floor.certain => format!("{release}{version} for {}", quoted_list(functions, 2)),
            _ => format!("{release}{version} if it calls {}", quoted_list(functions, 1)),
        }
    });
    [usage.library.clone(), evidence, built, compared, needs.unwrap_or_default()]
}

/// "GPU code in `libapp.so`: sm_80, sm_86, PTX 8.7 for sm_86"
pub fn gpu_code(code: &BinaryCode) -> String {
    let ptx = code.ptx.iter().map(|ptx| format!("PTX {} for {}", ptx.version, ptx.architecture));
    format!(
        "GPU code in {}: {}",
        quoted(&code.binary),
        code.machine_code.iter().cloned().chain(ptx).take(60).join(", ")
    )
}

pub fn noun_of(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Records => "record",
        Evidence::Imports => "import",
        Evidence::Dlsym | Evidence::LinkedIn | Evidence::Named => "dlsym name",
        Evidence::Ctypes => "ctypes name",
        Evidence::Files | Evidence::Machine => "file",
        Evidence::GpuCode => "kernel",
    }
}
