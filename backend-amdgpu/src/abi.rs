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
//! | `s[12:15]` | the buffer descriptor of scratch memory, where it has one |
//! | `v0` to `v11` | the thread ids as far as needed, then the arguments; and the results |
//!
//! A call clobbers every register, in the active lanes. It keeps EXEC, the float mode, and the VGPRs that
//! hold spilled SGPRs.

use ptx2gcn_isa_amdgpu::object::{Hidden, Inputs};
use ptx2gcn_isa_amdgpu::target::{ScratchSetup, TrapAbi};
use ptx2gcn_isa_amdgpu::{Feature, Format, Special, Target};
use ptx2gcn_midend::ir::{self, Space};

use crate::mir::{Block, File, Function, Inst, Op, Reg, Vars, Word, Words};
use crate::scratch;

pub const STACK: Reg = Reg(0);
pub const ARGUMENTS: Reg = Reg(2);
pub const RETURN_ADDRESS: Reg = Reg(8);
pub const DESCRIPTOR: Reg = Reg(12);
pub const FIRST_VALUE: Reg = Reg::new(File::Vector, 0);
/// The VGPRs that carry values across a call.
pub const VALUE_REGISTERS: usize = 12;

/// What some code needs to know of its launch. Ids are counted in axes.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub arguments: bool,
    group_axes: usize,
    pub thread_axes: usize,
}

impl Context {
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a ir::Function>, target: &Target) -> Self {
        let mut context = Self::default();
        for function in functions {
            // A function may have to trap, on a full stack.
            context.arguments |= function.kernel().is_none() && target.trap == TrapAbi::QueuePointer;
            for op in function.insts().map(|inst| function[inst].op) {
                match op {
                    ir::Op::Special(ir::Special::ThreadId(axis)) => {
                        context.thread_axes = context.thread_axes.max(axis as usize + 1)
                    }
                    ir::Op::Special(ir::Special::BlockId(axis)) => {
                        context.group_axes = context.group_axes.max(axis as usize + 1)
                    }
                    ir::Op::Special(ir::Special::ParamBase) => context.arguments = true,
                    ir::Op::Load(access) => context.arguments |= access.space == Space::Param,
                    _ => context.arguments |= hidden_argument(op, target).is_some(),
                }
            }
        }
        context
    }

    /// The VGPRs that hold the thread ids.
    pub fn thread_ids(self, target: &Target) -> usize {
        self.thread_axes.min(if target.has(Feature::PackedThreadId) { 1 } else { 3 })
    }

    /// The SGPRs that hold the group ids.
    fn group_ids(self, target: &Target) -> usize {
        if target.has(Feature::GroupIdInTtmp) { 0 } else { self.group_axes }
    }
}

/// The hidden argument that an operation reads.
pub fn hidden_argument(op: ir::Op, target: &Target) -> Option<Hidden> {
    match op {
        ir::Op::Special(ir::Special::BlockDim(axis)) => Some(Hidden::GROUP_SIZE[axis as usize]),
        ir::Op::Special(ir::Special::GridDim(axis)) => Some(Hidden::BLOCK_COUNT[axis as usize]),
        ir::Op::Special(ir::Special::DynamicSharedSize) => Some(Hidden::DynamicLdsSize),
        ir::Op::Special(ir::Special::PrintBuffer) => Some(Hidden::PrintfBuffer),
        ir::Op::Special(ir::Special::Aperture(space)) if !target.has(Feature::ApertureRegs) => {
            Some(if space == Space::Shared { Hidden::SharedBase } else { Hidden::PrivateBase })
        }
        ir::Op::Trap if target.trap == TrapAbi::QueuePointer => Some(Hidden::QueuePtr),
        _ => None,
    }
}

/// Aborts the launch. `arguments` is the address of the kernel's, whose explicit ones end at `end`.
pub fn trap(target: &Target, unless_scc: bool, arguments: &[Word], end: u32) -> Inst {
    let queue = hidden_argument(ir::Op::Trap, target);
    let mut trap = Inst::new(Op::Trap { unless_scc }, &[], queue.map(|_| arguments).as_slice());
    trap.mods.offset = queue.map_or(0, |queue| queue.offset(end) as i32);
    trap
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
    /// Empty, unless scratch memory is a buffer.
    pub descriptor: Words,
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
    pub fn new(vars: &mut Vars, target: &Target, is_kernel: bool) -> Self {
        Self {
            arguments: vars.tuple(File::Scalar, 2),
            group_id: vars.tuple(File::Scalar, 3),
            thread_id: vars.tuple(File::Vector, 3),
            stack: if is_kernel { Word::Const(0) } else { vars.fresh(File::Scalar) },
            descriptor: vars.tuple(File::Scalar, if scratch::is_buffer(target) { 4 } else { 0 }),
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
    pub fn scalars_for_call(&self, target: &Target, overflow: Word, context: Context) -> Words {
        let group_ids = &self.group_id[..context.group_ids(target)];
        let arguments = if context.arguments {
            &self.arguments[..]
        } else {
            &[self.stack; 2][..2 * usize::from(!group_ids.is_empty())]
        };
        [&[self.stack, overflow], arguments, group_ids].concat().into()
    }

    /// `context` is what the function and all that it may call need.
    pub fn declare_vector_inputs(&mut self, function: &mut Function, target: &Target, context: Context) {
        let ids = context.thread_ids(target);
        self.inputs.last_workitem_id = context.thread_axes.saturating_sub(1) as u8;
        let inputs = match &self.caller {
            Some(caller) => [&self.thread_id[..ids], &caller.values].concat(),
            None => self.thread_id[..ids.max(1)].to_vec(),
        };
        prepend(function, [entry(FIRST_VALUE, &inputs)]);
    }

    /// Comes after vector spilling, which decides whether a kernel without calls has scratch memory.
    pub fn declare_scalar_inputs(&mut self, function: &mut Function, target: &Target, context: Context) {
        let Some(caller) = &self.caller else { return self.start_kernel(function, target, context) };
        let arguments = if context.arguments { &self.arguments[..] } else { &[] };
        prepend(
            function,
            [
                entry(STACK, &[self.stack, caller.overflow]),
                entry(ARGUMENTS, arguments),
                entry(ARGUMENTS.plus(2), &self.group_id[..context.group_ids(target)]),
                entry(RETURN_ADDRESS, &caller.return_address),
                entry(DESCRIPTOR, &self.descriptor),
            ],
        );
    }

    fn start_kernel(&mut self, function: &mut Function, target: &Target, context: Context) {
        let calls = function.insts().any(|inst| matches!(inst.op, Op::Call(_)));
        // A guarded access may name local memory in a kernel that has none.
        let is_local = |inst: &Inst| {
            matches!(inst.format(), Some(Format::Scratch | Format::Buffer)) && !inst.uses().is_empty()
        };
        let has_scratch = self.frame_bytes > 0 || calls || function.insts().any(is_local);
        self.inputs = Inputs {
            private_segment_buffer: has_scratch && scratch::is_buffer(target),
            kernarg_segment_ptr: context.arguments,
            flat_scratch_init: has_scratch && target.scratch != ScratchSetup::Architected,
            workgroup_id: std::array::from_fn(|axis| axis < context.group_axes),
            private_segment: has_scratch,
            ..self.inputs
        };

        let mut seed =
            |enabled: bool, dwords| function.vars.tuple(File::Scalar, if enabled { dwords } else { 0 });
        let mut descriptor = seed(self.inputs.private_segment_buffer, 2);
        descriptor
            .extend(self.descriptor.iter().skip(2).filter(|_| self.inputs.private_segment_buffer).copied());
        let (flat_scratch, wave_offset) =
            (seed(self.inputs.flat_scratch_init, 2), seed(self.inputs.flat_scratch_init, 1));
        let user =
            [&descriptor[..], if context.arguments { &self.arguments[..] } else { &[] }, &flat_scratch]
                .concat();
        let system = [&self.group_id[..context.group_ids(target)], &wave_offset].concat();

        let mut prologue =
            vec![entry(Reg(0), &user), entry(Reg(self.inputs.first_system_sgpr(target).into()), &system)];
        if has_scratch {
            let seeds = scratch::Seeds {
                descriptor: &descriptor,
                flat_scratch: &flat_scratch,
                wave_offset: &wave_offset,
            };
            prologue.extend(scratch::set_up(target, &seeds, &self.descriptor, &mut function.vars));
        }
        if target.has(Feature::LdsNeedsM0)
            && (calls || function.insts().any(|inst| inst.format() == Some(Format::Ds)))
        {
            prologue.push(Inst::mov(&Word::special(Special::M0), &[Word::Const(u32::MAX)]));
        }
        prepend(function, prologue);
    }
}

fn entry(first: Reg, words: &[Word]) -> Inst {
    Inst::new(Op::Entry, &[&Word::placed_from(first, words)], &[])
}

pub fn prepend(function: &mut Function, insts: impl IntoIterator<Item = Inst>) {
    function.blocks[Block::ENTRY].insts.splice(..0, insts);
}
