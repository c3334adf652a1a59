//! The fake driver in `vector_clocks.c`, which counts the conflicting uses of memory that have no order.

use std::env;
use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};

use cybind_gpu::{Context, Image, Module, Result};
use test_support::child;

/// The fake's kernels copy their first argument to their second. `with_global` also uses the global.
const PTX: &str = ".version 7.0\n.global .b8 table[64];";

/// Runs `body` on the fake, in a process of its own.
#[track_caller]
pub fn with_vector_clocks(body: impl FnOnce(&Context, &Module) -> Result<()>) {
    with_vector_clocks_and(|_, _| {}, body);
}

/// As [`with_vector_clocks`], where `prepare` gets the command and the folder of that process first.
#[track_caller]
pub fn with_vector_clocks_and(
    prepare: impl FnOnce(&mut Command, &Path),
    body: impl FnOnce(&Context, &Module) -> Result<()>,
) {
    let mut folder = None;
    let configure = |command: &mut Command, scratch: &Path| {
        prepare(command, scratch);
        let built = folder.insert(tempfile::tempdir().unwrap());
        let library = crate::fakes::build(built.path(), "libcuda.so.1", include_str!("vector_clocks.c"));
        command.env("CYBIND_DRIVER_PATH", library);
    };
    child::run("with vector clocks", configure, |_| {
        let gpu = Context::new(0).unwrap();
        body(&gpu, &gpu.load(&Image::from_ptx(PTX).unwrap()).unwrap()).unwrap();
    });
}

fn symbol(name: &CStr) -> *mut c_void {
    let path = CString::new(env::var("CYBIND_DRIVER_PATH").unwrap()).unwrap();
    let address = unsafe { libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
    assert!(!address.is_null(), "the fake has no {name:?}");
    address
}

/// One of the fake's `int` variables.
pub fn variable(name: &CStr) -> &'static AtomicI32 {
    unsafe { AtomicI32::from_ptr(symbol(name).cast()) }
}

pub fn count(name: &CStr) -> i32 {
    variable(name).load(Ordering::SeqCst)
}

/// Tells the fake that the host reads or writes `memory` now.
pub fn host_uses(memory: &[u8], writes: bool) {
    let tell: unsafe extern "C" fn(*const u8, usize, i32) =
        unsafe { std::mem::transmute(symbol(c"fake_host_uses")) };
    unsafe { tell(memory.as_ptr(), memory.len(), writes.into()) };
}
