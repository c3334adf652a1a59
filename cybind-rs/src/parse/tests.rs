//! Tiny headers beside what they turn into.
