//! Runs NVIDIA's compilers on a stack of their own.

use std::{panic, thread};

use crate::Result;

/// The compilers recurse as deeply as the code nests, and each `else if` is one more level. A thread's usual
/// 2 MiB hold fewer than 2,000. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 30;
/// For a system that refuses to reserve so much.
const SMALLER_STACK_BYTES: usize = 64 << 20;

/// Calls `work` on a new thread with a large stack, and waits for it.
pub(crate) fn on_large_stack<R: Send>(work: impl Fn() -> Result<R> + Sync) -> Result<R> {
    thread::scope(|scope| {
        let spawn = |bytes| {
            thread::Builder::new().name("cybind-compile".into()).stack_size(bytes).spawn_scoped(scope, &work)
        };
        let thread = spawn(STACK_BYTES).or_else(|_| spawn(SMALLER_STACK_BYTES))?;
        thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
