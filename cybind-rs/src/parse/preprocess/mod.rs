//! The C preprocessor. libclang gets its output, and so never opens a file or expands a macro.
//!
//! libclang's own preprocessor cannot be bounded, hides `#undef`, obeys `CPATH`, and answers
//! `__has_attribute` and the like differently in each version.

mod expand;
mod files;
mod guard;
mod lexer;
mod text;

use std::fmt::Display;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use expand::{Expander, Macro};
pub use files::{Files, normalize};
pub use lexer::{Class, Lexed, Place, Token};
pub use text::Text;

use self::expand::spell;
use self::guard::DepthGuard;
use super::{evaluate, limits, standard};
use crate::error::{Error, Result};
use crate::model::Target;

pub const MEND_HEADER: &str = "mend the header. It must be C11, with each header that it needs listed before \
                               it in the spec's `headers`, and each macro that it needs in `defines`";

/// What to preprocess.
pub struct Request<'r> {
    pub target: Target,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<&'r str>,
    pub headers: &'r [String],
    /// The entry headers of other libraries.
    pub foreign_headers: &'r [String],
}

pub struct Preprocessed<'a> {
    pub text: Text,
    /// Holds the macros that are defined at the end.
    pub expander: Expander<'a>,
    /// Whether each file that was included belongs to another library.
    foreign: FxHashMap<u32, bool>,
}

impl Preprocessed<'_> {
    pub fn is_foreign(&self, place: Place) -> bool {
        self.foreign.get(&place.file).copied().unwrap_or(true)
    }
}

/// A problem in a header, before its line is looked up.
#[derive(Debug)]
pub struct Fault {
    place: Place,
    message: String,
    pub is_limit: bool,
}

impl Fault {
    fn syntax(place: Place, message: impl Display) -> Self {
        Self { place, message: message.to_string(), is_limit: false }
    }

    pub fn limit(place: Place, what: &str, limit: impl Display, unit: &str) -> Self {
        Self { place, message: format!("{what} more than {limit} {unit}"), is_limit: true }
    }

    pub fn into_error(self, files: &Files<'_>) -> Error {
        let simplify =
            "that is the generator's limit: simplify the header, or leave this part out with `#if`";
        files.error(self.place, self.message).help(if self.is_limit { simplify } else { MEND_HEADER })
    }
}

pub fn preprocess<'a>(files: &mut Files<'a>, request: &Request<'_>) -> Result<Preprocessed<'a>> {
    let expander = Expander::new(files.texts);
    let mut run = Run {
        output: Preprocessed { text: Text::default(), expander, foreign: FxHashMap::default() },
        files,
        request,
        guard: DepthGuard::default(),
        waiting: Vec::new(),
        once: FxHashSet::default(),
        pushed_macros: FxHashMap::default(),
        counts: Counts::default(),
    };
    for (name, text) in standard::predefined(request.target) {
        let file = run.files.built_in(name, text);
        run.read(file, 0)?;
    }
    for define in &request.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let text = run.files.texts.alloc(format!("#define {name} {}", value.replace('\n', " ")));
        let file = run.files.built_in(&format!("defines: {define}"), text);
        run.read(file, 0)?;
    }
    for header in request.headers {
        let Some(file) = run.files.find(header, Some("."))? else {
            return Err(Error::new(format!("{} has no `{header}`", run.files.folder().display()))
                .help("check the include folder, and `headers` in the spec"));
        };
        run.output.foreign.insert(file, false);
        run.read(file, 0)?;
    }
    Ok(run.output)
}

struct Run<'r, 'a> {
    files: &'r mut Files<'a>,
    request: &'r Request<'r>,
    output: Preprocessed<'a>,
    guard: DepthGuard<'a>,
    /// Tokens not yet expanded. They wait across `#if`, which may sit among a macro's arguments.
    waiting: Vec<Token<'a>>,
    once: FxHashSet<u32>,
    pushed_macros: FxHashMap<&'a str, Vec<Option<Rc<Macro<'a>>>>>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    includes: usize,
    tokens: usize,
    macros: u32,
}

/// The state of an open `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Seeking,
    Done,
}

impl<'a> Run<'_, 'a> {
    fn read(&mut self, file: u32, depth: usize) -> Result<()> {
        let lexed = Rc::clone(&self.files.get(file).lexed);
        let mut branches: Vec<(Branch, Place)> = Vec::new();
        let mut position = 0;
        for range in &lexed.directives {
            let is_live = branches.last().is_none_or(|(branch, _)| *branch == Branch::Taken);
            if is_live {
                self.waiting.extend(&lexed.tokens[position..range.start]);
            }
            self.counts.tokens += if is_live { range.end - position } else { 1 };
            position = range.end;
            let [_, name, rest @ ..] = &lexed.tokens[range.clone()] else { continue };
            match name.text {
                "if" | "ifdef" | "ifndef" => {
                    let branch = if is_live { self.branch(name, rest)? } else { Branch::Done };
                    branches.push((branch, name.place));
                }
                "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                    let Some((branch, place)) = branches.pop() else {
                        return Err(self.syntax(name.place, format!("this `#{}` has no `#if`", name.text)));
                    };
                    if name.text != "endif" {
                        let seeking = branch == Branch::Seeking;
                        branches.push((if seeking { self.branch(name, rest)? } else { Branch::Done }, place));
                    }
                }
                _ if is_live => self.directive(name, rest, depth)?,
                _ => {}
            }
        }
        if let Some((_, place)) = branches.last() {
            return Err(self.syntax(*place, "this `#if` has no `#endif`"));
        }
        self.waiting.extend(&lexed.tokens[position..]);
        self.counts.tokens += lexed.tokens.len() - position;
        self.flush()
    }

    fn directive(&mut self, name: &Token<'a>, rest: &[Token<'a>], depth: usize) -> Result<()> {
        self.flush()?;
        let place = name.place;
        match (name.text, rest) {
            ("define", _) => {
                self.counts.macros += 1;
                let definition = Macro::parse(rest, (self.output.text.code.len() as u32, self.counts.macros))
                    .ok_or_else(|| self.syntax(place, "this `#define` has a bad name or parameter list"))?;
                self.output.expander.macros.insert(definition.name, Rc::new(definition));
            }
            ("undef", [name, ..]) => drop(self.output.expander.macros.remove(name.text)),
            ("include" | "include_next", _) => self.include(rest, place, depth)?,
            ("pragma", _) => self.pragma(rest, place)?,
            ("error", _) => return Err(self.syntax(place, format!("the header refuses: {}", spell(rest)))),
            ("warning" | "line" | "ident" | "sccs", _) => {}
            _ if name.class == Class::Number => {}
            (other, _) => return Err(self.syntax(place, format!("`#{other}` is not a directive of C11"))),
        }
        Ok(())
    }

    fn include(&mut self, operand: &[Token<'a>], place: Place, depth: usize) -> Result<()> {
        self.counts.includes += 1;
        let exceeded = [
            (depth + 1, "includes nest", limits::INCLUDE_DEPTH, "deep; is an include guard missing?"),
            (self.counts.includes, "headers are included", limits::INCLUDES, "times"),
            (self.counts.tokens, "the headers have", limits::TOKENS_READ, "tokens"),
        ];
        if let Some((_, what, limit, unit)) = exceeded.into_iter().find(|(count, _, limit, _)| count > limit)
        {
            return Err(Fault::limit(place, what, limit, unit).into_error(self.files));
        }
        let Some(file) = self.find(operand, place)? else {
            return Err(self.files.error(place, format!("cannot find {}", spell(operand))).help(format!(
                "put it in {}. Only that folder and the built-in standard headers are searched, so that the \
                 result is the same on any machine",
                self.files.folder().display()
            )));
        };
        let included = self.files.get(file);
        let foreign = !self.request.headers.contains(&included.name)
            && (included.is_built_in()
                || self.output.is_foreign(place)
                || self.request.foreign_headers.contains(&included.name));
        self.output.foreign.entry(file).or_insert(foreign);
        if self.once.contains(&file) {
            return Ok(());
        }
        if included.is_built_in() {
            self.once.insert(file);
        }
        self.read(file, depth + 1)
    }

    fn find(&mut self, operand: &[Token<'a>], place: Place) -> Result<Option<u32>> {
        let is_computed = operand.first().is_some_and(|first| first.class == Class::Word);
        let written = if is_computed { spell(&self.expand(operand)?) } else { spell(operand) };
        let between = |open, close| Some(written.strip_prefix(open)?.split_once(close)?.0);
        if let Some(name) = between('<', '>') {
            self.files.find(name, None)
        } else if let Some(name) = between('"', '"') {
            let beside = self.files.get(place.file).name.clone();
            self.files.find(name, Some(&beside))
        } else {
            Err(self.syntax(place, "expected \"a file\" or <a file>"))
        }
    }

    /// Obeys the pragmas that change declarations or layouts.
    fn pragma(&mut self, tokens: &[Token<'a>], place: Place) -> Result<()> {
        let macros = &mut self.output.expander.macros;
        let operand = tokens.get(2).map_or("", |name| name.text.trim_matches('"'));
        match tokens.first().map_or("", |first| first.text) {
            "once" => drop(self.once.insert(place.file)),
            "push_macro" => self.pushed_macros.entry(operand).or_default().push(macros.get(operand).cloned()),
            "pop_macro" => match self.pushed_macros.get_mut(operand).and_then(Vec::pop) {
                Some(Some(definition)) => drop(macros.insert(operand, definition)),
                Some(None) => drop(macros.remove(operand)),
                None => {}
            },
            "pack" | "ms_struct" => {
                let pragma = spell(&self.expand(tokens)?);
                self.output.text.push_pragma(&pragma);
            }
            _ => {}
        }
        Ok(())
    }

    fn branch(&mut self, name: &Token<'a>, condition: &[Token<'a>]) -> Result<Branch> {
        let holds = match (name.text, condition) {
            ("else", _) => true,
            ("ifdef" | "elifdef", [name, ..]) => self.is_defined(name.text),
            ("ifndef" | "elifndef", [name, ..]) => !self.is_defined(name.text),
            _ => {
                // Twice, because a macro's replacement may ask questions too.
                let answered = self.answer_questions(condition)?;
                let expanded = self.expand(&answered)?;
                evaluate::condition(&self.answer_questions(&expanded)?).map_err(|reason| {
                    self.syntax(name.place, format!("cannot evaluate this condition: {reason}"))
                })?
            }
        };
        Ok(if holds { Branch::Taken } else { Branch::Seeking })
    }

    fn is_defined(&self, name: &str) -> bool {
        self.output.expander.macros.contains_key(name) || name == "__has_include"
    }

    /// Replaces `defined X` and `__has_include(X)` with 0 or 1.
    fn answer_questions(&mut self, mut tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let mut answered = Vec::with_capacity(tokens.len());
        while let [first, rest @ ..] = tokens {
            let close = || rest.iter().position(|token| token.text == ")");
            let (answer, length) = match (first.text, rest) {
                ("defined", [open, name, _, ..]) if open.text == "(" => (self.is_defined(name.text), 3),
                ("defined", [name, ..]) => (self.is_defined(name.text), 1),
                ("__has_include", _) if close().is_some_and(|close| close > 1) => {
                    let close = close().unwrap_or(1);
                    (self.find(&rest[1..close], first.place)?.is_some(), close + 1)
                }
                _ => {
                    answered.push(*first);
                    tokens = rest;
                    continue;
                }
            };
            answered.push(Token { text: if answer { "1" } else { "0" }, class: Class::Number, ..*first });
            tokens = &rest[length..];
        }
        Ok(answered)
    }

    fn flush(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let waiting = std::mem::take(&mut self.waiting);
        let expanded = self.expand(&waiting)?;
        let mut tokens = expanded.as_slice();
        while let [token, rest @ ..] = tokens {
            tokens = rest;
            if token.text == "_Pragma"
                && let [_, pragma, _, rest @ ..] = rest
            {
                let lexed = lexer::lex(pragma.text.trim_matches('"'), token.place.file);
                self.pragma(&lexed.tokens, token.place)?;
                tokens = rest;
                continue;
            }
            self.guard.check(token).map_err(|fault| fault.into_error(self.files))?;
            self.output.text.push(token);
        }
        Ok(())
    }

    fn expand(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        self.output.expander.expand(tokens).map_err(|fault| fault.into_error(self.files))
    }

    fn syntax(&self, place: Place, message: impl Display) -> Error {
        Fault::syntax(place, message).into_error(self.files)
    }
}
