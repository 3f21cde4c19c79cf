//! Whether two extents can share a byte.
//!
//! Extents with one base are compared by their offsets, and others by the kinds of object that they
//! lie in. A phi or select is compared by each root that it may come from, and then arm by arm.
//! A value that both sides use cancels only if it is invariant between the two accesses.

use smallvec::SmallVec;

use super::address::Address;
use super::base::{Base, Source};
use super::captures::{Need, ProgramPoint};
use super::phis::{Arm, Candidate, Selector};
use super::{Aliases, Cause, Context, Crossing, Extent, Root};
use crate::handles::{Block, Value};
use crate::model::offsets::{Bytes, FAR, StridedInterval};
use crate::model::{Host, Object, Origin, Site};

/// Phis and selects with more arms are compared by their candidates alone.
const MAX_ARMS: usize = 8;
/// How many pairs of phis that advance in step one comparison goes through.
const MAX_PAIRS: usize = 4;

type Side<'a> = (&'a Extent, Need);

impl Aliases {
    #[inline]
    pub(super) fn overlap<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> Option<Cause> {
        let is_same = |value| self.is_invariant(cx, crossing, value);
        let (first, second) = (ours.0.address.base, theirs.0.address.base);
        if ours.0.bytes.is_empty() || theirs.0.bytes.is_empty() {
            None
        } else if self.root(first) == Root::PhiOrSelect || self.root(second) == Root::PhiOrSelect {
            self.phis_overlap(cx, ours, theirs, crossing)
        } else {
            let (our, their) = (Candidate::itself(first), Candidate::itself(second));
            self.candidates_overlap(cx, (ours, &our), (theirs, &their), is_same, is_same)
        }
    }

    #[inline(never)]
    fn phis_overlap<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> Option<Cause> {
        let is_same = |value| self.is_invariant(cx, crossing, value);
        let cause = self.plainly_overlap(cx, ours, theirs, is_same, is_same)?;
        let has_arms = ours.0.address.base != theirs.0.address.base;
        (!has_arms || !self.arms_are_disjoint(cx, ours, theirs, crossing)).then_some(cause)
    }

    /// Compares by offsets if the bases are the same, and otherwise by candidates. The closures
    /// tell whether a shared base or variable, and a shared candidate, is the same on both sides.
    fn plainly_overlap<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        is_same: impl Fn(Value) -> bool + Copy,
        is_same_root: impl Fn(Value) -> bool + Copy,
    ) -> Option<Cause> {
        let (first, second) = (ours.0.address.base, theirs.0.address.base);
        if first == second {
            let base = Candidate::itself(first);
            self.same_root((ours.0, &base), (theirs.0, &base), is_same, is_same)?;
        }
        let Some((our_roots, their_roots)) =
            self.addresses.candidates(first).zip(self.addresses.candidates(second))
        else {
            return (self.root(first) != Root::Inert && self.root(second) != Root::Inert)
                .then_some(Cause::Everything);
        };
        our_roots.into_iter().find_map(|our| {
            their_roots.clone().find_map(|their| {
                self.candidates_overlap(cx, (ours, &our), (theirs, &their), is_same, is_same_root)
            })
        })
    }

    #[inline(always)]
    fn candidates_overlap<H: Host>(
        &self,
        cx: &Context<H>,
        ours: (Side, &Candidate),
        theirs: (Side, &Candidate),
        is_same: impl Fn(Value) -> bool,
        is_same_root: impl Fn(Value) -> bool,
    ) -> Option<Cause> {
        use Root::{Global, Inert, Local, Opaque, Parameter, Pointee};
        let (first, second) = (ours.1.root, theirs.1.root);
        let value = |root| self.addresses.bases[root].value;
        let unrelated = || Cause::Unrelated(value(first), value(second));
        match (self.root(first), self.root(second)) {
            (Inert, _) => None,
            _ if first == second => {
                self.same_root((ours.0.0, ours.1), (theirs.0.0, theirs.1), is_same, is_same_root)
            }
            (Opaque | Parameter, Opaque | Parameter) => Some(unrelated()),
            (Global(_, true), Opaque | Parameter) => {
                self.can_lie_in(cx, (theirs.0.0, second), ours.0.0, ours.1).then(unrelated)
            }
            (Opaque | Parameter, Global(_, true)) => {
                self.can_lie_in(cx, (ours.0.0, first), theirs.0.0, theirs.1).then(unrelated)
            }
            (Local, Opaque) => self.points_to_local(cx, theirs, ours),
            (Opaque, Local) => self.points_to_local(cx, ours, theirs),
            (Local, Pointee(_)) => self.may_be_pointee(first).then(unrelated),
            (Pointee(_), Local) => self.may_be_pointee(second).then(unrelated),
            (Pointee(ours), Pointee(theirs)) => (ours == theirs).then(unrelated),
            _ => None,
        }
    }

    #[inline(always)]
    fn same_root(
        &self,
        (ours, our): (&Extent, &Candidate),
        (theirs, their): (&Extent, &Candidate),
        is_same: impl Fn(Value) -> bool,
        is_same_root: impl Fn(Value) -> bool,
    ) -> Option<Cause> {
        let Some(root) = self.addresses.bases[our.root].value else {
            return Some(Cause::Unrelated(None, None));
        };
        let (first, second) = (&ours.address, &theirs.address);
        // Equal variables cancel. Offsets are too small to wrap in 64 bits.
        let cancels = |sum| {
            first.bits.min(second.bits) == 64
                && self.addresses.multiples(sum).iter().all(|it| is_same(it.variable.value))
        };
        let is_fixed = first.sum == second.sum
            && our.offsets == StridedInterval::at(0)
            && their.offsets == StridedInterval::at(0)
            && (first.sum.is_none() || cancels(first.sum));
        let meets = if is_fixed {
            ours.bytes.meets_after(first.offset - second.offset, theirs.bytes)
        } else {
            let distance = our
                .offsets
                .minus(their.offsets)
                .plus(self.addresses.distance(*first, *second, is_same));
            let is_exact = first.in_bounds && second.in_bounds;
            let distance =
                if is_exact { distance } else { distance.wrapping(first.bits.min(second.bits)) };
            distance.can_meet(ours.bytes, theirs.bytes)
        };
        if meets {
            Some(Cause::SameBase(root))
        } else {
            (!is_same_root(root)).then_some(Cause::EarlierIteration(root))
        }
    }

    /// Whether an opaque pointer can lead to the bytes of an object of the function's own.
    fn points_to_local<H: Host>(
        &self,
        cx: &Context<H>,
        ((unknown, (capture, latest)), opaque): (Side, &Candidate),
        ((extent, _), local): (Side, &Candidate),
    ) -> Option<Cause> {
        self.dependencies.note();
        if !self.captures.ever(local.root, capture)
            || !self.can_lie_in(cx, (unknown, opaque.root), extent, local)
        {
            return None;
        }
        // A root that stands for many pointers has no site, but each was made before its access.
        let site = self.addresses.bases[opaque.root].value.map(|value| self.site(cx, value));
        let point = site.map_or(Some(latest), |site| ProgramPoint::of(cx, site))?;
        self.escaped(cx, local.root, capture, point)
    }

    /// Whether `unknown`, which comes from `root`, could meet `extent` if it pointed into the object
    /// of that.
    #[inline]
    fn can_lie_in<H: Host>(
        &self,
        cx: &Context<H>,
        (unknown, root): (&Extent, Base),
        extent: &Extent,
        candidate: &Candidate,
    ) -> bool {
        let Source::Object(Object { origin, size, has_header, .. }) =
            self.addresses.bases[candidate.root].source
        else {
            return true;
        };
        if matches!(origin, Origin::Exclusive(_)) {
            return true;
        }
        // Steps that stay in bounds start no earlier than the object does.
        let is_inside = unknown.address.in_bounds && !has_header;
        let least = if is_inside { self.addresses.offsets(unknown.address).min.max(0) } else { 0 };
        let start = if unknown.bytes.start >= 0 {
            least + unknown.bytes.start * i64::from(least > 0)
        } else {
            0
        };
        let length = if unknown.is_exact { unknown.bytes.end - unknown.bytes.start } else { 1 };
        let pointer = self.addresses.bases[root].value.filter(|_| !has_header);
        let promised = || pointer.map_or(0, |pointer| cx.host.dereferenceable(pointer));
        size.is_none_or(|size| (start + length) as u64 <= size && promised() <= size)
            && (start == 0 || self.hull(extent, *candidate).meets(Bytes { start, end: FAR }))
    }

    /// The bytes that `extent` may cover, counted from one of its candidates.
    #[inline]
    pub fn hull(&self, extent: &Extent, candidate: Candidate) -> Bytes {
        let offsets = candidate.offsets.plus(self.addresses.offsets(extent.address));
        let address = extent.address;
        extent.bytes.swept(if address.in_bounds { offsets } else { offsets.wrapping(address.bits) })
    }

    /// `extent` with its base replaced by one of the base's arms.
    pub fn through(&self, extent: &Extent, arm: &Arm) -> Option<Extent> {
        let (outer, inner) = (extent.address, arm.address);
        let address = Address { sum: outer.sum.or(inner.sum), ..inner.plus(outer)? };
        (outer.sum.is_none() || inner.sum.is_none()).then_some(Extent { address, ..*extent })
    }

    /// The arms of `base`, if they are few and lie exactly where it does.
    fn few_arms(&self, base: Base) -> Option<(Selector, &[Arm])> {
        let (selector, arms) =
            (self.addresses.phi_or_select(base)?.selector, self.addresses.arms(base));
        (matches!(selector, Selector::Edge | Selector::Condition(..)) && arms.len() <= MAX_ARMS)
            .then_some((selector, arms))
    }

    /// Compares one level down, where an arm may have the other side's own base.
    #[inline(never)]
    fn arms_are_disjoint<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> bool {
        self.are_disjoint_pairwise(cx, ours, theirs, crossing)
            || self.each_arm_is_disjoint(cx, ours, theirs, crossing)
            || self.each_arm_is_disjoint(cx, theirs, ours, crossing)
    }

    fn each_arm_is_disjoint<H: Host>(
        &self,
        cx: &Context<H>,
        chosen: Side,
        other: Side,
        crossing: &Crossing,
    ) -> bool {
        let base = chosen.0.address.base;
        let Some(((selector, arms), site)) =
            self.few_arms(base).zip(self.addresses.site(cx.host, base))
        else {
            return false;
        };

        let is_same = |value| {
            (selector != Selector::Edge || cx.outlasts(self.site(cx, value), site))
                && self.is_invariant(cx, crossing, value)
        };
        let is_fixed = |value| cx.host.site(value) == Site::Outside;
        arms.iter().all(|arm| {
            self.through(chosen.0, arm).is_some_and(|extent| {
                self.plainly_overlap(cx, (&extent, chosen.1), other, is_same, is_fixed).is_none()
            })
        })
    }

    /// Two phis of one block, or two selects on one condition, choose alike. Equal steps keep the
    /// distance that two phis start with, also through the phis of an inner loop:
    ///
    /// ```text
    /// outer: %a = phi [%p + 4, entry], [%c + 4, latch]    %b = phi [%p, entry], [%d + 4, latch]
    /// inner: %c = phi [%a, outer], [%c + 4, inner]        %d = phi [%b, outer], [%d + 4, inner]
    /// ```
    fn are_disjoint_pairwise<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> bool {
        let bases = (ours.0.address.base, theirs.0.address.base);
        let Some(((selector, our_arms), (their_selector, _))) =
            self.few_arms(bases.0).zip(self.few_arms(bases.1))
        else {
            return false;
        };
        let is_phi = selector == Selector::Edge;
        let choose_alike = match selector {
            Selector::Condition(condition) => {
                selector == their_selector && self.is_invariant(cx, crossing, condition)
            }
            _ => self.common_block(cx, bases).is_some_and(|it| crossing.is_invariant_block(cx, it)),
        };
        if !choose_alike {
            return false;
        }
        // The arms of one edge come from one iteration, but variables added later need not.
        let is_plain = is_phi && ours.0.address.sum.or(theirs.0.address.sum).is_none();
        let is_same = |value| is_plain || !is_phi && self.is_invariant(cx, crossing, value);
        let is_fixed = |value| cx.host.site(value) == Site::Outside;
        // An address that a cycle advances need not be accessed where it starts, so it may start
        // at the very end of an object.
        let advances =
            is_phi && our_arms.iter().any(|arm| self.root(arm.address.base) == Root::PhiOrSelect);
        let on_arm = |extent, arm| {
            let mut extent = self.through(extent, arm)?;
            extent.address.in_bounds &= !advances;
            Some(extent)
        };
        let (mut pairs, mut next) = (SmallVec::<[_; MAX_PAIRS]>::from_elem(bases, 1), 0);
        while let Some(&(first, second)) = pairs.get(next) {
            let their_arms = self.addresses.arms(second);
            for (position, our) in self.addresses.arms(first).iter().enumerate() {
                let their = match is_phi {
                    true => their_arms.iter().find(|their| their.from == our.from),
                    false => their_arms.get(position),
                };
                let Some(their) = their else { return false };
                let Some((first, second)) = on_arm(ours.0, our).zip(on_arm(theirs.0, their)) else {
                    return false;
                };
                let pair = (our.address.base, their.address.base);
                let is_in_step =
                    is_plain && their.address == Address { base: pair.1, ..our.address };
                let overlap = || {
                    self.plainly_overlap(
                        cx,
                        (&first, ours.1),
                        (&second, theirs.1),
                        is_same,
                        is_fixed,
                    )
                };
                if is_in_step && pairs.contains(&pair) || overlap().is_none() {
                    continue;
                }
                if !is_in_step || pairs.len() == MAX_PAIRS || self.common_block(cx, pair).is_none()
                {
                    return false;
                }
                pairs.push(pair);
            }
            next += 1;
        }
        true
    }

    /// The block of two different phis with few arms, if it is the same.
    fn common_block<H: Host>(
        &self,
        cx: &Context<H>,
        (first, second): (Base, Base),
    ) -> Option<Block> {
        let block = |base| {
            self.few_arms(base).filter(|it| it.0 == Selector::Edge)?;
            self.addresses.site(cx.host, base)?.block()
        };
        block(first).filter(|&it| first != second && block(second) == Some(it))
    }

    /// The blocks whose values a comparison with `extent` may assume to be invariant.
    pub fn def_blocks<H: Host>(
        &self,
        cx: &Context<H>,
        extent: &Extent,
        mut each: impl FnMut(Block),
    ) {
        let addresses = &self.addresses;
        let mut note = |value: Option<Value>| {
            value.and_then(|value| cx.host.site(value).block()).map(&mut each)
        };
        let (selector, arms) = self.few_arms(extent.address.base).unzip();
        for address in arms.into_iter().flatten().map(|arm| arm.address).chain([extent.address]) {
            note(addresses.bases[address.base].value);
            for multiple in addresses.multiples(address.sum) {
                note(Some(multiple.variable.value));
            }
        }
        if let Some(Selector::Condition(condition)) = selector {
            note(Some(condition));
        }
        for candidate in addresses.candidates(extent.address.base).into_iter().flatten() {
            note(addresses.bases[candidate.root].value);
        }
    }
}
