//! Type names in casts, in `sizeof`, and as a macro's whole replacement.

use super::{Evaluator, NOT_CONSTANT, Reason};
use crate::headers::parse::limits;
use crate::model::{Exotic, Parameter, Primitive, Signature, Type};

const SPECIFIERS: [&str; 10] =
    ["signed", "unsigned", "void", "_Bool", "char", "short", "long", "int", "float", "double"];

impl Evaluator<'_> {
    /// Reads a type name, or reads nothing if none starts here.
    pub(super) fn type_name(&mut self) -> Result<Option<Type>, Reason> {
        let scope = self.scope;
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
        let ty = self.suffix(ty)?;
        if depth(&ty) > limits::TYPE_DEPTH { Err("its type is nested too deeply") } else { Ok(Some(ty)) }
    }

    /// `[3]` or `(*)(int)`, if one follows.
    fn suffix(&mut self, ty: Type) -> Result<Type, Reason> {
        let is_callback = matches!(self.tokens, [open, star, ..] if (open.text, star.text) == ("(", "*"));
        if !is_callback && self.peek() != "[" {
            return Ok(ty);
        }
        self.nested(false, |this| if is_callback { this.callback(ty) } else { this.array(ty) })
    }

    fn array(&mut self, element: Type) -> Result<Type, Reason> {
        self.expect("[")?;
        let len = self.nested(false, Self::expression)?.integer()?.try_into().map_err(|_| NOT_CONSTANT)?;
        self.expect("]")?;
        Ok(Type::Array { of: Box::new(self.suffix(element)?), len })
    }

    fn callback(&mut self, returns: Type) -> Result<Type, Reason> {
        ["(", "*", ")", "("].into_iter().try_for_each(|text| self.expect(text))?;
        let mut signature = Signature { returns, params: Vec::new(), variadic: false, convention: None };
        while !self.eat(")") {
            match self.type_name()?.ok_or(NOT_CONSTANT)? {
                Type::Void => {}
                ty if matches!(self.scope.index.resolve(&ty), Type::Array { .. } | Type::Function(_)) => {
                    return Err(NOT_CONSTANT);
                }
                ty => signature.params.push(Parameter { name: String::new(), ty, declared_len: None }),
            }
            self.eat(",");
        }
        Ok(Type::Pointer { to: Box::new(Type::Function(Box::new(signature))), constant: false })
    }
}

fn depth(ty: &Type) -> usize {
    match ty {
        Type::Pointer { to: inner, .. } | Type::Array { of: inner, .. } => 1 + depth(inner),
        Type::Function(signature) => 1 + signature.types().map(depth).max().unwrap_or(0),
        _ => 0,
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
        _ if has("double") => return Ok(Exotic::LongDouble.into()),
        1 => by_sign(Long, ULong),
        _ => by_sign(LongLong, ULongLong),
    }))
}
