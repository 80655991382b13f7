//! Pairs of instructions that must stand apart, checked on the path that a wave really takes.
//!
//! The sources are "Manually Inserted Wait States" in AMD's Vega manual, and LLVM's
//! `GCNHazardRecognizer.cpp`.

use ptx2gcn_isa_amdgpu::{Class, Flag, Form, Format, Opcode, Operand, Special};

use crate::error::FaultKind;
use crate::program::Step;
use crate::registers::{RegSet, set_bits};
use crate::timing::wait_states;

/// An instruction whose `then` registers meet the `first` registers of an earlier one needs
/// `wait_states` between them.
struct Hazard {
    name: &'static str,
    first: fn(&Step) -> RegSet,
    then: fn(&Step) -> RegSet,
    wait_states: u64,
}

const HAZARDS: &[Hazard] = &[
    Hazard {
        name: "vmem-reads-valu-sgpr",
        first: scalars_from_valu,
        then: |step| (step.reads & RegSet::SCALARS).when(step.format.is_vmem()),
        wait_states: 5,
    },
    Hazard {
        name: "lane-select-reads-valu-sgpr",
        first: scalars_from_valu,
        then: |step| RegSet::of(step.inst.operands[2]).when(step.has(Flag::IgnoresExec)),
        wait_states: 4,
    },
    Hazard {
        name: "div-fmas-reads-vcc",
        first: scalars_from_valu,
        then: |step| RegSet::of(Operand::VCC).when(step.format.is_valu() && step.has(Flag::ReadsVcc)),
        wait_states: 4,
    },
    Hazard {
        name: "valu-reads-zero-flag",
        first: scalars_from_valu,
        then: |step| {
            let flag =
                |flag: Special| RegSet::of(flag.into()).when(step.inst.sources().contains(&flag.into()));
            (flag(Special::Vccz) | flag(Special::Execz)).when(step.format.is_valu())
        },
        wait_states: 5,
    },
    Hazard {
        name: "dpp-reads-vgpr",
        first: |step| step.writes & RegSet::VECTORS,
        then: |step| (step.reads & RegSet::VECTORS).when(matches!(step.inst.form, Form::Dpp(_))),
        wait_states: 2,
    },
    Hazard {
        name: "dpp-reads-valu-exec",
        first: scalars_from_valu,
        then: |step| RegSet::of(Operand::EXEC).when(matches!(step.inst.form, Form::Dpp(_))),
        wait_states: 5,
    },
    Hazard {
        name: "valu-overwrites-wide-store",
        first: |step| {
            let data = step.inst.source_of(Class::Vgpr);
            let has_sgpr_offset = step.inst.source_of(Class::Offset).is_register();
            RegSet::of(data).when(step.format.is_vmem() && data.dwords() > 2 && !has_sgpr_offset)
        },
        then: |step| step.writes.when(step.format.is_valu()),
        wait_states: 1,
    },
    Hazard {
        name: "hwreg-after-setreg",
        first: |step| step.writes & RegSet::HARDWARE,
        then: |step| (step.reads | step.writes) & RegSet::HARDWARE,
        wait_states: 2,
    },
    Hazard {
        name: "movrel-or-message-reads-m0",
        first: |step| (step.writes & RegSet::of(Operand::M0)).when(step.format.is_salu()),
        then: |step| {
            RegSet::of(Operand::M0)
                .when(matches!(step.format, Format::Sop1 | Format::Sopp) && step.has(Flag::ReadsM0))
        },
        wait_states: 1,
    },
];

/// No hazard reaches further back than this many instructions.
const REACH: usize = 5;

fn scalars_from_valu(step: &Step) -> RegSet {
    (step.writes & RegSet::SCALARS).when(step.format.is_valu())
}

/// What an instruction can be to the rules, worked out once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Roles {
    /// A bit for each row of the table.
    first: u64,
    then: u64,
    /// Whether it writes all of VCC, if it writes any.
    writes_whole_vcc: Option<bool>,
    reads_vccz: bool,
}

impl Roles {
    pub fn of(step: &Step) -> Roles {
        let rows = |side: fn(&Hazard) -> fn(&Step) -> RegSet| {
            HAZARDS
                .iter()
                .enumerate()
                .map(|(row, hazard)| u64::from(!side(hazard)(step).is_empty()) << row)
                .sum()
        };
        let vcc = RegSet::of(Operand::VCC);
        Roles {
            first: rows(|hazard| hazard.first),
            then: rows(|hazard| hazard.then),
            writes_whole_vcc: step.writes.meets(vcc).then_some(step.writes & vcc == vcc),
            reads_vccz: matches!(step.inst.opcode, Opcode::SCbranchVccz | Opcode::SCbranchVccnz)
                || step.inst.sources().contains(&Special::Vccz.into()),
        }
    }
}

#[derive(Clone, Copy)]
struct Recent {
    step: usize,
    first: u64,
    /// The wave's count of wait states just after it.
    time: u64,
}

#[derive(Default)]
pub(crate) struct History {
    /// Newest first.
    recent: [Option<Recent>; REACH],
    time: u64,
    /// The address of the write to half of VCC that left VCCZ stale.
    half_vcc_write: Option<u64>,
}

impl History {
    pub fn check_and_record(&mut self, steps: &[Step], index: usize, xnack: bool) -> Result<(), FaultKind> {
        let step = &steps[index];
        for recent in self.recent.iter().flatten() {
            for hazard in set_bits(recent.first & step.hazards.then).map(|row| &HAZARDS[row]) {
                let (earlier, distance) = (&steps[recent.step], self.time - recent.time);
                if distance < hazard.wait_states && (hazard.first)(earlier).meets((hazard.then)(step)) {
                    return Err(FaultKind::Hazard { name: hazard.name, earlier: earlier.address });
                }
            }
        }
        if xnack && (step.format == Format::Smem || step.format.is_vmem()) {
            check_clause(step, self.recent.iter().flatten().map(|recent| &steps[recent.step]))?;
        }
        if let Some(earlier) = self.half_vcc_write.filter(|_| step.hazards.reads_vccz) {
            return Err(FaultKind::Hazard { name: "stale-vccz", earlier });
        }

        if let Some(whole) = step.hazards.writes_whole_vcc {
            self.half_vcc_write = (!whole).then_some(step.address);
        }
        self.time += wait_states(&step.inst);
        self.recent.copy_within(..REACH - 1, 1);
        self.recent[0] = Some(Recent { step: index, first: step.hazards.first, time: self.time });
        Ok(())
    }
}

/// XNACK may replay a run of adjacent scalar or vector memory instructions, so the run must leave its
/// own inputs alone. LLVM looks back only [`REACH`] instructions, and its code must pass; so do we.
fn check_clause<'a>(step: &Step, before: impl Iterator<Item = &'a Step>) -> Result<(), FaultKind> {
    let inputs = |step: &Step| step.reads | step.writes.when(step.has(Flag::ReadsResult));
    let same_kind =
        |other: &&Step| other.format == step.format || (other.format.is_vmem() && step.format.is_vmem());
    let (mut reads, mut earlier_writes) = (inputs(step), RegSet::EMPTY);
    for earlier in before.take_while(same_kind) {
        reads |= inputs(earlier);
        earlier_writes |= earlier.writes;
        let name = match earlier_writes.is_empty() {
            false if step.has(Flag::Store) => "xnack-store-after-load",
            false if reads.meets(earlier_writes | step.writes) => "xnack-clause-overwrites-source",
            _ => continue,
        };
        return Err(FaultKind::Hazard { name, earlier: earlier.address });
    }
    Ok(())
}

/// A wide scalar load that is not naturally aligned may be split, and XNACK may replay its second part.
pub(crate) fn check_split_scalar_load(step: &Step, address: u64, size: usize) -> Result<(), FaultKind> {
    if !address.is_multiple_of(size as u64) && step.reads.meets(step.writes) {
        return Err(FaultKind::Hazard { name: "xnack-split-load-overwrites-address", earlier: step.address });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_history_is_long_enough_for_every_row() {
        assert!(super::HAZARDS.iter().all(|hazard| hazard.wait_states <= super::REACH as u64));
    }
}
