//! The feature `handles`, on NVIDIA's real libraries.

#![allow(deprecated, reason = "their types and methods must be sound all the same")]

/// One of the lists that `build.rs` makes.
macro_rules! listed {
    ($library:ident, $list:ident) => {
        include!(concat!(env!("OUT_DIR"), "/", stringify!($library), "_", stringify!($list), ".rs"))
    };
}

#[path = "../../../../bindings/tests/sweep/arguments.rs"]
mod arguments;
#[macro_use]
mod sweep;
mod attributes;
mod compilers;
mod lifetimes;
mod nvml;
mod plans;
mod samples;

/// Runs `body` in a process of its own, with the libraries that the loader finds on this machine.
#[track_caller]
fn in_own_process(body: impl FnOnce()) {
    test_support::child::run("on the GPU", |_, _| {}, |_| body());
}
