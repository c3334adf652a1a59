//! Runs libclang in child processes, since it can neither be stopped nor recover from a crash.
//!
//! A worker is this executable, started again. It answers each request, a line of JSON, with another.

mod budget;
mod serve;

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;

pub use self::budget::Budget;
pub use self::serve::serve_if_asked;
use super::clang::PATH_VARIABLE;
use super::request::{Parsed, Request};
use super::standard::SEARCH_VARIABLES;
use crate::base::error::{Context, Error, Result};

/// Set in a worker.
const WORKER_VARIABLE: &str = "CYBIND_WORKER";
/// The prefix of each answer. The program that calls `run` may print other lines.
const ANSWER: &str = "cybind answers: ";

/// Workers that wait for a request. Starting one costs more than most requests do.
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<Worker>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the workers, and waits for them so that their time counts as this process's.
pub fn stop_all() {
    idle().clear();
}

/// Fails unless a worker can load `libclang`. `None` is an installed one.
pub fn prepare(libclang: Option<&Path>) -> Result<()> {
    let worker = Worker::start(libclang)?;
    idle().push(worker);
    Ok(())
}

pub fn parse(libclang: Option<&Path>, request: &Request) -> Result<Parsed> {
    let waiting = idle().extract_if(.., |worker| worker.libclang.as_deref() == libclang).next();
    let mut worker = waiting.map_or_else(|| Worker::start(libclang), Ok)?;
    let line = serde_json::to_string(request).context(|| "cannot write a request for the parser")? + "\n";
    // If the worker is gone, reading says so.
    let _ = worker.child.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
    let parsed = worker.answer().unwrap_or_else(|ending| {
        Err(Error::new(format!("libclang crashed on {} ({ending})", request.subject())).help(
            "look there, and in what it includes, for an expression or a type that nests thousands deep, \
             or a macro whose expansion doubles at each step. If there is none, name another libclang in \
             CYBIND_LIBCLANG",
        ))
    })?;
    idle().push(worker);
    Ok(parsed)
}

struct Worker {
    libclang: Option<PathBuf>,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    fn start(libclang: Option<&Path>) -> Result<Self> {
        let doing = || "cannot start this program again, to run libclang";
        let mut command = Command::new(env::current_exe().context(doing)?);
        #[cfg(test)]
        command.args(["--exact", super::tests::WORKER_ENTRY]);
        command.env(WORKER_VARIABLE, "1").env("LIBCLANG_DISABLE_CRASH_RECOVERY", "1");
        // Otherwise libclang starts a thread for each parse, whose stack is smaller than the worker's.
        command.env("LIBCLANG_NOTHREADS", "1");
        // glibc would give libclang's memory back after each parse, and fault it in again for the next.
        command.env("MALLOC_TOP_PAD_", (32 << 20).to_string());
        // clang-sys takes a path only from the environment.
        command.env_remove(PATH_VARIABLE).envs(libclang.map(|path| (PATH_VARIABLE, path)));
        for variable in SEARCH_VARIABLES {
            command.env_remove(variable);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().context(doing)?;
        let answers =
            BufReader::with_capacity(1 << 16, child.stdout.take().ok_or_else(|| Error::new(doing()))?);
        let mut worker = Self { libclang: libclang.map(Path::to_owned), child, answers };
        worker.answer::<()>().unwrap_or_else(|ending| {
            let library = libclang.unwrap_or(Path::new("libclang")).display();
            Err(Error::new(format!("cannot load {library}: it crashed ({ending})"))
                .help("install it again, or name another in CYBIND_LIBCLANG"))
        })?;
        Ok(worker)
    }

    /// The next answer, or else how the worker ended.
    fn answer<T: DeserializeOwned>(&mut self) -> Result<Result<T>, String> {
        let mut lines = (&mut self.answers).lines().map_while(std::io::Result::ok);
        match lines.find_map(|line| Some(serde_json::from_str(line.split_once(ANSWER)?.1))) {
            Some(answer) => answer.map_err(|flaw| flaw.to_string()),
            None => {
                Err(self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string()))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
