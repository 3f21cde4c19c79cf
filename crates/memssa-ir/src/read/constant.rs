//! The grammar of constants.

use super::parser::Parser;
use super::scan::{byte, decimal, is_word_byte};
use crate::error::Result;
use crate::keywords::Word;
use crate::{
    Constant, Flags, Global, Module, Name, Opcode, Predicate, Span, Type, TypeKind, Value, float,
};

impl<'a> Parser<'_, 'a> {
    /// A value of type `ty` that is not local to a function.
    #[inline(always)]
    pub fn constant(&mut self, ty: Type) -> Result<Value> {
        let negative = self.next == b'-';
        if let Some(slot) = ty.small_int_slot()
            && let Some((magnitude, end)) = decimal(self.text, self.at + usize::from(negative))
            && !is_word_byte(byte(self.text, end))
        {
            static SPARE_BITS: [u8; 5] = [63, 56, 48, 32, 0];
            let spare = SPARE_BITS[slot as usize];
            let value = (if negative { magnitude.wrapping_neg() } else { magnitude } as i64)
                << spare
                >> spare;
            if let Some(value) = Value::small_int(ty, value) {
                self.advance_to(end);
                return Ok(value);
            }
        }
        self.any_constant(ty)
    }

    pub fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.any_type()?;
        self.nested(|this| this.constant(ty))
    }

    #[inline(never)]
    fn any_constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.at;
        match self.constant_if_of_type(ty)? {
            Some(value) => Ok(value),
            None => Err(self.error_since(
                start,
                format!("this is not a value of type `{}`", self.module.display_type(ty)),
            )),
        }
    }

    #[inline(always)]
    fn constant_if_of_type(&mut self, ty: Type) -> Result<Option<Value>> {
        let module = self.module;
        let kind = module.types.kind(ty);
        let is_pointer = matches!(kind, TypeKind::Pointer(_));
        let plain = |constant| Some(module.intern(ty, constant, Box::default()));
        let start = self.cursor;
        Ok(match (self.next, self.second()) {
            (b'@', _) => Some(self.global()?.into()).filter(|_| is_pointer),
            (b'{' | b'[' | b'<', _) => self.aggregate(ty)?,
            (b'0'..=b'9' | b'-' | b'+', _) | (b'u' | b's', b'0') => {
                number(module, ty, self.literal())
            }
            (b'c', b'"') => {
                let string = self.string_after(1)?;
                module.string(ty, string, string.bytes().len())
            }
            _ => match self.literal() {
                b"null" if ty == Type::PTR => Some(Value::NULL),
                b"null" => plain(Constant::Null).filter(|_| is_pointer),
                b"true" => Value::small_int(Type::I1, -1).filter(|_| ty == Type::I1),
                b"false" => Value::small_int(Type::I1, 0).filter(|_| ty == Type::I1),
                b"undef" | b"poison" | b"zeroinitializer" if !module.types.has_constants(ty) => {
                    None
                }
                b"undef" => plain(Constant::Undef),
                b"poison" => plain(Constant::Poison),
                b"zeroinitializer" => Some(module.zero(ty)),
                b"none" => plain(Constant::NoneToken).filter(|_| ty == Type::TOKEN),
                b"splat" => {
                    self.expect(b'(')?;
                    let element = self.typed_constant()?;
                    self.expect(b')')?;
                    let fits = matches!(*kind, TypeKind::Vector { element: expected, .. } if module.constant_type(element) == Some(expected));
                    fits.then(|| module.make_constant(ty, Constant::Splat, &[element]))
                }
                b"asm" => plain(self.inline_asm(start.at)?).filter(|_| is_pointer),
                b"blockaddress" | b"ptrauth" | b"no_cfi" | b"dso_local_equivalent" => {
                    self.cursor = start;
                    self.skip_value()?;
                    let span = self.since(start.at);
                    let mut globals = Vec::new();
                    for_each_mention(module, span, |global| globals.push(global.into()))?;
                    is_pointer.then(|| {
                        module.intern(ty, Constant::Other(module.slice(span)), globals.into())
                    })
                }
                word => {
                    let opcode = Opcode::WORDS
                        .get(Word::new(word))
                        .ok_or_else(|| start.expected("a value"))?;
                    Some(self.expression(opcode, ty)?)
                        .filter(|&value| module.constant_type(value) == Some(ty))
                }
            },
        })
    }

    pub fn global(&mut self) -> Result<Global> {
        let start = self.at;
        let name = self.name()?;
        self.module.global_called(&name).ok_or_else(|| self.undefined_global(start, &name))
    }

    #[cold]
    pub fn undefined_global(&self, start: usize, name: &Name<'_>) -> crate::Error {
        self.error_since(start, format!("undefined global `@{name}`"))
    }

    fn inline_asm(&mut self, start: usize) -> Result<Constant<'a>> {
        let side_effects = self.eat_word(b"sideeffect");
        self.eat_word(b"alignstack");
        self.eat_word(b"inteldialect");
        let unwinds = self.eat_word(b"unwind");
        self.string()?;
        self.expect(b',')?;
        let constraints = self.string()?;
        Ok(Constant::InlineAsm {
            side_effects,
            unwinds,
            constraints,
            text: self.module.slice(self.since(start)),
        })
    }

    fn aggregate(&mut self, ty: Type) -> Result<Option<Value>> {
        let module = self.module;
        let packed = self.open_struct();
        let close = match packed {
            Some(_) => b'}',
            None if self.eat(b'[') => b']',
            None => self.expect(b'<').map(|()| b'>')?,
        };
        let mut elements = Vec::new();
        self.list(close, |this| this.typed_constant().map(|element| elements.push(element)))?;
        if packed == Some(true) {
            self.expect(b'>')?;
        }
        let expected = match module.types.kind(ty) {
            TypeKind::Struct { .. } => b'}',
            TypeKind::Array { .. } => b']',
            _ => b'>',
        };
        Ok(module.aggregate(ty, elements).filter(|_| close == expected))
    }

    /// What follows the opcode of a constant expression. Its type is `expected` unless it spells one.
    pub fn expression(&mut self, opcode: Opcode, expected: Type) -> Result<Value> {
        let (module, start) = (self.module, self.end - opcode.as_str().len());
        let flags = self.flags();
        let predicate = self.eat_keyword(Predicate::WORDS);
        if self.eat_word(b"inrange") {
            self.skip_arguments(&[])?;
        }
        self.expect(b'(')?;
        let mut source_type = Type::VOID;
        if opcode == Opcode::GetElementPtr {
            source_type = self.any_type()?;
            self.expect(b',')?;
        }
        let (mut operands, mut target) = (Vec::new(), None);
        self.list(b')', |this| {
            this.eat_word(b"inrange");
            operands.push(match this.next {
                b'0'..=b'9' => module.int(Type::I64, this.number::<u32>()?.into()),
                _ => this.typed_constant()?,
            });
            if this.eat_word(b"to") {
                target = Some(this.any_type()?);
            }
            Ok(())
        })?;
        let expected = if opcode.is_cast() { target } else { Some(expected) };
        let ty = expected
            .and_then(|ty| module.expression_type(opcode, source_type, predicate, &operands, ty));
        let ty = ty.ok_or_else(|| {
            self.error_since(start, format!("these are not operands of a constant `{opcode}`"))
        })?;
        Ok(module.intern(
            ty,
            Constant::Expr { opcode, flags, source_type, predicate },
            operands.into(),
        ))
    }

    /// Any words that promise something of an operation's operands.
    #[inline(always)]
    pub fn flags(&mut self) -> Flags {
        if self.at_common_type() { Flags::empty() } else { self.flags_proper() }
    }

    #[inline(never)]
    fn flags_proper(&mut self) -> Flags {
        let mut flags = Flags::empty();
        if self.eat_printed(b"inbounds ") {
            flags = Flags::INBOUNDS | Flags::NUSW;
        }
        if self.eat_printed(b"nuw ") {
            flags |= Flags::NUW;
        }
        while self.next.is_ascii_lowercase()
            && !self.at_common_type()
            && let Some(flag) = self.eat_keyword(Flags::WORDS)
        {
            flags |= flag;
        }
        flags
    }
}

fn number<'a>(module: &Module<'a>, ty: Type, text: &'a [u8]) -> Option<Value> {
    let literal = str::from_utf8(text).ok()?;
    let hex = |digits| u128::from_str_radix(digits, 16).ok();
    let constant = match module.types.kind(ty) {
        &TypeKind::Int(bits) => {
            let unsigned =
                |value: u128| (bits <= 128 || value >> 127 == 0).then_some(value as i128);
            let (radix, digits) = match literal.split_at_checked(3) {
                Some(("u0x" | "s0x", digits)) => (16, digits),
                _ => (10, literal.strip_prefix('-').unwrap_or(literal)),
            };
            if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
                return None;
            }
            let value = match text[0] {
                b'u' => hex(digits).and_then(unsigned),
                // Which bit is the sign depends on how many digits there are: leave it as written.
                b's' => None,
                _ => literal.parse().ok().or_else(|| literal.parse().ok().and_then(unsigned)),
            };
            value.map(Constant::Int)
        }
        kind @ (TypeKind::Float(_) | TypeKind::BFloat | TypeKind::PpcFp128) => {
            let narrow = |double| float::narrow(double, float::format(kind)?);
            let bits = match (text, kind) {
                ([b'0', b'x', b'H', ..], TypeKind::Float(16))
                | ([b'0', b'x', b'R', ..], TypeKind::BFloat) => {
                    Some(u16::try_from(hex(&literal[3..])?).ok()?.into())
                }
                ([b'0', b'x', b'K' | b'L' | b'M', ..], _) if float::format(kind).is_none() => None,
                ([b'0', b'x', ..], _) => narrow(hex(&literal[2..])?.try_into().ok()?),
                _ => narrow(literal.parse::<f64>().ok()?.to_bits()),
            };
            bits.map(Constant::Float)
        }
        _ => return None,
    };
    Some(module.make_constant(ty, constant.unwrap_or(Constant::Other(text)), &[]))
}

/// Finds the globals named in `span` without decoding it.
pub(super) fn for_each_mention(
    module: &Module<'_>,
    span: Span,
    mut found: impl FnMut(Global),
) -> Result<()> {
    let Some(last) = memchr::memrchr(b'@', module.slice(span)) else { return Ok(()) };
    let mut parser = Parser::new(module, span.start);
    while parser.at <= span.start as usize + last {
        match parser.next {
            b'@' => found(parser.global()?),
            _ => parser.skip_token()?,
        }
    }
    Ok(())
}
