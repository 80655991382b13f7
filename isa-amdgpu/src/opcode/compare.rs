//! VALU comparisons.

macro_rules! compare_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vopc (Mask B64 = Vsrc F32, Vsrc B32) {
            VCmpClassF32 "v_cmp_class_f32" [16];
            VCmpxClassF32 "v_cmpx_class_f32" [17] WritesExec;
        }
        Vopc (Mask B64 = Vsrc F64, Vsrc B32) {
            VCmpClassF64 "v_cmp_class_f64" [18];
            VCmpxClassF64 "v_cmpx_class_f64" [19] WritesExec;
        }
        Vopc (Mask B64 = Vsrc F16, Vsrc B32) {
            VCmpClassF16 "v_cmp_class_f16" [20];
            VCmpxClassF16 "v_cmpx_class_f16" [21] WritesExec;
        }
        Vopc (Mask B64 = Vsrc F16, Vsrc F16) {
            VCmpFF16 "v_cmp_f_f16" [32] Commutative;
            VCmpLtF16 "v_cmp_lt_f16" [33] => VCmpGtF16;
            VCmpEqF16 "v_cmp_eq_f16" [34] Commutative;
            VCmpLeF16 "v_cmp_le_f16" [35] => VCmpGeF16;
            VCmpGtF16 "v_cmp_gt_f16" [36] => VCmpLtF16;
            VCmpLgF16 "v_cmp_lg_f16" [37] Commutative;
            VCmpGeF16 "v_cmp_ge_f16" [38] => VCmpLeF16;
            VCmpOF16 "v_cmp_o_f16" [39] Commutative;
            VCmpUF16 "v_cmp_u_f16" [40] Commutative;
            VCmpNgeF16 "v_cmp_nge_f16" [41] => VCmpNleF16;
            VCmpNlgF16 "v_cmp_nlg_f16" [42] Commutative;
            VCmpNgtF16 "v_cmp_ngt_f16" [43] => VCmpNltF16;
            VCmpNleF16 "v_cmp_nle_f16" [44] => VCmpNgeF16;
            VCmpNeqF16 "v_cmp_neq_f16" [45] Commutative;
            VCmpNltF16 "v_cmp_nlt_f16" [46] => VCmpNgtF16;
            VCmpTruF16 "v_cmp_tru_f16" [47] Commutative;
            VCmpxFF16 "v_cmpx_f_f16" [48] WritesExec Commutative;
            VCmpxLtF16 "v_cmpx_lt_f16" [49] WritesExec => VCmpxGtF16;
            VCmpxEqF16 "v_cmpx_eq_f16" [50] WritesExec Commutative;
            VCmpxLeF16 "v_cmpx_le_f16" [51] WritesExec => VCmpxGeF16;
            VCmpxGtF16 "v_cmpx_gt_f16" [52] WritesExec => VCmpxLtF16;
            VCmpxLgF16 "v_cmpx_lg_f16" [53] WritesExec Commutative;
            VCmpxGeF16 "v_cmpx_ge_f16" [54] WritesExec => VCmpxLeF16;
            VCmpxOF16 "v_cmpx_o_f16" [55] WritesExec Commutative;
            VCmpxUF16 "v_cmpx_u_f16" [56] WritesExec Commutative;
            VCmpxNgeF16 "v_cmpx_nge_f16" [57] WritesExec => VCmpxNleF16;
            VCmpxNlgF16 "v_cmpx_nlg_f16" [58] WritesExec Commutative;
            VCmpxNgtF16 "v_cmpx_ngt_f16" [59] WritesExec => VCmpxNltF16;
            VCmpxNleF16 "v_cmpx_nle_f16" [60] WritesExec => VCmpxNgeF16;
            VCmpxNeqF16 "v_cmpx_neq_f16" [61] WritesExec Commutative;
            VCmpxNltF16 "v_cmpx_nlt_f16" [62] WritesExec => VCmpxNgtF16;
            VCmpxTruF16 "v_cmpx_tru_f16" [63] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc F32, Vsrc F32) {
            VCmpFF32 "v_cmp_f_f32" [64] Commutative;
            VCmpLtF32 "v_cmp_lt_f32" [65] => VCmpGtF32;
            VCmpEqF32 "v_cmp_eq_f32" [66] Commutative;
            VCmpLeF32 "v_cmp_le_f32" [67] => VCmpGeF32;
            VCmpGtF32 "v_cmp_gt_f32" [68] => VCmpLtF32;
            VCmpLgF32 "v_cmp_lg_f32" [69] Commutative;
            VCmpGeF32 "v_cmp_ge_f32" [70] => VCmpLeF32;
            VCmpOF32 "v_cmp_o_f32" [71] Commutative;
            VCmpUF32 "v_cmp_u_f32" [72] Commutative;
            VCmpNgeF32 "v_cmp_nge_f32" [73] => VCmpNleF32;
            VCmpNlgF32 "v_cmp_nlg_f32" [74] Commutative;
            VCmpNgtF32 "v_cmp_ngt_f32" [75] => VCmpNltF32;
            VCmpNleF32 "v_cmp_nle_f32" [76] => VCmpNgeF32;
            VCmpNeqF32 "v_cmp_neq_f32" [77] Commutative;
            VCmpNltF32 "v_cmp_nlt_f32" [78] => VCmpNgtF32;
            VCmpTruF32 "v_cmp_tru_f32" [79] Commutative;
            VCmpxFF32 "v_cmpx_f_f32" [80] WritesExec Commutative;
            VCmpxLtF32 "v_cmpx_lt_f32" [81] WritesExec => VCmpxGtF32;
            VCmpxEqF32 "v_cmpx_eq_f32" [82] WritesExec Commutative;
            VCmpxLeF32 "v_cmpx_le_f32" [83] WritesExec => VCmpxGeF32;
            VCmpxGtF32 "v_cmpx_gt_f32" [84] WritesExec => VCmpxLtF32;
            VCmpxLgF32 "v_cmpx_lg_f32" [85] WritesExec Commutative;
            VCmpxGeF32 "v_cmpx_ge_f32" [86] WritesExec => VCmpxLeF32;
            VCmpxOF32 "v_cmpx_o_f32" [87] WritesExec Commutative;
            VCmpxUF32 "v_cmpx_u_f32" [88] WritesExec Commutative;
            VCmpxNgeF32 "v_cmpx_nge_f32" [89] WritesExec => VCmpxNleF32;
            VCmpxNlgF32 "v_cmpx_nlg_f32" [90] WritesExec Commutative;
            VCmpxNgtF32 "v_cmpx_ngt_f32" [91] WritesExec => VCmpxNltF32;
            VCmpxNleF32 "v_cmpx_nle_f32" [92] WritesExec => VCmpxNgeF32;
            VCmpxNeqF32 "v_cmpx_neq_f32" [93] WritesExec Commutative;
            VCmpxNltF32 "v_cmpx_nlt_f32" [94] WritesExec => VCmpxNgtF32;
            VCmpxTruF32 "v_cmpx_tru_f32" [95] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc F64, Vsrc F64) {
            VCmpFF64 "v_cmp_f_f64" [96] Commutative;
            VCmpLtF64 "v_cmp_lt_f64" [97] => VCmpGtF64;
            VCmpEqF64 "v_cmp_eq_f64" [98] Commutative;
            VCmpLeF64 "v_cmp_le_f64" [99] => VCmpGeF64;
            VCmpGtF64 "v_cmp_gt_f64" [100] => VCmpLtF64;
            VCmpLgF64 "v_cmp_lg_f64" [101] Commutative;
            VCmpGeF64 "v_cmp_ge_f64" [102] => VCmpLeF64;
            VCmpOF64 "v_cmp_o_f64" [103] Commutative;
            VCmpUF64 "v_cmp_u_f64" [104] Commutative;
            VCmpNgeF64 "v_cmp_nge_f64" [105] => VCmpNleF64;
            VCmpNlgF64 "v_cmp_nlg_f64" [106] Commutative;
            VCmpNgtF64 "v_cmp_ngt_f64" [107] => VCmpNltF64;
            VCmpNleF64 "v_cmp_nle_f64" [108] => VCmpNgeF64;
            VCmpNeqF64 "v_cmp_neq_f64" [109] Commutative;
            VCmpNltF64 "v_cmp_nlt_f64" [110] => VCmpNgtF64;
            VCmpTruF64 "v_cmp_tru_f64" [111] Commutative;
            VCmpxFF64 "v_cmpx_f_f64" [112] WritesExec Commutative;
            VCmpxLtF64 "v_cmpx_lt_f64" [113] WritesExec => VCmpxGtF64;
            VCmpxEqF64 "v_cmpx_eq_f64" [114] WritesExec Commutative;
            VCmpxLeF64 "v_cmpx_le_f64" [115] WritesExec => VCmpxGeF64;
            VCmpxGtF64 "v_cmpx_gt_f64" [116] WritesExec => VCmpxLtF64;
            VCmpxLgF64 "v_cmpx_lg_f64" [117] WritesExec Commutative;
            VCmpxGeF64 "v_cmpx_ge_f64" [118] WritesExec => VCmpxLeF64;
            VCmpxOF64 "v_cmpx_o_f64" [119] WritesExec Commutative;
            VCmpxUF64 "v_cmpx_u_f64" [120] WritesExec Commutative;
            VCmpxNgeF64 "v_cmpx_nge_f64" [121] WritesExec => VCmpxNleF64;
            VCmpxNlgF64 "v_cmpx_nlg_f64" [122] WritesExec Commutative;
            VCmpxNgtF64 "v_cmpx_ngt_f64" [123] WritesExec => VCmpxNltF64;
            VCmpxNleF64 "v_cmpx_nle_f64" [124] WritesExec => VCmpxNgeF64;
            VCmpxNeqF64 "v_cmpx_neq_f64" [125] WritesExec Commutative;
            VCmpxNltF64 "v_cmpx_nlt_f64" [126] WritesExec => VCmpxNgtF64;
            VCmpxTruF64 "v_cmpx_tru_f64" [127] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B16, Vsrc B16) {
            VCmpFI16 "v_cmp_f_i16" [160] Commutative;
            VCmpLtI16 "v_cmp_lt_i16" [161] => VCmpGtI16;
            VCmpEqI16 "v_cmp_eq_i16" [162] Commutative;
            VCmpLeI16 "v_cmp_le_i16" [163] => VCmpGeI16;
            VCmpGtI16 "v_cmp_gt_i16" [164] => VCmpLtI16;
            VCmpNeI16 "v_cmp_ne_i16" [165] Commutative;
            VCmpGeI16 "v_cmp_ge_i16" [166] => VCmpLeI16;
            VCmpTI16 "v_cmp_t_i16" [167] Commutative;
            VCmpFU16 "v_cmp_f_u16" [168] Commutative;
            VCmpLtU16 "v_cmp_lt_u16" [169] => VCmpGtU16;
            VCmpEqU16 "v_cmp_eq_u16" [170] Commutative;
            VCmpLeU16 "v_cmp_le_u16" [171] => VCmpGeU16;
            VCmpGtU16 "v_cmp_gt_u16" [172] => VCmpLtU16;
            VCmpNeU16 "v_cmp_ne_u16" [173] Commutative;
            VCmpGeU16 "v_cmp_ge_u16" [174] => VCmpLeU16;
            VCmpTU16 "v_cmp_t_u16" [175] Commutative;
            VCmpxFI16 "v_cmpx_f_i16" [176] WritesExec Commutative;
            VCmpxLtI16 "v_cmpx_lt_i16" [177] WritesExec => VCmpxGtI16;
            VCmpxEqI16 "v_cmpx_eq_i16" [178] WritesExec Commutative;
            VCmpxLeI16 "v_cmpx_le_i16" [179] WritesExec => VCmpxGeI16;
            VCmpxGtI16 "v_cmpx_gt_i16" [180] WritesExec => VCmpxLtI16;
            VCmpxNeI16 "v_cmpx_ne_i16" [181] WritesExec Commutative;
            VCmpxGeI16 "v_cmpx_ge_i16" [182] WritesExec => VCmpxLeI16;
            VCmpxTI16 "v_cmpx_t_i16" [183] WritesExec Commutative;
            VCmpxFU16 "v_cmpx_f_u16" [184] WritesExec Commutative;
            VCmpxLtU16 "v_cmpx_lt_u16" [185] WritesExec => VCmpxGtU16;
            VCmpxEqU16 "v_cmpx_eq_u16" [186] WritesExec Commutative;
            VCmpxLeU16 "v_cmpx_le_u16" [187] WritesExec => VCmpxGeU16;
            VCmpxGtU16 "v_cmpx_gt_u16" [188] WritesExec => VCmpxLtU16;
            VCmpxNeU16 "v_cmpx_ne_u16" [189] WritesExec Commutative;
            VCmpxGeU16 "v_cmpx_ge_u16" [190] WritesExec => VCmpxLeU16;
            VCmpxTU16 "v_cmpx_t_u16" [191] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B32, Vsrc B32) {
            VCmpFI32 "v_cmp_f_i32" [192] Commutative;
            VCmpLtI32 "v_cmp_lt_i32" [193] => VCmpGtI32;
            VCmpEqI32 "v_cmp_eq_i32" [194] Commutative;
            VCmpLeI32 "v_cmp_le_i32" [195] => VCmpGeI32;
            VCmpGtI32 "v_cmp_gt_i32" [196] => VCmpLtI32;
            VCmpNeI32 "v_cmp_ne_i32" [197] Commutative;
            VCmpGeI32 "v_cmp_ge_i32" [198] => VCmpLeI32;
            VCmpTI32 "v_cmp_t_i32" [199] Commutative;
            VCmpFU32 "v_cmp_f_u32" [200] Commutative;
            VCmpLtU32 "v_cmp_lt_u32" [201] => VCmpGtU32;
            VCmpEqU32 "v_cmp_eq_u32" [202] Commutative;
            VCmpLeU32 "v_cmp_le_u32" [203] => VCmpGeU32;
            VCmpGtU32 "v_cmp_gt_u32" [204] => VCmpLtU32;
            VCmpNeU32 "v_cmp_ne_u32" [205] Commutative;
            VCmpGeU32 "v_cmp_ge_u32" [206] => VCmpLeU32;
            VCmpTU32 "v_cmp_t_u32" [207] Commutative;
            VCmpxFI32 "v_cmpx_f_i32" [208] WritesExec Commutative;
            VCmpxLtI32 "v_cmpx_lt_i32" [209] WritesExec => VCmpxGtI32;
            VCmpxEqI32 "v_cmpx_eq_i32" [210] WritesExec Commutative;
            VCmpxLeI32 "v_cmpx_le_i32" [211] WritesExec => VCmpxGeI32;
            VCmpxGtI32 "v_cmpx_gt_i32" [212] WritesExec => VCmpxLtI32;
            VCmpxNeI32 "v_cmpx_ne_i32" [213] WritesExec Commutative;
            VCmpxGeI32 "v_cmpx_ge_i32" [214] WritesExec => VCmpxLeI32;
            VCmpxTI32 "v_cmpx_t_i32" [215] WritesExec Commutative;
            VCmpxFU32 "v_cmpx_f_u32" [216] WritesExec Commutative;
            VCmpxLtU32 "v_cmpx_lt_u32" [217] WritesExec => VCmpxGtU32;
            VCmpxEqU32 "v_cmpx_eq_u32" [218] WritesExec Commutative;
            VCmpxLeU32 "v_cmpx_le_u32" [219] WritesExec => VCmpxGeU32;
            VCmpxGtU32 "v_cmpx_gt_u32" [220] WritesExec => VCmpxLtU32;
            VCmpxNeU32 "v_cmpx_ne_u32" [221] WritesExec Commutative;
            VCmpxGeU32 "v_cmpx_ge_u32" [222] WritesExec => VCmpxLeU32;
            VCmpxTU32 "v_cmpx_t_u32" [223] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc I64, Vsrc I64) {
            VCmpFI64 "v_cmp_f_i64" [224] Commutative;
            VCmpLtI64 "v_cmp_lt_i64" [225] => VCmpGtI64;
            VCmpEqI64 "v_cmp_eq_i64" [226] Commutative;
            VCmpLeI64 "v_cmp_le_i64" [227] => VCmpGeI64;
            VCmpGtI64 "v_cmp_gt_i64" [228] => VCmpLtI64;
            VCmpNeI64 "v_cmp_ne_i64" [229] Commutative;
            VCmpGeI64 "v_cmp_ge_i64" [230] => VCmpLeI64;
            VCmpTI64 "v_cmp_t_i64" [231] Commutative;
            VCmpxFI64 "v_cmpx_f_i64" [240] WritesExec Commutative;
            VCmpxLtI64 "v_cmpx_lt_i64" [241] WritesExec => VCmpxGtI64;
            VCmpxEqI64 "v_cmpx_eq_i64" [242] WritesExec Commutative;
            VCmpxLeI64 "v_cmpx_le_i64" [243] WritesExec => VCmpxGeI64;
            VCmpxGtI64 "v_cmpx_gt_i64" [244] WritesExec => VCmpxLtI64;
            VCmpxNeI64 "v_cmpx_ne_i64" [245] WritesExec Commutative;
            VCmpxGeI64 "v_cmpx_ge_i64" [246] WritesExec => VCmpxLeI64;
            VCmpxTI64 "v_cmpx_t_i64" [247] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B64, Vsrc B64) {
            VCmpFU64 "v_cmp_f_u64" [232] Commutative;
            VCmpLtU64 "v_cmp_lt_u64" [233] => VCmpGtU64;
            VCmpEqU64 "v_cmp_eq_u64" [234] Commutative;
            VCmpLeU64 "v_cmp_le_u64" [235] => VCmpGeU64;
            VCmpGtU64 "v_cmp_gt_u64" [236] => VCmpLtU64;
            VCmpNeU64 "v_cmp_ne_u64" [237] Commutative;
            VCmpGeU64 "v_cmp_ge_u64" [238] => VCmpLeU64;
            VCmpTU64 "v_cmp_t_u64" [239] Commutative;
            VCmpxFU64 "v_cmpx_f_u64" [248] WritesExec Commutative;
            VCmpxLtU64 "v_cmpx_lt_u64" [249] WritesExec => VCmpxGtU64;
            VCmpxEqU64 "v_cmpx_eq_u64" [250] WritesExec Commutative;
            VCmpxLeU64 "v_cmpx_le_u64" [251] WritesExec => VCmpxGeU64;
            VCmpxGtU64 "v_cmpx_gt_u64" [252] WritesExec => VCmpxLtU64;
            VCmpxNeU64 "v_cmpx_ne_u64" [253] WritesExec Commutative;
            VCmpxGeU64 "v_cmpx_ge_u64" [254] WritesExec => VCmpxLeU64;
            VCmpxTU64 "v_cmpx_t_u64" [255] WritesExec Commutative;
        }
    } };
}
