//! The walk that jumps: it finds the last write in the order of blocks that may alias, and the
//! link of the chain that stands for it.

use alloc::vec::Vec;
use core::ops::Range;

use smallvec::SmallVec;

use super::buckets::{Buckets, Streams};
use super::members::Bucket;
use super::sieve::{Refutations, Search};
use crate::alias::address::Address;
use crate::alias::{Aliases, Context, Crossing, Place, Probe};
use crate::entity::{Run, Table, with_headroom};
use crate::graph::{Access, Graph, Kind, Position};
use crate::host::{Block, Host};

/// The reachable defs of a function, filed by what they write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    buckets: Buckets,
    refutations: Refutations,
    /// The buckets of each def, in `filings`.
    filed: Table<Access, Run>,
    filings: Vec<Bucket>,
}

impl Index {
    #[cold]
    pub fn new<H: Host>(cx: &Context<H>, aliases: &mut Aliases) -> Self {
        let mut index = Self::default();
        let graph = cx.graph;
        let defs = || {
            let accesses =
                graph.flow.regions().blocks().iter().flat_map(|&block| graph.accesses(block));
            accesses.filter(|&access| matches!(graph.kind(access), Kind::Def(_)))
        };
        index.filed.reserve(with_headroom(graph.nodes.len()));
        index.filed.reset(graph.nodes.len(), Run::default());
        for def in defs() {
            index.file(cx, aliases, def);
        }
        let filed =
            defs().map(|def| (graph.position(def), def, &index.filings[index.filed[def].range()]));
        index.buckets.members.fill(&index.filings, filed);
        index
    }

    fn file<H: Host>(&mut self, cx: &Context<H>, aliases: &mut Aliases, def: Access) -> Run {
        let start = self.filings.len();
        aliases.writes(cx, def);
        self.filings.push(Bucket::EVERY);
        if let Some(footprint) = aliases.known_footprint(def) {
            self.buckets.file(cx, aliases, footprint, &mut self.filings);
        }
        *self.filed.entry(def) = Run::new(start, self.filings.len());
        self.filed[def]
    }

    pub fn insert<H: Host>(&mut self, cx: &Context<H>, aliases: &mut Aliases, def: Access) {
        for filing in self.file(cx, aliases, def).range() {
            self.buckets.members.insert(self.filings[filing], cx.graph.position(def), def);
        }
    }

    pub fn remove(&mut self, graph: &Graph, def: Access) {
        for filing in core::mem::take(self.filed.entry(def)).range() {
            self.buckets.members.remove(self.filings[filing], graph.position(def));
        }
    }

    pub fn reorder(&mut self, graph: &Graph, def: Access, old_order: u64) {
        self.forget_refutations();
        for filing in self.filed.entry(def).range() {
            let (bucket, new) = (self.filings[filing], graph.position(def));
            self.buckets.members.remove(bucket, (new.0, old_order));
            self.buckets.members.insert(bucket, new, def);
        }
    }

    pub fn forget_refutations(&mut self) {
        self.refutations = Refutations::default();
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
            // Only the cycle that a mark is used in matters, so its blocks share what is refuted.
            let mark = probe.mark.map(|(mark, here)| {
                let (cycles, entry) = (cx.graph.flow.cycles(), cx.graph.flow.graph.entry());
                (mark, cycles.innermost(here).map_or(entry, |cycle| cycles.entries(cycle)[0]))
            });
            let probe = &Probe { mark, ..*probe };
            let streams = self.buckets.streams(cx, aliases, probe, &Crossing::default());
            let (mut anchors, mut strided) = (SmallVec::new(), None);
            if let Place::At(extent) = &probe.item.place {
                strided = aliases.addresses.strided(extent.address);
                let cycles = cx.graph.flow.cycles();
                aliases.anchors(cx, extent, |block| {
                    anchors.extend(cycles.innermost(block).map(|_| block))
                });
            }
            let found = Question { index: self, cx, aliases, probe, strided, streams, anchors }
                .nearest(link, lowest);
            lowest = if cx.graph.dominates(lowest, found) { found } else { lowest };
        }
        lowest
    }
}

struct Question<'a, H> {
    index: &'a mut Index,
    cx: &'a Context<'a, H>,
    aliases: &'a Aliases,
    probe: &'a Probe,
    /// An address that stands for all of the probe's stride.
    strided: Option<Address>,
    /// The streams while every value is itself.
    streams: Streams,
    /// The blocks in cycles that define values of the probe.
    anchors: SmallVec<[Block; 4]>,
}

impl<H: Host> Question<'_, H> {
    /// The lowest link at or above `link` that may write the probe's place, if it is below `limit`.
    fn nearest(&mut self, link: Access, limit: Access) -> Access {
        let (graph, flow) = (self.cx.graph, &self.cx.graph.flow);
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
            let merge = self.lowest_cycle(block, depth).or_else(|| {
                let is_direct = flow.dominators.parent(below?) == Some(graph.block(last?.1));
                below.filter(|&below| !is_direct && self.region_writes(below))
            });
            if let Some(phi) = merge.and_then(|merge| graph.phi(merge)) {
                return phi;
            }
            let Some(above) = below.and_then(|below| flow.dominators.parent(below)) else {
                return limit;
            };
            (block, end) = (above, (regions.rank(above), u64::MAX));
        }
    }

    /// The lowest dominator of `block`, at `depth` or deeper, that enters a cycle with a write.
    /// A cycle that `block` has left matters only if it renews one of the probe's values.
    fn lowest_cycle(&mut self, block: Block, mut depth: u32) -> Option<Block> {
        let (dominators, cycles) = (&self.cx.graph.flow.dominators, self.cx.graph.flow.cycles());
        let mut starts = self.anchors.clone();
        starts.retain(|&mut anchor| dominators.strictly_dominates(anchor, block));
        let mut lowest = None;
        for start in [block].into_iter().chain(starts) {
            let Some(innermost) = cycles.innermost(start) else { continue };
            let entry = |cycle| cycles.entries(cycle)[0];
            let is_too_high = |cycle| dominators.depth(entry(cycle)) < depth;
            // Most cycles hold no such write, and the outermost tells so for a whole nest.
            let outermost = cycles.nest.climb(innermost, |cycle| !is_too_high(cycle));
            if is_too_high(innermost) || !self.region_writes(entry(outermost)) {
                continue;
            }
            let outer_depth = cycles.depth(outermost);
            let found = cycles.nest.nearest(innermost, |cycle| {
                cycles.depth(cycle) <= outer_depth || self.region_writes(entry(cycle))
            });
            depth = dominators.depth(entry(found.unwrap_or(outermost)));
            lowest = Some(dominators.tree.ancestor_at(block, depth));
        }
        lowest
    }

    fn region_writes(&mut self, merge: Block) -> bool {
        let flow = &self.cx.graph.flow;
        if flow.graph.predecessors(merge).len() < 2 {
            return false;
        }
        let crossing = Crossing::at(Some(merge));
        let is_renewed = self.anchors.iter().any(|&anchor| !crossing.spares(self.cx, anchor));
        let across = crossing.across.filter(|_| is_renewed || self.probe.mark.is_some());
        let usual = is_renewed.then(|| {
            let streams = self.index.buckets.streams(self.cx, self.aliases, self.probe, &crossing);
            core::mem::replace(&mut self.streams, streams)
        });

        // Leap between the region's intervals and the writes, whichever are fewer.
        let mut end = u32::MAX;
        let found = loop {
            let region = flow.regions().of(flow, merge);
            let Some(last) =
                region[..region.partition_point(|part| part.start < end)].last().copied()
            else {
                break false;
            };
            let first = region[0].start;
            drop(region);
            match self.last(across, (first, 0)..(last.end.min(end), 0)) {
                Some(((rank, _), _)) if rank >= last.start => break true,
                Some(((rank, _), _)) => end = rank + 1,
                None => break false,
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
            let members = &self.index.buckets.members;
            let refutations = &mut self.index.refutations;
            let mut search = Search {
                cx: self.cx,
                aliases: self.aliases,
                members,
                refutations,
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
