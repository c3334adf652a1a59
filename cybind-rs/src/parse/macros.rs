//! What the macros left at the end of the headers mean: names of functions, constants and types.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{Entry, TypeNames, unbound};
use super::doxygen::Docs;
use super::evaluate::{self, Meaning, NOT_CONSTANT, Reason, Scope};
use super::preprocess::{Class, Expander, Fault, Macro, Place, Preprocessed, Token};
use crate::model::{Constant, Declared, Index, Item, Kind, PerTarget, Target, Type};

/// One of the library's own macros, with what a program gets by writing its name.
pub struct Expansion<'a> {
    definition: Rc<Macro<'a>>,
    tokens: Result<Vec<Token<'a>>, Reason>,
}

impl<'a> Expansion<'a> {
    fn word(&self) -> Option<&'a str> {
        single_word(self.tokens.as_ref().ok()?)
    }
}

fn single_word<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    match tokens {
        [only] if only.class == Class::Word => Some(only.text),
        _ => None,
    }
}

/// In header order.
pub fn expand_all<'a>(source: &mut Preprocessed<'a>) -> Result<Vec<Expansion<'a>>, Fault> {
    let macros = source.expander.macros.values();
    let mut own: Vec<_> = macros.filter(|definition| !source.is_foreign(definition.place)).cloned().collect();
    own.sort_by_key(|definition| definition.position);
    own.into_iter()
        .map(|definition| Ok(Expansion { tokens: expand(&mut source.expander, &definition)?, definition }))
        .collect()
}

/// A macro that no declaration uses fails alone, unless it spends the budget of the whole library.
fn expand<'a>(
    expander: &mut Expander<'a>,
    definition: &Macro<'a>,
) -> Result<Result<Vec<Token<'a>>, Reason>, Fault> {
    if definition.params.is_some() {
        return Ok(Err("it takes arguments"));
    }
    Ok(match expander.expand_name(definition.name, definition.place) {
        Ok(tokens) if tokens.is_empty() => Err("it has no value"),
        Ok(tokens) => Ok(tokens),
        Err(fault) if expander.is_exhausted() => return Err(fault),
        Err(fault) if fault.is_limit => Err("its expansion is too long or too deep"),
        Err(_) => Err(NOT_CONSTANT),
    })
}

/// Gives functions their documented names and aliases, and takes those macros out of `expansions`.
pub fn name_functions(entries: &mut [Entry], expansions: &mut Vec<Expansion<'_>>, expander: &Expander<'_>) {
    let mut by_word: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut hiding = FxHashSet::default();
    for expansion in expansions.iter().filter(|expansion| expansion.definition.params.is_none()) {
        let name = expansion.definition.name;
        by_word.entry(expansion.word().unwrap_or_default()).or_default().push(name);
        if expansion.word() != Some(name) {
            hiding.insert(name);
        }
    }
    let mut renames: FxHashSet<&str> = FxHashSet::default();
    for Entry { item, .. } in entries {
        let is_function = match &item.kind {
            Kind::Unbound(unbound) => matches!(unbound.what, Declared::Function | Declared::InlineFunction),
            kind => matches!(kind, Kind::Function(_) | Kind::Inline(_)),
        };
        if !is_function {
            continue;
        }
        if hiding.contains(item.name.as_str()) {
            if let Kind::Function(_) = item.kind {
                item.kind = unbound(Declared::Function, "a later macro of the same name hides it");
            }
            continue;
        }
        let Some(names) = by_word.get(item.name.as_str()) else { continue };
        renames.extend(names);
        // A macro that adds a suffix, or that the declaration itself is written with, is the real name.
        // Any other keeps an old name alive.
        let others = || names.iter().copied().filter(|name| *name != item.name);
        let documented = others()
            .filter(|name| item.name.starts_with(name))
            .min_by_key(|name| name.len())
            .or_else(|| others().find(|name| expander.used.contains(name)));
        if let Kind::Function(function) = &mut item.kind {
            function.aliases = others().filter(|name| Some(*name) != documented).map(str::to_owned).collect();
        }
        if let Some(documented) = documented {
            item.name = documented.to_owned();
        }
    }
    expansions.retain(|expansion| !renames.contains(&expansion.definition.name));
}

/// Notes the functions that bind another symbol when the macro of `variant` is defined.
/// `symbols` has the symbol of each function that is then declared for export.
pub fn add_variant(
    entries: &mut [Entry],
    variant: &str,
    expander: &mut Expander<'_>,
    symbols: &FxHashMap<String, String>,
) {
    for Entry { item, .. } in entries {
        let Kind::Function(function) = &mut item.kind else { continue };
        let expansion = expander.macros.get(item.name.as_str()).map(|definition| definition.name);
        let tokens = expansion.and_then(|name| expander.expand_name(name, Place::default()).ok());
        let declared = tokens.as_deref().and_then(single_word).unwrap_or(&item.name);
        if let Some(symbol) = symbols.get(declared).filter(|symbol| **symbol != function.symbol) {
            function.variants.insert(variant.to_owned(), symbol.clone());
        }
    }
}

/// Evaluates macros against a library's declarations.
pub struct Constants<'c, 'a> {
    pub index: &'c Index<'c>,
    pub names: &'c TypeNames,
    pub docs: &'c Docs,
    pub windows: Option<&'c mut Expander<'a>>,
}

impl<'a> Constants<'_, 'a> {
    /// `None` for a macro that only repeats a declaration of its own name.
    pub fn entry(&mut self, expansion: &Expansion<'a>) -> Option<Entry> {
        let Macro { name, place, position, .. } = *expansion.definition;
        let is_declared = self.index.value_item(name).is_some()
            || self.index.enumerator(name).is_some()
            || self.names.typedefs.contains_key(name);
        let kind = match self.kind(expansion) {
            _ if is_declared && expansion.word() == Some(name) => return None,
            Ok(Kind::Constant(_)) if is_declared => Err("a declaration has the same name"),
            Ok(Kind::Typedef(Type::Named(tag))) if tag == name => return None,
            Ok(Kind::Typedef(_)) if is_declared || self.index.type_item(name).is_some() => {
                Err("a declaration has the same name")
            }
            kind => kind,
        };
        let kind = kind.unwrap_or_else(|reason| unbound(Declared::Macro, reason));
        let item = Item {
            name: name.to_owned(),
            kind,
            foreign: false,
            deprecated: false,
            doc: self.docs.at(place),
            place: None,
        };
        Some(Entry { item, place, position })
    }

    fn kind(&mut self, expansion: &Expansion<'a>) -> Result<Kind, Reason> {
        let tokens = expansion.tokens.as_ref().map_err(|reason| *reason)?;
        let (ty, linux) = match evaluate::meaning(tokens, &self.scope(Target::Linux))? {
            Meaning::Type(ty) => return Ok(Kind::Typedef(ty)),
            Meaning::Value(ty, value) => (ty, value),
        };
        let Some(Meaning::Value(windows_ty, windows)) = self.on_windows(&expansion.definition) else {
            return Ok(Kind::Constant(Constant { ty, value: PerTarget::Same(linux) }));
        };
        // A literal beyond 32 bits is a `long` on Linux only, but a `long long` holds it on both.
        let size = |ty, target| self.index.layout(ty, target).map(|layout| layout.size);
        let is_wider = size(&windows_ty, Target::Windows) > size(&ty, Target::Windows);
        let ty = if is_wider { windows_ty } else { ty };
        Ok(Kind::Constant(Constant { ty, value: PerTarget::new(linux, windows) }))
    }

    fn on_windows(&mut self, definition: &Macro<'a>) -> Option<Meaning> {
        let tokens = self.windows.as_mut()?.expand_name(definition.name, definition.place).ok()?;
        evaluate::meaning(&tokens, &self.scope(Target::Windows)).ok()
    }

    fn scope(&self, target: Target) -> Scope<'_> {
        Scope { index: self.index, names: self.names, target }
    }
}
