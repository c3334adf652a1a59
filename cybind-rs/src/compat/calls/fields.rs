//! Which releases give a value to each field of a struct, for `has_field`.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Action;
use super::queries;
use super::row::Row;
use super::versions::Version;
use crate::model::release::Release;
use crate::model::{Item, Kind, Target};
use crate::spec::LibrarySpec;

#[derive(Default)]
pub struct StructFields {
    /// The tag and the typedefs.
    pub names: BTreeSet<String>,
    /// The fields, grouped by the releases that have them.
    pub fields: BTreeMap<Vec<Release>, Vec<String>>,
}

/// A struct's names, and the releases that have each of its fields.
type Seen<'a> = (BTreeSet<String>, BTreeMap<&'a str, Vec<Release>>);

/// The structs that guarded functions reach, and those in which some library lacks a field.
pub(super) fn known(spec: &LibrarySpec, versions: &[Version], rows: &[Row]) -> Vec<StructFields> {
    let mut wanted: BTreeSet<&str> = BTreeSet::new();
    for row in rows.iter().filter(|_| spec.identifies_release()) {
        for action in row.steps.iter().flat_map(|step| step.actions.iter().flatten()) {
            if let Action::Adapt(adaptation) = action {
                wanted.extend(adaptation.effects.missing.iter().map(|(record, _)| record.as_str()));
            }
        }
        let own = versions.iter().find(|version| version.release == row.first && spec.guards(&row.name));
        if let Some((version, (_, function))) =
            own.and_then(|it| Some((it, it.declarations.symbol(&row.symbol)?)))
        {
            wanted.extend(
                version.index().reached_from(function.signature.types()).iter().map(|it| it.name.as_str()),
            );
        }
    }
    // A struct goes by its best name, since a typedef may move on to another tag.
    let mut structs: BTreeMap<String, Seen> = BTreeMap::new();
    for version in versions {
        let (index, declarations) = (version.index(), &version.declarations);
        for name in &wanted {
            let Some(item @ Item { kind: Kind::Record(record), foreign: false, .. }) = index.type_item(name)
            else {
                continue;
            };
            let (names, fields) = structs.entry(declarations.user_name(item)).or_default();
            names.extend(declarations.names(item).map(str::to_owned));
            let query = declarations.names(item).find_map(|name| spec.structs.get(name)?.query.as_ref());
            let asked = query
                .iter()
                .flat_map(|query| query.fields().filter(|field| queries::key(query, field, index).is_some()));
            let members = index.members(record, Target::Linux).into_iter().map(|member| member.name);
            for field in BTreeSet::from_iter(members.chain(asked)) {
                fields.entry(field).or_default().push(version.release);
            }
        }
    }
    let group = |(names, having): Seen| {
        let mut grouped = StructFields { names, ..StructFields::default() };
        for (field, releases) in having {
            grouped.fields.entry(releases).or_default().push(field.to_owned());
        }
        grouped
    };
    structs.into_values().map(group).collect()
}
