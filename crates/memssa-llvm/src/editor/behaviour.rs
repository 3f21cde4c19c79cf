//! What the passes ask of calls, branches, stores and copies beyond their effects.

use memssa::constant_offset;
use memssa_ir as ir;
use memssa_ir::{FnFlags, MetadataKind, Opcode, Predicate, Type};
use memssa_passes::{Behaviour, Counted};

use super::constants::Constants;
use crate::host::{FunctionHost, block_id};
use crate::intrinsic::Intrinsic::{Memcpy, Memmove};

/// An edge is rare if the other is taken this many times as often.
const RARITY: u64 = 16;

impl FunctionHost<'_, '_> {
    pub(super) fn behaviour_of(&self, inst: ir::Inst) -> Behaviour {
        let (function, flags) = (self.function(), self.call_flags(inst));
        let branch = match (function[inst].opcode(), function.operands(inst)) {
            (Opcode::Br, &[condition, then, otherwise]) => {
                then.as_block().zip(otherwise.as_block()).map(|it| (condition, it.into()))
            }
            _ => None,
        };
        Behaviour {
            is_cold: flags.contains(FnFlags::COLD),
            rare_successor: branch
                .and_then(|(_, targets)| self.rare_target(inst, targets))
                .map(block_id),
            // Another thread could free it, but LLVM takes `dereferenceable` to last all through a function.
            frees_nothing: flags.contains(FnFlags::NOFREE),
            counted: branch.and_then(|(condition, targets)| self.counted(condition, targets)),
            stores_zero: self.stores_zero(inst) == Some(true),
            // Clang tags the assignment of a struct, and not a call of `memcpy`.
            keeps_types: self.context.lacks_type_tags()
                || [MetadataKind::Tbaa, MetadataKind::TbaaStruct]
                    .into_iter()
                    .any(|it| function.attachment(inst, it).is_some()),
        }
    }

    fn stores_zero(&self, inst: ir::Inst) -> Option<bool> {
        let (constants, operands) = (Constants(self.module), self.function().operands(inst));
        let (value, ty) = match self.function()[inst].opcode() {
            Opcode::Store => (operands[0], self.moved_type(inst)),
            _ if matches!(self.intrinsic(inst), Some(Memcpy | Memmove)) => {
                let (object, offset) = constant_offset(self, self.id(operands[1]));
                let source = self.fixed_value(self.ir_value(object))?;
                let length = self.module.as_uint(operands[2]).filter(|&it| it > 0)?;
                let ty = self.vector(Type::I8, length.try_into().ok()?);
                (constants.read(source, offset.try_into().ok()?, ty)?, ty)
            }
            _ => return None,
        };
        // Elsewhere null need not be zero, and a collector may have to see each pointer.
        let is_plain = ty == Type::PTR || constants.plain_bits(ty).is_some();
        Some(is_plain && value == self.module.zero(ty))
    }

    fn rare_target(&self, branch: ir::Inst, targets: [ir::Block; 2]) -> Option<ir::Block> {
        let weights = self.module.node(self.function().attachment(branch, MetadataKind::Prof)?)?;
        let &[.., then, otherwise] = &weights.operands[..] else { return None };
        let weights =
            [self.module.as_uint(then.as_value()?)?, self.module.as_uint(otherwise.as_value()?)?];
        (0..2).find(|&side| weights[side] < weights[1 - side] / RARITY).map(|side| targets[side])
    }

    fn counted(&self, condition: ir::Value, [then, otherwise]: [ir::Block; 2]) -> Option<Counted> {
        let test = self
            .function()
            .operation(self.module, condition)
            .filter(|it| it.opcode == Opcode::ICmp)?;
        let bound = self.module.as_int(test.operands[1]).filter(|&it| it >= 0)?;
        let (end, successor) = match test.predicate? {
            Predicate::Ne | Predicate::Ult | Predicate::Slt => (bound, then),
            Predicate::Eq | Predicate::Uge | Predicate::Sge => (bound, otherwise),
            Predicate::Ule | Predicate::Sle => (bound.checked_add(1)?, then),
            Predicate::Ugt | Predicate::Sgt => (bound.checked_add(1)?, otherwise),
            _ => return None,
        };
        Some(Counted { value: self.id(test.operands[0]), end, successor: block_id(successor) })
    }
}
