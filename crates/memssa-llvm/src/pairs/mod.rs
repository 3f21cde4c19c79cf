//! Rules that compare one store with one later load, for what the library's addresses cannot say.
//!
//! The store dominates the load, so a value that both use is the same for both.

mod alignment;
mod indices;
mod separate;

use memssa::flow::Dominators;
use memssa::{Offset, Pointer};
use memssa_ir as ir;
use memssa_ir::{Flags, Opcode};

use crate::host::FunctionHost;
use crate::rules::Rules;

pub(crate) use separate::Separation;

/// How many constant steps are taken off an address. They may be circular in code that never runs.
const MAX_STEPS: usize = 8;

/// A plain load or store, at a constant distance from `base`.
#[derive(Clone, Copy)]
struct Access {
    inst: ir::Inst,
    base: ir::Value,
    offset: i64,
    /// In bytes. That of a scalable vector is still to be multiplied by `vscale`.
    size: u64,
    is_scalable: bool,
}

impl FunctionHost<'_, '_> {
    pub(crate) fn is_disjoint_pair(
        &self,
        store: ir::Inst,
        load: ir::Inst,
        dominators: &Dominators,
    ) -> bool {
        let function = self.function();
        if !self.rules.contains(Rules::BASIC) || function.address(store) == function.address(load) {
            return false;
        }
        let Some((store, load)) = self.access(store).zip(self.access(load)) else { return false };
        self.rules.contains(Rules::ALIGNMENT) && self.differ_in_alignment(&store, &load, dominators)
            || self.rules.contains(Rules::RANGES) && self.differ_in_index(&store, &load)
            || function.has_bundles() && self.have_separate_storage(&store, &load, dominators)
    }

    fn access(&self, inst: ir::Inst) -> Option<Access> {
        let (function, data) = (self.function(), &self.function()[inst]);
        let (pointer, ty) = match (data.opcode(), function.operands(inst)) {
            _ if data.is_volatile() || data.ordering().is_some() => return None,
            (Opcode::Load, &[pointer]) => (pointer, data.ty()),
            (Opcode::Store, &[value, pointer]) => (pointer, function.type_of(self.module, value)),
            _ => return None,
        };
        let (layout, (base, offset)) = (self.module.types().layout(ty)?, self.split(pointer));
        Some(Access { inst, base, offset, size: layout.store_size, is_scalable: layout.scalable })
    }

    /// What `pointer` is a constant number of bytes from, and that number. Unlike
    /// [`memssa::constant_offset`] it stops at casts, which may change the address.
    fn split(&self, mut pointer: ir::Value) -> (ir::Value, i64) {
        let mut bytes = 0i64;
        for _ in 0..MAX_STEPS {
            let Some((step, _)) = self.gep(pointer).filter(|it| it.0.terms.is_empty()) else {
                break;
            };
            (pointer, bytes) = (self.ir_value(step.base), bytes.wrapping_add(step.bytes));
        }
        (pointer, bytes)
    }

    /// The offset and the flags of `pointer`, if it is a `getelementptr`.
    #[inline]
    fn gep(&self, pointer: ir::Value) -> Option<(Offset, Flags)> {
        let data = &self.function()[pointer.as_inst()?];
        match (data.opcode() == Opcode::GetElementPtr).then(|| self.describe_pointer(pointer))? {
            Pointer::Offset(offset) => Some((offset, data.flags())),
            _ => None,
        }
    }
}
