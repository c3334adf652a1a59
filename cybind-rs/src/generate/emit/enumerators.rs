//! The names that `Debug` and errors give the values of each enum.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::portable;
use crate::compat::calls::CallTable;
use crate::generate::bind::{Module, names};
use crate::generate::portable::Portable;
use crate::model::{Enum, Kind};
use crate::spec::{LibrarySpec, Specs};

type Names<'a> = BTreeMap<i64, &'a str>;

/// The releases that agree on an enum's numbers.
#[derive(Default)]
struct Numbering<'a> {
    features: Vec<String>,
    names: Names<'a>,
}

/// The names of each enum that `spec` defines. Where releases give one value different names, as happens with
/// sentinels, the newest release's name is used.
pub fn newest_names<'a>(spec: &LibrarySpec, modules: &[Module<'a>]) -> BTreeMap<&'a str, Names<'a>> {
    let mut enums: BTreeMap<&str, Names<'a>> = BTreeMap::new();
    let mut seen: BTreeSet<*const Enum> = BTreeSet::new();
    // A library that only borrows an enum adds no names: adding it must change no file of another.
    let types = modules.iter().rev().flat_map(|module| {
        module.types.iter().filter(|ty| !ty.item.foreign || module.spec.name == spec.name)
    });
    for ty in types.filter(|ty| ty.origin.library == spec.name) {
        if let Kind::Enum(definition @ Enum { spelling: Some(_), .. }) = &ty.item.kind
            && seen.insert(definition)
        {
            add_names(enums.entry(&ty.item.name).or_default(), definition);
        }
    }
    enums
}

fn add_names<'a>(names: &mut Names<'a>, definition: &'a Enum) {
    let unused_bits = 64u64.saturating_sub(definition.size * 8);
    for enumerator in &definition.enumerators {
        names.entry(enumerator.value << unused_bits >> unused_bits).or_insert(&enumerator.name);
    }
}

/// The text of `names.rs`. It is written as text, because prettyplease would fill each line of a macro's body.
pub fn file(
    specs: &Specs,
    table: &CallTable<'_>,
    modules: &[Module<'_>],
    portable: Option<&Portable<'_>>,
) -> String {
    let mut text =
        "//! The enumerators of each enum in any release, for `Debug` and for errors.\n".to_owned();
    for (name, newest) in newest_names(table.spec, modules) {
        let choices = choices(&numberings(specs, table, portable, name), &newest);
        text += &format!("\nenumerators!({} {}{choices});\n", names::item(name), block(&newest));
    }
    text
}

/// The numberings of the enum `name`, by the call table's number for each. There are none if all releases agree.
fn numberings<'t>(
    specs: &Specs,
    table: &'t CallTable<'_>,
    portable: Option<&Portable<'_>>,
    name: &str,
) -> BTreeMap<usize, Numbering<'t>> {
    let mut numberings: BTreeMap<usize, Numbering<'t>> = BTreeMap::new();
    for (position, version) in table.versions.iter().enumerate().rev().filter(|(_, it)| it.is_pinned) {
        let Some(scheme) = table.numbering_of(name, position) else { continue };
        let numbering = numberings.entry(scheme).or_default();
        numbering.features.insert(0, specs.feature(&table.spec.series(), version.release));
        if portable.is_some_and(|portable| portable.base().view.origin.release == version.release) {
            numbering.features.push(portable::FEATURE.to_owned());
        }
        if let Some(Kind::Enum(definition)) = version.index().type_item(name).map(|item| &item.kind) {
            add_names(&mut numbering.names, definition);
        }
    }
    numberings
}

/// All releases share an enum's Rust type, so only the features tell which numbering a value has. If the releases
/// that are switched on disagree, a number gets all of its names.
fn choices(numberings: &BTreeMap<usize, Numbering<'_>>, newest: &Names<'_>) -> String {
    let names_of =
        |number: &i64| Vec::from_iter(numberings.values().filter_map(|it| it.names.get(number)).unique());
    let disputed = Vec::from_iter(newest.keys().filter(|number| names_of(number).len() > 1));
    if disputed.is_empty() {
        return String::new();
    }
    let any = |features: &mut dyn Iterator<Item = &String>| {
        format!("any({})", features.map(|feature| format!("feature = {feature:?}")).join(", "))
    };
    let mut text = String::new();
    for (scheme, Numbering { features, names }) in numberings {
        let mut others =
            numberings.iter().filter(|(other, _)| *other != scheme).flat_map(|(_, it)| &it.features);
        let own = disputed.iter().filter_map(|number| Some((**number, names.get(number)?)));
        let condition = format!("{},\n    not({})", any(&mut features.iter()), any(&mut others));
        text += &format!("\nif ({condition}) {}", block(&own.collect()));
    }
    let all = disputed.iter().map(|number| (**number, names_of(number).iter().join(" or ")));
    text + &format!("\nelse {}", block(&all.collect()))
}

fn block(names: &BTreeMap<i64, impl AsRef<str>>) -> String {
    let rows = names.iter().map(|(value, name)| format!("    {value} => {:?},\n", name.as_ref()));
    format!("{{\n{}}}", String::from_iter(rows))
}
