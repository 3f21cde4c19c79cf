//! Following the bytes of one write down every path, until they are read or overwritten.
//!
//! Past a back edge, an address that the cycle computes is another address:
//!
//! ```text
//! loop:  %cell = @cells + %i
//!        store 5, %cell       ; live: only the last iteration's cell is overwritten
//! exit:  store 0, %cell
//! ```

use alloc::vec::Vec;
use core::ops::{ControlFlow, Range};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use memssa::flow::FlowGraph;
use memssa::{Block, CachingWalker, DecomposedLocation, Host, Value};

use super::counted::Overwritten;
use super::events::{Effect, Event, Events};
use super::remaining::Remaining;

/// Each write may be followed for this many events and edges.
const FREE_STEPS: usize = 128;
/// All writes share this many more, and `SHARED_STEPS_PER_EVENT`, so that time stays linear.
const SHARED_STEPS: usize = 1 << 16;
const SHARED_STEPS_PER_EVENT: usize = 32;

/// A place that the search has reached, with the bytes that are not overwritten on the way there.
struct Path {
    block: Block,
    events: Range<usize>,
    remaining: Remaining,
    /// The entry of a cycle whose back edge has been taken since the write, if that changes the address.
    across: Option<Block>,
}

pub(crate) struct Liveness {
    shared_steps: usize,
    pending: Vec<Path>,
    seen: HashMap<(Block, bool), Remaining>,
    /// Whether each block leads to the end of the function. Empty until it is needed.
    can_end: Vec<bool>,
}

/// The state of the search for one write.
struct Query<'q, 'w, H> {
    walker: &'q mut CachingWalker<'w, H>,
    location: DecomposedLocation,
    length: Option<Value>,
    /// Whether it helps to know that only some bytes are live.
    can_trim: bool,
    live: Option<Range<i64>>,
    /// The only successor of the write's block that counts, until the search has left that block.
    towards: Option<Block>,
}

impl Liveness {
    pub fn new(events: &Events) -> Self {
        let shared_steps = SHARED_STEPS + SHARED_STEPS_PER_EVENT * events.len();
        Self { shared_steps, pending: Vec::new(), seen: HashMap::new(), can_end: Vec::new() }
    }

    /// The least range that holds all bytes of the write at `index` that may be read.
    pub fn live_bytes<H: Host>(
        &mut self,
        walker: &mut CachingWalker<H>,
        events: &Events,
        index: usize,
        location: DecomposedLocation,
        can_trim: bool,
    ) -> Option<Range<i64>> {
        self.search(walker, events, (index, location), can_trim, None)
    }

    /// Whether the write at `index` may be read if its block goes on to `successor`.
    pub fn is_live_towards<H: Host>(
        &mut self,
        walker: &mut CachingWalker<H>,
        events: &Events,
        index: usize,
        location: DecomposedLocation,
        successor: Block,
    ) -> bool {
        self.search(walker, events, (index, location), false, Some(successor)).is_some()
    }

    fn search<H: Host>(
        &mut self,
        walker: &mut CachingWalker<H>,
        events: &Events,
        (index, location): (usize, DecomposedLocation),
        can_trim: bool,
        towards: Option<Block>,
    ) -> Option<Range<i64>> {
        let block = events[index].block;
        let is_in_cycle = walker.graph().flow().cycles().innermost(block).is_some();
        let location = if is_in_cycle { location.without_scopes() } else { location };
        let mut query =
            Query { walker, location, length: events[index].length, can_trim, live: None, towards };
        let (after, remaining) =
            (index + 1..events.of_block(block).end, Remaining::new(location.bytes()));
        self.pending.clear();
        self.pending.push(Path { block, events: after, remaining, across: None });
        self.seen.clear();
        self.seen.shrink_to(FREE_STEPS);

        let mut steps = FREE_STEPS + self.shared_steps;
        let outcome = self.follow(&mut query, events, block, &mut steps);
        self.shared_steps = self.shared_steps.min(steps);
        if outcome.is_break() { Some(location.bytes()) } else { query.live }
    }

    /// An endless loop may be watched from outside, so it counts as leaving the function.
    fn can_end(&mut self, graph: &FlowGraph, block: Block) -> bool {
        if self.can_end.is_empty() {
            self.can_end =
                graph.leading_to(graph.blocks().filter(|&it| graph.successors(it).is_empty()));
        }
        self.can_end[block.index()]
    }

    /// Breaks once all bytes must be taken for live.
    fn follow<H: Host>(
        &mut self,
        query: &mut Query<H>,
        events: &Events,
        origin: Block,
        steps: &mut usize,
    ) -> ControlFlow<()> {
        let flow = query.walker.graph().flow();
        let neighbours = events.neighbours(&query.location);
        let mut step = || {
            *steps = steps.saturating_sub(1);
            if *steps == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        'paths: while let Some(mut path) = self.pending.pop() {
            while let Some(index) = events.next(path.events.clone(), neighbours.as_deref()) {
                step()?;
                path.events.start = index + 1;
                query.apply(&events[index], &mut path)?;
                if path.remaining.is_empty() {
                    continue 'paths;
                }
            }
            let successors = flow.graph().successors(path.block);
            let is_end = successors.is_empty() || !self.can_end(flow.graph(), path.block);
            if is_end && query.walker.aliases().outlives(&query.location, path.block, None) {
                query.mark_all_live(&path.remaining)?;
            }
            let towards = query.towards.take();
            for &block in successors.iter().filter(|&&it| towards.is_none_or(|only| only == it)) {
                step()?;
                let across = path.across.or_else(|| query.crossed_cycle(origin, path.block, block));
                let mut remaining = path.remaining.clone();
                for Overwritten { cycle, location, .. } in events.overwritten_at(path.block) {
                    let is_outside = |it| !flow.cycles().contains(*cycle, it);
                    if is_outside(origin)
                        && is_outside(block)
                        && across.is_none()
                        && location.address() == query.location.address()
                    {
                        remaining.remove(&location.bytes());
                    }
                }
                let remaining = match self.seen.entry((block, across.is_some())) {
                    _ if remaining.is_empty() => continue,
                    Entry::Vacant(entry) => entry.insert(remaining).clone(),
                    Entry::Occupied(mut entry) => match entry.get_mut().union(&remaining) {
                        true => entry.get().clone(),
                        false => continue,
                    },
                };
                self.pending.push(Path {
                    block,
                    events: events.of_block(block),
                    remaining,
                    across,
                });
            }
        }
        ControlFlow::Continue(())
    }
}

impl<H: Host> Query<'_, '_, H> {
    /// Applies `event` to the bytes that remain on `path`.
    fn apply(&mut self, event: &Event, path: &mut Path) -> ControlFlow<()> {
        let location = self.location;
        // A discard counts even if it may not return, since `operator delete` does not promise to.
        if let Effect::Discard(start) = &event.effect
            && self.walker.aliases().is_in_object(&location, start, path.across)
        {
            path.remaining.remove(&location.bytes());
        }
        if event.control.may_leave()
            && self.walker.aliases().outlives(&location, event.block, Some(event.inst))
        {
            self.mark_all_live(&path.remaining)?;
        }
        if event.reads {
            for bytes in path.remaining.ranges() {
                if self.walker.aliases().may_read(
                    event.inst,
                    &location.narrowed(bytes.clone()),
                    path.across,
                ) {
                    let read = event.source.filter(|_| self.can_trim && path.across.is_none());
                    let read = read
                        .map(|it| self.walker.aliases().decompose(it))
                        .filter(|it| it.address() == location.address());
                    let read = read.map_or(bytes.clone(), |it| it.bytes());
                    self.mark_live(bytes.start.max(read.start)..bytes.end.min(read.end))?;
                }
            }
        }
        if let Effect::Write(later) = &event.effect
            && later.address() == location.address()
            && path.across.is_none()
            && (later.is_exact()
                || self.length.is_some()
                    && (event.length, later.bytes()) == (self.length, location.bytes()))
        {
            path.remaining.remove(&later.bytes());
        }
        ControlFlow::Continue(())
    }

    fn mark_all_live(&mut self, remaining: &Remaining) -> ControlFlow<()> {
        remaining.ranges().iter().try_for_each(|bytes| self.mark_live(bytes.clone()))
    }

    fn mark_live(&mut self, bytes: Range<i64>) -> ControlFlow<()> {
        let live = self.live.get_or_insert(bytes.clone());
        *live = live.start.min(bytes.start)..live.end.max(bytes.end);
        let is_all_live = !self.can_trim || bytes.is_empty() || *live == self.location.bytes();
        if is_all_live { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// The entry of the largest cycle around `origin`, if this is a back edge past which the
    /// address of the write may differ.
    fn crossed_cycle(&mut self, origin: Block, from: Block, to: Block) -> Option<Block> {
        let cycles = self.walker.graph().flow().cycles();
        let closed = cycles.entered_at(to).filter(|&cycle| cycles.contains(cycle, from))?;
        let changes_address = cycles.contains(closed, origin)
            && !self.walker.aliases().is_loop_invariant(&self.location, to);
        changes_address.then(|| cycles.entries(cycles.climb(closed, |_| true))[0])
    }
}
