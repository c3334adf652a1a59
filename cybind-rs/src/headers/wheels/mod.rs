//! Pins, downloads, verifies and caches wheels and libclang. No other module downloads.

mod archive;
mod cache;
mod fetch;
pub mod headers;
mod index;
mod libclang;
mod lock;
mod needs;
mod pin;
mod pip;
mod provide;
mod published;
mod resolve;
mod sums;

use std::sync::{Mutex, MutexGuard, OnceLock};

pub use fetch::Extent;
pub use libclang::with_libclang;
pub use lock::{LOCK_FILE, Lock};
pub use needs::{Needs, PinnedWheel};
pub use pin::{Compared, Header, Pin};

use self::cache::Cache;
use self::index::Index;
use crate::base::error::Result;
use crate::spec::Specs;

/// The releases that a project's specs take from wheels.
pub struct Toolkits<'a> {
    specs: &'a Specs,
    cache: Cache,
    index: OnceLock<Option<Mutex<Index>>>,
}

impl<'a> Toolkits<'a> {
    pub fn new(specs: &'a Specs, offline: bool) -> Result<Self> {
        Ok(Self { specs, cache: Cache::locate(offline)?, index: OnceLock::new() })
    }

    /// Starts it when it is first needed. `None` leaves everything to `pip download`.
    fn index(&self) -> Option<MutexGuard<'_, Index>> {
        let start = || if self.cache.is_offline() { None } else { Index::start().map(Mutex::new) };
        self.index.get_or_init(start).as_ref()?.lock().ok()
    }
}
