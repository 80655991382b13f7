//! Removes the instructions and parameters whose results nothing needs.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx2gcn_isa_amdgpu::Flag;
use ptx2gcn_midend::analysis::table;

use crate::mir::{Block, Condition, Function, Inst, Terminator, Var, Word};

#[derive(Clone, Copy)]
enum Definition {
    Inst(Block, usize),
    Param(Block, usize),
}

pub fn remove_dead_code(function: &mut Function) {
    let cfg = function.cfg();
    let mut definitions: SecondaryMap<Var, Option<Definition>> = table(function.vars.watermark().index());
    // The instructions of all blocks in one row, and where each block starts in it.
    let (mut needed, mut starts) = (Vec::new(), Vec::with_capacity(function.blocks.len()));
    let mut pending = Vec::new();
    for (block, data) in function.blocks.iter() {
        starts.push(needed.len());
        needed.resize(needed.len() + data.insts.len(), false);
        for (index, var) in vars(&data.params).enumerate() {
            definitions[var] = Some(Definition::Param(block, index));
        }
        for (index, inst) in data.insts.iter().enumerate() {
            vars(inst.defs()).for_each(|var| definitions[var] = Some(Definition::Inst(block, index)));
            pending.extend(inst.has_effect().then_some(Definition::Inst(block, index)));
        }
    }

    let scc_writer = |block, insts: &[Inst]| {
        insts.iter().rposition(Inst::writes_scc).map(|index| Definition::Inst(block, index))
    };
    let mut live = vec![false; function.vars.count()];
    let mut read = |words: &[Word], pending: &mut Vec<_>| {
        for var in vars(words) {
            if !std::mem::replace(&mut live[var.number() as usize], true)
                && let Some(definition) = definitions[var]
            {
                pending.push(definition);
            }
        }
    };
    for (block, data) in function.blocks.iter() {
        match &data.terminator {
            Terminator::Branch(Condition::Lanes(mask), _) => read(mask, &mut pending),
            Terminator::Branch(Condition::Scc, _) => pending.extend(scc_writer(block, &data.insts)),
            _ => {}
        }
    }
    while let Some(definition) = pending.pop() {
        match definition {
            Definition::Inst(block, index)
                if !std::mem::replace(&mut needed[starts[block.index()] + index], true) =>
            {
                let insts = &function.blocks[block].insts;
                read(insts[index].uses(), &mut pending);
                if insts[index].has(Flag::ReadsScc) {
                    pending.extend(scc_writer(block, &insts[..index]));
                }
            }
            Definition::Inst(..) => {}
            Definition::Param(block, index) => {
                for &pred in cfg.predecessors(block) {
                    read(&function.blocks[pred].terminator.uses()[index..=index], &mut pending);
                }
            }
        }
    }

    let mut is_needed = needed.iter();
    for block in function.blocks.keys() {
        function.blocks[block].insts.retain(|_| is_needed.next() == Some(&true));
        let is_live: Vec<_> =
            vars(&function.blocks[block].params).map(|var| live[var.number() as usize]).collect();
        let keep_live = |words: &mut Vec<Word>| {
            let mut is_live = is_live.iter();
            words.retain(|_| is_live.next() == Some(&true));
        };
        keep_live(&mut function.blocks[block].params);
        for &pred in cfg.predecessors(block) {
            if let Terminator::Jump(_, args) = &mut function.blocks[pred].terminator {
                keep_live(args);
            }
        }
    }
}

fn vars(words: &[Word]) -> impl Iterator<Item = Var> {
    words.iter().filter_map(|word| word.as_var())
}
