//! A wave's registers, and sets of them.

use std::array;
use std::ops::{BitAnd, BitOr, BitOrAssign};

use ptx2gcn_isa_amdgpu::{Operand, Special, Type};

use crate::float::Mode;
use crate::memory::garbage;

/// The most lanes that a wave has.
pub(crate) const LANES: usize = 64;
pub(crate) const SCALARS: usize = 128;
/// Where the AGPRs start among the vector registers.
pub(crate) const FIRST_AGPR: usize = 256;
/// The generic address of the first byte of LDS.
pub(crate) const SHARED_APERTURE: u64 = 1 << 48;
/// The generic address of the first byte of a lane's scratch.
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

/// The positions of the set bits, ascending.
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Everything but memory that decides what a wave does next.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Registers {
    pub lanes: usize,
    pub pc: u64,
    pub scc: bool,
    pub mode: Mode,
    /// Where it is a hardware register, and not a pair of SGPRs.
    pub flat_scratch: u64,
    /// By operand code, so VCC, M0 and EXEC are here too.
    pub scalar: [u32; SCALARS],
    pub vector: Vec<[u32; LANES]>,
}

/// The index of a register in its file.
pub(crate) fn index_of(operand: Operand) -> usize {
    match operand {
        Operand::Sgpr { first, .. } | Operand::Vgpr { first, .. } => first.into(),
        Operand::Agpr { first, .. } => FIRST_AGPR + usize::from(first),
        Operand::Special(special) => special.code().into(),
        _ => 0,
    }
}

impl Registers {
    pub fn garbage(lanes: u32, vectors: u32, serial: u64) -> Registers {
        let value =
            |register: u32, lane: usize| garbage((serial << 20) | (u64::from(register) << 7) | lane as u64);
        Registers {
            lanes: lanes as usize,
            pc: 0,
            flat_scratch: value(1025, 0).into(),
            scc: serial.is_multiple_of(2),
            mode: Mode::default(),
            scalar: array::from_fn(|index| value(1024, index)),
            vector: (0..vectors).map(|register| array::from_fn(|lane| value(register, lane))).collect(),
        }
    }

    /// Puts garbage in the enabled lanes of a vector register.
    pub fn spoil(&mut self, register: usize) {
        for lane in set_bits(self.exec()) {
            self.vector[register][lane] = garbage(self.vector[register][lane].into());
        }
    }

    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (LANES - self.lanes)
    }

    pub fn exec(&self) -> u64 {
        self.read(Operand::EXEC, Type::B64) & self.all_lanes()
    }

    pub fn vcc(&self) -> u64 {
        self.read(Operand::VCC, Type::B64) & self.all_lanes()
    }

    /// A scalar register or a constant; 0 for `Off`.
    pub fn read(&self, operand: Operand, ty: Type) -> u64 {
        match operand {
            Operand::Special(Special::SharedBase) => SHARED_APERTURE,
            Operand::Special(Special::SharedLimit) => SHARED_APERTURE | 0xffff_ffff,
            Operand::Special(Special::PrivateBase) => PRIVATE_APERTURE,
            Operand::Special(Special::PrivateLimit) => PRIVATE_APERTURE | 0xffff_ffff,
            Operand::Special(Special::Vccz) => (self.vcc() == 0).into(),
            Operand::Special(Special::Execz) => (self.exec() == 0).into(),
            Operand::NULL => 0,
            Operand::Special(Special::Scc) => self.scc.into(),
            Operand::Sgpr { .. } | Operand::Special(_) => {
                let at = index_of(operand);
                let high = if operand.dwords() > 1 { self.scalar[at + 1] } else { 0 };
                u64::from(self.scalar[at]) | (u64::from(high) << 32)
            }
            // A narrow operand picks its part from the constant's whole dword.
            Operand::Int(value) if ty.bits() < 32 => (value as u32).into(),
            Operand::Literal(dword) if ty.bits() < 32 => dword.into(),
            _ => operand.constant_bits(ty).unwrap_or(0),
        }
    }

    /// Writes one or two scalar registers.
    pub fn write(&mut self, operand: Operand, value: u64) {
        let registers = &mut self.scalar[index_of(operand)..][..operand.dwords().into()];
        registers
            .iter_mut()
            .zip([value as u32, (value >> 32) as u32])
            .for_each(|(register, half)| *register = half);
    }

    /// One lane of up to four VGPRs; 0 for `Off`.
    pub fn read_lane(&self, operand: Operand, lane: usize) -> u128 {
        let registers = &self.vector[index_of(operand)..][..operand.dwords().into()];
        registers.iter().rev().fold(0, |value, register| (value << 32) | u128::from(register[lane]))
    }

    pub fn write_lane(&mut self, operand: Operand, lane: usize, mut value: u128) {
        for register in &mut self.vector[index_of(operand)..][..operand.dwords().into()] {
            register[lane] = value as u32;
            value >>= 32;
        }
    }
}

/// A set of scalar registers (two words), VGPRs and AGPRs (four each) and hardware registers (one).
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegSet([u64; 11]);

impl RegSet {
    pub const EMPTY: RegSet = RegSet([0; 11]);
    pub const SCALARS: RegSet = RegSet([!0, !0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    /// `s0` to `s105`.
    pub const SGPRS: RegSet = RegSet([!0, (1 << 42) - 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    pub const VECTORS: RegSet = RegSet([0, 0, !0, !0, !0, !0, !0, !0, !0, !0, 0]);
    pub const AGPRS: RegSet = RegSet([0, 0, 0, 0, 0, 0, !0, !0, !0, !0, 0]);
    pub const HARDWARE: RegSet = RegSet([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, !0]);

    /// The storage that an operand names.
    pub fn of(operand: Operand) -> RegSet {
        let first = match operand {
            Operand::Special(Special::Vccz) => return RegSet::of(Operand::VCC),
            Operand::Special(Special::Execz) => return RegSet::of(Operand::EXEC),
            Operand::NULL => return RegSet::EMPTY,
            Operand::Special(special) if !special.is_writable() => return RegSet::EMPTY,
            Operand::Vgpr { .. } | Operand::Agpr { .. } => SCALARS + index_of(operand),
            _ => index_of(operand),
        };
        let mut set = RegSet::EMPTY;
        (first..first + usize::from(operand.dwords())).for_each(|bit| set.0[bit / 64] |= 1 << (bit % 64));
        set
    }

    pub fn of_all(operands: &[Operand]) -> RegSet {
        operands.iter().fold(RegSet::EMPTY, |set, &operand| set | RegSet::of(operand))
    }

    pub fn hardware(id: u8) -> RegSet {
        RegSet([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1 << id])
    }

    /// This set if `condition` holds, else none.
    pub fn when(self, condition: bool) -> RegSet {
        if condition { self } else { RegSet::EMPTY }
    }

    pub fn without(self, other: RegSet) -> RegSet {
        RegSet(array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Both registers of each aligned pair of which it has one, among the SGPRs, VCC and the TTMPs.
    pub fn sgpr_pairs(self) -> RegSet {
        const EVEN: u64 = u64::MAX / 3;
        const BELOW_M0: u64 = (1 << 60) - 1;
        let both = |word: u64| ((word | (word >> 1)) & EVEN) * 3;
        RegSet([both(self.0[0]), both(self.0[1]) & BELOW_M0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    }

    /// The position of each scalar register and VGPR, the scalars first.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..(SCALARS + FIRST_AGPR) / 64)
            .flat_map(move |word| set_bits(self.0[word]).map(move |bit| 64 * word + bit))
    }

    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn meets(self, other: RegSet) -> bool {
        !(self & other).is_empty()
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}
