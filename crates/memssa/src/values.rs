//! How a host describes the values that make up addresses.

use smallvec::SmallVec;

use crate::effects::Callee;
use crate::host::{Symbol, Value};

/// How a pointer is made.
#[derive(Clone, Debug)]
pub enum Pointer {
    /// Nothing is known, so it may point to any memory that has escaped by now.
    Opaque,
    /// The start of a known object.
    Object(Object),
    /// Another pointer, moved within its object.
    Offset(Offset),
    /// Somewhere in the object of another pointer.
    Within(Value),
    /// One of [`Host::incoming`](crate::Host::incoming), by the edge that was taken.
    Phi,
    /// One of two pointers.
    Select {
        /// Selects with the same condition choose alike.
        condition: Value,
        /// The choices.
        arms: [Value; 2],
    },
    /// A value that one of [`Host::incoming`](crate::Host::incoming) had at some earlier time.
    OneOf,
    /// The result of a plain load of a whole pointer. As good as `Opaque` without summaries.
    ///
    /// Summaries know what a global points to if all its accesses have constant addresses. An edit
    /// that gives such an access a computed address outdates them.
    Loaded {
        /// The address that it was loaded from.
        from: Value,
    },
}

/// A piece of memory that a pointer starts at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    /// Where it comes from.
    pub origin: Origin,
    /// Its size in bytes, if that is certain. A parameter may point into the middle of its object
    /// and so has none.
    pub size: Option<u64>,
    /// Nothing writes it while the function runs.
    pub constant: bool,
    /// Other pointers may reach it by steps from before its start, as from an allocator's header.
    pub has_header: bool,
}

impl Object {
    /// A writable object of unknown size.
    #[must_use]
    pub const fn new(origin: Origin) -> Self {
        Self { origin, size: None, constant: false, has_header: false }
    }
}

/// Where an object comes from. Objects are distinct if their values are, so a host must give each
/// stack slot one value. Globals are told apart by symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Storage that dies when the function ends: a stack slot, or an argument passed by copy.
    Stack,
    /// A fresh allocation, which nothing else points to yet.
    Heap,
    /// A global variable or a function.
    Global(Symbol),
    /// Whatever the parameter with this position points to.
    Parameter(u32),
    /// The same, with the promise of C's `restrict`: bytes that are written while the function
    /// runs are reached either only through this parameter or never through it.
    Exclusive(u32),
    /// No memory: an access through it cannot happen. Null and undefined pointers.
    Nowhere,
}

/// `base + bytes + terms`.
#[derive(Clone, Debug)]
pub struct Offset {
    /// The pointer that is moved.
    pub base: Value,
    /// The constant part.
    pub bytes: i64,
    /// The variable parts.
    pub terms: SmallVec<[Term; 2]>,
    /// The width of the arithmetic, in bits (1 to 64).
    pub bits: u32,
    /// The base and the result lie in one object, and no step wraps.
    pub in_bounds: bool,
}

impl Offset {
    /// `base + bytes` in 64 bits, with no promise. With no bytes, a copy.
    #[must_use]
    pub fn new(base: Value, bytes: i64) -> Self {
        Self { base, bytes, terms: SmallVec::new(), bits: 64, in_bounds: bytes == 0 }
    }
}

/// `index * scale`, where an index narrower than the arithmetic is extended by its sign.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// An integer.
    pub index: Value,
    /// The bytes per step.
    pub scale: i64,
    /// The index is known not to be negative here.
    pub non_negative: bool,
}

/// The kinds of overflow that an operation is promised not to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoWrap {
    /// None when the operands are read as signed.
    pub signed: bool,
    /// None when they are read as unsigned.
    pub unsigned: bool,
}

/// How an integer is made. Constants are extended to 64 bits by their sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integer {
    /// A known value.
    Constant(i64),
    /// Another integer of this width plus a constant.
    Add(Value, i64, NoWrap),
    /// Another integer of this width times a constant.
    Multiply(Value, i64, NoWrap),
    /// A narrower integer, extended by its sign.
    SignExtend(Value),
    /// A narrower integer, extended by zeros.
    ZeroExtend(Value),
    /// Anything else, with its least and greatest value when read as signed.
    Between(i64, i64),
}

impl Integer {
    /// An integer that nothing is known about.
    pub const ANY: Self = Self::Between(i64::MIN, i64::MAX);
}

/// A way in which a pointer goes out of sight.
#[derive(Clone, Copy, Debug)]
pub enum Escape {
    /// Any pointer of the function may escape, at any time.
    Everything,
    /// The instruction can return twice, so what escapes after it may have escaped before.
    ReturnsTwice,
    /// Other code may keep the pointer, and read and write through it.
    Leaked(Value),
    /// Other code may keep the pointer, but only to read through it.
    Readable(Value),
    /// A plain store writes the whole pointer to memory. As bad as `Leaked` without summaries.
    Stored {
        /// The pointer that is stored.
        value: Value,
        /// Where it is stored.
        to: Value,
    },
    /// The pointer is an argument of a call. As bad as `Leaked` without summaries.
    Passed {
        /// The argument.
        value: Value,
        /// What is called.
        callee: Callee,
        /// The position of the argument.
        position: u32,
    },
    /// The function returns to its caller here, with this pointer if any. Summaries take a block
    /// that cannot reach such an instruction for one that never returns.
    Returned(Option<Value>),
}

impl Escape {
    /// The pointer that escapes, if it is one in particular.
    #[inline]
    #[must_use]
    pub fn pointer(self) -> Option<Value> {
        match self {
            Self::Everything | Self::ReturnsTwice => None,
            Self::Returned(value) => value,
            Self::Leaked(value)
            | Self::Readable(value)
            | Self::Stored { value, .. }
            | Self::Passed { value, .. } => Some(value),
        }
    }
}
