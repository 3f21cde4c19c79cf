//! The loads and stores that a round has passed, filed by their bytes.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use memssa::{Access, Block, Graph, Line, Point, Span, Value};
use smallvec::SmallVec;

use super::twins::Kept;
use crate::editor::{Content, Format, Transfer};
use crate::order::Order;

/// Accesses are filed under each run of `1 << CHUNK_BITS` bytes that they touch.
const CHUNK_BITS: u32 = 4;
/// Parts of a wider value are found in this many chunks of it.
const MAX_CHUNKS: usize = 8;
/// A search gives up after this many sources that lie on other paths.
const MAX_HOPS: usize = 64;

#[derive(Clone, Copy)]
struct Source {
    access: Access,
    position: u32,
    value: Value,
    /// The nearest source of the pile that dominates this one.
    above: Option<u32>,
}

/// The accesses to the same bytes in the same format, in order.
pub(super) struct Pile {
    bytes: Range<i64>,
    format: Format,
    sources: SmallVec<[Source; 2]>,
    pub kept: Option<Kept>,
}

#[derive(Default)]
pub(super) struct Sources {
    piles: Vec<Pile>,
    by_chunk: HashMap<(Line, i64), SmallVec<[u32; 4]>>,
    /// The lines that a fill or copy writes.
    bulk: HashSet<Line>,
}

impl Sources {
    pub fn clear(&mut self) {
        self.piles.clear();
        self.by_chunk.clear();
        self.bulk.clear();
    }

    /// Files an access that comes after all others in `order`.
    pub fn add(
        &mut self,
        graph: &Graph,
        order: &Order,
        access: Access,
        span: &Span,
        transfer: Transfer,
    ) {
        if !span.is_exact() {
            return;
        }
        let pile = self.pile(span, transfer.format);
        let latest = pile.sources.len().checked_sub(1);
        let above = pile.chain(latest).find(|&it| graph.dominates(pile.sources[it].access, access));
        let (position, above) = (order.position(graph.block(access)), above.map(|it| it as u32));
        pile.sources.push(Source { access, position, value: transfer.value, above });
    }

    pub fn pile(&mut self, span: &Span, format: Format) -> &mut Pile {
        let (line, bytes) = (span.line(), span.bytes());
        let first = self.by_chunk.entry((line, bytes.start >> CHUNK_BITS)).or_default();
        let is_same = |pile: &Pile| pile.bytes == bytes && pile.format == format;
        if let Some(&known) = first.iter().find(|&&pile| is_same(&self.piles[pile as usize])) {
            return &mut self.piles[known as usize];
        }
        let index = self.piles.len();
        first.push(index as u32);
        let chunks = bytes.start >> CHUNK_BITS..=(bytes.end - 1) >> CHUNK_BITS;
        for chunk in chunks.take(MAX_CHUNKS).skip(1) {
            self.by_chunk.entry((line, chunk)).or_default().push(index as u32);
        }
        self.piles.push(Pile { bytes, format, sources: SmallVec::new(), kept: None });
        &mut self.piles[index]
    }

    pub fn add_bulk(&mut self, span: &Span) {
        self.bulk.insert(span.line());
    }

    pub fn has_bulk(&self, span: &Span) -> bool {
        self.bulk.contains(&span.line())
    }

    /// The piles whose bytes include those of `span`.
    #[inline]
    pub fn covering(&self, span: &Span) -> SmallVec<[&Pile; 4]> {
        let bytes = span.bytes();
        let filed = self.by_chunk.get(&(span.line(), bytes.start >> CHUNK_BITS));
        let piles = filed.into_iter().flatten().map(|&pile| &self.piles[pile as usize]);
        piles
            .filter(|pile| pile.bytes.start <= bytes.start && bytes.end <= pile.bytes.end)
            .collect()
    }
}

impl Pile {
    fn chain(&self, first: Option<usize>) -> impl Iterator<Item = usize> {
        core::iter::successors(first, |&it| self.sources[it].above.map(|above| above as usize))
    }

    /// The lowest access that dominates `point`, which is in `block`, and what it tells of `span`.
    pub fn nearest(
        &self,
        graph: &Graph,
        order: &Order,
        (point, block): (Point, Block),
        span: &Span,
    ) -> Option<(Access, Content)> {
        let position = order.position(block);
        let dominates = |source: &Source| match point {
            Point::Before(access) => {
                source.access != access && graph.dominates(source.access, access)
            }
            _ => graph.dominates_end(source.access, block),
        };
        let is_earlier =
            |it: &Source| it.position < position || it.position == position && dominates(it);
        let latest = self.sources.partition_point(is_earlier).checked_sub(1);
        let source =
            self.chain(latest).take(MAX_HOPS).map(|it| self.sources[it]).find(dominates)?;
        let offset = span.bytes().start.abs_diff(self.bytes.start);
        Some((source.access, Content::Part { value: source.value, format: self.format, offset }))
    }

    /// The position of the last block before `position` that has one of these accesses.
    pub fn last_before(&self, position: u32) -> Option<u32> {
        let count = self.sources.partition_point(|source| source.position < position);
        self.sources[..count].last().map(|source| source.position)
    }
}
