//! Shows a function, in pieces between which a caller can put lines of its own.

use std::borrow::Cow;

use crate::bitcode::Bitcode;
use crate::function::prefetch;
use crate::read::{Cursor, next_return_or_comment_line};
use crate::write::Speller;
use crate::{Block, Function, Inst, Module};

/// Prints a function that is as it was read. Each call goes on where the last one stopped.
///
/// Text is copied. Bitcode is spelled as `llvm-dis` would, but without comments, and with other
/// numbers for metadata and groups of attributes.
pub struct Printer<'p, 'a>(Way<'p, 'a>);

enum Way<'p, 'a> {
    Copy(&'p Function, Copier<'a>),
    Spell(Disassembler<'p, 'a>),
}

impl Function {
    /// A printer that stands before the word `define`.
    pub fn printer<'p, 'a>(&'p self, module: &'p Module<'a>) -> Printer<'p, 'a> {
        let span = module[self.global()].span;
        prefetch(&self.insts, |inst| inst.opcode);
        Printer(match &module.bitcode {
            Some(bitcode) => {
                let speller = self.speller(module);
                Way::Spell(Disassembler { speller, bitcode, block: 0, inst: 0, record: 0 })
            }
            None => {
                Way::Copy(self, Copier::new(&module.text[..span.end as usize], span.start as usize))
            }
        })
    }

    /// The text of `inst`, from `%name =` to the last attachment.
    /// The function must be as it was read.
    pub fn text<'a>(&self, module: &Module<'a>, inst: Inst) -> Cow<'a, [u8]> {
        if module.bitcode.is_none() {
            return module.slice(self[inst].span()).into();
        }
        let mut text = Vec::new();
        self.speller(module).instruction(&mut text, inst);
        text.into()
    }

    /// The same without its attachments.
    pub fn bare_text<'a>(&self, module: &Module<'a>, inst: Inst) -> Cow<'a, [u8]> {
        if module.bitcode.is_none() {
            return module.slice(self[inst].bare_span()).into();
        }
        let (speller, mut text) = (self.speller(module), Vec::new());
        speller.result(&mut text, inst);
        speller.spell(&mut text, inst);
        text.into()
    }

    fn speller<'s, 'a>(&'s self, module: &'s Module<'a>) -> Speller<'s, 'a> {
        Speller { module, function: self, names: &self.names }
    }
}

impl Printer<'_, '_> {
    /// Prints up to the line after the label of `block`.
    #[inline]
    pub fn enter(&mut self, block: Block, out: &mut Vec<u8>) {
        match &mut self.0 {
            Way::Copy(function, copier) => {
                let first = Cursor::new(copier.text, function.label_span(block).end as usize).at;
                copier.copy_to_line_of(first, out);
            }
            Way::Spell(lines) => {
                lines.write_to(lines.speller.function.blocks[block.index()].first, out)
            }
        }
    }

    /// Prints up to the line of `inst`.
    #[inline]
    pub fn reach(&mut self, inst: Inst, out: &mut Vec<u8>) {
        match &mut self.0 {
            Way::Copy(function, copier) => {
                copier.copy_to_line_of(function[inst].span().start as usize, out)
            }
            Way::Spell(lines) => {
                lines.write_to(inst.0, out);
                lines.write_records(out);
            }
        }
    }

    /// Prints the rest, and ends the last line.
    pub fn finish(self, out: &mut Vec<u8>) {
        match self.0 {
            Way::Copy(_, mut copier) => copier.copy_to(copier.text.len(), out),
            Way::Spell(mut lines) => {
                lines.write_to(lines.speller.function.insts.len() as u32, out);
                out.push(b'}');
            }
        }
        out.push(b'\n');
    }
}

/// Spells a function from bitcode. The numbers are those of what comes next.
struct Disassembler<'p, 'a> {
    speller: Speller<'p, 'a>,
    bitcode: &'p Bitcode<'a>,
    block: u32,
    inst: u32,
    record: usize,
}

impl Disassembler<'_, '_> {
    /// Writes the instructions before `end`, and any label after them.
    fn write_to(&mut self, end: u32, out: &mut Vec<u8>) {
        let Speller { function, names, .. } = self.speller;
        loop {
            if function.insts.get(self.inst as usize).is_some_and(|next| next.block == self.block) {
                let block = Block(self.block);
                if block == function.entry() {
                    self.bitcode.write_header(&self.speller, out);
                }
                if block != function.entry() || !names.is_number(block.into()) {
                    names.write_label(out, block);
                }
                self.block += 1;
            }
            if self.inst >= end {
                return;
            }
            self.write_records(out);
            out.extend(b"  ");
            self.speller.instruction(out, Inst(self.inst));
            out.push(b'\n');
            self.inst += 1;
        }
    }

    #[inline]
    fn write_records(&mut self, out: &mut Vec<u8>) {
        let records = &self.speller.function.records;
        while let Some(record) = records.get(self.record).filter(|it| it.before.0 == self.inst) {
            out.extend(b"    ");
            self.bitcode.write_record(&self.speller, record, out);
            out.push(b'\n');
            self.record += 1;
        }
    }
}

/// Copies text, without its whole-line comments and carriage returns.
struct Copier<'t> {
    text: &'t [u8],
    copied: usize,
    /// The next carriage return or whole-line comment.
    special: usize,
}

impl<'t> Copier<'t> {
    fn new(text: &'t [u8], start: usize) -> Self {
        Self { text, copied: start, special: next_return_or_comment_line(text, start) }
    }

    /// The start of the blanks before `place`.
    fn indentation(&self, place: usize) -> usize {
        self.text[..place]
            .iter()
            .rposition(|byte| !matches!(byte, b' ' | b'\t'))
            .map_or(0, |at| at + 1)
    }

    fn copy_to(&mut self, end: usize, out: &mut Vec<u8>) {
        while self.special < end {
            let place = self.special;
            let dropped = match self.text[place..] {
                [b'\r', b'\n', ..] => place..place + 1,
                [b'\r', ..] => place + 1..place + 1,
                ref comment => {
                    self.indentation(place)
                        ..place + 1 + memchr::memchr(b'\n', comment).unwrap_or(comment.len())
                }
            };
            if !dropped.is_empty() && dropped.start >= self.copied && dropped.end <= end {
                out.extend_from_slice(&self.text[self.copied..dropped.start]);
                self.copied = dropped.end;
            }
            self.special = next_return_or_comment_line(self.text, self.copied.max(place + 1));
        }
        out.extend_from_slice(&self.text[self.copied..end.max(self.copied)]);
        self.copied = end.max(self.copied);
    }

    /// Copies up to `place`, and starts a new line there if it is not the first thing on its own.
    fn copy_to_line_of(&mut self, place: usize, out: &mut Vec<u8>) {
        self.copy_to(self.indentation(place), out);
        if out.last().is_some_and(|&last| last != b'\n') {
            out.push(b'\n');
        }
    }
}
