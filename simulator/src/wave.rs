//! One wave: its state, and the loop that checks and executes its instructions.

use ptx2gcn_isa_amdgpu::{Opcode, Waitcnt};

use crate::error::{FaultKind, Space, Violation};
use crate::execute::{Flow, Machine, execute};
use crate::memory::grow_with_garbage;
use crate::program::Program;
use crate::registers::{LANES, Registers};
use crate::rules::hazards::History;
use crate::rules::waits::InFlight;
use crate::timing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    AtBarrier,
    Ended,
}

pub(crate) struct Wave {
    pub status: Status,
    pub regs: Registers,
    pub scratch: Scratch,
    pub in_flight: InFlight,
    history: History,
    /// Cycles since its start, as if it had the SIMD to itself.
    pub clock: u64,
}

impl Wave {
    pub fn new(regs: Registers, scratch: Scratch) -> Wave {
        Wave {
            status: Status::Running,
            regs,
            scratch,
            in_flight: InFlight::default(),
            history: History::default(),
            clock: 0,
        }
    }

    /// Runs to a barrier, to the end, or to the first jump after `turn` instructions. Stopping only
    /// at jumps makes a spin loop stop in the same state each time.
    pub fn run(&mut self, program: &mut Program, machine: &mut Machine, turn: u64) -> Result<(), Violation> {
        let (end_of_turn, limit) = (program.executed + turn, program.entry.launch.instruction_limit);
        while self.status == Status::Running {
            if program.executed >= limit {
                return Err(FaultKind::InstructionLimit(limit).into());
            }
            program.executed += 1;
            let index = program.fetch(machine.memory, &self.regs)?;
            let step = &program.steps[index];
            self.in_flight.check(step)?;
            self.history.check_and_record(&program.steps, index, machine.xnack)?;

            self.clock += step.issue_cycles;
            let flow = execute(step, self, machine)?;
            let stall = match (flow, step.inst.opcode) {
                (Flow::Jump(_), _) => timing::JUMP_LATENCY,
                (_, Opcode::SWaitcnt) => {
                    let wait = Waitcnt::unpack(machine.target, step.inst.mods.simm16);
                    self.in_flight.wait(machine.target, wait).saturating_sub(self.clock)
                }
                _ => 0,
            };
            self.in_flight.issue(step, self.clock);
            self.clock += stall;
            program.tallies[index].hits += 1;
            program.tallies[index].stall_cycles += stall;

            self.regs.pc = if let Flow::Jump(target) = flow { target } else { self.regs.pc + step.size };
            match flow {
                Flow::Jump(_) if program.executed >= end_of_turn => break,
                Flow::Sleep => break,
                Flow::Barrier => self.status = Status::AtBarrier,
                Flow::End => (self.status, *machine.progress) = (Status::Ended, true),
                Flow::Next | Flow::Jump(_) => {}
            }
        }
        Ok(())
    }
}

/// A wave's private memory. In hardware the lanes' dwords are interleaved from `base` up.
pub(crate) struct Scratch {
    base: u64,
    size: u64,
    /// Each lane's bytes, as far as it has reached.
    lanes: Vec<Vec<u8>>,
}

impl Scratch {
    /// The bits of a buffer descriptor's second and fourth words that select the interleaving.
    pub const SWIZZLE: u32 = 1 << 31;
    pub const LANE_INDEX_OF_64: u32 = 7 << 21;

    pub fn new(base: u64, size: u32) -> Scratch {
        Scratch { base, size: size.into(), lanes: Vec::new() }
    }

    /// The buffer descriptor that ROCr gives a queue for scratch memory at `base`.
    pub fn descriptor(base: u64) -> [u32; 4] {
        const XYZW_OF_32_BIT_UINT: u32 = 0x0002_4fac;
        [
            base as u32,
            (base >> 32) as u32 | Self::SWIZZLE,
            u32::MAX,
            Self::LANE_INDEX_OF_64 | XYZW_OF_32_BIT_UINT,
        ]
    }

    /// The offset in each lane's bytes at which the interleaved address `base` lies.
    pub fn offset_of(&self, base: u64) -> Result<u64, FaultKind> {
        let distance = base.wrapping_sub(self.base);
        let offset = distance / LANES as u64;
        let valid = distance.is_multiple_of(4 * LANES as u64) && offset < 1 << 20;
        if valid { Ok(offset) } else { Err(FaultKind::ScratchBase { base }) }
    }

    pub fn bytes(&mut self, lane: usize, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        if address.saturating_add(size as u64) > self.size {
            return Err(FaultKind::OutOfBounds { space: Space::Scratch, address, size });
        }
        self.lanes.resize_with(LANES, Vec::new);
        let (bytes, end) = (&mut self.lanes[lane], address as usize + size);
        if bytes.len() < end {
            grow_with_garbage(bytes, end.next_multiple_of(64), self.base ^ ((lane as u64) << 50));
        }
        Ok(&mut bytes[address as usize..end])
    }
}
