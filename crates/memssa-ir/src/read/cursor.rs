//! Tokens. The cursor always rests on the first byte of one, and nothing is lexed until the grammar
//! says what it expects there.

use std::borrow::Cow;
use std::fmt::Display;

use super::scan::{
    TRIVIA, byte, comment_end, decimal, group_end, is, is_word_byte, short_decimal, spaces_end,
    window, word, word_before_space, word_end,
};
use crate::error::Result;
use crate::keywords::{Keywords, Word};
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
        if first == b' ' && !is(second, TRIVIA) {
            (self.at, self.next) = (end + 1, second);
        } else if !is(first, TRIVIA) {
            (self.at, self.next) = (end, first);
        } else {
            self.skip_line_break();
        }
    }

    /// Passes `printed`, if just that comes next with a token right after it. This is a short cut
    /// through tokens spaced as LLVM prints them, for callers that also take the long way.
    #[inline(always)]
    pub fn eat_printed<const N: usize>(&mut self, printed: &[u8; N]) -> bool {
        let Some((found, &[next, ..])) =
            self.text.get(self.at..).and_then(<[u8]>::split_first_chunk)
        else {
            return false;
        };
        let matches = found == printed && !is(next, TRIVIA);
        if matches {
            self.end = self.at + printed.trim_ascii_end().len();
            (self.at, self.next) = (self.at + N, next);
        }
        matches
    }

    #[inline(never)]
    fn skip_line_break(&mut self) {
        match self.text.get(self.end..) {
            Some(&[b'\n', b' ', b' ', next, ..]) if !is(next, TRIVIA) => {
                (self.at, self.next) = (self.end + 3, next)
            }
            _ => self.skip_trivia(),
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        let mut at = self.end;
        loop {
            match byte(self.text, at) {
                b' ' => at = spaces_end(self.text, at),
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

    /// Passes the next word if it is one of `known`.
    #[inline(always)]
    pub fn eat_keyword<T: Copy>(&mut self, known: &Keywords<T>) -> Option<T> {
        let word = word(self.text, self.at);
        let meaning = known.get(word)?;
        self.advance(word.text.len());
        Some(meaning)
    }

    #[inline(always)]
    pub fn keyword<T: Copy>(&mut self, what: &str, known: &Keywords<T>) -> Result<T> {
        self.eat_keyword(known).ok_or_else(|| self.expected(what))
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
        match self.next {
            // These digits end in as many zero bits as their values do.
            bytes @ (b'1' | b'2' | b'4' | b'8') if !self.second().is_ascii_digit() => {
                self.advance(1);
                Ok(bytes.trailing_zeros() as u8)
            }
            _ => self.any_alignment(),
        }
    }

    #[inline(never)]
    fn any_alignment(&mut self) -> Result<u8> {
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

    /// Passes a `%` with a number of usual length after it, if that comes next.
    #[inline(always)]
    pub fn eat_numbered(&mut self) -> Option<u32> {
        let (number, length) = short_decimal(window(self.text, self.at + 1))?;
        self.advance(1 + length);
        Some(number)
    }

    /// The name after a `%`, `@` or `$`.
    #[inline]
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

    /// Passes a word of `known`, if one comes next with a space after it: a short cut.
    #[inline(always)]
    pub fn eat_printed_keyword<T: Copy>(&mut self, known: &Keywords<T>) -> Option<T> {
        let word = word_before_space(self.text, self.at)?;
        let meaning = known.get(word)?;
        self.advance(word.text.len());
        Some(meaning)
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

    /// Passes a word that changes no answer, but must be one of `known`.
    pub fn skip_choice(&mut self, what: &str, known: &[&str]) -> Result<()> {
        match known.iter().find(|it| it.as_bytes() == self.word()) {
            Some(_) => self.skip_token(),
            None => Err(self.expected(what)),
        }
    }

    /// Passes parentheses that hold only integers, their types and words of `known`.
    pub fn skip_arguments(&mut self, known: &[&str]) -> Result<()> {
        let mut inside = *self;
        self.skip_group(b'(')?;
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() && *byte != b'i';
        if self.text[inside.at..self.end].iter().any(is_letter) {
            while inside.at < self.end {
                match inside.word() {
                    [] | [b'0'..=b'9' | b'-', ..] | [b'i', b'0'..=b'9', ..] => {
                        inside.skip_token()?
                    }
                    _ => inside.skip_choice("a known argument", known)?,
                }
            }
        }
        Ok(())
    }

    pub fn skip_arguments_if_any(&mut self, known: &[&str]) -> Result<()> {
        if self.next == b'(' { self.skip_arguments(known) } else { Ok(()) }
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
        let start = *self;
        match self.literal() {
            [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's', b'0', b'x', ..] => Ok(()),
            b"null" | b"zeroinitializer" | b"poison" | b"undef" | b"true" | b"false" | b"none" => {
                Ok(())
            }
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
            word if Opcode::WORDS.get(Word::new(word)).is_some() => {
                while self.next.is_ascii_lowercase() {
                    if self.literal() == b"inrange" {
                        self.skip_group(b'(')?;
                    }
                }
                self.skip_group(b'(')
            }
            _ => Err(start.expected("a value")),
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
