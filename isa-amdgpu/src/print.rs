//! Instructions as text that `llvm-mc` assembles to the bytes that we encode.

mod immediate;
mod modifiers;

use std::fmt::{self, Display, Formatter};

use crate::inst::{Form, Inst};
use crate::opcode::{Class, Flag, Format};
use crate::operand::{InlineFloat, Operand, Type};
use crate::target::{Feature, Target};

/// An instruction in assembly syntax; see [`Inst::display`].
#[derive(Clone, Copy)]
pub struct Assembly<'a> {
    inst: &'a Inst,
    target: &'a Target,
    label: Option<&'a dyn Display>,
    in_dual: bool,
}

impl Inst {
    /// The instruction in LLVM's syntax, without indentation or a line end.
    pub fn display<'a>(&'a self, target: &'a Target) -> Assembly<'a> {
        Assembly { inst: self, target, label: None, in_dual: false }
    }
}

impl<'a> Assembly<'a> {
    /// Prints `label` in place of a branch's distance, or of any other instruction's literal.
    pub fn with_label(self, label: &'a dyn Display) -> Assembly<'a> {
        Assembly { label: Some(label), ..self }
    }

    /// Prints it as one operation of a VOPD instruction.
    pub(crate) fn in_dual(self) -> Assembly<'a> {
        Assembly { in_dual: true, ..self }
    }

    /// The bit of `op_sel` that the name of operand `index` shows, or 0.
    fn half_bit(&self, index: usize) -> u8 {
        let shown = self.target.has(Feature::HalfRegisterSyntax) && self.inst.operands[index].is_vgpr();
        if shown { self.inst.half_bit(self.target, index) } else { 0 }
    }

    fn operand(&self, f: &mut Formatter<'_>, index: usize) -> fmt::Result {
        self.inst.operands[index].fmt(f)?;
        match self.half_bit(index) {
            0 => Ok(()),
            bit => f.write_str(if self.inst.mods.op_sel & bit == 0 { ".l" } else { ".h" }),
        }
    }

    fn operands(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (inst, info) = (self.inst, self.inst.opcode.info());
        let mut separator = " ";
        let mut next = |f: &mut Formatter<'_>| f.write_str(std::mem::replace(&mut separator, ", "));
        let has_immediate = [Flag::Imm16, Flag::HwReg, Flag::Branch].iter().any(|&flag| info.has(flag));
        let immediate_first = info.has(Flag::HwReg) && info.result_count == 0;
        if immediate_first {
            next(f)?;
            self.immediate(f)?;
        }
        for (index, (slot, &operand)) in info.operands.iter().zip(&inst.operands).enumerate() {
            let unwritten = match slot.class {
                Class::Returned => operand == Operand::Off || info.format == Format::Buffer,
                Class::Mask => operand == Operand::Off || self.in_dual,
                _ => false,
            };
            if unwritten {
                continue;
            }
            next(f)?;
            match (slot.class, operand) {
                (Class::Offset, Operand::Off) => write!(f, "{:#x}", inst.mods.offset)?,
                (Class::Literal, Operand::Literal(dword)) if self.label.is_none() => write!(f, "{dword:#x}")?,
                _ if index < info.result_count => self.operand(f, index)?,
                _ => self.source(f, index - info.result_count, slot.ty)?,
            }
        }
        if has_immediate && !immediate_first {
            next(f)?;
            self.immediate(f)?;
        }
        Ok(())
    }

    fn source(&self, f: &mut Formatter<'_>, index: usize, ty: Type) -> fmt::Result {
        let (inst, operand) = (self.inst, self.inst.sources()[index]);
        let set = |mask: u8| mask >> index & 1 != 0;
        let info = inst.opcode.info();
        let neg = set(inst.mods.neg) && (info.format != Format::Vop3p || info.has(Flag::MixedPrecision));
        let wrappers = [
            (matches!(inst.form, Form::Sdwa(sdwa) if set(sdwa.sext)), "sext(", ")"),
            // A minus sign would become part of a constant.
            (neg && !operand.is_register(), "neg(", ")"),
            (neg && operand.is_register(), "-", ""),
            (set(inst.mods.abs), "|", "|"),
        ];
        wrappers.iter().filter(|row| row.0).try_for_each(|row| f.write_str(row.1))?;
        match (operand, self.label) {
            (Operand::Literal(_), Some(label)) => write!(f, "{label}")?,
            (Operand::Literal(_), None) if inst.looks_inline(index) => write!(f, "lit({operand})")?,
            (Operand::Float(InlineFloat::InverseTau), _)
                if matches!(ty, Type::B64 | Type::I64 | Type::F64) =>
            {
                f.write_str("0.15915494309189532")?
            }
            _ => self.operand(f, info.result_count + index)?,
        }
        wrappers.iter().rev().filter(|row| row.0).try_for_each(|row| f.write_str(row.2))
    }
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let info = self.inst.opcode.info();
        let one_form = info.has(Flag::ShortOnly) || !self.inst.opcode.format(self.target).has_short_form();
        let mnemonic = self.inst.opcode.mnemonic(self.target);
        if self.in_dual {
            write!(f, "v_dual_{}", mnemonic.trim_start_matches("v_"))?;
            return self.operands(f);
        }
        f.write_str(mnemonic)?;
        f.write_str(match self.inst.form {
            Form::E32 if !one_form => "_e32",
            Form::E64 if !one_form => "_e64",
            Form::Sdwa(_) => "_sdwa",
            Form::Dpp(_) => "_dpp",
            Form::E64Dpp(_) => "_e64_dpp",
            _ => "",
        })?;
        self.operands(f)?;
        if info.format.is_valu() { self.valu_modifiers(f) } else { self.memory_modifiers(f) }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
        let mut registers = |file: char, first: u8, dwords: u8| match dwords {
            1 => write!(f, "{file}{first}"),
            _ => write!(f, "{file}[{first}:{}]", i32::from(first) + i32::from(dwords) - 1),
        };
        match *self {
            Operand::Off => f.write_str("off"),
            Operand::Sgpr { first, dwords } => registers('s', first, dwords),
            Operand::Vgpr { first, dwords } => registers('v', first, dwords),
            Operand::Agpr { first, dwords } => registers('a', first, dwords),
            Operand::Special(special) => f.write_str(special.name()),
            Operand::Int(value) => write!(f, "{value}"),
            Operand::Float(float) => f.write_str(FLOATS[float as usize]),
            Operand::Literal(dword) => write!(f, "{dword:#x}"),
        }
    }
}
