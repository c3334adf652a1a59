//! Tries entries out on the spec, so that what is printed can be pasted.

use std::collections::BTreeMap;

use super::render::{self, Entry};
use crate::generate::bind;
use crate::model::history::View;
use crate::spec::{LibrarySpec, PROJECT_FILE, Specs};

pub struct Checker<'a> {
    /// The text of each spec, by its file's name.
    files: BTreeMap<String, String>,
    /// The one that the entries are for.
    file: String,
    /// Every release of its library.
    views: &'a [View<'a>],
}

impl<'a> Checker<'a> {
    pub fn new(specs: &Specs, spec: &LibrarySpec, views: &'a [View<'a>]) -> Self {
        let name = |spec: &LibrarySpec| format!("{}.toml", spec.name);
        let libraries = specs.libraries.iter().map(|spec| (name(spec), spec.source.text.clone()));
        let files = libraries.chain([(PROJECT_FILE.to_owned(), specs.project_text.clone())]).collect();
        Self { files, file: name(spec), views }
    }

    /// Gives an obstacle to each entry that does not bind together with those before it.
    pub fn mark_misfits(&mut self, entries: &mut [Entry<'_>]) {
        if !entries.iter().any(Entry::has_table) {
            return;
        }
        let mut files = self.files.clone();
        files.entry(self.file.clone()).or_default().extend(entries.iter().map(|entry| format!("\n{entry}")));
        if Specs::from_files(files.clone()).is_ok_and(|specs| bind::modules(&specs, self.views).is_ok()) {
            self.files = files;
        } else if let [entry] = entries {
            entry.obstacle = Some(render::DOES_NOT_BIND);
        } else {
            let (first, second) = entries.split_at_mut(entries.len() / 2);
            self.mark_misfits(first);
            self.mark_misfits(second);
        }
    }
}
