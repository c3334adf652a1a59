//! Headers of a project's own, which take the place of a library's.

use std::collections::BTreeMap;

use super::all::Specs;
use super::library::{LibrarySpec, StandIn};
use crate::base::assets::Templates;
use crate::base::error::Result;

impl Specs {
    /// Gives each library the texts of its own stand-ins, and of those of the libraries that it uses.
    pub fn read_stand_ins(&mut self, templates: &Templates) -> Result<()> {
        let read = |spec: &LibrarySpec| {
            let mut stand_ins: BTreeMap<String, StandIn> = BTreeMap::new();
            for owner in [spec].into_iter().chain(self.used_by(spec)) {
                for (header, template) in &owner.about.stand_ins {
                    let text = templates.source(template.get_ref());
                    let text = text.map_err(|error| owner.source.locate(template.span(), error))?.to_owned();
                    let is_foreign = owner.name != spec.name;
                    stand_ins.entry(header.clone()).or_insert(StandIn { text, is_foreign });
                }
            }
            Ok(stand_ins)
        };
        let all: Vec<_> = self.libraries.iter().map(read).collect::<Result<_>>()?;
        for (spec, stand_ins) in self.libraries.iter_mut().zip(all) {
            spec.stand_ins = stand_ins;
        }
        Ok(())
    }
}
