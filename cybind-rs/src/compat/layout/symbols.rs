//! The verdict on each function and variable of the old version.

use super::graph::{Call, Graph, Usage};
use super::relate::Likeness;
use super::{Declarations, Mismatch, Rule};
use crate::model::{Declared, Exports, Function, Item, Kind, Parameter, Signature, Variable};
use crate::spec::{Access, Role};

pub struct Verdict<'a> {
    pub rule: Rule,
    pub event: Event<'a>,
}

/// What happened to a name.
pub enum Event<'a> {
    /// Its symbol has other types.
    Retyped {
        old: &'a Function,
        new: &'a Function,
        mismatch: Option<Mismatch>,
    },
    VariableRetyped {
        old: &'a Variable,
        new: &'a Variable,
    },
    InlineRetyped {
        old: &'a Signature,
        new: &'a Signature,
    },
    /// It binds another symbol. `is_known` says whether the old version declares that one alike.
    Remapped {
        old: &'a Function,
        new: &'a Function,
        is_known: bool,
    },
    SymbolGone(&'a str),
    /// The header drops it, and the library still exports it.
    StillExported(&'a str),
    /// The header drops it, and the old library did not export it.
    NeverExported(&'a str),
    /// The header still declares it, and the library does not export it.
    Unexported(&'a str),
    /// Both headers declare it, and only the new library exports it.
    NowExported(&'a str),
    /// The header now defines it, in place of the library.
    MovedToHeader,
    /// The model no longer describes it.
    Unbound,
    InlineGone,
    /// Its symbol is still declared.
    NameGone(&'a str),
    AliasGone(&'a str),
    VariantAdded(&'a str),
}

struct Judge<'g, 'a> {
    graph: &'g mut Graph<'a>,
    old: &'a Declarations<'a>,
    new: &'a Declarations<'a>,
    name: &'a str,
}

/// Also enters the item's types into the graph, which must be that of `old` and `new`.
pub fn verdict<'a>(
    graph: &mut Graph<'a>,
    (old, new): (&'a Declarations<'a>, &'a Declarations<'a>),
    item: &'a Item,
) -> Option<Verdict<'a>> {
    let mut judge = Judge { graph, old, new, name: &item.name };
    match &item.kind {
        Kind::Function(function) => judge.function(function),
        Kind::Inline(signature) => judge.inline(signature),
        Kind::Variable(variable) => judge.variable(variable),
        Kind::Unbound(unbound) if unbound.what == Declared::Function => {
            let is_declared = new.declares_symbol(&item.name) || new.index.function(&item.name).is_some();
            (!is_declared).then(|| judge.removed(&item.name))
        }
        _ => None,
    }
}

impl<'a> Judge<'_, 'a> {
    fn function(&mut self, old: &'a Function) -> Option<Verdict<'a>> {
        let namesake = self.new.index.function(self.name);
        let same_symbol = namesake
            .filter(|new| new.symbol == old.symbol)
            .or_else(|| self.new.symbol(&old.symbol).map(|(_, function)| function));
        let mut verdicts = Vec::new();
        if let Some(new) = same_symbol {
            // No built program calls a symbol that its library lacks.
            let is_called = !exports(self.old).missing.contains(&old.symbol);
            let (likeness, mismatch) = self.enter_call(old, new, true);
            let likeness = if is_called { likeness } else { likeness.min(Likeness::Respelled) };
            verdicts.extend(retyped(likeness, Event::Retyped { old, new, mismatch }));
            let symbols = old.variants.values().chain([&old.symbol]);
            verdicts.extend(symbols.filter_map(|symbol| self.export_changed(symbol)));
        }
        match namesake {
            Some(new) if new.symbol != old.symbol => verdicts.push(self.remapped(old, new)),
            None if same_symbol.is_none() => verdicts.push(self.removed(&old.symbol)),
            // C code can still call a symbol by its own name.
            None if self.name != old.symbol
                && same_symbol.is_some_and(|new| !new.aliases.iter().any(|it| it == self.name)) =>
            {
                verdicts.push(Verdict { rule: Rule::NameRemoved, event: Event::NameGone(&old.symbol) });
            }
            _ => {}
        }
        if let Some(new) = same_symbol {
            let lost = old.variants.values().filter(|symbol| self.new.symbol(symbol).is_none());
            verdicts.extend(lost.map(|symbol| self.removed(symbol)));
            for alias in old.aliases.iter().filter(|alias| !new.aliases.contains(alias)) {
                if self.new.index.value_item(alias).is_none() && *alias != new.symbol {
                    verdicts.push(Verdict { rule: Rule::NameRemoved, event: Event::AliasGone(alias) });
                }
            }
            for symbol in new.variants.values().filter(|symbol| self.old.symbol(symbol).is_none()) {
                verdicts.push(Verdict { rule: Rule::FunctionAdded, event: Event::VariantAdded(symbol) });
            }
        }
        verdicts.into_iter().min_by_key(|verdict| verdict.rule)
    }

    fn enter_call(
        &mut self,
        old: &Function,
        new: &Function,
        same_symbol: bool,
    ) -> (Likeness, Option<Mismatch>) {
        let mut compared = self.graph.relate_signatures(&old.signature, &new.signature);
        let (likeness, mismatch) = (compared.likeness(), compared.mismatch.take());
        let is_linked: Vec<bool> = compared.params.iter().map(|param| !param.links.is_empty()).collect();
        let links =
            compared.into_links(|at| is_linked[at] && !self.is_input(&old.signature.params[at])).collect();
        self.graph.calls.push(Call { name: self.name, same_symbol, links });
        (likeness, mismatch)
    }

    /// Whether the spec says that the library only reads the parameter.
    fn is_input(&self, param: &Parameter) -> bool {
        let role = self.graph.spec.and_then(|spec| spec.role_in_all_releases(self.name, param));
        matches!(role, Some(Role::Data { access: Access::In, .. }))
    }

    fn remapped(&mut self, old: &'a Function, new: &'a Function) -> Verdict<'a> {
        let old_symbol_serves =
            self.new.declares_symbol(&old.symbol) || self.loss_is_harmless(&old.symbol).is_some();
        let rule = match (self.enter_call(old, new, false).0, old_symbol_serves) {
            (Likeness::Same, true) => Rule::SymbolUpgraded,
            (_, true) => Rule::SymbolRemapped,
            (_, false) => Rule::SymbolReplaced,
        };
        let is_known = self.old.symbol(&new.symbol).is_some_and(|(_, then)| {
            self.graph.relate_signatures(&then.signature, &new.signature).likeness() != Likeness::Different
        });
        Verdict { rule, event: Event::Remapped { old, new, is_known } }
    }

    /// An inline function is compiled into its caller, so no change to it reaches a built program.
    fn inline(&mut self, old: &'a Signature) -> Option<Verdict<'a>> {
        match self.new.index.value_item(self.name).map(|item| &item.kind) {
            Some(Kind::Inline(new) | Kind::Function(Function { signature: new, .. })) => {
                let is_same = self.graph.relate_signatures(old, new).likeness() == Likeness::Same;
                (!is_same).then_some(Verdict {
                    rule: Rule::InlineChanged,
                    event: Event::InlineRetyped { old, new },
                })
            }
            _ if self.new.unbound(self.name).next().is_some() => None,
            _ => Some(Verdict { rule: Rule::NameRemoved, event: Event::InlineGone }),
        }
    }

    fn variable(&mut self, old: &'a Variable) -> Option<Verdict<'a>> {
        let Some(Item { kind: Kind::Variable(new), .. }) = self.new.index.value_item(self.name) else {
            return Some(self.removed(self.name));
        };
        let mut links = Vec::new();
        let mut likeness =
            self.graph.relate(&old.ty, &new.ty, Usage::Pointed { writable: !new.constant }, &mut links);
        if old.thread_local != new.thread_local {
            likeness = Likeness::Different;
        } else if old.constant != new.constant {
            likeness = likeness.max(Likeness::Respelled);
        }
        self.graph.calls.push(Call { name: self.name, same_symbol: true, links });
        let verdicts =
            [retyped(likeness, Event::VariableRetyped { old, new }), self.export_changed(self.name)];
        verdicts.into_iter().flatten().min_by_key(|verdict| verdict.rule)
    }

    /// Why no built program notices that the new headers lack `symbol`.
    fn loss_is_harmless(&self, symbol: &'a str) -> Option<Event<'a>> {
        let (old, new) = (self.old.index.library, self.new.index.library);
        let is_kept = new.exports.kept.contains(symbol) && (new.exports.is_read || old.precedes(new));
        let was_missing = exports(self.old).missing.contains(symbol);
        is_kept
            .then_some(Event::StillExported(symbol))
            .or(was_missing.then_some(Event::NeverExported(symbol)))
    }

    /// The verdict on a symbol that both versions declare, if only one of the libraries has it.
    fn export_changed(&self, symbol: &'a str) -> Option<Verdict<'a>> {
        let (old, new) = (exports(self.old), exports(self.new));
        let (rule, event) = match (old.missing.contains(symbol), new.missing.contains(symbol)) {
            (false, true) if old.is_read => (Rule::SymbolRemoved, Event::Unexported(symbol)),
            (false, true) => (Rule::SymbolUnexported, Event::Unexported(symbol)),
            (true, false) if new.is_read => (Rule::FunctionAdded, Event::NowExported(symbol)),
            _ => return None,
        };
        Some(Verdict { rule, event })
    }

    fn removed(&self, symbol: &'a str) -> Verdict<'a> {
        let is_inline =
            matches!(self.new.index.value_item(self.name), Some(Item { kind: Kind::Inline(_), .. }));
        let (rule, event) = match self.new.unbound(self.name).min() {
            Some(Declared::Function) => (Rule::NameRemoved, Event::Unbound),
            _ if let Some(event) = self.loss_is_harmless(symbol) => (Rule::DeclarationRemoved, event),
            Some(Declared::InlineFunction | Declared::Macro) if symbol == self.name => {
                (Rule::SymbolRemoved, Event::MovedToHeader)
            }
            _ if is_inline => (Rule::SymbolRemoved, Event::MovedToHeader),
            _ => (Rule::SymbolRemoved, Event::SymbolGone(symbol)),
        };
        Verdict { rule, event }
    }
}

fn exports<'a>(side: &Declarations<'a>) -> &'a Exports {
    &side.index.library.exports
}

fn retyped(likeness: Likeness, event: Event<'_>) -> Option<Verdict<'_>> {
    match likeness {
        Likeness::Same => None,
        Likeness::Respelled => Some(Verdict { rule: Rule::SignatureRespelled, event }),
        Likeness::Different => Some(Verdict { rule: Rule::SignatureChanged, event }),
    }
}
