//! Numbers, characters and strings as C writes them.

use crate::headers::parse::entry::{NOT_CONSTANT, Reason};
use crate::model::{Primitive, Target};

pub fn is_float(text: &str) -> bool {
    let marks: &[char] = if hexadecimal(text).is_some() { &['.', 'p', 'P'] } else { &['.', 'e', 'E'] };
    text.contains(marks)
}

fn hexadecimal(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// The value, and the first type that C allows for this spelling and that holds it.
pub fn integer(text: &str, target: Target) -> Result<(u64, Primitive), Reason> {
    use Primitive::*;
    let text = text.to_ascii_lowercase().replace("i64", "ll");
    let digits = text.trim_end_matches(['u', 'l']);
    let (radix, magnitude) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = u64::from_str_radix(magnitude, radix).map_err(|_| NOT_CONSTANT)?;
    let candidates: &[Primitive] = match &text[digits.len()..] {
        "" => &[Int, UInt, Long, ULong, LongLong],
        "l" => &[Long, ULong, LongLong],
        "ll" => &[LongLong],
        "u" => &[UInt, ULong],
        "ul" | "lu" => &[ULong],
        "ull" | "llu" => &[],
        _ => return Err(NOT_CONSTANT),
    };
    let signed_only = radix == 10 && !text.contains('u');
    let fits = |ty: &Primitive| {
        let bits = ty.layout(target).size * 8 - u64::from(!ty.is_unsigned());
        u128::from(value) >> bits == 0 && !(signed_only && ty.is_unsigned())
    };
    Ok((value, candidates.iter().copied().find(fits).unwrap_or(ULongLong)))
}

pub fn float(text: &str) -> Result<(f64, Primitive), Reason> {
    if text.ends_with(['l', 'L']) {
        return Err("Rust has no `long double`");
    }
    let (digits, ty) = match text.strip_suffix(['f', 'F']) {
        Some(digits) => (digits, Primitive::Float),
        None => (text, Primitive::Double),
    };
    let value = match hexadecimal(digits) {
        Some(digits) => hexadecimal_float(digits),
        // Going through `f64` would round twice.
        None if ty == Primitive::Float => digits.parse::<f32>().ok().map(f64::from),
        None => digits.parse().ok(),
    };
    Ok((value.ok_or(NOT_CONSTANT)?, ty))
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // In two steps, since the power alone may be out of range where the product is not.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

pub fn character(text: &str) -> Result<i32, Reason> {
    match bytes(text)?.as_slice() {
        [] => Err(NOT_CONSTANT),
        [byte] => Ok(byte.cast_signed().into()),
        several => Ok(several.iter().fold(0, |value, byte| value << 8 | i32::from(*byte))),
    }
}

/// What stands between the quotes of a string or character literal.
pub fn bytes(text: &str) -> Result<Vec<u8>, Reason> {
    let quoted = text.strip_prefix("u8").unwrap_or(text);
    let inner = quoted.strip_prefix(['"', '\'']).ok_or("it is a wide character or string")?;
    let mut rest = &inner[..inner.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |skipped: usize, radix: u32, most: usize| -> Result<_, Reason> {
            let digits = &escape[skipped..];
            let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let value = u32::from_str_radix(&digits[..length], radix).map_err(|_| NOT_CONSTANT)?;
            Ok((value, &digits[length..]))
        };
        let first = escape.chars().next().ok_or(NOT_CONSTANT)?;
        let value;
        (value, rest) = match first {
            '0'..='7' => number(0, 8, 3)?,
            'x' => number(1, 16, usize::MAX)?,
            'u' => number(1, 16, 4)?,
            'U' => number(1, 16, 8)?,
            _ => (simple_escape(first), &escape[first.len_utf8()..]),
        };
        if matches!(first, 'u' | 'U') {
            bytes.extend(char::from_u32(value).ok_or(NOT_CONSTANT)?.to_string().bytes());
        } else {
            bytes.push(u8::try_from(value).map_err(|_| NOT_CONSTANT)?);
        }
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

fn simple_escape(letter: char) -> u32 {
    match letter {
        'a' => 7,
        'b' => 8,
        't' => 9,
        'n' => 10,
        'v' => 11,
        'f' => 12,
        'r' => 13,
        'e' => 27,
        other => other.into(),
    }
}
