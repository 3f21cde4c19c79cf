//! Making a load's value from what is known to lie in memory.
//!
//! A pointer is never made from an integer other than zero, since it would lack the provenance
//! that the bytes carry. Types with padding bits are never taken apart or put together.

use memssa_ir as ir;
use memssa_ir::{AllocKind, Constant, Function, GlobalFlags, NewInst, Opcode, Type, TypeKind};
use memssa_passes::{Content, Converted};
use smallvec::SmallVec;

use super::constants::Constants;
use crate::host::FunctionHost;

/// A value, and the instructions that lead from it to the result.
pub(super) struct Coercion {
    start: ir::Value,
    /// Each takes the value so far, and perhaps a constant. A shuffle takes the value twice.
    steps: SmallVec<[(Opcode, Type, Option<ir::Value>); 4]>,
}

impl Coercion {
    fn of(start: ir::Value) -> Self {
        Self { start, steps: SmallVec::new() }
    }

    fn cast(&mut self, opcode: Opcode, from: Type, to: Type) {
        self.steps.extend((from != to).then_some((opcode, to, None)));
    }

    pub fn emit(self, function: &mut Function, position: ir::Position) -> ir::Value {
        self.steps.into_iter().fold(self.start, |value, (opcode, ty, constant)| {
            let values =
                std::iter::repeat_n(value, 1 + usize::from(opcode == Opcode::ShuffleVector));
            let operands: SmallVec<[_; 3]> = values.chain(constant).collect();
            function.insert(position, NewInst::new(opcode, ty, &operands)).into()
        })
    }
}

impl FunctionHost<'_, '_> {
    /// How to get a value of type `ty` from `content`.
    pub(super) fn coercion(&self, content: Content, ty: Type) -> Option<Coercion> {
        let (module, constants) = (self.module, Constants(self.module));
        let undefined = || module.make_constant(ty, Constant::Undef, &[]);
        if matches!(module.types().kind(ty), TypeKind::Target(_)) {
            return None;
        }
        let constant = match content {
            Content::Part { value, offset, .. } => {
                let value = self.ir_value(value);
                let folded = constants.read(value, offset, ty).map(Coercion::of);
                return folded.or_else(|| self.part(value, offset, ty));
            }
            Content::Filled(byte) => {
                let byte = self.ir_value(byte);
                match module.as_uint(byte) {
                    Some(byte) => constants.repeated(byte as u8, ty)?,
                    None => return self.splat(byte, ty),
                }
            }
            Content::Discarded => undefined(),
            Content::Initial { object, offset } => {
                let object = self.ir_value(object);
                match object.as_inst().map(|inst| self.allocation_kind(inst)) {
                    None => {
                        constants.read(self.fixed_value(object)?, offset.try_into().ok()?, ty)?
                    }
                    Some(_) if self.is_alloca(object) => undefined(),
                    Some(kind) if kind.contains(AllocKind::ALLOC | AllocKind::ZEROED) => {
                        module.zero(ty)
                    }
                    Some(kind) if kind.contains(AllocKind::ALLOC | AllocKind::UNINITIALIZED) => {
                        undefined()
                    }
                    Some(_) => return None,
                }
            }
        };
        Some(Coercion::of(constant))
    }

    /// The initialiser of a constant global, unless the linker or the loader may give it another.
    pub(super) fn fixed_value(&self, object: ir::Value) -> Option<ir::Value> {
        let global = object.as_global()?;
        let data = &self.module[global];
        let is_fixed = data.flags.contains(GlobalFlags::CONSTANT)
            && !data.flags.contains(GlobalFlags::EXTERNALLY_INITIALIZED)
            && !self.context.is_interposable(global)
            && data.linkage != ir::Linkage::Appending;
        is_fixed.then(|| self.module.initializer(global))?
    }

    /// The value of type `ty` that lies `offset` bytes into `value`.
    fn part(&self, value: ir::Value, mut offset: u64, ty: Type) -> Option<Coercion> {
        let (module, types, constants) = (self.module, self.module.types(), Constants(self.module));
        let value = self.bytes_behind(value).unwrap_or(value);
        let (mut coercion, size) = (Coercion::of(value), types.store_size(ty)?);
        let mut whole = self.function().type_of(module, value);
        // Going element by element keeps poison in one from spreading to the others.
        while whole != ty
            && let Some((index, element, within)) = constants.element_at(whole, offset, size)
        {
            let is_vector = matches!(types.kind(whole), TypeKind::Vector { .. });
            let opcode = if is_vector { Opcode::ExtractElement } else { Opcode::ExtractValue };
            coercion.steps.push((opcode, element, Some(module.int(Type::I64, index.into()))));
            (whole, offset) = (element, within);
        }
        if whole == ty {
            return Some(coercion);
        }
        if let Some(space) = types.address_space(whole) {
            let layout = module.data_layout();
            let bits = layout.pointer_bits(space);
            (!layout.is_non_integral(space) && bits == layout.index_bits(space)).then_some(())?;
            coercion.cast(Opcode::PtrToInt, whole, types.int(bits));
            whole = types.int(bits);
        }
        let (mut whole_bits, bits) = (constants.plain_bits(whole)?, constants.plain_bits(ty)?);
        if whole_bits != bits && types.scalar(whole) != whole {
            // A shuffle leaves the other lanes out, with any poison in them.
            let lane_bits = constants.plain_bits(types.scalar(whole))?;
            let first = u32::try_from(offset * 8).ok()?;
            let lanes = first / lane_bits..(first + bits).div_ceil(lane_bits);
            let (start, count) = (lanes.start * lane_bits, lanes.len() as u32);
            let mask: Vec<_> = lanes.map(|lane| module.int(Type::I32, lane.into())).collect();
            let mask =
                module.make_constant(self.vector(Type::I32, count), Constant::Aggregate, &mask);
            whole = self.vector(types.scalar(whole), count);
            coercion.steps.push((Opcode::ShuffleVector, whole, Some(mask)));
            (whole_bits, offset) = (count * lane_bits, offset - u64::from(start / 8));
            // Each lane of a vector would take the poison of all.
            (whole_bits == bits || types.scalar(ty) == ty).then_some(())?;
        }
        if whole_bits != bits {
            let (wide, before) = (types.int(whole_bits), u32::try_from(offset * 8).ok()?);
            let shift = if module.data_layout().is_big_endian() {
                whole_bits - bits - before
            } else {
                before
            };
            coercion.cast(Opcode::BitCast, whole, wide);
            coercion.steps.extend(
                (shift > 0).then(|| (Opcode::LShr, wide, Some(module.int(wide, shift.into())))),
            );
            whole = types.int(bits);
            coercion.cast(Opcode::Trunc, wide, whole);
        }
        coercion.cast(Opcode::BitCast, whole, ty);
        Some(coercion)
    }

    /// The value of type `ty` whose bytes are all `byte`.
    fn splat(&self, byte: ir::Value, ty: Type) -> Option<Coercion> {
        let (constants, mut coercion) = (Constants(self.module), Coercion::of(byte));
        let wide = self.module.types().int(constants.plain_bits(ty)?);
        if wide != Type::I8 {
            coercion.cast(Opcode::ZExt, Type::I8, wide);
            coercion.steps.push((Opcode::Mul, wide, Some(constants.repeated(1, wide)?)));
        }
        coercion.cast(Opcode::BitCast, wide, ty);
        Some(coercion)
    }

    /// How the value that a load, a store or a `memset` moves can be made from `content`.
    pub(super) fn conversion_for(&self, content: Content, access: ir::Inst) -> Option<Converted> {
        let is_local = |value| self.ir_value(value).is_local();
        let is_padded = |ty| Constants(self.module).may_have_padding(ty);
        let type_of = |value| self.function().type_of(self.module, self.ir_value(value));
        let ty = match (self.function()[access].opcode(), content) {
            // A write is compared with constants only.
            (Opcode::Store, Content::Part { value, .. }) if is_local(value) => return None,
            // A load may take undefined padding for zero, but a store of zero there changes it.
            (Opcode::Store, Content::Part { value, .. }) if is_padded(type_of(value)) => {
                return None;
            }
            (Opcode::Store, Content::Filled(_)) if is_padded(self.moved_type(access)) => {
                return None;
            }
            (Opcode::Load | Opcode::Store, _) => self.moved_type(access),
            (_, Content::Filled(_)) => Type::I8,
            (_, Content::Initial { object, .. }) if is_local(object) => Type::I8,
            _ => return None,
        };
        let coercion = self.coercion(content, ty)?;
        Some(match content {
            Content::Part { value, offset, is_loaded: true, .. }
                if self.spreads_poison(self.ir_value(value), offset, ty) =>
            {
                self.load_to_split(self.ir_value(value)).map(|_| Converted::AfterSplit)?
            }
            _ if coercion.steps.is_empty() => Converted::Existing(self.id(coercion.start)),
            _ => Converted::Computed,
        })
    }
}
