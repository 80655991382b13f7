//! The cycle model. It is an estimate; `docs/simulator.md` gives its sources and its limits.

use ptx2gcn_isa_amdgpu::{Class, Flag, Format, Inst, Opcode, Type};

/// A SIMD has 16 lanes, and is offered an instruction every fourth cycle.
const SLOT: u64 = 4;

pub(crate) const JUMP_LATENCY: u64 = 7 * SLOT;
pub(crate) const VECTOR_MEMORY_LATENCY: u64 = 80 * SLOT;
pub(crate) const LDS_LATENCY: u64 = 5 * SLOT;
pub(crate) const SCALAR_MEMORY_LATENCY: u64 = 5 * SLOT;

/// Cycles for which an instruction occupies its SIMD.
pub(crate) fn issue_cycles(inst: &Inst) -> u64 {
    let info = inst.opcode.info();
    let data = info
        .operands
        .iter()
        .zip(&inst.operands)
        .filter(|(slot, _)| matches!(slot.class, Class::Vgpr | Class::Returned));
    let dwords: u64 = data.map(|(_, operand)| u64::from(operand.dwords())).sum();
    match info.format {
        // A wave's dword is 256 bytes; LDS moves 128 in a cycle, and the vector cache 64.
        Format::Ds => SLOT + 2 * dwords,
        format if format.is_vmem() => SLOT + 4 * dwords,
        format if format.is_valu() => SLOT * valu_slots(inst.opcode),
        _ if inst.opcode == Opcode::SNop => SLOT * wait_states(inst),
        _ => SLOT,
    }
}

/// The wait states that an instruction provides to those after it.
pub(crate) fn wait_states(inst: &Inst) -> u64 {
    if inst.opcode == Opcode::SNop { u64::from(inst.mods.simm16 & 15) + 1 } else { 1 }
}

fn valu_slots(opcode: Opcode) -> u64 {
    use Opcode::*;
    let info = opcode.info();
    let values = || info.operands.iter().filter(|slot| slot.class != Class::Mask);
    let double = values().any(|slot| slot.ty == Type::F64);
    match opcode {
        VMulF64 | VFmaF64 | VDivFmasF64 | VDivScaleF64 | VTrigPreopF64 => 16,
        _ if info.has(Flag::Transcendental) => {
            if double {
                16
            } else {
                4
            }
        }
        VMulLoU32 | VMulHiU32 | VMulHiI32 | VMadU64U32 | VMadI64I32 => 4,
        VCvtF32F64 | VCvtF64F32 | VCvtI32F64 | VCvtU32F64 | VCvtF64I32 | VCvtF64U32 => 4,
        _ if double => 8,
        VSwapB32 => 2,
        _ if values().any(|slot| slot.ty.bits() == 64) => 2,
        _ => 1,
    }
}

/// What issue and stall cycles cost a SIMD: while one wave stalls, the other resident ones run.
pub(crate) fn charge(issue: u64, stall: u64, waves_per_simd: u32) -> u64 {
    issue + stall / u64::from(waves_per_simd)
}
