//! The cached clobber of each access, and a short log of the defs that were edited since.
//!
//! An edit of a def only appends to the log. An answer is checked against the log when it is next
//! asked for, and is kept if no logged def can have changed it:
//!
//! - An inserted def matters only if it may alias the access, or is the clobber and has moved.
//! - A removed def matters only if it was the clobber, or may be what made a phi the clobber.

use super::Context;
use crate::alias::{Aliases, Crossing, Place, Signature};
use crate::entity::Memo;
use crate::graph::{Access, Kind};
use crate::model::Host;

/// Checking an answer against more edits would take longer than searching the index.
const LOG_LENGTH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum DefEdit {
    Inserted(Access),
    /// Its values may be gone from the host, so only the signature of its writes is kept.
    Removed(Signature),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Answers {
    /// Each clobber, with the number of edits after which it was right.
    known: Memo<Access, (Access, u32)>,
    /// The latest edits, by their number modulo the length.
    log: [Option<DefEdit>; LOG_LENGTH],
    edits: u32,
}

impl Answers {
    pub fn clear(&mut self) {
        self.known.clear();
        self.edits = 0;
    }

    /// The clobber of `access`, if it has been found or checked since the last edit of a def.
    #[inline]
    pub fn get(&self, access: Access) -> Option<Access> {
        self.known.get(access).filter(|known| known.1 == self.edits).map(|known| known.0)
    }

    #[inline]
    pub fn set(&mut self, access: Access, clobber: Access) {
        self.known.set(access, (clobber, self.edits));
    }

    pub fn remove(&mut self, access: Access) {
        self.known.remove(access);
    }

    #[inline]
    pub fn log(&mut self, edit: DefEdit) {
        self.log[self.edits as usize % LOG_LENGTH] = Some(edit);
        self.edits += 1;
        if self.edits == u32::MAX {
            self.clear();
        }
    }

    /// The clobber of `access`, if it is cached and the edits since cannot have changed it.
    #[inline]
    pub fn checked<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        access: Access,
    ) -> Option<Access> {
        let (clobber, since) = self.known.get(access)?;
        if since != self.edits {
            self.survives(cx, aliases, access, clobber, since).then_some(())?;
            self.set(access, clobber);
        }
        Some(clobber)
    }

    #[inline(never)]
    fn survives<H: Host>(
        &self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        access: Access,
        clobber: Access,
        since: u32,
    ) -> bool {
        let graph = cx.graph;
        let can_run = |access| graph.flow().dominators.is_reachable(graph.block(access));
        if (self.edits - since) as usize > LOG_LENGTH
            || !graph.contains(clobber)
            || !can_run(access)
        {
            return false;
        }
        let footprint = aliases.footprint(cx, graph.record(access));
        let probes: super::Probes = aliases.probes(cx, graph.record(access), &footprint).collect();
        // Invariant groups and phi translation look at other addresses than the access's own.
        let is_translated = probes.iter().any(|probe| {
            matches!(probe.item.place, Place::At(at) if aliases.addresses.phi_or_select(at.address.base).is_some())
        });
        if footprint.has_group || is_translated {
            return false;
        }
        let touched = aliases.signature_of_all(&probes);
        let mut edits = (since..self.edits).filter_map(|edit| self.log[edit as usize % LOG_LENGTH]);
        !edits.any(|edit| match edit {
            DefEdit::Removed(writes) => graph.kind(clobber) == Kind::Phi && writes.meets(touched),
            DefEdit::Inserted(def) if !graph.contains(def) => false,
            DefEdit::Inserted(def) if def == clobber || !can_run(def) => true,
            DefEdit::Inserted(def) => {
                aliases.writes(cx, graph.record(def)).meets(touched)
                    && super::plain::clobbers(cx, aliases, def, &probes, &Crossing::every_cycle())
            }
        })
    }
}
