//! Dynamic stack allocation. A function that uses it gets an arena in its frame, so the IR needs none.

use ptx2gcn_midend::ir::{self, Builder, Extent, IntCond, IntOp, Op, Sign, Terminator};

use crate::ast::Type;
use crate::limits::ALLOCA_BYTES;
use crate::lower::Result;
use crate::lower::decode::Inst;
use crate::lower::emit::ir_type;
use crate::lower::form::forms;
use crate::lower::function::Lowerer;
use crate::report::Problem;

/// What the ISA promises where no alignment is given.
const DEFAULT_ALIGN: u64 = 8;

forms! {
    "alloca"       [U32 | U64] () {LOCAL} => Effect(allocate);
    "stacksave"    [U32 | U64] () {}      => Pure(save);
    "stackrestore" [U32 | U64] () {}      => Effect(restore);
}

fn allocate(l: &mut Lowerer, inst: &Inst) -> Result {
    let ([pointer, size], align) = match inst.exactly() {
        Ok([pointer, size, align]) => {
            let stated = l.read(align, Type::U32)?;
            let legal =
                l.e.known(stated).filter(|&align| align.is_power_of_two() && align <= ALLOCA_BYTES.into());
            (
                [pointer, size],
                legal.ok_or_else(|| {
                    Problem::new(align.text, format!("expected a power of two of at most {ALLOCA_BYTES}"))
                })?,
            )
        }
        Err(_) => (inst.exactly()?, DEFAULT_ALIGN),
    };
    let arena =
        *l.arena.get_or_insert_with(|| l.e.function.slots.push(Extent { size: ALLOCA_BYTES, align: 1 }));
    let extent = &mut l.e.function.slots[arena];
    extent.align = extent.align.max(align as u32);

    let (size, used) = (l.read(size, inst.ty())?, l.e.read(l.arena_used));
    let padded = l.e.int_imm(IntOp::Add, used, align - 1);
    let start = l.e.int_imm(IntOp::And, padded, align.wrapping_neg());
    let capacity = l.e.word(ALLOCA_BYTES);
    let room = l.e.int(IntOp::Sub, capacity, start);
    let room = l.e.resize(room, ir_type(inst.ty()), Sign::Unsigned);
    let (fits, rest) = (l.e.compare(IntCond::LeU, size, room), l.e.function.add_block());
    l.e.branch(fits, true, rest);
    l.e.emit(Op::Trap, ir::Type::Void, &[]);
    l.e.end_block(Terminator::Exit, rest);

    let size = l.e.resize(size, ir::Type::B32, Sign::Unsigned);
    let end = l.e.int(IntOp::Add, start, size);
    l.e.write(l.arena_used, end);
    let base = l.e.emit(Op::SlotAddress(arena), ir::Type::B32, &[]);
    let address = l.e.int(IntOp::Add, base, start);
    let address = l.e.resize(address, ir_type(inst.ty()), Sign::Unsigned);
    l.write(pointer, inst.ty(), address)
}

fn save(l: &mut Lowerer, inst: &Inst) -> Result {
    let ([mark], used) = (inst.exactly()?, l.e.read(l.arena_used));
    let used = l.e.resize(used, ir_type(inst.ty()), Sign::Unsigned);
    l.write(mark, inst.ty(), used)
}

fn restore(l: &mut Lowerer, inst: &Inst) -> Result {
    let [mark] = inst.exactly()?;
    let mark = l.read(mark, inst.ty())?;
    let used = l.e.resize(mark, ir::Type::B32, Sign::Unsigned);
    l.e.write(l.arena_used, used);
    Ok(())
}
