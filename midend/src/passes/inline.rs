//! Inlines direct calls of functions that are not recursive.
//!
//! A call is charged, before it is inlined, for all that its callee will inline in turn. So the budget
//! holds however the call tree branches, and a call that does not fit stays a call.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::ir::{Block, Edge, Function, FunctionId, Module, Op, Replacements, Slot, Terminator, Type, Value};

/// The instructions that a kernel may gain, beyond a few copies of each function that it reaches.
const KERNEL_BUDGET: usize = 100_000;
/// The same for a device function, which is compiled only where calls are already being paid for.
const DEVICE_BUDGET: usize = 2_000;
const FREE_COPIES: usize = 4;

/// Through how many pointers in a row a callee that blocks is inlined.
const INDIRECTIONS: usize = 3;

pub(crate) fn inline(function: &mut Function, module: &Module) {
    inline_direct_calls(function, module);
    for _ in 0..INDIRECTIONS {
        if !super::dispatch::expose_blocking_callees(function, module) {
            break;
        }
        inline_direct_calls(function, module);
    }
}

fn inline_direct_calls(function: &mut Function, module: &Module) {
    if callees(function).next().is_none() {
        return;
    }
    let (costs, reachable_size) = inlining_costs(function, module);
    let allowance = if function.kernel().is_some() { KERNEL_BUDGET } else { DEVICE_BUDGET };
    let mut budget = allowance + FREE_COPIES * reachable_size;
    let first_copied = function.value_count();
    let mut inliner =
        Inliner { function, module, slots: FxHashMap::default(), results: Replacements::default() };
    let mut next = 0;
    while next < inliner.function.blocks.len() {
        inliner.inline_calls_in(Block::new(next), |call, callee| {
            let Some(&cost) = costs.get(&callee) else { return false };
            let is_paid = call.index() >= first_copied;
            is_paid || budget.checked_sub(cost).map(|left| budget = left).is_some()
        });
        next += 1;
    }
    inliner.results.apply(inliner.function);
    end_at_last_calls(function, module);
    super::remove_unreachable(function);
}

/// Nothing follows a call that never returns, so no value has to be saved around it.
fn end_at_last_calls(function: &mut Function, module: &Module) {
    let never_returns = |callee: &Function| {
        !callee.blocks.is_empty()
            && !callee.blocks.values().any(|data| matches!(data.terminator, Terminator::Return(_)))
    };
    for block in function.blocks.keys() {
        let is_last = |&inst: &Value| matches!(function[inst].op, Op::Call(callee) if never_returns(&module.functions[callee]));
        if let Some(index) = function.blocks[block].insts.iter().position(is_last) {
            function.blocks[block].insts.truncate(index + 1);
            function.blocks[block].terminator = Terminator::Exit;
        }
    }
}

fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    function
        .insts()
        .filter_map(|inst| if let Op::Call(callee) = function[inst].op { Some(callee) } else { None })
}

fn size(function: &Function) -> usize {
    function.blocks.values().map(|block| block.insts.len() + 1).sum()
}

/// The size, when fully inlined, of each reachable function that can be; and the plain size of them all.
fn inlining_costs(root: &Function, module: &Module) -> (FxHashMap<FunctionId, usize>, usize) {
    let mut graph = DiGraph::<FunctionId, ()>::new();
    let mut nodes = FxHashMap::default();
    let mut node_of = |graph: &mut DiGraph<_, _>, id| *nodes.entry(id).or_insert_with(|| graph.add_node(id));
    callees(root).for_each(|callee| _ = node_of(&mut graph, callee));
    let mut next = 0;
    while let Some(&caller) = graph.node_weight(NodeIndex::new(next)) {
        for callee in callees(&module.functions[caller]) {
            let callee = node_of(&mut graph, callee);
            graph.add_edge(NodeIndex::new(next), callee, ());
        }
        next += 1;
    }

    let mut costs = FxHashMap::<FunctionId, usize>::default();
    // The components come callees first.
    for component in petgraph::algo::kosaraju_scc(&graph) {
        let &[node] = &component[..] else { continue };
        let function = &module.functions[graph[node]];
        let fits_params = function.result_types().iter().all(|&ty| ty <= Type::B64);
        if !function.blocks.is_empty()
            && fits_params
            && !function.is_support()
            && !graph.contains_edge(node, node)
        {
            let nested = graph.neighbors(node).filter_map(|callee| costs.get(&graph[callee]));
            costs.insert(graph[node], nested.fold(size(function), |sum, &cost| sum.saturating_add(cost)));
        }
    }
    (costs, graph.node_weights().map(|&id| size(&module.functions[id])).sum())
}

struct Inliner<'a> {
    function: &'a mut Function,
    module: &'a Module,
    /// The first slot of each callee. No two copies of it run at once, so they share their slots.
    slots: FxHashMap<FunctionId, usize>,
    results: Replacements,
}

impl Inliner<'_> {
    fn inline_calls_in(&mut self, mut block: Block, mut admit: impl FnMut(Value, FunctionId) -> bool) {
        let insts = std::mem::take(&mut self.function.blocks[block].insts);
        let terminator = std::mem::take(&mut self.function.blocks[block].terminator);
        let mut inlined = None;
        for inst in insts {
            match self.function[inst].op {
                Op::Call(callee) if admit(inst, callee) => {
                    let rest = self.function.add_block();
                    let entry = self.copy_body(callee, inst, rest);
                    self.function.blocks[block].terminator = Terminator::Jump(entry.into());
                    (block, inlined) = (rest, Some(inst));
                }
                Op::Result(index) if inlined == Some(self.function[inst].args[0]) => {
                    self.results.insert(inst, self.function.blocks[block].params[index as usize]);
                }
                _ => self.function.blocks[block].insts.push(inst),
            }
        }
        self.function.blocks[block].terminator = terminator;
    }

    /// Copies a callee that returns to `rest`, and gives the copy's entry.
    fn copy_body(&mut self, id: FunctionId, call: Value, rest: Block) -> Block {
        let (function, callee) = (&mut *self.function, &self.module.functions[id]);
        callee.result_types().iter().for_each(|&ty| _ = function.add_param(rest, ty));
        let first_slot = *self.slots.entry(id).or_insert_with(|| {
            callee.slots.values().for_each(|&extent| _ = function.slots.push(extent));
            function.slots.len() - callee.slots.len()
        });
        let mut copies = SecondaryMap::<Value, Option<Value>>::new();
        let arguments = callee.blocks[Block::ENTRY].params.iter().zip(&function[call].args);
        arguments.for_each(|(&param, &arg)| copies[param] = Some(arg));
        let mut copy_of = |function: &mut Function, value: Value| {
            let inst = &callee[value];
            *copies[value].get_or_insert_with(|| match inst.op {
                Op::Const(bits) => function.constant(inst.ty, bits),
                Op::SlotAddress(slot) => function.create(
                    Op::SlotAddress(Slot::new(first_slot + slot.index())),
                    inst.ty,
                    &[],
                    inst.location,
                ),
                op => function.create(op, inst.ty, &[], inst.location),
            })
        };

        let first_block = function.blocks.len();
        for (block, data) in &callee.blocks {
            let mut data = data.clone();
            if block == Block::ENTRY {
                data.params.clear();
            }
            for inst in &mut data.insts {
                let args = callee[*inst].args.iter().map(|&arg| copy_of(function, arg)).collect();
                *inst = copy_of(function, *inst);
                function[*inst].args = args;
            }
            let values = data.params.iter_mut().chain(data.terminator.uses_mut());
            values.for_each(|value| *value = copy_of(function, *value));
            for edge in data.terminator.edges_mut() {
                edge.target = Block::new(first_block + edge.target.index());
            }
            if let Terminator::Return(args) = data.terminator {
                data.terminator = Terminator::Jump(Edge { target: rest, args });
            }
            function.blocks.push(data);
        }
        Block::new(first_block)
    }
}
