//! Which stack slots have an address that the function can observe.
//!
//! Addresses are plain integers, so a sum need not stay in the object that it starts from:
//!
//! ```text
//! v2 = isub v1, v0      ; the distance from slot v0 to slot v1
//! v3 = sshr v2, 3
//! v4 = ishl v3, 3       ; looks like an index
//! v5 = iadd v0, v4      ; and leads into the other slot
//! ```
//!
//! That takes an index which depends on a slot's address. A slot is private if its address is only
//! added to, subtracted from and accessed. No index can then lead into it or out of it, since
//! Cranelift does not say where a slot lies. All other slots are exposed.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, DebugTag, Function, InstructionData, Opcode, StackSlot};
use memssa::{Object, Origin};

use crate::access::parts;
use crate::host::insts;

#[derive(Clone, Debug, Default)]
pub(crate) struct Slots {
    /// The slot whose address each value is, or is a sum with.
    origins: SecondaryMap<ir::Value, Option<StackSlot>>,
    exposed: EntitySet<StackSlot>,
    pub is_any_exposed: bool,
    /// Slots that a garbage collector or a debugger finds without being given their address.
    externally_visible: EntitySet<StackSlot>,
}

impl Slots {
    pub fn new(function: &Function) -> Self {
        let (dfg, mut slots) = (&function.dfg, Self::default());
        if function.sized_stack_slots.is_empty() {
            return slots;
        }
        // A sum that is laid out before its operand gets no origin, and so exposes the slot.
        for inst in insts(function) {
            let origin = match dfg.insts[inst] {
                InstructionData::StackAddr { stack_slot, .. } => Some(stack_slot),
                ref data => summands(data).iter().find_map(|&it| slots.origin(function, it)),
            };
            if origin.is_some() {
                slots.origins[dfg.first_result(inst)] = origin;
            }
        }
        for inst in insts(function) {
            let address = parts(&dfg.insts[inst]).map(|it| it.2);
            let mut harmless = address.or_else(|| slots.base(function, inst));
            for value in dfg.inst_values(inst) {
                if harmless.take_if(|it| *it == value).is_none()
                    && let Some(slot) = slots.origin(function, value)
                {
                    slots.exposed.insert(slot);
                    slots.is_any_exposed = true;
                }
            }
            if matches!(dfg.insts[inst].opcode(), Opcode::GetFramePointer | Opcode::GetStackPointer)
            {
                slots.externally_visible.extend(function.sized_stack_slots.keys());
            }
            let entries = dfg.user_stack_map_entries(inst).unwrap_or_default();
            slots.externally_visible.extend(entries.iter().map(|entry| entry.slot));
            slots.externally_visible.extend(function.debug_tags.get(inst).iter().filter_map(
                |tag| match tag {
                    DebugTag::StackSlot(slot) => Some(*slot),
                    DebugTag::User(_) => None,
                },
            ));
        }
        slots
    }

    /// `slot` as an object, unless others can find it by themselves.
    pub fn object(&self, function: &Function, slot: StackSlot) -> Option<Object> {
        let data = &function.sized_stack_slots[slot];
        let object = Object { size: Some(data.size.into()), ..Object::new(Origin::Stack) };
        (data.key.is_none() && !self.externally_visible.contains(slot)).then_some(object)
    }

    /// If `sum` moves an address within a private slot, the operand that is that address.
    pub fn private_base(&self, function: &Function, sum: ir::Value) -> Option<ir::Value> {
        self.origins[sum].filter(|&slot| !self.exposed.contains(slot))?;
        self.base(function, function.dfg.value_def(sum).inst()?)
    }

    /// The operand that gives the result of `inst` its origin.
    fn base(&self, function: &Function, inst: ir::Inst) -> Option<ir::Value> {
        let slot = self.origins[*function.dfg.inst_results(inst).first()?]?;
        let mut operands = summands(&function.dfg.insts[inst]).iter().copied();
        operands.find(|&it| self.origin(function, it) == Some(slot))
    }

    fn origin(&self, function: &Function, value: ir::Value) -> Option<StackSlot> {
        self.origins[function.dfg.resolve_aliases(value)]
    }
}

/// The operands that count positively in a sum or difference.
fn summands(data: &InstructionData) -> &[ir::Value] {
    match data {
        InstructionData::Binary { opcode: Opcode::Iadd, args } => args,
        InstructionData::Binary { opcode: Opcode::Isub, args } => &args[..1],
        _ => &[],
    }
}
