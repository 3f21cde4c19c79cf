//! Building the graph, with LLVM's numbers and operand order.

use alloc::vec::Vec;

use super::{Access, Graph, Kind, List};
use crate::entity::Table;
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
    /// The state of memory at the end of each block.
    states: Table<Block, Access>,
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
            for inst in host.instructions(block) {
                let kind = match host.role(inst) {
                    Some(Role::Def) => Kind::Def(inst),
                    Some(Role::Use) => Kind::Use(inst),
                    None => continue,
                };
                let access = graph.create(kind, block);
                graph.append(access, block);
                graph.reserve_operands(access, 1);
            }
        }
        for block in self.phi_blocks(graph) {
            let phi = graph.create_phi(block);
            graph.reserve_operands(phi, graph.flow.graph.predecessors(block).len());
        }
        self.rename(graph, host);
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

    fn rename(&mut self, graph: &mut Graph, host: &impl Host) {
        self.states.reset(graph.flow.graph.bound(), Access::LIVE_ON_ENTRY);
        for position in 0..graph.flow.dominators.preorder().len() {
            let block = graph.flow.dominators.preorder()[position];
            let above = graph.flow.dominators.parent(block);
            let mut state = above.map_or(Access::LIVE_ON_ENTRY, |above| self.states[above]);
            let mut cursor = graph.lists[block].first;
            while let Some(access) = cursor {
                let node = graph.nodes[access];
                if node.kind != Kind::Phi {
                    graph.push_operand(access, block, state);
                }
                if !matches!(node.kind, Kind::Use(_)) {
                    state = access;
                }
                cursor = node.next;
            }
            self.states[block] = state;
            Self::feed_successors(graph, block, state);
        }

        for block in host.blocks() {
            if !graph.flow.dominators.is_reachable(block) {
                for access in graph.accesses(block).collect::<Vec<_>>() {
                    graph.push_operand(access, block, Access::LIVE_ON_ENTRY);
                }
                Self::feed_successors(graph, block, Access::LIVE_ON_ENTRY);
            }
        }
    }

    #[inline]
    fn feed_successors(graph: &mut Graph, block: Block, state: Access) {
        for edge in 0..graph.flow.graph.successors(block).len() {
            if let Some(phi) = graph.lists[graph.flow.graph.successors(block)[edge]].phi {
                graph.push_operand(phi, block, state);
            }
        }
    }
}
