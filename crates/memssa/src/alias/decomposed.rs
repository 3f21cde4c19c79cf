//! Decomposed locations, for clients that must know when two accesses touch the very same bytes.
//!
//! They point into the tables of the alias rules, which an edit may empty. Each therefore carries
//! the generation of those tables, and using one from an earlier generation panics.

use alloc::vec::Vec;
use core::ops::Range;

use super::address::Address;
use super::base::Base;
use super::captures::ProgramPoint;
use super::classes::Classes;
use super::sums::Sum;
use super::{AliasQueries, Crossing, Extent, Item, Place, Probe};
use crate::handles::{Block, Inst, Tag, Value};
use crate::model::offsets::{Bytes, StridedInterval};
use crate::model::{Host, Location, Mode, ScopeInfo, Site, Size, Spaces};

const STALE: &str = "a decomposed location is used after an edit that outdated it";

/// An address without the constant that [`DecomposedLocation::bytes`] add to it. Within one
/// iteration of each cycle, equal ones are equal addresses, however the host computes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolicAddress {
    base: Base,
    sum: Option<Sum>,
    /// A constant that may wrap before the offset of an access is added, and so cannot be traded
    /// for that. It is less than 2^30.
    wrapping: i32,
    generation: u32,
}

impl SymbolicAddress {
    /// The address of the pointer that this one is a variable distance from.
    #[must_use]
    pub fn base(self) -> Self {
        Self { sum: None, wrapping: 0, ..self }
    }
}

/// Some bytes at a [`SymbolicAddress`], perhaps with the alias metadata of an access to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecomposedLocation {
    extent: Extent,
    spaces: Spaces,
    classes: Classes,
    tag: Option<Tag>,
    scopes: Option<(ScopeInfo, Block)>,
    generation: u32,
}

impl DecomposedLocation {
    /// The address that its bytes count from.
    #[inline]
    #[must_use]
    pub fn address(&self) -> SymbolicAddress {
        let Address { base, sum, offset, is_linear, .. } = self.extent.address;
        let wrapping = if is_linear { 0 } else { offset as i32 };
        SymbolicAddress { base, sum, wrapping, generation: self.generation }
    }

    /// The bytes that it may cover.
    #[inline]
    #[must_use]
    pub fn bytes(&self) -> Range<i64> {
        let (Bytes { start, end }, offset) = (self.extent.bytes, self.extent.address.offset);
        // Both are far from overflowing.
        if self.extent.is_exact {
            return start + offset..end + offset;
        }
        let bytes = self.extent.bytes.swept(StridedInterval::at(offset));
        bytes.start..bytes.end
    }

    /// Whether it covers all of its [`bytes`](Self::bytes).
    #[inline]
    #[must_use]
    pub fn is_exact(&self) -> bool {
        self.extent.is_exact && self.extent.address.base != Base::UNKNOWN
    }

    /// How far into this location `part` starts, if it is certain to lie wholly within.
    ///
    /// # Panics
    /// If an edit between the two has outdated one of them.
    #[inline]
    #[must_use]
    pub fn offset_of(&self, part: &Self) -> Option<u64> {
        assert!(self.generation == part.generation, "{STALE}");
        let (whole, bytes) = (self.bytes(), part.bytes());
        let is_within = whole.start <= bytes.start && bytes.end <= whole.end;
        (self.is_exact() && self.address() == part.address() && is_within)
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

    /// The same bytes, as if they lay in other spaces and in any class.
    #[must_use]
    pub fn in_spaces(self, spaces: Spaces) -> Self {
        Self { spaces, classes: Classes::Any, ..self }
    }

    /// The same without its type tag, which tells only a write from a later read.
    #[must_use]
    pub fn without_tag(self) -> Self {
        Self { tag: None, ..self }
    }

    /// The same without its scopes, which may hold for one iteration of a cycle only.
    #[must_use]
    pub fn without_scopes(self) -> Self {
        Self { scopes: None, ..self }
    }

    /// The same without its class, which holds only if its access runs.
    #[must_use]
    pub fn without_class(self) -> Self {
        Self { classes: Classes::Any, ..self }
    }

    /// The same without tag, scopes and class.
    #[must_use]
    pub fn without_metadata(self) -> Self {
        self.without_tag().without_scopes().without_class()
    }

    /// Whether the two have the same tag, scopes and class.
    #[must_use]
    pub fn has_metadata_of(&self, other: &Self) -> bool {
        let metadata = |it: &Self| (it.tag, it.scopes.map(|scopes| scopes.0), it.classes);
        metadata(self) == metadata(other)
    }

    /// Its type tag.
    #[must_use]
    pub fn tag(&self) -> Option<Tag> {
        self.tag
    }
}

/// Each of these panics if it is given a location that an edit has outdated.
impl<H: Host> AliasQueries<'_, H> {
    /// `location`, decomposed.
    #[inline]
    pub fn decompose(&mut self, location: Location) -> DecomposedLocation {
        let (extent, generation) =
            (self.aliases.extent(&self.cx, &location), self.aliases.generation);
        let (spaces, classes) = (location.spaces, Classes::Any);
        DecomposedLocation { extent, spaces, classes, tag: None, scopes: None, generation }
    }

    /// A location of `inst`, with the alias metadata of that.
    #[inline]
    pub fn location_of(&mut self, inst: Inst, location: Location) -> DecomposedLocation {
        let location = self.decompose(location);
        self.with_metadata_of(inst, location)
    }

    /// `location`, which `inst` touches, with the alias metadata of that.
    #[inline]
    pub fn with_metadata_of(
        &mut self,
        inst: Inst,
        location: DecomposedLocation,
    ) -> DecomposedLocation {
        let Some(record) = self.access(inst) else { return location };
        let footprint = self.aliases.footprint(&self.cx, record);
        let scopes = footprint.scopes.map(|scopes| (scopes, self.cx.model.block(record)));
        DecomposedLocation {
            tag: footprint.tag,
            scopes,
            classes: footprint.classes.touched,
            ..location
        }
    }

    #[inline]
    pub(super) fn extent(&self, location: &DecomposedLocation) -> Extent {
        assert!(location.generation == self.aliases.generation, "{STALE}");
        location.extent
    }

    #[inline]
    pub(crate) fn probe(&self, location: &DecomposedLocation, mode: Mode) -> Probe {
        let DecomposedLocation { spaces, classes, tag, scopes, .. } = *location;
        let item = Item { place: Place::At(self.extent(location)), spaces, mode };
        Probe { item, classes, tag, scopes, point: ProgramPoint::Ever }
    }

    /// Whether some address has been decomposed in terms of `value`. If not, replacing that value
    /// makes no answer so far stronger.
    pub fn has_decomposed(&self, value: Value) -> bool {
        self.aliases.addresses.knows(value)
    }

    /// The values that the address of `location` is made of, its base first.
    fn parts(&self, location: &DecomposedLocation) -> impl Iterator<Item = Value> {
        let (addresses, address) = (&self.aliases.addresses, self.extent(location).address);
        let variables = addresses.multiples(address.sum).iter().map(|it| it.variable.value);
        addresses.bases[address.base].value.into_iter().chain(variables)
    }

    /// The lowest block that defines a part of the address of `location`.
    pub fn def_block(&self, location: &DecomposedLocation) -> Option<Block> {
        let blocks = self.parts(location).filter_map(|value| self.cx.host.site(value).block());
        blocks.max_by_key(|&block| self.cx.model.flow.dominators.depth(block))
    }

    /// Whether a phi or block parameter is a part of the address of `location`.
    pub fn depends_on_phi(&self, location: &DecomposedLocation) -> bool {
        self.parts(location).any(|value| matches!(self.cx.host.site(value), Site::Entry(_)))
    }

    /// Whether the address of `location` is the same in each iteration of the cycle that `entry`
    /// leads into.
    pub fn is_loop_invariant(&self, location: &DecomposedLocation, entry: Block) -> bool {
        let crossing = Crossing::at(Some(entry));
        self.parts(location).all(|value| crossing.is_invariant(&self.cx, value))
    }

    /// The bytes that will be `location` in `block`, as they are known at the end of its
    /// predecessor `from`. `None` if `block` computes a part of the address other than by a phi.
    pub fn phi_translate(
        &mut self,
        location: &DecomposedLocation,
        from: Block,
        block: Block,
    ) -> Option<DecomposedLocation> {
        let (host, model) = (self.cx.host, self.cx.model);
        let is_above = |value| {
            host.site(value)
                .block()
                .is_none_or(|it| model.flow.dominators.strictly_dominates(it, block))
        };
        if self.parts(location).all(is_above) {
            return Some(*location);
        }
        // One edge is all that matters here, but it may be listed several times.
        let input = |phi| {
            let inputs = (host.site(phi) == Site::Entry(block)).then(|| host.incoming(phi))?;
            let mut inputs = inputs.filter(|input| input.0 == from).map(|input| input.1);
            inputs.next().filter(|&first| inputs.all(|other| other == first))
        };
        let (aliases, old) = (&mut *self.aliases, location.extent.address);
        let base = match aliases.addresses.bases[old.base].value? {
            value if is_above(value) => Address::of(old.base),
            phi => aliases.extent(&self.cx, &Location::new(input(phi)?, Size::Anywhere)).address,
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
        Some(DecomposedLocation { extent: Extent { address, ..location.extent }, ..*location })
    }
}
