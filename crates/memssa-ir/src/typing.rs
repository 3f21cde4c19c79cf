//! The typing rules that instructions and constant expressions share.

use crate::{Module, Opcode, Type, TypeKind, Types, Value};

impl Types {
    /// `scalar`, or a vector of it that is as long as the vector `shape`.
    #[inline]
    pub(crate) fn shaped_like(&self, shape: Type, scalar: Type) -> Type {
        match *self.kind(shape) {
            TypeKind::Vector { len, scalable, .. } => {
                self.intern(TypeKind::Vector { element: scalar, len, scalable })
            }
            _ => scalar,
        }
    }

    /// Whether the cast `opcode` can turn a `from` into a `to`.
    #[inline]
    pub(crate) fn can_cast(&self, opcode: Opcode, from: Type, to: Type) -> bool {
        use TypeKind::{BFloat, Float, Int, Pointer, PpcFp128, Target};
        let (source, target) = (self.kind(self.scalar(from)), self.kind(self.scalar(to)));
        let is_float = |kind: &TypeKind| matches!(kind, Float(_) | BFloat | PpcFp128);
        let scalars_fit = match (opcode, source, target) {
            (Opcode::Trunc, Int(from), Int(to)) => from > to,
            (Opcode::ZExt | Opcode::SExt, Int(from), Int(to)) => from < to,
            (Opcode::FpTrunc | Opcode::FpExt, ..) => is_float(source) && is_float(target),
            (Opcode::FpToUi | Opcode::FpToSi, float, Int(_))
            | (Opcode::UiToFp | Opcode::SiToFp, Int(_), float) => is_float(float),
            (Opcode::PtrToInt | Opcode::PtrToAddr, Pointer(_), Int(_))
            | (Opcode::IntToPtr, Int(_), Pointer(_)) => true,
            (Opcode::AddrSpaceCast, Pointer(from), Pointer(to)) => from != to,
            (Opcode::BitCast, Target(_), _) | (Opcode::BitCast, _, Target(_)) => return true,
            (Opcode::BitCast, ..) => {
                let is_number = |kind| is_float(kind) || matches!(kind, Int(_));
                let size = |ty| self.layout(ty).map(|layout| (layout.bits, layout.scalable));
                let is_same_pointer = matches!(source, Pointer(_)) && source == target;
                return (is_same_pointer || is_number(source) && is_number(target))
                    && size(from) == size(to);
            }
            _ => false,
        };
        scalars_fit && self.shaped_like(from, self.scalar(to)) == to
    }
}

impl Module<'_> {
    /// The type of a `getelementptr` with these operands, if they are valid.
    #[inline]
    pub(crate) fn gep_type(
        &self,
        source: Type,
        operands: &[Value],
        type_of: impl Fn(Value) -> Type,
    ) -> Option<Type> {
        let (&base, indices) = operands.split_first()?;
        indices
            .iter()
            .enumerate()
            .try_fold((type_of(base), source), |(result, indexed), (position, &index)| {
                self.gep_step(result, indexed, position == 0, index, type_of(index))
            })
            .map(|(result, _)| result)
            .filter(|&result| self.types.is_pointer(self.types.scalar(result)))
    }

    /// Applies one index: the type of the result so far, and the type reached.
    #[inline(always)]
    pub(crate) fn gep_step(
        &self,
        mut result: Type,
        indexed: Type,
        is_first: bool,
        index: Value,
        index_type: Type,
    ) -> Option<(Type, Type)> {
        let types = &self.types;
        if index_type.small_int_slot().is_none() {
            types.int_bits(types.scalar(index_type))?;
            if types.scalar(index_type) != index_type {
                result = types.shaped_like(index_type, types.scalar(result));
            }
        }
        let reached = match types.kind(indexed) {
            _ if is_first => indexed,
            TypeKind::Struct { fields, .. } => *fields.get(self.field_index(index)?)?,
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => *element,
            _ => return None,
        };
        Some((result, reached))
    }

    /// The field that a `getelementptr` index selects: an integer, or a vector of equal ones.
    #[inline]
    pub(crate) fn field_index(&self, index: Value) -> Option<usize> {
        use crate::Constant::{Aggregate, Int, Splat, Zero};
        match self.constant(index)? {
            Int(field) => field.try_into().ok(),
            Zero => Some(0),
            Aggregate | Splat => {
                self.as_int(*self.constant_operands(index).first()?)?.try_into().ok()
            }
            _ => None,
        }
    }
}
