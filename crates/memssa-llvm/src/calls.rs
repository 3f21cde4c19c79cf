//! The description of a call.
//!
//! Roles are LLVM's, but for one: a call that touches no memory still reads its `byval` arguments,
//! and gets a use. Effects may say less than a role suggests, but never more.

use memssa::{Argument, Call, Callee, Capture, Control, Effects, Mode, Role, Size, Spaces, Target};
use memssa_ir as ir;
use memssa_ir::{
    CaptureParts, Captures, Flags, FnFlags, MemoryEffects, MemoryKind, MetadataKind, ModRef,
};
use memssa_ir::{Opcode, ParamFlags, Type};

use crate::builtin::{Parameter, Reach};
use crate::callee::{CallSite, bundle_access};
use crate::declaration::Declaration;
use crate::effects::{ADDRESSABLE, ERRNO, HIDDEN, at_most, capture, spaces};
use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;

/// `stackrestore` names the slots that it frees if there are no more than this.
const MAX_FREED_SLOTS: usize = 16;

pub(crate) fn mode(access: ModRef) -> Mode {
    [Mode::NONE, Mode::READ, Mode::WRITE, Mode::BOTH][usize::from(access.bits())]
}

impl FunctionHost<'_, '_> {
    #[inline(always)]
    pub(crate) fn describe_call(&self, inst: ir::Inst, call: ir::Call<'_>, effects: &mut Effects) {
        let (site, bundled) = (self.call_site(call), self.bundle_access(call));
        let declared = self.declared_memory(inst, call, site.declaration);
        let memory = declared & (site.declaration.memory | MemoryEffects::everywhere(bundled));
        let (flags, writes) = (site.flags(), memory.overall().contains(ModRef::WRITE));
        if declared != MemoryEffects::NONE {
            let is_def = declared.overall().contains(ModRef::WRITE);
            effects.least_role = Some(if is_def { Role::Def } else { Role::Use });
        }
        if !flags.contains(FnFlags::NOUNWIND | FnFlags::WILLRETURN) {
            effects.control = Control::MayLeave;
        }
        let has_bundles = call.bundles(self.module).len() != 0;
        effects.pinned = has_bundles || self.function()[inst].flags().contains(Flags::MUSTTAIL);

        let is_whole = site.declaration.intrinsic.is_some_and(|intrinsic| {
            self.describe_intrinsic(intrinsic, call, memory.on(MemoryKind::Argument), effects)
        });
        if !is_whole {
            self.describe_callee(inst, &site, memory, effects);
        }
        if has_bundles && site.declaration.intrinsic != Some(Intrinsic::Hint) {
            self.describe_bundles(call, memory.overall(), effects);
        }
        match flags.contains(FnFlags::RETURNS_TWICE) {
            true if writes => effects.returns_twice = true,
            // It must not become a def, but what escapes after it may have escaped before.
            true => effects.leaks_everything(),
            false => {}
        }
    }

    /// The memory that LLVM takes a call to touch.
    #[inline(always)]
    fn declared_memory(
        &self,
        inst: ir::Inst,
        call: ir::Call<'_>,
        callee: &Declaration,
    ) -> MemoryEffects {
        let is_ignored = match (callee.intrinsic, call.args()) {
            (Some(Intrinsic::Hint | Intrinsic::ScopeDeclaration), _) => true,
            // LLVM drops these when it upgrades them to one operand.
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[_, pointer]) => {
                !self.is_alloca(self.without_casts(pointer))
            }
            _ => false,
        };
        let tag = self.function().attachment(inst, MetadataKind::Tbaa);
        if is_ignored || tag.is_some_and(|tag| self.context.tags.get(self.module, tag).immutable) {
            return MemoryEffects::NONE;
        }
        call.attrs().memory
            & (callee.declared_memory | MemoryEffects::everywhere(self.bundle_access(call)))
    }

    /// Whether LLVM gives `inst`, which has a use, one too.
    #[inline]
    pub(crate) fn is_listed_use(&self, inst: ir::Inst) -> bool {
        self.function().call(inst).is_none_or(|call| {
            let callee = self.context.declaration(call.callee());
            self.declared_memory(inst, call, callee) != MemoryEffects::NONE
        })
    }

    /// Whether `call` passes some memory `byval`.
    pub(crate) fn copies_argument(&self, call: ir::Call<'_>) -> bool {
        let declared = &self.context.declaration(call.callee()).parameters;
        declared.iter().any(|parameter| parameter.by_value.is_some())
            || call.arg_attrs().iter().any(|attrs| attrs.flags.contains(ParamFlags::BYVAL))
    }

    /// Adds what an intrinsic with a special meaning does, and tells whether that is all.
    #[inline]
    fn describe_intrinsic(
        &self,
        intrinsic: Intrinsic,
        call: ir::Call<'_>,
        access: ModRef,
        effects: &mut Effects,
    ) -> bool {
        use Intrinsic::{LifetimeEnd, LifetimeStart, Memcpy, Memmove, Memset};
        let is_def = effects.least_role == Some(Role::Def);
        let is_plain = |volatile| {
            self.module.as_int(volatile) == Some(0) && call.bundles(self.module).len() == 0
        };
        let bytes = |pointer, length| self.location(pointer, self.length(length));
        match (intrinsic, call.args()) {
            (Intrinsic::Hint | Intrinsic::ScopeDeclaration, _) => {}
            (LifetimeStart | LifetimeEnd, &[.., pointer]) => {
                let slot = self.without_casts(pointer);
                let size = self.alloca_size(slot).map_or(Size::Onward, Size::Exactly);
                match access.contains(ModRef::WRITE) {
                    true if self.is_alloca(slot) => effects.discard(self.location(pointer, size)),
                    true => effects.write(self.location(pointer, size)),
                    false => {}
                }
                effects.operand(self.id(pointer), Capture::None);
            }
            (Memset, &[to, byte, length, volatile])
                if is_plain(volatile) && access.contains(ModRef::WRITE) =>
            {
                effects.fill(bytes(to, length), self.id(byte), Some(self.id(length)));
            }
            (Memcpy | Memmove, &[to, from, length, volatile])
                if is_plain(volatile) && access == ModRef::all() =>
            {
                effects.copy(bytes(to, length), bytes(from, length), Some(self.id(length)));
            }
            (Memcpy | Memmove | Memset, &[_, _, _, .., volatile]) => {
                if is_def && self.module.as_int(volatile) != Some(0) {
                    effects.volatile();
                }
                return false;
            }
            (Intrinsic::StackRestore, _) if is_def => {
                self.free_dynamic_slots(effects);
                return false;
            }
            (Intrinsic::Suspend, _) => {
                // The frame keeps the arguments after the first return.
                self.leak(self.function().args().map(ir::Value::from), effects);
                return false;
            }
            _ => return false,
        }
        true
    }

    /// Adds what the callee does through the arguments and apart from them.
    #[inline(always)]
    fn describe_callee(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        memory: MemoryEffects,
        effects: &mut Effects,
    ) {
        let (data, types) = (&self.function()[inst], self.module.types());
        let result = types.is_pointer(data.ty()).then(|| self.id(inst.into()));
        let hidden = match site.declaration.builtin {
            Some(_) => HIDDEN,
            // What this module cannot reach may be a global of another.
            None if self.is_for_summary && self.context.bindings.is_some() => Spaces::ALL,
            // Attributes count the volatile accesses inside a function as inaccessible memory.
            None => HIDDEN | Spaces::VOLATILE,
        };
        let [reads, writes] = [ModRef::READ, ModRef::WRITE].map(|it| shared(memory, it, hidden));
        let allowed = memory.on(MemoryKind::Argument);
        let mut has_indirect = false;
        let arguments = site.call.args().iter().enumerate().map(|(position, &value)| {
            let ty = self.function().type_of(self.module, value);
            let holds_pointer = ty == Type::PTR || types.is_pointer(types.scalar(ty));
            let parameter = holds_pointer.then(|| site.argument(position));
            let direct = parameter.filter(|it| types.is_pointer(ty) && it.by_value.is_none());
            has_indirect |= holds_pointer && direct.is_none();
            let reach = direct.map(|it| self.reach(inst, site, (position, it), allowed));
            Argument { value: self.id(value), reach }
        });
        if site.declaration.is_leaf {
            // A builtin runs no other code, so its effects count as this function's own.
            for Argument { value, reach } in arguments {
                if let Some(reach) = reach.filter(|reach| reach.mode != Mode::NONE) {
                    effects.add(reach.mode, reach.location(value));
                }
                effects.operand(value, reach.map_or(Capture::None, |reach| reach.capture));
            }
            effects.shared(reads, writes);
            if result.is_some() && site.returns_fresh_memory() && writes.meets(Spaces::MAIN) {
                effects.write(self.location(inst.into(), Size::Anywhere));
            }
        } else {
            let (callee, catches) = (self.callee(inst, site), data.opcode() != Opcode::Call);
            effects.call(Call { callee, result, reads, writes, catches }, arguments);
        }
        if has_indirect {
            self.describe_indirect_arguments(inst, site, allowed, effects);
        }
    }

    /// What to find a summary under. None may narrow a call with a bundle, which acts apart from
    /// the body, or a call at the wrong type, which mixes up its arguments.
    #[inline(always)]
    fn callee(&self, inst: ir::Inst, site: &CallSite<'_>) -> Callee {
        let callee = site.call.callee();
        match site.direct {
            _ if !self.bundle_access(site.call).is_empty() => Callee::Unknown,
            Some(function) => Callee::Direct(self.context.symbol(function)),
            None if !callee.is_local() => Callee::Unknown,
            None if self.listed_callees(inst).is_some() => Callee::Indirect(self.id(inst.into())),
            None => Callee::Indirect(self.id(callee)),
        }
    }

    /// What the callee may do with a pointer that it gets.
    #[inline(always)]
    fn reach(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        (position, parameter): (usize, Parameter),
        allowed: ModRef,
    ) -> memssa::Reach {
        let size = match parameter.reach {
            Reach::Anywhere => Size::Anywhere,
            reach => self.reached_size(inst, site, reach),
        };
        let capture = self.argument_capture(inst, site, position, parameter.captures);
        memssa::Reach {
            mode: mode(parameter.access & allowed),
            size,
            spaces: spaces(size),
            capture,
        }
    }

    /// Adds the effects of arguments that are passed `byval`, and of vectors of pointers.
    #[cold]
    fn describe_indirect_arguments(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        allowed: ModRef,
        effects: &mut Effects,
    ) {
        let types = self.module.types();
        for (position, &value) in site.call.args().iter().enumerate() {
            let (ty, parameter) =
                (self.function().type_of(self.module, value), site.argument(position));
            if let Some(copied) = parameter.by_value.filter(|_| types.is_pointer(ty)) {
                let size = types.alloc_size(copied).map_or(Size::Onward, Size::AtMost);
                effects.read(self.location(value, size));
                let capture = self.argument_capture(inst, site, position, parameter.captures);
                effects.operand(self.id(value), capture);
            } else if !types.is_pointer(ty) && types.is_pointer(types.scalar(ty)) {
                // Each pointer escaped when it was put into the vector.
                effects.add(mode(parameter.access & allowed), Target::Shared(ADDRESSABLE));
            }
        }
    }

    #[inline]
    fn argument_capture(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        position: usize,
        captures: Captures,
    ) -> Capture {
        let ty = self.function()[inst].ty();
        let has_no_outlet = || {
            let declared = site.call.attrs().memory & site.declaration.declared_memory;
            ty == Type::VOID
                && site.flags().contains(FnFlags::NOUNWIND)
                && !declared.overall().contains(ModRef::WRITE)
        };
        let is_result = || {
            self.module.types().is_pointer(ty)
                && site.result_source().is_some_and(|it| it.0 == position)
        };
        if captures == Captures::NONE || has_no_outlet() {
            Capture::None
        } else if self.captures_by_comparing()
            && (captures.other | captures.returned).contains(CaptureParts::ADDRESS)
        {
            Capture::All
        } else if captures.other.contains(captures.returned) || is_result() {
            capture(captures.other)
        } else {
            capture(captures.other | captures.returned)
        }
    }

    #[inline(never)]
    fn reached_size(&self, inst: ir::Inst, site: &CallSite<'_>, reach: Reach) -> Size {
        let args = site.call.args();
        let length = |at: u8| args.get(usize::from(at)).map_or(Size::Onward, |&it| self.length(it));
        let size_of = |&value| at_most(self.size_of(self.function().type_of(self.module, value)));
        match reach {
            Reach::Anywhere => Size::Anywhere,
            Reach::Onward => Size::Onward,
            Reach::Bytes(bytes) => Size::AtMost(bytes.into()),
            Reach::Exactly(position) => length(position),
            Reach::AtMost(position) => at_most(length(position)),
            Reach::Result => size_of(&inst.into()),
            Reach::Argument(at) => args.get(usize::from(at)).map_or(Size::Onward, size_of),
        }
    }

    fn length(&self, bytes: ir::Value) -> Size {
        let bytes = self.module.as_uint(bytes).filter(|&bytes| i64::try_from(bytes).is_ok());
        bytes.map_or(Size::Onward, Size::Exactly)
    }

    #[cold]
    fn describe_bundles(&self, call: ir::Call<'_>, allowed: ModRef, effects: &mut Effects) {
        for bundle in call.bundles(self.module) {
            let access = bundle_access(bundle);
            let pointers = bundle.operands.iter().copied().filter(|&it| self.is_pointer(it));
            for pointer in pointers.clone().filter(|_| access.intersects(allowed)) {
                effects.add(mode(access & allowed), self.location(pointer, Size::Anywhere));
            }
            self.leak(pointers.filter(|_| access != ModRef::READ), effects);
            effects.deoptimizes |= *bundle.tag.bytes() == *b"deopt";
        }
    }

    /// Whether an `alloca` makes its slot after the entry, so that `stackrestore` can free it.
    pub(crate) fn is_dynamic_slot(&self, alloca: ir::Inst) -> bool {
        let (function, data) = (self.function(), &self.function()[alloca]);
        data.block() != function.entry()
            || data.flags().contains(Flags::INALLOCA)
            || self.module.as_int(function.operands(alloca)[0]).is_none()
    }

    /// Restoring the stack pointer frees dynamic slots, escaped or not.
    fn free_dynamic_slots(&self, effects: &mut Effects) {
        let slots = self.notes.dynamic_slots.get_or_init(|| {
            let allocas = self.function().all_insts().filter(|&inst| self.is_alloca(inst.into()));
            allocas.filter(|&alloca| self.is_dynamic_slot(alloca)).collect()
        });
        if slots.len() > MAX_FREED_SLOTS {
            return effects.write(Target::All(Spaces::MAIN));
        }
        for &slot in slots {
            effects.write(self.location(slot.into(), Size::Anywhere));
        }
    }
}

/// The spaces to which a call does `access` other than through its arguments. `hidden` are those
/// of its inaccessible memory.
#[inline]
fn shared(memory: MemoryEffects, access: ModRef, hidden: Spaces) -> Spaces {
    if memory == MemoryEffects::ANY {
        return Spaces::ALL;
    }
    let kinds = [
        (MemoryKind::Other, Spaces::MAIN),
        (MemoryKind::Errno, ERRNO),
        (MemoryKind::Inaccessible, hidden),
        (MemoryKind::Target0, HIDDEN),
        (MemoryKind::Target1, HIDDEN),
    ];
    let touched = kinds.into_iter().filter(|&(kind, _)| memory.on(kind).contains(access));
    touched.fold(Spaces::NONE, |all, (_, spaces)| all | spaces)
}
