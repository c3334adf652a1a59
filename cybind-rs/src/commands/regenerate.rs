//! `regenerate`

use super::{Outcome, Session};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Session) -> Result<Outcome> {
    Err(Error::new("not written yet"))
}
