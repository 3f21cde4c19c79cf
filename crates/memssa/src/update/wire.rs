//! Giving each user its reaching def, once the joins are known.
//!
//! The state at the end of a defining block holds in its whole reaching-def subtree, so only the
//! subtrees of changed blocks are visited. Under [`Placement::Pruned`] a join gets its phi when
//! something asks for its state, and loses it when no def or use depends on it.

use smallvec::SmallVec;

use super::Repair;
use super::subtrees::Walk;
use crate::graph::{Access, Graph, Kind, Placement, Slot};
use crate::handles::Block;

/// A phi with more operands than this is kept sorted, and searched by bisection.
const WIDE: usize = 16;

impl Repair {
    pub(super) fn wire(&mut self, graph: &mut Graph) {
        let mut stale = core::mem::take(&mut self.stale);
        stale.retain(|&block| {
            graph.model.flow.dominators.is_reachable(block)
                && self.subtrees.add_boundary(graph, block)
        });
        stale.drain(..).for_each(|block| self.wire_subtree(graph, block));
        self.stale = stale;
        self.subtrees.clear_boundaries();
        while let Some(block) = self.unentered.pop() {
            self.enter(graph, block, Self::state_above);
        }
        while let Some(block) = self.unfilled.pop() {
            self.fill_phi(graph, block);
        }
    }

    fn wire_subtree(&mut self, graph: &mut Graph, top: Block) {
        self.enter(graph, top, Self::state_above);
        let mut known = None;
        let mut state = |repair: &mut Self, graph: &mut Graph, _| {
            *known.get_or_insert_with(|| repair.state_after(graph, top))
        };
        self.leave(graph, top, &mut state);
        let mut walk = Walk::below(graph, top);
        while let Some(block) = self.subtrees.next_user(graph, &mut walk) {
            self.enter(graph, block, &mut state);
            if self.subtrees.is_defining(graph, block) || self.subtrees.is_boundary(block) {
                walk.skip(graph, block);
            } else {
                self.leave(graph, block, &mut state);
            }
        }
    }

    /// Gives the first accesses of `block` its phi, or else the state `above` it.
    #[inline]
    fn enter(
        &mut self,
        graph: &mut Graph,
        block: Block,
        above: impl FnOnce(&mut Self, &mut Graph, Block) -> Access,
    ) {
        let Some(first) = graph.first_after_phi(block) else { return };
        let is_join = self.subtrees.is_join(block);
        let state = if is_join { self.phi(graph, block) } else { above(self, graph, block) };
        if graph.defining_access(first) != state {
            self.rebase(graph, Some(first), state);
        }
    }

    /// Gives the `state` at the end of `block` to the phis of its successors.
    #[inline]
    fn leave(
        &mut self,
        graph: &mut Graph,
        block: Block,
        mut state: impl FnMut(&mut Self, &mut Graph, Block) -> Access,
    ) {
        for edge in 0..graph.model.flow.graph.successors(block).len() {
            let next = graph.model.flow.graph.successors(block)[edge];
            let Some(phi) = graph.phi(next) else { continue };
            let mut slots = graph.nodes[phi].operands.range();
            let is_wide = slots.len() > WIDE;
            if is_wide && self.sorted.get(next).is_none() {
                self.empty_phi(graph, next);
                continue;
            } else if is_wide {
                let operands = &graph.operands.as_slice()[slots.clone()];
                slots.start += operands.partition_point(|operand| operand.from < block);
            }
            for slot in slots.map(Slot::new) {
                if graph.operands[slot].from == block {
                    let state = state(self, graph, block);
                    // Repeats of an edge agree, so if one is right then all are.
                    if graph.operands[slot].def == state {
                        break;
                    }
                    self.relink(graph, slot, state);
                } else if is_wide {
                    break;
                }
            }
        }
    }

    fn state_above(&mut self, graph: &mut Graph, block: Block) -> Access {
        let above = graph.model.flow.dominators.parent(block);
        above.map_or(Access::LIVE_ON_ENTRY, |above| self.state_after(graph, above))
    }

    fn state_after(&mut self, graph: &mut Graph, block: Block) -> Access {
        if !graph.model.flow.dominators.is_reachable(block) {
            return Access::LIVE_ON_ENTRY;
        }
        match self.subtrees.defining_block(graph, block) {
            Some(defining) => {
                graph.lists[defining].last_def.unwrap_or_else(|| self.phi(graph, defining))
            }
            None => Access::LIVE_ON_ENTRY,
        }
    }

    /// The phi of a join, which is made if it is missing.
    #[inline]
    pub(super) fn phi(&mut self, graph: &mut Graph, join: Block) -> Access {
        graph.phi(join).unwrap_or_else(|| {
            self.unfilled.push(join);
            graph.create_phi(join)
        })
    }

    /// Has the operands of the phi of `block`, if it has one, worked out afresh.
    pub(super) fn empty_phi(&mut self, graph: &mut Graph, block: Block) {
        if let Some(phi) = graph.phi(block).filter(|&phi| !graph.nodes[phi].operands.is_empty()) {
            self.release_operands(graph, phi);
            self.unfilled.push(block);
        }
    }

    fn fill_phi(&mut self, graph: &mut Graph, block: Block) {
        let is_empty = |&phi: &Access| graph.nodes[phi].operands.is_empty();
        let Some(phi) = graph.phi(block).filter(is_empty) else { return };
        let mut sources =
            SmallVec::<[Block; WIDE]>::from(graph.model.flow.graph.predecessors(block));
        sources.sort_unstable();
        self.sorted.mark(block);
        self.spare.reserve(graph, phi, sources.len());
        for source in sources {
            let state = self.state_after(graph, source);
            graph.push_operand(phi, source, state);
            self.subtrees.note_user(graph, source);
        }
    }

    pub(super) fn remove_phi(&mut self, graph: &mut Graph, block: Block) {
        if let Some(phi) = graph.phi(block) {
            self.release_operands(graph, phi);
            graph.unlist(phi);
        }
    }

    /// Removes the phis on which no def or use depends any longer.
    pub(super) fn prune(&mut self, graph: &mut Graph) {
        self.dead_phis.forget();
        while let Some(orphan) = self.orphans.pop() {
            let is_needed = self.dead_phis.is_live(orphan, |block, phis| {
                let Some(phi) = graph.phi(block) else { return false };
                let real_user = graph.user_slots(phi).find(|&slot| {
                    let user = graph.operands[slot].user;
                    phis.push(graph.block(user));
                    graph.kind(user) != Kind::Phi
                });
                // At the front of the list, the next search finds it at once.
                if let Some(slot) = real_user {
                    graph.unlink(slot);
                    graph.link(slot, phi);
                }
                real_user.is_some()
            });
            while !is_needed && let Some(dead) = self.dead_phis.next_dead() {
                self.remove_phi(graph, dead);
            }
        }
    }

    /// Points an operand at another def.
    #[inline]
    pub(super) fn relink(&mut self, graph: &mut Graph, slot: Slot, def: Access) {
        self.unlink(graph, slot);
        graph.link(slot, def);
    }

    #[inline]
    fn unlink(&mut self, graph: &mut Graph, slot: Slot) {
        let def = graph.unlink(slot);
        if graph.placement == Placement::Pruned && graph.nodes[def].kind == Kind::Phi {
            self.orphans.extend(graph.nodes[def].block);
        }
    }

    #[inline]
    pub(super) fn release_operands(&mut self, graph: &mut Graph, user: Access) {
        graph.nodes[user].operands.range().for_each(|slot| self.unlink(graph, Slot::new(slot)));
        self.spare.release(graph, user);
    }
}
