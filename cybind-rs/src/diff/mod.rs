//! Decides what a change between two models means.
