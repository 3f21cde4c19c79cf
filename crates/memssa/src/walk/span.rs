//! Decoded locations, for clients that must know when two accesses touch the very same bytes.

use alloc::vec::Vec;
use core::ops::Range;

use super::CachingWalker;
use crate::alias::address::Address;
use crate::alias::base::Base;
use crate::alias::captures::{Moment, Power};
use crate::alias::spread::{Bytes, Spread};
use crate::alias::sums::Sum;
use crate::alias::{Crossing, Extent, Item, Place, Probe};
use crate::effects::{Location, Mode, Spaces};
use crate::graph::Access;
use crate::host::{Block, Host, Mark, Site, Tag, Value};

/// An address without its constant part. On one trip round each cycle, equal lines are equal
/// addresses, however the host computes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    base: Base,
    sum: Option<Sum>,
}

impl Line {
    /// The line of the pointer that this one is a variable distance from.
    #[must_use]
    pub fn base(self) -> Self {
        Self { sum: None, ..self }
    }
}

/// Some bytes on a [`Line`], perhaps with the type tag and the mark of an access to them.
///
/// A span means nothing once the updater has been told of an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub(super) extent: Extent,
    spaces: Spaces,
    tag: Option<Tag>,
    mark: Option<(Mark, Block)>,
}

impl Span {
    /// The line that it lies on.
    #[inline]
    #[must_use]
    pub fn line(&self) -> Line {
        Line { base: self.extent.address.base, sum: self.extent.address.sum }
    }

    /// The bytes that it may cover, counted from its line.
    #[inline]
    #[must_use]
    pub fn bytes(&self) -> Range<i64> {
        let (Bytes { start, end }, offset) = (self.extent.bytes, self.extent.address.offset);
        // Both are far from overflowing.
        if self.extent.is_exact {
            return start + offset..end + offset;
        }
        let bytes = self.extent.bytes.swept(Spread::at(offset));
        bytes.start..bytes.end
    }

    /// Whether it covers all of its [`bytes`](Self::bytes).
    #[inline]
    #[must_use]
    pub fn is_exact(&self) -> bool {
        self.extent.is_exact && self.extent.address.base != Base::UNKNOWN
    }

    /// How far into this span `part` starts, if it is certain to lie wholly within.
    #[inline]
    #[must_use]
    pub fn offset_of(&self, part: &Self) -> Option<u64> {
        let (whole, bytes) = (self.bytes(), part.bytes());
        let is_within = whole.start <= bytes.start && bytes.end <= whole.end;
        (self.is_exact() && self.line() == part.line() && is_within)
            .then(|| bytes.start.abs_diff(whole.start))
    }

    /// Some of its [`bytes`](Self::bytes).
    #[must_use]
    pub fn narrowed(mut self, bytes: Range<i64>) -> Self {
        if self.is_exact() {
            let offset = self.extent.address.offset;
            self.extent.bytes = Bytes { start: bytes.start - offset, end: bytes.end - offset };
        }
        self
    }

    /// The same bytes, as if they lay in other spaces.
    #[must_use]
    pub fn in_spaces(self, spaces: Spaces) -> Self {
        Self { spaces, ..self }
    }

    /// The span without its type tag, which tells only a write from a later read.
    #[must_use]
    pub fn untagged(self) -> Self {
        Self { tag: None, ..self }
    }

    /// The span without its mark, whose promises may hold for one trip round a cycle only.
    #[must_use]
    pub fn unmarked(self) -> Self {
        Self { mark: None, ..self }
    }

    /// Whether the two have the same tag and the same mark.
    #[must_use]
    pub fn has_labels_of(&self, other: &Self) -> bool {
        self.tag == other.tag && self.mark.map(|it| it.0) == other.mark.map(|it| it.0)
    }

    /// Its type tag.
    #[must_use]
    pub fn tag(&self) -> Option<Tag> {
        self.tag
    }

    #[inline]
    pub(super) fn probe(&self, mode: Mode) -> Probe {
        let item = Item { place: Place::At(self.extent), spaces: self.spaces, mode };
        Probe { item, tag: self.tag, mark: self.mark, moment: Moment::Ever }
    }
}

impl<H: Host> CachingWalker<'_, H> {
    /// `location`, decoded.
    #[inline]
    pub fn span(&mut self, location: Location) -> Span {
        let extent = self.cache.aliases.extent(&self.cx, &location);
        Span { extent, spaces: location.spaces, tag: None, mark: None }
    }

    /// A location of `access`, with its tag and its mark.
    #[inline]
    pub fn span_of(&mut self, access: Access, location: Location) -> Span {
        let span = self.span(location);
        self.labelled(access, span)
    }

    /// `span`, which `access` touches, with the tag and the mark of that.
    #[inline]
    pub fn labelled(&mut self, access: Access, span: Span) -> Span {
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        let mark = footprint.mark.map(|mark| (mark, self.cx.graph.block(access)));
        Span { tag: footprint.tag, mark, ..span }
    }

    /// What would clobber a read of `span` in the state `state`, a reachable def or phi.
    pub fn clobber_at(&mut self, span: &Span, state: Access) -> Access {
        self.cache.counters.queries += 1;
        self.nearest(&[span.probe(Mode::READ)], state)
    }

    /// Whether two spans can share a byte, on one trip round each cycle.
    pub fn spans_meet(&self, first: &Span, second: &Span) -> bool {
        let places = [first, second].map(|span| Place::At(span.extent));
        let sides = places.each_ref().map(|place| (place, (Power::Read, Moment::Ever)));
        self.cache.aliases.places(&self.cx, sides[0], sides[1], &Crossing::default()).is_some()
    }

    /// Whether `access` may write a byte of `span`. `across` is as for [`mode`](Self::mode).
    pub fn may_write(&mut self, access: Access, span: &Span, across: Option<Block>) -> bool {
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        let (other, crossing) = ((Moment::After(access), &footprint), Crossing::at(across));
        let (probe, writes) = (span.untagged().probe(Mode::READ), |item: &Item| item.mode.writes());
        self.cache.aliases.conflict(&self.cx, &probe, other, &crossing, writes).is_some()
    }

    /// Whether `access` may read or publish what an earlier write put into `span`.
    /// `across` is as for [`mode`](Self::mode).
    pub fn may_read(&mut self, access: Access, span: &Span, across: Option<Block>) -> bool {
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        let (aliases, base) = (&self.cache.aliases, span.extent.address.base);
        // Programs pun types through one pointer, whatever their tags say.
        let is_punned = aliases
            .items(&footprint)
            .iter()
            .any(|item| matches!(item.place, Place::At(extent) if extent.address.base == base));
        let probe = if is_punned { span.untagged() } else { *span }.probe(Mode::WRITE);
        let (other, crossing) = ((Moment::After(access), &footprint), Crossing::at(across));
        aliases.conflict(&self.cx, &probe, other, &crossing, |item| item.mode.reads()).is_some()
            || footprint.publishes && self.escapes_later(&probe.item)
    }

    /// Whether some address has been decoded in terms of `value`. If not, replacing that value
    /// makes no answer so far stronger.
    pub fn has_decoded(&self, value: Value) -> bool {
        self.cache.aliases.addresses.knows(value)
    }

    /// The values that the line of `span` is made of, its base first.
    fn parts(&self, span: &Span) -> impl Iterator<Item = Value> {
        let (addresses, address) = (&self.cache.aliases.addresses, span.extent.address);
        let variables = addresses.multiples(address.sum).iter().map(|it| it.variable.value);
        addresses.bases[address.base].value.into_iter().chain(variables)
    }

    /// The lowest block that defines a part of the line of `span`.
    pub fn home(&self, span: &Span) -> Option<Block> {
        let blocks = self.parts(span).filter_map(|value| self.cx.host.site(value).block());
        blocks.max_by_key(|&block| self.cx.graph.flow.dominators.depth(block))
    }

    /// Whether a phi or block parameter is a part of the line of `span`.
    pub fn rests_on_merge(&self, span: &Span) -> bool {
        self.parts(span).any(|value| matches!(self.cx.host.site(value), Site::Entry(_)))
    }

    /// Whether the line of `span` stays what it is round the cycle that `entry` leads into.
    pub fn is_steady(&self, span: &Span, entry: Block) -> bool {
        let crossing = Crossing::at(Some(entry));
        self.parts(span).all(|value| crossing.keeps(&self.cx, value))
    }

    /// The bytes that will be `span` in `block`, as they are known at the end of its predecessor
    /// `from`. `None` if `block` computes a part of the address other than by a phi.
    pub fn on_edge(&mut self, span: &Span, from: Block, block: Block) -> Option<Span> {
        let (host, dominators) = (self.cx.host, &self.cx.graph.flow.dominators);
        let is_above = |value| {
            host.site(value).block().is_none_or(|b| dominators.strictly_dominates(b, block))
        };
        if self.parts(span).all(is_above) {
            return Some(*span);
        }
        let input = |phi| {
            let mut inputs = (host.site(phi) == Site::Entry(block)).then(|| host.incoming(phi))?;
            inputs.find(|&(source, _)| source == from).map(|(_, input)| input)
        };
        let (aliases, old) = (&mut self.cache.aliases, span.extent.address);
        let base = match aliases.addresses.bases[old.base].value? {
            value if is_above(value) => Address::of(old.base),
            phi => {
                let location = Location::new(input(phi)?, crate::Size::Anywhere);
                aliases.extent(&self.cx, &location).address
            }
        };
        let (mut step, mut multiples) = (old, Vec::new());
        for multiple in aliases.addresses.multiples(old.sum).to_vec() {
            let variable = multiple.variable;
            if is_above(variable.value) {
                multiples.push(multiple);
                continue;
            }
            let input = input(variable.value).filter(|_| variable.bump == 0)?;
            let indices = &mut aliases.addresses.indices;
            let linear = indices.extended(host, input, variable.signed, old.bits.into());
            let linear = linear.scaled(multiple.scale);
            step.offset = step.offset.checked_add(linear.constant)?;
            step.in_bounds &= linear.exact;
            multiples.extend(linear.multiple);
        }
        let address = aliases.addresses.add(base, step, &multiples)?;
        Some(Span { extent: Extent { address, ..span.extent }, ..*span })
    }
}
