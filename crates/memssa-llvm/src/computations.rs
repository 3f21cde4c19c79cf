//! The part of a description that only the passes read: computations, phis, frees and loop hints.

use memssa::{Effects, Operation, Role, Size};
use memssa_ir as ir;
use memssa_ir::{AllocKind, Constant, FnFlags, MetadataKind, Opcode, Type, TypeKind};

use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;

/// How the names of C++'s global `operator delete` and `operator delete[]` start.
const DELETE: [&[u8]; 2] = [b"_ZdlPv", b"_ZdaPv"];

/// A call with one of these is tied to its place.
const PINNED: FnFlags = FnFlags::CONVERGENT
    .union(FnFlags::NOMERGE)
    .union(FnFlags::RETURNS_TWICE)
    .union(FnFlags::STRICTFP);

impl FunctionHost<'_, '_> {
    /// Whether the passes must leave the function as it is. The frame of a coroutine that is not
    /// split yet outlives its returns.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.flags.intersects(FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLITCOROUTINE)
    }

    pub(crate) fn describe_for_passes(&self, inst: ir::Inst, effects: &mut Effects) {
        let (data, operands) = (&self.function()[inst], self.function().operands(inst));
        match data.opcode() {
            _ if self.is_frozen() => effects.pinned = true,
            Opcode::Load | Opcode::Store => {}
            Opcode::Call => self.describe_call_for_passes(inst, effects),
            Opcode::Phi if data.flags().is_empty() => {
                let phi = self.id(inst.into());
                operands.iter().step_by(2).for_each(|&input| effects.passes(self.id(input), phi));
            }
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
            | Opcode::InsertValue => self.compute(inst, data.source_type(), operands, effects),
            opcode if opcode.is_binary() || opcode.is_cast() => {
                self.compute(inst, Type::VOID, operands, effects);
            }
            _ => {}
        }
        effects.disables_licm = data.opcode().is_terminator() && self.disables_licm(inst);
    }

    /// Flags are part of the operation, so equal computations make equal promises.
    #[inline]
    fn compute(&self, inst: ir::Inst, detail: Type, operands: &[ir::Value], effects: &mut Effects) {
        let (data, types) = (&self.function()[inst], self.module.types());
        let test = data.predicate().map_or(0, |predicate| predicate as u32);
        let words = [
            data.opcode() as u32 | test << 8,
            data.flags().bits(),
            data.ty().to_bits(),
            detail.to_bits(),
        ];
        let operation = words.into_iter().fold(0, |all, word| all << 32 | u128::from(word));
        let operands = operands.iter().map(|&operand| self.id(operand));
        effects.compute(self.id(inst.into()), Operation(operation), operands);
        // Each `freeze` picks its own value, and each float operation its own NaN.
        let scalar = types.scalar(data.ty());
        effects.deterministic = data.opcode() != Opcode::Freeze
            && (types.int_bits(scalar).is_some() || types.is_pointer(scalar));
    }

    fn describe_call_for_passes(&self, inst: ir::Inst, effects: &mut Effects) {
        let Some(call) = self.function().call(inst) else { return };
        let site = self.call_site(call);
        if site.flags().intersects(PINNED) {
            return;
        }
        if effects.role() == Some(Role::Def) {
            let mut pointers = call.args().iter().filter(|&&it| self.is_pointer(it));
            if let (None, Some(&only), None) =
                (site.declaration.intrinsic, pointers.next(), pointers.next())
                && self.allocation_kind(inst) == AllocKind::FREE
            {
                effects.discard(self.location(only, Size::Anywhere));
            }
            return;
        }
        let result = self.module.types().kind(self.function()[inst].ty());
        let is_pure = !matches!(result, TypeKind::Void | TypeKind::Token)
            && !site.returns_fresh_memory()
            && site.declaration.intrinsic != Some(Intrinsic::Hint)
            && !matches!(self.module.constant(call.callee()), Some(Constant::InlineAsm { .. }))
            && !self.copies_argument(call);
        if is_pure {
            // The arguments have been listed with the call.
            self.compute(inst, call.function_type(), &[call.callee()], effects);
        }
    }

    /// What a call does as part of an allocator.
    pub(crate) fn allocation_kind(&self, inst: ir::Inst) -> AllocKind {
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

    fn disables_licm(&self, terminator: ir::Inst) -> bool {
        let module = self.module;
        let hints = self.function().attachment(terminator, MetadataKind::Loop);
        let list = hints.and_then(|hints| module.node(hints));
        let operands = list.iter().flat_map(|list| &list.operands);
        operands.filter_map(|it| module.node(it.as_node()?)).any(|hint| {
            hint.operand(0).as_string().is_some_and(|name| *name.bytes() == *b"llvm.licm.disable")
                && hint.operand(1).as_int(module) != Some(0)
        })
    }
}
