//! Who releases a raw handle.

use std::mem;
use std::sync::Mutex;

pub(crate) enum Owner {
    /// This crate made or adopted the handle.
    Us,
    /// The handle is valid while this value lives. The lock only makes the value `Sync`.
    Other { _value: Mutex<Box<dyn Send>>, needs_drop: bool },
}

impl Owner {
    pub fn other<T: Send + 'static>(value: T) -> Self {
        Self::Other { _value: Mutex::new(Box::new(value)), needs_drop: mem::needs_drop::<T>() }
    }

    pub fn is_us(&self) -> bool {
        matches!(self, Self::Us)
    }

    /// Whether the owner is a value such as `()`, so that holding on to it does not keep the handle valid.
    pub fn keeps_nothing(&self) -> bool {
        matches!(self, Self::Other { needs_drop: false, .. })
    }
}
