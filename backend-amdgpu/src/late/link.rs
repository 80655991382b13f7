//! Joins a kernel and its functions into one run of blocks, in which a call ends its block.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::mir::{Block, BlockData, Function, Inst, Op, Terminator};

/// The kernel comes first.
pub fn link(mut functions: Vec<Function>) -> Function {
    if functions.len() == 1 {
        return functions.remove(0);
    }
    let is_call = |inst: &&Inst| matches!(inst.op, Op::Call(_));
    let mut count = 0;
    let number_blocks = |function: &Function| {
        let mut renamed = SecondaryMap::with_default(Block::ENTRY);
        for (block, data) in function.blocks.iter() {
            renamed[block] = Block::new(count);
            count += 1 + data.insts.iter().filter(is_call).count();
        }
        renamed
    };
    let renamed: Vec<_> = functions.iter().map(number_blocks).collect();

    let mut linked = Function::default();
    for (function, own) in functions.into_iter().zip(&renamed) {
        for (_, BlockData { insts, mut terminator, .. }) in function.blocks {
            let mut piece = BlockData::default();
            for inst in insts {
                match inst.op {
                    Op::Call(callee) => {
                        piece.terminator = Terminator::Call(renamed[callee as usize][Block::ENTRY]);
                        linked.blocks.push(std::mem::take(&mut piece));
                    }
                    Op::Return => {}
                    _ => piece.insts.push(inst),
                }
            }
            terminator.successors_mut().iter_mut().for_each(|next| *next = own[*next]);
            linked.blocks.push(BlockData { terminator, ..piece });
        }
    }
    linked
}
