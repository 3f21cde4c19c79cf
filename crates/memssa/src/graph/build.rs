//! Building the graph, with LLVM's numbers and operand order.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use super::{Access, Graph, Kind, List, Node, Operand, Slot};
use crate::entity::{Run, Table};
use crate::flow::{Flow, Frontier};
use crate::handles::Block;
use crate::model::Role;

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
    sources: Vec<Block>,
}

impl Builder {
    /// Builds the graph of its model, which must be new.
    pub fn build(&mut self, graph: &mut Graph) {
        graph.nodes.clear();
        graph.operands.clear();
        graph.by_inst.clear();
        graph.lists.reset(graph.model.flow.graph.bound(), List::default());
        graph.numbered = 0;
        graph.create(Kind::LiveOnEntry, graph.model.flow.graph.entry());

        Self::list(graph);
        let (listed, first_phi) = (graph.operands.len(), graph.nodes.len());
        for block in self.phi_blocks(graph) {
            graph.create_phi(block);
        }
        self.rename(graph, listed);
        for phi in (first_phi..graph.nodes.len()).map(Access::new) {
            self.link_phi(graph, phi);
        }
    }

    /// Makes the defs and uses. Each has one operand, which `rename` links.
    fn list(graph: &mut Graph) {
        let Graph { model, nodes, operands, lists, by_inst, numbered, .. } = graph;
        for record in model.records() {
            let (data, block) = (&model[record], model.block(record));
            let Some(role) = data.role else { continue };
            let (access, slot, list) =
                (Access::new(nodes.len()), operands.len(), &mut lists[block]);
            let is_def = role == Role::Def;
            *numbered += u32::from(is_def);
            list.last_def = select_unpredictable(is_def, Some(access), list.last_def);
            list.first = list.first.or(Some(access));
            let previous = list.last.replace(access);
            nodes.as_mut_slice()[access.index() - 1].next = previous.and(Some(access));
            nodes.push(Node {
                kind: Kind::new(role, data.inst),
                record: Some(record),
                block: Some(block),
                number: select_unpredictable(is_def, *numbered, 0),
                order: model.orders[record],
                previous,
                next: None,
                operands: Run::new(slot, slot + 1),
                first_user: None,
            });
            operands.push(Operand {
                def: access,
                user: access,
                from: block,
                previous: None,
                next: None,
            });
            *by_inst.entry(data.inst) = Some(access);
        }
    }

    /// The blocks that need a phi, in the order of their numbers.
    pub fn phi_blocks(&mut self, graph: &Graph) -> Vec<Block> {
        let (edges, dominators) = (&graph.model.flow.graph, &graph.model.flow.dominators);
        if edges.bound() < 2 {
            return Vec::new();
        }
        let has_def = |&block: &Block| graph.has_def(block);
        let mut blocks =
            self.frontier.iterated(edges, dominators, edges.blocks().filter(has_def)).to_vec();
        if graph.placement == Placement::Pruned {
            let has_access = |&block: &Block| graph.lists[block].last != graph.lists[block].phi;
            let live = edges.leading_to(edges.blocks().filter(has_access));
            blocks.retain(|&block| live[block.index()]);
        }
        blocks
    }

    /// Links the defs and uses. Its loops are flat, since a branch for each block is hard to predict.
    fn rename(&mut self, graph: &mut Graph, listed: usize) {
        self.states.reset(graph.model.flow.graph.bound(), [Access::LIVE_ON_ENTRY; 2]);
        let preorder = graph.model.flow.dominators.preorder();
        for &block in preorder {
            let above = graph.model.flow.dominators.parent(block).unwrap_or(block);
            let start = graph.lists[block].phi.unwrap_or(self.states[above][1]);
            self.states[block] = [start, graph.lists[block].last_def.unwrap_or(start)];
        }
        let is_all_reachable = graph.model.flow.is_all_reachable();

        let (mut state, mut last_block) = (Access::LIVE_ON_ENTRY, None);
        for slot in (0..listed).map(Slot::new) {
            let Operand { user, from: block, .. } = graph.operands[slot];
            let start = self.states[block][0];
            state = select_unpredictable(last_block.replace(block) == Some(block), state, start);
            graph.link(slot, state);
            let goes_on = graph.is_def(user)
                & (is_all_reachable || graph.model.flow.dominators.is_reachable(block));
            state = select_unpredictable(goes_on, user, state);
        }
    }

    /// Gives `phi` its operands: the reachable predecessors in preorder, then the others.
    fn link_phi(&mut self, graph: &mut Graph, phi: Access) {
        let Flow { graph: edges, dominators, .. } = &graph.model.flow;
        self.sources.clear();
        self.sources.extend(edges.predecessors(graph.block(phi)));
        self.sources.sort_by_key(|&from| match dominators.is_reachable(from) {
            true => dominators.position(from),
            false => usize::MAX,
        });
        graph.reserve_operands(phi, self.sources.len());
        for &from in &self.sources {
            graph.push_operand(phi, from, self.states[from][1]);
        }
    }
}
