//! How the bindings of each release fare on the library of each other release, and of each patch that differs.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::pairs::Comparer;
use super::{Directions, Finding, Remedy, Rule, Step};
use crate::base::parallel;
use crate::compat::calls::{CallTable, Caller, Outcome, Row, Version};
use crate::model::Target;
use crate::model::release::Release;

pub struct Matrix {
    pub library: String,
    /// The releases that have the library, oldest first.
    pub releases: Vec<Release>,
    /// Those of their patches whose ABI differs from the pin's. They have a library, and no bindings.
    pub patches: Vec<Release>,
    pub crossings: Vec<Crossing>,
    /// For each version whose library lacks symbols that its headers declare, those symbols.
    pub unexported: Vec<(Release, Vec<String>)>,
}

/// Two versions, which may be the same one.
pub struct Crossing {
    pub old: Release,
    pub new: Release,
    /// If not, neither's bindings load the other's library, and nothing is compared.
    pub share_a_file: bool,
    pub breaking: Vec<Break>,
    /// The same in full, for two versions of one release. The gate needs those.
    pub patch_findings: Vec<Finding>,
    /// The functions and enumerators that the call table refuses. The cause need not be a breaking finding.
    pub refused: Directions<Vec<String>>,
}

/// What a matrix shows of a breaking finding. Whole findings for every pair of versions would fill the memory.
pub struct Break {
    pub rule: Rule,
    pub item: Box<str>,
    pub bindings: Option<Directions<Remedy>>,
}

pub fn matrix(table: &CallTable, steps: &[Step]) -> Matrix {
    let (versions, name, pairs) = (&table.versions, &table.spec.name, Comparer::new(table));
    for step in steps {
        if let Some(old) = table.position(step.old).filter(|old| table.position(step.new) == Some(old + 1)) {
            pairs.know_step(old, step.comparison.findings.iter().filter(|finding| finding.library == *name));
        }
    }
    let guarded: Vec<&Row> = table.rows.iter().filter(|row| !row.is_plain()).collect();
    let suffixed: Vec<&Row> = table.rows.iter().filter(|row| row.symbol != row.name).collect();
    let refused = |bindings: usize, loaded: usize| {
        let own = guarded.iter().filter(|row| row.releases.contains(&versions[bindings].release));
        let names = own.flat_map(|row| match table.outcome(row, loaded, Caller::Release) {
            Outcome::Refuse(_) => vec![row.name.clone()],
            Outcome::Adapt(Some(adaptation)) => {
                // Releases that share a revision need not all have the refused name.
                let has = |name: &&String| {
                    row.carries(name).is_some()
                        || versions[bindings].index().integer(name, Target::Linux).is_some()
                };
                adaptation.effects.refused.iter().filter(has).cloned().collect()
            }
            _ => Vec::new(),
        });
        // The library has the function, but only under an older symbol, which the bindings no longer know.
        let is_too_new = |row: &&&Row| {
            let theirs = versions[loaded].index().function(&row.name);
            row.releases.contains(&versions[bindings].release)
                && theirs.is_some_and(|it| !versions[bindings].declarations.declares_symbol(&it.symbol))
                && matches!(table.outcome(row, loaded, Caller::Release), Outcome::Absent)
        };
        let too_new = suffixed.iter().filter(is_too_new).map(|row| row.name.clone());
        Vec::from_iter(BTreeSet::from_iter(names.chain(too_new)))
    };
    let crossing = |old: usize, new: usize| {
        let (older, newer) = (&versions[old], &versions[new]);
        let share_a_file = older.file == newer.file;
        let findings = if share_a_file { pairs.compare(old, new) } else { Vec::new() };
        let shown =
            |it: &Finding| Break { rule: it.rule, item: it.item.as_str().into(), bindings: it.bindings };
        let is_one_release = older.release.without_patch() == newer.release.without_patch();
        Crossing {
            old: older.release,
            new: newer.release,
            share_a_file,
            breaking: findings.iter().map(shown).collect(),
            patch_findings: if is_one_release { findings } else { Vec::new() },
            refused: Directions { old_code: refused(old, new), new_code: refused(new, old) },
        }
    };
    let row = |old: usize| {
        let has_bindings = |new: &usize| versions[old].is_pinned || versions[*new].is_pinned;
        Vec::from_iter((old..versions.len()).filter(has_bindings).map(|new| crossing(old, new)))
    };
    let crossings = parallel::map(0..versions.len(), row).into_iter().flatten().collect();
    let (pins, patches): (Vec<&Version>, _) = versions.iter().partition(|version| version.is_pinned);
    let [releases, patches] = [pins, patches].map(|all| all.iter().map(|version| version.release).collect());
    let unexported = versions.iter().filter_map(|version| {
        let library = version.index().library;
        let declared = LazyCell::new(|| library.declared_symbols());
        let missing = library.exports.missing.iter().filter(|it| declared.contains(it.as_str()));
        Some((version.release, Vec::from_iter(missing.cloned()))).filter(|(_, symbols)| !symbols.is_empty())
    });
    Matrix { library: name.clone(), releases, patches, crossings, unexported: unexported.collect() }
}
