//! Merges the two sides of a copy: a local slot (`inner`) moves into the storage on the other
//! side (`outer`), at the offset that makes the copy move bytes onto themselves.
//!
//! Two objects that are alive together have different addresses, so the program may depend on the
//! address of at most one of them:
//!
//! ```text
//! copy %b, %a
//! call @same(%a, %b)     ; false, even though neither is written again
//! ```

use hashbrown::HashSet;
use memssa::{Action, Inst, Value, constant_offset};

use super::interference::{Interference, Pair};
use crate::editor::{Address, Editor, Home, Scope};
use crate::slots::{Frame, Kind, Slot, Use};

pub(super) fn run<E: Editor>(frame: &mut Frame<E>, copies: &[Inst]) {
    // Earlier edits may have raised alignments.
    frame.storage.extend(frame.rewriter.function().slots());
    let (mut removed, mut tried, mut interference) = (HashSet::<Inst>::new(), HashSet::new(), None);
    let mut fixed = HashSet::new();
    for copy in copies {
        let Some([to, from]) = (!removed.contains(copy)).then(|| sides(frame, *copy)).flatten()
        else {
            continue;
        };
        for (inner, outer) in [(from, to), (to, from)] {
            let Ok(offset) = u64::try_from(outer.1 - inner.1) else { continue };
            let (ours, theirs) = (frame.storage[&inner.0], frame.storage[&outer.0]);
            if ours.scope != Scope::Local
                || offset + ours.size > theirs.size
                || !tried.insert((inner.0, outer.0, offset))
            {
                continue;
            }
            let interference =
                interference.get_or_insert_with(|| Interference::new(&frame.rewriter.function()));
            let mut slot = |start| {
                (interference.has_steps() && !fixed.contains(&start)).then_some(())?;
                let slot = frame.slot(start);
                fixed.extend(slot.is_none().then_some(start));
                slot.filter(|it| interference.spend(it.uses.len()).is_some())
            };
            if let Some(inner) = slot(inner.0)
                && let Some(outer) = slot(outer.0)
                && let Some(pair) = pair(frame, inner, outer, offset)
                && let Some(markers) = interference.check(frame.rewriter.graph().flow(), &pair)
            {
                removed.extend(&pair.copies);
                apply(frame, &pair, &markers);
                break;
            }
        }
    }
}

/// The storage that `copy` writes and reads, each with the offset there, if they differ.
fn sides<E: Editor>(frame: &Frame<E>, copy: Inst) -> Option<[(Value, i64); 2]> {
    let Action::Copy { to, from } = frame.action(copy) else { return None };
    let [to, from] = [to, from].map(|location| {
        let (start, offset) = constant_offset(frame.rewriter.host(), location.pointer);
        let offset = offset.checked_add(location.offset).filter(|&it| it >= 0);
        offset.filter(|_| frame.storage.contains_key(&start)).map(|offset| (start, offset))
    });
    Some([to?, from?]).filter(|[to, from]| to.0 != from.0)
}

/// The two slots, unless something other than their contents keeps them apart.
fn pair<E: Editor>(frame: &Frame<E>, inner: Slot, outer: Slot, offset: u64) -> Option<Pair> {
    let is_aligned = offset.is_multiple_of(inner.storage.align)
        && (outer.storage.scope == Scope::Local || outer.storage.align >= inner.storage.align);
    // The caller knows the address of the result.
    let are_observed =
        inner.is_observed && (outer.is_observed || outer.storage.scope == Scope::Result);
    let can_move = inner.uses.iter().all(|it| {
        (is_aligned || it.is_direct()) && frame.is_available(outer.start, it.anchor.user)
    });
    let pair = (can_move && !are_observed).then(|| Pair::new(inner, outer, offset))?;
    // If one callee stores a float and another loads an integer, only the copy keeps them in order.
    let is_typed = |it: &Use| {
        pair.copies.contains(&it.inst) && frame.rewriter.host().behaviour(it.inst).keeps_types
    };

    (!(pair.inner.is_shared() && pair.outer.is_shared()) || pair.inner.uses.iter().any(is_typed))
        .then_some(pair)
}

/// `markers` are the lifetime markers that stay.
fn apply<E: Editor>(frame: &mut Frame<E>, pair: &Pair, markers: &HashSet<Inst>) {
    let Pair { inner, outer, offset, copies } = pair;
    let at = |offset| Address { pointer: outer.start, offset, aligned_as: None };
    let stays = |it: &Use| !it.kind.is_marker() && !copies.contains(&it.inst);
    // Accesses that did not alias may do so now.
    for access in outer.uses.iter().filter(|it| stays(it) && it.kind != Kind::Escape) {
        frame.rewriter.weaken_aliases(access.inst);
    }
    for access in inner.uses.iter().filter(|it| stays(it) && it.anchor.user != it.inst) {
        frame.rewriter.weaken_aliases(access.inst);
    }
    for anchor in inner.anchors(stays) {
        frame.relocate(anchor, at(anchor.offset + *offset as i64));
    }
    for access in &inner.uses {
        if copies.contains(&access.inst) {
            frame.erase(access);
        } else if markers.contains(&access.inst) {
            frame.relocate(access.anchor, at(0));
        }
    }
    outer
        .uses
        .iter()
        .filter(|it| it.kind.is_marker() && !markers.contains(&it.inst))
        .for_each(|it| frame.erase(it));
    frame.rewriter.relocate_variables(
        inner.start,
        inner.bytes(),
        Home::Memory(outer.start, *offset),
    );
    frame.remove(inner.start);
    raise_alignment(frame, outer, inner, *offset);
}

fn raise_alignment<E: Editor>(frame: &mut Frame<E>, outer: &Slot, inner: &Slot, offset: u64) {
    if let Some(storage) = frame.storage.get_mut(&outer.start)
        && storage.scope == Scope::Local
        && offset.is_multiple_of(inner.storage.align)
    {
        storage.align = storage.align.max(inner.storage.align);
    }
}
