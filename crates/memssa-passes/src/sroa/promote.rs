//! Replaces the loads of a slot by the values that were written there.
//!
//! All loads of the same bytes in the same format are one variable. A copy to the slot gives it its
//! value by a load from the source, in that very format, so no other bytes can poison it.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use memssa::Transfer;

use super::clusters;
use super::reaching::{Reaching, Write};
use super::split::Writes;
use crate::content::part;
use crate::editor::{Content, Editor, Home, Position};
use crate::ranges::overlap;
use crate::rewriter::Rewriter;
use crate::slots::{Frame, Kind, Slot, Use};

pub(super) type Homes = Vec<(Range<u64>, Home)>;

/// Takes the loads that it replaces out of `slot`. Gives the new values, for debug information.
pub(super) fn loads<E: Editor>(
    frame: &mut Frame<E>,
    reaching: &mut Reaching,
    slot: &mut Slot,
) -> Homes {
    let key = |it: &Use| match it.kind {
        Kind::Load(load) => Some((it.bytes.start, it.bytes.end, load.format.0)),
        _ => None,
    };
    slot.uses.sort_by_key(key);
    let (others, loads) = slot.uses.split_at(slot.uses.partition_point(|it| key(it).is_none()));
    let copied = clusters(others.iter().filter(|it| it.kind == Kind::CopyOut));
    let (mut writes, mut homes, mut kept) = (Writes::new(others), Homes::new(), others.to_vec());
    for loads in loads.chunk_by(|first, second| key(first) == key(second)) {
        let Kind::Load(transfer) = loads[0].kind else { unreachable!("it has a key") };
        let next = copied.get(copied.partition_point(|it| it.end <= loads[0].bytes.start));
        let is_copied = next.is_some_and(|it| overlap(&loads[0].bytes, it));
        let variable = Variable { others, loads, transfer, is_copied };
        if variable.promote(frame, reaching, &mut writes, &mut homes).is_none() {
            kept.extend_from_slice(loads);
        }
    }
    slot.uses = kept;
    homes
}

struct Variable<'s> {
    /// All uses of the slot that are no loads.
    others: &'s [Use],
    loads: &'s [Use],
    transfer: Transfer,
    /// A copy still reads these bytes, so the writes to them stay.
    is_copied: bool,
}

impl Variable<'_> {
    fn promote<E: Editor>(
        &self,
        frame: &mut Frame<E>,
        reaching: &mut Reaching,
        writes: &mut Writes,
        homes: &mut Homes,
    ) -> Option<()> {
        let (function, first) = (frame.rewriter.function(), &self.loads[0]);
        let (flow, overlapping) = (function.flow(), writes.overlapping(&first.bytes)?);
        let write = |index: usize| {
            let write = &self.others[index];
            (write.place, (!write.kind.is_marker()).then_some(index))
        };
        reaching.start(flow, overlapping.into_iter().map(write));
        let roots: Vec<_> = self.loads.iter().map(|load| reaching.at(flow, load.place)).collect();
        reaching.connect(flow);
        let phis = &mut reaching.phis;
        phis.simplify(&function).then_some(())?;

        let roots: Vec<_> = roots.into_iter().map(|it| phis.shorten(it)).collect();
        let leaves = phis.sources(roots.iter().copied());
        let loaded = self.load_from_copies(frame, &leaves, homes)?;

        let convert = |rewriter: &mut Rewriter<E>, write, position| {
            let content = self.content(write).unwrap_or_else(|| loaded[&write]);
            rewriter.convert(content, (first.inst, &self.transfer), position)
        };
        let at_end =
            |rewriter: &mut Rewriter<E>, write, from| convert(rewriter, write, Position::End(from));
        phis.build(frame.rewriter, self.transfer.value, at_end).then_some(())?;
        let home =
            |(_, block, phi)| (first.bytes.clone(), Home::Value(Some(phi), Position::Start(block)));
        homes.extend(phis.built().map(home));
        for (load, &root) in self.loads.iter().zip(&roots) {
            let Kind::Load(transfer) = load.kind else { unreachable!("it is a load") };
            let value =
                phis.value(root, |it| convert(frame.rewriter, it, Position::Before(load.inst)));
            frame.rewriter.substitute(transfer.value, value);
        }
        self.loads.iter().for_each(|load| frame.erase(load));
        Some(())
    }

    /// What `write`, which covers the variable, leaves there. `None` for a copy.
    fn content(&self, write: Write) -> Option<Content> {
        let Some(write) = write.map(|it| &self.others[it]) else { return Some(Content::Discarded) };
        match write.kind {
            Kind::Store(store) => Some(part(&store, self.loads[0].bytes.start - write.bytes.start)),
            Kind::Fill(byte) => Some(Content::Filled(byte)),
            _ => None,
        }
    }

    /// Checks that each of `writes` can give the value, and adds a load for each that is a copy.
    fn load_from_copies<E: Editor>(
        &self,
        frame: &mut Frame<E>,
        writes: &[Write],
        homes: &mut Homes,
    ) -> Option<HashMap<Write, Content>> {
        let (function, Use { inst, bytes, .. }) = (frame.rewriter.function(), &self.loads[0]);
        let can_supply = |&write: &Write| {
            write.is_none_or(|it| self.others[it].covers(bytes))
                && self.content(write).map_or(!self.is_copied, |content| {
                    function.can_supply(
                        crate::content::current(&function, content),
                        *inst,
                        &self.transfer,
                    )
                })
        };
        writes.iter().all(can_supply).then_some(())?;
        let mut loaded = HashMap::new();
        for &write in writes.iter().filter(|&&it| self.content(it).is_none()) {
            let copy = &self.others[write?];
            let (_, transfer) = frame.load(copy, bytes, Some(*inst))?;
            homes.push((
                bytes.clone(),
                Home::Value(Some(transfer.value), Position::Before(copy.inst)),
            ));
            loaded.insert(write, part(&transfer, 0));
        }
        Some(loaded)
    }
}
