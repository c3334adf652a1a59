//! What the features keep for each stream or context, such as a library's handle.
#![allow(dead_code, reason = "only features use it")]

use std::any::Any;
use std::mem;
use std::sync::{Arc, Mutex};

use crate::{Result, lock};

/// Holds at most one value of each type.
#[derive(Default)]
pub(crate) struct Locals(Mutex<Vec<Local>>);

type Local = Arc<dyn Any + Send + Sync>;

impl Locals {
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        find(&lock(&self.0))
    }

    pub fn get_or_make<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut locals = lock(&self.0);
        if let Some(found) = find(&locals) {
            return Ok(found);
        }
        let made = Arc::new(make()?);
        locals.push(made.clone());
        Ok(made)
    }

    pub fn clear(&mut self) {
        drop(mem::take(self));
    }
}

fn find<T: Any + Send + Sync>(locals: &[Local]) -> Option<Arc<T>> {
    locals.iter().find_map(|local| Arc::clone(local).downcast().ok())
}
