//! Puts `s_nop` between the instructions that the hardware does not keep apart itself.

use ptx2gcn_isa_amdgpu::{Feature, Flag, Format, HazardFamily, Opcode, Target};
use smallvec::SmallVec;

use super::{Tracker, insert_along_all_paths};
use crate::mir::{File, Function, Inst, Reg, Word};

/// Something that an instruction does to some registers.
#[derive(Clone, Copy)]
enum Event {
    ValuWrites(File),
    VectorMemoryReads(File),
    /// An SGPR selects the lane of `v_readlane` or `v_writelane`.
    SelectsLane,
    /// An instruction reads VCC without naming it.
    ReadsImplicitVcc,
    /// A vector memory instruction takes more than 64 bits of data.
    StoresWide,
    WritesMode,
}

/// `then` must come this many wait states after `first`, if both concern one register.
struct Hazard {
    first: Event,
    then: Event,
    wait_states: u8,
}

/// Those of LLVM's `GCNHazardRecognizer.cpp` that our instructions can meet, under the simulator's names.
const GFX9: &[Hazard] = &[
    // vmem-reads-sgpr
    Hazard {
        first: Event::ValuWrites(File::Scalar),
        then: Event::VectorMemoryReads(File::Scalar),
        wait_states: 5,
    },
    // lane-select
    Hazard { first: Event::ValuWrites(File::Scalar), then: Event::SelectsLane, wait_states: 4 },
    // div-fmas-reads-vcc
    Hazard { first: Event::ValuWrites(File::Scalar), then: Event::ReadsImplicitVcc, wait_states: 4 },
    // wide-store-data
    Hazard { first: Event::StoresWide, then: Event::ValuWrites(File::Vector), wait_states: 1 },
    // setreg-after-setreg
    Hazard { first: Event::WritesMode, then: Event::WritesMode, wait_states: 2 },
];

pub fn cure_hazards(function: &mut Function, target: &Target) {
    let hazards = match target.hazards {
        HazardFamily::Gcn => GFX9,
        HazardFamily::Rdna => &[],
    };
    insert_along_all_paths(function, Recent { hazards, open: SmallVec::new() });
    if target.has(Feature::Xnack) {
        insert_along_all_paths(function, Clause::default());
    }
}

fn nop(wait_states: u8) -> Inst {
    Inst::immediate(Opcode::SNop, u16::from(wait_states) - 1)
}

impl Event {
    /// The registers to which an instruction does this.
    fn registers(self, inst: &Inst) -> impl Iterator<Item = Reg> {
        /// Stands for MODE, which is no operand.
        const MODE: &[Word] = &[Word::Fixed(Reg(255))];
        let format = inst.format();
        let (words, file): (&[Word], _) = match self {
            Self::ValuWrites(file) if format.is_some_and(Format::is_valu) => (inst.defs(), file),
            Self::VectorMemoryReads(file) if format.is_some_and(Format::is_vmem) => (inst.uses(), file),
            Self::SelectsLane if inst.has(Flag::IgnoresExec) => (inst.operand(2), File::Scalar),
            Self::ReadsImplicitVcc if inst.has(Flag::ReadsVcc) => {
                (inst.operand(inst.sources().end - 1), File::Scalar)
            }
            Self::StoresWide if inst.has(Flag::Store) && format.is_some_and(Format::is_vmem) => (
                inst.sources()
                    .map(|index| inst.operand(index))
                    .find(|data| data.len() > 2)
                    .unwrap_or_default(),
                File::Vector,
            ),
            Self::WritesMode if inst.has(Flag::WritesMode) => (MODE, File::Scalar),
            _ => (&[], File::Scalar),
        };
        words.iter().filter_map(|word| word.reg()).filter(move |reg| reg.file() == file)
    }
}

/// The hazards whose first instruction was recent. Branches are not counted as wait states.
#[derive(Clone)]
struct Recent {
    hazards: &'static [Hazard],
    /// A hazard's index and register, and the wait states still owed.
    open: SmallVec<[((u8, Reg), u8); 16]>,
}

impl Recent {
    fn add(&mut self, key: (u8, Reg), owed: u8) -> bool {
        match self.open.iter_mut().find(|(other, _)| *other == key) {
            Some((_, known)) => std::mem::replace(known, owed.max(*known)) < owed,
            None => {
                self.open.push((key, owed));
                true
            }
        }
    }
}

impl Tracker for Recent {
    fn step(&mut self, inst: &Inst) -> Option<Inst> {
        let meets = |(hazard, reg): (u8, Reg)| {
            self.hazards[usize::from(hazard)].then.registers(inst).any(|other| other == reg)
        };
        // The other side of a call starts with no hazard open.
        let needed =
            self.open.iter().filter(|&&(key, _)| inst.transfers() || meets(key)).map(|&(_, owed)| owed).max();
        self.open.retain(|(_, owed)| {
            *owed = owed.saturating_sub(1 + needed.unwrap_or(0));
            *owed > 0
        });
        for (index, hazard) in (0..).zip(self.hazards) {
            hazard.first.registers(inst).for_each(|reg| _ = self.add((index, reg), hazard.wait_states));
        }
        needed.map(nop)
    }

    fn merge(&mut self, other: &Self) -> bool {
        other.open.iter().filter(|&&(key, owed)| self.add(key, owed)).count() > 0
    }
}

/// The registers of the current run of scalar loads, or of vector accesses.
///
/// XNACK may replay such a run from its start, so none of its instructions may write what any of them
/// reads, and a store may not follow a load. Any other instruction ends the run.
#[derive(Clone, Default)]
struct Clause {
    /// Each register with whether the scalar unit accessed it, and whether that was a write.
    touched: Vec<(Reg, bool, bool)>,
}

impl Tracker for Clause {
    fn step(&mut self, inst: &Inst) -> Option<Inst> {
        let Some(is_scalar) = inst
            .format()
            .filter(|format| format.is_vmem() || *format == Format::Smem)
            .map(|format| format == Format::Smem)
        else {
            self.touched.clear();
            return None;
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
        (has_load && (inst.has(Flag::Store) || overwrites_input())).then(|| {
            self.touched.drain(..earlier);
            nop(1)
        })
    }

    fn merge(&mut self, other: &Self) -> bool {
        let new: Vec<_> =
            other.touched.iter().filter(|touch| !self.touched.contains(touch)).copied().collect();
        self.touched.extend_from_slice(&new);
        !new.is_empty()
    }
}
