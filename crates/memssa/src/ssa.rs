//! The one object that a compiler keeps for a function.

use crate::check::verify_description;
use crate::graph::{Builder, Graph, Kind, Level, Placement, VerifyError};
use crate::ipa::Description;
use crate::model::{Detail, Host};
use crate::update::{Batch, Repair, Updater};
use crate::walk::{Cache, CachingWalker, Context, Counters, Effort, Walker};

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
        self.graph.model.rebuild(host);
        self.build();
    }

    /// The same from what summarising the function has found. It must not have changed since.
    pub fn rebuild_from(&mut self, host: &impl Host, description: Description) {
        let detail = core::mem::replace(&mut self.graph.model, description.model).detail;
        self.graph.model.prefetch();
        self.graph.model.number_accesses();
        self.build();
        self.cache.aliases.restore(description.addresses, host);
        self.set_detail(detail);
    }

    fn build(&mut self) {
        self.builder.build(&mut self.graph);
        self.repair.forget();
        self.cache.clear();
        self.cache.counters = Counters::default();
    }

    /// Sets how much the host is asked about each instruction, here and after any
    /// [`rebuild`](Self::rebuild). Passes ask for [`Detail::Full`] themselves, so setting it
    /// beforehand only saves describing the function twice.
    pub fn set_detail(&mut self, detail: Detail) {
        if core::mem::replace(&mut self.graph.model.detail, detail) != detail {
            self.cache.clear();
            self.graph.model.is_stale = true;
        }
    }

    /// The defs, uses and phis.
    #[inline]
    #[must_use]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The walker, which keeps its answers here until an edit outdates them.
    #[inline]
    pub fn walker<'a, H: Host>(&'a mut self, host: &'a H) -> CachingWalker<'a, H> {
        if self.graph.model.is_stale {
            self.graph.model.refresh(host);
        }
        CachingWalker { cx: Context::new(host, &self.graph), cache: &mut self.cache }
    }

    /// The way to report edits. `host` is the function as it is after them.
    #[inline]
    pub fn updater<'a, H: Host>(&'a mut self, host: &'a H) -> Updater<'a, H> {
        let Self { graph, cache, repair, batch, .. } = self;
        if cache.aliases.is_restored {
            cache.clear();
        }
        repair.prepare(graph);
        Updater { host, graph, cache, repair, batch }
    }

    /// Works out the clobber of every use now, so that the walker has them in its cache.
    pub fn optimize_uses(&mut self, host: &impl Host) {
        let mut walker = self.walker(host);
        let graph = walker.graph();
        for access in graph.all().filter(|&access| matches!(graph.kind(access), Kind::Use(_))) {
            walker.clobber(access);
        }
    }

    /// How much the walker has been asked since the graph was built.
    #[must_use]
    pub fn counters(&self) -> Counters {
        self.cache.counters
    }

    /// Checks that the graph is the one that `host` calls for. At [`Level::Thorough`] it also checks
    /// that the description does not contradict itself, and that no edit has gone unreported.
    ///
    /// # Errors
    /// The first fault found.
    pub fn verify(&self, host: &impl Host, level: Level) -> Result<(), VerifyError> {
        self.graph.verify(host, level)?;
        if level == Level::Cheap {
            return Ok(());
        }
        verify_description(host, &self.graph.model)?;
        // Answers from before a replacement may be weaker than new ones.
        if self.graph.model.has_replacements() {
            return Ok(());
        }
        let cache = &mut Cache::with_effort(Effort::Plain);
        let mut plain = CachingWalker { cx: Context::new(host, &self.graph), cache };
        let is_wrong = |&access: &_| {
            self.cache
                .answers
                .get(access)
                .is_some_and(|known| known != plain.unrefined_clobber(access))
        };
        self.graph.all().find(is_wrong).map_or(Ok(()), |access| Err(VerifyError::Clobber(access)))
    }
}
