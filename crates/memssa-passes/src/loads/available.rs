//! The loads and stores that a round has passed, indexed by their bytes.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use memssa::flow::BlockOrder;
use memssa::{Access, Block, DecomposedLocation, Format, Graph, Point, SymbolicAddress, Value};

use crate::editor::Content;
use crate::ranges::covers;

/// Accesses are indexed under each run of `1 << CHUNK_BITS` bytes that they touch.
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
    /// The nearest source of the group that dominates this one.
    above: u32,
}

/// The accesses to the same bytes in the same format.
pub(super) struct Group {
    bytes: Range<i64>,
    format: Format,
    /// Where they are in [`AvailableValues::all`], with room up to the next power of two.
    start: u32,
    len: u32,
}

/// A group, and the first link of the chunk in which it starts.
#[derive(Clone, Copy)]
pub(super) struct Filed {
    pub group: u32,
    link: u32,
}

#[derive(Default)]
pub(super) struct AvailableValues {
    /// It has not been emptied since the round began.
    pub is_complete: bool,
    all: Vec<Source>,
    groups: Vec<Group>,
    by_chunk: HashMap<(SymbolicAddress, i64), u32>,
    /// Lists of the groups in a chunk: one of them, and the next link.
    links: Vec<(u32, u32)>,
    /// The bases of the addresses that a fill, copy or discard writes.
    bulk: HashSet<SymbolicAddress>,
    /// The phis that have been made for a group, and the bytes that each stands for.
    phis: HashMap<(u32, Block), (DecomposedLocation, Value)>,
}

impl AvailableValues {
    /// Empties it, and makes room for some accesses.
    pub fn reset(&mut self, accesses: usize) {
        self.all.clear();
        self.groups.clear();
        self.links.clear();
        reset(&mut self.by_chunk, accesses);
        reset(&mut self.phis, 0);
        self.bulk.clear();
    }

    /// The group for an exact `location`, which may be new and empty.
    #[inline(always)]
    pub fn file(&mut self, location: &DecomposedLocation, format: Format) -> Filed {
        let (address, bytes) = (location.address(), location.bytes());
        let (first, last) = (bytes.start >> CHUNK_BITS, (bytes.end - 1) >> CHUNK_BITS);
        let head = self.by_chunk.entry((address, first)).or_insert(NONE);
        let is_same = |group: &Group| group.bytes == bytes && group.format == format;
        if let Some(group) =
            chunk(&self.links, *head).find(|&it| is_same(&self.groups[it as usize]))
        {
            return Filed { group, link: *head };
        }
        let filed = Filed { group: self.groups.len() as u32, link: self.links.len() as u32 };
        self.links.push((filed.group, core::mem::replace(head, filed.link)));
        self.groups.push(Group { bytes, format, start: 0, len: 0 });
        for chunk in first + 1..(last + 1).min(first + MAX_CHUNKS) {
            let next = self.by_chunk.insert((address, chunk), self.links.len() as u32);
            self.links.push((filed.group, next.unwrap_or(NONE)));
        }
        if last - first >= MAX_CHUNKS {
            self.add_bulk(location);
        }
        filed
    }

    /// Adds an access that comes after all others in `order`.
    #[inline(always)]
    pub fn add(
        &mut self,
        graph: &Graph,
        order: &BlockOrder,
        group: u32,
        (access, value, clobber): (Access, Value, Clobber),
    ) {
        let available = self.of(group);
        let above = chain(available, available.len())
            .find(|&it| graph.dominates(available[it].access, access))
            .map_or(NONE, |it| it as u32);
        let source =
            Source { access, position: order.position(graph.block(access)), value, clobber, above };
        let Group { start, len, .. } = &mut self.groups[group as usize];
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

    pub fn add_bulk(&mut self, location: &DecomposedLocation) {
        self.bulk.insert(location.address().base());
    }

    #[inline]
    pub fn has_bulk(&self, location: &DecomposedLocation) -> bool {
        !self.bulk.is_empty() && self.bulk.contains(&location.address().base())
    }

    pub fn add_phi(&mut self, group: u32, block: Block, location: DecomposedLocation, phi: Value) {
        self.phis.insert((group, block), (location, phi));
    }

    /// A phi that gives `location` at the start of `block`, in the format of `group`.
    #[inline]
    pub fn phi(&self, group: u32, block: Block, location: &DecomposedLocation) -> Option<Value> {
        self.phis.get(&(group, block)).filter(|known| known.0 == *location).map(|known| known.1)
    }

    /// The accesses of a group, in order.
    #[inline]
    pub fn of(&self, group: u32) -> &[Source] {
        let Group { start, len, .. } = self.groups[group as usize];
        &self.all[start as usize..][..len as usize]
    }

    /// The groups with accesses whose bytes include those of `location`, whose own group may be known.
    #[inline(always)]
    pub fn covering(
        &self,
        location: &DecomposedLocation,
        filed: Option<Filed>,
    ) -> impl Iterator<Item = u32> + Clone {
        let Range { start, end } = location.bytes();
        let head = || self.by_chunk.get(&(location.address(), start >> CHUNK_BITS)).copied();
        let link = filed.map(|it| it.link).or_else(head).unwrap_or(NONE);
        chunk(&self.links, link).filter(move |&group| {
            let Group { ref bytes, len, .. } = self.groups[group as usize];
            len > 0 && covers(bytes, &(start..end))
        })
    }

    /// The lowest access of `group` that dominates `point`, which is in `block`.
    #[inline(always)]
    pub fn nearest(
        &self,
        group: u32,
        graph: &Graph,
        order: &BlockOrder,
        (point, block): (Point, Block),
    ) -> Option<Source> {
        let (available, position) = (self.of(group), order.position(block));
        let dominates = |source: &Source| match point {
            Point::Before(access) => {
                source.access != access && graph.dominates(source.access, access)
            }
            _ => graph.dominates_end(source.access, block),
        };
        let is_earlier =
            |it: &Source| it.position < position || it.position == position && dominates(it);
        let count = match available.last() {
            Some(last) if !is_earlier(last) => available.partition_point(is_earlier),
            _ => available.len(),
        };
        chain(available, count).take(MAX_HOPS).map(|it| available[it]).find(dominates)
    }

    /// What `value`, from `group`, tells of `location`.
    #[inline]
    pub fn content(
        &self,
        group: u32,
        value: Value,
        is_loaded: bool,
        location: &DecomposedLocation,
    ) -> Content {
        let Group { ref bytes, format, .. } = self.groups[group as usize];
        Content::Part {
            value,
            format,
            offset: location.bytes().start.abs_diff(bytes.start),
            is_loaded,
        }
    }

    /// The position of the last block before `position` that has an access of `group`.
    #[inline]
    pub fn last_before(&self, group: u32, position: u32) -> Option<u32> {
        let available = self.of(group);
        let count = match available.last() {
            Some(last) if last.position >= position => {
                available.partition_point(|it| it.position < position)
            }
            _ => available.len(),
        };
        available[..count].last().map(|source| source.position)
    }
}

/// Empties a map, and shrinks it after a huge function, so that emptying it stays quick.
pub(super) fn reset<K: Eq + core::hash::Hash, V>(map: &mut HashMap<K, V>, room: usize) {
    if map.capacity() > 4 * room.max(map.len()) + 1024 {
        *map = HashMap::new();
    }
    map.clear();
    map.reserve(room);
}

#[inline]
fn chunk(links: &[(u32, u32)], mut link: u32) -> impl Iterator<Item = u32> + Clone {
    core::iter::from_fn(move || {
        let group;
        (group, link) = *links.get(link as usize)?;
        Some(group)
    })
}

/// The last of the first `count` sources, and those that dominate it.
#[inline]
fn chain(available: &[Source], count: usize) -> impl Iterator<Item = usize> {
    let mut next = count.wrapping_sub(1);
    core::iter::from_fn(move || {
        let above = available.get(next)?.above;
        Some(core::mem::replace(&mut next, above as usize))
    })
}
