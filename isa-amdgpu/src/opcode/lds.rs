//! LDS opcodes, and the lane permutes that use its crossbar.

macro_rules! lds_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Ds (= Address B32, Vgpr B32) {
            DsAddU32 "ds_add_u32" [0, 0, 0, 0, 0] Atomic;
            DsSubU32 "ds_sub_u32" [1, 1, 1, 1, 1] Atomic;
            DsRsubU32 "ds_rsub_u32" [2, 2, 2, 2, 2] Atomic;
            DsIncU32 "ds_inc_u32" [3, 3, 3, 3, 3] Atomic;
            DsDecU32 "ds_dec_u32" [4, 4, 4, 4, 4] Atomic;
            DsMinI32 "ds_min_i32" [5, 5, 5, 5, 5] Atomic;
            DsMaxI32 "ds_max_i32" [6, 6, 6, 6, 6] Atomic;
            DsMinU32 "ds_min_u32" [7, 7, 7, 7, 7] Atomic;
            DsMaxU32 "ds_max_u32" [8, 8, 8, 8, 8] Atomic;
            DsAndB32 "ds_and_b32" [9, 9, 9, 9, 9] Atomic;
            DsOrB32 "ds_or_b32" [10, 10, 10, 10, 10] Atomic;
            DsXorB32 "ds_xor_b32" [11, 11, 11, 11, 11] Atomic;
            DsWriteB32 "ds_write_b32" [13, 13, 13, 13 "ds_store_b32", 13] Store;
            DsMinF32 "ds_min_f32" [18, 18, 18, 18, 18 "ds_min_num_f32"] Atomic;
            DsMaxF32 "ds_max_f32" [19, 19, 19, 19, 19 "ds_max_num_f32"] Atomic;
            DsAddF32 "ds_add_f32" [21, 21, 21, 21, 21] Atomic;
            DsWriteB8 "ds_write_b8" [30, 30, 30, 30 "ds_store_b8", 30] Store;
            DsWriteB16 "ds_write_b16" [31, 31, 31, 31 "ds_store_b16", 31] Store;
            DsWriteB8D16Hi "ds_write_b8_d16_hi" [_, 84, 160, 160 "ds_store_b8_d16_hi", 160] Store;
            DsWriteB16D16Hi "ds_write_b16_d16_hi" [_, 85, 161, 161 "ds_store_b16_d16_hi", 161] Store;
            DsPkAddF16 "ds_pk_add_f16" if AtomicAddPk16 [_, 23, _, _, 154] Atomic;
            DsPkAddBf16 "ds_pk_add_bf16" if AtomicAddPk16 [_, 24, _, _, 155] Atomic;
        }
        Ds (= Address B32, Vgpr B32, Vgpr B32) {
            DsMskorB32 "ds_mskor_b32" [12, 12, 12, 12, 12] Atomic;
            DsWrite2B32 "ds_write2_b32" [14, 14, 14, 14 "ds_store_2addr_b32", 14] Store TwoAddresses;
            DsWrite2st64B32 "ds_write2st64_b32" [15, 15, 15, 15 "ds_store_2addr_stride64_b32", 15] Store TwoAddresses;
            DsCmpstB32 "ds_cmpst_b32" [16, 16, 16, _, _] Atomic;
            DsCmpstoreB32 "ds_cmpstore_b32" [_, _, _, 16, 16] Atomic;
        }
        Ds (Vgpr B32 = Address B32, Vgpr B32) {
            DsAddRtnU32 "ds_add_rtn_u32" [32, 32, 32, 32, 32] Atomic;
            DsSubRtnU32 "ds_sub_rtn_u32" [33, 33, 33, 33, 33] Atomic;
            DsRsubRtnU32 "ds_rsub_rtn_u32" [34, 34, 34, 34, 34] Atomic;
            DsIncRtnU32 "ds_inc_rtn_u32" [35, 35, 35, 35, 35] Atomic;
            DsDecRtnU32 "ds_dec_rtn_u32" [36, 36, 36, 36, 36] Atomic;
            DsMinRtnI32 "ds_min_rtn_i32" [37, 37, 37, 37, 37] Atomic;
            DsMaxRtnI32 "ds_max_rtn_i32" [38, 38, 38, 38, 38] Atomic;
            DsMinRtnU32 "ds_min_rtn_u32" [39, 39, 39, 39, 39] Atomic;
            DsMaxRtnU32 "ds_max_rtn_u32" [40, 40, 40, 40, 40] Atomic;
            DsAndRtnB32 "ds_and_rtn_b32" [41, 41, 41, 41, 41] Atomic;
            DsOrRtnB32 "ds_or_rtn_b32" [42, 42, 42, 42, 42] Atomic;
            DsXorRtnB32 "ds_xor_rtn_b32" [43, 43, 43, 43, 43] Atomic;
            DsWrxchgRtnB32 "ds_wrxchg_rtn_b32" [45, 45, 45, 45 "ds_storexchg_rtn_b32", 45] Atomic;
            DsMinRtnF32 "ds_min_rtn_f32" [50, 50, 50, 50, 50 "ds_min_num_rtn_f32"] Atomic;
            DsMaxRtnF32 "ds_max_rtn_f32" [51, 51, 51, 51, 51 "ds_max_num_rtn_f32"] Atomic;
            DsAddRtnF32 "ds_add_rtn_f32" [53, 53, 85, 121, 121] Atomic;
            DsPermuteB32 "ds_permute_b32" [62, 62, 178, 178, 178];
            DsBpermuteB32 "ds_bpermute_b32" [63, 63, 179, 179, 179];
            DsPkAddRtnF16 "ds_pk_add_rtn_f16" if AtomicAddPk16 [_, 183, _, _, 170] Atomic;
            DsPkAddRtnBf16 "ds_pk_add_rtn_bf16" if AtomicAddPk16 [_, 184, _, _, 171] Atomic;
        }
        Ds (Vgpr B32 = Address B32, Vgpr B32, Vgpr B32) {
            DsMskorRtnB32 "ds_mskor_rtn_b32" [44, 44, 44, 44, 44] Atomic;
            DsCmpstRtnB32 "ds_cmpst_rtn_b32" [48, 48, 48, _, _] Atomic;
            DsCmpstoreRtnB32 "ds_cmpstore_rtn_b32" [_, _, _, 48, 48] Atomic;
        }
        Ds (Vgpr B32 = Address B32) {
            DsReadB32 "ds_read_b32" [54, 54, 54, 54 "ds_load_b32", 54] Load;
            DsReadI8 "ds_read_i8" [57, 57, 57, 57 "ds_load_i8", 57] Load;
            DsReadU8 "ds_read_u8" [58, 58, 58, 58 "ds_load_u8", 58] Load;
            DsReadI16 "ds_read_i16" [59, 59, 59, 59 "ds_load_i16", 59] Load;
            DsReadU16 "ds_read_u16" [60, 60, 60, 60 "ds_load_u16", 60] Load;
            DsSwizzleB32 "ds_swizzle_b32" [61, 61, 53, 53, 53];
            DsReadU8D16 "ds_read_u8_d16" [_, 86, 162, 162 "ds_load_u8_d16", 162] Load ReadsResult;
            DsReadU8D16Hi "ds_read_u8_d16_hi" [_, 87, 163, 163 "ds_load_u8_d16_hi", 163] Load ReadsResult;
            DsReadI8D16 "ds_read_i8_d16" [_, 88, 164, 164 "ds_load_i8_d16", 164] Load ReadsResult;
            DsReadI8D16Hi "ds_read_i8_d16_hi" [_, 89, 165, 165 "ds_load_i8_d16_hi", 165] Load ReadsResult;
            DsReadU16D16 "ds_read_u16_d16" [_, 90, 166, 166 "ds_load_u16_d16", 166] Load ReadsResult;
            DsReadU16D16Hi "ds_read_u16_d16_hi" [_, 91, 167, 167 "ds_load_u16_d16_hi", 167] Load ReadsResult;
        }
        Ds (Vgpr B64 = Address B32) {
            DsRead2B32 "ds_read2_b32" [55, 55, 55, 55 "ds_load_2addr_b32", 55] Load TwoAddresses;
            DsRead2st64B32 "ds_read2st64_b32" [56, 56, 56, 56 "ds_load_2addr_stride64_b32", 56] Load TwoAddresses;
            DsReadB64 "ds_read_b64" [118, 118, 118, 118 "ds_load_b64", 118] Load;
        }
        Ds (= Address B32, Vgpr B64) {
            DsAddU64 "ds_add_u64" [64, 64, 64, 64, 64] Atomic;
            DsSubU64 "ds_sub_u64" [65, 65, 65, 65, 65] Atomic;
            DsRsubU64 "ds_rsub_u64" [66, 66, 66, 66, 66] Atomic;
            DsIncU64 "ds_inc_u64" [67, 67, 67, 67, 67] Atomic;
            DsDecU64 "ds_dec_u64" [68, 68, 68, 68, 68] Atomic;
            DsMinI64 "ds_min_i64" [69, 69, 69, 69, 69] Atomic;
            DsMaxI64 "ds_max_i64" [70, 70, 70, 70, 70] Atomic;
            DsMinU64 "ds_min_u64" [71, 71, 71, 71, 71] Atomic;
            DsMaxU64 "ds_max_u64" [72, 72, 72, 72, 72] Atomic;
            DsAndB64 "ds_and_b64" [73, 73, 73, 73, 73] Atomic;
            DsOrB64 "ds_or_b64" [74, 74, 74, 74, 74] Atomic;
            DsXorB64 "ds_xor_b64" [75, 75, 75, 75, 75] Atomic;
            DsWriteB64 "ds_write_b64" [77, 77, 77, 77 "ds_store_b64", 77] Store;
            DsMinF64 "ds_min_f64" [82, 82, 82, 82, 82 "ds_min_num_f64"] Atomic;
            DsMaxF64 "ds_max_f64" [83, 83, 83, 83, 83 "ds_max_num_f64"] Atomic;
            DsAddF64 "ds_add_f64" if Cdna2Insts [_, 92, _, _, _] Atomic;
        }
        Ds (= Address B32, Vgpr B64, Vgpr B64) {
            DsMskorB64 "ds_mskor_b64" [76, 76, 76, 76, 76] Atomic;
            DsWrite2B64 "ds_write2_b64" [78, 78, 78, 78 "ds_store_2addr_b64", 78] Store TwoAddresses;
            DsWrite2st64B64 "ds_write2st64_b64" [79, 79, 79, 79 "ds_store_2addr_stride64_b64", 79] Store TwoAddresses;
            DsCmpstB64 "ds_cmpst_b64" [80, 80, 80, _, _] Atomic;
            DsCmpstoreB64 "ds_cmpstore_b64" [_, _, _, 80, 80] Atomic;
        }
        Ds (Vgpr B64 = Address B32, Vgpr B64) {
            DsAddRtnU64 "ds_add_rtn_u64" [96, 96, 96, 96, 96] Atomic;
            DsSubRtnU64 "ds_sub_rtn_u64" [97, 97, 97, 97, 97] Atomic;
            DsRsubRtnU64 "ds_rsub_rtn_u64" [98, 98, 98, 98, 98] Atomic;
            DsIncRtnU64 "ds_inc_rtn_u64" [99, 99, 99, 99, 99] Atomic;
            DsDecRtnU64 "ds_dec_rtn_u64" [100, 100, 100, 100, 100] Atomic;
            DsMinRtnI64 "ds_min_rtn_i64" [101, 101, 101, 101, 101] Atomic;
            DsMaxRtnI64 "ds_max_rtn_i64" [102, 102, 102, 102, 102] Atomic;
            DsMinRtnU64 "ds_min_rtn_u64" [103, 103, 103, 103, 103] Atomic;
            DsMaxRtnU64 "ds_max_rtn_u64" [104, 104, 104, 104, 104] Atomic;
            DsAndRtnB64 "ds_and_rtn_b64" [105, 105, 105, 105, 105] Atomic;
            DsOrRtnB64 "ds_or_rtn_b64" [106, 106, 106, 106, 106] Atomic;
            DsXorRtnB64 "ds_xor_rtn_b64" [107, 107, 107, 107, 107] Atomic;
            DsWrxchgRtnB64 "ds_wrxchg_rtn_b64" [109, 109, 109, 109 "ds_storexchg_rtn_b64", 109] Atomic;
            DsMinRtnF64 "ds_min_rtn_f64" [114, 114, 114, 114, 114 "ds_min_num_rtn_f64"] Atomic;
            DsMaxRtnF64 "ds_max_rtn_f64" [115, 115, 115, 115, 115 "ds_max_num_rtn_f64"] Atomic;
            DsAddRtnF64 "ds_add_rtn_f64" if Cdna2Insts [_, 124, _, _, _] Atomic;
        }
        Ds (Vgpr B64 = Address B32, Vgpr B64, Vgpr B64) {
            DsMskorRtnB64 "ds_mskor_rtn_b64" [108, 108, 108, 108, 108] Atomic;
            DsCmpstRtnB64 "ds_cmpst_rtn_b64" [112, 112, 112, _, _] Atomic;
            DsCmpstoreRtnB64 "ds_cmpstore_rtn_b64" [_, _, _, 112, 112] Atomic;
        }
        Ds (Vgpr B128 = Address B32) {
            DsRead2B64 "ds_read2_b64" [119, 119, 119, 119 "ds_load_2addr_b64", 119] Load TwoAddresses;
            DsRead2st64B64 "ds_read2st64_b64" [120, 120, 120, 120 "ds_load_2addr_stride64_b64", 120] Load TwoAddresses;
            DsReadB128 "ds_read_b128" [255, 255, 255, 255 "ds_load_b128", 255] Load;
        }
        Ds (= Address B32, Vgpr B96) {
            DsWriteB96 "ds_write_b96" [222, 222, 222, 222 "ds_store_b96", 222] Store;
        }
        Ds (= Address B32, Vgpr B128) {
            DsWriteB128 "ds_write_b128" [223, 223, 223, 223 "ds_store_b128", 223] Store;
        }
        Ds (Vgpr B96 = Address B32) {
            DsReadB96 "ds_read_b96" [254, 254, 254, 254 "ds_load_b96", 254] Load;
        }
    } };
}
