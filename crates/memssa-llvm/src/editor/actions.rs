//! What each instruction is to the passes, whether control goes on from it, and whether it can trap.

use memssa::{Location, Pointer, Role, Size};
use memssa_ir as ir;
use memssa_ir::{AllocKind, Constant, Flags, FnFlags, GlobalKind, Linkage, Opcode, ParamFlags};
use memssa_ir::{Type, TypeKind, ValueKind};
use memssa_passes::{Action, Control, Format, Operation, Transfer};

use crate::callee::CallSite;
use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;

/// An address is followed through this many steps to an object of known size.
const MAX_STEPS: usize = 32;

/// How the names of C++'s global `operator delete` and `operator delete[]` start.
const DELETE: [&[u8]; 2] = [b"_ZdlPv", b"_ZdaPv"];

/// A call with one of these is tied to its place.
const PINNED: FnFlags = FnFlags::CONVERGENT
    .union(FnFlags::NOMERGE)
    .union(FnFlags::RETURNS_TWICE)
    .union(FnFlags::STRICTFP);

impl FunctionHost<'_, '_> {
    /// Whether the passes must leave the function as it is.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.flags.intersects(FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLITCOROUTINE)
    }

    #[inline]
    pub(super) fn action_of(&self, inst: ir::Inst) -> Option<Action> {
        let (data, operands) = (&self.function()[inst], self.function().operands(inst));
        let transfer = |value, pointer| {
            let ty = self.moved_type(inst);
            let size = self.module.types().store_size(ty).map_or(Size::Onward, Size::Exactly);
            let is_plain =
                !data.is_volatile() && data.ordering().is_none() && size != Size::Exactly(0);
            let (location, format) = (self.location(pointer, size), Format(ty.to_bits().into()));
            is_plain.then(|| Transfer { location, value: self.id(value), format })
        };
        match data.opcode() {
            _ if self.is_frozen() => None,
            Opcode::Load => transfer(inst.into(), operands[0]).map(Action::Load),
            Opcode::Store => transfer(operands[0], operands[1]).map(Action::Store),
            Opcode::Call => self.call_action(inst, &self.call_site(self.function().call(inst)?)),
            Opcode::FNeg
            | Opcode::GetElementPtr
            | Opcode::ICmp
            | Opcode::FCmp
            | Opcode::Select
            | Opcode::Freeze
            | Opcode::ExtractElement
            | Opcode::InsertElement
            | Opcode::ShuffleVector
            | Opcode::ExtractValue
            | Opcode::InsertValue => Some(self.compute(inst, data.source_type())),
            opcode => {
                (opcode.is_binary() || opcode.is_cast()).then(|| self.compute(inst, Type::VOID))
            }
        }
    }

    /// Flags are part of the operation, so equal computations make equal promises.
    #[inline]
    fn compute(&self, inst: ir::Inst, detail: Type) -> Action {
        let data = &self.function()[inst];
        let test = data.predicate().map_or(0, |predicate| predicate as u32);
        let words = [
            data.opcode() as u32 | test << 8,
            data.flags().bits(),
            data.ty().to_bits(),
            detail.to_bits(),
        ];
        let operation = words.into_iter().fold(0, |all, word| all << 32 | u128::from(word));
        Action::Compute { operation: Operation(operation), result: self.id(inst.into()) }
    }

    fn call_action(&self, inst: ir::Inst, site: &CallSite<'_>) -> Option<Action> {
        let (call, data) = (site.call, &self.function()[inst]);
        if data.flags().contains(Flags::MUSTTAIL) || call.bundles(self.module).next().is_some() {
            return None;
        }
        if self.role_of(inst) != Some(Role::Def) {
            let is_pure =
                !matches!(self.module.types().kind(data.ty()), TypeKind::Void | TypeKind::Token)
                    && !site.flags().intersects(PINNED)
                    && !site.returns_fresh_memory()
                    && !matches!(site.declaration.intrinsic, Some(Intrinsic::Hint))
                    && !matches!(
                        self.module.constant(call.callee()),
                        Some(Constant::InlineAsm { .. })
                    )
                    && !self.copies_argument(call);
            return is_pure.then(|| self.compute(inst, call.function_type()));
        }
        let bytes = |pointer, length| -> Location {
            let length = self.module.as_uint(length).filter(|&it| i64::try_from(it).is_ok());
            self.location(pointer, length.map_or(Size::Onward, Size::Exactly))
        };
        let is_plain = |volatile| self.module.as_int(volatile) == Some(0);
        match (site.declaration.intrinsic, call.args()) {
            (Some(Intrinsic::Memset), &[to, _, length, volatile]) if is_plain(volatile) => {
                Some(Action::Fill(bytes(to, length)))
            }
            (Some(Intrinsic::Memcpy | Intrinsic::Memmove), &[to, from, length, volatile])
                if is_plain(volatile) =>
            {
                Some(Action::Copy { to: bytes(to, length), from: bytes(from, length) })
            }
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., slot]) => {
                self.is_alloca(self.without_casts(slot)).then(|| Action::Discard(self.id(slot)))
            }
            (None, args) if self.allocation_kind(inst) == AllocKind::FREE => {
                let mut pointers = args.iter().filter(|&&it| self.is_pointer(it));
                let only = pointers.next().filter(|_| pointers.next().is_none())?;
                Some(Action::Discard(self.id(*only)))
            }
            _ => None,
        }
    }

    /// What a call does as part of an allocator.
    pub(super) fn allocation_kind(&self, inst: ir::Inst) -> AllocKind {
        let Some(call) = self.function().call(inst) else { return AllocKind::empty() };
        let callee = call.direct_callee(self.module).map(|it| &self.module[it]);
        let declared = callee.map(|it| it.attrs.alloc_kind);
        // Only a delete expression ends the object. A direct call may be to the program's own operator.
        // If that is defined here, an inlined `new` may have left neighbours behind the same pointer.
        let is_delete = call.attrs().flags.contains(FnFlags::BUILTIN)
            && callee.is_some_and(|it| {
                it.definition.is_none()
                    && DELETE.iter().any(|stem| it.name.bytes().starts_with(stem))
            });
        match self.library_function(inst) {
            _ if is_delete => AllocKind::FREE,
            Some("free") => AllocKind::FREE,
            Some("calloc") => AllocKind::ALLOC | AllocKind::ZEROED,
            Some("malloc" | "aligned_alloc") => AllocKind::ALLOC | AllocKind::UNINITIALIZED,
            _ => call.attrs().alloc_kind | declared.unwrap_or(AllocKind::empty()),
        }
    }

    #[inline]
    pub(super) fn control_of(&self, inst: ir::Inst) -> Control {
        let data = &self.function()[inst];
        let is_sure = || self.call_flags(inst).contains(FnFlags::NOUNWIND | FnFlags::WILLRETURN);
        match data.opcode() {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr if !is_sure() => Control::MayLeave,
            Opcode::Resume | Opcode::CatchSwitch | Opcode::CleanupRet => Control::MayLeave,
            _ if data.is_volatile() => Control::MayStop,
            _ => Control::Continues,
        }
    }

    pub(super) fn is_harmless(&self, inst: ir::Inst) -> bool {
        let function = self.function();
        match function[inst].opcode() {
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => {
                self.module.as_int(function.operands(inst)[1]).is_some_and(|it| it != 0 && it != -1)
            }
            Opcode::Call => {
                self.call_flags(inst).contains(FnFlags::SPECULATABLE)
                    && self.control_of(inst) == Control::Continues
            }
            // A sanitizer would report the access.
            Opcode::Load | Opcode::Store => {
                !self.flags.contains(FnFlags::SANITIZED)
                    && self.is_dereferenceable(inst) == Some(true)
            }
            _ => true,
        }
    }

    fn is_dereferenceable(&self, access: ir::Inst) -> Option<bool> {
        let function = self.function();
        let (mut pointer, mut offset) = (function.address(access)?, 0u64);
        for _ in 0..MAX_STEPS {
            if function
                .operation(self.module, pointer)
                .is_none_or(|it| it.opcode != Opcode::GetElementPtr)
            {
                break;
            }
            let Pointer::Offset(step) = self.describe_pointer(pointer) else { return None };
            step.terms.is_empty().then_some(())?;
            offset = offset.checked_add(step.bytes.try_into().ok()?)?;
            pointer = self.ir_value(step.base);
        }
        let (size, align) = self.extent_of(pointer)?;
        let end = offset.checked_add(self.module.types().store_size(self.moved_type(access))?)?;
        Some(end <= size && (align | offset).is_multiple_of(function[access].align()))
    }

    /// How many bytes are known to lie at `pointer`, and how they are aligned.
    fn extent_of(&self, pointer: ir::Value) -> Option<(u64, u64)> {
        let (function, types) = (self.function(), self.module.types());
        match pointer.kind() {
            ValueKind::Inst(slot) if function[slot].block() == function.entry() => {
                Some((self.alloca_size(pointer)?, function[slot].align()))
            }
            ValueKind::Arg(arg) => {
                let attrs = &self.parameters[arg.index()];
                let copied = attrs.pointee().filter(|_| attrs.flags.contains(ParamFlags::BYVAL));
                let size = copied.and_then(|ty| types.store_size(ty));
                Some((size.unwrap_or(attrs.dereferenceable()), attrs.align()))
            }
            ValueKind::Global(global) => {
                let data = &self.module[global];
                (data.kind == GlobalKind::Variable && data.linkage != Linkage::ExternWeak)
                    .then_some(())?;
                let align = data.align.unwrap_or(types.layout(data.value_type)?.align);
                Some((types.store_size(data.value_type)?, align))
            }
            _ => None,
        }
    }
}
