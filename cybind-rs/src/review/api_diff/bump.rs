//! Which version the changes call for, by Cargo's reading of SemVer.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version([u64; 3]);

/// The kind of release, by SemVer's names. Before 1.0 each moves a number further right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    None,
    Patch,
    Minor,
    Major,
}

impl Version {
    /// The lowest version that can follow this one. Cargo takes the first number that is not 0 for the major.
    pub fn after(self, bump: Bump) -> Self {
        let major = self.0.iter().position(|&number| number != 0).unwrap_or(2);
        let raised = match bump {
            Bump::None => return self,
            Bump::Major => major,
            Bump::Minor => (major + 1).min(2),
            Bump::Patch => 2,
        };
        let mut numbers = self.0;
        numbers[raised] = numbers[raised].saturating_add(1);
        numbers[raised + 1..].fill(0);
        Self(numbers)
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    /// A pre-release counts as the version that it leads to.
    fn try_from(text: String) -> Result<Self, String> {
        let numbers = text.split(['-', '+']).next().unwrap_or_default().split('.');
        match numbers.map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>().as_deref() {
            Some(&[major, minor]) => Ok(Self([major, minor, 0])),
            Some(&[major, minor, patch]) => Ok(Self([major, minor, patch])),
            _ => Err(format!("`{text}` is not a version like 1.2.3")),
        }
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_cargo_before_and_after_one_point_zero() {
        for (base, expected) in [
            ("1.4.2", ["2.0.0", "1.5.0", "1.4.3", "1.4.2"]),
            ("0.4.2", ["0.5.0", "0.4.3", "0.4.3", "0.4.2"]),
            ("0.0.2-rc.1", ["0.0.3", "0.0.3", "0.0.3", "0.0.2"]),
        ] {
            let base = Version::try_from(base.to_owned()).unwrap();
            let next =
                [Bump::Major, Bump::Minor, Bump::Patch, Bump::None].map(|bump| base.after(bump).to_string());
            assert_eq!(next, expected);
        }
    }
}
