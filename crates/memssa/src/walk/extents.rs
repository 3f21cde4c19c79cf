//! Finding the byte ranges from one symbolic address that overlap some given bytes.
//!
//! Ranges are sorted by the logarithm of their length and then by their start. A range that overlaps
//! cannot start more than its length earlier, so one short scan for each logarithm finds them all.

use alloc::collections::BTreeMap;

use super::def_sets::Bucket;
use crate::model::offsets::Bytes;

/// With more distinct ranges in its way, a search gives up.
const MAX_NEAR: usize = 32;

/// The ranges that are written from one symbolic address.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ranges {
    /// The logarithms in use, one bit each.
    magnitudes: u64,
    number: u32,
    /// Most addresses only ever have one range, which is kept here and not in the tree.
    first: Option<(Bytes, Bucket)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Extents {
    /// By [`Ranges::key`] and end.
    tree: BTreeMap<(u128, i64), Bucket>,
    count: u32,
}

impl Ranges {
    #[inline]
    fn key(&self, magnitude: u32, start: i64) -> u128 {
        let start = u128::from(start.abs_diff(i64::MIN));
        u128::from(self.number) << 96 | u128::from(magnitude) << 64 | start
    }
}

impl Extents {
    /// The bucket for just these `bytes`.
    pub fn bucket(
        &mut self,
        ranges: &mut Ranges,
        bytes: Bytes,
        new: impl FnOnce() -> Bucket,
    ) -> Bucket {
        match ranges.first {
            Some((known, bucket)) if known == bytes => bucket,
            Some(_) => {
                let magnitude = (bytes.end - bytes.start).max(1).ilog2();
                ranges.magnitudes |= 1 << magnitude;
                *self
                    .tree
                    .entry((ranges.key(magnitude, bytes.start), bytes.end))
                    .or_insert_with(new)
            }
            None => {
                self.count += 1;
                ranges.number = self.count;
                ranges.first.insert((bytes, new())).1
            }
        }
    }

    /// Reports the buckets of the ranges that meet `bytes`, and tells whether it found them all.
    pub fn meeting(&self, ranges: Ranges, bytes: Bytes, mut report: impl FnMut(Bucket)) -> bool {
        if let Some((_, bucket)) = ranges.first.filter(|(first, _)| first.meets(bytes)) {
            report(bucket);
        }
        let (mut magnitudes, mut looked_at) = (ranges.magnitudes, 0);
        while magnitudes != 0 {
            let magnitude = magnitudes.trailing_zeros();
            magnitudes &= magnitudes - 1;
            let starting = |start| (ranges.key(magnitude, start), i64::MIN);
            let earliest = starting(bytes.start.saturating_sub(2 << magnitude.min(61)));
            let near =
                self.tree.range(earliest..).take_while(|(key, _)| **key < starting(bytes.end));
            for (&(_, end), &bucket) in near {
                looked_at += 1;
                if looked_at > MAX_NEAR {
                    return false;
                }
                if end > bytes.start {
                    report(bucket);
                }
            }
        }
        true
    }
}
