//! The summary of one function, from its facts and the present summaries of its callees.

use alloc::vec::Vec;

use super::facts::{CallSite, Owner, Record, Use};
use super::spans::merge_spans;
use super::{Globals, Held, Span, Summaries, Summary, Touch};
use crate::alias::spread::Spread;
use crate::effects::Spaces;

/// A summary under construction. Its buffers serve one function after another.
#[derive(Default)]
pub(super) struct Draft {
    summary: Summary,
    spans: Vec<Span>,
    named: [Vec<Held>; 3],
    /// The callees' globals, by how they count here.
    sets: [Vec<Globals>; 3],
}

/// Calls `each` with the index of each kind in `touch`.
#[inline(always)]
fn each_kind(touch: Touch, mut each: impl FnMut(usize)) {
    for (index, kind) in Touch::EACH.into_iter().enumerate() {
        if touch.has(kind) {
            each(index);
        }
    }
}

impl Draft {
    pub fn summarise(
        &mut self,
        summaries: &mut Summaries,
        facts: &Record,
        pointers: u64,
    ) -> Summary {
        self.summary = Summary {
            tracked: pointers & !facts.captured,
            shared: facts.shared,
            orders: facts.orders,
            ..Summary::NOTHING
        };
        for &(touch, spaces) in &facts.outside {
            if summaries.hold_globals(spaces).is_some() {
                self.summary.outside = self.summary.outside | touch;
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
        facts.spans.iter().for_each(|&span| self.add_span(span));
        facts.touches.iter().for_each(|used| self.add(summaries, used));
        let unknown = Summary::default();
        for call in &facts.calls {
            let callees =
                call.targets.as_ref().and_then(|targets| summaries.resolve(targets.list(facts)));
            let are_fed =
                |callees: &&[&Summary]| callees.iter().all(|it| it.is_fed_by(call.described));
            for callee in callees.as_deref().filter(are_fed).unwrap_or(&[&unknown]) {
                self.add_call(summaries, facts, call, callee);
            }
        }
        self.finish(summaries)
    }

    #[inline]
    fn add_span(&mut self, span: Span) {
        self.summary.used |= 1 << span.position.min(63);
        if !span.touch.has(self.summary.lost(span.position)) {
            self.spans.push(span);
        }
    }

    #[inline]
    fn add(&mut self, summaries: &Summaries, used: &Use) {
        match used.owner {
            Owner::Parameter(position) => used.spans(position, |span| self.add_span(span)),
            Owner::Result => self.summary.result = self.summary.result | used.touch,
            Owner::Global(Held::Through(symbol)) if !summaries.owns(symbol) => {
                self.add_shared(used.touch, used.spaces)
            }
            Owner::Global(held) => each_kind(used.touch, |kind| self.named[kind].push(held)),
            Owner::Unknown => self.add_shared(used.touch, used.spaces),
        }
    }

    #[inline]
    fn add_shared(&mut self, touch: Touch, spaces: Spaces) {
        let shared = &mut self.summary.shared;
        each_kind(touch, |kind| shared[kind] = shared[kind] | spaces);
    }

    fn add_call(
        &mut self,
        summaries: &Summaries,
        facts: &Record,
        call: &CallSite,
        callee: &Summary,
    ) {
        let here = |touch: Touch| call.writes.map_or(touch, |writes| touch.writing_as(writes));
        let reach = summaries.reach(callee, call.declared);
        for (index, touch) in Touch::EACH.into_iter().enumerate() {
            self.add_shared(here(touch), reach.shared[index]);
            let globals = reach.globals[index];
            if globals != Globals::NONE {
                each_kind(here(touch), |kind| self.sets[kind].push(globals));
            }
        }
        // The result's fate is not followed, so writes to it count as writes to anything shared.
        self.add_shared(here(callee.result), summaries.spaces.unwrap_or(Spaces::ALL));
        let summary = &mut self.summary;
        summary.outside = summary.outside | here(reach.outside);
        summary.orders = [0, 1].map(|index| summary.orders[index] | callee.orders[index]);

        for (position, used) in &facts.arguments[call.arguments.range()] {
            let mut all = Touch::NONE;
            callee.through(*position, used.touch, used.bytes, |span| match used.owner {
                Owner::Parameter(own) => {
                    self.add_passed(own, used, Span { touch: here(span.touch), ..span })
                }
                _ => all = all | span.touch,
            });
            if all != Touch::NONE {
                self.add(summaries, &Use { touch: here(all), ..*used });
            }
        }
    }

    /// Adds what a callee does to `span` of an argument that comes from the parameter `own`.
    #[inline]
    fn add_passed(&mut self, own: u32, used: &Use, span: Span) {
        self.summary.used |= 1 << own.min(63);
        let touch = span.touch.without(self.summary.lost(own));
        if touch == Touch::NONE {
            return;
        }
        // A step that stays in bounds may join those that the caller has taken.
        let step = Spread::at(if span.in_bounds { span.bytes.start.max(0) } else { 0 });
        let offsets = Spread { min: used.offsets.0, max: used.offsets.1, ..Spread::ANY }.plus(step);
        let bytes = span.bytes.swept(Spread::at(-step.min));
        let moved = Use { touch, offsets: (offsets.min, offsets.max), bytes, ..*used };
        moved.spans(own, |span| self.spans.push(span));
    }

    fn finish(&mut self, summaries: &mut Summaries) -> Summary {
        let mut summary = core::mem::take(&mut self.summary);
        for (kind, (named, sets)) in self.named.iter_mut().zip(&mut self.sets).enumerate() {
            if named.is_empty() && sets.is_empty() {
                continue;
            }
            let is_exposed =
                |held: &Held| matches!(*held, Held::Itself(symbol) if summaries.is_exposed(symbol));
            let has_exposed = named.iter().any(is_exposed);
            summary.globals[kind] = summaries.sets.gather(sets, named, has_exposed);
        }
        self.spans.retain(|span| !span.touch.has(summary.lost(span.position)));
        merge_spans(&mut self.spans);
        summary.spans = self.spans.drain(..).collect();
        summary
    }
}
