//! Turns headers into a model with libclang.
