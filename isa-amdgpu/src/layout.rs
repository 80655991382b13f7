//! Where each field of an instruction lies in its bits. The encoder and the decoder share these rows.

mod rows;

use std::ops::{Index, IndexMut};

use crate::inst::{Form, Inst};
use crate::modifiers::DppControl;
use crate::opcode::{Class, Flag, Format, OpcodeInfo, OperandInfo};
use crate::operand::Special;
use crate::target::{Generation, Target};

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
    /// What stands in the place of `Src0` when that has moved to an [`Extension`].
    Marker,
    Address,
    /// A scratch access uses `Address`.
    HasAddress,
    Base,
    ScalarOffset,
    Simm16,
    Offset,
    HasOffset,
    Glc,
    Slc,
    Dlc,
    Sc1,
    Scope,
    Th,
    /// The data of an access is in AGPRs.
    Acc,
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
    FetchInactive,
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

    #[inline]
    fn index(&self, field: Field) -> &u32 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Fields {
    #[inline]
    fn index_mut(&mut self, field: Field) -> &mut u32 {
        &mut self.0[field as usize]
    }
}

/// `(field, lowest bit in the instruction, width, lowest bit of the value)`.
type Piece = (Field, u8, u8, u8);
type Pieces = &'static [&'static [Piece]];

/// The bits of one format.
pub(crate) struct Layout {
    pub format: Format,
    /// VOP3 with a second result.
    carry: bool,
    /// Without an extension or a literal.
    pub bytes: usize,
    /// The bits of the first dword that identify the layout.
    mask: u32,
    /// Their values, and those of any other constant bits.
    tag: u64,
    pieces: Pieces,
    /// [`pack_pieces`] of those.
    pack: fn(&Fields) -> u128,
}

#[inline(always)]
fn pack_piece((field, at, width, from): Piece, fields: &Fields) -> u128 {
    u128::from((fields[field] >> from) & ((1 << width) - 1)) << at
}

#[inline(always)]
fn pack_pieces(pieces: Pieces, fields: &Fields) -> u128 {
    let mut bits = 0;
    for &group in pieces {
        for &piece in group {
            bits |= pack_piece(piece, fields);
        }
    }
    bits
}

/// A dword that follows a VALU instruction and takes over its first source, whose field holds this code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Dpp8 = 0xe9,
    Dpp8FetchInactive = 0xea,
    Sdwa = 0xf9,
    Dpp = 0xfa,
}

impl Extension {
    pub(crate) fn from_code(code: u32) -> Option<Extension> {
        [Self::Dpp8, Self::Dpp8FetchInactive, Self::Sdwa, Self::Dpp].into_iter().find(|&it| it as u32 == code)
    }

    pub(crate) fn of(form: Form, fetch_inactive: bool) -> Option<Extension> {
        match form.dpp().map(|dpp| dpp.control) {
            Some(DppControl::Lanes(_)) if fetch_inactive => Some(Self::Dpp8FetchInactive),
            Some(DppControl::Lanes(_)) => Some(Self::Dpp8),
            Some(_) => Some(Self::Dpp),
            None => matches!(form, Form::Sdwa(_)).then_some(Self::Sdwa),
        }
    }
}

/// All the bits of an instruction but its literal.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub layout: &'static Layout,
    pub extension: Option<Extension>,
}

impl Shape {
    pub(crate) fn bytes(self) -> usize {
        self.layout.bytes + if self.extension.is_some() { 4 } else { 0 }
    }

    fn for_each_piece(self, mut visit: impl FnMut(Piece)) {
        for &(field, at, width, from) in self.layout.pieces.iter().copied().flatten() {
            let moved = field == Field::Src0 && self.extension.is_some();
            visit((if moved { Field::Marker } else { field }, at, width, from));
        }
        let Some(extension) = self.extension else { return };
        for &(field, at, width, from) in
            rows::extension(extension, self.layout.format).iter().copied().flatten()
        {
            visit((field, at + 8 * self.layout.bytes as u8, width, from));
        }
    }

    pub(crate) fn pack(self, fields: &Fields) -> u128 {
        let mut bits = self.layout.tag.into();
        match self.extension {
            None => bits |= (self.layout.pack)(fields),
            Some(_) => self.for_each_piece(|piece| bits |= pack_piece(piece, fields)),
        }
        bits
    }

    pub(crate) fn unpack(self, bits: u128) -> Fields {
        let mut fields = Fields::new();
        self.for_each_piece(|(field, at, width, from)| {
            fields[field] |= ((bits >> at) as u32 & ((1 << width) - 1)) << from;
        });
        fields
    }

    /// How many bits of `field` are stored.
    pub(crate) fn width(self, field: Field) -> u8 {
        let mut width = 0;
        self.for_each_piece(|piece| width += if piece.0 == field { piece.2 } else { 0 });
        width
    }
}

/// The layouts of a generation.
pub(crate) struct Layouts {
    /// Those of its own, which follow the common ones. The first whose tag matches is the right one.
    rows: &'static [Layout],
    /// Where the opcodes of each short format start among those of VOP3.
    pub promotions: [(Format, u16); 3],
    /// The base field of a flat, global or scratch access that has no base.
    pub no_base: u32,
    /// The length of a vector memory instruction.
    pub vmem_bytes: usize,
    /// `m0` and `null` have each other's codes.
    swaps_m0: bool,
}

impl Layouts {
    pub(crate) fn of(target: &Target) -> &'static Layouts {
        match target.generation {
            Generation::Gfx8 | Generation::Gfx9 => &rows::GFX9,
            Generation::Gfx10 => &rows::GFX10,
            Generation::Gfx11 => &rows::GFX11,
            Generation::Gfx12 => &rows::GFX12,
        }
    }

    fn all(&self) -> impl Iterator<Item = &'static Layout> {
        rows::COMMON.iter().chain(self.rows)
    }

    /// The layout of the instruction that starts with `first`; for VOP3, the one with a single result.
    pub(crate) fn identify(&self, first: u32) -> Option<&'static Layout> {
        self.all().find(|layout| first & layout.mask == layout.tag as u32)
    }

    /// The layout, in `form`, of an opcode that has `format` here, and what it adds to the opcode's number.
    #[inline]
    pub(crate) fn find(
        &self,
        info: &OpcodeInfo,
        format: Format,
        form: Form,
    ) -> Option<(&'static Layout, u16)> {
        let long = form.is_long() && format != Format::Vop3p;
        let wanted = if long { (Format::Vop3, info.result_count == 2) } else { (format, false) };
        let rows = if wanted.0.is_salu() || wanted.0.has_short_form() { rows::COMMON } else { self.rows };
        let layout = rows.iter().find(|layout| (layout.format, layout.carry) == wanted)?;
        let promotion = if long { self.promotions.iter().find(|row| row.0 == format) } else { None };
        Some((layout, promotion.map_or(0, |row| row.1)))
    }

    /// Turns an operand's code into what this generation stores, or back.
    #[inline]
    pub(crate) fn translate(&self, code: u16) -> u16 {
        if self.swaps_m0 && code & !1 == Special::M0.code() { code ^ 1 } else { code }
    }
}

/// The field of each operand in the signature; none for one that is always the literal.
pub(crate) const fn operand_fields(
    format: Format,
    operands: &[OperandInfo],
    result_count: usize,
) -> [Option<Field>; Inst::MAX_OPERANDS] {
    let (mut fields, mut index, mut sources) = ([None; Inst::MAX_OPERANDS], 0, 0);
    while index < operands.len() {
        fields[index] = match operands[index].class {
            Class::Literal => None,
            Class::Address => Some(Field::Address),
            Class::Base => Some(Field::Base),
            Class::Offset => Some(Field::ScalarOffset),
            Class::Mask if index == 1 => Some(Field::CarryOut),
            // These formats have one register field, whichever way the data goes.
            _ if matches!(format, Format::Sopk | Format::Buffer) => Some(Field::Dst),
            _ if index == 0 && result_count > 0 => Some(Field::Dst),
            _ => {
                sources += 1;
                Some([Field::Src0, Field::Src1, Field::Src2][sources - 1])
            }
        };
        index += 1;
    }
    fields
}

/// The field that holds `simm16`.
#[inline]
pub(crate) fn immediate_field(info: &OpcodeInfo) -> Field {
    match info.format {
        Format::Sopc if info.has(Flag::Imm16) => Field::Src1,
        Format::Sop1 if info.has(Flag::Imm16) => Field::Src0,
        _ => Field::Simm16,
    }
}
