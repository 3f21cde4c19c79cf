//! The defs of each bucket, sorted by position.
//!
//! All sets share one vector, and each starts as one sorted leaf in it. The first edit of a large
//! set cuts it into small leaves where it lies, so no edit moves more than one of those.

use alloc::vec::Vec;
use core::ops::Range;

use crate::entity::{Table, entity, with_headroom};
use crate::graph::Access;
use crate::model::Position;

entity! {
    /// A set of defs, sorted by position.
    pub(super) Bucket, "bucket"
}

impl Bucket {
    /// The bucket of all defs.
    pub const EVERY: Self = Self::new(0);
}

/// A leaf is edited only while it is shorter than this.
const MAX_LEAF: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    rank: u32,
    def: Access,
    order: u64,
}

impl Entry {
    const FILLER: Self = Self::new((0, 0), Access::LIVE_ON_ENTRY);

    const fn new((rank, order): Position, def: Access) -> Self {
        Self { rank, def, order }
    }

    #[inline]
    fn position(&self) -> Position {
        (self.rank, self.order)
    }
}

/// A position as one number, which is quicker to compare.
#[inline]
fn key((rank, order): Position) -> u128 {
    u128::from(rank) << 64 | u128::from(order)
}

/// Some entries in the pool, and how many would fit there.
#[derive(Clone, Copy, Debug, Default)]
struct Leaf {
    start: u32,
    len: u32,
    room: u32,
}

impl Leaf {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    /// Leaves of half the greatest length, each with its first position.
    fn cut(self, pool: &[Entry]) -> impl Iterator<Item = (Position, Self)> {
        self.range().step_by(MAX_LEAF as usize / 2).map(move |start| {
            let len = (self.range().end - start).min(MAX_LEAF as usize / 2) as u32;
            (pool[start].position(), Self { start: start as u32, len, room: len })
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum Set {
    One(Leaf),
    /// A position in `rows`.
    Many(u32),
}

#[derive(Clone, Debug)]
pub(super) struct DefSets {
    sets: Table<Bucket, Set>,
    pool: Vec<Entry>,
    /// Leaves in order. Each but the first has entries, and a lower bound on their positions.
    rows: Vec<Vec<(Position, Leaf)>>,
}

impl Default for DefSets {
    fn default() -> Self {
        Self {
            sets: Table::filled(1, Set::One(Leaf::default())),
            pool: Vec::new(),
            rows: Vec::new(),
        }
    }
}

impl DefSets {
    pub fn new_bucket(&mut self) -> Bucket {
        self.sets.push(Set::One(Leaf::default()))
    }

    /// Fills the empty buckets. `defs` come in rising order, and `filings` lists all their buckets.
    pub fn fill<'a>(
        &mut self,
        filings: &[Bucket],
        defs: impl Iterator<Item = (Position, Access, &'a [Bucket])>,
    ) {
        fn leaf(set: &mut Set) -> &mut Leaf {
            let Set::One(leaf) = set else { unreachable!("nothing has been edited") };
            leaf
        }
        filings.iter().for_each(|&bucket| leaf(&mut self.sets[bucket]).room += 1);
        let mut next = 0;
        for leaf in self.sets.as_mut_slice().iter_mut().map(leaf) {
            (leaf.start, next) = (next, next + leaf.room);
        }
        self.pool.reserve(with_headroom(filings.len()));
        self.pool.resize(filings.len(), Entry::FILLER);
        for (position, def, buckets) in defs {
            for &bucket in buckets {
                let (leaf, entry) = (leaf(&mut self.sets[bucket]), Entry::new(position, def));
                let last = self.pool[leaf.range()].last();
                debug_assert!(last.is_none_or(|last| last.position() <= position));
                if last != Some(&entry) {
                    self.pool[leaf.range().end] = entry;
                    leaf.len += 1;
                }
            }
        }
    }

    /// The last entry of `bucket` within `range`.
    #[inline]
    pub fn last(&self, bucket: Bucket, range: Range<Position>) -> Option<(Position, Access)> {
        self.backwards(bucket, range).next()
    }

    /// The entries of `bucket` within `range`, backwards.
    #[inline]
    pub fn backwards(
        &self,
        bucket: Bucket,
        range: Range<Position>,
    ) -> impl Iterator<Item = (Position, Access)> {
        let end = key(range.end);
        let is_before = |entry: &Entry| key(entry.position()) < end;
        let (leaf, earlier) = match self.sets[bucket] {
            Set::One(leaf) => (leaf, &[][..]),
            Set::Many(row) => {
                let row = &self.rows[row as usize];
                let at = row[1..].partition_point(|&(bound, _)| key(bound) < end);
                (row[at].1, &row[..at])
            }
        };
        let near = match &self.pool[leaf.range()] {
            entries if entries.last().is_some_and(is_before) => entries,
            entries => &entries[..entries.partition_point(is_before)],
        };
        let earlier = earlier.iter().flat_map(|(_, leaf)| &self.pool[leaf.range()]);
        let entries = earlier.chain(near).rev().map(|entry| (entry.position(), entry.def));
        entries.take_while(move |&(position, _)| position >= range.start)
    }

    pub fn insert(&mut self, bucket: Bucket, position: Position, def: Access) {
        self.edit(bucket, position, |pool, leaf, place| {
            let Err(place) = place else { return };
            if leaf.len == leaf.room {
                let start = pool.len();
                pool.extend_from_within(leaf.range());
                (leaf.start, leaf.room) = (start as u32, (2 * leaf.len).clamp(2, MAX_LEAF));
                pool.resize(start + leaf.room as usize, Entry::FILLER);
            }
            leaf.len += 1;
            let entries = &mut pool[leaf.range()][place..];
            entries.copy_within(..entries.len() - 1, 1);
            entries[0] = Entry::new(position, def);
        });
    }

    pub fn remove(&mut self, bucket: Bucket, position: Position) {
        self.edit(bucket, position, |pool, leaf, place| {
            if let Ok(place) = place {
                pool[leaf.range()].copy_within(place + 1.., place);
                leaf.len -= 1;
            }
        });
    }

    /// Lets `change` work on the leaf of `position`, with the place there as a binary search gives it.
    #[inline]
    fn edit(
        &mut self,
        bucket: Bucket,
        position: Position,
        change: impl FnOnce(&mut Vec<Entry>, &mut Leaf, Result<usize, usize>),
    ) {
        let (pool, set) = (&mut self.pool, &mut self.sets[bucket]);
        if let Set::One(leaf @ Leaf { len: MAX_LEAF.., .. }) = *set {
            *set = Set::Many(self.rows.len() as u32);
            self.rows.push(leaf.cut(pool).collect());
        }
        let apply = |pool: &mut Vec<Entry>, leaf: &mut Leaf| {
            let place =
                pool[leaf.range()].binary_search_by_key(&key(position), |it| key(it.position()));
            change(pool, leaf, place);
        };
        let row = match set {
            Set::One(leaf) => return apply(pool, leaf),
            Set::Many(row) => &mut self.rows[*row as usize],
        };
        let at = row[1..].partition_point(|&(bound, _)| key(bound) <= key(position));
        apply(pool, &mut row[at].1);
        match row[at].1 {
            Leaf { len: 0, .. } if at > 0 => drop(row.remove(at)),
            leaf @ Leaf { len: MAX_LEAF.., .. } => drop(row.splice(at..=at, leaf.cut(pool))),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;
    use crate::testing::Random;

    #[test]
    fn edited_sets_hold_what_a_tree_does() {
        let random = &mut Random::new(1);
        for len in [0, 1, 127, 128, 1000] {
            let entry = |order: usize| ((order as u32 / 64, order as u64), Access::new(order % 3));
            let mut plain: BTreeSet<_> = (0..len).map(|order| entry(2 * order)).collect();
            let (mut entries, every) = (DefSets::default(), &[Bucket::EVERY][..]);
            entries.fill(&every.repeat(len), plain.iter().map(|&(at, def)| (at, def, every)));
            for step in 0..40_000 {
                let (position, def) = entry(random.below(2000));
                // The set grows and shrinks in turn.
                if random.one_in(50) == (step / 10_000 % 2 == 0) {
                    entries.remove(Bucket::EVERY, position);
                    plain.remove(&(position, def));
                } else {
                    entries.insert(Bucket::EVERY, position, def);
                    plain.insert((position, def));
                }
                let end = entry(random.below(2001)).0;
                let expected = plain.range(..(end, Access::LIVE_ON_ENTRY)).next_back().copied();
                assert_eq!(entries.last(Bucket::EVERY, (0, 0)..end), expected);
            }
        }
    }
}
