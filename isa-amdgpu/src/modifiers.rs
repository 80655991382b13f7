//! Everything in an instruction besides its opcode and operands.

use crate::target::Target;

/// The flags and immediates of an instruction. Those that an opcode or form lacks must stay at zero.
///
/// In the masks, bit `i` belongs to source `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Negates float sources, after `abs`. In packed arithmetic, their low halves.
    pub neg: u8,
    /// Takes the magnitude of float sources.
    pub abs: u8,
    /// Negates the high halves in packed arithmetic.
    pub neg_hi: u8,
    /// Reads the high half of a 16-bit source, or feeds it to the low half of packed arithmetic.
    /// Bit 3 writes the high half of a VOP3 result.
    pub op_sel: u8,
    /// Feeds a source's high half to the high half of packed arithmetic, so it is normally all ones
    /// there; [`Inst::new`](crate::Inst::new) sets it. In `v_mad_mix*` it marks f16 sources.
    pub op_sel_hi: u8,
    /// Clamps a float result to [0, 1], or saturates an integer one.
    pub clamp: bool,
    /// Scales a float result.
    pub omod: Omod,
    /// Bypasses the nearest cache; on an atomic, returns the old value.
    pub glc: bool,
    /// Streams through the L2 cache.
    pub slc: bool,
    /// A buffer access has an offset in its address operand.
    pub offen: bool,
    /// A buffer access has an index in its address operand.
    pub idxen: bool,
    /// The second offset of a two-address LDS access, in elements.
    pub offset1: u8,
    /// The immediate of SOPK and SOPP: a number, a branch distance, a [`Waitcnt`] or a [`HwReg`].
    pub simm16: u16,
    /// The byte offset of a memory access; the first offset, in elements, of a two-address one.
    pub offset: i32,
}

/// The output modifier. Hardware ignores it in IEEE mode and where result denormals are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

impl Omod {
    /// Every value, in the order of the encoding.
    pub const ALL: [Omod; 4] = [Self::None, Self::Mul2, Self::Mul4, Self::Div2];
}

/// The part of a register that an SDWA operand means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Select {
    /// Every value, in the order of the encoding.
    pub const ALL: [Select; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];
}

/// What an SDWA instruction does with the rest of its result register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unused {
    /// Clears it.
    #[default]
    Pad,
    /// Sign-extends above the result and clears below.
    SignExtend,
    /// Keeps it, and so reads the register.
    Preserve,
}

impl Unused {
    /// Every value, in the order of the encoding.
    pub const ALL: [Unused; 3] = [Self::Pad, Self::SignExtend, Self::Preserve];
}

/// Sub-dword addressing. The default selects whole registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sdwa {
    /// Where the result goes.
    pub dst: Select,
    /// What happens around it.
    pub unused: Unused,
    /// The part of each source.
    pub src: [Select; 2],
    /// The mask of integer sources that are sign-extended.
    pub sext: u8,
}

/// Which lane a DPP instruction takes its first source from. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppControl {
    /// Two bits for each lane of a quad name its source there.
    QuadPerm(u8),
    /// From 1 to 15 lanes higher in the row.
    RowShl(u8),
    /// From 1 to 15 lanes lower in the row.
    RowShr(u8),
    /// The same, wrapping round.
    RowRor(u8),
    /// From the next lane of the wave.
    WaveShl,
    /// The same, wrapping round.
    WaveRol,
    /// From the previous lane of the wave.
    WaveShr,
    /// The same, wrapping round.
    WaveRor,
    /// Reverses each row.
    RowMirror,
    /// Reverses each half row.
    RowHalfMirror,
    /// From the last lane of the previous row.
    RowBcast15,
    /// From lane 31, into the upper two rows.
    RowBcast31,
}

impl DppControl {
    /// Controls without an argument, with their codes and their names in assembly.
    pub(crate) const FIXED: [(DppControl, u32, &str); 8] = [
        (Self::WaveShl, 0x130, "wave_shl:1"),
        (Self::WaveRol, 0x134, "wave_rol:1"),
        (Self::WaveShr, 0x138, "wave_shr:1"),
        (Self::WaveRor, 0x13c, "wave_ror:1"),
        (Self::RowMirror, 0x140, "row_mirror"),
        (Self::RowHalfMirror, 0x141, "row_half_mirror"),
        (Self::RowBcast15, 0x142, "row_bcast:15"),
        (Self::RowBcast31, 0x143, "row_bcast:31"),
    ];

    /// The `dpp_ctrl` field, unless a distance is out of range.
    pub fn code(self) -> Option<u32> {
        match self {
            Self::QuadPerm(lanes) => Some(lanes.into()),
            Self::RowShl(by @ 1..16) => Some(0x100 + u32::from(by)),
            Self::RowShr(by @ 1..16) => Some(0x110 + u32::from(by)),
            Self::RowRor(by @ 1..16) => Some(0x120 + u32::from(by)),
            _ => Self::FIXED.iter().find(|row| row.0 == self).map(|row| row.1),
        }
    }

    /// The inverse of [`DppControl::code`].
    pub fn from_code(code: u32) -> Option<DppControl> {
        let by = code as u8 & 15;
        match code {
            0..=0xff => Some(Self::QuadPerm(code as u8)),
            0x101..=0x10f => Some(Self::RowShl(by)),
            0x111..=0x11f => Some(Self::RowShr(by)),
            0x121..=0x12f => Some(Self::RowRor(by)),
            _ => Self::FIXED.iter().find(|row| row.1 == code).map(|row| row.0),
        }
    }
}

/// Data-parallel primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    /// Where the first source comes from.
    pub control: DppControl,
    /// The rows that are written.
    pub row_mask: u8,
    /// The quads of each row that are written.
    pub bank_mask: u8,
    /// A lane whose source is missing or disabled reads 0; otherwise it is not written.
    pub bound_ctrl: bool,
}

/// How many operations of each kind `s_waitcnt` lets stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    /// Vector memory.
    pub vm: u8,
    /// Exports.
    pub exp: u8,
    /// LDS, scalar memory and messages.
    pub lgkm: u8,
}

impl Waitcnt {
    /// Waits for nothing.
    pub const NONE: Waitcnt = Waitcnt { vm: u8::MAX, exp: u8::MAX, lgkm: u8::MAX };
    /// Waits for everything.
    pub const ALL: Waitcnt = Waitcnt { vm: 0, exp: 0, lgkm: 0 };

    /// The `simm16`. A count past the target's maximum becomes that maximum, which does not wait.
    pub fn pack(self, target: &Target) -> u16 {
        let most = target.counters;
        let [vm, exp, lgkm] =
            [self.vm.min(most.vm), self.exp.min(most.exp), self.lgkm.min(most.lgkm)].map(u16::from);
        (vm & 15) | (exp << 4) | (lgkm << 8) | (vm >> 4 << 14)
    }

    /// The inverse of [`Waitcnt::pack`].
    pub fn unpack(target: &Target, simm16: u16) -> Waitcnt {
        let most = target.counters;
        let vm = (simm16 & 15) | (simm16 >> 14 << 4);
        Waitcnt {
            vm: vm as u8 & most.vm,
            exp: (simm16 >> 4) as u8 & most.exp,
            lgkm: (simm16 >> 8) as u8 & most.lgkm,
        }
    }
}

/// The bit field of a hardware register that `s_getreg` and `s_setreg` name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HwReg {
    /// The register, such as [`HwReg::MODE`].
    pub id: u8,
    /// The lowest bit.
    pub offset: u8,
    /// The width, 1 to 32.
    pub bits: u8,
}

impl HwReg {
    /// From bit 0, two bits each: f32 rounding, f16/f64 rounding, f32 denormals, f16/f64 denormals.
    /// Bit 8 is DX10 clamp and bit 9 is IEEE.
    pub const MODE: u8 = 1;
    /// Where the wave runs.
    pub const HW_ID: u8 = 4;
    /// The top 16 bits of the private aperture, then those of the shared one.
    pub const SH_MEM_BASES: u8 = 15;

    /// A field of MODE.
    pub const fn mode(offset: u8, bits: u8) -> HwReg {
        HwReg { id: Self::MODE, offset, bits }
    }

    /// The `simm16`.
    pub const fn pack(self) -> u16 {
        (self.id as u16 & 63) | ((self.offset as u16 & 31) << 6) | ((self.bits.wrapping_sub(1) as u16) << 11)
    }

    /// The inverse of [`HwReg::pack`].
    pub const fn unpack(simm16: u16) -> HwReg {
        HwReg { id: simm16 as u8 & 63, offset: (simm16 >> 6) as u8 & 31, bits: (simm16 >> 11) as u8 + 1 }
    }
}
