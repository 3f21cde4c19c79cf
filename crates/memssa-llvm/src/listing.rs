//! LLVM's listing of Memory SSA: a function's own text, with a line before each access.

use std::convert::Infallible;
use std::io::{self, Write};

use memssa::{Access, Annotations, Answers, Kind, MemorySsa};
use memssa_ir as ir;
use memssa_ir::{Function, Module, Name};

use crate::host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};

/// The Memory SSA of one function with its clobbers. Keep one for each thread, to reuse its buffers.
#[derive(Default)]
pub struct Listing(Annotations);

impl Listing {
    /// A listing of no function yet.
    pub fn new(answers: Answers) -> Self {
        Self(Annotations::new(answers))
    }

    /// Builds the graph of a function and finds its clobbers.
    pub fn analyse(&mut self, host: &FunctionHost<'_, '_>) {
        match host.context.take_description(host.function()) {
            Some(description) => self.0.ssa.rebuild_from(host, *description),
            None => {
                host.function().prefetch();
                self.0.ssa.rebuild(&host.for_analysis());
            }
        }
        self.0.find_clobbers(host);
    }

    /// The Memory SSA of the function last analysed.
    pub fn ssa(&self) -> &MemorySsa {
        &self.0.ssa
    }

    /// The same, for further queries.
    pub fn ssa_mut(&mut self) -> &mut MemorySsa {
        &mut self.0.ssa
    }

    /// The clobber of `inst`, if it is among the [`Answers`] asked for.
    pub fn clobber(&self, inst: ir::Inst) -> Option<Access> {
        self.0.clobber(inst_id(inst))
    }

    /// Appends the listing of the function last analysed, which must be as it was read.
    pub fn write(&self, host: &FunctionHost<'_, '_>, out: &mut Vec<u8>) {
        out.reserve(host.module().size_of(host.function().global()) * 3 / 2 + 64);
        let Ok(()) = self.write_lines(host, out, |_| Ok::<_, Infallible>(()));
    }

    /// Writes the same in pieces, for a function too large to hold its listing in memory.
    pub fn stream(&self, host: &FunctionHost<'_, '_>, mut out: impl Write) -> io::Result<()> {
        const PIECE: usize = 1 << 17;
        let mut lines = Vec::new();
        self.write_lines(host, &mut lines, |lines| {
            if lines.len() >= PIECE {
                out.write_all(lines)?;
                lines.clear();
            }
            Ok::<_, io::Error>(())
        })?;
        out.write_all(&lines)
    }

    /// Calls `after_access` with `out` whenever that ends in the line of an access.
    fn write_lines<E>(
        &self,
        host: &FunctionHost<'_, '_>,
        out: &mut Vec<u8>,
        mut after_access: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (module, function, graph) = (host.module(), host.function(), self.0.ssa.graph());
        out.extend_from_slice(self.0.heading().as_bytes());
        write_text(out, module[function.global()].name.bytes());
        out.push(b'\n');
        let mut printer = function.printer(module);
        let label = |block, out: &mut Vec<u8>| write_label(module, function, ir_block(block), out);
        for block in function.blocks() {
            for access in graph.accesses(block_id(block)) {
                match graph.kind(access) {
                    Kind::Use(inst) if !host.is_listed_use(ir_inst(inst)) => continue,
                    Kind::Def(inst) | Kind::Use(inst) => printer.reach(ir_inst(inst), out),
                    _ => printer.enter(block, out),
                }
                self.0.write(access, label, out);
                after_access(out)?;
            }
        }
        printer.finish(out);
        Ok(())
    }
}

fn write_label(module: &Module<'_>, function: &Function, block: ir::Block, out: &mut Vec<u8>) {
    match function.name(module, block.into()) {
        Some(Name::Number(number)) => {
            out.push(b'%');
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        Some(Name::Text(text)) => write_text(out, &text),
        None => out.extend_from_slice(b"<badref>"),
    }
}

/// Writes a name bare, as LLVM does, but with control characters escaped so that it stays a name.
fn write_text(out: &mut Vec<u8>, name: &[u8]) {
    if !name.iter().fold(false, |found, byte| found | byte.is_ascii_control()) {
        return out.extend_from_slice(name);
    }
    for &byte in name {
        match byte.is_ascii_control() {
            true => out.extend_from_slice(format!("\\{byte:02X}").as_bytes()),
            false => out.push(byte),
        }
    }
}
