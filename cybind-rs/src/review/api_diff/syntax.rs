//! Parses the crate's sources, and expands their item macros.

use std::collections::{BTreeMap, HashMap};

use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, ImplItem, Item};

use super::files::Files;
use super::macros::Macro;
use crate::base::error::{Context, Error, Result};

/// The items of each Rust file, by path.
pub type Syntax = BTreeMap<String, Vec<Item>>;

/// Read as it stands, because its arguments are the layout.
pub const LAYOUT_MACRO: &str = "layout";

/// rustc's own default.
const DEEPEST_EXPANSION: usize = 128;

pub fn parse(files: &Files) -> Result<Syntax> {
    let mut parsed = Syntax::new();
    let mut macros = Macros::default();
    for (path, text) in files.iter().filter(|(path, _)| path.ends_with(".rs")) {
        let file = syn::parse_file(text).context(|| format!("generated/{path} is not valid Rust"))?;
        macros.collect(&file.items);
        parsed.insert(path.clone(), file.items);
    }
    let expand = |(path, items): (String, Vec<Item>)| {
        // A file's own macro hides another file's of the same name.
        macros.collect(&items);
        let items =
            macros.expand_items(items, 0).map_err(|error| error.context(format!("generated/{path}")))?;
        Ok((path, items))
    };
    parsed.into_iter().map(expand).collect()
}

pub fn macro_name(call: &syn::Macro) -> String {
    call.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

#[derive(Default)]
struct Macros(HashMap<String, Macro>);

impl Macros {
    fn collect(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. }) if name != LAYOUT_MACRO => {
                    self.0.insert(name.to_string(), Macro::new(mac.tokens.clone()));
                }
                Item::Mod(syn::ItemMod { content: Some((_, inner)), .. }) => self.collect(inner),
                _ => {}
            }
        }
    }

    fn expand_items(&self, items: Vec<Item>, depth: usize) -> Result<Vec<Item>> {
        let mut expanded = Vec::with_capacity(items.len());
        for mut item in items {
            match &mut item {
                Item::Macro(call) => {
                    if let Some(inner) = self.expand(&call.attrs, &call.mac, depth)? {
                        expanded.extend(self.expand_items(inner, depth + 1)?);
                        continue;
                    }
                }
                Item::Mod(syn::ItemMod { content: Some((_, inner)), .. }) => {
                    *inner = self.expand_items(std::mem::take(inner), depth)?;
                }
                Item::Impl(block) => {
                    block.items = self.expand_members(std::mem::take(&mut block.items), depth)?
                }
                // Bodies are no part of the API, and most of the memory.
                Item::Fn(function) => function.block.stmts = Vec::new(),
                _ => {}
            }
            expanded.push(item);
        }
        Ok(expanded)
    }

    fn expand_members(&self, members: Vec<ImplItem>, depth: usize) -> Result<Vec<ImplItem>> {
        let mut expanded = Vec::with_capacity(members.len());
        for mut member in members {
            if let ImplItem::Fn(method) = &mut member {
                method.block.stmts = Vec::new();
            }
            match &member {
                ImplItem::Macro(call) => {
                    let inner = self.expand(&call.attrs, &call.mac, depth)?.unwrap_or_default();
                    expanded.extend(self.expand_members(inner, depth + 1)?);
                }
                _ => expanded.push(member),
            }
        }
        Ok(expanded)
    }

    /// What `call` stands for, each item under the call's `cfg`. `None` for another crate's macro.
    fn expand<T: Parse + ToTokens>(
        &self,
        attributes: &[Attribute],
        call: &syn::Macro,
        depth: usize,
    ) -> Result<Option<Vec<T>>> {
        let name = macro_name(call);
        let Some(definition) = self.0.get(&name) else { return Ok(None) };
        let conditions: Vec<_> =
            attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
        let items = |input: ParseStream| {
            let mut items = Vec::new();
            while !input.is_empty() {
                let item: T = input.parse()?;
                items.push(if conditions.is_empty() {
                    item
                } else {
                    syn::parse2(quote!(#(#conditions)* #item))?
                });
            }
            Ok(items)
        };
        let tokens = definition.expand(&call.tokens).filter(|_| depth < DEEPEST_EXPANSION);
        tokens.and_then(|tokens| items.parse2(tokens).ok()).map(Some).ok_or_else(|| {
            Error::new(format!("cannot expand `{name}!({})`", call.tokens))
                .help("check that the crate compiles; if it does, write these items without the macro")
        })
    }
}
