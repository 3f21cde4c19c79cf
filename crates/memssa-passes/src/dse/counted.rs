//! The bytes that a counted loop is certain to have overwritten when it ends.
//!
//! ```text
//! loop:  %i = phi [0, entry], [%next, loop]
//!        store %x, %p + 4 * %i
//!        %next = add %i, 1
//!        br %next == 1024, exit, loop     ; on this edge, %p holds 4096 new bytes
//! ```
//!
//! The counter starts at a constant and grows by another, so the count of iterations before that edge
//! has a lower bound. A store counts if it dominates the latch, since it then runs in each of them.

use alloc::vec::Vec;

use memssa::flow::Cycle;
use memssa::{
    Action, Block, CachingWalker, DecomposedLocation, Host, Integer, Location, Site, Size, Value,
    offset_steps,
};

use crate::editor::{Counted, Editor};
use crate::function::Function;

/// Bounds the work on one loop, and on one chain of arithmetic.
const MAX_BLOCKS: usize = 16;
const MAX_STEPS: usize = 8;
/// Numbers stay below this, so that no product of two overflows.
const LIMIT: i64 = 1 << 30;

/// The bytes that are overwritten once the edge from `exiting` to outside `cycle` is taken.
pub(super) struct Overwritten {
    pub cycle: Cycle,
    pub exiting: Block,
    pub location: DecomposedLocation,
}

/// A phi of the header that starts at a constant and grows by a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Counter {
    first: i64,
    step: i64,
    latch: Block,
    /// No integer that it passes through wraps below this.
    limit: i64,
}

pub(super) fn overwritten<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
) -> Vec<Overwritten> {
    let (cycles, mut all) = (function.flow().cycles(), Vec::new());
    for cycle in cycles
        .all()
        .filter(|&it| cycles.entries(it).len() == 1 && cycles.blocks(it).len() <= MAX_BLOCKS)
    {
        for &exiting in cycles.blocks(cycle) {
            for location in locations(function, cycle, exiting).unwrap_or_default() {
                let location = walker.aliases().decompose(location);
                let is_fixed =
                    walker.aliases().is_loop_invariant(&location, cycles.entries(cycle)[0]);
                all.extend((is_fixed && location.is_exact()).then_some(Overwritten {
                    cycle,
                    exiting,
                    location,
                }));
            }
        }
    }
    all
}

fn locations<E: Editor>(
    function: &Function<E>,
    cycle: Cycle,
    exiting: Block,
) -> Option<Vec<Location>> {
    let flow = function.flow();
    let Counted { value, end, successor } =
        function.host.behaviour(function.last_instruction(exiting)?).counted?;
    let tested =
        counter(function, cycle, value).filter(|_| flow.cycles().contains(cycle, successor))?;
    (tested.first >= 0 && end <= tested.limit).then_some(())?;
    let completed = (end - tested.first + tested.step - 1).max(0) / tested.step;

    // The stores that walk through one object at one stride, and the bytes of their first iteration.
    let mut runs = Vec::new();
    for &block in flow
        .cycles()
        .blocks(cycle)
        .iter()
        .filter(|&&it| flow.dominators().dominates(it, tested.latch))
    {
        let count = completed + i64::from(flow.dominators().dominates(block, exiting));
        for inst in function.defs(block) {
            if let Action::Store(store) = function.action(inst)
                && let Size::Exactly(size) = store.location.size
                && let Some((base, start, stride)) = strided(function, cycle, store.location, count)
            {
                runs.push(((base, stride, count), start..start + size as i64, store.location));
            }
        }
    }
    runs.sort_unstable_by_key(|it| (it.0, it.1.start));
    runs.dedup_by(|next, kept| {
        let touches = next.0 == kept.0 && next.1.start <= kept.1.end;
        kept.1.end = if touches { kept.1.end.max(next.1.end) } else { kept.1.end };
        touches
    });
    let dense = runs
        .into_iter()
        .filter(|((_, stride, count), bytes, _)| *count > 0 && bytes.end - bytes.start >= *stride);
    let whole = dense.map(|((pointer, stride, count), bytes, location)| {
        let size = Size::Exactly((stride * (count - 1) + bytes.end - bytes.start) as u64);
        Location { pointer, offset: bytes.start, size, ..location }
    });
    Some(whole.collect())
}

/// The base of `location`, its offset in the first iteration and its stride, if it moves forward
/// evenly for `count` iterations.
fn strided<E: Editor>(
    function: &Function<E>,
    cycle: Cycle,
    location: Location,
    count: i64,
) -> Option<(Value, i64, i64)> {
    let is_small = |it: &i64| it.unsigned_abs() < LIMIT as u64;
    let mut offset = Some(location.offset).filter(is_small)?;
    for (_, step) in offset_steps(function.host, location.pointer).take(MAX_STEPS) {
        offset += Some(step.bytes)
            .filter(is_small)
            .filter(|_| step.bits == 64 || step.wraps_like_accesses)?;
        let [term] = step.terms[..] else {
            step.terms.is_empty().then_some(())?;
            continue;
        };
        let (index, scale) =
            (counter(function, cycle, term.index)?, Some(term.scale).filter(is_small)?);
        let last = index.first + index.step * count;
        let fits = scale > 0
            && index.first >= 0
            && last <= index.limit
            && is_small(&(offset + scale * last));
        return fits.then_some((step.base, offset + scale * index.first, scale * index.step));
    }
    None
}

/// `value` as a counter of `cycle`, if it is one plus a constant, perhaps extended.
fn counter<E: Editor>(function: &Function<E>, cycle: Cycle, value: Value) -> Option<Counter> {
    let (host, cycles) = (function.host, function.flow().cycles());
    let (phi, added, limit) = plus_constant(host, value)?;
    (host.site(phi) == Site::Entry(cycles.entries(cycle)[0])).then_some(())?;
    let (inside, outside): (Vec<_>, Vec<_>) =
        function.phi_inputs(host, phi)?.into_iter().partition(|it| cycles.contains(cycle, it.0));
    let (&[(latch, next)], &[(_, first)]) = (&inside[..], &outside[..]) else { return None };
    let (Integer::Constant(first @ 0..LIMIT), _) = host.integer(first) else { return None };
    let (_, step, _) = plus_constant(host, next).filter(|it| it.0 == phi && it.1 > 0)?;
    Some(Counter { first: first + added, step, latch, limit: limit - added })
}

/// `value` as another plus a constant that is not negative, and the greatest sum that cannot wrap.
fn plus_constant(host: &impl Host, mut value: Value) -> Option<(Value, i64, i64)> {
    let (mut added, mut limit) = (0, LIMIT);
    for _ in 0..MAX_STEPS {
        let (integer, bits) = host.integer(value);
        limit = limit.min(i64::MAX >> (64 - bits));
        match integer {
            Integer::Add(operand, constant @ 0..0x1000, _) => {
                (value, added) = (operand, added + constant)
            }
            Integer::SignExtend(operand) | Integer::ZeroExtend(operand) => value = operand,
            _ => return Some((value, added, limit)),
        }
    }
    None
}
