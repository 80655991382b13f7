//! Numbers the spill slots. Variables whose lifetimes do not overlap share one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Usage;
use super::liveness::Liveness;
use crate::mir::{Block, File, Function, Op, Terminator, Var, Word};

/// The instructions and terminators as they were before spilling, numbered in layout order.
pub struct Positions {
    blocks: SecondaryMap<Block, (u32, u32)>,
    /// The first and last position at which each variable is needed.
    spans: SecondaryMap<Var, (u32, u32)>,
}

impl Positions {
    pub fn new(function: &Function, file: File) -> Self {
        let mut positions =
            Self { blocks: SecondaryMap::new(), spans: SecondaryMap::with_default((u32::MAX, 0)) };
        let mut start = 0;
        for (block, data) in function.blocks.iter() {
            let end = start + data.insts.len() as u32;
            positions.blocks[block] = (start, end);
            let mut cover = |words: &[Word], at| {
                words.iter().filter_map(|word| word.var_in(file)).for_each(|var| positions.cover(var, at))
            };
            cover(&data.params, start);
            (start..).zip(&data.insts).for_each(|(at, inst)| cover(inst.words(), at));
            if let Terminator::Jump(target, args) = &data.terminator {
                cover(args, end);
                cover(&function.blocks[*target].params, end);
            }
            start = end + 1;
        }
        positions
    }

    pub fn start(&self, block: Block) -> u32 {
        self.blocks[block].0
    }

    /// The position of the terminator.
    pub fn end(&self, block: Block) -> u32 {
        self.blocks[block].1
    }

    pub fn cover(&mut self, var: Var, position: u32) {
        let (first, last) = self.spans[var];
        self.spans[var] = (first.min(position), last.max(position));
    }
}

/// Replaces the owner that names each slot by a number, and says which variable the slot then holds.
pub fn assign_slots(
    function: &mut Function,
    liveness: &Liveness,
    mut positions: Positions,
    file: File,
) -> Option<Usage> {
    let mut owners = EntitySet::new();
    for (block, data) in function.blocks.iter() {
        let stored = data.insts.iter().filter(|inst| inst.op == Op::Copy).flat_map(|inst| inst.defs());
        owners.extend(stored.chain(&data.params).filter_map(|&word| owner(word, file)));
        liveness.live_in[block].iter().for_each(|&var| positions.cover(var, positions.start(block)));
        let live_out = data.terminator.successors().iter().flat_map(|&next| &liveness.live_in[next]);
        live_out.for_each(|&var| positions.cover(var, positions.end(block)));
    }

    let mut by_start: Vec<_> = owners.iter().map(|var| (positions.spans[var], var)).collect();
    by_start.sort_unstable();
    let mut numbers: SecondaryMap<Var, u16> = SecondaryMap::new();
    let mut in_use: BinaryHeap<Reverse<(u32, u16)>> = BinaryHeap::new();
    for &((first, last), var) in &by_start {
        numbers[var] = match in_use.peek() {
            Some(&Reverse((busy_until, _))) if busy_until < first => in_use.pop()?.0.1,
            _ => u16::try_from(in_use.len()).ok()?,
        };
        in_use.push(Reverse((last, numbers[var])));
    }

    let number = |word: &mut Word, content: Option<Var>| {
        if let Some(var) = owner(*word, file) {
            *word = Word::Slot(content.unwrap_or(var), numbers[var]);
        }
    };
    for data in function.blocks.values_mut() {
        data.params.iter_mut().for_each(|param| number(param, None));
        let mut passed = Vec::new();
        for inst in data.insts.iter_mut().filter(|inst| inst.op == Op::Copy) {
            let source = inst.uses()[0].as_var();
            passed.extend(owner(inst.defs()[0], file).zip(source).filter(|(param, arg)| param != arg));
            number(&mut inst.defs_and_uses_mut().0[0], source);
            number(&mut inst.defs_and_uses_mut().1[0], None);
        }
        if let Terminator::Jump(_, args) = &mut data.terminator {
            // The stores for an edge stand in the order of its arguments.
            let mut passed = passed.into_iter().peekable();
            for arg in args {
                let content = passed.next_if(|&(param, _)| Some(param) == owner(*arg, file));
                number(arg, content.map(|(_, var)| var));
            }
        }
    }
    Some(Usage { registers: 0, slots: in_use.len(), spills: by_start.len() })
}

fn owner(word: Word, file: File) -> Option<Var> {
    match word {
        Word::Slot(var, _) if var.file() == file => Some(var),
        _ => None,
    }
}
