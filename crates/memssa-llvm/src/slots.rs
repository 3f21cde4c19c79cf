//! Pointers that pass through private stack slots.
//!
//! Unoptimised code keeps every variable in a slot. One whose address is used only to load and
//! store it whole holds nothing but what was stored there, so a load from it is one of those
//! values, and storing a pointer there hides it from nobody.
//!
//! If the only store dominates a load, the load is a copy even inside a cycle: a path from the
//! value's definition to the load that missed the store would give one from the entry too.

use std::sync::Arc;

use memssa::flow::Flow;
use memssa_ir as ir;
use memssa_ir::{FnFlags, Opcode, Type, TypeKind};
use smallvec::SmallVec;

use crate::host::{FunctionHost, block_id};
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;

/// A slot whose address is used only to load and store it whole.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub stores: SmallVec<[ir::Inst; 4]>,
    /// Each load gives the latest value of the only store's operand.
    pub is_copy: bool,
    holds: Option<Type>,
}

/// The private slots of one function, by instruction. They tend to come first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slots(Vec<Option<Slot>>);

impl Slots {
    fn new(host: &FunctionHost<'_, '_>) -> Self {
        let (function, types) = (host.function(), host.module.types());
        let (mut slots, mut left) = (Vec::new(), 0);
        for inst in function.insts(function.entry()) {
            if host.may_be_slot(inst.into()) {
                slots.resize(slots.len().max(inst.index() + 1), None);
                slots[inst.index()] =
                    Some(Slot { stores: SmallVec::new(), is_copy: true, holds: None });
                left += 1;
            }
        }
        // Loads that their slot's first store comes before, but need not dominate.
        let mut doubts = Vec::new();
        // A second return takes an edge that dominance does not know.
        let mut returns_twice = false;
        for block in function.blocks() {
            if left == 0 {
                return Self::default();
            }
            for inst in function.insts(block) {
                let (data, operands) = (&function[inst], function.operands(inst));
                if let Some(call) = function.call(inst) {
                    let callee = host.context.declaration(call.callee());
                    returns_twice |=
                        (callee.flags | call.attrs().flags).contains(FnFlags::RETURNS_TWICE);
                    if matches!(
                        callee.intrinsic,
                        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
                    ) {
                        continue;
                    }
                }
                for (position, operand) in operands.iter().enumerate() {
                    let Some(index) = operand.as_inst().map(ir::Inst::index) else { continue };
                    let Some(Some(slot)) = slots.get_mut(index) else { continue };
                    let accessed = match (data.opcode(), position) {
                        _ if data.is_volatile() || data.ordering().is_some() => Type::VOID,
                        (Opcode::Load, _) => {
                            match slot.stores[..] {
                                [store]
                                    if [block, function.entry()]
                                        .contains(&function[store].block()) => {}
                                [store] => doubts.push((index, function[store].block(), block)),
                                _ => slot.is_copy = false,
                            }
                            data.ty()
                        }
                        (Opcode::Store, 1) => {
                            slot.stores.push(inst);
                            function.type_of(host.module, operands[0])
                        }
                        _ => Type::VOID,
                    };
                    if slot.holds != Some(accessed)
                        && (slot.holds.replace(accessed).is_some() || !types.is_pointer(accessed))
                    {
                        slots[index] = None;
                        left -= 1;
                    }
                }
            }
        }
        for slot in slots.iter_mut().flatten() {
            slot.is_copy &= slot.stores.len() == 1 && !returns_twice;
        }
        for (index, above, below) in doubts {
            if let Some(slot) = slots[index].as_mut().filter(|slot| slot.is_copy) {
                slot.is_copy = host.flow().dominators().dominates(block_id(above), block_id(below));
            }
        }
        Self(slots)
    }
}

impl FunctionHost<'_, '_> {
    /// The private slot that `pointer` is, if it is one.
    #[inline]
    pub(crate) fn slot(&self, pointer: ir::Value) -> Option<&Slot> {
        let slots = match self.notes.slots.get() {
            Some(slots) => slots,
            None if self.may_be_slot(pointer) => self.notes.slots.get_or_init(|| self.find_slots()),
            None => return None,
        };
        slots.as_ref()?.0.get(pointer.as_inst()?.index())?.as_ref()
    }

    /// Whether `pointer` is an `alloca` of one pointer, or of as many bytes.
    #[inline]
    pub(crate) fn may_be_slot(&self, pointer: ir::Value) -> bool {
        let Some(alloca) = pointer.as_inst().filter(|_| self.is_alloca(pointer)) else {
            return false;
        };
        match *self.module.types().kind(self.function()[alloca].source_type()) {
            TypeKind::Pointer(_) => true,
            TypeKind::Array { element: Type::I8, len } => {
                len == u64::from(self.context.index_bits / 8)
            }
            _ => false,
        }
    }

    /// Whether some `alloca` is a private slot, or may become one by an edit. This is asked once,
    /// so a function that gains its first by an edit goes without the rule.
    #[inline]
    pub(crate) fn has_slots(&self) -> bool {
        *self.notes.has_slots.get_or_init(|| {
            let function = self.function();
            self.rules.contains(Rules::SLOTS)
                && function.insts(function.entry()).any(|inst| self.may_be_slot(inst.into()))
        })
    }

    #[cold]
    fn find_slots(&self) -> Option<Arc<Slots>> {
        let find = || Some(Slots::new(self)).filter(|slots| !slots.0.is_empty()).map(Arc::new);
        match self.function() {
            _ if !self.has_slots() => None,
            function if function.is_edited() => find(),
            function => self.context.slots[function.global().index()].get_or_init(find).clone(),
        }
    }

    #[inline]
    pub(crate) fn is_private_slot(&self, pointer: ir::Value) -> bool {
        self.slot(pointer).is_some()
    }

    pub(crate) fn flow(&self) -> &Flow {
        self.notes.flow.get_or_init(|| Box::new(Flow::new(self)))
    }
}
