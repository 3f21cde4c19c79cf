//! Whether two places can share a byte, and why.

use core::cell::Cell;

use super::address::{Base, Source};
use super::captures::{Moment, Power};
use super::{Aliases, Context, Extent, Footprint, Item, Place};
use crate::effects::{Mode, Spaces};
use crate::graph::Access;
use crate::host::{Block, Host, Inst, Mark, Symbol, Tag, Value};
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

/// What kind of memory a base that is no choice points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// Never written, so never in conflict.
    Inert,
    /// A stack slot, an allocation or an exclusive parameter's.
    Local,
    /// A global, and whether its address escapes.
    Global(Symbol, bool),
    /// An allocation that is reached only through this global.
    Held(Symbol),
    /// What had escaped when the function was called.
    Parameter,
    /// What has escaped.
    Opaque,
}

impl Aliases {
    #[inline]
    pub fn root(&self, host: &impl Host, root: Base) -> Root {
        match self.addresses.bases[root].source {
            Source::Object(Object { constant: true, .. }) => Root::Inert,
            Source::Object(Object { origin, .. }) => match origin {
                Origin::Stack | Origin::Heap | Origin::Exclusive(_) => Root::Local,
                Origin::Global(symbol) => Root::Global(
                    symbol,
                    host.summaries().is_none_or(|known| known.is_exposed(symbol)),
                ),
                Origin::Parameter(_) => Root::Parameter,
                Origin::Nowhere => Root::Inert,
            },
            Source::Loaded(symbol) if host.summaries().is_some_and(|known| known.owns(symbol)) => {
                Root::Held(symbol)
            }
            _ => Root::Opaque,
        }
    }

    /// The questions that `access` asks.
    #[inline]
    pub fn probes<H>(
        &self,
        cx: &Context<H>,
        access: Access,
        footprint: &Footprint,
    ) -> impl Iterator<Item = Probe> {
        let mark = footprint.mark.map(|mark| (mark, cx.graph.block(access)));
        let tag = footprint.tag;
        self.items(footprint).iter().filter(|item| item.mode != Mode::NONE).map(move |&item| {
            Probe {
                item,
                tag: tag.filter(|_| !item.mode.writes()),
                // Volatile accesses keep their order, whichever bytes they touch.
                mark: mark.filter(|_| item.spaces != Spaces::VOLATILE),
                moment: if matches!(item.place, Place::At(_)) {
                    Moment::Ever
                } else {
                    Moment::After(access)
                },
            }
        })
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
        let mut items = self
            .items(other)
            .iter()
            .filter(|item| item.spaces.meets(probe.item.spaces) && wanted(item));
        let cause = items.find_map(|item| {
            // Only writes matter to a read, and they take a pointer that was kept for writing.
            let mode = if probe.item.mode.writes() { item.mode } else { item.mode & Mode::WRITE };
            self.places(
                cx,
                (&probe.item, probe.moment),
                (&Item { mode, ..*item }, moment),
                crossing,
            )
        })?;
        (!self.labels_separate(cx, probe, other, crossing)).then_some(cause)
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
    fn labels_separate<H: Host>(
        &self,
        cx: &Context<H>,
        probe: &Probe,
        other: &Footprint,
        crossing: &Crossing,
    ) -> bool {
        let tags = probe.tag.zip(other.tag);
        tags.is_some_and(|(ours, theirs)| {
            ours != theirs
                && cx.host.tags_are_disjoint(ours, theirs)
                && !self.writes_same_bytes(probe, other)
        }) || probe.mark.zip(other.mark).is_some_and(|((ours, here), theirs)| {
            cx.host.never_alias(ours, theirs, |renewed| {
                let cycles = cx.graph.flow.cycles();
                cycles.innermost(renewed).is_none_or(|cycle| {
                    cycles.contains(cycle, here) && crossing.spares(cx, renewed)
                })
            })
        })
    }

    #[inline]
    pub fn places<H: Host>(
        &self,
        cx: &Context<H>,
        first: (&Item, Moment),
        second: (&Item, Moment),
        crossing: &Crossing,
    ) -> Option<Cause> {
        let summaries = || cx.host.summaries();
        match (&first.0.place, &second.0.place) {
            (Place::At(ours), Place::At(theirs)) => {
                let need = |(item, moment)| (power(item), moment);
                self.overlap(cx, (ours, need(first)), (theirs, need(second)), crossing)
            }
            (Place::At(extent), _) => self.within(cx, extent, second),
            (_, Place::At(extent)) => self.within(cx, extent, first),
            (Place::All, _) | (_, Place::All) => Some(Cause::Everything),
            (Place::Shared, Place::Shared) => Some(Cause::Shared),
            (Place::Shared, &Place::Globals(set)) | (&Place::Globals(set), Place::Shared) => {
                summaries()?.sets.has_exposed(set).then_some(Cause::Global)
            }
            (&Place::Globals(ours), &Place::Globals(theirs)) => {
                summaries()?.sets.meet(ours, theirs).then_some(Cause::Global)
            }
        }
    }

    /// Whether `extent` may lie in a place that has no address.
    #[inline]
    fn within<H: Host>(
        &self,
        cx: &Context<H>,
        extent: &Extent,
        (item, moment): (&Item, Moment),
    ) -> Option<Cause> {
        let Some(mut candidates) = self.addresses.candidates(extent.address.base) else {
            return Some(Cause::Everything);
        };
        candidates.find_map(|candidate| match (self.root(cx.host, candidate.root), item.place) {
            (Root::Inert, _) => None,
            (_, Place::All | Place::At(_)) => Some(Cause::Everything),
            (Root::Local, Place::Shared) => self.escaped(cx, candidate.root, power(item), moment),
            (Root::Global(_, false) | Root::Held(_), Place::Shared) => None,
            (_, Place::Shared) => Some(Cause::Shared),
            (root, Place::Globals(set)) => {
                let sets = &cx.host.summaries()?.sets;
                let is_listed = match root {
                    Root::Global(symbol, _) => sets.contains(set, Held::Itself(symbol)),
                    Root::Held(symbol) => sets.contains(set, Held::Through(symbol)),
                    Root::Local => sets.has_held(set) && self.may_be_held(candidate.root),
                    _ => sets.has_exposed(set),
                };
                is_listed.then_some(Cause::Global)
            }
        })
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

/// What an item needs of an escaped pointer in order to matter.
#[inline]
fn power(item: &Item) -> Power {
    if item.mode.reads() { Power::Read } else { Power::Write }
}
