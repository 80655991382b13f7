//! What the registers hold when a kernel or a function starts.
//!
//! A kernel's inputs are the hardware's to lay out. Between functions the convention is ours:
//!
//! | Registers | Hold |
//! |---|---|
//! | `s0` | the scratch address of the callee's frame |
//! | `s1` | the address, in the caller's frame, of the arguments and results that get no register |
//! | `s[2:3]`, `s4` up | the address of the kernel's arguments, and the group ids, as far as needed |
//! | `s[8:9]` | the return address |
//! | `v0` to `v11` | the thread ids as far as needed, then the arguments; and the results |
//!
//! A call clobbers every register, in the active lanes. It keeps EXEC, the float mode, and the VGPRs that
//! hold spilled SGPRs.

use cranelift_entity::EntitySet;
use ptx2gcn_isa_amdgpu::object::{Hidden, Inputs};
use ptx2gcn_isa_amdgpu::{Opcode, Special};

use crate::mir::{Block, File, Function, Inst, Op, Reg, Var, Vars, Word, Words};

pub const STACK: Reg = Reg(0);
pub const RETURN_ADDRESS: Reg = Reg(8);
pub const FIRST_VALUE: Reg = Reg::new(File::Vector, 0);
/// The VGPRs that carry values across a call.
pub const VALUE_REGISTERS: usize = 12;

/// What the functions that a kernel calls need to know of its launch.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub arguments: bool,
    pub group_ids: usize,
    pub thread_ids: usize,
}

/// The variables that stand for a function's inputs, and what it asks of its surroundings.
#[derive(Clone)]
pub struct Interface {
    /// The address of the kernel's arguments.
    pub arguments: Words,
    pub group_id: Words,
    pub thread_id: Words,
    /// The address of the frame.
    pub stack: Word,
    /// Absent in a kernel.
    pub caller: Option<Caller>,
    pub hidden: Vec<Hidden>,
    /// The scratch memory of one lane.
    pub frame_bytes: u64,
    pub inputs: Inputs,
}

/// What a function gets from its caller.
#[derive(Clone)]
pub struct Caller {
    pub overflow: Word,
    pub return_address: Words,
    /// The arguments that arrive in registers.
    pub values: Words,
}

impl Interface {
    pub fn new(vars: &mut Vars, is_kernel: bool) -> Self {
        Self {
            arguments: vars.tuple(File::Scalar, 2),
            group_id: vars.tuple(File::Scalar, 3),
            thread_id: vars.tuple(File::Vector, 3),
            stack: if is_kernel { Word::Const(0) } else { vars.fresh(File::Scalar) },
            caller: (!is_kernel).then(|| Caller {
                overflow: vars.fresh(File::Scalar),
                return_address: vars.tuple(File::Scalar, 2),
                values: Words::new(),
            }),
            hidden: Vec::new(),
            frame_bytes: 0,
            inputs: Inputs::default(),
        }
    }

    /// The SGPRs of a call, from `s0` up.
    pub fn scalars_for_call(&self, stack: Word, overflow: Word, context: Context) -> Words {
        let arguments = if context.arguments || context.group_ids > 0 { &self.arguments[..] } else { &[] };
        [&[stack, overflow], arguments, &self.group_id[..context.group_ids]].concat().into()
    }

    pub fn declare_vector_inputs(&mut self, function: &mut Function, context: Context) {
        let inputs = match &self.caller {
            Some(caller) => [&self.thread_id[..context.thread_ids], &caller.values].concat(),
            None => {
                let is_read = readers(function);
                let last = self.thread_id.iter().rposition(|&id| is_read(&[id])).unwrap_or(0);
                self.inputs.last_workitem_id = last as u8;
                self.thread_id[..=last].to_vec()
            }
        };
        prepend(function, [entry(Reg::new(File::Vector, 0), &inputs)]);
    }

    /// Comes after vector spilling, which decides whether a kernel without calls has scratch memory.
    pub fn declare_scalar_inputs(&mut self, function: &mut Function, context: Context) {
        if let Some(caller) = &self.caller {
            let scalars = self.scalars_for_call(self.stack, caller.overflow, context);
            return prepend(
                function,
                [entry(STACK, &scalars), entry(RETURN_ADDRESS, &caller.return_address)],
            );
        }
        let (is_read, inputs) = (readers(function), &mut self.inputs);
        let has_scratch = self.frame_bytes > 0 || function.insts().any(|inst| matches!(inst.op, Op::Call(_)));
        inputs.kernarg_segment_ptr = is_read(&self.arguments);
        inputs.workgroup_id = std::array::from_fn(|axis| is_read(&[self.group_id[axis]]));
        (inputs.flat_scratch_init, inputs.private_segment) = (has_scratch, has_scratch);

        let (scratch_base, wave_offset) =
            (function.vars.tuple(File::Scalar, 2), function.vars.tuple(File::Scalar, 1));
        let in_order = [(inputs.kernarg_segment_ptr, &self.arguments[..]), (has_scratch, &scratch_base)]
            .into_iter()
            .chain(inputs.workgroup_id.into_iter().zip(self.group_id.chunks(1)))
            .chain([(has_scratch, &wave_offset[..])]);
        let enabled: Vec<_> = in_order.filter(|input| input.0).flat_map(|input| input.1).copied().collect();
        if has_scratch {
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
        prepend(function, [entry(Reg::new(File::Scalar, 0), &enabled)]);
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

fn entry(first: Reg, words: &[Word]) -> Inst {
    Inst::new(Op::Entry, &[&Word::placed_from(first, words)], &[])
}

pub fn prepend(function: &mut Function, insts: impl IntoIterator<Item = Inst>) {
    function.blocks[Block::ENTRY].insts.splice(..0, insts);
}
