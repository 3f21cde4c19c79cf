//! Which instructions are safe to execute where the program would not have.

use memssa::offset_steps;
use memssa_ir as ir;
use memssa_ir::{FnFlags, GlobalKind, Linkage, Opcode, Operation, Ordering, ParamFlags, ValueKind};
use memssa_passes::common_alignment;

use crate::host::FunctionHost;

impl FunctionHost<'_, '_> {
    /// Whether `inst` can run wherever its operands are available: it cannot trap, it orders
    /// nothing, and any bytes that it accesses are dereferenceable. For a store, this says only
    /// that its bytes can be read.
    pub fn is_speculatable(&self, inst: ir::Inst) -> bool {
        let function = self.function();
        let divisor = || self.module.as_int(function.operands(inst)[1]).unwrap_or(0);
        match function[inst].opcode() {
            Opcode::UDiv | Opcode::URem => divisor() != 0,
            Opcode::SDiv | Opcode::SRem => !matches!(divisor(), 0 | -1),
            Opcode::Call => self
                .call_flags(inst)
                .contains(FnFlags::SPECULATABLE | FnFlags::NOUNWIND | FnFlags::WILLRETURN),
            _ if function[inst].is_volatile() => false,
            _ if function[inst].ordering().is_some_and(|it| it != Ordering::Unordered) => false,
            // A sanitizer would report the access.
            Opcode::Load | Opcode::Store => {
                !self.flags.contains(FnFlags::SANITIZED)
                    && self.is_dereferenceable(inst) == Some(true)
            }
            Opcode::Phi | Opcode::Alloca | Opcode::VaArg => false,
            opcode => !opcode.is_terminator() && !opcode.is_pad(),
        }
    }

    fn is_dereferenceable(&self, access: ir::Inst) -> Option<bool> {
        let function = self.function();
        let (mut pointer, mut offset) = (function.address(access)?, 0u64);
        for (result, step) in offset_steps(self, self.id(pointer)) {
            let operation = function.operation(self.module, self.ir_value(result));
            let is_step =
                |it: &Operation| matches!(it.opcode, Opcode::GetElementPtr | Opcode::BitCast);
            let Some(operation) = operation.filter(is_step) else { break };
            // `inbounds [2 x i32], ptr %pair, i64 5, i64 -10` leaves the object on the way, and is poison.
            let is_forward =
                |&index| self.module.as_int(index).is_some_and(|it| u32::try_from(it).is_ok());
            operation.operands[1..].iter().all(is_forward).then_some(())?;
            offset = offset.checked_add(step.bytes.try_into().ok()?)?;
            pointer = self.ir_value(step.base);
        }
        let (size, align) = self.extent_of(pointer)?;
        let end = offset.checked_add(self.module.types().store_size(self.moved_type(access))?)?;
        Some(end <= size && common_alignment(align, offset) >= function[access].align())
    }

    /// How many bytes are known to lie at `pointer`, and how they are aligned.
    pub(super) fn extent_of(&self, pointer: ir::Value) -> Option<(u64, u64)> {
        let (function, types) = (self.function(), self.module.types());
        match pointer.kind() {
            ValueKind::Inst(slot) if function[slot].block() == function.entry() => {
                Some((self.alloca_size(pointer)?, function[slot].align()))
            }
            ValueKind::Arg(arg) => {
                let attrs = &self.parameters[arg.index()];
                let copied = attrs
                    .pointee()
                    .filter(|_| attrs.flags.intersects(ParamFlags::BYVAL | ParamFlags::SRET));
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
