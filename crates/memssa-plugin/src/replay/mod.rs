//! Making LLVM's function equal to an edited body, through the C API.
//!
//! Edits never change or reuse an index, so the bodies before and after them can be compared
//! instruction by instruction. [`Replay::plan`] does so without touching the function, and gives up
//! if a difference has no call in the C API. [`Replay::apply`] then cannot fail.

mod apply;
mod attachments;
mod builder;
mod change;
mod constants;
mod plan;

pub(crate) use constants::Constants;
use memssa_ir::{Function, Inst, Opcode};

use crate::handles::Locals;
use change::Change;

/// The way from `before` to `after`. LLVM holds `before`, and `old` has its handles.
pub(crate) struct Replay<'r, 'm, 'a> {
    constants: &'r mut Constants<'m, 'a>,
    before: &'r Function,
    after: &'r Function,
    old: Locals,
    /// The instructions to build: the new ones, and the phis whose predecessors differ.
    built: Vec<Inst>,
    /// What to set once they all exist.
    changes: Vec<(Inst, Change)>,
}

impl Replay<'_, '_, '_> {
    /// Whether `inst` is in both bodies, and can keep its handle.
    fn is_kept(&self, inst: Inst) -> bool {
        let blocks = |body| Function::incoming(body, inst).map(|(_, block)| block);
        inst.index() < self.before.inst_count()
            && !self.after[inst].is_erased()
            && (self.after[inst].opcode() != Opcode::Phi
                || blocks(self.before).eq(blocks(self.after)))
    }

    /// Whether `inst` keeps its handle and its block.
    fn stays(&self, inst: Inst) -> bool {
        self.is_kept(inst) && self.before[inst].block() == self.after[inst].block()
    }
}
