//! Switches the wave's float mode wherever an instruction needs another than is known to hold.

use ptx2gcn_isa_amdgpu::object::FloatMode;
use ptx2gcn_isa_amdgpu::{HwReg, Opcode, Target};

use super::{Tracker, insert_along_all_paths};
use crate::mir::{Function, Inst, Mode, Word};

/// Gives the mode that the function must start in. A kernel may choose it, and takes what the first
/// instruction to care wants of each field.
pub fn switch_modes(function: &mut Function, target: &Target, is_kernel: bool) -> FloatMode {
    let chosen =
        function.insts().filter(|_| is_kernel).fold(Mode::default(), |first, inst| inst.mode.overlay(first));
    let start = Mode::DEFAULT.overlay(chosen);
    if function.insts().any(|inst| start.overlay(inst.mode) != start) {
        insert_along_all_paths(function, Known { target, mode: start });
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
#[derive(Clone)]
struct Known<'a> {
    target: &'a Target,
    mode: Mode,
}

impl Tracker for Known<'_> {
    fn step(&mut self, inst: &Inst, before: &mut Vec<Inst>) {
        let wrong = inst.mode.mask & !self.mode.common(inst.mode).mask;
        self.mode = self.mode.overlay(inst.mode);
        if wrong == 0 {
            return;
        }
        if Opcode::SRoundMode.exists(self.target) {
            let halves = [(Opcode::SRoundMode, 0), (Opcode::SDenormMode, 4)]
                .into_iter()
                .filter(|(_, shift)| wrong >> shift & 15 != 0);
            return before.extend(
                halves.map(|(opcode, shift)| Inst::immediate(opcode, (self.mode.bits >> shift & 15).into())),
            );
        }
        let (low, high) = (wrong.trailing_zeros() as u8, wrong.ilog2() as u8);
        let value = u32::from(self.mode.bits >> low) & ((2 << (high - low)) - 1);
        let mut switch = Inst::hw(Opcode::SSetregImm32B32, &[], &[&[Word::Const(value)]]);
        switch.mods.simm16 = HwReg::mode(low, high - low + 1).pack();
        before.push(switch);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let common = self.mode.common(other.mode);
        std::mem::replace(&mut self.mode, common) != common
    }
}
