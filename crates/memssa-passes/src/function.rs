//! What a pass reads while it plans: the description, the graph, and what it may ask the host.

use alloc::vec::Vec;
use core::ops::Deref;

use memssa::flow::{BlockOrder, MustExecute};
use memssa::{Action, Block, Control, Graph, Inst, Model, Site, Transfer, Value};

use crate::capabilities::Capabilities;
use crate::content::whole;
use crate::editor::{Content, Converted, Editor, Effort, Storage, Usage};

pub(crate) struct Function<'a, E> {
    pub host: &'a E,
    pub graph: &'a Graph,
    pub capabilities: &'a Capabilities<E>,
    pub effort: Effort,
}

impl<E> Clone for Function<'_, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Function<'_, E> {}

impl<E> Deref for Function<'_, E> {
    type Target = Model;

    #[inline]
    fn deref(&self) -> &Model {
        self.graph.model()
    }
}

impl<'a, E: Editor> Function<'a, E> {
    #[inline]
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> + use<'a, E> {
        self.host.instructions(block)
    }

    /// The instructions of `block` that are defs or uses, in order.
    #[inline]
    pub fn accesses(&self, block: Block) -> impl Iterator<Item = Inst> + use<'a, E> {
        let graph = self.graph;
        graph.accesses(block).filter_map(|access| graph.kind(access).inst())
    }

    /// The instructions of `block` that are defs, in order.
    #[inline]
    pub fn defs(&self, block: Block) -> impl Iterator<Item = Inst> + use<'a, E> {
        let graph = self.graph;
        graph.defs(block).filter_map(|access| graph.kind(access).inst())
    }

    #[inline]
    pub fn site(&self, value: Value) -> Site {
        self.host.site(value)
    }

    #[inline]
    pub fn continues(&self, inst: Inst) -> bool {
        self.control(inst) == Control::Continues
    }

    /// Whether `inst` touches no memory and always goes on to the next instruction.
    #[inline]
    pub fn has_no_effects(&self, inst: Inst) -> bool {
        self.graph.access(inst).is_none() && self.continues(inst)
    }

    pub fn must_execute(&self, order: &BlockOrder) -> MustExecute {
        MustExecute::new(self.flow(), order, |block| {
            self.instructions(block).all(|it| self.continues(it))
        })
    }

    #[inline]
    pub fn can_speculate(&self, inst: Inst) -> bool {
        self.capabilities.can_speculate(self.host, inst)
    }

    pub fn slots(&self) -> Vec<(Value, Storage)> {
        self.capabilities.slots_of(self.host).map(|it| it.slots()).unwrap_or_default()
    }

    /// Only a host with [`Slots`](crate::Slots) can be asked.
    pub fn uses(&self, value: Value, uses: &mut Vec<(Inst, Usage)>) {
        self.capabilities.slots_of(self.host).expect("the host has slots").uses(value, uses);
    }

    /// How the value that `access` moves can be made from `content`.
    #[inline]
    pub fn conversion(&self, content: Content, access: Inst) -> Option<Converted> {
        self.capabilities.converted(self.host, content, access)
    }

    /// Whether the result of `load`, which makes `transfer`, can be made from `content` as it is.
    pub fn can_supply(&self, content: Content, load: Inst, transfer: &Transfer) -> bool {
        whole(content, transfer).is_some()
            || self.conversion(content, load).is_some_and(|it| it != Converted::AfterSplit)
    }

    /// Whether `inst` is a load or computation that can go, since nothing uses its `result`.
    #[inline]
    pub fn is_removable(&self, inst: Inst, result: Value) -> bool {
        self.continues(inst) && self.capabilities.is_unused(self.host, result)
    }

    /// Whether the terminator of `block` only branches. What moves to the end of a block goes before
    /// the terminator, and so would pass one that is a call, even if that has a single successor.
    pub fn ends_plainly(&self, block: Block) -> bool {
        // A load or store comes last only in an IR without terminators.
        let is_transfer = |last| matches!(self.action(last), Action::Load(_) | Action::Store(_));
        self.last_instruction(block)
            .is_none_or(|last| self.has_no_effects(last) || is_transfer(last))
    }
}
