//! Changes to the source that would remove an access.
//!
//! A promise is offered only if the function, described as though it had been made, has nothing
//! left in the way by LLVM's rules, and the motion is safe.

use hashbrown::HashSet;
use memssa::Cause;
use memssa::flow::Cycle;
use memssa_ir::{Arg, Global, Inst, Name, Opcode, Value};

use crate::address::object;
use crate::analysis::Blocker;
use crate::assume::Promises;
use crate::callees::Evidence;
use crate::finding::{Action, Change, Finding, Remedy};
use crate::inquiry::{Case, Inquiry};

/// Nobody can check a promise about more places in the source than this.
const MAX_PLACES: usize = 32;
/// The most blocking instructions. Unrolling and macros make many of them from one place.
pub(crate) const MAX_BLOCKERS: usize = 512;
/// Nobody wants to change more declarations than this for one access.
const MAX_CHANGES: usize = 3;
/// How the names of intrinsics and of C++'s `operator new` start. Nobody can declare them pure.
const NEVER_PURE: [&[u8]; 3] = [b"llvm.", b"_Znw", b"_Zna"];

impl Inquiry<'_, '_, '_> {
    /// Gives `finding` the remedies for `case`.
    pub(crate) fn remedy(&self, case: &Case, finding: &mut Finding) {
        if case.cycle.is_none() && case.earlier.is_none() {
            return;
        }
        let by_our_passes = self.is_clear_by_our_rules(case).then(|| self.by_our_passes(case.inst));
        if let Some(case) = self.in_source(case) {
            self.change_source(&case, finding);
        }
        finding.remedies.extend(by_our_passes.flatten());
    }

    /// What a change to the source must achieve for `case`. It applies to the whole of the source's
    /// loop, and a load of what that loop stores goes when the store does.
    fn in_source(&self, case: &Case) -> Option<Case> {
        let Some(cycle) = case.cycle.map(|it| self.loops.whole(it)) else {
            return Some(case.clone());
        };
        let inst = self.store_in(cycle, case.inst).unwrap_or(case.inst);
        self.is_invariant_in(cycle, case.inst).then(|| self.case_in(cycle, inst))
    }

    fn change_source(&self, case: &Case, finding: &mut Finding) {
        let is_plausible = self.could_be_promised(case, &[]);
        if is_plausible {
            finding.remedies = self.promises(case).iter().map(|it| self.promise(it)).collect();
        }
        if !self.loads_vtable(case.inst) {
            self.add_local_copy(case, finding);
        } else if is_plausible {
            finding.remedies.extend(self.devirtualisations(case, &finding.place));
        }
    }

    /// Whether it may be true that nothing in the way touches the bytes or changes their address,
    /// apart from the `excused` calls.
    pub(crate) fn could_be_promised(&self, case: &Case, excused: &[Inst]) -> bool {
        let is_clear = |case: &Case| {
            let mut blockers = case.blockers.iter().filter(|it| !excused.contains(&it.inst));
            let line = |it: &Blocker| self.place(it.inst).line_identity();
            let lines = || blockers.clone().map(line).collect::<HashSet<_>>().len();
            case.blockers.len() <= MAX_BLOCKERS
                && (case.blockers.len() <= MAX_PLACES || lines() <= MAX_PLACES)
                && !blockers.any(|blocker| self.is_real_conflict(case.inst, blocker))
                && !self.is_only_exit_test(case)
        };
        is_clear(case) && self.reload_cases(case).all(|it| is_clear(&it))
    }

    /// The cases of the loads that the address of `case` comes from.
    pub(crate) fn reload_cases(&self, case: &Case) -> impl Iterator<Item = Case> {
        case.reloads.iter().filter_map(|&load| Some(self.case_in(case.cycle?, load)))
    }

    /// Whether `blocker` is known to touch the bytes of `inst`, or is a barrier that the author wrote.
    pub(crate) fn is_real_conflict(&self, inst: Inst, blocker: &Blocker) -> bool {
        let base = |inst| self.function.address(inst).map(|it| object(&self.host, it));
        // A pointer that may be a copy of ours is likely to be meant as one.
        let is_copy = matches!(blocker.cause, Cause::SameBase(_) | Cause::EarlierIteration(_))
            && !self.is_opaque_call(blocker.inst)
            && base(blocker.inst) != base(inst);
        is_copy
            || self.overlap(inst, blocker.inst)
            || self.barrier(inst, blocker).is_some()
            || self.call_path(inst, blocker).is_some_and(|it| it.evidence == Evidence::Certain)
    }

    /// The smallest sets of promises that let LLVM remove the access.
    fn promises(&self, case: &Case) -> Vec<Promises> {
        let mut confirmed: Vec<Promises> = Vec::new();
        if case.blockers.is_empty() || !case.reloads.is_empty() {
            return confirmed;
        }
        let exit_test = case.cycle.and_then(|cycle| Some((cycle, self.only_exit_test(cycle)?)));
        for promises in self.proposals(case) {
            let can_end =
                |(cycle, load)| !self.assuming(&promises).writes_in(cycle, load).is_empty();
            if !confirmed.iter().any(|less| promises.include(less))
                && self.confirm(case, &promises)
                && exit_test.is_none_or(can_end)
            {
                confirmed.push(promises);
            }
        }
        confirmed
    }

    fn is_only_exit_test(&self, case: &Case) -> bool {
        let cycle = case.cycle.filter(|_| self.action(case.inst) == Action::Load);
        let test = cycle.and_then(|cycle| self.only_exit_test(cycle));
        test.is_some_and(|load| self.is_same_access(case.inst, load))
    }

    /// The load whose value must change for `cycle` to end. No true promise rules that change out.
    ///
    /// ```c
    /// while (list->size) drop(list->items[0]);
    /// ```
    fn only_exit_test(&self, cycle: Cycle) -> Option<Inst> {
        *self
            .exit_tests
            .borrow_mut()
            .entry(cycle)
            .or_insert_with(|| self.find_only_exit_test(cycle))
    }

    fn find_only_exit_test(&self, cycle: Cycle) -> Option<Inst> {
        let function = self.function;
        let (mut pending, mut seen): (Vec<_>, _) =
            (self.loops.exit_conditions(cycle).collect(), HashSet::new());
        let mut tested = None;
        while let Some(value) = pending.pop() {
            let inside =
                value.as_inst().filter(|&it| self.loops.contains(cycle, it) && seen.insert(it));
            let Some(inst) = inside else { continue };
            match function[inst].opcode() {
                Opcode::Load if self.is_same_access(*tested.get_or_insert(inst), inst) => {
                    pending.extend(function.address(inst));
                }
                Opcode::Load | Opcode::Call => return None,
                _ if self.host.is_speculatable(inst) => pending.extend(function.operands(inst)),
                _ => return None,
            }
        }
        tested
    }

    /// The sets of promises that are worth trying, smallest first.
    fn proposals(&self, case: &Case) -> Vec<Promises> {
        let parameter = |value: Value| Some(object(&self.host, value).as_arg()?.index() as u32);
        let own = self.function.address(case.inst).and_then(parameter);
        let theirs = case.blockers.iter().filter_map(|blocker| match blocker.cause {
            Cause::Unrelated(_, theirs) => parameter(self.host.ir_value(theirs?)),
            _ => None,
        });
        let theirs = distinct(theirs);
        let pure = distinct(case.blockers.iter().filter_map(|it| self.could_be_pure(it.inst)));
        let exclusives = [Vec::new(), own.into_iter().collect(), theirs];
        let all = [Vec::new(), pure].into_iter().flat_map(|pure| {
            exclusives.clone().map(|exclusive| Promises { exclusive, pure: pure.clone() })
        });
        all.filter(|it| (1..=MAX_CHANGES).contains(&(it.exclusive.len() + it.pure.len()))).collect()
    }

    fn confirm(&self, case: &Case, promises: &Promises) -> bool {
        let analysis = self.assuming(promises);
        !case.blockers.iter().any(|blocker| analysis.confirms(case.inst, blocker))
            && self.speculation_barrier(case, promises).is_none()
    }

    /// The callee of `inst`, unless it is plainly called for its effects.
    fn could_be_pure(&self, inst: Inst) -> Option<Global> {
        let module = self.host.module();
        let callee = self.function.call(inst)?.direct_callee(module)?;
        let is_foreign = !module.has_body(callee)
            && self.host.library_function(inst).is_none()
            && !NEVER_PURE.iter().any(|prefix| module[callee].name.bytes().starts_with(prefix));
        (is_foreign && !self.is_rust() && self.function.uses(inst.into()).next().is_some())
            .then_some(callee)
    }

    pub(crate) fn parameter_name(&self, parameter: Arg) -> String {
        match (
            self.names().parameter(parameter.into()),
            self.function.name(self.host.module(), parameter.into()),
        ) {
            (Some(name), _) => format!("`{name}`"),
            (_, Some(Name::Text(name))) => format!("`{}`", String::from_utf8_lossy(&name)),
            _ => format!("parameter {}", parameter.index() + 1),
        }
    }

    fn promise(&self, promises: &Promises) -> Remedy {
        let owner = self.explainer.short_name(self.function.global());
        let exclusive = promises.exclusive.iter().map(|&parameter| {
            let name = self.parameter_name(Arg::new(parameter as usize));
            let promise = format!(
                "while `{owner}` runs, whatever is reached through {name} and written is reached in no other way"
            );
            let (change, advice) = if self.is_rust() {
                let advice = format!("let `{owner}` take {name} as `&mut T`");
                (Change::ExclusiveReference { parameter }, advice)
            } else if name == "`this`" {
                let advice = format!("add `__restrict` after the parameters of `{owner}`, where `const` would stand");
                (Change::Restrict { parameter }, advice)
            } else if self.names().is_passed_by_value(Arg::new(parameter as usize).into()) {
                let advice = format!("let `{owner}` take {name} as a `__restrict` reference");
                (Change::Restrict { parameter }, advice)
            } else {
                let advice = format!("add `__restrict` to {name} in the definition of `{owner}`");
                (Change::Restrict { parameter }, advice)
            };
            (change, advice, promise)
        });
        let pure = promises.pure.iter().map(|&callee| {
            let function = self.explainer.short_name(callee).to_string();
            let advice = format!("declare `{function}` with `__attribute__((pure))`");
            let promise = format!("`{function}` writes nothing and always returns");
            (Change::Pure { function }, advice, promise)
        });
        let (changes, advice, promise): (_, Vec<_>, Vec<_>) = exclusive.chain(pure).collect();
        Remedy { changes, advice: advice.join(", and "), promise: promise.join(", and ") }
    }
}

impl Promises {
    fn include(&self, other: &Self) -> bool {
        other.exclusive.iter().all(|it| self.exclusive.contains(it))
            && other.pure.iter().all(|it| self.pure.contains(it))
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
