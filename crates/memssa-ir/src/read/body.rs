//! A function's body: its blocks, the names of its values, and its operands.

use std::ops::{Deref, DerefMut};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::check::Checker;
use super::cursor::Cursor;
use super::parser::Parser;
use crate::debug::{DebugUse, RecordData};
use crate::error::Result;
use crate::function::{ArgData, BlockData};
use crate::numbered::Numbered;
use crate::value::{MAX_HANDLES, NONE};
use crate::{
    Arg, Block, DebugKind, Error, Function, Global, Inst, Name, Opcode, Span, Type, Value,
};

/// Stands for a local until the end of the body, when all are known.
pub(super) const PENDING: Value = Value::from_bits(NONE);

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: Type,
}

#[derive(Default)]
struct Locals<'a> {
    numbered: Numbered<Local>,
    named: HashMap<Name<'a>, Local>,
    next_number: u64,
}

/// A value that has been read but has no place among the operands yet.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    pub ty: Type,
    pub at: u32,
}

pub(super) struct Body<'m, 'a> {
    pub parser: Parser<'m, 'a>,
    pub function: Function,
    pub result_type: Type,
    /// Where the operands end, if reading them has passed the comma before the attachments.
    pub passed_comma: Option<u32>,
    pub spare_operands: Vec<Operand>,
    pub spare_types: Vec<Type>,
    locals: Locals<'a>,
    /// The operands that are still pending, with the type at which each is used.
    pending: Vec<(u32, Type)>,
    checker: Checker,
}

impl<'m, 'a> Deref for Body<'m, 'a> {
    type Target = Parser<'m, 'a>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.parser
    }
}

impl DerefMut for Body<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.parser
    }
}

impl<'m, 'a> Body<'m, 'a> {
    pub fn new(parser: Parser<'m, 'a>) -> Self {
        Self {
            parser,
            function: Function::default(),
            result_type: Type::VOID,
            passed_comma: None,
            spare_operands: Vec::new(),
            spare_types: Vec::new(),
            locals: Locals::default(),
            pending: Vec::new(),
            checker: Checker::default(),
        }
    }

    pub fn read(&mut self, global: Global) -> Result<()> {
        let module = self.module;
        let (Some(signature), Some(body)) = (module.signature(global), module[global].definition)
        else {
            return Err(Error::new(
                module[global].span,
                format!("`@{}` has no body", module[global].name),
            ));
        };
        self.reset(global, body);
        self.result_type = signature.result;
        for (index, (&ty, attrs)) in signature.params.iter().zip(signature.param_attrs).enumerate()
        {
            self.advance_to(attrs.span.end as usize);
            let start = self.at;
            let name = if self.next == b'%' { Some(self.name()?) } else { None };
            self.function.args.push(ArgData { ty, name: self.parser.since(start) });
            self.define(name, start, Arg::new(index).into(), ty)?;
        }
        self.advance_to(body.start as usize + 1);
        self.block()?;
        while self.next != b'}'
            && (self.next != b'u'
                || { self.cursor }.label().is_some()
                || !self.at_word(b"uselistorder"))
        {
            self.block()?;
        }
        while self.skip_use_order()? {}
        self.expect(b'}')?;
        if self.end != body.end as usize
            || self.function.operands.len().max(self.function.insts.len()) >= MAX_HANDLES
        {
            return Err(Error::new(
                module[global].span,
                "this function has 2^28 instructions or operands, or more",
            ));
        }
        if let Some(last) = self.function.blocks.last_mut() {
            last.next = NONE;
        }
        let uses_later_values = self.resolve_pending()?;
        self.checker.check(&self.function, uses_later_values)
    }

    fn reset(&mut self, global: Global, body: Span) {
        self.function.clear(global);
        self.pending.clear();
        self.passed_comma = None;
        self.locals.numbered.clear();
        self.locals.next_number = 0;
        // Clearing costs as much as the table is large, which a small function must not pay.
        if self.locals.named.capacity() > body.range().len().max(512) {
            self.locals.named = HashMap::new();
        }
        self.locals.named.clear();
    }

    fn block(&mut self) -> Result<()> {
        let block = Block::new(self.function.blocks.len());
        let (start, name) = (self.at, self.label());
        let label = self.since(start);
        self.define(name, start, block.into(), Type::LABEL)?;
        let first = self.function.insts.len() as u32;
        let mut in_phis = true;
        loop {
            while self.next == b'#' {
                self.debug_record()?;
            }
            let (start, inst) = (self.at, Inst::new(self.function.insts.len()));
            let mut name = None;
            if self.next == b'%' {
                name = Some(self.name()?);
                self.expect(b'=')?;
            }
            let operands = self.function.operands.len() as u32;
            let mut data = self.instruction()?;
            data.operands = operands..self.function.operands.len() as u32;
            data.attachments.start = self.function.attachments.len() as u32;
            data.operands_end = self.passed_comma.unwrap_or(self.end as u32);
            if self.passed_comma.take().is_some() || self.eat(b',') {
                loop {
                    let attachment = self.attachment()?;
                    self.function.attachments.push(attachment);
                    if !self.eat(b',') {
                        break;
                    }
                }
            }
            data.attachments.end = self.function.attachments.len() as u32;
            data.span = Span::new(start, self.end);
            if data.ty != Type::VOID {
                self.define(name, start, inst.into(), data.ty)?;
            } else if name.is_some() {
                return Err(Error::new(
                    data.span,
                    "an instruction without a result cannot have a name",
                ));
            }
            if data.opcode == Opcode::Phi && !in_phis {
                return Err(Error::new(data.span, "phis must come first in their block"));
            }
            in_phis = data.opcode == Opcode::Phi;
            let is_last = data.opcode.is_terminator();
            data.block = block.0;
            data.prev = if inst.0 == first { NONE } else { inst.0 - 1 };
            data.next = if is_last { NONE } else { inst.0 + 1 };
            self.function.insts.push(data);
            if is_last {
                let (prev, next) = (block.0.wrapping_sub(1), block.0 + 1);
                self.function.blocks.push(BlockData { label, first, last: inst.0, prev, next });
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn define(&mut self, name: Option<Name<'a>>, at: usize, value: Value, ty: Type) -> Result<()> {
        match name {
            Some(Name::Number(number)) if u64::from(number) >= self.locals.next_number => {
                self.locals.numbered.insert(number, Local { value, ty });
                self.locals.next_number = u64::from(number) + 1;
                Ok(())
            }
            _ => self.define_otherwise(name, at, Local { value, ty }),
        }
    }

    #[inline(never)]
    fn define_otherwise(&mut self, name: Option<Name<'a>>, at: usize, local: Local) -> Result<()> {
        let locals = &mut self.locals;
        let message = match name {
            Some(Name::Number(_)) => {
                format!("numbers must rise: expected {} or more", locals.next_number)
            }
            Some(name) if !name.bytes().is_empty() => match locals.named.entry(name) {
                Entry::Occupied(known) => format!("`%{}` is defined twice", known.key()),
                Entry::Vacant(place) => {
                    place.insert(local);
                    return Ok(());
                }
            },
            _ => {
                self.function.implicit_numbers.insert(local.value, locals.next_number as u32);
                locals.numbered.insert(locals.next_number as u32, local);
                locals.next_number += 1;
                return Ok(());
            }
        };
        Err(Cursor::new(self.text, at).error(message))
    }

    /// Passes a `%name`, and gives what it stands for if that is known yet.
    #[inline(always)]
    fn local(&mut self) -> Result<Option<Local>> {
        if self.second().is_ascii_digit() {
            let number = self.number_after(1)?;
            Ok(self.locals.numbered.get(number))
        } else {
            self.named_local()
        }
    }

    #[inline(never)]
    fn named_local(&mut self) -> Result<Option<Local>> {
        let name = self.name()?;
        Ok(self.locals.named.get(&name).copied())
    }

    /// A value whose type has been read.
    #[inline(always)]
    pub fn value(&mut self, ty: Type) -> Result<Operand> {
        let at = self.at as u32;
        let value = if self.next == b'%' {
            match self.local()? {
                Some(local) if local.ty == ty => local.value,
                _ => PENDING,
            }
        } else {
            self.constant(ty)?
        };
        Ok(Operand { value, ty, at })
    }

    #[inline(always)]
    pub fn push(&mut self, Operand { value, ty, at }: Operand) {
        if value == PENDING {
            self.pending.push((self.function.operands.len() as u32, ty));
        }
        self.function.operands.push(value);
        self.function.operand_at.push(at);
    }

    /// Reads a value of type `ty` as the next operand.
    #[inline(never)]
    pub fn operand(&mut self, ty: Type) -> Result<()> {
        let operand = self.value(ty)?;
        self.push(operand);
        Ok(())
    }

    /// Reads a type and a value as the next operand.
    #[inline(never)]
    pub fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        let operand = self.value(ty)?;
        self.push(operand);
        Ok(ty)
    }

    /// `label %name`.
    #[inline(always)]
    pub fn label_value(&mut self) -> Result<Operand> {
        self.expect_word(b"label")?;
        if self.next != b'%' {
            return Err(self.expected("the name of a block"));
        }
        // Most labels lie ahead, so looking now would be wasted.
        let at = self.at as u32;
        self.name()?;
        Ok(Operand { value: PENDING, ty: Type::LABEL, at })
    }

    #[inline(never)]
    pub fn label_operand(&mut self) -> Result<()> {
        let operand = self.label_value()?;
        self.push(operand);
        Ok(())
    }

    /// Passes metadata inside a function, noting the locals that it names.
    pub fn skip_metadata(&mut self) -> Result<()> {
        match (self.next, self.second()) {
            (b'!', b'0'..=b'9') => self.number_after::<u32>(1).map(drop),
            (b'!', b'"') => self.string_after(1).map(drop),
            (b'!', _) if self.eat_word(b"!DIExpression()") => Ok(()),
            (b'!', _) if self.eat_word(b"!DIArgList") => {
                self.expect(b'(')?;
                self.list(b')', Self::skip_metadata_value)
            }
            (b'!', _) | (b'd', b'i') => self.skip_node(),
            _ => self.skip_metadata_value(),
        }
    }

    fn skip_metadata_value(&mut self) -> Result<()> {
        self.ty()?;
        if self.next != b'%' {
            return self.skip_value();
        }
        let at = self.at as u32;
        let value = self.local()?.map_or(PENDING, |local| local.value);
        self.function.debug_uses.push(DebugUse { at, value });
        Ok(())
    }

    #[inline(never)]
    fn debug_record(&mut self) -> Result<()> {
        let start = self.cursor;
        self.advance(1);
        self.eat_keyword(DebugKind::from_word)
            .ok_or_else(|| start.expected("a known kind of debug record"))?;
        self.expect(b'(')?;
        self.list(b')', Self::skip_metadata)?;
        let record =
            RecordData { span: self.since(start.at), before: Inst::new(self.function.insts.len()) };
        self.function.records.push(record);
        Ok(())
    }

    /// Items between commas, and the bracket `close` after them.
    #[inline(always)]
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut more = self.next != close;
        while more {
            item(self)?;
            more = self.eat(b',');
        }
        self.expect(close)
    }

    /// The local named at `at`, now that all are known.
    #[inline(always)]
    fn resolve(&mut self, at: u32, ty: Option<Type>) -> Result<Value> {
        self.at = at as usize;
        match self.local()? {
            Some(local) if ty.is_none_or(|ty| ty == local.ty) => Ok(local.value),
            found => Err(self.unresolved(at as usize, found, ty.unwrap_or(Type::VOID))),
        }
    }

    #[cold]
    fn unresolved(&self, at: usize, found: Option<Local>, used: Type) -> Error {
        let name = self.module.slice(self.since(at)).escape_ascii();
        let show = |ty| self.module.display_type(ty);
        let message = match found {
            Some(local) => {
                format!("`{name}` has type `{}`, but is used as `{}`", show(local.ty), show(used))
            }
            None if used == Type::LABEL => format!("undefined label `{name}`"),
            None => format!("undefined value `{name}`"),
        };
        self.error_since(at, message)
    }

    /// Resolves all forward references, and tells whether any but a phi's names an instruction.
    fn resolve_pending(&mut self) -> Result<bool> {
        let mut uses_later_values = false;
        for index in 0..self.pending.len() {
            let (slot, ty) = self.pending[index];
            let value = self.resolve(self.function.operand_at[slot as usize], Some(ty))?;
            self.function.operands[slot as usize] = value;
            if ty != Type::LABEL && !uses_later_values {
                let user = self.function.insts.partition_point(|inst| inst.operands.end <= slot);
                uses_later_values = self.function.insts[user].opcode != Opcode::Phi;
            }
        }
        for index in 0..self.function.debug_uses.len() {
            if let DebugUse { at, value: PENDING } = self.function.debug_uses[index] {
                self.function.debug_uses[index].value = self.resolve(at, None)?;
            }
        }
        Ok(uses_later_values)
    }
}
