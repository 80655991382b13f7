//! Gives a generic access the space that its pointer must be in.
//!
//! Only the access changes: it converts its pointer back, and `narrow` and `simplify` then carry that
//! conversion up to the one that made the pointer generic.

use cranelift_entity::SecondaryMap;

use super::Appender;
use crate::analysis::Cfg;
use crate::ir::{Block, Builder, Function, IntOp, Op, Ordering, Replacements, Space, Type, Value};

/// Each sweep carries a change once round a loop. If they do not settle, nothing is inferred.
const MAX_SWEEPS: usize = 12;

/// Where a `B64` value points, if it is used as a pointer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    /// Nowhere: it is an offset or null, or has not been reached yet.
    #[default]
    Number,
    /// A kernel argument: a number, or a pointer from the host, which has only global memory.
    Argument,
    In(Space),
    Unknown,
}

impl Origin {
    fn either(self, other: Self) -> Self {
        use Origin::*;
        match (self, other) {
            (Number, origin) | (origin, Number) => origin,
            _ if self == other => self,
            (Argument | In(Space::Global | Space::Const), Argument | In(Space::Global | Space::Const)) => {
                In(Space::Global)
            }
            _ => Unknown,
        }
    }

    fn plus(self, other: Self) -> Self {
        use Origin::*;
        match (self, other) {
            (Number, origin) | (origin, Number) | (Argument, origin) | (origin, Argument) => origin,
            _ => Unknown,
        }
    }
}

type Origins = SecondaryMap<Value, Origin>;

pub(crate) fn infer_spaces(function: &mut Function) {
    let is_generic = |op: Op| op.access().is_some_and(|(access, _)| access.space == Space::Generic);
    if function.insts().any(|inst| is_generic(function[inst].op))
        && let Some(origins) = find_origins(function)
    {
        for block in function.blocks.keys() {
            let insts = std::mem::take(&mut function.blocks[block].insts);
            let mut out = Appender::new(function, block);
            for inst in insts {
                if is_generic(out.function[inst].op) {
                    specialise(&mut out, inst, &origins);
                }
                out.push(inst);
            }
        }
    }
    // These changed no bit, and have now said what they had to say.
    let mut plain = Replacements::default();
    super::retain_insts(function, |function, inst| {
        let is_hint = matches!(function[inst].op, Op::ToGeneric(Space::Global | Space::Const));
        if is_hint {
            plain.insert(inst, function[inst].args[0]);
        }
        !is_hint
    });
    plain.apply(function);
}

fn specialise(out: &mut Appender<'_>, inst: Value, origins: &Origins) {
    let (mut op, mut pointer) = (out.function[inst].op, out.function[inst].args[0]);
    let is_plain_load = matches!(op, Op::Load(access) if access.ordering != Ordering::Relaxed);
    let Some(access) = op.access_mut() else { return };
    match origins[pointer] {
        Origin::Argument | Origin::In(Space::Global) => access.space = Space::Global,
        Origin::In(Space::Const | Space::Param) if is_plain_load => {
            (access.space, access.ordering) = (Space::Const, Ordering::Invariant);
        }
        Origin::In(space @ (Space::Shared | Space::Local)) => {
            access.space = space;
            out.location = out.function[inst].location;
            pointer = out.emit(Op::FromGeneric(space), Type::B32, &[pointer]);
        }
        _ => return,
    }
    (out.function[inst].op, out.function[inst].args[0]) = (op, pointer);
}

fn find_origins(function: &Function) -> Option<Origins> {
    let cfg = Cfg::of(function);
    let mut origins = Origins::new();
    function.blocks[Block::ENTRY].params.iter().for_each(|&param| origins[param] = Origin::Unknown);
    for _ in 0..MAX_SWEEPS {
        let mut changed = false;
        let mut update = |origins: &mut Origins, value: Value, origin: Origin| {
            let joined = origins[value].either(origin);
            changed |= std::mem::replace(&mut origins[value], joined) != joined;
        };
        for &block in cfg.reverse_postorder() {
            for &inst in function.blocks[block].insts.iter().filter(|&&inst| function[inst].ty >= Type::B64) {
                let origin = origin_of(function, inst, &origins);
                update(&mut origins, inst, origin);
            }
            for edge in function.blocks[block].terminator.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let origin = origins[arg];
                    update(&mut origins, param, origin);
                }
            }
        }
        if !changed {
            return Some(origins);
        }
    }
    None
}

fn origin_of(function: &Function, value: Value, origins: &Origins) -> Origin {
    let inst = &function[value];
    let arg = |index: usize| origins[inst.args[index]];
    let high_word = || function.as_constant(inst.args[1]).map(|bits| (bits >> 32) as u32);
    match inst.op {
        Op::ToGeneric(space) => Origin::In(space),
        Op::Address(_) => Origin::In(Space::Global),
        Op::Load(access) if access.space == Space::Param => Origin::Argument,
        Op::Extract(_) | Op::FromGeneric(Space::Global | Space::Const) => arg(0),
        Op::Extend(_) => Origin::Number,
        Op::Select => arg(1).either(arg(2)),
        Op::Int(IntOp::Add) => arg(0).plus(arg(1)),
        Op::Int(IntOp::Sub) if matches!(arg(1), Origin::Number | Origin::Argument) => arg(0).plus(arg(1)),
        Op::Int(IntOp::And) if high_word() == Some(u32::MAX) => arg(0),
        Op::Int(IntOp::And) if high_word() == Some(0) => Origin::Number,
        Op::Int(IntOp::Or) if high_word() == Some(0) => arg(0),
        // A product is a scaled index, unless it puts back together a pointer that was rounded.
        Op::Int(IntOp::Mul | IntOp::Shl)
            if !inst.args.iter().any(|&arg| is_rounded(function, arg, origins)) =>
        {
            Origin::Number
        }
        Op::Int(_) if inst.args.iter().all(|&arg| origins[arg] == Origin::Number) => Origin::Number,
        _ => Origin::Unknown,
    }
}

fn is_rounded(function: &Function, value: Value, origins: &Origins) -> bool {
    use IntOp::{DivS, DivU, ShrS, ShrU};
    origins[value] != Origin::Number && matches!(function[value].op, Op::Int(DivS | DivU | ShrS | ShrU))
}
