//! The layout that a `layout!` line asserts.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitInt, Token};

/// `Name, size 16, align 8, a at 0, c at 8; b at 4`
pub struct Assertion {
    pub attributes: Vec<Attribute>,
    pub name: syn::Path,
    pub layout: Layout,
}

/// Numbers by what they measure: `size`, `align`, `a at`.
#[derive(Debug, Clone, Default)]
pub struct Layout(Vec<(String, u64)>);

/// More moved fields than this are left unnamed.
const MOST_NAMED: usize = 4;

impl Layout {
    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// The measures that both sides have and that differ, as each side has them.
    pub fn difference(&self, new: &Self) -> Option<(String, String)> {
        let differing = |(measure, before): &(String, u64)| {
            let (_, after) = new.0.iter().find(|(other, after)| other == measure && after != before)?;
            Some((format!("{measure} {before}"), format!("{measure} {after}")))
        };
        let (before, after): (Vec<_>, Vec<_>) = self.0.iter().filter_map(differing).unzip();
        let tell = |measures: &[String]| match measures.split_at_checked(MOST_NAMED) {
            Some((told, rest)) if !rest.is_empty() => format!("{} and {} more", told.join(", "), rest.len()),
            _ => measures.join(", "),
        };
        (!before.is_empty()).then(|| (tell(&before), tell(&after)))
    }
}

impl Parse for Assertion {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, name) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let mut measures = Vec::new();
        let has_separator = || -> syn::Result<bool> {
            Ok(input.parse::<Option<Token![,]>>()?.is_some() || input.parse::<Option<Token![;]>>()?.is_some())
        };
        while has_separator()? && !input.is_empty() {
            let mut words = Vec::new();
            while input.peek(Ident::peek_any) {
                words.push(input.call(Ident::parse_any)?.to_string());
            }
            measures.push((words.join(" "), input.parse::<LitInt>()?.base10_parse()?));
        }
        Ok(Self { attributes, name, layout: Layout(measures) })
    }
}
