//! Tells a reviewer what changed.

pub mod api_diff;
pub mod layout_diff;
pub mod pull_request;
pub mod report;
