//! Decodes each instruction when a wave first reaches it, and keeps what is known about it.

use std::collections::HashMap;

use ptx2gcn_isa_amdgpu::{Flag, Format, HwReg, Inst, Opcode, Operand, Special, Target, Type};

use crate::device::{InstructionProfile, Statistics};
use crate::entry::Entry;
use crate::error::FaultKind;
use crate::execute::Action;
use crate::memory::Memory;
use crate::registers::{RegSet, Registers};
use crate::rules::hazards::Roles;
use crate::timing;

/// An instruction, ready to be checked and executed.
pub(crate) struct Step {
    /// In the code object.
    pub address: u64,
    pub size: u64,
    pub inst: Inst,
    pub format: Format,
    pub action: Action,
    /// Explicit and implicit sources; not the results that it only keeps a part of.
    pub reads: RegSet,
    pub writes: RegSet,
    pub hazards: Roles,
    pub issue_cycles: u64,
}

impl Step {
    fn new(target: &Target, address: u64, inst: Inst) -> Result<Step, FaultKind> {
        let info = inst.opcode.info();
        let implicit = |flag, operand| RegSet::of(operand).when(info.has(flag));
        let uses_flat_scratch = matches!(info.format, Format::Flat | Format::Scratch);
        let hardware = RegSet::hardware(HwReg::unpack(inst.mods.simm16).id).when(info.has(Flag::HwReg));
        let mut step = Step {
            address,
            size: inst.size(target) as u64,
            inst,
            format: info.format,
            action: Action::of(&inst).ok_or(FaultKind::Unsupported("this instruction"))?,
            reads: RegSet::of_all(inst.sources())
                | implicit(Flag::ReadsExec, Operand::EXEC)
                | implicit(Flag::ReadsVcc, Operand::VCC)
                | implicit(Flag::ReadsM0, Operand::M0)
                | RegSet::of(Special::FlatScratch.into()).when(uses_flat_scratch)
                | hardware.when(info.result_count > 0),
            writes: RegSet::of_all(inst.results())
                | implicit(Flag::WritesExec, Operand::EXEC)
                | implicit(Flag::WritesM0, Operand::M0)
                | hardware.when(info.result_count == 0),
            hazards: Roles::default(),
            issue_cycles: timing::issue_cycles(&inst),
        };
        step.hazards = Roles::of(&step);
        Ok(step)
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.inst.opcode.info().has(flag)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub hits: u64,
    pub stall_cycles: u64,
}

pub(crate) struct Program<'a> {
    pub entry: &'a Entry<'a>,
    pub steps: Vec<Step>,
    /// Beside `steps`.
    pub tallies: Vec<Tally>,
    /// Instructions of any kind, by all waves.
    pub executed: u64,
    /// For each dword of code, one more than the index of its step, or 0.
    by_address: Vec<u32>,
    /// The steps that indexed addressing makes of another step, by the value of M0.
    indexed: HashMap<(usize, u32), usize>,
    sgprs_named: u32,
    names_vcc: bool,
    names_flat_scratch: bool,
}

impl<'a> Program<'a> {
    pub fn new(entry: &'a Entry<'a>) -> Self {
        let code = &entry.kernel.code;
        Program {
            entry,
            steps: Vec::new(),
            tallies: Vec::new(),
            executed: 0,
            by_address: vec![0; (code.end - code.start).div_ceil(4) as usize],
            indexed: HashMap::new(),
            sgprs_named: 0,
            names_vcc: false,
            names_flat_scratch: false,
        }
    }

    fn address_of(&self, pc: u64) -> Result<u64, FaultKind> {
        let address = pc.wrapping_sub(self.entry.kernel.base);
        let valid = self.entry.kernel.code.contains(&address) && address.is_multiple_of(4);
        if valid { Ok(address) } else { Err(FaultKind::OutsideCode) }
    }

    pub fn decode(&self, memory: &Memory, pc: u64) -> Result<Inst, FaultKind> {
        let rest = self.entry.kernel.code.end - self.address_of(pc)?;
        Ok(Inst::decode(self.entry.target, memory.bytes(pc, rest as usize)?)?)
    }

    /// The index of the step that a wave in this state executes next.
    pub fn fetch(&mut self, memory: &Memory, regs: &Registers) -> Result<usize, FaultKind> {
        let address = self.address_of(regs.pc)?;
        let slot = ((address - self.entry.kernel.code.start) / 4) as usize;
        if self.by_address[slot] == 0 {
            self.by_address[slot] = self.add(address, self.decode(memory, regs.pc)?)? as u32 + 1;
        }
        let index = self.by_address[slot] as usize - 1;
        let step = &self.steps[index];
        let relative = step.format == Format::Sop1 && step.has(Flag::ReadsM0);
        if !(relative || (regs.mode.indexes_vgprs() && step.format.is_valu())) {
            return Ok(index);
        }
        let m0 = regs.read(Operand::M0, Type::B32) as u32;
        if let Some(&known) = self.indexed.get(&(index, m0)) {
            return Ok(known);
        }
        let inst = apply_index(step.inst, m0).filter(|inst| inst.check(self.entry.target).is_ok());
        let added =
            self.add(address, inst.ok_or(FaultKind::Unsupported("an index past the register file"))?)?;
        self.indexed.insert((index, m0), added);
        Ok(added)
    }

    fn add(&mut self, address: u64, inst: Inst) -> Result<usize, FaultKind> {
        inst.operands.iter().try_for_each(|&operand| self.check_declared(operand))?;
        self.steps.push(Step::new(self.entry.target, address, inst)?);
        self.tallies.push(Tally::default());
        Ok(self.steps.len() - 1)
    }

    /// VCC and the flat scratch pair live at the top of the declared SGPRs, so using them leaves fewer.
    fn check_declared(&mut self, operand: Operand) -> Result<(), FaultKind> {
        match operand {
            Operand::Vgpr { first, dwords } if u32::from(first) + u32::from(dwords) > self.entry.vgprs => {
                return Err(FaultKind::RegisterPastCount { register: operand, available: self.entry.vgprs });
            }
            Operand::Sgpr { first, dwords } => {
                self.sgprs_named = self.sgprs_named.max((first + dwords).into())
            }
            Operand::Special(_) => {
                self.names_vcc |= RegSet::of(operand).meets(RegSet::of(Operand::VCC));
                self.names_flat_scratch |= RegSet::of(operand).meets(RegSet::of(Special::FlatScratch.into()));
            }
            _ => return Ok(()),
        }
        let file = &self.entry.target.sgprs;
        let tail = match (self.names_flat_scratch, self.entry.kernel.xnack, self.names_vcc) {
            (true, ..) => file.tail_flat_scratch,
            (_, true, _) => file.tail_xnack,
            (.., true) => file.tail_vcc,
            _ => 0,
        };
        let available = self.entry.sgprs.saturating_sub(tail);
        if self.sgprs_named > available {
            let register = Operand::sgpr(self.sgprs_named as u8 - 1);
            return Err(FaultKind::RegisterPastCount { register, available });
        }
        Ok(())
    }

    pub fn statistics(&self) -> Statistics {
        let (entry, metadata) = (self.entry, &self.entry.kernel.metadata);
        let rows = self.steps.iter().zip(&self.tallies).map(|(step, tally)| InstructionProfile {
            address: step.address,
            inst: step.inst,
            hits: tally.hits,
            cycles: timing::charge(tally.hits * step.issue_cycles, tally.stall_cycles, entry.waves_per_simd),
        });
        let mut profile: Vec<_> = rows.collect();
        // The sort is stable, so indexed copies fold into the instruction as it was written.
        profile.sort_by_key(|row| row.address);
        profile.dedup_by(|copy, original| {
            let same = copy.address == original.address;
            if same {
                original.hits += copy.hits;
                original.cycles += copy.cycles;
            }
            same
        });
        let counted =
            profile.iter().filter(|row| !matches!(row.inst.opcode, Opcode::SWaitcnt | Opcode::SNop));
        Statistics {
            instructions: counted.map(|row| row.hits).sum(),
            cycles: profile.iter().map(|row| row.cycles).sum(),
            vgprs: metadata.vgpr_count,
            sgprs: metadata.sgpr_count,
            lds: entry.lds_size,
            scratch: metadata.scratch_size,
            waves_per_simd: entry.waves_per_simd,
            profile,
        }
    }
}

/// The instruction with the registers that `s_movrel*` or VGPR indexing really reach.
fn apply_index(mut inst: Inst, m0: u32) -> Option<Inst> {
    let results = inst.results().len();
    for (position, operand) in inst.operands.iter_mut().enumerate() {
        let enable_bit = position.checked_sub(results).map_or(15, |source| 12 + source);
        match (inst.opcode, operand, position) {
            (Opcode::SMovreldB32 | Opcode::SMovreldB64, Operand::Sgpr { first, .. }, 0)
            | (Opcode::SMovrelsB32 | Opcode::SMovrelsB64, Operand::Sgpr { first, .. }, 1) => {
                *first = first.checked_add(u8::try_from(m0).ok()?)?;
            }
            (_, Operand::Vgpr { first, .. }, _) if m0 >> enable_bit & 1 != 0 => {
                *first = first.checked_add(m0 as u8)?
            }
            _ => {}
        }
    }
    Some(inst)
}
