//! Calls each safe wrapper of the driver, the runtime and NVML with extreme arguments, in a process of its own.

mod wrappers;

use std::cell::Cell;
use std::ffi::CString;
use std::fs::{self, File};
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use test_support::cufile::{Process, finish, scratch};

/// Tells a child which wrapper to call.
const WRAPPER: &str = "CYBIND_TEST_WRAPPER";
const FINISHED: &str = "The sweep came to its end.";
const PROCESSES: usize = 4;
const EXTREMES: [i64; 9] =
    [i64::MIN, i32::MIN as i64, -100_000_000, -1, 1000, 65_537, 100_000_000, i32::MAX as i64, i64::MAX];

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

/// Makes the arguments of one call. A library may refuse the first odd number before it reads the second,
/// so each takes its turn while the others are ordinary.
#[derive(Debug)]
pub struct Arguments {
    ordinary: i64,
    extreme: i64,
    /// Which number is the extreme one. `None` means all.
    position: Option<usize>,
    made: Cell<usize>,
}

impl Arguments {
    /// A number, an enum or a struct of them, which is all that a safe wrapper can take.
    fn next<T: Copy + Default>(&self) -> T {
        let mut value = T::default();
        // SAFETY: any bytes are a value of those types.
        let bytes = unsafe { std::slice::from_raw_parts_mut((&raw mut value).cast::<u8>(), size_of::<T>()) };
        for word in bytes.chunks_mut(if size_of::<T>() == 8 { 8 } else { 4 }) {
            let position = self.made.replace(self.made.get() + 1);
            let number =
                if self.position.is_none_or(|it| it == position) { self.extreme } else { self.ordinary };
            word.copy_from_slice(&number.to_le_bytes()[..word.len()]);
        }
        value
    }

    /// A bus id with extreme parts, or a very long text.
    fn text(&self) -> CString {
        let [domain, bus, length]: [u32; 3] = [self.next(), self.next(), self.next()];
        CString::new(format!("{domain:x}:{bus:x}:00.0{}", "0".repeat(length.min(100_000) as usize))).unwrap()
    }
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
        call_with_extremes(cases(libraries).find(|case| case.name() == name).unwrap());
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

fn call_with_extremes(case: &Case) {
    let call = |ordinary: i64, extreme: i64, position: Option<usize>| {
        let arguments = Arguments { ordinary, extreme, position, made: Cell::new(0) };
        println!("{arguments:?}");
        (case.call)(&arguments);
        arguments.made.get()
    };
    for position in (0..call(0, 0, None)).map(Some).chain([None]) {
        for extreme in EXTREMES {
            call(0, extreme, position);
            call(1, extreme, position);
        }
    }
    println!("{FINISHED}");
}
