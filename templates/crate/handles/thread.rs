//! Runs a compiler on a thread of its own.

use std::sync::{Mutex, PoisonError};
use std::{io, panic, thread};

use crate::{Error, Result};

/// Compilers recurse as deeply as the code nests, and each `else if` is one more level. A thread's usual 2 MiB hold
/// fewer than 2,000. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 30;
/// For a system that refuses to reserve so much.
const SMALLER_STACK_BYTES: usize = 64 << 20;

/// Calls `work` on a new thread whose stack is large enough for a compiler, and waits for it.
///
/// The safe methods that compile use this. It also serves unsafe calls that may compile, such as loading PTX.
/// It fails if the system starts no thread.
pub fn on_large_stack<R: Send>(work: impl FnMut() -> R + Send) -> io::Result<R> {
    // A failed spawn drops its closure, so both tries borrow the work.
    let work = Mutex::new(work);
    let run = || work.lock().unwrap_or_else(PoisonError::into_inner)();
    thread::scope(|scope| {
        let spawn = |bytes| thread::Builder::new().name("cybind-compile".into()).stack_size(bytes).spawn_scoped(scope, run);
        let thread = spawn(STACK_BYTES).or_else(|_| spawn(SMALLER_STACK_BYTES))?;
        Ok(thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// The same for a call of the C function `function`.
pub(crate) fn on_new_thread<R: Send>(function: &'static str, work: impl FnMut() -> Result<R> + Send) -> Result<R> {
    on_large_stack(work).map_err(|source| Error::Os { function, source })?
}
