//! Rules: entries whose key is a pattern of names. A declaration's own entry comes before them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::{FunctionSpec, LibrarySpec, Role, WrittenRole};
use crate::base::error::Error;
use crate::model::release::{Release, ReleaseRange};
use crate::model::{Parameter, Type};

/// Whether `key` is a pattern, which no C name is.
pub fn is_pattern(key: &str) -> bool {
    key.as_bytes().iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'{' | b'!'))
}

pub fn matches(key: &str, name: &str) -> bool {
    // Most names already differ from the pattern's plain start, which is far quicker to see.
    let (mut pattern, mut rest) = (key.as_bytes(), name.as_bytes());
    while let (
        [wanted @ (b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_'), after @ ..],
        [found, others @ ..],
    ) = (pattern, rest)
    {
        if wanted != found {
            return false;
        }
        (pattern, rest) = (after, others);
    }
    fast_glob::glob_match(key, name)
}

/// A table whose keys are C names or patterns of them.
#[derive(Debug, Deserialize)]
#[serde(from = "BTreeMap<Spanned<String>, T>")]
pub struct Entries<T> {
    named: BTreeMap<Spanned<String>, T>,
    /// The last in the file comes first, as it overrides the others.
    rules: Vec<(Spanned<String>, T)>,
}

impl<T> From<BTreeMap<Spanned<String>, T>> for Entries<T> {
    fn from(mut named: BTreeMap<Spanned<String>, T>) -> Self {
        let mut rules: Vec<(Spanned<String>, T)> =
            named.extract_if(.., |key, _| is_pattern(key.get_ref())).collect();
        rules.sort_by_key(|(key, _)| Reverse(key.span().start));
        Self { named, rules }
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        BTreeMap::new().into()
    }
}

impl<T> Entries<T> {
    /// The entries that cover `name`, with their keys, each overriding those after it.
    pub fn covering<'e>(&'e self, name: &str) -> impl Iterator<Item = (&'e Spanned<String>, &'e T)> {
        let rules = self.rules.iter().filter(move |(key, _)| matches(key.get_ref(), name));
        self.named.get_key_value(name).into_iter().chain(rules.map(|(key, entry)| (key, entry)))
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.covering(name).next().map(|(_, entry)| entry)
    }

    pub fn named(&self) -> &BTreeMap<Spanned<String>, T> {
        &self.named
    }

    pub fn rules(&self) -> &[(Spanned<String>, T)] {
        &self.rules
    }

    /// Own entries, then rules.
    pub fn iter(&self) -> impl Iterator<Item = (&Spanned<String>, &T)> {
        self.named.iter().chain(self.rules.iter().map(|(key, entry)| (key, entry)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.iter().map(|(key, _)| key)
    }
}

/// Everything that a spec says about one function: its own entry, and the rules that match it.
#[derive(Debug, Default)]
pub struct FunctionEntry<'a> {
    /// Each entry with its key. An earlier one overrides the later ones.
    layers: Vec<(&'a Spanned<String>, &'a FunctionSpec)>,
}

impl<'a> FunctionEntry<'a> {
    /// The value of the first layer that has one.
    pub fn get<T>(&self, key: impl Fn(&'a FunctionSpec) -> Option<T>) -> Option<T> {
        self.layers.iter().find_map(|(_, layer)| key(layer))
    }

    /// Like [`Self::get`], for `skip` and `sys_only`. A rule's value does not apply to a function that has its own entry.
    pub fn withheld(&self, key: impl Fn(&'a FunctionSpec) -> Option<&'a String>) -> Option<&'a String> {
        match self.layers.first() {
            Some((name, own)) if !is_pattern(name.get_ref()) => key(own),
            _ => self.get(key),
        }
    }

    /// The first of the layers' lists that is not empty.
    pub fn list<T>(&self, key: impl Fn(&'a FunctionSpec) -> &'a [T]) -> &'a [T] {
        self.get(|layer| Some(key(layer)).filter(|list| !list.is_empty())).unwrap_or_default()
    }

    /// Where in the spec errors about the function point.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.layers.first().map_or(0..0, |(key, _)| key.span())
    }

    /// The role of `param`, with the key that gives it.
    pub fn role(&self, param: &Parameter) -> Option<(&'a Spanned<String>, &'a Role)> {
        self.written_role(param).map(|(key, written)| (key, &written.role))
    }

    pub fn written_role(&self, param: &Parameter) -> Option<(&'a Spanned<String>, &'a WrittenRole)> {
        self.layers.iter().find_map(|(function, layer)| layer.role(function.get_ref(), param))
    }
}

impl FunctionSpec {
    /// A name goes before a pattern of names, and that before a type. `function` is this entry's key.
    pub fn role(&self, function: &str, param: &Parameter) -> Option<(&Spanned<String>, &WrittenRole)> {
        if !matches!(&param.ty, Type::Pointer { to, .. } if !matches!(**to, Type::Function(_))) {
            // This parameter needs no role, so patterns pass over it. A role that names both the function and the
            // parameter is meant for a handle, or is a mistake that must be reported.
            return self.params.named.get_key_value(param.name.as_str()).filter(|_| !is_pattern(function));
        }
        let by_name = self.params.covering(&param.name).next();
        by_name.or_else(|| self.types.iter().find(|(key, _)| is_spelling_of(key.get_ref(), &param.ty)))
    }
}

fn is_spelling_of(text: &str, ty: &Type) -> bool {
    text.replace(' ', "") == ty.to_string().replace(' ', "")
}

impl LibrarySpec {
    pub fn function(&self, name: &str, release: Release) -> FunctionEntry<'_> {
        let layers = self.functions.covering(name).filter_map(|(key, entries)| {
            Some((key, entries.iter().find(|entry| entry.range().contains(release))?))
        });
        FunctionEntry { layers: layers.collect() }
    }

    /// Every entry and rule for the function, whichever releases they cover.
    pub fn function_in_any_release(
        &self,
        name: &str,
    ) -> impl Iterator<Item = (&Spanned<String>, &FunctionSpec)> {
        self.functions.covering(name).flat_map(|(key, entries)| entries.iter().map(move |entry| (key, entry)))
    }

    /// The role of a parameter, unless it depends on the release.
    pub fn role_in_all_releases(&self, function: &str, param: &Parameter) -> Option<&Role> {
        let mut roles: Vec<&Role> = Vec::new();
        for (key, entry) in self.function_in_any_release(function) {
            let Some((_, role)) = entry.role(key.get_ref(), param) else { continue };
            roles.push(&role.role);
            if entry.range() == ReleaseRange::default() {
                break;
            }
        }
        roles.first().copied().filter(|first| roles.iter().all(|role| role == first))
    }

    /// A rule may not have the keys that only make sense for one particular function.
    pub(super) fn check_rules(&self) -> Vec<Error> {
        let entries = self.functions.rules.iter().flat_map(|(_, entries)| entries.iter());
        let keys = entries.flat_map(|rule| {
            [
                ("safe", rule.safe.as_ref()),
                ("rename", rule.rename.as_ref()),
                ("handwritten", rule.handwritten.as_ref()),
                ("signature", rule.signature.as_ref()),
            ]
        });
        let errors = keys.filter_map(|(key, value)| {
            let error = self.source.error(value?.span(), format!("a rule cannot have `{key}`"));
            Some(error.help("move it to each function's own entry"))
        });
        errors.collect()
    }
}
