//! Values that pass through private stack slots.
//!
//! Unoptimised code keeps every variable in a slot. One whose address is used only to load and
//! store it whole holds nothing but what was stored there, so a load from it is one of those
//! values, and storing a pointer there hides it from nobody.
//!
//! If the only store dominates a load, the load is a copy even inside a cycle: a path from the
//! value's definition to the load that missed the store would give one from the entry too.

use memssa::flow::Flow;
use memssa_ir as ir;
use memssa_ir::{FnFlags, Opcode, Type};
use smallvec::SmallVec;

use crate::host::{FunctionHost, block_id};
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;

#[derive(Clone, Default)]
struct Slot {
    is_private: bool,
    stores: SmallVec<[ir::Inst; 4]>,
}

/// The stack slots of one function that hold a pointer or an integer.
#[derive(Clone, Default)]
pub(crate) struct Slots {
    /// For an `alloca`, its place in `slots` plus one. For a load, whether a store to its slot
    /// comes before it in its block.
    notes: Vec<u32>,
    slots: Vec<Slot>,
    /// A second return takes an edge that dominance does not know.
    returns_twice: bool,
}

impl Slots {
    fn new(host: &FunctionHost<'_, '_>) -> Self {
        let (function, types) = (host.function(), host.module.types());
        let mut this = Self::default();
        let is_scalar = |ty: Type| types.is_pointer(ty) || types.int_bits(ty).is_some();
        for inst in function.insts(function.entry()) {
            let data = &function[inst];
            if data.opcode() == Opcode::Alloca
                && (is_scalar(data.source_type())
                    || types.alloc_size(data.source_type()) == types.alloc_size(Type::PTR))
            {
                this.notes.resize(function.inst_count(), 0);
                this.slots.push(Slot { is_private: true, stores: SmallVec::new() });
                this.notes[inst.index()] = this.slots.len() as u32;
            }
        }
        let mut held = vec![None; this.slots.len()];
        let mut private = this.slots.len();
        for inst in function.all_insts() {
            if private == 0 {
                break;
            }
            let (data, operands) = (&function[inst], function.operands(inst));
            if let Some(call) = function.call(inst) {
                let callee = host.context.declaration(call.callee());
                this.returns_twice |=
                    (callee.flags | call.attrs().flags).contains(FnFlags::RETURNS_TWICE);
                if matches!(
                    callee.intrinsic,
                    Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
                ) {
                    continue;
                }
            }
            for (position, &operand) in operands.iter().enumerate() {
                let Some(index) = this.index(function, operand) else { continue };
                let slot = &mut this.slots[index];
                let accessed = match (data.opcode(), position) {
                    _ if data.is_volatile() || data.ordering().is_some() => None,
                    (Opcode::Load, _) => {
                        let last = slot.stores.last().map(|&store| function[store].block());
                        this.notes[inst.index()] = u32::from(last == Some(data.block()));
                        Some(data.ty())
                    }
                    (Opcode::Store, 1) => {
                        slot.stores.push(inst);
                        Some(function.type_of(host.module, operands[0]))
                    }
                    _ => None,
                };
                let is_whole = accessed
                    .is_some_and(|ty| is_scalar(ty) && *held[index].get_or_insert(ty) == ty);
                if !is_whole && std::mem::take(&mut slot.is_private) {
                    private -= 1;
                }
            }
        }
        this
    }

    #[inline]
    fn index(&self, function: &ir::Function, pointer: ir::Value) -> Option<usize> {
        let inst = pointer.as_inst()?;
        let index = self.notes.get(inst.index())?.checked_sub(1)?;
        (function[inst].opcode() == Opcode::Alloca).then_some(index as usize)
    }
}

impl FunctionHost<'_, '_> {
    /// The stores to `pointer`, if it is a private slot.
    #[inline]
    pub(crate) fn slot_stores(&self, pointer: ir::Value) -> Option<&[ir::Inst]> {
        if !self.rules.contains(Rules::SLOTS) || !self.is_alloca(pointer) {
            return None;
        }
        let slots = self.notes.slots.get_or_init(|| Slots::new(self));
        let slot = &slots.slots[slots.index(self.function(), pointer)?];
        slot.is_private.then_some(&slot.stores)
    }

    #[inline]
    pub(crate) fn is_private_slot(&self, pointer: ir::Value) -> bool {
        self.slot_stores(pointer).is_some()
    }

    /// The value that `load` gets from a private slot, if it is always the same one.
    pub(crate) fn reloaded(&self, load: ir::Inst) -> Option<ir::Value> {
        let function = self.function();
        let &[store] = self.slot_stores(function.operands(load)[0])? else { return None };
        let slots = self.notes.slots.get().filter(|slots| !slots.returns_twice)?;
        let (above, below) = (function[store].block(), function[load].block());
        let dominates = if above == below {
            slots.notes[load.index()] != 0
        } else {
            above == function.entry()
                || self.flow().dominators().dominates(block_id(above), block_id(below))
        };
        dominates.then(|| function.operands(store)[0])
    }

    pub(crate) fn flow(&self) -> &Flow {
        self.notes.flow.get_or_init(|| Box::new(Flow::new(self)))
    }
}
