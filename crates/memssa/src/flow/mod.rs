//! Flow-graph tools: dominators, frontiers and cycles. They need no Memory SSA.

mod components;
mod cycles;
mod dominators;
mod forest;
mod frontier;
mod graph;
mod regions;
#[cfg(test)]
mod tests;

use core::cell::OnceCell;

pub(crate) use components::{Components, Explore};
pub use cycles::{Cycle, Cycles};
pub use dominators::Dominators;
pub(crate) use dominators::Rehung;
pub use frontier::Frontier;
pub use graph::FlowGraph;
pub(crate) use graph::{Changes, Edge};
pub(crate) use regions::Regions;

use crate::host::Host;

/// A function's flow graph, with its dominators and, once asked for, its cycles.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub(crate) graph: FlowGraph,
    pub(crate) dominators: Dominators,
    cycles: OnceCell<Cycles>,
    regions: OnceCell<Regions>,
}

impl Flow {
    /// The flow of a host's function.
    #[must_use]
    pub fn new(host: &impl Host) -> Self {
        let mut flow = Self::default();
        flow.rebuild(host);
        flow
    }

    /// The same as [`new`](Self::new), keeping the buffers.
    pub fn rebuild(&mut self, host: &impl Host) {
        self.graph.rebuild(
            host.blocks(),
            #[inline(always)]
            |block| host.successors(block),
        );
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

    /// The nest of cycles.
    pub fn cycles(&self) -> &Cycles {
        self.cycles.get_or_init(|| Cycles::new(&self.graph, &self.dominators))
    }

    pub(crate) fn regions(&self) -> &Regions {
        self.regions.get_or_init(|| Regions::new(self))
    }
}
