//! Decides what bindings do about a library of another release.
