//! `init`

use super::{Outcome};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &str) -> Result<Outcome> {
    Err(Error::new("not written yet"))
}
