//! VALU opcodes with one or two sources, which have a 32-bit form.

macro_rules! vector_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vop1 (=) {
            VNop "v_nop" [0] ShortOnly SideEffects;
        }
        Vop1 (Vgpr B32 = Vsrc B32) {
            VMovB32 "v_mov_b32" [1];
            VNotB32 "v_not_b32" [43];
            VBfrevB32 "v_bfrev_b32" [44];
            VFfbhU32 "v_ffbh_u32" [45];
            VFfblB32 "v_ffbl_b32" [46];
            VFfbhI32 "v_ffbh_i32" [47];
        }
        Vop1 (Sgpr B32 = Vgpr B32) {
            VReadfirstlaneB32 "v_readfirstlane_b32" [2] ShortOnly;
        }
        Vop1 (Vgpr B32 = Vsrc F64) {
            VCvtI32F64 "v_cvt_i32_f64" [3];
            VCvtU32F64 "v_cvt_u32_f64" [21];
            VFrexpExpI32F64 "v_frexp_exp_i32_f64" [48];
        }
        Vop1 (Vgpr F64 = Vsrc B32) {
            VCvtF64I32 "v_cvt_f64_i32" [4];
            VCvtF64U32 "v_cvt_f64_u32" [22];
        }
        Vop1 (Vgpr F32 = Vsrc B32) {
            VCvtF32I32 "v_cvt_f32_i32" [5];
            VCvtF32U32 "v_cvt_f32_u32" [6];
            VCvtF32Ubyte0 "v_cvt_f32_ubyte0" [17];
            VCvtF32Ubyte1 "v_cvt_f32_ubyte1" [18];
            VCvtF32Ubyte2 "v_cvt_f32_ubyte2" [19];
            VCvtF32Ubyte3 "v_cvt_f32_ubyte3" [20];
        }
        Vop1 (Vgpr B32 = Vsrc F32) {
            VCvtU32F32 "v_cvt_u32_f32" [7];
            VCvtI32F32 "v_cvt_i32_f32" [8];
            VCvtFlrI32F32 "v_cvt_flr_i32_f32" [13];
            VFrexpExpI32F32 "v_frexp_exp_i32_f32" [51];
        }
        Vop1 (Vgpr F16 = Vsrc F32) {
            VCvtF16F32 "v_cvt_f16_f32" [10];
        }
        Vop1 (Vgpr F32 = Vsrc F16) {
            VCvtF32F16 "v_cvt_f32_f16" [11];
        }
        Vop1 (Vgpr F32 = Vsrc F64) {
            VCvtF32F64 "v_cvt_f32_f64" [15];
        }
        Vop1 (Vgpr F64 = Vsrc F32) {
            VCvtF64F32 "v_cvt_f64_f32" [16];
        }
        Vop1 (Vgpr F64 = Vsrc F64) {
            VTruncF64 "v_trunc_f64" [23];
            VCeilF64 "v_ceil_f64" [24];
            VRndneF64 "v_rndne_f64" [25];
            VFloorF64 "v_floor_f64" [26];
            VRcpF64 "v_rcp_f64" [37] Transcendental;
            VRsqF64 "v_rsq_f64" [38] Transcendental;
            VSqrtF64 "v_sqrt_f64" [40] Transcendental;
            VFrexpMantF64 "v_frexp_mant_f64" [49];
            VFractF64 "v_fract_f64" [50];
        }
        Vop1 (Vgpr F32 = Vsrc F32) {
            VFractF32 "v_fract_f32" [27];
            VTruncF32 "v_trunc_f32" [28];
            VCeilF32 "v_ceil_f32" [29];
            VRndneF32 "v_rndne_f32" [30];
            VFloorF32 "v_floor_f32" [31];
            VExpF32 "v_exp_f32" [32] Transcendental;
            VLogF32 "v_log_f32" [33] Transcendental;
            VRcpF32 "v_rcp_f32" [34] Transcendental;
            VRcpIflagF32 "v_rcp_iflag_f32" [35] Transcendental;
            VRsqF32 "v_rsq_f32" [36] Transcendental;
            VSqrtF32 "v_sqrt_f32" [39] Transcendental;
            VSinF32 "v_sin_f32" [41] Transcendental;
            VCosF32 "v_cos_f32" [42] Transcendental;
            VFrexpMantF32 "v_frexp_mant_f32" [52];
        }
        Vop1 (Vgpr F16 = Vsrc B16) {
            VCvtF16U16 "v_cvt_f16_u16" [57];
            VCvtF16I16 "v_cvt_f16_i16" [58];
        }
        Vop1 (Vgpr B16 = Vsrc F16) {
            VCvtU16F16 "v_cvt_u16_f16" [59];
            VCvtI16F16 "v_cvt_i16_f16" [60];
            VFrexpExpI16F16 "v_frexp_exp_i16_f16" [67];
        }
        Vop1 (Vgpr F16 = Vsrc F16) {
            VRcpF16 "v_rcp_f16" [61] Transcendental;
            VSqrtF16 "v_sqrt_f16" [62] Transcendental;
            VRsqF16 "v_rsq_f16" [63] Transcendental;
            VLogF16 "v_log_f16" [64] Transcendental;
            VExpF16 "v_exp_f16" [65] Transcendental;
            VFrexpMantF16 "v_frexp_mant_f16" [66];
            VFloorF16 "v_floor_f16" [68];
            VCeilF16 "v_ceil_f16" [69];
            VTruncF16 "v_trunc_f16" [70];
            VRndneF16 "v_rndne_f16" [71];
            VFractF16 "v_fract_f16" [72];
            VSinF16 "v_sin_f16" [73] Transcendental;
            VCosF16 "v_cos_f16" [74] Transcendental;
        }
        Vop1 (Vgpr B16 = Vsrc B32) {
            VSatPkU8I16 "v_sat_pk_u8_i16" [79];
        }
        Vop1 (Vgpr B32, Vgpr B32 =) {
            VSwapB32 "v_swap_b32" [81] ShortOnly ReadsResult;
        }
        Vop2 (Vgpr B32 = Vsrc B32, Vsrc B32, Mask B64) {
            VCndmaskB32 "v_cndmask_b32" [0] SignModifiers;
        }
        Vop2 (Vgpr F32 = Vsrc F32, Vsrc F32) {
            VAddF32 "v_add_f32" [1] Commutative;
            VSubF32 "v_sub_f32" [2] => VSubrevF32;
            VSubrevF32 "v_subrev_f32" [3] => VSubF32;
            VMulLegacyF32 "v_mul_legacy_f32" [4] Commutative;
            VMulF32 "v_mul_f32" [5] Commutative;
            VMinF32 "v_min_f32" [10] Commutative;
            VMaxF32 "v_max_f32" [11] Commutative;
            VMacF32 "v_mac_f32" [22] Commutative ReadsResult;
        }
        Vop2 (Vgpr B32 = Vsrc B32, Vsrc B32) {
            VMulI32I24 "v_mul_i32_i24" [6] Commutative Saturates;
            VMulHiI32I24 "v_mul_hi_i32_i24" [7] Commutative;
            VMulU32U24 "v_mul_u32_u24" [8] Commutative Saturates;
            VMulHiU32U24 "v_mul_hi_u32_u24" [9] Commutative;
            VMinI32 "v_min_i32" [12] Commutative;
            VMaxI32 "v_max_i32" [13] Commutative;
            VMinU32 "v_min_u32" [14] Commutative;
            VMaxU32 "v_max_u32" [15] Commutative;
            VLshrrevB32 "v_lshrrev_b32" [16];
            VAshrrevI32 "v_ashrrev_i32" [17];
            VLshlrevB32 "v_lshlrev_b32" [18];
            VAndB32 "v_and_b32" [19] Commutative;
            VOrB32 "v_or_b32" [20] Commutative;
            VXorB32 "v_xor_b32" [21] Commutative;
            VAddU32 "v_add_u32" [52] Commutative Saturates;
            VSubU32 "v_sub_u32" [53] Saturates => VSubrevU32;
            VSubrevU32 "v_subrev_u32" [54] Saturates => VSubU32;
        }
        Vop2 (Vgpr F32 = Vsrc F32, Literal F32, Vsrc F32) {
            VMadmkF32 "v_madmk_f32" [23] ShortOnly;
        }
        Vop2 (Vgpr F32 = Vsrc F32, Vsrc F32, Literal F32) {
            VMadakF32 "v_madak_f32" [24] Commutative ShortOnly;
        }
        Vop2 (Vgpr B32, Mask B64 = Vsrc B32, Vsrc B32) {
            VAddCoU32 "v_add_co_u32" [25] Commutative Saturates;
            VSubCoU32 "v_sub_co_u32" [26] Saturates => VSubrevCoU32;
            VSubrevCoU32 "v_subrev_co_u32" [27] Saturates => VSubCoU32;
        }
        Vop2 (Vgpr B32, Mask B64 = Vsrc B32, Vsrc B32, Mask B64) {
            VAddcCoU32 "v_addc_co_u32" [28] Commutative Saturates;
            VSubbCoU32 "v_subb_co_u32" [29] Saturates => VSubbrevCoU32;
            VSubbrevCoU32 "v_subbrev_co_u32" [30] Saturates => VSubbCoU32;
        }
        Vop2 (Vgpr F16 = Vsrc F16, Vsrc F16) {
            VAddF16 "v_add_f16" [31] Commutative;
            VSubF16 "v_sub_f16" [32] => VSubrevF16;
            VSubrevF16 "v_subrev_f16" [33] => VSubF16;
            VMulF16 "v_mul_f16" [34] Commutative;
            VMacF16 "v_mac_f16" [35] Commutative ReadsResult;
            VMaxF16 "v_max_f16" [45] Commutative;
            VMinF16 "v_min_f16" [46] Commutative;
        }
        Vop2 (Vgpr F16 = Vsrc F16, Literal F16, Vsrc F16) {
            VMadmkF16 "v_madmk_f16" [36] ShortOnly;
        }
        Vop2 (Vgpr F16 = Vsrc F16, Vsrc F16, Literal F16) {
            VMadakF16 "v_madak_f16" [37] Commutative ShortOnly;
        }
        Vop2 (Vgpr B16 = Vsrc B16, Vsrc B16) {
            VAddU16 "v_add_u16" [38] Commutative Saturates;
            VSubU16 "v_sub_u16" [39] Saturates => VSubrevU16;
            VSubrevU16 "v_subrev_u16" [40] Saturates => VSubU16;
            VMulLoU16 "v_mul_lo_u16" [41] Commutative;
            VLshlrevB16 "v_lshlrev_b16" [42];
            VLshrrevB16 "v_lshrrev_b16" [43];
            VAshrrevI16 "v_ashrrev_i16" [44];
            VMaxU16 "v_max_u16" [47] Commutative;
            VMaxI16 "v_max_i16" [48] Commutative;
            VMinU16 "v_min_u16" [49] Commutative;
            VMinI16 "v_min_i16" [50] Commutative;
        }
        Vop2 (Vgpr F16 = Vsrc F16, Vsrc B16) {
            VLdexpF16 "v_ldexp_f16" [51];
        }
    } };
}
