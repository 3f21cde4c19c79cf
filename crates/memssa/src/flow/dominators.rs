//! The dominator tree, by the semi-NCA method.

mod redo;
mod repair;

use alloc::vec::Vec;
use core::ops::Range;

pub(crate) use repair::Reparented;

use super::FlowGraph;
use super::forest::Forest;
use crate::entity::{Run, Table};
use crate::handles::Block;

/// The dominator tree of the reachable blocks.
///
/// Until the flow is edited, children are ordered by depth-first preorder of the flow graph. An
/// unreachable block dominates nothing and is dominated by nothing, not even itself.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    pub(crate) tree: Forest<Block>,
    /// Where each block's subtree stands in `preorder`. Empty if it is unreachable.
    subtrees: Table<Block, Run>,
    preorder: Vec<Block>,
    search: Search,
    scope: redo::Scope,
}

/// The depth-first spanning tree, with blocks named by their preorder number.
#[derive(Clone, Debug, Default)]
struct Search {
    numbers: Table<Block, u32>,
    nodes: Vec<Node>,
    /// The blocks that the search is in, each with the edges that it has yet to take.
    path: Vec<(u32, Run)>,
    stack: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    block: Block,
    parent: u32,
    semi: u32,
    /// A shortcut up the spanning tree, and the least `semi` on the way there.
    ancestor: u32,
    least: u32,
}

const UNSEEN: u32 = u32::MAX;

impl Search {
    fn number(&mut self, graph: &FlowGraph, root: Block, may_take: impl Fn(Block, Block) -> bool) {
        self.numbers.reset(graph.bound(), UNSEEN);
        self.nodes.clear();
        let (mut number, mut edges) = self.discover(graph, root, 0);
        loop {
            let block = self.nodes[number as usize].block;
            let is_new = |&next: &Block| self.numbers[next] == UNSEEN && may_take(block, next);
            let targets = graph.targets(edges);
            if let Some(skipped) = targets.iter().position(is_new) {
                edges.start += skipped as u32 + 1;
                if !edges.is_empty() {
                    self.path.push((number, edges));
                }
                (number, edges) = self.discover(graph, targets[skipped], number);
            } else if let Some(earlier) = self.path.pop() {
                (number, edges) = earlier;
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn discover(&mut self, graph: &FlowGraph, block: Block, parent: u32) -> (u32, Run) {
        let number = self.nodes.len() as u32;
        self.numbers[block] = number;
        self.nodes.push(Node { block, parent, semi: parent, ancestor: parent, least: parent });
        (number, graph.edges_from(block))
    }

    fn find_semidominators(&mut self, graph: &FlowGraph) {
        for number in (1..self.nodes.len() as u32).rev() {
            let Node { block, mut semi, .. } = self.nodes[number as usize];
            let predecessors @ [_, _, ..] = graph.predecessors(block) else { continue };
            for &predecessor in predecessors {
                match self.numbers[predecessor] {
                    UNSEEN => {}
                    earlier if earlier <= number => semi = semi.min(earlier),
                    later => semi = semi.min(self.least_above(later, number)),
                }
            }
            let node = &mut self.nodes[number as usize];
            (node.semi, node.least) = (semi, semi);
        }
    }

    /// The least semidominator among `start` and its ancestors numbered above `limit`.
    fn least_above(&mut self, start: u32, limit: u32) -> u32 {
        let mut top = start;
        while self.nodes[top as usize].ancestor > limit {
            self.stack.push(top);
            top = self.nodes[top as usize].ancestor;
        }
        let Node { ancestor, mut least, .. } = self.nodes[top as usize];
        while let Some(below) = self.stack.pop() {
            let node = &mut self.nodes[below as usize];
            least = least.min(node.least);
            (node.ancestor, node.least) = (ancestor, least);
        }
        least
    }
}

impl Dominators {
    /// The dominators of `graph`.
    #[must_use]
    pub fn new(graph: &FlowGraph) -> Self {
        let mut dominators = Self::default();
        dominators.rebuild(graph);
        dominators
    }

    /// The same as [`new`](Self::new), keeping the buffers.
    pub fn rebuild(&mut self, graph: &FlowGraph) {
        self.search.number(graph, graph.entry(), |_, _| true);
        self.search.find_semidominators(graph);
        self.tree.reset(graph.bound());
        self.hang(|_, _| {});
        self.subtrees.reset(graph.bound(), Run::default());
        self.preorder.resize(self.search.nodes.len(), graph.entry());
        self.search.nodes.iter_mut().for_each(|node| node.least = 1);
        self.lay_out(0);
        // A copy of the tree need not carry these.
        self.search.nodes.clear();
        self.search.numbers.clear();
    }

    /// Hangs the blocks of the search under its root. `moved` hears of each former parent.
    fn hang(&mut self, mut moved: impl FnMut(Block, Option<Block>)) {
        let Search { numbers, nodes, .. } = &mut self.search;
        for number in 1..nodes.len() {
            let Node { block, parent, semi, .. } = nodes[number];
            let is_high_enough = |above| numbers[above] <= semi || numbers[above] == UNSEEN;
            let mut idom = nodes[parent as usize].block;
            if semi < parent {
                idom = self.tree.nearest(idom, is_high_enough).unwrap_or(nodes[0].block);
                nodes[number].parent = numbers[idom];
            }
            if self.tree.parent(block) != Some(idom) {
                moved(block, self.tree.parent(block));
            }
            self.tree.attach(block, idom);
        }
    }

    /// Puts the blocks of the search into the preorder, from position `first` on. Each takes as
    /// many positions as its `least` says.
    fn lay_out(&mut self, first: u32) {
        let nodes = &mut self.search.nodes;
        // `least` now counts a subtree's blocks, and `ancestor` is its next free position.
        for number in (1..nodes.len()).rev() {
            let Node { parent, least: size, .. } = nodes[number];
            nodes[parent as usize].least += size;
        }
        nodes[0].ancestor = first;
        for number in 0..nodes.len() {
            let Node { block, parent, least: size, .. } = nodes[number];
            let start = nodes[parent as usize].ancestor;
            nodes[parent as usize].ancestor += size;
            nodes[number].ancestor = start + 1;
            self.subtrees[block] = Run { start, end: start + size };
            self.preorder[start as usize] = block;
        }
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    #[must_use]
    pub fn is_reachable(&self, block: Block) -> bool {
        !self.subtrees[block].is_empty()
    }

    /// Whether every path from the entry to `below` meets `above`. Constant time.
    #[inline]
    #[must_use]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.subtrees[above], self.subtrees[below]);
        above.start <= below.start && below.start < above.end && !below.is_empty()
    }

    /// Whether `above` dominates `below` and is another block.
    #[inline]
    #[must_use]
    pub fn strictly_dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.subtrees[above], self.subtrees[below]);
        above.start < below.start && below.start < above.end
    }

    /// The immediate dominator, which the entry and unreachable blocks lack.
    #[inline]
    #[must_use]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.tree.parent(block)
    }

    /// The highest dominator that a climb from `block` reaches while `holds`, in logarithmic time.
    /// `holds` is not asked about `block`, and must stay false once it has turned false.
    pub fn climb(&self, block: Block, holds: impl FnMut(Block) -> bool) -> Block {
        self.tree.climb(block, holds)
    }

    /// How many blocks strictly dominate `block`.
    #[inline]
    #[must_use]
    pub fn depth(&self, block: Block) -> u32 {
        self.tree.depth(block)
    }

    /// The deepest block that dominates both, if both are reachable.
    #[must_use]
    pub fn common(&self, first: Block, second: Block) -> Option<Block> {
        self.tree.nearest(first, |above| self.dominates(above, second))
    }

    /// The reachable blocks, each before those that it dominates.
    #[must_use]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// Where a reachable block stands in [`preorder`](Self::preorder).
    #[inline]
    #[must_use]
    pub fn position(&self, block: Block) -> usize {
        self.subtrees[block].start as usize
    }

    /// Where the blocks that `block` dominates stand in the preorder.
    #[inline]
    pub(crate) fn span(&self, block: Block) -> Range<usize> {
        self.subtrees[block].range()
    }

    /// The blocks that `block` dominates, in preorder.
    #[must_use]
    pub fn subtree(&self, block: Block) -> &[Block] {
        &self.preorder[self.subtrees[block].range()]
    }

    /// The blocks whose immediate dominator is `block`.
    #[inline]
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let Run { start, end } = self.subtrees[block];
        let child_at = move |position| (position < end).then(|| self.preorder[position as usize]);
        core::iter::successors(child_at(start + 1), move |&child| {
            child_at(self.subtrees[child].end)
        })
    }
}
