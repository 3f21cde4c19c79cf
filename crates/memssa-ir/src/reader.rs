//! Reads function bodies, from text or from bitcode.

use crate::read::{self, Parser};
use crate::{Error, Function, Global, Module, bitcode};

/// Reads function bodies, reusing its buffers. Make one for each thread.
pub struct FunctionReader<'m, 'a>(Reader<'m, 'a>);

enum Reader<'m, 'a> {
    Text(read::Body<'m, 'a>),
    Bitcode(bitcode::Body<'m, 'a>),
}

impl FunctionReader<'_, '_> {
    /// Reads the body of `global`.
    pub fn read(&mut self, global: Global) -> Result<Function, Error> {
        // A copy has no spare capacity, but of a huge function there should not be two.
        const HUGE: usize = 1 << 15;
        let function = self.fill(global)?;
        Ok(if function.inst_count() < HUGE { function.clone() } else { std::mem::take(function) })
    }

    /// Reads the body of `global` into the reader's own buffers, which the next call overwrites.
    pub fn read_in_place(&mut self, global: Global) -> Result<&Function, Error> {
        self.fill(global).map(|function| &*function)
    }

    fn fill(&mut self, global: Global) -> Result<&mut Function, Error> {
        match &mut self.0 {
            Reader::Text(body) => body.read(global).map(|()| &mut body.function),
            Reader::Bitcode(body) => body.read(global).map(|()| &mut body.function),
        }
    }
}

impl<'a> Module<'a> {
    /// A reader of this module's function bodies.
    pub fn reader(&self) -> FunctionReader<'_, 'a> {
        FunctionReader(match &self.bitcode {
            Some(bitcode) => Reader::Bitcode(bitcode::Body::new(self, bitcode)),
            None => Reader::Text(read::Body::new(Parser::with_cache(self, self.text.len() as u32))),
        })
    }
}
