//! What functions do, as their callers see it. This is plain data, which `ipa` fills in.
//!
//! A summary only ever narrows what a call declares. Where none applies, the declaration stands.

use alloc::vec::Vec;
use core::ops::{BitAnd, BitOr};

use smallvec::SmallVec;

use super::offsets::Bytes;
use super::sets::{Member, MemberSet, Sets};
use super::{Fact, Mode, Spaces};
use crate::entity::{Table, entity};
use crate::handles::{Symbol, Value};

/// What is known about the functions and globals of a module.
#[derive(Clone, Debug, Default)]
pub struct Summaries {
    pub(crate) symbols: Table<Symbol, SymbolData>,
    pub(crate) functions: Table<SummaryId, Summary>,
    pub(crate) sets: Sets,
    /// The spaces that globals lie in.
    pub(crate) spaces: Option<Spaces>,
    /// The spaces in which functions access globals. An exposed one may lie in more than `spaces`,
    /// as `errno` does for a host that gives it a space of its own.
    pub(crate) accessed_spaces: Spaces,
    /// The globals that outside code can touch by calling back, or from another thread.
    pub(crate) callbacks: [MemberSet; 3],
}

entity! {
    /// A summary. All symbols without one of their own share two.
    pub(crate) SummaryId, "summary"
}

#[derive(Clone, Debug)]
pub(crate) struct SymbolData {
    pub summary: SummaryId,
    /// Code that we cannot see may use its address.
    pub is_exposed: bool,
    /// What it holds points to allocations that nothing else reaches.
    pub owns: bool,
    /// The symbols that it can hold pointers to, if it holds no others.
    pub holds: Option<Vec<Symbol>>,
    /// The parameters that all its callers make exclusive, one bit each.
    pub exclusive: u64,
}

/// Reads, writes on a path that returns, and writes on other paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ModRef(pub u8);

impl ModRef {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const READ: Self = Self(1);
    pub(crate) const WRITE: Self = Self(2);
    pub(crate) const LEAVING: Self = Self(4);
    pub(crate) const ALL: Self = Self(7);
    /// The order of the arrays that have an entry for each.
    pub(crate) const EACH: [Self; 3] = [Self::READ, Self::WRITE, Self::LEAVING];

    pub(crate) fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The kinds for which an array has some space.
    pub(crate) fn of(spaces: [Spaces; 3]) -> Self {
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
    pub(crate) fn writing_as(self, writes: Self) -> Self {
        (self & Self::READ)
            | if self.has(Self::WRITE | Self::LEAVING) { writes } else { Self::NONE }
    }
}

impl From<Mode> for ModRef {
    fn from(mode: Mode) -> Self {
        Self(u8::from(mode.reads()) | if mode.writes() { 6 } else { 0 })
    }
}

impl BitOr for ModRef {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ModRef {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The bit of a parameter in a set of them. Those past the 64th are in none.
#[inline]
pub(crate) fn bit(position: u32) -> u64 {
    1u64.checked_shl(position).unwrap_or(0)
}

/// Bytes that a function touches through one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ArgumentRange {
    pub position: u32,
    pub mod_ref: ModRef,
    pub bytes: Bytes,
    /// The bytes lie in one object with the parameter.
    pub in_bounds: bool,
}

/// What a call of one function may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    /// Sorted, and without what is [`lost`](Self::lost).
    pub ranges: Vec<ArgumentRange>,
    /// The parameters that it may go through, one bit each. The top bit stands for all the rest.
    pub used: u64,
    /// The parameters that are followed to every use, one bit each.
    pub tracked: u64,
    pub shared: [Spaces; 3],
    /// The spaces that it may release and acquire, whatever a call declares.
    pub orders: [Spaces; 2],
    pub globals: [MemberSet; 3],
    /// The alias classes of all that it touches, and of all that it writes. An access without a
    /// class makes it every class.
    pub classes: [MemberSet; 2],
    /// What it may do by way of outside code.
    pub outside: ModRef,
    /// What it does to fresh memory that it returns.
    pub result: ModRef,
}

impl Summary {
    pub(crate) const NOTHING: Self = Self {
        ranges: Vec::new(),
        used: 0,
        tracked: u64::MAX,
        shared: [Spaces::NONE; 3],
        orders: [Spaces::NONE; 2],
        globals: [MemberSet::NONE; 3],
        classes: [MemberSet::NONE; 2],
        outside: ModRef::NONE,
        result: ModRef::NONE,
    };

    /// Whether a call with pointers as these arguments shows all that the function goes through.
    /// It may pass too few, or an integer where the function takes an address.
    pub(crate) fn is_fed_by(&self, pointers: u64) -> bool {
        self.used & !pointers == 0
    }

    pub(crate) fn captures(&self, position: u32) -> bool {
        self.tracked & bit(position) == 0
    }

    /// What the function may do to any byte of a parameter's object, having let go of it.
    #[inline]
    pub(crate) fn lost(&self, position: u32) -> ModRef {
        if self.captures(position) { ModRef::of(self.shared) } else { ModRef::NONE }
    }

    /// Reports what the function does through a parameter that a call declares to be used on `bytes`.
    #[inline(always)]
    pub(crate) fn through(
        &self,
        position: u32,
        declared: ModRef,
        bytes: Bytes,
        mut report: impl FnMut(ArgumentRange),
    ) {
        let lost = self.lost(position) & declared;
        let whole = ArgumentRange { position, mod_ref: lost, bytes, in_bounds: false };
        let ranges = if lost == declared { &[][..] } else { &self.ranges };
        let ranges = ranges[ranges.partition_point(|range| range.position < position)..].iter();
        for range in ranges.take_while(|range| range.position == position).chain([&whole]) {
            if range.mod_ref.has(declared) {
                report(*range);
            }
        }
    }
}

impl Default for Summary {
    /// The summary of a function that nothing is known about.
    fn default() -> Self {
        let (shared, classes) = ([Spaces::ALL; 3], [MemberSet::EVERY; 2]);
        Self { tracked: 0, shared, classes, outside: ModRef::ALL, ..Self::NOTHING }
    }
}

/// Something that a call touches.
pub(crate) enum Part {
    /// These bytes from a pointer, and whether they lie in one object with it.
    Argument(Value, Bytes, bool),
    Result,
    Shared,
    Globals(MemberSet),
}

#[inline]
fn only<T: Copy>(item: T) -> SmallVec<[T; 2]> {
    SmallVec::from_buf_and_len([item; 2], 1)
}

/// The spaces of shared memory that a call declares to read, to write, and to write.
#[inline]
pub(crate) fn declared_spaces(facts: &[Fact]) -> [Spaces; 3] {
    let [mut read, mut written] = [Spaces::NONE; 2];
    for fact in facts {
        if let Fact::Shared(mode, spaces) | Fact::All(mode, spaces) = *fact {
            read = if mode.reads() { read | spaces } else { read };
            written = if mode.writes() { written | spaces } else { written };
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
    pub(crate) fn of(&self, symbol: Symbol) -> Option<&Summary> {
        Some(&self.functions[self.symbols.get(symbol)?.summary])
    }

    pub(crate) fn of_mut(&mut self, symbol: Symbol) -> &mut Summary {
        &mut self.functions[self.symbols[symbol].summary]
    }

    pub(crate) fn callees(&self, targets: &[Member]) -> Option<SmallVec<[Symbol; 2]>> {
        let mut callees = SmallVec::new();
        for &target in targets {
            match target {
                Member::Global(symbol) => callees.push(self.symbols.get(symbol).map(|_| symbol)?),
                Member::Pointee(symbol) => {
                    callees.extend_from_slice(self.symbols.get(symbol)?.holds.as_ref()?)
                }
                Member::Class(_) => return None,
            }
        }
        Some(callees)
    }

    #[inline]
    pub(crate) fn resolve(&self, targets: &[Member]) -> Option<SmallVec<[&Summary; 2]>> {
        let summary = |callee| self.of(callee);
        match *targets {
            [Member::Global(callee)] => summary(callee).map(only),
            _ => self.callees(targets)?.into_iter().map(summary).collect(),
        }
    }

    pub(crate) fn hold_globals(&self, spaces: Spaces) -> Option<Spaces> {
        self.spaces.map(|ours| ours & spaces).filter(|&common| common != Spaces::NONE)
    }

    /// Reports the globals that outside code may touch, if it may `mod_ref` these spaces.
    pub(crate) fn callbacks(
        &self,
        spaces: Spaces,
        mod_ref: ModRef,
        mut report: impl FnMut(MemberSet, Spaces, ModRef),
    ) {
        let Some(spaces) = self.hold_globals(spaces) else { return };
        let mod_ref = if mod_ref.has(ModRef::WRITE) {
            mod_ref & (ModRef::READ | ModRef::WRITE)
        } else {
            mod_ref
        };
        for (kind, globals) in ModRef::EACH.into_iter().zip(self.callbacks) {
            if mod_ref.has(kind) && globals != MemberSet::NONE {
                report(globals, spaces, kind);
            }
        }
    }

    /// Reports what a call with these `facts` does if it reaches `callee`.
    #[inline]
    pub(crate) fn apply(
        &self,
        callee: &Summary,
        facts: &[Fact],
        mut report: impl FnMut(Part, Spaces, ModRef),
    ) {
        for fact in facts {
            if let Fact::Argument { at, position, mode, .. } = *fact {
                callee.through(position, mode.into(), at.unpack().bytes(), |range| {
                    let part = Part::Argument(at.pointer, range.bytes, range.in_bounds);
                    report(part, at.spaces, range.mod_ref);
                });
            }
        }
        let OtherEffects { shared, globals, outside } =
            self.other_effects(callee, declared_spaces(facts));
        for (index, mod_ref) in ModRef::EACH.into_iter().enumerate() {
            // One item serves all the ways in which the same spaces are touched.
            let same =
                ModRef::EACH.into_iter().zip(shared).filter(|&(_, spaces)| spaces == shared[index]);
            if shared[index] != Spaces::NONE && !shared[..index].contains(&shared[index]) {
                report(
                    Part::Shared,
                    shared[index],
                    same.fold(mod_ref, |all, (other, _)| all | other),
                );
            }
            if let Some(spaces) = self.spaces.filter(|_| globals[index] != MemberSet::NONE) {
                let is_exposed = self.sets.has_exposed(globals[index]);
                let spaces = if is_exposed { spaces | self.accessed_spaces } else { spaces };
                report(Part::Globals(globals[index]), spaces, mod_ref);
            }
        }
        self.callbacks(Spaces::ALL, outside, |globals, spaces, mod_ref| {
            report(Part::Globals(globals), spaces, mod_ref)
        });
        if callee.result != ModRef::NONE {
            report(Part::Result, Spaces::ALL, callee.result);
        }
    }

    /// What `callee` does beyond its arguments, within the spaces that a call declares.
    #[inline]
    pub(crate) fn other_effects(&self, callee: &Summary, declared: [Spaces; 3]) -> OtherEffects {
        let mut other = OtherEffects {
            shared: [Spaces::NONE; 3],
            globals: [MemberSet::NONE; 3],
            outside: ModRef::NONE,
        };
        for (index, mod_ref) in ModRef::EACH.into_iter().enumerate() {
            let ordered = callee.orders[index.min(1)];
            other.shared[index] = callee.shared[index] & (declared[index] | ordered);
            if self.hold_globals(declared[index] | ordered).is_some() {
                other.globals[index] = callee.globals[index];
                other.outside = other.outside | (callee.outside & mod_ref);
            } else if self.accessed_spaces.meets(declared[index])
                && self.sets.has_exposed(callee.globals[index])
            {
                other.globals[index] = callee.globals[index];
            }
        }
        other
    }
}

/// What a call does other than through its arguments.
pub(crate) struct OtherEffects {
    pub shared: [Spaces; 3],
    pub globals: [MemberSet; 3],
    pub outside: ModRef,
}
