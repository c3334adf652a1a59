//! Tells a reviewer what changed between releases.
//!
//! This room takes a `Catalog` and `compat`'s verdicts on it, or two generated crates. It gives findings,
//! reports, and decisions on what to pin. Start reading at `layout_diff::compare`.
//!
//! - `layout_diff` compares the C declarations of two versions, and says who is hurt by each change.
//! - `api_diff` compares the public Rust API of two generated crates.
//! - `report` renders the findings of `layout_diff` as text, Markdown, HTML, JSON or annotations.
//! - `pinning` uses those findings to decide which patches to pin and to keep.
//! - `pull_request` composes all of these into the body of a release day's pull request.

pub mod api_diff;
pub mod layout_diff;
pub mod pinning;
pub mod pull_request;
pub mod report;
