//! Describes an instruction that is to be inserted.

use smallvec::SmallVec;

use crate::inst::{Detail, Extra};
use crate::{Block, Flags, InstData, Opcode, Ordering, Predicate, Type, Value};

/// An instruction that is not in a function yet. The caller sees to it that its types agree.
#[derive(Clone, Debug)]
pub struct NewInst {
    pub(super) data: InstData,
    pub(super) operands: SmallVec<[Value; 4]>,
}

impl NewInst {
    /// An instruction with a result of type `ty`, and operands in the order given at [`Opcode`].
    ///
    /// # Panics
    ///
    /// For calls, exception handling, `va_arg`, `atomicrmw` and `cmpxchg`, which can only be
    /// [copied](crate::Function::insert_copy).
    pub fn new(opcode: Opcode, ty: Type, operands: &[Value]) -> Self {
        assert!(opcode.is_written_from_data(), "a new `{opcode}` can only be a copy");
        Self { data: InstData::new(opcode, ty), operands: operands.into() }
    }

    /// `load ty, ptr address, align align`.
    pub fn load(ty: Type, address: Value, align: u64) -> Self {
        Self::new(Opcode::Load, ty, &[address]).with_align(align)
    }

    /// `store value, ptr address, align align`.
    pub fn store(value: Value, address: Value, align: u64) -> Self {
        Self::new(Opcode::Store, Type::VOID, &[value, address]).with_align(align)
    }

    /// `getelementptr i8, pointer base, offset`, where `pointer` is the type of `base`.
    pub fn byte_offset(pointer: Type, base: Value, offset: Value) -> Self {
        Self::new(Opcode::GetElementPtr, pointer, &[base, offset]).with_source_type(Type::I8)
    }

    /// A phi without values: see [`add_incoming`](crate::Function::add_incoming).
    pub fn phi(ty: Type) -> Self {
        Self::new(Opcode::Phi, ty, &[])
    }

    /// `br label to`.
    pub fn jump(to: Block) -> Self {
        Self::new(Opcode::Br, Type::VOID, &[to.into()])
    }

    /// `br i1 condition, label then, label otherwise`.
    pub fn branch(condition: Value, then: Block, otherwise: Block) -> Self {
        Self::new(Opcode::Br, Type::VOID, &[condition, then.into(), otherwise.into()])
    }

    /// `unreachable`.
    pub fn unreachable() -> Self {
        Self::new(Opcode::Unreachable, Type::VOID, &[])
    }

    /// Sets the alignment of an access or `alloca`, a power of two in bytes.
    pub fn with_align(mut self, align: u64) -> Self {
        self.data.align_log2 = align.ilog2() as u8;
        self
    }

    /// Sets the optional words. A `syncscope` other than `singlethread` can only be copied.
    pub fn with_flags(mut self, flags: Flags) -> Self {
        self.data.flags = flags - Flags::TARGET_SCOPE;
        self
    }

    /// Makes a load or store atomic, or completes a `fence`.
    pub fn with_ordering(mut self, ordering: Ordering) -> Self {
        self.data.ordering = Some(ordering);
        self
    }

    /// Completes a comparison.
    pub fn with_predicate(mut self, predicate: Predicate) -> Self {
        self.data.detail = Detail::Predicate(predicate);
        self
    }

    /// Completes a `getelementptr` or `alloca`.
    pub fn with_source_type(mut self, ty: Type) -> Self {
        self.data.extra = Extra(ty.to_bits());
        self
    }
}
