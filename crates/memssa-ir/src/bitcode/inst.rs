//! The records of instructions that compute or access memory.

use super::body::{Body, Operand};
use super::fields::{Fields, pick, signed};
use super::{codes, damaged, unknown};
use crate::error::Result;
use crate::inst::{Detail, Extra};
use crate::{Constant, Flags, InstData, Opcode, Type, TypeKind, Value};

/// A shuffle's mask of more lanes than this is left as a `splat`.
const MAX_LANES: u32 = 1 << 10;

impl Body<'_, '_> {
    /// An instruction, whose operands go into the function.
    #[inline(always)]
    pub(super) fn instruction(&mut self, code: u64, mut fields: Fields<'_>) -> Result<InstData> {
        let mut data = InstData::new(Opcode::Unreachable, Type::VOID);
        let is_valid = match code {
            20 | 41 => self.load(&mut data, &mut fields, code == 41)?,
            44 | 45 => self.store(&mut data, &mut fields, code == 45)?,
            43 => self.get_element_ptr(&mut data, &mut fields)?,
            34 => self.call(&mut data, &mut fields)?,
            11 => self.branch(&mut data, &mut fields)?,
            28 => self.compare(&mut data, &mut fields)?,
            2 => self.binary(&mut data, &mut fields)?,
            3 => self.cast(&mut data, &mut fields)?,
            16 => self.phi(&mut data, &mut fields)?,
            19 => self.alloca(&mut data, &mut fields)?,
            _ => self.other(code, &mut data, &mut fields)?,
        };
        if is_valid && fields.is_empty() && self.bundles.is_empty() {
            Ok(data)
        } else {
            Err(malformed(data.opcode, is_valid))
        }
    }

    #[inline(always)]
    fn load(
        &mut self,
        data: &mut InstData,
        fields: &mut Fields<'_>,
        is_atomic: bool,
    ) -> Result<bool> {
        let pointer = self.typed_operand(fields)?;
        let ty = self.bitcode.ty(fields.next()?)?;
        (data.opcode, data.ty) = (Opcode::Load, ty);
        self.finish_access(data, fields, ty, is_atomic)?;
        Ok(self.module.types.can_access(pointer, ty))
    }

    #[inline(always)]
    fn store(
        &mut self,
        data: &mut InstData,
        fields: &mut Fields<'_>,
        is_atomic: bool,
    ) -> Result<bool> {
        let pointer = self.typed_value(fields)?;
        let ty = self.typed_operand(fields)?;
        self.push(pointer);
        data.opcode = Opcode::Store;
        self.finish_access(data, fields, ty, is_atomic)?;
        Ok(self.module.types.can_access(pointer.ty, ty))
    }

    #[inline(always)]
    fn finish_access(
        &self,
        data: &mut InstData,
        fields: &mut Fields<'_>,
        ty: Type,
        is_atomic: bool,
    ) -> Result<()> {
        let [align, volatile] = fields.array()?;
        data.flags.set(Flags::VOLATILE, volatile != 0);
        data.set_align(&self.module.types, ty, codes::alignment(align)?);
        if is_atomic { self.ordering_and_scope(data, fields) } else { Ok(()) }
    }

    fn ordering_and_scope(&self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<()> {
        let [ordering, scope] = fields.array()?;
        let name = *pick(&self.bitcode.sync_scopes, scope, "synchronisation scope")?;
        data.set_scope(self.module.slice(name), name.start - 1);
        data.ordering = Some(codes::ordering(ordering)?);
        Ok(())
    }

    #[inline(always)]
    fn get_element_ptr(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let [flags, source] = fields.array()?;
        let (module, source) = (self.module, self.bitcode.ty(source)?);
        data.opcode = Opcode::GetElementPtr;
        (data.flags, data.extra) = (codes::flags(data.opcode, flags)?, Extra(source.to_bits()));
        let base = self.typed_operand(fields)?;
        let (mut state, mut is_first) = ((base, source), true);
        while !fields.is_empty() {
            let index = self.typed_value(fields)?;
            self.push(index);
            let Some(next) = module.gep_step(state.0, state.1, is_first, index.value, index.ty)
            else {
                return Ok(false);
            };
            (state, is_first) = (next, false);
        }
        data.ty = state.0;
        Ok(module.types.can_index(base))
    }

    #[inline(always)]
    fn two_operands(&mut self, fields: &mut Fields<'_>) -> Result<Type> {
        let ty = self.typed_operand(fields)?;
        self.operand(fields, ty).map(|()| ty)
    }

    #[inline(always)]
    fn binary(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let types = &self.module.types;
        data.ty = self.two_operands(fields)?;
        data.opcode = codes::binary(fields.next()?, types, data.ty)?;
        last_flags(data, fields)?;
        Ok(types.can_compute(data.opcode, data.ty))
    }

    #[inline(always)]
    fn compare(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let ty = self.two_operands(fields)?;
        let (opcode, predicate) = codes::comparison(fields.next()?)?;
        (data.opcode, data.detail) = (opcode, Detail::Predicate(predicate));
        data.ty = self.module.types.shaped_like(ty, Type::I1);
        last_flags(data, fields).map(|()| ty != Type::METADATA)
    }

    #[inline(always)]
    fn cast(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let from = self.typed_operand(fields)?;
        let [to, opcode] = fields.array()?;
        (data.opcode, data.ty) = (codes::cast(opcode)?, self.bitcode.ty(to)?);
        last_flags(data, fields)?;
        Ok(self.module.types.can_cast(data.opcode, from, data.ty))
    }

    fn phi(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        (data.opcode, data.ty) = (Opcode::Phi, self.bitcode.ty(fields.next()?)?);
        while fields.0.len() >= 2 {
            let [distance, block] = fields.array()?;
            self.push(self.value(self.relative(signed(distance) as u64), data.ty));
            self.label(block)?;
        }
        last_flags(data, fields).map(|()| data.ty.is_value())
    }

    fn alloca(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let [ty, count_type, count, packed] = fields.array()?;
        let (types, ty) = (&self.module.types, self.bitcode.ty(ty)?);
        let count = self.value(count as u32, self.bitcode.ty(count_type)?);
        self.push(count);
        let space = fields.optional().map_or(types.data_layout.alloca_space, |space| space as u32);
        (data.opcode, data.ty, data.extra) =
            (Opcode::Alloca, types.pointer(space), Extra(ty.to_bits()));
        // The bits of the alignment lie on both sides of three flags.
        data.set_align(types, ty, codes::alignment(packed & 31 | packed >> 8 << 5)?);
        data.flags.set(Flags::INALLOCA, packed & 32 != 0);
        data.flags.set(Flags::SWIFTERROR, packed & 128 != 0);
        Ok(packed & 64 != 0 && types.int_bits(count.ty).is_some())
    }

    #[inline(never)]
    fn other(&mut self, code: u64, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        data.opcode = match code {
            6 => Opcode::ExtractElement,
            7 => Opcode::InsertElement,
            8 => Opcode::ShuffleVector,
            23 => Opcode::VaArg,
            26 => Opcode::ExtractValue,
            27 => Opcode::InsertValue,
            29 => Opcode::Select,
            36 => Opcode::Fence,
            46 => Opcode::CmpXchg,
            56 => Opcode::FNeg,
            58 => Opcode::Freeze,
            59 => Opcode::AtomicRmw,
            _ => return self.control(code, data, fields),
        };
        let ty = match data.opcode {
            Opcode::Fence => self.ordering_and_scope(data, fields).map(|()| Some(Type::VOID))?,
            Opcode::CmpXchg | Opcode::AtomicRmw => self.atomic_update(data, fields)?,
            Opcode::ExtractValue | Opcode::InsertValue => self.member(data.opcode, fields)?,
            Opcode::VaArg => {
                let list = self.bitcode.ty(fields.next()?)?;
                self.operand(fields, list)?;
                Some(self.bitcode.ty(fields.next()?)?)
            }
            _ => self.on_values(data, fields)?,
        };
        Ok(ty.map(|ty| data.ty = ty).is_some())
    }

    /// An instruction whose type follows from those of its operands.
    fn on_values(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<Option<Type>> {
        let types = &self.module.types;
        let first = self.typed_value(fields)?;
        let operands: &[Operand] = match data.opcode {
            Opcode::Freeze => &[first],
            Opcode::FNeg => match fields.next()? {
                0 => &[first],
                code => return Err(unknown("unary operation", code)),
            },
            Opcode::ExtractElement => &[first, self.typed_value(fields)?],
            opcode => {
                let is_insert = opcode == Opcode::InsertElement;
                let ty = if is_insert { types.scalar(first.ty) } else { first.ty };
                let second = self.value(self.relative(fields.next()?), ty);
                let third = self.typed_value(fields)?;
                &match opcode {
                    Opcode::Select => [third, first, second],
                    Opcode::ShuffleVector => [first, second, self.mask(third)],
                    _ => [first, second, third],
                }
            }
        };
        let mut operand_types = [Type::VOID; 3];
        for (ty, &operand) in operand_types.iter_mut().zip(operands) {
            *ty = operand.ty;
            self.push(operand);
        }
        last_flags(data, fields)?;
        Ok(types.result_type(data.opcode, operand_types))
    }

    /// LLVM lists the lanes of a shuffle's mask even if they are equal.
    fn mask(&self, mask: Operand) -> Operand {
        let module = self.module;
        let value = match (module.constant(mask.value), module.types.kind(mask.ty)) {
            (Some(Constant::Splat), &TypeKind::Vector { len: len @ ..=MAX_LANES, .. }) => {
                module.aggregate(mask.ty, module.constant_operands(mask.value).repeat(len as usize))
            }
            _ => None,
        };
        Operand { value: value.unwrap_or(mask.value), ..mask }
    }

    fn member(&mut self, opcode: Opcode, fields: &mut Fields<'_>) -> Result<Option<Type>> {
        let (module, whole) = (self.module, self.typed_operand(fields)?);
        let inserted =
            (opcode == Opcode::InsertValue).then(|| self.typed_operand(fields)).transpose()?;
        let mut member = Some(whole).filter(|_| !fields.is_empty());
        while let Some(index) = fields.optional() {
            let value: Value = module.int(Type::I64, index.into());
            self.function.operands.push(value);
            member = member.and_then(|ty| module.types.member(ty, index.try_into().ok()?));
        }
        Ok(if inserted.is_some() { Some(whole).filter(|_| inserted == member) } else { member })
    }

    fn atomic_update(
        &mut self,
        data: &mut InstData,
        fields: &mut Fields<'_>,
    ) -> Result<Option<Type>> {
        let types = &self.module.types;
        let (pointer, ty) = (self.typed_operand(fields)?, self.typed_operand(fields)?);
        if data.opcode == Opcode::CmpXchg {
            self.operand(fields, ty)?;
        } else {
            data.detail = Detail::Rmw(codes::rmw_op(fields.next()?)?);
        }
        data.flags.set(Flags::VOLATILE, fields.next()? != 0);
        self.ordering_and_scope(data, fields)?;
        if data.opcode == Opcode::CmpXchg {
            let [on_failure, weak] = fields.array()?;
            data.detail = Detail::OnFailure(codes::ordering(on_failure)?);
            data.flags.set(Flags::WEAK, weak != 0);
        }
        data.set_align(types, ty, codes::alignment(fields.optional().unwrap_or(0))?);
        Ok(types.result_type(data.opcode, [pointer, ty, ty]))
    }
}

/// Reads the flags that may end a record.
#[inline(always)]
fn last_flags(data: &mut InstData, fields: &mut Fields<'_>) -> Result<()> {
    if let Some(bits) = fields.optional() {
        data.flags = codes::flags(data.opcode, bits)?;
    }
    Ok(())
}

#[cold]
fn malformed(opcode: Opcode, is_well_typed: bool) -> crate::Error {
    match is_well_typed {
        true => damaged(format!("a `{opcode}` has more fields or bundles than are known")),
        false => damaged(opcode.ill_typed()),
    }
}
