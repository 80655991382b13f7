//! Moves what does not change in a loop to its preheader.
//!
//! The producer of the PTX has done so already. What remains is mostly ours, such as the reciprocal of
//! a divisor. Each hoisted value holds a register throughout the loop, so each loop has a budget.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Loop, Uniformity};
use crate::ir::{Block, BlockData, Function, Op, Type, Value};

/// The words that hoisted values may hold across one loop: those of each thread, and the uniform ones.
const BUDGETS: [u32; 2] = [16, 32];

/// The function is shaped, and stays so.
pub(crate) fn hoist(function: &mut Function) {
    let goes_back =
        |(block, data): (Block, &BlockData)| data.terminator.edges().iter().any(|edge| edge.target <= block);
    if !function.blocks.iter().any(goes_back) {
        return;
    }
    let uniformity = Uniformity::new(function);
    let (cfg, loops) = (&uniformity.cfg, &uniformity.loops);
    let mut unmoved_uses = super::use_counts(function);
    let mut moved_out_of = SecondaryMap::<Value, Option<(Loop, Block)>>::new();
    let mut held = SecondaryMap::<Loop, [u32; 2]>::new();
    for block in function.blocks.keys().filter(|&block| loops.innermost(block).is_some()) {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain(|&inst| {
            if !super::may_run_anywhere(function, inst) {
                return true;
            }
            // In a shaped function, what dominates a loop comes before its header.
            let home = |arg: Value| moved_out_of[arg].map(|(_, to)| to).or(uniformity.defining_block(arg));
            let latest = function[inst].args.iter().filter_map(|&arg| home(arg)).max();
            let Some(outermost) =
                loops.around(block).take_while(|&id| latest < Some(loops.header(id))).last()
            else {
                return true;
            };
            let Some(&preheader) = cfg.predecessors(loops.header(outermost)).iter().min() else {
                return true;
            };

            let class =
                |value: Value| usize::from(uniformity.is_uniform(value) || function[value].ty == Type::B1);
            let mut after = held[outermost];
            after[class(inst)] += words(function, inst);
            for &arg in &function[inst].args {
                if unmoved_uses[arg] == 1 && moved_out_of[arg].is_some_and(|(from, _)| from == outermost) {
                    after[class(arg)] = after[class(arg)].saturating_sub(words(function, arg));
                }
            }
            if after[class(inst)] > BUDGETS[class(inst)] {
                return true;
            }
            held[outermost] = after;
            function[inst].args.iter().for_each(|&arg| unmoved_uses[arg] -= 1);
            moved_out_of[inst] = Some((outermost, preheader));
            function.blocks[preheader].insts.push(inst);
            false
        });
        function.blocks[block].insts = insts;
    }
}

fn words(function: &Function, value: Value) -> u32 {
    match (function[value].op, function[value].ty) {
        // These are in registers from the start.
        (Op::Special(_) | Op::Load(_), _) => 0,
        // A bit for each lane.
        (_, Type::B1) => 2,
        (_, ty) => ty.bits().div_ceil(32),
    }
}
