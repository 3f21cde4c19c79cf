//! Shows a function, in pieces between which a caller can put lines of its own.

use std::borrow::Cow;

use crate::{Block, Function, Inst, Module};

/// Prints a function that is as it was read. Each call goes on where the last one stopped.
pub struct Printer<'p> {
    function: &'p Function,
    copier: Copier<'p>,
}

impl Function {
    /// A printer that stands before the word `define`.
    pub fn printer<'p>(&'p self, module: &'p Module<'_>) -> Printer<'p> {
        let span = module[self.global()].span;
        let copier = Copier::new(&module.text[..span.end as usize], span.start as usize);
        Printer { function: self, copier }
    }

    /// The text of `inst` as it was read, from `%name =` to the last attachment.
    pub fn text<'a>(&self, module: &Module<'a>, inst: Inst) -> Cow<'a, [u8]> {
        module.slice(self[inst].span()).into()
    }

    /// The same without its attachments.
    pub fn bare_text<'a>(&self, module: &Module<'a>, inst: Inst) -> Cow<'a, [u8]> {
        module.slice(self[inst].bare_span()).into()
    }
}

impl Printer<'_> {
    /// Prints up to the line after the label of `block`.
    #[inline]
    pub fn enter(&mut self, block: Block, out: &mut Vec<u8>) {
        let first = self.copier.next_token(self.function.label_span(block).end as usize);
        self.copier.copy_to_line_of(first, out);
    }

    /// Prints up to the line of `inst`.
    #[inline]
    pub fn reach(&mut self, inst: Inst, out: &mut Vec<u8>) {
        self.copier.copy_to_line_of(self.function[inst].span().start as usize, out);
    }

    /// Prints the rest, and ends the last line.
    pub fn finish(mut self, out: &mut Vec<u8>) {
        self.copier.copy_to(self.copier.text.len(), out);
        out.push(b'\n');
    }
}

/// Copies text, without its whole-line comments and carriage returns.
struct Copier<'t> {
    text: &'t [u8],
    copied: usize,
    /// The next `;` or carriage return.
    special: usize,
}

impl<'t> Copier<'t> {
    fn new(text: &'t [u8], start: usize) -> Self {
        let mut copier = Self { text, copied: start, special: start };
        copier.special = copier.find(start, b';', b'\r');
        copier
    }

    fn find(&self, from: usize, first: u8, second: u8) -> usize {
        memchr::memchr2(first, second, &self.text[from..]).map_or(self.text.len(), |at| from + at)
    }

    /// The start of the blanks before `place`, and whether a line starts there.
    fn indentation(&self, place: usize) -> (usize, bool) {
        let before = self.text[..place].iter().rposition(|byte| !matches!(byte, b' ' | b'\t'));
        before.map_or((0, true), |at| (at + 1, self.text[at] == b'\n'))
    }

    fn next_token(&self, mut place: usize) -> usize {
        loop {
            match self.text.get(place) {
                Some(b';') => place = self.find(place, b'\n', b'\r'),
                Some(byte) if byte.is_ascii_whitespace() => place += 1,
                _ => return place,
            }
        }
    }

    fn copy_to(&mut self, end: usize, out: &mut Vec<u8>) {
        while self.special < end {
            let place = self.special;
            let dropped = match (self.text[place], self.indentation(place)) {
                (b';', (start, true)) => start..self.find(place, b'\n', b'\n') + 1,
                (b'\r', _) if self.text.get(place + 1) == Some(&b'\n') => place..place + 1,
                _ => place + 1..place + 1,
            };
            if !dropped.is_empty() && dropped.start >= self.copied && dropped.end <= end {
                out.extend_from_slice(&self.text[self.copied..dropped.start]);
                self.copied = dropped.end;
            }
            self.special = self.find(self.copied.max(place + 1), b';', b'\r');
        }
        out.extend_from_slice(&self.text[self.copied..end.max(self.copied)]);
        self.copied = end.max(self.copied);
    }

    /// Copies up to `place`, and starts a new line there if it is not the first thing on its own.
    fn copy_to_line_of(&mut self, place: usize, out: &mut Vec<u8>) {
        self.copy_to(self.indentation(place).0, out);
        if out.last().is_some_and(|&last| last != b'\n') {
            out.push(b'\n');
        }
    }
}
