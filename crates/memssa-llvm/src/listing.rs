//! LLVM's listing of Memory SSA: a function's own text, with a line before each access.

use memssa::{Access, Graph, Kind, MemorySsa, Walker};
use memssa_ir as ir;
use memssa_ir::{Function, Module, Name};

use crate::host::{FunctionHost, block_id, ir_block, ir_inst};

/// A phi with more operands is not spelled out again where it is named as a clobber, which would
/// make the listing quadratic.
const MAX_REPEATED_OPERANDS: usize = 32;

/// How much a [`Listing`] works out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Answers {
    /// Nothing: each use names its defining access.
    None,
    /// Each use names its clobber, as in LLVM's `print<memoryssa>`.
    #[default]
    Uses,
    /// Uses and defs name their clobbers, as in LLVM's `print<memoryssa-walker>`.
    All,
}

/// The Memory SSA of one function with its clobbers. Keep one for each thread, to reuse its buffers.
#[derive(Default)]
pub struct Listing {
    answers: Answers,
    ssa: MemorySsa,
    /// By instruction.
    clobbers: Vec<Option<Access>>,
}

impl Listing {
    /// A listing of no function yet.
    pub fn new(answers: Answers) -> Self {
        Self { answers, ..Self::default() }
    }

    /// Builds the graph of a function and finds its clobbers.
    pub fn analyse(&mut self, host: &FunctionHost<'_, '_>) {
        self.ssa.rebuild(host);
        self.clobbers.clear();
        if self.answers == Answers::None {
            return;
        }
        self.clobbers.resize(host.function().inst_count(), None);
        let mut walker = self.ssa.walker(host);
        let graph = walker.graph();
        for access in host.function().blocks().flat_map(|block| graph.accesses(block_id(block))) {
            match (graph.kind(access), self.answers) {
                (Kind::Use(inst), _) | (Kind::Def(inst), Answers::All) => {
                    self.clobbers[inst.index()] = Some(walker.clobber(access));
                }
                _ => {}
            }
        }
    }

    /// The Memory SSA of the function last analysed.
    pub fn ssa(&self) -> &MemorySsa {
        &self.ssa
    }

    /// The same, for further queries.
    pub fn ssa_mut(&mut self) -> &mut MemorySsa {
        &mut self.ssa
    }

    /// The clobber of `inst`, if it is among the [`Answers`] asked for.
    pub fn clobber(&self, inst: ir::Inst) -> Option<Access> {
        *self.clobbers.get(inst.index())?
    }

    /// Appends the listing of the function last analysed, which must be as it was read.
    pub fn write(&self, host: &FunctionHost<'_, '_>, out: &mut Vec<u8>) {
        let (module, function, graph) = (host.module(), host.function(), self.ssa.graph());
        let global = &module[function.global()];
        let text = &module.text()[..global.span.end as usize];
        out.reserve(global.span.range().len() * 3 / 2 + 64);
        out.extend_from_slice(match self.answers {
            Answers::All => b"MemorySSA (walker) for function: ",
            _ => b"MemorySSA for function: ",
        });
        write_text(out, global.name.bytes());
        out.push(b'\n');
        let mut source = Source::new(text, global.span.start as usize);
        let mut line = Line { listing: self, graph, module, function, out };
        for block in function.blocks() {
            for access in graph.accesses(block_id(block)) {
                let place = match graph.kind(access) {
                    Kind::Def(inst) | Kind::Use(inst) => {
                        function[ir_inst(inst)].span().start as usize
                    }
                    _ => source.next_token(function.label_span(block).end as usize),
                };
                source.copy_to_line_of(place, line.out);
                line.annotate(access);
            }
        }
        source.copy_to(text.len(), out);
        out.push(b'\n');
    }
}

/// Copies text, without its whole-line comments and carriage returns.
struct Source<'t> {
    text: &'t [u8],
    copied: usize,
    /// The next `;` or carriage return.
    special: usize,
}

impl<'t> Source<'t> {
    fn new(text: &'t [u8], start: usize) -> Self {
        let mut source = Self { text, copied: start, special: start };
        source.special = source.find(start, b';', b'\r');
        source
    }

    fn find(&self, from: usize, first: u8, second: u8) -> usize {
        memchr::memchr2(first, second, &self.text[from..]).map_or(self.text.len(), |at| from + at)
    }

    /// The start of the blanks before `place`, and whether a line starts there.
    fn indentation(&self, place: usize) -> (usize, bool) {
        let before = self.text[..place].iter().rposition(|byte| !matches!(byte, b' ' | b'\t'));
        before.map_or((0, true), |at| (at + 1, self.text[at] == b'\n'))
    }

    fn next_token(&self, mut place: usize) -> usize {
        loop {
            match self.text.get(place) {
                Some(b';') => place = self.find(place, b'\n', b'\r'),
                Some(byte) if byte.is_ascii_whitespace() => place += 1,
                _ => return place,
            }
        }
    }

    fn copy_to(&mut self, end: usize, out: &mut Vec<u8>) {
        while self.special < end {
            let place = self.special;
            let dropped = match (self.text[place], self.indentation(place)) {
                (b';', (start, true)) => start..self.find(place, b'\n', b'\n') + 1,
                (b'\r', _) if self.text.get(place + 1) == Some(&b'\n') => place..place + 1,
                _ => place + 1..place + 1,
            };
            if !dropped.is_empty() && dropped.start >= self.copied && dropped.end <= end {
                out.extend_from_slice(&self.text[self.copied..dropped.start]);
                self.copied = dropped.end;
            }
            self.special = self.find(self.copied.max(place + 1), b';', b'\r');
        }
        out.extend_from_slice(&self.text[self.copied..end.max(self.copied)]);
        self.copied = end.max(self.copied);
    }

    /// Copies up to `place`, and starts a new line there if it is not the first thing on its own.
    fn copy_to_line_of(&mut self, place: usize, out: &mut Vec<u8>) {
        self.copy_to(self.indentation(place).0, out);
        if out.last() != Some(&b'\n') {
            out.push(b'\n');
        }
    }
}

/// Writes annotations.
struct Line<'l, 'a> {
    listing: &'l Listing,
    graph: &'l Graph,
    module: &'l Module<'a>,
    function: &'l Function,
    out: &'l mut Vec<u8>,
}

impl Line<'_, '_> {
    fn annotate(&mut self, access: Access) {
        self.put("; ");
        self.describe(access);
        if let (Answers::All, Some(clobber)) = (self.listing.answers, self.clobber(access)) {
            self.put(" - clobbered by ");
            let is_phi = self.graph.kind(clobber) == Kind::Phi;
            if is_phi && self.graph.incoming(clobber).nth(MAX_REPEATED_OPERANDS).is_some() {
                self.name(clobber);
                self.put(" = MemoryPhi(...)");
            } else {
                self.describe(clobber);
            }
        }
        self.put("\n");
    }

    fn clobber(&self, access: Access) -> Option<Access> {
        match self.graph.kind(access) {
            Kind::Def(inst) | Kind::Use(inst) => self.listing.clobber(ir_inst(inst)),
            _ => None,
        }
    }

    fn describe(&mut self, access: Access) {
        let graph = self.graph;
        match graph.kind(access) {
            Kind::LiveOnEntry => self.name(access),
            Kind::Use(_) => {
                self.put("MemoryUse(");
                self.name(self.clobber(access).unwrap_or_else(|| graph.defining_access(access)));
                self.put(")");
            }
            Kind::Def(_) => {
                self.name(access);
                self.put(" = MemoryDef(");
                self.name(graph.defining_access(access));
                self.put(")");
                if let Some(clobber) = self.clobber(access).filter(|&clobber| clobber != access) {
                    self.put("->");
                    self.name(clobber);
                }
            }
            Kind::Phi => {
                self.name(access);
                self.put(" = MemoryPhi(");
                for (position, (block, operand)) in graph.incoming(access).enumerate() {
                    self.put(if position == 0 { "{" } else { ",{" });
                    self.label(ir_block(block));
                    self.put(",");
                    self.name(operand);
                    self.put("}");
                }
                self.put(")");
            }
        }
    }

    fn name(&mut self, access: Access) {
        match self.graph.number(access) {
            0 => self.put("liveOnEntry"),
            number => self.put(itoa::Buffer::new().format(number)),
        }
    }

    fn label(&mut self, block: ir::Block) {
        match self.function.name(self.module, block.into()) {
            Some(Name::Number(number)) => {
                self.put("%");
                self.put(itoa::Buffer::new().format(number));
            }
            Some(Name::Text(text)) => write_text(self.out, &text),
            None => self.put("<badref>"),
        }
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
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
