//! Taking defs and uses out of a block and putting them in.
//!
//! Within a reachable block every access stays chained to the def before it, and all that have
//! none share one operand. A repair does all of its detaching before any attaching.

use super::Repair;
use crate::graph::{Access, Graph, Kind, Slot};
use crate::handles::Block;

impl Repair {
    /// Takes a def or use out of its block. Its handle can be attached again.
    #[inline]
    pub(super) fn detach(&mut self, graph: &mut Graph, access: Access) {
        let (block, state) = (graph.block(access), graph.defining_access(access));
        if graph.is_def(access) {
            let is_reachable = graph.model.flow.dominators.is_reachable(block);
            if is_reachable {
                self.rebase(graph, graph.nodes[access].next, state);
            }
            if graph.lists[block].last_def == Some(access) {
                let is_local_def =
                    |&def: &Access| graph.is_def(def) && graph.nodes[def].block == Some(block);
                let earlier = if is_reachable {
                    Some(state).filter(is_local_def)
                } else {
                    let before = core::iter::successors(Some(access), |&at| graph.previous(at));
                    before.skip(1).find(is_local_def)
                };
                graph.lists[block].last_def = earlier.or(graph.phi(block));
                self.stale.push(block);
                if earlier.is_none() {
                    self.disturbed.push(block);
                }
            }
        }
        self.release_operands(graph, access);
        graph.unlist(access);
    }

    /// Chains in a def or use that has just been listed in its block.
    #[inline]
    pub(super) fn attach(&mut self, graph: &mut Graph, access: Access) {
        let (block, node) = (graph.block(access), graph.nodes[access]);
        debug_assert!(node.operands.is_empty(), "{access:?} is attached already");
        let is_reachable = graph.model.flow.dominators.is_reachable(block);
        let state = match node.previous.filter(|&previous| Some(previous) != graph.phi(block)) {
            _ if !is_reachable => Access::LIVE_ON_ENTRY,
            Some(previous) if graph.is_def(previous) => previous,
            previous => match previous.or(node.next) {
                Some(neighbour) => graph.defining_access(neighbour),
                None => {
                    self.unentered.push(block);
                    self.subtrees.note_user(graph, block);
                    Access::LIVE_ON_ENTRY
                }
            },
        };
        self.spare.reserve(graph, access, 1);
        graph.push_operand(access, block, state);
        if !graph.is_def(access) {
            return;
        }

        if is_reachable {
            self.rebase(graph, node.next, access);
        }
        if !graph.has_def(block) {
            self.disturbed.push(block);
            self.subtrees.note_defining(graph, block);
        }
        if graph.lists[block].last_def.is_none_or(|last| graph.nodes[last].order < node.order) {
            graph.lists[block].last_def = Some(access);
            self.stale.push(block);
        }
    }

    /// Points the accesses from `cursor` to the next def, inclusive, at `state`.
    #[inline]
    pub(super) fn rebase(&mut self, graph: &mut Graph, mut cursor: Option<Access>, state: Access) {
        while let Some(access) = cursor {
            let node = &graph.nodes[access];
            cursor = node.next.filter(|_| matches!(node.kind, Kind::Use(_)));
            self.relink(graph, Slot::new(node.operands.start as usize), state);
        }
    }

    /// Chains a block afresh that has become reachable or unreachable.
    pub(super) fn rechain(&mut self, graph: &mut Graph, block: Block) {
        let is_reachable = graph.model.flow.dominators.is_reachable(block);
        let (mut cursor, mut state) = (graph.first_after_phi(block), Access::LIVE_ON_ENTRY);
        while let Some(access) = cursor {
            self.relink(graph, Slot::new(graph.nodes[access].operands.start as usize), state);
            if is_reachable && graph.is_def(access) {
                state = access;
            }
            cursor = graph.next(access);
        }
    }
}
