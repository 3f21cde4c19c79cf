//! Which block's state of memory holds where.
//!
//! A block *owns* a state if it has a def or is a *join*: a block of the iterated frontier, whether
//! or not pruning has left it a phi. The *territory* of a block is what it dominates, down to the
//! next owners. Each question here is a search along the dominator tree's preorder that jumps over
//! blocks with nothing to tell.

use alloc::vec::Vec;
use core::ops::Range;

use super::floors::Floors;
use crate::entity::Table;
use crate::flow::Frontier;
use crate::graph::{Graph, Placement};
use crate::host::Block;

#[derive(Clone, Debug, Default)]
pub(super) struct Territories {
    standings: Table<Block, Standing>,
    fences: Vec<Block>,
    /// Over the preorder backwards: how early the subtree of an owner ends.
    owners: Floors,
    /// The depth of the shallowest successor.
    exits: Floors,
    /// Zero where an access or a successor's phi takes a state.
    users: Floors,
}

#[derive(Clone, Copy, Debug, Default)]
struct Standing {
    join: bool,
    /// The block gets a walk of its own, so those from above may stop at it.
    fence: bool,
    /// The position among the predecessors of the last that was found to feed the join.
    feeder: u32,
}

/// The blocks that are left of a walk through a territory.
pub(super) struct Walk(Range<usize>);

impl Walk {
    /// All that `block` strictly dominates.
    pub fn below(graph: &Graph, block: Block) -> Self {
        let Range { start, end } = graph.flow.dominators.span(block);
        Self(start + 1..end)
    }

    /// Leaves out what the block that was just found dominates.
    pub fn skip(&mut self, graph: &Graph, block: Block) {
        self.0.start = graph.flow.dominators.span(block).end;
    }

    #[inline]
    fn next(
        &mut self,
        graph: &Graph,
        floors: &mut Floors,
        limit: u32,
        key: impl Fn(Block) -> u32,
    ) -> Option<Block> {
        let preorder = graph.flow.dominators.preorder();
        let found = floors.first(self.0.clone(), limit, |at| key(preorder[at]))?;
        self.0.start = found + 1;
        Some(preorder[found])
    }
}

impl Territories {
    /// Reads the joins off a graph that is in order.
    pub fn read(&mut self, graph: &Graph) {
        let edges = &graph.flow.graph;
        self.standings.reset(edges.bound(), Standing::default());
        match graph.placement {
            Placement::Minimal => {
                edges
                    .blocks()
                    .for_each(|block| self.standings[block].join = graph.phi(block).is_some());
            }
            Placement::Pruned => {
                let defining = edges.blocks().filter(|&block| graph.has_def(block));
                for &join in Frontier::default().iterated(edges, &graph.flow.dominators, defining) {
                    self.standings[join].join = true;
                }
            }
        }
        self.flow_changed(graph);
    }

    pub fn flow_changed(&mut self, graph: &Graph) {
        self.standings.grow_to(graph.flow.graph.bound(), Standing::default());
        for floors in [&mut self.owners, &mut self.exits, &mut self.users] {
            floors.reset(graph.flow.dominators.preorder().len());
        }
    }

    /// Takes note that a reachable `block` may have become an owner.
    pub fn note_owner(&mut self, graph: &Graph, block: Block) {
        let dominators = &graph.flow.dominators;
        self.owners.lower(dominators.preorder().len() - 1 - dominators.position(block));
        self.exits.lower(dominators.position(block));
        self.note_user(graph, block);
    }

    /// Takes note that `block` has a new access, or a successor with a new phi.
    #[inline]
    pub fn note_user(&mut self, graph: &Graph, block: Block) {
        self.users.lower(graph.flow.dominators.position(block));
    }

    #[inline]
    pub fn is_join(&self, block: Block) -> bool {
        self.standings[block].join
    }

    pub fn set_join(&mut self, graph: &Graph, block: Block, join: bool) {
        self.standings[block].join = join;
        if join {
            self.note_owner(graph, block);
        }
    }

    /// Where to start looking for an edge that feeds `join`, so that its defs can be removed one
    /// by one without a search over all the edges each time.
    #[inline]
    pub fn feeder(&mut self, join: Block) -> &mut u32 {
        &mut self.standings[join].feeder
    }

    #[inline]
    pub fn is_owner(&self, graph: &Graph, block: Block) -> bool {
        self.standings[block].join || graph.has_def(block)
    }

    #[inline]
    pub fn is_fence(&self, block: Block) -> bool {
        self.standings[block].fence
    }

    /// Makes a fence of a reachable `block`, and tells whether it was none.
    pub fn fence(&mut self, graph: &Graph, block: Block) -> bool {
        let is_new = !core::mem::replace(&mut self.standings[block].fence, true);
        if is_new {
            self.fences.push(block);
            self.exits.lower(graph.flow.dominators.position(block));
            self.note_user(graph, block);
        }
        is_new
    }

    pub fn lift_fences(&mut self) {
        self.fences.drain(..).for_each(|block| self.standings[block].fence = false);
    }

    /// The nearest owner among a reachable `block` and its dominators.
    #[inline]
    pub fn owner(&mut self, graph: &Graph, mut block: Block) -> Option<Block> {
        let dominators = &graph.flow.dominators;
        // It is nearly always close.
        for _ in 0..8 {
            if self.is_owner(graph, block) {
                return Some(block);
            }
            block = dominators.parent(block)?;
        }
        let (preorder, position) = (dominators.preorder(), dominators.position(block));
        let last = preorder.len() - 1;
        let key = |at: usize| {
            let block = preorder[last - at];
            let is_owner = self.standings[block].join || graph.has_def(block);
            if is_owner { !(dominators.span(block).end as u32) } else { u32::MAX }
        };
        let found = self.owners.first(last - position..last + 1, !(position as u32 + 1), key)?;
        Some(preorder[last - found])
    }

    /// The next owner, fence, or block with a successor that is no deeper than `depth`.
    #[inline]
    pub fn next_exit(&mut self, graph: &Graph, walk: &mut Walk, depth: u32) -> Option<Block> {
        walk.next(graph, &mut self.exits, depth, |block| {
            let Standing { join, fence, .. } = self.standings[block];
            if join || fence || graph.has_def(block) {
                return 0;
            }
            let successors = graph.flow.graph.successors(block).iter();
            successors.map(|&next| graph.flow.dominators.depth(next)).fold(u32::MAX, u32::min)
        })
    }

    /// The next owner, fence, or block with an access or a successor that has a phi.
    #[inline]
    pub fn next_user(&mut self, graph: &Graph, walk: &mut Walk) -> Option<Block> {
        walk.next(graph, &mut self.users, 0, |block| {
            let Standing { join, fence, .. } = self.standings[block];
            let has_phi = |&next: &Block| graph.phi(next).is_some();
            let is_user = graph.lists[block].first.is_some()
                || graph.flow.graph.successors(block).iter().any(has_phi);
            u32::from(!(join || fence || is_user))
        })
    }
}
