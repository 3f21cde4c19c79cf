//! Pointers as `base + multiples + offset`, each decomposed once.
//!
//! A step that cannot be added up exactly starts a new base somewhere in the old one's object, so
//! an address is never more precise than the arithmetic behind it.

use alloc::vec::Vec;

use super::Context;
use super::base::{Base, BaseData, Source};
use super::index::{Indices, Multiple};
use super::phis::{Arm, Candidate, Selector};
use super::sums::{Sum, Sums};
use crate::entity::{Memo, Run, Table};
use crate::flow::{Components, Dominators};
use crate::handles::{Block, Inst, Symbol, Value};
use crate::model::offsets::{FAR, StridedInterval};
use crate::model::{Host, Object, Offset, Origin, PhiInputs, Pointer, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub base: Base,
    pub sum: Option<Sum>,
    pub offset: i64,
    /// The width of the arithmetic.
    pub bits: u8,
    /// The base lies in the object, and the distance from it is computed without wrapping.
    pub in_bounds: bool,
    /// `offset` and the offset of an access add up in the same way.
    pub is_linear: bool,
}

impl Address {
    pub const fn of(base: Base) -> Self {
        Self { base, sum: None, offset: 0, bits: 64, in_bounds: true, is_linear: true }
    }

    /// The address moved by the constant part of `step`, unless that is too far to reason about.
    #[inline]
    pub fn plus(self, step: Self) -> Option<Self> {
        let bits = self.bits.min(step.bits);
        let unused = 64 - u32::from(bits.clamp(1, 64));
        let exact = self.offset.checked_add(step.offset)?;
        let offset = exact << unused >> unused;
        let in_bounds = self.in_bounds && step.in_bounds && offset == exact;
        let is_near = offset.unsigned_abs() < (FAR / 2) as u64 >> unused.saturating_sub(2);
        let is_linear = self.is_linear && step.is_linear;
        is_near.then_some(Self { offset, bits, in_bounds, is_linear, ..self })
    }
}

/// The addresses of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    pub bases: Table<Base, BaseData>,
    /// A position in `known`, or `u32::MAX` while the value is being decomposed.
    pub(super) by_value: Memo<Value, u32>,
    pub(super) known: Vec<Address>,
    /// The pointer that has each of `known`.
    pub(super) values: Vec<Value>,
    pub(super) by_symbol: Memo<Symbol, Base>,
    pub(super) sums: Sums,
    pub indices: Indices,
    /// Pointers on the way to a base: each with its own base, its constant step and its variables.
    steps: Vec<(Value, Value, Option<Address>, Run)>,
    step_multiples: Vec<Multiple>,
    pub(super) arms: Vec<Arm>,
    pub candidates: Vec<Candidate>,
    pub(super) components: Components<Base>,
    /// The instructions that define candidates of phis: each with its block, and whether all those
    /// candidates have kept their offsets.
    pub(super) pinned: Memo<Inst, (Block, bool)>,
}

impl Addresses {
    pub fn clear(&mut self) {
        self.bases.clear();
        self.bases.push(BaseData::new(None, None, Source::Opaque));
        self.by_value.clear();
        self.known.clear();
        self.values.clear();
        self.by_symbol.clear();
        self.sums.clear();
        self.indices.clear();
        self.arms.clear();
        self.candidates.clear();
        self.components.clear();
        self.pinned.clear();
    }

    /// The address that `value` holds, with the candidates of its base worked out.
    #[inline]
    pub fn get<H: Host>(&mut self, cx: &Context<H>, value: Value) -> Address {
        let address = self.unresolved(cx, value);
        if self.bases[address.base].is_pending {
            self.resolve(cx, address.base);
        }
        address
    }

    /// The same, leaving the candidates of a phi or select for later.
    #[inline(always)]
    pub(super) fn unresolved<H: Host>(&mut self, cx: &Context<H>, value: Value) -> Address {
        match self.by_value.get(value) {
            Some(known) => self.known[known as usize],
            None => self.decompose(cx, value),
        }
    }

    /// Follows the steps from `value` to its base.
    #[inline(never)]
    fn decompose<H: Host>(&mut self, cx: &Context<H>, mut value: Value) -> Address {
        let host = cx.host;
        let mut address = loop {
            if value.is_immediate() {
                break Address::of(Base::UNKNOWN);
            }
            let (pointer, start) = (host.pointer(value), self.step_multiples.len());
            let (next, step) = match &pointer {
                Pointer::Offset(offset) => (offset.base, self.step(host, offset)),
                Pointer::Phi => {
                    let Some(inputs) = cx.model.phi_inputs(host, value) else {
                        break self.add_base(cx, value, Source::Opaque);
                    };
                    let Some(only) = only_input(&inputs, value) else {
                        let arms = inputs.iter().map(|&(from, input)| (Some(from), input));
                        let source = self.add_arms(Selector::Edge, arms);
                        break self.add_base(cx, value, source);
                    };
                    (only, Some(Address::of(Base::UNKNOWN)))
                }
                leaf => break self.leaf(cx, value, leaf),
            };
            let known = self.by_value.get(next).map(|known| {
                // An unfinished entry means a cycle, which only unreachable code can have.
                self.known.get(known as usize).copied().unwrap_or(Address::of(Base::UNKNOWN))
            });
            // Most pointers are one constant step from one that has been seen.
            if let (Some(known), Some(step)) = (known, step)
                && self.step_multiples.len() == start
                && let Some(moved) = known.plus(step)
            {
                break self.remember(value, moved);
            }
            self.by_value.set(value, u32::MAX);
            self.steps.push((value, next, step, Run::new(start, self.step_multiples.len())));
            match known {
                Some(known) => break known,
                None => value = next,
            }
        };
        while let Some((value, from, step, multiples)) = self.steps.pop() {
            let moved = step.and_then(|step| address.plus(step)).and_then(|moved| {
                let sum = if multiples.is_empty() {
                    moved.sum
                } else {
                    self.sums.add(moved.sum, &self.step_multiples[multiples.range()])?
                };
                Some(Address { sum, ..moved })
            });
            // A step that is too large, or has too many variables, starts a new base.
            address = match moved {
                Some(moved) => self.remember(value, moved),
                None => self.leaf(cx, value, &Pointer::Within(from)),
            };
        }
        self.step_multiples.clear();
        debug_assert_eq!(self.known.len(), self.values.len());
        address
    }

    #[inline]
    fn remember(&mut self, value: Value, address: Address) -> Address {
        self.by_value.set(value, self.known.len() as u32);
        self.known.push(address);
        self.values.push(value);
        address
    }

    /// The address of a pointer that is no step from another.
    #[inline(always)]
    fn leaf<H: Host>(&mut self, cx: &Context<H>, value: Value, pointer: &Pointer) -> Address {
        let arm = |&value| (None, value);
        let source = match pointer {
            &Pointer::Object(object @ Object { origin: Origin::Global(symbol), .. }) => {
                if let Some(known) = self.by_symbol.get(symbol) {
                    return self.remember(value, Address::of(known));
                }
                self.by_symbol.set(symbol, Base::new(self.bases.len()));
                Source::Object(object)
            }
            &Pointer::Object(object) => Source::Object(object),
            &Pointer::Loaded { from } => {
                named_global(cx.host, from).map_or(Source::Opaque, Source::Loaded)
            }
            Pointer::Within(base) => self.add_arms(Selector::Within, [arm(base)]),
            Pointer::Select { condition, arms } => {
                self.add_arms(Selector::Condition(*condition), arms.iter().map(arm))
            }
            Pointer::OneOf(arms) if !arms.is_empty() => {
                self.add_arms(Selector::Unknown, arms.iter().map(arm))
            }
            Pointer::Opaque | Pointer::Offset(_) | Pointer::Phi | Pointer::OneOf(_) => {
                Source::Opaque
            }
        };
        self.add_base(cx, value, source)
    }

    #[inline(always)]
    fn add_base<H>(&mut self, cx: &Context<H>, value: Value, source: Source) -> Address {
        let base = self.bases.push(BaseData::new(cx.summaries, Some(value), source));
        self.remember(value, Address::of(base))
    }

    /// Whether `phi` is known to be made of `input`, which is passed to it.
    pub(super) fn follows_into<H: Host>(
        &mut self,
        cx: &Context<H>,
        input: Value,
        phi: Value,
    ) -> bool {
        let address = self.unresolved(cx, phi);
        let is_phi =
            self.phi_or_select(address.base).is_some_and(|it| it.selector == Selector::Edge);
        is_phi && self.bases[address.base].value == Some(phi)
            || address == self.unresolved(cx, input)
    }

    /// The constant part of `offset`. Its variable parts go to `step_multiples`.
    #[inline]
    fn step(&mut self, host: &impl Host, offset: &Offset) -> Option<Address> {
        let (bits, in_bounds) = (offset.bits as u8, offset.in_bounds);
        let is_linear = bits == 64 || in_bounds || offset.wraps_like_accesses;
        let mut step = Address {
            offset: offset.bytes,
            bits,
            in_bounds,
            is_linear,
            ..Address::of(Base::UNKNOWN)
        };
        for term in &offset.terms {
            let linear = self.indices.linear(host, term.index, offset.bits);
            let linear = if term.non_negative { linear.non_negative() } else { linear };
            let linear = linear.scaled(term.scale);
            step.offset = step.offset.checked_add(linear.constant)?;
            step.in_bounds &= linear.exact;
            self.step_multiples.extend(linear.multiple);
        }
        Some(step)
    }

    /// An address that stands for all with the base, stride and remainder of `address`.
    pub fn strided(&mut self, address: Address) -> Option<Address> {
        let StridedInterval { anchor, stride, .. } = self.offsets(address);
        let scale = 1 << stride.trailing_zeros().min(30);
        let scale = if address.in_bounds { i64::try_from(stride).ok()? } else { scale };
        let multiple = Multiple::any(self.bases[address.base].value.filter(|_| stride > 1)?, scale);
        Some(Address {
            sum: self.sums.add(None, &[multiple])?,
            offset: anchor.rem_euclid(scale),
            ..address
        })
    }

    /// `address` plus `multiples` and the constant part of `step`.
    pub fn add(
        &mut self,
        address: Address,
        step: Address,
        multiples: &[Multiple],
    ) -> Option<Address> {
        Some(Address { sum: self.sums.add(address.sum, multiples)?, ..address.plus(step)? })
    }

    #[inline]
    pub fn multiples(&self, sum: Option<Sum>) -> &[Multiple] {
        sum.map_or(&[], |sum| self.sums.multiples(sum))
    }

    /// The distances that `address` can have from its base.
    #[inline]
    pub fn offsets(&self, address: Address) -> StridedInterval {
        let Some(sum) = address.sum else { return StridedInterval::at(address.offset) };
        let offsets = self.sums.offsets(sum).plus(StridedInterval::at(address.offset));
        if address.in_bounds { offsets } else { offsets.wrapping(address.bits) }
    }

    /// The values that `first - second` can have, if they stand on one instance of their bases.
    /// `is_itself` tells whether a value that both use is one instance too.
    pub fn distance(
        &self,
        first: Address,
        second: Address,
        is_itself: impl Fn(Value) -> bool,
    ) -> StridedInterval {
        let mut distance = StridedInterval::at(first.offset - second.offset);
        let (theirs, mut paired) = (self.multiples(second.sum), 0u32);
        for ours in self.multiples(first.sum) {
            let value = ours.variable.value;
            let twin = theirs.iter().enumerate().find_map(|(position, theirs)| {
                let is_free = theirs.variable.value == value && paired >> position & 1 == 0;
                let difference = is_free.then(|| ours.minus_twin(theirs))??;
                is_itself(value).then_some((1 << position, difference))
            });
            let (pair, difference) = twin.unwrap_or_else(|| (0, ours.offsets()));
            (paired, distance) = (paired | pair, distance.plus(difference));
        }
        for (_, theirs) in theirs.iter().enumerate().filter(|(at, _)| paired >> at & 1 == 0) {
            distance = distance.minus(theirs.offsets());
        }
        let is_exact = first.in_bounds && second.in_bounds;
        if is_exact { distance } else { distance.wrapping(first.bits.min(second.bits)) }
    }

    /// Whether `value` has been decomposed, as a pointer or as an index.
    pub fn knows(&self, value: Value) -> bool {
        self.by_value.get(value).is_some() || self.indices.knows(value)
    }

    /// Where `base` is defined. `None` if it stands for many pointers.
    pub fn site(&self, host: &impl Host, base: Base) -> Option<Site> {
        self.bases[base].value.map(|value| host.site(value))
    }

    /// Whether all candidates stay as they are now that `inst` stands in `block`.
    pub fn survive_move(&self, dominators: &Dominators, inst: Inst, block: Block) -> bool {
        self.pinned.get(inst).is_none_or(|(old, has_offsets)| {
            block == old || has_offsets && dominators.dominates(block, old)
        })
    }
}

/// The one value, apart from itself, that a phi can take.
fn only_input(inputs: &PhiInputs, phi: Value) -> Option<Value> {
    let mut inputs = inputs.iter().map(|input| input.1).filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

/// The global that `pointer` points into, if it is a constant.
#[inline]
pub(crate) fn named_global(host: &impl Host, pointer: Value) -> Option<Symbol> {
    (host.site(pointer) == Site::Outside).then_some(())?;
    let pointer = match host.pointer(pointer) {
        Pointer::Offset(offset) => host.pointer(offset.base),
        other => other,
    };
    match pointer {
        Pointer::Object(Object { origin: Origin::Global(symbol), .. }) => Some(symbol),
        _ => None,
    }
}
