//! Type names in casts, in `sizeof`, and as a macro's whole replacement.

use super::{Evaluator, NOT_CONSTANT, Reason};
use crate::model::{Primitive, Type};
use crate::parse::limits;

const SPECIFIERS: [&str; 10] =
    ["signed", "unsigned", "void", "_Bool", "char", "short", "long", "int", "float", "double"];

impl Evaluator<'_> {
    /// Reads a type name, or reads nothing if none starts here.
    pub(super) fn type_name(&mut self) -> Result<Option<Type>, Reason> {
        let Some(scope) = self.scope else { return Ok(None) };
        let start = self.tokens;
        let (mut specifiers, mut named, mut constant) = (Vec::new(), None, false);
        loop {
            match self.peek() {
                "const" => constant = true,
                "volatile" => {}
                "struct" | "union" | "enum" => {
                    self.advance();
                    named = Some(Type::Named(scope.names.tags.get(self.peek()).ok_or(NOT_CONSTANT)?.clone()));
                }
                word if SPECIFIERS.contains(&word) => specifiers.push(word),
                word if named.is_none()
                    && specifiers.is_empty()
                    && scope.names.typedefs.contains_key(word) =>
                {
                    named = scope.names.typedefs.get(word).cloned();
                }
                _ => break,
            }
            self.advance();
        }
        let mut ty = match (named, specifiers.is_empty()) {
            (Some(named), true) => named,
            (None, false) => specified(&specifiers)?,
            (Some(_), false) => return Err(NOT_CONSTANT),
            (None, true) => {
                self.tokens = start;
                return Ok(None);
            }
        };
        for _ in 0..limits::TYPE_DEPTH {
            if !self.eat("*") {
                break;
            }
            ty = Type::Pointer { to: Box::new(ty), constant };
            constant = self.eat("const");
        }
        Ok(Some(ty))
    }
}

fn specified(specifiers: &[&str]) -> Result<Type, Reason> {
    use Primitive::*;
    let has = |word| specifiers.contains(&word);
    let by_sign = |signed, unsigned| if has("unsigned") { unsigned } else { signed };
    Ok(Type::Primitive(match specifiers.iter().filter(|word| **word == "long").count() {
        _ if has("void") => return Ok(Type::Void),
        0 if has("_Bool") => Bool,
        0 if has("float") => Float,
        0 if has("double") => Double,
        0 if has("char") && has("signed") => SChar,
        0 if has("char") => by_sign(Char, UChar),
        0 if has("short") => by_sign(Short, UShort),
        0 => by_sign(Int, UInt),
        _ if has("double") => return Err("Rust has no `long double`"),
        1 => by_sign(Long, ULong),
        _ => by_sign(LongLong, ULongLong),
    }))
}
