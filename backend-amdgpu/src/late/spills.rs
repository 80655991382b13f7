//! Turns moves to and from spill slots into instructions.

use ptx2gcn_isa_amdgpu::{Opcode, Target};

use super::expand_each;
use crate::mir::{File, Function, Inst, Op, Reg, Word};

fn moves_slot(inst: &Inst) -> bool {
    inst.op == Op::Copy && inst.words().iter().any(|word| matches!(word, Word::Slot(..)))
}

/// Puts the slots in scratch memory from byte `start`. It runs before SGPRs are allocated, since an
/// access needs one for its base.
pub fn lower_vector_spills(function: &mut Function, target: &Target, start: u32) {
    let window = target.offsets.scratch.max as u32 + 1;
    for data in function.blocks.values_mut() {
        let mut current: Option<(u32, Word)> = None;
        expand_each(&mut data.insts, moves_slot, |inst, out| {
            let mut locate = |slot: u16| {
                let address = start + 4 * u32::from(slot);
                let window_start = address - address % window;
                current.take_if(|(other, _)| *other != window_start);
                let &mut (_, base) = current.get_or_insert_with(|| {
                    let base = function.vars.fresh(File::Scalar);
                    out.push(Inst::mov(&[base], &[Word::Const(window_start)]));
                    (window_start, base)
                });
                (base, (address % window) as i32)
            };
            let (mut access, offset) = match *inst.words() {
                [Word::Slot(_, slot), value] => {
                    let (base, offset) = locate(slot);
                    (Inst::hw(Opcode::ScratchStoreDword, &[], &[&[], &[value], &[base]]), offset)
                }
                [value, Word::Slot(_, slot)] => {
                    let (base, offset) = locate(slot);
                    (Inst::hw(Opcode::ScratchLoadDword, &[&[value]], &[&[], &[base]]), offset)
                }
                _ => unreachable!("a move to or from a slot stands alone"),
            };
            access.mods.offset = offset;
            out.push(access);
        });
    }
}

/// Puts the slots in the lanes of the VGPRs from `first` up. Those belong to the wave: nothing else
/// writes them, and the lane instructions ignore EXEC.
pub fn lower_scalar_spills(function: &mut Function, target: &Target, first: usize) {
    let locate = |slot: u16| {
        let (register, lane) = (u32::from(slot) / target.wave_size, u32::from(slot) % target.wave_size);
        ([Word::Fixed(Reg::new(File::Vector, first + register as usize))], [Word::Const(lane)])
    };
    for data in function.blocks.values_mut() {
        expand_each(&mut data.insts, moves_slot, |inst, out| {
            out.push(match *inst.words() {
                [Word::Slot(_, slot), value] => {
                    Inst::hw(Opcode::VWritelaneB32, &[&locate(slot).0], &[&[value], &locate(slot).1])
                }
                [value, Word::Slot(_, slot)] => {
                    Inst::hw(Opcode::VReadlaneB32, &[&[value]], &[&locate(slot).0, &locate(slot).1])
                }
                _ => unreachable!("a move to or from a slot stands alone"),
            });
        });
    }
}
