//! Gives an expanded macro its C type and value.

mod builtins;
mod initializer;
mod literal;
mod number;
mod objects;
mod type_name;

use self::number::{Amount, Number};
use super::entry::{NOT_CONSTANT, Reason, TypeNames};
use super::limits;
use super::tokens::{Class, Token};
use crate::model::{Enum, Index, Kind, Primitive, Target, Type, Value};

/// The declarations that an expression can name.
pub struct Scope<'a> {
    pub index: &'a Index<'a>,
    pub names: &'a TypeNames,
    pub target: Target,
}

#[derive(Debug, PartialEq)]
pub enum Meaning {
    Type(Type),
    Value(Type, Value),
}

/// `record` is the struct that the tokens initialise, if they are a list in braces.
pub fn meaning(tokens: &[Token<'_>], record: Option<&Type>, scope: &Scope<'_>) -> Result<Meaning, Reason> {
    let mut evaluator = Evaluator { tokens, scope, target: scope.target, depth: 0, skipping: false };
    let meaning = if let Some(ty) = evaluator.compound_literal().or_else(|| record.cloned()) {
        let value = evaluator.initializer(&ty)?;
        Meaning::Value(ty, value)
    } else if let Some(ty) = evaluator.type_name()? {
        Meaning::Type(ty)
    } else {
        let (ty, value) = evaluator.expression()?.value()?;
        Meaning::Value(ty, value)
    };
    evaluator.finish(meaning)
}

/// The value that the tokens give a variable of the type `ty`, with the type that the value has as a constant.
pub fn initial_value(tokens: &[Token<'_>], ty: &Type, scope: &Scope<'_>) -> Result<(Type, Value), Reason> {
    let mut evaluator = Evaluator { tokens, scope, target: scope.target, depth: 0, skipping: false };
    let value = if scope.index.record(ty).is_some() {
        (ty.clone(), evaluator.initializer(ty)?)
    } else {
        match evaluator.expression()? {
            text @ Operand::Text(..) => text.value()?,
            other => evaluator.cast(other, ty.clone())?.value()?,
        }
    };
    evaluator.finish(value)
}

enum Operand {
    /// A number, with the typedef or enum that it was declared as, if any.
    Number(Number, Option<Type>),
    Address(i64, Type),
    /// A string with its type, which is an array unless it was cast.
    Text(Vec<u8>, Type),
    /// An object in memory. Its value is not known, but its address may be.
    Object(Option<i64>, Type),
}

impl Operand {
    fn value(self) -> Result<(Type, Value), Reason> {
        Ok(match self {
            Self::Number(number, declared) => {
                (declared.unwrap_or(Type::Primitive(number.ty)), number.amount.value())
            }
            Self::Address(address, ty) => (ty, Value::Int(address)),
            Self::Text(bytes, _) => (
                Type::Pointer { to: Box::new(Type::Primitive(Primitive::Char)), constant: true },
                Value::Text(bytes.into_iter().map(char::from).collect()),
            ),
            Self::Object(..) => return Err(NOT_CONSTANT),
        })
    }

    fn number(self) -> Result<Number, Reason> {
        match self {
            Self::Number(number, _) => Ok(number),
            Self::Object(..) => Err(NOT_CONSTANT),
            _ => Err("it computes with a pointer or a string"),
        }
    }

    fn integer(self) -> Result<i64, Reason> {
        match self.number()?.amount {
            Amount::Int(value) => Ok(value as i64),
            Amount::Float(_) => Err(NOT_CONSTANT),
        }
    }
}

struct Evaluator<'a> {
    tokens: &'a [Token<'a>],
    scope: &'a Scope<'a>,
    target: Target,
    depth: usize,
    /// True inside an operand that C does not evaluate, where dividing by zero is harmless.
    skipping: bool,
}

impl<'a> Evaluator<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.first().map_or("", |token| token.text)
    }

    fn advance(&mut self) {
        self.tokens = self.tokens.get(1..).unwrap_or_default();
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Reason> {
        if self.eat(text) { Ok(()) } else { Err(NOT_CONSTANT) }
    }

    fn finish<T>(self, result: T) -> Result<T, Reason> {
        if self.tokens.is_empty() { Ok(result) } else { Err(NOT_CONSTANT) }
    }

    /// Every recursion goes through this function, which limits the depth.
    fn nested<T>(
        &mut self,
        skip: bool,
        read: impl FnOnce(&mut Self) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        if self.depth == limits::NESTING {
            return Err("it is nested too deeply");
        }
        let outer = (self.depth, self.skipping);
        (self.depth, self.skipping) = (self.depth + 1, self.skipping || skip);
        let operand = read(self);
        (self.depth, self.skipping) = outer;
        operand
    }

    fn typed(&self, amount: Amount, ty: Primitive) -> Operand {
        Operand::Number(amount.convert(ty, self.target), None)
    }

    fn int(&self, value: impl Into<i128>, ty: Primitive) -> Operand {
        self.typed(Amount::Int(value.into()), ty)
    }

    fn expression(&mut self) -> Result<Operand, Reason> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let holds = condition.number()?.amount.is_true();
        let first = self.nested(!holds, Self::expression)?;
        self.expect(":")?;
        match (first, self.nested(holds, Self::expression)?) {
            (Operand::Number(first, _), Operand::Number(second, _)) => {
                let ty = number::common_type(first.ty, second.ty, self.target);
                Ok(self.typed(if holds { first.amount } else { second.amount }, ty))
            }
            (first, second) => Ok(if holds { first } else { second }),
        }
    }

    /// Reads operators that bind tighter than `looser`.
    fn binary(&mut self, looser: u8) -> Result<Operand, Reason> {
        let mut operand = self.unary()?;
        while let operator = self.peek()
            && let Some(level) = precedence(operator).filter(|level| *level > looser)
        {
            self.advance();
            if let Operand::Address(address, ty) = operand {
                let right = self.nested(false, |this| this.binary(level))?;
                operand = self.step(address, ty, operator, right)?;
                continue;
            }
            let left = operand.number()?;
            let is_logical = matches!(operator, "&&" | "||");
            let is_decided = is_logical && left.amount.is_true() == (operator == "||");
            let right = self.nested(is_decided, |this| this.binary(level))?.number()?;
            operand = if is_logical {
                self.int(if is_decided { left } else { right }.amount.is_true(), Primitive::Int)
            } else {
                let harmless = Number { amount: Amount::Int(1), ..right };
                let right = if self.skipping { harmless } else { right };
                let result = number::binary(left, operator, right, self.target)?;
                self.typed(result.amount, result.ty)
            };
        }
        Ok(operand)
    }

    fn unary(&mut self) -> Result<Operand, Reason> {
        let token = *self.tokens.first().ok_or(NOT_CONSTANT)?;
        self.advance();
        match (token.class, token.text) {
            (_, "+" | "-" | "~" | "!") => {
                let Number { amount, ty } = self.nested(false, Self::unary)?.number()?;
                let amount = match (token.text, amount) {
                    ("!", _) => return Ok(self.int(!amount.is_true(), Primitive::Int)),
                    ("+", _) => amount,
                    ("-", Amount::Int(value)) => Amount::Int(-value),
                    ("-", Amount::Float(value)) => Amount::Float(-value),
                    (_, Amount::Int(value)) => Amount::Int(!value),
                    (_, Amount::Float(_)) => return Err(NOT_CONSTANT),
                };
                Ok(self.typed(amount, number::promote(ty, self.target)))
            }
            (_, "&") => Self::address_of(self.nested(false, Self::unary)?),
            (_, "*") => self.nested(false, Self::unary).and_then(|pointer| self.dereference(pointer, 0)),
            (_, "(") => {
                if let Some(ty) = self.type_name()? {
                    self.expect(")")?;
                    let operand = match self.long_double() {
                        Some(literal) => literal?,
                        None => self.nested(false, Self::unary)?,
                    };
                    return self.cast(operand, ty);
                }
                let operand = self.nested(false, Self::expression)?;
                self.expect(")")?;
                self.postfix(operand)
            }
            (Class::Number, text) if literal::is_float(text) => {
                literal::float(text).map(|(value, ty)| self.typed(Amount::Float(value), ty))
            }
            (Class::Number, text) => {
                literal::integer(text, self.target).map(|(value, ty)| self.int(value, ty))
            }
            (Class::Char, text) => Ok(self.int(literal::character(text)?, Primitive::Int)),
            (Class::String, text) => {
                let mut bytes = literal::bytes(text)?;
                while self.tokens.first().is_some_and(|next| next.class == Class::String) {
                    bytes.extend(literal::bytes(self.peek())?);
                    self.advance();
                }
                let (of, len) = (Box::new(Type::Primitive(Primitive::Char)), bytes.len() as u64 + 1);
                Ok(Operand::Text(bytes, Type::Array { of, len }))
            }
            (Class::Word, word) => self.word(word),
            _ => Err(NOT_CONSTANT),
        }
    }

    /// A `long double` literal, read as the `double` that gcc's `DBL_MAX` and the like cast it to.
    fn long_double(&mut self) -> Option<Result<Operand, Reason>> {
        let token = self.tokens.first().filter(|token| token.class == Class::Number)?;
        let digits = token.text.strip_suffix(['l', 'L']).filter(|digits| literal::is_float(digits))?;
        self.advance();
        Some(literal::float(digits).map(|(value, ty)| self.typed(Amount::Float(value), ty)))
    }

    fn word(&mut self, word: &str) -> Result<Operand, Reason> {
        let size = match word {
            "__extension__" => return self.nested(false, Self::unary),
            "sizeof" | "_Alignof" | "__alignof__" | "__alignof" => self.measure(word == "sizeof")?,
            "__builtin_offsetof" => self.offset()?,
            _ => {
                return match (word.strip_prefix("__builtin_"), self.variable(word)) {
                    (Some(name), _) => self.builtin(name),
                    (None, Some(variable)) => self.postfix(variable),
                    (None, None) => self.constant(word).unwrap_or_else(|| self.enumerator(word)),
                };
            }
        };
        Ok(self.int(size, Primitive::Size))
    }

    /// `None` unless `name` is a `const` number that the header defines.
    fn constant(&self, name: &str) -> Option<Result<Operand, Reason>> {
        let Kind::Constant(constant) = &self.scope.index.value_item(name)?.kind else { return None };
        let number = match *constant.value.on(self.target) {
            Value::Int(value) => self.int(value, Primitive::LongLong),
            Value::Float(bits) => self.typed(Amount::Float(f64::from_bits(bits)), Primitive::Double),
            Value::Text(_) | Value::Members(_) => return None,
        };
        Some(self.cast(number, constant.ty.clone()))
    }

    fn enumerator(&self, name: &str) -> Result<Operand, Reason> {
        let (item, enumerator) = self.scope.index.enumerator(name).ok_or(NOT_CONSTANT)?;
        let Kind::Enum(definition) = &item.kind else { return Err(NOT_CONSTANT) };
        let is_int = i32::try_from(enumerator.value).is_ok();
        let ty = if is_int { Primitive::Int } else { underlying(definition) };
        let number = Amount::Int(enumerator.value.into()).convert(ty, self.target);
        Ok(Operand::Number(number, Some(Type::Named(item.name.clone()))))
    }

    fn cast(&self, operand: Operand, ty: Type) -> Result<Operand, Reason> {
        let index = self.scope.index;
        let is_pointer = matches!(index.resolve(&ty), Type::Pointer { .. });
        let amount = match operand {
            Operand::Number(number, _) => number.amount,
            Operand::Address(address, _) => Amount::Int(address.into()),
            Operand::Text(bytes, _) if is_pointer => return Ok(Operand::Text(bytes, ty)),
            Operand::Object(Some(address), array) if matches!(index.resolve(&array), Type::Array { .. }) => {
                Amount::Int(address.into())
            }
            Operand::Text(..) | Operand::Object(..) => return Err(NOT_CONSTANT),
        };
        let primitive = match (index.definition(&ty).map(|item| &item.kind), amount) {
            (_, Amount::Int(address)) if is_pointer => return Ok(Operand::Address(address as i64, ty)),
            (Some(Kind::Enum(definition)), _) => underlying(definition),
            _ => index.primitive(&ty).ok_or(NOT_CONSTANT)?,
        };
        if primitive.layout(self.target).size > 8 {
            return Err("it computes with 128 bits");
        }
        Ok(Operand::Number(amount.convert(primitive, self.target), Some(ty)))
    }
}

/// The integer type that gcc gives an enum.
fn underlying(definition: &Enum) -> Primitive {
    use Primitive::*;
    let (signed, unsigned) = match definition.size {
        1 => (SChar, UChar),
        2 => (Short, UShort),
        4 => (Int, UInt),
        _ => (LongLong, ULongLong),
    };
    if definition.enumerators.iter().any(|enumerator| enumerator.value < 0) { signed } else { unsigned }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}
