//! One release of a library, as its headers describe it.

use crate::model::Index;
use crate::release::Release;

pub(super) struct Headers<'a> {
    pub release: Release,
    pub index: Index<'a>,
}
