//! The accesses that stay in loops although their address does not change, merged and grouped.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::finding::{Action, Finding, Heat, Place, Reason, Situation};
use crate::inquiry::Inquiry;
use crate::loops::Variance;
use crate::positions::Frame;

/// What the copies of one piece of source have in common, across functions and modules.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    frames: Vec<Frame>,
    /// Stands in for the frames where there are none.
    text: Option<(Arc<str>, String)>,
}

impl Place {
    /// Equal for the copies that unrolling and inlining make of the code in the leading frame.
    pub fn identity(&self) -> Identity {
        let frames = self.frames.iter().take(self.lead + 1).cloned().collect();
        let text =
            self.frames.is_empty().then(|| (self.function.clone(), self.instruction.clone()));
        Identity { frames, text }
    }
}

/// An access that is worth explaining, found without alias analysis.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The access.
    pub place: Arc<Place>,
    /// Where its loop starts.
    pub around: Arc<Place>,
    /// What it does.
    pub action: Action,
    /// How much it matters.
    pub heat: Heat,
    /// How many instructions it stands for.
    pub copies: usize,
}

impl Inquiry<'_, '_, '_> {
    /// The plain loads and stores whose address is the same on each iteration of their loop.
    pub fn candidates(&self) -> Vec<Candidate> {
        let (mut starts, mut found) = (HashMap::new(), Vec::new());
        for inst in self.loops.reachable() {
            let Some(address) = self.function.address(inst) else { continue };
            let Some(cycle) = self.loops.around(inst) else { continue };
            let action = self.action(inst);
            if action != Action::Other
                && self.loops.variance(cycle, address) == Variance::Constant
                && self.inherent(inst).is_none()
            {
                let around = starts.entry(cycle).or_insert_with(|| self.start(cycle)).clone();
                let heat = self.loops.heat(cycle, inst);
                found.push(Candidate { place: self.place(inst), around, action, heat, copies: 1 });
            }
        }
        found
    }
}

impl Candidate {
    /// Keeps the hottest copy of each source position, and sorts the hottest first.
    pub fn rank(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by_key(|candidate| std::cmp::Reverse(candidate.heat));
        let key = |it: &Self| (it.place.identity(), it.around.identity(), it.action);
        merge(all, key, |kept, copy| kept.copies += copy.copies)
    }
}

/// Findings in one loop that have the same obstacles.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Group {
    /// Hottest first. There is at least one.
    pub findings: Vec<Finding>,
}

impl Group {
    /// Merges the copies of each source position, and groups the rest by what blocks them.
    /// The groups are sorted by situation, and then the hottest first.
    pub fn gather(mut findings: Vec<Finding>) -> Vec<Self> {
        let heat = |it: &Finding| std::cmp::Reverse(it.around.as_ref().map(|around| around.heat));
        findings.sort_by_key(|finding| (finding.situation as u8, heat(finding)));
        let around = |it: &Finding| it.around.as_ref().map(|around| around.place.identity());
        // A loop's first iteration is often copied out in front of it, and needs no finding of its own.
        let is_needed = |it: &Finding| it.situation == Situation::Needed;
        let staying: HashSet<_> =
            findings.iter().filter(|it| !is_needed(it)).map(|it| it.place.identity()).collect();
        findings.retain(|it| !is_needed(it) || !staying.contains(&it.place.identity()));
        let key = |it: &Finding| (it.place.identity(), around(it), it.action, it.situation);
        let findings = merge(findings, key, |kept, copy| kept.copies += copy.copies);

        let groups = findings.into_iter().map(|finding| Self { findings: vec![finding] });
        let key = |group: &Self| {
            let first = &group.findings[0];
            let earlier = first.earlier.as_ref().map(|place| place.identity());
            (around(first), earlier, first.situation, first.omitted, blockers(first))
        };
        merge(groups, key, |kept, other| kept.findings.extend(other.findings))
    }
}

fn blockers(finding: &Finding) -> Vec<(Reason, String, Vec<Identity>)> {
    let blocker = |it: &crate::Obstacle| {
        let places = it.place.iter().chain(it.notes.iter().map(|note| &note.place));
        (it.reason, it.message.clone(), places.map(|place| place.identity()).collect())
    };
    finding.obstacles.iter().map(blocker).collect()
}

/// Folds each item into the first that has its key.
fn merge<T, K: Eq + std::hash::Hash>(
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
