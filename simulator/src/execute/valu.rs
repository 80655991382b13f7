//! The vector ALU's plumbing: it gathers sources through their modifiers, runs a kernel of lane-wise
//! arithmetic, and merges the result into the register file.

use ptx2gcn_isa_amdgpu::{Class, Flag, Form, Format, Inst, Opcode, Operand, Select, Type, Unused};

use super::compare::Comparison;
use super::integer_ops::bit_field;
use super::{cross_lane, float_ops, integer_ops};
use crate::float::Mode;
use crate::registers::{LANES, Registers, index_of, set_bits};

type Lanes = [u64; LANES];

/// The operands of one vector instruction, each zero-extended from its type.
pub(crate) struct Alu {
    pub sources: [Lanes; 3],
    pub result: Lanes,
    /// The lanes whose results count.
    pub active: u64,
    pub mask_in: u64,
    pub mask_out: u64,
    pub mode: Mode,
    pub clamp: bool,
}

pub(super) type Arithmetic = fn(&mut Alu);

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Plain(Arithmetic),
    /// 16-bit arithmetic, once for each half.
    Packed(Arithmetic),
    Compare(Comparison),
}

impl Operation {
    pub fn of(inst: &Inst) -> Option<Operation> {
        let info = inst.opcode.info();
        let find = |opcode| integer_ops::arithmetic(opcode).or_else(|| float_ops::arithmetic(opcode));
        match info.format {
            Format::Vopc => Comparison::of(inst.opcode).map(Operation::Compare),
            Format::Vop3p if !info.has(Flag::MixedPrecision) => {
                find(Opcode::from_name(&info.mnemonic.replace("_pk_", "_"))?).map(Operation::Packed)
            }
            _ if inst.mods.clamp && !info.has_float_result() && !info.has(Flag::Saturates) => None,
            _ => find(inst.opcode).map(Operation::Plain),
        }
    }
}

/// The offset and width of the bits that an SDWA selector means.
fn field_of(select: Select) -> (u32, u32) {
    [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][select as usize]
}

fn low_bits(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

/// The type of one pass over an operand: packed arithmetic takes two.
fn element(ty: Type) -> Type {
    match ty {
        Type::PkF16 => Type::F16,
        Type::PkB16 => Type::B16,
        other => other,
    }
}

impl Alu {
    pub fn new() -> Box<Alu> {
        let zeros = [0; LANES];
        let mode = Mode::default();
        Box::new(Alu {
            sources: [zeros; 3],
            result: zeros,
            active: 0,
            mask_in: 0,
            mask_out: 0,
            mode,
            clamp: false,
        })
    }

    /// Computes every lane, which is quickest for cheap arithmetic.
    #[inline]
    pub fn map_all(&mut self, function: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c] = &self.sources;
        for lane in 0..LANES {
            self.result[lane] = function(a[lane], b[lane], c[lane]);
        }
    }

    /// Computes the active lanes.
    #[inline]
    pub fn map(&mut self, function: impl Fn(u64, u64, u64) -> u64) {
        self.map_with_masks(|a, b, c, _| (function(a, b, c), false));
    }

    /// Computes the active lanes, each with its bit of the input and the output mask.
    #[inline]
    pub fn map_with_masks(&mut self, function: impl Fn(u64, u64, u64, bool) -> (u64, bool)) {
        let ([a, b, c], mut mask) = (&self.sources, 0);
        for lane in set_bits(self.active) {
            let (value, bit) = function(a[lane], b[lane], c[lane], self.mask_in >> lane & 1 != 0);
            self.result[lane] = value;
            mask |= u64::from(bit) << lane;
        }
        self.mask_out = mask;
    }

    #[inline]
    pub fn test(&mut self, predicate: impl Fn(u64, u64) -> bool) {
        self.map_with_masks(|a, b, _, _| (0, predicate(a, b)));
    }

    pub fn execute(&mut self, inst: &Inst, operation: Operation, regs: &mut Registers) {
        let info = inst.opcode.info();
        (self.active, self.mode, self.clamp) = (regs.exec(), regs.mode, inst.mods.clamp);
        self.gather(inst, regs, inst.mods.op_sel, inst.mods.neg);
        match operation {
            Operation::Compare(comparison) => comparison.execute(self),
            Operation::Plain(arithmetic) => {
                arithmetic(self);
                self.apply_output_modifiers(inst, info.operands[0].ty);
                self.scatter(inst, regs);
            }
            Operation::Packed(arithmetic) => {
                arithmetic(self);
                self.apply_output_modifiers(inst, element(info.operands[0].ty));
                let low = self.result;
                self.gather(inst, regs, inst.mods.op_sel_hi, inst.mods.neg_hi);
                arithmetic(self);
                self.apply_output_modifiers(inst, element(info.operands[0].ty));
                self.result
                    .iter_mut()
                    .zip(low)
                    .for_each(|(high, low)| *high = (*high << 16) | (low & 0xffff));
                self.scatter(inst, regs);
            }
        }
        if info.operands[info.result_count - 1].class == Class::Mask {
            regs.write(inst.operands[info.result_count - 1], self.mask_out);
        }
        if info.has(Flag::WritesExec) {
            regs.write(Operand::EXEC, self.mask_out);
        }
    }

    /// Fills the sources. `high` and `neg` are the masks of this pass.
    fn gather(&mut self, inst: &Inst, regs: &Registers, high: u8, neg: u8) {
        let info = inst.opcode.info();
        for (index, (slot, &operand)) in info.sources().iter().zip(inst.sources()).enumerate() {
            if slot.class == Class::Mask {
                self.mask_in = regs.read(operand, slot.ty);
                continue;
            }
            let set = |mask: u8| mask >> index & 1 != 0;
            let mixed = info.has(Flag::MixedPrecision);
            let ty = if mixed && set(inst.mods.op_sel_hi) { Type::F16 } else { slot.ty };
            let (lanes, bits) = (&mut self.sources[index], element(ty).bits());
            fill(lanes, regs, operand, ty);
            match inst.form {
                Form::Dpp(dpp) if index == 0 => self.active = cross_lane::dpp(dpp, lanes, self.active),
                Form::Sdwa(sdwa) => {
                    let (offset, width) = field_of(sdwa.src[index]);
                    let part = |value| bit_field(value, 32, offset, width, set(sdwa.sext)) & low_bits(32);
                    lanes.iter_mut().for_each(|value| *value = part(*value));
                }
                _ => {}
            }
            if bits == 16 || set(neg | inst.mods.abs) {
                let shift = if bits == 16 && set(high) { 16 } else { 0 };
                let sign = |mask| u64::from(set(mask)) << (bits - 1);
                let (keep, flip) = (low_bits(bits) & !sign(inst.mods.abs), sign(neg));
                lanes.iter_mut().for_each(|value| *value = (*value >> shift & keep) ^ flip);
            }
            if mixed && bits == 16 {
                let (half, single) = (self.mode.fp::<16>(), self.mode.fp::<32>());
                lanes.iter_mut().for_each(|value| *value = single.convert(half, *value));
            }
        }
        if info.has(Flag::ReadsResult) && info.format == Format::Vop2 {
            fill(&mut self.sources[2], regs, inst.operands[0], Type::B32);
            self.sources[2].iter_mut().for_each(|value| *value &= low_bits(info.operands[0].ty.bits()));
        }
        if info.has(Flag::ReadsVcc) {
            self.mask_in = regs.read(Operand::VCC, Type::B64);
        }
    }

    fn apply_output_modifiers(&mut self, inst: &Inst, ty: Type) {
        fn finish<const BITS: u32>(mode: Mode, value: u64, scale: i32, clamp: bool) -> u64 {
            let value = mode.fp::<BITS>().output_scale(value, scale);
            if clamp { mode.fp::<BITS>().clamp(value) } else { value }
        }
        let (mode, scale, clamp) = (self.mode, [0, 1, 2, -1][inst.mods.omod as usize], inst.mods.clamp);
        if !ty.is_float() || (scale == 0 && !clamp) {
            return;
        }
        for lane in set_bits(self.active) {
            let value = self.result[lane];
            let half = |value| finish::<16>(mode, value & 0xffff, scale, clamp);
            self.result[lane] = match ty {
                Type::F16 => half(value),
                Type::PkF16 => half(value) | (half(value >> 16) << 16),
                Type::F32 => finish::<32>(mode, value, scale, clamp),
                _ => finish::<64>(mode, value, scale, clamp),
            };
        }
    }

    fn scatter(&mut self, inst: &Inst, regs: &mut Registers) {
        let (first, bits) = (index_of(inst.operands[0]), inst.opcode.info().operands[0].ty.bits());
        if bits == 16 {
            self.result.iter_mut().for_each(|value| *value &= 0xffff);
        }
        if let Some((select, unused)) = partial_write(inst) {
            let (offset, width) = field_of(select);
            for (value, &old) in self.result.iter_mut().zip(&regs.vector[first]) {
                let kept = if unused == Unused::Preserve {
                    u64::from(old) & !(low_bits(width) << offset)
                } else {
                    0
                };
                *value = kept | (bit_field(*value, 32, 0, width, unused == Unused::SignExtend) << offset);
            }
        }
        for (register, shift) in regs.vector[first..][..bits.div_ceil(32) as usize].iter_mut().zip([0, 32]) {
            if self.active == u64::MAX {
                register
                    .iter_mut()
                    .zip(&self.result)
                    .for_each(|(lane, value)| *lane = (value >> shift) as u32);
            } else {
                set_bits(self.active).for_each(|lane| register[lane] = (self.result[lane] >> shift) as u32);
            }
        }
    }
}

fn fill(lanes: &mut Lanes, regs: &Registers, operand: Operand, ty: Type) {
    let Operand::Vgpr { first, dwords } = operand else { return lanes.fill(regs.read(operand, ty)) };
    lanes.iter_mut().zip(&regs.vector[usize::from(first)]).for_each(|(lane, &low)| *lane = low.into());
    if dwords == 2 {
        let highs = &regs.vector[usize::from(first) + 1];
        lanes.iter_mut().zip(highs).for_each(|(lane, &high)| *lane |= u64::from(high) << 32);
    }
}

/// Where the result goes, if not in the whole register. The 16-bit opcodes that gfx9 inherited clear
/// the high half, and its own keep the other half (LLVM's `zeroesHigh16BitsOfDest`).
fn partial_write(inst: &Inst) -> Option<(Select, Unused)> {
    use Opcode::*;
    let info = inst.opcode.info();
    let half = |high| Some((if high { Select::Word1 } else { Select::Word0 }, Unused::Preserve));
    match (inst.form, inst.opcode) {
        (Form::Sdwa(sdwa), _) => Some((sdwa.dst, sdwa.unused)),
        (_, VMacF16 | VMadakF16 | VMadmkF16 | VMadMixloF16) => half(false),
        (_, VMadMixhiF16) => half(true),
        _ if info.has(Flag::OpSel) && info.operands[0].ty.bits() == 16 => half(inst.mods.op_sel & 8 != 0),
        _ => None,
    }
}
