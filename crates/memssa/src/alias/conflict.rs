//! Whether two places can share a byte, and why.

use core::cell::Cell;

use super::base::{Base, Source};
use super::captures::{Moment, Need, Power};
use super::{Aliases, Context, Footprint, Item, Place, Root};
use crate::effects::{Mode, Spaces};
use crate::graph::Access;
use crate::host::{Block, Host, Inst, Mark, Tag, Value};
use crate::summary::Held;
use crate::values::{Object, Origin};

/// Why two accesses could not be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Both stand on this pointer, at offsets that may overlap.
    SameBase(Value),
    /// Both stand on this pointer, which a cycle defines anew between them.
    EarlierTrip(Value),
    /// They stand on these pointers (the asking side's first), and nothing says that they differ.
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

/// One item of an access, as a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Probe {
    pub item: Item,
    /// Only an item that reads and does not write has a tag.
    pub tag: Option<Tag>,
    /// The mark, and the block in which its promises were made use of.
    pub mark: Option<(Mark, Block)>,
    pub moment: Moment,
}

/// The phi, if any, through whose region the other access is seen.
///
/// Where that phi enters a cycle, a value defined in the cycle is not itself:
///
/// ```text
/// loop:  %i = phi [0], [%next]
///        load  a[%i]        ; clobbered by the phi, although %i is not %i + 1
///        store a[%i + 1]
/// ```
#[derive(Debug, Default)]
pub(crate) struct Crossing {
    pub across: Option<Block>,
    /// The greatest depth of a block whose values were taken to be themselves.
    pub relied: Cell<u32>,
}

impl Crossing {
    pub fn at(across: Option<Block>) -> Self {
        Self { across, relied: Cell::new(0) }
    }

    /// Whether `block` cannot run between the two accesses.
    #[inline]
    pub fn spares<H>(&self, cx: &Context<H>, block: Block) -> bool {
        let flow = &cx.graph.flow;
        self.relied.set(self.relied.get().max(flow.dominators.depth(block)));
        self.across.is_none_or(|phi| {
            flow.dominators.strictly_dominates(block, phi)
                || flow
                    .cycles()
                    .entered_at(phi)
                    .is_none_or(|cycle| !flow.cycles().contains(cycle, block))
        })
    }

    #[inline]
    pub fn keeps<H: Host>(&self, cx: &Context<H>, value: Value) -> bool {
        cx.host.site(value).block().is_none_or(|block| self.spares(cx, block))
    }
}

impl Footprint {
    /// The question that `access`, whose footprint this is, asks about `item`.
    #[inline]
    pub fn probe<H>(&self, cx: &Context<H>, access: Access, item: &Item) -> Probe {
        // Volatile accesses keep their order, whichever bytes they touch.
        let mark = self.mark.filter(|_| item.spaces != Spaces::VOLATILE);
        Probe {
            item: *item,
            tag: self.tag.filter(|_| !item.mode.writes()),
            mark: mark.map(|mark| (mark, cx.graph.block(access))),
            moment: match item.place {
                Place::At(_) => Moment::Ever,
                _ => Moment::After(access),
            },
        }
    }
}

impl Aliases {
    /// The questions that `access` asks.
    #[inline]
    pub fn probes<H>(
        &self,
        cx: &Context<H>,
        access: Access,
        footprint: &Footprint,
    ) -> impl Iterator<Item = Probe> {
        self.items(footprint).iter().map(move |item| footprint.probe(cx, access, item))
    }

    /// Why the `wanted` items of `other` may touch what `probe` does, if they may.
    #[inline]
    pub fn conflict<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        (moment, other): (Moment, &Footprint),
        crossing: &Crossing,
        wanted: impl Fn(&Item) -> bool,
    ) -> Option<Cause> {
        if self.tags_separate(cx, probe, other) {
            return None;
        }
        let ours = (&probe.item.place, (power(probe.item.mode), probe.moment));
        let cause = self.items(other).iter().find_map(|item| {
            if !item.spaces.meets(probe.item.spaces) || !wanted(item) {
                return None;
            }
            // Only writes matter to a read, and they take a pointer that was kept for writing.
            let mode = if probe.item.mode.writes() { item.mode } else { Mode::WRITE };
            self.places(cx, ours, (&item.place, (power(mode), moment)), crossing)
        })?;
        (!self.marks_separate(cx, probe, other, crossing)).then_some(cause)
    }

    /// Whether `other` writes some of the probe's bytes through the very same address. Programs
    /// that break the rules on types in this plain way work with other compilers, so tags yield.
    fn writes_same_bytes(&self, probe: &Probe, other: &Footprint) -> bool {
        let Place::At(ours) = &probe.item.place else { return false };
        let Some((line, bytes)) = ours.on_line() else { return false };
        self.items(other).iter().any(|item| match &item.place {
            Place::At(theirs) if item.mode.writes() => {
                theirs.on_line().is_some_and(|theirs| theirs.0 == line && theirs.1.meets(bytes))
            }
            _ => false,
        })
    }

    #[inline]
    fn tags_separate<H: Host>(&self, cx: &Context<H>, probe: &Probe, other: &Footprint) -> bool {
        probe.tag.zip(other.tag).is_some_and(|(ours, theirs)| {
            ours != theirs
                && cx.host.tags_are_disjoint(ours, theirs)
                && !self.writes_same_bytes(probe, other)
        })
    }

    #[inline]
    fn marks_separate<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        other: &Footprint,
        crossing: &Crossing,
    ) -> bool {
        probe.mark.zip(other.mark).is_some_and(|((ours, here), theirs)| {
            cx.host.never_alias(ours, theirs, |renewed| {
                let cycles = cx.graph.flow.cycles();
                cycles.innermost(renewed).is_none_or(|cycle| {
                    cycles.contains(cycle, here) && crossing.spares(cx, renewed)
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
        let summaries = || cx.host.summaries();
        let (extent, other) = match (first.0, second.0) {
            (Place::At(ours), Place::At(theirs)) => {
                return self.overlap(cx, (ours, first.1), (theirs, second.1), crossing);
            }
            (Place::At(extent), _) => (extent, second),
            (_, Place::At(extent)) => (extent, first),
            (Place::All, _) | (_, Place::All) => return Some(Cause::Everything),
            (Place::Shared, Place::Shared) => return Some(Cause::Shared),
            (Place::Shared, &Place::Globals(set)) | (&Place::Globals(set), Place::Shared) => {
                return summaries()?.sets.has_exposed(set).then_some(Cause::Global);
            }
            (&Place::Globals(ours), &Place::Globals(theirs)) => {
                return summaries()?.sets.meet(ours, theirs).then_some(Cause::Global);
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
        (place, (power, moment)): (&Place, Need),
    ) -> Option<Cause> {
        let holds = |root| match (self.root(root), place) {
            (Root::Inert, _) => None,
            (_, Place::All | Place::At(_)) => Some(Cause::Everything),
            (Root::Local, Place::Shared) => self.escaped(cx, root, power, moment),
            (Root::Global(_, false) | Root::Held(_), Place::Shared) => None,
            (_, Place::Shared) => Some(Cause::Shared),
            (kind, &Place::Globals(set)) => {
                let sets = &cx.host.summaries()?.sets;
                let is_listed = match kind {
                    Root::Global(symbol, _) => sets.contains(set, Held::Itself(symbol)),
                    Root::Held(symbol) => sets.contains(set, Held::Through(symbol)),
                    Root::Local => sets.has_held(set) && self.may_be_held(root),
                    _ => sets.has_exposed(set),
                };
                is_listed.then_some(Cause::Global)
            }
        };
        if self.root(base) != Root::Choice {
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
        power: Power,
        moment: Moment,
    ) -> Option<Cause> {
        let inst = self.captures.before(cx, root, power, moment)?;
        Some(
            self.addresses.bases[root]
                .value
                .map_or(Cause::Shared, |object| Cause::Escaped(object, inst)),
        )
    }

    /// Whether a local object may be one that a global holds.
    pub fn may_be_held(&self, root: Base) -> bool {
        matches!(
            self.addresses.bases[root].source,
            Source::Object(Object { origin: Origin::Heap, .. })
        ) && self.captures.ever(root, Power::Write)
    }
}

/// What an access needs of an escaped pointer in order to matter.
#[inline]
fn power(mode: Mode) -> Power {
    if mode.reads() { Power::Read } else { Power::Write }
}
