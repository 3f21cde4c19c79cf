//! Tokens. The cursor always rests on the first byte of one, and nothing is lexed until the grammar
//! says what it expects there.

use std::borrow::Cow;
use std::fmt::Display;

use super::scan::{byte, comment_end, decimal, group_end, is_word_byte, window, word_end};
use crate::error::Result;
use crate::{Error, Escaped, Name, Opcode, Span};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    /// The start of the next token.
    pub at: usize,
    /// The end of the previous token.
    pub end: usize,
    /// The first byte of the next token; zero at the end of the text.
    pub next: u8,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8], at: usize) -> Self {
        let mut cursor = Self { text, at, end: at, next: 0 };
        cursor.advance_to(at);
        cursor
    }

    /// Ends the current token at `end`, and moves on to the next.
    #[inline(always)]
    pub fn advance_to(&mut self, end: usize) {
        let [first, second] = window(self.text, end);
        self.end = end;
        self.at = end + usize::from(first == b' ');
        self.next = if first == b' ' { second } else { first };
        if self.next <= b' ' || self.next == b';' || self.next == b'/' {
            self.skip_trivia();
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        let mut at = self.at;
        if let [b'\n', b' ', b' ', next @ (b'%' | b'a'..)] = window(self.text, at) {
            (self.at, self.next) = (at + 3, next);
            return;
        }
        loop {
            match byte(self.text, at) {
                b' ' => {
                    at += ((u128::from_le_bytes(window(self.text, at))
                        ^ u128::from_le_bytes([b' '; 16]))
                    .trailing_zeros()
                        / 8) as usize
                }
                b'\n' | b'\r' | b'\t' => at += 1,
                b';' | b'/' => match comment_end(self.text, at) {
                    Some(end) => at = end,
                    None => break,
                },
                _ => break,
            }
        }
        (self.at, self.next) = (at, byte(self.text, at));
    }

    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.advance_to(self.at + length);
    }

    /// The byte after the next.
    #[inline(always)]
    pub fn second(&self) -> u8 {
        byte(self.text, self.at + 1)
    }

    /// The span from `start` to the end of the previous token; empty if no token lies between.
    #[inline(always)]
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.next == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_token(&[punctuation])) }
    }

    /// The keyword or name that comes next, without passing it.
    #[inline(always)]
    pub fn word(&self) -> &'a [u8] {
        &self.text[self.at..word_end(self.text, self.at)]
    }

    #[inline(always)]
    pub fn at_word<const N: usize>(&self, word: &[u8; N]) -> bool {
        self.next == word[0]
            && window(self.text, self.at) == *word
            && !is_word_byte(byte(self.text, self.at + N))
    }

    #[inline(always)]
    pub fn eat_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(N);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// Passes the next word if `decode` knows it.
    #[inline(always)]
    pub fn eat_keyword<T>(&mut self, decode: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        let keyword = decode(word)?;
        self.advance(word.len());
        Some(keyword)
    }

    #[inline(always)]
    pub fn keyword<T>(&mut self, what: &str, decode: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.eat_keyword(decode).ok_or_else(|| self.expected(what))
    }

    /// An unsigned number that stands `skip` bytes into the next token.
    #[inline(always)]
    pub fn number_after<T: TryFrom<u64>>(&mut self, skip: usize) -> Result<T> {
        let Some((value, end)) = decimal(self.text, self.at + skip) else {
            return Err(self.expected("a number"));
        };
        let Ok(value) = value.try_into() else { return Err(self.expected("a smaller number")) };
        self.advance_to(end);
        Ok(value)
    }

    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number_after(0)
    }

    pub fn number_in_parentheses<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// An alignment in bytes, as its logarithm.
    #[inline(always)]
    pub fn alignment(&mut self) -> Result<u8> {
        let start = self.at;
        match self.number::<u64>()? {
            bytes if bytes.is_power_of_two() && bytes <= 1 << 32 => {
                Ok(bytes.trailing_zeros() as u8)
            }
            _ => Err(self.error_since(start, "an alignment must be a power of two, up to 2^32")),
        }
    }

    /// A string whose quote stands `skip` bytes into the next token.
    pub fn string_after(&mut self, skip: usize) -> Result<Escaped<'a>> {
        let start = self.at + skip + 1;
        if byte(self.text, start - 1) != b'"' {
            return Err(self.expected("a string"));
        }
        let length = memchr::memchr(b'"', &self.text[start..])
            .ok_or_else(|| self.error("this string is never closed"))?;
        self.advance_to(start + length + 1);
        Ok(Escaped(&self.text[start..start + length]))
    }

    pub fn string(&mut self) -> Result<Escaped<'a>> {
        self.string_after(0)
    }

    /// The name after a `%`, `@` or `$`.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        match self.second() {
            b'0'..=b'9' => self.number_after(1).map(Name::Number),
            b'"' => Ok(Name::Text(self.string_after(1)?.bytes())),
            _ => {
                let name = &self.text[self.at + 1..word_end(self.text, self.at + 1)];
                if name.is_empty() {
                    return Err(self.expected("a name"));
                }
                self.advance(1 + name.len());
                Ok(Name::Text(Cow::Borrowed(name)))
            }
        }
    }

    /// The name after a `!`, as written.
    #[inline]
    pub fn metadata_name(&mut self) -> &'a [u8] {
        let start = self.at + 1;
        let mut end = word_end(self.text, start);
        while byte(self.text, end) == b'\\' {
            end = word_end(self.text, end + 1);
        }
        self.advance_to(end);
        &self.text[start..end]
    }

    /// A block's label with its colon, if one comes next.
    #[inline]
    pub fn label(&mut self) -> Option<Name<'a>> {
        let (name, end) = match decimal(self.text, self.at) {
            Some((number, end)) if byte(self.text, end) == b':' => {
                (Name::Number(number.try_into().ok()?), end)
            }
            _ if self.next == b'"' => {
                let mut ahead = *self;
                (Name::Text(ahead.string().ok()?.bytes()), ahead.end)
            }
            _ => {
                let word = self.word();
                (Name::Text(word.into()), self.at + word.len())
            }
        };
        (end > self.at && byte(self.text, end) == b':').then(|| {
            self.advance_to(end + 1);
            name
        })
    }

    /// The text of a number of any kind.
    pub fn literal(&mut self) -> &'a [u8] {
        let start = self.at;
        let mut end = word_end(self.text, start + usize::from(self.next == b'+'));
        if byte(self.text, end) == b'+' {
            end = word_end(self.text, end + 1);
        }
        self.advance_to(end);
        &self.text[start..end]
    }

    /// Passes everything from an opening bracket to its partner.
    pub fn skip_group(&mut self, open: u8) -> Result<()> {
        if self.next != open {
            return Err(self.expected_token(&[open]));
        }
        let end = group_end(self.text, self.at)
            .ok_or_else(|| self.error("this bracket is never closed"))?;
        self.advance_to(end);
        Ok(())
    }

    pub fn skip_parentheses_if_any(&mut self) -> Result<()> {
        if self.next == b'(' { self.skip_group(b'(') } else { Ok(()) }
    }

    /// Passes a string, a word or one byte.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.next {
            b'"' => drop(self.string()?),
            _ if self.at == self.text.len() => return Err(self.expected("more")),
            _ => self.advance(self.word().len().max(1)),
        }
        Ok(())
    }

    /// Passes a value without its type, looking no further into it than to find its end.
    pub fn skip_value(&mut self) -> Result<()> {
        match self.next {
            open @ (b'{' | b'[' | b'<') => return self.skip_group(open),
            b'%' | b'@' => return self.name().map(drop),
            b'c' if self.second() == b'"' => return self.string_after(1).map(drop),
            _ => {}
        }
        match self.literal() {
            b"" => Err(self.expected("a value")),
            b"dso_local_equivalent" | b"no_cfi" if self.next == b'@' => self.name().map(drop),
            b"asm" => {
                while self.next != b'"' {
                    self.skip_token()?;
                }
                self.string()?;
                self.expect(b',')?;
                self.string().map(drop)
            }
            b"blockaddress" | b"splat" | b"ptrauth" => self.skip_group(b'('),
            word if Opcode::from_word(word).is_some() => {
                while self.next.is_ascii_lowercase() {
                    if self.literal() == b"inrange" {
                        self.skip_group(b'(')?;
                    }
                }
                self.skip_group(b'(')
            }
            _ => Ok(()),
        }
    }

    /// The next token, cut short if it is long.
    fn token(&self) -> Span {
        let end = word_end(self.text, self.at + 1).min(self.at + 60);
        let is_word = is_word_byte(self.next) || b"%@!#".contains(&self.next);
        Span::new(self.at, if is_word { end } else { self.at + 1 }.min(self.text.len()))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.token(), message)
    }

    #[cold]
    pub fn error_since(&self, start: usize, message: impl Into<String>) -> Error {
        Error::new(self.since(start), message)
    }

    #[cold]
    #[inline(never)]
    pub fn expected(&self, what: impl Display) -> Error {
        match &self.text[self.token().range()] {
            [] => self.error(format!("expected {what}, but the text ends")),
            b"\"" => self.error(format!("expected {what}, found a string")),
            found => self.error(format!("expected {what}, found `{}`", found.escape_ascii())),
        }
    }

    #[cold]
    #[inline(never)]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(format_args!("`{}`", token.escape_ascii()))
    }
}
