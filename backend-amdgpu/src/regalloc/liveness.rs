//! Which variables of one file are live where, and how many registers that takes.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use ptx2gcn_midend::analysis::Cfg;

use super::reg_set::RegSet;
use crate::mir::{Block, BlockData, File, Function, Inst, Var, Word};

pub struct Liveness {
    /// For each block, the variables that are live before its parameters, ascending.
    pub live_in: SecondaryMap<Block, Vec<Var>>,
    /// For each block, the most registers that an instruction may need.
    pub demand: SecondaryMap<Block, usize>,
    pub max_demand: usize,
    /// The most variables that are live at once.
    pub max_pressure: usize,
    /// The variables that are live into some block.
    pub crosses_blocks: EntitySet<Var>,
}

impl Liveness {
    /// Also sets `last` on each word of the file.
    pub fn compute(function: &mut Function, cfg: &Cfg, file: File) -> Self {
        let mut liveness = Self {
            live_in: SecondaryMap::with_capacity(function.blocks.len()),
            demand: SecondaryMap::new(),
            max_demand: 0,
            max_pressure: 0,
            crosses_blocks: EntitySet::new(),
        };
        liveness.explore(function, cfg, file);
        let mut live_in_block = SecondaryMap::new();
        for (block, data) in function.blocks.iter_mut() {
            liveness.mark_last_uses(data, file, Live { block, live_in_block: &mut live_in_block, count: 0 });
        }
        liveness
    }

    /// Walks up from each use until it meets a definition, so the cost is the size of the answer.
    fn explore(&mut self, function: &Function, cfg: &Cfg, file: File) {
        let (mut defs, mut exposed) = (Vec::new(), Vec::new());
        let mut seen_in: SecondaryMap<Var, PackedOption<Block>> = SecondaryMap::new();
        for (block, data) in function.blocks.iter() {
            let mut note = |words: &[Word], list: &mut Vec<(Var, Block)>| {
                let vars = words.iter().filter_map(|word| word.var_in(file));
                let first =
                    vars.filter(|&var| std::mem::replace(&mut seen_in[var], block.into()) != block.into());
                list.extend(first.map(|var| (var, block)));
            };
            note(&data.params, &mut defs);
            for inst in &data.insts {
                note(inst.uses(), &mut exposed);
                note(inst.defs(), &mut defs);
            }
            note(data.terminator.uses(), &mut exposed);
        }
        exposed.iter().for_each(|&(var, _)| _ = self.crosses_blocks.insert(var));
        defs.retain(|&(var, _)| self.crosses_blocks.contains(var));
        defs.sort_unstable();
        exposed.sort_unstable();

        let mut defs = defs.into_iter().peekable();
        let mut defines: SecondaryMap<Block, PackedOption<Var>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for uses in exposed.chunk_by(|a, b| a.0 == b.0) {
            let var = uses[0].0;
            while let Some((_, block)) = defs.next_if(|def| def.0 == var) {
                defines[block] = var.into();
            }
            pending.extend(uses.iter().map(|&(_, block)| block));
            while let Some(block) = pending.pop() {
                if self.live_in[block].last() != Some(&var) {
                    self.live_in[block].push(var);
                    pending
                        .extend(cfg.predecessors(block).iter().filter(|&&pred| defines[pred] != var.into()));
                }
            }
        }
    }

    fn mark_last_uses(&mut self, data: &mut BlockData, file: File, mut live: Live<'_>) {
        data.terminator
            .successors()
            .iter()
            .flat_map(|&next| &self.live_in[next])
            .for_each(|&var| live.insert(var));
        live.read(data.terminator.uses(), file);
        let (mut pressure, mut demand) = (live.count, live.count);
        for inst in data.insts.iter_mut().rev() {
            live.write(inst.defs_mut(), file);
            let through = live.count;
            live.mark(inst.uses_mut(), file);
            live.read(inst.uses(), file);
            let written = inst.defs().iter().filter(|word| word.var_in(file).is_some()).count();
            pressure = pressure.max(live.count).max(through + written);
            let outlives_call = through > 0 && inst.transfers();
            demand = demand.max(if outlives_call {
                RegSet::CAPACITY + through
            } else {
                live.count + extra_demand(inst, file)
            });
        }
        let params = data.params.iter().filter(|word| word.var_in(file).is_some()).count();
        live.write(&mut data.params, file);
        self.demand[live.block] = demand.max(live.count + params);
        self.max_demand = self.max_demand.max(self.demand[live.block]);
        self.max_pressure = self.max_pressure.max(pressure).max(live.count + params);
    }
}

/// The registers that an instruction may need beyond the variables that are live before it: one for
/// each further copy of a source, and one for each result. Only a lone result is sure to fit where a
/// source dies.
pub fn extra_demand(inst: &Inst, file: File) -> usize {
    let uses = inst.uses();
    let is_ours = |word: &&Word| word.var_in(file).is_some();
    let mut copies = 0;
    if uses.len() > inst.sources().len() || inst.sources().any(|index| inst.operand(index).is_empty()) {
        let repeats = |&(at, word): &(usize, &Word)| {
            is_ours(&word) && uses[..at].iter().any(|w| w.as_var() == word.as_var())
        };
        copies = uses.iter().enumerate().filter(repeats).count();
    }
    if inst.transfers() {
        return copies;
    }
    let results = inst.defs().iter().filter(is_ours).count();
    let reuses =
        results == 1 && !inst.clobbers_early && uses.iter().filter(is_ours).any(|word| word.is_last());
    copies + results - usize::from(reuses)
}

/// The variables that are live at a point of a backward walk through one block.
struct Live<'a> {
    block: Block,
    live_in_block: &'a mut SecondaryMap<Var, PackedOption<Block>>,
    count: usize,
}

impl Live<'_> {
    fn insert(&mut self, var: Var) {
        self.count += usize::from(
            std::mem::replace(&mut self.live_in_block[var], self.block.into()) != self.block.into(),
        );
    }

    fn mark(&self, words: &mut [Word], file: File) {
        for word in words {
            if let Word::Var { var, last, .. } = word
                && var.file() == file
            {
                *last = self.live_in_block[*var] != self.block.into();
            }
        }
    }

    fn read(&mut self, words: &[Word], file: File) {
        words.iter().filter_map(|word| word.var_in(file)).for_each(|var| self.insert(var));
    }

    fn write(&mut self, words: &mut [Word], file: File) {
        self.mark(words, file);
        for var in words.iter().filter_map(|word| word.var_in(file)) {
            self.count -= usize::from(self.live_in_block[var].take() == Some(self.block));
        }
    }
}
