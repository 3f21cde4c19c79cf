//! The stored form of a description: one record for each instruction, and its facts in one pool.
//!
//! Records and facts are small, because those of a whole module may be kept at once.

use core::fmt;

use super::actions::{Control, Format, Operation, Shape};
use super::{Callee, Capture, Location, Mode, Role, ScopeInfo, Size, Spaces};
use crate::entity::{Run, entity};
use crate::handles::{Block, Class, Inst, Tag, Value};

entity! {
    /// A described instruction. These numbers are dense even where most instructions say nothing.
    pub(crate) Record, "record"
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RecordData {
    pub inst: Inst,
    /// `None` once the instruction has been removed.
    pub block: Option<Block>,
    pub facts: Run,
    pub tag: Option<Tag>,
    /// What is loaded, stored, filled in, discarded or computed.
    pub value: Option<Value>,
    pub shape: Shape,
    pub role: Option<Role>,
    pub control: Control,
    pub capture: Capture,
    /// All its operands are among its facts.
    pub is_complete: bool,
    pub is_deterministic: bool,
    pub affects_others: bool,
}

/// One statement about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Access(Mode, PackedLocation),
    Argument {
        at: PackedLocation,
        position: u32,
        mode: Mode,
        capture: Capture,
    },
    Shared(Mode, Spaces),
    All(Mode, Spaces),
    /// A [`CallFact`], spelled out so that it takes no more room than the others.
    Call {
        callee: Callee,
        result: Option<Value>,
        pointers: Words<2>,
        catches: bool,
    },
    Operand(Value, Usage),
    Length(Value),
    Format(Words<2>),
    Operation(Words<4>),
    Acquires(Spaces),
    Releases(Spaces),
    Class(Class),
    Scopes(Words<2>),
    InvariantGroup(Value),
    MayBeFreedBy(Spaces),
    Fence,
    Invariant,
    Returns,
    ReturnsTwice,
    NeverReturns,
    DisablesLicm,
    Deoptimizes,
    CallsAny,
}

const _: () = assert!(size_of::<Fact>() == 24 && size_of::<RecordData>() == 32);

/// How an instruction uses an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// As the record's `capture` says.
    Listed,
    Captured(Capture),
    Returned,
    /// As an input of this phi.
    Input(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallFact {
    pub callee: Callee,
    pub result: Option<Value>,
    /// The arguments that may be pointers, one bit each. The top bit stands for all the rest.
    pub pointers: u64,
    pub catches: bool,
}

impl Fact {
    /// Whether it has no bearing on the memory that the instruction touches.
    #[inline]
    pub(crate) fn is_incidental(&self) -> bool {
        matches!(self, Self::Format(_) | Self::Operand(..) | Self::MayBeFreedBy(_))
    }

    pub(super) fn drop_write(&mut self) {
        if let Self::Access(mode, _)
        | Self::Argument { mode, .. }
        | Self::Shared(mode, _)
        | Self::All(mode, _) = self
        {
            *mode = *mode & Mode::READ;
        }
    }
}

/// A [`Location`] in half the room. One that is larger or further from its pointer than
/// [`LIMIT`](Self::LIMIT) covers more than it did, which is sound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PackedLocation {
    pub pointer: Value,
    pub spaces: Spaces,
    offset: i32,
    /// The kind of size in the top two bits.
    size: u32,
}

impl PackedLocation {
    const LIMIT: u32 = 1 << 30;

    #[inline]
    pub fn unpack(self) -> Location {
        let bytes = (self.size % Self::LIMIT).into();
        let size = match self.size / Self::LIMIT {
            0 => Size::Exactly(bytes),
            1 => Size::AtMost(bytes),
            2 => Size::Onward,
            _ => Size::Anywhere,
        };
        Location { pointer: self.pointer, offset: self.offset.into(), size, spaces: self.spaces }
    }
}

impl From<Location> for PackedLocation {
    #[inline]
    fn from(Location { pointer, offset, size, spaces }: Location) -> Self {
        let limit = u64::from(Self::LIMIT);
        let (kind, bytes, offset) = match size {
            _ if offset.unsigned_abs() >= limit => (3, 0, 0),
            Size::Exactly(bytes) if bytes < limit => (0, bytes, offset),
            Size::AtMost(bytes) if bytes < limit => (1, bytes, offset),
            Size::Exactly(_) | Size::AtMost(_) | Size::Onward => (2, 0, offset),
            Size::Anywhere => (3, 0, offset),
        };
        Self { pointer, spaces, offset: offset as i32, size: kind * Self::LIMIT + bytes as u32 }
    }
}

impl fmt::Debug for PackedLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpack().fmt(f)
    }
}

/// A wide number that needs no wide alignment, lowest word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Words<const N: usize>([u32; N]);

impl<const N: usize> Words<N> {
    #[inline]
    fn new(number: u128) -> Self {
        Self(core::array::from_fn(|word| (number >> (32 * word)) as u32))
    }

    #[inline]
    pub fn number(self) -> u128 {
        self.0.iter().rfold(0, |number, &word| number << 32 | u128::from(word))
    }
}

impl From<u64> for Words<2> {
    #[inline]
    fn from(bits: u64) -> Self {
        Self::new(bits.into())
    }
}

impl From<Format> for Words<2> {
    #[inline]
    fn from(format: Format) -> Self {
        format.0.into()
    }
}

impl From<ScopeInfo> for Words<2> {
    #[inline]
    fn from(scopes: ScopeInfo) -> Self {
        scopes.0.into()
    }
}

impl From<Operation> for Words<4> {
    #[inline]
    fn from(operation: Operation) -> Self {
        Self::new(operation.0)
    }
}
