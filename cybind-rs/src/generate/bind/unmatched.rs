//! Finds spec entries that match nothing in any release that they claim.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use toml::Spanned;

use crate::base::error::Error;
use crate::model::history::View;
use crate::model::{Index, Item, Kind, Target};
use crate::spec::{FunctionSpec, LibrarySpec, StructSpec, Unmatched, definitions_meant, is_pattern, matches};

pub fn entries(spec: &LibrarySpec, views: &[View<'_>]) -> Vec<Unmatched> {
    let views: Vec<&View<'_>> = views.iter().filter(|view| view.origin.library == spec.name).collect();
    let mut checker = Checker { spec, errors: Vec::new() };
    if views.is_empty() {
        return checker.errors;
    }
    for (name, entries) in spec.functions.iter() {
        checker.function(name, entries, &views);
    }
    for (name, entry) in spec.structs.iter() {
        checker.record(name, entry, &views);
    }
    checker.repeated_structs(&views);
    let hints = spec.status.iter().flat_map(|status| status.hints.keys());
    let entries = spec.functions.iter().flat_map(|(_, entries)| entries.iter());
    let hints = hints.chain(entries.flat_map(|entry| entry.hints.keys()));
    let attributes = spec.attributes.values().flat_map(|family| family.enumerators());
    for name in spec.constants.keys().chain(hints).chain(attributes) {
        checker.constant(name, &views);
    }
    for pattern in spec.about.features.values().flatten() {
        let constants = || views.iter().flat_map(|view| constant_names(&view.index));
        let all = || names(&views, |_| true).into_iter().chain(constants());
        if !all().any(|name| matches(pattern.get_ref(), name)) {
            checker.unknown(pattern, "declaration", all());
        }
    }
    let of_handles = spec.handle_types.values().flat_map(|it| it.functions().chain(it.rename.keys()));
    let of_attributes = spec.attributes.values().flat_map(|family| family.functions());
    for key in spec.about.references.keys().chain(of_handles).chain(of_attributes) {
        if views.iter().all(|view| values_meant(key.get_ref(), &view.index).is_empty()) {
            checker.unknown(key, "function", names(&views, |item| matches!(item.kind, Kind::Function(_))));
        }
    }
    let of_handles = spec.handle_types.values().map(|handle| &handle.ty).chain(spec.attributes.keys());
    for name in spec.about.device_addresses.iter().chain(&spec.about.borrows).chain(of_handles) {
        if !views.iter().any(|view| view.index.type_item(name.get_ref()).is_some()) {
            checker.unknown(name, "type", names(&views, Item::is_type));
        }
    }
    checker.errors
}

struct Checker<'a> {
    spec: &'a LibrarySpec,
    errors: Vec<Unmatched>,
}

impl Checker<'_> {
    fn push(&mut self, entry: String, error: Error) {
        self.errors.push(Unmatched { library: self.spec.name.clone(), entry, error });
    }

    fn unknown<'c>(
        &mut self,
        key: &Spanned<String>,
        what: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        let message = format!("`{key}` is no {what} in any release that the entry covers");
        let error =
            self.spec.source.error(key.span(), message).help("correct the name or the range, or remove it");
        self.push(format!("{key}, a {}", what.replace('`', "")), error.suggest(key.get_ref(), candidates));
    }

    fn function(&mut self, name: &Spanned<String>, entries: &[FunctionSpec], views: &[&View<'_>]) {
        let covering = |view: &View<'_>| {
            entries.iter().filter(|entry| entry.range().contains(view.origin.release)).count()
        };
        if let Some(view) = views.iter().find(|view| covering(view) > 1) {
            let message = format!("`{name}` has two entries for {}", view.origin.release);
            let error = self.spec.source.error(name.span(), message);
            self.push(format!("{name}, twice"), error.help("part them with `since` and `until`"));
        }
        for entry in entries {
            let claimed: Vec<&View<'_>> =
                views.iter().copied().filter(|view| entry.range().contains(view.origin.release)).collect();
            let found: Vec<&Item> =
                claimed.iter().flat_map(|view| values_meant(name.get_ref(), &view.index)).collect();
            let is_symbol = |item: &Item| matches!(item.kind, Kind::Function(_) | Kind::Variable(_));
            if !found.iter().any(|item| is_symbol(item)) {
                // An entry for releases that are not pinned claims nothing.
                if !claimed.is_empty() {
                    self.unknown(name, "function", names(&claimed, is_symbol));
                }
                continue;
            }
            let params = || {
                let signatures = found.iter().filter_map(|item| match &item.kind {
                    Kind::Function(function) => Some(&function.signature),
                    _ => None,
                });
                signatures.flat_map(|signature| &signature.params)
            };
            let gives_a_role = |key: &Spanned<String>| {
                let is_used = |param| entry.role(name.get_ref(), param).is_some_and(|(used, _)| used == key);
                params().any(is_used)
            };
            let what = if is_pattern(name.get_ref()) { "pointer parameter" } else { "parameter" };
            let param_names = || params().map(|param| param.name.as_str());
            for key in entry.params.keys().filter(|key| !gives_a_role(key)) {
                self.unknown(key, &format!("{what} of `{name}`"), param_names());
            }
            for key in entry.bounds.keys().filter(|key| param_names().all(|name| name != key.get_ref())) {
                self.unknown(key, &format!("parameter of `{name}`"), param_names());
            }
            for key in entry.types.keys().filter(|key| !gives_a_role(key)) {
                let types: Vec<String> = params().map(|param| param.ty.to_string()).collect();
                let what = format!("type of a pointer parameter of `{name}`");
                self.unknown(key, &what, types.iter().map(String::as_str));
            }
        }
    }

    fn record(&mut self, name: &Spanned<String>, entry: &StructSpec, views: &[&View<'_>]) {
        let mut members: Vec<&str> = Vec::new();
        let mut exists = false;
        for view in views {
            for item in definitions_meant(name.get_ref(), &view.index) {
                exists |= entry.skip.is_some();
                if let Kind::Record(record) = &item.kind {
                    exists = true;
                    members.extend(view.index.members(record, Target::Linux).iter().map(|it| it.name));
                }
            }
        }
        if !exists {
            return self.unknown(name, "struct or union", names(views, Item::is_type));
        }
        let fields = (entry.counted.iter().chain(&entry.filled).flat_map(|(field, count)| [field, count]))
            .chain(&entry.strings)
            .chain(&entry.bytes)
            .chain(&entry.accessors)
            .chain(entry.absent.keys())
            .chain(entry.query.iter().flat_map(|query| query.keys.keys()))
            .chain(entry.union.iter().map(|union| &union.tag))
            .chain(&entry.size_field)
            .chain(entry.version.iter().map(|version| &version.field));
        for field in fields.filter(|field| !members.contains(&field.get_ref().as_str())) {
            self.unknown(field, &format!("field of `{name}`"), members.iter().copied());
        }
    }

    /// A struct has many names, and a second entry under another would hide the first.
    fn repeated_structs(&mut self, views: &[&View<'_>]) {
        for view in views {
            let mut keys = FxHashMap::default();
            for key in self.spec.structs.keys() {
                if let Some(item) = view.index.definition_named(key.get_ref())
                    && let Some(other) = keys.insert(&item.name, key)
                {
                    let message =
                        format!("in {}, `{key}` and `{other}` are the same struct", view.origin.release);
                    let error = self.spec.source.error(key.span(), message).help("merge the two entries");
                    return self.push(format!("{key}, twice"), error);
                }
            }
        }
    }

    fn constant(&mut self, name: &Spanned<String>, views: &[&View<'_>]) {
        let has_it = |index: &Index<'_>| {
            is_pattern(name.get_ref()) && constant_names(index).any(|it| matches(name.get_ref(), it))
                || index.enumerator(name.get_ref()).is_some()
                || index.value_item(name.get_ref()).is_some_and(|item| matches!(item.kind, Kind::Constant(_)))
        };
        if !views.iter().any(|view| has_it(&view.index)) {
            self.unknown(name, "constant", views.iter().flat_map(|view| constant_names(&view.index)));
        }
    }
}

fn values_meant<'a>(key: &str, index: &Index<'a>) -> Vec<&'a Item> {
    if !is_pattern(key) {
        return Vec::from_iter(index.value_item(key));
    }
    index.library.items.iter().map(|item| &**item).filter(|item| matches(key, &item.name)).collect()
}

fn names<'a>(views: &[&View<'a>], wanted: impl Fn(&Item) -> bool) -> Vec<&'a str> {
    let items = views.iter().flat_map(|view| &view.index.library.items);
    items.filter(|item| wanted(item)).map(|item| item.name.as_str()).sorted().dedup().collect()
}

pub(super) fn constant_names<'a>(index: &Index<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    index.library.items.iter().flat_map(|item| match &item.kind {
        Kind::Enum(definition) => definition.enumerators.iter().map(|it| it.name.as_str()).collect(),
        Kind::Constant(_) => vec![item.name.as_str()],
        _ => Vec::new(),
    })
}
