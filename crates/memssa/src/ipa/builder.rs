//! The summary of one function, from its facts and the present summaries of its callees.

use alloc::vec::Vec;

use super::facts::{CallSite, LocalFacts, Owner, Use};
use super::ranges::merge_ranges;
use crate::model::offsets::StridedInterval;
use crate::model::sets::{Member, MemberSet};
use crate::model::summary::{ArgumentRange, ModRef, Summary};
use crate::model::{Spaces, Summaries};

/// A summary under construction. Its buffers serve one function after another.
#[derive(Default)]
pub(super) struct SummaryBuilder {
    summary: Summary,
    ranges: Vec<ArgumentRange>,
    named: [Vec<Member>; 3],
    /// The callees' globals, by how they count here.
    sets: [Vec<MemberSet>; 3],
    /// The alias classes that are touched, and those that are written: single ones, and callees' sets.
    classes: [(Vec<Member>, Vec<MemberSet>); 2],
    /// Some function of the module names a class, so that they are worth gathering.
    pub gathers_classes: bool,
}

/// Calls `each` with the index of each kind in `mod_ref`.
#[inline(always)]
fn each_kind(mod_ref: ModRef, mut each: impl FnMut(usize)) {
    for (index, kind) in ModRef::EACH.into_iter().enumerate() {
        if mod_ref.has(kind) {
            each(index);
        }
    }
}

impl SummaryBuilder {
    pub fn summarise(&mut self, summaries: &mut Summaries, facts: &LocalFacts) -> Summary {
        self.summary = Summary {
            tracked: facts.tracked,
            shared: facts.shared,
            orders: facts.orders,
            ..Summary::NOTHING
        };
        for &(mod_ref, spaces) in &facts.outside {
            if summaries.hold_globals(spaces).is_some() {
                self.summary.outside = self.summary.outside | mod_ref;
            }
        }
        for (own, targets, position) in &facts.passed {
            let captures = |callees: &[&Summary]| callees.iter().any(|it| it.captures(*position));
            if !self.summary.captures(*own)
                && summaries.resolve(targets.list(facts)).is_none_or(|it| captures(&it))
            {
                self.summary.tracked &= !(1 << own);
            }
        }
        facts.ranges.iter().for_each(|&range| self.add_range(range));
        facts.touches.iter().for_each(|used| self.add(summaries, used));
        let unknown = Summary::default();
        for call in &facts.calls {
            let callees =
                call.targets.as_ref().and_then(|targets| summaries.resolve(targets.list(facts)));
            let are_fed =
                |callees: &&[&Summary]| callees.iter().all(|it| it.is_fed_by(call.pointers));
            for callee in callees.as_deref().filter(are_fed).unwrap_or(&[&unknown]) {
                self.add_call(summaries, facts, call, callee);
                if self.gathers_classes {
                    self.add_classes_of_call(facts, call, callee);
                }
            }
        }
        self.summary.classes = match self.gathers_classes {
            true => self.gather_classes(summaries, facts),
            false => [MemberSet::EVERY; 2],
        };
        self.finish(summaries)
    }

    fn add_classes_of_call(&mut self, facts: &LocalFacts, call: &CallSite, callee: &Summary) {
        let mut arguments = facts.arguments[call.arguments.range()].iter();
        let orders = callee.orders != [Spaces::NONE; 2];
        let writes = call.declared[1] != Spaces::NONE
            || callee.result != ModRef::NONE
            || arguments.any(|it| it.1.mod_ref != ModRef::READ);
        let kinds = self.classes.iter_mut().zip(callee.classes);
        for ((named, sets), theirs) in kinds.take(1 + usize::from(writes || orders)) {
            match call.class.filter(|_| !orders) {
                Some(class) => named.push(Member::Class(class)),
                None => sets.push(theirs),
            }
        }
    }

    fn gather_classes(&mut self, summaries: &mut Summaries, facts: &LocalFacts) -> [MemberSet; 2] {
        let kinds = [(0, ModRef::ALL), (1, ModRef::WRITE | ModRef::LEAVING)];
        kinds.map(|(index, kind)| {
            let (named, sets) = &mut self.classes[index];
            let own = facts.classes.iter().filter(|&&(_, is_written)| is_written || index == 0);
            named.extend(own.map(|&(class, _)| Member::Class(class)));
            sets.extend(facts.unclassed.has(kind).then_some(MemberSet::EVERY));
            summaries.sets.gather(sets, named, false)
        })
    }

    #[inline]
    fn add_range(&mut self, range: ArgumentRange) {
        self.summary.used |= 1 << range.position.min(63);
        if !range.mod_ref.has(self.summary.lost(range.position)) {
            self.ranges.push(range);
        }
    }

    #[inline]
    fn add(&mut self, summaries: &Summaries, used: &Use) {
        match used.owner {
            Owner::Parameter(position) => used.ranges(position, |range| self.add_range(range)),
            Owner::Result => self.summary.result = self.summary.result | used.mod_ref,
            Owner::Global(Member::Pointee(symbol)) if !summaries.owns(symbol) => {
                self.add_shared(used.mod_ref, used.spaces)
            }
            Owner::Global(member) => each_kind(used.mod_ref, |kind| self.named[kind].push(member)),
            Owner::Unknown => self.add_shared(used.mod_ref, used.spaces),
        }
    }

    #[inline]
    fn add_shared(&mut self, mod_ref: ModRef, spaces: Spaces) {
        let shared = &mut self.summary.shared;
        each_kind(mod_ref, |kind| shared[kind] = shared[kind] | spaces);
    }

    fn add_call(
        &mut self,
        summaries: &Summaries,
        facts: &LocalFacts,
        call: &CallSite,
        callee: &Summary,
    ) {
        let here =
            |mod_ref: ModRef| call.writes.map_or(mod_ref, |writes| mod_ref.writing_as(writes));
        let other = summaries.other_effects(callee, call.declared);
        for (index, mod_ref) in ModRef::EACH.into_iter().enumerate() {
            self.add_shared(here(mod_ref), other.shared[index]);
            let globals = other.globals[index];
            if globals != MemberSet::NONE {
                each_kind(here(mod_ref), |kind| self.sets[kind].push(globals));
            }
        }
        // Where the result goes is not followed, so writes to it count as writes to anything shared.
        self.add_shared(here(callee.result), summaries.spaces.unwrap_or(Spaces::ALL));
        let summary = &mut self.summary;
        summary.outside = summary.outside | here(other.outside);
        summary.orders = [0, 1].map(|index| summary.orders[index] | callee.orders[index]);

        for (position, used) in &facts.arguments[call.arguments.range()] {
            let mut all = ModRef::NONE;
            callee.through(*position, used.mod_ref, used.bytes, |range| match used.owner {
                Owner::Parameter(own) => self.add_passed(
                    own,
                    used,
                    ArgumentRange { mod_ref: here(range.mod_ref), ..range },
                ),
                _ => all = all | range.mod_ref,
            });
            if all != ModRef::NONE {
                self.add(summaries, &Use { mod_ref: here(all), ..*used });
            }
        }
    }

    /// Adds what a callee does to `range` of an argument that comes from the parameter `own`.
    #[inline]
    fn add_passed(&mut self, own: u32, used: &Use, range: ArgumentRange) {
        self.summary.used |= 1 << own.min(63);
        let mod_ref = range.mod_ref.without(self.summary.lost(own));
        if mod_ref == ModRef::NONE {
            return;
        }
        // A step that stays in bounds may join those that the caller has taken.
        let step = StridedInterval::at(if range.in_bounds { range.bytes.start.max(0) } else { 0 });
        let offsets =
            StridedInterval { min: used.offsets.0, max: used.offsets.1, ..StridedInterval::ANY }
                .plus(step);
        let bytes = range.bytes.swept(StridedInterval::at(-step.min));
        let moved = Use { mod_ref, offsets: (offsets.min, offsets.max), bytes, ..*used };
        moved.ranges(own, |range| self.ranges.push(range));
    }

    fn finish(&mut self, summaries: &mut Summaries) -> Summary {
        let mut summary = core::mem::take(&mut self.summary);
        for (kind, (named, sets)) in self.named.iter_mut().zip(&mut self.sets).enumerate() {
            if named.is_empty() && sets.is_empty() {
                continue;
            }
            let is_exposed = |member: &Member| matches!(*member, Member::Global(symbol) if summaries.is_exposed(symbol));
            let has_exposed = named.iter().any(is_exposed);
            summary.globals[kind] = summaries.sets.gather(sets, named, has_exposed);
        }
        self.ranges.retain(|range| !range.mod_ref.has(summary.lost(range.position)));
        merge_ranges(&mut self.ranges);
        summary.ranges = self.ranges.drain(..).collect();
        summary
    }
}
