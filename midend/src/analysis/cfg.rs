//! The control-flow graph, as petgraph sees it.

use std::iter::Copied;
use std::slice;

use cranelift_entity::EntityRef;
use petgraph::Direction;
use petgraph::visit::{
    DfsPostOrder, GraphBase, IntoNeighbors, IntoNeighborsDirected, VisitMap, Visitable, Walker,
};

use crate::ir::{Block, Function};

/// Each block's neighbours, packed in one vector.
struct Adjacency {
    starts: Vec<u32>,
    neighbours: Vec<Block>,
}

impl Adjacency {
    fn new(blocks: usize, edges: impl DoubleEndedIterator<Item = (Block, Block)> + Clone) -> Self {
        let mut starts = vec![0; blocks + 1];
        edges.clone().for_each(|(from, _)| starts[from.index()] += 1);
        for index in 0..blocks {
            starts[index + 1] += starts[index];
        }
        let mut neighbours = vec![Block::ENTRY; starts[blocks] as usize];
        for (from, to) in edges.rev() {
            starts[from.index()] -= 1;
            neighbours[starts[from.index()] as usize] = to;
        }
        Self { starts, neighbours }
    }

    fn of(&self, block: Block) -> &[Block] {
        &self.neighbours[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The edges between blocks. It holds no instructions, so machine code uses it too.
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
    reverse_postorder: Vec<Block>,
    reachable: Vec<bool>,
}

impl Cfg {
    /// The graph of a function with a body.
    pub fn of(function: &Function) -> Self {
        let edges = function
            .blocks
            .iter()
            .flat_map(|(block, data)| data.terminator.edges().iter().map(move |edge| (block, edge.target)));
        Self::new(function.blocks.len(), edges)
    }

    /// A graph of this many blocks, entered at the first.
    pub fn new(blocks: usize, edges: impl IntoIterator<Item = (Block, Block)>) -> Self {
        let (given, mut edges) = (edges, Vec::with_capacity(2 * blocks));
        given.into_iter().for_each(|edge| edges.push(edge));
        edges.dedup();
        let mut cfg = Self {
            successors: Adjacency::new(blocks, edges.iter().copied()),
            predecessors: Adjacency::new(blocks, edges.iter().map(|&(from, to)| (to, from))),
            reverse_postorder: Vec::new(),
            reachable: vec![false; blocks],
        };
        let mut postorder = Vec::with_capacity(blocks);
        postorder.extend(DfsPostOrder::new(&cfg, Block::ENTRY).iter(&cfg));
        cfg.reverse_postorder = postorder;
        cfg.reverse_postorder.reverse();
        cfg.reverse_postorder.iter().for_each(|block| cfg.reachable[block.index()] = true);
        cfg
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.reachable.len()
    }

    /// Where a block's edges lead.
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// The blocks with an edge to this one, unreachable ones included.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each after its dominators.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether a path leads from the entry to this block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable[block.index()]
    }
}

impl GraphBase for Cfg {
    type NodeId = Block;
    type EdgeId = (Block, Block);
}

impl<'a> IntoNeighbors for &'a Cfg {
    type Neighbors = Copied<slice::Iter<'a, Block>>;

    fn neighbors(self, block: Block) -> Self::Neighbors {
        self.successors(block).iter().copied()
    }
}

impl<'a> IntoNeighborsDirected for &'a Cfg {
    type NeighborsDirected = Copied<slice::Iter<'a, Block>>;

    fn neighbors_directed(self, block: Block, direction: Direction) -> Self::NeighborsDirected {
        match direction {
            Direction::Outgoing => self.successors(block).iter().copied(),
            Direction::Incoming => self.predecessors(block).iter().copied(),
        }
    }
}

/// The blocks that a traversal has seen.
pub struct Visited(Vec<bool>);

impl VisitMap<Block> for Visited {
    fn visit(&mut self, block: Block) -> bool {
        !std::mem::replace(&mut self.0[block.index()], true)
    }

    fn is_visited(&self, block: &Block) -> bool {
        self.0[block.index()]
    }

    fn unvisit(&mut self, block: Block) -> bool {
        std::mem::take(&mut self.0[block.index()])
    }
}

impl Visitable for Cfg {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited(vec![false; self.block_count()])
    }

    fn reset_map(&self, map: &mut Visited) {
        *map = self.visit_map();
    }
}
