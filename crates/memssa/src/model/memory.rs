//! The words for pieces of memory, and for what is done to them.

use core::ops::{BitAnd, BitOr, Sub};

use super::offsets::{Bytes, FAR};
use crate::handles::Value;

/// A set of disjoint kinds of memory, one bit each: address spaces, alias regions, or state that
/// no pointer reaches. The host chooses their meaning, except for the top bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spaces(pub u32);

impl Spaces {
    /// No memory.
    pub const NONE: Self = Self(0);
    /// The space of a [`Location`] that names no other.
    pub const MAIN: Self = Self(1);
    /// What every volatile access reads and writes, so that they clobber each other.
    pub const VOLATILE: Self = Self(1 << 31);
    /// All memory.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether the two sets have a space in common.
    #[inline]
    #[must_use]
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Spaces {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Spaces {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Spaces {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Which bytes are touched, counting from an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// All of these, whenever the instruction completes.
    Exactly(u64),
    /// Some of these.
    AtMost(u64),
    /// Any in the object from the address on.
    Onward,
    /// Any in the object, before the address too.
    Anywhere,
}

/// Some bytes at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The pointer.
    pub pointer: Value,
    /// Bytes to add to it. The sum may or may not wrap; see [`Offset::wraps_like_accesses`](crate::Offset::wraps_like_accesses).
    pub offset: i64,
    /// How far the location reaches.
    pub size: Size,
    /// The spaces that it may lie in.
    pub spaces: Spaces,
}

impl Location {
    /// The bytes at `pointer`, in [`Spaces::MAIN`].
    #[must_use]
    pub const fn new(pointer: Value, size: Size) -> Self {
        Self { pointer, offset: 0, size, spaces: Spaces::MAIN }
    }

    /// The bytes that the location may cover, counted from its pointer.
    #[inline]
    pub(crate) fn bytes(&self) -> Bytes {
        /// An offset this large may bring a 32-bit pointer round to where it started.
        const MAX_OFFSET: u64 = 1 << 30;
        let start = self.offset;
        match self.size {
            _ if start.unsigned_abs() >= MAX_OFFSET => Bytes::ALL,
            Size::Exactly(size) | Size::AtMost(size) if size < FAR as u64 / 2 => {
                Bytes { start, end: start + size as i64 }
            }
            Size::Anywhere => Bytes::ALL,
            _ => Bytes { start, end: FAR },
        }
    }
}

/// The memory that an effect is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// One location.
    Location(Location),
    /// All in these spaces that other functions and threads can reach.
    Shared(Spaces),
    /// All in these spaces, even objects that never escape.
    All(Spaces),
}

impl From<Location> for Target {
    fn from(location: Location) -> Self {
        Self::Location(location)
    }
}

/// Whether memory may be read, written or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode(u8);

impl Mode {
    /// Not touched.
    pub const NONE: Self = Self(0);
    /// Read.
    pub const READ: Self = Self(1);
    /// Written.
    pub const WRITE: Self = Self(2);
    /// Read and written.
    pub const BOTH: Self = Self(3);

    /// Whether memory may be read.
    #[inline]
    #[must_use]
    pub const fn reads(self) -> bool {
        self.0 & Self::READ.0 != 0
    }

    /// Whether memory may be written.
    #[inline]
    #[must_use]
    pub const fn writes(self) -> bool {
        self.0 & Self::WRITE.0 != 0
    }
}

impl BitOr for Mode {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Mode {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
