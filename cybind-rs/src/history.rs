//! Revisions of items across releases.
