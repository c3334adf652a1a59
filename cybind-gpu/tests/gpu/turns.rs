//! Most tests run side by side, but one that fills the GPU or measures its memory runs by itself.

use std::any::Any;
use std::cell::OnceCell;
use std::sync::{PoisonError, RwLock};
use std::thread;

static GPU: RwLock<()> = RwLock::new(());

thread_local! {
    /// Each test has a thread of its own, so it keeps its turn until it ends.
    static TURN: OnceCell<Box<dyn Any>> = const { OnceCell::new() };
}

pub fn share_the_gpu() {
    take_turn(|| Box::new(GPU.read().unwrap_or_else(PoisonError::into_inner)));
}

/// Call it first in the test.
pub fn own_the_gpu() {
    take_turn(|| Box::new(GPU.write().unwrap_or_else(PoisonError::into_inner)));
}

fn take_turn(lock: impl FnOnce() -> Box<dyn Any>) {
    // The threads that a test spawns work within its turn.
    if thread::current().name().is_some_and(|name| name.contains("gpu_")) {
        TURN.with(|turn| _ = turn.get_or_init(lock));
    }
}
