//! What Microsoft's C runtime adds to a program statically. Wine has only that runtime's DLLs.

#![no_std]

use core::arch::global_asm;
use core::ffi::{c_char, c_int};
use core::ptr;

unsafe extern "C" {
    fn main(count: c_int, arguments: *const *const c_char) -> c_int;
    fn exit(status: c_int) -> !;
    safe fn _crt_atexit(handler: extern "C" fn()) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn atexit(handler: extern "C" fn()) -> c_int {
    _crt_atexit(handler)
}

/// Rust asks Windows for the arguments, so `main` gets none.
#[unsafe(no_mangle)]
extern "C" fn mainCRTStartup() -> ! {
    // SAFETY: this is how a C program starts and ends.
    unsafe { exit(main(0, ptr::null())) }
}

// The linker sorts sections by what follows the `$`. So these labels enclose the thread-local variables and their
// callbacks, and `_tls_used` describes both to Windows.
global_asm!(
    r#"
    .section .tls, "dw"
    .p2align 6
    tls_start: .byte 0
    .section .tls$ZZZ, "dw"
    tls_end: .byte 0
    .section .CRT$XLA, "dr"
    .p2align 3
    tls_callbacks: .quad 0
    .section .CRT$XLZ, "dr"
    .p2align 3
    .quad 0

    .data
    .globl _tls_used, _tls_index, _fltused, "??_7type_info@@6B@"
    .p2align 3
    _tls_used: .quad tls_start, tls_end, _tls_index, tls_callbacks + 8, 0
    "??_7type_info@@6B@": .quad 0
    _tls_index: .long 0
    _fltused: .long 0
    "#
);
