//! Vector memory opcodes.

macro_rules! memory_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Flat (Vgpr B32 = Address B64) {
            FlatLoadUbyte "flat_load_ubyte" [16, 16, 8, 16 "flat_load_u8", 16] Load;
            FlatLoadSbyte "flat_load_sbyte" [17, 17, 9, 17 "flat_load_i8", 17] Load;
            FlatLoadUshort "flat_load_ushort" [18, 18, 10, 18 "flat_load_u16", 18] Load;
            FlatLoadSshort "flat_load_sshort" [19, 19, 11, 19 "flat_load_i16", 19] Load;
            FlatLoadDword "flat_load_dword" [20, 20, 12, 20 "flat_load_b32", 20] Load;
            FlatLoadUbyteD16 "flat_load_ubyte_d16" [_, 32, 32, 30 "flat_load_d16_u8", 30] Load ReadsResult;
            FlatLoadUbyteD16Hi "flat_load_ubyte_d16_hi" [_, 33, 33, 33 "flat_load_d16_hi_u8", 33] Load ReadsResult;
            FlatLoadSbyteD16 "flat_load_sbyte_d16" [_, 34, 34, 31 "flat_load_d16_i8", 31] Load ReadsResult;
            FlatLoadSbyteD16Hi "flat_load_sbyte_d16_hi" [_, 35, 35, 34 "flat_load_d16_hi_i8", 34] Load ReadsResult;
            FlatLoadShortD16 "flat_load_short_d16" [_, 36, 36, 32 "flat_load_d16_b16", 32] Load ReadsResult;
            FlatLoadShortD16Hi "flat_load_short_d16_hi" [_, 37, 37, 35 "flat_load_d16_hi_b16", 35] Load ReadsResult;
        }
        Flat (Vgpr B64 = Address B64) {
            FlatLoadDwordx2 "flat_load_dwordx2" [21, 21, 13, 21 "flat_load_b64", 21] Load;
        }
        Flat (Vgpr B96 = Address B64) {
            FlatLoadDwordx3 "flat_load_dwordx3" [22, 22, 15, 22 "flat_load_b96", 22] Load;
        }
        Flat (Vgpr B128 = Address B64) {
            FlatLoadDwordx4 "flat_load_dwordx4" [23, 23, 14, 23 "flat_load_b128", 23] Load;
        }
        Flat (= Address B64, Vgpr B32) {
            FlatStoreByte "flat_store_byte" [24, 24, 24, 24 "flat_store_b8", 24] Store;
            FlatStoreByteD16Hi "flat_store_byte_d16_hi" [_, 25, 25, 36 "flat_store_d16_hi_b8", 36] Store;
            FlatStoreShort "flat_store_short" [26, 26, 26, 25 "flat_store_b16", 25] Store;
            FlatStoreShortD16Hi "flat_store_short_d16_hi" [_, 27, 27, 37 "flat_store_d16_hi_b16", 37] Store;
            FlatStoreDword "flat_store_dword" [28, 28, 28, 26 "flat_store_b32", 26] Store;
        }
        Flat (= Address B64, Vgpr B64) {
            FlatStoreDwordx2 "flat_store_dwordx2" [29, 29, 29, 27 "flat_store_b64", 27] Store;
        }
        Flat (= Address B64, Vgpr B96) {
            FlatStoreDwordx3 "flat_store_dwordx3" [30, 30, 31, 28 "flat_store_b96", 28] Store;
        }
        Flat (= Address B64, Vgpr B128) {
            FlatStoreDwordx4 "flat_store_dwordx4" [31, 31, 30, 29 "flat_store_b128", 29] Store;
        }
        Flat (Returned B32 = Address B64, Vgpr B32) {
            FlatAtomicSwap "flat_atomic_swap" [64, 64, 48, 51 "flat_atomic_swap_b32", 51] Atomic;
            FlatAtomicAdd "flat_atomic_add" [66, 66, 50, 53 "flat_atomic_add_u32", 53] Atomic;
            FlatAtomicSub "flat_atomic_sub" [67, 67, 51, 54 "flat_atomic_sub_u32", 54] Atomic;
            FlatAtomicSmin "flat_atomic_smin" [68, 68, 53, 56 "flat_atomic_min_i32", 56] Atomic;
            FlatAtomicUmin "flat_atomic_umin" [69, 69, 54, 57 "flat_atomic_min_u32", 57] Atomic;
            FlatAtomicSmax "flat_atomic_smax" [70, 70, 55, 58 "flat_atomic_max_i32", 58] Atomic;
            FlatAtomicUmax "flat_atomic_umax" [71, 71, 56, 59 "flat_atomic_max_u32", 59] Atomic;
            FlatAtomicAnd "flat_atomic_and" [72, 72, 57, 60 "flat_atomic_and_b32", 60] Atomic;
            FlatAtomicOr "flat_atomic_or" [73, 73, 58, 61 "flat_atomic_or_b32", 61] Atomic;
            FlatAtomicXor "flat_atomic_xor" [74, 74, 59, 62 "flat_atomic_xor_b32", 62] Atomic;
            FlatAtomicInc "flat_atomic_inc" [75, 75, 60, 63 "flat_atomic_inc_u32", 63] Atomic;
            FlatAtomicDec "flat_atomic_dec" [76, 76, 61, 64 "flat_atomic_dec_u32", 64] Atomic;
            FlatAtomicAddF32 "flat_atomic_add_f32" if FlatAtomicAddF32 [_, 77, _, 86, 86] Atomic;
            FlatAtomicPkAddF16 "flat_atomic_pk_add_f16" if AtomicAddPk16 [_, 78, _, _, 89] Atomic;
            FlatAtomicPkAddBf16 "flat_atomic_pk_add_bf16" if AtomicAddPk16 [_, 82, _, _, 90] Atomic;
            FlatAtomicFmin "flat_atomic_fmin" [_, _, 63, 81 "flat_atomic_min_f32", 81 "flat_atomic_min_num_f32"] Atomic;
            FlatAtomicFmax "flat_atomic_fmax" [_, _, 64, 82 "flat_atomic_max_f32", 82 "flat_atomic_max_num_f32"] Atomic;
        }
        Flat (Returned B32 = Address B64, Vgpr B64) {
            FlatAtomicCmpswap "flat_atomic_cmpswap" [65, 65, 49, 52 "flat_atomic_cmpswap_b32", 52] Atomic;
        }
        Flat (Returned B64 = Address B64, Vgpr B64) {
            FlatAtomicSwapX2 "flat_atomic_swap_x2" [96, 96, 80, 65 "flat_atomic_swap_b64", 65] Atomic;
            FlatAtomicAddX2 "flat_atomic_add_x2" [98, 98, 82, 67 "flat_atomic_add_u64", 67] Atomic;
            FlatAtomicSubX2 "flat_atomic_sub_x2" [99, 99, 83, 68 "flat_atomic_sub_u64", 68] Atomic;
            FlatAtomicSminX2 "flat_atomic_smin_x2" [100, 100, 85, 69 "flat_atomic_min_i64", 69] Atomic;
            FlatAtomicUminX2 "flat_atomic_umin_x2" [101, 101, 86, 70 "flat_atomic_min_u64", 70] Atomic;
            FlatAtomicSmaxX2 "flat_atomic_smax_x2" [102, 102, 87, 71 "flat_atomic_max_i64", 71] Atomic;
            FlatAtomicUmaxX2 "flat_atomic_umax_x2" [103, 103, 88, 72 "flat_atomic_max_u64", 72] Atomic;
            FlatAtomicAndX2 "flat_atomic_and_x2" [104, 104, 89, 73 "flat_atomic_and_b64", 73] Atomic;
            FlatAtomicOrX2 "flat_atomic_or_x2" [105, 105, 90, 74 "flat_atomic_or_b64", 74] Atomic;
            FlatAtomicXorX2 "flat_atomic_xor_x2" [106, 106, 91, 75 "flat_atomic_xor_b64", 75] Atomic;
            FlatAtomicIncX2 "flat_atomic_inc_x2" [107, 107, 92, 76 "flat_atomic_inc_u64", 76] Atomic;
            FlatAtomicDecX2 "flat_atomic_dec_x2" [108, 108, 93, 77 "flat_atomic_dec_u64", 77] Atomic;
            FlatAtomicAddF64 "flat_atomic_add_f64" if Cdna2Insts [_, 79, _, _, _] Atomic;
            FlatAtomicMinF64 "flat_atomic_min_f64" if AtomicMinMaxF64 [_, 80, 95 "flat_atomic_fmin_x2", _, _] Atomic;
            FlatAtomicMaxF64 "flat_atomic_max_f64" if AtomicMinMaxF64 [_, 81, 96 "flat_atomic_fmax_x2", _, _] Atomic;
        }
        Flat (Returned B64 = Address B64, Vgpr B128) {
            FlatAtomicCmpswapX2 "flat_atomic_cmpswap_x2" [97, 97, 81, 66 "flat_atomic_cmpswap_b64", 66] Atomic;
        }
        Global (Vgpr B32 = Address B64, Base B64) {
            GlobalLoadUbyte "global_load_ubyte" [_, 16, 8, 16 "global_load_u8", 16] Load;
            GlobalLoadSbyte "global_load_sbyte" [_, 17, 9, 17 "global_load_i8", 17] Load;
            GlobalLoadUshort "global_load_ushort" [_, 18, 10, 18 "global_load_u16", 18] Load;
            GlobalLoadSshort "global_load_sshort" [_, 19, 11, 19 "global_load_i16", 19] Load;
            GlobalLoadDword "global_load_dword" [_, 20, 12, 20 "global_load_b32", 20] Load;
            GlobalLoadUbyteD16 "global_load_ubyte_d16" [_, 32, 32, 30 "global_load_d16_u8", 30] Load ReadsResult;
            GlobalLoadUbyteD16Hi "global_load_ubyte_d16_hi"
                [_, 33, 33, 33 "global_load_d16_hi_u8", 33] Load ReadsResult;
            GlobalLoadSbyteD16 "global_load_sbyte_d16" [_, 34, 34, 31 "global_load_d16_i8", 31] Load ReadsResult;
            GlobalLoadSbyteD16Hi "global_load_sbyte_d16_hi"
                [_, 35, 35, 34 "global_load_d16_hi_i8", 34] Load ReadsResult;
            GlobalLoadShortD16 "global_load_short_d16" [_, 36, 36, 32 "global_load_d16_b16", 32] Load ReadsResult;
            GlobalLoadShortD16Hi "global_load_short_d16_hi"
                [_, 37, 37, 35 "global_load_d16_hi_b16", 35] Load ReadsResult;
        }
        Global (Vgpr B64 = Address B64, Base B64) {
            GlobalLoadDwordx2 "global_load_dwordx2" [_, 21, 13, 21 "global_load_b64", 21] Load;
        }
        Global (Vgpr B96 = Address B64, Base B64) {
            GlobalLoadDwordx3 "global_load_dwordx3" [_, 22, 15, 22 "global_load_b96", 22] Load;
        }
        Global (Vgpr B128 = Address B64, Base B64) {
            GlobalLoadDwordx4 "global_load_dwordx4" [_, 23, 14, 23 "global_load_b128", 23] Load;
        }
        Global (= Address B64, Vgpr B32, Base B64) {
            GlobalStoreByte "global_store_byte" [_, 24, 24, 24 "global_store_b8", 24] Store;
            GlobalStoreByteD16Hi "global_store_byte_d16_hi" [_, 25, 25, 36 "global_store_d16_hi_b8", 36] Store;
            GlobalStoreShort "global_store_short" [_, 26, 26, 25 "global_store_b16", 25] Store;
            GlobalStoreShortD16Hi "global_store_short_d16_hi" [_, 27, 27, 37 "global_store_d16_hi_b16", 37] Store;
            GlobalStoreDword "global_store_dword" [_, 28, 28, 26 "global_store_b32", 26] Store;
        }
        Global (= Address B64, Vgpr B64, Base B64) {
            GlobalStoreDwordx2 "global_store_dwordx2" [_, 29, 29, 27 "global_store_b64", 27] Store;
        }
        Global (= Address B64, Vgpr B96, Base B64) {
            GlobalStoreDwordx3 "global_store_dwordx3" [_, 30, 31, 28 "global_store_b96", 28] Store;
        }
        Global (= Address B64, Vgpr B128, Base B64) {
            GlobalStoreDwordx4 "global_store_dwordx4" [_, 31, 30, 29 "global_store_b128", 29] Store;
        }
        Global (Returned B32 = Address B64, Vgpr B32, Base B64) {
            GlobalAtomicSwap "global_atomic_swap" [_, 64, 48, 51 "global_atomic_swap_b32", 51] Atomic;
            GlobalAtomicAdd "global_atomic_add" [_, 66, 50, 53 "global_atomic_add_u32", 53] Atomic;
            GlobalAtomicSub "global_atomic_sub" [_, 67, 51, 54 "global_atomic_sub_u32", 54] Atomic;
            GlobalAtomicSmin "global_atomic_smin" [_, 68, 53, 56 "global_atomic_min_i32", 56] Atomic;
            GlobalAtomicUmin "global_atomic_umin" [_, 69, 54, 57 "global_atomic_min_u32", 57] Atomic;
            GlobalAtomicSmax "global_atomic_smax" [_, 70, 55, 58 "global_atomic_max_i32", 58] Atomic;
            GlobalAtomicUmax "global_atomic_umax" [_, 71, 56, 59 "global_atomic_max_u32", 59] Atomic;
            GlobalAtomicAnd "global_atomic_and" [_, 72, 57, 60 "global_atomic_and_b32", 60] Atomic;
            GlobalAtomicOr "global_atomic_or" [_, 73, 58, 61 "global_atomic_or_b32", 61] Atomic;
            GlobalAtomicXor "global_atomic_xor" [_, 74, 59, 62 "global_atomic_xor_b32", 62] Atomic;
            GlobalAtomicInc "global_atomic_inc" [_, 75, 60, 63 "global_atomic_inc_u32", 63] Atomic;
            GlobalAtomicDec "global_atomic_dec" [_, 76, 61, 64 "global_atomic_dec_u32", 64] Atomic;
            GlobalAtomicAddF32 "global_atomic_add_f32" if GlobalAtomicAddF32 [_, 77, _, 86, 86] Atomic;
            GlobalAtomicPkAddF16 "global_atomic_pk_add_f16" if GlobalAtomicAddPkF16 [_, 78, _, _, 89] Atomic;
            GlobalAtomicPkAddBf16 "global_atomic_pk_add_bf16" if AtomicAddPk16 [_, 82, _, _, 90] Atomic;
            GlobalAtomicFmin "global_atomic_fmin"
                [_, _, 63, 81 "global_atomic_min_f32", 81 "global_atomic_min_num_f32"] Atomic;
            GlobalAtomicFmax "global_atomic_fmax"
                [_, _, 64, 82 "global_atomic_max_f32", 82 "global_atomic_max_num_f32"] Atomic;
        }
        Global (Returned B32 = Address B64, Vgpr B64, Base B64) {
            GlobalAtomicCmpswap "global_atomic_cmpswap" [_, 65, 49, 52 "global_atomic_cmpswap_b32", 52] Atomic;
        }
        Global (Returned B64 = Address B64, Vgpr B64, Base B64) {
            GlobalAtomicSwapX2 "global_atomic_swap_x2" [_, 96, 80, 65 "global_atomic_swap_b64", 65] Atomic;
            GlobalAtomicAddX2 "global_atomic_add_x2" [_, 98, 82, 67 "global_atomic_add_u64", 67] Atomic;
            GlobalAtomicSubX2 "global_atomic_sub_x2" [_, 99, 83, 68 "global_atomic_sub_u64", 68] Atomic;
            GlobalAtomicSminX2 "global_atomic_smin_x2" [_, 100, 85, 69 "global_atomic_min_i64", 69] Atomic;
            GlobalAtomicUminX2 "global_atomic_umin_x2" [_, 101, 86, 70 "global_atomic_min_u64", 70] Atomic;
            GlobalAtomicSmaxX2 "global_atomic_smax_x2" [_, 102, 87, 71 "global_atomic_max_i64", 71] Atomic;
            GlobalAtomicUmaxX2 "global_atomic_umax_x2" [_, 103, 88, 72 "global_atomic_max_u64", 72] Atomic;
            GlobalAtomicAndX2 "global_atomic_and_x2" [_, 104, 89, 73 "global_atomic_and_b64", 73] Atomic;
            GlobalAtomicOrX2 "global_atomic_or_x2" [_, 105, 90, 74 "global_atomic_or_b64", 74] Atomic;
            GlobalAtomicXorX2 "global_atomic_xor_x2" [_, 106, 91, 75 "global_atomic_xor_b64", 75] Atomic;
            GlobalAtomicIncX2 "global_atomic_inc_x2" [_, 107, 92, 76 "global_atomic_inc_u64", 76] Atomic;
            GlobalAtomicDecX2 "global_atomic_dec_x2" [_, 108, 93, 77 "global_atomic_dec_u64", 77] Atomic;
            GlobalAtomicAddF64 "global_atomic_add_f64" if Cdna2Insts [_, 79, _, _, _] Atomic;
            GlobalAtomicMinF64 "global_atomic_min_f64" if AtomicMinMaxF64
                [_, 80, 95 "global_atomic_fmin_x2", _, _] Atomic;
            GlobalAtomicMaxF64 "global_atomic_max_f64" if AtomicMinMaxF64
                [_, 81, 96 "global_atomic_fmax_x2", _, _] Atomic;
        }
        Global (Returned B64 = Address B64, Vgpr B128, Base B64) {
            GlobalAtomicCmpswapX2 "global_atomic_cmpswap_x2" [_, 97, 81, 66 "global_atomic_cmpswap_b64", 66] Atomic;
        }
        Global (=) {
            GlobalInv "global_inv" [_, _, _, _, 43] Scoped SideEffects;
            GlobalWb "global_wb" [_, _, _, _, 44] Scoped SideEffects;
            GlobalWbinv "global_wbinv" [_, _, _, _, 79] Scoped SideEffects;
        }
        Scratch (Vgpr B32 = Address B32, Base B32) {
            ScratchLoadUbyte "scratch_load_ubyte" [_, 16, 8, 16 "scratch_load_u8", 16] Load;
            ScratchLoadSbyte "scratch_load_sbyte" [_, 17, 9, 17 "scratch_load_i8", 17] Load;
            ScratchLoadUshort "scratch_load_ushort" [_, 18, 10, 18 "scratch_load_u16", 18] Load;
            ScratchLoadSshort "scratch_load_sshort" [_, 19, 11, 19 "scratch_load_i16", 19] Load;
            ScratchLoadDword "scratch_load_dword" [_, 20, 12, 20 "scratch_load_b32", 20] Load;
            ScratchLoadUbyteD16 "scratch_load_ubyte_d16" [_, 32, 32, 30 "scratch_load_d16_u8", 30] Load ReadsResult;
            ScratchLoadUbyteD16Hi "scratch_load_ubyte_d16_hi"
                [_, 33, 33, 33 "scratch_load_d16_hi_u8", 33] Load ReadsResult;
            ScratchLoadSbyteD16 "scratch_load_sbyte_d16" [_, 34, 34, 31 "scratch_load_d16_i8", 31] Load ReadsResult;
            ScratchLoadSbyteD16Hi "scratch_load_sbyte_d16_hi"
                [_, 35, 35, 34 "scratch_load_d16_hi_i8", 34] Load ReadsResult;
            ScratchLoadShortD16 "scratch_load_short_d16" [_, 36, 36, 32 "scratch_load_d16_b16", 32] Load ReadsResult;
            ScratchLoadShortD16Hi "scratch_load_short_d16_hi"
                [_, 37, 37, 35 "scratch_load_d16_hi_b16", 35] Load ReadsResult;
        }
        Scratch (Vgpr B64 = Address B32, Base B32) {
            ScratchLoadDwordx2 "scratch_load_dwordx2" [_, 21, 13, 21 "scratch_load_b64", 21] Load;
        }
        Scratch (Vgpr B96 = Address B32, Base B32) {
            ScratchLoadDwordx3 "scratch_load_dwordx3" [_, 22, 15, 22 "scratch_load_b96", 22] Load;
        }
        Scratch (Vgpr B128 = Address B32, Base B32) {
            ScratchLoadDwordx4 "scratch_load_dwordx4" [_, 23, 14, 23 "scratch_load_b128", 23] Load;
        }
        Scratch (= Address B32, Vgpr B32, Base B32) {
            ScratchStoreByte "scratch_store_byte" [_, 24, 24, 24 "scratch_store_b8", 24] Store;
            ScratchStoreByteD16Hi "scratch_store_byte_d16_hi" [_, 25, 25, 36 "scratch_store_d16_hi_b8", 36] Store;
            ScratchStoreShort "scratch_store_short" [_, 26, 26, 25 "scratch_store_b16", 25] Store;
            ScratchStoreShortD16Hi "scratch_store_short_d16_hi" [_, 27, 27, 37 "scratch_store_d16_hi_b16", 37] Store;
            ScratchStoreDword "scratch_store_dword" [_, 28, 28, 26 "scratch_store_b32", 26] Store;
        }
        Scratch (= Address B32, Vgpr B64, Base B32) {
            ScratchStoreDwordx2 "scratch_store_dwordx2" [_, 29, 29, 27 "scratch_store_b64", 27] Store;
        }
        Scratch (= Address B32, Vgpr B96, Base B32) {
            ScratchStoreDwordx3 "scratch_store_dwordx3" [_, 30, 31, 28 "scratch_store_b96", 28] Store;
        }
        Scratch (= Address B32, Vgpr B128, Base B32) {
            ScratchStoreDwordx4 "scratch_store_dwordx4" [_, 31, 30, 29 "scratch_store_b128", 29] Store;
        }
        Buffer (Vgpr B32 = Address B32, Base B128, Offset B32) {
            BufferLoadUbyte "buffer_load_ubyte" [16, 16, 8, 16 "buffer_load_u8", 16] Load;
            BufferLoadSbyte "buffer_load_sbyte" [17, 17, 9, 17 "buffer_load_i8", 17] Load;
            BufferLoadUshort "buffer_load_ushort" [18, 18, 10, 18 "buffer_load_u16", 18] Load;
            BufferLoadSshort "buffer_load_sshort" [19, 19, 11, 19 "buffer_load_i16", 19] Load;
            BufferLoadDword "buffer_load_dword" [20, 20, 12, 20 "buffer_load_b32", 20] Load;
            BufferLoadUbyteD16 "buffer_load_ubyte_d16" [_, 32, 32, 30 "buffer_load_d16_u8", 30] Load ReadsResult;
            BufferLoadUbyteD16Hi "buffer_load_ubyte_d16_hi"
                [_, 33, 33, 33 "buffer_load_d16_hi_u8", 33] Load ReadsResult;
            BufferLoadSbyteD16 "buffer_load_sbyte_d16" [_, 34, 34, 31 "buffer_load_d16_i8", 31] Load ReadsResult;
            BufferLoadSbyteD16Hi "buffer_load_sbyte_d16_hi"
                [_, 35, 35, 34 "buffer_load_d16_hi_i8", 34] Load ReadsResult;
            BufferLoadShortD16 "buffer_load_short_d16" [_, 36, 36, 32 "buffer_load_d16_b16", 32] Load ReadsResult;
            BufferLoadShortD16Hi "buffer_load_short_d16_hi"
                [_, 37, 37, 35 "buffer_load_d16_hi_b16", 35] Load ReadsResult;
        }
        Buffer (Vgpr B64 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx2 "buffer_load_dwordx2" [21, 21, 13, 21 "buffer_load_b64", 21] Load;
        }
        Buffer (Vgpr B96 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx3 "buffer_load_dwordx3" [22, 22, 15, 22 "buffer_load_b96", 22] Load;
        }
        Buffer (Vgpr B128 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx4 "buffer_load_dwordx4" [23, 23, 14, 23 "buffer_load_b128", 23] Load;
        }
        Buffer (= Vgpr B32, Address B32, Base B128, Offset B32) {
            BufferStoreByte "buffer_store_byte" [24, 24, 24, 24 "buffer_store_b8", 24] Store;
            BufferStoreByteD16Hi "buffer_store_byte_d16_hi" [_, 25, 25, 36 "buffer_store_d16_hi_b8", 36] Store;
            BufferStoreShort "buffer_store_short" [26, 26, 26, 25 "buffer_store_b16", 25] Store;
            BufferStoreShortD16Hi "buffer_store_short_d16_hi" [_, 27, 27, 37 "buffer_store_d16_hi_b16", 37] Store;
            BufferStoreDword "buffer_store_dword" [28, 28, 28, 26 "buffer_store_b32", 26] Store;
        }
        Buffer (= Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx2 "buffer_store_dwordx2" [29, 29, 29, 27 "buffer_store_b64", 27] Store;
        }
        Buffer (= Vgpr B96, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx3 "buffer_store_dwordx3" [30, 30, 31, 28 "buffer_store_b96", 28] Store;
        }
        Buffer (= Vgpr B128, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx4 "buffer_store_dwordx4" [31, 31, 30, 29 "buffer_store_b128", 29] Store;
        }
        Buffer (Returned B32 = Vgpr B32, Address B32, Base B128, Offset B32) {
            BufferAtomicSwap "buffer_atomic_swap" [64, 64, 48, 51 "buffer_atomic_swap_b32", 51] Atomic;
            BufferAtomicAdd "buffer_atomic_add" [66, 66, 50, 53 "buffer_atomic_add_u32", 53] Atomic;
            BufferAtomicSub "buffer_atomic_sub" [67, 67, 51, 54 "buffer_atomic_sub_u32", 54] Atomic;
            BufferAtomicSmin "buffer_atomic_smin" [68, 68, 53, 56 "buffer_atomic_min_i32", 56] Atomic;
            BufferAtomicUmin "buffer_atomic_umin" [69, 69, 54, 57 "buffer_atomic_min_u32", 57] Atomic;
            BufferAtomicSmax "buffer_atomic_smax" [70, 70, 55, 58 "buffer_atomic_max_i32", 58] Atomic;
            BufferAtomicUmax "buffer_atomic_umax" [71, 71, 56, 59 "buffer_atomic_max_u32", 59] Atomic;
            BufferAtomicAnd "buffer_atomic_and" [72, 72, 57, 60 "buffer_atomic_and_b32", 60] Atomic;
            BufferAtomicOr "buffer_atomic_or" [73, 73, 58, 61 "buffer_atomic_or_b32", 61] Atomic;
            BufferAtomicXor "buffer_atomic_xor" [74, 74, 59, 62 "buffer_atomic_xor_b32", 62] Atomic;
            BufferAtomicInc "buffer_atomic_inc" [75, 75, 60, 63 "buffer_atomic_inc_u32", 63] Atomic;
            BufferAtomicDec "buffer_atomic_dec" [76, 76, 61, 64 "buffer_atomic_dec_u32", 64] Atomic;
        }
        Buffer (Returned B32 = Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferAtomicCmpswap "buffer_atomic_cmpswap" [65, 65, 49, 52 "buffer_atomic_cmpswap_b32", 52] Atomic;
        }
        Buffer (Returned B64 = Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferAtomicSwapX2 "buffer_atomic_swap_x2" [96, 96, 80, 65 "buffer_atomic_swap_b64", 65] Atomic;
            BufferAtomicAddX2 "buffer_atomic_add_x2" [98, 98, 82, 67 "buffer_atomic_add_u64", 67] Atomic;
            BufferAtomicSubX2 "buffer_atomic_sub_x2" [99, 99, 83, 68 "buffer_atomic_sub_u64", 68] Atomic;
            BufferAtomicSminX2 "buffer_atomic_smin_x2" [100, 100, 85, 69 "buffer_atomic_min_i64", 69] Atomic;
            BufferAtomicUminX2 "buffer_atomic_umin_x2" [101, 101, 86, 70 "buffer_atomic_min_u64", 70] Atomic;
            BufferAtomicSmaxX2 "buffer_atomic_smax_x2" [102, 102, 87, 71 "buffer_atomic_max_i64", 71] Atomic;
            BufferAtomicUmaxX2 "buffer_atomic_umax_x2" [103, 103, 88, 72 "buffer_atomic_max_u64", 72] Atomic;
            BufferAtomicAndX2 "buffer_atomic_and_x2" [104, 104, 89, 73 "buffer_atomic_and_b64", 73] Atomic;
            BufferAtomicOrX2 "buffer_atomic_or_x2" [105, 105, 90, 74 "buffer_atomic_or_b64", 74] Atomic;
            BufferAtomicXorX2 "buffer_atomic_xor_x2" [106, 106, 91, 75 "buffer_atomic_xor_b64", 75] Atomic;
            BufferAtomicIncX2 "buffer_atomic_inc_x2" [107, 107, 92, 76 "buffer_atomic_inc_u64", 76] Atomic;
            BufferAtomicDecX2 "buffer_atomic_dec_x2" [108, 108, 93, 77 "buffer_atomic_dec_u64", 77] Atomic;
        }
        Buffer (Returned B64 = Vgpr B128, Address B32, Base B128, Offset B32) {
            BufferAtomicCmpswapX2 "buffer_atomic_cmpswap_x2" [97, 97, 81, 66 "buffer_atomic_cmpswap_b64", 66] Atomic;
        }
        Buffer (=) {
            BufferWbinvl1 "buffer_wbinvl1" if InvalidateL1 [62, 62, _, _, _] SideEffects;
            BufferWbinvl1Vol "buffer_wbinvl1_vol" if InvalidateL1 [63, 63, _, _, _] SideEffects;
            BufferWbl2 "buffer_wbl2" if Cdna2Insts [_, 40, _, _, _] Scoped SideEffects;
            BufferInvl2 "buffer_invl2" if InvalidateL2 [_, 41, _, _, _] SideEffects;
            BufferInv "buffer_inv" if Cdna3Insts [_, 41, _, _, _] Scoped SideEffects;
            BufferGl0Inv "buffer_gl0_inv" [_, _, 113, 43, _] SideEffects;
            BufferGl1Inv "buffer_gl1_inv" [_, _, 114, 44, _] SideEffects;
        }
    } };
}
