//! Instructions to bytes.

use crate::check::{IllegalInst, Problem};
use crate::inst::{Form, Inst};
use crate::layout::{Field, Fields, Layouts, immediate_field, operand_fields};
use crate::opcode::{Class, Flag, Format};
use crate::operand::Operand;
use crate::target::Target;

impl Inst {
    /// Appends the instruction's [`Inst::size`] bytes to `out`, or nothing if it is illegal.
    pub fn encode(&self, target: &Target, out: &mut Vec<u8>) -> Result<(), IllegalInst> {
        let (bits, bytes) = self.bits(target)?;
        out.extend_from_slice(&bits.to_le_bytes()[..bytes]);
        if let Some(literal) = self.literal() {
            out.extend_from_slice(&literal.to_le_bytes());
        }
        Ok(())
    }

    /// The encoding without its literal, and the length of that in bytes.
    pub(crate) fn bits(&self, target: &Target) -> Result<(u64, usize), IllegalInst> {
        self.check(target)?;
        let (info, layouts) = (self.opcode.info(), Layouts::of(target));
        let found = layouts.find(info, self.form).zip(info.number(target));
        let ((layout, promotion), number) =
            found.ok_or(IllegalInst { opcode: self.opcode, problem: Problem::Form })?;

        let mut fields = self.modifier_fields();
        fields[Field::Op] = (number + promotion).into();
        for (field, &operand) in operand_fields(info).zip(&self.operands) {
            match (field, operand) {
                (Some(Field::Base), Operand::Off) => fields[Field::Base] = layouts.no_base,
                (Some(field), _) => fields[field] = operand.code().into(),
                (None, _) => {}
            }
        }
        self.add_form_fields(&mut fields);
        Ok((layout.pack(&fields), layout.bytes))
    }

    fn modifier_fields(&self) -> Fields {
        let (info, mods) = (self.opcode.info(), self.mods);
        let mut fields = Fields::new();
        fields[immediate_field(info)] = mods.simm16.into();
        fields[Field::Offset] = mods.offset as u32 | (u32::from(mods.offset1) << 8);
        fields[Field::HasOffset] = info.has(Flag::Load).into();
        fields[Field::HasScalarOffset] = (self.source_of(Class::Offset) != Operand::Off).into();
        fields[Field::Glc] = mods.glc.into();
        fields[Field::Slc] = mods.slc.into();
        fields[Field::Offen] = mods.offen.into();
        fields[Field::Idxen] = mods.idxen.into();
        fields[Field::Neg] = mods.neg.into();
        fields[Field::Abs] = (mods.abs | mods.neg_hi).into();
        fields[Field::Clamp] = mods.clamp.into();
        fields[Field::Omod] = mods.omod as u32;
        fields[Field::OpSel] = mods.op_sel.into();
        // LLVM sets the bits of absent sources.
        fields[Field::OpSelHi] = u32::from(mods.op_sel_hi) | (u32::MAX << info.sources().len());
        fields
    }

    fn add_form_fields(&self, fields: &mut Fields) {
        match self.form {
            Form::Sdwa(sdwa) => {
                fields[Field::DstSelect] = sdwa.dst as u32;
                fields[Field::DstUnused] = sdwa.unused as u32;
                fields[Field::Src0Select] = sdwa.src[0] as u32;
                fields[Field::Src1Select] = sdwa.src[1] as u32;
                fields[Field::Sext] = sdwa.sext.into();
                for (index, source) in self.sources().iter().enumerate() {
                    fields[Field::ScalarSources] |= u32::from(!source.is_vgpr()) << index;
                }
                if self.opcode.info().format == Format::Vopc {
                    let elsewhere = self.operands[0] != Operand::VCC;
                    fields[Field::HasDst] = elsewhere.into();
                    fields[Field::Dst] *= u32::from(elsewhere);
                }
            }
            Form::Dpp(dpp) => {
                fields[Field::DppControl] = dpp.control.code().unwrap_or_default();
                fields[Field::BoundCtrl] = dpp.bound_ctrl.into();
                fields[Field::BankMask] = dpp.bank_mask.into();
                fields[Field::RowMask] = dpp.row_mask.into();
            }
            _ => {}
        }
    }
}
