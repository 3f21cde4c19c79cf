//! Cuts the copies and wide accesses of a slot into fields, and its writes down to what is read.
//!
//! A field is moved in the format in which it was stored, but only if nothing else can have put
//! its bytes there. A load in that format would spoil what another copy has brought:
//!
//! ```text
//! left:  store i64 %x, %slot
//! right: copy %slot, %from      ; four good bytes and four of poison
//! join:  copy %to, %slot        ; as an i64, all eight would be poison
//! ```

use alloc::vec::Vec;
use core::ops::Range;

use memssa::{Action, Inst};

use super::clusters;
use crate::editor::{Editor, Part};
use crate::ranges::overlap;
use crate::slots::{Frame, Kind, Operand, Slot, Use};

/// A copy is not cut into more fields than this, unless it is the only one from its slot.
const MAX_FIELDS: usize = 32;
/// A longer write is looked at in every search.
const MAX_SHORT_BYTES: u64 = 64;
/// The searches in one slot may look at this many writes for each of its uses, and `STEPS` more.
const STEPS_PER_USE: usize = 16;
const STEPS: usize = 1 << 12;

/// The writes and discards among some uses, indexed by their bytes.
pub(super) struct Writes {
    /// Each with its number among the uses. The short ones are sorted.
    short: Vec<(Range<u64>, usize)>,
    long: Vec<(Range<u64>, usize)>,
    steps: usize,
}

impl Writes {
    pub fn new(uses: &[Use]) -> Self {
        let writes = uses.iter().enumerate().filter(|it| !it.1.kind.mode().reads());
        let (mut short, long): (Vec<_>, _) = writes
            .map(|(index, it)| (it.bytes.clone(), index))
            .partition(|it| it.0.end - it.0.start <= MAX_SHORT_BYTES);
        short.sort_unstable_by_key(|it| (it.0.start, it.1));
        Self { short, long, steps: STEPS + STEPS_PER_USE * uses.len() }
    }

    /// The numbers of those that overlap `bytes`, unless the searches have taken too long.
    pub fn overlapping(&mut self, bytes: &Range<u64>) -> Option<Vec<usize>> {
        let first = self.short.partition_point(|it| it.0.start + MAX_SHORT_BYTES <= bytes.start);
        let near = &self.short[first..self.short.partition_point(|it| it.0.start < bytes.end)];
        // A search meets this many neighbours in a slot that is written once, byte by byte.
        let cost = (near.len() + self.long.len()).saturating_sub(MAX_SHORT_BYTES as usize + 8);
        self.steps = self.steps.checked_sub(cost)?;
        Some(
            near.iter()
                .chain(&self.long)
                .filter(|it| overlap(&it.0, bytes))
                .map(|it| it.1)
                .collect(),
        )
    }
}

/// How a part of a copy is to be moved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    /// As a value in the format of this store.
    Like(Inst),
    /// As a value of raw bytes, if the host has one that small.
    Raw,
    /// By a shorter copy.
    Rest,
}

/// Replaces each copy from `slot` by loads and stores, and at most one shorter copy.
pub(super) fn copies_out<E: Editor>(frame: &mut Frame<E>, slot: &mut Slot, moves_raw_bytes: bool) {
    let copies: Vec<_> = slot.uses.extract_if(.., |it| it.kind == Kind::CopyOut).collect();
    if copies.is_empty() {
        return;
    }
    wide_stores(frame, slot, &copies);
    let mut writes = Writes::new(&slot.uses);
    for copy in &copies {
        let overlapping =
            writes.overlapping(&copy.bytes).map(|all| all.into_iter().map(|it| &slot.uses[it]));
        let fields = overlapping
            .map(|all| fields(&copy.bytes, all.filter(|it| !it.kind.is_marker()), moves_raw_bytes));
        let is_worth = |fields: &Vec<(Range<u64>, Field)>| {
            fields.iter().filter(|it| it.1 == Field::Rest).count() <= 1
                && (fields.len() <= MAX_FIELDS || copies.len() == 1)
                && *fields != [(copy.bytes.clone(), Field::Rest)]
        };
        match fields.filter(is_worth) {
            Some(fields) => cut(frame, &mut slot.uses, copy, fields),
            None => slot.uses.push(copy.clone()),
        }
    }
}

/// Cuts each store of which one of the `copies` takes only a part.
fn wide_stores<E: Editor>(frame: &mut Frame<E>, slot: &mut Slot, copies: &[Use]) {
    let mut bounds: Vec<_> = copies.iter().flat_map(|it| [it.bytes.start, it.bytes.end]).collect();
    bounds.sort_unstable();
    let cut_of = |store: &Use| {
        let next = bounds.get(bounds.partition_point(|&it| it <= store.bytes.start))?;
        (matches!(store.kind, Kind::Store(_)) && *next < store.bytes.end)
            .then(|| next - store.bytes.start)
    };
    let stores: Vec<_> = slot.uses.extract_if(.., |it| cut_of(it).is_some()).collect();
    for store in stores {
        let cuts = Vec::from_iter(cut_of(&store));
        frame.cut_use(slot, store, &cuts);
    }
}

/// The parts of `bytes` that `writes` give a value.
fn fields<'u>(
    bytes: &Range<u64>,
    writes: impl Iterator<Item = &'u Use>,
    moves_raw_bytes: bool,
) -> Vec<(Range<u64>, Field)> {
    let clipped = |it: &Use| it.bytes.start.max(bytes.start)..it.bytes.end.min(bytes.end);
    let field_of = |it: &Use| match it.kind {
        Kind::Store(_) if clipped(it) == it.bytes => Field::Like(it.inst),
        Kind::Fill(_) | Kind::CopyIn if moves_raw_bytes => Field::Raw,
        _ => Field::Rest,
    };
    let format = |it: &Use| if let Kind::Store(it) = it.kind { Some(it.format) } else { None };
    let mut writes: Vec<_> = writes.collect();
    writes.sort_by_key(|it| it.bytes.start);
    let (mut fields, mut first) = (Vec::<(Range<u64>, Field)>::new(), None);
    for write in writes {
        match fields.last_mut().filter(|last| write.bytes.start < last.0.end) {
            Some((bytes, _))
                if *bytes == clipped(write)
                    && Some(format(write)) == first
                    && field_of(write) != Field::Rest => {}
            Some(last) => *last = (last.0.start..last.0.end.max(clipped(write).end), Field::Rest),
            None => {
                fields.push((clipped(write), field_of(write)));
                first = Some(format(write));
            }
        }
    }
    // One copy moves neighbours together, with any padding between them.
    fields.dedup_by(|next, kept| {
        let joins = (kept.1, next.1) == (Field::Rest, Field::Rest);
        kept.0.end = if joins { next.0.end } else { kept.0.end };
        joins
    });
    fields
}

fn cut<E: Editor>(
    frame: &mut Frame<E>,
    uses: &mut Vec<Use>,
    copy: &Use,
    fields: Vec<(Range<u64>, Field)>,
) {
    for (bytes, field) in fields {
        let load = match field {
            Field::Like(store) => frame.load(copy, &bytes, Some(store)),
            Field::Raw => frame.load(copy, &bytes, None),
            Field::Rest => None,
        };
        if load.is_none() && bytes == copy.bytes {
            return uses.push(copy.clone());
        }
        let inst = load.map_or_else(|| frame.shorten(copy, &bytes), |it| it.0);
        if let Some((_, load)) = load {
            frame.split(copy, copy.part(&bytes), Part::Store(load.value));
        }
        uses.push(frame.use_by(inst, copy, bytes));
    }
    frame.erase(copy);
}

/// Cuts each load of which some write covers only a part, and tells whether there was any. It does not
/// while the slot is copied from, since the writes must then stay.
pub(super) fn wide_loads<E: Editor>(frame: &mut Frame<E>, slot: &mut Slot) -> bool {
    let is_load = |it: &mut Use| matches!(it.kind, Kind::Load(_));
    if !slot.uses.iter_mut().any(is_load) || slot.uses.iter().any(|it| it.kind == Kind::CopyOut) {
        return false;
    }
    let loads: Vec<_> = slot.uses.extract_if(.., is_load).collect();
    let (mut writes, mut is_cut) = (Writes::new(&slot.uses), false);
    for load in loads {
        let overlapping = writes.overlapping(&load.bytes).into_iter().flatten();
        let bounds =
            overlapping.flat_map(|it| [slot.uses[it].bytes.start, slot.uses[it].bytes.end]);
        let inside = bounds.filter(|&it| load.bytes.start < it && it < load.bytes.end);
        let mut cuts: Vec<_> = inside.map(|it| it - load.bytes.start).collect();
        cuts.sort_unstable();
        cuts.dedup();
        is_cut |= frame.cut_use(slot, load, &cuts);
    }
    is_cut
}

/// Takes the writes that nothing reads out of `slot`, and gives them. A fill or copy with unread
/// ends is among them, and has a shorter one in its place.
pub(super) fn dead_writes<E: Editor>(frame: &mut Frame<E>, slot: &mut Slot) -> Vec<Use> {
    let read = clusters(slot.uses.iter().filter(|it| it.kind.mode().reads()));
    let live_bytes = |write: &Use| {
        let from = &read[read.partition_point(|it| it.end <= write.bytes.start)..];
        let met = &from[..from.partition_point(|it| it.start < write.bytes.end)];
        let bytes = met.first()?.start.max(write.bytes.start)..met.last()?.end.min(write.bytes.end);
        Some(if matches!(write.kind, Kind::Store(_)) { write.bytes.clone() } else { bytes })
    };
    let is_dead =
        |it: &mut Use| it.kind.mode().writes() && live_bytes(it).as_ref() != Some(&it.bytes);
    let dead: Vec<_> = slot.uses.extract_if(.., is_dead).collect();
    for (write, bytes) in dead.iter().filter_map(|it| Some((it, live_bytes(it)?))) {
        let shorter = frame.shorten(write, &bytes);
        slot.uses.push(frame.use_by(shorter, write, bytes));
    }
    dead
}

impl<E: Editor> Frame<'_, '_, E> {
    fn shorten(&mut self, whole: &Use, bytes: &Range<u64>) -> Inst {
        self.split(whole, whole.part(bytes), Part::Same).expect("a fill or copy can be shortened")
    }

    /// Adds to `slot` the pieces of `whole`, or else `whole` itself. Tells whether it was cut.
    fn cut_use(&mut self, slot: &mut Slot, whole: Use, cuts: &[u64]) -> bool {
        let Some(pieces) = (!cuts.is_empty()).then(|| self.cut(&whole, cuts)).flatten() else {
            slot.uses.push(whole);
            return false;
        };
        slot.uses.extend(pieces.into_iter().map(|it| self.use_by(it.0, &whole, it.1)));
        true
    }

    /// The use by `inst`, which has just taken over these `bytes` of the slot from `whole`.
    fn use_by(&self, inst: Inst, whole: &Use, bytes: Range<u64>) -> Use {
        let (kind, location) = match self.action(inst) {
            Action::Load(load) => (Kind::Load(load), load.location),
            Action::Store(store) => (Kind::Store(store), store.location),
            Action::Copy { from, .. } if whole.kind == Kind::CopyOut => (whole.kind, from),
            Action::Copy { to, .. } | Action::Fill { to, .. } => (whole.kind, to),
            _ => unreachable!("it is a part of an access"),
        };
        let offset = bytes.start as i64 - location.offset;
        let anchor = Operand { user: inst, pointer: location.pointer, offset };
        Use { inst, kind, bytes, anchor, ..whole.clone() }
    }
}
