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
    /// Whether it is a name that needs no quotes.
    pub(crate) fn is_plain(&self) -> bool {
        let text = self.bytes();
        text.first().is_some_and(|first| !first.is_ascii_digit())
            && text
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'))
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
        let text = match self {
            Self::Number(number) => return write!(f, "{number}"),
            Self::Text(text) => text,
        };
        if self.is_plain() {
            return f.write_str(&String::from_utf8_lossy(text));
        }
        f.write_str("\"")?;
        for &byte in text.iter() {
            match byte {
                b'\\' => f.write_str("\\\\")?,
                b' '..=b'~' if byte != b'"' => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    }
}
