//! What the library asks of a compiler.
//!
//! Five methods are required. The others describe values, and are asked only about those that an
//! address is made of. Leaving one out costs precision and never correctness.

use super::{Condition, Effects, Integer, Pointer, ScopeInfo, Summaries};
use crate::flow::Dominators;
use crate::handles::{Block, Inst, Tag, Value};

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

    /// The instructions of `block` in order. One may be left out if it touches no memory, always
    /// goes on to the next, and lets no pointer escape.
    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst>;

    /// Describes `inst` in `effects`, which starts empty. The library keeps the description.
    fn effects(&self, inst: Inst, effects: &mut Effects);

    /// Where `value` is defined. Across the back edge of a cycle that holds this place, the value
    /// is not equal to itself.
    fn site(&self, value: Value) -> Site;

    /// How `value` is made, if it is used as an address or may escape.
    fn pointer(&self, _value: Value) -> Pointer {
        Pointer::Opaque
    }

    /// How `value`, which is used as an index, is made, and its width in bits (1 to 64).
    fn integer(&self, _value: Value) -> (Integer, u32) {
        (Integer::ANY, 64)
    }

    /// The inputs of a phi or block parameter, each with the block that it comes from.
    ///
    /// They count only if every predecessor brings exactly one value. So `brif c, b(p), b(q)`
    /// needs no care: the parameter of `b` stays opaque, and `p` and `q` escape.
    fn incoming(&self, _phi: Value) -> impl Iterator<Item = (Block, Value)> {
        core::iter::empty()
    }

    /// Some of what holds whenever control goes from `from` straight to `to`. Two branches that
    /// test one value must see the same number.
    fn conditions(&self, _from: Block, _to: Block) -> impl Iterator<Item = Condition> {
        core::iter::empty()
    }

    /// How many bytes are certain to follow a parameter or an opaque pointer in its object. Such a
    /// pointer cannot lead into a smaller one.
    fn dereferenceable(&self, _pointer: Value) -> u64 {
        0
    }

    /// The next more general type tag. Tags form a forest, and two in one tree may alias only if
    /// one is an ancestor of the other. Tags of different trees may alias.
    fn tag_parent(&self, _tag: Tag) -> Option<Tag> {
        None
    }

    /// Whether two instructions with these [scopes](Effects::scopes) never touch the same byte.
    ///
    /// A scope that starts afresh at some instruction, such as the `noalias` scope of an inlined
    /// call, does not relate two iterations of a cycle. It may be used only if `holds` accepts the
    /// block of that instruction.
    fn scopes_are_disjoint(
        &self,
        _first: ScopeInfo,
        _second: ScopeInfo,
        _holds: impl Fn(Block) -> bool,
    ) -> bool {
        false
    }

    /// Whether `load` reads none of the bytes that `store`, which dominates it, wrote when it last
    /// ran. This is for rules that the descriptions cannot express, and is asked when those fail.
    fn are_disjoint(&self, _store: Inst, _load: Inst, _dominators: &Dominators) -> bool {
        false
    }

    /// What is known about the other functions and the globals of the module.
    fn summaries(&self) -> Option<&Summaries> {
        None
    }

    /// The instructions of `block` after `inst`, in order. The updater reads only a few, so override
    /// this if they can be had without going through the block.
    fn instructions_after(&self, inst: Inst, block: Block) -> impl Iterator<Item = Inst> {
        self.instructions(block).skip_while(move |&other| other != inst).skip(1)
    }
}
