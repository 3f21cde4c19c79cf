//! Sets of globals, and sets of alias classes. Equal sets are stored once.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::entity::{Table, entity};
use crate::handles::{Class, Symbol};

entity! {
    /// A set of globals or of alias classes.
    pub(crate) MemberSet, "globals"
}

impl MemberSet {
    pub(crate) const NONE: Self = Self::new(0);
    /// Stands for any set that would be too large.
    pub(crate) const EVERY: Self = Self::new(1);
}

impl Default for MemberSet {
    fn default() -> Self {
        Self::NONE
    }
}

/// A piece of memory that summaries know by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Member {
    Global(Symbol),
    /// What the pointers in this global lead to.
    Pointee(Symbol),
    Class(Class),
}

impl Member {
    /// A number that sorts as it does.
    #[inline]
    fn key(self) -> u64 {
        match self {
            Self::Global(symbol) => symbol.index() as u64,
            Self::Pointee(symbol) => 1 << 32 | symbol.index() as u64,
            Self::Class(class) => 2 << 32 | class.index() as u64,
        }
    }
}

fn is_subset(part: &[Member], whole: &[Member]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|member| rest.any(|other| other == member))
}

/// This bounds the space per function, which a long chain of calls would otherwise square.
const MAX_MEMBERS: usize = 1024;
/// Copying a set of this many members is quicker than looking up a union with it.
const SMALL: usize = 2;

#[derive(Clone, Debug, Default)]
struct Set {
    members: Box<[Member]>,
    has_exposed: bool,
    has_pointee: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Sets {
    sets: Table<MemberSet, Set>,
    by_members: HashMap<Box<[Member]>, MemberSet>,
    unions: HashMap<(MemberSet, MemberSet), MemberSet>,
}

impl Default for Sets {
    fn default() -> Self {
        let mut sets = Table::default();
        sets.push(Set::default());
        sets.push(Set { has_exposed: true, has_pointee: true, ..Set::default() });
        Self { sets, by_members: HashMap::new(), unions: HashMap::new() }
    }
}

impl Sets {
    /// The set of `members`, which are sorted on the way.
    #[inline]
    fn intern(&mut self, members: &mut Vec<Member>, has_exposed: bool) -> MemberSet {
        if members.is_empty() {
            return MemberSet::NONE;
        }
        members.sort_by_key(|member| member.key());
        members.dedup();
        if members.len() > MAX_MEMBERS {
            return MemberSet::EVERY;
        }
        *self.by_members.entry_ref(&members[..]).or_insert_with(|| {
            let has_pointee = matches!(members.last(), Some(Member::Pointee(_)));
            self.sets.push(Set { members: members[..].into(), has_exposed, has_pointee })
        })
    }

    /// The union of `sets` and some more `members`. Both lists are used up.
    pub fn gather(
        &mut self,
        sets: &mut Vec<MemberSet>,
        members: &mut Vec<Member>,
        mut has_exposed: bool,
    ) -> MemberSet {
        sets.sort_unstable();
        sets.dedup();
        // Later sets tend to be larger, and to hold the others. Small ones are joined in one step.
        let mut all = MemberSet::NONE;
        for set in sets.drain(..).rev() {
            if let Some(few) = self.few(set, SMALL) {
                members.extend(few);
                has_exposed |= self.has_exposed(set);
                continue;
            }
            all = self.union(all, set);
        }
        let rest = self.intern(members, has_exposed);
        members.clear();
        self.union(all, rest)
    }

    #[inline]
    fn union(&mut self, first: MemberSet, second: MemberSet) -> MemberSet {
        let (first, second) = (first.min(second), first.max(second));
        if first == MemberSet::NONE || first == second {
            return second;
        }
        if first == MemberSet::EVERY {
            return first;
        }
        if let Some(&known) = self.unions.get(&(first, second)) {
            return known;
        }
        let (ours, theirs) = (&self.sets[first], &self.sets[second]);
        let union = if is_subset(&ours.members, &theirs.members) {
            second
        } else {
            let mut members = [&*ours.members, &*theirs.members].concat();
            self.intern(&mut members, ours.has_exposed || theirs.has_exposed)
        };
        self.unions.insert((first, second), union);
        union
    }

    #[inline]
    pub fn contains(&self, set: MemberSet, member: Member) -> bool {
        set == MemberSet::EVERY
            || self.sets[set].members.binary_search_by_key(&member.key(), |it| it.key()).is_ok()
    }

    pub fn meet(&self, first: MemberSet, second: MemberSet) -> bool {
        let (first, second) = (first.min(second), first.max(second));
        first == MemberSet::EVERY
            || self.sets[first].members.iter().any(|&member| self.contains(second, member))
    }

    /// Whether an opaque pointer can lead to a member.
    #[inline]
    pub fn has_exposed(&self, set: MemberSet) -> bool {
        self.sets[set].has_exposed
    }

    /// Whether a member is an allocation that a global holds.
    #[inline]
    pub fn has_pointee(&self, set: MemberSet) -> bool {
        self.sets[set].has_pointee
    }

    /// The members, if there are at most `limit`.
    pub fn few(&self, set: MemberSet, limit: usize) -> Option<impl Iterator<Item = Member>> {
        let members = &self.sets[set].members;
        (set != MemberSet::EVERY && members.len() <= limit).then(|| members.iter().copied())
    }
}
