//! Searching a bucket, with a negative cache of the runs of defs that have been ruled out.
//!
//! A bucket may hold many writes that are ruled out by a rule that it is not sorted by. Such a run
//! is tested once for all queries that agree in what the rule looks at. A search therefore applies
//! several filters, each with its own runs: alias metadata alone, the base, the stride, and the whole
//! query. A coarser filter passes every def that a finer one does, so skipping its runs is sound.
//!
//! A run claims that no def of the bucket between two positions passes the filter. Removals keep
//! that true. A def that gets a new position is logged, and tested before the run is used again.
//! Runs whose tests depended on where instructions stand are dropped when one of those moves.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;

use super::Context;
use super::buckets::{Covered, Stream};
use super::def_sets::{Bucket, DefSets};
use crate::alias::address::Address;
use crate::alias::captures::ProgramPoint;
use crate::alias::{Aliases, Crossing, Extent, Item, Place, Probe};
use crate::graph::{Access, Graph};
use crate::handles::Block;
use crate::model::{Host, Mode, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Filter {
    bucket: Bucket,
    probe: Probe,
    covered: Covered,
    across: Option<Block>,
}

/// What one filter has ruled out.
#[derive(Clone, Debug, Default)]
struct Runs {
    /// The end of each run, by its start.
    ends: BTreeMap<Position, Position>,
    /// How many tests it took to find them.
    cost: usize,
    /// How much of the bucket's log they take into account.
    logged: usize,
    /// If a move could change one of the tests, the time of the first such test.
    order_time: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NegativeCache {
    runs: HashMap<Filter, Runs>,
    /// For each bucket with runs, the defs that have got a new position since its first run.
    logs: HashMap<Bucket, Vec<Access>>,
    logged: usize,
    /// Rises with every edit. It is zero in a function that has had none.
    time: u64,
    /// The time of the last move that a test had depended on.
    order_time: u64,
}

impl Runs {
    fn around(&self, position: Position) -> Option<Range<Position>> {
        let (&start, &end) = self.ends.range(..=position).next_back()?;
        (position < end).then_some(start..end)
    }
}

impl NegativeCache {
    #[inline]
    pub(super) fn log(&mut self, bucket: Bucket, def: Access) {
        if let Some(log) = self.logs.get_mut(&bucket) {
            log.push(def);
            self.logged += 1;
        }
    }

    #[inline]
    pub fn note_insertion(&mut self, graph: &Graph) {
        self.time += 1;
        // The logs must not grow without bound. Starting again is paid for by this many edits.
        if self.logged > 8 * graph.nodes.len() {
            *self = Self::default();
        }
    }

    pub fn forget_order(&mut self) {
        self.time += 1;
        self.order_time = self.time;
    }
}

/// A shorter run is not worth remembering. Random tests have few long ones.
const SHORT_RUN: usize = if cfg!(test) { 1 } else { 4 };

pub(super) struct Search<'a, H> {
    pub cx: &'a Context<'a, H>,
    pub aliases: &'a Aliases,
    pub sets: &'a DefSets,
    pub cache: &'a mut NegativeCache,
    pub strided: Option<Address>,
}

impl<H: Host> Search<'_, H> {
    /// The last def of the stream within `range` that may write what `probe` touches.
    pub fn last(
        &mut self,
        stream: &Stream,
        probe: &Probe,
        across: Option<Block>,
        range: Range<Position>,
    ) -> Option<(Position, Access)> {
        let whole =
            Filter { bucket: stream.bucket, probe: *probe, covered: stream.covered, across };
        // Where long runs have been met, the next one is likely to be long too.
        let tries = if self.cache.runs.is_empty() { SHORT_RUN } else { 1 };
        let mut sets = self.sets.backwards(stream.bucket, range.clone());
        if let Some(found) = sets.by_ref().take(tries).find(|&(_, def)| self.passes(&whole, def)) {
            return Some(found);
        }
        let (rank, order) = sets.next()?.0;
        let end = (rank, order + 1);

        // A tag rules out no write to the same address, so it counts only if those are covered.
        let tag = probe.tag.filter(|_| stream.covered != Covered::Nothing);
        let coarsened = |place| Probe {
            item: Item { place, ..probe.item },
            tag,
            point: ProgramPoint::Ever,
            ..*probe
        };
        let anywhere = match probe.item.place {
            Place::At(extent) => Place::At(Extent::anywhere(extent.address.base)),
            place => place,
        };
        // Only scopes, phis and selects make the coarser filters depend on the crossing.
        let is_phi_or_select = matches!(anywhere, Place::At(at) if self.aliases.addresses.phi_or_select(at.address.base).is_some());
        let loose = Filter {
            across: across.filter(|_| probe.scopes.is_some() || is_phi_or_select),
            ..whole
        };
        let by_metadata =
            Filter { probe: coarsened(Place::All), covered: Covered::Nothing, ..loose };
        let by_base = Filter { probe: coarsened(anywhere), ..loose };
        match (probe.item.place, self.strided) {
            (Place::At(extent), Some(address)) => {
                let probe = coarsened(Place::At(Extent { address, ..extent }));
                let by_stride = Filter { probe, covered: Covered::Nothing, ..whole };
                self.search(&[whole, by_stride, by_base, by_metadata], range.start..end)
            }
            _ => self.search(&[whole, by_base, by_metadata], range.start..end),
        }
    }

    fn passes(&self, filter: &Filter, def: Access) -> bool {
        let is_wanted = |item: &Item| match (&item.place, filter.covered) {
            (Place::At(extent), Covered::Base(base)) => extent.address.base != base,
            (Place::At(extent), Covered::Address(symbolic)) => {
                extent.symbolic_range().is_none_or(|found| found.0 != symbolic)
            }
            _ => true,
        };
        self.aliases.known_footprint(self.cx.graph.record(def)).is_some_and(|footprint| {
            let (other, crossing) =
                ((self.cx.graph.record(def), footprint), Crossing::at(filter.across));
            self.aliases
                .conflict_among(self.cx, &filter.probe, other, &crossing, Mode::WRITE, is_wanted)
                .is_some()
        })
    }

    /// The last def within `range` that passes all `filters`, of which the first is the finest.
    fn search(&mut self, filters: &[Filter], range: Range<Position>) -> Option<(Position, Access)> {
        let (filter, coarser) = filters.split_first()?;
        let dependencies = &self.aliases.dependencies;
        let (mut cleared, mut tests, before) = (range.end..range.end, 0, dependencies.count.get());
        let found = loop {
            let found = match coarser {
                [] => self.sets.last(filter.bucket, range.start..cleared.start),
                _ if range.start < cleared.start => {
                    self.search(coarser, range.start..cleared.start)
                }
                _ => None,
            };
            let Some((position, def)) = found else {
                cleared.start = cleared.start.min(range.start);
                break None;
            };
            if self.passes(filter, def) {
                cleared.start = (position.0, position.1 + 1);
                break Some((position, def));
            }
            if tests == 0 && self.cache.time > 0 {
                self.follow_edits(filter);
            }
            tests += 1;
            cleared.start = position;
            if let Some(runs) = self.cache.runs.get(filter)
                && let Some(run) = runs.around(position)
            {
                cleared = run.start..run.end.max(cleared.end);
                // What is built on a run inherits its dependencies.
                runs.order_time.inspect(|_| dependencies.note());
            }
        };
        if tests > SHORT_RUN {
            let logged = self.cache.logs.entry(filter.bucket).or_default().len();
            let runs = self.cache.runs.entry(*filter).or_insert(Runs { logged, ..Runs::default() });
            debug_assert_eq!(runs.logged, logged, "the runs have followed the edits");
            while let Some((&start, &end)) = runs.ends.range(cleared.clone()).next() {
                runs.ends.remove(&start);
                cleared.end = cleared.end.max(end);
            }
            if let Some(earlier) = runs.around(cleared.start) {
                cleared = earlier.start..earlier.end.max(cleared.end);
            }
            runs.ends.insert(cleared.start, cleared.end);
            runs.cost += tests;
            if dependencies.count.get() != before {
                runs.order_time.get_or_insert(self.cache.time);
            }
        }
        found
    }

    /// Cuts the runs of `filter` at each logged def that passes it. Drops them if a move may have
    /// made them false, or if finding them again takes fewer tests.
    fn follow_edits(&mut self, filter: &Filter) {
        let Some(mut runs) = self.cache.runs.remove(filter) else { return };
        let (graph, count) = (self.cx.graph, &self.aliases.dependencies.count);
        let (log, before) = (&self.cache.logs[&filter.bucket][runs.logged..], count.get());
        // A probe with a program point depends on the place of its own access too.
        let has_point = filter.probe.point != ProgramPoint::Ever;
        let moved = if has_point { self.cache.time } else { self.cache.order_time };
        if runs.order_time.is_some_and(|time| time < moved) || log.len() > runs.cost {
            return;
        }
        for &def in log.iter().filter(|&&def| graph.contains(def)) {
            let position = graph.position(def);
            if graph.flow().dominators.is_reachable(graph.block(def))
                && let Some(run) = runs.around(position)
                && self.passes(filter, def)
            {
                runs.ends.insert(run.start, position);
                let after = (position.0, position.1 + 1);
                runs.ends.extend((after < run.end).then_some((after, run.end)));
            }
        }
        runs.logged += log.len();
        if count.get() != before {
            runs.order_time.get_or_insert(self.cache.time);
        }
        self.cache.runs.insert(*filter, runs);
    }
}
