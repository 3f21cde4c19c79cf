//! Types and constants as text.

use std::fmt;

use crate::{Constant, Module, Opcode, Type, TypeKind, Value, float};

/// Writes `items` with commas between them.
pub(super) fn commas<T>(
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

// The recursion here follows the nesting in the text, which the reader bounds.
impl Module<'_> {
    /// `ty` as LLVM spells it.
    pub fn display_type(&self, ty: Type) -> impl fmt::Display + use<> {
        let mut text = Vec::new();
        self.write_type(&mut text, ty);
        String::from_utf8_lossy(&text).into_owned()
    }

    pub(crate) fn write_type(&self, out: &mut Vec<u8>, ty: Type) {
        if let Some(name) = self.types.name_span(ty) {
            return out.extend(self.slice(name));
        }
        let list = |out: &mut Vec<u8>, types: &[Type]| {
            commas(out, types, |out, &ty| self.write_type(out, ty))
        };
        match *self.types.kind(ty) {
            TypeKind::Void => out.extend(b"void"),
            TypeKind::Int(bits) => put!(out, "i{bits}"),
            TypeKind::Float(16) => out.extend(b"half"),
            TypeKind::Float(32) => out.extend(b"float"),
            TypeKind::Float(64) => out.extend(b"double"),
            TypeKind::Float(80) => out.extend(b"x86_fp80"),
            TypeKind::Float(_) => out.extend(b"fp128"),
            TypeKind::BFloat => out.extend(b"bfloat"),
            TypeKind::PpcFp128 => out.extend(b"ppc_fp128"),
            TypeKind::Pointer(0) => out.extend(b"ptr"),
            TypeKind::Pointer(space) => put!(out, "ptr addrspace({space})"),
            TypeKind::Opaque => out.extend(b"opaque"),
            TypeKind::Label => out.extend(b"label"),
            TypeKind::Metadata => out.extend(b"metadata"),
            TypeKind::Token => out.extend(b"token"),
            TypeKind::Target(ref spelling) => out.extend(spelling),
            TypeKind::Array { element, len } => {
                put!(out, "[{len} x ");
                self.write_type(out, element);
                out.push(b']');
            }
            TypeKind::Vector { element, len, scalable } => {
                put!(out, "<{}{len} x ", if scalable { "vscale x " } else { "" });
                self.write_type(out, element);
                out.push(b'>');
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
            return put!(out, "@{}", self[global].name);
        }
        let (Some(constant), Some(ty)) = (self.constant(value), self.constant_type(value)) else {
            return;
        };
        let operands = |out: &mut Vec<u8>| {
            commas(out, self.constant_operands(value), |out, &operand| {
                self.write_typed_constant(out, operand)
            });
        };
        match constant {
            Constant::Int(int) if ty == Type::I1 => put!(out, "{}", int != 0),
            Constant::Int(int) => put!(out, "{int}"),
            Constant::Float(bits) => match self.types.kind(ty) {
                TypeKind::Float(16) => put!(out, "0xH{bits:04X}"),
                TypeKind::BFloat => put!(out, "0xR{bits:04X}"),
                TypeKind::Float(32) => write_float(out, float::widen(bits as u32)),
                _ => write_float(out, bits),
            },
            Constant::Null => out.extend(b"null"),
            Constant::Zero => out.extend(b"zeroinitializer"),
            Constant::Undef => out.extend(b"undef"),
            Constant::Poison => out.extend(b"poison"),
            Constant::NoneToken => out.extend(b"none"),
            Constant::Aggregate => self.in_brackets(out, ty, operands),
            Constant::String(string) => out.extend([b"c\"", string.0, b"\""].concat()),
            Constant::Intrinsic(name) => put!(out, "@{}", crate::Name::Text(name.into())),
            Constant::InlineAsm { text, .. } | Constant::Other(text) => out.extend(text),
            Constant::Splat => {
                out.extend(b"splat (");
                operands(out);
                out.push(b')');
            }
            Constant::Expr { opcode, flags, source_type, predicate } => {
                put!(out, "{opcode}");
                flags.promises().for_each(|word| put!(out, " {word}"));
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
}

/// Six significant digits if they are exact, and otherwise the bits.
fn write_float(out: &mut Vec<u8>, bits: u64) {
    let value = f64::from_bits(bits);
    let short = format!("{value:.5e}");
    let exact = short.split_once('e').filter(|_| short.parse() == Ok(value));
    match exact.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => put!(out, "{digits}0e{exponent:+03}"),
        None => put!(out, "0x{bits:016X}"),
    }
}
