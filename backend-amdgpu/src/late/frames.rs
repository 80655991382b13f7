//! The stack: how deep it gets, and the code with which functions enter and leave their frames.

use petgraph::algo::condensation;
use petgraph::graph::DiGraph;
use petgraph::visit::{DfsPostOrder, Walker};
use ptx2gcn_isa_amdgpu::{Opcode, Special, Target};

use super::expand_each;
use crate::abi::{self, STACK};
use crate::mir::{File, Function, Inst, Op, Reg, Word};
use crate::program::Program;

/// The bytes on the deepest chain of calls that repeats no function, and whether a chain can repeat one.
pub fn stack_depth(program: &Program, frames: &[u64]) -> (u64, bool) {
    let mut graph = DiGraph::<u64, ()>::new();
    let nodes: Vec<_> = frames.iter().map(|&frame| graph.add_node(frame)).collect();
    graph.extend_with_edges(
        (0..nodes.len())
            .flat_map(|caller| program.callees(caller).map(move |callee| (caller as u32, callee as u32))),
    );
    let has_cycle = petgraph::algo::toposort(&graph, None).is_err();

    let groups = condensation(graph, true);
    let mut depths = vec![0; groups.node_count()];
    for root in groups.externals(petgraph::Incoming) {
        for group in DfsPostOrder::new(&groups, root).iter(&groups) {
            let deepest_callee = groups.neighbors(group).map(|callee| depths[callee.index()]).max();
            depths[group.index()] = groups[group].iter().sum::<u64>() + deepest_callee.unwrap_or(0);
        }
    }
    (depths.into_iter().max().unwrap_or(0), has_cycle)
}

/// One function's frame.
pub struct Frame<'a> {
    pub target: &'a Target,
    pub size: u32,
    /// The size of the whole stack, if this frame might not fit in it.
    pub limit: Option<u32>,
    /// The VGPRs that hold its spilled SGPRs, and may hold its caller's.
    pub wave_registers: std::ops::Range<usize>,
    /// Where in the frame it saves those.
    pub save_area: u32,
    /// A pair of SGPRs that holds nothing.
    pub spare: Reg,
}

impl Frame<'_> {
    pub fn lower(&self, function: &mut Function, is_kernel: bool) {
        for data in function.blocks.values_mut() {
            expand_each(
                &mut data.insts,
                |inst| matches!(inst.op, Op::Call(_) | Op::Return),
                |inst, out| {
                    match inst.op {
                        Op::Return => out.extend(self.transfer_wave_registers(Opcode::ScratchLoadDword)),
                        _ => out.extend(move_stack(self.size)),
                    }
                    out.push(inst.clone());
                },
            );
        }
        if !is_kernel {
            abi::prepend(
                function,
                self.overflow_check()
                    .into_iter()
                    .chain(self.transfer_wave_registers(Opcode::ScratchStoreDword)),
            );
        }
    }

    /// Past the end of its stack lies another wave's, so a recursion that goes too deep must stop.
    fn overflow_check(&self) -> Vec<Inst> {
        let Some(limit) = self.limit else { return Vec::new() };
        let fits =
            Inst::hw(Opcode::SCmpLeU32, &[], &[&[Word::Fixed(STACK)], &[Word::Const(limit - self.size)]]);
        vec![fits, Inst::immediate(Opcode::SCbranchScc1, 1), Inst::trap()]
    }

    /// Saves or restores them in all lanes, since each lane is a slot.
    fn transfer_wave_registers(&self, opcode: Opcode) -> Vec<Inst> {
        if self.wave_registers.is_empty() {
            return Vec::new();
        }
        let (saved_exec, base) =
            ([0, 1].map(|half| Word::Fixed(self.spare.plus(half))), [Word::Fixed(STACK)]);
        let end = self.save_area + 4 * self.wave_registers.len() as u32;
        let shift = if self.target.offsets.scratch.contains(end.into()) { 0 } else { self.save_area };
        let mut code = vec![Inst::hw(Opcode::SOrSaveexecB64, &[&saved_exec], &[&[Word::Const(u32::MAX); 2]])];
        code.extend(move_stack(shift));
        for (offset, index) in (self.save_area - shift..).step_by(4).zip(self.wave_registers.clone()) {
            let register = [Word::Fixed(Reg::new(File::Vector, index))];
            let mut access = match opcode {
                Opcode::ScratchLoadDword => Inst::hw(opcode, &[&register], &[&[], &base]),
                _ => Inst::hw(opcode, &[], &[&[], &register, &base]),
            };
            access.mods.offset = offset as i32;
            code.push(access);
        }
        code.extend(move_stack(shift.wrapping_neg()));
        code.push(Inst::mov(&Word::special(Special::Exec), &saved_exec));
        code
    }
}

fn move_stack(bytes: u32) -> Option<Inst> {
    let stack = [Word::Fixed(STACK)];
    (bytes != 0).then(|| Inst::hw(Opcode::SAddU32, &[&stack], &[&stack, &[Word::Const(bytes)]]))
}
