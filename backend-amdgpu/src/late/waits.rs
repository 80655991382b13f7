//! Waits for each memory result before it is touched, and no sooner.
//!
//! Nothing interlocks a load with its use. Vector memory retires in order, and so does LDS, so waiting
//! until at most `n` operations are outstanding completes all but the youngest `n`. Scalar loads retire
//! in any order, and on some chips so do flat accesses: while one is pending, only zero helps.

use ptx2gcn_isa_amdgpu::target::CounterScheme;
use ptx2gcn_isa_amdgpu::{Feature, Flag, Format, Opcode, Special, Target, Waitcnt};

use super::{Tracker, insert_along_all_paths};
use crate::mir::{Function, Inst, Op, Reg, Word};

pub fn insert_waits(function: &mut Function, target: &Target) {
    insert_along_all_paths(function, Outstanding { target, events: Vec::new() });
    function.blocks.values_mut().for_each(|data| data.insts.retain(|inst| inst.op != Op::Drain));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
}

impl Counter {
    const ALL: [Self; 4] = [Self::Load, Self::Store, Self::Lds, Self::Scalar];

    /// The counter that stands in for this one on a chip that has fewer.
    fn on(self, target: &Target) -> Self {
        match (self, target.counter_scheme) {
            (Self::Store, CounterScheme::Combined) => Self::Load,
            (Self::Scalar, CounterScheme::Combined | CounterScheme::SeparateStores) => Self::Lds,
            _ => self,
        }
    }

    /// The highest count that still waits.
    fn limit(self, target: &Target) -> u8 {
        let most = target.counters;
        [most.vm, most.store, most.lgkm, most.km][self as usize] - 1
    }
}

/// The answer to a message comes back as a scalar load's does.
fn unit(inst: &Inst) -> Option<Format> {
    if inst.opcode() == Some(Opcode::SSendmsgRtnB64) { Some(Format::Smem) } else { inst.format() }
}

/// The counters that an instruction raises, given that each kind has its own.
fn counters(inst: &Inst) -> &'static [Counter] {
    let writes_back = matches!(inst.opcode(), Some(Opcode::BufferWbl2 | Opcode::GlobalWb));
    match (unit(inst), inst.defs().is_empty()) {
        (Some(Format::Ds), _) => &[Counter::Lds],
        (Some(Format::Smem), _) => &[Counter::Scalar],
        _ if !(inst.has(Flag::Load) || inst.has(Flag::Store) || writes_back) => &[],
        (Some(Format::Flat), false) => &[Counter::Load, Counter::Lds],
        (Some(Format::Flat), true) => &[Counter::Store, Counter::Lds],
        (_, false) => &[Counter::Load],
        (_, true) => &[Counter::Store],
    }
}

/// The instructions that wait for a count on each counter.
fn wait_for(target: &Target, counts: [Option<u8>; 4], out: &mut Vec<Inst>) {
    if target.counter_scheme == CounterScheme::Split {
        let opcodes = [Opcode::SWaitLoadcnt, Opcode::SWaitStorecnt, Opcode::SWaitDscnt, Opcode::SWaitKmcnt];
        return out.extend(
            opcodes
                .into_iter()
                .zip(counts)
                .filter_map(|(opcode, count)| Some(Inst::immediate(opcode, count?.into()))),
        );
    }
    let [load, store, lds, _] = counts;
    if load.is_some() || lds.is_some() {
        let wait = Waitcnt { vm: load.unwrap_or(u8::MAX), lgkm: lds.unwrap_or(u8::MAX), ..Waitcnt::NONE };
        out.push(Inst::immediate(Opcode::SWaitcnt, wait.pack(target)));
    }
    out.extend(store.map(wait_for_stores));
}

pub(super) fn wait_for_stores(count: u8) -> Inst {
    let mut wait = Inst::hw(Opcode::SWaitcntVscnt, &[], &[&Word::special(Special::Null)]);
    wait.mods.simm16 = count.into();
    wait
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Operation {
    format: Option<Format>,
    counter: Counter,
    /// The registers that it will write.
    first: Reg,
    dwords: u8,
}

impl Operation {
    fn writes_any(&self, words: &[Word]) -> bool {
        words
            .iter()
            .filter_map(|word| word.reg())
            .any(|reg| reg.0.wrapping_sub(self.first.0) < self.dwords.into())
    }
}

#[derive(Clone)]
struct Outstanding<'a> {
    target: &'a Target,
    /// Each operation that may not have completed, with the least number of later ones on its counter.
    events: Vec<(Operation, u8)>,
}

impl Outstanding<'_> {
    fn must_complete(&self, operation: &Operation, inst: &Inst) -> bool {
        let is_vector_load =
            |format: Option<Format>| format.is_some_and(|format| format.is_vmem() && format != Format::Flat);
        let follows_in_order = || {
            is_vector_load(operation.format)
                && is_vector_load(inst.format())
                && self.target.has(Feature::LoadsWriteInOrder)
        };
        // The scalar load must not see what this store writes.
        let races = || {
            operation.format == Some(Format::Smem)
                && inst.has(Flag::Store)
                && matches!(inst.format(), Some(Format::Global | Format::Flat))
        };
        operation.writes_any(inst.uses())
            || (operation.writes_any(inst.defs()) && !follows_in_order())
            || races()
    }

    fn retires_in_order(&self, counter: Counter) -> bool {
        self.events.iter().filter(|(operation, _)| operation.counter == counter).all(|(operation, _)| {
            match operation.format {
                Some(Format::Smem) => false,
                Some(Format::Flat) => self.target.has(Feature::FlatCountsInOrder),
                _ => true,
            }
        })
    }

    fn issue(&mut self, inst: &Inst) {
        for counter in counters(inst).iter().map(|counter| counter.on(self.target)) {
            let first = inst.defs().first().and_then(|word| word.reg()).unwrap_or(Reg::NONE);
            let earlier = self.events.iter_mut().filter(|(operation, _)| operation.counter == counter);
            earlier.for_each(|(_, younger)| *younger = counter.limit(self.target).min(*younger + 1));
            self.add(Operation { format: unit(inst), counter, first, dwords: inst.defs().len() as u8 }, 0);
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
    fn step(&mut self, inst: &Inst, before: &mut Vec<Inst>) {
        if self.events.is_empty() {
            return self.issue(inst);
        }
        let (mut counts, drains) = ([None::<u8>; 4], inst.drains());
        for (operation, younger) in
            self.events.iter().filter(|(operation, _)| drains || self.must_complete(operation, inst))
        {
            let count = &mut counts[operation.counter as usize];
            *count = Some(count.map_or(*younger, |count| count.min(*younger)));
        }
        if counts != [None; 4] {
            let counts = Counter::ALL.map(|counter| {
                counts[counter as usize].map(|count| if self.retires_in_order(counter) { count } else { 0 })
            });
            self.events.retain(|&(operation, younger)| {
                counts[operation.counter as usize].is_none_or(|count| younger < count)
            });
            wait_for(self.target, counts, before);
        }
        self.issue(inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        other.events.iter().filter(|&&(operation, younger)| self.add(operation, younger)).count() > 0
    }
}
