//! The keys of the feature `handles`: `[handles]`, `[handle.NAME]` and `[attributes.ENUM]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::{LibrarySpec, Specs};
use crate::base::error::Error;

/// Names that the generated code, or every library's module, already uses for a type.
const TAKEN: [&str; 14] = [
    "Arc",
    "Attribute",
    "CStr",
    "CString",
    "Error",
    "Kept",
    "Option",
    "Owner",
    "Result",
    "Retained",
    "Self",
    "Storage",
    "Vec",
    "Writable",
];

/// What all the handles of a library share.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct HandlesSpec {
    /// The function that must succeed once before any handle is made.
    pub start: Option<Spanned<String>>,
    /// Handwritten modules that add to the generated types.
    pub templates: Vec<Spanned<String>>,
}

/// One Rust type that stands for a C handle.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandleSpec {
    #[serde(rename = "type")]
    pub ty: Spanned<String>,
    /// The first paragraph of the type's docs.
    pub about: String,
    /// The C function of each constructor, by the constructor's name.
    #[serde(default)]
    pub create: BTreeMap<Spanned<String>, Spanned<String>>,
    /// The constructors' functions whose `safety` text asks only what the handle types guarantee.
    #[serde(default)]
    pub meets_safety_of: Vec<Spanned<String>>,
    pub destroy: Option<Spanned<String>>,
    /// Why dropping the handle destroys nothing.
    pub permanent: Option<String>,
    pub parent: Option<Spanned<String>>,
    #[serde(default)]
    pub threads: Threads,
    /// Names or patterns of the functions that become methods which take `&self`.
    #[serde(default)]
    pub methods: Vec<Spanned<String>>,
    /// The same for methods that take `&mut self`.
    #[serde(default)]
    pub changes: Vec<Spanned<String>>,
    /// The words that a method drops from its wrapper's name. `None` stands for the type's name.
    pub words: Option<Vec<String>>,
    /// The names of methods, by C function.
    #[serde(default)]
    pub rename: BTreeMap<Spanned<String>, Spanned<String>>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threads {
    /// Neither `Send` nor `Sync`.
    #[default]
    Local,
    Send,
    /// `Send` and `Sync`.
    Shared,
}

/// The enumerators of one enum, each of which selects a value behind a `void *`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct AttributesSpec {
    pub get: Option<Spanned<String>>,
    pub set: Option<Spanned<String>>,
    /// Why `get` is safe with any address.
    pub safe: Option<Spanned<String>>,
    /// Conditions for the callers of the functions that are no methods.
    pub safety: Option<String>,
    read_only: AttributeTypes,
    writable: AttributeTypes,
    retained: AttributeTypes,
}

/// The C type of each attribute's value, by its enumerator.
type AttributeTypes = BTreeMap<Spanned<String>, Spanned<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttributeAccess {
    ReadOnly,
    Writable,
    /// The library keeps the value and later follows it.
    Retained,
}

impl HandleSpec {
    /// The names and patterns of all the functions that the entry mentions.
    pub fn functions(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.create
            .values()
            .chain(&self.meets_safety_of)
            .chain(&self.destroy)
            .chain(&self.methods)
            .chain(&self.changes)
    }
}

impl AttributesSpec {
    pub fn functions(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.get.iter().chain(&self.set)
    }

    pub fn enumerators(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.tables().into_iter().flat_map(|(_, table)| table.keys())
    }

    /// The access and the C type of an attribute, if it has an entry.
    pub fn entry(&self, enumerator: &str) -> Option<(AttributeAccess, &Spanned<String>)> {
        self.tables().into_iter().find_map(|(access, table)| Some((access, table.get(enumerator)?)))
    }

    fn tables(&self) -> [(AttributeAccess, &AttributeTypes); 3] {
        [
            (AttributeAccess::Retained, &self.retained),
            (AttributeAccess::ReadOnly, &self.read_only),
            (AttributeAccess::Writable, &self.writable),
        ]
    }
}

impl LibrarySpec {
    /// Whether the feature `handles` adds anything to the library's portable module.
    pub fn has_handles(&self) -> bool {
        !(self.handle_types.is_empty() && self.attributes.is_empty())
    }
}

/// The mistakes that show without any header.
pub(super) fn check(specs: &Specs, spec: &LibrarySpec) -> Vec<Error> {
    let at = |key: &Spanned<String>, message: String| spec.source.error(key.span(), message);
    let mut errors = Vec::new();
    if let Some(first) = spec.handle_types.keys().chain(spec.attributes.keys()).next()
        && (spec.portable.skip.is_some() || specs.portable_base(spec).is_none())
    {
        let error =
            at(first, format!("`{first}` belongs to the portable module, and `{}` has none", spec.name));
        errors.push(error.help(
            "name a base with `portable = \"RELEASE\"` in specs/project.toml, or with `series.portable`",
        ));
    }
    for (name, handle) in &spec.handle_types {
        let text = name.get_ref().as_str();
        let is_camel_case = text.starts_with(|first: char| first.is_ascii_uppercase())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric());
        if !is_camel_case || TAKEN.contains(&text) {
            let help = format!("write it in CamelCase, and avoid {}", TAKEN.join(", "));
            errors.push(at(name, format!("`{name}` cannot name a handle's type")).help(help));
        }
        let needs_an_owner = handle.destroy.iter().chain(&handle.parent).chain(&handle.changes).next();
        if let Some(key) = needs_an_owner.filter(|_| handle.permanent.is_some()) {
            let error = at(key, format!("`{name}` is permanent, so its values are copies that own nothing"));
            errors.push(error.help("remove `permanent`, or else `destroy`, `parent` and `changes`"));
        }
        if let Some(parent) = &handle.parent {
            let parent_of = |child: &&Spanned<String>| spec.handle_types.get(*child)?.parent.as_ref();
            let mut ancestors = std::iter::successors(Some(parent), parent_of).take(spec.handle_types.len());
            if !spec.handle_types.contains_key(parent) {
                let known = spec.handle_types.keys().map(|name| name.get_ref().as_str());
                errors.push(
                    at(parent, format!("there is no `[handle.{parent}]`")).suggest(parent.get_ref(), known),
                );
            } else if ancestors.any(|ancestor| ancestor == name) {
                errors.push(at(parent, format!("`{name}` is its own ancestor")).help("remove one `parent`"));
            }
        }
    }
    for (name, attributes) in &spec.attributes {
        if attributes.functions().next().is_none() {
            errors.push(at(name, format!("`{name}` names no function")).help("add `get` or `set`"));
        }
        let is_repeated =
            |key: &&Spanned<String>| attributes.enumerators().filter(|other| other == key).count() > 1;
        errors.extend(attributes.enumerators().find(is_repeated).map(|key| {
            at(key, format!("`{key}` has two entries"))
                .help("keep it in one of `read_only`, `writable` and `retained`")
        }));
    }
    errors
}
