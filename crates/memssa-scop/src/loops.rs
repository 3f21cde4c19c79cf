//! Natural loops: the cycles that have one entry.

use std::iter::successors;
use std::ops::Index;

use memssa::flow::{Cycle, Cycles};
use memssa_ir::Block;
use memssa_llvm::{block_id, ir_block};
use smallvec::SmallVec;

use crate::graph::{Graph, blocks};

/// A natural loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);

pub(crate) struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// How many levels of loops it has, its own included.
    pub height: u32,
    pub latches: SmallVec<[Block; 2]>,
    /// The edges that leave it.
    pub exits: SmallVec<[(Block, Block); 2]>,
    cycle: Cycle,
}

pub(crate) struct Loops {
    cycles: Cycles,
    loops: Vec<LoopData>,
    /// The innermost loop that is or holds each cycle.
    of_cycles: Vec<Option<Loop>>,
    /// The entries of the cycles that have several, sorted.
    irreducible_entries: Vec<Block>,
}

impl Index<Loop> for Loops {
    type Output = LoopData;

    fn index(&self, of: Loop) -> &LoopData {
        &self.loops[of.0 as usize]
    }
}

impl Loops {
    pub fn new(graph: &Graph) -> Self {
        let cycles = Cycles::new(&graph.flow, &graph.dominators);
        let mut of_cycles = vec![None; cycles.all().count()];
        let (mut loops, mut irreducible_entries) = (Vec::new(), Vec::new());
        for cycle in cycles.all().rev() {
            let parent = cycles.parent(cycle).and_then(|parent| of_cycles[parent.index()]);
            of_cycles[cycle.index()] = if let &[header] = cycles.entries(cycle) {
                let header = ir_block(header);
                let mut latches: SmallVec<_> = graph
                    .predecessors(header)
                    .filter(|&from| graph.dominates(header, from))
                    .collect();
                latches.dedup();
                loops.push(LoopData {
                    header,
                    parent,
                    height: 1,
                    latches,
                    exits: SmallVec::new(),
                    cycle,
                });
                Some(Loop(loops.len() as u32 - 1))
            } else {
                irreducible_entries.extend(blocks(cycles.entries(cycle)));
                parent
            };
        }
        for inner in (0..loops.len()).rev() {
            let (parent, height) = (loops[inner].parent, loops[inner].height);
            if let Some(Loop(outer)) = parent {
                loops[outer as usize].height = loops[outer as usize].height.max(height + 1);
            }
        }
        irreducible_entries.sort_unstable();
        let mut this = Self { cycles, loops, of_cycles, irreducible_entries };
        this.find_exits(graph);
        this
    }

    fn find_exits(&mut self, graph: &Graph) {
        for from in graph.tree_preorder() {
            let Some(innermost) = self.of(from) else { continue };
            for to in graph.successors(from) {
                let mut left = Some(innermost);
                while let Some(of) = left.filter(|&of| !self.holds(of, to)) {
                    self.loops[of.0 as usize].exits.push((from, to));
                    left = self[of].parent;
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The innermost loop around `block`.
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.of_cycles[self.cycles.innermost(block_id(block))?.index()]
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.of(block).filter(|&of| self[of].header == block)
    }

    pub fn is_irreducible_entry(&self, block: Block) -> bool {
        self.irreducible_entries.binary_search(&block).is_ok()
    }

    /// Whether `scope` is `outer` or lies within it.
    pub fn encloses(&self, outer: Loop, scope: Option<Loop>) -> bool {
        scope.is_some_and(|inner| self.cycles.encloses(self[outer].cycle, self[inner].cycle))
    }

    pub fn holds(&self, of: Loop, block: Block) -> bool {
        self.cycles.contains(self[of].cycle, block_id(block))
    }

    /// `scope` and the loops around it, from the inside out.
    pub fn outward(&self, scope: Option<Loop>) -> impl Iterator<Item = Loop> {
        successors(scope, |&of| self[of].parent)
    }
}
