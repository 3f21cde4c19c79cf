//! How pointers are made: objects, offsets, phis and selects.

use memssa::{Object, Offset, Origin, Pointer, Term};
use memssa_ir as ir;
use memssa_ir::{
    Constant, Flags, FnFlags, GlobalFlags, GlobalKind, Opcode, Operation, ParamFlags, TypeKind,
    ValueKind,
};
use smallvec::SmallVec;

use crate::callee::Derived;
use crate::host::FunctionHost;
use crate::rules::Rules;

/// Bounds a search through casts or aliases, which may be circular in code that never runs.
const MAX_HOPS: usize = 64;

impl FunctionHost<'_, '_> {
    #[inline(always)]
    pub(crate) fn describe_pointer(&self, value: ir::Value) -> Pointer {
        if !self.rules.contains(Rules::BASIC) {
            return Pointer::Opaque;
        }
        let Some(inst) = value.as_inst() else { return self.describe_outer_pointer(value) };
        let data = &self.function()[inst];
        match (data.opcode(), self.function().operands(inst)) {
            (Opcode::Load, _) => self.loaded(inst),
            (Opcode::Phi, _) => Pointer::Phi,
            (Opcode::Alloca, _) => Pointer::Object(Object {
                size: self.alloca_size(value),
                ..Object::new(Origin::Stack)
            }),
            // Optimised code spells most steps in bytes.
            (Opcode::GetElementPtr, &[base, index])
                if (data.source_type(), data.ty()) == (ir::Type::I8, ir::Type::PTR)
                    && self.context.index_bits == 64 =>
            {
                let Some(bytes) = self.module.as_int(index) else {
                    return self.describe_any_pointer(value);
                };
                let in_bounds = data.flags().contains(Flags::INBOUNDS) || bytes == 0;
                Pointer::Offset(Offset { in_bounds, ..Offset::new(self.id(base), bytes) })
            }
            _ => self.describe_any_pointer(value),
        }
    }

    #[inline(never)]
    fn describe_outer_pointer(&self, value: ir::Value) -> Pointer {
        match value.kind() {
            ValueKind::Arg(arg) => Pointer::Object(self.parameter(arg)),
            ValueKind::Global(global) => self.global(global),
            _ => self.describe_any_pointer(value),
        }
    }

    #[inline(never)]
    fn describe_any_pointer(&self, value: ir::Value) -> Pointer {
        let Some(operation) = self.function().operation(self.module, value) else {
            return self.constant(value);
        };
        let operands = operation.operands;
        match (operation.opcode, value.as_inst()) {
            (Opcode::GetElementPtr, _) => match self.offset(&operation) {
                Some(offset) => Pointer::Offset(offset),
                None => Pointer::Within(self.id(operands[0])),
            },
            // It stands for all that its private slot may hold.
            (Opcode::Store, _) => self.stored_in(operands[1]),
            (Opcode::Call | Opcode::Invoke | Opcode::CallBr, Some(call)) => self.returned(call),
            (Opcode::Select, _) => match self.module.as_int(operands[0]) {
                Some(known) => self.copy(operands[if known == 0 { 2 } else { 1 }]),
                None => Pointer::Select {
                    condition: self.id(operands[0]),
                    arms: [self.id(operands[1]), self.id(operands[2])],
                },
            },
            (Opcode::BitCast, _) if self.is_pointer(operands[0]) => self.copy(operands[0]),
            // If `%i` is partly undef, `freeze (%p + %i)` and `freeze (%p + %i + 1)` may be equal.
            (Opcode::Freeze, _) if self.is_pointer(operands[0]) => {
                Pointer::Within(self.id(operands[0]))
            }
            // The null of one address space may be a real address in another.
            (Opcode::AddrSpaceCast, _) if !self.is_null(operands[0]) => {
                let from = self.function().type_of(self.module, operands[0]);
                match self.index_bits(from) == self.index_bits(operation.ty) {
                    true => self.copy(operands[0]),
                    false => Pointer::Within(self.id(operands[0])),
                }
            }
            (Opcode::ExtractValue, _) if self.module.is_undefined(operands[0]) => {
                Pointer::Object(Object::new(Origin::Nowhere))
            }
            _ => Pointer::Opaque,
        }
    }

    pub(crate) fn copy(&self, value: ir::Value) -> Pointer {
        Pointer::Offset(Offset::new(self.id(value), 0))
    }

    fn is_null(&self, value: ir::Value) -> bool {
        self.module.constant(value) == Some(Constant::Null)
    }

    fn constant(&self, value: ir::Value) -> Pointer {
        let is_nowhere = self.module.is_undefined(value)
            || value == ir::Value::NULL && !self.flags.contains(FnFlags::NULL_POINTER_IS_VALID);
        if is_nowhere { Pointer::Object(Object::new(Origin::Nowhere)) } else { Pointer::Opaque }
    }

    fn parameter(&self, arg: ir::Arg) -> Object {
        let attrs = &self.parameters[arg.index()];
        if attrs.flags.contains(ParamFlags::BYVAL) {
            let size = attrs.pointee().and_then(|ty| self.module.types().alloc_size(ty));
            return Object { size, ..Object::new(Origin::Stack) };
        }
        // While a coroutine is suspended its caller runs, and may use its own pointers.
        let is_exclusive = attrs.flags.contains(ParamFlags::NOALIAS)
            && self.rules.contains(Rules::NOALIAS)
            && !self.flags.contains(FnFlags::PRESPLITCOROUTINE);
        let position = arg.index() as u32;
        if !is_exclusive {
            let own = self.context.symbol(self.function().global());
            let summaries = self.context.summaries().filter(|_| !self.is_for_summary);
            // Callers may pass null for several parameters.
            let is_lent = summaries.is_some_and(|it| it.is_exclusive(own, position))
                && !self.flags.contains(FnFlags::NULL_POINTER_IS_VALID);
            let origin = if is_lent { Origin::Exclusive } else { Origin::Parameter };
            return Object::new(origin(position));
        }
        let constant = attrs.flags.intersects(ParamFlags::READONLY | ParamFlags::READNONE);
        Object { constant, ..Object::new(Origin::Exclusive(position)) }
    }

    fn global(&self, global: ir::Global) -> Pointer {
        let data = &self.module[global];
        let mut object = Object::new(Origin::Global(self.context.symbol(global)));
        match data.kind {
            GlobalKind::Function => {}
            GlobalKind::Variable if self.context.binding(global).is_some_and(|it| it.is_alias) => {
                return Pointer::Opaque;
            }
            GlobalKind::Variable => {
                let is_defined = data.definition.is_some()
                    && !self.context.is_interposable(global)
                    && data.linkage != ir::Linkage::Appending;
                object.size =
                    self.module.types().alloc_size(data.value_type).filter(|_| is_defined);
                object.constant = data.flags.contains(GlobalFlags::CONSTANT)
                    && self.rules.contains(Rules::INVARIANTS);
            }
            GlobalKind::Alias => {
                return self.aliasee(global).map_or(Pointer::Opaque, |it| self.copy(it));
            }
            GlobalKind::IFunc => return Pointer::Opaque,
        }
        Pointer::Object(object)
    }

    /// What an alias stands for, unless the linker may change that or it never reaches an object.
    fn aliasee(&self, alias: ir::Global) -> Option<ir::Value> {
        let is_alias = |&global: &ir::Global| self.module[global].kind == GlobalKind::Alias;
        let next = |&alias: &ir::Global| self.module.mentions(alias).iter().copied().find(is_alias);
        let ends = std::iter::successors(Some(alias), next).nth(MAX_HOPS).is_none();
        self.module.initializer(alias).filter(|_| {
            ends && self.module.mentions(alias).len() == 1 && !self.context.is_interposable(alias)
        })
    }

    fn offset(&self, gep: &Operation<'_>) -> Option<Offset> {
        let types = self.module.types();
        let bits = self.index_bits(gep.ty).filter(|&bits| bits <= 64)?;
        let (&base, indices) = gep.operands.split_first()?;
        let (mut bytes, mut terms) = (0i64, SmallVec::new());
        let mut ty = gep.source_type;
        for (position, &index) in indices.iter().enumerate() {
            let constant = self.module.as_int(index);
            if position > 0 {
                let outer = ty;
                ty = types.element(outer, constant.unwrap_or(0) as u64)?;
                match types.kind(outer) {
                    TypeKind::Struct { .. } => {
                        let layout = types.layout(outer).filter(|layout| !layout.scalable)?;
                        bytes = bytes.wrapping_add(layout.offsets[constant? as usize] as i64);
                        continue;
                    }
                    // The elements of a vector have no padding between them.
                    TypeKind::Vector { .. }
                        if types.layout(ty)?.bits != types.alloc_size(ty)? * 8 =>
                    {
                        return None;
                    }
                    _ => {}
                }
            }
            if constant == Some(0) {
                continue;
            }
            let scale = types.alloc_size(ty)? as i64;
            if let Some(constant) = constant {
                bytes = bytes.wrapping_add(constant.wrapping_mul(scale));
            } else if scale != 0 {
                self.width(index)?;
                let non_negative = gep.flags.contains(Flags::NUW | Flags::NUSW);
                terms.push(Term { index: self.id(index), scale, non_negative });
            }
        }
        let bytes = bytes << (64 - bits) >> (64 - bits);
        let in_bounds = gep.flags.contains(Flags::INBOUNDS) || bytes == 0 && terms.is_empty();
        Some(Offset {
            base: self.id(base),
            bytes,
            terms,
            bits,
            in_bounds,
            wraps_like_accesses: true,
        })
    }

    fn returned(&self, inst: ir::Inst) -> Pointer {
        let Some(call) = self.function().call(inst) else { return Pointer::Opaque };
        if let Some(list) = self.listed_callees(inst) {
            return self.one_of_callees(list);
        }
        let site = self.call_site(call);
        let source = site.result_source().map(|(position, how)| (call.args()[position], how));
        match source.filter(|&(argument, _)| self.is_pointer(argument)) {
            // A coroutine may resume on another thread, which has its own thread-local variables.
            Some((argument, Derived::Same)) if !self.flags.contains(FnFlags::PRESPLITCOROUTINE) => {
                self.copy(argument)
            }
            Some((argument, _)) => Pointer::Within(self.id(argument)),
            None if site.returns_fresh_memory() => {
                let declared = site.direct.and_then(|callee| self.module[callee].attrs.alloc_size);
                let factor =
                    |position: u8| self.module.as_uint(*call.args().get(usize::from(position))?);
                let size = call.attrs().alloc_size.or(declared).and_then(|(size, count)| {
                    factor(size)?.checked_mul(count.map_or(Some(1), factor)?)
                });
                let has_header = site.declaration.builtin.is_none();
                Pointer::Object(Object { size, has_header, ..Object::new(Origin::Heap) })
            }
            None => Pointer::Opaque,
        }
    }

    fn index_bits(&self, pointer: ir::Type) -> Option<u32> {
        Some(match self.module.types().address_space(pointer)? {
            0 => self.context.index_bits,
            space => self.module.data_layout().index_bits(space),
        })
    }

    #[inline(always)]
    pub(crate) fn is_pointer(&self, value: ir::Value) -> bool {
        self.module.types().is_pointer(self.function().type_of(self.module, value))
    }

    #[inline]
    pub(crate) fn is_alloca(&self, value: ir::Value) -> bool {
        value.as_inst().is_some_and(|inst| self.function()[inst].opcode() == Opcode::Alloca)
    }

    /// The bytes that `value` allocates, if it is an `alloca` of a fixed size.
    pub(crate) fn alloca_size(&self, value: ir::Value) -> Option<u64> {
        let inst = value.as_inst().filter(|_| self.is_alloca(value))?;
        let count = self.function().operands(inst)[0];
        let count =
            if self.module.as_int(count) == Some(1) { 1 } else { self.module.as_uint(count)? };
        self.module.types().alloc_size(self.function()[inst].source_type())?.checked_mul(count)
    }

    /// `pointer` before any casts and offsets of zero.
    pub(crate) fn without_casts(&self, pointer: ir::Value) -> ir::Value {
        let step = |&pointer: &ir::Value| {
            let Operation { opcode, operands, .. } =
                self.function().operation(self.module, pointer)?;
            let is_zero = |&index: &ir::Value| self.module.as_int(index) == Some(0);
            let is_copy = matches!(opcode, Opcode::BitCast | Opcode::AddrSpaceCast)
                || opcode == Opcode::GetElementPtr && operands[1..].iter().all(is_zero);
            is_copy.then(|| operands[0]).filter(|&source| self.is_pointer(source))
        };
        std::iter::successors(Some(pointer), step).take(MAX_HOPS).last().unwrap_or(pointer)
    }
}
