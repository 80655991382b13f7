//! Instructions as text that `llvm-mc` assembles to the bytes that we encode.

use std::fmt::{self, Display, Formatter};

use crate::inst::{Form, Inst};
use crate::modifiers::{Dpp, DppControl, HwReg, Omod, Sdwa, Waitcnt};
use crate::opcode::{Class, Flag, Format, Opcode};
use crate::operand::{InlineFloat, Operand, Type, is_inline_constant};
use crate::target::Target;

/// An instruction in assembly syntax; see [`Inst::display`].
#[derive(Clone, Copy)]
pub struct Assembly<'a> {
    inst: &'a Inst,
    target: &'a Target,
    label: Option<&'a dyn Display>,
}

impl Inst {
    /// The instruction in LLVM's syntax, without indentation or a line end.
    pub fn display<'a>(&'a self, target: &'a Target) -> Assembly<'a> {
        Assembly { inst: self, target, label: None }
    }
}

impl<'a> Assembly<'a> {
    /// Prints `label` in place of a branch's distance, or of any other instruction's literal.
    pub fn with_label(self, label: &'a dyn Display) -> Assembly<'a> {
        Assembly { label: Some(label), ..self }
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
            if slot.class == Class::Returned && (operand == Operand::Off || info.format == Format::Buffer) {
                continue;
            }
            next(f)?;
            match (slot.class, operand) {
                (Class::Offset, Operand::Off) => write!(f, "{:#x}", inst.mods.offset)?,
                (Class::Literal, Operand::Literal(dword)) if self.label.is_none() => write!(f, "{dword:#x}")?,
                _ if index < info.result_count => write!(f, "{operand}")?,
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
        let neg = set(inst.mods.neg) && !matches!(ty, Type::PkF16 | Type::PkB16);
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
            (Operand::Literal(dword), None) if looks_inline(dword, ty) => write!(f, "lit({operand})")?,
            (Operand::Float(InlineFloat::InverseTau), _) if ty.bits() == 64 => {
                f.write_str("0.15915494309189532")?
            }
            _ => write!(f, "{operand}")?,
        }
        wrappers.iter().rev().filter(|row| row.0).try_for_each(|row| f.write_str(row.2))
    }

    fn immediate(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (info, simm16) = (self.inst.opcode.info(), self.inst.mods.simm16);
        match self.label {
            Some(label) if info.has(Flag::Branch) => write!(f, "{label}"),
            _ if info.has(Flag::HwReg) => match HwReg::unpack(simm16) {
                HwReg { id: HwReg::MODE, offset, bits } => write!(f, "hwreg(HW_REG_MODE, {offset}, {bits})"),
                HwReg { id, offset, bits } => write!(f, "hwreg({id}, {offset}, {bits})"),
            },
            _ if self.inst.opcode == Opcode::SWaitcnt => self.waitcnt(f),
            _ if info.format == Format::Sopk => write!(f, "{simm16:#x}"),
            _ => write!(f, "{simm16}"),
        }
    }

    fn waitcnt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (wait, most) = (Waitcnt::unpack(self.target, self.inst.mods.simm16), self.target.counters);
        let counters =
            [("vmcnt", wait.vm, most.vm), ("expcnt", wait.exp, most.exp), ("lgkmcnt", wait.lgkm, most.lgkm)];
        let idle = counters.iter().all(|(_, count, most)| count == most);
        let mut separator = "";
        for (name, count, _) in counters.into_iter().filter(|(_, count, most)| idle || count != most) {
            write!(f, "{}{name}({count})", std::mem::replace(&mut separator, " "))?;
        }
        Ok(())
    }

    fn memory_modifiers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (info, mods) = (self.inst.opcode.info(), self.inst.mods);
        keyword(f, mods.idxen, "idxen")?;
        keyword(f, mods.offen, "offen")?;
        if info.format != Format::Smem {
            let first = if info.has(Flag::TwoAddresses) { "offset0" } else { "offset" };
            for (name, offset) in [(first, mods.offset), ("offset1", mods.offset1.into())] {
                keyword(f, offset != 0, format_args!("{name}:{offset}"))?;
            }
        } else if self.inst.source_of(Class::Offset) != Operand::Off {
            write!(f, " offset:{}{:#x}", if mods.offset < 0 { "-" } else { "" }, mods.offset.unsigned_abs())?;
        }
        keyword(f, mods.glc, "glc")?;
        keyword(f, mods.slc, "slc")
    }

    fn valu_modifiers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (info, mods) = (self.inst.opcode.info(), self.inst.mods);
        let sources = info.sources().len();
        if info.format == Format::Vop3p {
            let plain = Inst::new(self.inst.opcode, &[]).mods;
            let neg_lo = if info.has(Flag::MixedPrecision) { 0 } else { mods.neg };
            bit_list(f, "op_sel", mods.op_sel, 0, sources)?;
            bit_list(f, "op_sel_hi", mods.op_sel_hi, plain.op_sel_hi, sources)?;
            bit_list(f, "neg_lo", neg_lo, 0, sources)?;
            bit_list(f, "neg_hi", mods.neg_hi, 0, sources)?;
        } else {
            bit_list(f, "op_sel", (mods.op_sel & 7) | (mods.op_sel >> 3 << sources), 0, sources + 1)?;
        }
        keyword(f, mods.clamp, "clamp")?;
        keyword(f, mods.omod != Omod::None, ["", "mul:2", "mul:4", "div:2"][mods.omod as usize])?;
        match self.inst.form {
            Form::Sdwa(sdwa) => sdwa_modifiers(f, info.format, sdwa),
            Form::Dpp(dpp) => dpp_modifiers(f, dpp),
            _ => Ok(()),
        }
    }
}

/// Whether the assembler would make an inline constant of this literal's digits.
fn looks_inline(dword: u32, ty: Type) -> bool {
    let value = Operand::Literal(dword).constant_bits(ty);
    value.into_iter().chain([dword.into()]).any(|bits| is_inline_constant(bits, ty))
}

fn keyword(f: &mut Formatter<'_>, present: bool, text: impl Display) -> fmt::Result {
    if present { write!(f, " {text}") } else { Ok(()) }
}

fn bit_list(f: &mut Formatter<'_>, name: &str, mask: u8, default: u8, count: usize) -> fmt::Result {
    if mask == default {
        return Ok(());
    }
    write!(f, " {name}:[{}", mask & 1)?;
    (1..count).try_for_each(|index| write!(f, ",{}", mask >> index & 1))?;
    f.write_str("]")
}

fn sdwa_modifiers(f: &mut Formatter<'_>, format: Format, sdwa: Sdwa) -> fmt::Result {
    const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
    if format != Format::Vopc {
        let unused = ["PAD", "SEXT", "PRESERVE"][sdwa.unused as usize];
        write!(f, " dst_sel:{} dst_unused:UNUSED_{unused}", SELECTS[sdwa.dst as usize])?;
    }
    write!(f, " src0_sel:{}", SELECTS[sdwa.src[0] as usize])?;
    keyword(f, format != Format::Vop1, format_args!("src1_sel:{}", SELECTS[sdwa.src[1] as usize]))
}

fn dpp_modifiers(f: &mut Formatter<'_>, dpp: Dpp) -> fmt::Result {
    match dpp.control {
        DppControl::QuadPerm(n) => {
            write!(f, " quad_perm:[{},{},{},{}]", n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6)?
        }
        DppControl::RowShl(by) => write!(f, " row_shl:{by}")?,
        DppControl::RowShr(by) => write!(f, " row_shr:{by}")?,
        DppControl::RowRor(by) => write!(f, " row_ror:{by}")?,
        fixed => DppControl::FIXED.iter().try_for_each(|row| keyword(f, row.0 == fixed, row.2))?,
    }
    write!(f, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
    keyword(f, dpp.bound_ctrl, "bound_ctrl:1")
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let info = self.inst.opcode.info();
        let one_form = info.has(Flag::ShortOnly) || matches!(info.format, Format::Vop3 | Format::Vop3p);
        f.write_str(info.mnemonic)?;
        f.write_str(match self.inst.form {
            Form::E32 if !one_form => "_e32",
            Form::E64 if !one_form => "_e64",
            Form::Sdwa(_) => "_sdwa",
            Form::Dpp(_) => "_dpp",
            _ => "",
        })?;
        self.operands(f)?;
        if info.format.is_valu() { self.valu_modifiers(f) } else { self.memory_modifiers(f) }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
        let file = if self.is_vgpr() { 'v' } else { 's' };
        match *self {
            Operand::Off => f.write_str("off"),
            Operand::Sgpr { first, dwords: 1 } | Operand::Vgpr { first, dwords: 1 } => {
                write!(f, "{file}{first}")
            }
            Operand::Sgpr { first, dwords } | Operand::Vgpr { first, dwords } => {
                write!(f, "{file}[{first}:{}]", i32::from(first) + i32::from(dwords) - 1)
            }
            Operand::Special(special) => f.write_str(special.name()),
            Operand::Int(value) => write!(f, "{value}"),
            Operand::Float(float) => f.write_str(FLOATS[float as usize]),
            Operand::Literal(dword) => write!(f, "{dword:#x}"),
        }
    }
}
