//! Which instructions a target can encode and execute.

use crate::inst::{Form, Inst};
use crate::modifiers::{Modifiers, Sdwa, Select, Waitcnt};
use crate::opcode::{Class, Flag, Format, Opcode, OperandInfo};
use crate::operand::{Operand, Special, Type};
use crate::target::{Feature, OffsetRange, Target};

/// An instruction that the target cannot take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("illegal {opcode}: {problem}")]
pub struct IllegalInst {
    /// The instruction's opcode.
    pub opcode: Opcode,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The rule that an instruction breaks. Operands are counted from 0, results first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Problem {
    #[error("the target lacks this opcode")]
    Opcode,
    #[error("the opcode lacks this form")]
    Form,
    #[error("operand {0} is of the wrong kind")]
    Class(usize),
    #[error("operand {0} has the wrong width")]
    Width(usize),
    #[error("operand {0} is misaligned")]
    Alignment(usize),
    #[error("operand {0} is out of range")]
    Range(usize),
    #[error("this form has no room for the literal")]
    Literal,
    #[error("it reads too many SGPRs and literals")]
    ConstantBus,
    #[error("offset {0} is out of range")]
    Offset(i32),
    #[error("it has a modifier that it cannot take")]
    Modifier,
}

fn require(holds: bool, problem: Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem) }
}

impl Inst {
    /// Checks everything about one instruction that does not depend on its neighbours.
    pub fn check(&self, target: &Target) -> Result<(), IllegalInst> {
        self.check_rules(target).map_err(|problem| IllegalInst { opcode: self.opcode, problem })
    }

    fn check_rules(&self, target: &Target) -> Result<(), Problem> {
        let info = self.opcode.info();
        require(info.number(target).is_some(), Problem::Opcode)?;
        require(self.form_exists(target), Problem::Form)?;
        for (index, &operand) in self.operands.iter().enumerate() {
            match info.operands.get(index) {
                Some(&slot) => self.check_operand(target, index, slot)?,
                None => require(operand == Operand::Off, Problem::Class(index))?,
            }
        }
        require(self.literals_fit(target), Problem::Literal)?;
        if info.format.is_valu() {
            require(self.constant_bus_reads() <= target.constant_bus_limit, Problem::ConstantBus)?;
        }
        require(
            self.offset_range(target).contains(self.mods.offset.into()),
            Problem::Offset(self.mods.offset),
        )?;
        require(self.mods == self.usable_modifiers(target) && self.form_fields_fit(), Problem::Modifier)
    }

    fn form_exists(&self, target: &Target) -> bool {
        let info = self.opcode.info();
        let short = matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vopc);
        let extensible = || {
            let narrow = |slot: &OperandInfo| slot.class == Class::Mask || slot.ty.dwords() == 1;
            short && !info.has(Flag::ShortOnly) && info.operands.iter().all(narrow)
        };
        match self.form {
            Form::Fixed => !info.format.is_valu(),
            Form::E32 => short,
            Form::E64 => info.format.is_valu() && !info.has(Flag::ShortOnly),
            Form::Sdwa(_) => target.has(Feature::Sdwa) && extensible() && !info.has(Flag::ReadsResult),
            Form::Dpp(_) => target.has(Feature::Dpp) && extensible() && info.format != Format::Vopc,
        }
    }

    /// The width of a register in `slot`, given the other operands and the modifiers.
    pub(crate) fn slot_dwords(&self, target: &Target, slot: OperandInfo) -> u8 {
        let has_base = || self.source_of(Class::Base) != Operand::Off;
        match (slot.class, self.opcode.info().format) {
            (Class::Mask, _) => target.lane_mask_dwords() as u8,
            (Class::Address, Format::Global) if has_base() => 1,
            (Class::Address, Format::Scratch) if has_base() => 0,
            (Class::Address, Format::Buffer) => u8::from(self.mods.offen) + u8::from(self.mods.idxen),
            (Class::Returned, _) if !self.mods.glc => 0,
            _ => slot.ty.dwords(),
        }
    }

    fn check_operand(&self, target: &Target, index: usize, slot: OperandInfo) -> Result<(), Problem> {
        let (operand, dwords) = (self.operands[index], self.slot_dwords(target, slot));
        let allowed =
            if dwords == 0 { operand == Operand::Off } else { self.class_allows(index, slot.class) };
        require(allowed, Problem::Class(index))?;
        require(operand.dwords() == dwords || !operand.is_register(), Problem::Width(index))?;
        let placed = |first: u8, alignment: u32, limit: u32| {
            require(u32::from(first).is_multiple_of(alignment), Problem::Alignment(index))?;
            require(u32::from(first) + u32::from(dwords) <= limit, Problem::Range(index))
        };
        match operand {
            Operand::Sgpr { first, .. } => placed(first, u32::from(dwords.min(4)), target.sgprs.usable),
            Operand::Vgpr { first, .. } => {
                placed(first, target.vgprs.tuple_alignment.min(dwords.into()), target.vgprs.addressable)
            }
            Operand::Int(value) => require((-16..=64).contains(&value), Problem::Range(index)),
            Operand::Float(float) => require(float.bits(slot.ty).is_some(), Problem::Class(index)),
            Operand::Literal(dword) => require(slot.ty.bits() > 16 || dword <= 0xffff, Problem::Range(index)),
            Operand::Off | Operand::Special(_) => Ok(()),
        }
    }

    fn class_allows(&self, index: usize, class: Class) -> bool {
        let (info, operand) = (self.opcode.info(), self.operands[index]);
        let (format, off) = (info.format, operand == Operand::Off);
        let scalar = match operand {
            Operand::Special(special) => special.is_writable(),
            _ => matches!(operand, Operand::Sgpr { .. }),
        };
        let exec = matches!(operand, Operand::Special(Special::Exec | Special::ExecLo | Special::ExecHi));
        match class {
            Class::Sgpr if format == Format::Smem => scalar && !exec && operand != Operand::M0,
            Class::Sgpr => scalar && (format.is_salu() || operand != Operand::M0),
            Class::Returned if format == Format::Buffer => {
                operand.is_vgpr() && operand.code() == self.source_of(Class::Vgpr).code()
            }
            Class::Vgpr | Class::Returned | Class::Address => operand.is_vgpr(),
            Class::Ssrc => !off && !operand.is_vgpr(),
            Class::Vsrc => match self.form {
                Form::E32 if index > info.result_count => operand.is_vgpr(),
                Form::Dpp(_) => operand.is_vgpr(),
                _ => !off,
            },
            Class::Mask => match (self.form, format) {
                (Form::E64, _) | (Form::Sdwa(_), Format::Vopc) => scalar,
                _ => operand == Operand::VCC,
            },
            Class::Literal => matches!(operand, Operand::Literal(_)),
            Class::Base => (scalar && !exec) || (off && matches!(format, Format::Global | Format::Scratch)),
            Class::Offset if format == Format::Smem => off || (scalar && !exec),
            Class::Offset => scalar || matches!(operand, Operand::Int(_) | Operand::Float(_)),
        }
    }

    fn literals_fit(&self, target: &Target) -> bool {
        let Some(literal) = self.literal() else { return true };
        let room = match self.form {
            Form::Fixed | Form::E32 => true,
            Form::E64 => target.has(Feature::Vop3Literal),
            Form::Sdwa(_) | Form::Dpp(_) => false,
        };
        room && self
            .operands
            .iter()
            .all(|operand| !matches!(*operand, Operand::Literal(other) if other != literal))
    }

    /// How many distinct SGPRs and literals a VALU instruction reads, implicit VCC included.
    pub fn constant_bus_reads(&self) -> u32 {
        let mut sources = self.sources();
        if self.opcode == Opcode::VWritelaneB32 && sources[1] == Operand::M0 {
            sources = &sources[..1];
        }
        let distinct =
            |&(i, source): &(usize, &Operand)| source.uses_constant_bus() && !sources[..i].contains(source);
        let implicit = self.opcode.info().has(Flag::ReadsVcc) && !sources.contains(&Operand::VCC);
        sources.iter().enumerate().filter(distinct).count() as u32 + u32::from(implicit)
    }

    /// The values that `mods.offset` can take, given the opcode and the other operands.
    pub fn offset_range(&self, target: &Target) -> OffsetRange {
        let (info, offsets) = (self.opcode.info(), &target.offsets);
        let unsigned = |range: OffsetRange| OffsetRange { min: 0, ..range };
        match info.format {
            _ if info.sources().is_empty() => OffsetRange { min: 0, max: 0 },
            Format::Smem
                if self.source_of(Class::Offset) == Operand::Off || info.sources()[0].ty == Type::B128 =>
            {
                unsigned(offsets.smem)
            }
            Format::Smem => offsets.smem,
            Format::Ds if info.has(Flag::TwoAddresses) => OffsetRange { min: 0, max: 255 },
            Format::Ds => offsets.ds,
            Format::Flat => offsets.flat,
            Format::Global => offsets.global,
            Format::Scratch
                if target.has(Feature::NegativeScratchOffsetBug)
                    && self.source_of(Class::Base) != Operand::Off =>
            {
                unsigned(offsets.scratch)
            }
            Format::Scratch => offsets.scratch,
            Format::Buffer => offsets.buffer,
            _ => OffsetRange { min: 0, max: 0 },
        }
    }

    /// The modifiers, less those that this opcode and form cannot take.
    pub fn usable_modifiers(&self, target: &Target) -> Modifiers {
        let (info, given) = (self.opcode.info(), self.mods);
        if info.format.is_valu() {
            return self.usable_valu_modifiers();
        }
        let mut mods = Modifiers { offset: given.offset, ..Modifiers::default() };
        let accesses = info.has(Flag::Load) || info.has(Flag::Store);
        mods.glc = given.glc && accesses && info.format != Format::Ds;
        mods.slc = given.slc && accesses && info.format.is_vmem();
        if accesses && info.format == Format::Buffer {
            (mods.offen, mods.idxen) = (given.offen, given.idxen);
        }
        if info.has(Flag::TwoAddresses) {
            mods.offset1 = given.offset1;
        }
        mods.simm16 = match self.opcode {
            Opcode::SWaitcnt => Waitcnt::unpack(target, given.simm16).pack(target),
            Opcode::SSetGprIdxOn => given.simm16 & 15,
            _ if info.has(Flag::Imm16) || info.has(Flag::HwReg) || info.has(Flag::Branch) => given.simm16,
            _ => 0,
        };
        mods
    }

    fn usable_valu_modifiers(&self) -> Modifiers {
        let (info, given) = (self.opcode.info(), self.mods);
        let mut mods = Modifiers::default();
        if self.form == Form::E32 {
            return mods;
        }
        let (signed, sources) = (self.sign_modifier_mask(), (1 << info.sources().len()) - 1);
        mods.neg = given.neg & signed;
        if info.format == Format::Vop3p && !info.has(Flag::MixedPrecision) {
            mods.neg_hi = given.neg_hi & signed;
        } else if info.result_count == 1 {
            mods.abs = given.abs & signed;
        }
        if matches!(self.form, Form::Dpp(_)) {
            return mods;
        }
        let sdwa = matches!(self.form, Form::Sdwa(_)) && info.format != Format::Vopc;
        mods.clamp = given.clamp && (info.has_float_result() || info.has(Flag::Saturates) || sdwa);
        if info.format == Format::Vop3p {
            (mods.op_sel, mods.op_sel_hi) = (given.op_sel & sources, given.op_sel_hi & sources);
        } else if info.has_float_result() {
            mods.omod = given.omod;
        }
        if info.has(Flag::OpSel) {
            mods.op_sel = given.op_sel & (sources | 8);
        }
        mods
    }

    fn sign_modifier_mask(&self) -> u8 {
        (0..3).map(|index| u8::from(self.opcode.info().takes_sign_modifiers(index)) << index).sum()
    }

    fn form_fields_fit(&self) -> bool {
        let info = self.opcode.info();
        match self.form {
            Form::Sdwa(Sdwa { dst, unused, src, sext }) => {
                let registers = self.sources().iter().take(2).enumerate();
                let registers: u8 = registers.map(|(i, source)| u8::from(source.is_register()) << i).sum();
                sext & !(registers & !self.sign_modifier_mask()) == 0
                    && (info.format != Format::Vop1 || src[1] == Select::Dword)
                    && (info.format != Format::Vopc || (dst, unused) == Default::default())
            }
            Form::Dpp(dpp) => dpp.control.code().is_some() && dpp.row_mask < 16 && dpp.bank_mask < 16,
            _ => true,
        }
    }
}
