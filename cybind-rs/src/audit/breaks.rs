//! Picks the breaks that reach the calls of one binary. `compat` has judged them, and its call table says which the bindings handle.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use super::assessment::Assessment;
use super::built::Group;
use super::facts::TargetFacts;
use super::inventory::Call;
use super::known::{Positions, Version};
use super::notes::Notes;
use super::outcome::{Basis, Cause, Evidence, Finding, Status, quoted, quoted_list};
use crate::compat::calls::Caller;
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::review::layout_diff::{self, Direction, Directions, Remedy, Rule};
use crate::spec::Abi;

/// A break that reaches a call which was built for one version and is made on the library of another.
pub struct Impact<'s> {
    built: usize,
    pub loaded: usize,
    finding: Rc<layout_diff::Finding>,
    call: &'s Call,
    pub harm: Harm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Hit,
    /// Only if the program passes that value, or counts on that name.
    Possible,
    /// `None` for portable bindings from before the call table, which translated or refused the call.
    Handled(Option<Remedy>),
}

#[derive(Default)]
pub struct Impacts<'s> {
    pub reaching: Vec<Impact<'s>>,
    /// The items that break and that no function's types lead to.
    unreached: BTreeSet<String>,
}

/// Code that was built for one version, on the library of another.
struct Pairing<'p, 's, 'a> {
    assessment: &'p Assessment<'s, 'a>,
    built: &'a Version<'a>,
    loaded: &'a Version<'a>,
    /// Those of `built` and `loaded` among the library's versions.
    positions: (usize, usize),
    mix: Mix<'a>,
}

pub fn findings(
    facts: &TargetFacts<'_, '_>,
    assessment: &Assessment<'_, '_>,
    notes: &mut Notes,
) -> Vec<Finding> {
    let Assessment { component, library, compared, .. } = assessment;
    let (name, library_name) = (quoted(&component.label), &library.spec.name);
    let mut findings = Vec::new();
    for group in assessment.built.groups.iter().filter(|_| is_judged(assessment)) {
        let Impacts { reaching, unreached } = impacts(assessment, group, &compared.positions);
        if !unreached.is_empty() && !component.is_vendor() && !assessment.usage.evidence.is_weak() {
            notes.note(format!(
                "Whether {name} uses {} of `{library_name}` cannot be told: no function's types lead to what breaks there.",
                quoted_list(unreached, 3)
            ));
        }
        // One finding for each item, direction and harm.
        let mut by_item: BTreeMap<_, Vec<&Impact>> = BTreeMap::new();
        for impact in &reaching {
            let key = (impact.harm, impact.built > impact.loaded, &impact.finding.item);
            by_item.entry(key).or_default().push(impact);
        }
        for alike in by_item.into_values() {
            let is_certain = is_certain(assessment, group, &reaching, alike[0]);
            findings.push(finding(facts, assessment, &alike, is_certain));
        }
    }
    findings
}

/// Python code declares its layouts by hand, and may test the version first. So its calls are held only against a
/// version that the user names.
pub fn is_judged(assessment: &Assessment<'_, '_>) -> bool {
    !assessment.usage.evidence.is_weak() || matches!(assessment.compared.basis, Basis::Option | Basis::Driver)
}

/// The functions that break on some version of the major that it was built for, or of a later one.
pub fn at_risk<'s>(assessment: &Assessment<'s, '_>) -> BTreeSet<&'s str> {
    let major = |at: &usize| assessment.library.versions[*at].release.major;
    let built = assessment.built.positions().first().map(major);
    let likely = Positions::from_iter(
        assessment.compared.loadable.iter().filter(|at| Some(major(at)) >= built).copied(),
    );
    let reaching =
        assessment.built.groups.iter().flat_map(|group| impacts(assessment, group, &likely).reaching);
    reaching.filter(|impact| impact.harm == Harm::Hit).map(|impact| impact.call.function.as_str()).collect()
}

/// Whether the item breaks in this direction whichever release it was built for, and whichever the installed
/// library is.
fn is_certain(
    assessment: &Assessment<'_, '_>,
    group: &Group<'_>,
    all: &[Impact<'_>],
    one: &Impact<'_>,
) -> bool {
    if assessment.built.is_guess || assessment.usage.evidence.is_weak() {
        return false;
    }
    let is_alike = |it: &&Impact| {
        it.finding.item == one.finding.item && (it.built > it.loaded) == (one.built > one.loaded)
    };
    let harmful = all.iter().filter(is_alike).filter(|it| it.harm == Harm::Hit);
    let pairs = BTreeSet::from_iter(harmful.map(|impact| (impact.built, impact.loaded)));
    let (compared, versions) = (&assessment.compared, &assessment.library.versions);
    let mut builds = group.positions.iter().filter(|built| {
        compared.positions.iter().any(|loaded| versions[*loaded].file == versions[**built].file)
    });
    builds.all(|built| {
        let is_harmed = |loaded: &usize| pairs.contains(&(*built, *loaded));
        match compared.basis {
            Basis::Installed | Basis::Driver => compared.positions.iter().all(is_harmed),
            _ => compared.positions.iter().any(is_harmed),
        }
    })
}

fn finding(
    facts: &TargetFacts<'_, '_>,
    assessment: &Assessment<'_, '_>,
    alike: &[&Impact<'_>],
    is_certain: bool,
) -> Finding {
    let nearest = alike.iter().copied().min_by_key(|it| it.built.abs_diff(it.loaded)).unwrap_or(alike[0]);
    let functions = BTreeSet::from_iter(alike.iter().map(|impact| impact.call.function.clone()));
    let mut cause = layout_diff::Finding {
        functions: functions.into_iter().collect(),
        ..layout_diff::Finding::clone(&nearest.finding)
    };
    cause.bindings.take_if(|_| assessment.usage.evidence != Evidence::Records);
    let effect =
        directed(&nearest.finding.effects, nearest.built < nearest.loaded).map_or("", String::as_str);
    let against = alike.iter().map(|impact| impact.loaded).collect();
    let (status, handling) = match nearest.harm {
        Harm::Hit if is_certain => (Status::Hit, None),
        Harm::Hit | Harm::Possible => (Status::Possible, None),
        Harm::Handled(remedy) => (Status::Handled, remedy),
    };
    Finding {
        status,
        handling,
        built_for: assessment.library.releases(&alike.iter().map(|impact| impact.built).collect()),
        ..assessment.finding(facts, Cause::Break(Box::new(cause)), &against, effect)
    }
}

/// The breaks that reach the calls of `group` on each version in `against`.
pub fn impacts<'s, 'a>(
    assessment: &Assessment<'s, 'a>,
    group: &Group<'s>,
    against: &Positions,
) -> Impacts<'s> {
    let Assessment { library, usage, .. } = *assessment;
    // Names do not say which file they are looked up in, so one that has another name may be meant too.
    let is_whole_api = usage.is_whole_api();
    let may_load_any_file =
        usage.is_portable() || usage.evidence == Evidence::Dlsym && assessment.compared.other_file.is_some();
    let offered =
        assessment.required.offered.as_ref().filter(|_| assessment.compared.basis == Basis::EveryVersion);
    let is_disowned = |loaded: usize| offered.is_some_and(|offered| !offered.positions.contains(&loaded));
    let mut impacts = Impacts::default();
    if group.calls.is_empty() {
        return impacts;
    }
    for (&built, &loaded) in group.positions.iter().cartesian_product(against) {
        let (ours, theirs) = (&library.versions[built], &library.versions[loaded]);
        if built == loaded || ours.file != theirs.file && !may_load_any_file {
            continue;
        }
        let mix = Mix::new(library.spec, &ours.declarations.index, &theirs.declarations.index, Target::Linux);
        let pairing = Pairing { assessment, built: ours, loaded: theirs, positions: (built, loaded), mix };
        for finding in library.pairs.breaks(built.min(loaded), built.max(loaded)) {
            let remedy = directed(&finding.bindings, built < loaded).copied();
            let is_harmless = matches!(remedy, Some(Remedy::Unaffected | Remedy::OldSymbolKept))
                || directed(&finding.effects, built < loaded)
                    .is_some_and(|effect| effect == layout_diff::UNAFFECTED)
                || finding.platform == Some(Target::Windows);
            // New code on an old library lacks symbols, which is a matter of floors. A table of every function
            // must already cope with names that a library lacks.
            if is_harmless || finding.is_about_symbol() && (built > loaded || is_whole_api) {
                continue;
            }
            // Nothing shows that the program passes the value, and its requirements disown this version.
            if finding.rule == Rule::ValueChanged && is_disowned(loaded) {
                continue;
            }
            let is_checked = |call: &&Call| {
                call.record.is_some_and(|record| record.has_table || remedy == Some(Remedy::Translate))
            };
            if finding.functions.is_empty()
                && (remedy == Some(Remedy::Unguarded) || !group.calls.iter().all(is_checked))
            {
                impacts.unreached.insert(finding.item.clone());
            }
            for &call in group.calls.iter().filter(|call| pairing.reaches(&finding, call)) {
                let Some(harm) = pairing.harm(&finding, call) else { continue };
                impacts.reaching.push(Impact { built, loaded, finding: Rc::clone(&finding), call, harm });
            }
        }
    }
    impacts
}

impl Pairing<'_, '_, '_> {
    fn reaches(&self, finding: &layout_diff::Finding, call: &Call) -> bool {
        let Self { built, loaded, .. } = *self;
        // A name that is looked up may be the documented one, and mean the symbol that it then had.
        let by_name =
            || built.declarations.index.function(&call.symbol).map(|function| function.symbol.as_str());
        let Some(symbol) = built.declares(&call.symbol).then_some(call.symbol.as_str()).or_else(by_name)
        else {
            return false;
        };
        let (ours, theirs) = (built.function(symbol), loaded.function(symbol));
        let names = [ours, theirs].into_iter().flatten().map(|(name, _)| name).chain([symbol]);
        if !names.into_iter().any(|name| finding.functions.iter().any(|reached| reached == name)) {
            return false;
        }
        if finding.is_about_symbol() {
            // An installed library shows whether it still has the symbol, and `lacks` tells an import if not.
            let (copies, usage) = (&self.assessment.compared.copies, self.assessment.usage);
            let is_settled = !copies.is_empty()
                && (usage.evidence == Evidence::Imports && usage.file.is_some()
                    || copies.iter().all(|copy| copy.installed.exports.has(symbol, None)));
            return !loaded.declares(symbol) && !call.is_optional && !is_settled;
        }
        match (ours, theirs) {
            (Some((_, ours)), Some((_, theirs))) if finding.rule != Rule::ValueChanged => {
                !self.mix.agree_on_call(&ours.signature, &theirs.signature)
            }
            _ => loaded.declares(symbol),
        }
    }

    /// `None` if the bindings in the binary are known not to be hurt.
    fn harm(&self, finding: &layout_diff::Finding, call: &Call) -> Option<Harm> {
        let unhandled = match call.record {
            _ if finding.rule == Rule::ValueChanged => Harm::Possible,
            Some(_) if finding.is_about_symbol() => Harm::Handled(Some(Remedy::Refuse)),
            Some(_) => Harm::Hit,
            None if finding.is_about_symbol() && self.assessment.usage.evidence == Evidence::Dlsym => {
                Harm::Possible
            }
            None if self.built.file != self.loaded.file => Harm::Possible,
            None => Harm::Hit,
        };
        let table = self.assessment.library.pairs.table;
        let Some((record, row)) = call.record.zip(table.row(&call.symbol, self.built.release)) else {
            return Some(unhandled);
        };
        if record.newest.is_some_and(|newest| newest < self.loaded.pin()) {
            // The bindings do not know this library, so only the guard against unknown versions helps.
            let is_checked = record.is_guarded
                && (record.has_table || !record.is_portable || table.spec.about.abi == Abi::PerRelease);
            return Some(if is_checked && row.writes.is_some() {
                Harm::Handled(Some(Remedy::Refuse))
            } else {
                unhandled
            });
        }
        // Bindings from before the table checked only some calls, and renumbered only ids.
        let is_checked = record.has_table
            || (record.is_guarded || record.is_portable)
                && (finding.rule != Rule::ValueChanged || row.carries(&finding.item).is_some());
        let caller = if record.is_portable { Caller::Portable } else { Caller::Release };
        match Direction::new(table, self.positions.0, self.positions.1, caller).for_call(finding, row) {
            _ if !is_checked => Some(unhandled),
            _ if !record.has_table && record.is_portable => Some(Harm::Handled(None)),
            remedy @ (Remedy::Translate | Remedy::Refuse) => Some(Harm::Handled(Some(remedy))),
            Remedy::Unaffected | Remedy::OldSymbolKept => None,
            Remedy::Unguarded | Remedy::OtherFile => Some(unhandled),
        }
    }
}

fn directed<T>(both: &Option<Directions<T>>, is_old_code: bool) -> Option<&T> {
    both.as_ref().map(|both| if is_old_code { &both.old_code } else { &both.new_code })
}
