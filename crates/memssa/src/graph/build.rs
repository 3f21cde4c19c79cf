//! Building the graph, with LLVM's numbers and operand order.

use alloc::vec::Vec;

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
            Self::list(graph, host, block);
        }
        for block in self.phi_blocks(graph) {
            let phi = graph.create_phi(block);
            graph.reserve_operands(phi, graph.flow.graph.predecessors(block).len());
        }
        self.rename(graph, host);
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
                let (kind, number) = match role {
                    Role::Use => (Kind::Use(inst), 0),
                    Role::Def => {
                        graph.numbered += 1;
                        list.last_def = Some(access);
                        (Kind::Def(inst), graph.numbered)
                    }
                };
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

    fn rename(&mut self, graph: &mut Graph, host: &impl Host) {
        self.states.reset(graph.flow.graph.bound(), Access::LIVE_ON_ENTRY);
        for position in 0..graph.flow.dominators.preorder().len() {
            let block = graph.flow.dominators.preorder()[position];
            let above = graph.flow.dominators.parent(block);
            let mut state = above.map_or(Access::LIVE_ON_ENTRY, |above| self.states[above]);
            let mut cursor = graph.lists[block].first;
            while let Some(access) = cursor {
                let Node { kind, next, operands, .. } = graph.nodes[access];
                if kind != Kind::Phi {
                    graph.link(Slot::new(operands.start as usize), state);
                }
                if !matches!(kind, Kind::Use(_)) {
                    state = access;
                }
                cursor = next;
            }
            self.states[block] = state;
            Self::feed_successors(graph, block, state);
        }

        for block in host.blocks() {
            if !graph.flow.dominators.is_reachable(block) {
                for access in graph.accesses(block).collect::<Vec<_>>() {
                    let slot = Slot::new(graph.nodes[access].operands.start as usize);
                    graph.link(slot, Access::LIVE_ON_ENTRY);
                }
                Self::feed_successors(graph, block, Access::LIVE_ON_ENTRY);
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
