//! The nest of cycles, irreducible ones included.
//!
//! A cycle is a strongly connected set of blocks among those that some block strictly dominates,
//! and its entries are the children of that block in it. With one entry it is a natural loop.
//! This nest does not depend on any order of search, and it answers the question that Memory SSA
//! asks: which blocks can run between two visits of a block without its dominator running again?

use alloc::vec::Vec;

use super::forest::Forest;
use super::{Components, Dominators, Explore, FlowGraph};
use crate::entity::{Run, Table, entity};
use crate::handles::Block;

entity! {
    /// A cycle of the flow graph. Inner cycles have lower numbers than those around them.
    pub Cycle, "cycle"
}

/// The cycles among the reachable blocks.
#[derive(Clone, Debug, Default)]
pub struct Cycles {
    pub(crate) nest: Forest<Cycle>,
    innermost: Table<Block, Option<Cycle>>,
    entered: Table<Block, Option<Cycle>>,
    cycles: Table<Cycle, CycleData>,
    entries: Vec<Block>,
    /// The blocks in cycles, with each cycle in one piece.
    members: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct CycleData {
    entries: Run,
    members: Run,
}

/// The graph in which a block leads to the siblings whose subtrees have an edge to it.
struct Siblings<'a> {
    graph: &'a FlowGraph,
    dominators: &'a Dominators,
    entries: &'a mut Vec<Block>,
    groups: Vec<Run>,
}

impl Siblings<'_> {
    fn feeders(&self, block: Block) -> impl Iterator<Item = Block> {
        let depth = self.dominators.depth(block);
        let predecessors = self.graph.predecessors(block).iter();
        predecessors
            .filter(move |&&from| self.dominators.depth(from) >= depth)
            .map(move |&from| self.dominators.tree.ancestor_at(from, depth))
    }

    fn is_join(&self, block: Block) -> bool {
        self.graph.predecessors(block).len() > 1
    }
}

impl Explore<Block> for Siblings<'_> {
    fn successors(&mut self, block: Block, out: &mut Vec<Block>) {
        out.extend(self.feeders(block).filter(|&sibling| self.is_join(sibling)));
    }

    fn component(&mut self, blocks: &[Block]) {
        let repeats = |&from: &Block| self.dominators.dominates(blocks[0], from);
        if blocks.len() > 1 || self.graph.predecessors(blocks[0]).iter().any(repeats) {
            self.groups.push(Run::append(self.entries, blocks.iter().copied()));
        }
    }
}

impl Cycles {
    /// The cycles of `graph`.
    #[must_use]
    pub fn new(graph: &FlowGraph, dominators: &Dominators) -> Self {
        let mut cycles = Self::default();
        let entries = &mut cycles.entries;
        let mut siblings = Siblings { graph, dominators, entries, groups: Vec::new() };
        let mut components = Components::default();
        for &block in dominators.preorder() {
            if siblings.is_join(block) {
                components.visit(block, &mut siblings);
            }
        }
        let mut groups = siblings.groups;
        if groups.is_empty() {
            return cycles;
        }
        let depth = |group: &Run| dominators.depth(cycles.entries[group.start as usize]);
        groups.sort_by_key(|group| core::cmp::Reverse(depth(group)));
        let parents = cycles.flood(graph, dominators, &groups);
        cycles.arrange(dominators, &parents);
        cycles
    }

    /// Finds each cycle's blocks, inner cycles first, and returns each cycle's parent.
    fn flood(
        &mut self,
        graph: &FlowGraph,
        dominators: &Dominators,
        groups: &[Run],
    ) -> Table<Cycle, Option<Cycle>> {
        self.innermost.reset(graph.bound(), None);
        self.entered.reset(graph.bound(), None);
        let mut parents = Table::filled(groups.len(), None);
        let mut outermost: Table<Cycle, Cycle> = Table::default();
        let mut stack = Vec::new();
        for &entries in groups {
            let cycle = self.cycles.push(CycleData { entries, members: Run::default() });
            outermost.push(cycle);
            for &entry in &self.entries[entries.range()] {
                (self.innermost[entry], self.entered[entry]) = (Some(cycle), Some(cycle));
            }
            let depth = dominators.depth(self.entries(cycle)[0]);
            let is_inside = |&from: &Block| {
                dominators.depth(from) > depth
                    && self.entered[dominators.tree.ancestor_at(from, depth)] == Some(cycle)
            };
            stack.extend(self.edges_to_entries(graph, cycle).filter(is_inside));
            while let Some(block) = stack.pop() {
                let Some(mut inner) = self.innermost[block] else {
                    if dominators.is_reachable(block) {
                        self.innermost[block] = Some(cycle);
                        stack.extend(graph.predecessors(block));
                    }
                    continue;
                };
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != cycle {
                    (outermost[inner], parents[inner]) = (cycle, Some(cycle));
                    stack.extend(self.edges_to_entries(graph, inner));
                }
            }
        }
        parents
    }

    /// Builds the nest and lays the members out.
    fn arrange(&mut self, dominators: &Dominators, parents: &Table<Cycle, Option<Cycle>>) {
        let mut own: Table<Cycle, u32> = Table::filled(parents.len(), 0);
        dominators.preorder().iter().filter_map(|&b| self.innermost[b]).for_each(|c| own[c] += 1);
        let mut sizes = own.clone();
        for cycle in parents.keys() {
            if let Some(parent) = parents[cycle] {
                sizes[parent] += sizes[cycle];
            }
        }
        self.nest.reset(parents.len());
        let mut total = 0;
        let mut free = own.clone();
        for cycle in parents.keys().rev() {
            let next = match parents[cycle] {
                Some(parent) => {
                    self.nest.attach(cycle, parent);
                    &mut free[parent]
                }
                None => &mut total,
            };
            let start = core::mem::replace(next, *next + sizes[cycle]);
            self.cycles[cycle].members = Run { start, end: start + sizes[cycle] };
            free[cycle] = start + own[cycle];
        }
        self.members.resize(total as usize, self.entries[0]);
        for &block in dominators.preorder().iter().rev() {
            if let Some(cycle) = self.innermost[block] {
                own[cycle] -= 1;
                self.members[(self.cycles[cycle].members.start + own[cycle]) as usize] = block;
            }
        }
    }

    /// The source of each edge to an entry of `cycle`, from inside or outside.
    pub(crate) fn edges_to_entries(
        &self,
        graph: &FlowGraph,
        cycle: Cycle,
    ) -> impl Iterator<Item = Block> {
        self.entries(cycle).iter().flat_map(|&entry| graph.predecessors(entry)).copied()
    }

    /// All cycles, each before those around it.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Cycle> + use<> {
        self.cycles.keys()
    }

    /// The smallest cycle that holds `block`.
    #[inline]
    #[must_use]
    pub fn innermost(&self, block: Block) -> Option<Cycle> {
        *self.innermost.get(block)?
    }

    /// The cycle that `block` is an entry of.
    #[inline]
    #[must_use]
    pub fn entered_at(&self, block: Block) -> Option<Cycle> {
        *self.entered.get(block)?
    }

    /// The next larger cycle.
    #[must_use]
    pub fn parent(&self, cycle: Cycle) -> Option<Cycle> {
        self.nest.parent(cycle)
    }

    /// The largest cycle that a climb from `cycle` reaches while `holds`, in logarithmic time.
    /// `holds` is not asked about `cycle`, and must stay false once it has turned false.
    pub fn climb(&self, cycle: Cycle, holds: impl FnMut(Cycle) -> bool) -> Cycle {
        self.nest.climb(cycle, holds)
    }

    /// How many cycles lie around `cycle`.
    #[must_use]
    pub fn depth(&self, cycle: Cycle) -> u32 {
        self.nest.depth(cycle)
    }

    /// The blocks that edges from outside lead to. A natural loop has one: its header.
    #[must_use]
    pub fn entries(&self, cycle: Cycle) -> &[Block] {
        &self.entries[self.cycles[cycle].entries.range()]
    }

    /// The blocks of `cycle`: first its own, in dominator preorder, then those of inner cycles.
    #[must_use]
    pub fn blocks(&self, cycle: Cycle) -> &[Block] {
        &self.members[self.cycles[cycle].members.range()]
    }

    /// Whether `inner` is `outer` or lies within it. Constant time.
    #[inline]
    #[must_use]
    pub fn encloses(&self, outer: Cycle, inner: Cycle) -> bool {
        self.cycles[outer].members.range().contains(&(self.cycles[inner].members.start as usize))
    }

    /// Whether `block` lies in `cycle`. Constant time.
    #[inline]
    #[must_use]
    pub fn contains(&self, cycle: Cycle, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.encloses(cycle, inner))
    }
}
