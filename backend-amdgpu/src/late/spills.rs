//! Turns moves to and from spill slots into instructions.

use std::collections::BTreeMap;

use ptx2gcn_isa_amdgpu::{Opcode, Target};

use super::expand_each;
use crate::abi::{self, Interface};
use crate::mir::{File, Function, Inst, Op, Reg, Word};
use crate::scratch;

fn moves_slot(inst: &Inst) -> bool {
    inst.op == Op::Copy && inst.words().iter().any(|word| matches!(word, Word::Slot(..)))
}

/// Puts the slots in the frame at `stack`, from byte `start`. It runs before SGPRs are allocated, since an
/// access needs one for its base. Adding clobbers SCC, so the bases are computed on entry.
pub fn lower_vector_spills(function: &mut Function, target: &Target, interface: &Interface, start: u32) {
    let (window, shift, stack) =
        (scratch::offsets(target).max as u32 + 1, scratch::base_shift(target), interface.stack);
    let mut bases = BTreeMap::new();
    let mut locate = |slot: u16| {
        let address = start + 4 * u32::from(slot);
        let base = match address - address % window {
            0 if stack.as_var().is_some() && shift == 0 => stack,
            window_start => *bases.entry(window_start).or_insert_with(|| function.vars.fresh(File::Scalar)),
        };
        scratch::Place { descriptor: &interface.descriptor, base, offset: address % window }
    };
    for data in function.blocks.values_mut() {
        expand_each(&mut data.insts, moves_slot, |inst, out| {
            out.push(match *inst.words() {
                [Word::Slot(_, slot), value] => locate(slot).store(value),
                [value, Word::Slot(_, slot)] => locate(slot).load(value),
                _ => unreachable!("a move to or from a slot stands alone"),
            });
        });
    }

    let mut prologue = Vec::new();
    for (start, base) in bases {
        let sum = if shift == 0 { base } else { function.vars.fresh(File::Scalar) };
        match stack {
            Word::Const(stack) => prologue.push(Inst::mov(&[base], &[Word::Const((stack + start) << shift)])),
            _ => {
                prologue.push(Inst::hw(Opcode::SAddU32, &[&[sum]], &[&[stack], &[Word::Const(start)]]));
                prologue.extend(
                    (shift > 0)
                        .then(|| Inst::hw(Opcode::SLshlB32, &[&[base]], &[&[sum], &[Word::Const(shift)]])),
                );
            }
        }
    }
    abi::prepend(function, prologue);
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
