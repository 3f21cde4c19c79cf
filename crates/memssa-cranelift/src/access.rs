//! Loads, stores and atomic operations.
//!
//! Each alias region is a space of its own, and an access that names none may lie in any.

use core::borrow::Borrow;

use cranelift_codegen::ir::InstructionData::{self, *};
use cranelift_codegen::ir::{self, Function, MemFlags, MemFlagsData, Opcode, Type, types};
use memssa::{Capture, Control, Effects, Location, Size, Spaces, Trap};

use crate::addresses::{Name, definition};
use crate::host::FunctionHost;

/// Past this many, regions share spaces.
const REGIONS: u32 = 30;
/// Which pages can be read. A call may change that, and so may another thread.
const MAPPINGS: Spaces = Spaces(1 << REGIONS);

/// An instruction that touches memory at one address.
pub(crate) struct Access {
    pub opcode: Opcode,
    pub flags: MemFlagsData,
    pub address: ir::Value,
    pub offset: i32,
    /// What is stored, or else the result.
    pub value: ir::Value,
    pub ty: Type,
    /// The type of what lies in memory.
    pub memory: Type,
    pub region: Option<ir::AliasRegion>,
}

/// The opcode, flags, address, offset and stored value of an access.
#[inline(always)]
pub(crate) fn parts(
    data: &InstructionData,
) -> Option<(Opcode, MemFlags, ir::Value, i32, Option<ir::Value>)> {
    Some(match *data {
        Load { opcode, flags, arg, offset } => (opcode, flags, arg, offset.into(), None),
        Store { opcode, flags, args, offset } => {
            (opcode, flags, args[1], offset.into(), Some(args[0]))
        }
        LoadNoOffset { opcode: opcode @ Opcode::AtomicLoad, flags, arg } => {
            (opcode, flags, arg, 0, None)
        }
        StoreNoOffset { opcode, flags, args: [value, address] }
        | AtomicRmw { opcode, flags, args: [address, value], .. }
        | AtomicCas { opcode, flags, args: [address, _, value] } => {
            (opcode, flags, address, 0, Some(value))
        }
        _ => return None,
    })
}

/// Whether only its bytes can make an access trap. One that is `aligned` may trap if it is not.
fn traps_by_bytes(flags: MemFlagsData) -> bool {
    flags.notrap() || !flags.aligned()
}

impl Access {
    /// Whether it plainly lies inside a stack slot, and so cannot trap.
    pub fn is_in_slot(&self, function: &Function) -> bool {
        let Some(&StackAddr { stack_slot, offset, .. }) = definition(function, self.address) else {
            return false;
        };
        let room =
            i64::from(function.sized_stack_slots[stack_slot].size) - i64::from(self.memory.bytes());
        traps_by_bytes(self.flags)
            && (0..=room).contains(&(i64::from(offset) + i64::from(self.offset)))
    }
}

impl<F: Borrow<Function>> FunctionHost<F> {
    #[inline(always)]
    pub(crate) fn access(&self, inst: ir::Inst) -> Option<Access> {
        let dfg = &self.function().dfg;
        let (opcode, flags, address, offset, stored) =
            parts(&dfg.insts[inst]).filter(|_| !self.editing.is_arithmetic[inst])?;
        let (flags, value) =
            (dfg.mem_flags[flags], stored.unwrap_or_else(|| dfg.first_result(inst)));
        let ty = dfg.value_type(value);
        let memory = match opcode {
            Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => types::I8,
            Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => types::I16,
            Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => types::I32,
            Opcode::Uload8x8 | Opcode::Sload8x8 => types::I8X8,
            Opcode::Uload16x4 | Opcode::Sload16x4 => types::I16X4,
            Opcode::Uload32x2 | Opcode::Sload32x2 => types::I32X2,
            _ => ty,
        };
        let region = flags.alias_region().or(self.editing.dropped_regions[inst]);
        Some(Access { opcode, flags, region, address, offset, value, ty, memory })
    }

    #[inline(always)]
    pub(crate) fn describe_access(&self, inst: ir::Inst, access: &Access, effects: &mut Effects) {
        let &Access { opcode, flags, address, offset, value, memory, region, .. } = access;
        let size = match memory.bytes().into() {
            // A dynamic vector.
            0 => Size::Onward,
            bytes if opcode == Opcode::AtomicCas => Size::AtMost(bytes),
            bytes => Size::Exactly(bytes),
        };
        let spaces = Spaces(region.map_or(MAPPINGS.0 - 1, |it| 1 << (it.as_u32() % REGIONS)));
        let (pointer, bytes) = self.heap_index(address).unwrap_or((address, 0));
        let offset = i64::from(offset) + bytes;
        let location = Location { pointer: self.value(pointer), offset, size, spaces };

        let (is_atomic, format) = (opcode.other_side_effects(), self.format(access));
        if opcode.can_store() {
            effects.store(self.value(value), location, format);
        } else {
            effects.load(Name::Real(value).id(), location, format);
            effects.invariant = flags.readonly() && !is_atomic;
            effects.pinned = self.editing.pinned.contains(value);
        }
        let lasts = self.editing.memory_lasts && !opcode.can_store();
        effects.may_be_freed_by =
            traps_by_bytes(flags).then_some(if lasts { Spaces::NONE } else { MAPPINGS });
        effects.pinned |= is_atomic || size == Size::Onward;
        // Every atomic operation is sequentially consistent.
        if is_atomic {
            (effects.acquires, effects.releases) = (Some(Spaces::ALL), Some(Spaces::ALL));
        }
        if matches!(opcode, Opcode::AtomicRmw | Opcode::AtomicCas) {
            effects.read(location);
        }
        if opcode == Opcode::AtomicCas {
            effects.operand(self.value(self.function().dfg.inst_args(inst)[1]), Capture::All);
        }
        // An access that moves takes its real address along.
        if pointer != address {
            effects.operand(self.value(address), Capture::None);
        }
        let cannot_trap =
            || !effects.pinned && pointer == address && access.is_in_slot(self.function());
        let trap = flags.trap_code().filter(|_| !cannot_trap());
        effects.control =
            trap.map_or(Control::Continues, |it| Control::MayTrap(Trap(it.as_raw().get())));
    }
}
