//! Where each field of an instruction lies in its bits. The encoder and the decoder share these rows.

use std::ops::{Index, IndexMut};

use crate::inst::Form;
use crate::opcode::{Class, Flag, Format, OpcodeInfo};
use crate::target::Target;

/// A value that some layout stores. Operand fields hold 9-bit source codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Op,
    Dst,
    /// The lane mask that a VALU instruction writes beside its result.
    CarryOut,
    Src0,
    Src1,
    Src2,
    Address,
    Base,
    ScalarOffset,
    Simm16,
    Offset,
    HasOffset,
    Glc,
    Slc,
    Offen,
    Idxen,
    HasScalarOffset,
    Neg,
    /// Also `neg_hi`.
    Abs,
    Clamp,
    Omod,
    OpSel,
    OpSelHi,
    DstSelect,
    DstUnused,
    Src0Select,
    Src1Select,
    Sext,
    /// SDWA: the mask of sources that are not VGPRs.
    ScalarSources,
    /// SDWA: a comparison writes `Dst` rather than VCC.
    HasDst,
    DppControl,
    BoundCtrl,
    BankMask,
    RowMask,
}

/// A value for every field.
pub(crate) struct Fields([u32; Field::RowMask as usize + 1]);

impl Fields {
    pub(crate) fn new() -> Fields {
        Fields([0; _])
    }
}

impl Index<Field> for Fields {
    type Output = u32;

    fn index(&self, field: Field) -> &u32 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Fields {
    fn index_mut(&mut self, field: Field) -> &mut u32 {
        &mut self.0[field as usize]
    }
}

/// `(field, lowest bit in the instruction, width, lowest bit of the value)`.
type Piece = (Field, u8, u8, u8);

/// What tells the layouts of one format apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Plain,
    /// VOP3 with a second result.
    Carry,
    Sdwa,
    Dpp,
}

pub(crate) struct Layout {
    pub format: Format,
    pub variant: Variant,
    /// Without a literal.
    pub bytes: usize,
    /// The bits of the first dword that identify the layout, and their values.
    pub mask: u32,
    pub tag: u32,
    pieces: &'static [&'static [Piece]],
}

impl Layout {
    fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.pieces.iter().copied().flatten().copied()
    }

    pub(crate) fn pack(&self, fields: &Fields) -> u64 {
        self.pieces().fold(self.tag.into(), |bits: u64, (field, at, width, from)| {
            bits | ((u64::from(fields[field] >> from) & ((1 << width) - 1)) << at)
        })
    }

    pub(crate) fn unpack(&self, bits: u64) -> Fields {
        let mut fields = Fields::new();
        for (field, at, width, from) in self.pieces() {
            fields[field] |= ((bits >> at) as u32 & ((1 << width) - 1)) << from;
        }
        fields
    }

    /// How many bits of `field` are stored.
    pub(crate) fn width(&self, field: Field) -> u8 {
        self.pieces().filter(|piece| piece.0 == field).map(|piece| piece.2).sum()
    }
}

/// The layouts of a generation.
pub(crate) struct Layouts {
    /// The first whose tag matches a dword is the right one.
    pub rows: &'static [Layout],
    /// Where the opcodes of each short format start among those of VOP3.
    pub promotions: [(Format, u16); 3],
    /// The base field of a `global_*` or `scratch_*` access that has no base.
    pub no_base: u32,
}

impl Layouts {
    pub(crate) fn of(_target: &Target) -> &'static Layouts {
        &GFX9
    }

    /// The layout of an opcode in `form`, and what it adds to the opcode's number.
    pub(crate) fn find(&self, info: &OpcodeInfo, form: Form) -> Option<(&'static Layout, u16)> {
        let (format, variant) = match form {
            Form::E64 if info.result_count == 2 => (Format::Vop3, Variant::Carry),
            Form::E64 if info.format != Format::Vop3p => (Format::Vop3, Variant::Plain),
            Form::Sdwa(_) => (info.format, Variant::Sdwa),
            Form::Dpp(_) => (info.format, Variant::Dpp),
            _ => (info.format, Variant::Plain),
        };
        let layout = self.rows.iter().find(|layout| layout.format == format && layout.variant == variant)?;
        let promotion = self.promotions.iter().find(|row| row.0 == info.format && format == Format::Vop3);
        Some((layout, promotion.map_or(0, |row| row.1)))
    }
}

/// The field of each operand in the signature; none for one that is always the literal.
pub(crate) fn operand_fields(info: &OpcodeInfo) -> impl Iterator<Item = Option<Field>> {
    let mut sources = [Field::Src0, Field::Src1, Field::Src2].into_iter();
    info.operands.iter().enumerate().map(move |(index, slot)| match slot.class {
        Class::Literal => None,
        Class::Address => Some(Field::Address),
        Class::Base => Some(Field::Base),
        Class::Offset => Some(Field::ScalarOffset),
        Class::Mask if index == 1 => Some(Field::CarryOut),
        // These formats have one register field, whichever way the data goes.
        _ if matches!(info.format, Format::Sopk | Format::Buffer) => Some(Field::Dst),
        _ if index == 0 && info.result_count > 0 => Some(Field::Dst),
        _ => sources.next(),
    })
}

/// The field that holds `simm16`.
pub(crate) fn immediate_field(info: &OpcodeInfo) -> Field {
    if info.format == Format::Sopc && info.has(Flag::Imm16) { Field::Src1 } else { Field::Simm16 }
}

#[rustfmt::skip]
static GFX9: Layouts = {
    use Field::*;
    use Format::*;
    use Variant::{Carry, Plain};

    const fn row(format: Format, variant: Variant, bytes: usize, mask: u32, tag: u32, pieces: &'static [&'static [Piece]]) -> Layout {
        Layout { format, variant, bytes, mask, tag, pieces }
    }
    const SRC0: &[Piece] = &[(Src0, 0, 9, 0)];
    const VOP1: &[Piece] = &[(Op, 9, 8, 0), (Dst, 17, 8, 0)];
    const VOP2: &[Piece] = &[(Src1, 9, 8, 0), (Dst, 17, 8, 0), (Op, 25, 6, 0)];
    const VOPC: &[Piece] = &[(Src1, 9, 8, 0), (Op, 17, 8, 0)];
    const VOP3: &[Piece] = &[(Dst, 0, 8, 0), (Clamp, 15, 1, 0), (Src0, 32, 9, 0), (Src1, 41, 9, 0), (Src2, 50, 9, 0), (Neg, 61, 3, 0)];
    const SDWA_DST: &[Piece] = &[(DstSelect, 40, 3, 0), (DstUnused, 43, 2, 0), (Clamp, 45, 1, 0), (Omod, 46, 2, 0)];
    const SDWA_SRC0: &[Piece] = &[(Src0, 32, 8, 0), (Src0Select, 48, 3, 0), (Sext, 51, 1, 0), (Neg, 52, 1, 0), (Abs, 53, 1, 0), (ScalarSources, 55, 1, 0)];
    const SDWA_SRC1: &[Piece] = &[(Src1Select, 56, 3, 0), (Sext, 59, 1, 1), (Neg, 60, 1, 1), (Abs, 61, 1, 1), (ScalarSources, 63, 1, 1)];
    const DPP: &[Piece] = &[
        (Src0, 32, 8, 0), (DppControl, 40, 9, 0), (BoundCtrl, 51, 1, 0), (Neg, 52, 1, 0), (Abs, 53, 1, 0),
        (Neg, 54, 1, 1), (Abs, 55, 1, 1), (BankMask, 56, 4, 0), (RowMask, 60, 4, 0),
    ];
    const FLAT: &[Piece] = &[(Offset, 0, 13, 0), (Glc, 16, 1, 0), (Slc, 17, 1, 0), (Op, 18, 7, 0), (Address, 32, 8, 0), (Src0, 40, 8, 0), (Dst, 56, 8, 0)];

    Layouts {
        promotions: [(Vopc, 0), (Vop2, 0x100), (Vop1, 0x140)],
        no_base: 0x7f,
        rows: &[
            row(Vop1, Variant::Sdwa, 8, 0xfe00_01ff, 0x7e00_00f9, &[VOP1, SDWA_DST, SDWA_SRC0]),
            row(Vop1, Variant::Dpp, 8, 0xfe00_01ff, 0x7e00_00fa, &[VOP1, DPP]),
            row(Vop1, Plain, 4, 0xfe00_0000, 0x7e00_0000, &[VOP1, SRC0]),
            row(Vopc, Variant::Sdwa, 8, 0xfe00_01ff, 0x7c00_00f9, &[VOPC, &[(Dst, 40, 7, 0), (HasDst, 47, 1, 0)], SDWA_SRC0, SDWA_SRC1]),
            row(Vopc, Plain, 4, 0xfe00_0000, 0x7c00_0000, &[VOPC, SRC0]),
            row(Vop2, Variant::Sdwa, 8, 0x8000_01ff, 0x0000_00f9, &[VOP2, SDWA_DST, SDWA_SRC0, SDWA_SRC1]),
            row(Vop2, Variant::Dpp, 8, 0x8000_01ff, 0x0000_00fa, &[VOP2, DPP]),
            row(Vop2, Plain, 4, 0x8000_0000, 0x0000_0000, &[VOP2, SRC0]),
            row(Vop3p, Plain, 8, 0xff80_0000, 0xd380_0000, &[VOP3, &[(Abs, 8, 3, 0), (OpSel, 11, 3, 0), (OpSelHi, 14, 1, 2), (Op, 16, 7, 0), (OpSelHi, 59, 2, 0)]]),
            row(Vop3, Plain, 8, 0xfc00_0000, 0xd000_0000, &[VOP3, &[(Abs, 8, 3, 0), (OpSel, 11, 4, 0), (Op, 16, 10, 0), (Omod, 59, 2, 0)]]),
            row(Vop3, Carry, 8, 0xfc00_0000, 0xd000_0000, &[VOP3, &[(CarryOut, 8, 7, 0), (Op, 16, 10, 0), (Omod, 59, 2, 0)]]),
            row(Sop1, Plain, 4, 0xff80_0000, 0xbe80_0000, &[&[(Src0, 0, 8, 0), (Op, 8, 8, 0), (Dst, 16, 7, 0)]]),
            row(Sopc, Plain, 4, 0xff80_0000, 0xbf00_0000, &[&[(Src0, 0, 8, 0), (Src1, 8, 8, 0), (Op, 16, 7, 0)]]),
            row(Sopp, Plain, 4, 0xff80_0000, 0xbf80_0000, &[&[(Simm16, 0, 16, 0), (Op, 16, 7, 0)]]),
            row(Sopk, Plain, 4, 0xf000_0000, 0xb000_0000, &[&[(Simm16, 0, 16, 0), (Dst, 16, 7, 0), (Op, 23, 5, 0)]]),
            row(Sop2, Plain, 4, 0xc000_0000, 0x8000_0000, &[&[(Src0, 0, 8, 0), (Src1, 8, 8, 0), (Dst, 16, 7, 0), (Op, 23, 7, 0)]]),
            row(Smem, Plain, 8, 0xfc00_0000, 0xc000_0000, &[&[
                (Base, 0, 6, 1), (Dst, 6, 7, 0), (HasScalarOffset, 14, 1, 0), (Glc, 16, 1, 0), (HasOffset, 17, 1, 0),
                (Op, 18, 8, 0), (Offset, 32, 21, 0), (ScalarOffset, 57, 7, 0),
            ]]),
            row(Ds, Plain, 8, 0xfc00_0000, 0xd800_0000, &[&[(Offset, 0, 16, 0), (Op, 17, 8, 0), (Address, 32, 8, 0), (Src0, 40, 8, 0), (Src1, 48, 8, 0), (Dst, 56, 8, 0)]]),
            row(Flat, Plain, 8, 0xfc00_c000, 0xdc00_0000, &[FLAT]),
            row(Scratch, Plain, 8, 0xfc00_c000, 0xdc00_4000, &[FLAT, &[(Base, 48, 7, 0)]]),
            row(Global, Plain, 8, 0xfc00_c000, 0xdc00_8000, &[FLAT, &[(Base, 48, 7, 0)]]),
            row(Buffer, Plain, 8, 0xfc00_0000, 0xe000_0000, &[&[
                (Offset, 0, 12, 0), (Offen, 12, 1, 0), (Idxen, 13, 1, 0), (Glc, 14, 1, 0), (Slc, 17, 1, 0), (Op, 18, 7, 0),
                (Address, 32, 8, 0), (Dst, 40, 8, 0), (Base, 48, 5, 2), (ScalarOffset, 56, 8, 0),
            ]]),
        ],
    }
};
