//! Which def reaches which block.
//!
//! A *defining block* has a def or is a *join*: a block of the iterated dominance frontier, whether
//! or not pruning has left it a phi. The *reaching-def subtree* of a block is what it dominates, down
//! to the next defining blocks. One state of memory holds in all of it. Each query here is a search
//! along the dominator tree's preorder, in which a range-minimum tree skips the irrelevant blocks.

use alloc::vec::Vec;
use core::ops::Range;

use super::range_minimum::RangeMinimum;
use crate::entity::Table;
use crate::flow::Frontier;
use crate::graph::{Graph, Placement};
use crate::handles::Block;

#[derive(Clone, Debug, Default)]
pub(super) struct Subtrees {
    flags: Table<Block, Flags>,
    boundaries: Vec<Block>,
    /// Over the preorder backwards: how early the subtree of a defining block ends.
    defining: RangeMinimum,
    /// The depth of the shallowest successor.
    exits: RangeMinimum,
    /// Zero where an access or a successor's phi takes a state.
    users: RangeMinimum,
}

#[derive(Clone, Copy, Debug, Default)]
struct Flags {
    join: bool,
    /// The block gets a walk of its own, so those from above may stop at it.
    boundary: bool,
    /// The position of the predecessor that last showed the block to be a join.
    witness: u32,
}

/// The blocks that are left of a walk through a reaching-def subtree.
pub(super) struct Walk(Range<usize>);

impl Walk {
    /// All that `block` strictly dominates.
    pub fn below(graph: &Graph, block: Block) -> Self {
        let Range { start, end } = graph.model.flow.dominators.span(block);
        Self(start + 1..end)
    }

    /// Leaves out what the block that was just found dominates.
    pub fn skip(&mut self, graph: &Graph, block: Block) {
        self.0.start = graph.model.flow.dominators.span(block).end;
    }

    #[inline]
    fn next(
        &mut self,
        graph: &Graph,
        tree: &mut RangeMinimum,
        limit: u32,
        key: impl Fn(Block) -> u32,
    ) -> Option<Block> {
        let preorder = graph.model.flow.dominators.preorder();
        let found = tree.first(self.0.clone(), limit, |at| key(preorder[at]))?;
        self.0.start = found + 1;
        Some(preorder[found])
    }
}

impl Subtrees {
    /// Reads the joins from a graph that needs no repair.
    pub fn read(&mut self, graph: &Graph) {
        let edges = &graph.model.flow.graph;
        match graph.placement {
            Placement::Minimal => {
                self.flags.reset(edges.bound(), Flags::default());
                edges.blocks().for_each(|it| self.flags[it].join = graph.phi(it).is_some());
            }
            Placement::Pruned => self.find_joins(graph),
        }
        self.flow_changed(graph);
    }

    /// Works out the joins from the blocks that have defs. No search may have run since the flow changed.
    pub fn find_joins(&mut self, graph: &Graph) {
        let (edges, dominators) = (&graph.model.flow.graph, &graph.model.flow.dominators);
        self.flags.reset(edges.bound(), Flags::default());
        let defining = edges.blocks().filter(|&block| graph.has_def(block));
        for &join in Frontier::default().iterated(edges, dominators, defining) {
            self.flags[join].join = true;
        }
    }

    pub fn flow_changed(&mut self, graph: &Graph) {
        self.flags.grow_to(graph.model.flow.graph.bound(), Flags::default());
        for tree in [&mut self.defining, &mut self.exits, &mut self.users] {
            tree.reset(graph.model.flow.dominators.preorder().len());
        }
    }

    /// Takes note that a reachable `block` may have become a defining block.
    pub fn note_defining(&mut self, graph: &Graph, block: Block) {
        let dominators = &graph.model.flow.dominators;
        self.defining.lower(dominators.preorder().len() - 1 - dominators.position(block));
        self.exits.lower(dominators.position(block));
        self.note_user(graph, block);
    }

    /// Takes note that `block` has a new access, or a successor with a new phi.
    #[inline]
    pub fn note_user(&mut self, graph: &Graph, block: Block) {
        self.users.lower(graph.model.flow.dominators.position(block));
    }

    #[inline]
    pub fn is_join(&self, block: Block) -> bool {
        self.flags[block].join
    }

    pub fn set_join(&mut self, graph: &Graph, block: Block, join: bool) {
        self.flags[block].join = join;
        if join {
            self.note_defining(graph, block);
        }
    }

    /// Where to start looking for an edge that makes `join` a join, so that its defs can be removed one
    /// by one without a search over all the edges each time.
    #[inline]
    pub fn witness(&mut self, join: Block) -> &mut u32 {
        &mut self.flags[join].witness
    }

    #[inline]
    pub fn is_defining(&self, graph: &Graph, block: Block) -> bool {
        self.flags[block].join || graph.has_def(block)
    }

    #[inline]
    pub fn is_boundary(&self, block: Block) -> bool {
        self.flags[block].boundary
    }

    /// Makes a reachable `block` a walk boundary, and tells whether that is new.
    pub fn add_boundary(&mut self, graph: &Graph, block: Block) -> bool {
        let is_new = !core::mem::replace(&mut self.flags[block].boundary, true);
        if is_new {
            self.boundaries.push(block);
            self.exits.lower(graph.model.flow.dominators.position(block));
            self.note_user(graph, block);
        }
        is_new
    }

    pub fn clear_boundaries(&mut self) {
        self.boundaries.drain(..).for_each(|block| self.flags[block].boundary = false);
    }

    /// The nearest defining block among a reachable `block` and its dominators.
    #[inline]
    pub fn defining_block(&mut self, graph: &Graph, mut block: Block) -> Option<Block> {
        let dominators = &graph.model.flow.dominators;
        // It is nearly always close.
        for _ in 0..8 {
            if self.is_defining(graph, block) {
                return Some(block);
            }
            block = dominators.parent(block)?;
        }
        let (preorder, position) = (dominators.preorder(), dominators.position(block));
        let last = preorder.len() - 1;
        let key = |at: usize| {
            let block = preorder[last - at];
            let is_defining = self.flags[block].join || graph.has_def(block);
            if is_defining { !(dominators.span(block).end as u32) } else { u32::MAX }
        };
        let found = self.defining.first(last - position..last + 1, !(position as u32 + 1), key)?;
        Some(preorder[last - found])
    }

    /// The next defining block, boundary, or block with a successor that is no deeper than `depth`.
    #[inline]
    pub fn next_exit(&mut self, graph: &Graph, walk: &mut Walk, depth: u32) -> Option<Block> {
        walk.next(graph, &mut self.exits, depth, |block| {
            let Flags { join, boundary, .. } = self.flags[block];
            if join || boundary || graph.has_def(block) {
                return 0;
            }
            let successors = graph.model.flow.graph.successors(block).iter();
            successors.map(|&next| graph.model.flow.dominators.depth(next)).fold(u32::MAX, u32::min)
        })
    }

    /// The next defining block, boundary, or block with an access or a successor that has a phi.
    #[inline]
    pub fn next_user(&mut self, graph: &Graph, walk: &mut Walk) -> Option<Block> {
        walk.next(graph, &mut self.users, 0, |block| {
            let Flags { join, boundary, .. } = self.flags[block];
            let has_phi = |&next: &Block| graph.phi(next).is_some();
            let is_user = graph.lists[block].first.is_some()
                || graph.model.flow.graph.successors(block).iter().any(has_phi);
            u32::from(!(join || boundary || is_user))
        })
    }
}
