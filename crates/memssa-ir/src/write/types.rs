//! Types and constants as text.

use std::fmt;

use crate::constant::Note;
use crate::text::{Short, write_number, write_shorts};
use crate::{Constant, Module, Opcode, Type, TypeKind, Value, float};

/// Writes `items` with commas between them.
#[inline]
pub(crate) fn commas<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend(b", ");
        }
        write(out, item);
    }
}

impl Value {
    /// The text of a common constant, if it is short.
    #[inline(always)]
    pub(super) fn short_text(self) -> Option<Short> {
        match self.as_small_int() {
            Some((Type::I1, 0)) => Some(const { Short::new(b"false") }),
            Some((Type::I1, _)) => Some(const { Short::new(b"true") }),
            Some((_, int)) => Short::number((int < 0).then_some(b'-'), int.unsigned_abs()),
            None => (self == Self::NULL).then_some(const { Short::new(b"null") }),
        }
    }
}

// The recursion here follows the nesting of types and constants, which the readers bound.
impl Module<'_> {
    /// `ty` as LLVM spells it.
    pub fn display_type(&self, ty: Type) -> impl fmt::Display + use<> {
        let mut text = Vec::new();
        self.write_type(&mut text, ty);
        String::from_utf8_lossy(&text).into_owned()
    }

    #[inline]
    pub(crate) fn write_type(&self, out: &mut Vec<u8>, ty: Type) {
        match ty.short_name() {
            Some(name) => write_shorts(out, [name]),
            None => self.write_any_type(out, ty),
        }
    }

    fn write_any_type(&self, out: &mut Vec<u8>, ty: Type) {
        if let Some(name) = self.types.name_span(ty) {
            return out.extend(self.slice(name));
        }
        let list = |out: &mut Vec<u8>, types: &[Type]| {
            commas(out, types, |out, &ty| self.write_type(out, ty))
        };
        let sequence = |out: &mut Vec<u8>, scale: &str, len, element| {
            self.in_brackets(out, ty, |out| {
                out.extend(scale.as_bytes());
                write_number(out, len);
                out.extend(b" x ");
                self.write_type(out, element);
            })
        };
        match *self.types.kind(ty) {
            TypeKind::Int(bits) => put!(out, "i{bits}"),
            TypeKind::Float(16) => out.extend(b"half"),
            TypeKind::Float(80) => out.extend(b"x86_fp80"),
            TypeKind::Float(_) => out.extend(b"fp128"),
            TypeKind::BFloat => out.extend(b"bfloat"),
            TypeKind::PpcFp128 => out.extend(b"ppc_fp128"),
            TypeKind::Pointer(space) => put!(out, "ptr addrspace({space})"),
            TypeKind::Opaque => out.extend(b"opaque"),
            // These have a short name.
            TypeKind::Void | TypeKind::Label | TypeKind::Token => {}
            TypeKind::Metadata => out.extend(b"metadata"),
            TypeKind::Target(ref spelling) => out.extend(spelling),
            TypeKind::Array { element, len } => sequence(out, "", len, element),
            TypeKind::Vector { element, len, scalable } => {
                sequence(out, if scalable { "vscale x " } else { "" }, len.into(), element)
            }
            TypeKind::Struct { ref fields, .. } => {
                self.in_brackets(out, ty, |out| list(out, fields))
            }
            TypeKind::Function { result, ref params, variadic } => {
                self.write_type(out, result);
                out.extend(b" (");
                list(out, params);
                out.extend(match (variadic, params.is_empty()) {
                    (false, _) => &b")"[..],
                    (true, true) => b"...)",
                    (true, false) => b", ...)",
                });
            }
        }
    }

    fn in_brackets(&self, out: &mut Vec<u8>, ty: Type, contents: impl FnOnce(&mut Vec<u8>)) {
        let (open, close) = match self.types.kind(ty) {
            TypeKind::Struct { fields, packed: false } if fields.is_empty() => ("{", "}"),
            TypeKind::Struct { fields, .. } if fields.is_empty() => ("<{", "}>"),
            TypeKind::Struct { packed: false, .. } => ("{ ", " }"),
            TypeKind::Struct { .. } => ("<{ ", " }>"),
            TypeKind::Vector { .. } => ("<", ">"),
            _ => ("[", "]"),
        };
        out.extend(open.bytes());
        contents(out);
        out.extend(close.bytes());
    }

    /// A constant or a global's address as LLVM spells it, without its type.
    pub fn display_constant(&self, value: Value) -> impl fmt::Display + use<> {
        let mut text = Vec::new();
        self.write_constant(&mut text, value);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn write_typed_constant(&self, out: &mut Vec<u8>, value: Value) {
        self.write_type(out, self.constant_type(value).unwrap_or(Type::VOID));
        out.push(b' ');
        self.write_constant(out, value);
    }

    pub(crate) fn write_constant(&self, out: &mut Vec<u8>, value: Value) {
        if let Some(global) = value.as_global() {
            out.push(b'@');
            return self[global].name.write(out);
        }
        match (value.short_text(), value.as_small_int()) {
            (Some(text), _) => write_shorts(out, [text]),
            (_, Some((_, int))) => out.extend(itoa::Buffer::new().format(int).as_bytes()),
            _ => self.write_interned(out, value),
        }
    }

    fn write_interned(&self, out: &mut Vec<u8>, value: Value) {
        let Some(data) = value.as_interned().map(|index| self.constants.get(index)) else { return };
        let (constant, ty, note) = (data.constant, data.ty, data.note.as_deref());
        let operands = |out: &mut Vec<u8>| {
            commas(out, (0..).zip(&data.operands), |out, (index, &operand)| {
                if index > 0 && note == Some(&Note::InRangeIndex(index - 1)) {
                    out.extend(b"inrange ");
                }
                self.write_typed_constant(out, operand)
            });
        };
        match constant {
            Constant::Int(int) => put!(out, "{int}"),
            Constant::Float(bits) => match self.types.kind(ty) {
                TypeKind::Float(16) => put!(out, "0xH{bits:04X}"),
                TypeKind::BFloat => put!(out, "0xR{bits:04X}"),
                TypeKind::Float(32) => float::write(out, float::widen(bits as u32)),
                _ => float::write(out, bits),
            },
            Constant::Null => out.extend(b"null"),
            Constant::Zero => out.extend(b"zeroinitializer"),
            Constant::Undef => out.extend(b"undef"),
            Constant::Poison => out.extend(b"poison"),
            Constant::NoneToken => out.extend(b"none"),
            Constant::Aggregate => self.in_brackets(out, ty, operands),
            Constant::String(string) => out.extend([b"c\"", string.0, b"\""].concat()),
            Constant::Intrinsic(name) => put!(out, "@{}", crate::Name::Text(name.into())),
            Constant::InlineAsm { text, .. } | Constant::Other(text) => {
                out.extend(text);
                note.iter().for_each(|note| self.write_note(out, note, &data.operands));
            }
            Constant::Splat => {
                out.extend(b"splat (");
                operands(out);
                out.push(b')');
            }
            Constant::Expr { opcode, flags, source_type, predicate } => {
                opcode.write(out);
                flags.write(out);
                note.iter().for_each(|note| self.write_note(out, note, &data.operands));
                predicate.iter().for_each(|predicate| put!(out, " {predicate}"));
                out.extend(b" (");
                if opcode == Opcode::GetElementPtr {
                    self.write_type(out, source_type);
                    out.extend(b", ");
                }
                operands(out);
                if opcode.is_cast() {
                    out.extend(b" to ");
                    self.write_type(out, ty);
                }
                out.push(b')');
            }
        }
    }

    fn write_note(&self, out: &mut Vec<u8>, note: &Note, operands: &[Value]) {
        match *note {
            Note::InRange(ref bounds) => put!(out, " inrange({bounds})"),
            Note::InRangeIndex(_) => {}
            Note::Prefix => {
                out.push(b' ');
                self.write_constant(out, operands[0]);
            }
            Note::Block(block) => {
                out.push(b'(');
                self.write_constant(out, operands[0]);
                out.extend(b", ");
                if let Some((bitcode, function)) =
                    self.bitcode.as_ref().zip(operands[0].as_global())
                {
                    bitcode.write_label(self, function, block, out);
                }
                out.push(b')');
            }
            Note::Arguments(ref arguments) => {
                out.extend(b" (");
                commas(out, arguments, |out, &argument| self.write_typed_constant(out, argument));
                out.push(b')');
            }
        }
    }
}
