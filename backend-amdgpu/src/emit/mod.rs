//! Encodes the finished code, with the shortest branches that reach, and prints it as assembly.

mod jumps;
mod trap;

use std::fmt::Write;

use cranelift_entity::EntityRef;
use ptx2gcn_isa_amdgpu::object::Fixup;
use ptx2gcn_isa_amdgpu::{self as isa, Class, Modifiers, Opcode, Operand, OperandInfo, Special, Target};
use ptx2gcn_midend::analysis::table;
use ptx2gcn_midend::ir::{Location, Module, VariableId};

use self::jumps::{Jump, Kind, LONG_JUMP_SIZE, jumps, relax};
use crate::Error;
use crate::abi::RETURN_ADDRESS;
use crate::mir::{Block, Function, Inst, Op, Reg, Terminator, Word};

#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// The byte offset from which the code belongs to each source instruction.
    pub locations: Vec<(u32, Location)>,
    /// The assembly, if labels were given a prefix.
    pub text: String,
    /// One more than the highest numbered SGPR.
    pub sgprs: u32,
    pub uses_vcc: bool,
}

pub struct Emitter<'a> {
    pub target: &'a Target,
    pub module: &'a Module,
    /// A pair of SGPRs that holds nothing.
    pub spare: Reg,
    /// What makes this kernel's labels unique in a listing, if one is wanted.
    pub label_prefix: Option<String>,
    pub code: Code,
}

impl Emitter<'_> {
    pub fn emit(mut self, function: &Function) -> Result<Code, Error> {
        // Bodies are encoded first, since the jumps between them depend on their sizes.
        let (mut bodies, mut sizes, mut exits) =
            (vec![self.code.end()], table(function.blocks.len()), table(function.blocks.len()));
        for (block, data) in function.blocks.iter() {
            data.insts.iter().try_for_each(|inst| self.inst(inst))?;
            match data.terminator {
                Terminator::Exit => self.push(isa::Inst::new(Opcode::SEndpgm, &[]), None)?,
                Terminator::Return => {
                    self.push(isa::Inst::new(Opcode::SSetpcB64, &[pair(RETURN_ADDRESS)]), None)?
                }
                _ => {}
            }
            (sizes[block], exits[block]) =
                (self.code.bytes.len() - bodies[block.index()].bytes, jumps(block, &data.terminator));
            bodies.push(self.code.end());
        }
        let unlinked = std::mem::take(&mut self.code);
        (self.code.sgprs, self.code.uses_vcc) = (unlinked.sgprs, unlinked.uses_vcc);
        let offsets = relax(self.target, &sizes, &mut exits);
        let mut is_target = table(function.blocks.len());
        exits.values().flatten().for_each(|jump| is_target[jump.target] = true);

        for (block, ends) in function.blocks.keys().zip(bodies.windows(2)) {
            if let Some(label) = self.label(block).filter(|_| is_target[block]) {
                _ = writeln!(self.code.text, "{label}:");
            }
            self.code.append(&unlinked, ends[0], ends[1]);
            exits[block].iter().try_for_each(|jump| self.jump(jump, offsets[jump.target]))?;
        }
        Ok(self.code)
    }

    fn label(&self, block: Block) -> Option<String> {
        self.label_prefix.as_ref().map(|prefix| format!("{prefix}_{}", block.index()))
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), Error> {
        if inst.location != Location::default()
            && self.code.locations.last().is_none_or(|last| last.1 != inst.location)
        {
            self.code.locations.push((self.code.bytes.len() as u32, inst.location));
        }
        match inst.op {
            Op::Hw(opcode) => {
                let mut encoded = isa::Inst::new(opcode, &[]);
                encoded.mods = inst.mods;
                for (index, info) in opcode.info().operands.iter().enumerate() {
                    let operand = operand(inst.operand(index), info);
                    encoded.operands[index] =
                        operand.ok_or_else(|| internal(format!("`{inst}` has an illegal operand")))?;
                }
                let (target, bytes) = (self.target, &mut self.code.bytes);
                let short = accumulating(target, &encoded)
                    .and_then(|short| short.encode_shortest(target, bytes).ok());
                let written = short.map_or_else(|| encoded.encode_shortest(target, bytes), Ok);
                self.note(&written.map_err(|error| internal(format!("`{inst}`: {error}")))?, None);
                Ok(())
            }
            Op::Trap { unless_scc } => {
                let arguments = inst.uses().first().and_then(|word| word.reg()).map(pair);
                let code = trap::sequence(self.target, arguments, inst.mods.offset, self.spare.index() as u8);
                let skip = isa::Inst::new(Opcode::SCbranchScc1, &[])
                    .with_simm16((code.iter().map(|inst| inst.size(self.target)).sum::<usize>() / 4) as u16);
                unless_scc.then_some(skip).into_iter().chain(code).try_for_each(|inst| self.push(inst, None))
            }
            Op::Address(variable) => {
                self.variable_address(inst.defs()[0].reg().unwrap_or(Reg::NONE), variable)
            }
            _ => Err(internal(format!("`{inst}` was not lowered"))),
        }
    }

    fn variable_address(&mut self, pair: Reg, variable: VariableId) -> Result<(), Error> {
        let name = &self.module.variables[variable].name;
        let fixups = Fixup::after_getpc(self.code.bytes.len() as u32, variable.index(), 0);
        self.code.fixups.extend(fixups);
        self.add_to_pc(
            pair,
            0,
            fixups.map(|fixup| self.label_prefix.as_ref().map(|_| fixup.operand(name).to_string())),
        )
    }

    /// Computes the address `distance` bytes past the next instruction but one.
    fn add_to_pc(&mut self, pair: Reg, distance: i64, spellings: [Option<String>; 2]) -> Result<(), Error> {
        self.push(isa::Inst::new(Opcode::SGetpcB64, &[self::pair(pair)]), None)?;
        for (half, (opcode, spelling)) in
            [Opcode::SAddU32, Opcode::SAddcU32].into_iter().zip(spellings).enumerate()
        {
            let (reg, literal) = (
                pair.plus(half).operand(1).unwrap_or_default(),
                Operand::Literal((distance >> (32 * half)) as u32),
            );
            self.push(isa::Inst::new(opcode, &[reg, reg, literal]), spelling.as_deref())?;
        }
        Ok(())
    }

    fn jump(&mut self, jump: &Jump, destination: usize) -> Result<(), Error> {
        let distance = |this: &Self| destination as i64 - (this.code.bytes.len() as i64 + 4);
        let (link, spare) = (pair(RETURN_ADDRESS), pair(self.spare));
        let (short, long) = match jump.kind {
            Kind::Always => {
                (isa::Inst::new(Opcode::SBranch, &[]), isa::Inst::new(Opcode::SSetpcB64, &[spare]))
            }
            Kind::If([holds, _]) => (isa::Inst::new(holds, &[]), isa::Inst::new(Opcode::SSetpcB64, &[spare])),
            Kind::Call => (
                isa::Inst::new(Opcode::SCallB64, &[link]),
                isa::Inst::new(Opcode::SSwappcB64, &[link, spare]),
            ),
        };
        if !jump.long {
            self.push(short.with_simm16((distance(self) / 4) as u16), self.label(jump.target).as_deref())?;
            return if jump.padded { self.push(isa::Inst::new(Opcode::SNop, &[]), None) } else { Ok(()) };
        }
        if let Kind::If([_, fails]) = jump.kind {
            self.push(isa::Inst::new(fails, &[]).with_simm16((LONG_JUMP_SIZE / 4) as u16), None)?;
        }
        self.add_to_pc(self.spare, distance(self), [None, None])?;
        self.push(long, None)
    }

    /// `symbol` is how a listing spells the branch distance or the literal.
    fn push(&mut self, inst: isa::Inst, symbol: Option<&str>) -> Result<(), Error> {
        inst.encode(self.target, &mut self.code.bytes).map_err(|error| internal(error.to_string()))?;
        self.note(&inst, symbol);
        Ok(())
    }

    /// Counts the registers of an instruction that has been written, and lists it.
    fn note(&mut self, inst: &isa::Inst, symbol: Option<&str>) {
        for operand in inst.operands {
            match operand {
                Operand::Sgpr { first, dwords } => {
                    self.code.sgprs = self.code.sgprs.max(u32::from(first + dwords))
                }
                Operand::Special(Special::Vcc | Special::VccLo | Special::VccHi) => self.code.uses_vcc = true,
                _ => {}
            }
        }
        if self.label_prefix.is_some() {
            let assembly = inst.display(self.target);
            _ = writeln!(
                self.code.text,
                "\t{}",
                if let Some(symbol) = &symbol { assembly.with_label(symbol) } else { assembly }
            );
        }
    }
}

/// A place in each list of a [`Code`].
#[derive(Clone, Copy)]
struct Mark {
    bytes: usize,
    fixups: usize,
    locations: usize,
    text: usize,
}

impl Code {
    fn end(&self) -> Mark {
        Mark {
            bytes: self.bytes.len(),
            fixups: self.fixups.len(),
            locations: self.locations.len(),
            text: self.text.len(),
        }
    }

    fn append(&mut self, source: &Self, from: Mark, to: Mark) {
        let shift = (self.bytes.len() - from.bytes) as u32;
        self.bytes.extend_from_slice(&source.bytes[from.bytes..to.bytes]);
        let fixups = source.fixups[from.fixups..to.fixups].iter();
        self.fixups.extend(fixups.map(|&fixup| Fixup { offset: fixup.offset + shift, ..fixup }));
        let locations = source.locations[from.locations..to.locations].iter();
        self.locations.extend(locations.map(|&(offset, location)| (offset + shift, location)));
        self.text += &source.text[from.text..to.text];
    }
}

/// The short form of an FMA that overwrites its addend.
fn accumulating(target: &Target, fma: &isa::Inst) -> Option<isa::Inst> {
    let [sum, a, b, addend, _] = fma.operands;
    (fma.opcode == Opcode::VFmaF32
        && sum == addend
        && fma.mods == Modifiers::default()
        && Opcode::VFmacF32.exists(target))
    .then(|| isa::Inst::new(Opcode::VFmacF32, &[sum, a, b]))
}

#[inline]
fn operand(words: &[Word], info: &OperandInfo) -> Option<Operand> {
    if let [Word::Var { reg, .. }] = words
        && *reg != Reg::NONE
    {
        return reg.operand(1);
    }
    match (words.first(), Word::constant_bits(words)) {
        (None, _) => Some(Operand::Off),
        (_, Some(bits)) if info.class == Class::Literal => Some(Operand::Literal(bits as u32)),
        (_, Some(bits)) => Operand::constant(bits, info.ty),
        (Some(first), None) => {
            let first = first.reg()?;
            let consecutive =
                words.iter().enumerate().all(|(index, word)| word.reg() == Some(first.plus(index)));
            first.operand(words.len() as u8).filter(|_| consecutive)
        }
    }
}

fn pair(first: Reg) -> Operand {
    first.operand(2).unwrap_or_default()
}

fn internal(problem: String) -> Error {
    Error::Internal { pass: "emit", problem }
}
