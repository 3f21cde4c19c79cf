//! The reader of text: an outline of the module, then one body at a time.

mod attr_words;
mod attrs;
mod body;
mod check;
mod constant;
mod control;
mod cursor;
mod inst;
mod locals;
mod metadata;
mod outline;
mod parser;
mod scan;

pub(crate) use attr_words::{CONVENTIONS, FLOAT_CLASSES};
pub(crate) use attrs::AttrGroup;
pub(crate) use body::Body;
pub(crate) use check::Checker;
pub(crate) use cursor::Cursor;
pub(crate) use metadata::UniqueNodes;
pub(crate) use parser::Parser;
pub(crate) use scan::{is_word_byte, next_return_or_comment_line};

use crate::{Error, Global, Module, Span, Value};

/// The longest text that can be read, in bytes.
pub const MAX_TEXT_LEN: usize = u32::MAX as usize - 255;

/// The text of a body must be shorter. An instruction or operand takes two bytes or more, so each
/// has a handle.
const MAX_BODY_LEN: usize = 2 * crate::value::MAX_HANDLES;

/// How deeply types and constants may nest in the text.
pub const MAX_NESTING: usize = 256;

impl<'a> Module<'a> {
    /// Reads the outline of `text`. A fault inside a body shows only when that body is read.
    pub fn read(text: &'a [u8]) -> Result<Self, Error> {
        if text.len() > MAX_TEXT_LEN {
            return Err(Error::new(Span::default(), "a module's text must be shorter than 4 GiB"));
        }
        let mut module = Self::empty(text);
        outline::read(&mut module)?;
        Ok(module)
    }

    /// The initialiser of a variable, or what an alias or ifunc refers to. It is decoded once, and
    /// a malformed one gives `None`.
    pub fn initializer(&self, global: Global) -> Option<Value> {
        let data = &self[global];
        let ty = data.initializer_type()?;
        *data
            .initializer
            .get_or_init(|| Parser::new(self, data.definition?.start).constant(ty).ok())
    }
}
