//! The writer. It copies the text that was read, except for the bodies that have been edited.

mod body;
mod control;
mod inst;
mod types;

pub(crate) use control::write_convention;
pub(crate) use inst::Speller;
pub(crate) use types::commas;

use std::io;

use hashbrown::{HashMap, HashSet};
use memchr::memmem;

use crate::read::Parser;
use crate::{Function, Global, Module, Name, Span};

/// The names of the blocks whose address is taken, by function.
pub(crate) type TakenBlocks<'a> = HashMap<Global, HashSet<Name<'a>>>;

/// The text of an edited body, for [`Module::write`].
#[derive(Clone, Debug)]
pub struct BodyText {
    global: Global,
    text: Vec<u8>,
}

impl BodyText {
    /// The text, with its braces.
    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }
}

impl Function {
    /// The text of the body, if it has been edited. Unnamed values are numbered afresh, and comments
    /// between instructions are dropped. A function from bitcode has none.
    pub fn body_text(&self, module: &Module<'_>) -> Option<BodyText> {
        Some(BodyText {
            global: self.global(),
            text: body::write(
                module,
                self,
                self.edits.as_ref().filter(|_| module.bitcode.is_none())?,
            ),
        })
    }
}

impl<'a> Module<'a> {
    /// Writes the module with the `edited` bodies, in any order, in place of those that were read.
    /// Without any, this gives the very bytes that were read. With some, all `uselistorder`
    /// directives go, since they count uses. A module from bitcode is refused.
    pub fn write(&self, mut out: impl io::Write, edited: &[BodyText]) -> io::Result<()> {
        if self.bitcode.is_some() {
            return Err(io::Error::other("a module from bitcode cannot be written"));
        }
        let mut without_use_orders = Vec::new();
        let mut splices: Vec<(Span, &[u8])> = Vec::new();
        if !edited.is_empty() {
            let (edited, finder): (HashSet<_>, _) = (
                edited.iter().map(|body| body.global).collect(),
                memmem::Finder::new("uselistorder"),
            );
            for global in self.definitions().filter(|global| !edited.contains(global)) {
                if finder.find(self.slice(self[global].span)).is_some() {
                    let mut function = self.reader().read(global).map_err(io::Error::other)?;
                    function.begin_edit();
                    without_use_orders.extend(function.body_text(self));
                }
            }
            splices.extend(self.use_orders.iter().map(|&span| (span, &[][..])));
        }
        let bodies = edited.iter().chain(&without_use_orders);
        splices.extend(
            bodies.filter_map(|body| Some((self[body.global].definition?, body.as_bytes()))),
        );
        splices.sort_unstable_by_key(|(span, _)| span.start);
        let mut copied = 0;
        for (span, text) in splices {
            out.write_all(&self.text[copied..span.start as usize])?;
            out.write_all(text)?;
            copied = span.end as usize;
        }
        out.write_all(&self.text[copied..])
    }

    /// One search of the whole text finds these. A match in a comment or string only adds caution.
    pub(crate) fn taken_blocks(&self) -> &TakenBlocks<'a> {
        const WORD: &str = "blockaddress";
        let operands = |at: usize| {
            let mut parser = Parser::new(self, (at + WORD.len()) as u32);
            parser.expect(b'(')?;
            let function = parser.global()?;
            parser.expect(b',')?;
            parser.name().map(|block| (function, block))
        };
        self.taken_blocks.get_or_init(|| {
            let mut taken = TakenBlocks::new();
            for (function, block) in memmem::find_iter(self.text, WORD).flat_map(operands) {
                taken.entry(function).or_default().insert(block);
            }
            taken
        })
    }
}
