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
use cranelift_codegen::ir::{self, Function, InstructionData, Opcode, StackSlot};
use cranelift_codegen::packed_option::PackedOption;

use crate::access::Transfer;

#[derive(Clone, Debug, Default)]
pub(crate) struct Slots {
    /// The slot whose address each value is, or is a sum with.
    origins: SecondaryMap<ir::Value, PackedOption<StackSlot>>,
    exposed: EntitySet<StackSlot>,
    pub is_any_exposed: bool,
}

impl Slots {
    pub fn find(&mut self, function: &Function) {
        self.origins.clear();
        self.exposed.clear();
        self.is_any_exposed = false;
        if function.sized_stack_slots.is_empty() {
            return;
        }
        let (dfg, layout) = (&function.dfg, &function.layout);
        let insts = || layout.blocks().flat_map(|block| layout.block_insts(block));
        // A sum that is laid out before its operand gets no origin, and so exposes the slot.
        for inst in insts() {
            let origin = match dfg.insts[inst] {
                InstructionData::StackAddr { stack_slot, .. } => Some(stack_slot),
                ref data => summands(data).iter().find_map(|&it| self.origin(function, it)),
            };
            if origin.is_some() {
                self.origins[dfg.first_result(inst)] = origin.into();
            }
        }
        for inst in insts() {
            let address = Transfer::of(function, inst, None).map(|it| it.address);
            let mut harmless = address.or_else(|| self.base(function, inst));
            for value in dfg.inst_values(inst) {
                if harmless.take_if(|it| *it == value).is_none()
                    && let Some(slot) = self.origin(function, value)
                {
                    self.exposed.insert(slot);
                    self.is_any_exposed = true;
                }
            }
        }
    }

    /// If `sum` moves an address within a private slot, the operand that is that address.
    pub fn private_base(&self, function: &Function, sum: ir::Value) -> Option<ir::Value> {
        self.origins[sum].expand().filter(|&slot| !self.exposed.contains(slot))?;
        self.base(function, function.dfg.value_def(sum).inst()?)
    }

    /// The operand that gives the result of `inst` its origin.
    fn base(&self, function: &Function, inst: ir::Inst) -> Option<ir::Value> {
        let slot = self.origins[*function.dfg.inst_results(inst).first()?].expand()?;
        let mut operands = summands(&function.dfg.insts[inst]).iter().copied();
        operands.find(|&it| self.origin(function, it) == Some(slot))
    }

    fn origin(&self, function: &Function, value: ir::Value) -> Option<StackSlot> {
        self.origins[function.dfg.resolve_aliases(value)].expand()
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
