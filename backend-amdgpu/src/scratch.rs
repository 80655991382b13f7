//! How a wave reaches its scratch memory.

use ptx2gcn_isa_amdgpu::target::ScratchSetup;
use ptx2gcn_isa_amdgpu::{HwReg, OffsetRange, Opcode, Special, Target};

use crate::mir::{File, Inst, Vars, Word};

/// Whether scratch is reached through a buffer descriptor, one dword at a time.
pub fn is_buffer(target: &Target) -> bool {
    target.scratch == ScratchSetup::BufferOnly
}

/// The offsets that an access can carry. Negative ones meet several hardware bugs.
pub fn offsets(target: &Target) -> OffsetRange {
    OffsetRange { min: 0, ..if is_buffer(target) { target.offsets.buffer } else { target.offsets.scratch } }
}

/// How far an address is shifted left to become a scalar base. A buffer's counts the bytes of all lanes.
pub fn base_shift(target: &Target) -> u32 {
    if is_buffer(target) { target.wave_size.ilog2() } else { 0 }
}

/// One dword at a uniform place.
pub struct Place<'a> {
    /// Empty, unless scratch is a buffer.
    pub descriptor: &'a [Word],
    pub base: Word,
    pub offset: u32,
}

impl Place<'_> {
    pub fn load(&self, value: Word) -> Inst {
        self.at_offset(match self.descriptor {
            [] => Inst::hw(Opcode::ScratchLoadDword, &[&[value]], &[&[], &[self.base]]),
            descriptor => Inst::hw(Opcode::BufferLoadDword, &[&[value]], &[&[], descriptor, &[self.base]]),
        })
    }

    pub fn store(&self, value: Word) -> Inst {
        self.at_offset(match self.descriptor {
            [] => Inst::hw(Opcode::ScratchStoreDword, &[], &[&[], &[value], &[self.base]]),
            descriptor => Inst::hw(Opcode::BufferStoreDword, &[], &[&[value], &[], descriptor, &[self.base]]),
        })
    }

    fn at_offset(&self, mut access: Inst) -> Inst {
        access.mods.offset = self.offset as i32;
        access
    }
}

/// What the hardware hands a kernel that must set its scratch memory up itself.
pub struct Seeds<'a> {
    pub descriptor: &'a [Word],
    pub flat_scratch: &'a [Word],
    pub wave_offset: &'a [Word],
}

/// The kernel's prologue. It defines the low half of `descriptor`, whose high half is the seed's.
pub fn set_up(target: &Target, seeds: &Seeds<'_>, descriptor: &[Word], vars: &mut Vars) -> Vec<Inst> {
    let add_wave_offset = |sum: &[Word], base: &[Word]| {
        vec![
            Inst::hw(Opcode::SAddU32, &[&sum[..1]], &[&base[..1], seeds.wave_offset]),
            Inst::hw(Opcode::SAddcU32, &[&sum[1..2]], &[&base[1..2], &[Word::Const(0)]]),
        ]
    };
    let (register, sum) = (Word::special(Special::FlatScratch), vars.tuple(File::Scalar, 2));
    match target.scratch {
        ScratchSetup::Architected => Vec::new(),
        ScratchSetup::FlatScratchRegister => add_wave_offset(&register, seeds.flat_scratch),
        ScratchSetup::FlatScratchHwReg => {
            let write = |(id, half): (u8, &Word)| {
                let mut write = Inst::hw(Opcode::SSetregB32, &[], &[&[*half]]);
                write.mods.simm16 = HwReg { id, offset: 0, bits: 32 }.pack();
                write
            };
            let writes = [HwReg::FLAT_SCR_LO, HwReg::FLAT_SCR_HI].into_iter().zip(sum.iter()).map(write);
            add_wave_offset(&sum, seeds.flat_scratch).into_iter().chain(writes).collect()
        }
        ScratchSetup::BufferOnly => {
            let mut code = add_wave_offset(descriptor, seeds.descriptor);
            code.extend([
                Inst::hw(Opcode::SAddU32, &[&sum[..1]], &[&seeds.flat_scratch[..1], seeds.wave_offset]),
                Inst::hw(Opcode::SLshrB32, &[&register[1..]], &[&sum[..1], &[Word::Const(8)]]),
                Inst::mov(&register[..1], &seeds.flat_scratch[1..]),
            ]);
            code
        }
    }
}
