//! A struct's initialiser: `{ 1, .name = "x", .inner = { 2 } }`.

use std::ops::Range;

use super::{Evaluator, NOT_CONSTANT, Operand, Reason};
use crate::headers::parse::tokens::Class;
use crate::model::{Field, Primitive, Record, Type, Value};

const DOES_NOT_FIT: Reason = "it does not fit the struct that it initialises";

/// The scalar members that have been set so far, sorted by their bits. Each has its path and value.
type Leaves = Vec<(Range<u64>, String, Value)>;

/// The struct, or a member or element of it.
struct Part {
    ty: Type,
    /// From the struct, as C writes it: `.inner.values[2]`.
    path: String,
    bits: Range<u64>,
}

impl Evaluator<'_> {
    /// The type of `(T){`, also from inside more brackets. Reads nothing.
    pub(super) fn compound_literal(&mut self) -> Option<Type> {
        let start = self.tokens;
        let mut is_bracketed = false;
        while self.eat("(") {
            is_bracketed = true;
        }
        let ty =
            self.type_name().ok().flatten().filter(|_| is_bracketed && self.eat(")") && self.peek() == "{");
        self.tokens = start;
        ty
    }

    pub(super) fn initializer(&mut self, ty: &Type) -> Result<Value, Reason> {
        self.scope.index.record(ty).ok_or(NOT_CONSTANT)?;
        let mut leaves = Leaves::new();
        self.initialize(&self.part(ty, String::new(), 0)?, &mut leaves)?;
        leaves.retain(|(.., value)| !matches!(value, Value::Int(0) | Value::Float(0)));
        let named =
            leaves.into_iter().map(|(_, path, value)| (path.trim_start_matches('.').to_owned(), value));
        Ok(Value::Members(named.collect()))
    }

    fn part(&self, ty: &Type, path: String, start: u64) -> Result<Part, Reason> {
        let size = self.scope.index.layout(ty, self.target).ok_or(DOES_NOT_FIT)?.size;
        Ok(Part { ty: ty.clone(), path, bits: start..start.saturating_add(size.saturating_mul(8)) })
    }

    /// The member or element that an initialiser without designators reaches after `position` others.
    fn child(&self, parent: &Part, position: u64) -> Option<Part> {
        if let Type::Array { of, len } = self.scope.index.resolve(&parent.ty) {
            let size = (parent.bits.end - parent.bits.start).checked_div(*len).filter(|_| position < *len)?;
            let start = parent.bits.start + position * size;
            return self.part(of, format!("{}[{position}]", parent.path), start).ok();
        }
        let field = settable(self.scope.index.record(&parent.ty)?).nth(position.try_into().ok()?)?;
        let path =
            field.name.as_ref().map_or_else(|| parent.path.clone(), |name| format!("{}.{name}", parent.path));
        let mut part =
            self.part(&field.ty, path, parent.bits.start + field.bit_offset.on(self.target)).ok()?;
        part.bits.end = field.bit_width.map_or(part.bits.end, |width| part.bits.start + u64::from(width));
        Some(part)
    }

    fn is_aggregate(&self, ty: &Type) -> bool {
        self.scope.index.record(ty).is_some() || matches!(self.scope.index.resolve(ty), Type::Array { .. })
    }

    fn initialize(&mut self, part: &Part, leaves: &mut Leaves) -> Result<(), Reason> {
        self.nested(false, |this| {
            if let Some(ty) = this.compound_literal() {
                this.literal(&ty, part, leaves)
            } else if this.eat("{") {
                replace(leaves, part, None);
                if this.is_aggregate(&part.ty) && !this.starts_text_of(part) {
                    this.list(part, true, leaves)?;
                } else {
                    this.initialize(part, leaves)?;
                    this.eat(",");
                }
                this.expect("}")
            } else if this.starts_text_of(part) {
                replace(leaves, part, None);
                let Operand::Text(bytes, _) = this.unary()? else { return Err(DOES_NOT_FIT) };
                (0..).zip(bytes).try_for_each(|(position, byte)| {
                    let element = this.child(part, position).ok_or(DOES_NOT_FIT)?;
                    this.set(&element, this.int(byte, Primitive::Int), leaves)
                })
            } else if this.is_aggregate(&part.ty) {
                this.list(part, false, leaves)
            } else {
                this.expression().and_then(|operand| this.set(part, operand, leaves))
            }
        })
    }

    fn set(&self, part: &Part, operand: Operand, leaves: &mut Leaves) -> Result<(), Reason> {
        let (_, value) = self.cast(operand, part.ty.clone())?.value()?;
        replace(leaves, part, Some(value));
        Ok(())
    }

    /// Whether a string comes next, and `part` is an array of characters.
    fn starts_text_of(&self, part: &Part) -> bool {
        let index = self.scope.index;
        self.tokens.first().is_some_and(|token| token.class == Class::String)
            && matches!(index.resolve(&part.ty), Type::Array { of, .. }
                if index.primitive(of).is_some_and(|element| element.layout(self.target).size == 1))
    }

    /// `(T){…}`, in any brackets.
    fn literal(&mut self, ty: &Type, part: &Part, leaves: &mut Leaves) -> Result<(), Reason> {
        let index = self.scope.index;
        if index.resolve(ty) != index.resolve(&part.ty) {
            return Err(NOT_CONSTANT);
        }
        let brackets = self.tokens.iter().take_while(|token| token.text == "(").count();
        self.tokens = &self.tokens[brackets..];
        self.type_name()?;
        self.expect(")")?;
        self.initialize(part, leaves)?;
        (1..brackets).try_for_each(|_| self.expect(")"))
    }

    /// The members or elements of `parent`. Without braces of its own it takes only as many as it has.
    fn list(&mut self, parent: &Part, has_braces: bool, leaves: &mut Leaves) -> Result<(), Reason> {
        let is_union = self.scope.index.record(&parent.ty).is_some_and(|record| record.union);
        let is_designator = |text: &str| matches!(text, "." | "[");
        let mut position = 0;
        while self.peek() != "}" {
            let is_designated = is_designator(self.peek());
            if is_designated {
                position = self.designator(parent)?;
            }
            let child = self.child(parent, position).ok_or(DOES_NOT_FIT)?;
            if is_designated && is_designator(self.peek()) {
                self.nested(false, |this| this.list(&child, false, leaves))?;
            } else {
                is_designated.then(|| self.expect("=")).transpose()?;
                self.initialize(&child, leaves)?;
            }
            position = if is_union { u64::MAX } else { position + 1 };
            let next = self.tokens.get(1).map_or("}", |token| token.text);
            let is_done = || next == "}" || is_designator(next) || self.child(parent, position).is_none();
            if (!has_braces && is_done()) || !self.eat(",") {
                break;
            }
        }
        Ok(())
    }

    /// The position that `.name` or `[index]` names. A name inside an anonymous member is not consumed, so
    /// that the member reads it.
    fn designator(&mut self, parent: &Part) -> Result<u64, Reason> {
        let index = self.scope.index;
        let Some(record) = index.record(&parent.ty) else {
            self.expect("[")?;
            let position = self.nested(false, Self::expression)?.integer()?;
            return self.expect("]").map(|()| position.cast_unsigned());
        };
        let name = self.tokens.get(1).filter(|_| self.peek() == ".").ok_or(DOES_NOT_FIT)?.text;
        for (position, field) in (0..).zip(settable(record)) {
            let inner = index.record(&field.ty).filter(|_| field.name.is_none());
            if field.name.as_deref() == Some(name) {
                self.tokens = &self.tokens[2..];
                return Ok(position);
            } else if inner
                .is_some_and(|inner| index.members(inner, self.target).iter().any(|it| it.name == name))
            {
                return Ok(position);
            }
        }
        Err(DOES_NOT_FIT)
    }
}

/// Replaces whatever overlaps `part`, since a designator may lead back to a member that is already set.
fn replace(leaves: &mut Leaves, part: &Part, value: Option<Value>) {
    let start = leaves.partition_point(|(bits, ..)| bits.end <= part.bits.start);
    let end = leaves.partition_point(|(bits, ..)| bits.start < part.bits.end).max(start);
    leaves.splice(start..end, value.map(|value| (part.bits.clone(), part.path.clone(), value)));
}

/// An initialiser skips the bitfields that only pad.
fn settable(record: &Record) -> impl Iterator<Item = &Field> {
    record.fields.iter().filter(|field| field.name.is_some() || field.bit_width.is_none())
}
