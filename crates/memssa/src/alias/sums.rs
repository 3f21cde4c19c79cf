//! The variable parts of addresses. Equal ones are stored once.

use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::index::Multiple;
use crate::entity::{Run, Table, entity};
use crate::model::offsets::StridedInterval;

entity! {
    /// A sum of multiples of variables. Equal sums have equal handles.
    pub(crate) Sum, "sum"
}

/// A sum with more variables starts a new base, so that a chain of steps takes linear space.
const MAX_VARIABLES: usize = 6;

#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    sums: Table<Sum, (Run, StridedInterval)>,
    multiples: Vec<Multiple>,
    /// Each sum with half of its hash, which spares most comparisons and all rehashing.
    known: HashTable<(u32, Sum)>,
    hasher: DefaultHashBuilder,
}

/// The table looks at both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Sums {
    #[inline]
    pub fn clear(&mut self) {
        if !self.multiples.is_empty() {
            self.sums.clear();
            self.multiples.clear();
            // Clearing and copying take time in the capacity, which a large function leaves behind.
            self.known = HashTable::new();
        }
    }

    #[inline]
    pub fn multiples(&self, sum: Sum) -> &[Multiple] {
        &self.multiples[self.sums[sum].0.range()]
    }

    #[inline]
    pub fn offsets(&self, sum: Sum) -> StridedInterval {
        self.sums[sum].1
    }

    /// `sum` plus `added`, unless that has too many variables. The sum of none is `Some(None)`.
    pub fn add(&mut self, sum: Option<Sum>, added: &[Multiple]) -> Option<Option<Sum>> {
        let (start, count) = (self.multiples.len(), self.sums.len());
        let found = self.append(sum, added).and_then(|()| match self.multiples.len() - start {
            0 => Some(None),
            1..=MAX_VARIABLES => self.intern(start).map(Some),
            _ => None,
        });
        if self.sums.len() == count {
            self.multiples.truncate(start);
        }
        found
    }

    /// Appends the parts of `sum` and `added` in order, one for each variable.
    fn append(&mut self, sum: Option<Sum>, added: &[Multiple]) -> Option<()> {
        let (start, multiples) = (self.multiples.len(), &mut self.multiples);
        multiples.extend_from_slice(added);
        multiples.extend_from_within(sum.map_or(0..0, |sum| self.sums[sum].0.range()));
        multiples[start..].sort_unstable();
        let mut end = start;
        for next in start..multiples.len() {
            let part = multiples[next];
            match multiples[start..end].last_mut().filter(|last| last.variable == part.variable) {
                Some(last) => {
                    last.scale = last.scale.checked_add(part.scale)?;
                    (last.min, last.max) = (last.min.max(part.min), last.max.min(part.max));
                }
                None => (multiples[end], end) = (part, end + 1),
            }
        }
        multiples.truncate(end);
        multiples.extract_if(start.., |multiple| multiple.scale == 0).for_each(drop);
        Some(())
    }

    /// The sum of the multiples from `start` on.
    fn intern(&mut self, start: usize) -> Option<Sum> {
        let new = &self.multiples[start..];
        let hash = self.hasher.hash_one(new) as u32;
        let is_same = |&(other, sum): &(u32, Sum)| other == hash && self.multiples(sum) == new;
        if let Some(&(_, known)) = self.known.find(widened(hash), is_same) {
            return Some(known);
        }
        let offsets = new.iter().map(Multiple::offsets).reduce(StridedInterval::plus)?;
        let sum = self.sums.push((Run::new(start, self.multiples.len()), offsets));
        self.known.insert_unique(widened(hash), (hash, sum), |known| widened(known.0));
        Some(sum)
    }
}
