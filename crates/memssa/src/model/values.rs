//! How a host describes the values that make up addresses.

use smallvec::SmallVec;

use super::Host;
use crate::handles::{Symbol, Tag, Value};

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
    /// One of [`Host::incoming`], by the edge that was taken. Without an input for each edge it is
    /// `Opaque`.
    Phi,
    /// One of two pointers.
    Select {
        /// Selects with the same condition choose alike.
        condition: Value,
        /// The two pointers.
        arms: [Value; 2],
    },
    /// A value that one of these had at some earlier time. With none it is `Opaque`.
    OneOf(SmallVec<[Value; 4]>),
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
    /// Adding the [offset](crate::Location::offset) of an access wraps at `bits` too, or all such
    /// offsets are zero. That is not so in WebAssembly, where the second access traps if `x` is 0:
    ///
    /// ```text
    /// store offset=4 (x)
    /// load  offset=8 (x - 4)
    /// ```
    ///
    /// Without this, narrow addresses that may wrap are certain to be equal only if their constant
    /// parts are.
    pub wraps_like_accesses: bool,
}

impl Offset {
    /// `base + bytes` in 64 bits, which may wrap. With no bytes, a copy.
    #[inline]
    #[must_use]
    pub fn new(base: Value, bytes: i64) -> Self {
        let (terms, in_bounds) = (SmallVec::new(), bytes == 0);
        Self { base, bytes, terms, bits: 64, in_bounds, wraps_like_accesses: false }
    }

    /// `base + index * scale` in 64 bits, which may wrap.
    #[inline]
    #[must_use]
    pub fn indexed(base: Value, index: Value, scale: i64) -> Self {
        let mut offset = Self { in_bounds: false, ..Self::new(base, 0) };
        offset.terms.push(Term { index, scale, non_negative: false });
        offset
    }
}

/// `index * scale`, where an index narrower than the arithmetic is extended by its sign, and a
/// wider one is truncated.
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

/// The steps from `pointer` back towards its object, each with the pointer that it gives. At most
/// 64 are taken, since steps may go round in a circle in code that never runs.
pub fn offset_steps(host: &impl Host, pointer: Value) -> impl Iterator<Item = (Value, Offset)> {
    let step = |pointer| match host.pointer(pointer) {
        Pointer::Offset(offset) => Some((pointer, offset)),
        _ => None,
    };
    core::iter::successors(step(pointer), move |(_, last)| step(last.base)).take(64)
}

/// What `pointer` is a constant number of bytes from, and that number.
pub fn constant_offset(host: &impl Host, pointer: Value) -> (Value, i64) {
    let steps = offset_steps(host, pointer).take_while(|(_, step)| step.terms.is_empty());
    steps.fold((pointer, 0), |(_, bytes), (_, step)| (step.base, step.bytes.wrapping_add(bytes)))
}

/// Whether a read under one tag never sees a write under the other: they are in one tree of
/// [`Host::tag_parent`], and neither is an ancestor of the other.
#[inline]
pub fn tags_are_disjoint(host: &impl Host, first: Tag, second: Tag) -> bool {
    let root_unless_below = |mut tag, other| loop {
        match host.tag_parent(tag) {
            _ if tag == other => return None,
            Some(parent) => tag = parent,
            None => return Some(tag),
        }
    };
    root_unless_below(first, second)
        .is_some_and(|root| root_unless_below(second, first) == Some(root))
}
