//! Atomics, fences and barriers.

use ptx2gcn_midend::ir::{
    self, Access, AtomicOp, Builder, FloatMode, FloatOp, IntCond, Op, Scope, Space, Value,
};

use super::format::IEEE;
use super::memory::{fence_if, relaxed, without_policy};
use crate::ast::{Operand, Type};
use crate::lower::Result;
use crate::lower::decode::Inst;
use crate::lower::emit::{Emitter, Values, ir_type};
use crate::lower::form::forms;
use crate::lower::function::Lowerer;
use crate::lower::modifier::*;
use crate::lower::operand::Fit;
use crate::lower::place::Place;
use crate::report::Problem;

forms! {
    "atom" [B32 | B64] (AND | OR | XOR | EXCH) {GLOBAL | SHARED, SEMANTICS, SCOPE, CACHE_POLICY} => Effect(atom);
    "atom" [B32 | B64] (CAS) {GLOBAL | SHARED, SEMANTICS, SCOPE}                                 => Effect(atom);
    "atom" [INT32 | U64 | F32 | F64] (ADD) {GLOBAL | SHARED, SEMANTICS, SCOPE, CACHE_POLICY}     => Effect(atom);
    "atom" [F16X2 | BF16X2] (ADD, NOFTZ) {GLOBAL | SHARED, SEMANTICS, SCOPE, CACHE_POLICY}       => Effect(atom);
    "atom" [INT32 | INT64] (MIN | MAX) {GLOBAL | SHARED, SEMANTICS, SCOPE, CACHE_POLICY}         => Effect(atom);
    "atom" [U32] (INC | DEC) {GLOBAL | SHARED, SEMANTICS, SCOPE, CACHE_POLICY}                   => Effect(atom);

    "red" [B32 | B64] (AND | OR | XOR) {GLOBAL | SHARED, RELAXED | RELEASE, SCOPE, CACHE_POLICY}        => Effect(reduce);
    "red" [INT32 | U64 | F32 | F64] (ADD) {GLOBAL | SHARED, RELAXED | RELEASE, SCOPE, CACHE_POLICY}     => Effect(reduce);
    "red" [F16X2 | BF16X2] (ADD, NOFTZ) {GLOBAL | SHARED, RELAXED | RELEASE, SCOPE, CACHE_POLICY}       => Effect(reduce);
    "red" [INT32 | INT64] (MIN | MAX) {GLOBAL | SHARED, RELAXED | RELEASE, SCOPE, CACHE_POLICY}         => Effect(reduce);
    "red" [U32] (INC | DEC) {GLOBAL | SHARED, RELAXED | RELEASE, SCOPE, CACHE_POLICY}                   => Effect(reduce);

    "membar"  [] (CTA | GL | SYS) {}                         => Effect(fence);
    "fence"   [] (SCOPE) {SC | ACQ_REL | ACQUIRE | RELEASE}  => Effect(fence);
    "bar"     [] (SYNC) {CTA}                                => Effect(barrier);
    "barrier" [] (SYNC) {CTA, ALIGNED}                       => Effect(barrier);
}

fn atom(l: &mut Lowerer, inst: &Inst) -> Result {
    let old = if inst.has(CAS) {
        let [_, address, expected, new] = without_policy(l, inst)?;
        update(l, inst, address, &[expected, new])?
    } else {
        let [_, address, operand] = without_policy(l, inst)?;
        update(l, inst, address, &[operand])?
    };
    l.write_or_discard(&inst.operands[0], inst.ty(), Fit::Exact, old)
}

fn reduce(l: &mut Lowerer, inst: &Inst) -> Result {
    let [address, operand] = without_policy(l, inst)?;
    update(l, inst, address, &[operand]).map(drop)
}

/// Gives the old value.
fn update(l: &mut Lowerer, inst: &Inst, address: &Operand, operands: &[&Operand]) -> Result<Value> {
    let (ty, scope) = (inst.ty(), inst.scope().unwrap_or(Scope::Device));
    let pointer = match l.place(inst, address)? {
        Place::Memory(pointer) if matches!(pointer.space, Space::Generic | Space::Global | Space::Shared) => {
            pointer
        }
        _ => return Err(Problem::new(address.text, "atomics apply only to global and shared memory")),
    };
    let mut args = Values::from_elem(pointer.base, 1);
    for operand in operands {
        args.push(l.read_vector(operand, ty, 1, Fit::Exact)?[0]);
    }
    let (e, access) = (&mut l.e, relaxed(pointer.access(ty.bytes()), scope));
    fence_if(e, inst.has(RELEASE) || inst.has(ACQ_REL), scope);
    let old = match ty.is_float() {
        true => float_add(e, ty, access, args[0], args[1]),
        false => e.emit(Op::Atomic(operation(inst), access), ir_type(ty), &args),
    };
    fence_if(e, inst.has(ACQUIRE) || inst.has(ACQ_REL), scope);
    Ok(old)
}

fn operation(inst: &Inst) -> AtomicOp {
    let signed = inst.ty().is_signed();
    let operations = [
        (AND, AtomicOp::And),
        (OR, AtomicOp::Or),
        (XOR, AtomicOp::Xor),
        (MIN, if signed { AtomicOp::MinS } else { AtomicOp::MinU }),
        (MAX, if signed { AtomicOp::MaxS } else { AtomicOp::MaxU }),
        (INC, AtomicOp::Inc),
        (DEC, AtomicOp::Dec),
        (EXCH, AtomicOp::Exchange),
        (CAS, AtomicOp::CompareExchange),
    ];
    operations.into_iter().find(|&(modifier, _)| inst.has(modifier)).map_or(AtomicOp::Add, |(_, op)| op)
}

/// A compare-and-swap loop. Some thread succeeds in every round, so it needs no fair scheduling.
fn float_add(e: &mut Emitter, ty: Type, access: Access, base: Value, addend: Value) -> Value {
    let (expected, first) = (e.ssa.declare(ir_type(ty)), e.load(access, base));
    e.write(expected, first);
    let retry = e.function.add_block();
    e.fall_into(retry);
    let old = e.read(expected);
    let sum = |e: &mut Emitter, flush| {
        e.per_lane(ty, &[old, addend], |e, lanes| {
            let as_computed = if ty == Type::Bf16x2 { Type::Bf16 } else { Type::F32 };
            let terms = [lanes[0], lanes[1]].map(|lane| e.widen(lane, as_computed));
            let sum = e.float(FloatOp::Add, FloatMode { flush, ..IEEE }, &terms);
            e.narrow(sum, as_computed, IEEE)
        })
    };
    // An f32 sum flushes in global memory, but not in shared memory.
    let new = match (ty, access.space) {
        (Type::F32, Space::Generic) => {
            let shared = e.emit(Op::InSpace(Space::Shared), ir::Type::B1, &[base]);
            let (kept, flushed) = (sum(e, false), sum(e, true));
            e.select(shared, kept, flushed)
        }
        _ => sum(e, ty == Type::F32 && access.space == Space::Global),
    };
    let found = e.emit(Op::Atomic(AtomicOp::CompareExchange, access), ir_type(ty), &[base, old, new]);
    e.write(expected, found);
    let lost = e.compare(IntCond::Ne, found, old);
    e.branch(lost, true, retry);
    found
}

fn fence(l: &mut Lowerer, inst: &Inst) -> Result {
    inst.check_operand_count(0)?;
    fence_if(&mut l.e, true, inst.scope().unwrap_or(Scope::System));
    Ok(())
}

/// Without a thread count every barrier awaits the whole block, so its number makes no difference.
fn barrier(l: &mut Lowerer, inst: &Inst) -> Result {
    if let [_, count] = inst.operands {
        return Err(Problem::new(count.text, "barriers with a thread count are not supported"));
    }
    let [number] = inst.exactly()?;
    let value = l.read(number, Type::U32)?;
    if l.e.known(value).is_some_and(|number| number > 15) {
        return Err(Problem::new(number.text, "barriers are numbered from 0 to 15"));
    }
    l.e.emit(Op::Barrier, ir::Type::Void, &[]);
    Ok(())
}
