//! The library's handles for Cranelift's values, and for addresses that have no one value there.
//!
//! Cranelift works an address out anew wherever it is needed. The library wants one value for each
//! object, and takes each value apart only once, so such addresses get made-up values.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{self, Function, InstructionData, Opcode, StackSlot, ValueDef};
use memssa::Value;

/// What a [`Value`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Real(ir::Value),
    /// `uextend.i64` of a 32-bit value.
    Extended(ir::Value),
    /// That, added to the first [`Field`]: an address in a WebAssembly heap.
    InHeap(ir::Value),
    Slot(StackSlot),
    /// Another address that stays the same throughout the function. Zero is address zero, odd
    /// numbers are symbols, and the other even ones are fields.
    Fixed(usize),
}

impl Name {
    pub const HEAP: Self = Self::field(0);

    pub const fn field(position: usize) -> Self {
        Self::Fixed(2 * position + 2)
    }

    #[inline]
    pub fn id(self) -> Value {
        Value::new(match self {
            Self::Real(value) => 4 * value.index(),
            Self::Extended(value) => 4 * value.index() + 1,
            Self::InHeap(value) => 4 * value.index() + 2,
            Self::Slot(slot) => 8 * slot.index() + 3,
            Self::Fixed(number) => 8 * number + 7,
        })
    }

    #[inline]
    pub fn of(id: Value) -> Self {
        let (value, number) = (ir::Value::new(id.index() / 4), id.index() / 8);
        match id.index() % 4 {
            0 => Self::Real(value),
            1 => Self::Extended(value),
            2 => Self::InHeap(value),
            _ if id.index() % 8 == 3 => Self::Slot(StackSlot::new(number)),
            _ => Self::Fixed(number),
        }
    }
}

/// A `readonly` load of an address from a parameter: the parameter, offset and byte order.
pub(crate) type Field = (ir::Value, i32, Option<ir::Endianness>);

/// The field that `data` loads, if its result is 64 bits wide.
#[inline]
pub(crate) fn field(function: &Function, data: &InstructionData) -> Option<Field> {
    let &InstructionData::Load { opcode: Opcode::Load, arg, offset, flags } = data else {
        return None;
    };
    let flags = Some(function.dfg.mem_flags[flags]).filter(|flags| flags.readonly())?;
    Some((arg, offset.into(), flags.explicit_endianness()))
}

/// Whether the function is called with `value`.
pub(crate) fn is_parameter(function: &Function, value: ir::Value) -> bool {
    let entry = function.layout.entry_block();
    matches!(function.dfg.value_def(value), ValueDef::Param(block, _) if Some(block) == entry)
}

/// The instruction that gives `value`.
#[inline]
pub(crate) fn definition(function: &Function, value: ir::Value) -> Option<&InstructionData> {
    Some(&function.dfg.insts[function.dfg.value_def(value).inst()?])
}
