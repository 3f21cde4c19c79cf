//! Pointers that are one of several known ones: loads from private slots and from constant
//! tables of functions, and the targets that `!callees` lists.

use memssa::{Object, Origin, Pointer, Value};
use memssa_ir as ir;
use memssa_ir::{Constant, FnFlags, GlobalFlags, GlobalKind, MetadataKind, Opcode, TypeKind};
use smallvec::SmallVec;

use crate::host::FunctionHost;
use crate::rules::Rules;

/// A table of more parts than this is not searched: each load from it would cost as many.
const MAX_TABLE_PARTS: usize = 256;

type Entries = SmallVec<[Value; 4]>;

impl FunctionHost<'_, '_> {
    #[inline(always)]
    pub(crate) fn loaded(&self, load: ir::Inst) -> Pointer {
        let (data, from) = (&self.function()[load], self.function().operands(load)[0]);
        if data.is_volatile() || data.ordering().is_some() {
            Pointer::Opaque
        } else if let Some(slot) = self.slot(from) {
            match slot.stores[..] {
                [] => Pointer::Object(Object::new(Origin::Nowhere)),
                [only] if slot.is_copy => self.copy(self.function().operands(only)[0]),
                // The first store stands for them all, so that the loads share one list.
                [first, _, _, ..] => Pointer::OneOf([self.id(first.into())][..].into()),
                _ => self.stored_in(from),
            }
        } else if let Some(entries) = self.table_entries(from) {
            Pointer::OneOf(entries)
        } else if data.ty() != ir::Type::PTR || self.flags.contains(FnFlags::NULL_POINTER_IS_VALID)
        {
            // Summaries take the null that a global holds to lead nowhere.
            Pointer::Opaque
        } else {
            Pointer::Loaded { from: self.id(from) }
        }
    }

    /// Any of the pointers that are stored in the private slot at `address`.
    pub(crate) fn stored_in(&self, address: ir::Value) -> Pointer {
        let stores = self.slot(address).into_iter().flat_map(|slot| &slot.stores);
        Pointer::OneOf(stores.map(|&store| self.id(self.function().operands(store)[0])).collect())
    }

    /// Any of the functions in a `!callees` list.
    pub(crate) fn one_of_callees(&self, list: ir::Node) -> Pointer {
        let list = self.module.node(list);
        let callees = list.iter().flat_map(|list| &list.operands).filter_map(|it| it.as_value());
        Pointer::OneOf(callees.filter(|&it| self.is_pointer(it)).map(|it| self.id(it)).collect())
    }

    /// The `!callees` of a call whose own value is free to stand for its target.
    #[inline]
    pub(crate) fn listed_callees(&self, call: ir::Inst) -> Option<ir::Node> {
        let list = self.function().attachment(call, MetadataKind::Callees)?;
        (!self.is_pointer(call.into())).then_some(list)
    }

    /// The functions in the constant that `address` points into, if it holds nothing else.
    #[inline]
    fn table_entries(&self, address: ir::Value) -> Option<Entries> {
        let (function, module) = (self.function(), self.module);
        let table = match address.as_inst() {
            Some(gep) if function[gep].opcode() == Opcode::GetElementPtr => {
                function.operands(gep)[0]
            }
            Some(_) => return None,
            None => match function.operation(module, address) {
                Some(gep) if gep.opcode == Opcode::GetElementPtr => gep.operands[0],
                _ => address,
            },
        };
        self.functions_in(table.as_global()?)
    }

    #[cold]
    fn functions_in(&self, table: ir::Global) -> Option<Entries> {
        let module = self.module;
        let data = &module[table];
        let is_fixed = data.flags.contains(GlobalFlags::CONSTANT)
            && !data.flags.contains(GlobalFlags::EXTERNALLY_INITIALIZED)
            && !self.context.is_interposable(table);
        let mentions = module.mentions(table);
        let is_function = |&global: &ir::Global| module[global].kind == GlobalKind::Function;
        if !is_fixed
            || !self.rules.contains(Rules::SUMMARIES)
            || !(1..=MAX_TABLE_PARTS).contains(&mentions.len())
            || !mentions.iter().all(is_function)
        {
            return None;
        }
        let mut parts = vec![module.initializer(table)?];
        let mut entries = Entries::new();
        for _ in 0..MAX_TABLE_PARTS {
            let Some(part) = parts.pop() else { return Some(entries) };
            match module.constant(part) {
                None | Some(Constant::Null) => entries.push(self.id(part)),
                Some(Constant::Aggregate) => {
                    let is_vector = matches!(
                        module.types().kind(module.constant_type(part)?),
                        TypeKind::Vector { .. }
                    );
                    let elements = module.constant_operands(part);
                    (!is_vector && elements.len() <= MAX_TABLE_PARTS)
                        .then(|| parts.extend(elements))?;
                }
                _ => return None,
            }
        }
        None
    }
}
