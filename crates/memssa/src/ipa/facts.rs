//! What one function does by itself, and what it hands to the functions that it calls.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::alias::base::Base;
use crate::entity::Run;
use crate::handles::{Class, Symbol};
use crate::model::Spaces;
use crate::model::offsets::{Bytes, StridedInterval};
use crate::model::sets::Member;
use crate::model::summary::{ArgumentRange, ModRef};

/// The part of a function's body that its callers care about. It does not depend on any other body.
#[derive(Clone, Debug, Default)]
pub struct Facts(pub(super) Box<LocalFacts>);

#[derive(Clone, Debug, Default)]
pub(super) struct LocalFacts {
    /// Reads and writes of the function's own instructions.
    pub touches: Vec<Use>,
    /// Those among them that go through parameters, which stand here instead, merged.
    pub ranges: Vec<ArgumentRange>,
    pub shared: [Spaces; 3],
    pub orders: [Spaces; 2],
    /// What the function lets outside code do, and in which spaces.
    pub outside: Vec<(ModRef, Spaces)>,
    pub calls: Vec<CallSite>,
    /// What the calls declare about their arguments.
    pub arguments: Vec<(u32, Use)>,
    /// The parameters that are described as such and do not escape, one bit each.
    pub tracked: u64,
    /// The alias classes of its own accesses that callers can see, and whether they are written.
    pub classes: Vec<(Class, bool)>,
    /// What it does to memory without naming a class.
    pub unclassed: ModRef,
    /// Parameters that escape if a callee captures them: which, to whom, and as which argument.
    pub passed: Vec<(u32, Targets, u32)>,
    /// The same for stack slots, which count as escaped if the callee is not named.
    pub passed_slots: Vec<(Base, Symbol, u32)>,
    /// What is behind each bit of [`CallSite::lent`], with the callee and the position.
    pub loans: Vec<(Lender, Symbol, u32)>,
    /// The lists behind [`Targets::Listed`].
    pub targets: Vec<Member>,
    pub notes: Vec<(Symbol, Note)>,
    /// The host could not say where pointers go.
    pub leaks_all: bool,
    /// The host could not say what a call reaches.
    pub calls_any: bool,
}

impl LocalFacts {
    pub fn clear(&mut self) {
        self.touches.clear();
        self.ranges.clear();
        self.outside.clear();
        self.calls.clear();
        self.arguments.clear();
        self.passed.clear();
        self.passed_slots.clear();
        self.loans.clear();
        self.targets.clear();
        self.notes.clear();
        self.classes.clear();
        (self.shared, self.orders, self.tracked, self.unclassed) = Default::default();
        (self.leaks_all, self.calls_any) = (false, false);
    }
}

/// Whose memory a pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Parameter(u32),
    Global(Member),
    /// A fresh allocation that the function returns.
    Result,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Use {
    pub owner: Owner,
    pub mod_ref: ModRef,
    pub spaces: Spaces,
    /// The least and greatest distance of the pointer from the owner's start.
    pub offsets: (i64, i64),
    pub in_bounds: bool,
    /// Counted from the pointer.
    pub bytes: Bytes,
}

impl Use {
    #[inline]
    pub fn anywhere(owner: Owner, mod_ref: ModRef, spaces: Spaces) -> Self {
        Self { owner, mod_ref, spaces, offsets: (0, 0), in_bounds: false, bytes: Bytes::ALL }
    }

    /// Reports what is touched, if the owner is the parameter at `position`.
    #[inline]
    pub fn ranges(&self, position: u32, mut report: impl FnMut(ArgumentRange)) {
        let bytes = self.bytes.swept(StridedInterval {
            min: self.offsets.0,
            max: self.offsets.1,
            ..StridedInterval::ANY
        });
        let in_bounds = self.in_bounds && self.bytes.start == 0;
        // Steps that may wrap add up from call to call, and a pointer may have as few as 16 bits.
        let is_near = in_bounds || bytes.start.abs() < 1 << 13;
        let bytes = if is_near { bytes } else { Bytes::ALL };
        for mod_ref in ModRef::EACH {
            if self.mod_ref.has(mod_ref) {
                report(ArgumentRange { position, mod_ref, bytes, in_bounds });
            }
        }
    }
}

/// An object that a call may lend to its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lender {
    Slot(Base),
    Exclusive(u32),
    Parameter(u32),
}

/// What a call may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Targets {
    One(Member),
    Listed(Run),
}

impl Targets {
    #[inline]
    pub fn list<'a>(&'a self, facts: &'a LocalFacts) -> &'a [Member] {
        match self {
            Self::One(only) => core::slice::from_ref(only),
            Self::Listed(run) => &facts.targets[run.range()],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CallSite {
    pub targets: Option<Targets>,
    /// The arguments that are pointers, one bit each.
    pub pointers: u64,
    /// The arguments whose object no other argument points into, if the caller may lend it.
    pub lent: u64,
    pub class: Option<Class>,
    pub declared: [Spaces; 3],
    pub arguments: Run,
    /// How the callee's writes count here, if they do not keep their kind.
    pub writes: Option<ModRef>,
}

/// Something that a function does with a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Note {
    /// Lets its address escape.
    Exposes,
    /// Puts a pointer to something other than its own allocation into it, or copies one out unseen.
    Shares,
    /// Puts a pointer to this symbol into it.
    Puts(Symbol),
    /// Puts something that is not a symbol into it.
    PutsOther,
}
