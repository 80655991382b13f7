//! One machine instruction, with physical registers.

use crate::check::IllegalInst;
use crate::layout::Layouts;
use crate::modifiers::{Dpp, Modifiers, Sdwa};
use crate::opcode::{Class, Flag, Format, Opcode, OperandInfo};
use crate::operand::{Operand, Type, is_inline_constant};
use crate::target::{Feature, Target};

/// Which of its encodings a VALU instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The only encoding of anything that is not VALU.
    Fixed,
    /// VOP1, VOP2 or VOPC: no modifiers, masks in VCC, a VGPR as second source, a literal allowed.
    E32,
    /// VOP3 or VOP3P.
    E64,
    /// The 32-bit form with sub-dword addressing.
    Sdwa(Sdwa),
    /// The 32-bit form with its first source from another lane.
    Dpp(Dpp),
    /// The 64-bit form with its first source from another lane.
    E64Dpp(Dpp),
}

impl Form {
    /// The DPP controls of either form that has them.
    #[inline]
    pub const fn dpp(self) -> Option<Dpp> {
        match self {
            Form::Dpp(dpp) | Form::E64Dpp(dpp) => Some(dpp),
            _ => None,
        }
    }

    /// Whether it is the 64-bit form, with or without DPP.
    #[inline]
    pub const fn is_long(self) -> bool {
        matches!(self, Form::E64 | Form::E64Dpp(_))
    }
}

/// An instruction. It may be illegal: [`Inst::check`] and [`Inst::encode`] say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// How it is encoded.
    pub form: Form,
    /// One operand for each position of the signature, then `Off`. Carries and conditions are always
    /// here, even where the form allows only VCC.
    pub operands: [Operand; Inst::MAX_OPERANDS],
    /// Flags and immediates.
    pub mods: Modifiers,
}

impl Inst {
    /// The length of the longest signature.
    pub const MAX_OPERANDS: usize = 5;

    /// An instruction without modifiers, in its most permissive form; see [`Inst::shortest`].
    ///
    /// # Panics
    /// If there are more than [`Inst::MAX_OPERANDS`] operands.
    #[inline]
    pub fn new(opcode: Opcode, operands: &[Operand]) -> Inst {
        let info = opcode.info();
        let form = match info.format.is_valu() {
            false => Form::Fixed,
            true if info.has(Flag::ShortOnly) => Form::E32,
            true => Form::E64,
        };
        let mut inst = Inst { opcode, form, operands: Default::default(), mods: Modifiers::default() };
        inst.operands[..operands.len()].copy_from_slice(operands);
        if info.format == Format::Vop3p && !info.has(Flag::MixedPrecision) {
            inst.mods.op_sel_hi = (1 << info.sources().len()) - 1;
        }
        inst
    }

    /// The same instruction in another form.
    #[inline]
    pub fn with_form(self, form: Form) -> Inst {
        Inst { form, ..self }
    }

    /// The same instruction with another `simm16`.
    #[inline]
    pub fn with_simm16(self, simm16: u16) -> Inst {
        Inst { mods: Modifiers { simm16, ..self.mods }, ..self }
    }

    /// The same instruction with another memory offset.
    #[inline]
    pub fn with_offset(self, offset: i32) -> Inst {
        Inst { mods: Modifiers { offset, ..self.mods }, ..self }
    }

    /// The operands that it writes.
    #[inline]
    pub fn results(&self) -> &[Operand] {
        &self.operands[..self.opcode.info().result_count]
    }

    /// The operands that it reads; with [`Flag::ReadsResult`] it reads the results as well.
    #[inline]
    pub fn sources(&self) -> &[Operand] {
        let info = self.opcode.info();
        &self.operands[info.result_count..info.operands.len()]
    }

    /// The first source of the given class, or `Off`.
    #[inline]
    pub fn source_of(&self, class: Class) -> Operand {
        let position = self.opcode.info().sources().iter().position(|source| source.class == class);
        position.map_or(Operand::Off, |index| self.sources()[index])
    }

    /// The dword that follows the instruction, if any.
    #[inline]
    pub fn literal(&self) -> Option<u32> {
        self.operands.iter().find_map(|operand| match *operand {
            Operand::Literal(dword) => Some(dword),
            _ => None,
        })
    }

    /// Whether source `index` is a literal of whose digits the assembler would make an inline constant.
    pub(crate) fn looks_inline(&self, index: usize) -> bool {
        let (info, source) = (self.opcode.info(), self.sources()[index]);
        let (Operand::Literal(dword), ty) = (source, info.sources()[index].ty) else { return false };
        let read_as_f16 = info.has(Flag::MixedPrecision) || info.sources()[0].ty == Type::F16;
        source.constant_bits(ty).into_iter().chain([dword.into()]).any(|bits| is_inline_constant(bits, ty))
            || (read_as_f16 && dword <= 0xffff && is_inline_constant(dword.into(), Type::F16))
    }

    /// Its length in bytes.
    #[inline]
    pub fn size(&self, target: &Target) -> usize {
        let format = self.opcode.info().format;
        let bytes = match self.form {
            Form::Fixed if format.is_salu() => 4,
            Form::Fixed if format.is_vmem() => Layouts::of(target).vmem_bytes,
            Form::E32 => 4,
            Form::Fixed | Form::E64 | Form::Sdwa(_) | Form::Dpp(_) => 8,
            Form::E64Dpp(_) => 12,
        };
        bytes + if self.literal().is_some() { 4 } else { 0 }
    }

    /// The bit of `op_sel` that picks the high half for operand `index`, if that is a 16-bit operand
    /// on a target where each can be either half of a register; otherwise 0.
    pub fn half_bit(&self, target: &Target, index: usize) -> u8 {
        let info = self.opcode.info();
        if !target.has(Feature::True16) || !info.format.is_valu() || info.format == Format::Vop3p {
            return 0;
        }
        let narrowed = info.has(Flag::HalfLastSource) && index + 1 == info.operands.len();
        match info.operands.get(index) {
            Some(slot) if !matches!(slot.ty, Type::B16 | Type::F16) && !narrowed => 0,
            Some(_) if index == 0 => 8,
            // The second result of a swap stands in the first source's field.
            Some(_) => 1 << index.saturating_sub(info.result_count),
            None => 0,
        }
    }

    /// The same operation with the first two sources, and their modifiers, swapped.
    pub fn swapped(&self) -> Option<Inst> {
        let swap_bits = |mask: &mut u8| *mask = (*mask & !3) | ((*mask & 1) << 1) | ((*mask >> 1) & 1);
        let mut inst = Inst { opcode: self.opcode.swapped()?, ..*self };
        match &mut inst.form {
            Form::Dpp(_) | Form::E64Dpp(_) => return None,
            Form::Sdwa(sdwa) => {
                sdwa.src.swap(0, 1);
                swap_bits(&mut sdwa.sext);
            }
            _ => {}
        }
        let first = self.opcode.info().result_count;
        inst.operands.swap(first, first + 1);
        let Modifiers { neg, abs, neg_hi, op_sel, op_sel_hi, .. } = &mut inst.mods;
        [neg, abs, neg_hi, op_sel, op_sel_hi].into_iter().for_each(swap_bits);
        Some(inst)
    }

    /// The shortest legal encoding of the same operation: the 32-bit form, with the sources swapped
    /// if that helps, else the 64-bit one. Other forms are only checked.
    pub fn shortest(&self, target: &Target) -> Result<Inst, IllegalInst> {
        let info = self.opcode.info();
        let mut fallback = *self;
        if self.opcode.format(target).has_short_form() && matches!(self.form, Form::E32 | Form::E64) {
            let short = self.with_form(Form::E32);
            if self.may_be_short(target, 1) && short.check(target).is_ok() {
                return Ok(short);
            }
            if self.may_be_short(target, 0)
                && let Some(swapped) = short.swapped().filter(|inst| inst.check(target).is_ok())
            {
                return Ok(swapped);
            }
            fallback.form = if info.has(Flag::ShortOnly) { Form::E32 } else { Form::E64 };
        }
        fallback.check(target).map(|()| fallback)
    }

    /// A quick test that rules out most of what has no 32-bit form with source `second` in second place.
    fn may_be_short(&self, target: &Target, second: usize) -> bool {
        let info = self.opcode.info();
        let suits = |(index, (slot, &operand)): (usize, (&OperandInfo, &Operand))| match slot.class {
            Class::Mask => matches!(operand, Operand::Off) || operand == Operand::vcc(target),
            Class::Vsrc => index != info.result_count + second || operand.is_vgpr(),
            _ => true,
        };
        self.mods.neg | self.mods.abs == 0 && info.operands.iter().zip(&self.operands).enumerate().all(suits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GFX900;

    #[test]
    fn an_instruction_stays_small() {
        assert_eq!(size_of::<Inst>(), 76);
    }

    #[test]
    fn the_shortest_form_swaps_sources_where_that_helps() {
        let shortest = |opcode, operands: &[Operand]| {
            Inst::new(opcode, operands).shortest(&GFX900).map(|inst| inst.display(&GFX900).to_string()).ok()
        };
        let (v, s) = (Operand::vgpr, Operand::sgpr);
        assert_eq!(shortest(Opcode::VSubF32, &[v(0), v(1), s(2)]).unwrap(), "v_subrev_f32_e32 v0, s2, v1");
        assert_eq!(
            shortest(Opcode::VLshlrevB32, &[v(0), v(1), s(2)]).unwrap(),
            "v_lshlrev_b32_e64 v0, v1, s2"
        );
        let big = Operand::Literal(100);
        assert_eq!(
            shortest(Opcode::VCmpLtU32, &[Operand::VCC, v(1), big]).unwrap(),
            "v_cmp_gt_u32_e32 vcc, 0x64, v1"
        );
        assert_eq!(shortest(Opcode::VCmpLtU32, &[Operand::sgprs(0, 2), v(1), big]), None);
    }
}
