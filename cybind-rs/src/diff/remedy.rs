//! What the generated bindings do about a breaking finding.

use super::finding::UNAFFECTED;
use super::side::Side;
use super::{Directions, Finding, Remedy, Rule};
use crate::release::Release;
use crate::skew::{self, Handling};
use crate::spec::{Abi, LibrarySpec};

/// A library, as one release has it.
pub type Pinned<'s, 'a> = (Release, &'s Side<'a>);

pub fn remedies(
    spec: &LibrarySpec,
    finding: &Finding,
    old: Pinned<'_, '_>,
    new: Pinned<'_, '_>,
) -> Directions<Remedy> {
    if !share_a_file(spec, old.0, new.0) {
        return Directions { old_code: Remedy::OtherFile, new_code: Remedy::OtherFile };
    }
    // Only the vendor's promise says that a replaced symbol outlasts its declaration.
    let replaced = if spec.about.abi == Abi::Stable { Remedy::OldSymbolKept } else { Remedy::Refuse };
    let unless_harmless = |remedy, effect: Option<&String>| match remedy {
        Remedy::Unguarded if effect.is_some_and(|effect| effect == UNAFFECTED) => Remedy::Unaffected,
        _ => remedy,
    };
    let effects = finding.effects.as_ref();
    Directions {
        old_code: unless_harmless(
            remedy(spec, finding, old.1, new.1, replaced),
            effects.map(|it| &it.old_code),
        ),
        new_code: unless_harmless(
            remedy(spec, finding, new.1, old.1, Remedy::Refuse),
            effects.map(|it| &it.new_code),
        ),
    }
}

/// Bindings never load a file of another name.
pub fn share_a_file(spec: &LibrarySpec, one: Release, other: Release) -> bool {
    let file = |release| spec.file(release).map(|file| file.linux);
    file(one) == file(other)
}

/// `replaced` is the answer for a function that the loaded release binds to another symbol.
fn remedy(
    spec: &LibrarySpec,
    finding: &Finding,
    bindings: &Side<'_>,
    loaded: &Side<'_>,
    replaced: Remedy,
) -> Remedy {
    if finding.rule == Rule::ValueChanged || finding.functions.is_empty() {
        return Remedy::Unguarded;
    }
    let is_about_symbol = matches!(finding.rule, Rule::SymbolRemoved | Rule::SymbolReplaced);
    let for_function = |name: &String| {
        let Some(function) = bindings.index.function(name) else {
            return if is_about_symbol { Remedy::Unaffected } else { Remedy::Unguarded };
        };
        if loaded.symbol(&function.symbol).is_none() {
            return if loaded.index.function(name).is_some() { replaced } else { Remedy::Refuse };
        }
        match skew::handling(spec, name, &bindings.index, &loaded.index) {
            Handling::Translate => Remedy::Translate,
            Handling::Refuse => Remedy::Refuse,
            Handling::Direct if is_about_symbol => Remedy::Unaffected,
            Handling::Direct => Remedy::Unguarded,
        }
    };
    finding.functions.iter().map(for_function).min().unwrap_or(Remedy::Unguarded)
}
