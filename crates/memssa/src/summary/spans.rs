//! Keeping the spans of a summary few and in order.

use alloc::vec::Vec;

use super::{Span, Summary};
use crate::alias::spread::Bytes;

/// The spans of one kind through one parameter are merged down to this many.
const MAX_SPANS: usize = 12;

impl Span {
    #[inline]
    fn take_in(&mut self, other: &Self) {
        self.bytes = self.bytes.hull(other.bytes);
        self.in_bounds &= other.in_bounds;
    }

    #[inline]
    fn kind(&self) -> u64 {
        u64::from(self.position) << 8 | u64::from(self.touch.0)
    }
}

/// Adds `span`, or lets one of the last few take it in. Code tends to go through memory in order.
#[inline]
pub(super) fn push_span(spans: &mut Vec<Span>, span: Span) {
    let touches = |near: &&mut Span| {
        near.kind() == span.kind()
            && span.bytes.start <= near.bytes.end
            && near.bytes.start <= span.bytes.end
    };
    match spans.iter_mut().rev().take(4).find(touches) {
        Some(near) => near.take_in(&span),
        None => spans.push(span),
    }
}

/// Joins spans that touch, and then those nearest each other until few are left.
#[inline]
pub(super) fn merge_spans(spans: &mut Vec<Span>) {
    if spans.len() < 2 {
        return;
    }
    spans.sort_unstable_by_key(|span| {
        i128::from(span.kind()) << 64 | i128::from(span.bytes.start.abs_diff(i64::MIN))
    });
    join(spans, |_| 0);
    if spans.len() <= MAX_SPANS {
        return;
    }
    let runs = spans.chunk_by(|first, second| first.kind() == second.kind());
    let crowded = runs.filter(|run| run.len() > MAX_SPANS).map(|run| {
        let mut gaps: Vec<_> =
            run.windows(2).map(|pair| pair[1].bytes.start - pair[0].bytes.end).collect();
        (run[0].kind(), *gaps.select_nth_unstable(run.len() - MAX_SPANS - 1).1)
    });
    let crowded: Vec<_> = crowded.collect();
    join(spans, |kind| {
        crowded.binary_search_by_key(&kind, |run| run.0).map_or(0, |at| crowded[at].1)
    });
}

/// Joins sorted spans of one kind that are no further apart than the `gap` for that kind.
fn join(spans: &mut Vec<Span>, gap: impl Fn(u64) -> i64) {
    spans.dedup_by(|later, earlier| {
        let joins = later.kind() == earlier.kind()
            && later.bytes.start - earlier.bytes.end <= gap(earlier.kind());
        if joins {
            earlier.take_in(later);
        }
        joins
    });
}

impl Summary {
    /// Makes the spans cover the `old` ones, so that rounds of a recursion only ever add.
    pub(super) fn outgrow(&mut self, old: &Self, is_impatient: bool) {
        for span in &mut self.spans {
            let covers = |other: &Span| {
                other.kind() == span.kind() && other.bytes.hull(span.bytes) == other.bytes
            };
            if is_impatient && !old.spans.iter().any(covers) {
                (span.bytes, span.in_bounds) = (Bytes::ALL, false);
            }
        }
        for span in &old.spans {
            if !span.touch.has(self.lost(span.position)) {
                self.spans.push(*span);
            }
        }
        self.used |= old.used;
        merge_spans(&mut self.spans);
    }
}
