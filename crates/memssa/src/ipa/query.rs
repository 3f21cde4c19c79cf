//! One function's summary, for a host to read and print.
//!
//! Each answer is what the alias rules would apply at a call that declares the worst, so it covers
//! every call of the function.

use core::fmt;

use crate::handles::Symbol;
use crate::model::offsets::{Bytes, FAR};
use crate::model::sets::{Member, MemberSet};
use crate::model::summary::{ModRef, Summary};
use crate::model::{Mode, Spaces, Summaries};

/// What a function may do, with all that it calls. It displays as one line for each effect, in a
/// form that is for people and may change.
#[derive(Clone, Copy, Debug)]
pub struct FunctionSummary<'a> {
    module: &'a Summaries,
    summary: &'a Summary,
}

impl Summaries {
    /// The summary of `symbol`, if that was among those solved. Without a body it assumes the worst.
    #[must_use]
    pub fn function(&self, symbol: Symbol) -> Option<FunctionSummary<'_>> {
        Some(FunctionSummary { module: self, summary: self.of(symbol)? })
    }
}

impl FunctionSummary<'_> {
    /// What it may do through the parameter at `position`.
    #[must_use]
    pub fn parameter(&self, position: u32) -> Mode {
        let mut all = ModRef::NONE;
        self.summary.through(position, ModRef::ALL, Bytes::ALL, |range| all = all | range.mod_ref);
        all.mode(true)
    }

    /// Whether it may keep or return the pointer that it gets at `position`.
    #[must_use]
    pub fn captures(&self, position: u32) -> bool {
        self.summary.captures(position)
    }

    /// What it may do to the global `symbol`, other than through its parameters.
    #[must_use]
    pub fn global(&self, symbol: Symbol) -> Mode {
        let is_exposed = self.module.is_exposed(symbol);
        let unnamed = if is_exposed { ModRef::of(self.summary.shared) } else { ModRef::NONE };
        (unnamed | self.named(|set| self.module.sets.contains(set, Member::Global(symbol))))
            .mode(true)
    }

    /// What it may do to any other memory that callers can see, such as what loaded pointers lead
    /// to and the allocation that it returns.
    #[must_use]
    pub fn other_memory(&self) -> Mode {
        let held = self.named(|set| self.module.sets.has_pointee(set));
        (ModRef::of(self.summary.shared) | self.summary.result | held).mode(true)
    }

    /// What it does, by itself or through callbacks, to the sets of globals that `matches` accepts.
    fn named(&self, matches: impl Fn(MemberSet) -> bool) -> ModRef {
        let mut all = ModRef::NONE;
        let mut add = |set, kind| all = if matches(set) { all | kind } else { all };
        self.summary.globals.into_iter().zip(ModRef::EACH).for_each(|(set, kind)| add(set, kind));
        self.module.callbacks(Spaces::ALL, self.summary.outside, |set, _, kind| add(set, kind));
        all
    }

    fn list(&self, f: &mut fmt::Formatter<'_>, verb: &str, set: MemberSet) -> fmt::Result {
        let Some(mut members) = self.module.sets.few(set, usize::MAX) else {
            return writeln!(f, "{verb} any global");
        };
        members.try_for_each(|member| match member {
            Member::Global(symbol) => writeln!(f, "{verb} {symbol:?}"),
            Member::Pointee(symbol) => writeln!(f, "{verb} what {symbol:?} points to"),
            Member::Class(class) => writeln!(f, "{verb} {class:?}"),
        })
    }
}

impl fmt::Display for FunctionSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { ranges, shared, globals, classes, outside, result, .. } = self.summary;
        for (index, verb) in ["reads", "writes", "if it does not return, writes"].iter().enumerate()
        {
            let kind = ModRef::EACH[index];
            for range in ranges.iter().filter(|range| range.mod_ref.has(kind)) {
                write!(f, "{verb} parameter {}", range.position)?;
                match range.bytes {
                    Bytes { start, .. } if start <= -FAR => writeln!(f, " anywhere"),
                    Bytes { start, end: FAR.. } => writeln!(f, " at {start}.."),
                    Bytes { start, end } => writeln!(f, " at {start}..{end}"),
                }?;
            }
            self.list(f, verb, globals[index])?;
            if shared[index] != Spaces::NONE {
                writeln!(f, "{verb} shared memory in {:#x}", shared[index].0)?;
            }
            for (_, what) in [(outside, "what callbacks do"), (result, "its result")]
                .iter()
                .filter(|it| it.0.has(kind))
            {
                writeln!(f, "{verb} {what}")?;
            }
        }
        for (verb, &set) in ["touches within", "writes within"].into_iter().zip(classes) {
            if set != MemberSet::EVERY {
                self.list(f, verb, set)?;
            }
        }
        let mut uncaptured = (0..u64::BITS).filter(|&position| !self.captures(position));
        uncaptured.try_for_each(|position| writeln!(f, "does not capture parameter {position}"))
    }
}
