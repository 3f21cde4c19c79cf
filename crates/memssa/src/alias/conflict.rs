//! The exact test of whether two accesses can touch the same byte, and the reason if they can.
//!
//! It compares alias classes, type tags, places and scopes in turn. Any one of them can prove two
//! accesses disjoint, and without a proof they conflict.

use core::cell::Cell;

use super::base::{Base, Source};
use super::captures::{CaptureKind, Need, ProgramPoint};
use super::{Aliases, Classes, Context, Footprint, Item, Place, Root};
use crate::handles::{Block, Inst, Tag, Value};
use crate::model::sets::Member;
use crate::model::{
    Host, Mode, Object, Origin, Record, ScopeInfo, Site, Spaces, tags_are_disjoint,
};

/// Why two accesses could not be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Both are based on this pointer, at offsets that may overlap.
    SameBase(Value),
    /// Both are based on this pointer, which a cycle redefines between them.
    EarlierIteration(Value),
    /// They are based on these pointers, the queried access's first, which may be equal.
    /// `None` stands for many.
    Unrelated(Option<Value>, Option<Value>),
    /// One is in this object of the function's own, which escapes at this instruction.
    Escaped(Value, Inst),
    /// One touches whatever other code can reach, and the other is there.
    Shared,
    /// One is a call whose summary lists a global that the other may touch.
    Global,
    /// One may touch anything.
    Everything,
}

/// One item of an access, with all that an alias test needs to know about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Probe {
    pub item: Item,
    pub classes: Classes,
    /// Only an item that reads and does not write has a tag.
    pub tag: Option<Tag>,
    /// The scopes of the access, and the block that it stands in.
    pub scopes: Option<(ScopeInfo, Block)>,
    pub point: ProgramPoint,
}

/// The phi, if any, through whose region the other access is seen.
///
/// Where that phi enters a cycle, a value defined in the cycle may differ between the two:
///
/// ```text
/// loop:  %i = phi [0], [%next]
///        load  a[%i]        ; clobbered by the phi, although %i is not %i + 1
///        store a[%i + 1]
/// ```
#[derive(Debug, Default)]
pub(crate) struct Crossing {
    pub across: Option<Block>,
    /// The back edge of any cycle may lie between the two accesses.
    is_anywhere: bool,
    /// The greatest depth of a block whose values a test has assumed to be invariant.
    pub assumed_depth: Cell<u32>,
}

impl Crossing {
    pub fn at(across: Option<Block>) -> Self {
        Self { across, ..Self::default() }
    }

    /// The worst case: what it proves disjoint is disjoint across every phi.
    pub fn every_cycle() -> Self {
        Self { is_anywhere: true, ..Self::default() }
    }

    /// Whether `block` cannot run between the two accesses.
    #[inline]
    pub fn is_invariant_block<H>(&self, cx: &Context<H>, block: Block) -> bool {
        let flow = &cx.model.flow;
        self.assumed_depth.set(self.assumed_depth.get().max(flow.dominators.depth(block)));
        match self.across {
            Some(phi) => {
                flow.dominators.strictly_dominates(block, phi)
                    || flow
                        .cycles()
                        .entered_at(phi)
                        .is_none_or(|it| !flow.cycles().contains(it, block))
            }
            None => !self.is_anywhere || flow.cycles().innermost(block).is_none(),
        }
    }

    /// Whether `value` is the same at both accesses.
    #[inline]
    pub fn is_invariant<H: Host>(&self, cx: &Context<H>, value: Value) -> bool {
        cx.host.site(value).block().is_none_or(|block| self.is_invariant_block(cx, block))
    }
}

impl Footprint {
    /// The probe for one `item` of `access`, whose footprint this is.
    #[inline]
    pub fn probe<H>(&self, cx: &Context<H>, access: Record, item: &Item) -> Probe {
        // Volatile accesses keep their order, whichever bytes they touch.
        let is_plain = item.spaces != Spaces::VOLATILE;
        let scopes = self.scopes.filter(|_| is_plain);
        Probe {
            item: *item,
            classes: if is_plain { self.classes.of(item.mode) } else { Classes::Any },
            tag: self.tag.filter(|_| !item.mode.writes()),
            scopes: scopes.map(|scopes| (scopes, cx.model.block(access))),
            point: match item.place {
                Place::At(_) => ProgramPoint::Ever,
                _ => ProgramPoint::After(access),
            },
        }
    }
}

impl Aliases {
    /// [`Crossing::is_invariant`], for a test whose outcome may be cached.
    #[inline]
    pub fn is_invariant<H: Host>(
        &self,
        cx: &Context<H>,
        crossing: &Crossing,
        value: Value,
    ) -> bool {
        let site = cx.host.site(value);
        if self.dependencies.note_site(site) && crossing.across.is_some() {
            self.dependencies.note();
        }
        site.block().is_none_or(|block| crossing.is_invariant_block(cx, block))
    }

    /// Where `value` is defined, for a test whose outcome may be cached.
    pub(super) fn site<H: Host>(&self, cx: &Context<H>, value: Value) -> Site {
        let site = cx.host.site(value);
        if self.dependencies.note_site(site) {
            self.dependencies.note();
        }
        site
    }

    /// The probes for all the items of `access`.
    #[inline]
    pub fn probes<H>(
        &self,
        cx: &Context<H>,
        access: Record,
        footprint: &Footprint,
    ) -> impl Iterator<Item = Probe> {
        self.items(footprint).iter().map(move |item| footprint.probe(cx, access, item))
    }

    /// Why `other` may do what is `wanted`, reading or writing, to what `probe` touches, if it may.
    #[inline]
    pub fn conflict<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        other: (Record, &Footprint),
        crossing: &Crossing,
        wanted: Mode,
    ) -> Option<Cause> {
        self.conflict_among(cx, probe, other, crossing, wanted, |_| true)
    }

    /// Whether `other` may read what `probe` touches, or publish it to another thread.
    pub fn reads<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        other: (Record, &Footprint),
        crossing: &Crossing,
    ) -> bool {
        self.conflict(cx, probe, other, crossing, Mode::READ).is_some()
            || other.1.publishes && self.escapes_later(&probe.item)
    }

    /// A release publishes even an object that escapes only afterwards.
    fn escapes_later(&self, item: &Item) -> bool {
        let Place::At(extent) = item.place else { return false };
        self.addresses.candidates(extent.address.base).into_iter().flatten().any(|candidate| {
            self.root(candidate.root) == Root::Local
                && self.captures.ever(candidate.root, CaptureKind::Later)
        })
    }

    /// The same as [`conflict`](Self::conflict), among the items of `other` that are `chosen`.
    #[inline]
    pub fn conflict_among<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        (access, other): (Record, &Footprint),
        crossing: &Crossing,
        wanted: Mode,
        is_chosen: impl Fn(&Item) -> bool,
    ) -> Option<Cause> {
        if !probe.classes.meet(other.classes.of(wanted), cx.summaries)
            || self.tags_separate(cx, probe, other)
        {
            return None;
        }
        let point = ProgramPoint::After(access);
        let ours = (&probe.item.place, (capture(probe.item.mode), probe.point));
        let cause = self.items(other).iter().find_map(|item| {
            if !item.spaces.meets(probe.item.spaces)
                || item.mode & wanted == Mode::NONE
                || !is_chosen(item)
            {
                return None;
            }
            // Only writes matter to a read, and they take a pointer that was kept for writing.
            let mode = if probe.item.mode.writes() { item.mode } else { Mode::WRITE };
            let cause = self.places(cx, ours, (&item.place, (capture(mode), point)), crossing)?;
            debug_assert!(
                cause == Cause::Everything
                    || self.signature(ours.0).meets(self.signature(&item.place)),
                "the signatures rule out a conflict that the exact test finds"
            );
            Some(cause)
        })?;
        (!self.scopes_separate(cx, probe, other, crossing)).then_some(cause)
    }

    /// Whether `other` writes some of the probe's bytes through the very same address. Programs
    /// that break the rules on types in this plain way work with other compilers, so tags yield.
    fn writes_same_bytes(&self, probe: &Probe, other: &Footprint) -> bool {
        let Place::At(ours) = &probe.item.place else { return false };
        let Some((symbolic, bytes)) = ours.symbolic_range() else { return false };
        self.items(other).iter().any(|item| match &item.place {
            Place::At(theirs) if item.mode.writes() => theirs
                .symbolic_range()
                .is_some_and(|theirs| theirs.0 == symbolic && theirs.1.meets(bytes)),
            _ => false,
        })
    }

    #[inline]
    fn tags_separate<H: Host>(&self, cx: &Context<H>, probe: &Probe, other: &Footprint) -> bool {
        probe.tag.zip(other.tag).is_some_and(|(ours, theirs)| {
            ours != theirs
                && tags_are_disjoint(cx.host, ours, theirs)
                && !self.writes_same_bytes(probe, other)
        })
    }

    #[inline]
    fn scopes_separate<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        other: &Footprint,
        crossing: &Crossing,
    ) -> bool {
        probe.scopes.zip(other.scopes).is_some_and(|((ours, here), theirs)| {
            self.dependencies.on_scopes.set(true);
            cx.host.scopes_are_disjoint(ours, theirs, |start| {
                let cycles = cx.model.flow.cycles();
                cycles.innermost(start).is_none_or(|cycle| {
                    cycles.contains(cycle, here) && crossing.is_invariant_block(cx, start)
                })
            })
        })
    }

    #[inline(always)]
    pub fn places<H: Host>(
        &self,
        cx: &Context<H>,
        first: (&Place, Need),
        second: (&Place, Need),
        crossing: &Crossing,
    ) -> Option<Cause> {
        let (extent, other) = match (first.0, second.0) {
            (Place::At(ours), Place::At(theirs)) => {
                return self.overlap(cx, (ours, first.1), (theirs, second.1), crossing);
            }
            (Place::At(extent), _) => (extent, second),
            (_, Place::At(extent)) => (extent, first),
            (Place::All, _) | (_, Place::All) => return Some(Cause::Everything),
            (Place::Shared, Place::Shared) => return Some(Cause::Shared),
            (Place::Shared, &Place::Globals(set)) | (&Place::Globals(set), Place::Shared) => {
                return cx.summaries?.sets.has_exposed(set).then_some(Cause::Global);
            }
            (&Place::Globals(ours), &Place::Globals(theirs)) => {
                return cx.summaries?.sets.meet(ours, theirs).then_some(Cause::Global);
            }
        };
        self.within(cx, extent.address.base, other)
    }

    /// Whether what `base` points to may lie in a place that has no address.
    #[inline]
    fn within<H: Host>(
        &self,
        cx: &Context<H>,
        base: Base,
        (place, (capture, point)): (&Place, Need),
    ) -> Option<Cause> {
        let holds = |root| match (self.root(root), place) {
            (Root::Inert, _) => None,
            (_, Place::All | Place::At(_)) => Some(Cause::Everything),
            (Root::Local, Place::Shared) => self.escaped(cx, root, capture, point),
            (Root::Global(_, false) | Root::Pointee(_), Place::Shared) => None,
            (_, Place::Shared) => Some(Cause::Shared),
            (kind, &Place::Globals(set)) => {
                let sets = &cx.summaries?.sets;
                let is_listed = match kind {
                    Root::Global(symbol, _) => sets.contains(set, Member::Global(symbol)),
                    Root::Pointee(symbol) => sets.contains(set, Member::Pointee(symbol)),
                    Root::Local => sets.has_pointee(set) && self.may_be_pointee(root),
                    _ => sets.has_exposed(set),
                };
                is_listed.then_some(Cause::Global)
            }
        };
        if self.root(base) != Root::PhiOrSelect {
            return holds(base);
        }
        match self.addresses.candidates(base) {
            Some(mut candidates) => candidates.find_map(|candidate| holds(candidate.root)),
            None => Some(Cause::Everything),
        }
    }

    #[inline]
    pub(super) fn escaped<H>(
        &self,
        cx: &Context<H>,
        root: Base,
        capture: CaptureKind,
        point: ProgramPoint,
    ) -> Option<Cause> {
        self.dependencies.note();
        let inst = self.captures.before(cx, root, capture, point)?;
        Some(
            self.addresses.bases[root]
                .value
                .map_or(Cause::Shared, |object| Cause::Escaped(object, inst)),
        )
    }

    /// Whether a local object may be one that a global holds.
    pub fn may_be_pointee(&self, root: Base) -> bool {
        self.dependencies.note();
        matches!(
            self.addresses.bases[root].source,
            Source::Object(Object { origin: Origin::Heap, .. })
        ) && self.captures.ever(root, CaptureKind::Write)
    }
}

/// What an access needs of an escaped pointer in order to matter.
#[inline]
fn capture(mode: Mode) -> CaptureKind {
    if mode.reads() { CaptureKind::Read } else { CaptureKind::Write }
}
