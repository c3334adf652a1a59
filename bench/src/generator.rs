//! The rows about the generator: `regenerate` against bindgen, and `diff` against abidiff.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Result;
use super::measure::{Cost, cost, cost_if, output, side_by_side};
use super::setup::{Bench, EDITED_SPECS, PREVIOUS, RELEASE, cargo, edit_spec, remove, write};
use super::table::Line;

const BINDGEN_VERSION: &str = "0.73";

/// Older releases have no cuFile.
const MAIN_HEADERS: &str = "\
#include <cuda.h>
#include <cuda_runtime_api.h>
#if __has_include(<cufile.h>)
#include <cufile.h>
#endif
";

pub fn regenerate_all(bench: &Bench) -> Result<Vec<Line>> {
    let (bindgen, generated) = (Bindgen::install(bench)?, bench.generated()?);
    let releases = bench.pinned_releases()?;
    let toolkits: Vec<PathBuf> =
        releases.iter().map(|release| bench.toolkit(release)).collect::<Result<_>>()?;
    let ours = || {
        remove(&generated)?;
        cost(&mut bench.cybind(&bench.project, &["regenerate", "--offline"]))
    };
    let costs = side_by_side(bench.runs, ours, || toolkits.iter().map(|toolkit| bindgen.run(toolkit)).sum())?;
    Ok(vec![
        Line::time(
            &format!("`cybind regenerate` from nothing: {} releases of four libraries", releases.len()),
            &bindgen.version,
            costs,
            0.15,
            0.05,
        ),
        Line::memory("Peak memory of that", &bindgen.version, costs, 500.0, 250.0),
    ])
}

pub fn regenerate_one(bench: &Bench) -> Result<Vec<Line>> {
    let (bindgen, project, toolkit) =
        (Bindgen::install(bench)?, bench.whole_project()?, bench.toolkit(RELEASE)?);
    let regenerate = || cost(&mut bench.cybind(&project, &["regenerate", "--offline", "--ctk", RELEASE]));
    let line = |work: String, ours: &dyn Fn() -> Result<Cost>| {
        let costs = side_by_side(bench.runs, ours, || bindgen.run(&toolkit))?;
        Ok(Line::time(&work, &bindgen.version, costs, 1.0, 1.0 / 3.0))
    };
    let mut lines = vec![line(format!("`cybind regenerate --ctk {RELEASE}` again"), &regenerate)];
    for library in EDITED_SPECS {
        let after_edit = || edit_spec(&project, library).and_then(|()| regenerate());
        lines.push(line(format!("The same after an edit to `{library}.toml`"), &after_edit));
    }
    lines.into_iter().collect()
}

pub fn diff(bench: &Bench) -> Result<Vec<Line>> {
    let version = output(Command::new("abidiff").arg("--version"))?.replace(':', "");
    bench.generated()?;
    let folder = bench.folder.join("abidiff");
    // abidiff refuses a library that exports nothing.
    write(&folder.join("probe.c"), &format!("{MAIN_HEADERS}void probe(void) {{}}\n"))?;
    let (old, new) = (bench.toolkit(PREVIOUS)?, bench.toolkit(RELEASE)?);
    let compile = |toolkit: &Path, library: &str| {
        let mut gcc = Command::new("gcc");
        gcc.args(["-g", "-fno-eliminate-unused-debug-types", "-shared", "-fPIC", "probe.c", "-o", library]);
        cost(gcc.arg("-I").arg(toolkit.join("include")).current_dir(&folder))
    };
    let peer = || {
        let mut abidiff = Command::new("abidiff");
        abidiff.args(["--non-reachable-types", "old.so", "new.so"]).current_dir(&folder);
        // Its exit code is flags: 1 and 2 for errors, 4 for "found changes".
        let found_changes = |code| code & 7 == 4;
        [compile(&old, "old.so"), compile(&new, "new.so"), cost_if(&mut abidiff, found_changes)]
            .into_iter()
            .sum()
    };
    let ours = || cost(&mut bench.cybind(&bench.project, &["diff", "--offline", PREVIOUS, RELEASE]));
    let costs = side_by_side(bench.runs, ours, peer)?;
    Ok(vec![Line::time(
        &format!("`diff {PREVIOUS} {RELEASE}`"),
        &format!("gcc, then {version}"),
        costs,
        0.2,
        0.05,
    )])
}

struct Bindgen {
    folder: PathBuf,
    version: String,
    /// `stddef.h` and its like, which a libclang installed without clang lacks.
    compiler_headers: String,
}

impl Bindgen {
    fn install(bench: &Bench) -> Result<Self> {
        let folder = bench.folder.join("bindgen");
        write(&folder.join("main.h"), MAIN_HEADERS)?;
        if !folder.join("bin/bindgen").is_file() {
            let wanted = format!("bindgen-cli@^{BINDGEN_VERSION}");
            output(cargo(&folder).args(["install", "--locked", &wanted, "--root"]).arg(&folder))?;
        }
        Ok(Self {
            version: output(Command::new(folder.join("bin/bindgen")).arg("--version"))?,
            compiler_headers: output(Command::new("gcc").arg("-print-file-name=include"))?,
            folder,
        })
    }

    /// One run for all three headers, which spares it reading `cuda.h` again for `cufile.h`.
    fn run(&self, toolkit: &Path) -> Result<Cost> {
        let mut bindgen = Command::new(self.folder.join("bin/bindgen"));
        bindgen.args(["main.h", "--dynamic-loading", "Cuda", "--output", "bindings.rs", "--"]);
        bindgen.args(["-idirafter", &self.compiler_headers, "-I"]).arg(toolkit.join("include"));
        cost(bindgen.current_dir(&self.folder))
    }
}
