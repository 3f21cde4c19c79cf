//! What the library asks of a compiler.
//!
//! A host describes and the library reasons. Five methods are required, and give answers that
//! rest on equal pointers and constant offsets. Each optional method describes more, and its
//! default assumes the worst.

use crate::effects::Effects;
use crate::entity::entity;
use crate::summary::Summaries;
use crate::values::{Escape, Integer, Pointer};

entity! {
    /// A basic block. Numbers should be dense: tables grow to the highest one.
    pub Block, "block"
}

entity! {
    /// An instruction. Numbers should be dense: tables grow to the highest one.
    pub Inst, "inst"
}

entity! {
    /// An SSA value, parameter or constant. Numbers should be dense, but the tables for values are
    /// reused between functions without clearing, so module-wide numbers cost nothing.
    pub Value, "value"
}

entity! {
    /// A global variable or function, numbered densely across a module.
    pub Symbol, "symbol"
}

entity! {
    /// The type under which memory is read or written. See [`Host::tag_parent`].
    pub Tag, "tag"
}

/// A host's own facts about an instruction, which only [`Host::never_alias`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(pub u64);

/// Whether an instruction makes a new state of memory or only looks at one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It reads only.
    Use,
    /// It writes, or orders other accesses.
    Def,
}

/// Where a value gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// Before the function starts: a parameter or a constant.
    Outside,
    /// On entering a block: a phi or block parameter.
    Entry(Block),
    /// At an instruction, in the given block.
    Inst(Inst, Block),
}

impl Site {
    /// The block that defines the value, if one does.
    #[must_use]
    pub fn block(self) -> Option<Block> {
        match self {
            Self::Outside => None,
            Self::Entry(block) | Self::Inst(_, block) => Some(block),
        }
    }
}

/// One function of some compiler's IR, in SSA form.
pub trait Host {
    /// The blocks in layout order. The first is the entry, which no edge may lead to.
    fn blocks(&self) -> impl Iterator<Item = Block>;

    /// The target of each edge that leaves `block`, repeats and exception edges included.
    fn successors(&self, block: Block) -> impl Iterator<Item = Block>;

    /// The instructions of `block` in order. One that has no effects, always goes on to the next
    /// and lets nothing escape may be left out.
    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst>;

    /// Adds what `inst` does to memory to `effects`, which starts empty.
    fn effects(&self, inst: Inst, effects: &mut Effects);

    /// Where `value` is defined. Across the back edge of a cycle that holds this place, the value
    /// is not equal to itself.
    fn site(&self, value: Value) -> Site;

    /// Whether `inst` gets a use, a def or no access. Override this for speed, or to make defs of
    /// more instructions. An instruction that writes must be a def.
    fn role(&self, inst: Inst) -> Option<Role> {
        let mut effects = Effects::default();
        self.effects(inst, &mut effects);
        effects.role()
    }

    /// Reports, in order, the instructions of `block` that have a [`role`](Self::role). Override
    /// this if they are listed somewhere.
    #[inline]
    fn each_access(&self, block: Block, report: impl FnMut(Inst, Role)) {
        list_accesses(self, block, report);
    }

    /// The instructions of `block` before `inst`, nearest first. The updater reads only a few, so
    /// override this and the next method if they can be had without going through the block.
    fn instructions_before(&self, inst: Inst, block: Block) -> impl Iterator<Item = Inst> {
        let before = self.instructions(block).take_while(|&other| other != inst);
        before.collect::<alloc::vec::Vec<_>>().into_iter().rev()
    }

    /// The instructions of `block` after `inst`, in order.
    fn instructions_after(&self, inst: Inst, block: Block) -> impl Iterator<Item = Inst> {
        self.instructions(block).skip_while(move |&other| other != inst).skip(1)
    }

    /// How `value`, which is used as an address, is made.
    fn pointer(&self, _value: Value) -> Pointer {
        Pointer::Opaque
    }

    /// The inputs of a [`Pointer::Phi`] or [`Pointer::OneOf`], each with the block it comes from.
    /// Several edges from one block must bring the same input. A block parameter for which they do
    /// not is [`Pointer::Opaque`], and has no inputs.
    fn incoming(&self, _value: Value) -> impl Iterator<Item = (Block, Value)> {
        core::iter::empty()
    }

    /// How `value`, which is used as an index, is made, and its width in bits (1 to 64).
    fn integer(&self, _value: Value) -> (Integer, u32) {
        (Integer::ANY, 64)
    }

    /// Reports each way in which `inst` lets a pointer out of sight. That is every use of one,
    /// except as the address of an effect or as an input that [`pointer`](Self::pointer) describes.
    fn escapes(&self, _inst: Inst, mut report: impl FnMut(Escape)) {
        report(Escape::Everything);
    }

    /// Reports the [`escapes`](Self::escapes) of all instructions. Override this if they are listed
    /// somewhere.
    #[inline]
    fn each_escape(&self, report: impl FnMut(Inst, Block, Escape)) {
        list_escapes(self, report);
    }

    /// The next more general tag. Tags form a forest, and two in one tree may alias only if one
    /// is an ancestor of the other. Tags of different trees may alias.
    fn tag_parent(&self, _tag: Tag) -> Option<Tag> {
        None
    }

    /// Whether a read under one tag never sees a write under the other. Override this for speed or
    /// to know more; it must stay true wherever the forest of [`tag_parent`](Self::tag_parent) says so.
    fn tags_are_disjoint(&self, first: Tag, second: Tag) -> bool {
        let ancestors = |tag| core::iter::successors(Some(tag), |&tag| self.tag_parent(tag));
        ancestors(first).last() == ancestors(second).last()
            && ancestors(first).all(|tag| tag != second)
            && ancestors(second).all(|tag| tag != first)
    }

    /// Whether instructions with these marks never touch the same byte.
    ///
    /// A promise that starts afresh at some instruction, such as the `noalias` scope of an inlined
    /// call, does not relate two trips round a cycle. It may be used only if `holds` accepts the
    /// block of that instruction.
    fn never_alias(&self, _first: Mark, _second: Mark, _holds: impl Fn(Block) -> bool) -> bool {
        false
    }

    /// Whether inserting, moving or removing `inst` can change how other instructions or values are
    /// described, as a store does in a host that looks through loads. The walker then starts
    /// afresh. The updater asks this about instructions that have just been removed, too.
    fn alters_others(&self, _inst: Inst) -> bool {
        false
    }

    /// What is known about the other functions and the globals of the module.
    fn summaries(&self) -> Option<&Summaries> {
        None
    }
}

/// What [`Host::each_access`] does by default.
#[inline]
pub fn list_accesses<H: Host + ?Sized>(host: &H, block: Block, mut report: impl FnMut(Inst, Role)) {
    for inst in host.instructions(block) {
        if let Some(role) = host.role(inst) {
            report(inst, role);
        }
    }
}

/// What [`Host::each_escape`] does by default.
#[inline]
pub fn list_escapes<H: Host + ?Sized>(host: &H, mut report: impl FnMut(Inst, Block, Escape)) {
    for block in host.blocks() {
        for inst in host.instructions(block) {
            host.escapes(inst, |escape| report(inst, block, escape));
        }
    }
}
