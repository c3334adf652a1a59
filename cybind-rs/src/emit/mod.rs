//! Turns bindings into the files of a crate.

mod loading;
