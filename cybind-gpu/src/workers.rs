//! The threads that stage large copies and that wait for completions.
//!
//! Starting a thread takes longer than many of those jobs, so a thread stays for a moment after its job.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, Once, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use crate::lock;

/// How long a thread polls before it sleeps. Waking a thread takes tens of microseconds.
const LONGEST_SPIN: Duration = Duration::from_micros(200);
/// How long an idle thread stays.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
const MOST_IDLE: usize = 16;

type Job = Box<dyn FnOnce() + Send>;

struct Workers {
    /// There is an idle thread for each of these.
    jobs: VecDeque<Job>,
    idle: usize,
    /// How many of the idle threads sleep.
    asleep: usize,
    /// How often the idle threads have been told to end.
    dismissals: u64,
}

static WORKERS: Mutex<Workers> =
    Mutex::new(Workers { jobs: VecDeque::new(), idle: 0, asleep: 0, dismissals: 0 });
static CHANGED: Condvar = Condvar::new();
/// Whether `jobs` has any, for the threads that poll.
static HAS_JOBS: AtomicBool = AtomicBool::new(false);

/// Runs `job` on an idle thread, or else on a new one. It never waits for another job, which may block for long.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut workers = lock(&WORKERS);
    if workers.jobs.len() < workers.idle {
        workers.jobs.push_back(Box::new(job));
        HAS_JOBS.store(true, Ordering::Relaxed);
        let needs_a_sleeper = workers.jobs.len() > workers.idle - workers.asleep;
        drop(workers);
        if needs_a_sleeper {
            CHANGED.notify_one();
        }
        return Ok(());
    }
    drop(workers);
    let serve = move || {
        job();
        while let Some(job) = next_job() {
            job();
        }
    };
    thread::Builder::new().name("cybind-gpu".to_owned()).spawn(serve).map(drop)
}

fn next_job() -> Option<Job> {
    let mut workers = lock(&WORKERS);
    if workers.idle >= MOST_IDLE {
        return None;
    }
    workers.idle += 1;
    let dismissals = workers.dismissals;
    drop(workers);
    spin_until(LONGEST_SPIN, || HAS_JOBS.load(Ordering::Relaxed));

    let mut workers = lock(&WORKERS);
    workers.asleep += 1;
    let stays_asleep = |workers: &mut Workers| workers.jobs.is_empty() && workers.dismissals == dismissals;
    workers = CHANGED
        .wait_timeout_while(workers, LONGEST_SLEEP, stays_asleep)
        .unwrap_or_else(PoisonError::into_inner)
        .0;
    workers.asleep -= 1;
    workers.idle -= 1;
    let job = workers.jobs.pop_front();
    HAS_JOBS.store(!workers.jobs.is_empty(), Ordering::Relaxed);
    job
}

/// Ends the idle threads.
pub(crate) fn dismiss() {
    lock(&WORKERS).dismissals += 1;
    CHANGED.notify_all();
}

/// Polls for up to `longest`, and tells whether `is_ready` gave `true`.
pub(crate) fn spin_until(longest: Duration, mut is_ready: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_ready() {
        if start.elapsed() > longest {
            return false;
        }
        thread::yield_now();
    }
    true
}

/// Calls `work` with 0 on this thread and with each of `1..count` on another, and waits for them all. An index for
/// which no thread can be started is left out.
pub(crate) fn run_side_by_side(count: usize, work: &(dyn Fn(usize) + Sync)) {
    // SAFETY: each job holds a sender until it has ended, and this function waits for them all, also after a panic.
    let lasting: &'static (dyn Fn(usize) + Sync) = unsafe { mem::transmute(work) };
    let (running, all_ended) = mpsc::channel::<()>();
    let result = panic::catch_unwind(AssertUnwindSafe(move || {
        for index in 1..count {
            let running = running.clone();
            let _ = spawn(move || {
                lasting(index);
                drop(running);
            });
        }
        work(0);
    }));
    if !spin_until(LONGEST_SPIN, || all_ended.try_recv() == Err(mpsc::TryRecvError::Disconnected)) {
        let _ = all_ended.recv();
    }
    result.unwrap_or_else(|payload| panic::resume_unwind(payload));
}

/// Keeps the process from exiting while it lives. The driver shuts down at exit, and a thread that is releasing
/// something at that moment could crash.
pub(crate) struct ExitGuard(());

static EXIT_GUARDS: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

impl ExitGuard {
    /// Gives `None` if the process is already exiting. The driver must have been started, so that its handler for the
    /// exit runs after this one.
    pub fn new() -> Option<Self> {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> c_int;
        }
        extern "C" fn wait_for_guards() {
            IS_EXITING.store(true, Ordering::SeqCst);
            // A guard's own thread may be the one that exits, so the wait has a limit.
            for _ in (0..1000).take_while(|_| EXIT_GUARDS.load(Ordering::SeqCst) > 0) {
                thread::sleep(Duration::from_millis(1));
            }
        }
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| _ = atexit(wait_for_guards));

        EXIT_GUARDS.fetch_add(1, Ordering::SeqCst);
        Some(Self(())).filter(|_| !IS_EXITING.load(Ordering::SeqCst))
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        EXIT_GUARDS.fetch_sub(1, Ordering::SeqCst);
    }
}
