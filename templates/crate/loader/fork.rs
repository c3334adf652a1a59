//! Keeps `fork` out of a search. The child would inherit the locks that the searching thread holds, ours
//! and the system's, and no thread to release them.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

/// A library's constructor may fork while another thread's search waits for it to end.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_micros(100);

static SEARCHES: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);
static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// This thread's share of `SEARCHES`. A constructor may start another.
    static OWN_SEARCHES: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "C" {
    safe fn pthread_atfork(before: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn())
    -> c_int;
}

/// Until this is dropped, other threads' forks wait. Searches do not wait for each other.
pub(super) struct ForkDelay(PhantomData<*const ()>);

pub(super) fn delay_forks() -> ForkDelay {
    // `Once` is a lock too. Threads that race here register twice, which does no harm.
    if !IS_REGISTERED.load(SeqCst) {
        pthread_atfork(before_fork, in_parent, in_child);
        IS_REGISTERED.store(true, SeqCst);
    }
    SEARCHES.fetch_add(1, SeqCst);
    while FORKS.load(SeqCst) > 0 && OWN_SEARCHES.get() == 0 {
        SEARCHES.fetch_sub(1, SeqCst);
        thread::sleep(POLL);
        SEARCHES.fetch_add(1, SeqCst);
    }
    OWN_SEARCHES.set(OWN_SEARCHES.get() + 1);
    ForkDelay(PhantomData)
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        OWN_SEARCHES.set(OWN_SEARCHES.get() - 1);
        SEARCHES.fetch_sub(1, SeqCst);
    }
}

extern "C" fn before_fork() {
    FORKS.fetch_add(1, SeqCst);
    let start = Instant::now();
    while SEARCHES.load(SeqCst) > OWN_SEARCHES.get() && start.elapsed() < LONGEST_WAIT {
        thread::sleep(POLL);
    }
}

extern "C" fn in_parent() {
    FORKS.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKS.store(0, SeqCst);
    SEARCHES.store(OWN_SEARCHES.get(), SeqCst);
}
