//! Phi placement: keeping the joins equal to the iterated dominance frontier of the blocks with defs.
//!
//! A block is a join exactly if the defining block of one of its predecessors is at least as deep
//! in the dominator tree as itself. That depends only on deeper blocks and on siblings, so deciding
//! the deepest first decides each block once. Siblings can be in each other's frontiers, as the
//! entries of an irreducible cycle are. They are joins only if a def reaches one of them.

use alloc::vec::Vec;

use super::Repair;
use super::subtrees::{Subtrees, Walk};
use crate::graph::{Graph, Placement};
use crate::handles::Block;

impl Repair {
    pub(super) fn decide_joins(&mut self, graph: &mut Graph) {
        let mut disturbed = core::mem::take(&mut self.disturbed);
        disturbed.retain(|&block| {
            graph.model.flow.dominators.is_reachable(block)
                && self.subtrees.add_boundary(graph, block)
        });
        disturbed.drain(..).for_each(|block| self.enqueue_frontier(graph, block));
        self.disturbed = disturbed;

        self.dead_phis.forget();
        while let Some((depth, block)) = self.undecided.pop() {
            while self.undecided.peek() == Some(&(depth, block)) {
                self.undecided.pop();
            }
            let subtrees = &mut self.subtrees;
            if self
                .dead_phis
                .is_live(block, |join, siblings| is_in_frontier(graph, subtrees, join, siblings))
            {
                self.set_join(graph, block, true);
            } else {
                while let Some(dead) = self.dead_phis.next_dead() {
                    self.set_join(graph, dead, false);
                }
            }
        }
        self.subtrees.clear_boundaries();
    }

    /// Enqueues a reachable `block`, to decide whether it is a join.
    pub(super) fn enqueue(&mut self, graph: &Graph, block: Block) {
        self.undecided.push((graph.model.flow.dominators.depth(block), block));
    }

    /// Enqueues the `target` of an edge that brings the state of the block `defining`, unless that
    /// only confirms whether it is a join. A nearer defining block that appears later enqueues it itself.
    #[inline]
    pub(super) fn enqueue_target(&mut self, graph: &Graph, defining: Option<Block>, target: Block) {
        let dominators = &graph.model.flow.dominators;
        let witness =
            defining.filter(|&defining| dominators.depth(defining) >= dominators.depth(target));
        let is_confirmed = if self.subtrees.is_join(target) {
            witness.is_some_and(|witness| graph.has_def(witness))
        } else {
            witness.is_none()
        };
        if !is_confirmed {
            self.enqueue(graph, target);
        }
    }

    fn set_join(&mut self, graph: &mut Graph, block: Block, join: bool) {
        if self.subtrees.is_join(block) == join {
            return;
        }
        self.subtrees.set_join(graph, block, join);
        if !join {
            self.remove_phi(graph, block);
        } else if graph.placement == Placement::Minimal {
            self.phi(graph, block);
        }
        if graph.has_def(block) {
            self.unentered.push(block);
        } else {
            self.stale.push(block);
            self.subtrees.add_boundary(graph, block);
            self.enqueue_frontier(graph, block);
        }
    }

    /// Enqueues the part of the frontier of `top` that its reaching-def subtree leads to. The
    /// defining blocks below it account for the rest.
    fn enqueue_frontier(&mut self, graph: &Graph, top: Block) {
        let dominators = &graph.model.flow.dominators;
        let (depth, defining) = (dominators.depth(top), self.subtrees.defining_block(graph, top));
        // A walk from a boundary may have run before `top` became a defining block, so the walk of a
        // defining block goes on through boundaries.
        let stops_at_boundaries = defining != Some(top);
        let (mut walk, mut found) = (Walk::below(graph, top), Some(top));
        while let Some(block) = found {
            let is_border = self.subtrees.is_defining(graph, block)
                || stops_at_boundaries && self.subtrees.is_boundary(block);
            if block != top && is_border {
                walk.skip(graph, block);
            } else {
                for &next in graph.model.flow.graph.successors(block) {
                    if dominators.depth(next) <= depth {
                        self.enqueue_target(graph, defining, next);
                    }
                }
            }
            found = self.subtrees.next_exit(graph, &mut walk, depth);
        }
    }
}

/// Whether a def or a deeper join has `block` in its frontier. If not, lists the siblings that do.
fn is_in_frontier(
    graph: &Graph,
    subtrees: &mut Subtrees,
    block: Block,
    siblings: &mut Vec<Block>,
) -> bool {
    let dominators = &graph.model.flow.dominators;
    let depth = dominators.depth(block);
    let sources = graph.model.flow.graph.predecessors(block);
    let first = sources.len().min(*subtrees.witness(block) as usize);
    // The filter leaves out the immediate dominator and the unreachable.
    let edges = (first..sources.len()).chain(0..first);
    for edge in edges.filter(|&edge| dominators.depth(sources[edge]) >= depth) {
        match subtrees.defining_block(graph, sources[edge]) {
            Some(defining) if dominators.depth(defining) < depth => {}
            Some(defining) if dominators.depth(defining) > depth || graph.has_def(defining) => {
                *subtrees.witness(block) = edge as u32;
                return true;
            }
            sibling => siblings.extend(sibling),
        }
    }
    false
}
