//! Literals and constant expressions, which are evaluated as they are read (PTX ISA, "Constants").

use std::cmp::Ordering;
use std::num::IntErrorKind;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{cut, value};
use nom::sequence::{delimited, preceded, terminated};

use super::token::{Fault, Parsed, after, failure, keyword, mismatch, name_end, skip_trivia, symbol};
use crate::ast::Constant::{self, Double, Signed, Single, Unsigned};
use crate::limits;

pub(super) const WARP_SIZE_NAME: &str = "WARP_SZ";
const MALFORMED: Fault = Fault::Invalid("malformed number");
const MIXED: Fault = Fault::Invalid("the operands must both be integers or both be doubles");
const NEEDS_INTEGERS: Fault = Fault::Invalid("this operator takes integers only");

pub(super) fn literal(input: &str) -> Parsed<'_, Constant> {
    let start = skip_trivia(input);
    let (digits, radix) = match start.as_bytes() {
        [b'0', b'x' | b'X', ..] => (2, 16),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'f' | b'F', ..] => return hex_float(start, 8, |bits| Single(bits as u32)),
        [b'0', b'd' | b'D', ..] => return hex_float(start, 16, |bits| Double(f64::from_bits(bits))),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            match start.bytes().find(|byte| !byte.is_ascii_digit()) {
                Some(b'.' | b'e' | b'E') => return decimal_float(start),
                _ => (0, if start.starts_with('0') { 8 } else { 10 }),
            }
        }
        _ => return mismatch(input, Fault::Expected("a number")),
    };
    let (text, rest) = start.split_at(name_end(start, 0));
    let unsigned = text.strip_suffix('U');
    let value = u64::from_str_radix(&unsigned.unwrap_or(text)[digits..], radix).map_err(|error| {
        let overflows = *error.kind() == IntErrorKind::PosOverflow;
        failure(
            start,
            if overflows { Fault::Invalid("this number does not fit in 64 bits") } else { MALFORMED },
        )
    })?;
    Ok((
        rest,
        if unsigned.is_some() || value > i64::MAX as u64 { Unsigned(value) } else { Signed(value as i64) },
    ))
}

fn hex_float(start: &str, digits: usize, make: fn(u64) -> Constant) -> Parsed<'_, Constant> {
    let (text, rest) = start.split_at(name_end(start, 0));
    match u64::from_str_radix(&text[2..], 16) {
        Ok(bits) if text.len() == digits + 2 => Ok((rest, make(bits))),
        _ => Err(failure(start, Fault::Invalid("`0f` takes 8 hexadecimal digits, and `0d` takes 16"))),
    }
}

fn decimal_float(start: &str) -> Parsed<'_, Constant> {
    match nom::number::complete::double::<_, ()>(start) {
        Ok((_, value)) if value.is_infinite() => {
            Err(failure(start, Fault::Invalid("this number is too large for `.f64`")))
        }
        Ok((rest, value)) if name_end(rest, 0) == 0 => Ok((rest, Double(value))),
        _ => Err(failure(start, MALFORMED)),
    }
}

/// An integer literal, as directives take.
pub(super) fn count(input: &str) -> Parsed<'_, u64> {
    let (rest, value) = literal(input)?;
    value.integer().map(|value| (rest, value)).ok_or_else(|| failure(input, Fault::Expected("an integer")))
}

pub(super) fn expression(input: &str) -> Parsed<'_, Constant> {
    conditional(input, 0)
}

pub(super) fn integer_expression(input: &str) -> Parsed<'_, i64> {
    let (rest, value) = expression(input)?;
    let value = value.integer().ok_or_else(|| failure(input, Fault::Expected("an integer")))?;
    Ok((rest, value as i64))
}

/// The `+ offset` that may follow a name.
pub(super) fn offset(input: &str) -> Parsed<'_, i64> {
    after(input, b'+').map_or(Ok((input, 0)), |rest| cut(integer_expression).parse(rest))
}

fn conditional(input: &str, depth: usize) -> Parsed<'_, Constant> {
    let (rest, condition) = binary(input, 0, depth)?;
    let Some(arms) = after(rest, b'?') else { return Ok((rest, condition)) };
    let arm = |input| conditional(input, depth + 1);
    let (end, (yes, no)) = cut((arm, preceded(symbol(b':'), arm))).parse(arms)?;
    let taken = condition.integer().ok_or_else(|| failure(rest, NEEDS_INTEGERS))? != 0;
    if yes.integer().is_some() != no.integer().is_some() {
        return Err(failure(rest, MIXED));
    }
    // As in ptxas, the chosen arm keeps its own signedness.
    Ok((end, if taken { yes } else { no }))
}

#[derive(Clone, Copy)]
enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Compare(fn(Option<Ordering>) -> bool),
    Bitwise(fn(u64, u64) -> u64),
    Logical(fn(bool, bool) -> bool),
}

/// The operator that starts `input`, with its length and its precedence.
fn operator(input: &str) -> Option<(Operator, usize, u8)> {
    use Operator::*;
    Some(match input.as_bytes() {
        [b'*', ..] => (Multiply, 1, 10),
        [b'/', ..] => (Divide, 1, 10),
        [b'%', ..] => (Remainder, 1, 10),
        [b'+', ..] => (Add, 1, 9),
        [b'-', ..] => (Subtract, 1, 9),
        [b'<', b'<', ..] => (ShiftLeft, 2, 8),
        [b'>', b'>', ..] => (ShiftRight, 2, 8),
        [b'<', b'=', ..] => (Compare(|order| order.is_some_and(Ordering::is_le)), 2, 7),
        [b'>', b'=', ..] => (Compare(|order| order.is_some_and(Ordering::is_ge)), 2, 7),
        [b'<', ..] => (Compare(|order| order == Some(Ordering::Less)), 1, 7),
        [b'>', ..] => (Compare(|order| order == Some(Ordering::Greater)), 1, 7),
        [b'=', b'=', ..] => (Compare(|order| order == Some(Ordering::Equal)), 2, 6),
        [b'!', b'=', ..] => (Compare(|order| order != Some(Ordering::Equal)), 2, 6),
        [b'&', b'&', ..] => (Logical(|a, b| a && b), 2, 2),
        [b'|', b'|', ..] => (Logical(|a, b| a || b), 2, 1),
        [b'&', ..] => (Bitwise(|a, b| a & b), 1, 5),
        [b'^', ..] => (Bitwise(|a, b| a ^ b), 1, 4),
        [b'|', ..] => (Bitwise(|a, b| a | b), 1, 3),
        _ => return None,
    })
}

/// Precedence climbing over the operators that bind more tightly than `above`.
fn binary(input: &str, above: u8, depth: usize) -> Parsed<'_, Constant> {
    let (mut rest, mut left) = unary(input, depth)?;
    loop {
        let at = skip_trivia(rest);
        let Some((operator, length, precedence)) = operator(at).filter(|found| found.2 > above) else {
            return Ok((rest, left));
        };
        let right;
        (rest, right) = cut(|input| binary(input, precedence, depth + 1)).parse(&at[length..])?;
        left = apply(operator, left, right).map_err(|fault| failure(at, fault))?;
    }
}

fn apply(operator: Operator, left: Constant, right: Constant) -> Result<Constant, Fault> {
    use Operator::*;
    const BY_ZERO: Fault = Fault::Invalid("division by zero in a constant expression");
    if let (Double(a), Double(b)) = (left, right) {
        return match operator {
            Multiply => Ok(Double(a * b)),
            Divide if b == 0.0 => Err(BY_ZERO),
            Divide => Ok(Double(a / b)),
            Add => Ok(Double(a + b)),
            Subtract => Ok(Double(a - b)),
            Compare(holds) => Ok(Signed(holds(a.partial_cmp(&b)).into())),
            _ => Err(NEEDS_INTEGERS),
        };
    }
    let (a, b) = left.integer().zip(right.integer()).ok_or(MIXED)?;
    let signed = matches!((left, right), (Signed(_), Signed(_)));
    let typed = |signed, bits: u64| if signed { Signed(bits as i64) } else { Unsigned(bits) };
    let left_signed = matches!(left, Signed(_));
    Ok(match operator {
        Divide | Remainder if b == 0 => return Err(BY_ZERO),
        Multiply => typed(signed, a.wrapping_mul(b)),
        Divide if signed => Signed((a as i64).wrapping_div(b as i64)),
        Divide => Unsigned(a / b),
        Remainder => Unsigned(a % b),
        Add => typed(signed, a.wrapping_add(b)),
        Subtract => typed(signed, a.wrapping_sub(b)),
        ShiftLeft => typed(left_signed, a.wrapping_shl(b as u32)),
        ShiftRight if left_signed => Signed((a as i64).wrapping_shr(b as u32)),
        ShiftRight => Unsigned(a.wrapping_shr(b as u32)),
        Compare(holds) => {
            Signed(holds(Some(if signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) })).into())
        }
        Bitwise(combine) => typed(signed, combine(a, b)),
        Logical(combine) => Signed(combine(a != 0, b != 0).into()),
    })
}

fn unary(input: &str, depth: usize) -> Parsed<'_, Constant> {
    let start = skip_trivia(input);
    if depth > limits::EXPRESSION_DEPTH {
        return Err(failure(
            start,
            Fault::PastLimit("the depth of this expression", limits::EXPRESSION_DEPTH as u64),
        ));
    }
    let operand = |input| cut(|input| unary(input, depth + 1)).parse(input);
    let integer = |value: Constant| value.integer().ok_or_else(|| failure(start, NEEDS_INTEGERS));
    match start.bytes().next() {
        Some(b'+') => operand(&start[1..]),
        Some(b'-') => operand(&start[1..]).map(|(rest, value)| (rest, negate(value))),
        Some(b'!') => {
            operand(&start[1..]).and_then(|(rest, value)| Ok((rest, Signed((integer(value)? == 0).into()))))
        }
        Some(b'~') => operand(&start[1..]).and_then(|(rest, value)| Ok((rest, Unsigned(!integer(value)?)))),
        Some(b'(') => match cast(start) {
            Ok((rest, make)) => operand(rest).and_then(|(rest, value)| Ok((rest, make(integer(value)?)))),
            Err(_) => cut(terminated(|input| conditional(input, depth + 1), symbol(b')'))).parse(&start[1..]),
        },
        Some(b'W') => value(Signed(32), keyword(WARP_SIZE_NAME)).or(literal).parse(input),
        _ => literal(input),
    }
}

fn negate(value: Constant) -> Constant {
    match value {
        Signed(value) => Signed(value.wrapping_neg()),
        Unsigned(value) => Unsigned(value.wrapping_neg()),
        Double(value) => Double(-value),
        Single(bits) => Single(bits ^ 1 << 31),
    }
}

fn cast(input: &str) -> Parsed<'_, fn(u64) -> Constant> {
    let signed: fn(u64) -> Constant = |bits| Signed(bits as i64);
    let types =
        alt((value(signed, keyword(".s64")), value(Unsigned as fn(u64) -> Constant, keyword(".u64"))));
    delimited(symbol(b'('), types, symbol(b')')).parse(input)
}
