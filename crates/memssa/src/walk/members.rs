//! The sorted sets of defs behind the buckets.
//!
//! Most are small and never edited, so they share one sorted vector. A set moves to a tree of its
//! own when it is first edited.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use crate::entity::{Run, Table, entity};
use crate::graph::{Access, Position};

entity! {
    /// A set of defs, sorted by position.
    pub(super) Bucket, "bucket"
}

impl Bucket {
    /// The bucket of all defs.
    pub const EVERY: Self = Self::new(0);
}

#[derive(Clone, Copy, Debug)]
struct Member {
    rank: u32,
    def: Access,
    order: u64,
}

#[derive(Clone, Copy, Debug)]
enum Set {
    Shared(Run),
    Tree(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Members {
    sets: Table<Bucket, Set>,
    shared: Vec<Member>,
    trees: Vec<BTreeMap<Position, Access>>,
}

impl Default for Members {
    fn default() -> Self {
        Self {
            sets: Table::filled(1, Set::Shared(Run::default())),
            shared: Vec::new(),
            trees: Vec::new(),
        }
    }
}

impl Members {
    pub fn new_bucket(&mut self) -> Bucket {
        self.sets.push(Set::Shared(Run::default()))
    }

    /// Fills the empty buckets. `defs` come in rising order, and `filings` lists all their buckets.
    pub fn fill<'a>(
        &mut self,
        filings: &[Bucket],
        defs: impl Iterator<Item = (Position, Access, &'a [Bucket])>,
    ) {
        let mut runs = Table::filled(self.sets.len(), Run::default());
        filings.iter().for_each(|&bucket| runs[bucket].end += 1);
        let mut next = 0;
        for bucket in runs.keys() {
            next += core::mem::replace(&mut runs[bucket], Run { start: next, end: next }).end;
        }
        self.shared =
            alloc::vec![Member { rank: 0, def: Access::LIVE_ON_ENTRY, order: 0 }; filings.len()];
        for ((rank, order), def, buckets) in defs {
            for &bucket in buckets {
                self.shared[runs[bucket].end as usize] = Member { rank, def, order };
                runs[bucket].end += 1;
            }
        }
        runs.keys().for_each(|bucket| self.sets[bucket] = Set::Shared(runs[bucket]));
    }

    /// The last member of `bucket` within `range`.
    #[inline]
    pub fn last(&self, bucket: Bucket, range: Range<Position>) -> Option<(Position, Access)> {
        let last = match self.sets[bucket] {
            Set::Shared(run) => {
                let members = &self.shared[run.range()];
                let before =
                    members.partition_point(|member| (member.rank, member.order) < range.end);
                members[..before].last().map(|member| ((member.rank, member.order), member.def))
            }
            Set::Tree(tree) => self.trees[tree as usize]
                .range(..range.end)
                .next_back()
                .map(|(&at, &def)| (at, def)),
        };
        last.filter(|&(position, _)| position >= range.start)
    }

    pub fn edit(&mut self, bucket: Bucket) -> &mut BTreeMap<Position, Access> {
        let tree = match self.sets[bucket] {
            Set::Tree(tree) => tree as usize,
            Set::Shared(run) => {
                let members = self.shared[run.range()].iter();
                self.sets[bucket] = Set::Tree(self.trees.len() as u32);
                self.trees.push(
                    members.map(|member| ((member.rank, member.order), member.def)).collect(),
                );
                self.trees.len() - 1
            }
        };
        &mut self.trees[tree]
    }
}
