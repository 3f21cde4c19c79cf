//! The numbers by which a host names the parts of its program.

use crate::entity::entity;

entity! {
    /// A basic block. Numbers should be dense: tables grow to the highest one.
    pub Block, "block"
}

entity! {
    /// An instruction. Numbers should be dense: tables grow to the highest one.
    pub Inst, "inst"
}

entity! {
    /// An SSA value, parameter or constant. Numbers should be dense, in a function or across a
    /// whole module.
    pub Value, "value"
}

entity! {
    /// A global variable or function, numbered densely across a module.
    pub Symbol, "symbol"
}

entity! {
    /// The type under which memory is read or written. See [`Host::tag_parent`](crate::Host::tag_parent).
    pub Tag, "tag"
}

entity! {
    /// An alias class: memory that no access of another class ever touches, such as one field of
    /// all objects in a garbage-collected heap. Numbers hold across a module and need not be dense.
    pub Class, "class"
}

impl Value {
    /// Numbers from here on take no room in any table. They are for constants that hold no
    /// pointer, so that a host can name a small integer by its bits.
    pub const FIRST_IMMEDIATE: usize = 1 << 30;

    /// Whether it is one of those.
    #[inline]
    #[must_use]
    pub fn is_immediate(self) -> bool {
        self.index() >= Self::FIRST_IMMEDIATE
    }
}
