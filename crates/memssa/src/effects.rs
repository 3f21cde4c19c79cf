//! How a host describes what an instruction does to memory.

use core::ops::{BitAnd, BitOr};

use smallvec::SmallVec;

use crate::host::{Mark, Role, Symbol, Tag, Value};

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
    /// Bytes to add to it.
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

/// One thing that an instruction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// What it does.
    pub mode: Mode,
    /// The memory that it does it to.
    pub target: Target,
    /// For a call, the position of the argument through which it happens.
    pub argument: Option<u32>,
}

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function by name.
    Direct(Symbol),
    /// A function pointer.
    Indirect(Value),
}

/// A call whose declared effects a summary of the callee may narrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// The pointer that it returns, if it returns one.
    pub result: Option<Value>,
    /// This function goes on if the callee unwinds, so writes on such paths count.
    pub catches: bool,
}

/// Everything that one instruction may do to memory.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The reads and writes.
    pub list: SmallVec<[Effect; 4]>,
    /// The type of what it reads or writes. A tag separates a read from an earlier write in the
    /// same function and nothing else, because a store may change the type of memory.
    pub tag: Option<Tag>,
    /// What [`Host::never_alias`](crate::Host::never_alias) needs to know about it.
    pub mark: Option<Mark>,
    /// It is a call. Describe each pointer argument with [`argument`](Self::argument), and all
    /// else that the callee may do as effects on [`Target::Shared`].
    pub call: Option<Call>,
    /// The spaces in which it lets other threads' writes be seen. It counts as writing all of
    /// them that is shared. A call that may write shared memory may acquire, and need not say so.
    pub acquires: Option<Spaces>,
    /// The spaces in which it publishes earlier writes. It counts as reading all of them that is
    /// shared, now or later. A call that may read shared memory may release, and need not say so.
    pub releases: Option<Spaces>,
    /// It is a plain load that gives this pointer, or a plain store of it, null included.
    /// Summaries follow pointers through the globals that only such accesses touch.
    pub moves_pointer: Option<Value>,
    /// It is a fence, and so its own clobber.
    pub fence: bool,
    /// It is a call that can return a second time, and so writes all that may be written after it
    /// or after another such call.
    /// Report [`Escape::ReturnsTwice`](crate::Escape::ReturnsTwice) for it too.
    pub returns_twice: bool,
    /// It reads a value that never changes, so nothing clobbers it.
    pub invariant: bool,
    /// All accesses that name the same pointer here read or write the same value.
    pub invariant_group: Option<Value>,
}

impl Effects {
    /// Adds an effect.
    #[inline]
    pub fn add(&mut self, mode: Mode, target: impl Into<Target>) {
        self.list.push(Effect { mode, target: target.into(), argument: None });
    }

    /// Adds a read.
    #[inline]
    pub fn read(&mut self, target: impl Into<Target>) {
        self.add(Mode::READ, target);
    }

    /// Adds a write.
    #[inline]
    pub fn write(&mut self, target: impl Into<Target>) {
        self.add(Mode::WRITE, target);
    }

    /// Adds what a call may do through the argument at `position`.
    #[inline]
    pub fn argument(&mut self, position: u32, mode: Mode, location: Location) {
        self.list.push(Effect { mode, target: location.into(), argument: Some(position) });
    }

    /// Keeps the instruction in order with the other volatile ones.
    pub fn volatile(&mut self) {
        self.add(Mode::BOTH, Target::Shared(Spaces::VOLATILE));
    }

    /// The access that these effects call for.
    #[must_use]
    pub fn role(&self) -> Option<Role> {
        let mode = self.list.iter().fold(Mode::NONE, |mode, effect| mode | effect.mode);
        let orders = self.acquires.is_some() || self.releases.is_some() || self.fence;
        if mode.writes() || orders || self.returns_twice {
            Some(Role::Def)
        } else {
            mode.reads().then_some(Role::Use)
        }
    }
}
