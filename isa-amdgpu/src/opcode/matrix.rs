//! The matrix units: `D = A × B + C`, with the sources in that order.
//!
//! CDNA 3 renamed the MFMA opcodes, and its assembler still takes the old names. Broadcasts (`cbsz`,
//! `abid`, `blgp`) are left out. WMMA is described for wave32.

macro_rules! matrix_rows {
    ([$next:ident $($rest:ident)*] $($rows:tt)*) => { $next! { [$($rest)*] $($rows)*
        Vop3p (Accumulator B128 = Factor B64, Factor B64, Accumulator B128) {
            VMfmaF32_4x4x4F16 "v_mfma_f32_4x4x4f16" if Cdna1Insts [_, 74, _, _, _] Mfma WholeSources;
            VMfmaF32_16x16x16F16 "v_mfma_f32_16x16x16f16" if Cdna1Insts [_, 77, _, _, _] Mfma WholeSources;
            VMfmaF32_4x4x4Bf16_1k "v_mfma_f32_4x4x4bf16_1k" if Cdna2Bf16Mfma [_, 101, _, _, _] Mfma WholeSources;
            VMfmaF32_16x16x16Bf16_1k "v_mfma_f32_16x16x16bf16_1k" if Cdna2Bf16Mfma [_, 103, _, _, _] Mfma WholeSources;
            VMfmaF32_4x4x4_16bBf16 "v_mfma_f32_4x4x4_16b_bf16" if Cdna3Insts [_, 95, _, _, _] Mfma WholeSources;
            VMfmaF32_16x16x16Bf16 "v_mfma_f32_16x16x16_bf16" if Cdna3Insts [_, 97, _, _, _] Mfma WholeSources;
        }
        Vop3p (Accumulator B128 = Factor B32, Factor B32, Accumulator B128) {
            VMfmaI32_4x4x4I8 "v_mfma_i32_4x4x4i8" if Cdna1Insts [_, 82, _, _, _] Mfma WholeSources;
        }
        Vop3p (Accumulator B256 = Factor B256, Factor B256, Accumulator B256) {
            VWmmaF32_16x16x16F16 "v_wmma_f32_16x16x16_f16" [_, _, _, 64, _] Wmma WholeSources;
            VWmmaF32_16x16x16Bf16 "v_wmma_f32_16x16x16_bf16" [_, _, _, 65, _] Wmma WholeSources;
        }
        Vop3p (Accumulator B256 = Factor B128, Factor B128, Accumulator B256) {
            VWmmaI32_16x16x16Iu8 "v_wmma_i32_16x16x16_iu8" [_, _, _, 68, _] Wmma WholeSources Saturates NegMeansSigned;
            VWmmaF32_16x16x16F16Gfx12 "v_wmma_f32_16x16x16_f16_gfx12"
                [_, _, _, _, 64 "v_wmma_f32_16x16x16_f16"] Wmma WholeSources;
            VWmmaF32_16x16x16Bf16Gfx12 "v_wmma_f32_16x16x16_bf16_gfx12"
                [_, _, _, _, 65 "v_wmma_f32_16x16x16_bf16"] Wmma WholeSources;
        }
        Vop3p (Accumulator B256 = Factor B64, Factor B64, Accumulator B256) {
            VWmmaI32_16x16x16Iu8Gfx12 "v_wmma_i32_16x16x16_iu8_gfx12"
                [_, _, _, _, 68 "v_wmma_i32_16x16x16_iu8"] Wmma WholeSources Saturates NegMeansSigned;
        }
    } };
}
