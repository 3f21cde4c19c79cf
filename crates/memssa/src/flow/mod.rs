//! Flow-graph tools: dominators, frontiers, cycles and must-execute. They need no Memory SSA.

mod components;
mod cycles;
mod dominators;
mod forest;
mod frontier;
mod graph;
mod must_execute;
mod order;
mod regions;
#[cfg(test)]
mod tests;

use core::cell::OnceCell;

pub(crate) use components::{Components, Explore};
pub use cycles::{Cycle, Cycles};
pub use dominators::Dominators;
pub(crate) use dominators::Reparented;
pub use frontier::Frontier;
pub use graph::FlowGraph;
pub(crate) use graph::{Changes, Edge};
pub use must_execute::MustExecute;
pub use order::BlockOrder;
pub(crate) use regions::Regions;

use crate::handles::Block;

/// A function's flow graph, with its dominators and, once asked for, its cycles.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub(crate) graph: FlowGraph,
    pub(crate) dominators: Dominators,
    cycles: OnceCell<Cycles>,
    regions: OnceCell<Regions>,
}

impl Flow {
    /// Starts again with these blocks, of which the first is the entry, keeping the buffers.
    #[inline]
    pub(crate) fn rebuild_from<I: IntoIterator<Item = Block>>(
        &mut self,
        blocks: impl IntoIterator<Item = Block>,
        successors: impl FnMut(Block) -> I,
    ) {
        self.graph.rebuild(blocks, successors);
        self.dominators.rebuild(&self.graph);
        self.forget_derived();
    }

    /// Drops what was worked out from the edges and dominators.
    pub(crate) fn forget_derived(&mut self) {
        self.cycles.take();
        self.regions.take();
    }

    /// The blocks and edges.
    #[must_use]
    pub fn graph(&self) -> &FlowGraph {
        &self.graph
    }

    /// The dominator tree.
    #[must_use]
    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// Whether a path leads from the entry to every block.
    pub(crate) fn is_all_reachable(&self) -> bool {
        self.dominators.preorder().len() == self.graph.blocks().count()
    }

    /// The nest of cycles.
    pub fn cycles(&self) -> &Cycles {
        self.cycles.get_or_init(|| Cycles::new(&self.graph, &self.dominators))
    }

    pub(crate) fn regions(&self) -> &Regions {
        self.regions.get_or_init(|| Regions::new(self))
    }
}
