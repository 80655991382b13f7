//! Issues loads early, so that their latency overlaps other work, without costing a wave.
//!
//! Each load moves up, with the arithmetic that its address needs, until it meets the previous load of its
//! kind, something that it depends on, or a place with no VGPR to spare. Everything else keeps the
//! order that the PTX producer chose, which already keeps pressure low.

use ptx2gcn_isa_amdgpu::{Flag, Format};
use ptx2gcn_midend::ir::Ordering;
use smallvec::SmallVec;

use crate::mir::{Block, File, Function, Inst, Var, Word};
use crate::regalloc::{Budget, Liveness};

/// How many instructions one load may pass, which keeps the pass linear.
const WINDOW: usize = 96;
/// How many instructions may move with it.
const LONGEST_CHAIN: usize = 12;
/// Left free, since tuples do not pack perfectly.
const SLACK: usize = 2;

/// Keeps `liveness`, which is that of the VGPRs, up to date.
pub fn hoist_loads(function: &mut Function, liveness: &mut Liveness, budget: Budget<'_>) {
    let limit = budget.round_up(liveness.max_pressure).saturating_sub(SLACK);
    let has_load = |&block: &Block| function.blocks[block].insts.iter().any(is_plain_load);
    let blocks: Vec<_> = function.blocks.keys().filter(has_load).collect();
    for &block in &blocks {
        let data = &mut function.blocks[block];
        let mut live =
            liveness.live_in[block].len() + data.params.iter().filter(|param| param.is_vector()).count();
        let mut pressure = Vec::with_capacity(data.insts.len());
        for index in 0..data.insts.len() {
            let (written, ended) = vector_effect(&data.insts[index]);
            live = (live + written).saturating_sub(ended);
            pressure.push(live);
            if is_plain_load(&data.insts[index]) {
                let start = index.saturating_sub(WINDOW);
                hoist_last(&mut data.insts[start..=index], &mut pressure[start..], limit);
            }
        }
    }
    liveness.measure(function, blocks);
}

/// How many VGPRs an instruction fills, and how many it frees.
fn vector_effect(inst: &Inst) -> (usize, usize) {
    let words = inst.words();
    let ends =
        |&(at, word): &(usize, &Word)| word.is_vector() && word.is_last() && !words[..at].contains(word);
    (
        inst.defs().iter().filter(|word| word.is_vector()).count(),
        words.iter().enumerate().filter(ends).count(),
    )
}

fn is_plain_load(inst: &Inst) -> bool {
    inst.has(Flag::Load) && !inst.has_effect() && inst.format() != Some(Format::Smem)
}

/// Whether a load must stay after an instruction that it takes no value from.
fn stays_behind(load: &Inst, other: &Inst) -> bool {
    let may_alias = load.format() == other.format()
        || [load, other].iter().any(|inst| inst.format() == Some(Format::Flat));
    match other.has(Flag::Store) && !other.has(Flag::Atomic) {
        // Passing a scalar load would only put off its issue.
        _ if other.format() == Some(Format::Smem) => true,
        true => may_alias && load.ordering != Ordering::Invariant,
        false => other.has_effect() || other.opcode().is_none() || (other.has(Flag::Load) && may_alias),
    }
}

/// `pressure` holds the VGPRs that are live after each instruction.
fn hoist_last(insts: &mut [Inst], pressure: &mut [usize], limit: usize) {
    let last = insts.len() - 1;
    let vars =
        |words: &[Word]| words.iter().filter_map(|word| word.as_var()).collect::<SmallVec<[Var; 16]>>();
    let mut needed = vars(insts[last].uses());
    // A passed instruction sees the load's result live, and may keep the chain's own results live too.
    let mut added = vector_effect(&insts[last]).0;
    let mut chain = last..last + 1;
    while let Some(index) = chain.start.checked_sub(1) {
        let inst = &insts[index];
        if inst.defs().iter().any(|word| word.as_var().is_some_and(|var| needed.contains(&var))) {
            let is_arithmetic = inst.format().is_some_and(|format| format.is_valu() || format.is_salu());
            if !is_arithmetic || inst.writes_scc() || inst.has(Flag::ReadsScc) || chain.len() == LONGEST_CHAIN
            {
                break;
            }
            let dies_in_chain = |var: &&Var| {
                insts[chain.clone()]
                    .iter()
                    .flat_map(Inst::uses)
                    .any(|word| word.is_last() && word.as_var() == Some(**var))
            };
            added += vars(inst.defs())
                .iter()
                .filter(|var| var.file() == File::Vector && !dies_in_chain(var))
                .count();
            needed.extend(vars(inst.uses()));
        } else if stays_behind(&insts[chain.end - 1], inst) || pressure[index] + added > limit {
            break;
        } else {
            insts[index..chain.end].rotate_left(1);
            chain.end -= 1;
            pressure[chain.end] = pressure[index] + added;
            let after = pressure[chain.end];
            pressure[index..chain.end].fill(after);
        }
        chain.start = index;
    }
}
