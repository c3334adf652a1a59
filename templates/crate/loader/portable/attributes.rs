//! Tells whether the loaded library has an attribute.

use super::{LoadError, Portable};

impl Portable {
    /// Fails if the loaded library can only be of releases that are among those `lacking` the attribute.
    pub fn require(&self, attribute: &str, lacking: &[&str], needs: &str) -> Result<(), LoadError> {
        let library = self.file()?.library;
        let found = library.load()?;
        let releases = self.choice.releases.get_or_init(|| library.likely_releases(found));
        if releases.is_empty() || releases.iter().any(|release| !lacking.contains(release)) {
            return Ok(());
        }
        let difference = format!("the library lacks the attribute {attribute}, or gives its values other meanings");
        Err(library.needs_release(found, Some(&difference), needs))
    }
}
