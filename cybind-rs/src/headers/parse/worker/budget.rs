//! Bounds the time and memory that libclang may spend.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use cpu_time::ProcessTime;

use crate::base::error::Error;
use crate::headers::parse::limits;

const INTERVAL: Duration = Duration::from_millis(50);

/// What libclang is reading, and what the process had used before.
struct Reading {
    subject: String,
    cpu: ProcessTime,
    memory: usize,
    /// It is counted in intervals, so the time during which the process is suspended does not count.
    waited: Duration,
}

static READING: Mutex<Option<Reading>> = Mutex::new(None);

fn reading() -> MutexGuard<'static, Option<Reading>> {
    READING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn memory() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}

/// While this exists, the worker ends with an error about `subject` if it passes a limit.
pub struct Budget(());

impl Budget {
    pub fn start(subject: String) -> Self {
        *reading() =
            Some(Reading { subject, cpu: ProcessTime::now(), memory: memory(), waited: Duration::ZERO });
        Self(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        *reading() = None;
    }
}

/// Returns when a budget is spent.
pub fn watch() -> Error {
    loop {
        thread::sleep(INTERVAL);
        let Some(reading) = &mut *reading() else { continue };
        reading.waited += INTERVAL;
        let limit = if memory().saturating_sub(reading.memory) > limits::MEMORY_BYTES {
            format!("{} MiB of memory", limits::MEMORY_BYTES >> 20)
        } else if reading.cpu.elapsed() > limits::CPU_TIME {
            format!("{} s of processor time", limits::CPU_TIME.as_secs())
        } else if reading.waited > limits::ELAPSED_TIME {
            format!("{} s", limits::ELAPSED_TIME.as_secs())
        } else {
            continue;
        };
        return Error::new(format!("libclang needs more than {limit} to read {}", reading.subject)).help(
            "that is the generator's limit. Look for a macro whose expansion doubles at each step, or for \
             headers that include one another without guards, and leave that part out with `#if`",
        );
    }
}
