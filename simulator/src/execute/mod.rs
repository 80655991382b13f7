//! What each instruction does, after the pseudo-code in AMD's manuals.

mod access;
mod atomic;
mod compare;
mod cross_lane;
mod float_ops;
mod integer_ops;
mod scalar;
mod valu;

use ptx2gcn_isa_amdgpu::{Flag, Format, Inst, Opcode, Target};

pub(crate) use valu::Alu;

use crate::error::Violation;
use crate::memory::Memory;
use crate::program::Step;
use crate::wave::Wave;

/// What a wave shares with others.
pub(crate) struct Machine<'a> {
    pub target: &'static Target,
    /// Whether memory instructions may be replayed.
    pub xnack: bool,
    pub memory: &'a mut Memory,
    pub lds: &'a mut [u8],
    pub alu: &'a mut Alu,
    /// Set by anything that could end a spin loop.
    pub progress: &'a mut bool,
}

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Jump(u64),
    /// To the next instruction, after the other waves have had a turn.
    Sleep,
    Barrier,
    End,
}

/// How to execute an instruction, looked up once.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Scalar(scalar::Operation),
    ScalarCompare(compare::Comparison),
    Control,
    ScalarMemory,
    Valu(valu::Operation),
    CrossLane,
    Access(access::Access),
    Nothing,
}

impl Action {
    pub fn of(inst: &Inst) -> Option<Action> {
        use Opcode::*;
        let info = inst.opcode.info();
        Some(match inst.opcode {
            // All memory is coherent here, apart from the scalar cache.
            VNop | BufferWbinvl1 | BufferWbinvl1Vol => Action::Nothing,
            VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 | VSwapB32 => Action::CrossLane,
            DsSwizzleB32 | DsPermuteB32 | DsBpermuteB32 => Action::CrossLane,
            _ if info.format.is_valu() => Action::Valu(valu::Operation::of(inst)?),
            _ if info.format == Format::Smem => Action::ScalarMemory,
            _ if info.has(Flag::Load) || info.has(Flag::Store) => {
                Action::Access(access::Access::of(inst.opcode)?)
            }
            opcode => (scalar::operation(opcode).map(Action::Scalar))
                .or_else(|| compare::Comparison::of(opcode).map(Action::ScalarCompare))
                .unwrap_or(Action::Control),
        })
    }
}

pub(crate) fn execute(step: &Step, wave: &mut Wave, machine: &mut Machine) -> Result<Flow, Violation> {
    let inst = &step.inst;
    match step.action {
        Action::Control => return Ok(scalar::control(step, &mut wave.regs)?),
        Action::Scalar(operation) => scalar::compute(inst, operation, &mut wave.regs),
        Action::ScalarCompare(comparison) => scalar::compare(inst, comparison, &mut wave.regs),
        Action::ScalarMemory => access::scalar(step, wave, machine)?,
        Action::Valu(operation) => machine.alu.execute(inst, operation, &mut wave.regs),
        Action::CrossLane => cross_lane::execute(inst, &mut wave.regs)?,
        Action::Access(access) => access.execute(inst, wave, machine)?,
        Action::Nothing => {}
    }
    Ok(Flow::Next)
}
