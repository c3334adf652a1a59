//! Reads in the call table what the generated bindings do about a finding.

use std::cell::OnceCell;

use super::{Directions, Finding, Remedy, Rule};
use crate::compat::calls::{CallTable, Caller, Outcome, Row, Version};
use crate::compat::layout::{Mix, constants};
use crate::model::{Kind, Target, Type};

/// The bindings of one version on the library of another. Both are positions in the table.
pub struct Direction<'t, 'a> {
    table: &'t CallTable<'a>,
    bindings: usize,
    loaded: usize,
    caller: Caller,
    /// One for each platform.
    mixes: OnceCell<Vec<Mix<'t>>>,
}

/// Fills in `bindings` for each breaking finding, and for any other finding that the bindings act on.
pub fn add_remedies(table: &CallTable, (old, new): (usize, usize), caller: Caller, findings: &mut [Finding]) {
    let never_meet = caller == Caller::Release && table.versions[old].file != table.versions[new].file;
    let directions = [Direction::new(table, old, new, caller), Direction::new(table, new, old, caller)];
    for finding in findings {
        let [old_code, new_code] = match (finding.is_breaking(), never_meet) {
            (true, true) => [Remedy::OtherFile; 2],
            (true, false) => directions.each_ref().map(|it| it.remedy(finding).unwrap_or(Remedy::Unguarded)),
            (false, false) if !finding.fields.is_empty() && !finding.functions.is_empty() => {
                directions.each_ref().map(|it| it.remedy(finding).unwrap_or(Remedy::Unaffected))
            }
            (false, _) => continue,
        };
        if finding.is_breaking() || [old_code, new_code] != [Remedy::Unaffected; 2] {
            finding.bindings = Some(Directions { old_code, new_code });
        }
    }
}

impl<'t, 'a: 't> Direction<'t, 'a> {
    pub fn new(table: &'t CallTable<'a>, bindings: usize, loaded: usize, caller: Caller) -> Self {
        Self { table, bindings, loaded, caller, mixes: OnceCell::new() }
    }

    /// The least reassuring answer of any call. `None` if no call is known to pass the item.
    fn remedy(&self, finding: &Finding) -> Option<Remedy> {
        if self.is_harmless(finding) {
            return Some(Remedy::Unaffected);
        }
        let remedies = self.rows(finding).into_iter().map(|row| self.for_call(finding, row));
        remedies.min().or(finding.is_about_symbol().then_some(Remedy::Unaffected))
    }

    /// What one call, which `finding` concerns, does about it.
    pub fn for_call(&self, finding: &Finding, row: &Row) -> Remedy {
        let is_kept = !self.sides()[1].declarations.declares_symbol(&row.symbol);
        let carried = row.carries(&finding.item);
        match self.table.outcome(row, self.loaded, self.caller) {
            Outcome::Refuse(_) => Remedy::Refuse,
            Outcome::Absent if finding.is_about_symbol() => Remedy::Refuse,
            Outcome::Absent => Remedy::Unaffected,
            Outcome::Redirect | Outcome::Adapt(None) => Remedy::Translate,
            _ if finding.is_about_symbol() && is_kept && self.caller == Caller::Release => {
                Remedy::OldSymbolKept
            }
            Outcome::Direct if finding.is_about_symbol() && is_kept => Remedy::OldSymbolKept,
            _ if finding.is_about_symbol() && !is_kept => Remedy::Unaffected,
            Outcome::Direct if self.table.is_unchecked(row, self.loaded, self.caller) => Remedy::Unguarded,
            Outcome::Direct if finding.rule == Rule::ValueChanged => Remedy::Unguarded,
            Outcome::Direct => Remedy::Unaffected,
            Outcome::Adapt(Some(adaptation)) => {
                match adaptation.effects.refused.contains(carried.unwrap_or(&finding.item)) {
                    true => Remedy::Refuse,
                    // The adapter only refuses other records.
                    false if carried.is_some() && !adaptation.renumbers_ids() => Remedy::Unaffected,
                    false => Remedy::Translate,
                }
            }
        }
    }

    /// The bindings' calls that pass the item of `finding`.
    fn rows(&self, finding: &Finding) -> Vec<&'t Row> {
        let [ours, theirs] = self.sides();
        let mut names: Vec<&str> = finding.functions.iter().map(String::as_str).collect();
        let mut rows: Vec<&Row> = self.table.carriers(&finding.item, ours.release).collect();
        if names.is_empty() && rows.is_empty() {
            names = users_of(ours, &finding.item);
        }
        for name in names {
            // The bindings may know the symbol by another name than the library does.
            let by_symbol = || Some(ours.declarations.symbol(&theirs.index().function(name)?.symbol)?.1);
            let symbols: Vec<&str> = match ours.index().function(name).or_else(by_symbol) {
                Some(function) => {
                    function.variants.values().chain([&function.symbol]).map(String::as_str).collect()
                }
                None => vec![name],
            };
            rows.extend(symbols.into_iter().filter_map(|symbol| self.table.row(symbol, ours.release)));
        }
        rows
    }

    /// Whether the item means the same in this direction, so that no call need do anything about it.
    fn is_harmless(&self, finding: &Finding) -> bool {
        let (spec, name, sides) = (self.table.spec, finding.item.as_str(), self.sides());
        if finding.rule == Rule::ValueChanged {
            let [ours, theirs] =
                sides.map(|side| Some(spec.corrected(name, side.index().integer(name, Target::Linux)?)));
            return ours.is_some() && ours == theirs && finding.platform.is_none();
        }
        let mix = |&target: &Target| Mix::new(spec, sides[0].index(), sides[1].index(), target);
        let ty = Type::Named(finding.item.clone());
        let mixes = || self.mixes.get_or_init(|| spec.about.platforms.iter().map(mix).collect());
        finding.rule != Rule::RecordSuperseded
            && finding.functions != [name]
            && sides.iter().all(|side| side.index().type_item(name).is_some())
            && mixes().iter().all(|mix| mix.agree(&ty, &ty))
    }

    fn sides(&self) -> [&'t Version<'t>; 2] {
        [&self.table.versions[self.bindings], &self.table.versions[self.loaded]]
    }
}

/// The functions and variables whose types lead to the type `name`, or to the enum of the constant `name`.
fn users_of<'t>(version: &'t Version<'t>, name: &str) -> Vec<&'t str> {
    let index = version.index();
    let constant = constants::look_up(index, name, Target::Linux);
    let of_constant = constant.and_then(|it| it.ty.map_or(Some(it.item), |ty| index.definition(ty)));
    let Some(wanted) =
        index.type_item(name).or(of_constant.filter(|item| matches!(item.kind, Kind::Enum(_))))
    else {
        return Vec::new();
    };
    let users = version.declarations.items().filter(|item| match &item.kind {
        Kind::Function(function) => {
            index.reached_from(function.signature.types()).iter().any(|it| it.name == wanted.name)
        }
        Kind::Variable(variable) => {
            index.reached_from([&variable.ty]).iter().any(|it| it.name == wanted.name)
        }
        _ => false,
    });
    users.map(|item| item.name.as_str()).collect()
}
