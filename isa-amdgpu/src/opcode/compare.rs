//! VALU comparisons.

macro_rules! compare_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vopc (Mask B64 = Vsrc F32, Vsrc B32) {
            VCmpClassF32 "v_cmp_class_f32" [16, 16, 136, 126, 126];
            VCmpxClassF32 "v_cmpx_class_f32" [17, 17, 152, 254, 254] WritesExec;
        }
        Vopc (Mask B64 = Vsrc F64, Vsrc B32) {
            VCmpClassF64 "v_cmp_class_f64" [18, 18, 168, 127, 127];
            VCmpxClassF64 "v_cmpx_class_f64" [19, 19, 184, 255, 255] WritesExec;
        }
        Vopc (Mask B64 = Vsrc F16, Vsrc B32) {
            VCmpClassF16 "v_cmp_class_f16" [20, 20, 143, 125, 125] HalfLastSource;
            VCmpxClassF16 "v_cmpx_class_f16" [21, 21, 159, 253, 253] WritesExec HalfLastSource;
        }
        Vopc (Mask B64 = Vsrc F16, Vsrc F16) {
            VCmpFF16 "v_cmp_f_f16" [32, 32, 200, 0, _] Commutative;
            VCmpLtF16 "v_cmp_lt_f16" [33, 33, 201, 1, 1] => VCmpGtF16;
            VCmpEqF16 "v_cmp_eq_f16" [34, 34, 202, 2, 2] Commutative;
            VCmpLeF16 "v_cmp_le_f16" [35, 35, 203, 3, 3] => VCmpGeF16;
            VCmpGtF16 "v_cmp_gt_f16" [36, 36, 204, 4, 4] => VCmpLtF16;
            VCmpLgF16 "v_cmp_lg_f16" [37, 37, 205, 5, 5] Commutative;
            VCmpGeF16 "v_cmp_ge_f16" [38, 38, 206, 6, 6] => VCmpLeF16;
            VCmpOF16 "v_cmp_o_f16" [39, 39, 207, 7, 7] Commutative;
            VCmpUF16 "v_cmp_u_f16" [40, 40, 232, 8, 8] Commutative;
            VCmpNgeF16 "v_cmp_nge_f16" [41, 41, 233, 9, 9] => VCmpNleF16;
            VCmpNlgF16 "v_cmp_nlg_f16" [42, 42, 234, 10, 10] Commutative;
            VCmpNgtF16 "v_cmp_ngt_f16" [43, 43, 235, 11, 11] => VCmpNltF16;
            VCmpNleF16 "v_cmp_nle_f16" [44, 44, 236, 12, 12] => VCmpNgeF16;
            VCmpNeqF16 "v_cmp_neq_f16" [45, 45, 237, 13, 13] Commutative;
            VCmpNltF16 "v_cmp_nlt_f16" [46, 46, 238, 14, 14] => VCmpNgtF16;
            VCmpTruF16 "v_cmp_tru_f16" [47, 47, 239, 15 "v_cmp_t_f16", _] Commutative;
            VCmpxFF16 "v_cmpx_f_f16" [48, 48, 216, 128, _] WritesExec Commutative;
            VCmpxLtF16 "v_cmpx_lt_f16" [49, 49, 217, 129, 129] WritesExec => VCmpxGtF16;
            VCmpxEqF16 "v_cmpx_eq_f16" [50, 50, 218, 130, 130] WritesExec Commutative;
            VCmpxLeF16 "v_cmpx_le_f16" [51, 51, 219, 131, 131] WritesExec => VCmpxGeF16;
            VCmpxGtF16 "v_cmpx_gt_f16" [52, 52, 220, 132, 132] WritesExec => VCmpxLtF16;
            VCmpxLgF16 "v_cmpx_lg_f16" [53, 53, 221, 133, 133] WritesExec Commutative;
            VCmpxGeF16 "v_cmpx_ge_f16" [54, 54, 222, 134, 134] WritesExec => VCmpxLeF16;
            VCmpxOF16 "v_cmpx_o_f16" [55, 55, 223, 135, 135] WritesExec Commutative;
            VCmpxUF16 "v_cmpx_u_f16" [56, 56, 248, 136, 136] WritesExec Commutative;
            VCmpxNgeF16 "v_cmpx_nge_f16" [57, 57, 249, 137, 137] WritesExec => VCmpxNleF16;
            VCmpxNlgF16 "v_cmpx_nlg_f16" [58, 58, 250, 138, 138] WritesExec Commutative;
            VCmpxNgtF16 "v_cmpx_ngt_f16" [59, 59, 251, 139, 139] WritesExec => VCmpxNltF16;
            VCmpxNleF16 "v_cmpx_nle_f16" [60, 60, 252, 140, 140] WritesExec => VCmpxNgeF16;
            VCmpxNeqF16 "v_cmpx_neq_f16" [61, 61, 253, 141, 141] WritesExec Commutative;
            VCmpxNltF16 "v_cmpx_nlt_f16" [62, 62, 254, 142, 142] WritesExec => VCmpxNgtF16;
            VCmpxTruF16 "v_cmpx_tru_f16" [63, 63, 255, 143 "v_cmpx_t_f16", _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc F32, Vsrc F32) {
            VCmpFF32 "v_cmp_f_f32" [64, 64, 0, 16, _] Commutative;
            VCmpLtF32 "v_cmp_lt_f32" [65, 65, 1, 17, 17] => VCmpGtF32;
            VCmpEqF32 "v_cmp_eq_f32" [66, 66, 2, 18, 18] Commutative;
            VCmpLeF32 "v_cmp_le_f32" [67, 67, 3, 19, 19] => VCmpGeF32;
            VCmpGtF32 "v_cmp_gt_f32" [68, 68, 4, 20, 20] => VCmpLtF32;
            VCmpLgF32 "v_cmp_lg_f32" [69, 69, 5, 21, 21] Commutative;
            VCmpGeF32 "v_cmp_ge_f32" [70, 70, 6, 22, 22] => VCmpLeF32;
            VCmpOF32 "v_cmp_o_f32" [71, 71, 7, 23, 23] Commutative;
            VCmpUF32 "v_cmp_u_f32" [72, 72, 8, 24, 24] Commutative;
            VCmpNgeF32 "v_cmp_nge_f32" [73, 73, 9, 25, 25] => VCmpNleF32;
            VCmpNlgF32 "v_cmp_nlg_f32" [74, 74, 10, 26, 26] Commutative;
            VCmpNgtF32 "v_cmp_ngt_f32" [75, 75, 11, 27, 27] => VCmpNltF32;
            VCmpNleF32 "v_cmp_nle_f32" [76, 76, 12, 28, 28] => VCmpNgeF32;
            VCmpNeqF32 "v_cmp_neq_f32" [77, 77, 13, 29, 29] Commutative;
            VCmpNltF32 "v_cmp_nlt_f32" [78, 78, 14, 30, 30] => VCmpNgtF32;
            VCmpTruF32 "v_cmp_tru_f32" [79, 79, 15, 31 "v_cmp_t_f32", _] Commutative;
            VCmpxFF32 "v_cmpx_f_f32" [80, 80, 16, 144, _] WritesExec Commutative;
            VCmpxLtF32 "v_cmpx_lt_f32" [81, 81, 17, 145, 145] WritesExec => VCmpxGtF32;
            VCmpxEqF32 "v_cmpx_eq_f32" [82, 82, 18, 146, 146] WritesExec Commutative;
            VCmpxLeF32 "v_cmpx_le_f32" [83, 83, 19, 147, 147] WritesExec => VCmpxGeF32;
            VCmpxGtF32 "v_cmpx_gt_f32" [84, 84, 20, 148, 148] WritesExec => VCmpxLtF32;
            VCmpxLgF32 "v_cmpx_lg_f32" [85, 85, 21, 149, 149] WritesExec Commutative;
            VCmpxGeF32 "v_cmpx_ge_f32" [86, 86, 22, 150, 150] WritesExec => VCmpxLeF32;
            VCmpxOF32 "v_cmpx_o_f32" [87, 87, 23, 151, 151] WritesExec Commutative;
            VCmpxUF32 "v_cmpx_u_f32" [88, 88, 24, 152, 152] WritesExec Commutative;
            VCmpxNgeF32 "v_cmpx_nge_f32" [89, 89, 25, 153, 153] WritesExec => VCmpxNleF32;
            VCmpxNlgF32 "v_cmpx_nlg_f32" [90, 90, 26, 154, 154] WritesExec Commutative;
            VCmpxNgtF32 "v_cmpx_ngt_f32" [91, 91, 27, 155, 155] WritesExec => VCmpxNltF32;
            VCmpxNleF32 "v_cmpx_nle_f32" [92, 92, 28, 156, 156] WritesExec => VCmpxNgeF32;
            VCmpxNeqF32 "v_cmpx_neq_f32" [93, 93, 29, 157, 157] WritesExec Commutative;
            VCmpxNltF32 "v_cmpx_nlt_f32" [94, 94, 30, 158, 158] WritesExec => VCmpxNgtF32;
            VCmpxTruF32 "v_cmpx_tru_f32" [95, 95, 31, 159 "v_cmpx_t_f32", _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc F64, Vsrc F64) {
            VCmpFF64 "v_cmp_f_f64" [96, 96, 32, 32, _] Commutative;
            VCmpLtF64 "v_cmp_lt_f64" [97, 97, 33, 33, 33] => VCmpGtF64;
            VCmpEqF64 "v_cmp_eq_f64" [98, 98, 34, 34, 34] Commutative;
            VCmpLeF64 "v_cmp_le_f64" [99, 99, 35, 35, 35] => VCmpGeF64;
            VCmpGtF64 "v_cmp_gt_f64" [100, 100, 36, 36, 36] => VCmpLtF64;
            VCmpLgF64 "v_cmp_lg_f64" [101, 101, 37, 37, 37] Commutative;
            VCmpGeF64 "v_cmp_ge_f64" [102, 102, 38, 38, 38] => VCmpLeF64;
            VCmpOF64 "v_cmp_o_f64" [103, 103, 39, 39, 39] Commutative;
            VCmpUF64 "v_cmp_u_f64" [104, 104, 40, 40, 40] Commutative;
            VCmpNgeF64 "v_cmp_nge_f64" [105, 105, 41, 41, 41] => VCmpNleF64;
            VCmpNlgF64 "v_cmp_nlg_f64" [106, 106, 42, 42, 42] Commutative;
            VCmpNgtF64 "v_cmp_ngt_f64" [107, 107, 43, 43, 43] => VCmpNltF64;
            VCmpNleF64 "v_cmp_nle_f64" [108, 108, 44, 44, 44] => VCmpNgeF64;
            VCmpNeqF64 "v_cmp_neq_f64" [109, 109, 45, 45, 45] Commutative;
            VCmpNltF64 "v_cmp_nlt_f64" [110, 110, 46, 46, 46] => VCmpNgtF64;
            VCmpTruF64 "v_cmp_tru_f64" [111, 111, 47, 47 "v_cmp_t_f64", _] Commutative;
            VCmpxFF64 "v_cmpx_f_f64" [112, 112, 48, 160, _] WritesExec Commutative;
            VCmpxLtF64 "v_cmpx_lt_f64" [113, 113, 49, 161, 161] WritesExec => VCmpxGtF64;
            VCmpxEqF64 "v_cmpx_eq_f64" [114, 114, 50, 162, 162] WritesExec Commutative;
            VCmpxLeF64 "v_cmpx_le_f64" [115, 115, 51, 163, 163] WritesExec => VCmpxGeF64;
            VCmpxGtF64 "v_cmpx_gt_f64" [116, 116, 52, 164, 164] WritesExec => VCmpxLtF64;
            VCmpxLgF64 "v_cmpx_lg_f64" [117, 117, 53, 165, 165] WritesExec Commutative;
            VCmpxGeF64 "v_cmpx_ge_f64" [118, 118, 54, 166, 166] WritesExec => VCmpxLeF64;
            VCmpxOF64 "v_cmpx_o_f64" [119, 119, 55, 167, 167] WritesExec Commutative;
            VCmpxUF64 "v_cmpx_u_f64" [120, 120, 56, 168, 168] WritesExec Commutative;
            VCmpxNgeF64 "v_cmpx_nge_f64" [121, 121, 57, 169, 169] WritesExec => VCmpxNleF64;
            VCmpxNlgF64 "v_cmpx_nlg_f64" [122, 122, 58, 170, 170] WritesExec Commutative;
            VCmpxNgtF64 "v_cmpx_ngt_f64" [123, 123, 59, 171, 171] WritesExec => VCmpxNltF64;
            VCmpxNleF64 "v_cmpx_nle_f64" [124, 124, 60, 172, 172] WritesExec => VCmpxNgeF64;
            VCmpxNeqF64 "v_cmpx_neq_f64" [125, 125, 61, 173, 173] WritesExec Commutative;
            VCmpxNltF64 "v_cmpx_nlt_f64" [126, 126, 62, 174, 174] WritesExec => VCmpxNgtF64;
            VCmpxTruF64 "v_cmpx_tru_f64" [127, 127, 63, 175 "v_cmpx_t_f64", _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B16, Vsrc B16) {
            VCmpFI16 "v_cmp_f_i16" [160, 160, _, _, _] Commutative;
            VCmpLtI16 "v_cmp_lt_i16" [161, 161, 137, 49, 49] => VCmpGtI16;
            VCmpEqI16 "v_cmp_eq_i16" [162, 162, 138, 50, 50] Commutative;
            VCmpLeI16 "v_cmp_le_i16" [163, 163, 139, 51, 51] => VCmpGeI16;
            VCmpGtI16 "v_cmp_gt_i16" [164, 164, 140, 52, 52] => VCmpLtI16;
            VCmpNeI16 "v_cmp_ne_i16" [165, 165, 141, 53, 53] Commutative;
            VCmpGeI16 "v_cmp_ge_i16" [166, 166, 142, 54, 54] => VCmpLeI16;
            VCmpTI16 "v_cmp_t_i16" [167, 167, _, _, _] Commutative;
            VCmpFU16 "v_cmp_f_u16" [168, 168, _, _, _] Commutative;
            VCmpLtU16 "v_cmp_lt_u16" [169, 169, 169, 57, 57] => VCmpGtU16;
            VCmpEqU16 "v_cmp_eq_u16" [170, 170, 170, 58, 58] Commutative;
            VCmpLeU16 "v_cmp_le_u16" [171, 171, 171, 59, 59] => VCmpGeU16;
            VCmpGtU16 "v_cmp_gt_u16" [172, 172, 172, 60, 60] => VCmpLtU16;
            VCmpNeU16 "v_cmp_ne_u16" [173, 173, 173, 61, 61] Commutative;
            VCmpGeU16 "v_cmp_ge_u16" [174, 174, 174, 62, 62] => VCmpLeU16;
            VCmpTU16 "v_cmp_t_u16" [175, 175, _, _, _] Commutative;
            VCmpxFI16 "v_cmpx_f_i16" [176, 176, _, _, _] WritesExec Commutative;
            VCmpxLtI16 "v_cmpx_lt_i16" [177, 177, 153, 177, 177] WritesExec => VCmpxGtI16;
            VCmpxEqI16 "v_cmpx_eq_i16" [178, 178, 154, 178, 178] WritesExec Commutative;
            VCmpxLeI16 "v_cmpx_le_i16" [179, 179, 155, 179, 179] WritesExec => VCmpxGeI16;
            VCmpxGtI16 "v_cmpx_gt_i16" [180, 180, 156, 180, 180] WritesExec => VCmpxLtI16;
            VCmpxNeI16 "v_cmpx_ne_i16" [181, 181, 157, 181, 181] WritesExec Commutative;
            VCmpxGeI16 "v_cmpx_ge_i16" [182, 182, 158, 182, 182] WritesExec => VCmpxLeI16;
            VCmpxTI16 "v_cmpx_t_i16" [183, 183, _, _, _] WritesExec Commutative;
            VCmpxFU16 "v_cmpx_f_u16" [184, 184, _, _, _] WritesExec Commutative;
            VCmpxLtU16 "v_cmpx_lt_u16" [185, 185, 185, 185, 185] WritesExec => VCmpxGtU16;
            VCmpxEqU16 "v_cmpx_eq_u16" [186, 186, 186, 186, 186] WritesExec Commutative;
            VCmpxLeU16 "v_cmpx_le_u16" [187, 187, 187, 187, 187] WritesExec => VCmpxGeU16;
            VCmpxGtU16 "v_cmpx_gt_u16" [188, 188, 188, 188, 188] WritesExec => VCmpxLtU16;
            VCmpxNeU16 "v_cmpx_ne_u16" [189, 189, 189, 189, 189] WritesExec Commutative;
            VCmpxGeU16 "v_cmpx_ge_u16" [190, 190, 190, 190, 190] WritesExec => VCmpxLeU16;
            VCmpxTU16 "v_cmpx_t_u16" [191, 191, _, _, _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B32, Vsrc B32) {
            VCmpFI32 "v_cmp_f_i32" [192, 192, 128, 64, _] Commutative;
            VCmpLtI32 "v_cmp_lt_i32" [193, 193, 129, 65, 65] => VCmpGtI32;
            VCmpEqI32 "v_cmp_eq_i32" [194, 194, 130, 66, 66] Commutative;
            VCmpLeI32 "v_cmp_le_i32" [195, 195, 131, 67, 67] => VCmpGeI32;
            VCmpGtI32 "v_cmp_gt_i32" [196, 196, 132, 68, 68] => VCmpLtI32;
            VCmpNeI32 "v_cmp_ne_i32" [197, 197, 133, 69, 69] Commutative;
            VCmpGeI32 "v_cmp_ge_i32" [198, 198, 134, 70, 70] => VCmpLeI32;
            VCmpTI32 "v_cmp_t_i32" [199, 199, 135, 71, _] Commutative;
            VCmpFU32 "v_cmp_f_u32" [200, 200, 192, 72, _] Commutative;
            VCmpLtU32 "v_cmp_lt_u32" [201, 201, 193, 73, 73] => VCmpGtU32;
            VCmpEqU32 "v_cmp_eq_u32" [202, 202, 194, 74, 74] Commutative;
            VCmpLeU32 "v_cmp_le_u32" [203, 203, 195, 75, 75] => VCmpGeU32;
            VCmpGtU32 "v_cmp_gt_u32" [204, 204, 196, 76, 76] => VCmpLtU32;
            VCmpNeU32 "v_cmp_ne_u32" [205, 205, 197, 77, 77] Commutative;
            VCmpGeU32 "v_cmp_ge_u32" [206, 206, 198, 78, 78] => VCmpLeU32;
            VCmpTU32 "v_cmp_t_u32" [207, 207, 199, 79, _] Commutative;
            VCmpxFI32 "v_cmpx_f_i32" [208, 208, 144, 192, _] WritesExec Commutative;
            VCmpxLtI32 "v_cmpx_lt_i32" [209, 209, 145, 193, 193] WritesExec => VCmpxGtI32;
            VCmpxEqI32 "v_cmpx_eq_i32" [210, 210, 146, 194, 194] WritesExec Commutative;
            VCmpxLeI32 "v_cmpx_le_i32" [211, 211, 147, 195, 195] WritesExec => VCmpxGeI32;
            VCmpxGtI32 "v_cmpx_gt_i32" [212, 212, 148, 196, 196] WritesExec => VCmpxLtI32;
            VCmpxNeI32 "v_cmpx_ne_i32" [213, 213, 149, 197, 197] WritesExec Commutative;
            VCmpxGeI32 "v_cmpx_ge_i32" [214, 214, 150, 198, 198] WritesExec => VCmpxLeI32;
            VCmpxTI32 "v_cmpx_t_i32" [215, 215, 151, 199, _] WritesExec Commutative;
            VCmpxFU32 "v_cmpx_f_u32" [216, 216, 208, 200, _] WritesExec Commutative;
            VCmpxLtU32 "v_cmpx_lt_u32" [217, 217, 209, 201, 201] WritesExec => VCmpxGtU32;
            VCmpxEqU32 "v_cmpx_eq_u32" [218, 218, 210, 202, 202] WritesExec Commutative;
            VCmpxLeU32 "v_cmpx_le_u32" [219, 219, 211, 203, 203] WritesExec => VCmpxGeU32;
            VCmpxGtU32 "v_cmpx_gt_u32" [220, 220, 212, 204, 204] WritesExec => VCmpxLtU32;
            VCmpxNeU32 "v_cmpx_ne_u32" [221, 221, 213, 205, 205] WritesExec Commutative;
            VCmpxGeU32 "v_cmpx_ge_u32" [222, 222, 214, 206, 206] WritesExec => VCmpxLeU32;
            VCmpxTU32 "v_cmpx_t_u32" [223, 223, 215, 207, _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc I64, Vsrc I64) {
            VCmpFI64 "v_cmp_f_i64" [224, 224, 160, 80, _] Commutative;
            VCmpLtI64 "v_cmp_lt_i64" [225, 225, 161, 81, 81] => VCmpGtI64;
            VCmpEqI64 "v_cmp_eq_i64" [226, 226, 162, 82, 82] Commutative;
            VCmpLeI64 "v_cmp_le_i64" [227, 227, 163, 83, 83] => VCmpGeI64;
            VCmpGtI64 "v_cmp_gt_i64" [228, 228, 164, 84, 84] => VCmpLtI64;
            VCmpNeI64 "v_cmp_ne_i64" [229, 229, 165, 85, 85] Commutative;
            VCmpGeI64 "v_cmp_ge_i64" [230, 230, 166, 86, 86] => VCmpLeI64;
            VCmpTI64 "v_cmp_t_i64" [231, 231, 167, 87, _] Commutative;
            VCmpxFI64 "v_cmpx_f_i64" [240, 240, 176, 208, _] WritesExec Commutative;
            VCmpxLtI64 "v_cmpx_lt_i64" [241, 241, 177, 209, 209] WritesExec => VCmpxGtI64;
            VCmpxEqI64 "v_cmpx_eq_i64" [242, 242, 178, 210, 210] WritesExec Commutative;
            VCmpxLeI64 "v_cmpx_le_i64" [243, 243, 179, 211, 211] WritesExec => VCmpxGeI64;
            VCmpxGtI64 "v_cmpx_gt_i64" [244, 244, 180, 212, 212] WritesExec => VCmpxLtI64;
            VCmpxNeI64 "v_cmpx_ne_i64" [245, 245, 181, 213, 213] WritesExec Commutative;
            VCmpxGeI64 "v_cmpx_ge_i64" [246, 246, 182, 214, 214] WritesExec => VCmpxLeI64;
            VCmpxTI64 "v_cmpx_t_i64" [247, 247, 183, 215, _] WritesExec Commutative;
        }
        Vopc (Mask B64 = Vsrc B64, Vsrc B64) {
            VCmpFU64 "v_cmp_f_u64" [232, 232, 224, 88, _] Commutative;
            VCmpLtU64 "v_cmp_lt_u64" [233, 233, 225, 89, 89] => VCmpGtU64;
            VCmpEqU64 "v_cmp_eq_u64" [234, 234, 226, 90, 90] Commutative;
            VCmpLeU64 "v_cmp_le_u64" [235, 235, 227, 91, 91] => VCmpGeU64;
            VCmpGtU64 "v_cmp_gt_u64" [236, 236, 228, 92, 92] => VCmpLtU64;
            VCmpNeU64 "v_cmp_ne_u64" [237, 237, 229, 93, 93] Commutative;
            VCmpGeU64 "v_cmp_ge_u64" [238, 238, 230, 94, 94] => VCmpLeU64;
            VCmpTU64 "v_cmp_t_u64" [239, 239, 231, 95, _] Commutative;
            VCmpxFU64 "v_cmpx_f_u64" [248, 248, 240, 216, _] WritesExec Commutative;
            VCmpxLtU64 "v_cmpx_lt_u64" [249, 249, 241, 217, 217] WritesExec => VCmpxGtU64;
            VCmpxEqU64 "v_cmpx_eq_u64" [250, 250, 242, 218, 218] WritesExec Commutative;
            VCmpxLeU64 "v_cmpx_le_u64" [251, 251, 243, 219, 219] WritesExec => VCmpxGeU64;
            VCmpxGtU64 "v_cmpx_gt_u64" [252, 252, 244, 220, 220] WritesExec => VCmpxLtU64;
            VCmpxNeU64 "v_cmpx_ne_u64" [253, 253, 245, 221, 221] WritesExec Commutative;
            VCmpxGeU64 "v_cmpx_ge_u64" [254, 254, 246, 222, 222] WritesExec => VCmpxLeU64;
            VCmpxTU64 "v_cmpx_t_u64" [255, 255, 247, 223, _] WritesExec Commutative;
        }
    } };
}
