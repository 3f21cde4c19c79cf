//! How a host describes a call. The defaults assume the worst of the callee.

use super::Fact;
use super::{Capture, Location, Mode, Size, Spaces};
use crate::handles::{Symbol, Value};

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function by name. Its summary, if there is one, narrows what the call declares.
    Direct(Symbol),
    /// A function pointer. Summaries apply if all that it can point to is known.
    Indirect(Value),
    /// Code that no summary covers, such as inline assembly or a helper of the runtime.
    Unknown,
}

/// A call, apart from its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// What it returns, if that may be a pointer.
    pub result: Option<Value>,
    /// The spaces of shared memory that it may read other than through its arguments.
    pub reads: Spaces,
    /// The same for writing.
    pub writes: Spaces,
    /// This function may go on if the callee unwinds, so writes on such paths count.
    pub catches: bool,
}

impl Call {
    /// A call that may touch all shared memory.
    #[must_use]
    pub const fn new(callee: Callee, result: Option<Value>) -> Self {
        Self { callee, result, reads: Spaces::ALL, writes: Spaces::ALL, catches: true }
    }

    #[inline]
    pub(super) fn fact(self, pointers: u64) -> Fact {
        let Self { callee, result, catches, .. } = self;
        // Only a direct call is sure to pass as many more arguments as its callee takes.
        let pointers =
            if matches!(callee, Callee::Direct(_)) { pointers } else { pointers << 1 >> 1 };
        Fact::Call { callee, result, catches, pointers: pointers.into() }
    }
}

/// What a callee may do with a pointer that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// Whether it reads or writes through it.
    pub mode: Mode,
    /// How far.
    pub size: Size,
    /// The spaces that those bytes lie in.
    pub spaces: Spaces,
    /// What it may let others do with it.
    pub capture: Capture,
}

impl Reach {
    /// It may do anything with it.
    pub const ANY: Self =
        Self { mode: Mode::BOTH, size: Size::Anywhere, spaces: Spaces::ALL, capture: Capture::All };

    /// The bytes that it may touch, given the pointer.
    #[inline]
    #[must_use]
    pub fn location(self, pointer: Value) -> Location {
        Location { pointer, offset: 0, size: self.size, spaces: self.spaces }
    }
}

/// One argument of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// What is passed.
    pub value: Value,
    /// `None` states that it holds no pointer.
    pub reach: Option<Reach>,
}

/// An argument that the callee may do anything with.
impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        Self { value, reach: Some(Reach::ANY) }
    }
}
