//! What functions do, as their callers see it.
//!
//! Each function is reduced to [`Facts`] on its own, so that a compiler can do them in parallel.
//! [`Summaries::solve`] then works out which globals never escape, and what each function touches
//! through the functions that it calls.

mod draft;
mod facts;
mod returning;
mod sets;
mod solve;
mod spans;
mod summariser;

use alloc::vec::Vec;
use core::ops::{BitAnd, BitOr};

use smallvec::SmallVec;

pub use facts::Facts;
pub(crate) use sets::{Globals, Held, Sets};
pub use solve::SymbolInfo;
pub use summariser::Summariser;

use crate::alias::address::{Addresses, Function};
use crate::alias::base::Source;
use crate::alias::spread::Bytes;
use crate::effects::{Call, Callee, Effects, Mode, Spaces, Target};
use crate::entity::{Table, entity};
use crate::host::{Host, Symbol, Value};
use crate::values::{Object, Origin};

/// What is known about the functions and globals of a module.
#[derive(Clone, Debug, Default)]
pub struct Summaries {
    symbols: Table<Symbol, Known>,
    functions: Table<Behaviour, Summary>,
    pub(crate) sets: Sets,
    /// The spaces that globals lie in.
    spaces: Option<Spaces>,
    /// The spaces in which functions access globals. An exposed one may lie in more than `spaces`,
    /// as `errno` does for a host that gives it a space of its own.
    accessed_spaces: Spaces,
    /// The globals that outside code can touch by calling back, or from another thread.
    callbacks: [Globals; 3],
}

entity! {
    /// A summary. All symbols without one of their own share two.
    Behaviour, "behaviour"
}

#[derive(Clone, Debug)]
struct Known {
    summary: Behaviour,
    /// Code that we cannot see may use its address.
    is_exposed: bool,
    /// What it holds points to allocations that nothing else reaches.
    owns: bool,
    /// The symbols that it can hold pointers to, if it holds no others.
    holds: Option<Vec<Symbol>>,
}

/// Reads, writes on a path that returns, and writes on other paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Touch(u8);

impl Touch {
    const NONE: Self = Self(0);
    const READ: Self = Self(1);
    const WRITE: Self = Self(2);
    const LEAVING: Self = Self(4);
    const ALL: Self = Self(7);
    /// The order of the arrays that have an entry for each.
    const EACH: [Self; 3] = [Self::READ, Self::WRITE, Self::LEAVING];

    fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The kinds for which an array has some space.
    fn of(spaces: [Spaces; 3]) -> Self {
        let [reads, writes, leaving] = spaces.map(|it| u8::from(it != Spaces::NONE));
        Self(reads | writes << 1 | leaving << 2)
    }

    /// A write that the caller never lives to see still touches memory, like a read.
    pub(crate) fn mode(self, catches: bool) -> Mode {
        let (reads, writes) = match catches {
            true => (Self::READ, Self::WRITE | Self::LEAVING),
            false => (Self::READ | Self::LEAVING, Self::WRITE),
        };
        let only_if = |kinds, mode| if self.has(kinds) { mode } else { Mode::NONE };
        only_if(reads, Mode::READ) | only_if(writes, Mode::WRITE)
    }

    /// The same, with every write counted as `writes`.
    fn writing_as(self, writes: Self) -> Self {
        (self & Self::READ)
            | if self.has(Self::WRITE | Self::LEAVING) { writes } else { Self::NONE }
    }
}

impl From<Mode> for Touch {
    fn from(mode: Mode) -> Self {
        Self(u8::from(mode.reads()) | if mode.writes() { 6 } else { 0 })
    }
}

impl BitOr for Touch {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Touch {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Bytes that a function touches through one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    position: u32,
    touch: Touch,
    bytes: Bytes,
    /// The bytes lie in one object with the parameter.
    in_bounds: bool,
}

/// What a call of one function may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    /// Sorted, and without what is [`lost`](Self::lost).
    spans: Vec<Span>,
    /// The parameters that it may go through, one bit each. The top bit stands for all the rest.
    used: u64,
    /// The parameters that are followed to every use, one bit each.
    tracked: u64,
    shared: [Spaces; 3],
    /// The spaces that it may release and acquire, whatever a call declares.
    orders: [Spaces; 2],
    globals: [Globals; 3],
    /// What it may do by way of outside code.
    outside: Touch,
    /// What it does to fresh memory that it returns.
    result: Touch,
}

impl Summary {
    const NOTHING: Self = Self {
        spans: Vec::new(),
        used: 0,
        tracked: u64::MAX,
        shared: [Spaces::NONE; 3],
        orders: [Spaces::NONE; 2],
        globals: [Globals::NONE; 3],
        outside: Touch::NONE,
        result: Touch::NONE,
    };

    /// Whether a call that describes these arguments shows all that the function goes through.
    /// A call through a pointer may pass an integer where the function takes an address.
    pub(crate) fn is_fed_by(&self, described: u64) -> bool {
        self.used & !described == 0
    }

    pub(crate) fn captures(&self, position: u32) -> bool {
        self.tracked.checked_shr(position).is_none_or(|bits| bits & 1 == 0)
    }

    /// What the function may do to any byte of a parameter's object, having let go of it.
    #[inline]
    fn lost(&self, position: u32) -> Touch {
        if self.captures(position) { Touch::of(self.shared) } else { Touch::NONE }
    }

    /// Reports what the function does through a parameter that a call declares to be used on `bytes`.
    #[inline(always)]
    fn through(&self, position: u32, declared: Touch, bytes: Bytes, mut report: impl FnMut(Span)) {
        let lost = self.lost(position) & declared;
        let whole = Span { position, touch: lost, bytes, in_bounds: false };
        let spans = if lost == declared { &[][..] } else { &self.spans };
        let spans = spans[spans.partition_point(|span| span.position < position)..].iter();
        for span in spans.take_while(|span| span.position == position).chain([&whole]) {
            if span.touch.has(declared) {
                report(*span);
            }
        }
    }
}

impl Default for Summary {
    /// The summary of a function that nothing is known about.
    fn default() -> Self {
        Self { tracked: 0, shared: [Spaces::ALL; 3], outside: Touch::ALL, ..Self::NOTHING }
    }
}

/// Something that a call touches.
pub(crate) enum Part {
    /// These bytes from a pointer, and whether they lie in one object with it.
    Argument(Value, Bytes, bool),
    Result,
    Shared,
    Globals(Globals),
}

#[inline]
fn only<T: Copy>(item: T) -> SmallVec<[T; 2]> {
    SmallVec::from_buf_and_len([item; 2], 1)
}

/// The functions that a call through `pointer` may reach: by name, or as whatever a global holds.
#[inline(never)]
fn indirect_targets<H: Host>(
    function: &Function<H>,
    addresses: &mut Addresses,
    pointer: Value,
) -> Option<SmallVec<[Held; 2]>> {
    let pointer = addresses.get(function, pointer);
    let mut targets = SmallVec::new();
    for candidate in addresses.candidates(pointer.base)? {
        match addresses.bases[candidate.root].source {
            Source::Object(Object { origin: Origin::Global(symbol), .. }) => {
                targets.push(Held::Itself(symbol))
            }
            Source::Loaded(symbol) => targets.push(Held::Through(symbol)),
            Source::Object(Object { origin: Origin::Nowhere, .. }) => {}
            _ => return None,
        }
    }
    (!targets.is_empty()).then_some(targets)
}

/// The arguments that a call describes, one bit each. A direct call leaves out none that matter.
pub(crate) fn described_arguments(effects: &Effects) -> u64 {
    if !matches!(effects.call, Some(Call { callee: Callee::Indirect(_), .. })) {
        return u64::MAX;
    }
    let positions = effects.list.iter().filter_map(|effect| effect.argument);
    positions.fold(0, |bits, position| bits | u64::from(position < 63) << position.min(63))
}

/// The spaces of shared memory that a call declares to read, to write, and to write.
#[inline]
fn declared_spaces(effects: &Effects) -> [Spaces; 3] {
    let [mut read, mut written] = [Spaces::NONE; 2];
    for effect in &effects.list {
        if let Target::Shared(spaces) | Target::All(spaces) = effect.target {
            read = if effect.mode.reads() { read | spaces } else { read };
            written = if effect.mode.writes() { written | spaces } else { written };
        }
    }
    [read, written, written]
}

impl Summaries {
    /// Whether code that the summaries do not cover may use the address of `symbol`.
    #[inline]
    #[must_use]
    pub fn is_exposed(&self, symbol: Symbol) -> bool {
        self.symbols.get(symbol).is_none_or(|known| known.is_exposed)
    }

    /// Whether the pointers in `symbol` lead to allocations that nothing else reaches.
    #[inline]
    pub(crate) fn owns(&self, symbol: Symbol) -> bool {
        self.symbols.get(symbol).is_some_and(|known| known.owns)
    }

    #[inline]
    fn of(&self, symbol: Symbol) -> Option<&Summary> {
        Some(&self.functions[self.symbols.get(symbol)?.summary])
    }

    fn of_mut(&mut self, symbol: Symbol) -> &mut Summary {
        &mut self.functions[self.symbols[symbol].summary]
    }

    fn callees(&self, targets: &[Held]) -> Option<SmallVec<[Symbol; 2]>> {
        let mut callees = SmallVec::new();
        for &target in targets {
            match target {
                Held::Itself(symbol) => callees.push(self.symbols.get(symbol).map(|_| symbol)?),
                Held::Through(symbol) => {
                    callees.extend_from_slice(self.symbols.get(symbol)?.holds.as_ref()?)
                }
            }
        }
        Some(callees)
    }

    #[inline]
    pub(crate) fn resolve(&self, targets: &[Held]) -> Option<SmallVec<[&Summary; 2]>> {
        let summary = |callee| self.of(callee);
        match *targets {
            [Held::Itself(callee)] => summary(callee).map(only),
            _ => self.callees(targets)?.into_iter().map(summary).collect(),
        }
    }

    /// The summaries of all that a call may reach.
    #[inline]
    pub(crate) fn of_callee<H: Host>(
        &self,
        function: &Function<H>,
        addresses: &mut Addresses,
        callee: Callee,
    ) -> Option<SmallVec<[&Summary; 2]>> {
        match callee {
            Callee::Direct(symbol) => self.of(symbol).map(only),
            Callee::Indirect(pointer) => {
                self.resolve(&indirect_targets(function, addresses, pointer)?)
            }
        }
    }

    fn hold_globals(&self, spaces: Spaces) -> Option<Spaces> {
        self.spaces.map(|ours| ours & spaces).filter(|&common| common != Spaces::NONE)
    }

    /// Reports the globals that outside code may touch, if it may `touch` these spaces.
    pub(crate) fn callbacks(
        &self,
        spaces: Spaces,
        touch: Touch,
        mut report: impl FnMut(Globals, Spaces, Touch),
    ) {
        let Some(spaces) = self.hold_globals(spaces) else { return };
        let touch =
            if touch.has(Touch::WRITE) { touch & (Touch::READ | Touch::WRITE) } else { touch };
        for (kind, globals) in Touch::EACH.into_iter().zip(self.callbacks) {
            if touch.has(kind) && globals != Globals::NONE {
                report(globals, spaces, kind);
            }
        }
    }

    /// Reports what a call with these declared `effects` does if it reaches `callee`.
    #[inline]
    pub(crate) fn apply(
        &self,
        callee: &Summary,
        effects: &Effects,
        mut report: impl FnMut(Part, Spaces, Touch),
    ) {
        for effect in &effects.list {
            if let (Some(position), Target::Location(location)) = (effect.argument, effect.target) {
                callee.through(position, effect.mode.into(), location.bytes(), |span| {
                    report(
                        Part::Argument(location.pointer, span.bytes, span.in_bounds),
                        location.spaces,
                        span.touch,
                    );
                });
            }
        }
        let Reach { shared, globals, outside } = self.reach(callee, declared_spaces(effects));
        for (index, touch) in Touch::EACH.into_iter().enumerate() {
            // One item serves all the ways in which the same spaces are touched.
            let same =
                Touch::EACH.into_iter().zip(shared).filter(|&(_, spaces)| spaces == shared[index]);
            if shared[index] != Spaces::NONE && !shared[..index].contains(&shared[index]) {
                report(
                    Part::Shared,
                    shared[index],
                    same.fold(touch, |all, (other, _)| all | other),
                );
            }
            if let Some(spaces) = self.spaces.filter(|_| globals[index] != Globals::NONE) {
                let is_exposed = self.sets.has_exposed(globals[index]);
                let spaces = if is_exposed { spaces | self.accessed_spaces } else { spaces };
                report(Part::Globals(globals[index]), spaces, touch);
            }
        }
        self.callbacks(Spaces::ALL, outside, |globals, spaces, touch| {
            report(Part::Globals(globals), spaces, touch)
        });
        if callee.result != Touch::NONE {
            report(Part::Result, Spaces::ALL, callee.result);
        }
    }

    /// What `callee` does beyond its arguments, within the spaces that a call declares.
    #[inline]
    fn reach(&self, callee: &Summary, declared: [Spaces; 3]) -> Reach {
        let mut reach =
            Reach { shared: [Spaces::NONE; 3], globals: [Globals::NONE; 3], outside: Touch::NONE };
        for (index, touch) in Touch::EACH.into_iter().enumerate() {
            let ordered = callee.orders[index.min(1)];
            reach.shared[index] = callee.shared[index] & (declared[index] | ordered);
            if self.hold_globals(declared[index] | ordered).is_some() {
                reach.globals[index] = callee.globals[index];
                reach.outside = reach.outside | (callee.outside & touch);
            } else if self.accessed_spaces.meets(declared[index])
                && self.sets.has_exposed(callee.globals[index])
            {
                reach.globals[index] = callee.globals[index];
            }
        }
        reach
    }
}

struct Reach {
    shared: [Spaces; 3],
    globals: [Globals; 3],
    outside: Touch,
}
