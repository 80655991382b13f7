//! Removes the instructions and block parameters that no effect depends on, cycles included.

use cranelift_entity::EntityRef;

use crate::ir::{Block, Function, Op, Value};

pub(crate) fn remove_dead_code(function: &mut Function) {
    let live = live_values(function);
    let is_live = |value: &Value| live[value.index()];
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function.blocks[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(is_live));
        }
        function.blocks[block].terminator = terminator;
    }
    for block in function.blocks.values_mut() {
        block.params.retain(is_live);
        block.insts.retain(is_live);
    }
}

fn live_values(function: &Function) -> Vec<bool> {
    let mut live = vec![false; function.value_count()];
    // Each parameter with each of its arguments.
    let mut incoming = Vec::new();
    let mut pending = function.blocks[Block::ENTRY].params.clone();
    for block in function.blocks.values().rev() {
        pending.extend(block.terminator.operands());
        pending.extend(block.insts.iter().filter(|&&inst| function[inst].op.has_effect()));
        for edge in block.terminator.edges() {
            incoming
                .extend(function.blocks[edge.target].params.iter().copied().zip(edge.args.iter().copied()));
        }
    }
    incoming.sort_unstable();
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        let inst = &function[value];
        inst.args.iter().filter(|arg| !live[arg.index()]).for_each(|&arg| pending.push(arg));
        if inst.op == Op::Param {
            let start = incoming.partition_point(|&(param, _)| param < value);
            pending.extend(incoming[start..].iter().take_while(|pair| pair.0 == value).map(|pair| pair.1));
        }
    }
    live
}
