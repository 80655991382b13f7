//! Turns each 64-bit division by a variable into a short loop.
//!
//! Written out, one takes over a hundred instructions, and nvcc puts one on a cold path beside every index
//! calculation. The loop takes some twenty bits off the quotient each round, by a float estimate that is
//! never too large, so it is no slower unless the quotient is huge.

use super::{Appender, expand_in_blocks};
use crate::ir::IntOp::*;
use crate::ir::Type::{B32, B64};
use crate::ir::{
    Builder, Edge, FloatCond, FloatMode, FloatOp, Function, IntCond, Op, Replacements, Rounding, Sign,
    Terminator, Value,
};

const WORD: f32 = 4_294_967_296.0;
/// Two conversions of two roundings each, the reciprocal's 1 ulp and two products err by under 2^-20.
const MARGIN: f32 = 1.0 / (1 << 20) as f32;
/// An estimate up to this falls short by less than two.
const NEARLY_EXACT: f32 = (1 << 18) as f32;

fn sign_of(function: &Function, value: Value) -> Option<Sign> {
    let inst = &function[value];
    let sign = match inst.op {
        Op::Int(DivU | RemU) => Sign::Unsigned,
        Op::Int(DivS | RemS) => Sign::Signed,
        _ => return None,
    };
    (inst.ty == B64 && function.as_constant(inst.args[1]).is_none_or(|divisor| divisor == 0)).then_some(sign)
}

pub(crate) fn loop_long_divisions(function: &mut Function) {
    if !function.insts().any(|inst| sign_of(function, inst).is_some()) {
        return;
    }
    let (mut results, mut latest) = (Replacements::default(), None);
    expand_in_blocks(function, |code, inst| {
        let Some(sign) = sign_of(code.function, inst) else { return code.push(inst) };
        let [dividend, divisor] = [0, 1].map(|index| code.function[inst].args[index]);
        // A quotient and its remainder come in pairs.
        let key = (code.block, sign, dividend, divisor);
        let known = latest.filter(|&(earlier, _)| earlier == key);
        let [quotient, remainder] =
            known.map_or_else(|| divide(code, sign, dividend, divisor), |(_, both)| both);
        latest = Some(((code.block, sign, dividend, divisor), [quotient, remainder]));
        results.insert(
            inst,
            if matches!(code.function[inst].op, Op::Int(DivU | DivS)) { quotient } else { remainder },
        );
    });
    results.apply(function);
}

fn divide(code: &mut Appender<'_>, sign: Sign, dividend: Value, divisor: Value) -> [Value; 2] {
    if sign == Sign::Unsigned {
        return divide_unsigned(code, dividend, divisor);
    }
    let negate_by = |code: &mut Appender<'_>, value, mask| {
        let flipped = code.int(Xor, value, mask);
        code.int(Sub, flipped, mask)
    };
    let signs = [dividend, divisor].map(|value| code.int_imm(ShrS, value, 63));
    let (dividend, divisor) = (negate_by(code, dividend, signs[0]), negate_by(code, divisor, signs[1]));
    let ([quotient, remainder], differ) =
        (divide_unsigned(code, dividend, divisor), code.int(Xor, signs[0], signs[1]));
    [negate_by(code, quotient, differ), negate_by(code, remainder, signs[0])]
}

fn divide_unsigned(code: &mut Appender<'_>, dividend: Value, divisor: Value) -> [Value; 2] {
    let rounded = to_float(code, divisor);
    let inverse = code.float(FloatOp::RcpApprox, FloatMode::IEEE, &[rounded]);
    // For a zero divisor this is NaN, which ends the loop.
    let margin = code.constant(B32, (-MARGIN).to_bits().into());
    let inverse = code.float(FloatOp::Fma, FloatMode::IEEE, &[inverse, margin, inverse]);
    let (round, done, zero) = (code.function.add_block(), code.function.add_block(), code.constant(B64, 0));
    code.end_block(Terminator::Jump(Edge { target: round, args: vec![zero, dividend] }), round);

    let [quotient, left] = [(); 2].map(|()| code.function.add_param(round, B64));
    let rounded = to_float(code, left);
    let estimate = code.float(FloatOp::Mul, FloatMode::IEEE, &[rounded, inverse]);
    let step = to_integer(code, estimate);
    let taken = code.int(Mul, step, divisor);
    let (quotient, left) = (code.int(Add, quotient, step), code.int(Sub, left, taken));
    let limit = code.constant(B32, NEARLY_EXACT.to_bits().into());
    let is_rough = code.float_compare(FloatCond::Gt, FloatMode::IEEE, estimate, limit);
    let again = Edge { target: round, args: vec![quotient, left] };
    code.end_block(Terminator::Branch(is_rough, [again, done.into()]), done);

    let is_short = code.compare(IntCond::GeU, left, divisor);
    let (one_more, less) = (code.resize(is_short, B64, Sign::Unsigned), code.int(Sub, left, divisor));
    [code.int(Add, quotient, one_more), code.select(is_short, less, left)]
}

fn with_constant(code: &mut Appender<'_>, op: FloatOp, a: Value, b: f32) -> Value {
    let b = code.constant(B32, b.to_bits().into());
    code.float(op, FloatMode::IEEE, &[a, b])
}

fn to_float(code: &mut Appender<'_>, long: Value) -> Value {
    let [low, high] = [0, 32].map(|position| {
        let word = code.extract(long, B32, position);
        code.emit(Op::IntToFloat(Sign::Unsigned, Rounding::Nearest), B32, &[word])
    });
    let word = code.constant(B32, WORD.to_bits().into());
    code.float(FloatOp::Fma, FloatMode::IEEE, &[high, word, low])
}

/// Truncates a float from 0 up to 2^64. Every step is exact.
fn to_integer(code: &mut Appender<'_>, float: Value) -> Value {
    let scaled = with_constant(code, FloatOp::Mul, float, WORD.recip());
    let high =
        code.float(FloatOp::Round, FloatMode { rounding: Rounding::Zero, ..FloatMode::IEEE }, &[scaled]);
    let (word, less) =
        (code.constant(B32, WORD.to_bits().into()), code.float(FloatOp::Neg, FloatMode::IEEE, &[high]));
    let low = code.float(FloatOp::Fma, FloatMode::IEEE, &[less, word, float]);
    let words = [low, high].map(|part| code.emit(Op::FloatToInt(Sign::Unsigned), B32, &[part]));
    code.concat(&words)
}
