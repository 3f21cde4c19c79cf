//! A lazy range-minimum tree, for finding the first small key in a long row.
//!
//! It holds lower bounds only. A search skips a run only if its bound is too high, and a key that
//! falls resets the bounds above it, so no small key is ever missed.

use alloc::vec::Vec;
use core::ops::Range;

const BITS: usize = 4;
const FAN: usize = 1 << BITS;

/// Lower bounds on the keys in runs of 16, 256, ... positions.
///
/// Zero is always a bound, so nothing is worked out ahead: a search costs at most a scan, and the
/// next one over the same range is logarithmic.
#[derive(Clone, Debug, Default)]
pub(super) struct RangeMinimum {
    levels: Vec<Vec<u32>>,
}

impl RangeMinimum {
    /// Forgets all, for a row of `len` keys.
    pub fn reset(&mut self, mut len: usize) {
        let height = len.max(1).ilog2() as usize / BITS;
        self.levels.resize_with(height, Vec::new);
        for level in &mut self.levels {
            len = len.div_ceil(FAN);
            level.clear();
            level.resize(len, 0);
        }
    }

    /// Takes note that the key at `position` may have fallen.
    #[inline]
    pub fn lower(&mut self, mut position: usize) {
        for level in &mut self.levels {
            position >>= BITS;
            level[position] = 0;
        }
    }

    /// The first position in `range` whose key is at most `limit`.
    #[inline]
    pub fn first(
        &mut self,
        range: Range<usize>,
        limit: u32,
        key: impl Fn(usize) -> u32,
    ) -> Option<usize> {
        let Range { start: mut at, end } = range;
        while at < end {
            let is_clear = |&(n, level): &(usize, &Vec<u32>)| level[at >> (BITS * (n + 1))] > limit;
            let clear = self.levels.iter().enumerate().take_while(is_clear).count();
            let next = (at | ((1 << (BITS * clear.max(1))) - 1)) + 1;
            if clear == 0 {
                let mut least = u32::MAX;
                for position in at..next.min(end) {
                    least = least.min(key(position));
                    if least <= limit {
                        return Some(position);
                    }
                }
                if next - at == FAN && next <= end {
                    self.levels[0][at >> BITS] = least;
                }
            }
            at = next;
            if at < end {
                self.raise_before(at, clear.max(1));
            }
        }
        None
    }

    /// Raises the bounds of the runs that end at `at`, from `lowest` level up.
    #[inline]
    fn raise_before(&mut self, at: usize, lowest: usize) {
        let ended = at.trailing_zeros() as usize / BITS;
        for level in lowest..ended.min(self.levels.len()) {
            let run = (at >> (BITS * (level + 1))) - 1;
            let parts = &self.levels[level - 1][run * FAN..][..FAN];
            self.levels[level][run] = parts.iter().copied().fold(u32::MAX, u32::min);
        }
    }
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;

    use super::*;
    use crate::testing::Random;

    #[test]
    fn finds_what_a_scan_finds() {
        let random = &mut Random::new(1);
        for len in [1, 15, 16, 17, 255, 256, 257, 5000] {
            let mut keys: Vec<_> = (0..len).map(|_| random.below(2000) as u32).collect();
            let mut tree = RangeMinimum::default();
            tree.reset(len);
            for _ in 0..2000 {
                let changed = random.below(len);
                keys[changed] = random.below(2000) as u32;
                tree.lower(changed);
                let start = random.below(len);
                let (mut range, limit) = (start..start + random.below(len - start + 1), 3);
                let found = tree.first(range.clone(), limit, |at| keys[at]);
                assert_eq!(found, range.find(|&at| keys[at] <= limit));
            }
        }
    }

    #[test]
    fn does_not_scan_the_same_range_twice() {
        let (mut tree, asked) = (RangeMinimum::default(), Cell::new(0));
        tree.reset(100_000);
        for most in [100_000, 2 * FAN] {
            let key = |_| {
                asked.set(asked.get() + 1);
                1
            };
            assert_eq!(tree.first(3..99_999, 0, key), None);
            assert!(asked.take() <= most);
        }
    }
}
