//! Operands of instructions. The first byte decides the form, so nothing is read twice.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};

use super::constant::{WARP_SIZE_NAME, expression, integer_expression, offset};
use super::token::{
    Fault, Parsed, after, between, bracketed, dotted, keyword, mismatch, name, peek, skip_trivia, symbol,
};
use crate::ast::{Operand, OperandKind};

#[inline]
fn with_text<'a>(
    input: &'a str,
    kind: impl FnOnce(&'a str) -> Parsed<'a, OperandKind<'a>>,
) -> Parsed<'a, Operand<'a>> {
    let start = skip_trivia(input);
    let (rest, kind) = kind(start)?;
    Ok((rest, Operand { text: between(start, rest), kind }))
}

/// An operand of any instruction but `call`.
pub(super) fn operand(input: &str) -> Parsed<'_, Operand<'_>> {
    let start = skip_trivia(input);
    let (rest, first) = match start.bytes().next() {
        Some(b'[') => return with_text(start, address),
        _ => scalar_or_vector(start)?,
    };
    let (rest, kind) = match (peek(rest), &first.kind) {
        (b'|', _) => preceded(symbol(b'|'), scalar)
            .parse(rest)
            .map(|(rest, second)| (rest, OperandKind::Pair(Box::new([first, second]))))?,
        (b'[', &OperandKind::Name(array)) => delimited(symbol(b'['), scalar, symbol(b']'))
            .map(|index| OperandKind::Element(array, Box::new(index)))
            .parse(rest)?,
        _ => return Ok((rest, first)),
    };
    Ok((rest, Operand { text: between(start, rest), kind }))
}

/// An operand of `call`, where parentheses hold a list instead of an expression.
pub(super) fn call_operand(input: &str) -> Parsed<'_, Operand<'_>> {
    match peek(input) {
        b'(' => {
            with_text(input, |input| bracketed(*b"()", scalar_or_vector).map(OperandKind::List).parse(input))
        }
        _ => scalar(input),
    }
}

#[inline]
fn scalar_or_vector(input: &str) -> Parsed<'_, Operand<'_>> {
    match peek(input) {
        b'{' => with_text(input, |input| bracketed(*b"{}", scalar).map(OperandKind::Vector).parse(input)),
        _ => scalar(input),
    }
}

#[inline]
fn scalar(input: &str) -> Parsed<'_, Operand<'_>> {
    with_text(input, |start| {
        let wrap = match start.bytes().next() {
            Some(b'!') => OperandKind::Not,
            Some(b'-') => OperandKind::Negated,
            Some(b'0'..=b'9' | b'.' | b'(' | b'+' | b'~') => return constant(start),
            _ => {
                return named(start).or_else(|error| {
                    if start.starts_with(WARP_SIZE_NAME) { constant(start) } else { Err(error) }
                });
            }
        };
        match with_text(&start[1..], named) {
            Ok((rest, inner)) => Ok((rest, wrap(Box::new(inner)))),
            Err(_) => constant(start),
        }
    })
}

fn constant(input: &str) -> Parsed<'_, OperandKind<'_>> {
    expression.map(OperandKind::Constant).parse(input)
}

#[inline]
fn named(input: &str) -> Parsed<'_, OperandKind<'_>> {
    match name(input) {
        Ok((_, WARP_SIZE_NAME)) | Err(_) => mismatch(input, Fault::Expected("an operand")),
        Ok((rest, "_")) => Ok((rest, OperandKind::Sink)),
        Ok((rest, name)) if rest.starts_with('.') => {
            dotted.map(|part| OperandKind::Component(name, part)).parse(rest)
        }
        Ok((rest, name)) if peek(rest) == b'+' => {
            offset.map(|bytes| OperandKind::Offset(name, bytes)).parse(rest)
        }
        Ok((rest, name)) => Ok((rest, OperandKind::Name(name))),
    }
}

fn address(input: &str) -> Parsed<'_, OperandKind<'_>> {
    let inside = &input[1..];
    let (rest, kind) = match name(inside) {
        Ok((rest, _)) if after(rest, b',').is_some() => {
            return bracketed(*b"[]", scalar_or_vector).map(OperandKind::Coordinates).parse(input);
        }
        Ok((_, WARP_SIZE_NAME)) | Err(_) => {
            integer_expression.map(|at| OperandKind::Address(None, at)).parse(inside)?
        }
        Ok((rest, base)) => offset.map(|bytes| OperandKind::Address(Some(base), bytes)).parse(rest)?,
    };
    let (rest, ()) = symbol(b']')(rest)?;
    // `.unified` only repeats an attribute of the variable.
    let (rest, _) = if rest.starts_with('.') { opt(keyword(".unified")).parse(rest)? } else { (rest, None) };
    Ok((rest, kind))
}
