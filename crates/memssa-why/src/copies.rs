//! Why a copy from or to a local variable stays.
//!
//! LLVM removes one in two ways. A variable that one call fills, and that is then only copied, is
//! replaced by the destination. A variable that is a copy, and is only read, is replaced by the source.

use memssa::Mode;
use memssa_ir::{Captures, FnFlags, Inst, Opcode, ParamAttrs, ParamFlags, Value};

use crate::address::{Address, object};
use crate::assume::Promises;
use crate::callees::is_marker;
use crate::expressions::{Expression, Form};
use crate::finding::{Action, Change, Finding, Obstacle, Place, Reason, Remedy};
use crate::inquiry::Inquiry;

/// A smaller copy takes only a few vector moves, so a survey leaves it out.
pub(crate) const MIN_LARGE_BYTES: u64 = 128;
/// The most uses of a variable that are followed.
const MAX_USES: usize = 256;

/// An instruction in the way, the reason, and the words that follow the instruction's name.
type Conflict = (Inst, Reason, String);

/// One side of a copy.
struct Side {
    pointer: Value,
    object: Value,
    expression: Option<Expression>,
    name: String,
}

impl Inquiry<'_, '_, '_> {
    pub(crate) fn copied_bytes(&self, inst: Inst) -> Option<u64> {
        let call = self.function.call(inst).filter(|_| self.action(inst) == Action::Copy)?;
        self.host.module().as_uint(*call.args().get(2)?)
    }

    /// Whether one side of `copy` is the whole of a local variable, and the other is no constant.
    pub(crate) fn is_local_copy(&self, copy: Inst) -> bool {
        let &[to, from, ..] = self.function.operands(copy) else { return false };
        let flag = self.function.operands(copy).get(3);
        let is_volatile = flag.is_some_and(|&it| self.host.module().as_uint(it) == Some(1));
        !is_volatile
            && from.is_local()
            && (self.is_whole_variable(copy, to) || self.is_whole_variable(copy, from))
    }

    pub(crate) fn is_large_local_copy(&self, copy: Inst) -> bool {
        self.copied_bytes(copy).is_some_and(|it| it >= MIN_LARGE_BYTES) && self.is_local_copy(copy)
    }

    fn is_whole_variable(&self, copy: Inst, pointer: Value) -> bool {
        let slot = pointer.as_inst().filter(|&it| self.function[it].opcode() == Opcode::Alloca);
        let size = slot
            .and_then(|it| self.host.module().types().store_size(self.function[it].source_type()));
        size.is_some() && size == self.copied_bytes(copy)
    }

    /// The destination and the source.
    fn sides(&self, copy: Inst, at: &Place) -> [Side; 2] {
        [(0, "the destination"), (1, "the source")].map(|(index, otherwise)| {
            let pointer = self.function.operands(copy)[index];
            let expression =
                self.copied_bytes(copy).and_then(|it| self.names().bytes(pointer, it, at));
            let unnamed = match self.is_whole_variable(copy, pointer) {
                _ if self.is_return_slot(pointer) => "the return value",
                true if self.names().has_variables() => "a temporary",
                _ => otherwise,
            };
            let name = expression.as_ref().map_or(unnamed.into(), Expression::quoted);
            Side { pointer, object: object(&self.host, pointer), expression, name }
        })
    }

    fn is_return_slot(&self, pointer: Value) -> bool {
        let signature = self.host.module().signature(self.function.global());
        let attrs = object(&self.host, pointer)
            .as_arg()
            .and_then(|it| signature?.param_attrs.get(it.index()));
        attrs.is_some_and(|it| it.flags.contains(ParamFlags::SRET))
    }

    /// The source of `copy`, and a sentence about it.
    pub(crate) fn copy_headline(&self, copy: Inst, at: &Place) -> (Option<Expression>, String) {
        let [to, from] = self.sides(copy, at);
        let count = self.copied_bytes(copy).map_or("some".into(), |it| it.to_string());
        (from.expression, format!("{count} bytes of {} are copied to {}", from.name, to.name))
    }

    pub(crate) fn explain_copy(&self, finding: &mut Finding, limit: usize) {
        let copy = finding.place.handle.1;
        if !self.is_local_copy(copy) {
            let message = "it does not just move one local variable, so the program asks for it";
            finding.obstacles.push(Obstacle::new(Reason::BothNeeded, message, None));
            return;
        }
        let [to, from] = self.sides(copy, &finding.place);
        let (conflicts, remedy) = if self.is_whole_variable(copy, from.pointer) {
            self.building_in_place(copy, &to, &from)
        } else {
            self.reading_in_place(copy, &to, &from)
        };
        finding.omitted = conflicts.len().saturating_sub(limit);
        let obstacle = |(inst, reason, words): Conflict| {
            let place = self.place(inst);
            Obstacle::new(reason, format!("{} {words}", self.noun(inst, &place)), Some(place))
        };
        finding.obstacles.extend(conflicts.into_iter().take(limit).map(obstacle));
        finding.obstacles.extend(finding.obstacles.is_empty().then(Obstacle::missed));
        let is_nameable = |side: &Side| match &side.expression {
            Some(expression) => expression.form != Form::Private,
            None => !self.names().has_variables() || self.is_return_slot(side.pointer),
        };
        finding.remedies.extend(remedy.filter(|_| is_nameable(&to) && is_nameable(&from)));
        if self.is_large_local_copy(copy) {
            finding.remedies.extend(self.by_our_passes(copy));
        }
    }

    /// Why the variable `from` is not made at `to` in the first place.
    fn building_in_place(
        &self,
        copy: Inst,
        to: &Side,
        from: &Side,
    ) -> (Vec<Conflict>, Option<Remedy>) {
        let (source, destination) = (&from.name, &to.name);
        let users = self.users(from.pointer, copy);
        let (later, builders): (Vec<_>, Vec<_>) =
            users.iter().partition(|&&it| self.loops.dominates(copy, it));
        let Some(&first) = builders.first().filter(|_| later.is_empty()) else {
            let words = format!("uses {source} after the copy, so both objects are needed");
            return (
                later.into_iter().map(|it| (it, Reason::BothNeeded, words.clone())).collect(),
                None,
            );
        };
        let is_between = |&inst: &Inst| {
            (inst == first || self.loops.dominates(first, inst))
                && inst != copy
                && !self.loops.dominates(copy, inst)
        };
        let observers: Vec<_> =
            self.touching(copy, to, Mode::BOTH).into_iter().filter(is_between).collect();
        let mut conflicts = Vec::new();
        if let ([_], Some(_)) = (&builders[..], self.function.call(first)) {
            let words = format!("may touch {destination}, and would see the new value too early");
            conflicts.extend(observers.iter().map(|&it| (it, Reason::MayOverlap, words.clone())));
            if self
                .passed(first, from)
                .any(|attrs| attrs.iter().all(|it| it.captures != Captures::NONE))
            {
                conflicts.push((
                    first,
                    Reason::Escaped,
                    format!("may keep or compare the address of {source}"),
                ));
            }
            if !self.host.call_flags(first).contains(FnFlags::NOUNWIND)
                && !self.is_return_slot(to.pointer)
            {
                conflicts.push((
                    first,
                    Reason::Conditional,
                    format!("may unwind, and {destination} must then be as it was"),
                ));
            }
        } else {
            let words = format!(
                "works on {source}, and LLVM builds a value in its destination only if one call makes all of it"
            );
            let steps = builders.iter().skip(usize::from(builders.len() > 1));
            conflicts.extend(steps.map(|&it| (it, Reason::BuiltInSteps, words.clone())));
        }
        let is_ready = to.object.as_inst().is_none_or(|it| self.loops.dominates(it, first));
        let is_used = observers
            .iter()
            .any(|&inst| self.passed(inst, to).next().is_some() || self.is_access_of(inst, to));
        let owner = self.explainer.short_name(self.function.global());
        let (advice, promise) = match self.is_return_slot(to.pointer) {
            true => (
                format!(
                    "let the caller own {source}, and let `{owner}` take a reference to it instead of returning it"
                ),
                format!("every caller of `{owner}` can be changed"),
            ),
            false => (
                format!(
                    "work on {destination} itself, through a pointer or a reference, in place of {source}"
                ),
                format!(
                    "nothing needs the old value of {destination} meanwhile, even after an early exit"
                ),
            ),
        };
        (
            conflicts,
            (is_ready && !is_used).then_some(Remedy {
                changes: vec![Change::InPlace],
                advice,
                promise,
            }),
        )
    }

    /// Why the users of the variable `to` do not read `from` instead.
    fn reading_in_place(
        &self,
        copy: Inst,
        to: &Side,
        from: &Side,
    ) -> (Vec<Conflict>, Option<Remedy>) {
        let (source, destination) = (&from.name, &to.name);
        let users = self.users(to.pointer, copy);
        let writers = self.touching(copy, to, Mode::WRITE);
        let changes = users.iter().copied().filter(|it| writers.binary_search(it).is_ok());
        let words = format!("may change {destination}, and must leave {source} as it is");
        let mut conflicts: Vec<_> =
            changes.map(|it| (it, Reason::BothNeeded, words.clone())).collect();
        let is_in_use = |&inst: &Inst| {
            self.loops.dominates(copy, inst)
                && users.iter().any(|&it| it == inst || self.loops.dominates(inst, it))
        };
        let overwriting = self.touching(copy, from, Mode::WRITE).into_iter().filter(is_in_use);
        let words = format!("may change {source} while {destination} is in use");
        conflicts.extend(overwriting.map(|it| (it, Reason::MayOverlap, words.clone())));
        // Only a call in C or C++ may be given a `const` pointer without the IR saying so.
        let is_certain = |&(inst, reason, _): &Conflict| {
            self.is_access_of(inst, from)
                || reason == Reason::BothNeeded && (self.is_rust() || !self.is_opaque_call(inst))
        };
        let is_by_value = |&user: &Inst| {
            self.passed(user, to).flatten().any(|it| it.flags.contains(ParamFlags::BYVAL))
        };
        let remedy = Remedy {
            changes: vec![Change::Reference],
            advice: format!("make {destination} a pointer or a reference to {source}"),
            promise: format!("nothing changes either while {destination} is in use"),
        };
        let is_possible = !conflicts.iter().any(is_certain) && !users.iter().any(is_by_value);
        (conflicts, is_possible.then_some(remedy))
    }

    fn is_access_of(&self, inst: Inst, side: &Side) -> bool {
        self.function.address(inst).is_some_and(|it| object(&self.host, it) == side.object)
    }

    /// For each argument of `inst` that points into `side`, the attributes of the call and of its callee.
    fn passed(&self, inst: Inst, side: &Side) -> impl Iterator<Item = [&ParamAttrs; 2]> {
        let module = self.host.module();
        self.function.call(inst).into_iter().flat_map(move |call| {
            let callee = call.direct_callee(module).and_then(|it| module.signature(it));
            let arguments = call.args().iter().zip(call.arg_attrs()).enumerate();
            let own = arguments.filter(|(_, it)| object(&self.host, *it.0) == side.object);
            own.map(move |(index, (_, attrs))| {
                [attrs, callee.and_then(|it| it.param_attrs.get(index)).unwrap_or(attrs)]
            })
        })
    }

    /// The instructions other than `copy` that may touch the bytes of `side` by LLVM's rules.
    fn touching(&self, copy: Inst, side: &Side, mode: Mode) -> Vec<Inst> {
        let address =
            Address { size: self.copied_bytes(copy), ..Address::at(&self.host, side.pointer) };
        let (analysis, locations) =
            (self.assuming(&Promises::default()), [address.location(&self.host)]);
        let mut all = analysis.accesses();
        all.retain(|&it| {
            it != copy && !is_marker(&self.host, it) && analysis.touches(it, &locations, mode)
        });
        all
    }

    /// The instructions other than `copy` that use the variable at `slot`, each after those that dominate it.
    fn users(&self, slot: Value, copy: Inst) -> Vec<Inst> {
        let (mut pointers, mut users) = (vec![slot], Vec::new());
        for _ in 0..MAX_USES {
            let Some(pointer) = pointers.pop() else { break };
            for user in self.function.uses(pointer).take(MAX_USES).map(|it| it.user) {
                if self.function[user].opcode() == Opcode::GetElementPtr {
                    pointers.push(user.into());
                } else if user != copy && !is_marker(&self.host, user) {
                    users.push(user);
                }
            }
        }
        users.sort_by_key(|&it| (self.loops.position(it), it));
        users.dedup();
        users
    }
}
