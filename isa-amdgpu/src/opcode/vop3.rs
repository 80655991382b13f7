//! VALU opcodes that have only a 64-bit form, packed ones included.

macro_rules! vop3_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vop3 (Vgpr F32 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadF32 "v_mad_f32" if MadF32 [449, 449, 321, _, _] Commutative;
            VFmaF32 "v_fma_f32" [459, 459, 331, 531, 531] Commutative;
            VMin3F32 "v_min3_f32" [464, 464, 337, 537, 553 "v_min3_num_f32"] Commutative;
            VMax3F32 "v_max3_f32" [467, 467, 340, 540, 554 "v_max3_num_f32"] Commutative;
            VMed3F32 "v_med3_f32" [470, 470, 343, 543, 561 "v_med3_num_f32"] Commutative;
            VDivFixupF32 "v_div_fixup_f32" [478, 478, 351, 551, 551] NoDpp;
            VDivFmasF32 "v_div_fmas_f32" [482, 482, 367, 567, 567] ReadsVcc NoDpp;
            VMaxminF32 "v_maxmin_f32" [_, _, _, 606, 617 "v_maxmin_num_f32"] Commutative;
            VMinmaxF32 "v_minmax_f32" [_, _, _, 607, 616 "v_minmax_num_f32"] Commutative;
            VMinimum3F32 "v_minimum3_f32" if Minimum3 [_, 680, _, _, 557] Commutative;
            VMaximum3F32 "v_maximum3_f32" if Minimum3 [_, 681, _, _, 558] Commutative;
        }
        Vop3 (Vgpr B32 = Vsrc B32, Vsrc B32, Vsrc B32) {
            VMadI32I24 "v_mad_i32_i24" [450, 450, 322, 522, 522] Commutative Saturates;
            VMadU32U24 "v_mad_u32_u24" [451, 451, 323, 523, 523] Commutative Saturates;
            VBfeU32 "v_bfe_u32" [456, 456, 328, 528, 528];
            VBfeI32 "v_bfe_i32" [457, 457, 329, 529, 529];
            VBfiB32 "v_bfi_b32" [458, 458, 330, 530, 530];
            VAlignbitB32 "v_alignbit_b32" [462, 462, 334, 534, 534] HalfLastSource;
            VAlignbyteB32 "v_alignbyte_b32" [463, 463, 335, 535, 535] HalfLastSource;
            VMin3I32 "v_min3_i32" [465, 465, 338, 538, 538] Commutative;
            VMin3U32 "v_min3_u32" [466, 466, 339, 539, 539] Commutative;
            VMax3I32 "v_max3_i32" [468, 468, 341, 541, 541] Commutative;
            VMax3U32 "v_max3_u32" [469, 469, 342, 542, 542] Commutative;
            VMed3I32 "v_med3_i32" [471, 471, 344, 544, 544] Commutative;
            VMed3U32 "v_med3_u32" [472, 472, 345, 545, 545] Commutative;
            VSadU8 "v_sad_u8" [473, 473, 346, 546, 546] Commutative Saturates;
            VSadU16 "v_sad_u16" [475, 475, 348, 548, 548] Commutative Saturates;
            VSadU32 "v_sad_u32" [476, 476, 349, 549, 549] Commutative Saturates;
            VPermB32 "v_perm_b32" [493, 493, 836, 580, 580];
            VXadU32 "v_xad_u32" [_, 499, 837, 581, 581] Commutative;
            VLshlAddU32 "v_lshl_add_u32" [_, 509, 838, 582, 582];
            VAddLshlU32 "v_add_lshl_u32" [_, 510, 839, 583, 583] Commutative;
            VAdd3U32 "v_add3_u32" [_, 511, 877, 597, 597] Commutative;
            VLshlOrB32 "v_lshl_or_b32" [_, 512, 879, 598, 598];
            VAndOrB32 "v_and_or_b32" [_, 513, 881, 599, 599] Commutative;
            VOr3B32 "v_or3_b32" [_, 514, 882, 600, 600] Commutative;
            VXor3B32 "v_xor3_b32" [_, _, 376, 576, 576] Commutative;
            VMaxminU32 "v_maxmin_u32" [_, _, _, 610, 610] Commutative;
            VMinmaxU32 "v_minmax_u32" [_, _, _, 611, 611] Commutative;
            VMaxminI32 "v_maxmin_i32" [_, _, _, 612, 612] Commutative;
            VMinmaxI32 "v_minmax_i32" [_, _, _, 613, 613] Commutative;
            VBitop3B32 "v_bitop3_b32" if Cdna4Insts [_, 564, _, _, _] TruthTable;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc F64, Vsrc F64) {
            VFmaF64 "v_fma_f64" [460, 460, 332, 532, 532] Commutative;
            VDivFixupF64 "v_div_fixup_f64" [479, 479, 352, 552, 552];
            VDivFmasF64 "v_div_fmas_f64" [483, 483, 368, 568, 568] ReadsVcc;
        }
        Vop3 (Vgpr F32, Mask B64 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VDivScaleF32 "v_div_scale_f32" [480, 480, 365, 764, 764] NoDpp;
        }
        Vop3 (Vgpr F64, Mask B64 = Vsrc F64, Vsrc F64, Vsrc F64) {
            VDivScaleF64 "v_div_scale_f64" [481, 481, 366, 765, 765];
        }
        Vop3 (Vgpr B64, Mask B64 = Vsrc B32, Vsrc B32, Vsrc B64) {
            VMadU64U32 "v_mad_u64_u32" [488, 488, 374, 766, 766 "v_mad_co_u64_u32"] Commutative Saturates;
        }
        Vop3 (Vgpr B64, Mask B64 = Vsrc B32, Vsrc B32, Vsrc I64) {
            VMadI64I32 "v_mad_i64_i32" [489, 489, 375, 767, 767 "v_mad_co_i64_i32"] Commutative Saturates;
        }
        Vop3 (Vgpr F16 = Vsrc F16, Vsrc F16, Vsrc F16) {
            VMadLegacyF16 "v_mad_legacy_f16" [_, 490, _, _, _] Commutative;
            VFmaLegacyF16 "v_fma_legacy_f16" [_, 494, _, _, _] Commutative;
            VDivFixupLegacyF16 "v_div_fixup_legacy_f16" [_, 495, _, _, _];
            VMin3F16 "v_min3_f16" [_, 500, 849, 585, 555 "v_min3_num_f16"] Commutative OpSel;
            VMax3F16 "v_max3_f16" [_, 503, 852, 588, 556 "v_max3_num_f16"] Commutative OpSel;
            VMed3F16 "v_med3_f16" [_, 506, 855, 591, 562 "v_med3_num_f16"] Commutative OpSel;
            VMadF16 "v_mad_f16" [490, 515, _, _, _] Commutative OpSel;
            VFmaF16 "v_fma_f16" [494, 518, 843, 584, 584] Commutative OpSel;
            VDivFixupF16 "v_div_fixup_f16" [495, 519, 863, 596, 596] OpSel;
            VMaxminF16 "v_maxmin_f16" [_, _, _, 608, 619 "v_maxmin_num_f16"] Commutative;
            VMinmaxF16 "v_minmax_f16" [_, _, _, 609, 618 "v_minmax_num_f16"] Commutative;
        }
        Vop3 (Vgpr B16 = Vsrc B16, Vsrc B16, Vsrc B16) {
            VMadLegacyU16 "v_mad_legacy_u16" [_, 491, _, _, _] Commutative Saturates;
            VMadLegacyI16 "v_mad_legacy_i16" [_, 492, _, _, _] Commutative Saturates;
            VMin3I16 "v_min3_i16" [_, 501, 850, 586, 586] Commutative OpSel;
            VMin3U16 "v_min3_u16" [_, 502, 851, 587, 587] Commutative OpSel;
            VMax3I16 "v_max3_i16" [_, 504, 853, 589, 589] Commutative OpSel;
            VMax3U16 "v_max3_u16" [_, 505, 854, 590, 590] Commutative OpSel;
            VMed3I16 "v_med3_i16" [_, 507, 856, 592, 592] Commutative OpSel;
            VMed3U16 "v_med3_u16" [_, 508, 857, 593, 593] Commutative OpSel;
            VMadU16 "v_mad_u16" [491, 516, 832, 577, 577] Commutative Saturates OpSel;
            VMadI16 "v_mad_i16" [492, 517, 862, 595, 595] Commutative Saturates OpSel;
            VBitop3B16 "v_bitop3_b16" if Cdna4Insts [_, 563, _, _, _] TruthTable;
        }
        Vop3 (Vgpr B32 = Vsrc B16, Vsrc B16, Vsrc B32) {
            VMadU32U16 "v_mad_u32_u16" [_, 497, 883, 601, 601] Commutative Saturates OpSel;
            VMadI32I16 "v_mad_i32_i16" [_, 498, 885, 602, 602] Commutative Saturates OpSel;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc F64) {
            VAddF64 "v_add_f64" [640, 640, 356, 807, 2 Vop2] Commutative;
            VMulF64 "v_mul_f64" [641, 641, 357, 808, 6 Vop2] Commutative;
            VMinF64 "v_min_f64" [642, 642, 358, 809, 13 Vop2 "v_min_num_f64"] Commutative;
            VMaxF64 "v_max_f64" [643, 643, 359, 810, 14 Vop2 "v_max_num_f64"] Commutative;
            VMinimumF64 "v_minimum_f64" [_, _, _, _, 833] Commutative;
            VMaximumF64 "v_maximum_f64" [_, _, _, _, 834] Commutative;
        }
        Vop3 (Vgpr F64 = Vsrc F64, Vsrc B32) {
            VLdexpF64 "v_ldexp_f64" [644, 644, 360, 811, 811];
            VTrigPreopF64 "v_trig_preop_f64" [658, 658, 372, 815, 815];
        }
        Vop3 (Vgpr B32 = Vsrc B32, Vsrc B32) {
            VMulLoU32 "v_mul_lo_u32" [645, 645, 361, 812, 812] Commutative NoDpp;
            VMulHiU32 "v_mul_hi_u32" [646, 646, 362, 813, 813] Commutative NoDpp;
            VMulHiI32 "v_mul_hi_i32" [647, 647, 364, 814, 814] Commutative NoDpp;
            VBcntU32B32 "v_bcnt_u32_b32" [651, 651, 868, 798, 798];
            VMbcntLoU32B32 "v_mbcnt_lo_u32_b32" [652, 652, 869, 799, 799];
            VMbcntHiU32B32 "v_mbcnt_hi_u32_b32" [653, 653, 870, 800, 800];
            VBfmB32 "v_bfm_b32" [659, 659, 867, 797, 797];
            VCvtPkU16U32 "v_cvt_pk_u16_u32" [663, 663, 874, 803, 803];
            VCvtPkI16I32 "v_cvt_pk_i16_i32" [664, 664, 875, 804, 804];
            VAddI32 "v_add_i32" [_, 668, 895 "v_add_nc_i32", 806, 806] Commutative Saturates;
            VSubI32 "v_sub_i32" [_, 669, 886 "v_sub_nc_i32", 805, 805] Saturates;
        }
        Vop3 (Vgpr F32 = Vsrc F32, Vsrc B32) {
            VLdexpF32 "v_ldexp_f32" [648, 648, 866, 796, 796];
        }
        Vop3 (Sgpr B32 = Vgpr B32, Ssrc B32) {
            VReadlaneB32 "v_readlane_b32" [649, 649, 864, 864, 864] IgnoresExec;
        }
        Vop3 (Vgpr B32 = Ssrc B32, Ssrc B32) {
            VWritelaneB32 "v_writelane_b32" [650, 650, 865, 865, 865] IgnoresExec ReadsResult;
        }
        Vop3 (Vgpr B64 = Vsrc B32, Vsrc B64) {
            VLshlrevB64 "v_lshlrev_b64" [655, 655, 767, 828, 31 Vop2];
            VLshrrevB64 "v_lshrrev_b64" [656, 656, 768, 829, 829];
        }
        Vop3 (Vgpr B64 = Vsrc B32, Vsrc I64) {
            VAshrrevI64 "v_ashrrev_i64" [657, 657, 769, 830, 830];
        }
        Vop3 (Vgpr PkF16 = Vsrc F32, Vsrc F32) {
            VCvtPkrtzF16F32 "v_cvt_pkrtz_f16_f32" [662, 662, 47 Vop2, 47 Vop2 "v_cvt_pk_rtz_f16_f32", 47 Vop2];
            VCvtPkF16F32 "v_cvt_pk_f16_f32" if Cdna4Insts [_, 615, _, _, _];
            VCvtPkBf16F32 "v_cvt_pk_bf16_f32" if Cdna4Insts [_, 616, _, _, _];
        }
        Vop3 (Vgpr B16 = Vsrc B16, Vsrc B16) {
            VAddI16 "v_add_i16" [_, 670, 781 "v_add_nc_i16", 781, 781] Commutative Saturates OpSel;
            VSubI16 "v_sub_i16" [_, 671, 782 "v_sub_nc_i16", 782, 782] Saturates OpSel;
            VAndB16 "v_and_b16" [_, _, _, 866, 866] Commutative;
            VOrB16 "v_or_b16" [_, _, _, 867, 867] Commutative;
            VXorB16 "v_xor_b16" [_, _, _, 868, 868] Commutative;
        }
        Vop3 (Vgpr B32 = Vsrc F16, Vsrc F16) {
            VPackB32F16 "v_pack_b32_f16" [_, 672, 785, 785, 785] OpSel;
        }
        Vop3 (Vgpr B64 = Vsrc B64, Vsrc B32, Vsrc B64) {
            VLshlAddU64 "v_lshl_add_u64" if Cdna3Insts [_, 520, _, _, _];
        }
        Vop3 (Vgpr F32 = Vsrc F32, Vsrc F32) {
            VMinimumF32 "v_minimum_f32" [_, _, _, _, 869] Commutative;
            VMaximumF32 "v_maximum_f32" [_, _, _, _, 870] Commutative;
        }
        Vop3 (Vgpr F16 = Vsrc F16, Vsrc F16) {
            VMinimumF16 "v_minimum_f16" [_, _, _, _, 871] Commutative OpSel;
            VMaximumF16 "v_maximum_f16" [_, _, _, _, 872] Commutative OpSel;
        }
        Vop3 (Vgpr B16 = Vsrc B16, Vsrc B16, Mask B64) {
            VCndmaskB16 "v_cndmask_b16" [_, _, _, 605, 605] SignModifiers;
        }
        Vop3 (Vgpr B32 = Vgpr B32, Ssrc B32, Ssrc B32) {
            VPermlane16B32 "v_permlane16_b32" [_, _, 887, 603, 603] Permlane ReadsResult;
            VPermlanex16B32 "v_permlanex16_b32" [_, _, 888, 604, 604] Permlane ReadsResult;
        }
        Vop3 (Vgpr B32 = Vgpr B32, Vgpr B32) {
            VPermlane16VarB32 "v_permlane16_var_b32" [_, _, _, _, 783] Permlane ReadsResult;
            VPermlanex16VarB32 "v_permlanex16_var_b32" [_, _, _, _, 784] Permlane ReadsResult;
        }
        Vop3 (Sgpr F32 = Ssrc F32) {
            VSExpF32 "v_s_exp_f32" [_, _, _, _, 640] Transcendental IgnoresExec;
            VSLogF32 "v_s_log_f32" [_, _, _, _, 642] Transcendental IgnoresExec;
            VSRcpF32 "v_s_rcp_f32" [_, _, _, _, 644] Transcendental IgnoresExec;
            VSRsqF32 "v_s_rsq_f32" [_, _, _, _, 646] Transcendental IgnoresExec;
            VSSqrtF32 "v_s_sqrt_f32" [_, _, _, _, 648] Transcendental IgnoresExec;
        }
        Vop3 (Sgpr F16 = Ssrc F16) {
            VSExpF16 "v_s_exp_f16" [_, _, _, _, 641] Transcendental IgnoresExec;
            VSLogF16 "v_s_log_f16" [_, _, _, _, 643] Transcendental IgnoresExec;
            VSRcpF16 "v_s_rcp_f16" [_, _, _, _, 645] Transcendental IgnoresExec;
            VSRsqF16 "v_s_rsq_f16" [_, _, _, _, 647] Transcendental IgnoresExec;
            VSSqrtF16 "v_s_sqrt_f16" [_, _, _, _, 649] Transcendental IgnoresExec;
        }
        Vop3p (Vgpr PkB16 = Vsrc PkB16, Vsrc PkB16, Vsrc PkB16) {
            VPkMadI16 "v_pk_mad_i16" [_, 0, 0, 0, 0] Commutative Saturates;
            VPkMadU16 "v_pk_mad_u16" [_, 9, 9, 9, 9] Commutative Saturates;
        }
        Vop3p (Vgpr PkB16 = Vsrc PkB16, Vsrc PkB16) {
            VPkMulLoU16 "v_pk_mul_lo_u16" [_, 1, 1, 1, 1] Commutative;
            VPkAddI16 "v_pk_add_i16" [_, 2, 2, 2, 2] Commutative Saturates;
            VPkSubI16 "v_pk_sub_i16" [_, 3, 3, 3, 3] Saturates;
            VPkLshlrevB16 "v_pk_lshlrev_b16" [_, 4, 4, 4, 4];
            VPkLshrrevB16 "v_pk_lshrrev_b16" [_, 5, 5, 5, 5];
            VPkAshrrevI16 "v_pk_ashrrev_i16" [_, 6, 6, 6, 6];
            VPkMaxI16 "v_pk_max_i16" [_, 7, 7, 7, 7] Commutative;
            VPkMinI16 "v_pk_min_i16" [_, 8, 8, 8, 8] Commutative;
            VPkAddU16 "v_pk_add_u16" [_, 10, 10, 10, 10] Commutative Saturates;
            VPkSubU16 "v_pk_sub_u16" [_, 11, 11, 11, 11] Saturates;
            VPkMaxU16 "v_pk_max_u16" [_, 12, 12, 12, 12] Commutative;
            VPkMinU16 "v_pk_min_u16" [_, 13, 13, 13, 13] Commutative;
        }
        Vop3p (Vgpr PkF16 = Vsrc PkF16, Vsrc PkF16, Vsrc PkF16) {
            VPkFmaF16 "v_pk_fma_f16" [_, 14, 14, 14, 14] Commutative;
        }
        Vop3p (Vgpr PkF16 = Vsrc PkF16, Vsrc PkF16) {
            VPkAddF16 "v_pk_add_f16" [_, 15, 15, 15, 15] Commutative;
            VPkMulF16 "v_pk_mul_f16" [_, 16, 16, 16, 16] Commutative;
            VPkMinF16 "v_pk_min_f16" [_, 17, 17, 17, 27 "v_pk_min_num_f16"] Commutative;
            VPkMaxF16 "v_pk_max_f16" [_, 18, 18, 18, 28 "v_pk_max_num_f16"] Commutative;
            VPkMinimumF16 "v_pk_minimum_f16" [_, _, _, _, 29] Commutative;
            VPkMaximumF16 "v_pk_maximum_f16" [_, _, _, _, 30] Commutative;
        }
        Vop3p (Vgpr F32 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadMixF32 "v_mad_mix_f32" if MadMix [_, 32, _, _, _] Commutative MixedPrecision;
            VFmaMixF32 "v_fma_mix_f32" if FmaMix [_, 32, 32, 32, 32] Commutative MixedPrecision;
        }
        Vop3p (Vgpr F16 = Vsrc F32, Vsrc F32, Vsrc F32) {
            VMadMixloF16 "v_mad_mixlo_f16" if MadMix [_, 33, _, _, _] Commutative MixedPrecision ReadsResult;
            VMadMixhiF16 "v_mad_mixhi_f16" if MadMix [_, 34, _, _, _] Commutative MixedPrecision ReadsResult;
            VFmaMixloF16 "v_fma_mixlo_f16" if FmaMix [_, 33, 33, 33, 33] Commutative MixedPrecision ReadsResult;
            VFmaMixhiF16 "v_fma_mixhi_f16" if FmaMix [_, 34, 34, 34, 34] Commutative MixedPrecision ReadsResult;
        }
        Vop3p (Vgpr PkF32 = Vsrc PkF32, Vsrc PkF32, Vsrc PkF32) {
            VPkFmaF32 "v_pk_fma_f32" if PackedF32 [_, 48, _, _, _] Commutative;
        }
        Vop3p (Vgpr PkF32 = Vsrc PkF32, Vsrc PkF32) {
            VPkMulF32 "v_pk_mul_f32" if PackedF32 [_, 49, _, _, _] Commutative;
            VPkAddF32 "v_pk_add_f32" if PackedF32 [_, 50, _, _, _] Commutative;
        }
        Vop3p (Vgpr PkB32 = Vsrc PkB32, Vsrc PkB32) {
            VPkMovB32 "v_pk_mov_b32" if PackedF32 [_, 51, _, _, _];
        }
        Vop3p (Vgpr F32 = Vsrc PkF16, Vsrc PkF16, Vsrc F32) {
            VDot2F32F16 "v_dot2_f32_f16" if Dot [_, 35, 19, 19, 19] Commutative WholeSources;
        }
        Vop3p (Vgpr B32 = Vsrc PkB16, Vsrc PkB16, Vsrc B32) {
            VDot2I32I16 "v_dot2_i32_i16" if DotSigned [_, 38, 20, _, _] Commutative Saturates WholeSources;
            VDot2U32U16 "v_dot2_u32_u16" if DotSigned [_, 39, 21, _, _] Commutative Saturates WholeSources;
        }
        Vop3p (Vgpr B32 = Vsrc B32, Vsrc B32, Vsrc B32) {
            VDot4U32U8 "v_dot4_u32_u8" if Dot [_, 41, 23, 23, 23] Commutative Saturates WholeSources;
            VDot8U32U4 "v_dot8_u32_u4" if Dot [_, 43, 25, 25, 25] Commutative Saturates WholeSources;
            VDot4I32I8 "v_dot4_i32_i8" if DotSigned [_, 40, 22, _, _] Commutative Saturates WholeSources;
            VDot8I32I4 "v_dot8_i32_i4" if DotSigned [_, 42, 24, _, _] Commutative Saturates WholeSources;
            VDot4I32Iu8 "v_dot4_i32_iu8" [_, _, _, 22, 22] Commutative Saturates WholeSources NegMeansSigned;
            VDot8I32Iu4 "v_dot8_i32_iu4" [_, _, _, 24, 24] Commutative Saturates WholeSources NegMeansSigned;
        }
        Vop3p (Vgpr B32 = Agpr B32) {
            VAccvgprReadB32 "v_accvgpr_read_b32" if Cdna1Insts [_, 88, _, _, _] WholeSources;
        }
        Vop3p (Agpr B32 = Vsrc B32) {
            VAccvgprWriteB32 "v_accvgpr_write_b32" if Cdna1Insts [_, 89, _, _, _] WholeSources;
        }
    } };
}
