//! The one object that a compiler keeps for a function.

use crate::graph::{Builder, Graph, Level, Placement, VerifyError};
use crate::host::Host;
use crate::update::{Batch, Repair};

/// Memory SSA for one function: the graph, and what the walker has learnt about it.
///
/// It borrows nothing. Each call takes the host, which must be the function that it was built from.
#[derive(Clone, Debug, Default)]
pub struct MemorySsa {
    pub(crate) graph: Graph,
    builder: Builder,
    pub(crate) cache: Cache,
    pub(crate) repair: Repair,
    pub(crate) batch: Batch,
}

/// What the walker has learnt.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cache;

impl Cache {
    pub fn clear(&mut self) {}
    pub fn removing(&mut self, _: &Graph, _: crate::Inst) {}
    pub fn inserted(&mut self, _: &impl Host, _: &Graph, _: crate::Inst) {}
    pub fn reordered(&mut self, _: &Graph, _: crate::Access, _: u64) {}
}

impl MemorySsa {
    /// Builds the graph of a function.
    #[must_use]
    pub fn new(host: &impl Host) -> Self {
        Self::with_placement(host, Placement::default())
    }

    /// Builds the graph with a choice of where phis stand.
    #[must_use]
    pub fn with_placement(host: &impl Host, placement: Placement) -> Self {
        let mut ssa = Self::default();
        ssa.graph.placement = placement;
        ssa.rebuild(host);
        ssa
    }

    /// Starts again with any function, keeping the buffers and the choice of placement.
    /// Handles from before mean nothing afterwards.
    pub fn rebuild(&mut self, host: &impl Host) {
        self.builder.build(&mut self.graph, host);
        self.repair.forget();
    }

    /// The defs, uses and phis.
    #[inline]
    #[must_use]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Checks that the graph is the one that `host` calls for.
    ///
    /// # Errors
    /// The first fault found.
    pub fn verify(&self, host: &impl Host, level: Level) -> Result<(), VerifyError> {
        self.graph.verify(host, level)
    }
}
