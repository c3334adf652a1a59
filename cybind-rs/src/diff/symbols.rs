//! The verdict on each function and variable of the old side.

use super::finding::UNAFFECTED;
use super::graph::{Call, Graph, Likeness, Usage};
use super::{Finding, Rule, Sides};
use crate::model::{Declared, Function, Item, Kind, Variable};

/// Also enters the item's types into the graph.
pub fn compare<'a>(graph: &mut Graph<'a>, item: &'a Item) -> Option<Finding> {
    let mut finding = match &item.kind {
        Kind::Function(function) => compare_function(graph, &item.name, function),
        Kind::Variable(variable) => compare_variable(graph, &item.name, variable),
        Kind::Unbound(unbound) if matches!(unbound.what, Declared::Function | Declared::Variable) => {
            let declared =
                graph.new.index.value_item(&item.name).is_some() || graph.new.is_unbound(&item.name);
            (!declared).then(|| removed(graph, &item.name, &item.name))
        }
        _ => None,
    }?;
    finding.functions = vec![item.name.clone()];
    Some(finding)
}

fn compare_function<'a>(graph: &mut Graph<'a>, name: &'a str, old: &'a Function) -> Option<Finding> {
    let namesake = graph.new.index.function(name);
    let same_symbol = namesake
        .filter(|new| new.symbol == old.symbol)
        .or_else(|| graph.new.symbol(&old.symbol).map(|(_, function)| function));
    let prototypes = |new: &Function| {
        Some(Sides { old: old.signature.prototype(&old.symbol), new: new.signature.prototype(&new.symbol) })
    };
    let mut relate = |new: &Function, same_symbol| {
        let mut links = Vec::new();
        let likeness = graph.relate_signatures(&old.signature, &new.signature, &mut links);
        graph.calls.push(Call { name, same_symbol, links });
        if same_symbol && swaps_parameters(old, new) { Likeness::Different } else { likeness }
    };

    let mut verdicts = Vec::new();
    if let Some(new) = same_symbol {
        let finding = signature_finding(name, relate(new, true));
        verdicts.extend(finding.map(|finding| Finding { declaration: prototypes(new), ..finding }));
    }
    match namesake {
        Some(new) if new.symbol != old.symbol => {
            let likeness = relate(new, false);
            let finding = remapped(graph, name, old, new, likeness);
            verdicts.push(Finding { declaration: prototypes(new), ..finding });
        }
        None if same_symbol.is_none() => verdicts.push(removed(graph, name, &old.symbol)),
        // C code can still call a symbol by its own name.
        None if name != old.symbol
            && same_symbol.is_some_and(|new| !new.aliases.iter().any(|it| it == name)) =>
        {
            let summary = format!("the name is gone; `{}` is still declared", old.symbol);
            verdicts.push(Finding::new(Rule::NameRemoved, name, summary));
        }
        _ => {}
    }
    if let Some(new) = same_symbol {
        let lost = old.variants.values().filter(|symbol| graph.new.symbol(symbol).is_none());
        verdicts.extend(lost.map(|symbol| removed(graph, name, symbol)));
        for alias in old.aliases.iter().filter(|alias| !new.aliases.contains(alias)) {
            if graph.new.index.value_item(alias).is_none() && *alias != new.symbol {
                verdicts.push(Finding::new(Rule::NameRemoved, name, format!("its alias `{alias}` is gone")));
            }
        }
        for symbol in new.variants.values().filter(|symbol| graph.old.symbol(symbol).is_none()) {
            verdicts.push(Finding::new(Rule::FunctionAdded, name, format!("new variant `{symbol}`")));
        }
    }
    verdicts.into_iter().min_by_key(|finding| finding.rule)
}

/// Two parameters of one type that trade places leave the types as they were.
fn swaps_parameters(old: &Function, new: &Function) -> bool {
    let (old, new) = (&old.signature.params, &new.signature.params);
    let pairs = || old.iter().zip(new).map(|(old, new)| (&old.name, &new.name));
    pairs().any(|(was, is)| {
        was != is && !was.is_empty() && !is.is_empty() && pairs().any(|pair| pair == (is, was))
    })
}

fn compare_variable<'a>(graph: &mut Graph<'a>, name: &'a str, old: &'a Variable) -> Option<Finding> {
    let Some(Item { kind: Kind::Variable(new), .. }) = graph.new.index.value_item(name) else {
        return Some(removed(graph, name, name));
    };
    let mut links = Vec::new();
    let mut likeness = graph.relate(&old.ty, &new.ty, Usage::Passed { writable: !new.constant }, &mut links);
    if old.constant != new.constant {
        likeness = likeness.max(Likeness::Respelled);
    }
    graph.calls.push(Call { name, same_symbol: true, links });
    let declaration = Some(Sides { old: old.ty.declare(name), new: new.ty.declare(name) });
    signature_finding(name, likeness).map(|finding| Finding { declaration, ..finding })
}

fn signature_finding(name: &str, likeness: Likeness) -> Option<Finding> {
    const EFFECT: &str = "passes or reads values that the library understands differently";
    match likeness {
        Likeness::Same => None,
        Likeness::Respelled => {
            Some(Finding::new(Rule::SignatureRespelled, name, "other types, the same bytes"))
        }
        Likeness::Different => Some(
            Finding::new(Rule::SignatureChanged, name, "the same symbol has another signature")
                .with_effects(EFFECT, EFFECT),
        ),
    }
}

fn remapped(graph: &Graph<'_>, name: &str, old: &Function, new: &Function, likeness: Likeness) -> Finding {
    let summary = format!("binds `{}` instead of `{}`", new.symbol, old.symbol);
    let new_code = match graph.old.symbol(&new.symbol) {
        Some((_, then)) if then.signature.prototype_unnamed("") == new.signature.prototype_unnamed("") => {
            UNAFFECTED
        }
        _ => "works only if the library already exports the new symbol, with the new meaning",
    };
    // A declaration that a later macro hides is unbound, but it is there.
    let old_is_declared = graph.new.symbol(&old.symbol).is_some() || graph.new.is_unbound(&old.symbol);
    match (old_is_declared, likeness) {
        (true, Likeness::Same) => Finding::new(Rule::SymbolUpgraded, name, summary),
        (true, _) => Finding::new(Rule::SymbolRemapped, name, format!("{summary}, with another signature")),
        (false, _) => Finding::new(Rule::SymbolReplaced, name, summary)
            .with_effects("works only if the library still exports the old symbol", new_code),
    }
}

fn removed(graph: &Graph<'_>, name: &str, symbol: &str) -> Finding {
    if graph.new.is_unbound(name) {
        return Finding::new(Rule::NameRemoved, name, "can no longer be bound, nor compared");
    }
    let summary = if name == symbol { "removed".to_owned() } else { format!("`{symbol}` is removed") };
    Finding::new(Rule::SymbolRemoved, name, summary)
        .with_effects("works only if the library still exports the symbol", UNAFFECTED)
}
