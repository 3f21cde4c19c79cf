//! The table of types. A typed pointer reads as `ptr`, as it does in text.

use super::bits::Numbers;
use super::fields::{Fields, chars, pick};
use super::outline::Outline;
use super::stream::Extent;
use super::{damaged, too_large, unknown};
use crate::error::Result;
use crate::{MAX_NESTING, Name, Span, Type, TypeKind};

const COUNT: u64 = 1;
const OPAQUE: u64 = 6;
const NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const TARGET: u64 = 26;

/// A type with about the length and the nesting of its text.
#[derive(Clone, Copy)]
struct Entry {
    ty: Type,
    len: usize,
    depth: usize,
}

impl Outline<'_> {
    /// Gives each named struct its handle, since it can be used before it is defined.
    fn declare_structs(&mut self, extent: Extent) -> Result<Vec<Option<Entry>>> {
        let (mut entries, mut name, mut unnamed) = (Vec::new(), Vec::new(), 0);
        self.bitcode.stream.for_each_record(extent, |code, fields| {
            match code {
                COUNT => {}
                NAME => name = chars(fields),
                OPAQUE | NAMED_STRUCT => {
                    let name = match std::mem::take(&mut name) {
                        name if name.is_empty() => Name::Number(unnamed),
                        name => Name::Text(name.into()),
                    };
                    unnamed += u32::from(name.bytes().is_empty());
                    let start = self.text.len();
                    self.text.push(b'%');
                    name.write(&mut self.text);
                    let ty = self.module.types.declare_struct(Span::new(start, self.text.len()));
                    if self.module.type_names.insert(name, ty).is_some() {
                        return Err(damaged("a type is defined twice"));
                    }
                    entries.push(Some(Entry { ty, len: self.text.len() - start, depth: 0 }));
                }
                _ => {
                    name.clear();
                    entries.push(None);
                }
            }
            Ok(())
        })?;
        self.publish_text();
        Ok(entries)
    }

    pub fn read_types(&mut self, extent: Extent) -> Result<()> {
        let mut entries = self.declare_structs(extent)?;
        let (mut block, mut fields, mut name) =
            (self.bitcode.stream.enter(extent), Numbers::default(), Vec::new());
        while let Some(code) = block.next_record(&mut fields)? {
            if code == NAME {
                name = chars(&fields);
            } else if code != COUNT {
                let entry = self.define_type(code, Fields(&fields), &name, &entries)?;
                entries[self.bitcode.types.len()] = Some(entry);
                self.bitcode.types.push(entry.ty);
                self.type_lens.push(entry.len);
            }
        }
        Ok(())
    }

    fn define_type(
        &mut self,
        code: u64,
        mut fields: Fields<'_>,
        name: &[u8],
        entries: &[Option<Entry>],
    ) -> Result<Entry> {
        let invalid = || damaged("a type is malformed");
        let (mut len, mut depth) = (8usize, 0);
        let mut part = |id: u64| {
            let part = pick(entries, id, "type")?.ok_or_else(invalid)?;
            (len, depth) = (len.saturating_add(part.len), depth.max(part.depth + 1));
            Ok(part.ty)
        };
        let small = |field: u64| u32::try_from(field).map_err(|_| invalid());
        let types = &self.module.types;
        let kind = match code {
            2 => TypeKind::Void,
            3 => TypeKind::Float(32),
            4 => TypeKind::Float(64),
            5 => TypeKind::Label,
            OPAQUE => TypeKind::Opaque,
            7 => TypeKind::Int(small(fields.next()?)?),
            8 => TypeKind::Pointer(small(fields.0.get(1).copied().unwrap_or(0))?),
            10 => TypeKind::Float(16),
            11 => TypeKind::Array { len: fields.next()?, element: part(fields.next()?)? },
            12 => TypeKind::Vector {
                len: small(fields.next()?)?,
                element: part(fields.next()?)?,
                scalable: fields.optional().is_some_and(|it| it != 0),
            },
            13 => TypeKind::Float(80),
            14 => TypeKind::Float(128),
            15 => TypeKind::PpcFp128,
            16 => TypeKind::Metadata,
            17 => TypeKind::MMX,
            18 | NAMED_STRUCT => TypeKind::Struct {
                packed: fields.next()? != 0,
                fields: fields.0.iter().map(|&id| part(id)).collect::<Result<_>>()?,
            },
            21 => TypeKind::Function {
                variadic: fields.next()? != 0,
                result: part(fields.next()?)?,
                params: fields.0.iter().map(|&id| part(id)).collect::<Result<_>>()?,
            },
            22 => TypeKind::Token,
            23 => TypeKind::BFloat,
            24 => TypeKind::Target(b"x86_amx"[..].into()),
            25 => TypeKind::Pointer(small(fields.next()?)?),
            TARGET => {
                let parts: Vec<_> =
                    fields.counted()?.iter().map(|&id| part(id)).collect::<Result<_>>()?;
                len = len.saturating_add(name.len() + 8 * fields.0.len());
                self.budget.spend(len)?;
                let mut text = b"target(".to_vec();
                crate::text::write_string(&mut text, name);
                for ty in parts {
                    text.extend(b", ");
                    self.module.write_type(&mut text, ty);
                }
                fields.0.iter().for_each(|number| put!(&mut text, ", {number}"));
                text.push(b')');
                TypeKind::Target(text.into())
            }
            _ => return Err(unknown("record of a type", code)),
        };
        if !types.is_valid(&kind) {
            return Err(invalid());
        }
        if let Some(named) = entries[self.bitcode.types.len()] {
            self.module.types.define_struct(named.ty, kind);
            Ok(named)
        } else if len > self.bitcode.encoded.limit() || depth > MAX_NESTING {
            Err(too_large("a type"))
        } else {
            Ok(Entry { ty: types.intern(kind), len, depth })
        }
    }
}
