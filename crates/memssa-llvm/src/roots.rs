//! A quick look at what kinds of object a pointer can lie in, without working out any offset.
//!
//! It only spares the library work: most pointers are opaque or on the stack, and then neither a
//! summary nor the search for escapes needs to take them apart.

use memssa::{Object, Origin, Pointer};
use memssa_ir as ir;
use memssa_ir::{FnFlags, Opcode, ParamFlags};

use crate::host::FunctionHost;

/// Bounds a search among instructions that have not been looked at.
const MAX_HOPS: usize = 6;

bitflags::bitflags! {
    /// The kinds of object that a pointer may lie in. None if it is null, or no pointer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Roots: u8 {
        const STACK = 1;
        /// One that had escaped, with no more to say about it. Alone, it is certain.
        const OPAQUE = 1 << 1;
        /// A parameter's, a global, or what a global holds.
        const OUTER = 1 << 2;
        /// An allocation, or the object of a parameter that has it to itself.
        const OWN = 1 << 3;

        /// Those whose escapes the function can follow.
        const LOCAL = Self::STACK.bits() | Self::OWN.bits();
        /// Those that its callers can tell apart.
        const VISIBLE = Self::OUTER.bits() | Self::OWN.bits();
    }
}

impl FunctionHost<'_, '_> {
    /// The roots of any value, given those of the first few instructions.
    #[inline(always)]
    pub(crate) fn roots(&self, known: &[Roots], value: ir::Value) -> Roots {
        match value.as_inst() {
            Some(inst) if inst.index() < known.len() => known[inst.index()],
            Some(_) => self.search_roots(known, value),
            None => self.outer_roots(value),
        }
    }

    #[inline(never)]
    fn search_roots(&self, known: &[Roots], mut value: ir::Value) -> Roots {
        if !self.is_pointer(value) {
            return Roots::empty();
        }
        for _ in 0..MAX_HOPS {
            let Some(inst) = value.as_inst() else { return self.outer_roots(value) };
            match known.get(inst.index()).map_or_else(|| self.step_to_roots(inst), |&it| Ok(it)) {
                Ok(roots) => return roots,
                Err(source) => value = source,
            }
        }
        Roots::all()
    }

    #[inline]
    fn outer_roots(&self, value: ir::Value) -> Roots {
        let is_own = ParamFlags::NOALIAS | ParamFlags::BYVAL;
        let is_nowhere =
            || value == ir::Value::NULL && !self.flags.contains(FnFlags::NULL_POINTER_IS_VALID);
        match value.as_arg() {
            Some(arg) if self.parameters[arg.index()].flags.intersects(is_own) => Roots::OWN,
            _ if self.is_pointer(value) && !is_nowhere() => Roots::OUTER,
            _ => Roots::empty(),
        }
    }

    /// The roots of the pointer that `inst` makes, or else another pointer that has the same.
    #[inline(always)]
    fn step_to_roots(&self, inst: ir::Inst) -> Result<Roots, ir::Value> {
        let function = self.function();
        match (function[inst].opcode(), function.operands(inst)) {
            (Opcode::GetElementPtr, &[base, ..]) => Err(base),
            (Opcode::Alloca, _) => Ok(Roots::STACK),
            (Opcode::Load, &[from]) => match self.slot(from) {
                None if from.is_local() && self.table_entries(from).is_none() => Ok(Roots::OPAQUE),
                None => Ok(Roots::OUTER),
                Some(slot) if slot.is_copy => Err(function.operands(slot.stores[0])[0]),
                Some(_) => Ok(Roots::all()),
            },
            (Opcode::IntToPtr | Opcode::ExtractValue, _) => Ok(Roots::OPAQUE),
            _ => Ok(Roots::all()),
        }
    }

    /// The roots of the pointer that `inst` makes, by a closer look than a search takes.
    #[inline(always)]
    pub(crate) fn derive_roots(&self, known: &[Roots], inst: ir::Inst) -> Roots {
        let of = |&value: &ir::Value| self.roots(known, value);
        match self.function()[inst].opcode() {
            Opcode::GetElementPtr | Opcode::Alloca | Opcode::Load => {
                self.step_to_roots(inst).unwrap_or_else(|source| of(&source))
            }
            Opcode::Phi => self.function().operands(inst).iter().step_by(2).map(of).collect(),
            _ => self.described_roots(known, inst),
        }
    }

    #[inline(never)]
    fn described_roots(&self, known: &[Roots], inst: ir::Inst) -> Roots {
        let of = |value| self.roots(known, self.ir_value(value));
        match self.describe_pointer(inst.into()) {
            Pointer::Opaque => Roots::OPAQUE,
            Pointer::Object(Object { origin: Origin::Heap, .. }) => Roots::OWN,
            Pointer::Offset(offset) => of(offset.base),
            Pointer::Within(base) => of(base),
            Pointer::Select { arms, .. } => arms.into_iter().map(of).collect(),
            _ => Roots::all(),
        }
    }
}
