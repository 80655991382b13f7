//! VALU opcodes that have only a 64-bit form, packed ones included.

macro_rules! vop3_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vop3 (Vgpr F32 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadF32 "v_mad_f32" [449] Commutative;
            VFmaF32 "v_fma_f32" [459] Commutative;
            VMin3F32 "v_min3_f32" [464] Commutative;
            VMax3F32 "v_max3_f32" [467] Commutative;
            VMed3F32 "v_med3_f32" [470] Commutative;
            VDivFixupF32 "v_div_fixup_f32" [478];
            VDivFmasF32 "v_div_fmas_f32" [482] ReadsVcc;
        }
        Vop3 (Vgpr B32 = Vsrc B32, Vsrc B32, Vsrc B32) {
            VMadI32I24 "v_mad_i32_i24" [450] Commutative Saturates;
            VMadU32U24 "v_mad_u32_u24" [451] Commutative Saturates;
            VBfeU32 "v_bfe_u32" [456];
            VBfeI32 "v_bfe_i32" [457];
            VBfiB32 "v_bfi_b32" [458];
            VAlignbitB32 "v_alignbit_b32" [462];
            VAlignbyteB32 "v_alignbyte_b32" [463];
            VMin3I32 "v_min3_i32" [465] Commutative;
            VMin3U32 "v_min3_u32" [466] Commutative;
            VMax3I32 "v_max3_i32" [468] Commutative;
            VMax3U32 "v_max3_u32" [469] Commutative;
            VMed3I32 "v_med3_i32" [471] Commutative;
            VMed3U32 "v_med3_u32" [472] Commutative;
            VSadU8 "v_sad_u8" [473] Commutative Saturates;
            VSadU16 "v_sad_u16" [475] Commutative Saturates;
            VSadU32 "v_sad_u32" [476] Commutative Saturates;
            VPermB32 "v_perm_b32" [493];
            VXadU32 "v_xad_u32" [499] Commutative;
            VLshlAddU32 "v_lshl_add_u32" [509];
            VAddLshlU32 "v_add_lshl_u32" [510] Commutative;
            VAdd3U32 "v_add3_u32" [511] Commutative;
            VLshlOrB32 "v_lshl_or_b32" [512];
            VAndOrB32 "v_and_or_b32" [513] Commutative;
            VOr3B32 "v_or3_b32" [514] Commutative;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc F64, Vsrc F64) {
            VFmaF64 "v_fma_f64" [460] Commutative;
            VDivFixupF64 "v_div_fixup_f64" [479];
            VDivFmasF64 "v_div_fmas_f64" [483] ReadsVcc;
        }
        Vop3 (Vgpr F32, Mask B64 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VDivScaleF32 "v_div_scale_f32" [480];
        }
        Vop3 (Vgpr F64, Mask B64 = Vsrc F64, Vsrc F64, Vsrc F64) {
            VDivScaleF64 "v_div_scale_f64" [481];
        }
        Vop3 (Vgpr B64, Mask B64 = Vsrc B32, Vsrc B32, Vsrc B64) {
            VMadU64U32 "v_mad_u64_u32" [488] Commutative Saturates;
        }
        Vop3 (Vgpr B64, Mask B64 = Vsrc B32, Vsrc B32, Vsrc I64) {
            VMadI64I32 "v_mad_i64_i32" [489] Commutative Saturates;
        }
        Vop3 (Vgpr F16 = Vsrc F16, Vsrc F16, Vsrc F16) {
            VMadLegacyF16 "v_mad_legacy_f16" [490] Commutative;
            VFmaLegacyF16 "v_fma_legacy_f16" [494] Commutative;
            VDivFixupLegacyF16 "v_div_fixup_legacy_f16" [495];
            VMin3F16 "v_min3_f16" [500] Commutative OpSel;
            VMax3F16 "v_max3_f16" [503] Commutative OpSel;
            VMed3F16 "v_med3_f16" [506] Commutative OpSel;
            VMadF16 "v_mad_f16" [515] Commutative OpSel;
            VFmaF16 "v_fma_f16" [518] Commutative OpSel;
            VDivFixupF16 "v_div_fixup_f16" [519] OpSel;
        }
        Vop3 (Vgpr B16 = Vsrc B16, Vsrc B16, Vsrc B16) {
            VMadLegacyU16 "v_mad_legacy_u16" [491] Commutative Saturates;
            VMadLegacyI16 "v_mad_legacy_i16" [492] Commutative Saturates;
            VMin3I16 "v_min3_i16" [501] Commutative OpSel;
            VMin3U16 "v_min3_u16" [502] Commutative OpSel;
            VMax3I16 "v_max3_i16" [504] Commutative OpSel;
            VMax3U16 "v_max3_u16" [505] Commutative OpSel;
            VMed3I16 "v_med3_i16" [507] Commutative OpSel;
            VMed3U16 "v_med3_u16" [508] Commutative OpSel;
            VMadU16 "v_mad_u16" [516] Commutative Saturates OpSel;
            VMadI16 "v_mad_i16" [517] Commutative Saturates OpSel;
        }
        Vop3 (Vgpr B32 = Vsrc B16, Vsrc B16, Vsrc B32) {
            VMadU32U16 "v_mad_u32_u16" [497] Commutative Saturates OpSel;
            VMadI32I16 "v_mad_i32_i16" [498] Commutative Saturates OpSel;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc F64) {
            VAddF64 "v_add_f64" [640] Commutative;
            VMulF64 "v_mul_f64" [641] Commutative;
            VMinF64 "v_min_f64" [642] Commutative;
            VMaxF64 "v_max_f64" [643] Commutative;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc B32) {
            VLdexpF64 "v_ldexp_f64" [644];
            VTrigPreopF64 "v_trig_preop_f64" [658];
        }
        Vop3 (Vgpr B32 = Vsrc B32, Vsrc B32) {
            VMulLoU32 "v_mul_lo_u32" [645] Commutative;
            VMulHiU32 "v_mul_hi_u32" [646] Commutative;
            VMulHiI32 "v_mul_hi_i32" [647] Commutative;
            VBcntU32B32 "v_bcnt_u32_b32" [651];
            VMbcntLoU32B32 "v_mbcnt_lo_u32_b32" [652];
            VMbcntHiU32B32 "v_mbcnt_hi_u32_b32" [653];
            VBfmB32 "v_bfm_b32" [659];
            VCvtPkU16U32 "v_cvt_pk_u16_u32" [663];
            VCvtPkI16I32 "v_cvt_pk_i16_i32" [664];
            VAddI32 "v_add_i32" [668] Commutative Saturates;
            VSubI32 "v_sub_i32" [669] Saturates;
        }
        Vop3 (Vgpr F32 = Vsrc F32, Vsrc B32) {
            VLdexpF32 "v_ldexp_f32" [648];
        }
        Vop3 (Sgpr B32 = Vgpr B32, Ssrc B32) {
            VReadlaneB32 "v_readlane_b32" [649] IgnoresExec;
        }
        Vop3 (Vgpr B32 = Ssrc B32, Ssrc B32) {
            VWritelaneB32 "v_writelane_b32" [650] IgnoresExec ReadsResult;
        }
        Vop3 (Vgpr B64 = Vsrc B32, Vsrc B64) {
            VLshlrevB64 "v_lshlrev_b64" [655];
            VLshrrevB64 "v_lshrrev_b64" [656];
        }
        Vop3 (Vgpr B64 = Vsrc B32, Vsrc I64) {
            VAshrrevI64 "v_ashrrev_i64" [657];
        }
        Vop3 (Vgpr PkF16 = Vsrc F32, Vsrc F32) {
            VCvtPkrtzF16F32 "v_cvt_pkrtz_f16_f32" [662];
        }
        Vop3 (Vgpr B16 = Vsrc B16, Vsrc B16) {
            VAddI16 "v_add_i16" [670] Commutative Saturates OpSel;
            VSubI16 "v_sub_i16" [671] Saturates OpSel;
        }
        Vop3 (Vgpr B32 = Vsrc F16, Vsrc F16) {
            VPackB32F16 "v_pack_b32_f16" [672] OpSel;
        }
        Vop3p (Vgpr PkB16 = Vsrc PkB16, Vsrc PkB16, Vsrc PkB16) {
            VPkMadI16 "v_pk_mad_i16" [0] Commutative Saturates;
            VPkMadU16 "v_pk_mad_u16" [9] Commutative Saturates;
        }
        Vop3p (Vgpr PkB16 = Vsrc PkB16, Vsrc PkB16) {
            VPkMulLoU16 "v_pk_mul_lo_u16" [1] Commutative;
            VPkAddI16 "v_pk_add_i16" [2] Commutative Saturates;
            VPkSubI16 "v_pk_sub_i16" [3] Saturates;
            VPkLshlrevB16 "v_pk_lshlrev_b16" [4];
            VPkLshrrevB16 "v_pk_lshrrev_b16" [5];
            VPkAshrrevI16 "v_pk_ashrrev_i16" [6];
            VPkMaxI16 "v_pk_max_i16" [7] Commutative;
            VPkMinI16 "v_pk_min_i16" [8] Commutative;
            VPkAddU16 "v_pk_add_u16" [10] Commutative Saturates;
            VPkSubU16 "v_pk_sub_u16" [11] Saturates;
            VPkMaxU16 "v_pk_max_u16" [12] Commutative;
            VPkMinU16 "v_pk_min_u16" [13] Commutative;
        }
        Vop3p (Vgpr PkF16 = Vsrc PkF16, Vsrc PkF16, Vsrc PkF16) {
            VPkFmaF16 "v_pk_fma_f16" [14] Commutative;
        }
        Vop3p (Vgpr PkF16 = Vsrc PkF16, Vsrc PkF16) {
            VPkAddF16 "v_pk_add_f16" [15] Commutative;
            VPkMulF16 "v_pk_mul_f16" [16] Commutative;
            VPkMinF16 "v_pk_min_f16" [17] Commutative;
            VPkMaxF16 "v_pk_max_f16" [18] Commutative;
        }
        Vop3p (Vgpr F32 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadMixF32 "v_mad_mix_f32" [32] Commutative MixedPrecision;
        }
        Vop3p (Vgpr F16 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadMixloF16 "v_mad_mixlo_f16" [33] Commutative MixedPrecision ReadsResult;
            VMadMixhiF16 "v_mad_mixhi_f16" [34] Commutative MixedPrecision ReadsResult;
        }
    } };
}
