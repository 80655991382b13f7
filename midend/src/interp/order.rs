//! Says which of two threads is further along, and so which threads run an instruction together.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::{Block, Function};

/// The order in which a wave visits the blocks of one function.
pub(super) struct Order {
    loops: Loops,
    ranks: SecondaryMap<Block, u32>,
}

/// The round that a thread is in, of each loop.
pub(super) type Rounds = SecondaryMap<Loop, u32>;

impl Order {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let ranks = cfg.reverse_postorder().iter().copied().zip(0..).collect();
        Self { loops: Loops::new(&cfg, &Dominators::new(&cfg)), ranks }
    }

    pub fn follow_edge(&self, rounds: &mut Rounds, from: Block, to: Block) {
        if let Some(id) = self.loops.headed_by(to) {
            rounds[id] = if self.loops.contains(id, from) { rounds[id].wrapping_add(1) } else { 0 };
        }
    }

    /// Appends numbers that compare as places do in time.
    pub fn describe(&self, rounds: &Rounds, block: Block, index: usize, into: &mut Vec<u32>) {
        let start = into.len();
        into.extend([index as u32, self.ranks[block]]);
        into.extend(self.loops.around(block).flat_map(|id| [rounds[id], self.ranks[self.loops.header(id)]]));
        into[start..].reverse();
    }
}
