//! The one repair that follows every edit.
//!
//! An edit keeps the accesses of each block chained to each other (`chain`) and notes which blocks
//! it has changed. Operands that cross blocks may then be wrong, or point at removed accesses,
//! until [`Repair::finish`] has decided which blocks need phis (`joins`) and given each user its
//! reaching def (`wire`). If a large share of the edges has changed, it is quicker to work out the
//! dominators and the joins from scratch. Accesses keep their handles either way.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;

use super::dead_phis::DeadPhis;
use super::neighbours::Gap;
use super::subtrees::Subtrees;
use crate::entity::Memo;
use crate::flow::{Changes, Edge, Reparented};
use crate::graph::{Graph, Placement, SpareSlots};
use crate::handles::Block;

/// The repair starts from scratch if more edges than this have changed, and more than one for every
/// `BLOCKS_PER_EDGE` blocks.
const FEW_EDGES: usize = if cfg!(test) { 8 } else { 16 };
const BLOCKS_PER_EDGE: usize = 4;

/// What the updater knows about a graph, and the work lists of the repair.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repair {
    is_ready: bool,
    /// The dominators have been rebuilt, so any block may be a join and any operand may be wrong.
    is_from_scratch: bool,
    reparented: Vec<(Block, Reparented)>,
    pub(super) subtrees: Subtrees,
    pub(super) dead_phis: DeadPhis,
    pub(super) gap: Gap,
    pub(super) spare: SpareSlots,
    /// Blocks whose phi has its operands in the order of their predecessors' numbers.
    pub(super) sorted: Memo<Block, ()>,
    /// Blocks that gained their first def, lost their last, or have a new immediate dominator.
    pub(super) disturbed: Vec<Block>,
    /// Blocks that may have become joins or ceased to be, deepest first.
    pub(super) undecided: BinaryHeap<(u32, Block)>,
    /// Blocks whose reaching-def subtree may have wrong operands.
    pub(super) stale: Vec<Block>,
    /// Blocks whose first accesses have yet to be given a state.
    pub(super) unentered: Vec<Block>,
    /// Blocks whose phi has no operands yet.
    pub(super) unfilled: Vec<Block>,
    /// Under pruning, blocks whose phi has lost a user.
    pub(super) orphans: Vec<Block>,
}

impl Repair {
    /// Takes note that the graph has been built afresh.
    pub(crate) fn forget(&mut self) {
        self.is_ready = false;
    }

    /// Catches up with a fresh graph, so that functions which nobody edits pay nothing.
    #[inline]
    pub(crate) fn prepare(&mut self, graph: &Graph) {
        if !core::mem::replace(&mut self.is_ready, true) {
            self.subtrees.read(graph);
            self.spare.reset(graph);
            self.sorted.clear();
            self.gap.clear();
        }
    }

    /// Repairs the dominators, and notes where the new edges and the new tree can make a difference.
    pub(super) fn follow_flow(&mut self, graph: &mut Graph, changes: &Changes) {
        if changes.is_empty() {
            return;
        }
        let most = FEW_EDGES.max(graph.model.flow.graph.bound() / BLOCKS_PER_EDGE);
        if changes.added.len() + changes.removed.len() > most {
            return self.rebuild_dominators(graph);
        }
        let mut reparented = core::mem::take(&mut self.reparented);
        graph.model.flow.dominators.repair(&graph.model.flow.graph, changes, &mut reparented);
        graph.model.flow.forget_derived();
        self.subtrees.flow_changed(graph);
        reparented.drain(..).for_each(|(block, how)| self.follow_block(graph, block, how));
        self.reparented = reparented;

        for &Edge { to, from } in &changes.added {
            self.empty_phi(graph, to);
            if graph.model.flow.dominators.is_reachable(from) && !self.subtrees.is_join(to) {
                let defining = self.subtrees.defining_block(graph, from);
                self.enqueue_target(graph, defining, to);
            }
        }
        for &Edge { to, .. } in &changes.removed {
            self.lose_edge(graph, to);
        }
    }

    fn rebuild_dominators(&mut self, graph: &mut Graph) {
        let flow = &mut graph.model.flow;
        let blocks = flow.graph.blocks().map(|block| (block, flow.dominators.is_reachable(block)));
        let blocks = Vec::from_iter(blocks);
        flow.dominators.rebuild(&flow.graph);
        flow.forget_derived();
        self.subtrees.flow_changed(graph);
        for (block, was_reachable) in blocks {
            if graph.model.flow.dominators.is_reachable(block) != was_reachable {
                self.rechain(graph, block);
            }
        }
        self.is_from_scratch = true;
    }

    /// Places all phis afresh, and leaves every operand that crosses blocks to `wire`.
    fn rebuild_joins(&mut self, graph: &mut Graph) {
        self.subtrees.find_joins(graph);
        for block in (0..graph.model.flow.graph.bound()).map(Block::new) {
            if !self.subtrees.is_join(block) {
                self.remove_phi(graph, block);
            } else if graph.phi(block).is_some() {
                self.empty_phi(graph, block);
            } else if graph.placement == Placement::Minimal {
                self.phi(graph, block);
            }
        }
        self.disturbed.clear();
        self.stale.clear();
        self.unentered.clear();
        self.unentered.extend(graph.model.flow.dominators.preorder());
    }

    fn follow_block(&mut self, graph: &mut Graph, block: Block, how: Reparented) {
        match how {
            Reparented::Moved | Reparented::Reached => {
                self.enqueue(graph, block);
                self.disturbed.push(block);
                self.stale.push(block);
            }
            Reparented::Lost => {
                self.subtrees.set_join(graph, block, false);
                self.remove_phi(graph, block);
            }
            Reparented::MergedInto(into) => {
                let noted = self.disturbed.iter_mut().chain(&mut self.stale);
                noted.filter(|noted| **noted == block).for_each(|noted| *noted = into);
            }
        }
        if matches!(how, Reparented::Reached | Reparented::Lost) {
            self.rechain(graph, block);
        }
        if how == Reparented::Lost {
            for edge in 0..graph.model.flow.graph.successors(block).len() {
                self.lose_edge(graph, graph.model.flow.graph.successors(block)[edge]);
            }
        }
    }

    fn lose_edge(&mut self, graph: &mut Graph, target: Block) {
        if graph.model.flow.dominators.is_reachable(target) && self.subtrees.is_join(target) {
            self.enqueue(graph, target);
            self.empty_phi(graph, target);
        }
    }

    /// Brings the graph to what a fresh build would be.
    #[inline]
    pub(super) fn finish(&mut self, graph: &mut Graph) {
        if core::mem::take(&mut self.is_from_scratch) {
            self.rebuild_joins(graph);
        } else if !(self.disturbed.is_empty() && self.undecided.is_empty()) {
            self.decide_joins(graph);
        }
        if !(self.stale.is_empty() && self.unentered.is_empty() && self.unfilled.is_empty()) {
            self.wire(graph);
        }
        if !self.orphans.is_empty() {
            self.prune(graph);
        }
        debug_assert!(
            self.undecided.is_empty() && self.stale.is_empty() && self.unfilled.is_empty()
        );
    }
}
