//! The parameters that are as good as `restrict`, because of what every caller passes.
//!
//! A call *lends* an object if it passes it as one argument only, and the caller lets its address
//! go nowhere but to callees that do not capture it. If that object is the caller's stack slot, the
//! callee has no other way to reach it. The same holds for an exclusive parameter of the caller, by
//! induction on the depth of calls. A call may also pass null or constant memory, since `restrict`
//! speaks only of bytes that are written.
//!
//! ```text
//! define internal void @next(ptr %state, ptr %out) {
//!   store i32 1, ptr %out          ; cannot write through %state
//! ...
//!   %slot = alloca i32
//!   call void @next(ptr %state, ptr %slot)
//! ```
//!
//! A pass may rely on this in the callee and then pass another object in a caller. That is sound if it
//! goes by the callee's summary. A summary does not say in which order bytes are touched, so it lets
//! two arguments share an object only where neither is written, and `restrict` allows that.

use alloc::vec::Vec;

use super::facts::{Lender, LocalFacts, Targets};
use crate::entity::Memo;
use crate::handles::Symbol;
use crate::model::Summaries;
use crate::model::sets::Member;
use crate::model::summary::bit;

/// A function and the position of one of its parameters.
type Parameter = (Symbol, u32);

impl Summaries {
    /// Narrows each symbol's `exclusive` to what the calls in `bodies` establish.
    pub(super) fn find_exclusive<'f>(
        &mut self,
        bodies: impl Iterator<Item = (Symbol, &'f LocalFacts)>,
    ) {
        for known in self.symbols.as_mut_slice().iter_mut().filter(|known| !known.is_exposed) {
            known.exclusive = self.functions[known.summary].tracked;
        }
        let mut escaped = Memo::default();
        let mut passed_on: Vec<(Parameter, Parameter)> = Vec::new();
        for (caller, facts) in bodies {
            for call in &facts.calls {
                match call.targets {
                    Some(Targets::One(Member::Global(callee))) => self.narrow(callee, call.lent),
                    Some(targets) => {
                        let callees = self.callees(targets.list(facts)).into_iter().flatten();
                        callees.for_each(|callee| self.narrow(callee, 0));
                    }
                    None => {}
                }
            }
            escaped.clear();
            for &(slot, callee, position) in &facts.passed_slots {
                if self.captures(callee, position) {
                    escaped.mark(slot);
                }
            }
            for &(lender, callee, position) in &facts.loans {
                let is_private = match lender {
                    _ if !self.is_exclusive(callee, position) => continue,
                    Lender::Slot(slot) => escaped.get(slot).is_none(),
                    Lender::Exclusive(own) => !self.captures(caller, own),
                    Lender::Parameter(own) => {
                        passed_on.push(((caller, own), (callee, position)));
                        true
                    }
                };
                self.narrow(callee, !(u64::from(!is_private) << position));
            }
        }

        // What is not exclusive in a caller is not in the callees that it is passed on to.
        passed_on.sort_unstable();
        let failed =
            passed_on.iter().filter(|&&((caller, own), _)| !self.is_exclusive(caller, own));
        let mut failed: Vec<_> = failed.map(|edge| edge.1).collect();
        while let Some(parameter @ (function, position)) = failed.pop() {
            if self.is_exclusive(function, position) {
                self.narrow(function, !(1 << position));
                let edges = passed_on[passed_on.partition_point(|it| it.0 < parameter)..].iter();
                failed.extend(edges.take_while(|edge| edge.0 == parameter).map(|edge| edge.1));
            }
        }
    }

    /// Whether every call of `function` gives the parameter at `position` memory that the
    /// function can reach in no other way, or that nothing writes. A host may then describe it as
    /// [`Origin::Exclusive`](crate::Origin::Exclusive), except when it is being summarised.
    #[inline]
    #[must_use]
    pub fn is_exclusive(&self, function: Symbol, position: u32) -> bool {
        self.symbols.get(function).is_some_and(|known| known.exclusive & bit(position) != 0)
    }

    fn captures(&self, function: Symbol, position: u32) -> bool {
        self.of(function).is_none_or(|summary| summary.captures(position))
    }

    fn narrow(&mut self, function: Symbol, positions: u64) {
        if let Some(known) = self.symbols.as_mut_slice().get_mut(function.index()) {
            known.exclusive &= positions;
        }
    }
}
