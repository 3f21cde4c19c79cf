//! Handles: small copyable names for everything that an instruction can refer to.

use std::fmt;

use crate::Type;

/// Stands for "none" in tables of indices.
pub(crate) const NONE: u32 = u32::MAX;

const PAYLOAD_BITS: u32 = 28;
/// How many things of one kind a handle can tell apart.
pub(crate) const MAX_HANDLES: usize = 1 << PAYLOAD_BITS;

const CONSTANT: u32 = 4;
const METADATA: u32 = 5;
/// Tags from here on are integers of the types in `SMALL_INT_TYPES`, held in the handle itself.
const SMALL_INT: u32 = 6;
const SMALL_INT_TYPES: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];

/// An operand. Equal integers, and constants spelled alike, have equal handles. Instructions, arguments,
/// blocks and metadata operands belong to one function; globals and constants to the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What a [`Value`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// The result of an instruction.
    Inst(Inst),
    /// An argument of the function.
    Arg(Arg),
    /// A label.
    Block(Block),
    /// The address of a variable, function, alias or ifunc.
    Global(Global),
    /// A constant or inline assembly: see [`Module::constant`](crate::Module::constant).
    Constant,
    /// Metadata passed to a call: see [`Function::metadata`](crate::Function::metadata).
    Metadata,
}

macro_rules! handle {
    ($(#[$meta:meta])* $name:ident, $tag:literal, $as:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The handle with this index.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The dense index, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<$name> for Value {
            #[inline]
            fn from(handle: $name) -> Self {
                Self::tagged($tag, handle.0)
            }
        }

        impl Value {
            #[doc = concat!("The [`", stringify!($name), "`] that this value is, if it is one.")]
            #[inline]
            pub fn $as(self) -> Option<$name> {
                (self.tag() == $tag).then_some($name(self.payload()))
            }
        }
    };
}

handle! {
    /// An instruction. As read, indices follow the layout; edits never change or reuse one.
    Inst, 0, as_inst
}
handle! {
    /// An argument of a function. Its index is its position.
    Arg, 1, as_arg
}
handle! {
    /// A basic block. As read, indices follow the layout; edits never change or reuse one.
    Block, 2, as_block
}
handle! {
    /// A variable, function, alias or ifunc. Indices follow the text.
    Global, 3, as_global
}

impl Value {
    /// `ptr null`.
    pub const NULL: Self = Self::interned(0);

    /// Stands for a value that a reader has not met yet.
    pub(crate) const PENDING: Self = Self(NONE);

    #[inline]
    const fn tagged(tag: u32, payload: u32) -> Self {
        Self(tag << PAYLOAD_BITS | payload)
    }

    /// The kind of value as a number. Those of locals are 0 to 2.
    #[inline]
    pub(crate) fn tag(self) -> u32 {
        self.0 >> PAYLOAD_BITS
    }

    #[inline]
    pub(crate) fn payload(self) -> u32 {
        self.0 & (MAX_HANDLES as u32 - 1)
    }

    /// What the value refers to.
    #[inline]
    pub fn kind(self) -> ValueKind {
        match self.tag() {
            0 => ValueKind::Inst(Inst(self.payload())),
            1 => ValueKind::Arg(Arg(self.payload())),
            2 => ValueKind::Block(Block(self.payload())),
            3 => ValueKind::Global(Global(self.payload())),
            METADATA => ValueKind::Metadata,
            _ => ValueKind::Constant,
        }
    }

    /// Whether this is an instruction, an argument or a block.
    #[inline]
    pub fn is_local(self) -> bool {
        self.tag() <= 2
    }

    /// Whether this is a global, or a constant that may have one inside.
    #[inline]
    pub fn may_name_global(self) -> bool {
        (Self::from(Global(0)).0..Self::metadata(0).0).contains(&self.0) & (self != Self::NULL)
    }

    /// The handle as a number, for packing into keys. It may differ from run to run.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The inverse of [`as_interned`](Self::as_interned).
    #[inline]
    pub const fn interned(index: u32) -> Self {
        Self::tagged(CONSTANT, index)
    }

    /// The dense index of a constant, for side tables. Small integers have none. It may differ
    /// from run to run.
    #[inline]
    pub fn as_interned(self) -> Option<u32> {
        (self.tag() == CONSTANT).then_some(self.payload())
    }

    #[inline]
    pub(crate) fn metadata(index: usize) -> Self {
        Self::tagged(METADATA, index as u32)
    }

    /// The handle that holds `value`, already sign-extended from `ty`, if there is one.
    #[inline]
    pub(crate) fn small_int(ty: Type, value: i64) -> Option<Self> {
        let slot = ty.small_int_slot()?;
        let half = MAX_HANDLES as i64 / 2;
        (-half..half)
            .contains(&value)
            .then(|| Self::tagged(SMALL_INT + slot, Self(value as u32).payload()))
    }

    #[inline]
    pub(crate) fn as_small_int(self) -> Option<(Type, i64)> {
        let ty = *SMALL_INT_TYPES.get(self.tag().wrapping_sub(SMALL_INT) as usize)?;
        let spare = u32::BITS - PAYLOAD_BITS;
        Some((ty, i64::from((self.0 << spare) as i32 >> spare)))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind(), self.as_small_int()) {
            (_, Some((_, value))) => write!(f, "Int({value})"),
            (ValueKind::Inst(inst), _) => inst.fmt(f),
            (ValueKind::Arg(arg), _) => arg.fmt(f),
            (ValueKind::Block(block), _) => block.fmt(f),
            (ValueKind::Global(global), _) => global.fmt(f),
            (kind, _) => write!(f, "{kind:?}({})", self.payload()),
        }
    }
}
