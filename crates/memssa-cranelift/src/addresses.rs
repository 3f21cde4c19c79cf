//! How addresses and indices are made.
//!
//! Cranelift's addresses are plain integers, so in `iadd a, b` either side may be the pointer. A sum
//! is taken apart only if one side is plainly an index. Otherwise both escape.

use core::borrow::Borrow;

use cranelift_codegen::ir::{self, BlockArg, Function, InstructionData, Opcode, ValueDef};
use memssa::{Integer, NoWrap, Offset, Pointer, Term};

use crate::host::FunctionHost;

impl<F: Borrow<Function>> FunctionHost<F> {
    pub(crate) fn describe_pointer(&self, value: ir::Value) -> Pointer {
        let (function, dfg) = (self.function(), &self.function().dfg);
        let Some(bits) = self.width(value) else { return Pointer::Opaque };
        let moved = |base, bytes| Offset { bits, ..Offset::new(base, bytes) };
        let inst = match dfg.value_def(value) {
            ValueDef::Result(inst, _) => inst,
            ValueDef::Param(..) if self.is_phi(value) => return Pointer::Phi,
            _ => return Pointer::Opaque,
        };
        let indexed = |base, index, scale| {
            let mut offset = Offset { in_bounds: false, ..moved(self.value(base), 0) };
            offset.terms.push(Term { index: self.value(index), scale, non_negative: false });
            Pointer::Offset(offset)
        };
        match dfg.insts[inst] {
            InstructionData::Binary { opcode, args: [left, right] } => match opcode {
                Opcode::Iadd if let Some(bytes) = self.constant(right) => {
                    Pointer::Offset(moved(self.value(left), bytes))
                }
                Opcode::Iadd if self.is_index(right) => indexed(left, right, 1),
                Opcode::Iadd if self.is_index(left) => indexed(right, left, 1),
                Opcode::Isub if self.is_index(right) => indexed(left, right, -1),
                _ => Pointer::Opaque,
            },
            InstructionData::Ternary { opcode: Opcode::Select, args } => {
                let [condition, first, second] = args.map(|arg| self.value(arg));
                Pointer::Select { condition, arms: [first, second] }
            }
            _ => match self.roots.of(function, inst) {
                Some((root, bytes)) => Pointer::Offset(moved(root, bytes)),
                None => Pointer::Opaque,
            },
        }
    }

    pub(crate) fn describe_integer(&self, value: ir::Value) -> Option<Integer> {
        let wraps = NoWrap::default();
        let bits = self.width(value)?;
        Some(match *self.definition(value)? {
            InstructionData::Unary { opcode: Opcode::Uextend, arg } => {
                Integer::ZeroExtend(self.value(arg))
            }
            InstructionData::Unary { opcode: Opcode::Sextend, arg } => {
                Integer::SignExtend(self.value(arg))
            }
            InstructionData::Binary { opcode, args: [left, right] } => {
                let commutes = matches!(opcode, Opcode::Iadd | Opcode::Imul | Opcode::Band);
                let (operand, constant) = match self.constant(right) {
                    Some(constant) => (self.value(left), constant),
                    None => (self.value(right), self.constant(left).filter(|_| commutes)?),
                };
                let signed = |number: i64| number << (64 - bits) >> (64 - bits);
                match opcode {
                    Opcode::Iadd => Integer::Add(operand, constant, wraps),
                    Opcode::Isub => Integer::Add(operand, signed(constant.wrapping_neg()), wraps),
                    Opcode::Imul => Integer::Multiply(operand, constant, wraps),
                    Opcode::Ishl => {
                        let shift = constant as u32 % bits;
                        Integer::Multiply(operand, signed(1 << shift), wraps)
                    }
                    Opcode::Band if constant >= 0 => Integer::Between(0, constant),
                    _ => return None,
                }
            }
            _ => Integer::Constant(self.constant(value)?),
        })
    }

    /// The bits of a scalar integer that could be an address or an index.
    #[inline]
    pub(crate) fn width(&self, value: ir::Value) -> Option<u32> {
        let ty = self.function().dfg.value_type(value);
        (ty.is_int() && ty.bits() <= 64).then(|| ty.bits())
    }

    /// What each edge into its block passes for a block parameter.
    pub(crate) fn arguments(
        &self,
        parameter: ir::Value,
    ) -> impl Iterator<Item = (ir::Block, BlockArg)> {
        let dfg = &self.function().dfg;
        let definition = dfg.value_def(parameter);
        self.edges_into(definition.unwrap_block()).filter_map(move |(from, call)| {
            Some((from, call.args(&dfg.value_lists).nth(definition.num())?))
        })
    }

    #[inline]
    fn definition(&self, value: ir::Value) -> Option<&InstructionData> {
        let dfg = &self.function().dfg;
        Some(&dfg.insts[dfg.value_def(value).inst()?])
    }

    /// The value of an `iconst`, extended by its sign.
    #[inline]
    pub(crate) fn constant(&self, value: ir::Value) -> Option<i64> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)? else { return None };
        Some(imm.sign_extend_from_width(self.width(value)?).bits())
    }

    #[inline]
    pub(crate) fn is_index(&self, value: ir::Value) -> bool {
        let opcode = self.definition(value).map(InstructionData::opcode);
        matches!(opcode, Some(Opcode::Iconst | Opcode::Uextend | Opcode::Sextend))
            || self.is_computed_index(value)
    }

    fn is_computed_index(&self, value: ir::Value) -> bool {
        let unbumped = match self.describe_integer(value) {
            Some(Integer::Add(operand, ..)) => {
                self.ir_value(operand).and_then(|operand| self.describe_integer(operand))
            }
            integer => integer,
        };
        match unbumped {
            Some(Integer::Constant(_) | Integer::SignExtend(_) | Integer::ZeroExtend(_)) => true,
            Some(Integer::Multiply(_, scale, _)) => scale.unsigned_abs() > 1,
            Some(Integer::Between(_, mask)) => mask <= u16::MAX.into(),
            Some(Integer::Add(..)) | None => false,
        }
    }
}
