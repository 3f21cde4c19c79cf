//! Keeping Memory SSA true while a function is rewritten.
//!
//! Every edit takes instructions out of their places, puts them into new ones, and then runs the one
//! repair in `repair`. That places phis by the builder's own rule, so the result is a fresh build's.

mod batch;
mod blocks;
mod chain;
mod dead_phis;
mod joins;
mod neighbours;
mod range_minimum;
mod repair;
mod subtrees;
#[cfg(test)]
mod tests;
mod wire;

use alloc::vec::Vec;

pub(crate) use batch::Batch;
pub use batch::Edit;
pub(crate) use repair::Repair;

use crate::graph::{Access, Graph, Kind};
use crate::handles::{Block, Inst, Value};
use crate::model::{Host, RecordData};
use crate::walk::Cache;

/// Tells a [`MemorySsa`](crate::MemorySsa) what has changed in its function.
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
    pub(crate) host: &'a H,
    pub(crate) graph: &'a mut Graph,
    pub(crate) cache: &'a mut Cache,
    pub(crate) repair: &'a mut Repair,
    pub(crate) batch: &'a mut Batch,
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
        if self.graph.model.block_of(inst).is_some() {
            self.take_out(inst);
        }
        self.repair.gap.remove(self.graph, inst);
        self.place_and_repair(inst, block)
    }

    /// Has the host describe `inst`, which [`Host::instructions`] leaves out of `block`, so that the
    /// [`Model`](crate::Model) knows it. No answer changes.
    ///
    /// # Panics
    /// If it touches memory, and so must not be left out.
    pub fn describe_unlisted(&mut self, inst: Inst, block: Block) {
        assert!(self.describe(inst, block).is_none(), "{inst:?} touches memory and is not listed");
    }

    /// `inst` is gone. Phis that only it made necessary go with it.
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
        self.take_out(inst);
        self.drop_access(inst);
        self.repair.finish(self.graph);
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
        self.take_out(inst);
        self.place_and_repair(inst, block)
    }

    /// `inst`, which stands in `block`, has other operands or other effects. It may gain an access,
    /// lose it, or trade a def for a use. Gives its access, which is new only if its role is.
    ///
    /// Distant addresses may depend on it, so the walker starts afresh. If the host describes all
    /// values as before, [`moved`](Self::moved) does the rest without that cost.
    ///
    /// ```text
    ///   1 = def                1 = def
    ///   2 = def(1)     =>      use(1)      the call turned out only to read
    ///   use(2)                 use(1)
    /// ```
    pub fn changed(&mut self, inst: Inst, block: Block) -> Option<Access> {
        self.values_changed();
        self.moved(inst, block)
    }

    /// All that used `old` now uses `new`, an equal value, and what defines `old` is still in place.
    ///
    /// The walker keeps all that it knows. Its answers stay sound, but may be weaker than a fresh
    /// build's until [`addresses_changed`](Self::addresses_changed) follows. That must come before
    /// the definition of `old` is moved or removed.
    #[inline]
    pub fn replaced(&mut self, old: Value, new: Value) {
        self.graph.model.replace(old, new);
    }

    /// [`Host::pointer`], [`Host::integer`] or [`Host::incoming`] says something else of some value,
    /// while instructions are described as before. The walker starts afresh.
    pub fn values_changed(&mut self) {
        self.cache.clear();
    }

    /// Anything else that the host describes has changed: the operands of any instruction, what
    /// escapes, a tag, a scope or a summary. All instructions are described again before the next
    /// query, and the walker starts afresh.
    pub fn addresses_changed(&mut self) {
        self.outdate_model();
        self.follow_replacements();
    }

    fn outdate_model(&mut self) {
        self.cache.clear();
        self.repair.gap.clear();
        self.graph.model.is_stale = true;
    }

    /// Gives the users of replaced values the access that they now call for.
    fn follow_replacements(&mut self) {
        if !core::mem::take(&mut self.graph.model.has_new_replacements) {
            return;
        }
        for record in Vec::from_iter(self.graph.model.records()) {
            let (model, block) = (&self.graph.model, self.graph.model.block(record));
            let RecordData { inst, role, .. } = model[record];
            let wanted = match model.may_change_role(record) {
                true => self.describe(inst, block),
                false => role.map(|role| Kind::new(role, inst)),
            };
            if wanted != self.graph.access(inst).map(|access| self.graph.kind(access)) {
                self.moved(inst, block);
            }
        }
    }

    /// Takes `inst` out of its place. A def or use stays known under its handle.
    #[inline]
    fn take_out(&mut self, inst: Inst) {
        let record = self.graph.model.record(inst);
        if record.is_some_and(|record| self.graph.model[record].affects_others) {
            self.outdate_model();
        }
        self.cache.removing(self.graph, inst);
        self.repair.gap.remove(self.graph, inst);
        if let Some(access) = self.graph.access(inst) {
            self.repair.detach(self.graph, access);
        }
        if let Some(record) = record {
            self.graph.model.lift(record);
        }
    }

    /// Forgets the handle of an instruction that has been taken out.
    #[inline]
    fn drop_access(&mut self, inst: Inst) {
        if self.graph.access(inst).is_some() {
            self.graph.by_inst[inst] = None;
        }
    }

    #[inline]
    fn place_and_repair(&mut self, inst: Inst, block: Block) -> Option<Access> {
        assert!(self.graph.model.flow.graph.contains(block), "{block:?} has not been reported");
        self.place(inst, block, None);
        self.repair.finish(self.graph);
        self.graph.access(inst)
    }

    /// Gives a new or detached instruction the access and the place that the host calls for.
    /// `next` is the access that follows it in `block`, or the lack of one, if that is known.
    #[inline]
    fn place(&mut self, inst: Inst, block: Block, next: Option<Option<Access>>) {
        if let Some(kind) = self.describe(inst, block) {
            let search = || self.repair.gap.access_after(self.host, self.graph, inst, block);
            let next = next.unwrap_or_else(search);
            self.put(kind, block, next);
        } else {
            self.drop_access(inst);
        }
        self.cache.inserted(self.host, self.graph, inst, block);
    }

    /// Puts an access into `block`, before `next` or else at the end.
    #[inline]
    fn put(&mut self, kind: Kind, block: Block, next: Option<Access>) {
        debug_assert!(next.is_none_or(|next| self.graph.block(next) == block));
        let previous = next.map_or(self.graph.lists[block].last, |next| self.graph.previous(next));
        let detached = kind.inst().and_then(|inst| self.graph.access(inst));
        let detached = detached.filter(|&access| self.graph.nodes[access].kind == kind);
        let access = detached.unwrap_or_else(|| self.graph.create(kind, block));
        let reordered = |graph: &Graph, def, old| self.cache.reordered(graph, def, old);
        self.graph.list_after(access, block, previous, reordered);
        self.repair.attach(self.graph, access);
    }

    /// Has the host describe `inst`, and gives the access that it calls for.
    #[inline]
    fn describe(&mut self, inst: Inst, block: Block) -> Option<Kind> {
        let record = self.graph.model.describe(self.host, inst, block)?;
        let RecordData { role, affects_others, .. } = self.graph.model[record];
        if affects_others {
            self.outdate_model();
        }
        role.map(|role| Kind::new(role, inst))
    }
}
