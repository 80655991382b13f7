//! Which values are the same in all active lanes of a wave.
//!
//! Divergence starts at thread ids and private memory, and spreads three ways: to the users of a
//! divergent value; to the parameters of a block where lanes that took different paths meet; and to
//! the users, outside a loop that lanes leave in different iterations, of any value from inside it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Cfg, Dominators, Loop, Loops};
use crate::flow::Sweep;
use crate::ir::{Block, Collective, Function, Inst, Op, Space, Special, Terminator, Value};

/// The uniform values, branches and loops of a [shaped](crate::flow) function.
pub struct Uniformity {
    /// The graph that was analysed.
    pub cfg: Cfg,
    /// Its loops.
    pub loops: Loops,
    divergent: Divergence,
    defined_in: SecondaryMap<Value, PackedOption<Block>>,
}

#[derive(Default)]
struct Divergence {
    values: SecondaryMap<Value, bool>,
    branches: EntitySet<Block>,
    joins: EntitySet<Block>,
    loops: EntitySet<Loop>,
}

/// Something that diverges with a value.
#[derive(Clone, Copy)]
enum User {
    Value(Value),
    Branch(Block),
}

impl Uniformity {
    /// Analyses a shaped function.
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let mut defined_in: SecondaryMap<_, PackedOption<_>> = super::table(function.value_count());
        for (block, data) in function.blocks.iter() {
            data.params.iter().chain(&data.insts).for_each(|&value| defined_in[value] = block.into());
        }
        let mut solver = Solver::new(function, &cfg, &loops, &defined_in);
        solver.spread(function.blocks[Block::ENTRY].params.iter().map(|&param| User::Value(param)));
        solver.spread(function.insts().filter(|&inst| is_source(function, inst)).map(User::Value));
        while solver.sweep() {}
        let divergent = solver.divergent;
        Self { cfg, loops, divergent, defined_in }
    }

    /// Whether all lanes that compute this value together get the same result.
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.divergent.values[value]
    }

    /// Whether lanes may part at the end of this block.
    pub fn branch_diverges(&self, block: Block) -> bool {
        self.divergent.branches.contains(block)
    }

    /// Whether lanes may wait at this block for others.
    pub fn lanes_meet_at(&self, block: Block) -> bool {
        self.divergent.joins.contains(block)
    }

    /// Whether lanes may leave this loop in different iterations.
    pub fn loop_diverges(&self, id: Loop) -> bool {
        self.divergent.loops.contains(id)
    }

    /// The block that defines a value, unless it is a constant or newer than the analysis.
    pub fn defining_block(&self, value: Value) -> Option<Block> {
        self.defined_in[value].expand()
    }

    /// Whether a value must pass the exit of a divergent loop to reach this block.
    pub fn leaves_divergent_loop(&self, value: Value, user: Block) -> bool {
        self.defining_block(value)
            .is_some_and(|from| self.loops.left_by(from, user).any(|id| self.loop_diverges(id)))
    }
}

/// The operands through which divergence reaches the result. What lanes pool is the same for all of them.
fn deciding_operands(inst: &Inst) -> &[Value] {
    let pools = matches!(
        inst.op,
        Op::AnyInWave
            | Op::Ballot
            | Op::Shuffle
            | Op::Collective(Collective::Ballot | Collective::Shuffle | Collective::Reduce(_))
    );
    &inst.args[usize::from(pools)..]
}

fn is_source(function: &Function, inst: Value) -> bool {
    match function[inst].op {
        Op::Special(special) => matches!(special, Special::ThreadId(_) | Special::LaneId),
        Op::Load(access) => matches!(access.space, Space::Local | Space::Generic),
        Op::Atomic(..) | Op::Result(_) | Op::PerThread | Op::BarrierCount => true,
        Op::Collective(Collective::Match) | Op::Mma(_) | Op::Tile(..) => true,
        Op::Shuffle | Op::Ballot | Op::Collective(_) => !function.wave_is_one_warp,
        _ => false,
    }
}

struct Solver<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// Each value's users, as a list linked through `users`.
    last_user: SecondaryMap<Value, Option<u32>>,
    users: Vec<(User, Option<u32>)>,
    /// For each loop, the users outside it of values from inside it.
    outside_users: SecondaryMap<Loop, Vec<User>>,
    exits: SecondaryMap<Loop, Vec<Block>>,
    divergent: Divergence,
    /// The sweep has passed all blocks before this one.
    position: Block,
    /// Something that the sweep has passed turned out to diverge.
    stale: bool,
}

impl<'a> Solver<'a> {
    fn new(
        function: &'a Function,
        cfg: &'a Cfg,
        loops: &'a Loops,
        defined_in: &SecondaryMap<Value, PackedOption<Block>>,
    ) -> Self {
        let mut last_user = super::table(function.value_count());
        let mut users = Vec::with_capacity(2 * function.value_count());
        let mut outside_users: SecondaryMap<Loop, Vec<User>> = SecondaryMap::new();
        for (block, data) in function.blocks.iter() {
            let mut add = |value: Value, user| {
                let Some(from) = defined_in[value].expand() else { return };
                users.push((user, Option::replace(&mut last_user[value], users.len() as u32)));
                if from != block {
                    loops.left_by(from, block).for_each(|id| outside_users[id].push(user));
                }
            };
            for &inst in &data.insts {
                deciding_operands(&function[inst]).iter().for_each(|&arg| add(arg, User::Value(inst)));
            }
            match &data.terminator {
                Terminator::Branch(condition, _) => add(*condition, User::Branch(block)),
                Terminator::Jump(edge) => {
                    let params = &function.blocks[edge.target].params;
                    edge.args.iter().zip(params).for_each(|(&arg, &param)| add(arg, User::Value(param)));
                }
                Terminator::Return(_) | Terminator::Exit => {}
            }
        }
        let (exits, divergent) = (
            loops.exits(cfg),
            Divergence { values: super::table(function.value_count()), ..Divergence::default() },
        );
        Self {
            function,
            cfg,
            loops,
            last_user,
            users,
            outside_users,
            exits,
            divergent,
            position: Block::ENTRY,
            stale: false,
        }
    }

    fn spread(&mut self, seeds: impl IntoIterator<Item = User>) {
        let mut pending: Vec<_> = seeds.into_iter().collect();
        while let Some(user) = pending.pop() {
            match user {
                User::Branch(block) => {
                    self.stale |= self.divergent.branches.insert(block) && block < self.position
                }
                User::Value(value) if !std::mem::replace(&mut self.divergent.values[value], true) => {
                    let links =
                        std::iter::successors(self.last_user[value], |&link| self.users[link as usize].1);
                    links.for_each(|link| pending.push(self.users[link as usize].0));
                }
                User::Value(_) => {}
            }
        }
    }

    /// Follows the wave through the function once, and says whether that must be done again.
    fn sweep(&mut self) -> bool {
        let (function, loops) = (self.function, self.loops);
        let mut sweep = Sweep::default();
        for (block, data) in function.blocks.iter() {
            self.position = block;
            if sweep.enter(block) && self.divergent.joins.insert(block) {
                self.spread(data.params.iter().map(|&param| User::Value(param)));
            }
            if let Some(id) = loops.headed_by(block).filter(|&id| self.divergent.loops.contains(id)) {
                self.exits[id].iter().for_each(|&exit| sweep.wait_at(exit));
            }
            let (successors, parts) = (self.cfg.successors(block), self.divergent.branches.contains(block));
            for id in successors.iter().flat_map(|&next| loops.left_by(block, next)) {
                let others_stay =
                    parts || sweep.first_waiting().is_some_and(|first| loops.contains(id, first));
                if others_stay && self.divergent.loops.insert(id) {
                    self.stale = true;
                    self.exits[id].iter().for_each(|&exit| sweep.wait_at(exit));
                    let users = std::mem::take(&mut self.outside_users[id]);
                    self.spread(users);
                }
            }
            sweep.leave(successors, parts);
        }
        std::mem::take(&mut self.stale)
    }
}
