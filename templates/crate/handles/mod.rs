//! What the feature `handles` shares between libraries. The types themselves are in each library's portable module.

#![allow(dead_code, reason = "the features decide what is used")]

mod attribute;
mod owner;
mod thread;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

pub use attribute::{Attribute, ReadOnly, Retained, Writable};
pub use thread::on_large_stack;
#[allow(unused_imports, reason = "the features decide what is used")]
pub(crate) use {
    owner::{Kept, Owner, Storage},
    thread::on_new_thread,
};

use crate::{Error, Result};

/// Whether a library has been started. Unlike `Once`, it tries again after a failure.
pub(crate) struct Started {
    is_started: AtomicBool,
    starting: Mutex<()>,
}

impl Started {
    pub const fn new() -> Self {
        Self { is_started: AtomicBool::new(false), starting: Mutex::new(()) }
    }

    #[inline]
    pub fn ensure(&self, start: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.is_started.load(Ordering::Acquire) {
            return Ok(());
        }
        let _starting = self.starting.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_started.load(Ordering::Acquire) {
            start()?;
            self.is_started.store(true, Ordering::Release);
        }
        Ok(())
    }
}

/// Fails if another object keeps `owner` alive. That object could be in use on another thread.
#[inline]
pub(crate) fn check_exclusive<T>(function: &'static str, owner: &mut Arc<T>) -> Result<()> {
    match Arc::get_mut(owner) {
        Some(_) => Ok(()),
        None => Err(Error::rejected(function, "an object that was made from this one still exists. Drop it first")),
    }
}

/// Fails if the caller changed the field by which a struct tells the library its layout.
#[inline]
pub(crate) fn check_layout_field<T: Default, V: PartialEq>(
    function: &'static str,
    name: &str,
    value: &T,
    field: impl Fn(&T) -> V,
) -> Result<()> {
    if field(value) == field(&T::default()) {
        return Ok(());
    }
    Err(Error::rejected(function, format_args!("the struct's `{name}` must stay as `Default` sets it")))
}

#[inline]
pub(crate) fn unless_null<T>(function: &'static str, is_null: bool, raw: T) -> Result<T> {
    if is_null { Err(Error::rejected(function, "it gave a null handle")) } else { Ok(raw) }
}
