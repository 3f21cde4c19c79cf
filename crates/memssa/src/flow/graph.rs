//! Blocks and edges, in flat tables.

mod edit;

use alloc::vec::Vec;

pub(crate) use edit::{Changes, Edge};

use crate::entity::{Run, Table, prefetch};
use crate::handles::Block;

/// A flow graph. An edge that appears twice is listed twice.
#[derive(Clone, Debug, Default)]
pub struct FlowGraph {
    layout: Vec<Block>,
    edges: Table<Block, Edges>,
    pool: Vec<Block>,
    /// How much of the pool edits have left unused.
    waste: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Edges {
    successors: Run,
    predecessors: Run,
    is_present: bool,
}

impl FlowGraph {
    /// The graph over `blocks`, of which the first is the entry.
    ///
    /// # Panics
    /// If there is no block, or an edge leads to the entry.
    pub fn new<I: IntoIterator<Item = Block>>(
        blocks: impl IntoIterator<Item = Block>,
        successors: impl FnMut(Block) -> I,
    ) -> Self {
        let mut graph = Self::default();
        graph.rebuild(blocks, successors);
        graph
    }

    /// The same as [`new`](Self::new), keeping the buffers.
    pub fn rebuild<I: IntoIterator<Item = Block>>(
        &mut self,
        blocks: impl IntoIterator<Item = Block>,
        mut successors: impl FnMut(Block) -> I,
    ) {
        self.layout.clear();
        self.layout.extend(blocks);
        let highest = self.layout.iter().max().expect("a function has an entry block");
        self.edges.reset(highest.index() + 1, Edges::default());
        self.pool.clear();
        self.waste = 0;
        for &block in &self.layout {
            let start = self.pool.len();
            for target in successors(block) {
                self.pool.push(target);
                self.edges[target].predecessors.end += 1;
            }
            let edges = &mut self.edges[block];
            (edges.is_present, edges.successors) = (true, Run::new(start, self.pool.len()));
        }

        // A counting sort of the edges by target.
        let mut next = self.pool.len();
        for &block in &self.layout {
            let count = self.edges[block].predecessors.end as usize;
            self.edges[block].predecessors = Run::new(next, next);
            next += count;
        }
        self.pool.resize(next, self.layout[0]);
        for &block in &self.layout {
            for edge in self.edges[block].successors.range() {
                let run = &mut self.edges[self.pool[edge]].predecessors;
                self.pool[run.end as usize] = block;
                run.end += 1;
            }
        }
        assert!(self.predecessors(self.entry()).is_empty(), "an edge leads to the entry block");
    }

    /// The graph with every edge turned round, whose dominators are the post-dominators.
    ///
    /// Its entry is a new block, numbered [`bound`](Self::bound). That leads to each block without
    /// successors, and to the last block in layout order of each part that reaches none of those.
    #[must_use]
    pub fn reversed(&self) -> Self {
        let is_exit = |block: &Block| self.successors(*block).is_empty();
        let mut ends = Vec::new();
        let mut covered = Table::filled(self.bound(), false);
        let mut stack = Vec::new();
        for end in self.blocks().filter(is_exit).chain(self.blocks().rev()) {
            if !covered[end] {
                ends.push(end);
                stack.push(end);
            }
            while let Some(block) = stack.pop() {
                if !core::mem::replace(&mut covered[block], true) {
                    stack.extend(self.predecessors(block));
                }
            }
        }
        let exit = Block::new(self.bound());
        Self::new([exit].into_iter().chain(self.blocks()), |block| {
            if block == exit { &ends } else { self.predecessors(block) }.iter().copied()
        })
    }

    /// For each block by its number, whether a path leads from it to one of `targets`.
    #[must_use]
    pub fn leading_to(&self, targets: impl IntoIterator<Item = Block>) -> Vec<bool> {
        let (mut leads, mut stack) = (alloc::vec![false; self.bound()], Vec::from_iter(targets));
        while let Some(block) = stack.pop() {
            if !core::mem::replace(&mut leads[block.index()], true) {
                stack.extend(self.predecessors(block));
            }
        }
        leads
    }

    pub(crate) fn prefetch(&self) {
        prefetch(self.edges.as_slice());
        prefetch(&self.pool);
    }

    /// The block where the function starts.
    #[must_use]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The blocks in layout order. Those that an updater was told of come last.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.layout.iter().copied()
    }

    /// One more than the highest block number.
    #[must_use]
    pub fn bound(&self) -> usize {
        self.edges.len()
    }

    /// The target of each edge that leaves `block`.
    #[inline]
    #[must_use]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.targets(self.edges_from(block))
    }

    /// The edges that leave `block`, for [`targets`](Self::targets).
    #[inline]
    pub(super) fn edges_from(&self, block: Block) -> Run {
        self.edges[block].successors
    }

    #[inline]
    pub(super) fn targets(&self, edges: Run) -> &[Block] {
        &self.pool[edges.range()]
    }

    /// The source of each edge that enters `block`, unreachable ones included.
    #[inline]
    #[must_use]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.pool[self.edges[block].predecessors.range()]
    }
}
