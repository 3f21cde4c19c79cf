//! Puts the walker's cause for a conflict into the terms of the source.

use memssa::{Cause, Mode};
use memssa_ir::{Constant, Inst, MetadataKind, Opcode, Value};
use memssa_llvm::{Intrinsic, ir_inst};

use crate::address::object;
use crate::analysis::{Blocker, effects};
use crate::callees::{CallPath, Evidence, moves_bytes};
use crate::finding::{Action, Note, Obstacle, Place, Reason};
use crate::inquiry::{Inquiry, quoted};

/// Clang's name for the type tag that may alias every other.
const ANY_TYPE: &str = "omnipotent char";

impl<'s> Inquiry<'_, 's, '_> {
    /// Why `blocker` is in the way of `inst`, which stands at `at`.
    pub(crate) fn describe(&self, inst: Inst, at: &Place, blocker: &Blocker) -> Obstacle {
        let place = self.place(blocker.inst);
        let verb = if blocker.writes { "write" } else { "read" };
        let (noun, mut notes) = (self.noun(blocker.inst, &place), Vec::new());
        let (reason, message) = if let Some(barrier) = self.barrier(inst, blocker) {
            barrier
        } else if !self.explainer.ours(self.function).confirms(inst, blocker) {
            let proof = "memssa proves from the whole module that it does not, but LLVM cannot";
            (Reason::LlvmCannotProve, format!("LLVM assumes that {noun} may {verb} it; {proof}"))
        } else if self.overlap(inst, blocker.inst) {
            (Reason::SameObject, format!("{noun} {verb}s it"))
        } else {
            let (reason, why) = if self.is_opaque_call(blocker.inst) {
                self.call(inst, blocker, &mut notes)
            } else {
                self.pointers(inst, at, blocker, &place)
            };
            (reason, format!("{noun} may {verb} it: {why}"))
        };
        if let Cause::Escaped(object, escape) = blocker.cause
            && !matches!(reason, Reason::LlvmCannotProve | Reason::Atomic)
        {
            let object = self.names().pointer(self.host.ir_value(object), at).map(|it| it.text);
            let message =
                format!("the address of {} escapes here", quoted(object.as_deref(), "the object"));
            notes.insert(0, Note { message, place: self.place(ir_inst(escape)) });
        }
        Obstacle { reason, message, place: Some(place), notes }
    }

    /// The obstacle that `blocker` is, if it is inline assembly, a fence or an atomic operation.
    pub(crate) fn barrier(&self, inst: Inst, blocker: &Blocker) -> Option<(Reason, String)> {
        let data = &self.function[blocker.inst];
        let callee = self.function.call(blocker.inst).map(|call| call.callee());
        if let Some(Constant::InlineAsm { .. }) =
            callee.and_then(|it| self.host.module().constant(it))
        {
            return Some((
                Reason::Assembly,
                "this inline assembly says that it touches memory".into(),
            ));
        }
        let order = data.ordering().filter(|_| self.inherent(blocker.inst).is_some())?;
        let what = if data.opcode() == Opcode::Fence { "fence" } else { "atomic operation" };
        let message =
            if order.acquires() && self.explainer.ours(self.function).confirms(inst, blocker) {
                format!("this {what} lets other threads' writes to it be seen")
            } else if order.releases() && self.action(inst) == Action::Store {
                format!("this {what} lets other threads read it")
            } else {
                format!("LLVM takes this {what} to touch it")
            };
        Some((Reason::Atomic, message))
    }

    /// Whether `inst` is a call that does more than move the bytes of its arguments.
    pub(crate) fn is_opaque_call(&self, inst: Inst) -> bool {
        let intrinsic = self.host.intrinsic(inst);
        self.function.call(inst).is_some()
            && !moves_bytes(&self.host, inst)
            && !matches!(intrinsic, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
    }

    /// The calls that lead from the call `blocker` to the access that conflicts with `inst`.
    pub(crate) fn call_path(&self, inst: Inst, blocker: &Blocker) -> Option<CallPath<'s>> {
        let tag = effects(&self.explainer.ours(self.function).host, inst).tag;
        let mode = if blocker.writes { Mode::WRITE } else { Mode::READ };
        self.explainer.call_path(self.function, blocker.inst, (self.address(inst)?, tag), mode)
    }

    fn call(&self, inst: Inst, blocker: &Blocker, notes: &mut Vec<Note>) -> (Reason, String) {
        let module = self.host.module();
        let callee = self.function.call(blocker.inst).and_then(|call| call.direct_callee(module));
        let path = self.call_path(inst, blocker);
        if let Some(path) = &path {
            notes.extend(self.notes(path, if blocker.writes { "write" } else { "read" }));
        }
        let has_escaped =
            matches!(blocker.cause, Cause::Escaped(_, escape) if ir_inst(escape) != blocker.inst);
        let (reason, why) = match (callee, path.map(|path| path.evidence)) {
            (_, Some(Evidence::Certain)) => (Reason::InsideCallee, "the callee does so"),
            (_, Some(Evidence::Possible)) => {
                (Reason::InsideCallee, "the callee uses a pointer that may lead to it")
            }
            (_, Some(Evidence::OtherType)) => (
                Reason::InsideCallee,
                "the callee uses a pointer that may lead to it, and types do not count across a call",
            ),
            _ if has_escaped => {
                (Reason::Escaped, "its address has escaped, so other code can reach it")
            }
            (_, Some(Evidence::UnknownCall)) => {
                (Reason::UnknownCallee, "it calls code that cannot be seen")
            }
            (_, Some(Evidence::NoReturn)) => {
                (Reason::InsideCallee, "the callee may do so before it unwinds")
            }
            (None, _) => (Reason::UnknownCallee, "its target is not known"),
            (Some(callee), _) if self.explainer.study.ours.has_body_elsewhere(callee) => {
                (Reason::InsideCallee, "its body, which is in another module, may do so")
            }
            (Some(callee), _) if !module.has_body(callee) => {
                let is_passed = matches!(blocker.cause, Cause::SameBase(_) | Cause::Escaped(..));
                let passed = "it is given the address, and its body is not in this module";
                (
                    Reason::UnknownCallee,
                    if is_passed { passed } else { "its body is not in this module" },
                )
            }
            (Some(callee), _) if !module[callee].linkage.is_exact() => {
                (Reason::UnknownCallee, "the linker may replace its body with another")
            }
            _ => (Reason::InsideCallee, "a function far below it in the call graph may do so"),
        };
        (reason, why.into())
    }

    fn notes(&self, path: &CallPath<'s>, verb: &str) -> Vec<Note> {
        let note = |(index, &(function, inst)): (usize, &(_, _))| {
            let place = self.explainer.place(function, inst);
            let owner = self.explainer.short_name(place.handle.0);
            let message = match (index + 1 == path.steps.len(), path.evidence) {
                (true, Evidence::Certain) => format!("`{owner}` {verb}s it here"),
                (true, Evidence::Possible | Evidence::OtherType | Evidence::NoReturn) => {
                    format!("`{owner}` may {verb} it here")
                }
                _ => {
                    let callee =
                        function.call(inst).and_then(|it| it.direct_callee(self.host.module()));
                    let name = callee.map(|callee| self.explainer.short_name(callee));
                    format!("`{owner}` calls {} here", quoted(name.as_deref(), "unknown code"))
                }
            };
            Note { message, place }
        };
        path.steps.iter().enumerate().map(note).collect()
    }

    fn pointers(
        &self,
        inst: Inst,
        at: &Place,
        blocker: &Blocker,
        there: &Place,
    ) -> (Reason, String) {
        let name = |value, place| self.pointer_name(self.host.ir_value(value), place);
        let (reason, why) = match blocker.cause {
            Cause::SameBase(base) | Cause::EarlierIteration(base) => {
                let base = name(base, at).unwrap_or_else(|| "one pointer".into());
                return (
                    Reason::SameObject,
                    format!("both go through {base}, at offsets that may meet"),
                );
            }
            Cause::Escaped(object, _) => {
                let object = name(object, at).unwrap_or_else(|| "the object".into());
                (Reason::Escaped, format!("{object} has escaped, so other pointers may lead to it"))
            }
            Cause::Unrelated(ours, theirs) => {
                let is_argument =
                    |it: Option<_>| it.is_some_and(|it| self.host.ir_value(it).as_arg().is_some());
                // The cause names what a phi may have come from, and the source names the phi.
                let used = |inst, place| {
                    self.pointer_name(object(&self.host, self.function.address(inst)?), place)
                };
                let are_arguments = is_argument(ours) && is_argument(theirs);
                let best = |inst, root: Option<_>, place| {
                    used(inst, place).filter(|_| !are_arguments).or_else(|| name(root?, place))
                };
                let first = best(inst, ours, at);
                let second =
                    best(blocker.inst, theirs, there).filter(|it| Some(it) != first.as_ref());
                let pair = match (first, second) {
                    (Some(first), Some(second)) => format!("{first} and {second}"),
                    (Some(one), None) | (None, Some(one)) => format!("{one} and the other pointer"),
                    (None, None) => "the two pointers".into(),
                };
                if are_arguments {
                    (Reason::OverlappingArguments, format!("{pair} are arguments that may overlap"))
                } else {
                    (
                        Reason::MayOverlap,
                        format!("nothing says that {pair} lead to different objects"),
                    )
                }
            }
            _ => (Reason::MayOverlap, "nothing says that they touch different objects".into()),
        };
        let types = (self.type_name(inst), self.type_name(blocker.inst));
        match (types.0.as_deref(), types.1.as_deref()) {
            _ if reason == Reason::Escaped => (reason, why),
            (Some(ours), Some(ANY_TYPE)) if ours != ANY_TYPE => {
                let how = if self.size(blocker.inst) == Some(1) {
                    "a `char`"
                } else {
                    "a union, vector or `char`"
                };
                (
                    Reason::CharAccess,
                    format!("{how} access may touch an object of any type, and {why}"),
                )
            }
            (Some(ANY_TYPE), Some(ANY_TYPE)) => (reason, why),
            (Some(ours), Some(theirs)) if ours == theirs => {
                (reason, format!("{why}, and both accesses are of {}", spelled(ours)))
            }
            (Some(ANY_TYPE), Some(_)) => (
                Reason::CharAccess,
                format!("it is a `char` or in a union, which any type may overlap, and {why}"),
            ),
            _ => (reason, why),
        }
    }

    /// A pointer as a quoted name or a few words.
    pub(crate) fn pointer_name(&self, pointer: Value, place: &Place) -> Option<String> {
        let own = pointer.as_arg().and_then(|_| self.names().parameter(pointer));
        if let Some(name) = self.names().pointer(pointer, place).map(|it| it.text).or(own) {
            return Some(format!("`{name}`"));
        }
        Some(self.parameter_name(pointer.as_arg()?))
    }

    pub(crate) fn noun(&self, inst: Inst, place: &Place) -> String {
        let subject = |joint| {
            let subject = self.names().subject(inst, place);
            subject.map(|subject| format!(" {joint} {}", subject.quoted())).unwrap_or_default()
        };
        let callee = self.function.call(inst).map(|call| call.direct_callee(self.host.module()));
        match (self.action(inst), self.host.intrinsic(inst), callee) {
            (Action::Load, ..) => format!("this load{}", subject("of")),
            (Action::Store, ..) => format!("this store{}", subject("to")),
            (Action::Copy, ..) => "this copy".into(),
            (_, Some(Intrinsic::Memset), _) => "this `memset`".into(),
            (_, Some(Intrinsic::LifetimeStart), _) => {
                "the start of this variable's lifetime".into()
            }
            (_, Some(Intrinsic::LifetimeEnd), _) => "the end of this variable's lifetime".into(),
            (_, _, Some(Some(callee))) => {
                format!("this call of `{}`", self.explainer.short_name(callee))
            }
            (_, None, Some(None)) => "this call through a pointer".into(),
            _ => "this instruction".into(),
        }
    }

    fn size(&self, inst: Inst) -> Option<u64> {
        self.address(inst)?.size
    }

    /// The name of the type in the tag of a load or store.
    fn type_name(&self, inst: Inst) -> Option<String> {
        let module = self.host.module();
        self.function.address(inst)?;
        let tag = module.node(self.function.attachment(inst, MetadataKind::Tbaa)?)?;
        let ty = module.node(tag.operand(1).as_node()?)?;
        ty.operands.iter().find_map(|it| it.as_string()).map(|name| name.to_text())
    }
}

/// The type behind the name of a tag.
fn spelled(tag: &str) -> String {
    // Clang calls `int **` `p2 int`.
    let depth = tag.strip_prefix('p').and_then(|rest| rest.split_once(' ')?.0.parse::<u8>().ok());
    let is_pointer = tag.ends_with("pointer") || depth.is_some();
    match tag.strip_prefix("_ZTS") {
        _ if is_pointer => "pointer type".into(),
        Some(_) => "one type".into(),
        None => format!("type `{tag}`"),
    }
}
