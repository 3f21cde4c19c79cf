//! Whether an access could be kept in a local variable, in which loop, and around which calls.
//!
//! A branch does not rule a plan out, because the author may know that the address is valid. A call
//! that seldom runs needs no promise: the variable is stored before it and loaded again after it.

use std::iter::{once, successors};

use memssa::Cause;
use memssa::flow::Cycle;
use memssa_ir::{Constant, Inst, Opcode, Value};

use crate::address::object;
use crate::analysis::Blocker;
use crate::expressions::Expression;
use crate::finding::{Action, Place};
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
    /// The plan for `case`, whose finding is `at`, unless its promise is probably false or
    /// it is likely to cost more than it saves.
    pub(crate) fn plan(&self, case: Case, at: &Place) -> Option<Plan> {
        if case.blockers.len() > MAX_BLOCKERS
            || self.is_guarded_by_null_test(&case)
            || self.has_costlier_inner_loops(&case)
        {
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
                if !ends_borrow && !self.may_touch(&plan.case, case.inst, blocker) {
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
            && !plan.case.blockers.iter().any(|it| self.indexes_same_array(&plan, it, &at))
            && !self.is_assigned_by_name(&plan, &at);
        is_plausible.then_some(plan)
    }

    /// The plan for the outermost loop that goes on using the variable.
    pub(crate) fn widen(&self, plan: Plan, at: &Place) -> Plan {
        let (cycles, store) = (self.loops.flow.cycles(), plan.case.inst);
        let Some(inner) = plan.case.cycle else { return plan };
        let uses_it = |&cycle: &Cycle| {
            let accesses = [Action::Load, Action::Store].map(|it| self.access_in(cycle, store, it));
            self.is_invariant_in(cycle, store)
                && accesses.into_iter().flatten().any(|it| self.loops.around(it) == Some(cycle))
        };
        let parent = |&cycle: &Cycle| cycles.parent(cycle).map(|it| self.loops.whole(it));
        let outer = successors(parent(&inner), parent).take(MAX_WIDENINGS);
        let plans =
            outer.take_while(uses_it).map_while(|it| self.plan(self.case_in(it, store), at));
        plans
            .take_while(|wider| wider.rare_calls.len() == plan.rare_calls.len())
            .last()
            .unwrap_or(plan)
    }

    /// Whether `call` may touch the bytes of `inst`, which `case` is or gets its address from.
    /// In Rust, a call changes a field only if it borrows it mutably, or if it is a cell.
    fn may_touch(&self, case: &Case, inst: Inst, call: &Blocker) -> bool {
        let is_field_read = self.action(case.inst) == Action::Load && case.reloads.is_empty();
        let is_ruled_out =
            || !self.borrows_mutably(inst, call.inst) && !self.is_real_conflict(inst, call);
        self.explainer.ours(self.function).confirms(inst, call)
            && !(self.is_rust() && is_field_read && is_ruled_out())
    }

    /// Whether the call `blocker` runs much less often than the access, or at least may.
    fn is_rare(&self, case: &Case, blocker: &Blocker) -> bool {
        let share = |inst| Some(self.shares()?.of(self.function, inst).fraction());
        // A profile cannot tell the parts of one line apart, such as those of a macro.
        let line = |inst| self.place(inst).frames.first().map(|it| (it.subprogram, it.line));
        let measured = share(case.inst).zip(share(blocker.inst));
        let measured = measured.filter(|it| it.0 > 0.0 && line(case.inst) != line(blocker.inst));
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

    /// Whether a promise that `call` leaves the bytes alone is probably false. It is if the address
    /// is loaded in the loop, or if the loop stores a value that the callee can reach.
    fn is_likely_to_touch(&self, case: &Case, call: &Blocker) -> bool {
        let module = self.host.module();
        let callee = self.function.call(call.inst).and_then(|it| it.direct_callee(module));
        let is_unrelated = callee.is_some_and(|it| !module.has_body(it))
            && !matches!(call.cause, Cause::SameBase(_) | Cause::Escaped(..));
        (!case.reloads.is_empty() || self.action(case.inst) == Action::Store && !is_unrelated)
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

    /// Whether the profile has most of the loop's cost in inner loops that the access is not in.
    /// The variable would take a register from those.
    fn has_costlier_inner_loops(&self, case: &Case) -> bool {
        let Some((shares, cycle)) = self.shares().zip(case.cycle) else { return false };
        let inner = self.loops.around(case.inst).filter(|&it| it != cycle);
        let busy = shares.of_body(cycle) + inner.map(|it| shares.of_loop(it)).unwrap_or_default();
        busy < shares.of_loop(cycle) / 2
    }

    /// Whether a store in the way of a load is spelled as the load is, though the IR hides that.
    fn is_assigned_by_name(&self, plan: &Plan, at: &Place) -> bool {
        let stores = plan.case.blockers.iter().filter(|it| self.action(it.inst) == Action::Store);
        let mut names = stores.filter_map(|it| self.names().subject(it.inst, at));
        let own = plan.subject.as_ref().filter(|_| self.action(plan.case.inst) == Action::Load);
        own.is_some_and(|own| names.any(|it| it.text == own.text))
    }

    /// Whether the pointer is plainly not always valid: the function tests it for null, and does
    /// not use it on every way to the loop.
    fn is_guarded_by_null_test(&self, case: &Case) -> bool {
        let (function, module) = (self.function, self.host.module());
        let pointer = function.address(case.inst).map(|it| object(&self.host, it));
        let Some((pointer, cycle)) = pointer.filter(|it| it.is_local()).zip(case.cycle) else {
            return false;
        };
        let users = |value: Value| function.uses(value).map(|it| it.user);
        let is_null = |&value: &Value| module.constant(value) == Some(Constant::Null);
        let is_test = |user: Inst| {
            function[user].opcode() == Opcode::ICmp && function.operands(user).iter().any(is_null)
        };
        let is_earlier_access = |user: Inst| {
            self.address(user).is_some_and(|it| it.base == pointer)
                && !self.loops.contains(cycle, user)
                && self.loops.dominates(user, case.inst)
        };
        let fields = users(pointer).filter(|&it| function[it].opcode() == Opcode::GetElementPtr);
        self.unsafe_motion(case).is_some()
            && users(pointer).any(is_test)
            && !fields.flat_map(|it| users(it.into())).chain(users(pointer)).any(is_earlier_access)
    }
}
