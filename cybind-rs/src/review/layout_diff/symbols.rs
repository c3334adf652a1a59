//! Turns the verdict on a function or variable into a finding.

use super::wording::UNAFFECTED;
use super::{Finding, Rule, Sides};
use crate::compat::layout::Mismatch;
use crate::compat::layout::symbols::{Event, Verdict};
use crate::model::{Function, Variable};

const MISREAD: &str = "passes or reads values that the library understands differently";
const NOT_FOUND: &str = "does not find the symbol";

/// `is_read` says whether the new library's symbols are known.
pub fn finding(name: &str, Verdict { rule, event }: Verdict<'_>, is_read: bool) -> Finding {
    let mut finding = Finding::new(rule, name, summary(name, rule, &event));
    finding.functions = vec![name.to_owned()];
    finding.declaration = declarations(name, &event);
    match (rule, event) {
        (Rule::SignatureChanged, _) => finding.with_effects(MISREAD, MISREAD),
        (Rule::SymbolRemoved, Event::Unexported(_)) => finding.with_effects(NOT_FOUND, UNAFFECTED),
        (Rule::SymbolRemoved, _) if is_read => finding.with_effects(NOT_FOUND, UNAFFECTED),
        (Rule::SymbolRemoved, _) => {
            finding.with_effects("works only if the library still exports the symbol", UNAFFECTED)
        }
        (Rule::SymbolReplaced, Event::Remapped { is_known, .. }) => {
            let needs_new = "works only if the library already exports the new symbol, with the new meaning";
            let new_code = if is_known { UNAFFECTED } else { needs_new };
            let old_code =
                if is_read { NOT_FOUND } else { "works only if the library still exports the old symbol" };
            finding.with_effects(old_code, new_code)
        }
        _ => finding,
    }
}

fn summary(name: &str, rule: Rule, event: &Event<'_>) -> String {
    match event {
        Event::Retyped { mismatch: Some(Mismatch::Registers(ty)), .. } => {
            format!("`{ty}` is passed in other registers")
        }
        Event::Retyped { mismatch: Some(Mismatch::Convention), .. } => {
            "the same symbol has another calling convention".to_owned()
        }
        Event::Retyped { .. } | Event::VariableRetyped { .. } if rule == Rule::SignatureRespelled => {
            "other types, the same bytes".to_owned()
        }
        Event::Retyped { .. } | Event::VariableRetyped { .. } => {
            "the same symbol has another signature".to_owned()
        }
        Event::InlineRetyped { .. } => "the inline function has another signature".to_owned(),
        Event::Remapped { old, new, .. } => {
            let signature = if rule == Rule::SymbolRemapped { ", with another signature" } else { "" };
            format!("binds `{}` instead of `{}`{signature}", new.symbol, old.symbol)
        }
        Event::SymbolGone(symbol) if *symbol != name => format!("`{symbol}` is removed"),
        Event::SymbolGone(_) | Event::InlineGone => "removed".to_owned(),
        Event::StillExported(symbol) => format!("no longer declared; the library still exports `{symbol}`"),
        Event::NeverExported(symbol) => {
            format!("no longer declared; the old library did not export `{symbol}`")
        }
        Event::Unexported(symbol) => format!("declared, but the library does not export `{symbol}`"),
        Event::NowExported(symbol) => format!("the library now exports `{symbol}`"),
        Event::MovedToHeader => "the header now defines it, so the library need have no symbol".to_owned(),
        Event::Unbound => "can no longer be bound, nor compared".to_owned(),
        Event::NameGone(symbol) => format!("the name is gone; `{symbol}` is still declared"),
        Event::AliasGone(alias) => format!("its alias `{alias}` is gone"),
        Event::VariantAdded(symbol) => format!("new variant `{symbol}`"),
    }
}

fn declarations(name: &str, event: &Event<'_>) -> Option<Sides<String>> {
    let prototype = |function: &Function| function.signature.prototype_with_lens(&function.symbol);
    let variable = |variable: &Variable| {
        let storage = if variable.thread_local { "_Thread_local " } else { "" };
        format!("{storage}{}", variable.ty.declare_with_lens(name))
    };
    match *event {
        Event::Retyped { old, new, .. } | Event::Remapped { old, new, .. } => {
            Some(Sides { old: prototype(old), new: prototype(new) })
        }
        Event::VariableRetyped { old, new } => Some(Sides { old: variable(old), new: variable(new) }),
        Event::InlineRetyped { old, new } => {
            Some(Sides { old: old.prototype_with_lens(name), new: new.prototype_with_lens(name) })
        }
        _ => None,
    }
}
