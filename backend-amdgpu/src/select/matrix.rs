//! Dot products: of four bytes, and of whole vectors on the matrix units.

use ptx2gcn_isa_amdgpu::Opcode::{self, *};
use ptx2gcn_isa_amdgpu::{self as isa, Flag, Modifiers};
use ptx2gcn_midend::ir::{Element, MatrixUnit, Op, Sign, Value};

use super::Selector;
use crate::Error;
use crate::mir::{File, Inst, Mode, Reg, Word, Words};

/// Those that take every source whole, and bytes as signed.
fn modifiers(opcode: Opcode) -> Modifiers {
    let neg = if opcode.info().has(Flag::NegMeansSigned) { 0b11 } else { 0 };
    Modifiers { neg, ..isa::Inst::new(opcode, &[]).mods }
}

impl Selector<'_> {
    pub(super) fn dot4(&mut self, sign: Sign, args: &[Value]) -> Words {
        let opcode = match sign {
            Sign::Unsigned => VDot4U32U8,
            Sign::Signed if VDot4I32I8.exists(self.target) => VDot4I32I8,
            Sign::Signed => VDot4I32Iu8,
        };
        let [a, b, sum] = [0, 1, 2].map(|index| self.words(args[index]));
        self.valu_with(opcode, &[&a, &b, &sum], modifiers(opcode), Mode::default())
    }

    pub(super) fn tile(
        &mut self,
        unit: MatrixUnit,
        element: Element,
        args: &[Value],
    ) -> Result<Words, Error> {
        let opcode = self.target.matrix.and_then(|matrix| match element {
            Element::F16 => Some(matrix.f16),
            Element::Bf16 => matrix.bf16,
            Element::S8S8 => Some(matrix.i8),
            _ => None,
        });
        let opcode = opcode.ok_or_else(|| self.unexpanded(Op::Tile(unit, element)))?;
        let words: Vec<_> =
            args.iter().map(|&arg| self.fresh_copy(File::Vector, &[self.word(arg)])[0]).collect();
        let [step, width] = [0, 2].map(|source| usize::from(opcode.info().sources()[source].ty.dwords()));
        let (left, right) = words.split_at(unit.words());
        // MFMA writes the inactive lanes too, where a VGPR may hold the values of the wave's other warp.
        let in_agprs = opcode.info().has(Flag::Mfma).then(|| Word::fixed(Reg::ACCUMULATOR, width));
        let mut sums: Words = Words::one(Word::Const(0));
        if let Some(agprs) = in_agprs.as_ref().filter(|_| !VAccvgprMovB32.exists(self.target)) {
            // The first CDNA takes no constant there.
            for &agpr in agprs.iter() {
                self.emit(Inst::hw(VAccvgprWriteB32, &[&[agpr]], &[&sums]));
                self.last_emitted().mods = modifiers(VAccvgprWriteB32);
            }
            sums = agprs.clone();
        }
        for (left, right) in left.chunks(step).zip(right.chunks(step)) {
            let result = in_agprs.clone().unwrap_or_else(|| self.fresh(File::Vector, width));
            let mut product = Inst::hw(opcode, &[&result], &[left, right, &sums]);
            (product.mods, product.clobbers_early) = (modifiers(opcode), true);
            self.emit(product);
            sums = result;
        }
        let read = |&sum: &Word| match sum {
            Word::Fixed(_) => self.emit_with_results(
                VAccvgprReadB32,
                &[Words::one(sum)],
                modifiers(VAccvgprReadB32),
                Mode::default(),
            )[0],
            _ => sum,
        };
        Ok(sums[..4].iter().map(read).collect())
    }
}
