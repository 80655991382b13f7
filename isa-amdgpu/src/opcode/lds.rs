//! LDS opcodes, and the lane permutes that use its crossbar.

macro_rules! lds_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Ds (= Address B32, Vgpr B32) {
            DsAddU32 "ds_add_u32" [0] Atomic;
            DsSubU32 "ds_sub_u32" [1] Atomic;
            DsRsubU32 "ds_rsub_u32" [2] Atomic;
            DsIncU32 "ds_inc_u32" [3] Atomic;
            DsDecU32 "ds_dec_u32" [4] Atomic;
            DsMinI32 "ds_min_i32" [5] Atomic;
            DsMaxI32 "ds_max_i32" [6] Atomic;
            DsMinU32 "ds_min_u32" [7] Atomic;
            DsMaxU32 "ds_max_u32" [8] Atomic;
            DsAndB32 "ds_and_b32" [9] Atomic;
            DsOrB32 "ds_or_b32" [10] Atomic;
            DsXorB32 "ds_xor_b32" [11] Atomic;
            DsWriteB32 "ds_write_b32" [13] Store;
            DsMinF32 "ds_min_f32" [18] Atomic;
            DsMaxF32 "ds_max_f32" [19] Atomic;
            DsAddF32 "ds_add_f32" [21] Atomic;
            DsWriteB8 "ds_write_b8" [30] Store;
            DsWriteB16 "ds_write_b16" [31] Store;
            DsWriteB8D16Hi "ds_write_b8_d16_hi" [84] Store;
            DsWriteB16D16Hi "ds_write_b16_d16_hi" [85] Store;
        }
        Ds (= Address B32, Vgpr B32, Vgpr B32) {
            DsMskorB32 "ds_mskor_b32" [12] Atomic;
            DsWrite2B32 "ds_write2_b32" [14] Store TwoAddresses;
            DsWrite2st64B32 "ds_write2st64_b32" [15] Store TwoAddresses;
            DsCmpstB32 "ds_cmpst_b32" [16] Atomic;
        }
        Ds (Vgpr B32 = Address B32, Vgpr B32) {
            DsAddRtnU32 "ds_add_rtn_u32" [32] Atomic;
            DsSubRtnU32 "ds_sub_rtn_u32" [33] Atomic;
            DsRsubRtnU32 "ds_rsub_rtn_u32" [34] Atomic;
            DsIncRtnU32 "ds_inc_rtn_u32" [35] Atomic;
            DsDecRtnU32 "ds_dec_rtn_u32" [36] Atomic;
            DsMinRtnI32 "ds_min_rtn_i32" [37] Atomic;
            DsMaxRtnI32 "ds_max_rtn_i32" [38] Atomic;
            DsMinRtnU32 "ds_min_rtn_u32" [39] Atomic;
            DsMaxRtnU32 "ds_max_rtn_u32" [40] Atomic;
            DsAndRtnB32 "ds_and_rtn_b32" [41] Atomic;
            DsOrRtnB32 "ds_or_rtn_b32" [42] Atomic;
            DsXorRtnB32 "ds_xor_rtn_b32" [43] Atomic;
            DsWrxchgRtnB32 "ds_wrxchg_rtn_b32" [45] Atomic;
            DsMinRtnF32 "ds_min_rtn_f32" [50] Atomic;
            DsMaxRtnF32 "ds_max_rtn_f32" [51] Atomic;
            DsAddRtnF32 "ds_add_rtn_f32" [53] Atomic;
            DsPermuteB32 "ds_permute_b32" [62];
            DsBpermuteB32 "ds_bpermute_b32" [63];
        }
        Ds (Vgpr B32 = Address B32, Vgpr B32, Vgpr B32) {
            DsMskorRtnB32 "ds_mskor_rtn_b32" [44] Atomic;
            DsCmpstRtnB32 "ds_cmpst_rtn_b32" [48] Atomic;
        }
        Ds (Vgpr B32 = Address B32) {
            DsReadB32 "ds_read_b32" [54] Load;
            DsReadI8 "ds_read_i8" [57] Load;
            DsReadU8 "ds_read_u8" [58] Load;
            DsReadI16 "ds_read_i16" [59] Load;
            DsReadU16 "ds_read_u16" [60] Load;
            DsSwizzleB32 "ds_swizzle_b32" [61];
            DsReadU8D16 "ds_read_u8_d16" [86] Load ReadsResult;
            DsReadU8D16Hi "ds_read_u8_d16_hi" [87] Load ReadsResult;
            DsReadI8D16 "ds_read_i8_d16" [88] Load ReadsResult;
            DsReadI8D16Hi "ds_read_i8_d16_hi" [89] Load ReadsResult;
            DsReadU16D16 "ds_read_u16_d16" [90] Load ReadsResult;
            DsReadU16D16Hi "ds_read_u16_d16_hi" [91] Load ReadsResult;
        }
        Ds (Vgpr B64 = Address B32) {
            DsRead2B32 "ds_read2_b32" [55] Load TwoAddresses;
            DsRead2st64B32 "ds_read2st64_b32" [56] Load TwoAddresses;
            DsReadB64 "ds_read_b64" [118] Load;
        }
        Ds (= Address B32, Vgpr B64) {
            DsAddU64 "ds_add_u64" [64] Atomic;
            DsSubU64 "ds_sub_u64" [65] Atomic;
            DsRsubU64 "ds_rsub_u64" [66] Atomic;
            DsIncU64 "ds_inc_u64" [67] Atomic;
            DsDecU64 "ds_dec_u64" [68] Atomic;
            DsMinI64 "ds_min_i64" [69] Atomic;
            DsMaxI64 "ds_max_i64" [70] Atomic;
            DsMinU64 "ds_min_u64" [71] Atomic;
            DsMaxU64 "ds_max_u64" [72] Atomic;
            DsAndB64 "ds_and_b64" [73] Atomic;
            DsOrB64 "ds_or_b64" [74] Atomic;
            DsXorB64 "ds_xor_b64" [75] Atomic;
            DsWriteB64 "ds_write_b64" [77] Store;
            DsMinF64 "ds_min_f64" [82] Atomic;
            DsMaxF64 "ds_max_f64" [83] Atomic;
        }
        Ds (= Address B32, Vgpr B64, Vgpr B64) {
            DsMskorB64 "ds_mskor_b64" [76] Atomic;
            DsWrite2B64 "ds_write2_b64" [78] Store TwoAddresses;
            DsWrite2st64B64 "ds_write2st64_b64" [79] Store TwoAddresses;
            DsCmpstB64 "ds_cmpst_b64" [80] Atomic;
        }
        Ds (Vgpr B64 = Address B32, Vgpr B64) {
            DsAddRtnU64 "ds_add_rtn_u64" [96] Atomic;
            DsSubRtnU64 "ds_sub_rtn_u64" [97] Atomic;
            DsRsubRtnU64 "ds_rsub_rtn_u64" [98] Atomic;
            DsIncRtnU64 "ds_inc_rtn_u64" [99] Atomic;
            DsDecRtnU64 "ds_dec_rtn_u64" [100] Atomic;
            DsMinRtnI64 "ds_min_rtn_i64" [101] Atomic;
            DsMaxRtnI64 "ds_max_rtn_i64" [102] Atomic;
            DsMinRtnU64 "ds_min_rtn_u64" [103] Atomic;
            DsMaxRtnU64 "ds_max_rtn_u64" [104] Atomic;
            DsAndRtnB64 "ds_and_rtn_b64" [105] Atomic;
            DsOrRtnB64 "ds_or_rtn_b64" [106] Atomic;
            DsXorRtnB64 "ds_xor_rtn_b64" [107] Atomic;
            DsWrxchgRtnB64 "ds_wrxchg_rtn_b64" [109] Atomic;
            DsMinRtnF64 "ds_min_rtn_f64" [114] Atomic;
            DsMaxRtnF64 "ds_max_rtn_f64" [115] Atomic;
        }
        Ds (Vgpr B64 = Address B32, Vgpr B64, Vgpr B64) {
            DsMskorRtnB64 "ds_mskor_rtn_b64" [108] Atomic;
            DsCmpstRtnB64 "ds_cmpst_rtn_b64" [112] Atomic;
        }
        Ds (Vgpr B128 = Address B32) {
            DsRead2B64 "ds_read2_b64" [119] Load TwoAddresses;
            DsRead2st64B64 "ds_read2st64_b64" [120] Load TwoAddresses;
            DsReadB128 "ds_read_b128" [255] Load;
        }
        Ds (= Address B32, Vgpr B96) {
            DsWriteB96 "ds_write_b96" [222] Store;
        }
        Ds (= Address B32, Vgpr B128) {
            DsWriteB128 "ds_write_b128" [223] Store;
        }
        Ds (Vgpr B96 = Address B32) {
            DsReadB96 "ds_read_b96" [254] Load;
        }
    } };
}
