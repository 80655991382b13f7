//! The hazards that concern a sequence of memory instructions, not a pair.

use ptx2gcn_isa_amdgpu::{Flag, Format, Opcode};

use crate::late::Tracker;
use crate::late::waits::wait_for_stores;
use crate::mir::{Inst, Reg};

/// The registers of the current run of scalar loads, or of vector accesses.
///
/// XNACK may replay such a run from its start, so none of its instructions may write what any of them
/// reads, and a store may not follow a load. Any other instruction ends the run.
#[derive(Clone, Default)]
pub struct Clause {
    /// Each register with whether the scalar unit accessed it, and whether that was a write.
    touched: Vec<(Reg, bool, bool)>,
}

impl Tracker for Clause {
    fn step(&mut self, inst: &Inst, before: &mut Vec<Inst>) {
        let Some(is_scalar) = inst
            .format()
            .filter(|format| format.is_vmem() || *format == Format::Smem)
            .map(|format| format == Format::Smem)
        else {
            return self.touched.clear();
        };
        self.touched.retain(|&(_, unit, _)| unit == is_scalar);
        let (earlier, has_load) = (self.touched.len(), self.touched.iter().any(|&(.., written)| written));
        for (words, written) in [(inst.uses(), false), (inst.defs(), true)] {
            self.touched
                .extend(words.iter().filter_map(|word| word.reg()).map(|reg| (reg, is_scalar, written)));
        }
        let overwrites_input = || {
            self.touched
                .iter()
                .any(|&(reg, _, written)| !written && self.touched.contains(&(reg, is_scalar, true)))
        };
        if has_load && (inst.has(Flag::Store) || overwrites_input()) {
            self.touched.drain(..earlier);
            before.push(Inst::immediate(Opcode::SNop, 0));
        }
    }

    fn merge(&mut self, other: &Self) -> bool {
        let new: Vec<_> =
            other.touched.iter().filter(|touch| !self.touched.contains(touch)).copied().collect();
        self.touched.extend_from_slice(&new);
        !new.is_empty()
    }
}

/// LDS and vector memory must not follow each other across a branch without a wait for stores.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AcrossBranch {
    /// The kinds that the latest access may have had.
    latest: u8,
    /// Those of them that a branch may have followed.
    branched: u8,
}

impl Tracker for AcrossBranch {
    fn step(&mut self, inst: &Inst, before: &mut Vec<Inst>) {
        const LDS: u8 = 1;
        const VECTOR: u8 = 2;
        let kind = match inst.format() {
            Some(Format::Ds) => LDS,
            Some(format) if format.is_vmem() => VECTOR,
            _ if inst.transfers() => 0,
            _ => return,
        };
        if (if kind == 0 { self.latest } else { self.branched }) & !kind != 0 {
            before.push(wait_for_stores(0));
            *self = Self::default();
        }
        // A flat access may be of either kind, so it hides nothing that came before it.
        if inst.format() != Some(Format::Flat) {
            *self = Self::default();
        }
        self.latest |= kind;
    }

    fn end_block(&mut self) {
        self.branched |= self.latest;
    }

    fn merge(&mut self, other: &Self) -> bool {
        let merged = Self { latest: self.latest | other.latest, branched: self.branched | other.branched };
        std::mem::replace(self, merged) != merged
    }
}
