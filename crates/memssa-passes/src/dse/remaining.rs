//! The bytes of a write that have not been overwritten yet.

use core::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::ranges::covers;

/// Sorted, disjoint ranges of bytes.
#[derive(Clone, Debug)]
pub(super) struct Remaining(SmallVec<[Range<i64>; 2]>);

/// A write that would leave more ranges than this is ignored, which only keeps bytes live.
const MAX_RANGES: usize = 32;

impl Remaining {
    pub fn new(bytes: Range<i64>) -> Self {
        Self(smallvec![bytes])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ranges(&self) -> &[Range<i64>] {
        &self.0
    }

    pub fn remove(&mut self, bytes: &Range<i64>) {
        let sides =
            |it: &Range<i64>| [it.start..it.end.min(bytes.start), it.start.max(bytes.end)..it.end];
        let left: SmallVec<_> = self.0.iter().flat_map(sides).filter(|it| !it.is_empty()).collect();
        if left.len() <= MAX_RANGES {
            self.0 = left;
        }
    }

    /// Adds `other`, and tells whether that added anything.
    pub fn union(&mut self, other: &Self) -> bool {
        let has = |new: &Range<i64>| self.0.iter().any(|it| covers(it, new));
        if other.0.iter().all(has) {
            return false;
        }
        self.0.extend(other.0.iter().cloned());
        self.0.sort_unstable_by_key(|range| range.start);
        self.0.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        debug_assert!(self.0.is_sorted_by(|first, second| first.end < second.start));
        true
    }
}
