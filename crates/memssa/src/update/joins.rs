//! Keeping the joins equal to the iterated dominance frontier of the blocks with defs.
//!
//! A block is in the frontier of the owner of one of its predecessors just if that owner is no
//! shallower than itself. So a block's standing rests on deeper blocks and on its siblings alone,
//! and deciding the deepest first needs no second thoughts. Siblings can feed each other in a ring,
//! as the entries of an irreducible cycle do; such a ring stands only if a def feeds it.

use alloc::vec::Vec;

use super::Repair;
use super::territory::{Territories, Walk};
use crate::graph::{Graph, Placement};
use crate::host::Block;

impl Repair {
    pub(super) fn decide_joins(&mut self, graph: &mut Graph) {
        let mut disturbed = core::mem::take(&mut self.disturbed);
        disturbed.retain(|&block| {
            graph.flow.dominators.is_reachable(block) && self.territories.fence(graph, block)
        });
        disturbed.drain(..).for_each(|block| self.question_frontier(graph, block));
        self.disturbed = disturbed;

        self.support.forget();
        while let Some((depth, block)) = self.undecided.pop() {
            while self.undecided.peek() == Some(&(depth, block)) {
                self.undecided.pop();
            }
            let territories = &mut self.territories;
            if self.support.holds(block, |join, ring| is_fed(graph, territories, join, ring)) {
                self.set_join(graph, block, true);
            } else {
                while let Some(fallen) = self.support.next_fallen() {
                    self.set_join(graph, fallen, false);
                }
            }
        }
        self.territories.lift_fences();
    }

    /// Has it decided whether a reachable `block` is a join.
    pub(super) fn question(&mut self, graph: &Graph, block: Block) {
        self.undecided.push((graph.flow.dominators.depth(block), block));
    }

    /// Questions the `target` of an edge that brings the state of `owner`, unless that bears out
    /// its standing. If a nearer owner turns up, it asks for itself.
    #[inline]
    pub(super) fn question_target(&mut self, graph: &Graph, owner: Option<Block>, target: Block) {
        let dominators = &graph.flow.dominators;
        let feeder = owner.filter(|&owner| dominators.depth(owner) >= dominators.depth(target));
        let is_borne_out = if self.territories.is_join(target) {
            feeder.is_some_and(|feeder| graph.has_def(feeder))
        } else {
            feeder.is_none()
        };
        if !is_borne_out {
            self.question(graph, target);
        }
    }

    fn set_join(&mut self, graph: &mut Graph, block: Block, join: bool) {
        if self.territories.is_join(block) == join {
            return;
        }
        self.territories.set_join(graph, block, join);
        if !join {
            self.remove_phi(graph, block);
        } else if graph.placement == Placement::Minimal {
            self.phi(graph, block);
        }
        if graph.has_def(block) {
            self.unentered.push(block);
        } else {
            self.stale.push(block);
            self.territories.fence(graph, block);
            self.question_frontier(graph, block);
        }
    }

    /// Questions the part of the frontier of `top` that its territory leads to. The owners below
    /// it answer for the rest.
    fn question_frontier(&mut self, graph: &Graph, top: Block) {
        let dominators = &graph.flow.dominators;
        let (depth, owner) = (dominators.depth(top), self.territories.owner(graph, top));
        // An owner goes through fences: it may be the answer to a question that one has had denied.
        let stops_at_fences = owner != Some(top);
        let (mut walk, mut found) = (Walk::below(graph, top), Some(top));
        while let Some(block) = found {
            let is_border = self.territories.is_owner(graph, block)
                || stops_at_fences && self.territories.is_fence(block);
            if block != top && is_border {
                walk.skip(graph, block);
            } else {
                for &next in graph.flow.graph.successors(block) {
                    if dominators.depth(next) <= depth {
                        self.question_target(graph, owner, next);
                    }
                }
            }
            found = self.territories.next_exit(graph, &mut walk, depth);
        }
    }
}

/// Whether a def or a deeper join has `block` in its frontier. If not, lists the siblings that do.
fn is_fed(
    graph: &Graph,
    territories: &mut Territories,
    block: Block,
    ring: &mut Vec<Block>,
) -> bool {
    let dominators = &graph.flow.dominators;
    let depth = dominators.depth(block);
    let sources = graph.flow.graph.predecessors(block);
    let first = sources.len().min(*territories.feeder(block) as usize);
    // The filter leaves out the immediate dominator and the unreachable.
    let edges = (first..sources.len()).chain(0..first);
    for edge in edges.filter(|&edge| dominators.depth(sources[edge]) >= depth) {
        match territories.owner(graph, sources[edge]) {
            Some(owner) if dominators.depth(owner) < depth => {}
            Some(owner) if dominators.depth(owner) > depth || graph.has_def(owner) => {
                *territories.feeder(block) = edge as u32;
                return true;
            }
            sibling => ring.extend(sibling),
        }
    }
    false
}
