//! Turns moves to and from spill slots into instructions.

use std::collections::BTreeMap;

use ptx2gcn_isa_amdgpu::{Opcode, Target};

use super::expand_each;
use crate::abi;
use crate::mir::{File, Function, Inst, Op, Reg, Word};

fn moves_slot(inst: &Inst) -> bool {
    inst.op == Op::Copy && inst.words().iter().any(|word| matches!(word, Word::Slot(..)))
}

/// Puts the slots in the frame at `stack`, from byte `start`. It runs before SGPRs are allocated, since an
/// access needs one for its base. Adding clobbers SCC, so the bases are computed on entry.
pub fn lower_vector_spills(function: &mut Function, target: &Target, stack: Word, start: u32) {
    let window = target.offsets.scratch.max as u32 + 1;
    let mut bases = BTreeMap::new();
    let mut locate = |slot: u16| {
        let address = start + 4 * u32::from(slot);
        let base = match address - address % window {
            0 if stack.as_var().is_some() => stack,
            window_start => *bases.entry(window_start).or_insert_with(|| function.vars.fresh(File::Scalar)),
        };
        (base, (address % window) as i32)
    };
    for data in function.blocks.values_mut() {
        expand_each(&mut data.insts, moves_slot, |inst, out| {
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
    let compute = |(start, base)| match stack {
        Word::Const(stack) => Inst::mov(&[base], &[Word::Const(stack + start)]),
        _ => Inst::hw(Opcode::SAddU32, &[&[base]], &[&[stack], &[Word::Const(start)]]),
    };
    abi::prepend(function, bases.into_iter().map(compute));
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
