//! Gets each release's model from its snapshot or its headers.

use crate::commands::Session;
use crate::error::{Error, Result};
use crate::model::{Model, Models};
use crate::release::Release;

/// One side of a comparison: a release, a patch or a header folder.
pub fn side(_session: &Session, _typed: &str) -> Result<(Option<Release>, Model)> {
    Err(Error::new("not written yet"))
}

/// Every release of the project.
pub fn all(_session: &Session) -> Result<Models> {
    Err(Error::new("not written yet"))
}
