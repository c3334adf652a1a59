//! The compiler's functions that standard macros, such as `INFINITY`, are made of.

use super::number::Amount;
use super::{Evaluator, NOT_CONSTANT, Operand, Reason};
use crate::model::Primitive;

impl Evaluator<'_> {
    /// A call of `__builtin_{name}`, from its opening bracket.
    pub(super) fn builtin(&mut self, name: &str) -> Result<Operand, Reason> {
        use Primitive::*;
        self.expect("(")?;
        let argument = (self.peek() != ")").then(|| self.nested(false, Self::expression)).transpose()?;
        self.expect(")")?;
        let float = |value: f64, ty: Primitive| self.typed(Amount::Float(value), ty);
        Ok(match (name, argument) {
            ("inf" | "huge_val", None) => float(f64::INFINITY, Double),
            ("inff" | "huge_valf", None) => float(f64::INFINITY, Float),
            ("nan", Some(Operand::Text(payload, _))) if payload.is_empty() => float(f64::NAN, Double),
            ("nanf", Some(Operand::Text(payload, _))) if payload.is_empty() => float(f64::NAN, Float),
            ("constant_p", Some(Operand::Number(..))) => self.int(1, Int),
            ("bswap16", Some(value)) => self.int((value.integer()? as u16).swap_bytes(), U16),
            ("bswap32", Some(value)) => self.int((value.integer()? as u32).swap_bytes(), U32),
            ("bswap64", Some(value)) => self.int(value.integer()?.swap_bytes(), U64),
            _ => return Err(NOT_CONSTANT),
        })
    }
}
