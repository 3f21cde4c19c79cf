//! The indexed search, which finds the clobber without visiting the defs in between.
//!
//! Blocks are ranked so that every edge but a back edge goes forward. The search takes the last write
//! before the query that may alias, and climbs the dominator tree to the def or phi that stands for
//! it. A later write can reach the query only over a back edge, so the cycles on the way are searched
//! too. The answers are those of the plain walk, which a property test checks.

use alloc::vec::Vec;
use core::ops::Range;

use smallvec::SmallVec;

use super::Context;
use super::buckets::{Buckets, Streams};
use super::def_sets::Bucket;
use super::negative_cache::{NegativeCache, Search};
use crate::alias::address::Address;
use crate::alias::base::Base;
use crate::alias::{Aliases, Crossing, Place, Probe};
use crate::entity::{Run, Table, with_headroom};
use crate::graph::{Access, Graph, Kind};
use crate::handles::Block;
use crate::model::{Host, Position};

/// The reachable defs of a function, filed by what they write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    buckets: Buckets,
    pub negative_cache: NegativeCache,
    /// The buckets of each def, in `filings`.
    filed: Table<Access, Run>,
    filings: Vec<Bucket>,
}

impl Index {
    #[cold]
    pub fn new<H: Host>(cx: &Context<H>, aliases: &mut Aliases) -> Self {
        let mut index = Self::default();
        index.buckets.files_classes = cx.model.has_classes();
        let graph = cx.graph;
        let defs = || {
            let accesses =
                graph.model.flow.regions().blocks().iter().flat_map(|&block| graph.accesses(block));
            accesses.filter(|&access| matches!(graph.kind(access), Kind::Def(_)))
        };
        index.filed.reserve(with_headroom(graph.nodes.len()));
        index.filed.reset(graph.nodes.len(), Run::default());
        for def in defs() {
            index.file(cx, aliases, def);
        }
        let filed =
            defs().map(|def| (graph.position(def), def, &index.filings[index.filed[def].range()]));
        index.buckets.sets.fill(&index.filings, filed);
        index
    }

    fn file<H: Host>(&mut self, cx: &Context<H>, aliases: &mut Aliases, def: Access) -> Run {
        let start = self.filings.len();
        aliases.writes(cx, cx.graph.record(def));
        self.filings.push(Bucket::EVERY);
        if let Some(footprint) = aliases.known_footprint(cx.graph.record(def)) {
            self.buckets.file(cx, aliases, footprint, &mut self.filings);
        }
        *self.filed.entry(def) = Run::new(start, self.filings.len());
        self.filed[def]
    }

    pub fn insert<H: Host>(&mut self, cx: &Context<H>, aliases: &mut Aliases, def: Access) {
        for filing in self.file(cx, aliases, def).range() {
            self.buckets.sets.insert(self.filings[filing], cx.graph.position(def), def);
            self.negative_cache.log(self.filings[filing], def);
        }
    }

    /// Decodes and files again the defs that write to the object `root`.
    #[cold]
    pub fn file_again<H: Host>(&mut self, cx: &Context<H>, aliases: &mut Aliases, root: Base) {
        for def in Vec::from_iter(self.buckets.defs_on(root)) {
            self.remove(cx.graph, def);
            aliases.forget(cx.graph.record(def));
            self.insert(cx, aliases, def);
        }
    }

    pub fn remove(&mut self, graph: &Graph, def: Access) {
        for filing in core::mem::take(self.filed.entry(def)).range() {
            self.buckets.sets.remove(self.filings[filing], graph.position(def));
        }
    }

    pub fn reorder(&mut self, graph: &Graph, def: Access, old_order: u64) {
        for filing in self.filed.entry(def).range() {
            let (bucket, new) = (self.filings[filing], graph.position(def));
            self.buckets.sets.remove(bucket, (new.0, old_order));
            self.buckets.sets.insert(bucket, new, def);
            self.negative_cache.log(bucket, def);
        }
    }

    /// The lowest link at or above `link` that may write what a probe touches.
    pub fn nearest<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        probes: &[Probe],
        link: Access,
    ) -> Access {
        let mut lowest = Access::LIVE_ON_ENTRY;
        for probe in probes {
            // Scopes depend only on the cycle, so all its blocks can share the negative cache.
            let scopes = probe.scopes.map(|(scopes, here)| {
                let (cycles, entry) = (cx.model.flow.cycles(), cx.model.flow.graph.entry());
                (scopes, cycles.innermost(here).map_or(entry, |cycle| cycles.entries(cycle)[0]))
            });
            let probe = &Probe { scopes, ..*probe };
            let streams = self.buckets.streams(cx, aliases, probe, &Crossing::default());
            let (mut def_blocks, mut strided) = (SmallVec::new(), None);
            if let Place::At(extent) = &probe.item.place {
                strided = aliases.addresses.strided(extent.address);
                let cycles = cx.model.flow.cycles();
                aliases.def_blocks(cx, extent, |block| {
                    def_blocks.extend(cycles.innermost(block).map(|_| block))
                });
            }
            let found = Query { index: self, cx, aliases, probe, strided, streams, def_blocks }
                .nearest(link, lowest);
            lowest = if cx.graph.dominates(lowest, found) { found } else { lowest };
        }
        lowest
    }
}

struct Query<'a, H> {
    index: &'a mut Index,
    cx: &'a Context<'a, H>,
    aliases: &'a Aliases,
    probe: &'a Probe,
    /// An address that stands for all those with the probe's base, stride and remainder.
    strided: Option<Address>,
    /// The streams to search while no back edge is crossed.
    streams: Streams,
    /// The blocks in cycles that define values of the probe.
    def_blocks: SmallVec<[Block; 4]>,
}

impl<H: Host> Query<'_, H> {
    /// The lowest link at or above `link` that may write the probe's place, if it is below `limit`.
    fn nearest(&mut self, link: Access, limit: Access) -> Access {
        let (graph, flow) = (self.cx.graph, &self.cx.model.flow);
        let regions = flow.regions();
        let (start, (rank, order)) = (graph.position(limit), graph.position(link));
        let (mut block, mut end) = (graph.block(link), (rank, order + 1));
        loop {
            let last = self.last(None, start..end);
            if let Some((_, def)) = last.filter(|&(_, def)| graph.block(def) == block) {
                return def;
            }
            // Between `below` and here, only a back edge can bring a write.
            let below = last.map(|((rank, _), _)| regions.dominator_after(flow, block, rank));
            let depth = flow.dominators.depth(below.unwrap_or(graph.block(limit)));
            let join = self.lowest_cycle(block, depth).or_else(|| {
                let is_direct = flow.dominators.parent(below?) == Some(graph.block(last?.1));
                below.filter(|&below| !is_direct && self.write_in_region(below).is_some())
            });
            if let Some(phi) = join.and_then(|join| graph.phi(join)) {
                return phi;
            }
            let Some(above) = below.and_then(|below| flow.dominators.parent(below)) else {
                return limit;
            };
            (block, end) = (above, (regions.rank(above), u64::MAX));
        }
    }

    /// The lowest dominator of `block`, at `depth` or deeper, that enters a cycle with a write.
    /// A cycle that `block` has left matters only if it redefines one of the probe's values.
    fn lowest_cycle(&mut self, block: Block, mut depth: u32) -> Option<Block> {
        let (dominators, cycles) = (&self.cx.model.flow.dominators, self.cx.model.flow.cycles());
        let mut starts = self.def_blocks.clone();
        starts.retain(|&mut def_block| dominators.strictly_dominates(def_block, block));
        let mut lowest = None;
        for start in [block].into_iter().chain(starts) {
            let Some(innermost) = cycles.innermost(start) else { continue };
            let entry = |cycle| cycles.entries(cycle)[0];
            let is_too_high = |cycle| dominators.depth(entry(cycle)) < depth;
            // Most cycles hold no such write, and one search of the outermost rules out a nest.
            let outermost = cycles.nest.climb(innermost, |cycle| !is_too_high(cycle));
            let write = (!is_too_high(innermost)).then(|| self.write_in_region(entry(outermost)));
            let Some(write) = write.flatten().map(|def| self.cx.graph.block(def)) else { continue };
            // The write at hand is often the nearest, which one search inside its cycle confirms.
            let outer_depth = cycles.depth(outermost);
            let inside = cycles.nest.climb(innermost, |cycle| {
                cycles.depth(cycle) > outer_depth && !cycles.contains(cycle, write)
            });
            let mut has_write = |cycle| {
                cycles.depth(cycle) <= outer_depth || self.write_in_region(entry(cycle)).is_some()
            };
            let found = match has_write(inside) {
                true => cycles.nest.nearest(innermost, |it| it == inside || has_write(it)),
                false => cycles.nest.nearest(inside, |it| it != inside && has_write(it)),
            };
            depth = dominators.depth(entry(found.unwrap_or(outermost)));
            lowest = Some(dominators.tree.ancestor_at(block, depth));
        }
        lowest
    }

    /// A def in the region of `join` that may write the probe's place.
    fn write_in_region(&mut self, join: Block) -> Option<Access> {
        let flow = &self.cx.model.flow;
        if flow.graph.predecessors(join).len() < 2 {
            return None;
        }
        let crossing = Crossing::at(Some(join));
        let is_redefined = self
            .def_blocks
            .iter()
            .any(|&def_block| !crossing.is_invariant_block(self.cx, def_block));
        let across = crossing.across.filter(|_| is_redefined || self.probe.scopes.is_some());
        let usual = is_redefined.then(|| {
            let streams = self.index.buckets.streams(self.cx, self.aliases, self.probe, &crossing);
            core::mem::replace(&mut self.streams, streams)
        });

        // Skipping to the next interval and to the next write in turn takes the fewer steps.
        let mut end = u32::MAX;
        let found = loop {
            let region = flow.regions().of(flow, join);
            let Some(last) =
                region[..region.partition_point(|part| part.start < end)].last().copied()
            else {
                break None;
            };
            let first = region[0].start;
            drop(region);
            match self.last(across, (first, 0)..(last.end.min(end), 0)) {
                Some(((rank, _), def)) if rank >= last.start => break Some(def),
                Some(((rank, _), _)) => end = rank + 1,
                None => break None,
            }
        };
        self.streams = usual.unwrap_or_else(|| core::mem::take(&mut self.streams));
        found
    }

    /// The last def within `range` that may write the probe's place.
    fn last(
        &mut self,
        across: Option<Block>,
        mut range: Range<Position>,
    ) -> Option<(Position, Access)> {
        let mut last = None;
        for stream in &self.streams {
            let start = range.start.max(stream.first);
            if start >= range.end {
                continue;
            }
            let mut search = Search {
                cx: self.cx,
                aliases: self.aliases,
                sets: &self.index.buckets.sets,
                cache: &mut self.index.negative_cache,
                strided: self.strided,
            };
            if let Some((position, def)) = search.last(stream, self.probe, across, start..range.end)
            {
                (last, range.start) = (Some((position, def)), (position.0, position.1 + 1));
            }
        }
        last
    }
}
