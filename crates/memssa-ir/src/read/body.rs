//! A function's body: its blocks, and what all instructions have in common.

use std::ops::{Deref, DerefMut};

use super::check::Checker;
use super::locals::{Locals, Operand};
use super::parser::Parser;
use crate::debug::RecordData;
use crate::error::Result;
use crate::function::ArgData;
use crate::{Arg, Block, DebugKind, Error, Function, Global, Inst, Name, Span, Type};

pub(crate) struct Body<'m, 'a> {
    pub parser: Parser<'m, 'a>,
    pub function: Function,
    pub result_type: Type,
    /// Where the operands end, if reading them has passed the comma before the attachments.
    pub passed_comma: Option<u32>,
    /// How many operands of the instruction at hand may name a global.
    pub global_operands: u8,
    pub spare_operands: Vec<Operand>,
    pub spare_types: Vec<Type>,
    pub locals: Locals<'a>,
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
            global_operands: 0,
            spare_operands: Vec::new(),
            spare_types: Vec::new(),
            locals: Locals::default(),
            checker: Checker::default(),
        }
    }

    pub fn read(&mut self, global: Global) -> Result<()> {
        let module = self.module;
        let (Some(signature), Some(body)) = (module.signature(global), module[global].definition)
        else {
            return Err(module.no_body(global));
        };
        self.function.clear(global);
        self.locals.reset(body.range().len());
        self.reserve(module.slice(body));
        self.passed_comma = None;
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
        // The outline counted braces, even those inside parentheses that are skipped here.
        if self.next == b'}' && self.at + 1 != body.end as usize {
            return Err(Error::new(module[global].span, "this function's braces do not pair up"));
        }
        self.expect(b'}')?;
        self.function.end_blocks();
        let uses_later_values = self.resolve_pending()?;
        self.checker.check(&self.function, uses_later_values)
    }

    /// Makes room for a long body at once, as growing its tables would copy them many times.
    fn reserve(&mut self, body: &[u8]) {
        const LONG: usize = 1 << 20;
        const SHORTEST_LINE: usize = "  br label %1".len();
        if body.len() >= LONG {
            let lines = memchr::memchr_iter(b'\n', body).count().min(body.len() / SHORTEST_LINE);
            self.function.insts.reserve(lines);
            self.function.operands.reserve(2 * lines);
            self.function.operand_at.reserve(2 * lines);
        }
    }

    fn block(&mut self) -> Result<()> {
        let block = Block::new(self.function.blocks.len());
        let (start, name) = (self.at, self.label());
        let label = self.since(start);
        self.define(name, start, block.into(), Type::LABEL)?;
        loop {
            while self.next == b'#' {
                self.debug_record()?;
            }
            let (start, inst) = (self.at, Inst::new(self.function.insts.len()));
            let mut name = None;
            if self.next == b'%' {
                name = Some(match self.eat_numbered() {
                    Some(number) => Name::Number(number),
                    None => self.name()?,
                });
                if !self.eat_printed(b"= ") {
                    self.expect(b'=')?;
                }
            }
            let operands = self.function.operands.len() as u32;
            self.global_operands = 0;
            let mut data = self.instruction()?;
            data.global_operands = self.global_operands;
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
            let is_last = data.opcode.is_terminator();
            self.function.append(data, label)?;
            if is_last {
                return Ok(());
            }
        }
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
        if self.next == b'%' { self.debug_use() } else { self.skip_value() }
    }

    #[inline(never)]
    fn debug_record(&mut self) -> Result<()> {
        let start = self.cursor;
        self.advance(1);
        let kind = self
            .eat_keyword(DebugKind::WORDS)
            .ok_or_else(|| start.expected("a known kind of debug record"))?;
        self.expect(b'(')?;
        self.list(b')', Self::skip_metadata)?;
        let record = RecordData {
            kind,
            span: self.since(start.at),
            before: Inst::new(self.function.insts.len()),
        };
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
}
