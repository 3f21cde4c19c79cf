//! Changes to the source that would remove an access.
//!
//! A promise is offered only if the function, described as though it had been made, has nothing
//! left in the way by LLVM's rules, and the motion is safe. A local copy does the compiler's work
//! by hand, so it is offered if the motion is safe and nothing is known to touch the bytes.

use hashbrown::HashSet;
use memssa::Cause;
use memssa::flow::Cycle;
use memssa_ir::{Arg, Global, Inst, Name, Opcode, Value};

use crate::address::{Address, object};
use crate::analysis::Blocker;
use crate::assume::Promises;
use crate::callees::Evidence;
use crate::finding::{Action, Change, Place, Remedy};
use crate::inquiry::{Case, Inquiry, quoted};

/// Nobody can check a promise about more instructions than this.
const MAX_BLOCKERS: usize = 32;
/// Nor wants to change more declarations than this for one access.
const MAX_CHANGES: usize = 3;
/// How the names of intrinsics and of C++'s `operator new` start. Nobody can declare them pure.
const NEVER_PURE: [&[u8]; 3] = [b"llvm.", b"_Znw", b"_Zna"];

impl Inquiry<'_, '_, '_> {
    pub(crate) fn remedies(&self, case: &Case, at: &Place, subject: Option<&str>) -> Vec<Remedy> {
        // A load of what its loop stores goes when that store does.
        let same = case.blockers.iter().find(|it| self.is_same_access(case.inst, it.inst));
        let of_store = case.cycle.zip(same).map(|(cycle, same)| self.case_in(cycle, same.inst));
        let case = of_store.as_ref().unwrap_or(case);
        let has_goal = case.cycle.is_some() || case.earlier.is_some();
        if !has_goal || case.blockers.is_empty() || case.blockers.len() > MAX_BLOCKERS {
            return Vec::new();
        }
        let base = |inst| self.function.address(inst).map(|it| object(&self.host, it));
        let is_settled = |blocker: &Blocker| {
            // A pointer that may be a copy of ours is likely to be meant as one.
            let is_copy = matches!(blocker.cause, Cause::SameBase(_) | Cause::EarlierIteration(_))
                && !self.is_opaque_call(blocker.inst)
                && base(blocker.inst) != base(case.inst);
            is_copy
                || self.overlap(case.inst, blocker.inst)
                || self.barrier(case.inst, blocker).is_some()
                || self.trail(case.inst, blocker).is_some_and(|it| it.evidence == Evidence::Certain)
        };
        let exit_test = case.cycle.and_then(|cycle| Some((cycle, self.only_exit_test(cycle)?)));
        let is_exit_test = exit_test.is_some_and(|(_, load)| self.is_same_access(case.inst, load));
        if case.blockers.iter().any(is_settled) || is_exit_test {
            return Vec::new();
        }
        let mut confirmed: Vec<Promises> = Vec::new();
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
        let promised = confirmed.iter().map(|promises| self.promise(promises));
        promised.chain(self.local_copy(case, at, subject)).collect()
    }

    /// The load whose value must change for `cycle` to end. No true promise rules that change out.
    ///
    /// ```c
    /// while (list->size) drop(list->items[0]);
    /// ```
    fn only_exit_test(&self, cycle: Cycle) -> Option<Inst> {
        let function = self.function;
        let ends = self.loops.blocks(cycle).filter_map(|block| function.terminator(block));
        let leaves = |&end: &Inst| {
            let mut firsts =
                function.successors(function[end].block()).filter_map(|it| function.first_inst(it));
            function.call(end).is_none() && firsts.any(|first| !self.loops.contains(cycle, first))
        };
        let conditions = ends.filter(leaves).filter_map(|end| function.operands(end).first());
        let (mut pending, mut seen): (Vec<_>, _) = (conditions.copied().collect(), HashSet::new());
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

    /// Whether `load` gets the table in which a call looks up a method of the same object.
    fn loads_vtable(&self, load: Inst) -> bool {
        let function = self.function;
        let users = |value: Inst| function.uses(value.into()).map(|it| it.user);
        let slots = users(load).filter(|&it| function[it].opcode() == Opcode::GetElementPtr);
        let methods =
            slots.chain([load]).flat_map(users).filter(|&it| function[it].opcode() == Opcode::Load);
        let is_virtual = |method: Inst| {
            users(method).filter_map(|it| function.call(it)).any(|call| {
                call.callee() == method.into()
                    && call.args().iter().any(|&it| Some(it) == function.address(load))
            })
        };
        let is_cpp = self.host.module()[function.global()].name.bytes().starts_with(b"_Z");
        is_cpp && !self.is_rust() && methods.into_iter().any(is_virtual)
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

    fn local_copy(&self, case: &Case, at: &Place, subject: Option<&str>) -> Option<Remedy> {
        let is_safe = self.speculation_barrier(case, &Promises::default()).is_none();
        let name = quoted(subject, "the value");
        let (change, advice, promise) = match (case.cycle, self.action(case.inst)) {
            (Some(_), Action::Load) if is_in_vector(at) && (is_safe || self.is_in_live_object(case)) => (
                Change::Reborrow,
                "reborrow the vector as a slice before the loop, as in `let items = &mut vector[..]`".into(),
                "the loop does not resize or replace the vector, which the borrow checker will verify".into(),
            ),
                        _ if !is_safe || self.loads_vtable(case.inst) => return None,
            (Some(_), Action::Load) => (
                Change::LocalCopy,
                format!("copy {name} into a local variable before the loop"),
                format!("nothing in the loop changes {name}"),
            ),
            (Some(_), _) => (
                Change::LocalCopy,
                format!("keep {name} in a local variable, and store it after the loop"),
                format!("nothing else in the loop reads or changes {name}"),
            ),
            (None, _) => (
                Change::LocalCopy,
                format!("keep {name} in a local variable from the earlier access on"),
                format!("nothing between the two changes {name}"),
            ),
        };
        Some(Remedy { changes: vec![change], advice, promise })
    }

    /// Whether a neighbouring field is certain to be read. A vector is valid as a whole.
    fn is_in_live_object(&self, case: &Case) -> bool {
        const VECTOR_BYTES: u64 = 24;
        let (Some(cycle), Some(own)) = (case.cycle, self.address(case.inst)) else {
            return false;
        };
        let is_neighbour =
            |it: Address| it.base == own.base && it.offset.abs_diff(own.offset) < VECTOR_BYTES;
        let mut body = self.loops.blocks(cycle).flat_map(|block| self.function.insts(block));
        body.any(|other| {
            self.address(other).is_some_and(is_neighbour)
                && self.skipping_branch(cycle, other).is_none()
        })
    }
}

impl Promises {
    fn include(&self, other: &Self) -> bool {
        other.exclusive.iter().all(|it| self.exclusive.contains(it))
            && other.pure.iter().all(|it| self.pure.contains(it))
    }
}

/// Whether the access is Rust's `Vec` looking at its own pointer or length in order to be a slice.
fn is_in_vector(place: &Place) -> bool {
    place.frames[..place.lead].last().is_some_and(|frame| {
        let mut words = frame.function.split(|it: char| !it.is_alphanumeric() && it != '_');
        frame.file.path.ends_with("alloc/src/vec/mod.rs")
            && words.any(|it| matches!(it, "index" | "index_mut" | "deref" | "deref_mut" | "len"))
    })
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
