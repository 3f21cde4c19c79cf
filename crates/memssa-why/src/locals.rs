//! Remedies that hoist or promote an access in the source, by means of a local variable.

use std::collections::BTreeSet;

use memssa::flow::Cycle;
use memssa_ir::Inst;

use crate::assume::Promises;
use crate::expressions::{Expression, Form};
use crate::finding::{Action, Change, Finding, Remedy};
use crate::inquiry::{Case, Inquiry};
use crate::plans::Plan;

/// How many accesses of one expression are searched for the functions that they were written in.
const MAX_INLINED_USERS: usize = 64;

impl Inquiry<'_, '_, '_> {
    /// Adds the remedy that fits what the access touches, if the source can spell one.
    pub(crate) fn add_local_copy(&self, case: &Case, finding: &mut Finding) {
        let Some(mut plan) = self.plan(case.clone(), &finding.place) else { return };
        let is_store = self.action(case.inst) == Action::Store;
        if is_store {
            plan = self.widen(plan, &finding.place);
        }
        let form = plan.subject.as_ref().map_or(&Form::Plain, |it| &it.form);
        let name = plan.subject.as_ref().map_or("the value".into(), Expression::quoted);
        let is_borrowed = self.needs_borrowing(&plan, &finding.place);
        let remedy = match (plan.case.cycle, form) {
            (_, Form::Private) | (None, Form::Unique) => None,
            (None, _) => Some(local_copy(
                format!("keep {name} in a local variable from the earlier access on"),
                format!("nothing between the two changes {name}"),
            )),
            (Some(cycle), Form::Of { container, is_copy: true, .. }) => {
                let remedy = if is_store { Self::promotion } else { Self::hoisting };
                Some(remedy(self, cycle, &plan, &format!("`{container}`")))
            }
            (Some(cycle), _) if !is_store && is_borrowed => self.reborrow(cycle, &plan),
            (Some(cycle), _) if !is_store => Some(self.hoisting(cycle, &plan, &name)),
            (Some(cycle), Form::Plain) if !is_borrowed => Some(self.promotion(cycle, &plan, &name)),
            _ => None,
        };
        let cycle = remedy.as_ref().and(plan.case.cycle);
        finding.kept_in = cycle.map(|it| self.start(it).line_identity());
        finding.remedies.extend(remedy);
    }

    fn hoisting(&self, cycle: Cycle, plan: &Plan, name: &str) -> Remedy {
        local_copy(
            format!("copy {name} into a local variable {}", self.when(cycle, plan)),
            self.loop_promise(plan, &format!("changes {name}"), "read"),
        )
    }

    fn promotion(&self, cycle: Cycle, plan: &Plan, name: &str) -> Remedy {
        let which = self.start(cycle).frame().map_or("the loop".into(), |it| {
            format!("the loop in `{}` at line {}", it.function, it.line)
        });
        let around =
            self.calls(plan).map(|it| format!("; store it before, and load it after, {it}"));
        let rest = around.unwrap_or_default() + &self.inlined_users(cycle, plan);
        local_copy(
            format!(
                "keep {name} in a local variable throughout {which}, and store it on each way out{rest}"
            ),
            self.loop_promise(plan, &format!("reads or changes {name}"), "read and written"),
        )
    }

    /// Where the variable is loaded. A `goto` or a `case` may lead into the middle of a loop.
    pub(crate) fn when(&self, cycle: Cycle, plan: &Plan) -> String {
        let has_one_entry = self.loops.has_one_entry(cycle);
        let first = if has_one_entry { "before the loop" } else { "on each way into the loop" };
        self.calls(plan).map_or(first.into(), |calls| format!("{first}, and again after {calls}"))
    }

    /// The rare calls, as part of a sentence. One inside a library goes by what the user called.
    fn calls(&self, plan: &Plan) -> Option<String> {
        let name = |&call: &Inst| {
            let (place, module) = (self.place(call), self.host.module());
            let callee = || self.function.call(call)?.direct_callee(module);
            let name = place.library_call().map(|it| it.function.clone());
            let line = place.frame().map(|it| format!(" at line {}", it.line)).unwrap_or_default();
            name.or_else(|| Some(self.explainer.short_name(callee()?)))
                .map_or_else(|| format!("the function pointer{line}"), |it| format!("`{it}`"))
        };
        Some(format!("each call of {}", listed(plan.rare_calls.iter().map(name).collect())?))
    }

    /// A clause about the user's functions that were inlined into the loop and have such an access.
    pub(crate) fn inlined_users(&self, cycle: Cycle, plan: &Plan) -> String {
        let (start, own) = (self.start(cycle), plan.case.inst);
        let inlined = |&inst: &Inst| {
            let place = self.place(inst);
            let frame = place.frame()?;
            let is_inside = start.frames.iter().all(|it| it.subprogram != frame.subprogram);
            // A function that is given a reference to just this value can stay as it is.
            let is_field =
                || self.names().subject(inst, &place).is_none_or(|it| !it.text.starts_with('*'));
            (is_inside && !start.frames.is_empty() && is_field())
                .then(|| format!("`{}`", frame.function))
        };
        let others = self.at_same_address(own).iter().take(MAX_INLINED_USERS);
        let all = others.filter(|&&it| self.loops.contains(cycle, it)).chain([&own]);
        let names = listed(all.filter_map(inlined).collect());
        names.map(|it| format!("; {it} must then use the variable too")).unwrap_or_default()
    }

    fn loop_promise(&self, plan: &Plan, touches: &str, used: &str) -> String {
        let Plan { case, rare_calls, .. } = plan;
        let is_alone = self.action(case.inst) == Action::Load && rare_calls.is_empty();
        let other = if is_alone { "" } else { " else" };
        let address = if case.reloads.is_empty() { "" } else { " or its address" };
        let early = self.speculation_barrier(case, &Promises::default());
        let early = early
            .map(|_| format!(", and it may be {used} even if the loop would not have reached it"));
        format!("nothing{other} in the loop {touches}{address}{}", early.unwrap_or_default())
    }
}

fn local_copy(advice: String, promise: String) -> Remedy {
    Remedy { changes: vec![Change::LocalCopy], advice, promise }
}

/// `a, b and c`, unless there are none.
fn listed(mut items: BTreeSet<String>) -> Option<String> {
    let last = items.pop_last()?;
    let others = Vec::from_iter(items).join(", ");
    Some(if others.is_empty() { last } else { format!("{others} and {last}") })
}
