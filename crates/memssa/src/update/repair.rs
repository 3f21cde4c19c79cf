//! The one mechanism behind every edit.
//!
//! An edit keeps the accesses of each block chained to each other (`chain`) and notes which blocks
//! it has disturbed. Operands that cross blocks may then be wrong, or point at removed accesses,
//! until [`Repair::settle`] has decided which blocks are joins (`joins`) and carried the states of
//! memory to their users (`wire`).

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;

use super::support::Support;
use super::territory::Territories;
use crate::entity::Memo;
use crate::flow::{Changes, Edge, Rehung};
use crate::graph::{Graph, SpareSlots};
use crate::host::Block;

/// What the updater knows about a graph, and what it has yet to put right.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repair {
    is_ready: bool,
    rehung: Vec<(Block, Rehung)>,
    pub(super) territories: Territories,
    pub(super) support: Support,
    pub(super) spare: SpareSlots,
    /// Blocks whose phi has its operands in the order of their predecessors' numbers.
    pub(super) sorted: Memo<Block, ()>,
    /// Blocks that gained their first def, lost their last, or have a new immediate dominator.
    pub(super) disturbed: Vec<Block>,
    /// Blocks that may have become joins or ceased to be, deepest first.
    pub(super) undecided: BinaryHeap<(u32, Block)>,
    /// Blocks whose territory may see the wrong state.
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
    pub(super) fn prepare(&mut self, graph: &Graph) {
        if !core::mem::replace(&mut self.is_ready, true) {
            self.territories.read(graph);
            self.spare.reset(graph);
            self.sorted.clear();
        }
    }

    /// Repairs the dominators, and notes where the new edges and the new tree can make a difference.
    pub(super) fn follow_flow(&mut self, graph: &mut Graph, changes: &Changes) {
        if changes.is_empty() {
            return;
        }
        let mut rehung = core::mem::take(&mut self.rehung);
        graph.flow.dominators.repair(&graph.flow.graph, changes, &mut rehung);
        graph.flow.forget_derived();
        self.territories.flow_changed(graph);
        rehung.drain(..).for_each(|(block, how)| self.follow_block(graph, block, how));
        self.rehung = rehung;

        for &Edge { to, from } in &changes.added {
            self.empty_phi(graph, to);
            if graph.flow.dominators.is_reachable(from) && !self.territories.is_join(to) {
                let owner = self.territories.owner(graph, from);
                self.question_target(graph, owner, to);
            }
        }
        for &Edge { to, .. } in &changes.removed {
            self.lose_edge(graph, to);
        }
    }

    fn follow_block(&mut self, graph: &mut Graph, block: Block, how: Rehung) {
        match how {
            Rehung::Moved | Rehung::Reached => {
                self.question(graph, block);
                self.disturbed.push(block);
                self.stale.push(block);
            }
            Rehung::Lost => {
                self.territories.set_join(graph, block, false);
                self.remove_phi(graph, block);
            }
            Rehung::MergedInto(heir) => {
                let noted = self.disturbed.iter_mut().chain(&mut self.stale);
                noted.filter(|noted| **noted == block).for_each(|noted| *noted = heir);
            }
        }
        if matches!(how, Rehung::Reached | Rehung::Lost) {
            self.rechain(graph, block);
        }
        if how == Rehung::Lost {
            for edge in 0..graph.flow.graph.successors(block).len() {
                self.lose_edge(graph, graph.flow.graph.successors(block)[edge]);
            }
        }
    }

    fn lose_edge(&mut self, graph: &mut Graph, target: Block) {
        if graph.flow.dominators.is_reachable(target) && self.territories.is_join(target) {
            self.question(graph, target);
            self.empty_phi(graph, target);
        }
    }

    /// Brings the graph to what a fresh build would be.
    #[inline]
    pub(super) fn settle(&mut self, graph: &mut Graph) {
        if !(self.disturbed.is_empty() && self.undecided.is_empty()) {
            self.decide_joins(graph);
        }
        if !(self.stale.is_empty() && self.unentered.is_empty() && self.unfilled.is_empty()) {
            self.wire(graph);
        }
        if !self.orphans.is_empty() {
            self.prune(graph);
        }
    }
}
