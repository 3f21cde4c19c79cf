//! Reads from the source of a copy in place of the slot that it filled.
//!
//! That is right if the copy is the last write to the bytes, and its source has not been written
//! since. A copy is always redirected to the source. Other readers are redirected only if that leaves
//! the slot unread, since they would otherwise keep two pointers alive for nothing.
//!
//! No edit here changes what memory holds, so all can be planned before the first is made.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashSet;
use memssa::{
    Access, Action, CachingWalker, DecomposedLocation, Inst, Location, Point, Size, Spaces,
};

use crate::content::{copied_from, written};
use crate::editor::{Address, Content, Editor, Part, Scope};
use crate::function::Function;
use crate::slots::{Frame, Kind, Operand, Slot, Use};

/// The most copies that one reader is traced back through.
const MAX_COPIES: usize = 8;

/// The most writes that are searched for a release.
const MAX_WRITES: usize = 64;

enum Edit {
    Redirect(Address),
    /// The copy moves undefined bytes, or moves bytes onto themselves.
    Remove,
    /// The copy moves these bytes of a fill.
    Fill(Inst, Range<u64>),
}

/// Takes the copies that it removes out of `copies`.
pub(super) fn run<E: Editor>(frame: &mut Frame<E>, copies: &mut Vec<Inst>) {
    let (mut edits, mut removed) = (Vec::new(), HashSet::new());
    for position in 0..frame.starts.len() {
        let slot = frame.slot(frame.starts[position]);
        if let Some(slot) = slot.filter(|it| it.storage.scope == Scope::Local) {
            edits.extend(plan(frame, &slot));
        }
    }
    // A fill is repeated from where it stands, and takes the place of the copy's destination.
    for (reader, edit) in &edits {
        if let (Edit::Fill(fill, bytes), Action::Copy { to, .. }) =
            (edit, frame.action(reader.inst))
        {
            let Some(user) = frame.split_at(*fill, bytes.clone(), Part::Same, reader) else {
                continue;
            };
            let Action::Fill { to: old, .. } = frame.action(user) else {
                unreachable!("it is a fill")
            };
            let new = Address {
                pointer: to.pointer,
                offset: to.offset - old.offset,
                aligned_as: Some(reader.inst),
            };
            match frame.rewriter.redirect(Operand { user, pointer: old.pointer, offset: 0 }, new) {
                true => _ = removed.insert(reader.inst),
                false => frame.rewriter.erase(user),
            }
        }
    }
    let mut redirected = HashSet::new();
    for (reader, edit) in &edits {
        match *edit {
            Edit::Redirect(to) => {
                frame.rewriter.weaken_aliases(reader.inst);
                if redirected.insert((reader.anchor.user, reader.anchor.pointer)) {
                    frame.rewriter.redirect(reader.anchor, to);
                }
            }
            Edit::Remove => _ = removed.insert(reader.inst),
            Edit::Fill(..) => {}
        }
    }
    edits.iter().filter(|it| removed.contains(&it.0.inst)).for_each(|it| frame.erase(&it.0));
    copies.retain(|it| !removed.contains(it));
}

fn plan<E: Editor>(frame: &mut Frame<E>, slot: &Slot) -> Vec<(Use, Edit)> {
    let mut writes = slot.uses.iter().filter(|it| it.kind.mode().writes());
    let is_only_copied_to = writes.clone().all(|it| it.kind == Kind::CopyIn) && !slot.is_observed;
    let only_write = writes.next().filter(|_| writes.next().is_none());
    // An address with a variable index is redirected for all its users, so they need one source.
    let can_step = |reader: &Use| {
        let source = only_write.and_then(|copy| match frame.action(copy.inst) {
            Action::Copy { from, .. } => Some(from.pointer),
            _ => None,
        });
        source.is_some_and(|it| frame.is_available(it, reader.anchor.user))
    };
    let readers = || slot.uses.iter().filter(|it| it.kind.mode().reads());
    let can_move = |it: &Use| it.anchor.user == it.inst || it.kind.mode().reads() && can_step(it);
    let takes_all = is_only_copied_to && slot.uses.iter().all(can_move);

    let is_plain_copy = |it: &Use| it.kind == Kind::CopyOut && it.is_exact;
    let (function, walker) = frame.rewriter.analyse();
    let (mut search, mut edits, mut is_all) =
        (Search { function, walker, slot }, Vec::new(), takes_all);
    for reader in readers() {
        if is_all || is_plain_copy(reader) {
            let edit = search.edit(reader, is_plain_copy(reader));
            is_all &= edit.is_some();
            edits.extend(edit.map(|edit| (reader.clone(), edit)));
        }
    }
    edits.retain(|it| is_all || is_plain_copy(&it.0));
    edits
}

struct Search<'a, E> {
    function: Function<'a, E>,
    walker: CachingWalker<'a, E>,
    slot: &'a Slot,
}

impl<E: Editor> Search<'_, E> {
    fn edit(&mut self, reader: &Use, is_plain_copy: bool) -> Option<Edit> {
        let graph = self.walker.graph();
        let access = graph.access(reader.inst)?;
        graph.flow().dominators().is_reachable(reader.place.0).then_some(())?;
        let size = reader.bytes.end - reader.bytes.start;
        let start = Location::new(self.slot.start, Size::Exactly(size));
        let start = Location { offset: reader.bytes.start as i64, spaces: Spaces::ALL, ..start };
        let mut location = self.walker.aliases().decompose(start);
        let destination = match self.function.action(reader.inst) {
            Action::Copy { to, .. } => Some(self.walker.aliases().decompose(to)),
            _ => None,
        };
        let (mut below, mut found) = (access, None);
        for _ in 0..if reader.anchor.user == reader.inst { MAX_COPIES } else { 1 } {
            location.is_exact().then_some(())?;
            let clobber = self.walker.clobber_at(&location, graph.defining_access(below));
            if is_plain_copy && let Some(edit) = self.without_copy(&location, below, clobber) {
                return Some(edit);
            }
            let Some((source, mut address)) = self.source(&location, clobber) else { break };
            // A callee keeps its type tags, which need not suit the source.
            if matches!(reader.kind, Kind::Other(_))
                && !self.function.host.behaviour(graph.kind(clobber).inst()?).keeps_types
            {
                break;
            }
            (location, below) = (source, clobber);
            let since = self.walker.clobber_at(&source, graph.defining_access(access));
            if since == clobber || !graph.dominates(since, clobber) {
                continue;
            }
            if is_plain_copy && destination.is_some_and(|to| to.offset_of(&source) == Some(0)) {
                return Some(Edit::Remove);
            }
            // What a call does after it has copied its argument does not matter.
            let is_copied_first = reader.kind == Kind::ByValue;
            let last = if is_copied_first { graph.defining_access(access) } else { access };
            // A callee may write the source, read the slot and never return. That counts as a read.
            let mut aliases = self.walker.aliases();
            if (is_copied_first
                || !aliases.may_write(reader.inst, &source, None)
                    && !aliases.may_read(reader.inst, &source, None))
                && !self.may_release(&source, clobber, last)
            {
                address.offset += reader.anchor.offset - reader.bytes.start as i64;
                found = Some(Edit::Redirect(address));
            }
        }
        found
    }

    /// Whether another thread may be handed `source` after `copy`, and before `reader` is done:
    ///
    /// ```text
    /// copy %slot, @shared
    /// store release 0, @lock     ; writes no byte of @shared, but lets others do so
    /// load %slot
    /// ```
    fn may_release(&mut self, source: &DecomposedLocation, copy: Access, reader: Access) -> bool {
        let (graph, mut aliases) = (self.walker.graph(), self.walker.aliases());
        if aliases.object(source).is_some_and(|it| it.1.constant) || aliases.is_private(source) {
            return false;
        }
        let (mut pending, mut seen) = (alloc::vec![reader], HashSet::new());
        while let Some(access) = pending.pop() {
            match graph.kind(access).inst() {
                _ if access == copy
                    || !graph.flow().dominators().is_reachable(graph.block(access))
                    || !seen.insert(access) => {}
                _ if seen.len() > MAX_WRITES => return true,
                Some(inst)
                    if matches!(
                        self.function.action(inst),
                        Action::Other | Action::Compute { .. }
                    ) && aliases.may_read(inst, source, None) =>
                {
                    return true;
                }
                Some(_) => pending.push(graph.defining_access(access)),
                None => pending.extend(graph.incoming(access).map(|it| it.1)),
            }
        }
        false
    }

    /// The edit for a copy of `location`, if `clobber` has left it undefined or filled.
    fn without_copy(
        &mut self,
        location: &DecomposedLocation,
        below: Access,
        clobber: Access,
    ) -> Option<Edit> {
        let (object, _) = self.walker.aliases().object(location)?;
        (object == self.slot.start).then_some(())?;
        match written(&self.function, &mut self.walker, location, Point::Before(below), clobber)? {
            Content::Initial { .. } | Content::Discarded => Some(Edit::Remove),
            Content::Filled(_) => {
                let fill = self.walker.graph().kind(clobber).inst()?;
                let Action::Fill { to, .. } = self.function.action(fill) else { return None };
                let start = self.walker.aliases().decompose(to).offset_of(location)?;
                Some(Edit::Fill(
                    fill,
                    start..start + location.bytes().end.abs_diff(location.bytes().start),
                ))
            }
            Content::Part { .. } => None,
        }
    }

    /// Where `clobber` has copied `location` from, if it is a copy.
    fn source(
        &mut self,
        location: &DecomposedLocation,
        clobber: Access,
    ) -> Option<(DecomposedLocation, Address)> {
        let copy = self.walker.graph().kind(clobber).inst()?;
        let (source, from, skipped) =
            copied_from(&self.function, &mut self.walker, location, copy)?;
        Some((
            source,
            Address {
                pointer: from.pointer,
                offset: from.offset + skipped,
                aligned_as: Some(copy),
            },
        ))
    }
}
