//! Remedies that do the compiler's work by hand, in a local variable.
//!
//! The author may know that an address is valid where the compiler cannot, so these are offered
//! behind a branch too, with that as part of the promise. A call that seldom runs needs no promise:
//! the variable is stored before it and loaded again after it.

use std::iter::{once, successors};

use memssa::Cause;
use memssa::flow::Cycle;
use memssa_ir::{Constant, Inst, Opcode, Value};

use crate::address::object;
use crate::analysis::Blocker;
use crate::assume::Promises;
use crate::expressions::{Expression, Form};
use crate::finding::{Action, Change, Finding, Place, Remedy};
use crate::inquiry::{Case, Inquiry};
use crate::remedies::MAX_BLOCKERS;
use crate::survey::without_indices;

/// How many loops further out a variable may be kept.
const MAX_WIDENINGS: usize = 3;
/// The most calls that anyone would care to write code around.
const MAX_RARE_CALLS: usize = 4;
/// By a profile, a rare call runs at most this often for each run of the access.
const RARE: f64 = 0.5;

/// How to keep an access in a local variable.
pub(crate) struct Plan {
    pub case: Case,
    /// In the words of the function that the loop is written in.
    pub subject: Option<Expression>,
    /// The calls around which memory must be up to date.
    pub rare_calls: Vec<Inst>,
}

impl Inquiry<'_, '_, '_> {
    /// Adds the remedy that fits what the access touches, if the source can spell one.
    pub(crate) fn by_hand(&self, case: &Case, finding: &mut Finding) {
        let Some(mut plan) = self.plan(case.clone(), &finding.place) else { return };
        if self.action(case.inst) == Action::Store {
            plan = self.widen(plan, &finding.place);
        }
        let (case, form) = (&plan.case, plan.subject.as_ref().map_or(&Form::Plain, |it| &it.form));
        let name = plan.subject.as_ref().map_or("the value".into(), Expression::quoted);
        let is_borrowed = self.needs_borrowing(&plan, &finding.place);
        let texts =
            |advice, promise| Some(Remedy { changes: vec![Change::LocalCopy], advice, promise });
        let remedy = match (case.cycle, self.action(case.inst)) {
            _ if *form == Form::Private => None,
            (Some(cycle), Action::Load) if is_borrowed => self.reborrow(cycle, &plan),
            (Some(_), Action::Load) => texts(
                format!("copy {name} into a local variable before the loop{}", self.again(&plan)),
                self.loop_promise(&plan, &format!("changes {name}"), "read"),
            ),
            (Some(cycle), _) if *form == Form::Plain && !is_borrowed => {
                let around = self
                    .calls(&plan)
                    .map(|it| format!("; store it before, and load it after, {it}"));
                let (which, around) = (which_loop(&self.start(cycle)), around.unwrap_or_default());
                texts(
                    format!(
                        "keep {name} in a local variable throughout {which}, and store it on each way out{around}"
                    ),
                    self.loop_promise(
                        &plan,
                        &format!("reads or changes {name}"),
                        "read and written",
                    ),
                )
            }
            (None, _) if *form != Form::Unique => texts(
                format!("keep {name} in a local variable from the earlier access on"),
                format!("nothing between the two changes {name}"),
            ),
            _ => None,
        };
        finding.kept_in = remedy.as_ref().and(case.cycle).map(|it| self.start(it).line_identity());
        finding.remedies.extend(remedy);
    }

    /// The plan for `case`, whose finding is `at`, unless its promise is plainly or probably false.
    fn plan(&self, case: Case, at: &Place) -> Option<Plan> {
        if case.blockers.len() > MAX_BLOCKERS || self.is_guarded_by_null_test(&case) {
            return None;
        }
        let start = case.cycle.map(|cycle| self.start(cycle));
        let owner = start.as_ref().and_then(|it| it.frame()).map(|it| it.subprogram);
        let outer = at.frames.iter().position(|it| Some(it.subprogram) == owner);
        let at = outer.map_or_else(|| at.clone(), |index| at.led_by(index));
        let subject = self.names().subject(at.handle.1, &at);
        let mut plan = Plan { case, subject, rare_calls: Vec::new() };

        let (mut rare, mut frequent) = (Vec::new(), Vec::new());
        let is_borrowed = self.needs_borrowing(&plan, &at);
        for case in once(plan.case.clone()).chain(self.reload_cases(&plan.case)) {
            for blocker in
                case.blockers.iter().take(MAX_BLOCKERS).filter(|it| self.is_opaque_call(it.inst))
            {
                let ends_borrow = is_borrowed && self.borrows_mutably(case.inst, blocker.inst);
                if !ends_borrow && !self.explainer.ours(self.function).confirms(case.inst, blocker)
                {
                    continue;
                }
                let is_suspect = ends_borrow || self.is_likely_to_touch(&plan.case, blocker);
                if self.is_rare(&plan.case, blocker) { &mut rare } else { &mut frequent }
                    .push((blocker.inst, is_suspect));
            }
        }
        rare.sort_unstable();
        rare.dedup_by_key(|call| call.0);
        if rare.len() > MAX_RARE_CALLS {
            frequent.append(&mut rare);
        }
        plan.rare_calls = rare.into_iter().map(|call| call.0).collect();
        let is_plausible = !frequent.iter().any(|call| call.1)
            && self.could_be_promised(&plan.case, &plan.rare_calls)
            && !plan.case.blockers.iter().any(|it| self.indexes_same_array(&plan, it, &at));
        is_plausible.then_some(plan)
    }

    /// The plan for the outermost loop that goes on using the variable.
    fn widen(&self, plan: Plan, at: &Place) -> Plan {
        let (cycles, store) = (self.loops.flow.cycles(), plan.case.inst);
        let Some(inner) = plan.case.cycle else { return plan };
        let line = |cycle| self.start(cycle).frame().map(|it| (it.subprogram, it.line));
        let uses_it = |&cycle: &Cycle| {
            let accesses = [Action::Load, Action::Store].map(|it| self.access_in(cycle, store, it));
            // Threaded jumps can turn a nest inside out.
            let is_inverted = line(cycle)
                .zip(line(inner))
                .is_some_and(|(outer, inner)| outer.0 == inner.0 && outer.1 > inner.1);
            !is_inverted
                && self.is_invariant_in(cycle, store)
                && accesses.into_iter().flatten().any(|it| self.loops.around(it) == Some(cycle))
        };
        let outer = successors(cycles.parent(inner), |&it| cycles.parent(it)).take(MAX_WIDENINGS);
        let plans =
            outer.take_while(uses_it).map_while(|it| self.plan(self.case_in(it, store), at));
        plans
            .take_while(|wider| wider.rare_calls.len() == plan.rare_calls.len())
            .last()
            .unwrap_or(plan)
    }

    /// Whether the call `blocker` runs much less often than the access, or at least may.
    fn is_rare(&self, case: &Case, blocker: &Blocker) -> bool {
        let share = |inst| Some(self.shares()?.of(self.function, inst).fraction());
        let measured = share(case.inst).zip(share(blocker.inst)).filter(|it| it.0 > 0.0);
        case.cycle.is_some_and(|cycle| {
            let is_behind_branch = self.loops.may_skip(cycle, blocker.inst);
            let is_apart = || {
                !self.loops.dominates(blocker.inst, case.inst)
                    && self.function[blocker.inst].block() != self.function[case.inst].block()
            };
            is_behind_branch
                && self.barrier(case.inst, blocker).is_none()
                && measured.map_or_else(is_apart, |(own, call)| call <= RARE * own)
        })
    }

    /// Whether nobody should promise that a call leaves the bytes alone. That is so for an address
    /// that is itself loaded, and for a changing value that the callee is given or may know about.
    fn is_likely_to_touch(&self, case: &Case, call: &Blocker) -> bool {
        let module = self.host.module();
        let callee = self.function.call(call.inst).and_then(|it| it.direct_callee(module));
        let is_stranger = callee.is_some_and(|it| !module.has_body(it))
            && !matches!(call.cause, Cause::SameBase(_) | Cause::Escaped(..));
        (!case.reloads.is_empty() || self.action(case.inst) == Action::Store && !is_stranger)
            && !self.explainer.keeps_to_other_fields(self.function, call.inst, case.inst)
    }

    /// Whether `blocker` picks an element of the array that the access has one element of. A load
    /// at a variable index is left to the author, who may know that the indices differ.
    fn indexes_same_array(&self, plan: &Plan, blocker: &Blocker, at: &Place) -> bool {
        let inst = plan.case.inst;
        let is_fixed =
            || self.address(inst).is_some_and(|it| it.base == object(&self.host, it.base));
        let names_differ = || {
            let names = plan.subject.as_ref().zip(self.names().subject(blocker.inst, at));
            names.is_some_and(|(own, other)| {
                without_indices(&own.text) != without_indices(&other.text)
            })
        };
        matches!(blocker.cause, Cause::SameBase(_))
            && !self.is_opaque_call(blocker.inst)
            && (self.action(inst) == Action::Store || is_fixed())
            && !names_differ()
    }

    /// Whether the loop tests the pointer for null, so that it is plainly not always valid.
    fn is_guarded_by_null_test(&self, case: &Case) -> bool {
        let (function, module) = (self.function, self.host.module());
        let pointer = function.address(case.inst).map(|it| object(&self.host, it));
        let is_null = |&value: &Value| module.constant(value) == Some(Constant::Null);
        let tests = pointer.filter(|it| it.is_local()).into_iter().flat_map(|it| function.uses(it));
        let mut tests = tests.map(|it| it.user).filter(|&it| function[it].opcode() == Opcode::ICmp);
        case.cycle.is_some()
            && self.unsafe_motion(case).is_some()
            && tests.any(|test| function.operands(test).iter().any(is_null))
    }

    /// The rare calls, as part of a sentence.
    fn calls(&self, plan: &Plan) -> Option<String> {
        let name = |&call: &Inst| {
            let callee =
                self.function.call(call).and_then(|it| it.direct_callee(self.host.module()));
            let line = self.place(call).frame().map(|it| format!(" at line {}", it.line));
            let unknown = || format!("the call through a pointer{}", line.unwrap_or_default());
            callee.map_or_else(unknown, |it| {
                format!("each call of `{}`", self.explainer.short_name(it))
            })
        };
        let mut names: Vec<_> = plan.rare_calls.iter().map(name).collect();
        names.sort_unstable();
        names.dedup();
        (!names.is_empty()).then(|| names.join(" and "))
    }

    /// The end of the advice for a load.
    pub(crate) fn again(&self, plan: &Plan) -> String {
        self.calls(plan).map(|calls| format!(", and again after {calls}")).unwrap_or_default()
    }

    fn loop_promise(
        &self,
        Plan { case, rare_calls, .. }: &Plan,
        touches: &str,
        used: &str,
    ) -> String {
        let is_alone = self.action(case.inst) == Action::Load && rare_calls.is_empty();
        let other = if is_alone { "" } else { " else" };
        let address = if case.reloads.is_empty() { "" } else { " or its address" };
        let early = self.speculation_barrier(case, &Promises::default());
        let early = early
            .map(|_| format!(", and it may be {used} even if the loop would not have come to it"));
        format!("nothing{other} in the loop {touches}{address}{}", early.unwrap_or_default())
    }
}

fn which_loop(start: &Place) -> String {
    start.frame().map_or("the loop".into(), |it| {
        format!("the loop in `{}` at line {}", it.function, it.line)
    })
}
