//! Loads, stores and atomic operations, in one form.

use cranelift_codegen::ir::{self, Function, InstructionData, MemFlagsData, Opcode, types};
use memssa::{Size, Spaces};

use crate::convert::Form;
use crate::values::{Name, definition};

/// An instruction that touches memory at one address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub opcode: Opcode,
    pub address: ir::Value,
    pub offset: i32,
    /// `address` again, as a name and the bytes on from there.
    pub pointer: Name,
    pub bytes_on: i32,
    pub flags: MemFlagsData,
    /// What is stored, or else the result.
    pub value: ir::Value,
    pub form: Form,
}

impl Transfer {
    #[inline]
    pub fn of(function: &Function, inst: ir::Inst, native: Option<ir::Endianness>) -> Option<Self> {
        use InstructionData::{AtomicCas, AtomicRmw, Load, LoadNoOffset, Store, StoreNoOffset};
        let dfg = &function.dfg;
        let (opcode, flags, address, offset, value) = match dfg.insts[inst] {
            Load { opcode, flags, arg, offset } => {
                (opcode, flags, arg, offset.into(), dfg.first_result(inst))
            }
            Store { opcode, flags, args, offset } => {
                (opcode, flags, args[1], offset.into(), args[0])
            }
            LoadNoOffset { opcode: opcode @ Opcode::AtomicLoad, flags, arg } => {
                (opcode, flags, arg, 0, dfg.first_result(inst))
            }
            StoreNoOffset { opcode, flags, args } => (opcode, flags, args[1], 0, args[0]),
            AtomicRmw { opcode, flags, args: [address, value], .. }
            | AtomicCas { opcode, flags, args: [address, _, value] } => {
                (opcode, flags, address, 0, value)
            }
            _ => return None,
        };
        let (flags, ty) = (dfg.mem_flags[flags], dfg.value_type(value));
        let memory = match opcode {
            Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => types::I8,
            Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => types::I16,
            Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => types::I32,
            Opcode::Uload8x8 | Opcode::Sload8x8 => types::I8X8,
            Opcode::Uload16x4 | Opcode::Sload16x4 => types::I16X4,
            Opcode::Uload32x2 | Opcode::Sload32x2 => types::I32X2,
            _ => ty,
        };
        let resizing = (ty != memory).then_some(opcode);
        let order = flags.explicit_endianness().or(native);
        let (bytes, region) = (memory.bytes() as u16, flags.alias_region());
        let form = Form { value: ty, memory, bytes, resizing, order, region };
        let pointer = Name::Real(address);
        Some(Self { opcode, address, offset, pointer, bytes_on: 0, flags, value, form })
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.opcode.other_side_effects()
    }

    #[inline]
    pub fn size(&self) -> Size {
        match (self.opcode, self.form.bytes.into()) {
            // A dynamic vector.
            (_, 0) => Size::Onward,
            (Opcode::AtomicCas, bytes) => Size::AtMost(bytes),
            (_, bytes) => Size::Exactly(bytes),
        }
    }

    /// Whether it plainly lies inside a stack slot.
    #[inline]
    pub fn is_in_slot(&self, function: &Function) -> bool {
        let Name::Real(address) = self.pointer else { return false };
        let made = definition(function, address);
        let Some(&InstructionData::StackAddr { stack_slot, offset, .. }) = made else {
            return false;
        };
        let room =
            i64::from(function.sized_stack_slots[stack_slot].size) - i64::from(self.form.bytes);
        // One that is promised to be aligned may trap if it is not.
        (self.flags.notrap() || !self.flags.aligned())
            && (0..=room).contains(&(i64::from(offset) + i64::from(self.offset)))
    }

    /// An access that names no alias region may lie in any. Past 30, regions share spaces.
    #[inline]
    pub fn spaces(&self) -> Spaces {
        self.form.region.map_or(MEMORY, |region| Spaces(1 << (region.as_u32() % 30)))
    }
}

/// The spaces of the alias regions.
const MEMORY: Spaces = Spaces((1 << 30) - 1);
/// Which pages can be read. A call may change that, and so may another thread.
pub(crate) const MAPPINGS: Spaces = Spaces(1 << 30);

pub(crate) fn set_flags(function: &mut Function, inst: ir::Inst, flags: MemFlagsData) {
    let flags = function.dfg.mem_flags.insert_unchecked(flags);
    *function.dfg.insts[inst].memflags_mut().expect("an access has flags") = flags;
}

/// The flags of one access that does the work of two in the same format. It promises no alignment
/// and no constancy, which may have rested on where they stood. Their regions differ only if one is
/// a store that has [lost its own](crate::regions).
pub(crate) fn shared_flags(ours: MemFlagsData, theirs: MemFlagsData) -> MemFlagsData {
    let region = ours.alias_region().filter(|&region| theirs.alias_region() == Some(region));
    let flags = MemFlagsData::new().with_alias_region(region);
    let flags = flags.with_trap_code(ours.trap_code().or(theirs.trap_code()));
    ours.explicit_endianness().map_or(flags, |order| flags.with_endianness(order))
}
