//! Pieces of the source text: spans, strings and names.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

/// A range of bytes in the module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset past the last byte.
    pub end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span as an index into the text.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether the span covers no text.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// What stands between the quotes of a string, with its `\5C` escapes as written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Escaped<'a>(pub(crate) &'a [u8]);

impl<'a> Escaped<'a> {
    /// The bytes that the string denotes.
    pub fn bytes(self) -> Cow<'a, [u8]> {
        if memchr::memchr(b'\\', self.0).is_none() {
            return Cow::Borrowed(self.0);
        }
        let hex = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
        let mut bytes = Vec::with_capacity(self.0.len());
        let mut rest = self.0;
        loop {
            let (byte, length) = match *rest {
                [] => return Cow::Owned(bytes),
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    (hex(high) << 4 | hex(low), 3)
                }
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    /// The string as text, with anything that is not UTF-8 replaced.
    pub fn to_text(self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

/// The name of a value, block, global or type. It displays as LLVM prints it, without `%` or `@`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// An unnamed thing, known by its number.
    Number(u32),
    /// A name, with quotes and escapes resolved.
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// Appends the name as LLVM prints it, without `%` or `@`.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let text = match self {
            Self::Number(number) => return write_number(out, (*number).into()),
            Self::Text(text) => text,
        };
        static IS_PLAIN: [bool; 256] = {
            let (mut table, mut byte) = ([false; 256], 0u8);
            while byte < 128 {
                table[byte as usize] =
                    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
                byte += 1;
            }
            table
        };
        let is_plain = text.iter().fold(true, |all, &byte| all & IS_PLAIN[usize::from(byte)]);
        match text.first() {
            Some(first) if is_plain && !first.is_ascii_digit() => out.extend(&**text),
            _ => write_string(out, text),
        }
    }

    /// The bytes of the name: none for a number.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Number(_) => &[],
            Self::Text(text) => text,
        }
    }
}

impl Hash for Name<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Number(number) => state.write_u32(*number),
            Self::Text(text) => state.write(text),
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

/// Appends `bytes` as they stand between quotes.
pub(crate) fn escape(out: &mut Vec<u8>, bytes: &[u8]) {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
    if bytes.iter().fold(true, |all, &byte| all & is_plain(byte)) {
        return out.extend(bytes);
    }
    let hex = |digit: u8| b"0123456789ABCDEF"[usize::from(digit)];
    for &byte in bytes {
        match byte {
            _ if is_plain(byte) => out.push(byte),
            b'\\' => out.extend(b"\\\\"),
            _ => out.extend([b'\\', hex(byte >> 4), hex(byte & 15)]),
        }
    }
}

/// Appends `bytes` between quotes.
pub(crate) fn write_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    escape(out, bytes);
    out.push(b'"');
}

/// A text of at most seven bytes, with its length in the eighth. Appending one needs no call and
/// no branch: all eight bytes are copied, and some are dropped again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Short(pub u64);

impl Short {
    pub const MAX_LEN: usize = 7;

    /// The start of `text`.
    pub const fn new(text: &[u8]) -> Self {
        let (mut bits, mut len) = (0, 0);
        while len < text.len() && len < Self::MAX_LEN {
            bits |= (text[len] as u64) << (8 * len);
            len += 1;
        }
        Self(bits | (len as u64) << 56)
    }

    /// `number` in decimal after `sigil`, if it has at most six digits.
    #[inline(always)]
    pub fn number(sigil: Option<u8>, number: u64) -> Option<Self> {
        static DIGITS: [u32; 1000] = {
            let (mut table, mut number) = ([0; 1000], 0);
            while number < 1000 {
                table[number as usize] =
                    (number / 100) | (number / 10 % 10) << 8 | (number % 10) << 16;
                number += 1;
            }
            table
        };
        let (high, low) =
            (*DIGITS.get((number / 1000) as usize)?, DIGITS[(number % 1000) as usize]);
        let digits = u64::from(high) | u64::from(low) << 24;
        let zeros = (digits | 1 << 40).trailing_zeros() & !7;
        let (text, len) = ((digits | 0x3030_3030_3030) >> zeros, u64::from(6 - zeros / 8));
        Some(Self(match sigil {
            Some(sigil) => u64::from(sigil) | text << 8 | (len + 1) << 56,
            None => text | len << 56,
        }))
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        (self.0 >> 56) as usize
    }
}

/// Appends several short texts, with one check for room.
#[inline(always)]
pub(crate) fn write_shorts<const N: usize>(out: &mut Vec<u8>, texts: [Short; N]) {
    let start = out.len();
    out.extend_from_slice([[0; 8]; N].as_flattened());
    let (room, mut len) = (&mut out[start..][..8 * N], 0);
    for text in texts {
        room[len..len + 8].copy_from_slice(&text.0.to_le_bytes());
        len += text.len() & Short::MAX_LEN;
    }
    out.truncate(start + len);
}

/// Appends `before`, and a number in decimal.
#[inline(always)]
pub(crate) fn write_number_after<const N: usize>(out: &mut Vec<u8>, before: &[u8; N], number: u64) {
    #[inline(never)]
    fn write_long(out: &mut Vec<u8>, number: u64) {
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    out.extend_from_slice(before);
    match Short::number(None, number) {
        Some(digits) => write_shorts(out, [digits]),
        None => write_long(out, number),
    }
}

#[inline(always)]
pub(crate) fn write_number(out: &mut Vec<u8>, number: u64) {
    write_number_after(out, b"", number);
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_written_in_decimal() {
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        for number in (0..20_000).chain((0..2_000_000).step_by(97)).chain(edges) {
            let mut text = b"x".to_vec();
            super::write_number(&mut text, number);
            assert_eq!(text, format!("x{number}").as_bytes());
        }
    }
}
