//! Blocks of constants. A constant may use later ones, so those with operands are made last.

use std::ops::Range;

use hashbrown::HashSet;

use super::fields::{Fields, chars, pick, signed};
use super::stream::{self, Extent};
use super::{Bitcode, block, codes, damaged, too_large, unknown};
use crate::constant::{ConstantData, Note};
use crate::error::Result;
use crate::text::write_string;
use crate::{Block, Constant, Flags, Global, MAX_NESTING, Module, Opcode, Type, TypeKind, Value};

const BLOCK_ADDRESS: u64 = 21;

/// A value, by its number in the file.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// It stays [`Value::PENDING`] if the constant is too large to use.
    pub value: Value,
    pub ty: Type,
    /// How many parts a constant has once it is written out.
    pub parts: u32,
    depth: u16,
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

    fn absorb(&mut self, part: Self) {
        self.parts = self.parts.saturating_add(part.parts);
        self.depth = self.depth.max(part.depth.saturating_add(1));
        self.has_global |= part.has_global;
    }
}

pub(super) struct Reader<'r, 'a> {
    pub module: &'r Module<'a>,
    pub bitcode: &'r Bitcode<'a>,
    values: &'r mut Vec<Entry>,
}

/// The records that wait for their operands, by their numbers as values.
#[derive(Default)]
struct Waiting {
    records: Vec<(usize, u64, Range<usize>)>,
    fields: Vec<u64>,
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

fn ill_typed() -> crate::Error {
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
    fn aggregate(&self, ty: Type, elements: Vec<Value>) -> Option<Value> {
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

    fn prints_as_splat(&self, element: Value) -> bool {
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

    /// The constant with the number `id`, made now if it is still waiting. The limit on nesting
    /// bounds the recursion, and so also ends a cycle.
    fn entry(&mut self, id: u64, waiting: &Waiting, depth: usize) -> Result<Entry> {
        let mut entry = *pick(self.values, id, "value")?;
        if entry.value.is_local() {
            return Err(damaged("a constant uses a local value"));
        } else if entry.value != Value::PENDING || entry.depth > 0 {
            return Ok(entry);
        } else if depth > MAX_NESTING {
            return Err(too_large("a constant"));
        }
        let index = waiting.records.partition_point(|record| record.0 < id as usize);
        let (_, code, fields) = waiting.records[index].clone();
        let (shape, ids) = self.shape(code, entry.ty, Fields(&waiting.fields[fields]))?;
        let mut operands = Vec::with_capacity(ids.len());
        for id in ids {
            let part = self.entry(id, waiting, depth + 1)?;
            entry.absorb(part);
            operands.push(part.value);
        }
        // A table may repeat one row many times. As an initialiser it then tells nothing.
        if entry.parts as usize <= self.bitcode.encoded.limit()
            && entry.depth as usize <= MAX_NESTING
        {
            entry.value = self.compose(shape, operands).ok_or_else(ill_typed)?;
        } else if entry.has_global {
            return Err(too_large("a constant"));
        }
        self.values[id as usize] = entry;
        Ok(entry)
    }

    /// All of a constant but its operands, and their numbers.
    fn shape(
        &self,
        code: u64,
        ty: Type,
        mut fields: Fields<'_>,
    ) -> Result<(ConstantData<'a>, Vec<u64>)> {
        let expr = |opcode, flags, predicate| Constant::Expr {
            opcode,
            flags,
            source_type: Type::VOID,
            predicate,
        };
        let plain = |opcode| expr(opcode, Flags::empty(), None);
        let mut note = None;
        let (constant, ids) = match (code, fields.0) {
            (7, ids) => (Constant::Aggregate, ids.to_vec()),
            (10, &[opcode, left, right, ..]) => {
                let opcode = codes::binary(opcode, &self.module.types, ty)?;
                let flags = codes::flags(opcode, fields.0.get(3).copied().unwrap_or(0))?;
                (expr(opcode, flags, None), vec![left, right])
            }
            (11, &[opcode, _, value]) => (plain(codes::cast(opcode)?), vec![value]),
            (12 | 20 | 24 | 31 | 32, _) => {
                let source_type = self.bitcode.ty(fields.next()?)?;
                let mut bits =
                    if let 12 | 20 = code { (code == 20).into() } else { fields.next()? };
                if code == 24 {
                    (note, bits) = (Some(Note::InRangeIndex(bits >> 1)), bits & 1);
                } else if code == 31 {
                    let width = fields.next()?;
                    note = Some(Note::InRange(fields.range(width)?));
                }
                let opcode = Opcode::GetElementPtr;
                let flags = codes::flags(opcode, bits)?;
                let ids = fields.0.iter().skip(1).step_by(2).copied().collect();
                (Constant::Expr { opcode, flags, source_type, predicate: None }, ids)
            }
            (13, ids @ [_, _, _]) => (plain(Opcode::Select), ids.to_vec()),
            (14, &[_, vector, _, index]) => (plain(Opcode::ExtractElement), vec![vector, index]),
            (15, &[vector, element, _, index]) => {
                (plain(Opcode::InsertElement), vec![vector, element, index])
            }
            (16, ids @ [_, _, _]) | (19, [_, ids @ ..]) => {
                (plain(Opcode::ShuffleVector), ids.to_vec())
            }
            (17, &[_, left, right, test]) => {
                let (opcode, predicate) = codes::comparison(test)?;
                (expr(opcode, Flags::empty(), Some(predicate)), vec![left, right])
            }
            (BLOCK_ADDRESS, &[_, function, block]) => {
                note = Some(Note::Block(block));
                (Constant::Other(b"blockaddress"), vec![function])
            }
            (25, &[0, value]) => (plain(Opcode::FNeg), vec![value]),
            (27 | 29, &[_, global]) => {
                note = Some(Note::Prefix);
                let word = if code == 27 { "dso_local_equivalent" } else { "no_cfi" };
                (Constant::Other(word.as_bytes()), vec![global])
            }
            (33, ids @ [_, _, _, _]) | (34, ids @ [_, _, _, _, _]) => {
                (Constant::Other(b"ptrauth"), ids.to_vec())
            }
            _ => return Err(unknown("record of a constant", code)),
        };
        Ok((ConstantData { ty, constant, operands: Box::default(), note: note.map(Box::new) }, ids))
    }

    /// The constant with these operands, if they fit it.
    fn compose(&self, mut data: ConstantData<'a>, mut operands: Vec<Value>) -> Option<Value> {
        let module = self.module;
        let fits = match data.constant {
            Constant::Expr { opcode, source_type, predicate, .. } => {
                let ty = module.expression_type(opcode, source_type, predicate, &operands, data.ty);
                if ty == Some(data.ty)
                    && opcode == Opcode::ShuffleVector
                    && let Some(element) = self.shuffled_splat(&operands)
                {
                    return Some(module.make_constant(data.ty, Constant::Splat, &[element]));
                }
                ty == Some(data.ty)
            }
            Constant::Other(_) if data.note.is_none() => {
                let mut globals = Vec::new();
                for &operand in &operands {
                    module.for_each_global_in(operand, |global| globals.push(global.into()));
                }
                // Arguments at the end are left out while they have their default.
                let is_zero = |it: &mut Value| {
                    module.constant_type(*it).map(|ty| module.zero(ty)) == Some(*it)
                };
                while operands.len() > 2 && operands.pop_if(is_zero).is_some() {}
                data.note =
                    Some(Box::new(Note::Arguments(std::mem::replace(&mut operands, globals))));
                module.types.is_pointer(data.ty)
            }
            Constant::Other(_) => {
                operands[0].as_global().is_some() && module.types.is_pointer(data.ty)
            }
            _ => return self.aggregate(data.ty, operands),
        };
        data.operands = operands.into();
        fits.then(|| Value::interned(module.constants.intern(data)))
    }

    /// The number that a `shufflevector` spreads over a scalable vector, which LLVM prints as a `splat`.
    fn shuffled_splat(&self, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        let (&[inserted, _, mask], Some(Constant::Expr { opcode: Opcode::InsertElement, .. })) =
            (operands, module.constant(operands[0]))
        else {
            return None;
        };
        let &[_, element, index] = module.constant_operands(inserted) else { return None };
        let is_first = module.constant(mask)? == Constant::Zero && module.as_int(index)? == 0;
        let fits = matches!(module.types.kind(module.constant_type(inserted)?), TypeKind::Vector { element: ty, .. } if module.constant_type(element) == Some(*ty));
        (is_first && fits && self.prints_as_splat(element)).then_some(element)
    }
}

impl Bitcode<'_> {
    /// Whether a `blockaddress` names `block`. The first call looks through all constants.
    pub fn is_address_taken(&self, function: Global, block: Block) -> bool {
        let find = || {
            let inner =
                self.definitions.iter().filter_map(|it| self.leading(it.extent, block::CONSTANTS));
            let mut taken = HashSet::new();
            for extent in self.constants.into_iter().chain(inner) {
                // A damaged block is refused when its function is read.
                _ = self.stream.for_each_record(extent, |code, fields| {
                    if let (BLOCK_ADDRESS, &[_, function, block]) = (code, fields) {
                        let function = pick(&self.values, function, "value")?.value.as_global();
                        taken.extend(function.map(|it| (it, Block(block as u32))));
                    }
                    Ok(())
                });
            }
            taken
        };
        self.taken_blocks.get_or_init(find).contains(&(function, block))
    }

    /// The block of this `id` among those before the instructions of a function.
    pub(super) fn leading(&self, function: Extent, id: u32) -> Option<Extent> {
        let (mut block, mut fields) = (self.stream.enter(function), Vec::new());
        loop {
            match block.next(&mut fields).ok()? {
                stream::Entry::Block(extent) if extent.id == id => return Some(extent),
                stream::Entry::Block(_) | stream::Entry::Record(super::body::BLOCK_COUNT) => {}
                _ => return None,
            }
        }
    }
}
