//! Turns the names among a binary's strings into uses: of libraries that it links in, and of those that it opens.

use std::collections::{BTreeMap, BTreeSet};

use super::elf::Elf;
use super::text::{Found, Sighting};
use crate::audit::inventory::{Binary, Call};
use crate::audit::known::Name;
use crate::audit::outcome::Evidence;

/// gcc puts the strings of at least this length in a section of their own.
const LONG_STRING: usize = 30;
/// A shorter run of names is not a linked-in library's table.
const SHORTEST_TABLE: usize = 20;

pub fn add<'a>(binary: &mut Binary<'a>, elf: &Elf, mut found: Found<'a>) {
    for name in std::mem::take(&mut found.linked_in) {
        add_linked_in(binary, name, &mut found);
    }
    // A program's error messages name the functions that it imports, so those names are no sign of `dlsym`.
    let mut imported = BTreeSet::new();
    for import in &elf.imports {
        let names = found.libraries.values().filter_map(|seen| seen.library.name(&import.symbol));
        imported.extend(names.map(|name| name.function));
    }
    for seen in found.libraries.into_values() {
        let names = seen.names.into_values().filter(|name| !imported.contains(name.function));
        let calls = BTreeSet::from_iter(names.map(Call::by_name));
        if calls.is_empty() && !seen.has_pieces && !seen.is_named {
            continue;
        }
        let evidence = if calls.is_empty() { Evidence::Named } else { Evidence::Dlsym };
        let usage = binary.use_of(seen.library, evidence, None);
        (usage.calls, usage.opens, usage.has_split_names) = (calls, seen.files, seen.has_pieces);
    }
}

fn add_linked_in<'a>(binary: &mut Binary<'a>, name: &str, found: &mut Found<'a>) {
    let Some(seen) = found.libraries.get(name) else { return };
    let library = seen.library;
    // A program may quote the library's message. Only a copy of the library holds half of its names too.
    if seen.names.len() * 2 < library.fewest_functions() {
        return;
    }
    let versions = library.by_exported_names(&library.in_file(None), |it| seen.names.contains_key(it));
    binary.use_of(library, Evidence::LinkedIn, None).linked_in = versions;
    found.libraries.remove(name);
    // The linked-in library also looks up the names of the libraries that it loads.
    for loaded in &library.spec.about.loading.loads {
        if let Some(seen) = found.libraries.get_mut(loaded.get_ref().as_str()) {
            seen.names = outside_tables(&seen.sightings);
            (seen.is_named, seen.has_pieces) = (false, false);
            seen.files.clear();
        }
    }
}

/// The names that are the program's own, and not in the table of the library that it links in.
///
/// The strings of one source file lie together, so the table is the longest run of names. Its long names form a
/// second run. A name that both have is stored once, with the program's strings, because those are linked first.
fn outside_tables<'a>(sightings: &[Sighting<'a>]) -> BTreeMap<&'a str, Name<'a>> {
    let mut runs = Vec::from_iter(sightings.chunk_by(|one, next| one.run == next.run));
    runs.sort_by_key(|run| run.len());
    // Some linkers shuffle all strings. The program's own names then cannot be told apart.
    if runs.pop().is_none_or(|table| table.len() < SHORTEST_TABLE) {
        return BTreeMap::new();
    }
    let is_long_half = |run: &&[Sighting]| {
        run.len() >= SHORTEST_TABLE && run.iter().all(|it| it.name.text.len() >= LONG_STRING)
    };
    if let Some(at) = runs.iter().rposition(is_long_half) {
        runs.remove(at);
    }
    runs.into_iter().flatten().map(|sighting| (sighting.name.text, sighting.name)).collect()
}
