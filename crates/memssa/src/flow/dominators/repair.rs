//! Bringing the dominator tree in line with a changed graph.
//!
//! Splits and merges put one node in or take one out. Any other change is left to `redo`.

use alloc::vec::Vec;

use super::Dominators;
use crate::entity::Run;
use crate::flow::{Changes, Edge, FlowGraph};
use crate::handles::Block;

/// What a repair has done to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reparented {
    /// It has another immediate dominator.
    Moved,
    /// It has become reachable.
    Reached,
    /// It has become unreachable.
    Lost,
    /// It has become part of this block, which was its only predecessor.
    MergedInto(Block),
}

impl Dominators {
    /// Makes room for new blocks, which count as unreachable until the repair.
    pub(crate) fn grow(&mut self, graph: &FlowGraph) {
        self.tree.grow_to(graph.bound());
        self.subtrees.grow_to(graph.bound(), Run::default());
    }

    /// Catches up with `changes`, and lists the differences in `reparented`. A block that was merely
    /// put in between others is not listed, nor are the children that it or a merge takes over.
    pub(crate) fn repair(
        &mut self,
        graph: &FlowGraph,
        changes: &Changes,
        reparented: &mut Vec<(Block, Reparented)>,
    ) {
        let done = match (&changes.new_blocks[..], &changes.old_blocks[..]) {
            (&[new], []) => {
                self.split(graph, changes, new).or_else(|| self.reroute(graph, changes, new))
            }
            ([], &[old]) => self.merge(changes, old, reparented),
            _ => None,
        };
        if done.is_none() {
            self.redo(graph, changes, reparented);
        }
    }

    /// The case of a `new` block that has taken over all the edges out of its only predecessor.
    fn split(&mut self, graph: &FlowGraph, changes: &Changes, new: Block) -> Option<()> {
        let &[head] = graph.predecessors(new) else { return None };
        let handed_over = changes.added.iter().filter(|edge| edge.to != new);
        let fits = self.is_reachable(head)
            && graph.successors(head) == [new]
            && are_moved(changes.removed.iter(), head, handed_over, new);
        fits.then(|| {
            let Run { start, end } = self.subtrees[head];
            self.insert(new, head, Run { start: start + 1, end });
        })
    }

    /// The case of a `new` block that has taken over some edges into its only successor.
    fn reroute(&mut self, graph: &FlowGraph, changes: &Changes, new: Block) -> Option<()> {
        let &[target] = graph.successors(new) else { return None };
        let taken_over = changes.added.iter().filter(|edge| edge.from != new);
        let before = changes.removed.iter().map(|edge| (edge.from, edge.to == target));
        let is_same = taken_over.clone().all(|edge| edge.to == new)
            && before.eq(taken_over.map(|edge| (edge.from, true)));
        let sources = graph.predecessors(new).iter().copied().filter(|&b| self.is_reachable(b));
        let parent = sources.reduce(|a, b| self.common_of_reachable(a, b)).filter(|_| is_same)?;
        let bypasses = |&from: &Block| self.is_reachable(from) && !self.dominates(target, from);
        let below = if graph.predecessors(target).iter().any(bypasses) {
            Run::new(self.position(parent) + 1, self.position(parent) + 1)
        } else {
            self.subtrees[target]
        };
        self.insert(new, parent, below);
        Some(())
    }

    /// The case of an `old` block whose only predecessor has taken over all the edges out of it.
    fn merge(
        &mut self,
        changes: &Changes,
        old: Block,
        reparented: &mut Vec<(Block, Reparented)>,
    ) -> Option<()> {
        let head = self.parent(old)?;
        let others = changes.removed.iter().filter(|&&edge| edge != Edge { from: head, to: old });
        are_moved(others, old, changes.added.iter(), head).then(|| {
            let Run { start, end } = self.subtrees[old];
            self.unhang(old);
            reparented.push((old, Reparented::MergedInto(head)));
            self.preorder.remove(start as usize);
            self.shift(start + 1, start + 1, u32::MAX);
            self.reparent(Run { start, end: end - 1 }, old, head);
        })
    }

    /// Puts `new` between `parent` and those of its children whose subtrees make up `below`. If
    /// that is empty, it must start just after the parent.
    fn insert(&mut self, new: Block, parent: Block, below: Run) {
        self.shift(below.start, below.start + u32::from(!below.is_empty()), 1);
        self.preorder.insert(below.start as usize, new);
        self.subtrees[new] = Run { start: below.start, end: below.end + 1 };
        self.tree.attach(new, parent);
        self.reparent(Run { start: below.start + 1, end: below.end + 1 }, parent, new);
    }

    /// Gives the children of `old` among `positions` to `new`, and corrects the depths there.
    fn reparent(&mut self, positions: Run, old: Block, new: Block) {
        for &block in &self.preorder[positions.range()] {
            let parent = self.tree.parent(block).filter(|&parent| parent != old);
            self.tree.attach(block, parent.unwrap_or(new));
        }
    }

    pub(super) fn unhang(&mut self, block: Block) {
        self.tree.detach(block);
        self.subtrees[block] = Run::default();
    }

    /// Adds `by`, which may wrap, to the starts and ends of subtrees from the given ones on.
    pub(super) fn shift(&mut self, start: u32, end: u32, by: u32) {
        for run in self.subtrees.as_mut_slice() {
            run.start = run.start.wrapping_add(if run.start >= start { by } else { 0 });
            run.end = run.end.wrapping_add(if run.end >= end { by } else { 0 });
        }
    }

    pub(super) fn common_of_reachable(&self, first: Block, second: Block) -> Block {
        self.common(first, second).expect("the entry dominates both")
    }
}

/// Whether two sorted lists of edges are the same but that all of one leave `old`, and all of the
/// other `new`.
fn are_moved<'a>(
    before: impl Iterator<Item = &'a Edge>,
    old: Block,
    after: impl Iterator<Item = &'a Edge> + Clone,
    new: Block,
) -> bool {
    after.clone().all(|edge| edge.from == new)
        && before.copied().eq(after.map(|edge| Edge { from: old, ..*edge }))
}
