//! Waits for each memory result before it is touched, and no sooner.
//!
//! Nothing interlocks a load with its use. Vector memory retires in order, and so does LDS, so waiting
//! until at most `n` operations are outstanding completes all but the youngest `n`. Scalar loads retire
//! in any order, and a flat access may use either counter: while one is pending, only zero helps.

use ptx2gcn_isa_amdgpu::{Flag, Format, Opcode, Target, Waitcnt};

use super::{Tracker, insert_along_all_paths};
use crate::mir::{Function, Inst, Op, Reg};

pub fn insert_waits(function: &mut Function, target: &Target) {
    insert_along_all_paths(function, Outstanding { target, events: Vec::new() });
    function.blocks.values_mut().for_each(|data| data.insts.retain(|inst| inst.op != Op::Drain));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Vm,
    Lgkm,
}

/// The counters that an instruction raises, and whether it retires in order on them.
fn counters(format: Format) -> (&'static [Counter], bool) {
    match format {
        Format::Global | Format::Scratch | Format::Buffer => (&[Counter::Vm], true),
        Format::Ds => (&[Counter::Lgkm], true),
        Format::Smem => (&[Counter::Lgkm], false),
        Format::Flat => (&[Counter::Vm, Counter::Lgkm], false),
        _ => (&[], true),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Operation {
    format: Format,
    counter: Counter,
    /// The registers that it will write.
    first: Reg,
    dwords: u8,
}

impl Operation {
    fn writes(&self, reg: Reg) -> bool {
        reg.0.wrapping_sub(self.first.0) < self.dwords.into()
    }
}

#[derive(Clone)]
struct Outstanding<'a> {
    target: &'a Target,
    /// Each operation that may not have completed, with the least number of later ones on its counter.
    events: Vec<(Operation, u8)>,
}

impl Outstanding<'_> {
    /// The count that completes everything on this counter which the instruction depends on.
    fn count_needed(&self, inst: &Inst, counter: Counter) -> Option<u8> {
        let on_counter = || self.events.iter().filter(|(operation, _)| operation.counter == counter);
        let format = inst.format();
        let depends = |operation: &Operation| {
            let touches = |words: &[crate::mir::Word]| {
                words.iter().filter_map(|word| word.reg()).any(|reg| operation.writes(reg))
            };
            // Vector loads write their registers in order.
            let overtakes = counter == Counter::Vm
                && operation.format != Format::Flat
                && format.is_some_and(|format| counters(format) == (&[Counter::Vm], true));
            // The scalar load must not see what this store writes.
            let races = operation.format == Format::Smem
                && inst.has(Flag::Store)
                && matches!(format, Some(Format::Global | Format::Flat));
            inst.drains() || races || touches(inst.uses()) || (!overtakes && touches(inst.defs()))
        };
        let count =
            on_counter().filter(|(operation, _)| depends(operation)).map(|&(_, younger)| younger).min()?;
        Some(if on_counter().all(|(operation, _)| counters(operation.format).1) { count } else { 0 })
    }

    fn issue(&mut self, inst: &Inst, format: Format) {
        let first = inst.defs().first().and_then(|word| word.reg()).unwrap_or(Reg::NONE);
        for &counter in counters(format).0 {
            // The field's highest value means no wait at all.
            let oldest =
                if counter == Counter::Vm { self.target.counters.vm } else { self.target.counters.lgkm } - 1;
            let earlier = self.events.iter_mut().filter(|(operation, _)| operation.counter == counter);
            earlier.for_each(|(_, younger)| *younger = oldest.min(*younger + 1));
            self.add(Operation { format, counter, first, dwords: inst.defs().len() as u8 }, 0);
        }
    }

    fn add(&mut self, operation: Operation, younger: u8) -> bool {
        match self.events.iter_mut().find(|(other, _)| *other == operation) {
            Some((_, known)) => std::mem::replace(known, younger.min(*known)) > younger,
            None => {
                self.events.push((operation, younger));
                true
            }
        }
    }
}

impl Tracker for Outstanding<'_> {
    fn step(&mut self, inst: &Inst) -> Option<Inst> {
        let mut wait = Waitcnt::NONE;
        if !self.events.is_empty() {
            for (counter, field) in [(Counter::Vm, &mut wait.vm), (Counter::Lgkm, &mut wait.lgkm)] {
                if let Some(count) = self.count_needed(inst, counter) {
                    *field = count;
                    self.events
                        .retain(|&(operation, younger)| operation.counter != counter || younger < count);
                }
            }
        }
        if let Some(format) = inst.format().filter(|_| inst.has(Flag::Load) || inst.has(Flag::Store)) {
            self.issue(inst, format);
        }
        (wait != Waitcnt::NONE).then(|| Inst::immediate(Opcode::SWaitcnt, wait.pack(self.target)))
    }

    fn merge(&mut self, other: &Self) -> bool {
        other.events.iter().filter(|&&(operation, younger)| self.add(operation, younger)).count() > 0
    }
}
