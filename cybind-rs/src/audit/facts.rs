//! Everything that the judging steps of an audit read.

use super::installed::LibraryCopy;
use super::inventory::Inventory;
use super::known::Knowledge;
use super::options::Options;

/// What is known about one target before any of it is judged.
pub struct TargetFacts<'s, 'a> {
    pub knowledge: &'a Knowledge<'a>,
    pub options: &'s Options,
    /// The path as the user typed it.
    pub target: &'s str,
    pub inventory: &'s Inventory<'a>,
    pub copies: &'s [LibraryCopy<'s, 'a>],
}
