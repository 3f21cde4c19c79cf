//! Bringing the dominator tree in line with a changed graph.
//!
//! Splits and merges put one node in or take one out. Any other change is confined to the subtree
//! of the nearest block that dominates all that it touches, which is worked out afresh.

use alloc::vec::Vec;

use super::{Dominators, UNSEEN};
use crate::entity::Run;
use crate::flow::{Changes, Edge, FlowGraph};
use crate::host::Block;

/// A block with a new immediate dominator, or with none any longer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rehung {
    pub block: Block,
    pub was_reachable: bool,
}

impl Dominators {
    /// Makes room for new blocks, which count as unreachable until the repair.
    pub(crate) fn grow(&mut self, graph: &FlowGraph) {
        self.tree.grow_to(graph.bound());
        self.subtrees.grow_to(graph.bound(), Run::default());
    }

    /// Catches up with `changes`, and adds the blocks that they move in the tree to `rehung`.
    pub(crate) fn repair(
        &mut self,
        graph: &FlowGraph,
        changes: &Changes,
        rehung: &mut Vec<Rehung>,
    ) {
        let done = match (&changes.new_blocks[..], &changes.old_blocks[..]) {
            (&[new], []) => self
                .split(graph, changes, new, rehung)
                .or_else(|| self.reroute(graph, changes, new, rehung)),
            ([], &[old]) => self.merge(changes, old, rehung),
            _ => None,
        };
        if done.is_none()
            && let Some(top) = self.scope(graph, changes)
        {
            self.redo(graph, top, rehung);
        }
    }

    /// The case of a `new` block that has taken over all the edges out of its only predecessor.
    fn split(
        &mut self,
        graph: &FlowGraph,
        changes: &Changes,
        new: Block,
        rehung: &mut Vec<Rehung>,
    ) -> Option<()> {
        let &[head] = graph.predecessors(new) else { return None };
        let handed_over = changes.added.iter().filter(|edge| edge.to != new);
        let fits = self.is_reachable(head)
            && graph.successors(head) == [new]
            && are_moved(changes.removed.iter(), head, handed_over, new);
        fits.then(|| {
            let Run { start, end } = self.subtrees[head];
            self.insert(new, head, Run { start: start + 1, end }, rehung);
        })
    }

    /// The case of a `new` block that has taken over some edges into its only successor.
    fn reroute(
        &mut self,
        graph: &FlowGraph,
        changes: &Changes,
        new: Block,
        rehung: &mut Vec<Rehung>,
    ) -> Option<()> {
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
        self.insert(new, parent, below, rehung);
        Some(())
    }

    /// The case of an `old` block whose only predecessor has taken over all the edges out of it.
    fn merge(&mut self, changes: &Changes, old: Block, rehung: &mut Vec<Rehung>) -> Option<()> {
        let head = self.parent(old)?;
        let others = changes.removed.iter().filter(|&&edge| edge != Edge { from: head, to: old });
        are_moved(others, old, changes.added.iter(), head).then(|| {
            let Run { start, end } = self.subtrees[old];
            self.unhang(old, rehung);
            self.preorder.remove(start as usize);
            self.shift(start + 1, start + 1, u32::MAX);
            self.rehang(Run { start, end: end - 1 }, old, head, rehung);
        })
    }

    /// Puts `new` between `parent` and those of its children whose subtrees make up `below`. If
    /// that is empty, it must start just after the parent.
    fn insert(&mut self, new: Block, parent: Block, below: Run, rehung: &mut Vec<Rehung>) {
        self.shift(below.start, below.start + u32::from(!below.is_empty()), 1);
        self.preorder.insert(below.start as usize, new);
        self.subtrees[new] = Run { start: below.start, end: below.end + 1 };
        self.tree.attach(new, parent);
        rehung.push(Rehung { block: new, was_reachable: false });
        self.rehang(Run { start: below.start + 1, end: below.end + 1 }, parent, new, rehung);
    }

    /// Gives the children of `old` among `positions` to `new`, and corrects the depths there.
    fn rehang(&mut self, positions: Run, old: Block, new: Block, rehung: &mut Vec<Rehung>) {
        for &block in &self.preorder[positions.range()] {
            let parent = self.tree.parent(block).filter(|&parent| parent != old);
            if parent.is_none() {
                rehung.push(Rehung { block, was_reachable: true });
            }
            self.tree.attach(block, parent.unwrap_or(new));
        }
    }

    fn unhang(&mut self, block: Block, rehung: &mut Vec<Rehung>) {
        self.tree.detach(block);
        self.subtrees[block] = Run::default();
        rehung.push(Rehung { block, was_reachable: true });
    }

    /// Adds `by`, which may wrap, to the starts and ends of subtrees from the given ones on.
    fn shift(&mut self, start: u32, end: u32, by: u32) {
        for run in self.subtrees.as_mut_slice() {
            run.start = run.start.wrapping_add(if run.start >= start { by } else { 0 });
            run.end = run.end.wrapping_add(if run.end >= end { by } else { 0 });
        }
    }

    fn common_of_reachable(&self, first: Block, second: Block) -> Block {
        self.common(first, second).expect("the entry dominates both")
    }

    /// The nearest block that dominates both ends of every changed edge that can matter.
    fn scope(&mut self, graph: &FlowGraph, changes: &Changes) -> Option<Block> {
        let is_shortcut = |edge: &&Edge| {
            self.parent(edge.to).is_none_or(|above| !self.dominates(above, edge.from))
        };
        let is_cut = |edge: &&Edge| !self.dominates(edge.to, edge.from);
        let edges =
            changes.added.iter().filter(is_shortcut).chain(changes.removed.iter().filter(is_cut));
        let edges = edges.filter(|edge| self.is_reachable(edge.from));
        let mut ends: Vec<_> = edges.flat_map(|edge| [edge.to, edge.from]).collect();
        let mut top = *ends.last()?;

        // An edge to an unreachable block brings to life all the edges behind it.
        self.search.numbers.reset(graph.bound(), UNSEEN);
        while let Some(block) = ends.pop() {
            if self.is_reachable(block) {
                top = self.common_of_reachable(top, block);
            } else if core::mem::replace(&mut self.search.numbers[block], 0) == UNSEEN {
                ends.extend(graph.successors(block));
            }
        }
        Some(top)
    }

    /// Works out the subtree of `top` afresh, or a larger one if blocks die that led out of it.
    fn redo(&mut self, graph: &FlowGraph, mut top: Block, rehung: &mut Vec<Rehung>) {
        let dead = loop {
            let Run { start, end } = self.subtrees[top];
            let may_enter = |block| {
                let subtree = self.subtrees[block];
                subtree.is_empty() || (start..end).contains(&subtree.start)
            };
            self.search.number(graph, top, may_enter);
            let inside = self.subtree(top).iter().copied();
            let dead: Vec<_> =
                inside.filter(|&block| self.search.numbers[block] == UNSEEN).collect();
            let exits = dead.iter().flat_map(|&block| graph.successors(block));
            let exits = exits.filter(|&&next| self.is_reachable(next));
            let wider = exits.fold(top, |top, &next| self.common_of_reachable(top, next));
            if core::mem::replace(&mut top, wider) == wider {
                break dead;
            }
        };
        dead.into_iter().for_each(|block| self.unhang(block, rehung));

        self.search.find_semidominators(graph);
        self.hang(|block, old| rehung.push(Rehung { block, was_reachable: old.is_some() }));
        let (old, size) = (self.subtrees[top], self.search.nodes.len());
        let growth = (size as u32).wrapping_sub(old.end - old.start);
        if growth != 0 {
            self.shift(old.end, old.end, growth);
            self.preorder.splice(old.range(), core::iter::repeat_n(top, size));
        }
        self.lay_out(old.start);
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
