//! Alias classes, which tell any two accesses apart: reads and writes, in one function or through
//! a summary, and across back edges.

use crate::handles::Class;
use crate::model::Summaries;
use crate::model::sets::{Member, MemberSet};

/// The classes that some bytes may lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Classes {
    Any,
    One(Class),
    /// Those that a summary lists.
    Listed(MemberSet),
}

impl Classes {
    #[inline]
    pub fn listed(set: MemberSet) -> Self {
        if set == MemberSet::EVERY { Self::Any } else { Self::Listed(set) }
    }

    #[inline]
    pub fn meet(self, other: Self, summaries: Option<&Summaries>) -> bool {
        match (self, other) {
            (Self::Any, _) | (_, Self::Any) => true,
            (Self::One(ours), Self::One(theirs)) => ours == theirs,
            (Self::One(class), Self::Listed(set)) | (Self::Listed(set), Self::One(class)) => {
                summaries.is_none_or(|known| known.sets.contains(set, Member::Class(class)))
            }
            (Self::Listed(ours), Self::Listed(theirs)) => {
                summaries.is_none_or(|known| known.sets.meet(ours, theirs))
            }
        }
    }
}
