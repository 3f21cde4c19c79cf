//! What is wrong with a module, and where.

use std::fmt;

use crate::Span;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A fault in a module. Only one in a text has a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(String, Span)>);

/// A place in the text, as an editor counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The line, from 1.
    pub line: usize,
    /// The column in bytes, from 1.
    pub column: usize,
    /// The whole line, without its line break.
    pub line_span: Span,
}

impl Error {
    /// A fault in the text that `span` covers.
    #[cold]
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), span)))
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.0
    }

    /// The bytes at fault.
    pub fn span(&self) -> Span {
        self.0.1
    }

    /// Where the fault stands in `text`, the text that was being read.
    pub fn location(&self, text: &[u8]) -> Location {
        let (before, after) = text.split_at(text.len().min(self.span().start as usize));
        let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let end = before.len() + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        Location {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: before.len() - start + 1,
            line_span: Span::new(start, end),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
