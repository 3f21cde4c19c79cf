//! Whether two extents can share a byte.

use super::address::{Address, Base, Source};
use super::captures::{Moment, Power};
use super::choice::{Arm, Candidate, Selector};
use super::spread::{Bytes, FAR, Spread};
use super::{Aliases, Cause, Context, Crossing, Extent, Root};
use crate::host::{Block, Host, Site, Value};
use crate::values::{Object, Origin};

/// Choices with more arms are compared by their candidates alone.
const MAX_ARMS: usize = 8;

/// What an access needs of an escaped pointer, and by when.
type Need = (Power, Moment);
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
        let is_itself = |value| crossing.keeps(cx, value);
        let cause = self.plainly_overlap(cx, ours, theirs, is_itself, is_itself)?;
        let bases = [ours.0.address.base, theirs.0.address.base];
        let has_arms =
            bases[0] != bases[1] && bases.iter().any(|&base| self.addresses.choice(base).is_some());
        (!has_arms || !self.arms_are_apart(cx, ours, theirs, crossing)).then_some(cause)
    }

    /// Compares by offsets if the bases are the same, and otherwise by candidates. The closures
    /// tell whether a shared base or variable, and a shared candidate, is one instance.
    #[inline]
    fn plainly_overlap<H: Host>(
        &self,
        cx: &Context<H>,
        (ours, our_need): Side,
        (theirs, their_need): Side,
        is_itself: impl Fn(Value) -> bool,
        root_is_itself: impl Fn(Value) -> bool,
    ) -> Option<Cause> {
        let addresses = &self.addresses;
        let (first, second) = (ours.address, theirs.address);
        if ours.bytes.start == ours.bytes.end || theirs.bytes.start == theirs.bytes.end {
            return None;
        }
        let shared = addresses.bases[first.base].value.filter(|_| first.base == second.base);
        if let Some(base) = shared {
            let distance = if first.sum.or(second.sum).is_none() {
                Spread::at(first.offset - second.offset)
            } else {
                addresses.distance(first, second, &is_itself)
            };
            if !distance.can_meet(ours.bytes, theirs.bytes) && is_itself(base) {
                return None;
            }
        }

        let Some((our_roots, their_roots)) =
            addresses.candidates(first.base).zip(addresses.candidates(second.base))
        else {
            let is_inert =
                |base| addresses.choice(base).is_none() && self.root(cx.host, base) == Root::Inert;
            return (!is_inert(first.base) && !is_inert(second.base)).then_some(Cause::Everything);
        };
        for our in our_roots {
            let our_kind = self.root(cx.host, our.root);
            for their in their_roots.clone() {
                let cause = if our_kind == Root::Inert {
                    None
                } else if our.root == their.root {
                    self.same_root((ours, our), (theirs, their), &root_is_itself, &is_itself)
                } else {
                    let their_kind = self.root(cx.host, their.root);
                    self.distinct_roots(
                        cx,
                        (ours, our, our_kind, our_need),
                        (theirs, their, their_kind, their_need),
                    )
                };
                if cause.is_some() {
                    return cause;
                }
            }
        }
        None
    }

    fn same_root(
        &self,
        (ours, our): (&Extent, Candidate),
        (theirs, their): (&Extent, Candidate),
        root_is_itself: impl Fn(Value) -> bool,
        is_itself: impl Fn(Value) -> bool,
    ) -> Option<Cause> {
        let Some(root) = self.addresses.bases[our.root].value else {
            return Some(Cause::Unrelated(None, None));
        };
        let (first, second) = (ours.address, theirs.address);
        let distance =
            our.spread.minus(their.spread).plus(self.addresses.distance(first, second, is_itself));
        let is_exact = first.in_bounds && second.in_bounds;
        let distance =
            if is_exact { distance } else { distance.wrapping(first.bits.min(second.bits)) };
        if distance.can_meet(ours.bytes, theirs.bytes) {
            Some(Cause::SameBase(root))
        } else {
            (!root_is_itself(root)).then_some(Cause::EarlierTrip(root))
        }
    }

    #[inline]
    fn distinct_roots<H: Host>(
        &self,
        cx: &Context<H>,
        ours: (&Extent, Candidate, Root, Need),
        theirs: (&Extent, Candidate, Root, Need),
    ) -> Option<Cause> {
        use Root::{Global, Held, Local, Opaque, Parameter};
        let value = |side: Candidate| self.addresses.bases[side.root].value;
        let unrelated = || Cause::Unrelated(value(ours.1), value(theirs.1));
        let is_known = |kind| matches!(kind, Local | Global(..));
        let (known, other) = if is_known(ours.2) { (ours, theirs) } else { (theirs, ours) };
        let fits = || self.can_lie_in(other.0, known.0, known.1);
        match (known.2, other.2) {
            (Opaque | Parameter, Opaque | Parameter) => Some(unrelated()),
            (Global(_, true), Opaque | Parameter) => fits().then(unrelated),
            (Local, Opaque) => {
                let site = self.addresses.site(cx.host, other.1.root);
                // Pointers that are lumped together were at least made before their access.
                let (power, latest) = other.3;
                let moment = site.map_or(Some(latest), |site| Moment::of(cx, site))?;
                let is_possible = self.captures.ever(known.1.root, power) && fits();
                is_possible.then(|| self.escaped(cx, known.1.root, power, moment))?
            }
            (Local, Held(_)) => self.may_be_held(known.1.root).then(unrelated),
            (Held(first), Held(second)) => (first == second).then(unrelated),
            _ => None,
        }
    }

    /// Whether `wild` could meet `extent` if it pointed into the object of that.
    #[inline]
    fn can_lie_in(&self, wild: &Extent, extent: &Extent, candidate: Candidate) -> bool {
        let Source::Object(Object { origin, size, .. }) =
            self.addresses.bases[candidate.root].source
        else {
            return true;
        };
        if matches!(origin, Origin::Exclusive(_)) {
            return true;
        }
        // Steps that stay in bounds start no earlier than the object does.
        let least =
            if wild.address.in_bounds { self.addresses.spread(wild.address).min.max(0) } else { 0 };
        let start =
            if wild.bytes.start >= 0 { least + wild.bytes.start * i64::from(least > 0) } else { 0 };
        let length = if wild.is_exact { wild.bytes.end - wild.bytes.start } else { 1 };
        size.is_none_or(|size| (start + length) as u64 <= size)
            && self.hull(extent, candidate).meets(Bytes { start, end: FAR })
    }

    /// The bytes that `extent` may cover, counted from one of its candidates.
    #[inline]
    pub fn hull(&self, extent: &Extent, candidate: Candidate) -> Bytes {
        let spread = candidate.spread.plus(self.addresses.spread(extent.address));
        let address = extent.address;
        extent.bytes.swept(if address.in_bounds { spread } else { spread.wrapping(address.bits) })
    }

    /// `extent` with its base replaced by one of the base's arms.
    pub fn through(&self, extent: &Extent, arm: &Arm) -> Option<Extent> {
        let (outer, inner) = (extent.address, arm.address);
        let offset = outer.offset + inner.offset;
        let bits = outer.bits.min(inner.bits);
        let is_simple = (outer.sum.is_none() || inner.sum.is_none())
            && Spread::at(offset).wrapping(bits) == Spread::at(offset);
        let in_bounds = outer.in_bounds && inner.in_bounds;
        let address =
            Address { base: inner.base, sum: outer.sum.or(inner.sum), offset, bits, in_bounds };
        is_simple.then_some(Extent { address, ..*extent })
    }

    /// The arms of `base`, if they are few and lie exactly where it does.
    fn few_arms(&self, base: Base) -> Option<(Selector, &[Arm])> {
        let (selector, arms) = (self.addresses.choice(base)?.selector, self.addresses.arms(base));
        (matches!(selector, Selector::Edge | Selector::Condition(..)) && arms.len() <= MAX_ARMS)
            .then_some((selector, arms))
    }

    /// Compares one level down, where arms may stand on the other side's own base.
    #[inline(never)]
    fn arms_are_apart<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> bool {
        self.are_apart_in_step(cx, ours, theirs, crossing)
            || self.each_arm_is_apart(cx, ours, theirs, crossing)
            || self.each_arm_is_apart(cx, theirs, ours, crossing)
    }

    fn each_arm_is_apart<H: Host>(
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
        let function = cx.function();
        let is_itself = |value| {
            (selector != Selector::Edge || function.outlasts(cx.host.site(value), site))
                && crossing.keeps(cx, value)
        };
        let is_fixed = |value| cx.host.site(value) == Site::Outside;
        arms.iter().all(|arm| {
            self.through(chosen.0, arm).is_some_and(|extent| {
                self.plainly_overlap(cx, (&extent, chosen.1), other, is_itself, is_fixed).is_none()
            })
        })
    }

    /// Two phis of one block, or two selects on one condition, choose alike.
    fn are_apart_in_step<H: Host>(
        &self,
        cx: &Context<H>,
        ours: Side,
        theirs: Side,
        crossing: &Crossing,
    ) -> bool {
        let (our_base, their_base) = (ours.0.address.base, theirs.0.address.base);
        let Some(((our_selector, our_arms), (their_selector, their_arms))) =
            self.few_arms(our_base).zip(self.few_arms(their_base))
        else {
            return false;
        };
        let block = |base| self.addresses.site(cx.host, base).and_then(Site::block);
        let in_step = match (our_selector, their_selector) {
            (Selector::Condition(first, _), Selector::Condition(second, _)) => {
                first == second && crossing.keeps(cx, first)
            }
            (Selector::Edge, Selector::Edge) => {
                block(our_base) == block(their_base)
                    && block(our_base).is_some_and(|b| crossing.spares(cx, b))
            }
            _ => false,
        };
        // The arms of one edge are all from one time, but the variables added later are not.
        let is_plain = ours.0.address.sum.or(theirs.0.address.sum).is_none();
        let is_itself = |value| {
            (our_selector == Selector::Edge && is_plain)
                || (our_selector != Selector::Edge && crossing.keeps(cx, value))
        };
        let is_fixed = |value| cx.host.site(value) == Site::Outside;
        in_step
            && our_arms.iter().enumerate().all(|(position, our)| {
                let twin =
                    their_arms.iter().find(|their| our.from.is_some() && their.from == our.from);
                let Some(their) = twin.or(their_arms.get(position).filter(|_| our.from.is_none()))
                else {
                    return false;
                };
                // Equal steps round a cycle keep the distance that the other edges start with.
                let keeps_distance = our.address.base == our_base
                    && their.address == Address { base: their_base, ..our.address }
                    && is_plain;
                let extents = self.through(ours.0, our).zip(self.through(theirs.0, their));
                extents.is_some_and(|(first, second)| {
                    keeps_distance
                        || self
                            .plainly_overlap(
                                cx,
                                (&first, ours.1),
                                (&second, theirs.1),
                                is_itself,
                                is_fixed,
                            )
                            .is_none()
                })
            })
    }

    /// The blocks whose values a comparison with `extent` can take to be themselves.
    pub fn anchors<H: Host>(&self, cx: &Context<H>, extent: &Extent, mut each: impl FnMut(Block)) {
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
        if let Some(Selector::Condition(condition, _)) = selector {
            note(Some(condition));
        }
        for candidate in addresses.candidates(extent.address.base).into_iter().flatten() {
            note(addresses.bases[candidate.root].value);
        }
    }
}
