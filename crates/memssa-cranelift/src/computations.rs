//! Which computations the passes number, and by what.
//!
//! Cranelift merges equal computations itself. The passes need to only where that shows two
//! addresses to be equal, and not even there for the steps that the library follows.

use cranelift_codegen::ir::{self, Function, InstructionData, Opcode, types};
use memssa::Value;
use memssa_passes::Operation;

use crate::host::FunctionHost;

impl FunctionHost<&mut Function> {
    /// What `inst` computes, its one constant operand included, if it has no other effect.
    #[inline]
    pub(crate) fn computation(&self, inst: ir::Inst) -> Option<(Operation, ir::Value)> {
        let dfg = &self.function.dfg;
        let data = dfg.insts[inst];
        let pair = |high: u32, low: i32| u64::from(high) << 32 | u64::from(low as u32);
        let (side, immediate) = match data {
            InstructionData::UnaryImm { imm, .. } => (0, imm.bits() as u64),
            InstructionData::Unary { .. } | InstructionData::Ternary { .. } => (0, 0),
            InstructionData::Binary { args, .. } => {
                self.constant_operand(args).map_or((0, 0), |(side, it)| (1 + side, it as u64))
            }
            InstructionData::Load { opcode: Opcode::Load, offset, flags, .. }
                if self.is_constant_load(inst) =>
            {
                let order = dfg.mem_flags[flags].explicit_endianness();
                (0, pair(order.map_or(0, |order| 1 + order as u32), offset.into()))
            }
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                (0, pair(stack_slot.as_u32(), offset.into()))
            }
            InstructionData::UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                (0, global_value.as_u32().into())
            }
            _ => return None,
        };
        let opcode = data.opcode();
        let &[result] = dfg.inst_results(inst) else { return None };
        let kind =
            (side as u128) << 32 | (opcode as u128) << 16 | dfg.value_type(result).index() as u128;
        (!opcode.can_trap() && !opcode.other_side_effects())
            .then_some((Operation(kind << 64 | u128::from(immediate)), result))
    }

    /// The operands that the [`computation`](Self::computation) leaves out, if it is worth numbering.
    #[inline]
    pub(crate) fn distinguishing_operands(
        &self,
        inst: ir::Inst,
    ) -> Option<impl Iterator<Item = Value>> {
        let dfg = &self.function.dfg;
        let bits = self.width(dfg.first_result(inst))?;
        let constant = match dfg.insts[inst] {
            InstructionData::Binary { opcode: Opcode::Iadd, args }
                if bits == 64 && self.is_index(args[1]) =>
            {
                return None;
            }
            InstructionData::Binary { args, .. } => self.constant_operand(args).map(|it| it.0),
            InstructionData::Unary { opcode: Opcode::Uextend, arg }
                if dfg.value_type(arg) == types::I32 =>
            {
                return None;
            }
            InstructionData::Unary { .. } | InstructionData::Ternary { .. } => None,
            InstructionData::Load { .. } if self.roots.of(self.function, inst).is_none() => None,
            _ => return None,
        };
        let operands = dfg.inst_args(inst).iter().enumerate();
        Some(operands.filter(move |&(side, _)| Some(side) != constant).map(|(_, &operand)| {
            let root =
                dfg.value_def(operand).inst().and_then(|it| self.roots.of(self.function, it));
            match root {
                Some((root, 0)) if self.width(operand) == Some(64) => root,
                _ => self.value(operand),
            }
        }))
    }

    #[inline]
    fn constant_operand(&self, [left, right]: [ir::Value; 2]) -> Option<(usize, i64)> {
        self.constant(right).map(|it| (1, it)).or_else(|| self.constant(left).map(|it| (0, it)))
    }
}
