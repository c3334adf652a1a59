//! `cybind-cuda` and `cybind-gpu` on Windows: a program is built for it, and runs under Wine with NVIDIA's wheels.

#![cfg(target_os = "linux")]

mod compiling;
mod dependencies;
mod machine;
mod refusals;
mod search;
mod toolchain;
mod wheels;
