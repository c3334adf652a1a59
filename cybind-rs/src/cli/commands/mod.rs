//! One module per command.

pub mod api_diff;
pub mod audit;
pub mod completions;
pub mod diff;
pub mod draft;
pub mod fake;
pub mod fetch;
pub mod history;
pub mod init;
pub mod outdated;
pub mod regenerate;
pub mod release_day;

/// How a command that did its job ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine,
    /// Stale output, or findings at the level asked for.
    Failed,
}
