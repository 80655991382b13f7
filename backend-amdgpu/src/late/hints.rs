//! Tells RDNA's issue logic what it cannot see in time. No result depends on these.

use std::collections::VecDeque;

use ptx2gcn_isa_amdgpu::{Delay, DelayAlu, Feature, Flag, Format, Opcode, Target};

use crate::mir::{Function, Inst};

pub fn add_hints(function: &mut Function, target: &Target) {
    for data in function.blocks.values_mut() {
        if target.has(Feature::DelayAlu) {
            data.insts = with_delays(std::mem::take(&mut data.insts));
        }
        if target.max_clause > 0 {
            data.insts = with_clauses(std::mem::take(&mut data.insts), target.max_clause as usize);
        }
    }
}

/// Marks each run of loads of one kind, so that no other wave's come between them.
fn with_clauses(insts: Vec<Inst>, longest: usize) -> Vec<Inst> {
    let kind = |inst: &Inst| {
        inst.format().filter(|&format| format != Format::Ds && inst.has(Flag::Load) && !inst.has(Flag::Store))
    };
    let runs =
        insts.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b)).flat_map(|run| run.chunks(longest));
    let lengths: Vec<_> = runs.map(<[Inst]>::len).collect();
    let (mut out, mut insts) = (Vec::with_capacity(insts.len()), insts.into_iter());
    for length in lengths {
        out.extend((length > 1).then(|| Inst::immediate(Opcode::SClause, length as u16 - 1)));
        out.extend(insts.by_ref().take(length));
    }
    out
}

/// How far back a hint can point.
const VALU_DISTANCES: usize = 4;
const TRANSCENDENTAL_DISTANCES: usize = 3;

/// Names the recent VALU result that each instruction reads, so that another wave may issue meanwhile.
fn with_delays(insts: Vec<Inst>) -> Vec<Inst> {
    let mut out: Vec<Inst> = Vec::with_capacity(insts.len() * 5 / 4);
    // Positions in `out`, latest first.
    let (mut valus, mut transcendentals, mut half_full) = (VecDeque::new(), VecDeque::new(), None::<usize>);
    for inst in insts {
        if !inst.format().is_some_and(Format::is_valu) {
            out.push(inst);
            continue;
        }
        let feeds = |&at: &usize| {
            out[at].defs().iter().any(|def| inst.uses().iter().any(|word| word.reg() == def.reg()))
        };
        let (on_valu, on_transcendental) =
            (valus.iter().position(feeds), transcendentals.iter().position(feeds));
        // Everything older than what this waits for is then complete too.
        valus.truncate(on_valu.unwrap_or(VALU_DISTANCES));
        let mut delays = (on_transcendental.map(|back| Delay::Trans(back as u8 + 1)).into_iter())
            .chain(on_valu.map(|back| Delay::Valu(back as u8 + 1)));
        let nearby = half_full.filter(|&at| out.len() - at - 1 <= DelayAlu::MAX_SKIP.into());
        match (delays.next(), delays.next(), nearby) {
            (None, ..) => {}
            (Some(second), None, Some(at)) => {
                let (skip, earlier) = ((out.len() - at - 1) as u8, DelayAlu::unpack(out[at].mods.simm16));
                out[at].mods.simm16 = DelayAlu { skip, second, ..earlier }.pack();
                half_full = None;
            }
            (Some(first), second, _) => {
                half_full = second.is_none().then_some(out.len());
                out.push(Inst::immediate(
                    Opcode::SDelayAlu,
                    DelayAlu { first, skip: 0, second: second.unwrap_or_default() }.pack(),
                ));
            }
        }
        let (recent, depth) = if inst.has(Flag::Transcendental) {
            (&mut transcendentals, TRANSCENDENTAL_DISTANCES)
        } else {
            (&mut valus, VALU_DISTANCES)
        };
        recent.push_front(out.len());
        recent.truncate(depth);
        out.push(inst);
    }
    out
}
