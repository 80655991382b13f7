//! Scalar ALU, program control and scalar memory opcodes.

macro_rules! scalar_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Sop2 (Sgpr B32 = Ssrc B32, Ssrc B32) {
            SAddU32 "s_add_u32" [0] WritesScc Commutative;
            SSubU32 "s_sub_u32" [1] WritesScc;
            SAddI32 "s_add_i32" [2] WritesScc Commutative;
            SSubI32 "s_sub_i32" [3] WritesScc;
            SAddcU32 "s_addc_u32" [4] ReadsScc WritesScc Commutative;
            SSubbU32 "s_subb_u32" [5] ReadsScc WritesScc;
            SMinI32 "s_min_i32" [6] WritesScc Commutative;
            SMinU32 "s_min_u32" [7] WritesScc Commutative;
            SMaxI32 "s_max_i32" [8] WritesScc Commutative;
            SMaxU32 "s_max_u32" [9] WritesScc Commutative;
            SCselectB32 "s_cselect_b32" [10] ReadsScc;
            SAndB32 "s_and_b32" [12] WritesScc Commutative;
            SOrB32 "s_or_b32" [14] WritesScc Commutative;
            SXorB32 "s_xor_b32" [16] WritesScc Commutative;
            SAndn2B32 "s_andn2_b32" [18] WritesScc;
            SOrn2B32 "s_orn2_b32" [20] WritesScc;
            SNandB32 "s_nand_b32" [22] WritesScc Commutative;
            SNorB32 "s_nor_b32" [24] WritesScc Commutative;
            SXnorB32 "s_xnor_b32" [26] WritesScc Commutative;
            SLshlB32 "s_lshl_b32" [28] WritesScc;
            SLshrB32 "s_lshr_b32" [30] WritesScc;
            SAshrI32 "s_ashr_i32" [32] WritesScc;
            SBfmB32 "s_bfm_b32" [34];
            SMulI32 "s_mul_i32" [36] Commutative;
            SBfeU32 "s_bfe_u32" [37] WritesScc;
            SBfeI32 "s_bfe_i32" [38] WritesScc;
            SAbsdiffI32 "s_absdiff_i32" [42] WritesScc Commutative;
            SMulHiU32 "s_mul_hi_u32" [44] Commutative;
            SMulHiI32 "s_mul_hi_i32" [45] Commutative;
            SLshl1AddU32 "s_lshl1_add_u32" [46] WritesScc;
            SLshl2AddU32 "s_lshl2_add_u32" [47] WritesScc;
            SLshl3AddU32 "s_lshl3_add_u32" [48] WritesScc;
            SLshl4AddU32 "s_lshl4_add_u32" [49] WritesScc;
            SPackLlB32B16 "s_pack_ll_b32_b16" [50];
            SPackLhB32B16 "s_pack_lh_b32_b16" [51];
            SPackHhB32B16 "s_pack_hh_b32_b16" [52];
        }
        Sop2 (Sgpr B64 = Ssrc B64, Ssrc B64) {
            SCselectB64 "s_cselect_b64" [11] ReadsScc;
            SAndB64 "s_and_b64" [13] WritesScc Commutative;
            SOrB64 "s_or_b64" [15] WritesScc Commutative;
            SXorB64 "s_xor_b64" [17] WritesScc Commutative;
            SAndn2B64 "s_andn2_b64" [19] WritesScc;
            SOrn2B64 "s_orn2_b64" [21] WritesScc;
            SNandB64 "s_nand_b64" [23] WritesScc Commutative;
            SNorB64 "s_nor_b64" [25] WritesScc Commutative;
            SXnorB64 "s_xnor_b64" [27] WritesScc Commutative;
        }
        Sop2 (Sgpr B64 = Ssrc B64, Ssrc B32) {
            SLshlB64 "s_lshl_b64" [29] WritesScc;
            SLshrB64 "s_lshr_b64" [31] WritesScc;
            SBfeU64 "s_bfe_u64" [39] WritesScc;
        }
        Sop2 (Sgpr B64 = Ssrc I64, Ssrc B32) {
            SAshrI64 "s_ashr_i64" [33] WritesScc;
            SBfeI64 "s_bfe_i64" [40] WritesScc;
        }
        Sop2 (Sgpr B64 = Ssrc B32, Ssrc B32) {
            SBfmB64 "s_bfm_b64" [35];
        }
        Sop1 (Sgpr B32 = Ssrc B32) {
            SMovB32 "s_mov_b32" [0];
            SCmovB32 "s_cmov_b32" [2] ReadsScc ReadsResult;
            SNotB32 "s_not_b32" [4] WritesScc;
            SBrevB32 "s_brev_b32" [8];
            SBcnt0I32B32 "s_bcnt0_i32_b32" [10] WritesScc;
            SBcnt1I32B32 "s_bcnt1_i32_b32" [12] WritesScc;
            SFf0I32B32 "s_ff0_i32_b32" [14];
            SFf1I32B32 "s_ff1_i32_b32" [16];
            SFlbitI32B32 "s_flbit_i32_b32" [18];
            SFlbitI32 "s_flbit_i32" [20];
            SSextI32I8 "s_sext_i32_i8" [22];
            SSextI32I16 "s_sext_i32_i16" [23];
            SBitset0B32 "s_bitset0_b32" [24] ReadsResult;
            SBitset1B32 "s_bitset1_b32" [26] ReadsResult;
            SMovreldB32 "s_movreld_b32" [44] ReadsM0;
            SAbsI32 "s_abs_i32" [48] WritesScc;
        }
        Sop1 (Sgpr B64 = Ssrc B64) {
            SMovB64 "s_mov_b64" [1];
            SCmovB64 "s_cmov_b64" [3] ReadsScc ReadsResult;
            SNotB64 "s_not_b64" [5] WritesScc;
            SBrevB64 "s_brev_b64" [9];
            SAndSaveexecB64 "s_and_saveexec_b64" [32] WritesScc ReadsExec WritesExec;
            SOrSaveexecB64 "s_or_saveexec_b64" [33] WritesScc ReadsExec WritesExec;
            SXorSaveexecB64 "s_xor_saveexec_b64" [34] WritesScc ReadsExec WritesExec;
            SAndn2SaveexecB64 "s_andn2_saveexec_b64" [35] WritesScc ReadsExec WritesExec;
            SOrn2SaveexecB64 "s_orn2_saveexec_b64" [36] WritesScc ReadsExec WritesExec;
            SNandSaveexecB64 "s_nand_saveexec_b64" [37] WritesScc ReadsExec WritesExec;
            SNorSaveexecB64 "s_nor_saveexec_b64" [38] WritesScc ReadsExec WritesExec;
            SXnorSaveexecB64 "s_xnor_saveexec_b64" [39] WritesScc ReadsExec WritesExec;
            SMovreldB64 "s_movreld_b64" [45] ReadsM0;
            SAndn1SaveexecB64 "s_andn1_saveexec_b64" [51] WritesScc ReadsExec WritesExec;
            SOrn1SaveexecB64 "s_orn1_saveexec_b64" [52] WritesScc ReadsExec WritesExec;
            SAndn1WrexecB64 "s_andn1_wrexec_b64" [53] WritesScc ReadsExec WritesExec;
            SAndn2WrexecB64 "s_andn2_wrexec_b64" [54] WritesScc ReadsExec WritesExec;
        }
        Sop1 (Sgpr B32 = Ssrc B64) {
            SBcnt0I32B64 "s_bcnt0_i32_b64" [11] WritesScc;
            SBcnt1I32B64 "s_bcnt1_i32_b64" [13] WritesScc;
            SFf0I32B64 "s_ff0_i32_b64" [15];
            SFf1I32B64 "s_ff1_i32_b64" [17];
            SFlbitI32B64 "s_flbit_i32_b64" [19];
        }
        Sop1 (Sgpr B32 = Ssrc I64) {
            SFlbitI32I64 "s_flbit_i32_i64" [21];
        }
        Sop1 (Sgpr B64 = Ssrc B32) {
            SBitset0B64 "s_bitset0_b64" [25] ReadsResult;
            SBitset1B64 "s_bitset1_b64" [27] ReadsResult;
            SBitreplicateB64B32 "s_bitreplicate_b64_b32" [55];
        }
        Sop1 (Sgpr B64 =) {
            SGetpcB64 "s_getpc_b64" [28];
        }
        Sop1 (= Sgpr B64) {
            SSetpcB64 "s_setpc_b64" [29] IndirectBranch NoFallThrough;
        }
        Sop1 (Sgpr B64 = Sgpr B64) {
            SSwappcB64 "s_swappc_b64" [30] IndirectBranch;
            SMovrelsB64 "s_movrels_b64" [43] ReadsM0;
        }
        Sop1 (Sgpr B32 = Sgpr B32) {
            SMovrelsB32 "s_movrels_b32" [42] ReadsM0;
        }
        Sopc (= Ssrc B32, Ssrc B32) {
            SCmpEqI32 "s_cmp_eq_i32" [0] WritesScc Commutative;
            SCmpLgI32 "s_cmp_lg_i32" [1] WritesScc Commutative;
            SCmpGtI32 "s_cmp_gt_i32" [2] WritesScc => SCmpLtI32;
            SCmpGeI32 "s_cmp_ge_i32" [3] WritesScc => SCmpLeI32;
            SCmpLtI32 "s_cmp_lt_i32" [4] WritesScc => SCmpGtI32;
            SCmpLeI32 "s_cmp_le_i32" [5] WritesScc => SCmpGeI32;
            SCmpEqU32 "s_cmp_eq_u32" [6] WritesScc Commutative;
            SCmpLgU32 "s_cmp_lg_u32" [7] WritesScc Commutative;
            SCmpGtU32 "s_cmp_gt_u32" [8] WritesScc => SCmpLtU32;
            SCmpGeU32 "s_cmp_ge_u32" [9] WritesScc => SCmpLeU32;
            SCmpLtU32 "s_cmp_lt_u32" [10] WritesScc => SCmpGtU32;
            SCmpLeU32 "s_cmp_le_u32" [11] WritesScc => SCmpGeU32;
            SBitcmp0B32 "s_bitcmp0_b32" [12] WritesScc;
            SBitcmp1B32 "s_bitcmp1_b32" [13] WritesScc;
        }
        Sopc (= Ssrc B64, Ssrc B32) {
            SBitcmp0B64 "s_bitcmp0_b64" [14] WritesScc;
            SBitcmp1B64 "s_bitcmp1_b64" [15] WritesScc;
        }
        Sopc (= Ssrc B32) {
            SSetGprIdxOn "s_set_gpr_idx_on" [17] Imm16 ReadsM0 WritesM0 WritesMode;
        }
        Sopc (= Ssrc B64, Ssrc B64) {
            SCmpEqU64 "s_cmp_eq_u64" [18] WritesScc Commutative;
            SCmpLgU64 "s_cmp_lg_u64" [19] WritesScc Commutative;
        }
        Sopk (Sgpr B32 =) {
            SMovkI32 "s_movk_i32" [0] Imm16;
            SCmovkI32 "s_cmovk_i32" [1] Imm16 ReadsScc ReadsResult;
            SAddkI32 "s_addk_i32" [14] Imm16 WritesScc ReadsResult;
            SMulkI32 "s_mulk_i32" [15] Imm16 ReadsResult;
            SGetregB32 "s_getreg_b32" [17] HwReg ReadsMode;
        }
        Sopk (= Sgpr B32) {
            SCmpkEqI32 "s_cmpk_eq_i32" [2] Imm16 WritesScc;
            SCmpkLgI32 "s_cmpk_lg_i32" [3] Imm16 WritesScc;
            SCmpkGtI32 "s_cmpk_gt_i32" [4] Imm16 WritesScc;
            SCmpkGeI32 "s_cmpk_ge_i32" [5] Imm16 WritesScc;
            SCmpkLtI32 "s_cmpk_lt_i32" [6] Imm16 WritesScc;
            SCmpkLeI32 "s_cmpk_le_i32" [7] Imm16 WritesScc;
            SCmpkEqU32 "s_cmpk_eq_u32" [8] Imm16 WritesScc;
            SCmpkLgU32 "s_cmpk_lg_u32" [9] Imm16 WritesScc;
            SCmpkGtU32 "s_cmpk_gt_u32" [10] Imm16 WritesScc;
            SCmpkGeU32 "s_cmpk_ge_u32" [11] Imm16 WritesScc;
            SCmpkLtU32 "s_cmpk_lt_u32" [12] Imm16 WritesScc;
            SCmpkLeU32 "s_cmpk_le_u32" [13] Imm16 WritesScc;
            SSetregB32 "s_setreg_b32" [18] HwReg WritesMode;
        }
        Sopk (= Literal B32) {
            SSetregImm32B32 "s_setreg_imm32_b32" [20] HwReg WritesMode;
        }
        Sopk (Sgpr B64 =) {
            SCallB64 "s_call_b64" [21] Branch;
        }
        Sopp (=) {
            SNop "s_nop" [0] Imm16 SideEffects;
            SEndpgm "s_endpgm" [1] NoFallThrough SideEffects;
            SBranch "s_branch" [2] Branch NoFallThrough;
            SCbranchScc0 "s_cbranch_scc0" [4] Branch ReadsScc;
            SCbranchScc1 "s_cbranch_scc1" [5] Branch ReadsScc;
            SCbranchVccz "s_cbranch_vccz" [6] Branch ReadsVcc;
            SCbranchVccnz "s_cbranch_vccnz" [7] Branch ReadsVcc;
            SCbranchExecz "s_cbranch_execz" [8] Branch ReadsExec;
            SCbranchExecnz "s_cbranch_execnz" [9] Branch ReadsExec;
            SBarrier "s_barrier" [10] SideEffects;
            SWaitcnt "s_waitcnt" [12] Imm16 SideEffects;
            SSleep "s_sleep" [14] Imm16 SideEffects;
            SSetprio "s_setprio" [15] Imm16 SideEffects;
            SSendmsg "s_sendmsg" [16] Imm16 ReadsM0 SideEffects;
            STrap "s_trap" [18] Imm16 SideEffects;
            SIcacheInv "s_icache_inv" [19] SideEffects;
            SSetGprIdxOff "s_set_gpr_idx_off" [28] WritesMode;
        }
        Smem (Sgpr B32 = Base B64, Offset B32) {
            SLoadDword "s_load_dword" [0] Load;
        }
        Smem (Sgpr B64 = Base B64, Offset B32) {
            SLoadDwordx2 "s_load_dwordx2" [1] Load;
        }
        Smem (Sgpr B128 = Base B64, Offset B32) {
            SLoadDwordx4 "s_load_dwordx4" [2] Load;
        }
        Smem (Sgpr B256 = Base B64, Offset B32) {
            SLoadDwordx8 "s_load_dwordx8" [3] Load;
        }
        Smem (Sgpr B512 = Base B64, Offset B32) {
            SLoadDwordx16 "s_load_dwordx16" [4] Load;
        }
        Smem (Sgpr B32 = Base B128, Offset B32) {
            SBufferLoadDword "s_buffer_load_dword" [8] Load;
        }
        Smem (Sgpr B64 = Base B128, Offset B32) {
            SBufferLoadDwordx2 "s_buffer_load_dwordx2" [9] Load;
        }
        Smem (Sgpr B128 = Base B128, Offset B32) {
            SBufferLoadDwordx4 "s_buffer_load_dwordx4" [10] Load;
        }
        Smem (Sgpr B256 = Base B128, Offset B32) {
            SBufferLoadDwordx8 "s_buffer_load_dwordx8" [11] Load;
        }
        Smem (Sgpr B512 = Base B128, Offset B32) {
            SBufferLoadDwordx16 "s_buffer_load_dwordx16" [12] Load;
        }
        Smem (=) {
            SDcacheInv "s_dcache_inv" [32] SideEffects;
            SDcacheInvVol "s_dcache_inv_vol" [34] SideEffects;
        }
        Smem (Sgpr B64 =) {
            SMemtime "s_memtime" [36] SideEffects;
            SMemrealtime "s_memrealtime" [37] SideEffects;
        }
    } };
}
