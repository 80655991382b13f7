//! Conversions between floats and integers, from those that take or give a word.

use super::Expander;
use crate::ir::IntOp::*;
use crate::ir::Type::{B32, B64};
use crate::ir::{Builder, FloatCond, FloatMode, FloatOp, Op, Rounding, Sign, Type, Value};

const WORD: f64 = (1u64 << 32) as f64;

impl Expander<'_, '_> {
    /// A float constant that the type holds exactly.
    pub(super) fn float_constant(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, if ty == B32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    pub(super) fn nearest_float(&mut self, sign: Sign, word: Value, ty: Type) -> Value {
        self.emit(Op::IntToFloat(sign, Rounding::Nearest), ty, &[word])
    }

    /// Converts each word of a `B64` to nearest, and joins them in this mode.
    pub(super) fn float_from_words(&mut self, sign: Sign, mode: FloatMode, a: Value, ty: Type) -> Value {
        let [low, high] = self.words(a);
        let (low, high) = (self.nearest_float(Sign::Unsigned, low, ty), self.nearest_float(sign, high, ty));
        let scale = self.float_constant(ty, WORD);
        self.float(FloatOp::Fma, mode, &[high, scale, low])
    }

    /// Each way converts parts exactly, so that only one operation rounds.
    pub(super) fn int_to_float(&mut self, sign: Sign, rounding: Rounding, a: Value, ty: Type) -> Value {
        let mode = FloatMode { rounding, ..FloatMode::IEEE };
        if ty == B64 {
            return self.float_from_words(sign, mode, a, ty);
        }
        if self.type_of(a) == B32 {
            let parts = [!0xff, 0xff].map(|mask| {
                let part = self.int_imm(And, a, mask);
                self.nearest_float(sign, part, ty)
            });
            return self.float(FloatOp::Add, mode, &parts);
        }
        // Move the leading digits into the high word, and let its last bit stand for all below.
        let shift = self.normalising_shift(sign, a);
        let normal = self.int(Shl, a, shift);
        let [low, high] = self.words(normal);
        let sticky = self.int_imm(MinU, low, 1);
        let digits = self.int(Or, high, sticky);
        let rounded = self.emit(Op::IntToFloat(sign, rounding), ty, &[digits]);
        let word_bits = self.constant(B32, 32);
        let exponent = self.int(Sub, word_bits, shift);
        self.float(FloatOp::Scale, FloatMode::IEEE, &[rounded, exponent])
    }

    /// How far, up to 32, a `B64` can shift left without overflow.
    fn normalising_shift(&mut self, sign: Sign, a: Value) -> Value {
        let [low, high] = self.words(a);
        if sign == Sign::Unsigned {
            return self.emit(Op::Int(LeadingZeros), B32, &[high]);
        }
        // A bit of this is set where `a` differs from the bit below.
        let by_one = self.constant(B32, 31);
        let doubled = self.emit(Op::FunnelShift, B32, &[low, high, by_one]);
        let changes = self.int(Xor, high, doubled);
        self.emit(Op::Int(LeadingZeros), B32, &[changes])
    }

    /// Truncates a float in `[0, 2^64)` to a `B64`. NaN gives 0.
    pub(super) fn truncate_to_long(&mut self, a: Value) -> Value {
        let ty = self.type_of(a);
        let (down, up) = (self.float_constant(ty, WORD.recip()), self.float_constant(ty, -WORD));
        let scaled = self.float(FloatOp::Mul, FloatMode::IEEE, &[a, down]);
        let high =
            self.float(FloatOp::Round, FloatMode { rounding: Rounding::Zero, ..FloatMode::IEEE }, &[scaled]);
        let low = self.float(FloatOp::Fma, FloatMode::IEEE, &[high, up, a]);
        let words = [low, high].map(|part| self.emit(Op::FloatToInt(Sign::Unsigned), B32, &[part]));
        self.concat(&words)
    }

    pub(super) fn float_to_long(&mut self, sign: Sign, a: Value) -> Value {
        let ty = self.type_of(a);
        if sign == Sign::Unsigned {
            // Both words of a negative number are at most zero, and saturate to it.
            let (limit, greatest) = (self.float_constant(ty, WORD * WORD), self.constant(B64, u64::MAX));
            let overflows = self.float_compare(FloatCond::Ge, FloatMode::IEEE, a, limit);
            let truncated = self.truncate_to_long(a);
            return self.select(overflows, greatest, truncated);
        }
        let magnitude = self.float(FloatOp::Abs, FloatMode::IEEE, &[a]);
        let limit = self.float_constant(ty, WORD * WORD / 2.0);
        let overflows = self.float_compare(FloatCond::Ge, FloatMode::IEEE, magnitude, limit);
        let negative = self.sign_mask(a);
        let negative = self.resize(negative, B64, Sign::Signed);
        let truncated = self.truncate_to_long(magnitude);
        let exact = self.apply_sign(truncated, negative);
        let extreme = self.int_imm(Xor, negative, i64::MAX as u64);
        self.select(overflows, extreme, exact)
    }
}
