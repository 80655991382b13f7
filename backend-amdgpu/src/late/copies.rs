//! Leaves SSA form: turns parallel copies into moves, and drops what only allocation needed.

use ptx2gcn_isa_amdgpu::Opcode;

use super::expand_each;
use crate::mir::{File, Function, Inst, Op, Reg, Terminator, Word};

/// `spare` is an SGPR that holds nothing. Swapping by `xor` would clobber SCC.
pub fn lower_copies(function: &mut Function, spare: Reg) {
    for data in function.blocks.values_mut() {
        data.params.clear();
        if let Terminator::Jump(_, args) = &mut data.terminator {
            args.clear();
        }
        expand_each(
            &mut data.insts,
            |inst| matches!(inst.op, Op::Copy | Op::Entry | Op::Undef),
            |inst, out| {
                let moves =
                    inst.defs().iter().zip(inst.uses()).filter_map(|(to, from)| to.reg().zip(from.reg()));
                sequence(moves.collect(), spare, out);
            },
        );
    }
}

/// Emits moves `(to, from)` one after another, to the same effect as all at once.
fn sequence(mut moves: Vec<(Reg, Reg)>, spare: Reg, out: &mut Vec<Inst>) {
    let words = |reg: Reg, count| (0..count).map(|index| Word::Fixed(reg.plus(index))).collect::<Vec<_>>();
    moves.sort_unstable();
    loop {
        moves.retain(|(to, from)| to != from);
        let is_unread = |reg| moves.iter().all(|&(_, from)| from != reg);
        if let Some(index) = moves.iter().position(|&(to, _)| is_unread(to)) {
            let (to, from) = moves[index];
            let is_even_scalar = |reg: Reg| reg.file() == File::Scalar && reg.index().is_multiple_of(2);
            let pairs = is_even_scalar(to)
                && is_even_scalar(from)
                && moves.get(index + 1) == Some(&(to.plus(1), from.plus(1)))
                && is_unread(to.plus(1));
            let count = 1 + usize::from(pairs);
            out.push(Inst::mov(&words(to, count), &words(from, count)));
            moves.drain(index..index + count);
        } else if let Some(&(to, from)) = moves.first() {
            // Only cycles are left. Put the value that `to` holds out of harm's way.
            let refuge = if to.file() == File::Vector { from } else { spare };
            out.push(match to.file() {
                File::Vector => Inst::hw(Opcode::VSwapB32, &[&words(to, 1), &words(from, 1)], &[]),
                File::Scalar => Inst::mov(&words(spare, 1), &words(to, 1)),
            });
            moves.iter_mut().filter(|step| step.1 == to).for_each(|step| step.1 = refuge);
            if to.file() == File::Vector {
                moves.remove(0);
            }
        } else {
            return;
        }
    }
}

#[test]
fn sequenced_moves_act_as_one() {
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let file = if rng.bool() { File::Scalar } else { File::Vector };
        let mut sources: Vec<usize> = (0..8).collect();
        rng.shuffle(&mut sources);
        (0..rng.usize(..4)).for_each(|_| sources[rng.usize(..8)] = rng.usize(..8));
        let mut code = Vec::new();
        let moves = sources.iter().enumerate().map(|(to, &from)| (Reg::new(file, to), Reg::new(file, from)));
        sequence(moves.collect(), Reg::new(File::Scalar, 8), &mut code);

        let mut registers: Vec<usize> = (0..9).collect();
        for inst in code {
            let indices =
                |words: &[Word]| words.iter().map(|word| word.reg().unwrap().index()).collect::<Vec<_>>();
            let (before, to) = (registers.clone(), indices(inst.defs()));
            let from = if inst.uses().is_empty() { vec![to[1], to[0]] } else { indices(inst.uses()) };
            to.into_iter().zip(from).for_each(|(to, from)| registers[to] = before[from]);
        }
        assert_eq!(registers[..8], sources, "seed {seed}");
    }
}
