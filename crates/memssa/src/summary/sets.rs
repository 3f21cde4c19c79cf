//! Sets of globals. Equal sets are stored once.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hashbrown::HashMap;

use crate::entity::{Table, entity};
use crate::host::Symbol;

entity! {
    /// A set of globals.
    pub(crate) Globals, "globals"
}

impl Globals {
    pub(crate) const NONE: Self = Self::new(0);
    /// Stands for any set that would be too large.
    const EVERY: Self = Self::new(1);
}

impl Default for Globals {
    fn default() -> Self {
        Self::NONE
    }
}

/// A symbol, or what the pointers in it lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Held {
    Itself(Symbol),
    Through(Symbol),
}

impl Held {
    /// A number that sorts as it does.
    #[inline]
    fn key(self) -> u64 {
        match self {
            Self::Itself(symbol) => symbol.index() as u64,
            Self::Through(symbol) => 1 << 32 | symbol.index() as u64,
        }
    }
}

fn is_subset(part: &[Held], whole: &[Held]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|member| rest.any(|other| other == member))
}

/// This bounds the space per function, which a long chain of calls would otherwise square.
const MAX_MEMBERS: usize = 1024;
/// Copying a set of this many members is quicker than looking up a union with it.
const SMALL: usize = 2;

#[derive(Clone, Debug, Default)]
struct Set {
    members: Box<[Held]>,
    has_exposed: bool,
    has_held: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Sets {
    sets: Table<Globals, Set>,
    by_members: HashMap<Box<[Held]>, Globals>,
    unions: HashMap<(Globals, Globals), Globals>,
}

impl Default for Sets {
    fn default() -> Self {
        let mut sets = Table::default();
        sets.push(Set::default());
        sets.push(Set { has_exposed: true, has_held: true, ..Set::default() });
        Self { sets, by_members: HashMap::new(), unions: HashMap::new() }
    }
}

impl Sets {
    /// The set of `members`, which are sorted on the way.
    #[inline]
    fn intern(&mut self, members: &mut Vec<Held>, has_exposed: bool) -> Globals {
        if members.is_empty() {
            return Globals::NONE;
        }
        members.sort_by_key(|member| member.key());
        members.dedup();
        if members.len() > MAX_MEMBERS {
            return Globals::EVERY;
        }
        *self.by_members.entry_ref(&members[..]).or_insert_with(|| {
            let has_held = matches!(members.last(), Some(Held::Through(_)));
            self.sets.push(Set { members: members[..].into(), has_exposed, has_held })
        })
    }

    /// The union of `sets` and some more `members`. Both lists are used up.
    pub(super) fn gather(
        &mut self,
        sets: &mut Vec<Globals>,
        members: &mut Vec<Held>,
        mut has_exposed: bool,
    ) -> Globals {
        sets.sort_unstable();
        sets.dedup();
        // Later sets tend to be larger, and to hold the others. Small ones are joined in one step.
        let mut all = Globals::NONE;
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
    fn union(&mut self, first: Globals, second: Globals) -> Globals {
        let (first, second) = (first.min(second), first.max(second));
        if first == Globals::NONE || first == second {
            return second;
        }
        if first == Globals::EVERY {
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
    pub fn contains(&self, set: Globals, member: Held) -> bool {
        set == Globals::EVERY
            || self.sets[set].members.binary_search_by_key(&member.key(), |it| it.key()).is_ok()
    }

    pub fn meet(&self, first: Globals, second: Globals) -> bool {
        let (first, second) = (first.min(second), first.max(second));
        first == Globals::EVERY
            || self.sets[first].members.iter().any(|&member| self.contains(second, member))
    }

    /// Whether an opaque pointer can lead to a member.
    #[inline]
    pub fn has_exposed(&self, set: Globals) -> bool {
        self.sets[set].has_exposed
    }

    /// Whether a member is an allocation that a global holds.
    #[inline]
    pub fn has_held(&self, set: Globals) -> bool {
        self.sets[set].has_held
    }

    /// The members, if there are at most `limit`.
    pub fn few(&self, set: Globals, limit: usize) -> Option<impl Iterator<Item = Held>> {
        let members = &self.sets[set].members;
        (set != Globals::EVERY && members.len() <= limit).then(|| members.iter().copied())
    }
}
