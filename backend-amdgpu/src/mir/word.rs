//! The 32-bit pieces that operands are made of.

use cranelift_entity::entity_impl;
use ptx2gcn_isa_amdgpu::{Operand, Special};

use super::Words;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Scalar,
    Vector,
}

/// Names a 32-bit value. It has one definition, though reloading it counts as another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "var");

impl Var {
    pub fn numbered(number: u32, file: File) -> Self {
        Self(number << 1 | file as u32)
    }

    pub fn number(self) -> u32 {
        self.0 >> 1
    }

    pub fn file(self) -> File {
        if self.0 & 1 == 0 { File::Scalar } else { File::Vector }
    }
}

/// A hardware register. SGPRs count from 0 and VGPRs from 256, with the named ones between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

/// The first register of each named operand.
const NAMED: [(Special, Reg); 15] = [
    (Special::Vcc, Reg::VCC),
    (Special::VccLo, Reg::VCC),
    (Special::VccHi, Reg(107)),
    (Special::Exec, Reg::EXEC),
    (Special::ExecLo, Reg::EXEC),
    (Special::ExecHi, Reg(127)),
    (Special::FlatScratch, Reg(128)),
    (Special::FlatScratchLo, Reg(128)),
    (Special::FlatScratchHi, Reg(129)),
    (Special::SharedBase, Reg(130)),
    (Special::PrivateBase, Reg(132)),
    (Special::M0, Reg(134)),
    (Special::Null, Reg(135)),
    (Special::Ttmp7, Reg(136)),
    (Special::Ttmp9, Reg(137)),
];

impl Reg {
    /// Marks a variable that has no register yet.
    pub const NONE: Self = Self(u16::MAX);
    pub const VCC: Self = Self(106);
    pub const EXEC: Self = Self(126);
    /// The first of the few AGPRs that we use. They are never allocated, so they count as named.
    pub const ACCUMULATOR: Self = Self(140);
    pub const ACCUMULATORS: u32 = 4;
    const FIRST_VECTOR: u16 = 256;

    pub const fn new(file: File, index: usize) -> Self {
        Self(index as u16 + if matches!(file, File::Vector) { Self::FIRST_VECTOR } else { 0 })
    }

    pub fn file(self) -> File {
        if self.0 < Self::FIRST_VECTOR { File::Scalar } else { File::Vector }
    }

    /// Its number within its file.
    pub fn index(self) -> usize {
        usize::from(self.0 % Self::FIRST_VECTOR)
    }

    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u16)
    }

    pub fn is_accumulator(self) -> bool {
        u32::from(self.0.wrapping_sub(Self::ACCUMULATOR.0)) < Self::ACCUMULATORS
    }

    /// The operand that this register starts.
    #[inline]
    pub fn operand(self, dwords: u8) -> Option<Operand> {
        match self.file() {
            File::Vector => Some(Operand::vgprs(self.index() as u8, dwords)),
            File::Scalar if self < Self::VCC => Some(Operand::sgprs(self.index() as u8, dwords)),
            File::Scalar if self.is_accumulator() => {
                Some(Operand::agprs((self.0 - Self::ACCUMULATOR.0) as u8, dwords))
            }
            File::Scalar => NAMED
                .iter()
                .find(|&&(special, reg)| reg == self && special.dwords() == dwords)
                .map(|row| row.0.into()),
        }
    }
}

/// One dword of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Var {
        var: Var,
        /// Where the variable is. Before allocation, where it must be, if anywhere.
        reg: Reg,
        /// The variable is dead after this instruction. Set by liveness analysis.
        last: bool,
    },
    /// A register that allocation does not manage, such as EXEC.
    Fixed(Reg),
    Const(u32),
    /// A variable in the spill slot with this number.
    Slot(Var, u16),
}

impl Word {
    pub fn var(var: Var) -> Self {
        Self::at(var, Reg::NONE)
    }

    pub fn at(var: Var, reg: Reg) -> Self {
        Self::Var { var, reg, last: false }
    }

    pub fn fixed(first: Reg, dwords: usize) -> Words {
        (0..dwords).map(|index| Self::Fixed(first.plus(index))).collect()
    }

    pub fn special(special: Special) -> Words {
        let first = NAMED.iter().find(|row| row.0 == special).map_or(Reg::NONE, |row| row.1);
        Self::fixed(first, special.dwords().into())
    }

    /// The low one or two dwords of a number.
    pub fn constant(bits: u64, dwords: usize) -> Words {
        [Self::Const(bits as u32), Self::Const((bits >> 32) as u32)][..dwords].into()
    }

    /// The number that an operand of one or two constant words makes.
    pub fn constant_bits(words: &[Self]) -> Option<u64> {
        match *words {
            [Self::Const(low)] => Some(low.into()),
            [Self::Const(low), Self::Const(high)] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }

    /// The variable that it wants in a register.
    pub fn as_var(self) -> Option<Var> {
        if let Self::Var { var, .. } = self { Some(var) } else { None }
    }

    /// The same, if the variable belongs to `file`.
    pub fn var_in(self, file: File) -> Option<Var> {
        self.as_var().filter(|var| var.file() == file)
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Var { reg, .. } | Self::Fixed(reg) if reg != Reg::NONE => Some(reg),
            _ => None,
        }
    }

    pub fn as_const(self) -> Option<u32> {
        if let Self::Const(bits) = self { Some(bits) } else { None }
    }

    pub fn file(self) -> Option<File> {
        match self {
            Self::Var { var, .. } | Self::Slot(var, _) => Some(var.file()),
            Self::Fixed(reg) => Some(reg.file()),
            Self::Const(_) => None,
        }
    }

    pub fn is_vector(self) -> bool {
        self.file() == Some(File::Vector)
    }

    pub fn is_last(self) -> bool {
        matches!(self, Self::Var { last: true, .. })
    }

    /// The same variables in consecutive registers.
    pub fn placed_from(first: Reg, words: &[Self]) -> Words {
        words.iter().enumerate().map(|(index, word)| word.placed(first.plus(index))).collect()
    }

    /// The same variable in another register.
    pub fn placed(self, reg: Reg) -> Self {
        if let Self::Var { var, last, .. } = self { Self::Var { var, reg, last } } else { self }
    }
}
