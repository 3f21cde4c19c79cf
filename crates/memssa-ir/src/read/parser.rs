//! The state shared by all parts of the grammar, and the grammar of types.

use std::ops::{Deref, DerefMut};

use hashbrown::HashMap;

use super::MAX_NESTING;
use super::cursor::Cursor;
use super::scan::{TRIVIA, TYPE_SUFFIX, is, is_word_byte, window};
use crate::error::Result;
use crate::keywords::{Keywords, Word};
use crate::{DataLayout, Module, Name, Type, TypeKind, Types};

const NAMED_TYPES: &Keywords<fn(&Types) -> Type> = keyword_table! {
    b"float" => |_| Type::FLOAT,
    b"double" => |_| Type::DOUBLE,
    b"label" => |_| Type::LABEL,
    b"metadata" => |_| Type::METADATA,
    b"token" => |_| Type::TOKEN,
    b"half" => |types| types.intern(TypeKind::Float(16)),
    b"x86_fp80" => |types| types.intern(TypeKind::Float(80)),
    b"fp128" => |types| types.intern(TypeKind::Float(128)),
    b"bfloat" => |types| types.intern(TypeKind::BFloat),
    b"ppc_fp128" => |types| types.intern(TypeKind::PpcFp128),
    b"x86_mmx" => |types| types.intern(TypeKind::MMX),
};

pub(crate) struct Parser<'m, 'a> {
    pub cursor: Cursor<'a>,
    pub module: &'m Module<'a>,
    /// What the outline has learnt but not yet put in the module.
    pub draft: Option<Box<Draft<'a>>>,
    /// Bracketed types as they were spelled before, by a hash of their first bytes. It is empty in
    /// a parser that reads too little to gain from it.
    spelled: Vec<Option<(&'a [u8], Type)>>,
    depth: usize,
}

#[derive(Default)]
pub(crate) struct Draft<'a> {
    pub type_names: HashMap<Name<'a>, Type>,
    pub data_layout: DataLayout,
}

impl<'a> Deref for Parser<'_, 'a> {
    type Target = Cursor<'a>;

    #[inline(always)]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'m, 'a> Parser<'m, 'a> {
    #[inline]
    pub fn new(module: &'m Module<'a>, at: u32) -> Self {
        Self {
            cursor: Cursor::new(module.text, at as usize),
            module,
            draft: None,
            spelled: Vec::new(),
            depth: 0,
        }
    }

    /// A parser that will read a lot.
    pub fn with_cache(module: &'m Module<'a>, at: u32) -> Self {
        Self { spelled: vec![None; 256], ..Self::new(module, at) }
    }

    pub fn data_layout(&self) -> &DataLayout {
        self.draft.as_ref().map_or(self.module.data_layout(), |draft| &draft.data_layout)
    }

    /// Runs `parse` one level further in. All recursion passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&self) -> crate::Error {
        self.error(format!("types and constants may nest at most {MAX_NESTING} deep"))
    }

    /// Items between commas, and the bracket `close` after them.
    #[inline(always)]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.next != close {
            item(self)?;
            while self.eat(b',') {
                item(self)?;
            }
        }
        self.expect(close)
    }

    /// `addrspace(N)`, if it comes next.
    #[inline]
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if self.at_word(b"addrspace") { self.address_space_proper() } else { Ok(None) }
    }

    fn address_space_proper(&mut self) -> Result<Option<u32>> {
        // A block may be called `addrspace`.
        if { self.cursor }.label().is_some() {
            return Ok(None);
        }
        let start = self.at;
        self.skip_token()?;
        self.expect(b'(')?;
        let space = match self.next {
            b'"' => match self.string()?.0 {
                b"A" => self.data_layout().alloca_space,
                b"G" => self.data_layout().global_space,
                b"P" => self.data_layout().program_space,
                _ => return Err(self.error_since(start, "unknown name of an address space")),
            },
            _ => self.number()?,
        };
        self.expect(b')')?;
        Ok(Some(space))
    }

    /// One of the most common types, if its name comes next, with the length of that name and the
    /// two bytes after it.
    #[inline(always)]
    fn common_type(&self) -> Option<(Type, usize, [u8; 2])> {
        const fn entry(name: &[u8], ty: Type) -> (u32, u32, u32, Type) {
            let bits = 8 * name.len() as u32;
            (Word::new(name).head as u32, u32::MAX >> (32 - bits), bits, ty)
        }
        // The low bits of the second letter tell these apart.
        static BY_SECOND_LETTER: [(u32, u32, u32, Type); 16] = {
            let mut table = [entry(b"ptr", Type::PTR); 16];
            table[1] = entry(b"i1", Type::I1);
            table[3] = entry(b"i32", Type::I32);
            table[6] = entry(b"i64", Type::I64);
            table[8] = entry(b"i8", Type::I8);
            table[15] = entry(b"void", Type::VOID);
            table
        };
        let bytes = u64::from_le_bytes(window(self.text, self.at));
        let (name, mask, bits, ty) = BY_SECOND_LETTER[(bytes >> 8) as usize % 16];
        (bytes as u32 & mask == name).then_some((
            ty,
            bits as usize / 8,
            ((bytes >> bits) as u16).to_le_bytes(),
        ))
    }

    /// Whether a type comes next. This may miss one that is rare.
    #[inline(always)]
    pub fn at_common_type(&self) -> bool {
        self.common_type().is_some_and(|(_, _, [after, _])| !is_word_byte(after))
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Result<Type> {
        if let Some((ty, length, [first, second])) = self.common_type() {
            let end = self.at + length;
            if first == b' ' && !is(second, TRIVIA | TYPE_SUFFIX) {
                (self.end, self.at, self.next) = (end, end + 1, second);
                return Ok(ty);
            } else if first == b',' {
                (self.end, self.at, self.next) = (end, end, first);
                return Ok(ty);
            }
        }
        self.any_type()
    }

    /// As [`Self::ty`], without the short cut and out of line.
    #[inline(never)]
    pub fn any_type(&mut self) -> Result<Type> {
        let ty = match self.common_type() {
            Some((ty, length, [after, _])) if !is_word_byte(after) => {
                self.advance(length);
                ty
            }
            _ => self.base_type()?,
        };
        if is(self.next, TYPE_SUFFIX) { self.type_suffixes(ty) } else { Ok(ty) }
    }

    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        let types = &self.module.types;
        for _ in 0..MAX_NESTING {
            if self.eat(b'*') {
                ty = Type::PTR;
            } else if let Some(space) = self.address_space()? {
                if !self.eat(b'*') && ty != Type::PTR {
                    return Err(self.expected("`*`"));
                }
                ty = types.pointer(space);
            } else if self.eat(b'(') {
                if matches!(types.kind(ty), TypeKind::Function { .. }) {
                    return Err(self.error("a function cannot return a function"));
                }
                let (mut params, mut variadic) = (Vec::new(), false);
                self.list(b')', |this| {
                    variadic = this.eat_word(b"...");
                    if !variadic {
                        params.push(this.nested(Self::any_type)?);
                    }
                    Ok(())
                })?;
                ty = types.intern(TypeKind::Function {
                    result: ty,
                    params: params.into(),
                    variadic,
                });
            } else {
                return Ok(ty);
            }
        }
        Err(self.too_deep())
    }

    #[inline(always)]
    fn base_type(&mut self) -> Result<Type> {
        let types = &self.module.types;
        let (start, next) = (self.at, self.next);
        let kind = match next {
            b'%' => return self.named_type(),
            b'i' if self.second().is_ascii_digit() => {
                return match self.number_after(1)? {
                    bits if types.is_valid(&TypeKind::Int(bits)) => Ok(types.int(bits)),
                    _ => Err(self.error_since(start, "an integer has from 1 to 2^23 bits")),
                };
            }
            b'[' | b'{' | b'<' => return self.bracketed_type(),
            _ if self.eat_word(b"target") => self.target_type()?,
            _ if self.eat_word(b"x86_amx") => TypeKind::Target(b"x86_amx"[..].into()),
            _ => return self.keyword("a type", NAMED_TYPES).map(|make| make(types)),
        };
        Ok(types.intern(kind))
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let start = self.at;
        let hash = u64::from_le_bytes(window(self.text, start)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> 56) as usize;
        // Further in, a type from the cache could pass the limit on nesting unnoticed.
        if let Some(&Some((spelling, ty))) = self.spelled.get(slot)
            && self.depth == 0
            && self.text[start..].starts_with(spelling)
        {
            self.advance(spelling.len());
            return Ok(ty);
        }
        let kind = if self.eat(b'[') {
            let len = self.number()?;
            TypeKind::Array { element: self.element_type(b']')?, len }
        } else {
            self.struct_body()?.map_or_else(|| self.vector_type(), Ok)?
        };
        let (spelling, ty) = (self.module.slice(self.since(start)), self.module.types.intern(kind));
        if let Some(entry) = self.spelled.get_mut(slot) {
            *entry = Some((spelling, ty));
        }
        Ok(ty)
    }

    /// The parameters of `target(...)`, which are kept in a canonical spelling.
    fn target_type(&mut self) -> Result<TypeKind> {
        self.expect(b'(')?;
        let mut spelling = [b"target(\"", self.string()?.0, b"\""].concat();
        while self.eat(b',') {
            spelling.extend(b", ");
            if self.next.is_ascii_digit() {
                spelling.extend(self.literal());
            } else {
                self.module.write_type(&mut spelling, self.nested(Self::any_type)?);
            }
        }
        spelling.push(b')');
        self.expect(b')').map(|()| TypeKind::Target(spelling.into()))
    }

    fn named_type(&mut self) -> Result<Type> {
        let start = self.at;
        let name = self.name()?;
        let (span, module) = (self.since(start), self.module);
        match &mut self.draft {
            Some(draft) => Ok(*draft
                .type_names
                .entry(name)
                .or_insert_with(|| module.types.declare_struct(span))),
            None => module
                .type_names
                .get(&name)
                .copied()
                .ok_or_else(|| self.error_since(start, format!("undefined type `%{name}`"))),
        }
    }

    /// `x T` and the closing bracket.
    fn element_type(&mut self, close: u8) -> Result<Type> {
        if !self.eat(b'x') {
            return Err(self.expected("`x`"));
        }
        let element = self.nested(Self::any_type)?;
        self.expect(close)?;
        Ok(element)
    }

    fn vector_type(&mut self) -> Result<TypeKind> {
        let start = self.at;
        self.expect(b'<')?;
        let scalable = self.eat_word(b"vscale");
        if scalable {
            self.expect_word(b"x")?;
        }
        let len = self.number()?;
        let kind = TypeKind::Vector { element: self.element_type(b'>')?, len, scalable };
        let refusal = || self.error_since(start, "a vector holds one or more numbers or pointers");
        if self.module.types.is_valid(&kind) { Ok(kind) } else { Err(refusal()) }
    }

    /// Passes `{` or `<{` if one comes next, and tells whether it was the packed one.
    pub fn open_struct(&mut self) -> Option<bool> {
        let mut ahead = self.cursor;
        let packed = ahead.eat(b'<');
        ahead.eat(b'{').then(|| {
            self.cursor = ahead;
            packed
        })
    }

    pub fn struct_body(&mut self) -> Result<Option<TypeKind>> {
        let Some(packed) = self.open_struct() else { return Ok(None) };
        let mut fields = Vec::new();
        self.list(b'}', |this| this.nested(Self::any_type).map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(Some(TypeKind::Struct { fields: fields.into(), packed }))
    }
}
