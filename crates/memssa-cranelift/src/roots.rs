//! The addresses that stay the same throughout a function.
//!
//! Cranelift works each of them out anew wherever it is needed, so it has many values for one
//! address. The library wants one, and gets a made-up value numbered below the real ones.

use cranelift_codegen::entity::{EntityRef, EntitySet};
use cranelift_codegen::ir::{self, DebugTag, Function, InstructionData, Opcode, StackSlot};
use hashbrown::HashMap;
use memssa::{Object, Origin, Pointer, Value};

/// A `readonly` load from a parameter, such as the base of a WebAssembly heap.
type Field = (ir::Value, i32, ir::Type, Option<ir::Endianness>);

/// In order: the stack slots, the symbols, address zero and the fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roots {
    zero: usize,
    fields: HashMap<Field, Value>,
    /// Slots that a garbage collector or a debugger finds without being given their address.
    watched: EntitySet<StackSlot>,
    frame_is_watched: bool,
}

impl Roots {
    pub fn new(function: &Function) -> Self {
        let zero = function.sized_stack_slots.len() + function.global_values.len();
        Self { zero, ..Self::default() }
    }

    /// How many made-up values there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.zero + 1 + self.fields.len()
    }

    /// Takes note of one of the function's instructions.
    #[inline]
    pub fn note(&mut self, function: &Function, inst: ir::Inst) {
        let opcode = function.dfg.insts[inst].opcode();
        if let Some(field) = field(function, inst) {
            let next = Value::new(self.len());
            self.fields.entry(field).or_insert(next);
        } else if matches!(opcode, Opcode::GetFramePointer | Opcode::GetStackPointer) {
            self.frame_is_watched = true;
        } else if opcode.is_call() || opcode == Opcode::SequencePoint {
            let entries = function.dfg.user_stack_map_entries(inst).unwrap_or_default();
            self.watched.extend(entries.iter().map(|entry| entry.slot));
            self.watched.extend(function.debug_tags.get(inst).iter().filter_map(|tag| match tag {
                DebugTag::StackSlot(slot) => Some(*slot),
                DebugTag::User(_) => None,
            }));
        }
    }

    /// The root that `inst` computes an address from, and the bytes that it adds.
    #[inline]
    pub fn of(&self, function: &Function, inst: ir::Inst) -> Option<(Value, i64)> {
        match function.dfg.insts[inst] {
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                Some((Value::new(stack_slot.index()), offset.into()))
            }
            InstructionData::UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                Some((Value::new(function.sized_stack_slots.len() + global_value.index()), 0))
            }
            InstructionData::UnaryImm { imm, .. } => Some((Value::new(self.zero), imm.bits())),
            _ => Some((*self.fields.get(&field(function, inst)?)?, 0)),
        }
    }

    /// What a root points to. Two symbols may name one thing, so only slots are objects.
    pub fn pointer(&self, function: &Function, root: Value) -> Pointer {
        let slot = StackSlot::new(root.index());
        match function.sized_stack_slots.get(slot) {
            Some(data)
                if data.key.is_none() && !self.frame_is_watched && !self.watched.contains(slot) =>
            {
                let size = Some(data.size.into());
                Pointer::Object(Object { size, ..Object::new(Origin::Stack) })
            }
            _ => Pointer::Opaque,
        }
    }
}

#[inline]
fn field(function: &Function, inst: ir::Inst) -> Option<Field> {
    let dfg = &function.dfg;
    let InstructionData::Load { opcode: Opcode::Load, arg, offset, flags } = dfg.insts[inst] else {
        return None;
    };
    let flags = Some(dfg.mem_flags[flags]).filter(|flags| flags.readonly())?;
    let ir::ValueDef::Param(block, _) = dfg.value_def(arg) else { return None };
    let loaded = dfg.value_type(dfg.first_result(inst));
    (Some(block) == function.layout.entry_block())
        .then(|| (dfg.resolve_aliases(arg), offset.into(), loaded, flags.explicit_endianness()))
}
