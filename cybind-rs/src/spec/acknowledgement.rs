//! `[[acknowledged]]`: the breaks that a maintainer has accepted.

use serde::Deserialize;
use toml::Spanned;

use crate::model::release::Release;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct Acknowledgement {
    pub occasion: Occasion,
    pub item: Spanned<String>,
    pub reason: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Occasion {
    /// The release that made the change.
    Release(Release),
    Recurs(Recurring),
}

/// A kind of change that a vendor makes in release after release.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recurring {
    /// A function binds another symbol, with the same prototype.
    NewSymbol,
    /// A record's successor has all of its fields, each where it was.
    AddedFields,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    release: Option<Release>,
    recurs: Option<Recurring>,
    item: Spanned<String>,
    reason: String,
}

impl TryFrom<Keys> for Acknowledgement {
    type Error = &'static str;

    fn try_from(Keys { release, recurs, item, reason }: Keys) -> Result<Self, Self::Error> {
        let occasion = match (release, recurs) {
            (Some(release), None) => Occasion::Release(release),
            (None, Some(change)) => Occasion::Recurs(change),
            _ => return Err("an acknowledgement needs either `release` or `recurs`"),
        };
        Ok(Self { occasion, item, reason })
    }
}
