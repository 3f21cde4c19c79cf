//! Working out afresh the part of the dominator tree that changed edges can affect.
//!
//! All of it lies under the nearest block that dominates their ends. Most subtrees there are
//! *sealed*: no changed edge touches their inside, and no edge leads from them to the rest. The
//! search takes each for a leaf, and what follows an edit in a long function is usually one.

use alloc::vec::Vec;

use super::{Dominators, Reparented, UNSEEN};
use crate::entity::{Memo, Run};
use crate::flow::{Changes, Edge, FlowGraph};
use crate::handles::Block;

/// The buffers of a redo.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    ends: Vec<Block>,
    pending: Vec<Block>,
    /// The blocks that the search goes on from. Their other children are sealed.
    open: Memo<Block, ()>,
    opened: Vec<Block>,
    dead: Vec<Block>,
    /// The old preorder of the insides of the sealed subtrees, with the size of each subtree.
    insides: Vec<(Block, u32)>,
}

impl Dominators {
    pub(super) fn redo(
        &mut self,
        graph: &FlowGraph,
        changes: &Changes,
        reparented: &mut Vec<(Block, Reparented)>,
    ) {
        let mut scope = core::mem::take(&mut self.scope);
        self.find_ends(graph, changes, &mut scope);
        if let Some(&end) = scope.ends.first() {
            let top = self.explore(graph, end, &mut scope);
            for block in scope.dead.drain(..) {
                self.unhang(block);
                reparented.push((block, Reparented::Lost));
            }
            self.search.find_semidominators(graph);
            self.hang(|block, old| {
                reparented.push((block, old.map_or(Reparented::Reached, |_| Reparented::Moved)))
            });
            if !reparented.is_empty() {
                self.lay_out_again(top, &mut scope);
            }
        }
        self.scope = scope;
    }

    /// Finds the reachable ends of the changed edges that can matter.
    fn find_ends(&self, graph: &FlowGraph, changes: &Changes, scope: &mut Scope) {
        let is_shortcut = |edge: &&Edge| {
            self.parent(edge.to).is_none_or(|above| !self.dominates(above, edge.from))
        };
        let is_forward = |edge: &&Edge| !self.dominates(edge.to, edge.from);
        let edges = changes
            .added
            .iter()
            .filter(is_shortcut)
            .chain(changes.removed.iter().filter(is_forward));
        let edges = edges.filter(|edge| self.is_reachable(edge.from));
        scope.pending.extend(edges.flat_map(|edge| [edge.to, edge.from]));
        scope.ends.clear();
        scope.open.clear();
        while let Some(block) = scope.pending.pop() {
            match (scope.open.mark(block), self.is_reachable(block)) {
                (false, _) => {}
                (true, true) => scope.ends.push(block),
                // An edge to an unreachable block makes all the edges behind it reachable.
                (true, false) => scope.pending.extend(graph.successors(block)),
            }
        }
    }

    /// Numbers the blocks that can be affected, finds those that are now unreachable, and gives
    /// their common dominator.
    fn explore(&mut self, graph: &FlowGraph, mut top: Block, scope: &mut Scope) -> Block {
        top = scope.ends.iter().fold(top, |top, &end| self.common_of_reachable(top, end));
        loop {
            self.open(graph, top, scope);
            let (subtrees, Run { start, end }) = (&self.subtrees, self.subtrees[top]);
            self.search.number(graph, top, |from, to| {
                (subtrees[from].is_empty() || scope.open.get(from).is_some())
                    && (subtrees[to].is_empty() || (start..end).contains(&subtrees[to].start))
            });
            scope.dead.clear();
            let children = scope.opened.iter().flat_map(|&block| self.children(block));
            for child in children.filter(|&child| self.search.numbers[child] == UNSEEN) {
                let is_open = scope.open.get(child).is_some();
                scope.dead.extend(if is_open {
                    &self.subtree(child)[..1]
                } else {
                    self.subtree(child)
                });
            }

            // The edges out of unreachable blocks count as removed, and may lead beyond the top.
            let exits = scope.dead.iter().flat_map(|&block| graph.successors(block));
            let exits = exits.filter(|&&next| self.is_reachable(next));
            let wider = exits.fold(top, |top, &next| self.common_of_reachable(top, next));
            if core::mem::replace(&mut top, wider) == wider {
                return top;
            }
        }
    }

    /// Opens the ends, and then whatever it takes to leave the other subtrees under `top` sealed.
    fn open(&self, graph: &FlowGraph, top: Block, scope: &mut Scope) {
        scope.open.clear();
        scope.opened.clear();
        scope.pending.extend(&scope.ends);
        while let Some(block) = scope.pending.pop() {
            if !self.is_reachable(block) || !scope.open.mark(block) {
                continue;
            }
            scope.opened.push(block);
            if block != top {
                scope.pending.extend(self.parent(block));
                scope.pending.extend(graph.predecessors(block));
            }
            for child in self.children(block) {
                let sources = graph.predecessors(child).iter();
                scope
                    .pending
                    .extend(sources.filter(|&&from| from != block && !self.dominates(child, from)));
            }
        }
    }

    /// Replaces the subtree of `top` in the preorder with the search and its sealed subtrees.
    fn lay_out_again(&mut self, top: Block, scope: &mut Scope) {
        let size = |subtree: Run| subtree.end - subtree.start;
        scope.insides.clear();
        for node in &mut self.search.nodes {
            let subtree = self.subtrees[node.block];
            node.least = 1;
            if size(subtree) > 1 && scope.open.get(node.block).is_none() {
                node.least = size(subtree);
                let inside = self.preorder[subtree.range()][1..].iter();
                scope.insides.extend(inside.map(|&block| (block, size(self.subtrees[block]))));
            }
        }
        let (old, new) = (self.subtrees[top], self.search.nodes.len() + scope.insides.len());
        if new != old.range().len() {
            self.shift(old.end, old.end, (new as u32).wrapping_sub(size(old)));
            self.preorder.splice(old.range(), core::iter::repeat_n(top, new));
        }
        self.lay_out(old.start);

        // A sealed subtree's inside comes straight after its root.
        let mut start = 0;
        for &(block, size) in &scope.insides {
            let parent = self.parent(block).expect("the root of a sealed subtree is above it");
            if self.search.numbers[parent] != UNSEEN {
                start = start_after(self.subtrees[parent], start);
            }
            self.subtrees[block] = Run { start, end: start + size };
            self.preorder[start as usize] = block;
            self.tree.attach(block, parent);
            start += 1;
        }
    }
}

/// The next free position under the root of `subtree`, given the last one's successor `next`.
fn start_after(subtree: Run, next: u32) -> u32 {
    if (subtree.start + 1..subtree.end).contains(&next) { next } else { subtree.start + 1 }
}
