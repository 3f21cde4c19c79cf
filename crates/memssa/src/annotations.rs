//! The lines of a listing, in LLVM's format, for any host to put between its own.

use alloc::vec::Vec;

use crate::graph::{Access, Graph, Kind};
use crate::handles::{Block, Inst};
use crate::model::Host;
use crate::ssa::MemorySsa;
use crate::walk::Walker;

/// A phi with more operands is not spelled out again where it is named as a clobber, which would
/// make the listing quadratic.
const MAX_REPEATED_OPERANDS: usize = 32;

/// How much [`Annotations`] work out.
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

impl Answers {
    #[inline]
    fn cover(self, kind: Kind) -> bool {
        matches!((self, kind), (Self::Uses | Self::All, Kind::Use(_)) | (Self::All, Kind::Def(_)))
    }
}

/// The Memory SSA of one function with its clobbers. Keep one for each thread, to reuse its buffers.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    answers: Answers,
    /// The Memory SSA of the function last analysed.
    pub ssa: MemorySsa,
}

impl Annotations {
    /// The annotations of no function yet.
    #[must_use]
    pub fn new(answers: Answers) -> Self {
        Self { answers, ..Self::default() }
    }

    /// Builds the graph of a function and finds its clobbers.
    pub fn analyse(&mut self, host: &impl Host) {
        self.ssa.rebuild(host);
        self.find_clobbers(host);
    }

    /// Finds the clobbers of the function that [`ssa`](Self::ssa) has been built from.
    pub fn find_clobbers(&mut self, host: &impl Host) {
        let mut walker = self.ssa.walker(host);
        let nodes = &walker.graph().nodes;
        for access in nodes.keys().filter(|&access| self.answers.cover(nodes[access].kind)) {
            walker.clobber(access);
        }
    }

    /// The clobber of `inst`, if it is among the [`Answers`] asked for.
    #[inline]
    #[must_use]
    pub fn clobber(&self, inst: Inst) -> Option<Access> {
        self.answer(self.ssa.graph.access(inst)?)
    }

    #[inline]
    fn answer(&self, access: Access) -> Option<Access> {
        let cache = &self.ssa.cache;
        (cache.refined.get(access).or_else(|| cache.answers.get(access)))
            .filter(|_| self.answers.cover(self.ssa.graph.kind(access)))
    }

    /// What a listing starts with, before the function's name.
    #[must_use]
    pub fn heading(&self) -> &'static str {
        match self.answers {
            Answers::All => "MemorySSA (walker) for function: ",
            _ => "MemorySSA for function: ",
        }
    }

    /// Appends the line for `access`. `label` appends the name of a block.
    #[inline]
    pub fn write(&self, access: Access, label: impl Fn(Block, &mut Vec<u8>), out: &mut Vec<u8>) {
        Line { annotations: self, graph: self.ssa.graph(), label, out }.annotate(access);
    }
}

struct Line<'l, L> {
    annotations: &'l Annotations,
    graph: &'l Graph,
    label: L,
    out: &'l mut Vec<u8>,
}

impl<L: Fn(Block, &mut Vec<u8>)> Line<'_, L> {
    fn annotate(&mut self, access: Access) {
        self.put("; ");
        self.describe(access);
        if let (Answers::All, Some(clobber)) =
            (self.annotations.answers, self.annotations.answer(access))
        {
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

    fn describe(&mut self, access: Access) {
        let graph = self.graph;
        match graph.kind(access) {
            Kind::LiveOnEntry => self.name(access),
            Kind::Use(_) => {
                self.put("MemoryUse(");
                self.name(
                    self.annotations
                        .answer(access)
                        .unwrap_or_else(|| graph.defining_access(access)),
                );
                self.put(")");
            }
            Kind::Def(_) => {
                self.name(access);
                self.put(" = MemoryDef(");
                self.name(graph.defining_access(access));
                self.put(")");
                if let Some(clobber) =
                    self.annotations.answer(access).filter(|&clobber| clobber != access)
                {
                    self.put("->");
                    self.name(clobber);
                }
            }
            Kind::Phi => {
                self.name(access);
                self.put(" = MemoryPhi(");
                for (position, (block, operand)) in graph.incoming(access).enumerate() {
                    self.put(if position == 0 { "{" } else { ",{" });
                    (self.label)(block, self.out);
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

    #[inline]
    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
