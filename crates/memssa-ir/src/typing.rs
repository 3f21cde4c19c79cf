//! The typing rules of instructions and constants, for both readers.

use crate::{Constant, Escaped, Module, Opcode, Predicate, Type, TypeKind, Types, Value};

impl Opcode {
    /// What to say of an instruction that breaks these rules.
    #[cold]
    pub(crate) fn ill_typed(self) -> String {
        format!("the operands of this `{self}` do not have the types that it needs")
    }
}

impl Type {
    /// Whether a phi or an access can have this type.
    #[inline]
    pub(crate) fn is_value(self) -> bool {
        self != Self::VOID && self != Self::LABEL
    }
}

impl Types {
    /// Whether there can be a type of this structure.
    #[inline]
    pub(crate) fn is_valid(&self, kind: &TypeKind) -> bool {
        use TypeKind::{BFloat, Float, Function, Int, Pointer, PpcFp128, Target, Vector};
        match *kind {
            Int(bits) => (1..=1 << 23).contains(&bits),
            Vector { element, len, .. } => {
                let element = self.kind(element);
                len > 0
                    && matches!(
                        element,
                        Int(_) | Float(_) | BFloat | PpcFp128 | Pointer(_) | Target(_)
                    )
            }
            Function { result, .. } => !matches!(self.kind(result), Function { .. }),
            _ => true,
        }
    }

    pub(crate) fn has_constants(&self, ty: Type) -> bool {
        ty.is_value() && !matches!(self.kind(ty), TypeKind::Metadata | TypeKind::Function { .. })
    }

    /// Whether a `ty` can be loaded or stored through a `pointer`.
    #[inline(always)]
    pub(crate) fn can_access(&self, pointer: Type, ty: Type) -> bool {
        self.is_pointer(pointer) && ty.is_value()
    }

    /// Whether a `getelementptr` can start from a `base`.
    #[inline(always)]
    pub(crate) fn can_index(&self, base: Type) -> bool {
        base == Type::PTR || self.is_pointer(self.scalar(base))
    }

    /// Whether the binary `opcode` works on `ty`.
    #[inline(always)]
    pub(crate) fn can_compute(&self, opcode: Opcode, ty: Type) -> bool {
        let wants_floats = opcode as u8 >= Opcode::FAdd as u8;
        match self.kind(self.scalar(ty)) {
            TypeKind::Int(_) => !wants_floats,
            TypeKind::Float(_) | TypeKind::BFloat | TypeKind::PpcFp128 => wants_floats,
            _ => false,
        }
    }

    /// The type of a `select`, an atomic update, or an operation on vectors or on one value, if its
    /// first operands may have these types. Those that it does not have are ignored.
    pub(crate) fn result_type(
        &self,
        opcode: Opcode,
        [first, second, third]: [Type; 3],
    ) -> Option<Type> {
        let (lanes, is_int) = (self.scalar(first), |ty| self.int_bits(ty).is_some());
        let (result, is_valid) = match opcode {
            Opcode::Select => (second, lanes == Type::I1 && second == third),
            Opcode::ExtractElement => (lanes, lanes != first && is_int(second)),
            Opcode::InsertElement => (first, lanes != first && second == lanes && is_int(third)),
            Opcode::ShuffleVector => {
                let result = self.shaped_like(third, lanes);
                (result, lanes != first && second == first && result != lanes)
            }
            Opcode::AtomicRmw => (second, self.can_access(first, second)),
            Opcode::CmpXchg => {
                let pair = TypeKind::Struct { fields: [second, Type::I1].into(), packed: false };
                (self.intern(pair), self.can_access(first, second) && second == third)
            }
            _ => (first, true),
        };
        is_valid.then_some(result)
    }

    /// The type that one index of `extractvalue` or `insertvalue` reaches.
    pub(crate) fn member(&self, aggregate: Type, index: u32) -> Option<Type> {
        match *self.kind(aggregate) {
            TypeKind::Array { element, len } => (u64::from(index) < len).then_some(element),
            TypeKind::Struct { ref fields, .. } => fields.get(index as usize).copied(),
            _ => None,
        }
    }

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

impl<'a> Module<'a> {
    /// The struct, array or vector of type `ty` with these elements, if they fit it.
    pub(crate) fn aggregate(&self, ty: Type, elements: Vec<Value>) -> Option<Value> {
        let len = match *self.types.kind(ty) {
            TypeKind::Struct { ref fields, .. } => fields.len() as u64,
            TypeKind::Array { len, .. } => len,
            TypeKind::Vector { len, scalable: false, .. } => len.into(),
            _ => return None,
        };
        let fits = |(index, &element)| self.constant_type(element) == self.types.element(ty, index);
        (len == elements.len() as u64 && (0..).zip(&elements).all(fits))
            .then(|| self.intern(ty, Constant::Aggregate, elements.into()))
    }

    /// The constant `c"text"` of `len` bytes, if it has the type `ty`.
    pub(crate) fn string(&self, ty: Type, text: Escaped<'a>, len: usize) -> Option<Value> {
        (*self.types.kind(ty) == TypeKind::Array { element: Type::I8, len: len as u64 })
            .then(|| self.intern(ty, Constant::String(text), Box::default()))
    }

    /// The type of a constant expression, if its operands are valid. Where they do not tell, as
    /// for a cast, it is `expected`.
    pub(crate) fn expression_type(
        &self,
        opcode: Opcode,
        source_type: Type,
        predicate: Option<Predicate>,
        operands: &[Value],
        expected: Type,
    ) -> Option<Type> {
        let type_of = |value| self.constant_type(value).unwrap_or(Type::VOID);
        match (opcode, operands) {
            (Opcode::GetElementPtr, _) => self.gep_type(source_type, operands, type_of),
            (Opcode::ICmp | Opcode::FCmp, [_, _]) => predicate.map(|_| expected),
            (Opcode::FNeg, [_])
            | (Opcode::ExtractElement, [_, _])
            | (Opcode::Select | Opcode::InsertElement | Opcode::ShuffleVector, [_, _, _])
            | (Opcode::ExtractValue, [_, _, ..])
            | (Opcode::InsertValue, [_, _, _, ..]) => Some(expected),
            (_, &[left, right]) if opcode.is_binary() => {
                Some(type_of(left)).filter(|&ty| ty == type_of(right))
            }
            (_, &[value]) if opcode.is_cast() => {
                Some(expected).filter(|&to| self.types.can_cast(opcode, type_of(value), to))
            }
            _ => None,
        }
    }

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
            .filter(|&result| self.types.can_index(result))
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
