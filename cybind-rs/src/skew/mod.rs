//! Decides what bindings of one release do when they meet the library of another.
//!
//! `compat` finds whether two releases agree, `translate` maps an output struct between two that
//! do not, and `tables` does both for every pair of distinct layouts in a project.

mod claims;
mod declarations;
mod headers;
mod plain;
mod probe;
mod records;
mod tables;
#[cfg(test)]
mod tests;
mod translate;
mod versions;
mod writes;

pub use plain::{Plain, PlainSignature};
pub use probe::{Answer, Probe, Success};
pub use records::StructFields;
pub use tables::{Action, FileTables, Guard, Plans, plan};
pub use translate::Translation;

use crate::compat::{Fit, Mismatch, Mix};
use crate::model::{Function, Index, Kind, PerTarget, Target};
use crate::spec::{Abi, Access, LibrarySpec, Role};

/// What a function's slot gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handling {
    /// The library's symbol.
    Direct,
    /// An adapter that copies an output struct between the two layouts.
    Translate,
    /// Nothing: the call fails with an error.
    Refuse,
}

/// Whether any function of the library is guarded.
pub fn is_guarded(spec: &LibrarySpec) -> bool {
    spec.about.abi == Abi::PerRelease
        || spec.functions.iter().flat_map(|(_, entries)| entries.iter()).any(|entry| entry.guard)
}

/// What `function`, a documented name in `bindings`, does on the library that `loaded` describes.
/// Both are taken to bind the same file.
pub fn handling(spec: &LibrarySpec, function: &str, bindings: &Index, loaded: &Index) -> Handling {
    let Some(ours) = bindings.function(function).filter(|_| guards(spec, function)) else {
        return Handling::Direct;
    };
    let theirs = (loaded.function(function).filter(|theirs| theirs.symbol == ours.symbol)).or_else(|| {
        loaded.library.items.iter().find_map(|item| match &item.kind {
            Kind::Function(theirs) if theirs.symbol == ours.symbol => Some(theirs),
            _ => None,
        })
    });
    match decide(spec, function, (bindings, ours), theirs.map(|theirs| (loaded, theirs))) {
        None => Handling::Direct,
        Some(Action::Adapt { .. }) => Handling::Translate,
        Some(Action::Refuse(_) | Action::Undeclared) => Handling::Refuse,
    }
}

/// Whether the spec guards `function`, a documented name.
pub fn guards(spec: &LibrarySpec, function: &str) -> bool {
    spec.about.abi == Abi::PerRelease || spec.function_in_any_release(function).any(|(_, entry)| entry.guard)
}

/// `None` if the symbol itself will do. `loaded` is `None` if that release does not declare it.
fn decide(
    spec: &LibrarySpec,
    name: &str,
    (bindings, ours): (&Index, &Function),
    loaded: Option<(&Index, &Function)>,
) -> Option<Action> {
    let Some((loaded, theirs)) = loaded else {
        return Some(Action::Undeclared);
    };
    adaptation(spec, name, (bindings, ours), (loaded, theirs)).unwrap_or_else(|why| Some(Action::Refuse(why)))
}

fn adaptation(
    spec: &LibrarySpec,
    name: &str,
    (bindings, ours): (&Index, &Function),
    (loaded, theirs): (&Index, &Function),
) -> Result<Option<Action>, String> {
    let (ours, theirs) = (&ours.signature, &theirs.signature);
    let first = spec.about.platforms.first().copied().unwrap_or(Target::Linux);
    let mix = |target| {
        Mix::new(spec, bindings, loaded, if spec.about.platforms.contains(&target) { target } else { first })
    };
    let (linux, windows) = (mix(Target::Linux), mix(Target::Windows));
    let fits = [linux.call(ours, theirs).map_err(refusal)?, windows.call(ours, theirs).map_err(refusal)?];

    let mut outputs = Vec::new();
    for (position, (our, their)) in ours.params.iter().zip(&theirs.params).enumerate() {
        let differs =
            |why: &str| format!("`{}` differs in the library, and {why}", our.ty.declare(&our.name));
        if fits.iter().all(|fits| fits[position] == Fit::Whole) {
            continue;
        }
        if !matches!(
            spec.role_in_all_releases(name, our),
            Some(Role::Data { access: Access::Out, length: None, .. })
        ) {
            return Err(differs("only a single output struct can be translated"));
        }
        let on = |mix| translate::output(spec, mix, &our.ty, &their.ty).map_err(|why| differs(&why));
        outputs.push((position, PerTarget::new(on(&linux)?, on(&windows)?)));
    }
    if outputs.is_empty() {
        return Ok(None);
    }
    let signature = PlainSignature::of(bindings, ours)
        .ok_or("an output differs in the library, and no adapter can have this function's signature")?;
    Ok(Some(Action::Adapt { signature, outputs }))
}

fn refusal(mismatch: Mismatch) -> String {
    let difference = match mismatch {
        Mismatch::Parameters => "takes other parameters".to_owned(),
        Mismatch::Convention => "has another calling convention".to_owned(),
        Mismatch::Moved(name) => format!("takes `{name}` in another position"),
        Mismatch::Registers(ty) => format!("passes `{ty}` in other registers"),
        Mismatch::Result => "returns another type".to_owned(),
    };
    format!("the library's function {difference}")
}
