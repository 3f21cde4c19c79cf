//! Scalar replacement of aggregates: turns the bytes of stack slots into values.
//!
//! A slot is split if only loads, stores, fills and copies use it, all at constant offsets. Its
//! copies are cut into fields, its loads are promoted, and the writes that nothing reads any more
//! go. What is left moves to smaller slots. Each step is correct by itself, so a host may refuse any.

mod promote;
mod reaching;
mod split;
mod unread;

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashSet;
use memssa::{Action, Effects, Value, constant_offset};

use self::reaching::Reaching;
use crate::editor::{Address, Editor, Home, Part, Position, Scope, Storage};
use crate::ranges::common_alignment;
use crate::rewriter::Rewriter;
use crate::slots::{Frame, Kind, Operand, Place, Slot, Use};

/// A slot is visited again if a copy to it has been cut, or its address has left another slot.
const MAX_ROUNDS: usize = 16;
/// A load may be cut into elements, and those may be cut again.
const MAX_CUTS: usize = 3;
/// The smaller slots that replace one get its lifetime markers, unless that makes more than this.
const MAX_NEW_MARKERS: usize = 256;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    let Some(frame) = Frame::new(rewriter) else { return };
    let (reaching, copied) = Default::default();
    let setjmp = frame.rewriter.function().calls_setjmp().then(|| first_setjmp(&frame));
    let mut pass = Sroa { frame, reaching, copied, moves_raw_bytes: false, setjmp };
    pass.split_all(pass.frame.starts.iter().copied().collect());
    // Raw bytes come last, since no pointer can be taken out of them again.
    pass.moves_raw_bytes = true;
    let copied = core::mem::take(&mut pass.copied);
    pass.split_all(copied);
    rewriter.rebuild();
}

struct Sroa<'r, 'a, E> {
    frame: Frame<'r, 'a, E>,
    reaching: Reaching,
    /// The slots that are still copied from.
    copied: HashSet<Value>,
    /// Whether a small copy becomes a value even if no store gives it a format.
    moves_raw_bytes: bool,
    /// If the function calls `setjmp`, a place that no such call leads back to.
    setjmp: Option<Place>,
}

impl<E: Editor> Sroa<'_, '_, E> {
    /// Splits the `pending` slots, and then those that this has affected.
    fn split_all(&mut self, mut pending: HashSet<Value>) {
        for _ in 0..MAX_ROUNDS {
            if pending.is_empty() {
                break;
            }
            for position in 0..self.frame.starts.len() {
                let start = self.frame.starts[position];
                let slot = pending.remove(&start).then(|| self.frame.slot(start)).flatten();
                if let Some(slot) = slot.filter(|it| self.can_split(it)) {
                    let (neighbours, before) =
                        (neighbours(&self.frame, &slot), self.frame.rewriter.report);
                    self.replace(slot);
                    if self.frame.rewriter.report != before {
                        pending.extend(neighbours);
                    }
                }
            }
        }
    }

    /// A second return from `setjmp` takes an edge that the flow graph does not have, and would bring
    /// what has been written since the first.
    fn can_split(&self, slot: &Slot) -> bool {
        let mut writes = slot.uses.iter().filter(|it| it.kind.mode().writes());
        slot.storage.scope == Scope::Local
            && self.setjmp.is_none_or(|at| writes.all(|it| it.place.0 == at.0 && it.place.1 < at.1))
    }

    fn replace(&mut self, mut slot: Slot) {
        let frame = &mut self.frame;
        if !slot.uses.iter().all(|it| it.is_exact || it.kind.is_marker()) {
            return unread::remove(frame, &slot);
        }
        if slot.copies_within_itself() {
            return;
        }
        split::copies_out(frame, &mut slot, self.moves_raw_bytes);
        let mut homes = promote::loads(frame, &mut self.reaching, &mut slot);
        for _ in 0..MAX_CUTS {
            if !split::wide_loads(frame, &mut slot) {
                break;
            }
            homes.extend(promote::loads(frame, &mut self.reaching, &mut slot));
        }
        let dead = split::dead_writes(frame, &mut slot);

        let left = clusters(slot.uses.iter().filter(|it| !it.kind.is_marker()));
        let stays = left.contains(&slot.bytes());
        if !stays {
            homes.extend(dead.iter().map(|write| {
                let value = if let Kind::Store(it) = write.kind { Some(it.value) } else { None };
                (write.bytes.clone(), Home::Value(value, Position::Before(write.inst)))
            }));
            // At one place the last note counts: phis come first, and what is known comes last.
            homes.sort_by_key(|(_, home)| match home {
                Home::Value(value, Position::Before(_)) => Some(value.is_some()),
                _ => None,
            });
            homes
                .into_iter()
                .for_each(|it| frame.rewriter.relocate_variables(slot.start, it.0, it.1));
        }
        dead.iter().for_each(|write| frame.erase(write));
        let successors =
            if stays { [slot.start].into() } else { move_to_smaller_slots(frame, &slot, &left) };
        if slot.uses.iter().any(|it| it.kind == Kind::CopyOut) {
            self.copied.extend(successors);
        }
    }
}

/// The place in the entry block that comes before every call of `setjmp`.
fn first_setjmp<E: Editor>(frame: &Frame<E>) -> Place {
    let (host, entry) = (frame.rewriter.host(), frame.rewriter.graph().flow().graph().entry());
    let is_setjmp = |inst| Effects::of(host, inst).returns_twice;
    let before = host.instructions(entry).take_while(|&it| !is_setjmp(it)).count();
    (entry, before as u32 + 1)
}

/// The other slots that `slot` holds the address of, or is copied to or from.
fn neighbours<E: Editor>(frame: &Frame<E>, slot: &Slot) -> Vec<Value> {
    let other = |it: &Use| match it.kind {
        Kind::Store(store) => Some(store.value),
        Kind::CopyIn | Kind::CopyOut => match frame.action(it.inst) {
            Action::Copy { to, from } => {
                Some(if it.kind == Kind::CopyIn { from } else { to }.pointer)
            }
            _ => None,
        },
        _ => None,
    };
    let objects =
        slot.uses.iter().filter_map(other).map(|it| constant_offset(frame.rewriter.host(), it).0);
    objects.filter(|it| frame.storage.contains_key(it)).collect()
}

/// The bytes of `uses`, sorted, with overlapping ones joined.
fn clusters<'u>(uses: impl Iterator<Item = &'u Use>) -> Vec<Range<u64>> {
    joined(uses.map(|it| it.bytes.clone()).collect())
}

fn joined<T: Ord + Copy>(mut ranges: Vec<Range<T>>) -> Vec<Range<T>> {
    ranges.sort_unstable_by_key(|it| it.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    ranges
}

/// Gives each of the `clusters` that remain of `slot` a slot of its own, and removes `slot`.
fn move_to_smaller_slots<E: Editor>(
    frame: &mut Frame<E>,
    slot: &Slot,
    clusters: &[Range<u64>],
) -> Vec<Value> {
    let (mut markers, mut accesses): (Vec<_>, Vec<_>) =
        slot.uses.iter().partition(|it| it.kind.is_marker());
    if markers.len() * clusters.len() > MAX_NEW_MARKERS {
        markers.clear();
    }
    accesses.sort_by_key(|it| it.bytes.start);
    let (mut accesses, mut starts) = (accesses.into_iter().peekable(), Vec::new());
    for bytes in clusters {
        let (size, align) =
            (bytes.end - bytes.start, common_alignment(slot.storage.align, bytes.start));
        let pointer = frame.add(Storage { size, align, scope: Scope::Local }, slot.start);
        let at = |offset| Address { pointer, offset, aligned_as: None };
        while let Some(access) = accesses.next_if(|it| it.bytes.start < bytes.end) {
            frame.relocate(access.anchor, at(access.anchor.offset - bytes.start as i64));
        }
        for marker in &markers {
            let user = frame.split(marker, 0..size, Part::Same).expect("a marker can be repeated");
            frame.relocate(Operand { user, ..marker.anchor }, at(0));
        }
        frame.rewriter.relocate_variables(slot.start, bytes.clone(), Home::Memory(pointer, 0));
        starts.push(pointer);
    }
    frame.remove(slot.start);
    starts
}
