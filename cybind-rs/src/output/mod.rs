//! Writes or checks the generated files.
