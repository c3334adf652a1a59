//! The text of a library's headers, for what no model holds.

use std::fs;

use super::Sources;
use crate::base::assets::decode_text;
use crate::base::error::{Context, Result};
use crate::headers::wheels::headers;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

impl Sources<'_> {
    /// Each header that the library reaches in `release`, but for those of the libraries that it uses.
    pub fn header_texts(&self, spec: &LibrarySpec, release: Release) -> Result<Vec<String>> {
        let Some(origin) = self.origin(spec, release)? else { return Ok(Vec::new()) };
        self.provide_headers(&[&origin])?;
        let input = self.input(&origin)?;
        let mut reached = headers::reached(&input.folders, &spec.about.headers);
        reached.retain(|header, _| !input.foreign_headers.contains(header));
        let read = |(header, position): (String, usize)| {
            let path = input.folders[position].join(header);
            Ok(decode_text(&fs::read(&path).context(|| format!("cannot read {}", path.display()))?))
        };
        reached.into_iter().map(read).collect()
    }
}
