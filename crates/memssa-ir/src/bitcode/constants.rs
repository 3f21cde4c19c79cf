//! Blocks of constants. A constant may use later ones, so those with operands are made last.

use super::composites::Waiting;
use super::fields::{Fields, chars, signed};
use super::stream::Extent;
use super::{Bitcode, damaged, unknown};
use crate::error::Result;
use crate::text::write_string;
use crate::{Constant, Global, Module, Type, Value};

/// A value, by its number in the file.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// It stays [`Value::PENDING`] if the constant is too large to use.
    pub value: Value,
    pub ty: Type,
    /// How many parts a constant has once it is written out.
    pub parts: u32,
    pub depth: u16,
    pub has_global: bool,
}

impl Entry {
    pub const UNDEFINED: Self = Self::new(Value::PENDING, Type::VOID);

    #[inline(always)]
    pub const fn new(value: Value, ty: Type) -> Self {
        Self { value, ty, parts: 1, depth: 0, has_global: false }
    }

    pub fn global(global: Global, ty: Type) -> Self {
        Self { has_global: true, ..Self::new(global.into(), ty) }
    }

    pub fn known(self) -> Option<Value> {
        (self.value != Value::PENDING).then_some(self.value)
    }

    pub fn absorb(&mut self, part: Self) {
        self.parts = self.parts.saturating_add(part.parts);
        self.depth = self.depth.max(part.depth.saturating_add(1));
        self.has_global |= part.has_global;
    }
}

pub(super) struct Reader<'r, 'a> {
    pub module: &'r Module<'a>,
    pub bitcode: &'r Bitcode<'a>,
    pub values: &'r mut Vec<Entry>,
}

/// Appends the constants of a block to `values`.
pub(super) fn read<'a>(
    module: &Module<'a>,
    bitcode: &Bitcode<'a>,
    extent: Extent,
    values: &mut Vec<Entry>,
) -> Result<()> {
    let mut reader = Reader { module, bitcode, values };
    let (mut ty, mut waiting) = (Type::I32, Waiting::default());
    bitcode.stream.for_each_record(extent, |code, fields| {
        if code == 1 {
            ty = bitcode.ty(Fields(fields).next()?)?;
            return if module.types.has_constants(ty) { Ok(()) } else { Err(ill_typed()) };
        }
        let value = reader.leaf(code, ty, Fields(fields))?.unwrap_or_else(|| {
            let start = waiting.fields.len();
            waiting.fields.extend(fields);
            waiting.records.push((reader.values.len(), code, start..waiting.fields.len()));
            Value::PENDING
        });
        let parts = 1 + module.constant_operands(value).len() as u32;
        reader.values.push(Entry { parts, ..Entry::new(value, ty) });
        Ok(())
    })?;
    waiting.records.iter().try_for_each(|it| reader.entry(it.0 as u64, &waiting, 0).map(drop))
}

pub(super) fn ill_typed() -> crate::Error {
    damaged("a constant does not fit its type")
}

impl<'a> Reader<'_, 'a> {
    /// The constant of a record, unless it has operands.
    #[inline]
    fn leaf(&self, code: u64, ty: Type, mut fields: Fields<'_>) -> Result<Option<Value>> {
        let (module, types) = (self.module, &self.module.types);
        let (scalar, plain) = (types.scalar(ty), |it| Some(module.make_constant(ty, it, &[])));
        let splat =
            |it| if scalar == ty { it } else { module.make_constant(ty, Constant::Splat, &[it]) };
        let value = match code {
            2 => Some(self.float(ty, &[0, 0]).unwrap_or_else(|| module.zero(ty))),
            3 => plain(Constant::Undef),
            4 if types.int_bits(scalar).is_some() => {
                Some(splat(module.int(scalar, signed(fields.next()?).into())))
            }
            4 => None,
            5 => Some(splat(self.wide_int(scalar, fields.0)?)),
            6 => self.float(scalar, fields.0).map(splat),
            8 | 9 => {
                let mut bytes = chars(fields.0);
                bytes.extend((code == 9).then_some(0));
                module.string(ty, self.bitcode.encoded.escaped(&bytes), bytes.len())
            }
            22 => {
                let element = |&bits| self.element(types.element(ty, 0)?, bits);
                let elements = fields.0.iter().map(element).collect::<Option<_>>();
                elements.and_then(|elements| self.aggregate(ty, elements))
            }
            26 => plain(Constant::Poison),
            30 => plain(self.inline_asm(fields)?).filter(|_| types.is_pointer(ty)),
            _ => return Ok(None),
        };
        value.map(Some).ok_or_else(ill_typed)
    }

    /// From LLVM 20 on, a vector of equal numbers is printed as a `splat`.
    pub fn aggregate(&self, ty: Type, elements: Vec<Value>) -> Option<Value> {
        let module = self.module;
        let whole = module.aggregate(ty, elements)?;
        let elements = module.constant_operands(whole);
        let is_splat = module.types.scalar(ty) != ty
            && elements.iter().all(|&it| it == elements[0])
            && self.prints_as_splat(elements[0]);
        Some(if is_splat {
            module.make_constant(ty, Constant::Splat, &elements[..1])
        } else {
            whole
        })
    }

    pub fn prints_as_splat(&self, element: Value) -> bool {
        let is_number = match self.module.constant(element) {
            Some(Constant::Other(_)) => self.module.constant_operands(element).is_empty(),
            constant => matches!(constant, Some(Constant::Int(_) | Constant::Float(_))),
        };
        is_number && self.bitcode.encoded.producer.is_at_least(20)
    }

    fn inline_asm(&self, mut fields: Fields<'_>) -> Result<Constant<'a>> {
        let [_, flags] = fields.array()?;
        let words = ["sideeffect ", "alignstack ", "inteldialect ", "unwind "];
        if flags >> words.len() != 0 {
            return Err(unknown("flags of inline assembly:", flags));
        }
        let mut text = b"asm ".to_vec();
        let words = words.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 == 1);
        text.extend(words.flat_map(|(_, word)| word.bytes()));
        write_string(&mut text, &chars(fields.counted()?));
        text.extend(b", ");
        let start = text.len() + 1;
        write_string(&mut text, &chars(fields.counted()?));
        let text = self.bitcode.encoded.keep(text);
        let constraints = crate::Escaped(&text[start..text.len() - 1]);
        let (side_effects, unwinds) = (flags & 1 != 0, flags & 8 != 0);
        Ok(Constant::InlineAsm { side_effects, unwinds, constraints, text })
    }
}
