//! The portable modules, in this one binary, on the libraries of every release.

#![cfg(target_os = "linux")]

mod adapters;
mod differences;
mod every_call;
mod fake;
mod gpu;
mod layouts;
mod majors;
mod nvcomp;
mod opaque;
mod real;

use cybind_cuda::{Error, LoadErrorKind};

#[track_caller]
fn assert_refused(error: Error, kind: LoadErrorKind, parts: &[&str]) {
    assert!(matches!(&error, Error::Load(load) if load.kind() == kind), "{error:?}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
}
