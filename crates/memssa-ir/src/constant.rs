//! Constants, interned for the whole module.

use std::sync::{Arc, PoisonError};

use crate::{Block, Escaped, Flags, Global, Module, Opcode, Predicate, Type, TypeKind, Value};

/// What a constant is. Its parts, if it has any, are [`Module::constant_operands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant<'a> {
    /// An integer, sign-extended from its type: `true` is -1.
    Int(i128),
    /// The bits of a `half`, `bfloat`, `float` or `double`, as they lie in memory.
    Float(u64),
    /// The null pointer.
    Null,
    /// `zeroinitializer` of a type that has no other spelling for it.
    Zero,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// The token `none`.
    NoneToken,
    /// A struct, array or vector; the operands are its elements.
    Aggregate,
    /// A vector whose elements are all the one operand.
    Splat,
    /// `c"..."`.
    String(Escaped<'a>),
    /// A constant expression, with operands as for the instruction.
    Expr {
        /// What it does.
        opcode: Opcode,
        /// Its optional words.
        flags: Flags,
        /// The type that a `getelementptr` indexes; otherwise `void`.
        source_type: Type,
        /// The test of a comparison.
        predicate: Option<Predicate>,
    },
    /// Inline assembly, as a callee.
    InlineAsm {
        /// Whether it is marked `sideeffect`.
        side_effects: bool,
        /// Whether it is marked `unwind`.
        unwinds: bool,
        /// Its constraints.
        constraints: Escaped<'a>,
        /// All of it, as written.
        text: &'a [u8],
    },
    /// An `llvm.*` function that the module calls without declaring it, by name.
    Intrinsic(&'a [u8]),
    /// Anything else, as written: `blockaddress`, `no_cfi`, `dso_local_equivalent`, `ptrauth`, wide
    /// floats and integers past 128 bits. The operands are the globals that it mentions. From
    /// bitcode, those four have only their first word here.
    Other(&'a [u8]),
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct ConstantData<'a> {
    pub ty: Type,
    pub constant: Constant<'a>,
    pub operands: Box<[Value]>,
    pub note: Option<Box<Note>>,
}

/// What it takes to spell a constant from bitcode, beside what bears on its meaning.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Note {
    /// The bounds of `inrange`.
    InRange(String),
    /// The index that `inrange` marked before LLVM 19.
    InRangeIndex(u64),
    /// The block in a `blockaddress`.
    Block(Block),
    /// The word stands before its one operand.
    Prefix,
    /// These follow the word in parentheses.
    Arguments(Vec<Value>),
}

impl<'a> Module<'a> {
    /// What `value` is, if it is a constant other than a global's address.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant<'a>> {
        match value.as_small_int() {
            Some((_, int)) => Some(Constant::Int(int.into())),
            None => Some(self.constants.get(value.as_interned()?).constant),
        }
    }

    /// The bytes of a `c"..."` constant. They are decoded once.
    pub fn string_bytes(&self, value: Value) -> Option<Arc<[u8]>> {
        let Constant::String(text) = self.constant(value)? else { return None };
        let mut strings = self.strings.lock().unwrap_or_else(PoisonError::into_inner);
        Some(strings.entry(value).or_insert_with(|| text.bytes().into()).clone())
    }

    /// The inline assembly of the bodies that have been read so far, each with its constraints.
    pub fn inline_assembly(&self) -> impl Iterator<Item = Escaped<'a>> {
        self.constants.items().filter_map(|data| match data.constant {
            Constant::InlineAsm { text, .. } => Some(Escaped(text)),
            _ => None,
        })
    }

    /// The parts of a constant; none for any other value.
    #[inline]
    pub fn constant_operands(&self, value: Value) -> &[Value] {
        value.as_interned().map_or(&[], |index| &self.constants.get(index).operands)
    }

    /// The type of a constant or of a global's address.
    #[inline]
    pub fn constant_type(&self, value: Value) -> Option<Type> {
        match (value.as_small_int(), value.as_global()) {
            (Some((ty, _)), _) => Some(ty),
            (_, Some(global)) => Some(self[global].ty),
            _ => Some(self.constants.get(value.as_interned()?).ty),
        }
    }

    /// The value of an integer constant, sign-extended, if it fits.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        match self.constant(value)? {
            Constant::Int(int) => int.try_into().ok(),
            _ => None,
        }
    }

    /// The value of an integer constant, zero-extended, if it fits.
    #[inline]
    pub fn as_uint(&self, value: Value) -> Option<u64> {
        let Constant::Int(int) = self.constant(value)? else { return None };
        let bits = self.types.int_bits(self.constant_type(value)?)?;
        (int as u128 & u128::MAX >> 128u32.saturating_sub(bits)).try_into().ok()
    }

    /// Whether `value` is the constant `undef` or `poison`.
    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.constant(value), Some(Constant::Undef | Constant::Poison))
    }

    /// Calls `found` with each global that `value` is or contains, perhaps more than once.
    pub fn for_each_global_in(&self, value: Value, found: impl FnMut(Global)) {
        self.parts(value).filter_map(Value::as_global).for_each(found);
    }

    /// `value` and all that it is made of.
    fn parts(&self, value: Value) -> impl Iterator<Item = Value> {
        let mut stack = smallvec::SmallVec::<[Value; 8]>::from_elem(value, 1);
        std::iter::from_fn(move || {
            let part = stack.pop()?;
            stack.extend_from_slice(self.constant_operands(part));
            Some(part)
        })
    }

    /// The constant of integer type `ty` with the low bits of `value`.
    #[inline]
    pub fn int(&self, ty: Type, value: i128) -> Value {
        let spare = 128u32.saturating_sub(self.types.int_bits(ty).unwrap_or(128));
        let value = value << spare >> spare;
        let small = i64::try_from(value).ok().and_then(|value| Value::small_int(ty, value));
        small.unwrap_or_else(|| self.intern(ty, Constant::Int(value), Box::default()))
    }

    /// The constant of type `ty` whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Value {
        let constant = match self.types.kind(ty) {
            TypeKind::Int(_) => return self.int(ty, 0),
            TypeKind::Float(..=64) | TypeKind::BFloat => Constant::Float(0),
            TypeKind::Pointer(_) => Constant::Null,
            TypeKind::Token => Constant::NoneToken,
            _ => Constant::Zero,
        };
        self.intern(ty, constant, Box::default())
    }

    /// Any constant of type `ty`. The caller sees to it that the three agree.
    pub fn make_constant(&self, ty: Type, constant: Constant<'a>, operands: &[Value]) -> Value {
        match constant {
            Constant::Int(value) => self.int(ty, value),
            Constant::Zero => self.zero(ty),
            _ => self.intern(ty, constant, operands.into()),
        }
    }

    pub(crate) fn intern(&self, ty: Type, constant: Constant<'a>, operands: Box<[Value]>) -> Value {
        Value::interned(self.constants.intern(ConstantData { ty, constant, operands, note: None }))
    }
}
