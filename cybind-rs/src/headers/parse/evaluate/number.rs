//! C's conversions and arithmetic.

use crate::headers::parse::entry::{NOT_CONSTANT, Reason};
use crate::model::{Primitive, Target, Value};

#[derive(Debug, Clone, Copy)]
pub enum Amount {
    Int(i128),
    Float(f64),
}

/// An amount that is in the range of its type, which has at most 64 bits.
#[derive(Debug, Clone, Copy)]
pub struct Number {
    pub amount: Amount,
    pub ty: Primitive,
}

impl Amount {
    pub fn is_true(self) -> bool {
        self.as_float() != 0.0
    }

    pub fn value(self) -> Value {
        match self {
            Self::Int(value) => Value::Int(value as i64),
            Self::Float(value) => Value::Float(value.to_bits()),
        }
    }

    fn as_float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn convert(self, ty: Primitive, target: Target) -> Number {
        let amount = match (ty, self) {
            (Primitive::Bool, _) => Self::Int(self.is_true().into()),
            (Primitive::Float, Self::Int(value)) => Self::Float((value as f32).into()),
            (Primitive::Float, Self::Float(value)) => Self::Float((value as f32).into()),
            (Primitive::Double, _) => Self::Float(self.as_float()),
            (_, Self::Float(value)) => return Self::Int(value as i128).convert(ty, target),
            (_, Self::Int(value)) => {
                let spare = 128 - ty.layout(target).size * 8;
                let top = value << spare;
                let unsigned = (top.cast_unsigned() >> spare).cast_signed();
                Self::Int(if ty.is_unsigned() { unsigned } else { top >> spare })
            }
        };
        Number { amount, ty }
    }
}

pub fn promote(ty: Primitive, target: Target) -> Primitive {
    if ty.layout(target).size < 4 { Primitive::Int } else { ty }
}

/// The usual arithmetic conversions.
pub fn common_type(left: Primitive, right: Primitive, target: Target) -> Primitive {
    let rank = |ty: &Primitive| {
        let is_long = matches!(ty, Primitive::Long | Primitive::ULong);
        let is_long_long = matches!(ty, Primitive::LongLong | Primitive::ULongLong);
        (ty.is_float(), ty.layout(target).size, ty.is_unsigned(), is_long_long, is_long)
    };
    std::cmp::max_by_key(promote(right, target), promote(left, target), rank)
}

/// Any binary operator but `&&` and `||`. Signed overflow wraps, as it does when gcc folds constants.
pub fn binary(left: Number, operator: &str, right: Number, target: Target) -> Result<Number, Reason> {
    if let ("<<" | ">>", Amount::Int(value), Amount::Int(count)) = (operator, left.amount, right.amount) {
        let ty = promote(left.ty, target);
        if !(0..i128::from(ty.layout(target).size * 8)).contains(&count) {
            return Err("it shifts by more than its type's width");
        }
        let shifted = if operator == "<<" { value << count } else { value >> count };
        return Ok(Amount::Int(shifted).convert(ty, target));
    }
    let ty = common_type(left.ty, right.ty, target);
    let operands = (left.amount.convert(ty, target).amount, right.amount.convert(ty, target).amount);
    let (truth, amount) = match operands {
        (Amount::Int(left), Amount::Int(right)) => {
            (compare(left, operator, right), integer(left, operator, right))
        }
        (left, right) => {
            let (left, right) = (left.as_float(), right.as_float());
            (compare(left, operator, right), float(left, operator, right))
        }
    };
    match truth {
        Some(truth) => Ok(Number { amount: Amount::Int(truth.into()), ty: Primitive::Int }),
        None => Ok(amount?.convert(ty, target)),
    }
}

fn compare<T: PartialOrd>(left: T, operator: &str, right: T) -> Option<bool> {
    Some(match operator {
        "==" => left == right,
        "!=" => left != right,
        "<" => left < right,
        ">" => left > right,
        "<=" => left <= right,
        ">=" => left >= right,
        _ => return None,
    })
}

fn integer(left: i128, operator: &str, right: i128) -> Result<Amount, Reason> {
    Ok(Amount::Int(match operator {
        "/" | "%" if right == 0 => return Err("it divides by zero"),
        "+" => left + right,
        "-" => left - right,
        "*" => left.wrapping_mul(right),
        "/" => left / right,
        "%" => left % right,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        _ => return Err(NOT_CONSTANT),
    }))
}

fn float(left: f64, operator: &str, right: f64) -> Result<Amount, Reason> {
    let value = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => return Err(NOT_CONSTANT),
    };
    // The bits of a computed NaN depend on the processor.
    Ok(Amount::Float(if value.is_nan() { f64::NAN } else { value }))
}
