//! The instructions that decide whether a write is live: reads, writes and those from which control
//! may not go on.
//!
//! Short writes are indexed by address, so that a search can skip those at other addresses. That is
//! sound because a write that is skipped only fails to kill.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut, Range, RangeInclusive};

use hashbrown::{HashMap, HashSet};
use memssa::{
    Access, Action, Block, CachingWalker, Control, DecomposedLocation, Inst, Location, Size,
    SymbolicAddress, Transfer, Value,
};
use smallvec::SmallVec;

use super::counted::{Overwritten, overwritten};
use crate::editor::Editor;
use crate::function::Function;
use crate::ranges::overlap;

/// A write is indexed under each chunk of `1 << CHUNK_BITS` bytes that it touches.
const CHUNK_BITS: u32 = 3;
/// A longer write is not indexed, so every search looks at it.
const MAX_INDEXED_BYTES: u64 = 64;
/// Among more writes to one chunk, two are assumed to overlap.
const MAX_COMPARED: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Effect {
    None,
    /// A store, fill or copy.
    Write(DecomposedLocation),
    /// A `free` or lifetime marker of the object that starts here.
    Discard(DecomposedLocation),
}

pub(crate) struct Event {
    pub inst: Inst,
    pub block: Block,
    pub access: Option<Access>,
    pub effect: Effect,
    pub control: Control,
    pub reads: bool,
    /// All that it reads, if it is a load or a copy.
    pub source: Option<Location>,
    /// Its operand for the number of bytes, if that is no constant and is defined outside all cycles.
    pub length: Option<Value>,
    /// The first event from this one on that no search may skip, or else the block's end.
    next_barrier: usize,
}

pub(crate) struct Events {
    /// The events of the reachable blocks, each block's in order.
    events: Vec<Event>,
    by_block: Vec<Range<usize>>,
    by_chunk: HashMap<(SymbolicAddress, i64), SmallVec<[u32; 4]>>,
    /// The bases of the writes that are not indexed, and of the objects that are discarded.
    long_addresses: HashSet<SymbolicAddress>,
    /// What counted loops overwrite, by their exiting blocks.
    by_exiting: HashMap<Block, Vec<Overwritten>>,
}

/// The chunks that `location` is indexed under, if it is short.
fn chunks(location: &DecomposedLocation) -> Option<RangeInclusive<i64>> {
    let Range { start, end } = location.bytes();
    let is_short = location.is_exact() && end.abs_diff(start) <= MAX_INDEXED_BYTES;
    is_short.then_some(start >> CHUNK_BITS..=(end - 1) >> CHUNK_BITS)
}

impl Events {
    pub fn new<E: Editor>(function: &Function<E>, walker: &mut CachingWalker<E>) -> Self {
        let flow = walker.graph().flow();
        let by_block = vec![0..0; flow.graph().bound()];
        let (events, by_chunk, long_addresses, by_exiting) = Default::default();
        let mut all = Self { events, by_block, by_chunk, long_addresses, by_exiting };
        for &block in flow.dominators().preorder() {
            let start = all.events.len();
            function.instructions(block).for_each(|inst| all.add(function, walker, inst, block));
            let mut next = all.events.len();
            all.by_block[block.index()] = start..next;
            for event in all.events[start..].iter_mut().rev() {
                next = next.min(event.next_barrier);
                event.next_barrier = next;
            }
        }
        for it in overwritten(function, walker) {
            all.long_addresses.insert(it.location.address().base());
            all.by_exiting.entry(it.exiting).or_default().push(it);
        }
        all
    }

    /// What the counted loops that `block` may end have overwritten by then.
    pub(super) fn overwritten_at(&self, block: Block) -> &[Overwritten] {
        self.by_exiting.get(&block).map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn add<E: Editor>(
        &mut self,
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        inst: Inst,
        block: Block,
    ) {
        let (access, control) = (walker.graph().access(inst), function.control(inst));
        if access.is_none() && control == Control::Continues {
            return;
        }
        let action = access.map(|_| function.action(inst));
        let source = match action {
            Some(Action::Load(Transfer { location: from, .. }) | Action::Copy { from, .. }) => {
                Some(from)
            }
            _ => None,
        };
        let (effect, reads) = match action {
            Some(
                Action::Store(Transfer { location: to, .. })
                | Action::Fill { to, .. }
                | Action::Copy { to, .. },
            ) => (Effect::Write(walker.aliases().location_of(inst, to)), source.is_some()),
            Some(Action::Discard(start)) => (
                Effect::Discard(walker.aliases().decompose(Location::new(start, Size::Anywhere))),
                true,
            ),
            _ => (Effect::None, access.is_some()),
        };
        let is_fixed = |length| {
            let block = function.site(length).block();
            block.is_none_or(|block| function.flow().cycles().innermost(block).is_none())
        };
        let length = match action {
            Some(Action::Fill { to, .. } | Action::Copy { to, .. }) if to.size == Size::Onward => {
                let start = walker.aliases().decompose(Location { size: Size::Exactly(1), ..to });
                function.length(inst).filter(|&length| start.is_exact() && is_fixed(length))
            }
            _ => None,
        };
        let index = self.events.len();
        let is_indexed = match &effect {
            Effect::Write(location) | Effect::Discard(location) => {
                self.add_to_index(index, location)
            }
            Effect::None => false,
        };
        let is_barrier = !is_indexed || reads || control.may_leave();
        let next_barrier = if is_barrier { index } else { usize::MAX };
        self.events.push(Event {
            inst,
            block,
            access,
            effect,
            control,
            reads,
            source,
            length,
            next_barrier,
        });
    }

    fn add_to_index(&mut self, index: usize, location: &DecomposedLocation) -> bool {
        let Some(chunks) = chunks(location) else {
            self.long_addresses.insert(location.address().base());
            return false;
        };
        for chunk in chunks {
            self.by_chunk.entry((location.address(), chunk)).or_default().push(index as u32);
        }
        true
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn of_block(&self, block: Block) -> Range<usize> {
        self.by_block[block.index()].clone()
    }

    pub fn writes(&self) -> impl Iterator<Item = (usize, Inst, Access, DecomposedLocation)> {
        self.events.iter().enumerate().filter_map(|(index, event)| match event.effect {
            Effect::Write(location) => Some((index, event.inst, event.access?, location)),
            _ => None,
        })
    }

    /// All that may read a private object. A discard reads only what others can reach.
    pub fn readers(&self) -> impl Iterator<Item = Inst> {
        let reads = |event: &&Event| event.reads && !matches!(event.effect, Effect::Discard(_));
        self.events.iter().filter(reads).map(|event| event.inst)
    }

    /// Treats a write as removed.
    pub fn erase(&mut self, index: usize) {
        (self[index].effect, self[index].reads) = (Effect::None, false);
    }

    /// Whether another event may kill some of the write at `index`.
    pub fn has_overlapping_store(&self, index: usize, location: &DecomposedLocation) -> bool {
        let bytes = location.bytes();
        let overlaps = |&other: &u32| match self.events[other as usize].effect {
            Effect::Write(theirs) if other as usize != index => overlap(&theirs.bytes(), &bytes),
            _ => false,
        };
        self.long_addresses.contains(&location.address().base())
            || self.neighbours(location).is_none_or(|all| {
                all.iter().any(|list| list.len() > MAX_COMPARED || list.iter().any(overlaps))
            })
    }

    /// The indexed writes that may overlap `location`, as sorted lists, if it is short.
    pub fn neighbours(&self, location: &DecomposedLocation) -> Option<SmallVec<[&[u32]; 2]>> {
        let neighbours =
            |chunk| self.by_chunk.get(&(location.address(), chunk)).map(|list| &list[..]);
        Some(chunks(location)?.filter_map(neighbours).collect())
    }

    /// The first event in `range`, a tail of a block's, that can matter to a write with these
    /// [neighbours](Self::neighbours).
    #[inline]
    pub fn next(&self, range: Range<usize>, neighbours: Option<&[&[u32]]>) -> Option<usize> {
        let first = range.clone().next()?;
        let (Some(neighbours), barrier) = (neighbours, self.events[first].next_barrier) else {
            return Some(first);
        };
        if barrier == first {
            return Some(first);
        }
        let next =
            |list: &&[u32]| list.get(list.partition_point(|&it| (it as usize) < first)).copied();
        let found =
            neighbours.iter().filter_map(next).map(|it| it as usize).fold(barrier, usize::min);
        (found < range.end).then_some(found)
    }
}

impl Index<usize> for Events {
    type Output = Event;

    fn index(&self, index: usize) -> &Event {
        &self.events[index]
    }
}

impl IndexMut<usize> for Events {
    fn index_mut(&mut self, index: usize) -> &mut Event {
        &mut self.events[index]
    }
}
