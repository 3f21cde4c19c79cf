//! The reader: an outline of the module, then one body at a time.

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

pub(crate) use attrs::AttrGroup;
pub(crate) use cursor::Cursor;
pub(crate) use metadata::UniqueNodes;
pub(crate) use parser::Parser;
pub(crate) use scan::is_word_byte;

use crate::{Error, Function, Global, GlobalKind, Module, Span, Value};

/// The longest text that can be read, in bytes.
pub const MAX_TEXT_LEN: usize = u32::MAX as usize - 255;

/// The text of a body must be shorter. An instruction or operand takes two bytes or more, so each
/// has a handle.
const MAX_BODY_LEN: usize = 2 * crate::value::MAX_HANDLES;

/// How deeply types and constants may nest in the text.
pub const MAX_NESTING: usize = 256;

/// Reads function bodies, reusing its buffers. Make one for each thread.
pub struct FunctionReader<'m, 'a>(body::Body<'m, 'a>);

impl FunctionReader<'_, '_> {
    /// Reads the body of `global`.
    pub fn read(&mut self, global: Global) -> Result<Function, Error> {
        // A copy has no spare capacity, but of a huge function there should not be two.
        const HUGE: usize = 1 << 15;
        let function = self.read_in_place(global)?;
        Ok(if function.inst_count() < HUGE {
            function.clone()
        } else {
            std::mem::take(&mut self.0.function)
        })
    }

    /// Reads the body of `global` into the reader's own buffers, which the next call overwrites.
    pub fn read_in_place(&mut self, global: Global) -> Result<&Function, Error> {
        self.0.read(global)?;
        Ok(&self.0.function)
    }
}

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

    /// A reader of this module's function bodies.
    pub fn reader(&self) -> FunctionReader<'_, 'a> {
        FunctionReader(body::Body::new(Parser::with_cache(self, self.text.len() as u32)))
    }

    /// The initialiser of a variable, or what an alias or ifunc refers to. It is decoded once, and
    /// a malformed one gives `None`.
    pub fn initializer(&self, global: Global) -> Option<Value> {
        let data = &self[global];
        let ty = match data.kind {
            GlobalKind::Function => return None,
            GlobalKind::Variable => data.value_type,
            GlobalKind::Alias | GlobalKind::IFunc => data.ty,
        };
        *data
            .initializer
            .get_or_init(|| Parser::new(self, data.definition?.start).constant(ty).ok())
    }
}
