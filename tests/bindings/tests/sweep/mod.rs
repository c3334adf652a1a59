//! Calls each safe wrapper of the driver, the runtime and NVML with extreme arguments, in a process of its own.

mod arguments;
mod wrappers;

use std::fs::{self, File};
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use arguments::Arguments;
use test_support::cufile::{Process, finish, scratch};

/// Tells a child which wrapper to call.
const WRAPPER: &str = "CYBIND_TEST_WRAPPER";
const FINISHED: &str = "The sweep came to its end.";
const PROCESSES: usize = 4;

pub struct Case {
    path: &'static str,
    call: fn(&Arguments),
}

impl Case {
    /// `driver::init`
    pub fn name(&self) -> String {
        self.path.replace(' ', "")
    }
}

pub fn cases(libraries: &[&str]) -> impl Iterator<Item = &'static Case> {
    wrappers::ALL.iter().filter(|case| libraries.iter().any(|library| case.name().starts_with(library)))
}

#[track_caller]
pub fn assert_none_crashes(process: Process, libraries: &[&str], start: fn()) {
    let crashes = crashes(process, libraries, start);
    println!("{} wrappers were swept.", cases(libraries).count());
    assert!(crashes.is_empty(), "these need `bounds` in their spec:\n{}", crashes.join("\n"));
}

/// A report for each wrapper of `libraries` that crashes or hangs. Each child begins with `start`.
pub fn crashes(process: Process, libraries: &[&str], start: fn()) -> Vec<String> {
    if let Ok(name) = env::var(WRAPPER) {
        start();
        let case = cases(libraries).find(|case| case.name() == name).unwrap();
        arguments::call_with_extremes(|arguments| {
            println!("{arguments:?}");
            (case.call)(arguments);
        });
        println!("{FINISHED}");
        std::process::exit(0);
    }
    let test = thread::current().name().unwrap().to_owned();
    let waiting = Mutex::new(Vec::from_iter(cases(libraries)));
    let next = || waiting.lock().unwrap().pop();
    let work = || {
        let (folder, mut command) = (scratch(), Command::new(env::current_exe().unwrap()));
        process
            .configure(command.args([&test, "--exact", "--include-ignored", "--nocapture"]), folder.path());
        let log = folder.path().join("output");
        let failure = |case: &Case| {
            let output = File::create(&log).unwrap();
            let status =
                finish(command.env(WRAPPER, case.name()).stdout(output.try_clone().unwrap()).stderr(output));
            let output = String::from_utf8_lossy(&fs::read(&log).unwrap()).into_owned();
            let last = output.rfind("Arguments {").map_or(&*output, |start| &output[start..]);
            let ending = status.map_or("a hang".to_owned(), |status| status.to_string());
            let has_passed = status.is_some_and(|status| status.success()) && output.contains(FINISHED);
            (!has_passed).then(|| format!("{}: {ending}, at {last}", case.name()))
        };
        std::iter::from_fn(next).filter_map(failure).collect::<Vec<String>>()
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..PROCESSES).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}
