//! The worker's side.

use std::io::{self, Write};
use std::{env, panic, process, thread};

use serde::Serialize;

use super::{ANSWER, WORKER_VARIABLE, budget};
use crate::base::error::{Context, Error, Result};
use crate::headers::parse::clang::Libclang;
use crate::headers::parse::job;
use crate::headers::parse::request::Request;

/// The same on every host, and enough for libclang's recursion over all that the limits let through.
const STACK_BYTES: usize = 64 << 20;

/// If this process was started as a worker, serves until its parent is done, and never returns.
pub fn serve_if_asked() {
    if env::var_os(WORKER_VARIABLE).is_none() {
        return;
    }
    panic::set_hook(Box::new(|panic| fail(Error::new(format!("the parser has a bug: it {panic}")))));
    match thread::Builder::new().stack_size(STACK_BYTES).spawn(serve).context(|| "cannot start a thread") {
        Ok(_) => fail(budget::watch()),
        Err(error) => fail(error),
    }
}

fn serve() {
    let libclang = Libclang::load().unwrap_or_else(|error| fail(error));
    answer(&Ok(()));
    for line in io::stdin().lines().map_while(io::Result::ok) {
        let request: Result<Request> = serde_json::from_str(&line).context(|| "cannot read a request");
        answer(&request.and_then(|request| job::run(&libclang, &request)));
    }
    process::exit(0)
}

fn answer<T: Serialize>(answer: &Result<T>) {
    let json = serde_json::to_string(answer).unwrap_or_else(|flaw| flaw.to_string());
    // A parent that is gone needs no answer.
    let _ = writeln!(io::stdout(), "{ANSWER}{json}");
}

fn fail(error: Error) -> ! {
    answer::<()>(&Err(error));
    process::exit(2)
}
