//! The bytes that a load or store touches, as a pointer and a constant offset.

use memssa::{Location, Size, constant_offset, offset_steps};
use memssa_ir::{Inst, Opcode, Value};
use memssa_llvm::FunctionHost;

/// `size` bytes at `base + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub base: Value,
    pub offset: i64,
    pub size: Option<u64>,
}

impl Address {
    /// What `inst` touches, if it has one address.
    pub fn of(host: &FunctionHost<'_, '_>, inst: Inst) -> Option<Self> {
        let (function, module) = (host.function(), host.module());
        let pointer = function.address(inst)?;
        let ty = match function[inst].opcode() {
            Opcode::Store => function.type_of(module, function.operands(inst)[0]),
            _ => function[inst].ty(),
        };
        Some(Self { size: module.types().store_size(ty), ..Self::at(host, pointer) })
    }

    /// Where `pointer` points.
    pub fn at(host: &FunctionHost<'_, '_>, pointer: Value) -> Self {
        let (base, offset) = constant_offset(host, host.id(pointer));
        Self { base: host.ir_value(base), offset, size: None }
    }

    /// Whether the two are certain to share a byte.
    pub fn overlaps(self, other: Self) -> bool {
        let reaches = |low: Self, high: Self| {
            low.offset <= high.offset && high.offset.abs_diff(low.offset) < low.size.unwrap_or(0)
        };
        self.base == other.base
            && self.size.and(other.size).is_some()
            && (reaches(self, other) || reaches(other, self))
    }

    pub fn location(self, host: &FunctionHost<'_, '_>) -> Location {
        let size = self.size.map_or(Size::Anywhere, Size::Exactly);
        Location { offset: self.offset, ..host.location(self.base, size) }
    }
}

/// The pointer that `pointer` is an offset from, whether or not the offset is constant.
pub(crate) fn object(host: &FunctionHost<'_, '_>, pointer: Value) -> Value {
    offset_steps(host, host.id(pointer))
        .last()
        .map_or(pointer, |(_, step)| host.ir_value(step.base))
}
