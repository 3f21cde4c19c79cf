//! Keeping Memory SSA true while a function is rewritten.

mod batch;
mod blocks;
mod chain;
mod floors;
mod joins;
mod repair;
mod support;
mod territory;
#[cfg(test)]
mod tests;
mod wire;

pub(crate) use batch::Batch;
pub use batch::Edit;
pub(crate) use repair::Repair;

use crate::graph::{Access, Graph, Kind};
use crate::host::{Block, Host, Inst, Role};
use crate::ssa::MemorySsa;
use crate::walk::Cache;

/// Tells a [`MemorySsa`] what has changed in its function.
///
/// Edit the function first, then say what you did. The updater works out defining accesses, phis,
/// dominators and what the walker must forget, and leaves what a fresh build would give, up to
/// numbers and the order of operands. Report each edit before you make the next, or report several
/// as one [`batch`](Self::batch).
///
/// An access keeps its handle when it moves. The handle of a removed one is never used again:
/// [`Graph::contains`] denies it, and the other methods panic on it.
///
/// The drawings show a def as `2 = def(1)`, a use as `use(2)` and a phi as `3 = phi(1, 2)`.
#[derive(Debug)]
pub struct Updater<'a, H> {
    host: &'a H,
    graph: &'a mut Graph,
    cache: &'a mut Cache,
    repair: &'a mut Repair,
    batch: &'a mut Batch,
}

impl MemorySsa {
    /// The way to report edits. `host` is the function as it is after them.
    #[inline]
    pub fn updater<'a, H: Host>(&'a mut self, host: &'a H) -> Updater<'a, H> {
        let Self { graph, cache, repair, batch, .. } = self;
        repair.prepare(graph);
        Updater { host, graph, cache, repair, batch }
    }
}

impl<H: Host> Updater<'_, H> {
    /// `inst` is new, anywhere in `block`. Gives its access, if it has one.
    ///
    /// Report instructions that touch no memory too, since they may let a pointer escape.
    ///
    /// ```text
    ///   a: 1 = def              a: 1 = def
    ///    /      |                /          |
    ///   b:      |      =>       b: 2 = def(1)
    ///    \      |                \          |
    ///   c: use(1)               c: 3 = phi(2, 1)
    ///                              use(3)
    /// ```
    pub fn inserted(&mut self, inst: Inst, block: Block) -> Option<Access> {
        if self.graph.access(inst).is_some() {
            self.lift(inst);
        }
        self.land(inst, block)
    }

    /// `inst` is gone. Phis that it alone called for go with it.
    ///
    /// If its result had users, which now use another value, report them as
    /// [`changed`](Self::changed), or call [`addresses_changed`](Self::addresses_changed).
    ///
    /// ```text
    ///   a: 1 = def                  a: 1 = def
    ///    /          |                /      |
    ///   b: 2 = def(1)      =>       b:      |
    ///    \          |                \      |
    ///   c: 3 = phi(2, 1)            c: use(1)
    ///      use(3)
    /// ```
    pub fn removed(&mut self, inst: Inst) {
        self.lift(inst);
        self.drop_access(inst);
        self.repair.settle(self.graph);
    }

    /// `inst` has moved to `block`, or within it. Gives its access, if it has one.
    ///
    /// ```text
    ///   a: 1 = def                   a: 1 = def
    ///    |                              2 = def(1)
    ///   b: 3 = phi(1, 2) <-+   =>     |
    ///      2 = def(3)      |         b: use(2) <-+
    ///      use(2) ---------+             |       |
    ///                                    +-------+
    /// ```
    pub fn moved(&mut self, inst: Inst, block: Block) -> Option<Access> {
        self.lift(inst);
        self.land(inst, block)
    }

    /// `inst`, which stands in `block`, has other operands or other effects. It may gain an access,
    /// lose it, or trade a def for a use. Gives its access, which is new only if its role is.
    ///
    /// Distant addresses may rest on it, so the walker starts afresh. If the host describes all
    /// values as before, [`moved`](Self::moved) does the rest without that cost.
    ///
    /// ```text
    ///   1 = def                1 = def
    ///   2 = def(1)     =>      use(1)      the call turned out only to read
    ///   use(2)                 use(1)
    /// ```
    pub fn changed(&mut self, inst: Inst, block: Block) -> Option<Access> {
        self.addresses_changed();
        self.moved(inst, block)
    }

    /// Something else that the host describes has changed: how a pointer or an index is made, what
    /// escapes, a tag, a mark or a summary. The graph stays as it is, and the walker starts afresh.
    pub fn addresses_changed(&mut self) {
        self.cache.clear();
    }

    /// Takes `inst` out of its place. A def or use stays known under its handle.
    #[inline]
    fn lift(&mut self, inst: Inst) {
        if self.host.alters_others(inst) {
            self.cache.clear();
        }
        self.cache.removing(self.graph, inst);
        if let Some(access) = self.graph.access(inst) {
            self.repair.detach(self.graph, access);
        }
    }

    /// Forgets the handle of an instruction that has been lifted.
    #[inline]
    fn drop_access(&mut self, inst: Inst) {
        if self.graph.access(inst).is_some() {
            self.graph.by_inst[inst] = None;
        }
    }

    #[inline]
    fn land(&mut self, inst: Inst, block: Block) -> Option<Access> {
        assert!(self.graph.flow.graph.contains(block), "{block:?} has not been reported");
        self.place(inst, block);
        self.repair.settle(self.graph);
        self.graph.access(inst)
    }

    /// Gives a new or lifted instruction the access and the place that the host calls for.
    #[inline]
    fn place(&mut self, inst: Inst, block: Block) {
        match self.kind(inst) {
            Some(kind) => self.put(kind, block, self.access_before(inst, block)),
            None => self.drop_access(inst),
        }
        if self.host.alters_others(inst) {
            self.cache.clear();
        }
        self.cache.inserted(self.host, self.graph, inst, block);
    }

    #[inline]
    fn put(&mut self, kind: Kind, block: Block, previous: Option<Access>) {
        let lifted = kind.inst().and_then(|inst| self.graph.access(inst));
        let lifted = lifted.filter(|&access| self.graph.nodes[access].kind == kind);
        let access = lifted.unwrap_or_else(|| self.graph.create(kind, block));
        let reordered = |graph: &Graph, def, old| self.cache.reordered(graph, def, old);
        self.graph.list_after(access, block, previous, reordered);
        self.repair.attach(self.graph, access);
    }

    #[inline]
    fn kind(&self, inst: Inst) -> Option<Kind> {
        self.host.role(inst).map(|role| match role {
            Role::Def => Kind::Def(inst),
            Role::Use => Kind::Use(inst),
        })
    }

    /// The access that comes last before `inst`, found from its nearer neighbour that has one.
    #[inline]
    fn access_before(&self, inst: Inst, block: Block) -> Option<Access> {
        let graph = &*self.graph;
        graph.first_after_phi(block)?;
        let listed = |inst| graph.access(inst).filter(|&at| graph.nodes[at].block == Some(block));
        let mut after = self.host.instructions_after(inst, block);
        for before in self.host.instructions_before(inst, block) {
            if let Some(previous) = listed(before) {
                return Some(previous);
            }
            let Some(after) = after.next() else { return graph.lists[block].last };
            if let Some(next) = listed(after) {
                return graph.previous(next);
            }
        }
        None
    }
}
