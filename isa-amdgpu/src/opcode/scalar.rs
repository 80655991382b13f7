//! Scalar ALU, program control and scalar memory opcodes.

macro_rules! scalar_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Sop2 (Sgpr B32 = Ssrc B32, Ssrc B32) {
            SAddU32 "s_add_u32" [0, 0, 0, 0, 0 "s_add_co_u32"] WritesScc Commutative;
            SSubU32 "s_sub_u32" [1, 1, 1, 1, 1 "s_sub_co_u32"] WritesScc;
            SAddI32 "s_add_i32" [2, 2, 2, 2, 2 "s_add_co_i32"] WritesScc Commutative;
            SSubI32 "s_sub_i32" [3, 3, 3, 3, 3 "s_sub_co_i32"] WritesScc;
            SAddcU32 "s_addc_u32" [4, 4, 4, 4, 4 "s_add_co_ci_u32"] ReadsScc WritesScc Commutative;
            SSubbU32 "s_subb_u32" [5, 5, 5, 5, 5 "s_sub_co_ci_u32"] ReadsScc WritesScc;
            SMinI32 "s_min_i32" [6, 6, 6, 18, 18] WritesScc Commutative;
            SMinU32 "s_min_u32" [7, 7, 7, 19, 19] WritesScc Commutative;
            SMaxI32 "s_max_i32" [8, 8, 8, 20, 20] WritesScc Commutative;
            SMaxU32 "s_max_u32" [9, 9, 9, 21, 21] WritesScc Commutative;
            SCselectB32 "s_cselect_b32" [10, 10, 10, 48, 48] ReadsScc;
            SAndB32 "s_and_b32" [12, 12, 14, 22, 22] WritesScc Commutative;
            SOrB32 "s_or_b32" [14, 14, 16, 24, 24] WritesScc Commutative;
            SXorB32 "s_xor_b32" [16, 16, 18, 26, 26] WritesScc Commutative;
            SAndn2B32 "s_andn2_b32" [18, 18, 20, 34 "s_and_not1_b32", 34] WritesScc;
            SOrn2B32 "s_orn2_b32" [20, 20, 22, 36 "s_or_not1_b32", 36] WritesScc;
            SNandB32 "s_nand_b32" [22, 22, 24, 28, 28] WritesScc Commutative;
            SNorB32 "s_nor_b32" [24, 24, 26, 30, 30] WritesScc Commutative;
            SXnorB32 "s_xnor_b32" [26, 26, 28, 32, 32] WritesScc Commutative;
            SLshlB32 "s_lshl_b32" [28, 28, 30, 8, 8] WritesScc;
            SLshrB32 "s_lshr_b32" [30, 30, 32, 10, 10] WritesScc;
            SAshrI32 "s_ashr_i32" [32, 32, 34, 12, 12] WritesScc;
            SBfmB32 "s_bfm_b32" [34, 34, 36, 42, 42];
            SMulI32 "s_mul_i32" [36, 36, 38, 44, 44] Commutative;
            SBfeU32 "s_bfe_u32" [37, 37, 39, 38, 38] WritesScc;
            SBfeI32 "s_bfe_i32" [38, 38, 40, 39, 39] WritesScc;
            SAbsdiffI32 "s_absdiff_i32" [42, 42, 44, 6, 6] WritesScc Commutative;
            SMulHiU32 "s_mul_hi_u32" [_, 44, 53, 45, 45] Commutative;
            SMulHiI32 "s_mul_hi_i32" [_, 45, 54, 46, 46] Commutative;
            SLshl1AddU32 "s_lshl1_add_u32" [_, 46, 46, 14, 14] WritesScc;
            SLshl2AddU32 "s_lshl2_add_u32" [_, 47, 47, 15, 15] WritesScc;
            SLshl3AddU32 "s_lshl3_add_u32" [_, 48, 48, 16, 16] WritesScc;
            SLshl4AddU32 "s_lshl4_add_u32" [_, 49, 49, 17, 17] WritesScc;
            SPackLlB32B16 "s_pack_ll_b32_b16" [_, 50, 50, 50, 50];
            SPackLhB32B16 "s_pack_lh_b32_b16" [_, 51, 51, 51, 51];
            SPackHhB32B16 "s_pack_hh_b32_b16" [_, 52, 52, 52, 52];
            SPackHlB32B16 "s_pack_hl_b32_b16" [_, _, _, 53, 53];
        }
        Sop2 (Sgpr B64 = Ssrc B64, Ssrc B64) {
            SCselectB64 "s_cselect_b64" [11, 11, 11, 49, 49] ReadsScc;
            SAndB64 "s_and_b64" [13, 13, 15, 23, 23] WritesScc Commutative;
            SOrB64 "s_or_b64" [15, 15, 17, 25, 25] WritesScc Commutative;
            SXorB64 "s_xor_b64" [17, 17, 19, 27, 27] WritesScc Commutative;
            SAndn2B64 "s_andn2_b64" [19, 19, 21, 35 "s_and_not1_b64", 35] WritesScc;
            SOrn2B64 "s_orn2_b64" [21, 21, 23, 37 "s_or_not1_b64", 37] WritesScc;
            SNandB64 "s_nand_b64" [23, 23, 25, 29, 29] WritesScc Commutative;
            SNorB64 "s_nor_b64" [25, 25, 27, 31, 31] WritesScc Commutative;
            SXnorB64 "s_xnor_b64" [27, 27, 29, 33, 33] WritesScc Commutative;
            SAddNcU64 "s_add_nc_u64" [_, _, _, _, 83] Commutative;
            SMulU64 "s_mul_u64" [_, _, _, _, 85] Commutative;
            SSubNcU64 "s_sub_nc_u64" [_, _, _, _, 84];
        }
        Sop2 (Sgpr B64 = Ssrc B64, Ssrc B32) {
            SLshlB64 "s_lshl_b64" [29, 29, 31, 9, 9] WritesScc;
            SLshrB64 "s_lshr_b64" [31, 31, 33, 11, 11] WritesScc;
            SBfeU64 "s_bfe_u64" [39, 39, 41, 40, 40] WritesScc;
        }
        Sop2 (Sgpr B64 = Ssrc I64, Ssrc B32) {
            SAshrI64 "s_ashr_i64" [33, 33, 35, 13, 13] WritesScc;
            SBfeI64 "s_bfe_i64" [40, 40, 42, 41, 41] WritesScc;
        }
        Sop2 (Sgpr B64 = Ssrc B32, Ssrc B32) {
            SBfmB64 "s_bfm_b64" [35, 35, 37, 43, 43];
        }
        Sop2 (Sgpr F32 = Ssrc F32, Ssrc F32) {
            SAddF32 "s_add_f32" if ScalarFloat [_, _, _, 64, 64] Commutative;
            SMulF32 "s_mul_f32" if ScalarFloat [_, _, _, 68, 68] Commutative;
            SMinF32 "s_min_f32" if ScalarFloat [_, _, _, 66, 66 "s_min_num_f32"] Commutative;
            SMaxF32 "s_max_f32" if ScalarFloat [_, _, _, 67, 67 "s_max_num_f32"] Commutative;
            SSubF32 "s_sub_f32" if ScalarFloat [_, _, _, 65, 65];
            SFmacF32 "s_fmac_f32" if ScalarFloat [_, _, _, 71, 71] Commutative ReadsResult;
            SMinimumF32 "s_minimum_f32" [_, _, _, _, 79] Commutative;
            SMaximumF32 "s_maximum_f32" [_, _, _, _, 80] Commutative;
        }
        Sop2 (Sgpr F16 = Ssrc F16, Ssrc F16) {
            SAddF16 "s_add_f16" if ScalarFloat [_, _, _, 73, 73] Commutative;
            SMulF16 "s_mul_f16" if ScalarFloat [_, _, _, 77, 77] Commutative;
            SMinF16 "s_min_f16" if ScalarFloat [_, _, _, 75, 75 "s_min_num_f16"] Commutative;
            SMaxF16 "s_max_f16" if ScalarFloat [_, _, _, 76, 76 "s_max_num_f16"] Commutative;
            SSubF16 "s_sub_f16" if ScalarFloat [_, _, _, 74, 74];
            SFmacF16 "s_fmac_f16" if ScalarFloat [_, _, _, 78, 78] Commutative ReadsResult;
            SMinimumF16 "s_minimum_f16" [_, _, _, _, 81] Commutative;
            SMaximumF16 "s_maximum_f16" [_, _, _, _, 82] Commutative;
        }
        Sop2 (Sgpr F32 = Ssrc F32, Ssrc F32, Literal F32) {
            SFmaakF32 "s_fmaak_f32" if ScalarFloat [_, _, _, 69, 69] Commutative;
        }
        Sop2 (Sgpr F32 = Ssrc F32, Literal F32, Ssrc F32) {
            SFmamkF32 "s_fmamk_f32" if ScalarFloat [_, _, _, 70, 70];
        }
        Sop2 (Sgpr PkF16 = Ssrc F32, Ssrc F32) {
            SCvtPkRtzF16F32 "s_cvt_pk_rtz_f16_f32" if ScalarFloat [_, _, _, 72, 72];
        }
        Sop1 (Sgpr B32 = Ssrc B32) {
            SMovB32 "s_mov_b32" [0, 0, 3, 0, 0];
            SCmovB32 "s_cmov_b32" [2, 2, 5, 2, 2] ReadsScc ReadsResult;
            SNotB32 "s_not_b32" [4, 4, 7, 30, 30] WritesScc;
            SBrevB32 "s_brev_b32" [8, 8, 11, 4, 4];
            SBcnt0I32B32 "s_bcnt0_i32_b32" [10, 10, 13, 22, 22] WritesScc;
            SBcnt1I32B32 "s_bcnt1_i32_b32" [12, 12, 15, 24, 24] WritesScc;
            SFf0I32B32 "s_ff0_i32_b32" [14, 14, 17, _, _];
            SFf1I32B32 "s_ff1_i32_b32" [16, 16, 19, 8 "s_ctz_i32_b32", 8];
            SFlbitI32B32 "s_flbit_i32_b32" [18, 18, 21, 10 "s_clz_i32_u32", 10];
            SFlbitI32 "s_flbit_i32" [20, 20, 23, 12 "s_cls_i32", 12];
            SSextI32I8 "s_sext_i32_i8" [22, 22, 25, 14, 14];
            SSextI32I16 "s_sext_i32_i16" [23, 23, 26, 15, 15];
            SBitset0B32 "s_bitset0_b32" [24, 24, 27, 16, 16] ReadsResult;
            SBitset1B32 "s_bitset1_b32" [26, 26, 29, 18, 18] ReadsResult;
            SMovreldB32 "s_movreld_b32" [44, 44, 48, 66, 66] ReadsM0;
            SAbsI32 "s_abs_i32" [48, 48, 52, 21, 21] WritesScc;
            SAndSaveexecB32 "s_and_saveexec_b32" [_, _, 60, 32, 32] WritesScc ReadsExec WritesExec;
            SOrSaveexecB32 "s_or_saveexec_b32" [_, _, 61, 34, 34] WritesScc ReadsExec WritesExec;
            SXorSaveexecB32 "s_xor_saveexec_b32" [_, _, 62, 36, 36] WritesScc ReadsExec WritesExec;
            SAndn2SaveexecB32 "s_andn2_saveexec_b32"
                [_, _, 63, 48 "s_and_not1_saveexec_b32", 48] WritesScc ReadsExec WritesExec;
            SOrn2SaveexecB32 "s_orn2_saveexec_b32"
                [_, _, 64, 50 "s_or_not1_saveexec_b32", 50] WritesScc ReadsExec WritesExec;
            SNandSaveexecB32 "s_nand_saveexec_b32" [_, _, 65, 38, 38] WritesScc ReadsExec WritesExec;
            SNorSaveexecB32 "s_nor_saveexec_b32" [_, _, 66, 40, 40] WritesScc ReadsExec WritesExec;
            SXnorSaveexecB32 "s_xnor_saveexec_b32" [_, _, 67, 42, 42] WritesScc ReadsExec WritesExec;
            SAndn1SaveexecB32 "s_andn1_saveexec_b32"
                [_, _, 68, 44 "s_and_not0_saveexec_b32", 44] WritesScc ReadsExec WritesExec;
            SOrn1SaveexecB32 "s_orn1_saveexec_b32"
                [_, _, 69, 46 "s_or_not0_saveexec_b32", 46] WritesScc ReadsExec WritesExec;
            SAndn1WrexecB32 "s_andn1_wrexec_b32"
                [_, _, 70, 52 "s_and_not0_wrexec_b32", 52] WritesScc ReadsExec WritesExec;
            SAndn2WrexecB32 "s_andn2_wrexec_b32"
                [_, _, 71, 54 "s_and_not1_wrexec_b32", 54] WritesScc ReadsExec WritesExec;
        }
        Sop1 (Sgpr B64 = Ssrc B64) {
            SMovB64 "s_mov_b64" [1, 1, 4, 1, 1];
            SCmovB64 "s_cmov_b64" [3, 3, 6, 3, 3] ReadsScc ReadsResult;
            SNotB64 "s_not_b64" [5, 5, 8, 31, 31] WritesScc;
            SBrevB64 "s_brev_b64" [9, 9, 12, 5, 5];
            SAndSaveexecB64 "s_and_saveexec_b64" [32, 32, 36, 33, 33] WritesScc ReadsExec WritesExec;
            SOrSaveexecB64 "s_or_saveexec_b64" [33, 33, 37, 35, 35] WritesScc ReadsExec WritesExec;
            SXorSaveexecB64 "s_xor_saveexec_b64" [34, 34, 38, 37, 37] WritesScc ReadsExec WritesExec;
            SAndn2SaveexecB64 "s_andn2_saveexec_b64"
                [35, 35, 39, 49 "s_and_not1_saveexec_b64", 49] WritesScc ReadsExec WritesExec;
            SOrn2SaveexecB64 "s_orn2_saveexec_b64"
                [36, 36, 40, 51 "s_or_not1_saveexec_b64", 51] WritesScc ReadsExec WritesExec;
            SNandSaveexecB64 "s_nand_saveexec_b64" [37, 37, 41, 39, 39] WritesScc ReadsExec WritesExec;
            SNorSaveexecB64 "s_nor_saveexec_b64" [38, 38, 42, 41, 41] WritesScc ReadsExec WritesExec;
            SXnorSaveexecB64 "s_xnor_saveexec_b64" [39, 39, 43, 43, 43] WritesScc ReadsExec WritesExec;
            SMovreldB64 "s_movreld_b64" [45, 45, 49, 67, 67] ReadsM0;
            SAndn1SaveexecB64 "s_andn1_saveexec_b64"
                [_, 51, 55, 45 "s_and_not0_saveexec_b64", 45] WritesScc ReadsExec WritesExec;
            SOrn1SaveexecB64 "s_orn1_saveexec_b64"
                [_, 52, 56, 47 "s_or_not0_saveexec_b64", 47] WritesScc ReadsExec WritesExec;
            SAndn1WrexecB64 "s_andn1_wrexec_b64"
                [_, 53, 57, 53 "s_and_not0_wrexec_b64", 53] WritesScc ReadsExec WritesExec;
            SAndn2WrexecB64 "s_andn2_wrexec_b64"
                [_, 54, 58, 55 "s_and_not1_wrexec_b64", 55] WritesScc ReadsExec WritesExec;
        }
        Sop1 (Sgpr B32 = Ssrc B64) {
            SBcnt0I32B64 "s_bcnt0_i32_b64" [11, 11, 14, 23, 23] WritesScc;
            SBcnt1I32B64 "s_bcnt1_i32_b64" [13, 13, 16, 25, 25] WritesScc;
            SFf0I32B64 "s_ff0_i32_b64" [15, 15, 18, _, _];
            SFf1I32B64 "s_ff1_i32_b64" [17, 17, 20, 9 "s_ctz_i32_b64", 9];
            SFlbitI32B64 "s_flbit_i32_b64" [19, 19, 22, 11 "s_clz_i32_u64", 11];
        }
        Sop1 (Sgpr B32 = Ssrc I64) {
            SFlbitI32I64 "s_flbit_i32_i64" [21, 21, 24, 13 "s_cls_i32_i64", 13];
        }
        Sop1 (Sgpr B64 = Ssrc B32) {
            SBitset0B64 "s_bitset0_b64" [25, 25, 28, 17, 17] ReadsResult;
            SBitset1B64 "s_bitset1_b64" [27, 27, 30, 19, 19] ReadsResult;
            SBitreplicateB64B32 "s_bitreplicate_b64_b32" [_, 55, 59, 20, 20];
        }
        Sop1 (Sgpr B64 =) {
            SGetpcB64 "s_getpc_b64" [28, 28, 31, 71, 71];
            SSendmsgRtnB64 "s_sendmsg_rtn_b64" [_, _, _, 77, 77] Imm16 SideEffects;
        }
        Sop1 (= Sgpr B64) {
            SSetpcB64 "s_setpc_b64" [29, 29, 32, 72, 72] IndirectBranch NoFallThrough;
        }
        Sop1 (Sgpr B64 = Sgpr B64) {
            SSwappcB64 "s_swappc_b64" [30, 30, 33, 73, 73] IndirectBranch;
            SMovrelsB64 "s_movrels_b64" [43, 43, 47, 65, 65] ReadsM0;
        }
        Sop1 (Sgpr B32 = Sgpr B32) {
            SMovrelsB32 "s_movrels_b32" [42, 42, 46, 64, 64] ReadsM0;
        }
        Sop1 (Sgpr F32 = Ssrc F32) {
            SCeilF32 "s_ceil_f32" if ScalarFloat [_, _, _, 96, 96];
            SFloorF32 "s_floor_f32" if ScalarFloat [_, _, _, 97, 97];
            STruncF32 "s_trunc_f32" if ScalarFloat [_, _, _, 98, 98];
            SRndneF32 "s_rndne_f32" if ScalarFloat [_, _, _, 99, 99];
        }
        Sop1 (Sgpr F16 = Ssrc F16) {
            SCeilF16 "s_ceil_f16" if ScalarFloat [_, _, _, 107, 107];
            SFloorF16 "s_floor_f16" if ScalarFloat [_, _, _, 108, 108];
            STruncF16 "s_trunc_f16" if ScalarFloat [_, _, _, 109, 109];
            SRndneF16 "s_rndne_f16" if ScalarFloat [_, _, _, 110, 110];
        }
        Sop1 (Sgpr F32 = Ssrc B32) {
            SCvtF32I32 "s_cvt_f32_i32" if ScalarFloat [_, _, _, 100, 100];
            SCvtF32U32 "s_cvt_f32_u32" if ScalarFloat [_, _, _, 101, 101];
            SCvtF32F16 "s_cvt_f32_f16" if ScalarFloat [_, _, _, 105, 105];
            SCvtHiF32F16 "s_cvt_hi_f32_f16" if ScalarFloat [_, _, _, 106, 106];
        }
        Sop1 (Sgpr B32 = Ssrc F32) {
            SCvtI32F32 "s_cvt_i32_f32" if ScalarFloat [_, _, _, 102, 102];
            SCvtU32F32 "s_cvt_u32_f32" if ScalarFloat [_, _, _, 103, 103];
        }
        Sop1 (Sgpr F16 = Ssrc F32) {
            SCvtF16F32 "s_cvt_f16_f32" if ScalarFloat [_, _, _, 104, 104];
        }
        Sop1 (Sgpr B32 =) {
            SSendmsgRtnB32 "s_sendmsg_rtn_b32" [_, _, _, 76, 76] Imm16 SideEffects;
        }
        Sop1 (= Ssrc B32) {
            SBarrierSignal "s_barrier_signal" [_, _, _, _, 78] SideEffects;
        }
        Sopc (= Ssrc B32, Ssrc B32) {
            SCmpEqI32 "s_cmp_eq_i32" [0, 0, 0, 0, 0] WritesScc Commutative;
            SCmpLgI32 "s_cmp_lg_i32" [1, 1, 1, 1, 1] WritesScc Commutative;
            SCmpGtI32 "s_cmp_gt_i32" [2, 2, 2, 2, 2] WritesScc => SCmpLtI32;
            SCmpGeI32 "s_cmp_ge_i32" [3, 3, 3, 3, 3] WritesScc => SCmpLeI32;
            SCmpLtI32 "s_cmp_lt_i32" [4, 4, 4, 4, 4] WritesScc => SCmpGtI32;
            SCmpLeI32 "s_cmp_le_i32" [5, 5, 5, 5, 5] WritesScc => SCmpGeI32;
            SCmpEqU32 "s_cmp_eq_u32" [6, 6, 6, 6, 6] WritesScc Commutative;
            SCmpLgU32 "s_cmp_lg_u32" [7, 7, 7, 7, 7] WritesScc Commutative;
            SCmpGtU32 "s_cmp_gt_u32" [8, 8, 8, 8, 8] WritesScc => SCmpLtU32;
            SCmpGeU32 "s_cmp_ge_u32" [9, 9, 9, 9, 9] WritesScc => SCmpLeU32;
            SCmpLtU32 "s_cmp_lt_u32" [10, 10, 10, 10, 10] WritesScc => SCmpGtU32;
            SCmpLeU32 "s_cmp_le_u32" [11, 11, 11, 11, 11] WritesScc => SCmpGeU32;
            SBitcmp0B32 "s_bitcmp0_b32" [12, 12, 12, 12, 12] WritesScc;
            SBitcmp1B32 "s_bitcmp1_b32" [13, 13, 13, 13, 13] WritesScc;
        }
        Sopc (= Ssrc B64, Ssrc B32) {
            SBitcmp0B64 "s_bitcmp0_b64" [14, 14, 14, 14, 14] WritesScc;
            SBitcmp1B64 "s_bitcmp1_b64" [15, 15, 15, 15, 15] WritesScc;
        }
        Sopc (= Ssrc B32) {
            SSetGprIdxOn "s_set_gpr_idx_on" [17, 17, _, _, _] Imm16 ReadsM0 WritesM0 WritesMode;
        }
        Sopc (= Ssrc B64, Ssrc B64) {
            SCmpEqU64 "s_cmp_eq_u64" [18, 18, 18, 16, 16] WritesScc Commutative;
            SCmpLgU64 "s_cmp_lg_u64" [19, 19, 19, 17, 17] WritesScc Commutative;
        }
        Sopc (= Ssrc F32, Ssrc F32) {
            SCmpLtF32 "s_cmp_lt_f32" if ScalarFloat [_, _, _, 65, 65] WritesScc => SCmpGtF32;
            SCmpEqF32 "s_cmp_eq_f32" if ScalarFloat [_, _, _, 66, 66] WritesScc Commutative;
            SCmpLeF32 "s_cmp_le_f32" if ScalarFloat [_, _, _, 67, 67] WritesScc => SCmpGeF32;
            SCmpGtF32 "s_cmp_gt_f32" if ScalarFloat [_, _, _, 68, 68] WritesScc => SCmpLtF32;
            SCmpLgF32 "s_cmp_lg_f32" if ScalarFloat [_, _, _, 69, 69] WritesScc Commutative;
            SCmpGeF32 "s_cmp_ge_f32" if ScalarFloat [_, _, _, 70, 70] WritesScc => SCmpLeF32;
            SCmpOF32 "s_cmp_o_f32" if ScalarFloat [_, _, _, 71, 71] WritesScc Commutative;
            SCmpUF32 "s_cmp_u_f32" if ScalarFloat [_, _, _, 72, 72] WritesScc Commutative;
            SCmpNgeF32 "s_cmp_nge_f32" if ScalarFloat [_, _, _, 73, 73] WritesScc => SCmpNleF32;
            SCmpNlgF32 "s_cmp_nlg_f32" if ScalarFloat [_, _, _, 74, 74] WritesScc Commutative;
            SCmpNgtF32 "s_cmp_ngt_f32" if ScalarFloat [_, _, _, 75, 75] WritesScc => SCmpNltF32;
            SCmpNleF32 "s_cmp_nle_f32" if ScalarFloat [_, _, _, 76, 76] WritesScc => SCmpNgeF32;
            SCmpNeqF32 "s_cmp_neq_f32" if ScalarFloat [_, _, _, 77, 77] WritesScc Commutative;
            SCmpNltF32 "s_cmp_nlt_f32" if ScalarFloat [_, _, _, 78, 78] WritesScc => SCmpNgtF32;
        }
        // LLVM gives these no inline floats.
        Sopc (= Ssrc B16, Ssrc B16) {
            SCmpLtF16 "s_cmp_lt_f16" if ScalarFloat [_, _, _, 81, 81] ReadsMode WritesScc => SCmpGtF16;
            SCmpEqF16 "s_cmp_eq_f16" if ScalarFloat [_, _, _, 82, 82] ReadsMode WritesScc Commutative;
            SCmpLeF16 "s_cmp_le_f16" if ScalarFloat [_, _, _, 83, 83] ReadsMode WritesScc => SCmpGeF16;
            SCmpGtF16 "s_cmp_gt_f16" if ScalarFloat [_, _, _, 84, 84] ReadsMode WritesScc => SCmpLtF16;
            SCmpLgF16 "s_cmp_lg_f16" if ScalarFloat [_, _, _, 85, 85] ReadsMode WritesScc Commutative;
            SCmpGeF16 "s_cmp_ge_f16" if ScalarFloat [_, _, _, 86, 86] ReadsMode WritesScc => SCmpLeF16;
            SCmpOF16 "s_cmp_o_f16" if ScalarFloat [_, _, _, 87, 87] ReadsMode WritesScc Commutative;
            SCmpUF16 "s_cmp_u_f16" if ScalarFloat [_, _, _, 88, 88] ReadsMode WritesScc Commutative;
            SCmpNgeF16 "s_cmp_nge_f16" if ScalarFloat [_, _, _, 89, 89] ReadsMode WritesScc => SCmpNleF16;
            SCmpNlgF16 "s_cmp_nlg_f16" if ScalarFloat [_, _, _, 90, 90] ReadsMode WritesScc Commutative;
            SCmpNgtF16 "s_cmp_ngt_f16" if ScalarFloat [_, _, _, 91, 91] ReadsMode WritesScc => SCmpNltF16;
            SCmpNleF16 "s_cmp_nle_f16" if ScalarFloat [_, _, _, 92, 92] ReadsMode WritesScc => SCmpNgeF16;
            SCmpNeqF16 "s_cmp_neq_f16" if ScalarFloat [_, _, _, 93, 93] ReadsMode WritesScc Commutative;
            SCmpNltF16 "s_cmp_nlt_f16" if ScalarFloat [_, _, _, 94, 94] ReadsMode WritesScc => SCmpNgtF16;
        }
        Sopk (Sgpr B32 =) {
            SMovkI32 "s_movk_i32" [0, 0, 0, 0, 0] Imm16;
            SCmovkI32 "s_cmovk_i32" [1, 1, 2, 2, 2] Imm16 ReadsScc ReadsResult;
            SAddkI32 "s_addk_i32" [14, 14, 15, 15, 15 "s_addk_co_i32"] Imm16 WritesScc ReadsResult;
            SMulkI32 "s_mulk_i32" [15, 15, 16, 16, 16] Imm16 ReadsResult;
            SGetregB32 "s_getreg_b32" [17, 17, 18, 17, 17] HwReg ReadsMode;
        }
        Sopk (= Sgpr B32) {
            SCmpkEqI32 "s_cmpk_eq_i32" [2, 2, 3, 3, _] Imm16 WritesScc;
            SCmpkLgI32 "s_cmpk_lg_i32" [3, 3, 4, 4, _] Imm16 WritesScc;
            SCmpkGtI32 "s_cmpk_gt_i32" [4, 4, 5, 5, _] Imm16 WritesScc;
            SCmpkGeI32 "s_cmpk_ge_i32" [5, 5, 6, 6, _] Imm16 WritesScc;
            SCmpkLtI32 "s_cmpk_lt_i32" [6, 6, 7, 7, _] Imm16 WritesScc;
            SCmpkLeI32 "s_cmpk_le_i32" [7, 7, 8, 8, _] Imm16 WritesScc;
            SCmpkEqU32 "s_cmpk_eq_u32" [8, 8, 9, 9, _] Imm16 WritesScc;
            SCmpkLgU32 "s_cmpk_lg_u32" [9, 9, 10, 10, _] Imm16 WritesScc;
            SCmpkGtU32 "s_cmpk_gt_u32" [10, 10, 11, 11, _] Imm16 WritesScc;
            SCmpkGeU32 "s_cmpk_ge_u32" [11, 11, 12, 12, _] Imm16 WritesScc;
            SCmpkLtU32 "s_cmpk_lt_u32" [12, 12, 13, 13, _] Imm16 WritesScc;
            SCmpkLeU32 "s_cmpk_le_u32" [13, 13, 14, 14, _] Imm16 WritesScc;
            SSetregB32 "s_setreg_b32" [18, 18, 19, 18, 18] HwReg WritesMode;
            SWaitcntVscnt "s_waitcnt_vscnt" [_, _, 23, 24, _] Imm16 SideEffects;
        }
        Sopk (= Literal B32) {
            SSetregImm32B32 "s_setreg_imm32_b32" [20, 20, 21, 19, 19] HwReg WritesMode;
        }
        Sopk (Sgpr B64 =) {
            SCallB64 "s_call_b64" [_, 21, 22, 20, 20] Branch;
        }
        Sopp (=) {
            SNop "s_nop" [0, 0, 0, 0, 0] Imm16 SideEffects;
            SEndpgm "s_endpgm" [1, 1, 1, 48, 48] NoFallThrough SideEffects;
            SBranch "s_branch" [2, 2, 2, 32, 32] Branch NoFallThrough;
            SCbranchScc0 "s_cbranch_scc0" [4, 4, 4, 33, 33] Branch ReadsScc;
            SCbranchScc1 "s_cbranch_scc1" [5, 5, 5, 34, 34] Branch ReadsScc;
            SCbranchVccz "s_cbranch_vccz" [6, 6, 6, 35, 35] Branch ReadsVcc;
            SCbranchVccnz "s_cbranch_vccnz" [7, 7, 7, 36, 36] Branch ReadsVcc;
            SCbranchExecz "s_cbranch_execz" [8, 8, 8, 37, 37] Branch ReadsExec;
            SCbranchExecnz "s_cbranch_execnz" [9, 9, 9, 38, 38] Branch ReadsExec;
            SBarrier "s_barrier" [10, 10, 10, 61, _] SideEffects;
            SWaitcnt "s_waitcnt" [12, 12, 12, 9, _] Imm16 SideEffects;
            SSleep "s_sleep" [14, 14, 14, 3, 3] Imm16 SideEffects;
            SSetprio "s_setprio" [15, 15, 15, 53, 53] Imm16 SideEffects;
            SSendmsg "s_sendmsg" [16, 16, 16, 54, 54] Imm16 ReadsM0 SideEffects;
            STrap "s_trap" [18, 18, 18, 16, 16] Imm16 SideEffects;
            SIcacheInv "s_icache_inv" [19, 19, 19, 60, 60] SideEffects;
            SSetGprIdxOff "s_set_gpr_idx_off" [28, 28, _, _, _] WritesMode;
            SSethalt "s_sethalt" [13, 13, 13, 2, 2] Imm16 SideEffects;
            SInstPrefetch "s_inst_prefetch" [_, _, 32, 4 "s_set_inst_prefetch_distance", _] Imm16 SideEffects;
            SClause "s_clause" [_, _, 33, 5, 5] Imm16 SideEffects;
            SDelayAlu "s_delay_alu" [_, _, _, 7, 7] Imm16 SideEffects;
            SWaitcntDepctr "s_waitcnt_depctr" [_, _, 35, 8, 8 "s_wait_alu"] Imm16 SideEffects;
            SRoundMode "s_round_mode" [_, _, 36, 17, 17] Imm16 WritesMode;
            SDenormMode "s_denorm_mode" [_, _, 37, 18, 18] Imm16 WritesMode;
            SCodeEnd "s_code_end" [_, _, 31, 31, 31] NoFallThrough SideEffects;
            SBarrierWait "s_barrier_wait" [_, _, _, _, 20] Imm16 SideEffects;
            SWaitLoadcnt "s_wait_loadcnt" [_, _, _, _, 64] Imm16 SideEffects;
            SWaitStorecnt "s_wait_storecnt" [_, _, _, _, 65] Imm16 SideEffects;
            SWaitSamplecnt "s_wait_samplecnt" [_, _, _, _, 66] Imm16 SideEffects;
            SWaitBvhcnt "s_wait_bvhcnt" [_, _, _, _, 67] Imm16 SideEffects;
            SWaitExpcnt "s_wait_expcnt" [_, _, _, _, 68] Imm16 SideEffects;
            SWaitDscnt "s_wait_dscnt" [_, _, _, _, 70] Imm16 SideEffects;
            SWaitKmcnt "s_wait_kmcnt" [_, _, _, _, 71] Imm16 SideEffects;
            SWaitLoadcntDscnt "s_wait_loadcnt_dscnt" [_, _, _, _, 72] Imm16 SideEffects;
            SWaitStorecntDscnt "s_wait_storecnt_dscnt" [_, _, _, _, 73] Imm16 SideEffects;
        }
        Smem (Sgpr B32 = Base B64, Offset B32) {
            SLoadDword "s_load_dword" [0, 0, 0, 0 "s_load_b32", 0] Load;
            SLoadI8 "s_load_i8" [_, _, _, _, 8] Load;
            SLoadU8 "s_load_u8" [_, _, _, _, 9] Load;
            SLoadI16 "s_load_i16" [_, _, _, _, 10] Load;
            SLoadU16 "s_load_u16" [_, _, _, _, 11] Load;
        }
        Smem (Sgpr B64 = Base B64, Offset B32) {
            SLoadDwordx2 "s_load_dwordx2" [1, 1, 1, 1 "s_load_b64", 1] Load;
        }
        Smem (Sgpr B128 = Base B64, Offset B32) {
            SLoadDwordx4 "s_load_dwordx4" [2, 2, 2, 2 "s_load_b128", 2] Load;
        }
        Smem (Sgpr B256 = Base B64, Offset B32) {
            SLoadDwordx8 "s_load_dwordx8" [3, 3, 3, 3 "s_load_b256", 3] Load;
        }
        Smem (Sgpr B512 = Base B64, Offset B32) {
            SLoadDwordx16 "s_load_dwordx16" [4, 4, 4, 4 "s_load_b512", 4] Load;
        }
        Smem (Sgpr B32 = Base B128, Offset B32) {
            SBufferLoadDword "s_buffer_load_dword" [8, 8, 8, 8 "s_buffer_load_b32", 16] Load;
        }
        Smem (Sgpr B64 = Base B128, Offset B32) {
            SBufferLoadDwordx2 "s_buffer_load_dwordx2" [9, 9, 9, 9 "s_buffer_load_b64", 17] Load;
        }
        Smem (Sgpr B128 = Base B128, Offset B32) {
            SBufferLoadDwordx4 "s_buffer_load_dwordx4" [10, 10, 10, 10 "s_buffer_load_b128", 18] Load;
        }
        Smem (Sgpr B256 = Base B128, Offset B32) {
            SBufferLoadDwordx8 "s_buffer_load_dwordx8" [11, 11, 11, 11 "s_buffer_load_b256", 19] Load;
        }
        Smem (Sgpr B512 = Base B128, Offset B32) {
            SBufferLoadDwordx16 "s_buffer_load_dwordx16" [12, 12, 12, 12 "s_buffer_load_b512", 20] Load;
        }
        Smem (=) {
            SDcacheInv "s_dcache_inv" [32, 32, 32, 33, 33] SideEffects;
            SDcacheInvVol "s_dcache_inv_vol" [34, 34, _, _, _] SideEffects;
            SGl1Inv "s_gl1_inv" [_, _, 31, 32, _] SideEffects;
        }
        Smem (Sgpr B64 =) {
            SMemtime "s_memtime" [36, 36, 36, _, _] SideEffects;
            SMemrealtime "s_memrealtime" [37, 37, 37, _, _] SideEffects;
        }
        Smem (Sgpr B96 = Base B64, Offset B32) {
            SLoadB96 "s_load_b96" [_, _, _, _, 5] Load;
        }
    } };
}
