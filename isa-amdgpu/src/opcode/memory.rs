//! Vector memory opcodes.

macro_rules! memory_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Flat (Vgpr B32 = Address B64) {
            FlatLoadUbyte "flat_load_ubyte" [16] Load;
            FlatLoadSbyte "flat_load_sbyte" [17] Load;
            FlatLoadUshort "flat_load_ushort" [18] Load;
            FlatLoadSshort "flat_load_sshort" [19] Load;
            FlatLoadDword "flat_load_dword" [20] Load;
            FlatLoadUbyteD16 "flat_load_ubyte_d16" [32] Load ReadsResult;
            FlatLoadUbyteD16Hi "flat_load_ubyte_d16_hi" [33] Load ReadsResult;
            FlatLoadSbyteD16 "flat_load_sbyte_d16" [34] Load ReadsResult;
            FlatLoadSbyteD16Hi "flat_load_sbyte_d16_hi" [35] Load ReadsResult;
            FlatLoadShortD16 "flat_load_short_d16" [36] Load ReadsResult;
            FlatLoadShortD16Hi "flat_load_short_d16_hi" [37] Load ReadsResult;
        }
        Flat (Vgpr B64 = Address B64) {
            FlatLoadDwordx2 "flat_load_dwordx2" [21] Load;
        }
        Flat (Vgpr B96 = Address B64) {
            FlatLoadDwordx3 "flat_load_dwordx3" [22] Load;
        }
        Flat (Vgpr B128 = Address B64) {
            FlatLoadDwordx4 "flat_load_dwordx4" [23] Load;
        }
        Flat (= Address B64, Vgpr B32) {
            FlatStoreByte "flat_store_byte" [24] Store;
            FlatStoreByteD16Hi "flat_store_byte_d16_hi" [25] Store;
            FlatStoreShort "flat_store_short" [26] Store;
            FlatStoreShortD16Hi "flat_store_short_d16_hi" [27] Store;
            FlatStoreDword "flat_store_dword" [28] Store;
        }
        Flat (= Address B64, Vgpr B64) {
            FlatStoreDwordx2 "flat_store_dwordx2" [29] Store;
        }
        Flat (= Address B64, Vgpr B96) {
            FlatStoreDwordx3 "flat_store_dwordx3" [30] Store;
        }
        Flat (= Address B64, Vgpr B128) {
            FlatStoreDwordx4 "flat_store_dwordx4" [31] Store;
        }
        Flat (Returned B32 = Address B64, Vgpr B32) {
            FlatAtomicSwap "flat_atomic_swap" [64] Atomic;
            FlatAtomicAdd "flat_atomic_add" [66] Atomic;
            FlatAtomicSub "flat_atomic_sub" [67] Atomic;
            FlatAtomicSmin "flat_atomic_smin" [68] Atomic;
            FlatAtomicUmin "flat_atomic_umin" [69] Atomic;
            FlatAtomicSmax "flat_atomic_smax" [70] Atomic;
            FlatAtomicUmax "flat_atomic_umax" [71] Atomic;
            FlatAtomicAnd "flat_atomic_and" [72] Atomic;
            FlatAtomicOr "flat_atomic_or" [73] Atomic;
            FlatAtomicXor "flat_atomic_xor" [74] Atomic;
            FlatAtomicInc "flat_atomic_inc" [75] Atomic;
            FlatAtomicDec "flat_atomic_dec" [76] Atomic;
        }
        Flat (Returned B32 = Address B64, Vgpr B64) {
            FlatAtomicCmpswap "flat_atomic_cmpswap" [65] Atomic;
        }
        Flat (Returned B64 = Address B64, Vgpr B64) {
            FlatAtomicSwapX2 "flat_atomic_swap_x2" [96] Atomic;
            FlatAtomicAddX2 "flat_atomic_add_x2" [98] Atomic;
            FlatAtomicSubX2 "flat_atomic_sub_x2" [99] Atomic;
            FlatAtomicSminX2 "flat_atomic_smin_x2" [100] Atomic;
            FlatAtomicUminX2 "flat_atomic_umin_x2" [101] Atomic;
            FlatAtomicSmaxX2 "flat_atomic_smax_x2" [102] Atomic;
            FlatAtomicUmaxX2 "flat_atomic_umax_x2" [103] Atomic;
            FlatAtomicAndX2 "flat_atomic_and_x2" [104] Atomic;
            FlatAtomicOrX2 "flat_atomic_or_x2" [105] Atomic;
            FlatAtomicXorX2 "flat_atomic_xor_x2" [106] Atomic;
            FlatAtomicIncX2 "flat_atomic_inc_x2" [107] Atomic;
            FlatAtomicDecX2 "flat_atomic_dec_x2" [108] Atomic;
        }
        Flat (Returned B64 = Address B64, Vgpr B128) {
            FlatAtomicCmpswapX2 "flat_atomic_cmpswap_x2" [97] Atomic;
        }
        Global (Vgpr B32 = Address B64, Base B64) {
            GlobalLoadUbyte "global_load_ubyte" [16] Load;
            GlobalLoadSbyte "global_load_sbyte" [17] Load;
            GlobalLoadUshort "global_load_ushort" [18] Load;
            GlobalLoadSshort "global_load_sshort" [19] Load;
            GlobalLoadDword "global_load_dword" [20] Load;
            GlobalLoadUbyteD16 "global_load_ubyte_d16" [32] Load ReadsResult;
            GlobalLoadUbyteD16Hi "global_load_ubyte_d16_hi" [33] Load ReadsResult;
            GlobalLoadSbyteD16 "global_load_sbyte_d16" [34] Load ReadsResult;
            GlobalLoadSbyteD16Hi "global_load_sbyte_d16_hi" [35] Load ReadsResult;
            GlobalLoadShortD16 "global_load_short_d16" [36] Load ReadsResult;
            GlobalLoadShortD16Hi "global_load_short_d16_hi" [37] Load ReadsResult;
        }
        Global (Vgpr B64 = Address B64, Base B64) {
            GlobalLoadDwordx2 "global_load_dwordx2" [21] Load;
        }
        Global (Vgpr B96 = Address B64, Base B64) {
            GlobalLoadDwordx3 "global_load_dwordx3" [22] Load;
        }
        Global (Vgpr B128 = Address B64, Base B64) {
            GlobalLoadDwordx4 "global_load_dwordx4" [23] Load;
        }
        Global (= Address B64, Vgpr B32, Base B64) {
            GlobalStoreByte "global_store_byte" [24] Store;
            GlobalStoreByteD16Hi "global_store_byte_d16_hi" [25] Store;
            GlobalStoreShort "global_store_short" [26] Store;
            GlobalStoreShortD16Hi "global_store_short_d16_hi" [27] Store;
            GlobalStoreDword "global_store_dword" [28] Store;
        }
        Global (= Address B64, Vgpr B64, Base B64) {
            GlobalStoreDwordx2 "global_store_dwordx2" [29] Store;
        }
        Global (= Address B64, Vgpr B96, Base B64) {
            GlobalStoreDwordx3 "global_store_dwordx3" [30] Store;
        }
        Global (= Address B64, Vgpr B128, Base B64) {
            GlobalStoreDwordx4 "global_store_dwordx4" [31] Store;
        }
        Global (Returned B32 = Address B64, Vgpr B32, Base B64) {
            GlobalAtomicSwap "global_atomic_swap" [64] Atomic;
            GlobalAtomicAdd "global_atomic_add" [66] Atomic;
            GlobalAtomicSub "global_atomic_sub" [67] Atomic;
            GlobalAtomicSmin "global_atomic_smin" [68] Atomic;
            GlobalAtomicUmin "global_atomic_umin" [69] Atomic;
            GlobalAtomicSmax "global_atomic_smax" [70] Atomic;
            GlobalAtomicUmax "global_atomic_umax" [71] Atomic;
            GlobalAtomicAnd "global_atomic_and" [72] Atomic;
            GlobalAtomicOr "global_atomic_or" [73] Atomic;
            GlobalAtomicXor "global_atomic_xor" [74] Atomic;
            GlobalAtomicInc "global_atomic_inc" [75] Atomic;
            GlobalAtomicDec "global_atomic_dec" [76] Atomic;
        }
        Global (Returned B32 = Address B64, Vgpr B64, Base B64) {
            GlobalAtomicCmpswap "global_atomic_cmpswap" [65] Atomic;
        }
        Global (Returned B64 = Address B64, Vgpr B64, Base B64) {
            GlobalAtomicSwapX2 "global_atomic_swap_x2" [96] Atomic;
            GlobalAtomicAddX2 "global_atomic_add_x2" [98] Atomic;
            GlobalAtomicSubX2 "global_atomic_sub_x2" [99] Atomic;
            GlobalAtomicSminX2 "global_atomic_smin_x2" [100] Atomic;
            GlobalAtomicUminX2 "global_atomic_umin_x2" [101] Atomic;
            GlobalAtomicSmaxX2 "global_atomic_smax_x2" [102] Atomic;
            GlobalAtomicUmaxX2 "global_atomic_umax_x2" [103] Atomic;
            GlobalAtomicAndX2 "global_atomic_and_x2" [104] Atomic;
            GlobalAtomicOrX2 "global_atomic_or_x2" [105] Atomic;
            GlobalAtomicXorX2 "global_atomic_xor_x2" [106] Atomic;
            GlobalAtomicIncX2 "global_atomic_inc_x2" [107] Atomic;
            GlobalAtomicDecX2 "global_atomic_dec_x2" [108] Atomic;
        }
        Global (Returned B64 = Address B64, Vgpr B128, Base B64) {
            GlobalAtomicCmpswapX2 "global_atomic_cmpswap_x2" [97] Atomic;
        }
        Scratch (Vgpr B32 = Address B32, Base B32) {
            ScratchLoadUbyte "scratch_load_ubyte" [16] Load;
            ScratchLoadSbyte "scratch_load_sbyte" [17] Load;
            ScratchLoadUshort "scratch_load_ushort" [18] Load;
            ScratchLoadSshort "scratch_load_sshort" [19] Load;
            ScratchLoadDword "scratch_load_dword" [20] Load;
            ScratchLoadUbyteD16 "scratch_load_ubyte_d16" [32] Load ReadsResult;
            ScratchLoadUbyteD16Hi "scratch_load_ubyte_d16_hi" [33] Load ReadsResult;
            ScratchLoadSbyteD16 "scratch_load_sbyte_d16" [34] Load ReadsResult;
            ScratchLoadSbyteD16Hi "scratch_load_sbyte_d16_hi" [35] Load ReadsResult;
            ScratchLoadShortD16 "scratch_load_short_d16" [36] Load ReadsResult;
            ScratchLoadShortD16Hi "scratch_load_short_d16_hi" [37] Load ReadsResult;
        }
        Scratch (Vgpr B64 = Address B32, Base B32) {
            ScratchLoadDwordx2 "scratch_load_dwordx2" [21] Load;
        }
        Scratch (Vgpr B96 = Address B32, Base B32) {
            ScratchLoadDwordx3 "scratch_load_dwordx3" [22] Load;
        }
        Scratch (Vgpr B128 = Address B32, Base B32) {
            ScratchLoadDwordx4 "scratch_load_dwordx4" [23] Load;
        }
        Scratch (= Address B32, Vgpr B32, Base B32) {
            ScratchStoreByte "scratch_store_byte" [24] Store;
            ScratchStoreByteD16Hi "scratch_store_byte_d16_hi" [25] Store;
            ScratchStoreShort "scratch_store_short" [26] Store;
            ScratchStoreShortD16Hi "scratch_store_short_d16_hi" [27] Store;
            ScratchStoreDword "scratch_store_dword" [28] Store;
        }
        Scratch (= Address B32, Vgpr B64, Base B32) {
            ScratchStoreDwordx2 "scratch_store_dwordx2" [29] Store;
        }
        Scratch (= Address B32, Vgpr B96, Base B32) {
            ScratchStoreDwordx3 "scratch_store_dwordx3" [30] Store;
        }
        Scratch (= Address B32, Vgpr B128, Base B32) {
            ScratchStoreDwordx4 "scratch_store_dwordx4" [31] Store;
        }
        Buffer (Vgpr B32 = Address B32, Base B128, Offset B32) {
            BufferLoadUbyte "buffer_load_ubyte" [16] Load;
            BufferLoadSbyte "buffer_load_sbyte" [17] Load;
            BufferLoadUshort "buffer_load_ushort" [18] Load;
            BufferLoadSshort "buffer_load_sshort" [19] Load;
            BufferLoadDword "buffer_load_dword" [20] Load;
            BufferLoadUbyteD16 "buffer_load_ubyte_d16" [32] Load ReadsResult;
            BufferLoadUbyteD16Hi "buffer_load_ubyte_d16_hi" [33] Load ReadsResult;
            BufferLoadSbyteD16 "buffer_load_sbyte_d16" [34] Load ReadsResult;
            BufferLoadSbyteD16Hi "buffer_load_sbyte_d16_hi" [35] Load ReadsResult;
            BufferLoadShortD16 "buffer_load_short_d16" [36] Load ReadsResult;
            BufferLoadShortD16Hi "buffer_load_short_d16_hi" [37] Load ReadsResult;
        }
        Buffer (Vgpr B64 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx2 "buffer_load_dwordx2" [21] Load;
        }
        Buffer (Vgpr B96 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx3 "buffer_load_dwordx3" [22] Load;
        }
        Buffer (Vgpr B128 = Address B32, Base B128, Offset B32) {
            BufferLoadDwordx4 "buffer_load_dwordx4" [23] Load;
        }
        Buffer (= Vgpr B32, Address B32, Base B128, Offset B32) {
            BufferStoreByte "buffer_store_byte" [24] Store;
            BufferStoreByteD16Hi "buffer_store_byte_d16_hi" [25] Store;
            BufferStoreShort "buffer_store_short" [26] Store;
            BufferStoreShortD16Hi "buffer_store_short_d16_hi" [27] Store;
            BufferStoreDword "buffer_store_dword" [28] Store;
        }
        Buffer (= Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx2 "buffer_store_dwordx2" [29] Store;
        }
        Buffer (= Vgpr B96, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx3 "buffer_store_dwordx3" [30] Store;
        }
        Buffer (= Vgpr B128, Address B32, Base B128, Offset B32) {
            BufferStoreDwordx4 "buffer_store_dwordx4" [31] Store;
        }
        Buffer (Returned B32 = Vgpr B32, Address B32, Base B128, Offset B32) {
            BufferAtomicSwap "buffer_atomic_swap" [64] Atomic;
            BufferAtomicAdd "buffer_atomic_add" [66] Atomic;
            BufferAtomicSub "buffer_atomic_sub" [67] Atomic;
            BufferAtomicSmin "buffer_atomic_smin" [68] Atomic;
            BufferAtomicUmin "buffer_atomic_umin" [69] Atomic;
            BufferAtomicSmax "buffer_atomic_smax" [70] Atomic;
            BufferAtomicUmax "buffer_atomic_umax" [71] Atomic;
            BufferAtomicAnd "buffer_atomic_and" [72] Atomic;
            BufferAtomicOr "buffer_atomic_or" [73] Atomic;
            BufferAtomicXor "buffer_atomic_xor" [74] Atomic;
            BufferAtomicInc "buffer_atomic_inc" [75] Atomic;
            BufferAtomicDec "buffer_atomic_dec" [76] Atomic;
        }
        Buffer (Returned B32 = Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferAtomicCmpswap "buffer_atomic_cmpswap" [65] Atomic;
        }
        Buffer (Returned B64 = Vgpr B64, Address B32, Base B128, Offset B32) {
            BufferAtomicSwapX2 "buffer_atomic_swap_x2" [96] Atomic;
            BufferAtomicAddX2 "buffer_atomic_add_x2" [98] Atomic;
            BufferAtomicSubX2 "buffer_atomic_sub_x2" [99] Atomic;
            BufferAtomicSminX2 "buffer_atomic_smin_x2" [100] Atomic;
            BufferAtomicUminX2 "buffer_atomic_umin_x2" [101] Atomic;
            BufferAtomicSmaxX2 "buffer_atomic_smax_x2" [102] Atomic;
            BufferAtomicUmaxX2 "buffer_atomic_umax_x2" [103] Atomic;
            BufferAtomicAndX2 "buffer_atomic_and_x2" [104] Atomic;
            BufferAtomicOrX2 "buffer_atomic_or_x2" [105] Atomic;
            BufferAtomicXorX2 "buffer_atomic_xor_x2" [106] Atomic;
            BufferAtomicIncX2 "buffer_atomic_inc_x2" [107] Atomic;
            BufferAtomicDecX2 "buffer_atomic_dec_x2" [108] Atomic;
        }
        Buffer (Returned B64 = Vgpr B128, Address B32, Base B128, Offset B32) {
            BufferAtomicCmpswapX2 "buffer_atomic_cmpswap_x2" [97] Atomic;
        }
        Buffer (=) {
            BufferWbinvl1 "buffer_wbinvl1" [62] SideEffects;
            BufferWbinvl1Vol "buffer_wbinvl1_vol" [63] SideEffects;
        }
    } };
}
