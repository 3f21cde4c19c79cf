//! Pointers as `base + multiples + offset`, each taken apart once.

use alloc::vec::Vec;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::choice::{Arm, Candidate, Choice, Selector};
use super::index::{Indices, Multiple};
use super::spread::{FAR, Spread};
use crate::entity::{Memo, Run, Table, entity};
use crate::flow::{Components, Dominators};
use crate::host::{Host, Inst, Site, Symbol, Value};
use crate::values::{Object, Offset, Origin, Pointer};

entity! {
    /// A pointer that is not a known step from another.
    pub(crate) Base, "base"
}

entity! {
    /// A sum of multiples of variables. Equal sums have equal handles.
    pub(crate) Sum, "sum"
}

impl Base {
    /// Stands for any number of opaque pointers.
    pub(crate) const UNKNOWN: Self = Self::new(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub base: Base,
    pub sum: Option<Sum>,
    pub offset: i64,
    /// The width of the arithmetic.
    pub bits: u8,
    /// The base lies in the object, and the distance from it is computed without wrapping.
    pub in_bounds: bool,
}

impl Address {
    pub const fn of(base: Base) -> Self {
        Self { base, sum: None, offset: 0, bits: 64, in_bounds: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Object(Object),
    /// Any memory that had escaped when the pointer was made.
    Opaque,
    /// Loaded from this global. Opaque, unless summaries know what the global holds.
    Loaded(Symbol),
    Choice(Choice),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BaseData {
    pub source: Source,
    /// `None` for [`Base::UNKNOWN`].
    pub value: Option<Value>,
}

/// A sum with more variables starts a new base, so that a chain of steps takes linear space.
const MAX_VARIABLES: usize = 6;

pub(crate) type Multiples = SmallVec<[Multiple; 2]>;

/// The addresses of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    pub bases: Table<Base, BaseData>,
    /// A position in `known`, or `u32::MAX` while the value is being taken apart.
    by_value: Memo<Value, u32>,
    known: Vec<Address>,
    by_symbol: Memo<Symbol, Base>,
    sums: Table<Sum, (Run, Spread)>,
    multiples: Vec<Multiple>,
    sum_of: HashMap<Multiples, Sum>,
    indices: Indices,
    steps: Vec<(Value, Offset)>,
    pub(super) arms: Vec<Arm>,
    pub(super) candidates: Vec<Candidate>,
    pub(super) components: Components<Base>,
    /// Instructions whose place in the function some candidate rests on.
    pub(super) pinned: Memo<Inst, ()>,
}

/// A function, with its dominators unless only parameters and globals matter.
pub(crate) struct Function<'a, H> {
    pub host: &'a H,
    pub dominators: Option<&'a Dominators>,
}

impl Addresses {
    pub fn clear(&mut self) {
        self.bases.clear();
        self.bases.push(BaseData { source: Source::Opaque, value: None });
        self.by_value.clear();
        self.known.clear();
        self.by_symbol.clear();
        if !self.multiples.is_empty() {
            self.sums.clear();
            self.multiples.clear();
            // Clearing takes time in the capacity, which one huge function may have left behind.
            self.sum_of.clear();
            self.sum_of.shrink_to(64);
        }
        self.indices.clear();
        self.arms.clear();
        self.candidates.clear();
        self.components.clear();
        self.pinned.clear();
    }

    /// The address that `value` holds, with the candidates of its base worked out.
    #[inline]
    pub fn get<H: Host>(&mut self, function: &Function<H>, value: Value) -> Address {
        let address = match self.by_value.get(value) {
            Some(known) => self.known[known as usize],
            None => self.take_apart(function, value),
        };
        if matches!(self.bases[address.base].source, Source::Choice(choice) if !choice.is_resolved())
        {
            self.resolve(function, address.base);
        }
        address
    }

    /// Follows the steps from `value` to its base.
    pub(super) fn take_apart<H: Host>(
        &mut self,
        function: &Function<H>,
        mut value: Value,
    ) -> Address {
        let mut address = loop {
            if let Some(known) = self.by_value.get(value) {
                // An unfinished entry means a cycle, which only unreachable code can have.
                break self
                    .known
                    .get(known as usize)
                    .copied()
                    .unwrap_or(Address::of(Base::UNKNOWN));
            }
            let pointer = function.host.pointer(value);
            let copied = matches!(pointer, Pointer::Phi).then(|| only_input(function, value));
            let step = match (pointer, copied.flatten()) {
                (Pointer::Offset(offset), _) => offset,
                (_, Some(only)) => Offset::new(only, 0),
                (leaf, None) => {
                    let base = self.base(function.host, value, &leaf);
                    break self.remember(value, Address::of(base));
                }
            };
            self.by_value.set(value, u32::MAX);
            let next = step.base;
            self.steps.push((value, step));
            value = next;
        };
        while let Some((value, step)) = self.steps.pop() {
            address = self.moved(function.host, address, &step).unwrap_or_else(|| {
                Address::of(
                    self.new_base(value, Source::Choice(Choice::new(Selector::Within(step.base)))),
                )
            });
            self.remember(value, address);
        }
        address
    }

    #[inline]
    fn remember(&mut self, value: Value, address: Address) -> Address {
        self.by_value.set(value, self.known.len() as u32);
        self.known.push(address);
        address
    }

    fn new_base(&mut self, value: Value, source: Source) -> Base {
        self.bases.push(BaseData { source, value: Some(value) })
    }

    fn base(&mut self, host: &impl Host, value: Value, pointer: &Pointer) -> Base {
        let choice = |selector| Source::Choice(Choice::new(selector));
        let source = match *pointer {
            Pointer::Object(object @ Object { origin: Origin::Global(symbol), .. }) => {
                let known = self.by_symbol.get(symbol);
                let base = known.unwrap_or_else(|| self.new_base(value, Source::Object(object)));
                self.by_symbol.set(symbol, base);
                return base;
            }
            Pointer::Object(object) => Source::Object(object),
            Pointer::Loaded { from } => {
                named_global(host, from).map_or(Source::Opaque, Source::Loaded)
            }
            Pointer::Within(base) => choice(Selector::Within(base)),
            Pointer::Phi => choice(Selector::Edge),
            Pointer::Select { condition, arms } => choice(Selector::Condition(condition, arms)),
            Pointer::OneOf => choice(Selector::Unknown),
            Pointer::Opaque | Pointer::Offset(_) => Source::Opaque,
        };
        self.new_base(value, source)
    }

    /// `address` after `step`, unless that is too large or has too many variables.
    #[inline]
    fn moved(&mut self, host: &impl Host, address: Address, step: &Offset) -> Option<Address> {
        let mut moved = Address {
            offset: step.bytes,
            bits: step.bits as u8,
            in_bounds: step.in_bounds,
            ..Address::of(address.base)
        };
        let mut multiples = Multiples::new();
        for term in &step.terms {
            let linear = self.indices.linear(host, term.index, step.bits);
            let linear = if term.non_negative { linear.non_negative() } else { linear };
            let linear = linear.scaled(term.scale);
            moved.offset = moved.offset.checked_add(linear.constant)?;
            moved.in_bounds &= linear.exact;
            multiples.extend(linear.multiple);
        }
        self.add(address, moved, multiples)
    }

    /// `address` plus the constant part of `step` and `multiples`.
    #[inline]
    pub(super) fn add(
        &mut self,
        address: Address,
        step: Address,
        mut multiples: Multiples,
    ) -> Option<Address> {
        let bits = address.bits.min(step.bits);
        let unused = 64 - u32::from(bits.clamp(1, 64));
        let offset = address.offset.checked_add(step.offset)?;
        let wrapped = offset << unused >> unused;
        let in_bounds = address.in_bounds && step.in_bounds && wrapped == offset;
        if wrapped.unsigned_abs() >= (FAR / 2) as u64 >> unused.saturating_sub(2) {
            return None;
        }
        let mut sum = address.sum;
        if !multiples.is_empty() {
            multiples.extend_from_slice(self.multiples(sum));
            sum = self.intern(multiples)?;
        }
        Some(Address { base: address.base, sum, offset: wrapped, bits, in_bounds })
    }

    fn intern(&mut self, mut parts: Multiples) -> Option<Option<Sum>> {
        parts.sort_unstable();
        let mut multiples = Multiples::new();
        for part in parts {
            match multiples.last_mut().filter(|last| last.variable == part.variable) {
                Some(last) => {
                    last.scale = last.scale.checked_add(part.scale)?;
                    (last.min, last.max) = (last.min.max(part.min), last.max.min(part.max));
                }
                None => multiples.push(part),
            }
        }
        multiples.retain(|multiple| multiple.scale != 0);
        if multiples.is_empty() || multiples.len() > MAX_VARIABLES {
            return multiples.is_empty().then_some(None);
        }
        Some(Some(*self.sum_of.entry(multiples).or_insert_with_key(|multiples| {
            let spread = multiples.iter().map(Multiple::spread).fold(Spread::at(0), Spread::plus);
            self.sums.push((Run::append(&mut self.multiples, multiples.iter().copied()), spread))
        })))
    }

    #[inline]
    pub fn multiples(&self, sum: Option<Sum>) -> &[Multiple] {
        sum.map_or(&[], |sum| &self.multiples[self.sums[sum].0.range()])
    }

    /// The distances that `address` can have from its base.
    #[inline]
    pub fn spread(&self, address: Address) -> Spread {
        let Some(sum) = address.sum else { return Spread::at(address.offset) };
        let spread = self.sums[sum].1.plus(Spread::at(address.offset));
        if address.in_bounds { spread } else { spread.wrapping(address.bits) }
    }

    /// The values that `first - second` can have, if they stand on one instance of their bases.
    /// `is_itself` tells whether a value that both use is one instance too.
    pub fn distance(
        &self,
        first: Address,
        second: Address,
        is_itself: impl Fn(Value) -> bool,
    ) -> Spread {
        let mut distance = Spread::at(first.offset - second.offset);
        let mut others: SmallVec<[&Multiple; MAX_VARIABLES]> =
            self.multiples(second.sum).iter().collect();
        for ours in self.multiples(first.sum) {
            let value = ours.variable.value;
            let twin = others.iter().enumerate().find_map(|(position, theirs)| {
                let difference =
                    (theirs.variable.value == value).then(|| ours.minus_twin(theirs))??;
                is_itself(value).then_some((position, difference))
            });
            distance =
                distance.plus(twin.map_or_else(|| ours.spread(), |(_, difference)| difference));
            twin.map(|(position, _)| others.swap_remove(position));
        }
        distance = others.iter().map(|theirs| theirs.spread()).fold(distance, Spread::minus);
        let is_exact = first.in_bounds && second.in_bounds;
        if is_exact { distance } else { distance.wrapping(first.bits.min(second.bits)) }
    }

    /// Where `base` is defined. `None` if it stands for many pointers.
    pub fn site(&self, host: &impl Host, base: Base) -> Option<Site> {
        self.bases[base].value.map(|value| host.site(value))
    }

    /// Whether something here would change if `inst` moved.
    pub fn rests_on(&self, inst: Inst) -> bool {
        self.pinned.get(inst).is_some()
    }
}

/// The one value, apart from itself, that a phi can take.
fn only_input<H: Host>(function: &Function<H>, phi: Value) -> Option<Value> {
    let mut inputs = function.inputs(phi).map(|(_, input)| input).filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

/// The global that a constant pointer points into.
fn named_global(host: &impl Host, pointer: Value) -> Option<Symbol> {
    if host.site(pointer) != Site::Outside {
        return None;
    }
    let pointer = match host.pointer(pointer) {
        Pointer::Offset(offset) => host.pointer(offset.base),
        other => other,
    };
    match pointer {
        Pointer::Object(Object { origin: Origin::Global(symbol), .. }) => Some(symbol),
        _ => None,
    }
}
