//! Switches the wave's float mode wherever an instruction needs another than is known to hold.

use ptx2gcn_isa_amdgpu::object::FloatMode;
use ptx2gcn_isa_amdgpu::{HwReg, Opcode};

use super::{Tracker, insert_along_all_paths};
use crate::mir::{Function, Inst, Mode, Word};

/// Gives the mode that the function must start in. A kernel may choose it, and takes what the first
/// instruction to care wants of each field.
pub fn switch_modes(function: &mut Function, is_kernel: bool) -> FloatMode {
    let chosen =
        function.insts().filter(|_| is_kernel).fold(Mode::default(), |first, inst| inst.mode.overlay(first));
    let start = Mode::DEFAULT.overlay(chosen);
    if function.insts().any(|inst| start.overlay(inst.mode) != start) {
        insert_along_all_paths(function, start);
    }
    let field = |position: u8| start.bits >> position & 3;
    // PTX's `min` and `max` ignore signalling NaNs, as the hardware's do outside IEEE mode, and its
    // `.sat` turns NaN into zero, as DX10's clamp does.
    FloatMode {
        round_32: field(0),
        round_16_64: field(2),
        denorm_32: field(4),
        denorm_16_64: field(6),
        dx10_clamp: true,
        ieee: false,
        fp16_overflow: false,
    }
}

/// The bits that are known.
impl Tracker for Mode {
    fn step(&mut self, inst: &Inst) -> Option<Inst> {
        let wrong = inst.mode.mask & !self.common(inst.mode).mask;
        *self = self.overlay(inst.mode);
        (wrong != 0).then(|| {
            let (low, high) = (wrong.trailing_zeros() as u8, wrong.ilog2() as u8);
            let value = u32::from(self.bits >> low) & ((2 << (high - low)) - 1);
            let mut switch = Inst::hw(Opcode::SSetregImm32B32, &[], &[&[Word::Const(value)]]);
            switch.mods.simm16 = HwReg::mode(low, high - low + 1).pack();
            switch
        })
    }

    fn merge(&mut self, other: &Self) -> bool {
        let common = self.common(*other);
        std::mem::replace(self, common) != common
    }
}
