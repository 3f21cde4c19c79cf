//! The objects that locations lie in: who can see them, and for how long.

use super::base::{Base, Source};
use super::captures::{CaptureKind, ProgramPoint};
use super::{AliasQueries, Crossing, DecomposedLocation, Place};
use crate::handles::{Block, Inst, Value};
use crate::model::{Host, Object, Origin};

impl<H: Host> AliasQueries<'_, H> {
    /// The object that `location` is certain to lie in, and the pointer to its start.
    pub fn object(&self, location: &DecomposedLocation) -> Option<(Value, Object)> {
        let base = &self.aliases.addresses.bases[self.extent(location).address.base];
        let Source::Object(object) = base.source else { return None };
        Some((base.value?, object))
    }

    /// The same, if its [`bytes`](DecomposedLocation::bytes) count from the start of the object.
    pub fn fixed_object(&self, location: &DecomposedLocation) -> Option<(Value, Object)> {
        self.object(location).filter(|_| location.address() == location.address().base())
    }

    /// Whether `location` lies in the object that starts at `start`.
    pub fn is_in_object(
        &self,
        location: &DecomposedLocation,
        start: &DecomposedLocation,
        across: Option<Block>,
    ) -> bool {
        let (addresses, start) = (&self.aliases.addresses, self.extent(start).address);
        let is_itself = |value| Crossing::at(across).is_invariant(&self.cx, value);
        (start.base, start.sum, start.offset) == (self.extent(location).address.base, None, 0)
            && addresses.bases[start.base].value.is_some_and(is_itself)
    }

    /// Whether `location` lies in stack slots or allocations that no other code ever learns of.
    pub fn is_private(&self, location: &DecomposedLocation) -> bool {
        self.is_all_own(location, |root, _| !self.aliases.captures.ever(root, CaptureKind::Later))
    }

    /// Whether `location` can still be read if the function is left in `block`, at `inst` or else
    /// at the end. In a function that calls `setjmp`, anything can.
    pub fn outlives(
        &self,
        location: &DecomposedLocation,
        block: Block,
        inst: Option<Inst>,
    ) -> bool {
        let captures = &self.aliases.captures;
        let access = inst.and_then(|inst| self.access(inst));
        let point = access.map_or(ProgramPoint::End(block), ProgramPoint::After);
        let dies = |root, origin| {
            origin == Origin::Stack
                || captures.before(&self.cx, root, CaptureKind::Later, point).is_none()
        };
        captures.second_returns > 0 || !self.is_all_own(location, dies)
    }

    /// Whether `location` lies in stack slots or allocations of this function.
    pub fn is_own(&self, location: &DecomposedLocation) -> bool {
        self.is_all_own(location, |_, _| true)
    }

    /// Reports the start of each object that `inst` may read by a pointer made from it. `false`
    /// if it may read any object at all, even a private one.
    pub fn objects_read(&mut self, inst: Inst, mut report: impl FnMut(Value)) -> bool {
        let Some(record) = self.access(inst) else { return true };
        let footprint = self.aliases.footprint(&self.cx, record);
        let addresses = &self.aliases.addresses;
        let mut read = self.aliases.items(&footprint).iter().filter(|item| item.mode.reads());
        read.all(|item| match item.place {
            Place::At(extent) => addresses.candidates(extent.address.base).is_some_and(|all| {
                all.filter_map(|it| addresses.bases[it.root].value).for_each(&mut report);
                true
            }),
            Place::All => false,
            Place::Shared | Place::Globals(_) => true,
        })
    }

    fn is_all_own(
        &self,
        location: &DecomposedLocation,
        holds: impl Fn(Base, Origin) -> bool,
    ) -> bool {
        let addresses = &self.aliases.addresses;
        addresses.candidates(self.extent(location).address.base).is_some_and(|mut candidates| {
            candidates.all(|candidate| match addresses.bases[candidate.root].source {
                Source::Object(Object {
                    origin: origin @ (Origin::Stack | Origin::Heap), ..
                }) => holds(candidate.root, origin),
                _ => false,
            })
        })
    }
}
