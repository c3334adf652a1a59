//! The release that a package says it was built for, in a file that the project's spec points to.

use super::reader::Reader;
use crate::model::release::Release;
use crate::spec::{self, BuiltForSpec};

impl<'a> Reader<'a> {
    pub(super) fn may_state_release(&self, path: &str) -> bool {
        self.statements_in(path).next().is_some()
    }

    pub(super) fn add_stated_release(&mut self, owner: usize, path: &str, text: &str) {
        let release = self.statements_in(path).filter_map(|statement| release_in(statement, text)).max();
        let stated = &mut self.inventory.owners[owner].stated;
        if let Some(release) =
            release.filter(|release| stated.as_ref().is_none_or(|(known, _)| known < release))
        {
            *stated = Some((release, path.to_owned()));
        }
    }

    fn statements_in<'s>(&self, path: &'s str) -> impl Iterator<Item = &'a BuiltForSpec> + use<'a, 's> {
        let statements = self.knowledge.specs.project.audit.built_for.iter();
        statements.filter(move |statement| spec::matches(&statement.files, path))
    }
}

fn release_in(statement: &BuiltForSpec, text: &str) -> Option<Release> {
    text.split(statement.after.as_str()).skip(1).find_map(|rest| {
        let number = rest.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next()?;
        let Some([major, minor]) = statement.scale else { return number.parse().ok() };
        let number = number.parse::<u32>().ok().filter(|number| *number >= major.get())?;
        Some(Release { major: number / major, minor: number % major / minor, patch: None })
    })
}
