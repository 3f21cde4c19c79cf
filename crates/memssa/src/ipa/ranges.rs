//! Keeping the ranges of a summary few and in order.

use alloc::vec::Vec;

use crate::model::offsets::Bytes;
use crate::model::summary::{ArgumentRange, Summary};

/// The ranges of one kind through one parameter are merged down to this many.
const MAX_RANGES: usize = 12;

impl ArgumentRange {
    #[inline]
    fn take_in(&mut self, other: &Self) {
        self.bytes = self.bytes.hull(other.bytes);
        self.in_bounds &= other.in_bounds;
    }

    #[inline]
    fn kind(&self) -> u64 {
        u64::from(self.position) << 8 | u64::from(self.mod_ref.0)
    }
}

/// Adds `range`, or lets one of the last few take it in. Code tends to go through memory in order.
#[inline]
pub(super) fn push_range(ranges: &mut Vec<ArgumentRange>, range: ArgumentRange) {
    let touches = |near: &&mut ArgumentRange| {
        near.kind() == range.kind()
            && range.bytes.start <= near.bytes.end
            && near.bytes.start <= range.bytes.end
    };
    match ranges.iter_mut().rev().take(4).find(touches) {
        Some(near) => near.take_in(&range),
        None => ranges.push(range),
    }
}

/// Joins ranges that touch, and then those nearest each other until few are left.
#[inline]
pub(super) fn merge_ranges(ranges: &mut Vec<ArgumentRange>) {
    if ranges.len() < 2 {
        return;
    }
    ranges.sort_unstable_by_key(|range| {
        i128::from(range.kind()) << 64 | i128::from(range.bytes.start.abs_diff(i64::MIN))
    });
    join(ranges, |_| 0);
    if ranges.len() <= MAX_RANGES {
        return;
    }
    let runs = ranges.chunk_by(|first, second| first.kind() == second.kind());
    let crowded = runs.filter(|run| run.len() > MAX_RANGES).map(|run| {
        let mut gaps: Vec<_> =
            run.windows(2).map(|pair| pair[1].bytes.start - pair[0].bytes.end).collect();
        (run[0].kind(), *gaps.select_nth_unstable(run.len() - MAX_RANGES - 1).1)
    });
    let crowded: Vec<_> = crowded.collect();
    join(ranges, |kind| {
        crowded.binary_search_by_key(&kind, |run| run.0).map_or(0, |at| crowded[at].1)
    });
}

/// Joins sorted ranges of one kind that are no further apart than the `gap` for that kind.
fn join(ranges: &mut Vec<ArgumentRange>, gap: impl Fn(u64) -> i64) {
    ranges.dedup_by(|later, earlier| {
        let joins = later.kind() == earlier.kind()
            && later.bytes.start - earlier.bytes.end <= gap(earlier.kind());
        if joins {
            earlier.take_in(later);
        }
        joins
    });
}

impl Summary {
    /// Makes the ranges cover the `old` ones, so that rounds of a recursion only ever add.
    /// If it `widens`, a range that has grown becomes the whole object.
    pub(super) fn join_with(&mut self, old: &Self, widens: bool) {
        for range in &mut self.ranges {
            let covers = |other: &ArgumentRange| {
                other.kind() == range.kind() && other.bytes.hull(range.bytes) == other.bytes
            };
            if widens && !old.ranges.iter().any(covers) {
                (range.bytes, range.in_bounds) = (Bytes::ALL, false);
            }
        }
        for range in &old.ranges {
            if !range.mod_ref.has(self.lost(range.position)) {
                self.ranges.push(*range);
            }
        }
        self.used |= old.used;
        merge_ranges(&mut self.ranges);
    }
}
