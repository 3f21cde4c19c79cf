//! How addresses and indices are made.
//!
//! Cranelift's addresses are plain integers, so in `iadd a, b` either side may be the pointer, or
//! neither. The library takes the result to lie in the object of the base, so a sum is taken apart
//! only where that is [certain](crate::slots). Otherwise both sides escape.
//!
//! An access to `heap + uextend x` is described as one to `x`, as WebAssembly wrote it. That cannot
//! be mistaken for a real address, which has 64 bits in such a function.

use core::borrow::Borrow;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::InstructionData::{self, *};
use cranelift_codegen::ir::{self, Function, Opcode, types};
use memssa::{Host, Integer, NoWrap, Offset, Pointer, Site, Value};

use crate::access::parts;
use crate::host::{FunctionHost, insts};

/// What a [`Value`] stands for. Cranelift makes the address of a slot or symbol anew wherever it is
/// needed, and the library wants one value for each.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    Real(ir::Value),
    Slot(ir::StackSlot),
    Symbol(ir::GlobalValue),
    /// Address zero, in this many bits.
    Zero(u32),
}

impl Name {
    pub fn id(self) -> Value {
        Value::new(match self {
            Self::Real(value) => 4 * value.index(),
            Self::Slot(slot) => 4 * slot.index() + 1,
            Self::Symbol(symbol) => 4 * symbol.index() + 2,
            Self::Zero(bits) => 4 * bits as usize + 3,
        })
    }

    pub fn of(id: Value) -> Self {
        match (id.index() % 4, id.index() / 4) {
            (0, index) => Self::Real(ir::Value::new(index)),
            (1, index) => Self::Slot(ir::StackSlot::new(index)),
            (2, index) => Self::Symbol(ir::GlobalValue::new(index)),
            (_, bits) => Self::Zero(bits as u32),
        }
    }
}

/// The address, offset and byte order of a `readonly` load.
pub(crate) type Field = (ir::Value, i32, Option<ir::Endianness>);

/// The instruction that gives `value`.
pub(crate) fn definition(function: &Function, value: ir::Value) -> Option<&InstructionData> {
    Some(&function.dfg.insts[function.dfg.value_def(value).inst()?])
}

/// The parts of `iadd(iadd(field, uextend x), iconst)`, where the constant may be missing.
fn heap_address(function: &Function, address: ir::Value) -> Option<(Field, ir::Value, i64)> {
    let sum = |value| match *definition(function, value)? {
        Binary { opcode: Opcode::Iadd, args } => Some((args[0], definition(function, args[1])?)),
        _ => None,
    };
    let ((base, index), bytes) = match sum(address)? {
        (rest, UnaryImm { imm, .. }) => (sum(rest)?, i32::try_from(imm.bits()).ok()?),
        parts => (parts, 0),
    };
    let &Unary { opcode: Opcode::Uextend, arg: index } = index else { return None };
    let &Load { opcode: Opcode::Load, arg, offset, flags } = definition(function, base)? else {
        return None;
    };
    let flags = function.dfg.mem_flags[flags];
    let field = (arg, offset.into(), flags.explicit_endianness());
    (flags.readonly() && function.dfg.value_type(index) == types::I32).then_some((
        field,
        index,
        bytes.into(),
    ))
}

/// The first field of a parameter of the function that is used as the base of a heap.
pub(crate) fn find_heap(function: &Function) -> Option<Field> {
    let parameters = function.dfg.block_params(function.layout.entry_block()?);
    let accesses = insts(function).filter_map(|inst| parts(&function.dfg.insts[inst]));
    let mut fields = accesses.filter_map(|it| Some(heap_address(function, it.2)?.0));
    fields.find(|field| parameters.contains(&field.0))
}

impl<F: Borrow<Function>> FunctionHost<F> {
    /// The index that `address` has in the heap, and the bytes on from there.
    pub(crate) fn heap_index(&self, address: ir::Value) -> Option<(ir::Value, i64)> {
        let (field, index, bytes) =
            self.heap.and_then(|_| heap_address(self.function(), address))?;
        (Some(field) == self.heap).then_some((index, bytes))
    }

    pub(crate) fn describe_pointer(&self, name: Name) -> Option<Pointer> {
        let value = match name {
            Name::Real(value) => value,
            Name::Slot(slot) => {
                return self.slots.object(self.function(), slot).map(Pointer::Object);
            }
            // Two symbols may name one thing, so only slots are objects.
            Name::Symbol(_) | Name::Zero(_) => return None,
        };
        let bits = self.width(value)?;
        let Some(data) = definition(self.function(), value) else {
            return (self.site(name.id()) != Site::Outside).then_some(Pointer::Phi);
        };
        let offset = match *data {
            Binary { opcode: opcode @ (Opcode::Iadd | Opcode::Isub), args } => {
                let sign = if opcode == Opcode::Iadd { 1 } else { -1 };
                let [base, index] = self.base_and_index(value, args, sign)?;
                match self.constant(index) {
                    Some(bytes) => Offset::new(self.value(base), bytes.wrapping_mul(sign)),
                    None => Offset::indexed(self.value(base), self.value(index), sign),
                }
            }
            Ternary { opcode: Opcode::Select, args } => {
                let [condition, arms @ ..] = args.map(|arg| self.value(arg));
                return Some(Pointer::Select { condition, arms });
            }
            StackAddr { stack_slot, offset, .. } => {
                Offset::new(Name::Slot(stack_slot).id(), offset.into())
            }
            UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                Offset::new(Name::Symbol(global_value).id(), 0)
            }
            UnaryImm { imm, .. } => Offset::new(Name::Zero(bits).id(), imm.bits()),
            _ => return None,
        };
        Some(Pointer::Offset(Offset { bits, wraps_like_accesses: self.heap.is_none(), ..offset }))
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
        let (function, slots) = (self.function(), &self.slots);
        let mut choices =
            [[left, right], [right, left]].into_iter().take(1 + usize::from(sign > 0));
        if let Some(base) = slots.private_base(function, sum) {
            return choices.find(|choice| choice[0] == base);
        }
        let is_literal = |it| matches!(definition(function, it), Some(UnaryImm { .. }));
        // Without an exposed slot there is no object to leave, and either side will do as the base.
        let any = (!slots.is_any_exposed).then_some([left, right]);
        choices.find(|choice| is_literal(choice[1])).or(any)
    }

    pub(crate) fn describe_integer(&self, value: ir::Value) -> Option<Integer> {
        let (bits, wraps) = (self.width(value)?, NoWrap::default());
        Some(match *definition(self.function(), value)? {
            UnaryImm { .. } => Integer::Constant(self.constant(value)?),
            Unary { opcode: Opcode::Uextend, arg } => Integer::ZeroExtend(self.value(arg)),
            Unary { opcode: Opcode::Sextend, arg } => Integer::SignExtend(self.value(arg)),
            Binary { opcode, args: [left, right] } => {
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
                        Integer::Multiply(operand, signed(1 << (constant as u32 % bits)), wraps)
                    }
                    Opcode::Band if constant >= 0 => Integer::Between(0, constant),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The bits of a scalar integer that could be an address or an index.
    pub(crate) fn width(&self, value: ir::Value) -> Option<u32> {
        let ty = self.function().dfg.value_type(value);
        (ty.is_int() && ty.bits() <= 64).then(|| ty.bits())
    }

    /// The value of an `iconst`, extended by its sign.
    fn constant(&self, value: ir::Value) -> Option<i64> {
        let UnaryImm { imm, .. } = definition(self.function(), self.current(value))? else {
            return None;
        };
        Some(imm.sign_extend_from_width(self.width(value)?).bits())
    }
}
