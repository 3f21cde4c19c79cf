//! Constants as they lie in memory.

use memssa_ir::{Constant, Module, Type, TypeKind, Value};
use smallvec::SmallVec;

/// Longer values are not put together from bytes.
const MAX_BYTES: u64 = 64;

type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Copy)]
pub(super) struct Constants<'m, 'a>(pub &'m Module<'a>);

impl Constants<'_, '_> {
    /// The width of `ty`, if it is a number or a vector of numbers with no padding bits.
    pub fn plain_bits(self, ty: Type) -> Option<u32> {
        let types = self.0.types();
        let is_plain = match *types.kind(types.scalar(ty)) {
            TypeKind::Int(bits) => bits % 8 == 0,
            TypeKind::Float(bits) => bits.is_power_of_two(),
            ref kind => *kind == TypeKind::BFloat,
        };
        u32::try_from(types.store_size(ty).filter(|_| is_plain)? * 8).ok()
    }

    /// Whether a store of `ty` may leave some bits of its bytes undefined, as one of an `i1` or a
    /// struct does.
    pub fn may_have_padding(self, ty: Type) -> bool {
        let types = self.0.types();
        self.plain_bits(ty).is_none() && !types.is_pointer(types.scalar(ty))
    }

    /// The element of `ty` that holds all `size` bytes at `offset`: its index and type, and the
    /// offset within it.
    pub fn element_at(self, ty: Type, offset: u64, size: u64) -> Option<(u64, Type, u64)> {
        let types = self.0.types();
        let strided = |stride: u64| Some((offset.checked_div(stride)?, offset % stride));
        let (index, within) = match *types.kind(ty) {
            TypeKind::Struct { .. } => {
                let offsets = &types.layout(ty)?.offsets;
                let index = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
                (index as u64, offset - offsets[index])
            }
            TypeKind::Array { element, .. } => strided(types.alloc_size(element)?)?,
            TypeKind::Vector { element, scalable: false, .. } => {
                strided(types.layout(element).filter(|it| it.bits % 8 == 0)?.store_size)?
            }
            _ => return None,
        };
        let element = types.element(ty, index)?;
        (within + size <= types.store_size(element)?).then_some((index, element, within))
    }

    /// What a load of type `ty` gives, `offset` bytes into `whole`, if that is a constant.
    pub fn read(self, whole: Value, offset: u64, ty: Type) -> Option<Value> {
        let (module, types) = (self.0, self.0.types());
        let size = types.store_size(ty)?;
        (offset.checked_add(size)? <= types.store_size(module.constant_type(whole)?)?)
            .then_some(())?;
        let (part, offset) = self.descend(whole, offset, size, Some(ty))?;
        match module.constant(part) {
            // Labels may be renumbered, so their addresses are not copied.
            Some(Constant::Other(_)) if !module.constant_operands(part).is_empty() => None,
            _ if module.constant_type(part)? == ty => Some(part),
            Some(Constant::Zero) => Some(module.zero(ty)),
            Some(unknown @ (Constant::Undef | Constant::Poison)) => {
                Some(module.make_constant(ty, unknown, &[]))
            }
            _ if size > MAX_BYTES => None,
            Some(Constant::String(_)) => {
                let bytes = module.string_bytes(part)?;
                self.with_bytes(bytes.get(offset as usize..)?.get(..size as usize)?, ty)
            }
            _ => {
                let bytes = (offset..offset + size).map(|at| self.byte(part, at));
                self.with_bytes(&bytes.collect::<Option<Bytes>>()?, ty)
            }
        }
    }

    /// The smallest part of `whole` that holds `size` bytes at `offset`, or the first that has the
    /// type `wanted`, and the offset within it.
    fn descend(
        self,
        mut whole: Value,
        mut offset: u64,
        size: u64,
        wanted: Option<Type>,
    ) -> Option<(Value, u64)> {
        loop {
            let (ty, parts) = (self.0.constant_type(whole)?, self.0.constant_operands(whole));
            let element = self.element_at(ty, offset, size).filter(|_| Some(ty) != wanted);
            (whole, offset) = match (self.0.constant(whole), element) {
                (Some(Constant::Aggregate), Some((index, _, within))) => {
                    (*parts.get(index as usize)?, within)
                }
                (Some(Constant::Splat), Some((_, _, within))) => (parts[0], within),
                _ => return Some((whole, offset)),
            };
        }
    }

    fn byte(self, whole: Value, offset: u64) -> Option<u8> {
        let (part, offset) = self.descend(whole, offset, 1, None)?;
        let ty = self.0.constant_type(part)?;
        let number = match self.0.constant(part)? {
            Constant::Zero => return Some(0),
            // Only the usual address space is known to have its null at zero.
            Constant::Null => return (self.0.types().address_space(ty) == Some(0)).then_some(0),
            Constant::String(_) => return self.0.string_bytes(part)?.get(offset as usize).copied(),
            Constant::Int(number) => number,
            Constant::Float(bits) => bits.into(),
            _ => return None,
        };
        let last = u64::from(self.plain_bits(ty)? / 8) - 1;
        let place = if self.0.data_layout().is_big_endian() { last - offset } else { offset };
        Some((number >> (8 * place).min(127)) as u8)
    }

    /// The constant of type `ty` whose bytes are all `byte`.
    pub fn repeated(self, byte: u8, ty: Type) -> Option<Value> {
        match self.0.types().store_size(ty)? {
            _ if byte == 0 => Some(self.0.zero(ty)),
            size @ ..=MAX_BYTES => self.with_bytes(&Bytes::from_elem(byte, size as usize), ty),
            _ => None,
        }
    }

    fn with_bytes(self, bytes: &[u8], ty: Type) -> Option<Value> {
        if bytes.iter().all(|&byte| byte == 0) {
            return Some(self.0.zero(ty));
        }
        let scalar = self.0.types().scalar(ty);
        let numbers = bytes.chunks(self.plain_bits(scalar)? as usize / 8);
        let numbers: Vec<_> = numbers.map(|it| self.number(it, scalar)).collect::<Option<_>>()?;
        Some(if scalar == ty {
            numbers[0]
        } else {
            self.0.make_constant(ty, Constant::Aggregate, &numbers)
        })
    }

    fn number(self, bytes: &[u8], ty: Type) -> Option<Value> {
        let append = |number: u128, &byte: &u8| number << 8 | u128::from(byte);
        let number = match self.0.data_layout().is_big_endian() {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rfold(0, append),
        };
        match (self.0.types().kind(ty), bytes.len()) {
            (TypeKind::Int(_), ..=16) => Some(self.0.int(ty, number as i128)),
            (_, ..=8) => Some(self.0.make_constant(ty, Constant::Float(number as u64), &[])),
            _ => None,
        }
    }
}
