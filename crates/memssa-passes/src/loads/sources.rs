//! The loads and stores that a round has passed, filed by their bytes.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use memssa::{Access, Block, Graph, Line, Point, Span, Value};

use crate::editor::{Content, Format};
use crate::order::Order;

/// Accesses are filed under each run of `1 << CHUNK_BITS` bytes that they touch.
const CHUNK_BITS: u32 = 3;
/// A wider value counts as a bulk write, and its parts are found only in this many chunks.
const MAX_CHUNKS: i64 = 16;
/// A search gives up after this many sources that lie on other paths.
const MAX_HOPS: usize = 64;
const NONE: u32 = u32::MAX;

/// The clobber of a source, for the loads that may share it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clobber {
    Known(Access),
    Unasked,
    /// It is a store, or a load that has been replaced.
    Irrelevant,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub access: Access,
    pub position: u32,
    pub value: Value,
    pub clobber: Clobber,
    /// The nearest source of the pile that dominates this one.
    above: u32,
}

/// The accesses to the same bytes in the same format.
pub(super) struct Pile {
    bytes: Range<i64>,
    format: Format,
    /// Where they are in [`Sources::all`], with room up to the next power of two.
    start: u32,
    len: u32,
}

/// A pile, and the first link of the chunk in which it starts.
#[derive(Clone, Copy)]
pub(super) struct Filed {
    pub pile: u32,
    link: u32,
}

#[derive(Default)]
pub(super) struct Sources {
    /// It has not been emptied since the round began.
    pub is_complete: bool,
    all: Vec<Source>,
    piles: Vec<Pile>,
    by_chunk: HashMap<(Line, i64), u32>,
    /// Lists of the piles in a chunk: one of them, and the next link.
    links: Vec<(u32, u32)>,
    /// The lines that a fill, copy or discard writes.
    bulk: HashSet<Line>,
    /// The merges that have been made for a pile, and the bytes that each stands for.
    merges: HashMap<(u32, Block), (Span, Value)>,
}

impl Sources {
    /// Empties it, and makes room for some accesses.
    pub fn reset(&mut self, accesses: usize) {
        self.all.clear();
        self.piles.clear();
        self.links.clear();
        reset(&mut self.by_chunk, accesses);
        reset(&mut self.merges, 0);
        self.bulk.clear();
    }

    /// The pile for an exact `span`, which may be new and empty.
    #[inline(always)]
    pub fn file(&mut self, span: &Span, format: Format) -> Filed {
        let (line, bytes) = (span.line(), span.bytes());
        let (first, last) = (bytes.start >> CHUNK_BITS, (bytes.end - 1) >> CHUNK_BITS);
        let head = self.by_chunk.entry((line, first)).or_insert(NONE);
        let is_same = |pile: &Pile| pile.bytes == bytes && pile.format == format;
        if let Some(pile) = chunk(&self.links, *head).find(|&it| is_same(&self.piles[it as usize]))
        {
            return Filed { pile, link: *head };
        }
        let filed = Filed { pile: self.piles.len() as u32, link: self.links.len() as u32 };
        self.links.push((filed.pile, core::mem::replace(head, filed.link)));
        self.piles.push(Pile { bytes, format, start: 0, len: 0 });
        for chunk in first + 1..(last + 1).min(first + MAX_CHUNKS) {
            let next = self.by_chunk.insert((line, chunk), self.links.len() as u32);
            self.links.push((filed.pile, next.unwrap_or(NONE)));
        }
        if last - first >= MAX_CHUNKS {
            self.add_bulk(span);
        }
        filed
    }

    /// Adds an access that comes after all others in `order`.
    #[inline(always)]
    pub fn add(
        &mut self,
        graph: &Graph,
        order: &Order,
        pile: u32,
        (access, value, clobber): (Access, Value, Clobber),
    ) {
        let sources = self.of(pile);
        let above = chain(sources, sources.len())
            .find(|&it| graph.dominates(sources[it].access, access))
            .map_or(NONE, |it| it as u32);
        let source =
            Source { access, position: order.position(graph.block(access)), value, clobber, above };
        let Pile { start, len, .. } = &mut self.piles[pile as usize];
        if *len == 0 {
            *start = self.all.len() as u32;
            self.all.push(source);
        } else if len.is_power_of_two() {
            let old = core::mem::replace(start, self.all.len() as u32);
            self.all.extend_from_within(old as usize..(old + *len) as usize);
            self.all.resize((*start + 2 * *len) as usize, source);
        } else {
            self.all[(*start + *len) as usize] = source;
        }
        *len += 1;
    }

    pub fn add_bulk(&mut self, span: &Span) {
        self.bulk.insert(span.line().base());
    }

    #[inline]
    pub fn has_bulk(&self, span: &Span) -> bool {
        !self.bulk.is_empty() && self.bulk.contains(&span.line().base())
    }

    pub fn add_merge(&mut self, pile: u32, block: Block, span: Span, merge: Value) {
        self.merges.insert((pile, block), (span, merge));
    }

    /// A merge that gives `span` at the start of `block`, in the format of `pile`.
    #[inline]
    pub fn merge(&self, pile: u32, block: Block, span: &Span) -> Option<Value> {
        self.merges.get(&(pile, block)).filter(|known| known.0 == *span).map(|known| known.1)
    }

    /// The accesses of a pile, in order.
    #[inline]
    pub fn of(&self, pile: u32) -> &[Source] {
        let Pile { start, len, .. } = self.piles[pile as usize];
        &self.all[start as usize..][..len as usize]
    }

    /// The piles with accesses whose bytes include those of `span`, which may have been `filed`.
    #[inline(always)]
    pub fn covering(&self, span: &Span, filed: Option<Filed>) -> impl Iterator<Item = u32> + Clone {
        let Range { start, end } = span.bytes();
        let head = || self.by_chunk.get(&(span.line(), start >> CHUNK_BITS)).copied();
        let link = filed.map(|it| it.link).or_else(head).unwrap_or(NONE);
        chunk(&self.links, link).filter(move |&pile| {
            let Pile { ref bytes, len, .. } = self.piles[pile as usize];
            len > 0 && bytes.start <= start && end <= bytes.end
        })
    }

    /// The lowest access of `pile` that dominates `point`, which is in `block`.
    #[inline(always)]
    pub fn nearest(
        &self,
        pile: u32,
        graph: &Graph,
        order: &Order,
        (point, block): (Point, Block),
    ) -> Option<Source> {
        let (sources, position) = (self.of(pile), order.position(block));
        let dominates = |source: &Source| match point {
            Point::Before(access) => {
                source.access != access && graph.dominates(source.access, access)
            }
            _ => graph.dominates_end(source.access, block),
        };
        let is_earlier =
            |it: &Source| it.position < position || it.position == position && dominates(it);
        let count = match sources.last() {
            Some(last) if !is_earlier(last) => sources.partition_point(is_earlier),
            _ => sources.len(),
        };
        chain(sources, count).take(MAX_HOPS).map(|it| sources[it]).find(dominates)
    }

    /// What `value`, from `pile`, tells of `span`.
    #[inline]
    pub fn content(&self, pile: u32, value: Value, span: &Span) -> Content {
        let Pile { ref bytes, format, .. } = self.piles[pile as usize];
        Content::Part { value, format, offset: span.bytes().start.abs_diff(bytes.start) }
    }

    /// The position of the last block before `position` that has an access of `pile`.
    #[inline]
    pub fn last_before(&self, pile: u32, position: u32) -> Option<u32> {
        let sources = self.of(pile);
        let count = match sources.last() {
            Some(last) if last.position >= position => {
                sources.partition_point(|it| it.position < position)
            }
            _ => sources.len(),
        };
        sources[..count].last().map(|source| source.position)
    }
}

/// Empties a map, in time that does not rest on the huge function that it may have served.
pub(crate) fn reset<K: Eq + core::hash::Hash, V>(map: &mut HashMap<K, V>, room: usize) {
    if map.capacity() > 4 * room.max(map.len()) + 1024 {
        *map = HashMap::new();
    }
    map.clear();
    map.reserve(room);
}

#[inline]
fn chunk(links: &[(u32, u32)], mut link: u32) -> impl Iterator<Item = u32> + Clone {
    core::iter::from_fn(move || {
        let pile;
        (pile, link) = *links.get(link as usize)?;
        Some(pile)
    })
}

/// The last of the first `count` sources, and those that dominate it.
#[inline]
fn chain(sources: &[Source], count: usize) -> impl Iterator<Item = usize> {
    let mut next = count.wrapping_sub(1);
    core::iter::from_fn(move || {
        let above = sources.get(next)?.above;
        Some(core::mem::replace(&mut next, above as usize))
    })
}
