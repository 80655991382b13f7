//! Refuses the barriers that one program counter cannot honour.
//!
//! PTX lets two warps arrive at different barrier instructions. A wave that holds both would run one arm
//! and then the other, and so arrive twice, each time without waiting for its own other half.

use cranelift_entity::SecondaryMap;
use ptx2gcn_midend::analysis::Dominators;
use ptx2gcn_midend::ir::{Block, Location, Op};

use crate::Error;
use crate::program::Unit;

pub fn refuse_parted_barriers(Unit { source, uniformity }: &Unit) -> Result<(), Error> {
    let mut barriers: SecondaryMap<Block, Option<Location>> = SecondaryMap::new();
    for (block, data) in source.blocks.iter() {
        if let Some(&barrier) = data.insts.iter().find(|&&inst| source[inst].op == Op::Barrier) {
            barriers[block] = Some(source[barrier].location);
        }
    }
    if barriers.is_empty() {
        return Ok(());
    }
    let dominators = Dominators::new(&uniformity.cfg);
    for block in source.blocks.keys().rev() {
        // A loop's exit comes after its other arm, not instead of it.
        let is_alternative = |arm| uniformity.loops.innermost(arm) == uniformity.loops.innermost(block);
        if let &[a, b] = uniformity.cfg.successors(block)
            && uniformity.branch_diverges(block)
            && is_alternative(a)
            && is_alternative(b)
            && let Some(location) = barriers[a].and(barriers[b])
        {
            return Err(Error::unsupported(
                "a barrier in both arms of a branch that may part a block's threads",
                location,
            ));
        }
        if let Some(parent) = dominators.parent(block) {
            barriers[parent] = barriers[parent].or(barriers[block]);
        }
    }
    Ok(())
}
