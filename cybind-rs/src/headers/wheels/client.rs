//! Holds the cache and the connection to pip's index, which all jobs of this folder share.

use std::sync::{Mutex, MutexGuard, OnceLock};

use super::cache::Cache;
use super::index::Index;
use crate::base::error::Result;
use crate::spec::Specs;

/// Gets the wheels that a project's specs name.
pub struct Wheels<'a> {
    pub(super) specs: &'a Specs,
    pub(super) cache: Cache,
    index: OnceLock<Option<Mutex<Index>>>,
}

impl<'a> Wheels<'a> {
    pub fn new(specs: &'a Specs, offline: bool) -> Result<Self> {
        Ok(Self { specs, cache: Cache::locate(offline)?, index: OnceLock::new() })
    }

    /// Connects on first use. With `None`, the caller falls back to `pip download`.
    pub(super) fn index(&self) -> Option<MutexGuard<'_, Index>> {
        let start = || if self.cache.is_offline() { None } else { Index::start().map(Mutex::new) };
        self.index.get_or_init(start).as_ref()?.lock().ok()
    }
}
