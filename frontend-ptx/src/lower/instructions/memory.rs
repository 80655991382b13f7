//! Loads and stores.

use ptx2gcn_midend::ir::{self, Access, Builder, IntOp, Op, Ordering, Scope, Sign, Space, Value};

use crate::ast::{Operand, Type};
use crate::lower::Result;
use crate::lower::decode::Inst;
use crate::lower::emit::{Emitter, Values, ones, sign};
use crate::lower::form::forms;
use crate::lower::function::Lowerer;
use crate::lower::modifier::*;
use crate::lower::operand::Fit;
use crate::lower::place::{Place, Pointer};
use crate::lower::scope::Words;
use crate::report::Problem;

forms! {
    "ld"  [STORABLE] () {SPACE, VECTOR, WEAK, LOAD_HINT | CS | CG | CV | L1_PRIORITY, L2_PRIORITY, PREFETCH_SIZE, CACHE_POLICY}
          => Effect(|l, i| load(l, i, false));
    "ld"  [STORABLE] (GLOBAL, NC) {VECTOR, LOAD_HINT | CS | CG | L1_PRIORITY, L2_PRIORITY, PREFETCH_SIZE, CACHE_POLICY}
          => Effect(|l, i| load(l, i, true));
    "ld"  [STORABLE] (VOLATILE) {GLOBAL | SHARED | LOCAL, VECTOR, PREFETCH_SIZE}
          => Effect(|l, i| load(l, i, false));
    "ld"  [STORABLE] (RELAXED | ACQUIRE, SCOPE) {GLOBAL | SHARED, VECTOR, L1_PRIORITY, L2_PRIORITY, PREFETCH_SIZE, CACHE_POLICY}
          => Effect(|l, i| load(l, i, false));
    "ld"  [STORABLE] (MMIO, RELAXED, SYS) {GLOBAL}
          => Effect(|l, i| load(l, i, false));
    "ldu" [STORABLE] () {GLOBAL, V2 | V4}
          => Effect(|l, i| load(l, i, true));

    "st"  [STORABLE] () {GLOBAL | SHARED | LOCAL | PARAM, VECTOR, WEAK, WB | CS | CG | WT | L1_PRIORITY, L2_PRIORITY, CACHE_POLICY}
          => Effect(store);
    "st"  [STORABLE] (VOLATILE) {GLOBAL | SHARED | LOCAL, VECTOR}
          => Effect(store);
    "st"  [STORABLE] (RELAXED | RELEASE, SCOPE) {GLOBAL | SHARED, VECTOR, L1_PRIORITY, L2_PRIORITY, CACHE_POLICY}
          => Effect(store);
    "st"  [STORABLE] (MMIO, RELAXED, SYS) {GLOBAL}
          => Effect(store);
}

/// The widest access of the IR.
const MOST_BYTES: u32 = 16;

impl Inst<'_> {
    pub fn scope(&self) -> Option<Scope> {
        let scopes = [(CTA, Scope::Block), (GPU, Scope::Device), (GL, Scope::Device), (SYS, Scope::System)];
        scopes.into_iter().find(|&(modifier, _)| self.has(modifier)).map(|(_, scope)| scope)
    }
}

/// The `N` operands that precede a cache policy, which is checked and has no effect.
pub(super) fn without_policy<'a, const N: usize>(
    l: &mut Lowerer,
    inst: &Inst<'a>,
) -> Result<[&'a Operand<'a>; N]> {
    inst.check_operand_count(N + usize::from(inst.has(CACHE_POLICY)))?;
    inst.operands.get(N).map(|policy| l.read(policy, Type::B64)).transpose()?;
    Ok(std::array::from_fn(|index| &inst.operands[index]))
}

/// Makes an access atomic within `scope`, as far as other threads can reach its space.
pub(super) fn relaxed(access: Access, scope: Scope) -> Access {
    match access.space {
        Space::Generic | Space::Global => Access { ordering: Ordering::Relaxed, scope, ..access },
        Space::Shared => Access { ordering: Ordering::Relaxed, ..access },
        Space::Const | Space::Local | Space::Param => access,
    }
}

pub(super) fn fence_if(e: &mut Emitter, wanted: bool, scope: Scope) {
    if wanted {
        e.emit(Op::Fence(scope), ir::Type::Void, &[]);
    }
}

/// Programs count on `.cg`, `.cv` and `.wt` to pass by the nearest cache, so those are more than hints.
fn access(inst: &Inst, pointer: Pointer, bytes: u32, index: usize) -> Access {
    let plain = pointer.advanced(MOST_BYTES * index as u32).access(bytes);
    match inst.scope() {
        Some(scope) => relaxed(plain, scope),
        None if inst.has(VOLATILE) || inst.has(CV) || inst.has(WT) => relaxed(plain, Scope::System),
        None if inst.has(CG) => relaxed(plain, Scope::Device),
        None => plain,
    }
}

/// How many lanes each IR access moves, and its size in bytes.
fn chunk(inst: &Inst) -> Result<(u32, u32)> {
    let (lanes, element) = (u32::from(inst.lanes()), inst.ty().bytes());
    if lanes * element > 2 * MOST_BYTES || lanes > 1 && element == MOST_BYTES {
        return Err(inst.error("is wider than any vector"));
    }
    let bytes = (lanes * element).min(MOST_BYTES);
    Ok((bytes / element, bytes))
}

fn load(l: &mut Lowerer, inst: &Inst, invariant: bool) -> Result {
    let ([target, address], ty) = (without_policy(l, inst)?, inst.ty());
    let (place, (per_chunk, bytes)) = (l.place(inst, address)?, chunk(inst)?);
    let sign = if per_chunk == 1 && bytes < 4 { sign(ty) } else { Sign::Unsigned };
    let mut values = Values::new();
    for index in 0..usize::from(inst.lanes()) / per_chunk as usize {
        let packed = match place {
            Place::Memory(pointer) => {
                let mut access = Access { sign, ..access(inst, pointer, bytes, index) };
                if invariant {
                    (access.ordering, access.scope) = (Ordering::Invariant, Scope::Block);
                }
                l.e.load(access, pointer.base)
            }
            Place::Words(words, offset) => {
                load_words(l, words, word_offset(address, words, offset, bytes, index)?, bytes, sign)
            }
        };
        match per_chunk {
            1 => values.push(packed),
            _ => values.extend((0..per_chunk).map(|lane| l.e.unpack(packed, lane, ty))),
        }
    }
    fence_if(&mut l.e, inst.has(ACQUIRE), inst.scope().unwrap_or(Scope::System));
    l.write_vector(target, ty, Fit::Wider, &values)
}

fn store(l: &mut Lowerer, inst: &Inst) -> Result {
    let ([address, source], ty) = (without_policy(l, inst)?, inst.ty());
    let (place, (per_chunk, bytes)) = (l.place(inst, address)?, chunk(inst)?);
    let values = l.read_vector(source, ty, inst.lanes(), Fit::Wider)?;
    fence_if(&mut l.e, inst.has(RELEASE), inst.scope().unwrap_or(Scope::System));
    for (index, lanes) in values.chunks(per_chunk as usize).enumerate() {
        let packed = l.e.pack(lanes, ty.bits());
        match place {
            Place::Memory(Pointer { space: Space::Const | Space::Param, .. }) => {
                return Err(Problem::new(
                    address.text,
                    "constants and a kernel's parameters cannot be written",
                ));
            }
            Place::Memory(pointer) => l.e.store(access(inst, pointer, bytes, index), pointer.base, packed),
            Place::Words(words, offset) => {
                store_words(l, words, word_offset(address, words, offset, bytes, index)?, bytes, packed)
            }
        }
    }
    Ok(())
}

/// The checked byte offset of the chunk with this index.
fn word_offset(address: &Operand, words: Words, offset: i64, bytes: u32, index: usize) -> Result<u32> {
    let start = offset.saturating_add(i64::from(MOST_BYTES) * index as i64);
    if start < 0 || start > 4 * i64::from(words.count) - i64::from(bytes) {
        Err(Problem::new(address.text, "this access lies outside the parameter"))
    } else if start % i64::from(bytes.min(4)) != 0 {
        Err(Problem::new(address.text, "this access to a parameter is misaligned"))
    } else {
        Ok(start as u32)
    }
}

fn load_words(l: &mut Lowerer, words: Words, offset: u32, bytes: u32, sign: Sign) -> Value {
    let pieces: Values = (0..bytes.div_ceil(4)).map(|index| l.read_word(words, offset / 4 + index)).collect();
    match pieces[..] {
        [word] => l.e.field(word, 8 * (offset % 4), 8 * bytes, sign),
        _ => l.e.concat(&pieces),
    }
}

fn store_words(l: &mut Lowerer, words: Words, offset: u32, bytes: u32, packed: Value) {
    if bytes < 4 {
        let (old, position) = (l.read_word(words, offset / 4), 8 * (offset % 4));
        let (placed, mask) = (
            l.e.int_imm(IntOp::Shl, packed, position.into()),
            l.e.word((ones(8 * bytes) as u32) << position),
        );
        let merged = l.e.blend(mask, placed, old);
        return l.write_word(words, offset / 4, merged);
    }
    for index in 0..bytes / 4 {
        let word = l.e.unpack(packed, index, Type::B32);
        l.write_word(words, offset / 4 + index, word);
    }
}
