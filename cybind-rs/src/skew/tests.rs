//! Decisions on small headers.
