//! Expands the crate's own `macro_rules!` items, since they define public types and traits.

use std::collections::HashMap;
use std::iter::Peekable;

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree, token_stream};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

pub struct Macro {
    /// Matcher and transcriber.
    rules: Vec<(Vec<Pattern>, Vec<Pattern>)>,
}

enum Pattern {
    Token(TokenTree),
    Group(Delimiter, Vec<Pattern>),
    /// `$name`, which in a matcher has a kind: `$name:ty`.
    Variable {
        name: String,
        kind: String,
    },
    /// `$(body) separator *`
    Repeat {
        body: Vec<Pattern>,
        separator: Option<TokenTree>,
    },
}

#[derive(Default)]
struct Captures<'a> {
    single: HashMap<String, TokenStream>,
    /// The matcher and the rounds of each repetition.
    repeats: Vec<(&'a [Pattern], Vec<Captures<'a>>)>,
}

impl Macro {
    /// `body` is what follows `macro_rules! name`.
    pub fn new(body: TokenStream) -> Self {
        let groups: Vec<TokenStream> = body
            .into_iter()
            .filter_map(|token| if let TokenTree::Group(group) = token { Some(group.stream()) } else { None })
            .collect();
        let rule = |pair: &[TokenStream]| (patterns(pair[0].clone(), true), patterns(pair[1].clone(), false));
        Self { rules: groups.chunks_exact(2).map(rule).collect() }
    }

    /// `None` if no rule matches.
    pub fn expand(&self, arguments: &TokenStream) -> Option<TokenStream> {
        self.rules.iter().find_map(|(matcher, transcriber)| {
            let mut captures = Captures::default();
            (|input: ParseStream| capture(matcher, input, &mut captures)).parse2(arguments.clone()).ok()?;
            Some(transcribe(transcriber, &[&captures]))
        })
    }
}

type Tokens = Peekable<token_stream::IntoIter>;

fn patterns(stream: TokenStream, in_matcher: bool) -> Vec<Pattern> {
    let mut tokens = stream.into_iter().peekable();
    let mut found = Vec::new();
    while let Some(token) = tokens.next() {
        found.push(match token {
            TokenTree::Group(group) => {
                Pattern::Group(group.delimiter(), patterns(group.stream(), in_matcher))
            }
            TokenTree::Punct(dollar) if dollar.as_char() == '$' => {
                after_dollar(&mut tokens, in_matcher).unwrap_or(Pattern::Token(dollar.into()))
            }
            other => Pattern::Token(other),
        });
    }
    found
}

fn after_dollar(tokens: &mut Tokens, in_matcher: bool) -> Option<Pattern> {
    let is_operator =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if "*+?".contains(mark.as_char()));
    Some(match tokens.next()? {
        TokenTree::Group(group) => {
            let separator = tokens.next_if(|token| !is_operator(token));
            tokens.next();
            Pattern::Repeat { body: patterns(group.stream(), in_matcher), separator }
        }
        TokenTree::Ident(name) if name == "crate" => {
            Pattern::Token(Ident::new("crate", Span::call_site()).into())
        }
        name => {
            let kind = if in_matcher { tokens.nth(1)?.to_string() } else { String::new() };
            Pattern::Variable { name: name.to_string(), kind }
        }
    })
}

fn capture<'a>(patterns: &'a [Pattern], input: ParseStream, captures: &mut Captures<'a>) -> syn::Result<()> {
    for pattern in patterns {
        match pattern {
            Pattern::Token(expected) => expect(expected, input)?,
            Pattern::Group(delimiter, inner) => {
                let group: Group = input.parse()?;
                if group.delimiter() != *delimiter {
                    return Err(input.error("other brackets"));
                }
                (|input: ParseStream| capture(inner, input, captures)).parse2(group.stream())?;
            }
            Pattern::Variable { name, kind } => {
                captures.single.insert(name.clone(), fragment(kind, input)?);
            }
            Pattern::Repeat { body, separator } => {
                captures.repeats.push((body, rounds(body, separator.as_ref(), input)))
            }
        }
    }
    Ok(())
}

fn rounds<'a>(body: &'a [Pattern], separator: Option<&TokenTree>, input: ParseStream) -> Vec<Captures<'a>> {
    let mut rounds = Vec::new();
    loop {
        let (ahead, mut round) = (input.fork(), Captures::default());
        let separated = rounds.is_empty() || separator.is_none_or(|token| expect(token, &ahead).is_ok());
        if !separated || capture(body, &ahead, &mut round).is_err() || ahead.cursor() == input.cursor() {
            return rounds;
        }
        input.advance_to(&ahead);
        rounds.push(round);
    }
}

fn expect(expected: &TokenTree, input: ParseStream) -> syn::Result<()> {
    let found: TokenTree = input.parse()?;
    if found.to_string() == expected.to_string() { Ok(()) } else { Err(input.error("another token")) }
}

fn fragment(kind: &str, input: ParseStream) -> syn::Result<TokenStream> {
    fn tokens<T: Parse + ToTokens>(input: ParseStream) -> syn::Result<TokenStream> {
        input.parse::<T>().map(T::into_token_stream)
    }
    match kind {
        "block" => tokens::<syn::Block>(input),
        "expr" | "expr_2021" => tokens::<syn::Expr>(input),
        "ident" => tokens::<Ident>(input),
        "item" => tokens::<syn::Item>(input),
        "lifetime" => tokens::<syn::Lifetime>(input),
        "literal" => tokens::<syn::Lit>(input),
        "meta" => tokens::<syn::Meta>(input),
        "pat" | "pat_param" => syn::Pat::parse_single(input).map(ToTokens::into_token_stream),
        "path" => tokens::<syn::Path>(input),
        "ty" => tokens::<syn::Type>(input),
        "vis" => tokens::<syn::Visibility>(input),
        _ if input.peek(syn::Lifetime) => tokens::<syn::Lifetime>(input),
        _ => operator_or_tree(input),
    }
}

/// One `tt`. To rustc `|=` is one token, but here each character is.
fn operator_or_tree(input: ParseStream) -> syn::Result<TokenStream> {
    const OPERATORS: &str = "&& || << >> == != <= >= += -= *= /= %= ^= &= |= <<= >>= .. ..= :: -> =>";
    let first: TokenTree = input.parse()?;
    let (mut text, mut tokens) = (first.to_string(), first.to_token_stream());
    let mut is_joint = matches!(&first, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint);
    while is_joint && let Some((next, _)) = input.cursor().punct() {
        text.push(next.as_char());
        if !OPERATORS.split(' ').any(|operator| operator == text) {
            break;
        }
        is_joint = next.spacing() == Spacing::Joint;
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}

/// `scopes` ends with the innermost round.
fn transcribe(patterns: &[Pattern], scopes: &[&Captures]) -> TokenStream {
    let mut output = TokenStream::new();
    for pattern in patterns {
        match pattern {
            Pattern::Token(token) => token.to_tokens(&mut output),
            Pattern::Group(delimiter, inner) => {
                Group::new(*delimiter, transcribe(inner, scopes)).to_tokens(&mut output)
            }
            Pattern::Variable { name, .. } => {
                scopes.iter().rev().find_map(|scope| scope.single.get(name)).to_tokens(&mut output);
            }
            Pattern::Repeat { body, separator } => {
                let mut repeats = scopes.iter().rev().flat_map(|scope| &scope.repeats);
                let driving = repeats.find(|(matcher, _)| shares_a_variable(body, matcher));
                for (index, round) in driving.into_iter().flat_map(|(_, rounds)| rounds).enumerate() {
                    separator.as_ref().filter(|_| index > 0).to_tokens(&mut output);
                    output.extend(transcribe(body, &[scopes, &[round]].concat()));
                }
            }
        }
    }
    output
}

fn shares_a_variable(transcriber: &[Pattern], matcher: &[Pattern]) -> bool {
    any_variable(transcriber, &|used| any_variable(matcher, &|captured| captured == used))
}

/// Looks at any depth.
fn any_variable(patterns: &[Pattern], is_wanted: &dyn Fn(&str) -> bool) -> bool {
    patterns.iter().any(|pattern| match pattern {
        Pattern::Token(_) => false,
        Pattern::Variable { name, .. } => is_wanted(name),
        Pattern::Group(_, inner) | Pattern::Repeat { body: inner, .. } => any_variable(inner, is_wanted),
    })
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::*;

    #[test]
    fn expands_rules_fragments_and_repetitions() {
        let rules = Macro::new(quote! {
            (@none) => {};
            ($(#[$attribute:meta])* $name:ident: $($field:ident at $type:ty),* $(,)?) => {
                $(#[$attribute])* struct $name { $($field: $crate::Cell<$type, $name>),* }
            };
        });
        let expanded = rules.expand(&quote!(#[doc = "A pair."] Pair: a at u8, b at [i32; 2],)).unwrap();
        let expected = quote! {
            #[doc = "A pair."] struct Pair { a: crate::Cell<u8, Pair>, b: crate::Cell<[i32; 2], Pair> }
        };
        assert_eq!(expanded.to_string().replace(' ', ""), expected.to_string().replace(' ', ""));
        assert!(rules.expand(&quote!(@none)).unwrap().is_empty());
        assert!(rules.expand(&quote!(1 + 1)).is_none());
    }

    #[test]
    fn an_optional_part_is_there_in_just_the_rounds_that_have_it() {
        let rules = Macro::new(quote! {
            ($($(#[old $(= $note:tt)?])? $name:ident $(-> $type:ty)?;)*) => {
                $($(#[old $(= $note)?])? fn $name() $(-> $type)?;)*
            }
        });
        let expanded = rules.expand(&quote!(#[old] a; b -> u8;)).unwrap();
        assert_eq!(expanded.to_string().replace(' ', ""), "#[old]fna();fnb()->u8;");
    }

    #[test]
    fn an_operator_is_one_token_tree() {
        let rules = Macro::new(quote!(($first:tt, $second:tt) => { a $second b $first c }));
        assert_eq!(rules.expand(&"|, <<=".parse().unwrap()).unwrap().to_string().replace(' ', ""), "a<<=b|c");
    }
}
