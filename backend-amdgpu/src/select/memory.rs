//! Loads, stores, atomics, fences and barriers.

use ptx2gcn_isa_amdgpu::{Modifiers, Opcode};
use ptx2gcn_midend::analysis::Uniformity;
use ptx2gcn_midend::ir::{self, Access, AtomicOp, IntOp, Ordering, Scope, Space, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::memory_opcodes::{self as opcodes, Path};
use super::operands::any_vector;
use crate::Error;
use crate::mir::{Block, File, Inst, Mode, Op, Word, Words};

/// The first place after which global memory may differ from what it was at the launch. The scalar
/// cache never sees a store, so only the loads before this may use it. Another thread's store is a
/// race unless something here orders the two, and each such thing counts as a write.
pub(super) fn first_write(source: &ir::Function, uniformity: &Uniformity) -> Option<(Block, usize)> {
    if source.kernel().is_none() {
        return Some((Block::ENTRY, 0));
    }
    let writes = |op: ir::Op| match op.access() {
        Some((access, _)) => {
            op.has_effect()
                && (access.ordering == Ordering::Relaxed
                    || matches!(access.space, Space::Global | Space::Generic))
        }
        None => op.has_effect() && !matches!(op, ir::Op::Barrier | ir::Op::Trap),
    };
    let (block, index) = source.blocks.iter().find_map(|(block, data)| {
        Some((block, data.insts.iter().position(|&inst| writes(source[inst].op))?))
    })?;
    let outermost = uniformity.loops.around(block).last();
    Some(outermost.map_or((block, index), |id| (uniformity.loops.header(id), 0)))
}

/// `base + index + offset`, where the index is 32 bits and unsigned.
struct Address {
    base: Words,
    index: Option<Word>,
    offset: i32,
}

/// The operands with which an instruction reaches an address.
struct Operands {
    path: Path,
    per_lane: Words,
    /// The scalar base, for the paths that have one.
    scalar: Option<Words>,
    offset: i32,
}

impl Selector<'_> {
    pub(super) fn load(&mut self, access: Access, args: &[Value], position: usize) -> Result<Words, Error> {
        if let Some(words) = self.constant_argument(access, args[0]) {
            return Ok(words);
        }
        let address = self.address(access, args[0], args.get(1));
        let unwritten = access.ordering == Ordering::Invariant
            || self.first_write.is_none_or(|write| (self.block, position) < write);
        let is_global = matches!(access.space, Space::Global | Space::Const | Space::Param);
        let is_uniform = !any_vector(&address.base) && !any_vector(address.index.as_slice());
        if is_global && unwritten && is_uniform && access.align >= 4 && matches!(access.bytes, 4 | 8 | 16) {
            return Ok(self.scalar_load(address, u32::from(access.bytes / 4)));
        }
        let (mut words, piece) = (Words::new(), self.piece_size(access)?);
        // Other compute units' writes are not in this one's L1 cache.
        let glc = access.ordering == Ordering::Relaxed
            && access.scope > Scope::Block
            && access.space != Space::Shared;
        for start in (0..access.bytes).step_by(piece.into()) {
            let operands = self.operands(access.space, &address, start);
            words.extend(self.emit_access(
                opcodes::load(operands.path, piece, access.sign),
                operands,
                &[],
                glc,
            ));
            self.last_emitted().ordering = access.ordering;
        }
        Ok(words)
    }

    pub(super) fn store(&mut self, access: Access, args: &[Value]) -> Result<(), Error> {
        let (address, piece) = (self.address(access, args[0], args.get(2)), self.piece_size(access)?);
        let value = self.words(args[1]);
        for (start, data) in (0..).step_by(piece.into()).zip(value.chunks(usize::from(piece.div_ceil(4)))) {
            let operands = self.operands(access.space, &address, start);
            self.emit_access(opcodes::store(operands.path, piece), operands, &[data], false);
        }
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        access: Access,
        args: &[Value],
        returns: bool,
    ) -> Result<Words, Error> {
        let value_count = 1 + usize::from(op == AtomicOp::CompareExchange);
        let address = self.address(access, args[0], args.get(1 + value_count));
        let operands = self.operands(access.space, &address, 0);
        let opcode = opcodes::atomic(operands.path, op, access.bytes, returns)
            .ok_or_else(|| self.unsupported_in("an atomic", access.space))?;
        let values: SmallVec<[Words; 2]> =
            args[1..=value_count].iter().map(|&value| self.words(value)).collect();
        let mut old = match operands.path {
            Path::Lds => self.emit_access(opcode, operands, &super::operands::slices(&values), false),
            // Here the new value comes before the expected one, in a single operand.
            _ => self.emit_access(
                opcode,
                operands,
                &[&values.iter().rev().flatten().copied().collect::<Words>()],
                returns,
            ),
        };
        old.resize(values[0].len(), Word::Const(0));
        Ok(old)
    }

    /// Reads the dword with this index from an array in local memory.
    pub(super) fn load_local(&mut self, array: Word, index: usize) -> Word {
        let operands = self.local_dword(array, index);
        self.emit_access(Opcode::ScratchLoadDword, operands, &[], false)[0]
    }

    pub(super) fn store_local(&mut self, array: Word, index: usize, value: Word) {
        let operands = self.local_dword(array, index);
        self.emit_access(Opcode::ScratchStoreDword, operands, &[&[value]], false);
    }

    fn local_dword(&mut self, array: Word, index: usize) -> Operands {
        self.operands(
            Space::Local,
            &Address { base: smallvec![array], index: None, offset: 4 * index as i32 },
            0,
        )
    }

    pub(super) fn synchronize(&mut self, op: ir::Op) {
        if op == ir::Op::Trap {
            return self.emit(Inst::trap());
        }
        self.emit(Inst::new(Op::Drain, &[], &[]));
        match op {
            ir::Op::Barrier => self.emit(Inst::hw(Opcode::SBarrier, &[], &[])),
            // A block's threads share one L1 cache.
            ir::Op::Fence(Scope::Block) => {}
            _ => self.emit(Inst::hw(Opcode::BufferWbinvl1Vol, &[], &[])),
        }
    }

    /// How many bytes one instruction can move. LDS needs natural alignment.
    fn piece_size(&self, access: Access) -> Result<u8, Error> {
        match access.align {
            _ if access.align >= access.bytes || !matches!(access.space, Space::Shared | Space::Generic) => {
                Ok(access.bytes)
            }
            4.. if access.bytes == 12 => Ok(4),
            4.. => Ok(access.align),
            _ => Err(self.unsupported_in("a misaligned access", access.space)),
        }
    }

    fn address(&mut self, access: Access, base: Value, index: Option<&Value>) -> Address {
        if access.space == Space::Param {
            let index = self.int32(IntOp::Add, self.word(base), Word::Const(access.offset as u32));
            return Address { base: self.interface.arguments.clone(), index: Some(index), offset: 0 };
        }
        Address { base: self.words(base), index: index.map(|&index| self.word(index)), offset: access.offset }
    }

    /// Adds to an address of either width.
    pub(super) fn advance(&mut self, base: &[Word], by: &[Word]) -> Words {
        match *base {
            [Word::Const(base)] if let Word::Const(by) = by[0] => {
                smallvec![Word::Const(base.wrapping_add(by))]
            }
            [base] => smallvec![self.int32(IntOp::Add, base, by[0])],
            _ => self.add64(IntOp::Add, base, by),
        }
    }

    fn scalar_load(&mut self, Address { mut base, index, mut offset }: Address, dwords: u32) -> Words {
        if let Some(index) = index {
            base = self.advance(&base, &[index, Word::Const(0)]);
        }
        // The hardware drops the low bits of base and offset separately.
        if offset < 0 || offset % 4 != 0 || !self.target.offsets.smem.contains(offset.into()) {
            base = self.advance(&base, &Word::constant(std::mem::take(&mut offset) as u64, 2));
        }
        self.emit_scalar_load(&base, offset, dwords)
    }

    pub(super) fn emit_scalar_load(&mut self, base: &[Word], offset: i32, dwords: u32) -> Words {
        let sources = [self.in_file(File::Scalar, base), Words::new()];
        self.emit_with_results(
            opcodes::scalar_load(dwords),
            &sources,
            Modifiers { offset, ..Modifiers::default() },
            Mode::default(),
        )
    }

    fn operands(&mut self, space: Space, address: &Address, start: u8) -> Operands {
        let offsets = &self.target.offsets;
        let (path, range) = match space {
            Space::Global | Space::Const | Space::Param => (Path::Global, offsets.global),
            Space::Generic => (Path::Flat, offsets.flat),
            Space::Shared => (Path::Lds, offsets.ds),
            Space::Local => (Path::Scratch, offsets.scratch),
        };
        let (mut base, mut offset) = (address.base.clone(), i64::from(address.offset) + i64::from(start));
        // Accesses to constant addresses can then share one register of zero.
        if let [Word::Const(constant)] = base[..]
            && range.contains(offset + i64::from(constant))
        {
            (base[0], offset) = (Word::Const(0), offset + i64::from(constant));
        }
        if !range.contains(offset) || (path == Path::Scratch && offset < 0) {
            base = self.advance(&base, &Word::constant(std::mem::take(&mut offset) as u64, 2));
        }
        let (per_lane, scalar): (Words, _) = match (path, any_vector(&base), address.index) {
            (Path::Global, false, index) => (smallvec![index.unwrap_or(Word::Const(0))], Some(base)),
            (Path::Global, true, Some(index)) => {
                (self.advance(&base, &[index, Word::Const(0)]), Some(Words::new()))
            }
            (Path::Scratch, false, _) => (Words::new(), Some(base)),
            (Path::Global | Path::Scratch, true, _) => (base, Some(Words::new())),
            (Path::Flat | Path::Lds, ..) => (base, None),
        };
        let (per_lane, scalar) =
            (self.in_file(File::Vector, &per_lane), scalar.map(|base| self.in_file(File::Scalar, &base)));
        Operands { path, per_lane, scalar, offset: offset as i32 }
    }

    fn emit_access(&mut self, opcode: Opcode, operands: Operands, data: &[&[Word]], glc: bool) -> Words {
        let mut sources: SmallVec<[Words; 3]> = smallvec![operands.per_lane];
        sources.extend(data.iter().map(|data| self.in_file(File::Vector, data)));
        sources.extend(operands.scalar);
        self.emit_with_results(
            opcode,
            &sources,
            Modifiers { offset: operands.offset, glc, ..Modifiers::default() },
            Mode::default(),
        )
    }
}
