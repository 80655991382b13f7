//! Instructions that can be encoded, but that some chips get wrong whatever surrounds them.

use ptx2gcn_isa_amdgpu::Opcode::*;
use ptx2gcn_isa_amdgpu::{CacheScheme, Feature, Flag, Operand, Target};

use crate::entry::Entry;
use crate::error::FaultKind;
use crate::program::Step;
use crate::registers::{RegSet, index_of};

struct Bug {
    name: &'static str,
    applies: fn(&Target) -> bool,
    strikes: fn(&Step, &Entry) -> bool,
}

const BUGS: &[Bug] = &[
    Bug {
        name: "branch-offset-3f",
        applies: |target| target.has(Feature::BranchOffset3fBug),
        strikes: |step, _| step.has(Flag::Branch) && step.inst.mods.simm16 == 0x3f,
    },
    Bug {
        name: "mad-overlaps-source",
        applies: |target| target.has(Feature::MadIntraForwardBug),
        strikes: |step, _| {
            let [result, _, a, b, addend] = step.inst.operands;
            let overlaps = RegSet::of(result).meets(RegSet::of_all(&[a, b, addend]));
            let only_high = starts_on_high_addend(step) && !RegSet::of(result).meets(RegSet::of_all(&[a, b]));
            step.is(&[VMadU64U32, VMadI64I32]) && overlaps && !only_high
        },
    },
    Bug {
        name: "shift-amount-in-last-vgpr",
        applies: |target| target.has(Feature::Shift64HighRegBug),
        strikes: |step, entry| {
            let is_last = |index: u8| index == u8::MAX || u32::from(index) + 1 == entry.allocated_vgprs;
            step.is(&[VLshlrevB64, VLshrrevB64, VAshrrevI64])
                && matches!(step.inst.operands[1], Operand::Vgpr { first, .. } if is_last(first))
        },
    },
    Bug {
        name: "wmma-overlaps-source",
        applies: |target| target.matrix.is_some(),
        strikes: |step, _| {
            let addend = RegSet::of(step.inst.operands[3]);
            step.has(Flag::Wmma) && step.writes.meets(step.factors() | addend.when(addend != step.writes))
        },
    },
    Bug {
        name: "dlc-on-store",
        applies: |target| target.cache == CacheScheme::Rdna1,
        strikes: |step, _| step.has(Flag::Store) && step.inst.mods.dlc,
    },
];

fn starts_on_high_addend(step: &Step) -> bool {
    let [result, .., addend] = step.inst.operands;
    step.is(&[VMadU64U32, VMadI64I32]) && addend.is_vgpr() && index_of(result) == index_of(addend) + 1
}

/// The VGPR in which an instruction leaves garbage. Where LLVM wants only the low half of a 64-bit
/// multiply-add, it lets the result overlap the high half of the addend, which only the high half needs.
pub(crate) fn spoiled_vgpr(step: &Step, target: &Target) -> Option<usize> {
    let spoils = target.has(Feature::MadIntraForwardBug) && starts_on_high_addend(step);
    spoils.then(|| index_of(step.inst.operands[0]) + 1)
}

pub(crate) fn check(step: &Step, entry: &Entry) -> Result<(), FaultKind> {
    let struck = BUGS.iter().find(|bug| (bug.applies)(entry.target) && (bug.strikes)(step, entry));
    struck.map_or(Ok(()), |bug| Err(FaultKind::Forbidden(bug.name)))
}
