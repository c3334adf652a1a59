//! What the macros left at the end of the headers mean: names of functions, constants and types.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::clang::{Cursor, Form};
use super::doxygen::Docs;
use super::entry::{Entry, NOT_CONSTANT, Reason, TypeNames, unbound};
use super::evaluate::{self, Meaning, Scope};
use super::expansions::Expansions;
use super::files::{Files, LimitPassed, Place};
use super::limits;
use super::source::Source;
use super::tokens::{self, Class, Token};
use crate::model::{Constant, Declared, Index, Item, Kind, PerTarget, Target, Type, Value};

const INITIALIZER_WORDS: [&str; 6] =
    ["init", "initializer", "initialiser", "staticinit", "default", "defaults"];
const UNKNOWN_STRUCT: Reason =
    "it is an initialiser, and neither its name nor a `default` in the spec tells of which struct";

/// A `#define` in one of the library's own files.
pub struct Definition {
    pub name: String,
    place: Place,
    takes_arguments: bool,
}

/// The last definition of each macro, in header order.
pub fn own_definitions(cursors: &[Cursor<'_>], source: &Source) -> Vec<Definition> {
    let own = |cursor: &Cursor<'_>| {
        let place = Some(source.place(*cursor)).filter(|place| !source.is_foreign(*place))?;
        Some(Definition { name: cursor.name(), place, takes_arguments: cursor.is_function_like_macro() })
    };
    let mut seen = FxHashSet::default();
    let last_first = cursors.iter().rev().filter(|cursor| cursor.form() == Form::Macro).filter_map(own);
    let mut definitions =
        Vec::from_iter(last_first.filter(|definition| seen.insert(definition.name.clone())));
    definitions.reverse();
    definitions
}

/// One of the library's own macros, with what a program gets by writing its name.
pub struct Macro<'a> {
    definition: &'a Definition,
    tokens: Result<Vec<Token<'a>>, Reason>,
    is_empty: bool,
}

impl<'a> Macro<'a> {
    pub fn name(&self) -> &'a str {
        &self.definition.name
    }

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

/// The macros that are still defined after the headers.
pub fn still_defined<'a>(
    definitions: &'a [Definition],
    expansions: &'a Expansions,
) -> Result<Vec<Macro<'a>>, LimitPassed> {
    let (mut macros, mut bytes) = (Vec::new(), 0);
    for definition in definitions {
        let Some(expansion) = expansions.get(&definition.name) else { continue };
        bytes += expansion.as_ref().map_or(0, |text| text.len().min(limits::MACRO_BYTES));
        if bytes > limits::ALL_MACRO_BYTES {
            let limit = limits::ALL_MACRO_BYTES >> 20;
            return Err(LimitPassed::new(definition.place, "the macros together expand to", limit, "MiB"));
        }
        let tokens =
            if definition.takes_arguments { Err("it takes arguments") } else { tokens_of(expansion) };
        let is_empty =
            !definition.takes_arguments && expansion.as_ref().is_some_and(|text| text.trim().is_empty());
        macros.push(Macro { definition, tokens, is_empty });
    }
    Ok(macros)
}

fn tokens_of(expansion: &Option<String>) -> Result<Vec<Token<'_>>, Reason> {
    let text = expansion.as_ref().ok_or(NOT_CONSTANT)?;
    if text.len() > limits::MACRO_BYTES {
        return Err("its expansion is too long");
    }
    let mut tokens = tokens::lex(text).tokens;
    if tokens.is_empty() {
        return Err("it has no value");
    }
    // A `_Pragma("…")` in a macro is mostly a warning that it is deprecated.
    while let Some(start) =
        tokens.windows(4).position(|four| four[0].text == "_Pragma" && four[3].text == ")")
    {
        tokens.drain(start..start + 4);
    }
    Ok(tokens)
}

/// Gives functions their documented names and aliases, and takes those macros out of `macros`.
pub fn name_functions(entries: &mut [Entry], macros: &mut Vec<Macro<'_>>, files: &Files) {
    let mut by_word: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut hiding = FxHashSet::default();
    for each in macros.iter().filter(|each| !each.definition.takes_arguments) {
        let name = each.definition.name.as_str();
        by_word.entry(each.word().unwrap_or_default()).or_default().push(name);
        if each.word() != Some(name) {
            hiding.insert(name);
        }
    }
    let mut renames: FxHashSet<&str> = FxHashSet::default();
    for Entry { item, place, .. } in entries {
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
        // The documented name is the macro to which the symbol only adds a suffix or a version, or the macro
        // that the declaration is written with. Any other macro is an alias.
        let others = || names.iter().copied().filter(|name| *name != item.name);
        let documented = others()
            .filter(|name| item.name.starts_with(name) || adds_version(name, &item.name))
            .min_by_key(|name| name.len())
            .or_else(|| others().find(|name| files.word_at(*place) == name.as_bytes()));
        if let Kind::Function(function) = &mut item.kind {
            function.aliases = others().filter(|name| Some(*name) != documented).map(str::to_owned).collect();
        }
        // Only a bound function has aliases. Those of an unbound one stay macros, so that the coverage report
        // lists them.
        let has_aliases = matches!(item.kind, Kind::Function(_));
        renames.extend(
            names.iter().filter(|name| has_aliases || **name == item.name || Some(**name) == documented),
        );
        if let Some(documented) = documented {
            item.name = documented.to_owned();
        }
    }
    macros.retain(|each| !renames.contains(each.definition.name.as_str()));
}

/// Whether `symbol` is `name` with a version among its parts: `gemm_v2_64` for `gemm_64`.
fn adds_version(name: &str, symbol: &str) -> bool {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    symbol.split('_').filter(|part| !is_version(part)).eq(name.split('_'))
}

/// Notes the functions that bind another symbol when the macro of `variant` is defined.
/// `symbols` has the symbol of each function that is then declared for export.
pub fn add_variant(
    entries: &mut [Entry],
    variant: &str,
    expansions: &Expansions,
    symbols: &FxHashMap<String, String>,
) {
    for Entry { item, .. } in entries {
        let Kind::Function(function) = &mut item.kind else { continue };
        let tokens = expansions.get(&item.name).and_then(|expansion| tokens_of(expansion).ok());
        let declared = tokens.as_deref().and_then(single_word).unwrap_or(&item.name);
        if let Some(symbol) = symbols.get(declared).filter(|symbol| **symbol != function.symbol) {
            function.variants.insert(variant.to_owned(), symbol.clone());
        }
    }
}

/// Evaluates macros against a library's declarations.
pub struct Constants<'c> {
    pub index: &'c Index<'c>,
    pub names: &'c TypeNames,
    pub docs: &'c Docs,
    pub windows: Option<&'c Expansions>,
    /// The struct that the spec names for an initialiser.
    pub initializers: &'c BTreeMap<String, String>,
}

impl Constants<'_> {
    /// `None` for a macro that only repeats a declaration of its own name.
    pub fn entry(&self, own: &Macro<'_>) -> Option<Entry> {
        let (name, place) = (own.definition.name.as_str(), own.definition.place);
        let is_declared = self.index.value_item(name).is_some()
            || self.index.enumerator(name).is_some()
            || self.names.typedefs.contains_key(name);
        let kind = match self.kind(own) {
            _ if is_declared && own.word() == Some(name) => return None,
            Ok(Kind::Constant(constant)) if self.hides_enumerator(name, &constant) => {
                Ok(Kind::Constant(constant))
            }
            Ok(Kind::Constant(_)) if is_declared => Err("a declaration has the same name"),
            Ok(Kind::Typedef(Type::Named(tag))) if tag == name => return None,
            Ok(Kind::Typedef(_)) if is_declared || self.index.type_item(name).is_some() => {
                Err("a declaration has the same name")
            }
            kind => kind,
        };
        let mut kind = kind.unwrap_or_else(|reason| unbound(Declared::Macro, reason));
        if let Kind::Unbound(unbound) = &mut kind {
            unbound.is_empty = own.is_empty;
        }
        let item = Item { doc: self.docs.at(place), ..Item::new(name.to_owned(), kind) };
        Some(Entry { item, place, is_macro: true })
    }

    /// Whether the macro `name` hides an enumerator that has another value, or that belongs to another
    /// library.
    fn hides_enumerator(&self, name: &str, constant: &Constant) -> bool {
        self.index.enumerator(name).is_some_and(|(item, enumerator)| {
            item.foreign || *constant.value.on(Target::Linux) != Value::Int(enumerator.value)
        })
    }

    fn kind(&self, own: &Macro<'_>) -> Result<Kind, Reason> {
        let tokens = own.tokens.as_ref().map_err(|reason| *reason)?;
        let is_list = tokens.first().is_some_and(|first| first.text == "{");
        let record = is_list.then(|| self.initialized_by(own.name())).transpose()?;
        let (ty, linux) = match evaluate::meaning(tokens, record.as_ref(), &self.scope(Target::Linux))? {
            Meaning::Type(ty) => return Ok(Kind::Typedef(ty)),
            Meaning::Value(ty, value) => (ty, value),
        };
        let Some(Meaning::Value(windows_ty, windows)) = self.on_windows(own.name(), record.as_ref()) else {
            return Ok(Kind::Constant(Constant { ty, value: PerTarget::Same(linux) }));
        };
        // A literal beyond 32 bits is a `long` on Linux only, but a `long long` holds it on both.
        let size = |ty, target| self.index.layout(ty, target).map(|layout| layout.size);
        let is_wider = size(&windows_ty, Target::Windows) > size(&ty, Target::Windows);
        let ty = if is_wider { windows_ty } else { ty };
        Ok(Kind::Constant(Constant { ty, value: PerTarget::new(linux, windows) }))
    }

    /// `GIT_FETCH_OPTIONS_INIT` is for `git_fetch_options`, and `LZ4F_INIT_FRAMEINFO` for `LZ4F_frameInfo_t`.
    fn initialized_by(&self, name: &str) -> Result<Type, Reason> {
        if let Some(record) = self.initializers.get(name).filter(|it| self.index.type_item(it).is_some()) {
            return Ok(Type::Named(record.clone()));
        }
        let squeezed = |name: &str| name.to_ascii_lowercase().replace('_', "");
        let whole = squeezed(name);
        let without = |word: &&str| whole.rsplit_once(word).map(|(before, after)| [before, after].concat());
        let stems = Vec::from_iter(INITIALIZER_WORDS.iter().filter_map(without));
        let types = self.index.library.items.iter().filter(|item| !stems.is_empty() && item.is_type());
        let mut candidates = types
            .filter(|item| stems.contains(&squeezed(item.name.strip_suffix("_t").unwrap_or(&item.name))))
            .map(|item| Type::Named(item.name.clone()))
            .filter(|ty| self.index.record(ty).is_some());
        let first = candidates.next_back().ok_or(UNKNOWN_STRUCT)?;
        let is_same = |other: Type| self.index.resolve(&other) == self.index.resolve(&first);
        if candidates.all(is_same) { Ok(first) } else { Err(UNKNOWN_STRUCT) }
    }

    fn on_windows(&self, name: &str, record: Option<&Type>) -> Option<Meaning> {
        let tokens = tokens_of(self.windows?.get(name)?).ok()?;
        evaluate::meaning(&tokens, record, &self.scope(Target::Windows)).ok()
    }

    fn scope(&self, target: Target) -> Scope<'_> {
        Scope { index: self.index, names: self.names, target }
    }
}
