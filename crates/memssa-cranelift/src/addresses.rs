//! How addresses and indices are made.
//!
//! Cranelift's addresses are plain integers, so in `iadd a, b` either side may be the pointer, or
//! neither. The library takes the result to lie in the object of the base, so a sum is taken apart
//! only where that is [certain](crate::slots). Otherwise both sides escape.

use core::borrow::Borrow;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{self, Function, InstructionData, Opcode};
use memssa::{Integer, NoWrap, Object, Offset, Origin, Pointer, Term, Value};

use crate::host::FunctionHost;
use crate::values::{Name, definition, field};

impl<F: Borrow<Function>> FunctionHost<F> {
    #[inline]
    pub(crate) fn describe_pointer(&self, name: Name) -> Option<Pointer> {
        match name {
            Name::Real(value) => self.describe_real_pointer(value),
            Name::InHeap(index) => {
                Some(indexed(Name::HEAP.id(), Name::Extended(index).id(), 1, 64))
            }
            Name::Slot(slot) => {
                let data = &self.function().sized_stack_slots[slot];
                let object = Object { size: Some(data.size.into()), ..Object::new(Origin::Stack) };
                let is_seen = data.key.is_some() || self.scan.watched.contains(slot);
                (!is_seen).then_some(Pointer::Object(object))
            }
            // Two symbols may name one thing, so only slots are objects.
            Name::Extended(_) | Name::Fixed(_) => None,
        }
    }

    fn describe_real_pointer(&self, value: ir::Value) -> Option<Pointer> {
        let bits = self.width(value)?;
        let Some(data) = definition(self.function(), value) else {
            return self.is_phi(value).then_some(Pointer::Phi);
        };
        let moved = |base, bytes| Pointer::Offset(Offset { bits, ..Offset::new(base, bytes) });
        Some(match *data {
            InstructionData::Binary { opcode: opcode @ (Opcode::Iadd | Opcode::Isub), args } => {
                let sign = if opcode == Opcode::Iadd { 1 } else { -1 };
                let [base, index] = self.base_and_index(value, args, sign)?;
                match self.constant(index) {
                    Some(bytes) => moved(self.value(base), bytes.wrapping_mul(sign)),
                    None => indexed(self.value(base), self.value(index), sign, bits),
                }
            }
            InstructionData::Ternary { opcode: Opcode::Select, args } => {
                let [condition, first, second] = args.map(|arg| self.value(arg));
                Pointer::Select { condition, arms: [first, second] }
            }
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                moved(Name::Slot(stack_slot).id(), offset.into())
            }
            InstructionData::UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                moved(Name::Fixed(2 * global_value.index() + 1).id(), 0)
            }
            InstructionData::UnaryImm { imm, .. } => moved(Name::Fixed(0).id(), imm.bits()),
            _ => {
                let field = field(self.function(), data).filter(|_| bits == 64)?;
                moved(Name::field(self.scan.fields.iter().position(|&it| it == field)?).id(), 0)
            }
        })
    }

    /// The operands of `sum`, which is `left + sign * right`, if it stays in the object of one.
    ///
    /// Where a slot is involved, a pending replacement must not change the choice. The walker could
    /// otherwise hold the sum for opaque, and then learn that the slot does not escape there.
    fn base_and_index(
        &self,
        sum: ir::Value,
        [left, right]: [ir::Value; 2],
        sign: i64,
    ) -> Option<[ir::Value; 2]> {
        let (function, slots) = (self.function(), &self.scan.slots);
        let mut choices =
            [[left, right], [right, left]].into_iter().take(1 + usize::from(sign > 0));
        if let Some(base) = slots.private_base(function, sum) {
            return choices.find(|choice| choice[0] == base);
        }
        let is_literal =
            |it| matches!(definition(function, it), Some(InstructionData::UnaryImm { .. }));
        let literal = choices.clone().find(|choice| is_literal(choice[1]));
        literal.or_else(|| choices.find(|choice| !slots.is_any_exposed && self.is_index(choice[1])))
    }

    #[inline]
    pub(crate) fn describe_integer(&self, value: ir::Value, bits: u32) -> Option<Integer> {
        let wraps = NoWrap::default();
        Some(match *definition(self.function(), value)? {
            InstructionData::UnaryImm { imm, .. } => {
                Integer::Constant(imm.sign_extend_from_width(bits).bits())
            }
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
            _ => return None,
        })
    }

    /// The bits of a scalar integer that could be an address or an index.
    #[inline]
    pub(crate) fn width(&self, value: ir::Value) -> Option<u32> {
        let ty = self.function().dfg.value_type(value);
        (ty.is_int() && ty.bits() <= 64).then(|| ty.bits())
    }

    /// The value of an `iconst`, extended by its sign.
    #[inline]
    pub(crate) fn constant(&self, value: ir::Value) -> Option<i64> {
        let value = self.current(self.function().dfg.resolve_aliases(value));
        let InstructionData::UnaryImm { imm, .. } = definition(self.function(), value)? else {
            return None;
        };
        Some(imm.sign_extend_from_width(self.width(value)?).bits())
    }

    /// Whether `value` looks like an index. A wrong guess costs only precision.
    fn is_index(&self, value: ir::Value) -> bool {
        let describe = |value| self.describe_integer(value, self.width(value)?);
        let unbumped = match self.ir_value(self.value(value)).and_then(describe) {
            Some(Integer::Add(operand, ..)) => self.ir_value(operand).and_then(describe),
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

#[inline]
fn indexed(base: Value, index: Value, scale: i64, bits: u32) -> Pointer {
    let mut offset = Offset { bits, in_bounds: false, ..Offset::new(base, 0) };
    offset.terms.push(Term { index, scale, non_negative: false });
    Pointer::Offset(offset)
}
