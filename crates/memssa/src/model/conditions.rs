//! What a branch tells about the value that it tests.

use crate::handles::Value;

/// `value` is one of the numbers from `first` up to `last`, going on from `i64::MIN` after
/// `i64::MAX`. It is extended to 64 bits by its sign, and a pointer counts as its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    /// An integer or a pointer.
    pub value: Value,
    /// The first number that it can be.
    pub first: i64,
    /// The last number that it can be.
    pub last: i64,
}

impl Condition {
    /// `value` is `number`.
    #[must_use]
    pub const fn equals(value: Value, number: i64) -> Self {
        Self { value, first: number, last: number }
    }

    /// The opposite, unless this holds of every number.
    #[must_use]
    pub fn negated(self) -> Option<Self> {
        let (first, last) = (self.last.wrapping_add(1), self.first.wrapping_sub(1));
        (first != self.first).then_some(Self { first, last, ..self })
    }

    fn allows(&self, number: i64) -> bool {
        number.wrapping_sub(self.first) as u64 <= self.last.wrapping_sub(self.first) as u64
    }

    /// Whether the two cannot hold together.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        self.value == other.value && !self.allows(other.first) && !other.allows(self.first)
    }
}
