//! Constants that have operands: aggregates, expressions and those that name a global.

use std::ops::Range;

use super::constants::{Entry, Reader, ill_typed};
use super::fields::{Fields, pick};
use super::{codes, damaged, too_large, unknown};
use crate::constant::{ConstantData, Note};
use crate::error::Result;
use crate::{Block, Constant, Flags, MAX_NESTING, Opcode, Type, Value};

pub(super) const BLOCK_ADDRESS: u64 = 21;

/// The records that wait for their operands, by their numbers as values.
#[derive(Default)]
pub(super) struct Waiting {
    pub records: Vec<(usize, u64, Range<usize>)>,
    pub fields: Vec<u64>,
}

impl<'a> Reader<'_, 'a> {
    /// The constant with the number `id`, made now if it is still waiting. The limit on nesting
    /// bounds the recursion, and so also ends a cycle.
    pub fn entry(&mut self, id: u64, waiting: &Waiting, depth: usize) -> Result<Entry> {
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
        // All of a `ptrauth` is searched for globals at once, so it must be small.
        let is_searched = matches!(shape.constant, Constant::Other(_));
        let limit = if is_searched { MAX_NESTING } else { self.bitcode.encoded.limit() };
        if entry.parts as usize <= limit && entry.depth as usize <= MAX_NESTING {
            entry.value = self.compose(shape, operands).ok_or_else(ill_typed)?;
        } else if entry.has_global || is_searched {
            // Any other may be a table that repeats a row, and need never be looked at.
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
                note = Some(Note::Block(Block(block as u32)));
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
                    && let Some(element) = self.shuffled_splat(data.ty, &operands)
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
    fn shuffled_splat(&self, ty: Type, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        let (&[inserted, _, mask], Some(Constant::Expr { opcode: Opcode::InsertElement, .. })) =
            (operands, module.constant(operands[0]))
        else {
            return None;
        };
        let &[_, element, index] = module.constant_operands(inserted) else { return None };
        let is_first = module.constant(mask)? == Constant::Zero && module.as_int(index)? == 0;
        let lanes = module.types.scalar(ty);
        let fits = lanes != ty && module.constant_type(element) == Some(lanes);
        (is_first && fits && self.prints_as_splat(element)).then_some(element)
    }
}
