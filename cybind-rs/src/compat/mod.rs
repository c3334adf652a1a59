//! Decides what can be mixed.

pub mod calls;
pub mod layout;
