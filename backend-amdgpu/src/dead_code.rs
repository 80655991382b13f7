//! Removes the instructions and parameters whose results nothing needs.

use cranelift_entity::{EntitySet, SecondaryMap};
use ptx2gcn_isa_amdgpu::Flag;

use crate::mir::{Block, Condition, Function, Inst, Terminator, Var, Word};

#[derive(Clone, Copy)]
enum Definition {
    Inst(Block, usize),
    Param(Block, usize),
}

pub fn remove_dead_code(function: &mut Function) {
    let cfg = function.cfg();
    let mut definitions: SecondaryMap<Var, Option<Definition>> = SecondaryMap::new();
    let mut needed: SecondaryMap<Block, Vec<bool>> = SecondaryMap::new();
    let mut pending = Vec::new();
    for (block, data) in function.blocks.iter() {
        needed[block] = vec![false; data.insts.len()];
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
    let mut live = EntitySet::new();
    let mut read = |words: &[Word], pending: &mut Vec<_>| {
        pending.extend(vars(words).filter(|&var| live.insert(var)).filter_map(|var| definitions[var]));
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
            Definition::Inst(block, index) if !std::mem::replace(&mut needed[block][index], true) => {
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

    for block in function.blocks.keys() {
        let mut is_needed = needed[block].iter();
        function.blocks[block].insts.retain(|_| is_needed.next() == Some(&true));
        let is_live: Vec<_> = vars(&function.blocks[block].params).map(|var| live.contains(var)).collect();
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
