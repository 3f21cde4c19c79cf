//! Whether two slots can share their bytes.
//!
//! The analysis follows the function as if they did. A write to one side makes stale whatever the
//! other side has written to the same bytes, and the two interfere if something may then read a
//! stale byte. A copy between the two at the shared offset writes nothing. Bytes that a side has not
//! written, or has discarded, may hold anything:
//!
//! ```text
//! call @build(%t)        ; %result holds nothing yet, so no byte of it goes stale
//! copy %result, %t
//! ```
//!
//! Once a side has escaped, it counts as read and written at all times.

use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use memssa::flow::{BlockOrder, Flow};
use memssa::{Block, Effects, Inst, Mode};

use crate::editor::{Editor, Scope};
use crate::function::Function;
use crate::slots::{Kind, Place, Slot, Use};

/// All checks in a function may take this many steps for each block and access, and `STEPS` more.
const STEPS_PER_ITEM: usize = 32;
const STEPS: usize = 1 << 16;

/// One bit for each run of the shared bytes that no access divides.
type Bytes = u128;

pub(super) struct Pair {
    pub inner: Slot,
    pub outer: Slot,
    /// Where in `outer` the slot `inner` is to lie.
    pub offset: u64,
    /// The copies that would then move bytes onto themselves.
    pub copies: HashSet<Inst>,
}

impl Pair {
    pub fn new(inner: Slot, outer: Slot, offset: u64) -> Self {
        let is_copy = |it: &&Use| it.is_exact && matches!(it.kind, Kind::CopyIn | Kind::CopyOut);
        let theirs: HashSet<_> =
            outer.uses.iter().filter(is_copy).map(|it| (it.inst, it.bytes.start)).collect();
        let ours = inner.uses.iter().filter(is_copy).map(|it| (it.inst, it.bytes.start + offset));
        let copies = ours.filter(|it| theirs.contains(it)).map(|it| it.0).collect();
        Self { inner, outer, offset, copies }
    }

    /// The uses of both sides in the order of `order`, unless they divide the bytes too finely.
    fn events(&self, flow: &Flow, order: &BlockOrder) -> Option<Vec<Event>> {
        let shared = self.offset..self.offset + self.inner.storage.size;
        let sides = [(&self.inner, self.offset), (&self.outer, 0)].into_iter().enumerate();
        let uses = sides.flat_map(|(side, (slot, offset))| {
            let clip = move |at: u64| (at + offset).clamp(shared.start, shared.end);
            slot.uses.iter().map(move |it| (side, it, [it.bytes.start, it.bytes.end].map(clip)))
        });
        let mut bounds: Vec<_> = uses.clone().flat_map(|it| it.2).collect();
        bounds.sort_unstable();
        bounds.dedup();
        (bounds.len() <= Bytes::BITS as usize).then_some(())?;
        let below = |bound| ((1 as Bytes) << bounds.partition_point(|&it| it < bound)) - 1;
        let reachable = uses.filter(|it| flow.dominators().is_reachable(it.1.place.0));
        let mut events: Vec<_> = reachable
            .map(|(side, it, [start, end])| Event {
                position: order.position(it.place.0),
                place: it.place,
                inst: it.inst,
                side,
                kind: it.kind,
                bytes: below(end) - below(start),
                is_exact: it.is_exact,
            })
            .collect();
        events.sort_by_key(|it| (it.position, it.place.1, it.inst));
        Some(events)
    }
}

struct Event {
    position: u32,
    place: Place,
    inst: Inst,
    side: usize,
    kind: Kind,
    bytes: Bytes,
    is_exact: bool,
}

/// What may hold of one side at some point.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Side {
    written: Bytes,
    stale: Bytes,
    has_escaped: bool,
    /// Its lifetime has started and not ended, or has ended and not started again.
    is_alive: bool,
    has_ended: bool,
}

/// The inner slot and the outer one.
type State = [Side; 2];

fn join(first: State, second: State) -> State {
    [0, 1].map(|side| {
        let (first, second) = (first[side], second[side]);
        Side {
            written: first.written | second.written,
            stale: first.stale | second.stale,
            has_escaped: first.has_escaped | second.has_escaped,
            is_alive: first.is_alive | second.is_alive,
            has_ended: first.has_ended | second.has_ended,
        }
    })
}

pub(super) struct Interference {
    order: BlockOrder,
    /// For each block, the least position that it leads to.
    first_reached: Vec<u32>,
    can_return: Vec<bool>,
    steps: usize,
}

impl Interference {
    pub fn new<E: Editor>(function: &Function<E>) -> Self {
        let (graph, order) = (function.flow().graph(), BlockOrder::new(function.flow()));
        let mut first_reached = vec![u32::MAX; graph.bound()];
        for (position, &block) in (0..).zip(order.blocks()) {
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                if first_reached[block.index()] == u32::MAX {
                    first_reached[block.index()] = position;
                    pending.extend(graph.predecessors(block));
                }
            }
        }
        let returns = |&block: &Block| {
            let never_returns = |last| Effects::of(function.host, last).never_returns;
            graph.successors(block).is_empty()
                && !function.last_instruction(block).is_some_and(never_returns)
        };
        let can_return = graph.leading_to(graph.blocks().filter(returns));
        let steps = STEPS + STEPS_PER_ITEM * (graph.bound() + function.graph.all().count());
        Self { order, first_reached, can_return, steps }
    }

    pub fn has_steps(&self) -> bool {
        self.steps > 0
    }

    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_sub(steps);
        self.has_steps().then_some(())
    }

    /// `None` if the two interfere. Otherwise the lifetime markers that hold of the merged slot.
    pub fn check(&mut self, flow: &Flow, pair: &Pair) -> Option<HashSet<Inst>> {
        let events = pair.events(flow, &self.order)?;
        let (last, scope) = (events.last()?.position, pair.outer.storage.scope);
        let written = if scope == Scope::Local { 0 } else { Bytes::MAX };
        let initial = [Side::default(), Side { written, ..Side::default() }];
        // The state is the initial one wherever no use has run, so the work starts at the uses.
        let mut states: HashMap<_, _> =
            events.iter().map(|it| (it.position, (initial, true))).collect();
        let mut queue: BinaryHeap<_> = states.keys().copied().map(Reverse).collect();
        let mut at_markers = HashMap::new();
        while let Some(Reverse(position)) = queue.pop() {
            let (mut state, _) = states[&position];
            states.insert(position, (state, false));
            let here = &events[events.partition_point(|it| it.position < position)..];
            let here = &here[..here.partition_point(|it| it.position == position)];
            for together in here.chunk_by(|first, second| first.inst == second.inst) {
                if together[0].kind.is_marker() {
                    at_markers.insert(together[0].inst, state[1 - together[0].side]);
                }
                apply(&mut state, together, pair.copies.contains(&together[0].inst))?;
            }
            let block = self.order.blocks()[position as usize];
            let successors = flow.graph().successors(block);
            self.spend(1 + here.len() + successors.len())?;
            let is_lost = scope == Scope::Result && state[1].stale != 0;
            (!(is_lost && successors.is_empty() && self.can_return[block.index()])).then_some(())?;
            for &next in successors {
                if self.first_reached[next.index()] > last {
                    (!(is_lost && self.can_return[next.index()])).then_some(())?;
                    continue;
                }
                let (known, is_queued) =
                    states.entry(self.order.position(next)).or_insert((initial, false));
                let joined = join(*known, state);
                if core::mem::replace(known, joined) != joined
                    && !core::mem::replace(is_queued, true)
                {
                    queue.push(Reverse(self.order.position(next)));
                }
            }
        }
        Some(
            markers(flow, &events, &at_markers)
                .filter(|_| scope == Scope::Local)
                .unwrap_or_default(),
        )
    }
}

/// Runs one instruction, which makes all these `events`. `None` if the two sides interfere there.
fn apply(state: &mut State, events: &[Event], is_shared_copy: bool) -> Option<()> {
    let bytes = |side, mode| {
        let events =
            events.iter().filter(|it| it.side == side && it.kind.mode() & mode != Mode::NONE);
        events.fold(0, |all, it| all | it.bytes)
    };
    let (reads, writes) =
        ([0, 1].map(|it| bytes(it, Mode::READ)), [0, 1].map(|it| bytes(it, Mode::WRITE)));
    for (side, other) in [(0, 1), (1, 0)] {
        let (ours, theirs, wrote) = (state[side], state[other], writes[side]);
        if is_shared_copy {
            state[side].written = ours.written & !wrote | theirs.written & wrote;
            state[side].stale = ours.stale & !wrote | theirs.stale & wrote;
        } else {
            (reads[side] & ours.stale == 0 && wrote & (reads[other] | writes[other]) == 0)
                .then_some(())?;
            state[other].stale |= wrote & theirs.written;
            state[side].written |= wrote;
        }
    }
    for event in events.iter().filter(|_| !is_shared_copy) {
        let side = &mut state[event.side];
        match event.kind {
            Kind::Escape => side.has_escaped = true,
            Kind::StartsLifetime | Kind::Discard => {
                let is_alive = event.kind == Kind::StartsLifetime;
                *side = Side { written: 0, stale: 0, is_alive, has_ended: !is_alive, ..*side };
            }
            kind if event.is_exact && kind.mode().writes() => side.stale &= !event.bytes,
            _ => {}
        }
    }
    for (side, other) in [(0, 1), (1, 0)] {
        if state[side].has_escaped {
            (state[side].stale == 0).then_some(())?;
            state[side].written = Bytes::MAX;
            state[other].stale |= state[other].written;
        }
    }
    Some(())
}

/// The markers that keep the merged slot alive whenever either side is, if there are such.
/// `others` has the state of the other side at each.
fn markers(flow: &Flow, events: &[Event], others: &HashMap<Inst, Side>) -> Option<HashSet<Inst>> {
    /// The most starts of a lifetime among which one is sought that dominates another.
    const MAX_STARTS: usize = 16;
    let starts = [0, 1].map(|side| {
        let starts = events.iter().filter(|it| it.side == side && it.kind == Kind::StartsLifetime);
        starts.take(MAX_STARTS).map(|it| it.place).collect::<Vec<_>>()
    });
    starts.iter().all(|it| !it.is_empty()).then_some(())?;
    let mut kept = HashSet::new();
    for marker in events.iter().filter(|it| it.kind.is_marker()) {
        let other = others[&marker.inst];
        let is_started = || {
            starts[1 - marker.side].iter().any(|&it| crate::slots::precedes(flow, it, marker.place))
        };
        if !other.is_alive {
            kept.insert(marker.inst);
        } else if marker.kind == Kind::StartsLifetime && (other.has_ended || !is_started()) {
            return None;
        }
    }
    Some(kept)
}
