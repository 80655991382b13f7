//! The registers that the hardware fills before a kernel's first instruction, and the prologue.

use cranelift_entity::EntitySet;
use ptx2gcn_isa_amdgpu::object::{Hidden, Inputs};
use ptx2gcn_isa_amdgpu::{Opcode, Special};

use crate::mir::{Block, File, Function, Inst, Op, Reg, Var, Vars, Word, Words};

/// What a kernel asks of its launcher. Only the inputs that the code reads are enabled.
#[derive(Clone)]
pub struct Interface {
    /// The address of the arguments.
    pub arguments: Words,
    pub group_id: Words,
    pub thread_id: Words,
    pub hidden: Vec<Hidden>,
    /// The scratch memory of one lane.
    pub frame_bytes: u64,
    pub inputs: Inputs,
}

impl Interface {
    pub fn new(vars: &mut Vars) -> Self {
        Self {
            arguments: vars.tuple(File::Scalar, 2),
            group_id: vars.tuple(File::Scalar, 3),
            thread_id: vars.tuple(File::Vector, 3),
            hidden: Vec::new(),
            frame_bytes: 0,
            inputs: Inputs::default(),
        }
    }

    pub fn declare_vector_inputs(&mut self, function: &mut Function) {
        let is_read = readers(function);
        let last = self.thread_id.iter().rposition(|&id| is_read(&[id])).unwrap_or(0);
        self.inputs.last_workitem_id = last as u8;
        prepend(function, [entry(File::Vector, &self.thread_id[..=last])]);
    }

    /// Comes after vector spilling, which decides whether the kernel has scratch memory.
    pub fn declare_scalar_inputs(&mut self, function: &mut Function) {
        let (is_read, inputs) = (readers(function), &mut self.inputs);
        inputs.kernarg_segment_ptr = is_read(&self.arguments);
        inputs.workgroup_id = std::array::from_fn(|axis| is_read(&[self.group_id[axis]]));
        (inputs.flat_scratch_init, inputs.private_segment) = (self.frame_bytes > 0, self.frame_bytes > 0);

        let (scratch_base, wave_offset) =
            (function.vars.tuple(File::Scalar, 2), function.vars.tuple(File::Scalar, 1));
        let in_order =
            [(inputs.kernarg_segment_ptr, &self.arguments[..]), (inputs.flat_scratch_init, &scratch_base)]
                .into_iter()
                .chain(inputs.workgroup_id.into_iter().zip(self.group_id.chunks(1)))
                .chain([(inputs.private_segment, &wave_offset[..])]);
        let enabled: Vec<_> = in_order.filter(|input| input.0).flat_map(|input| input.1).copied().collect();
        if inputs.private_segment {
            let flat_scratch = Word::special(Special::FlatScratch);
            prepend(
                function,
                [
                    Inst::hw(Opcode::SAddU32, &[&flat_scratch[..1]], &[&scratch_base[..1], &wave_offset]),
                    Inst::hw(
                        Opcode::SAddcU32,
                        &[&flat_scratch[1..]],
                        &[&scratch_base[1..], &[Word::Const(0)]],
                    ),
                ],
            );
        }
        prepend(function, [entry(File::Scalar, &enabled)]);
    }
}

/// A test for whether the function reads any of some words.
fn readers(function: &Function) -> impl Fn(&[Word]) -> bool + use<> {
    let uses = function
        .insts()
        .flat_map(Inst::uses)
        .chain(function.blocks.values().flat_map(|data| data.terminator.uses()));
    let mut read = EntitySet::<Var>::new();
    read.extend(uses.filter_map(|word| word.as_var()));
    move |words| words.iter().filter_map(|word| word.as_var()).any(|var| read.contains(var))
}

fn entry(file: File, words: &[Word]) -> Inst {
    let placed: Vec<_> =
        words.iter().enumerate().map(|(index, word)| word.placed(Reg::new(file, index))).collect();
    Inst::new(Op::Entry, &[&placed], &[])
}

fn prepend<const N: usize>(function: &mut Function, insts: [Inst; N]) {
    function.blocks[Block::ENTRY].insts.splice(..0, insts);
}
