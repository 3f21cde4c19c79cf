//! Merging the copies of an access, ranking, and grouping.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::copies::MIN_LARGE_BYTES;
use crate::finding::{Finding, Obstacle, Place, Reason, Situation};
use crate::positions::Frame;
use crate::shares::Share;

/// How many times greater the share of a finding without a remedy must be to rank as high.
const DISCOUNT: u64 = 10;

/// What the copies of one piece of source have in common, across functions and modules.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    frame: Option<Frame>,
    /// Stands in for the frame where there is none.
    text: Option<(Arc<str>, String)>,
}

impl Place {
    /// Equal for the copies that unrolling and inlining make of the code in the leading frame.
    pub fn identity(&self) -> Identity {
        let text =
            self.frames.is_empty().then(|| (self.function.clone(), self.instruction.clone()));
        Identity { frame: self.frame().cloned(), text }
    }

    /// The same for its whole line. Rust's copies of one loop may end in different parts of that.
    pub(crate) fn line_identity(&self) -> Identity {
        let mut identity = self.identity();
        identity.frame.iter_mut().for_each(|frame| frame.column = 0);
        identity
    }
}

impl Finding {
    /// Whether it stays in a loop, is repeated, or is a large copy of a local variable.
    pub fn is_avoidable(&self) -> bool {
        self.situation != Situation::Needed && self.bytes.is_none_or(|it| it >= MIN_LARGE_BYTES)
    }

    /// Keeps the hottest copy of each access in the source, and sorts the hottest first.
    ///
    /// Shares add up only within a function. Several modules may hold one function, and a profile
    /// does not tell the instances of a generic one apart.
    pub fn rank(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by_key(Self::order);
        let mut merged = merge(all, Self::identity, |kept, copy| {
            kept.copies += copy.copies;
            if Arc::ptr_eq(&kept.place.function, &copy.place.function) {
                kept.share = kept.share.zip(copy.share).map(|(own, other)| own + other);
            }
        });
        merged.sort_by_key(Self::order);
        merged
    }

    /// Sorts the findings that matter most first.
    pub fn order(&self) -> impl Ord + use<> {
        let heat = self.around.as_ref().map(|around| around.heat);
        (Reverse(self.share), self.situation as u8, Reverse((heat, self.bytes)))
    }

    /// One position may hold several accesses, as that of a macro does, so their names count too.
    /// Unrolling changes indices, which do not. Without names, the library's code tells them apart.
    fn identity(&self) -> impl Eq + Hash + use<> {
        let name = self.subject.as_deref().map(without_indices);
        let library = self.place.frames[..self.place.lead].to_vec();
        let what = (self.action, self.situation, self.bytes, name.ok_or(library));
        (self.place.identity(), self.loop_identity(), what)
    }

    /// Equal for the findings in all copies of one loop.
    pub fn loop_identity(&self) -> Option<Identity> {
        self.around.as_ref().map(|around| around.place.line_identity())
    }
}

pub(crate) fn without_indices(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        depth == 0
    };
    name.chars().filter(is_outside).collect()
}

/// Findings that are best fixed together, such as all that one loop can keep in locals.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Group {
    /// Hottest first. There is at least one.
    pub findings: Vec<Finding>,
    /// Their part of the profile.
    pub share: Option<Share>,
}

impl Group {
    /// Merges the copies of each access, and groups the rest by what blocks them. The groups are
    /// sorted by their weighted shares, then by situation, and then the hottest first.
    pub fn gather(mut findings: Vec<Finding>) -> Vec<Self> {
        // A loop's first iteration is often copied out in front of it, and needs no finding of its own.
        let is_needed = |it: &Finding| it.situation == Situation::Needed;
        let staying: HashSet<_> =
            findings.iter().filter(|it| !is_needed(it)).map(|it| it.place.identity()).collect();
        findings.retain(|it| !is_needed(it) || !staying.contains(&it.place.identity()));

        let groups = Finding::rank(findings)
            .into_iter()
            .map(|it| Self { share: it.share, findings: vec![it] });
        let key = |group: &Self| GroupKey::of(&group.findings[0]);
        let mut groups = merge(groups, key, |kept, other| {
            kept.findings.extend(other.findings);
            kept.share = kept.share.zip(other.share).map(|(own, other)| own + other);
        });
        groups.sort_by_key(|group| Reverse(group.weight()));
        groups
    }

    /// Its share, where a finding without a remedy counts for less: most such accesses are needed.
    fn weight(&self) -> Option<Share> {
        let parts = |finding: &Finding| if finding.remedies.is_empty() { DISCOUNT } else { 1 };
        self.findings.iter().map(|finding| Some(finding.share? / parts(finding))).sum()
    }
}

/// What the findings of a group have in common.
#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    /// Each can be kept in a local variable throughout this loop.
    Locals(Identity),
    /// This loop loads and stores each, and there is no remedy.
    NoRemedy(Identity),
    /// Each copy is a group of its own.
    Copy(Identity),
    Obstacles {
        around: Option<Identity>,
        earlier: Option<Identity>,
        situation: Situation,
        blockers: Vec<(Reason, Vec<Identity>)>,
        omitted: usize,
    },
}

impl GroupKey {
    fn of(finding: &Finding) -> Self {
        let &Finding { situation, omitted, is_updated, .. } = finding;
        match (finding.kept_in.clone(), finding.loop_identity()) {
            (Some(kept_in), _) => Self::Locals(kept_in),
            (_, Some(around)) if is_updated && finding.remedies.is_empty() => {
                Self::NoRemedy(around)
            }
            _ if situation == Situation::Copied => Self::Copy(finding.place.identity()),
            (_, around) => {
                let earlier = finding.earlier.as_ref().map(|place| place.identity());
                Self::Obstacles { around, earlier, situation, blockers: blockers(finding), omitted }
            }
        }
    }
}

/// The other accesses that are in the way.
fn blockers(finding: &Finding) -> Vec<(Reason, Vec<Identity>)> {
    let blocker = |it: &Obstacle| {
        let places = it.place.iter().chain(it.notes.iter().map(|note| &note.place));
        (it.reason, places.map(|place| place.identity()).collect())
    };
    finding.obstacles.iter().filter(|it| it.reason.is_conflict()).map(blocker).collect()
}

/// Folds each item into the first that has its key.
fn merge<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
    fold: impl Fn(&mut T, T),
) -> Vec<T> {
    let (mut firsts, mut merged) = (HashMap::new(), Vec::new());
    for item in items {
        match *firsts.entry(key(&item)).or_insert(merged.len()) {
            first if first < merged.len() => fold(&mut merged[first], item),
            _ => merged.push(item),
        }
    }
    merged
}
