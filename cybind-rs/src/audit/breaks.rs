//! Picks the breaks that reach a use's calls. `compat` has judged them, and `skew` says which are guarded.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::assessment::Assessment;
use super::built::Group;
use super::facts::TargetFacts;
use super::inventory::Call;
use super::known::{Positions, Version};
use super::outcome::{Basis, Cause, Evidence, Finding, Notes, Status, quoted, quoted_list};
use super::read::Recorded;
use crate::compat::calls::{self, Handling};
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::review::layout_diff::{self, Directions, Remedy, Rule};
use crate::spec::Abi;

/// A break that reaches a call which was built for one version and meets another.
pub struct Meeting<'s> {
    built: usize,
    pub loaded: usize,
    finding: Rc<layout_diff::Finding>,
    call: &'s Call,
    pub fate: Fate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Hit,
    /// Only if the program passes that value, or counts on that name.
    Possible,
    /// `None` where the portable bindings translate or refuse it, whichever they can.
    Handled(Option<Remedy>),
}

#[derive(Default)]
pub struct Meetings<'s> {
    pub reaching: Vec<Meeting<'s>>,
    /// The items that break and that no function's types lead to.
    unreached: BTreeSet<String>,
}

/// Code that was built for one version, on the library of another.
struct Pairing<'p, 's, 'a> {
    assessment: &'p Assessment<'s, 'a>,
    built: &'a Version<'a>,
    loaded: &'a Version<'a>,
    mix: Mix<'a>,
}

pub fn findings(
    facts: &TargetFacts<'_, '_>,
    assessment: &Assessment<'_, '_>,
    notes: &mut Notes,
) -> Vec<Finding> {
    let Assessment { component, library, compared, .. } = assessment;
    let (name, library_name) = (quoted(&component.label()), &library.spec.name);
    if compared.basis == Basis::NotInstalled && !component.is_vendor {
        let functions = at_risk(assessment);
        if !functions.is_empty() {
            let functions = quoted_list(functions, 3);
            notes.note(format!(
                "{name} would meet a break in {functions} with some versions of `{library_name}`."
            ));
        }
    }
    let mut findings = Vec::new();
    for group in &assessment.built.groups {
        let Meetings { reaching, unreached } = meetings(assessment, group, &compared.positions);
        if !unreached.is_empty() && !component.is_vendor {
            notes.note(format!(
                "Whether {name} uses {} of `{library_name}` cannot be told: no function's types lead to what breaks there.",
                quoted_list(unreached, 3)
            ));
        }
        // One finding for each item, direction and fate.
        let mut stories: BTreeMap<_, Vec<&Meeting>> = BTreeMap::new();
        for meeting in &reaching {
            let key = (meeting.fate, meeting.built > meeting.loaded, &meeting.finding.item);
            stories.entry(key).or_default().push(meeting);
        }
        for story in stories.into_values() {
            findings.push(finding(
                facts,
                assessment,
                &story,
                is_certain(assessment, group, &reaching, story[0]),
            ));
        }
    }
    findings
}

/// The functions that break on some version of the major that it was built for, or of a later one.
fn at_risk<'s>(assessment: &Assessment<'s, '_>) -> BTreeSet<&'s str> {
    let major = |at: &usize| assessment.library.versions[*at].release.major;
    let built = assessment.built.positions().first().map(major);
    let likely = Positions::from_iter(
        assessment.compared.loadable.iter().filter(|at| Some(major(at)) >= built).copied(),
    );
    let reaching =
        assessment.built.groups.iter().flat_map(|group| meetings(assessment, group, &likely).reaching);
    reaching
        .filter(|meeting| meeting.fate == Fate::Hit)
        .map(|meeting| meeting.call.function.as_str())
        .collect()
}

/// Whether the item breaks whichever release it was built for, and whichever the installed library is.
fn is_certain(
    assessment: &Assessment<'_, '_>,
    group: &Group<'_>,
    all: &[Meeting<'_>],
    one: &Meeting<'_>,
) -> bool {
    let harmful = all.iter().filter(|it| it.finding.item == one.finding.item && it.fate == Fate::Hit);
    let pairs = BTreeSet::from_iter(harmful.map(|meeting| (meeting.built, meeting.loaded)));
    let (compared, versions) = (&assessment.compared, &assessment.library.versions);
    let mut builds = group.positions.iter().filter(|built| {
        compared.positions.iter().any(|loaded| versions[*loaded].file == versions[**built].file)
    });
    builds.all(|built| {
        let is_harmed = |loaded: &usize| pairs.contains(&(*built, *loaded));
        match compared.basis {
            Basis::Installed => compared.positions.iter().all(is_harmed),
            _ => compared.positions.iter().any(is_harmed),
        }
    })
}

fn finding(
    facts: &TargetFacts<'_, '_>,
    assessment: &Assessment<'_, '_>,
    story: &[&Meeting<'_>],
    is_certain: bool,
) -> Finding {
    let nearest = story.iter().copied().min_by_key(|it| it.built.abs_diff(it.loaded)).unwrap_or(story[0]);
    let functions = BTreeSet::from_iter(story.iter().map(|meeting| meeting.call.function.clone()));
    let mut cause = layout_diff::Finding {
        functions: functions.into_iter().collect(),
        ..layout_diff::Finding::clone(&nearest.finding)
    };
    cause.bindings.take_if(|_| assessment.usage.evidence != Evidence::Records);
    let effect =
        directed(&nearest.finding.effects, nearest.built < nearest.loaded).map_or("", String::as_str);
    let against = story.iter().map(|meeting| meeting.loaded).collect();
    let (status, handling) = match nearest.fate {
        Fate::Hit if is_certain => (Status::Hit, None),
        Fate::Hit | Fate::Possible => (Status::Possible, None),
        Fate::Handled(remedy) => (Status::Handled, remedy),
    };
    Finding {
        status,
        handling,
        built_for: assessment.library.releases(&story.iter().map(|meeting| meeting.built).collect()),
        ..assessment.finding(facts, Cause::Break(Box::new(cause)), &against, effect)
    }
}

/// What the calls of `group` meet in each of `against`.
pub fn meetings<'s, 'a>(
    assessment: &Assessment<'s, 'a>,
    group: &Group<'s>,
    against: &Positions,
) -> Meetings<'s> {
    let Assessment { library, usage, .. } = *assessment;
    // Names do not say which file they are looked up in, so one that has another name may be meant too.
    let may_load_any_file =
        usage.is_portable() || usage.evidence == Evidence::Dlsym && assessment.compared.other_file.is_some();
    let mut meetings = Meetings::default();
    for (&built, &loaded) in
        group.positions.iter().flat_map(|built| against.iter().map(move |it| (built, it)))
    {
        let (ours, theirs) = (&library.versions[built], &library.versions[loaded]);
        if built == loaded || ours.file != theirs.file && !may_load_any_file {
            continue;
        }
        let mix = Mix::new(library.spec, &ours.declarations.index, &theirs.declarations.index, Target::Linux);
        let pairing = Pairing { assessment, built: ours, loaded: theirs, mix };
        for finding in library.pairs.breaks(built.min(loaded), built.max(loaded)) {
            let remedy = directed(&finding.bindings, built < loaded).copied();
            let is_harmless = matches!(remedy, Some(Remedy::Unaffected | Remedy::OldSymbolKept))
                || directed(&finding.effects, built < loaded)
                    .is_some_and(|effect| effect == layout_diff::UNAFFECTED)
                || finding.platform == Some(Target::Windows);
            // New code on an old library lacks symbols, which is a matter of floors.
            if is_harmless || is_about_symbol(&finding) && built > loaded {
                continue;
            }
            if finding.functions.is_empty()
                && (usage.evidence != Evidence::Records || remedy == Some(Remedy::Unguarded))
            {
                meetings.unreached.insert(finding.item.clone());
            }
            for &call in group.calls.iter().filter(|call| pairing.reaches(&finding, call)) {
                let fate = pairing.fate(&finding, remedy, call);
                meetings.reaching.push(Meeting { built, loaded, finding: Rc::clone(&finding), call, fate });
            }
        }
    }
    meetings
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
        if is_about_symbol(finding) {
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

    fn fate(&self, finding: &layout_diff::Finding, remedy: Option<Remedy>, call: &Call) -> Fate {
        let is_known = |record: &Recorded| record.newest.is_none_or(|newest| self.loaded.pin() <= newest);
        match (call.record, remedy) {
            (Some(record), Some(remedy @ (Remedy::Translate | Remedy::Refuse)))
                if finding.rule == Rule::ValueChanged
                    && (record.is_guarded || record.is_portable)
                    && is_known(&record) =>
            {
                Fate::Handled(Some(remedy))
            }
            _ if finding.rule == Rule::ValueChanged => Fate::Possible,
            (Some(record), _) if record.is_portable && is_known(&record) => Fate::Handled(None),
            (Some(_), _) if is_about_symbol(finding) => Fate::Handled(Some(Remedy::Refuse)),
            (Some(record), _) => self
                .guard(call, record, is_known(&record))
                .map_or(Fate::Hit, |remedy| Fate::Handled(Some(remedy))),
            _ if is_about_symbol(finding) && self.assessment.usage.evidence == Evidence::Dlsym => {
                Fate::Possible
            }
            _ if self.built.file != self.loaded.file => Fate::Possible,
            _ => Fate::Hit,
        }
    }

    /// What the bindings in the binary do about a call that cannot go straight through.
    fn guard(&self, call: &Call, record: Recorded, is_known: bool) -> Option<Remedy> {
        let spec = self.assessment.library.spec;
        let (ours, theirs) = (&self.built.declarations.index, &self.loaded.declarations.index);
        let (name, function) = self.built.function(&call.symbol)?;
        if !is_known {
            // Portable bindings take a stable library that is newer than they are for their newest pin.
            let is_checked =
                if record.is_portable { spec.about.abi == Abi::PerRelease } else { record.is_guarded };
            return (is_checked && calls::refuses_unknown(spec, name, ours, function))
                .then_some(Remedy::Refuse);
        }
        match calls::handling(spec, name, ours, theirs) {
            Handling::Translate if record.is_guarded => Some(Remedy::Translate),
            Handling::Refuse if record.is_guarded => Some(Remedy::Refuse),
            _ => None,
        }
    }
}

fn is_about_symbol(finding: &layout_diff::Finding) -> bool {
    matches!(finding.rule, Rule::SymbolRemoved | Rule::SymbolReplaced)
}

fn directed<T>(both: &Option<Directions<T>>, is_old_code: bool) -> Option<&T> {
    both.as_ref().map(|both| if is_old_code { &both.old_code } else { &both.new_code })
}
