//! Finding the byte ranges on a line that meet some bytes.
//!
//! Ranges are sorted by the logarithm of their length and then by their start, so those that meet
//! any bytes lie close together for each logarithm.

use alloc::collections::BTreeMap;

use super::members::Bucket;
use crate::alias::spread::Bytes;

/// With more distinct ranges in its way, a search gives up.
const MAX_NEAR: usize = 32;

/// What there is on one line. It starts with nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OnLine {
    /// The logarithms in use, one bit each.
    magnitudes: u64,
    number: u32,
    /// Most lines only ever have one range, which stands here and not in the tree.
    first: Option<(Bytes, Bucket)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Extents {
    /// By [`OnLine::key`] and end.
    tree: BTreeMap<(u128, i64), Bucket>,
    lines: u32,
}

impl OnLine {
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
        line: &mut OnLine,
        bytes: Bytes,
        new: impl FnOnce() -> Bucket,
    ) -> Bucket {
        match line.first {
            Some((known, bucket)) if known == bytes => bucket,
            Some(_) => {
                let magnitude = (bytes.end - bytes.start).max(1).ilog2();
                line.magnitudes |= 1 << magnitude;
                *self.tree.entry((line.key(magnitude, bytes.start), bytes.end)).or_insert_with(new)
            }
            None => {
                self.lines += 1;
                line.number = self.lines;
                line.first.insert((bytes, new())).1
            }
        }
    }

    /// Reports the buckets of the ranges that meet `bytes`, and tells whether it got through them.
    pub fn meeting(&self, line: OnLine, bytes: Bytes, mut report: impl FnMut(Bucket)) -> bool {
        if let Some((_, bucket)) = line.first.filter(|(first, _)| first.meets(bytes)) {
            report(bucket);
        }
        let (mut magnitudes, mut looked_at) = (line.magnitudes, 0);
        while magnitudes != 0 {
            let magnitude = magnitudes.trailing_zeros();
            magnitudes &= magnitudes - 1;
            let starting = |start| (line.key(magnitude, start), i64::MIN);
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
