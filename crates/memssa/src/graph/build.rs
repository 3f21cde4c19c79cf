//! Building the graph, with LLVM's numbers and operand order.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use super::links::ORDER_GAP;
use super::{Access, Graph, Kind, List, Node, Operand, Slot};
use crate::entity::{Run, Table};
use crate::flow::Frontier;
use crate::host::{Block, Host, Role};

/// Where phis stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// On the iterated dominance frontier of the blocks with defs, as in LLVM.
    #[default]
    Minimal,
    /// On that part of it from which an access can follow.
    Pruned,
}

/// The builder's buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Builder {
    frontier: Frontier,
    /// The state of memory at the start and at the end of each block.
    states: Table<Block, [Access; 2]>,
}

impl Builder {
    pub fn build(&mut self, graph: &mut Graph, host: &impl Host) {
        graph.flow.rebuild(host);
        graph.nodes.clear();
        graph.operands.clear();
        graph.by_inst.clear();
        graph.lists.reset(graph.flow.graph.bound(), List::default());
        graph.numbered = 0;
        graph.create(Kind::LiveOnEntry, graph.flow.graph.entry());

        for block in host.blocks() {
            Self::list(graph, host, block);
        }
        let listed = graph.operands.len();
        for block in self.phi_blocks(graph) {
            let phi = graph.create_phi(block);
            graph.reserve_operands(phi, graph.flow.graph.predecessors(block).len());
        }
        self.rename(graph, host, listed);
    }

    /// Makes the defs and uses of `block`. Each has one operand, which `rename` links.
    #[inline]
    fn list(graph: &mut Graph, host: &impl Host, block: Block) {
        let (mut list, mut order) = (List::default(), 0);
        host.each_access(
            block,
            #[inline(always)]
            |inst, role| {
                let (access, slot) = (Access::new(graph.nodes.len()), graph.operands.len());
                let is_def = role == Role::Def;
                graph.numbered += u32::from(is_def);
                list.last_def = select_unpredictable(is_def, Some(access), list.last_def);
                let kind = select_unpredictable(is_def, Kind::Def(inst), Kind::Use(inst));
                let number = select_unpredictable(is_def, graph.numbered, 0);
                order += ORDER_GAP;
                graph.nodes.push(Node {
                    kind,
                    block: Some(block),
                    number,
                    order,
                    previous: list.last.replace(access),
                    next: Some(Access::new(access.index() + 1)),
                    operands: Run::new(slot, slot + 1),
                    first_user: None,
                });
                graph.operands.push(Operand {
                    def: access,
                    user: access,
                    from: block,
                    previous: None,
                    next: None,
                });
                *graph.by_inst.entry(inst) = Some(access);
                list.first = list.first.or(Some(access));
            },
        );
        if let Some(last) = list.last {
            graph.nodes[last].next = None;
            graph.lists[block] = list;
        }
    }

    /// The blocks that need a phi, in the order of their numbers.
    pub fn phi_blocks(&mut self, graph: &Graph) -> Vec<Block> {
        let (edges, dominators) = (&graph.flow.graph, &graph.flow.dominators);
        if edges.bound() < 2 {
            return Vec::new();
        }
        let has_def = |&block: &Block| graph.has_def(block);
        let mut blocks =
            self.frontier.iterated(edges, dominators, edges.blocks().filter(has_def)).to_vec();
        if graph.placement == Placement::Pruned {
            let has_access = |&block: &Block| graph.lists[block].last != graph.lists[block].phi;
            let mut stack: Vec<_> = edges.blocks().filter(has_access).collect();
            let mut live = Table::filled(edges.bound(), false);
            while let Some(block) = stack.pop() {
                if !core::mem::replace(&mut live[block], true) {
                    stack.extend(edges.predecessors(block));
                }
            }
            blocks.retain(|&block| live[block]);
        }
        blocks
    }

    /// Links the operands. Its loops are flat, since a branch for each block is hard to predict.
    fn rename(&mut self, graph: &mut Graph, host: &impl Host, listed: usize) {
        self.states.reset(graph.flow.graph.bound(), [Access::LIVE_ON_ENTRY; 2]);
        let preorder = graph.flow.dominators.preorder();
        for &block in preorder {
            let above = graph.flow.dominators.parent(block).unwrap_or(block);
            let start = graph.lists[block].phi.unwrap_or(self.states[above][1]);
            self.states[block] = [start, graph.lists[block].last_def.unwrap_or(start)];
        }
        let is_all_reachable = preorder.len() == graph.flow.graph.blocks().count();

        let (mut state, mut last_block) = (Access::LIVE_ON_ENTRY, None);
        for slot in (0..listed).map(Slot::new) {
            let Operand { user, from: block, .. } = graph.operands[slot];
            let start = self.states[block][0];
            state = select_unpredictable(last_block.replace(block) == Some(block), state, start);
            graph.link(slot, state);
            let goes_on = graph.is_def(user)
                & (is_all_reachable || graph.flow.dominators.is_reachable(block));
            state = select_unpredictable(goes_on, user, state);
        }

        for position in 0..graph.flow.dominators.preorder().len() {
            let block = graph.flow.dominators.preorder()[position];
            Self::feed_successors(graph, block, self.states[block][1]);
        }
        if !is_all_reachable {
            for block in host.blocks() {
                if !graph.flow.dominators.is_reachable(block) {
                    Self::feed_successors(graph, block, Access::LIVE_ON_ENTRY);
                }
            }
        }
    }

    #[inline(always)]
    fn feed_successors(graph: &mut Graph, block: Block, state: Access) {
        for edge in 0..graph.flow.graph.successors(block).len() {
            if let Some(phi) = graph.lists[graph.flow.graph.successors(block)[edge]].phi {
                graph.push_operand(phi, block, state);
            }
        }
    }
}
