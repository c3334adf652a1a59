//! Macro definitions, and their expansion within a budget.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::Fault;
use super::lexer::{Class, Place, Token, scan};
use crate::parse::limits;

pub type Macros<'a> = FxHashMap<&'a str, Rc<Macro<'a>>>;

pub struct Macro<'a> {
    pub name: &'a str,
    pub place: Place,
    /// Where it falls in the preprocessed text, and then among the macros there.
    pub position: (u32, u32),
    /// `None` unless it is function-like.
    pub params: Option<Vec<&'a str>>,
    variadic: bool,
    pub body: Vec<Token<'a>>,
}

impl<'a> Macro<'a> {
    /// Reads what follows `#define`.
    pub fn parse(tokens: &[Token<'a>], position: (u32, u32)) -> Option<Self> {
        let (name, mut body) = tokens.split_first().filter(|(name, _)| name.class == Class::Word)?;
        let (mut params, mut variadic) = (None, false);
        if body.first().is_some_and(|open| open.text == "(" && !open.spaced) {
            let close = body.iter().position(|token| token.text == ")")?;
            let names = params.insert(Vec::new());
            for param in body[1..close].split(|token| token.text == ",") {
                variadic = param.last().is_some_and(|last| last.text == "...");
                match param {
                    [] if close == 1 => {}
                    [_] if variadic => names.push("__VA_ARGS__"),
                    [name] => names.push(name.text),
                    [name, _] if variadic => names.push(name.text),
                    _ => return None,
                }
            }
            body = &body[close + 1..];
        }
        Some(Self { name: name.text, place: name.place, position, params, variadic, body: body.to_vec() })
    }

    fn param(&self, token: &Token<'_>) -> Option<usize> {
        self.params.as_ref()?.iter().position(|param| *param == token.text)
    }
}

pub struct Expander<'a> {
    pub macros: Macros<'a>,
    /// The object-like macros that declarations use directly.
    pub used: FxHashSet<&'a str>,
    texts: &'a Arena<String>,
    /// The macros whose replacement is being read.
    active: Vec<&'a str>,
    /// Bytes produced so far, and the count at which the current use of a macro is given up.
    spent: usize,
    allowed: usize,
    /// The next `__COUNTER__`. `None` after the headers, where it is no constant.
    counter: Option<u32>,
}

/// Tokens still to read: replacements, last first, and then the rest of the input.
struct Input<'t, 'a> {
    replaced: Vec<Token<'a>>,
    rest: &'t [Token<'a>],
}

impl<'a> Expander<'a> {
    pub fn new(texts: &'a Arena<String>) -> Self {
        let (macros, used) = Default::default();
        Self { macros, used, texts, active: Vec::new(), spent: 0, allowed: 0, counter: Some(0) }
    }

    pub fn expand(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>, Fault> {
        self.active.clear();
        self.expand_nested(tokens, 0)
    }

    /// What a program gets by writing `name` after the headers. It leaves `used` alone.
    pub fn expand_name(&mut self, name: &'a str, place: Place) -> Result<Vec<Token<'a>>, Fault> {
        self.active.clear();
        self.counter = None;
        self.allowed = self.spent + limits::MACRO_BYTES;
        self.expand_nested(&[Token { text: name, class: Class::Word, spaced: true, frozen: false, place }], 1)
    }

    /// Whether the budget of the whole library is gone, and not just that of one macro.
    pub fn is_exhausted(&self) -> bool {
        self.spent > limits::ALL_MACRO_BYTES
    }

    fn expand_nested(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<Vec<Token<'a>>, Fault> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut input = Input { replaced: Vec::new(), rest: tokens };
        while let Some(token) = self.next(&mut input) {
            let definition =
                if token.class == Class::Word && !token.frozen { self.macros.get(token.text) } else { None };
            let Some(definition) = definition.cloned() else {
                output.push(self.number_line(token));
                continue;
            };
            if depth == 0 && self.active.is_empty() {
                self.allowed = self.spent + limits::MACRO_BYTES;
                self.used.insert(token.text);
            }
            if depth + self.active.len() > limits::MACRO_DEPTH {
                return Err(Fault::limit(token.place, "macros nest", limits::MACRO_DEPTH, "deep"));
            }
            let arguments = if definition.params.is_none() {
                Vec::new()
            } else if self.peek(&mut input).is_some_and(|next| next.text == "(") {
                self.arguments(&definition, token.place, &mut input)?
            } else {
                output.push(token);
                continue;
            };
            let mut replacement = self.substitute(&definition, &arguments, token.place, depth)?;
            if let Some(first) = replacement.first_mut() {
                first.spaced = token.spaced;
            }
            self.active.push(definition.name);
            input.replaced.push(Token { class: Class::MacroEnd, ..token });
            input.replaced.extend(replacement.into_iter().rev());
        }
        Ok(output)
    }

    /// Gives `__LINE__` and `__COUNTER__` their values in declarations, which use them to make names.
    fn number_line(&mut self, token: Token<'a>) -> Token<'a> {
        let number = match (token.text.as_bytes(), &mut self.counter) {
            (b"__LINE__", Some(_)) => token.place.line,
            (b"__COUNTER__", Some(counter)) => std::mem::replace(counter, *counter + 1),
            _ => return token,
        };
        Token { text: self.texts.alloc(number.to_string()), class: Class::Number, ..token }
    }

    fn peek(&mut self, input: &mut Input<'_, 'a>) -> Option<Token<'a>> {
        while let Some(token) = input.replaced.last() {
            if token.class != Class::MacroEnd {
                return Some(*token);
            }
            input.replaced.pop();
            self.active.pop();
        }
        input.rest.first().copied()
    }

    fn next(&mut self, input: &mut Input<'_, 'a>) -> Option<Token<'a>> {
        let mut token = self.peek(input)?;
        if input.replaced.pop().is_none() {
            input.rest = &input.rest[1..];
        }
        token.frozen |= token.class == Class::Word && self.active.contains(&token.text);
        Some(token)
    }

    fn arguments(
        &mut self,
        definition: &Macro<'a>,
        place: Place,
        input: &mut Input<'_, 'a>,
    ) -> Result<Vec<Vec<Token<'a>>>, Fault> {
        let name = definition.name;
        let wanted = definition.params.as_ref().map_or(0, Vec::len);
        let (mut arguments, mut argument, mut open) = (Vec::new(), Vec::new(), 0);
        self.next(input);
        loop {
            let unclosed = || Fault::syntax(place, format!("the arguments of `{name}` have no closing `)`"));
            let token = self.next(input).ok_or_else(unclosed)?;
            self.charge(1, place)?;
            match token.text {
                ")" if open == 0 => break,
                "," if open == 0 && !(definition.variadic && arguments.len() + 1 == wanted) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            argument.push(token);
        }
        if wanted > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if definition.variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() != wanted {
            let given = arguments.len();
            return Err(Fault::syntax(place, format!("`{name}` takes {wanted} arguments, not {given}")));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        definition: &Macro<'a>,
        arguments: &[Vec<Token<'a>>],
        place: Place,
        depth: usize,
    ) -> Result<Vec<Token<'a>>, Fault> {
        let mut output: Vec<Token<'a>> = Vec::with_capacity(definition.body.len());
        let mut expanded = vec![None; arguments.len()];
        let mut body = definition.body.iter().peekable();
        // Where the left operand of a `##` starts. It may be empty.
        let (mut operand_start, mut pasting) = (0, false);
        while let Some(token) = body.next() {
            if token.text == "##" {
                pasting = true;
                continue;
            }
            let start = output.len();
            let param = definition.param(token);
            if token.text == "#"
                && let Some(param) = body.peek().and_then(|next| definition.param(next))
            {
                body.next();
                let text = self.texts.alloc(stringify(&arguments[param]));
                output.push(Token { text, class: Class::String, place, ..*token });
            } else if let Some(param) = param {
                if pasting || body.peek().is_some_and(|next| next.text == "##") {
                    output.extend(&arguments[param]);
                } else {
                    if expanded[param].is_none() {
                        expanded[param] = Some(self.expand_nested(&arguments[param], depth + 1)?);
                    }
                    output.extend(expanded[param].iter().flatten());
                }
            } else {
                output.push(Token { place, ..*token });
            }
            if let Some(first) = output.get_mut(start) {
                first.spaced = token.spaced;
            }
            self.charge(1 + output[start..].iter().map(|token| token.text.len()).sum::<usize>(), place)?;
            if !std::mem::take(&mut pasting) {
                operand_start = start;
            } else if operand_start < start {
                let is_rest = definition.variadic && param == Some(arguments.len() - 1);
                self.paste(&mut output, start, is_rest, place)?;
            }
        }
        Ok(output)
    }

    /// Joins the token at `right`, if there is one, to the one before it.
    fn paste(
        &mut self,
        tokens: &mut Vec<Token<'a>>,
        right: usize,
        is_rest: bool,
        place: Place,
    ) -> Result<(), Fault> {
        let left = right - 1;
        if is_rest && tokens[left].text == "," {
            // GNU C: `, ## __VA_ARGS__` loses its comma if nothing follows.
            if right == tokens.len() {
                tokens.pop();
            }
        } else if right < tokens.len() {
            let text = [tokens[left].text, tokens.remove(right).text].concat();
            self.charge(text.len(), place)?;
            let (class, length) = scan(text.as_bytes());
            if length != text.len() {
                return Err(Fault::syntax(place, format!("`##` makes `{text}`, which is not one token")));
            }
            tokens[left] = Token { text: self.texts.alloc(text), class, frozen: false, ..tokens[left] };
        }
        Ok(())
    }

    fn charge(&mut self, bytes: usize, place: Place) -> Result<(), Fault> {
        self.spent += bytes;
        if self.is_exhausted() {
            Err(Fault::limit(place, "the macros together expand to", limits::ALL_MACRO_BYTES >> 20, "MiB"))
        } else if self.spent > self.allowed {
            Err(Fault::limit(place, "a macro expands to", limits::MACRO_BYTES >> 20, "MiB"))
        } else {
            Ok(())
        }
    }
}

/// The tokens as they were written, with single spaces.
pub fn spell(tokens: &[Token<'_>]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}

fn stringify(tokens: &[Token<'_>]) -> String {
    format!("\"{}\"", spell(tokens).replace('\\', "\\\\").replace('"', "\\\""))
}
