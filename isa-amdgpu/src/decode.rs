//! Bytes to instructions.

use crate::check::IllegalInst;
use crate::inst::{Form, Inst};
use crate::layout::{Field, Fields, Layout, Layouts, Variant, immediate_field, operand_fields};
use crate::modifiers::{Dpp, DppControl, Modifiers, Omod, Sdwa, Select, Unused};
use crate::opcode::{Class, Flag, Format, Opcode, OperandInfo};
use crate::operand::{FIRST_VGPR, LITERAL, Operand};
use crate::target::Target;

/// Why some bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end too soon.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// The opcode is not in our tables.
    #[error("no known instruction starts with {0:#010x}")]
    UnknownOpcode(u32),
    /// A field holds a value that is reserved, or that [`Inst`] cannot express.
    #[error("{0} has a reserved or unsupported value in one of its fields")]
    Unsupported(Opcode),
    /// The instruction breaks a rule.
    #[error(transparent)]
    Illegal(#[from] IllegalInst),
}

impl Inst {
    /// Reads the instruction at the start of `bytes`; the next starts [`Inst::size`] bytes later.
    /// The result is legal. No bit is ignored but the unused half of a 16-bit literal.
    pub fn decode(target: &Target, bytes: &[u8]) -> Result<Inst, DecodeError> {
        let dword = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes);
        let (layouts, first) = (Layouts::of(target), dword(0).ok_or(DecodeError::Truncated)?);
        let (opcode, form) = identify(target, first, dword(4)).ok_or(DecodeError::UnknownOpcode(first))?;
        let unsupported = DecodeError::Unsupported(opcode);
        let (info, form) = (opcode.info(), form.ok_or(unsupported)?);
        let (layout, _) = layouts.find(info, form).ok_or(DecodeError::UnknownOpcode(first))?;
        let second = if layout.bytes > 4 { dword(4).ok_or(DecodeError::Truncated)? } else { 0 };
        let mut bits = u64::from(first) | (u64::from(second) << 32);
        let mut fields = layout.unpack(bits);
        if info.format == Format::Smem && info.has(Flag::Load) && layout.pack(&fields) == bits {
            normalise_scalar_offset(&mut fields);
            bits = layout.pack(&fields);
        }

        let mut inst = Inst { form, mods: modifiers(opcode, layout, &fields), ..Inst::new(opcode, &[]) };
        // Backwards, because the width of an address depends on the base after it.
        let operands: Vec<_> = operand_fields(info).zip(info.operands).enumerate().collect();
        for (index, (field, &slot)) in operands.into_iter().rev() {
            let code =
                field.map_or(Some(LITERAL), |field| inst.operand_code(target, layout, &fields, field, slot));
            inst.operands[index] = match (code, inst.slot_dwords(target, slot)) {
                (None, _) | (_, 0) => Operand::Off,
                (Some(LITERAL), _) => {
                    let literal = dword(layout.bytes).ok_or(DecodeError::Truncated)?;
                    Operand::Literal(if slot.ty.bits() == 16 { literal & 0xffff } else { literal })
                }
                (Some(code), dwords) => Operand::from_code(target, code, dwords).ok_or(unsupported)?,
            };
        }
        if inst.bits(target)?.0 == bits { Ok(inst) } else { Err(unsupported) }
    }

    /// The full source code of the operand in `field`, unless it is `Off`.
    fn operand_code(
        &self,
        target: &Target,
        layout: &Layout,
        fields: &Fields,
        field: Field,
        slot: OperandInfo,
    ) -> Option<u16> {
        let (code, width) = (fields[field] as u16, layout.width(field));
        let scalar_source = fields[Field::ScalarSources] & if field == Field::Src0 { 1 } else { 2 } != 0;
        match slot.class {
            Class::Vsrc if scalar_source => Some(code),
            Class::Vsrc | Class::Vgpr | Class::Address | Class::Returned if width < 9 => {
                Some(FIRST_VGPR + code)
            }
            Class::Mask if self.form != Form::E64 && fields[Field::HasDst] == 0 => Some(Operand::VCC.code()),
            Class::Base if fields[field] == Layouts::of(target).no_base => None,
            Class::Offset if layout.format == Format::Smem && fields[Field::HasScalarOffset] == 0 => None,
            _ => Some(code),
        }
    }
}

/// The opcode, and the form unless its fields are reserved values.
fn identify(target: &Target, first: u32, second: Option<u32>) -> Option<(Opcode, Option<Form>)> {
    let layouts = Layouts::of(target);
    let layout = layouts.rows.iter().find(|layout| first & layout.mask == layout.tag)?;
    let fields = layout.unpack(u64::from(first) | (u64::from(second.unwrap_or(0)) << 32));
    let number = fields[Field::Op] as u16;
    let promoted = || {
        let &(format, start) = layouts.promotions.iter().rfind(|row| number >= row.1)?;
        Opcode::from_number(target, format, number - start).filter(|_| layout.format == Format::Vop3)
    };
    let opcode = Opcode::from_number(target, layout.format, number).or_else(promoted)?;
    let form = match (layout.variant, layout.format) {
        (Variant::Sdwa, _) => sdwa(layout, &fields).map(Form::Sdwa),
        (Variant::Dpp, _) => dpp(&fields).map(Form::Dpp),
        (_, Format::Vop3 | Format::Vop3p) => Some(Form::E64),
        (_, format) if format.is_valu() => Some(Form::E32),
        _ => Some(Form::Fixed),
    };
    Some((opcode, form))
}

/// A scalar load with only an SGPR offset has a second encoding, with the SGPR in the immediate's place.
fn normalise_scalar_offset(fields: &mut Fields) {
    if fields[Field::HasOffset] == 0 && fields[Field::HasScalarOffset] == 0 && fields[Field::Offset] < 128 {
        fields[Field::ScalarOffset] = std::mem::take(&mut fields[Field::Offset]);
        fields[Field::HasOffset] = 1;
        fields[Field::HasScalarOffset] = 1;
    }
}

fn modifiers(opcode: Opcode, layout: &Layout, fields: &Fields) -> Modifiers {
    let info = opcode.info();
    let (byte, flag) = (|field| fields[field] as u8, |field| fields[field] != 0);
    let mut mods = Modifiers {
        neg: byte(Field::Neg),
        abs: byte(Field::Abs),
        neg_hi: 0,
        op_sel: byte(Field::OpSel),
        op_sel_hi: byte(Field::OpSelHi) & !(u8::MAX << info.sources().len()),
        clamp: flag(Field::Clamp),
        omod: Omod::ALL[fields[Field::Omod] as usize],
        glc: flag(Field::Glc),
        slc: flag(Field::Slc),
        offen: flag(Field::Offen),
        idxen: flag(Field::Idxen),
        offset1: 0,
        simm16: fields[immediate_field(info)] as u16,
        offset: fields[Field::Offset] as i32,
    };
    if info.format == Format::Vop3p && !info.has(Flag::MixedPrecision) {
        mods.neg_hi = std::mem::take(&mut mods.abs);
    }
    if info.has(Flag::TwoAddresses) {
        (mods.offset, mods.offset1) = (mods.offset & 0xff, (mods.offset >> 8) as u8);
    }
    if matches!(info.format, Format::Smem | Format::Global | Format::Scratch) {
        let unused = 32 - layout.width(Field::Offset);
        mods.offset = mods.offset << unused >> unused;
    }
    mods
}

fn sdwa(layout: &Layout, fields: &Fields) -> Option<Sdwa> {
    let select = |field| match layout.width(field) {
        0 => Some(Select::Dword),
        _ => Select::ALL.get(fields[field] as usize).copied(),
    };
    Some(Sdwa {
        dst: select(Field::DstSelect)?,
        unused: *Unused::ALL.get(fields[Field::DstUnused] as usize)?,
        src: [select(Field::Src0Select)?, select(Field::Src1Select)?],
        sext: fields[Field::Sext] as u8,
    })
}

fn dpp(fields: &Fields) -> Option<Dpp> {
    Some(Dpp {
        control: DppControl::from_code(fields[Field::DppControl])?,
        row_mask: fields[Field::RowMask] as u8,
        bank_mask: fields[Field::BankMask] as u8,
        bound_ctrl: fields[Field::BoundCtrl] != 0,
    })
}
