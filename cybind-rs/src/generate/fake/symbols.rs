//! The symbols of a fake, each with the declaration that it has in the wanted release.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Fake;
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::model::{Declared, Item, Kind};
use crate::spec;

pub struct Symbol<'a> {
    pub symbol: &'a str,
    pub item: &'a Item,
    /// The position of the version that declares it. That is an earlier one if the headers have dropped the symbol.
    pub version: usize,
    /// The symbol of its function without a variant, and without a suffix such as `_v2`.
    pub family: &'a str,
    pub variant: Option<&'a str>,
    /// Every name by which a script can mean it.
    pub names: BTreeSet<&'a str>,
    /// The first release that declares it. `None` if the oldest known release does.
    pub since: Option<Release>,
    pub is_exported: bool,
}

/// What the wanted release declares and exports, followed by the older symbols that its library keeps. A function
/// that looks symbols up finds the older ones whether or not the fake exports them.
pub fn of<'a>(fake: &'a Fake<'_>) -> Result<Vec<Symbol<'a>>> {
    let exports = &fake.version().library.exports;
    let mut symbols: Vec<Symbol<'a>> = Vec::new();
    let mut positions: FxHashMap<&str, usize> = FxHashMap::default();
    for (version, known) in fake.versions[..=fake.wanted].iter().enumerate().rev() {
        let (is_wanted, since) = (version == fake.wanted, (version > 0).then_some(known.patch));
        let is_in_library = |symbol: &str| match is_wanted {
            true => !exports.missing.contains(symbol),
            false => exports.kept.contains(symbol),
        };
        for item in &known.library.items {
            for (symbol, variant) in declared_by(item) {
                if let Some(&position) = positions.get(symbol) {
                    let symbol = &mut symbols[position];
                    symbol.since = since;
                    if symbol.version == version {
                        symbol.names.extend(names_of(item));
                    }
                } else if is_in_library(symbol) {
                    check(symbol)?;
                    positions.insert(symbol, symbols.len());
                    let (family, names) = (family_of(item), names_of(item).chain([symbol]).collect());
                    let is_exported = is_wanted || fake.exports_older_symbols;
                    symbols.push(Symbol {
                        symbol,
                        item,
                        version,
                        family,
                        variant,
                        names,
                        since,
                        is_exported,
                    });
                }
            }
        }
    }
    Ok(symbols)
}

/// Whether `name`, which may be a pattern, means a function of any known version.
pub fn is_known(fake: &Fake<'_>, name: &str) -> bool {
    let mut items = fake.versions.iter().rev().flat_map(|version| &version.library.items);
    items.any(|item| {
        matches!(item.kind, Kind::Function(_)) && names_of(item).any(|known| spec::matches(name, known))
    })
}

/// Each symbol of `item`, with the variant that it belongs to.
fn declared_by(item: &Item) -> Vec<(&str, Option<&str>)> {
    match &item.kind {
        Kind::Function(function) => {
            let variants = function.variants.iter().map(|(variant, symbol)| (&**symbol, Some(&**variant)));
            [(&*function.symbol, None)].into_iter().chain(variants).collect()
        }
        Kind::Variable(_) => vec![(&item.name, None)],
        Kind::Unbound(unbound) if unbound.what == Declared::Function => vec![(&item.name, None)],
        _ => Vec::new(),
    }
}

fn plain_symbol(item: &Item) -> &str {
    match &item.kind {
        Kind::Function(function) => &function.symbol,
        _ => &item.name,
    }
}

fn family_of(item: &Item) -> &str {
    let symbol = plain_symbol(item);
    symbol
        .rsplit_once("_v")
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(symbol, |(stem, _)| stem)
}

fn names_of(item: &Item) -> impl Iterator<Item = &str> {
    let aliases = match &item.kind {
        Kind::Function(function) => function.aliases.as_slice(),
        _ => &[],
    };
    [&*item.name, plain_symbol(item), family_of(item)].into_iter().chain(aliases.iter().map(String::as_str))
}

/// The compiler passes a symbol to the assembler as it is, and an `asm` label in a header may hold any text.
fn check(symbol: &str) -> Result<()> {
    let is_plain = symbol.chars().all(|letter| letter.is_alphanumeric() || "_.$".contains(letter));
    if is_plain && symbol.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return Ok(());
    }
    Err(Error::new(format!("a fake cannot export the symbol {symbol:?}"))
        .help("a symbol must consist of letters, digits, `_`, `.` and `$`"))
}
