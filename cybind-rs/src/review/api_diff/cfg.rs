//! What `#[cfg]` asks of a user on one platform.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Token};

pub const PLATFORMS: [&str; 2] = ["linux", "windows"];

/// Conditions that must all hold, each a choice of features. Empty: always there.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gate(BTreeSet<BTreeSet<String>>);

impl Gate {
    /// `None` if no choice of features gives the item on `platform`.
    pub fn of(attributes: &[Attribute], platform: &str) -> Option<Self> {
        let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        all(conditions.filter_map(|attribute| attribute.parse_args().ok()), platform)
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0).cloned().collect())
    }

    /// The conditions that a user who meets `old` may still fail.
    pub fn beyond(&self, old: &Self) -> Vec<String> {
        let unmet = self.0.iter().filter(|choice| !old.0.iter().any(|known| known.is_subset(choice)));
        unmet.map(|choice| choice.iter().cloned().collect::<Vec<_>>().join(" or ")).collect()
    }

    fn needing(condition: String) -> Self {
        Self(BTreeSet::from([BTreeSet::from([condition])]))
    }

    fn or(&self, other: &Self) -> Self {
        Self(self.0.iter().flat_map(|left| other.0.iter().map(move |right| left | right)).collect())
    }
}

/// The attributes called `name`, with those that `cfg_attr` can give on `platform`.
pub fn attributes(written: &[Attribute], name: &str, platform: &str) -> Vec<Meta> {
    let mut found = Vec::new();
    for attribute in written {
        if attribute.path().is_ident(name) {
            found.push(attribute.meta.clone());
        } else if attribute.path().is_ident("cfg_attr") {
            let mut parts = entries(&attribute.meta).into_iter();
            if parts.next().is_some_and(|condition| evaluate(&condition, platform).is_some()) {
                found.extend(parts.filter(|part| part.path().is_ident(name)));
            }
        }
    }
    found
}

/// What stands in the brackets of `name(…)`.
pub fn entries(list: &Meta) -> Vec<Meta> {
    let parse = |list: &syn::MetaList| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    Vec::from_iter(list.require_list().and_then(parse).unwrap_or_default())
}

fn all(mut predicates: impl Iterator<Item = Meta>, platform: &str) -> Option<Gate> {
    predicates.try_fold(Gate::default(), |gate, predicate| Some(gate.and(&evaluate(&predicate, platform)?)))
}

fn evaluate(predicate: &Meta, platform: &str) -> Option<Gate> {
    let known = |holds: bool| holds.then(Gate::default);
    let unknown = || Some(Gate::needing(predicate.to_token_stream().to_string()));
    let name = predicate.path().to_token_stream().to_string();
    let family = if platform == "windows" { "windows" } else { "unix" };
    match predicate {
        Meta::Path(_) => match name.as_str() {
            "unix" | "windows" => known(name == family),
            "test" | "doc" | "doctest" | "docsrs" => None,
            _ => unknown(),
        },
        Meta::NameValue(pair) => match (name.as_str(), string(&pair.value)?) {
            ("feature", feature) => Some(Gate::needing(feature)),
            ("target_os", system) => known(system == platform),
            ("target_family", asked) => known(asked == family),
            ("target_pointer_width", bits) => known(bits == "64"),
            _ => unknown(),
        },
        Meta::List(_) => {
            let inner = entries(predicate);
            match name.as_str() {
                "any" => inner.iter().filter_map(|one| evaluate(one, platform)).reduce(|a, b| a.or(&b)),
                "not" => match all(inner.into_iter(), platform) {
                    None => known(true),
                    Some(gate) if gate.0.is_empty() => None,
                    Some(_) => unknown(),
                },
                _ => all(inner.into_iter(), platform),
            }
        }
    }
}

/// The text of a string literal.
pub fn string(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
