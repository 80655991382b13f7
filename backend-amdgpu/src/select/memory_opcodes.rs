//! The opcode of each access, for each way of reaching memory.

use ptx2gcn_isa_amdgpu::Opcode::{self, *};
use ptx2gcn_isa_amdgpu::Target;
use ptx2gcn_midend::ir::{AtomicOp, Sign};

/// A family of memory instructions; the column of the tables below.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    Global,
    Flat,
    Lds,
    Scratch,
    /// Scratch memory through a descriptor, at most a dword at a time.
    Buffer,
}

pub fn load(path: Path, bytes: u8, sign: Sign) -> Opcode {
    let row = match (bytes, sign) {
        (1, Sign::Unsigned) => [GlobalLoadUbyte, FlatLoadUbyte, DsReadU8, ScratchLoadUbyte, BufferLoadUbyte],
        (1, Sign::Signed) => [GlobalLoadSbyte, FlatLoadSbyte, DsReadI8, ScratchLoadSbyte, BufferLoadSbyte],
        (2, Sign::Unsigned) => {
            [GlobalLoadUshort, FlatLoadUshort, DsReadU16, ScratchLoadUshort, BufferLoadUshort]
        }
        (2, Sign::Signed) => {
            [GlobalLoadSshort, FlatLoadSshort, DsReadI16, ScratchLoadSshort, BufferLoadSshort]
        }
        (4, _) => [GlobalLoadDword, FlatLoadDword, DsReadB32, ScratchLoadDword, BufferLoadDword],
        (8, _) => [GlobalLoadDwordx2, FlatLoadDwordx2, DsReadB64, ScratchLoadDwordx2, BufferLoadDwordx2],
        (12, _) => [GlobalLoadDwordx3, FlatLoadDwordx3, DsReadB96, ScratchLoadDwordx3, BufferLoadDwordx3],
        _ => [GlobalLoadDwordx4, FlatLoadDwordx4, DsReadB128, ScratchLoadDwordx4, BufferLoadDwordx4],
    };
    row[path as usize]
}

pub fn store(path: Path, bytes: u8) -> Opcode {
    let row = match bytes {
        1 => [GlobalStoreByte, FlatStoreByte, DsWriteB8, ScratchStoreByte, BufferStoreByte],
        2 => [GlobalStoreShort, FlatStoreShort, DsWriteB16, ScratchStoreShort, BufferStoreShort],
        4 => [GlobalStoreDword, FlatStoreDword, DsWriteB32, ScratchStoreDword, BufferStoreDword],
        8 => [GlobalStoreDwordx2, FlatStoreDwordx2, DsWriteB64, ScratchStoreDwordx2, BufferStoreDwordx2],
        12 => [GlobalStoreDwordx3, FlatStoreDwordx3, DsWriteB96, ScratchStoreDwordx3, BufferStoreDwordx3],
        _ => [GlobalStoreDwordx4, FlatStoreDwordx4, DsWriteB128, ScratchStoreDwordx4, BufferStoreDwordx4],
    };
    row[path as usize]
}

/// The scalar load of 1, 2, 4 or 8 dwords.
pub fn scalar_load(dwords: u32) -> Opcode {
    [SLoadDword, SLoadDwordx2, SLoadDwordx4, SLoadDwordx8][dwords.ilog2() as usize]
}

/// LDS has separate opcodes for the atomics that return nothing, and scratch has no atomics.
pub fn atomic(target: &Target, path: Path, op: AtomicOp, bytes: u8, returns: bool) -> Option<Opcode> {
    #[rustfmt::skip]
    let rows = match op {
        AtomicOp::CompareExchange if path == Path::Lds && DsCmpstoreB32.exists(target) => [[DsCmpstoreRtnB32, DsCmpstoreRtnB32, DsCmpstoreRtnB32, DsCmpstoreB32], [DsCmpstoreRtnB64, DsCmpstoreRtnB64, DsCmpstoreRtnB64, DsCmpstoreB64]],
        AtomicOp::Add => [[GlobalAtomicAdd, FlatAtomicAdd, DsAddRtnU32, DsAddU32], [GlobalAtomicAddX2, FlatAtomicAddX2, DsAddRtnU64, DsAddU64]],
        AtomicOp::And => [[GlobalAtomicAnd, FlatAtomicAnd, DsAndRtnB32, DsAndB32], [GlobalAtomicAndX2, FlatAtomicAndX2, DsAndRtnB64, DsAndB64]],
        AtomicOp::Or => [[GlobalAtomicOr, FlatAtomicOr, DsOrRtnB32, DsOrB32], [GlobalAtomicOrX2, FlatAtomicOrX2, DsOrRtnB64, DsOrB64]],
        AtomicOp::Xor => [[GlobalAtomicXor, FlatAtomicXor, DsXorRtnB32, DsXorB32], [GlobalAtomicXorX2, FlatAtomicXorX2, DsXorRtnB64, DsXorB64]],
        AtomicOp::MinS => [[GlobalAtomicSmin, FlatAtomicSmin, DsMinRtnI32, DsMinI32], [GlobalAtomicSminX2, FlatAtomicSminX2, DsMinRtnI64, DsMinI64]],
        AtomicOp::MinU => [[GlobalAtomicUmin, FlatAtomicUmin, DsMinRtnU32, DsMinU32], [GlobalAtomicUminX2, FlatAtomicUminX2, DsMinRtnU64, DsMinU64]],
        AtomicOp::MaxS => [[GlobalAtomicSmax, FlatAtomicSmax, DsMaxRtnI32, DsMaxI32], [GlobalAtomicSmaxX2, FlatAtomicSmaxX2, DsMaxRtnI64, DsMaxI64]],
        AtomicOp::MaxU => [[GlobalAtomicUmax, FlatAtomicUmax, DsMaxRtnU32, DsMaxU32], [GlobalAtomicUmaxX2, FlatAtomicUmaxX2, DsMaxRtnU64, DsMaxU64]],
        AtomicOp::Inc => [[GlobalAtomicInc, FlatAtomicInc, DsIncRtnU32, DsIncU32], [GlobalAtomicIncX2, FlatAtomicIncX2, DsIncRtnU64, DsIncU64]],
        AtomicOp::Dec => [[GlobalAtomicDec, FlatAtomicDec, DsDecRtnU32, DsDecU32], [GlobalAtomicDecX2, FlatAtomicDecX2, DsDecRtnU64, DsDecU64]],
        AtomicOp::Exchange => [[GlobalAtomicSwap, FlatAtomicSwap, DsWrxchgRtnB32, DsWrxchgRtnB32], [GlobalAtomicSwapX2, FlatAtomicSwapX2, DsWrxchgRtnB64, DsWrxchgRtnB64]],
        AtomicOp::CompareExchange => [[GlobalAtomicCmpswap, FlatAtomicCmpswap, DsCmpstRtnB32, DsCmpstB32], [GlobalAtomicCmpswapX2, FlatAtomicCmpswapX2, DsCmpstRtnB64, DsCmpstB64]],
    };
    let column = path as usize + usize::from(path == Path::Lds && !returns);
    matches!(path, Path::Global | Path::Flat | Path::Lds).then(|| rows[usize::from(bytes == 8)][column])
}

/// Every other compare-and-exchange takes the new value first.
pub fn takes_expected_first(opcode: Opcode) -> bool {
    matches!(opcode, DsCmpstB32 | DsCmpstRtnB32 | DsCmpstB64 | DsCmpstRtnB64)
}
