//! `fake`: programs that gcc builds from the real headers run on the fakes.

#![cfg(target_os = "linux")]

mod calls;
mod clients;
mod command;
mod projects;
mod real;
mod scripts;
mod symbols;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use test_support::fakes::{self, Fakes};
use test_support::{Run, cybind, run, toolkit, write};

/// The four libraries whose headers a plain `fetch` gives. They stay in the target folder until the next run.
static FAKES_13_4: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fakes-13.4");
    run(cybind()
        .args(["fake", "--ctk", "13.4", "--library", "driver,runtime,nvml,cufile", "--out"])
        .arg(&folder))
    .expect(0);
    folder
});

const PRELUDE: &str = r#"
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
/* Memory that ends at an unreadable page, and that is filled with 0x55. */
static void *guarded(size_t size) {
    char *pages = mmap(NULL, 17 * 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 16 * 65536, 65536, PROT_NONE);
    return memset(pages + 16 * 65536 - size, 0x55, size);
}
"#;

/// A C program, in a folder that also gets its script and its log.
struct Program(TempDir);

impl Program {
    #[track_caller]
    fn new(source: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        write(folder.path().join("main.c"), format!("{PRELUDE}{source}"));
        let mut gcc = Command::new("gcc");
        gcc.args(["-w", "-pthread", "main.c", "-o", "main"]).current_dir(folder.path());
        run(configure(&mut gcc).arg("-ldl")).expect(0);
        Self(folder)
    }

    /// A program with this `main`, on the headers of 13.4.
    #[track_caller]
    fn of_13_4(functions: &str, main: &str) -> Self {
        let headers =
            ["cuda", "cuda_runtime_api", "nvml", "cufile"].map(|name| format!("#include <{name}.h>\n"));
        Self::new(&format!("{}{functions}\nint main(void) {{ {main} }}", headers.concat()), |gcc| {
            gcc.arg("-I").arg(toolkit("13.4").join("include")).arg("-L").arg(&*FAKES_13_4);
            gcc.args(["-lcuda", "-lcudart", "-lnvidia-ml", "-lcufile"])
        })
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, libraries: &Path, script: impl AsRef<[u8]>) -> Command {
        let mut command = Command::new(self.folder().join("main"));
        fakes::configure(command.current_dir(self.folder()), libraries, script, self.folder());
        command
    }

    fn run_on(&self, fakes: &Fakes, script: &str) -> Run {
        run(&mut self.command(fakes.path(), script))
    }

    /// Runs it on the fakes of 13.4.
    fn run(&self, script: impl AsRef<[u8]>) -> Run {
        run(&mut self.command(&FAKES_13_4, script))
    }

    fn calls(&self) -> Vec<Value> {
        fakes::calls(self.folder())
    }
}
