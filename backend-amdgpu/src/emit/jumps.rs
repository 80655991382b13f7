//! Chooses the jumps at the end of each block, and their lengths.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx2gcn_isa_amdgpu::{Feature, Opcode, Target};

use crate::mir::{Block, Condition, Terminator};

/// The bytes of a jump through an address in SGPRs.
pub const LONG_JUMP_SIZE: usize = 24;

#[derive(Clone, Copy)]
pub enum Kind {
    Always,
    /// With the opcodes that jump if the condition holds, and if it does not.
    If([Opcode; 2]),
    Call,
}

/// A transfer of control at the end of a block.
#[derive(Clone, Copy)]
pub struct Jump {
    pub kind: Kind,
    pub target: Block,
    pub long: bool,
    /// An `s_nop` follows it, to change its distance.
    pub padded: bool,
}

impl Jump {
    fn size(&self) -> usize {
        if self.long {
            LONG_JUMP_SIZE + 4 * usize::from(matches!(self.kind, Kind::If(_)))
        } else {
            4 + 4 * usize::from(self.padded)
        }
    }
}

pub fn jumps(block: Block, terminator: &Terminator) -> Vec<Jump> {
    let next = Block::new(block.index() + 1);
    let jump = |kind, target| Jump { kind, target, long: false, padded: false };
    let mut jumps = match *terminator {
        Terminator::Return | Terminator::Exit => Vec::new(),
        Terminator::Call(callee) => return vec![jump(Kind::Call, callee)],
        Terminator::Jump(target, _) => vec![jump(Kind::Always, target)],
        Terminator::Branch(ref condition, [taken, other]) => {
            let [holds, fails] = match condition {
                Condition::Scc => [Opcode::SCbranchScc1, Opcode::SCbranchScc0],
                Condition::NoLanes => [Opcode::SCbranchExecz, Opcode::SCbranchExecnz],
                Condition::Lanes(_) => unreachable!("the wave graph has no divergent branch"),
            };
            match taken == next || other <= block {
                true => vec![jump(Kind::If([fails, holds]), other), jump(Kind::Always, taken)],
                false => vec![jump(Kind::If([holds, fails]), taken), jump(Kind::Always, other)],
            }
        }
    };
    jumps.pop_if(|last| last.target == next);
    jumps
}

/// Lengthens the jumps that do not reach until all do, and gives the offset of each block.
pub fn relax(
    target: &Target,
    sizes: &SecondaryMap<Block, usize>,
    jumps: &mut SecondaryMap<Block, Vec<Jump>>,
) -> SecondaryMap<Block, usize> {
    loop {
        let (mut offsets, mut offset) = (SecondaryMap::new(), 0);
        for (block, size) in sizes.iter() {
            offsets[block] = offset;
            offset += size + jumps[block].iter().map(Jump::size).sum::<usize>();
        }
        let mut all_reach = true;
        for (block, jumps) in jumps.iter_mut() {
            let mut end = offsets[block] + sizes[block];
            for jump in jumps {
                let distance = (offsets[jump.target] as isize - (end as isize + 4)) / 4;
                end += jump.size();
                let has_short_form = !matches!(jump.kind, Kind::Call) || Opcode::SCallB64.exists(target);
                if !jump.long && (!has_short_form || i16::try_from(distance).is_err()) {
                    (jump.long, all_reach) = (true, false);
                } else if !jump.long && distance == 0x3f && target.has(Feature::BranchOffset3fBug) {
                    (jump.padded, all_reach) = (true, false);
                }
            }
        }
        if all_reach {
            return offsets;
        }
    }
}
