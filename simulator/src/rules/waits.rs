//! Which memory accesses may still be in flight. An access takes effect at once in the simulator,
//! but its result counts as missing until a wait proves that it has arrived.

use std::collections::VecDeque;
use std::ops::Range;

use ptx2gcn_isa_amdgpu::{Flag, Format, Opcode, Target, Waitcnt};

use crate::error::FaultKind;
use crate::program::Step;
use crate::registers::RegSet;
use crate::timing::{LDS_LATENCY, SCALAR_MEMORY_LATENCY, VECTOR_MEMORY_LATENCY};

/// More than any wait can leave outstanding, so older accesses need not be told apart.
const DEPTH: usize = 64;

#[derive(Clone, Copy)]
struct Access {
    address: u64,
    results: RegSet,
    done_at: u64,
}

#[derive(Default)]
struct Counter {
    /// Oldest first.
    queue: VecDeque<Access>,
    results: RegSet,
    /// Some access may overtake the others, so only a wait for zero proves anything.
    unordered: bool,
}

impl Counter {
    fn push(&mut self, access: Access, unordered: bool) {
        if self.queue.len() > DEPTH
            && let Some(oldest) = self.queue.pop_front()
        {
            self.queue[0].results |= oldest.results;
        }
        self.queue.push_back(access);
        self.results |= access.results;
        self.unordered |= unordered;
    }

    /// Returns the time at which the wait ends.
    fn wait(&mut self, count: u8, maximum: u8) -> u64 {
        if count == maximum || (self.unordered && count > 0) {
            return 0;
        }
        let finished = self.queue.drain(..self.queue.len().saturating_sub(count.into()));
        let done_at = finished.map(|access| access.done_at).max().unwrap_or(0);
        self.results = self.queue.iter().fold(RegSet::EMPTY, |set, access| set | access.results);
        self.unordered = false;
        done_at
    }

    fn forbid(&self, registers: RegSet, rule: &'static str) -> Result<(), FaultKind> {
        if !self.results.meets(registers) {
            return Ok(());
        }
        let culprit = self.queue.iter().rfind(|access| access.results.meets(registers));
        culprit.map_or(Ok(()), |access| Err(FaultKind::MissingWait { rule, earlier: access.address }))
    }
}

#[derive(Default)]
pub(crate) struct InFlight {
    vm: Counter,
    lgkm: Counter,
    /// The bytes that pending scalar loads read, and the address of each load.
    scalar_loads: Vec<(Range<u64>, u64)>,
}

impl InFlight {
    pub fn check(&self, step: &Step) -> Result<(), FaultKind> {
        if step.inst.opcode == Opcode::SBarrier
            && let Some(access) = self.vm.queue.back().or(self.lgkm.queue.back())
        {
            return Err(FaultKind::MissingWait { rule: "barrier-before-drain", earlier: access.address });
        }
        if !(self.vm.results | self.lgkm.results).meets(step.reads | step.writes) {
            return Ok(());
        }
        self.vm.forbid(step.reads, "read-before-vmcnt")?;
        self.lgkm.forbid(step.reads, "read-before-lgkmcnt")?;
        // Vector loads land in order, but a flat one may come back early from LDS.
        let in_order = step.format.is_vmem() && step.format != Format::Flat;
        self.vm.forbid(step.writes.when(!in_order), "write-before-vmcnt")?;
        self.lgkm.forbid(step.writes, "write-before-lgkmcnt")
    }

    /// Counts an instruction that was issued at time `now`, if it is a memory access.
    pub fn issue(&mut self, step: &Step, now: u64) {
        let access = |latency| Access { address: step.address, results: step.writes, done_at: now + latency };
        match step.format {
            Format::Smem => self.lgkm.push(access(SCALAR_MEMORY_LATENCY), true),
            Format::Ds => self.lgkm.push(access(LDS_LATENCY), false),
            Format::Flat => {
                self.vm.push(access(VECTOR_MEMORY_LATENCY), true);
                self.lgkm.push(access(LDS_LATENCY), true);
            }
            format if format.is_vmem() && (step.has(Flag::Load) || step.has(Flag::Store)) => {
                self.vm.push(access(VECTOR_MEMORY_LATENCY), false);
            }
            _ => {}
        }
    }

    /// Executes `s_waitcnt`, and returns the time at which it ends.
    pub fn wait(&mut self, target: &Target, wait: Waitcnt) -> u64 {
        if wait.lgkm == 0 {
            self.scalar_loads.clear();
        }
        self.vm.wait(wait.vm, target.counters.vm).max(self.lgkm.wait(wait.lgkm, target.counters.lgkm))
    }

    pub fn note_scalar_load(&mut self, bytes: Range<u64>, address: u64) {
        if self.scalar_loads.len() < DEPTH {
            self.scalar_loads.push((bytes, address));
        }
    }

    /// Scalar and vector accesses take different paths, so a store could overtake an earlier load.
    pub fn check_store(&self, address: u64, size: usize) -> Result<(), FaultKind> {
        let overlaps = |bytes: &Range<u64>| address < bytes.end && bytes.start < address + size as u64;
        match self.scalar_loads.iter().find(|(bytes, _)| overlaps(bytes)) {
            Some(&(_, earlier)) => Err(FaultKind::MissingWait { rule: "store-before-scalar-load", earlier }),
            None => Ok(()),
        }
    }
}
