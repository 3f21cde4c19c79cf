//! The flow graph and dominators of `memssa`, in terms of the IR's blocks.

use memssa::flow::{Dominators, FlowGraph};
use memssa_ir::{Block, Function};

pub(crate) struct Graph {
    pub flow: FlowGraph,
    pub dominators: Dominators,
}

pub(crate) fn to_flow(block: Block) -> memssa::Block {
    memssa::Block::new(block.index())
}

pub(crate) fn from_flow(block: memssa::Block) -> Block {
    Block::new(block.index())
}

pub(crate) fn blocks(
    list: &[memssa::Block],
) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + Clone {
    list.iter().copied().map(from_flow)
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let flow = FlowGraph::new(function.blocks().map(to_flow), |block| {
            function.successors(from_flow(block)).map(to_flow)
        });
        Self { dominators: Dominators::new(&flow), flow }
    }

    pub fn bound(&self) -> usize {
        self.flow.bound()
    }

    pub fn successors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        blocks(self.flow.successors(to_flow(block)))
    }

    pub fn only_successor(&self, block: Block) -> Option<Block> {
        let &[only] = self.flow.successors(to_flow(block)) else { return None };
        Some(from_flow(only))
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        blocks(self.flow.predecessors(to_flow(block)))
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.dominators.is_reachable(to_flow(block))
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators.dominates(to_flow(above), to_flow(below))
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.dominators.depth(to_flow(block))
    }

    pub fn idom(&self, block: Block) -> Option<Block> {
        self.dominators.parent(to_flow(block)).map(from_flow)
    }

    pub fn common_dominator(&self, first: Block, second: Block) -> Option<Block> {
        self.dominators.common(to_flow(first), to_flow(second)).map(from_flow)
    }

    pub fn tree_preorder(&self) -> impl DoubleEndedIterator<Item = Block> {
        blocks(self.dominators.preorder())
    }

    /// Where `block` stands in the preorder of the dominator tree.
    pub fn tree_order(&self, block: Block) -> usize {
        self.dominators.position(to_flow(block))
    }

    /// The blocks that `top` dominates, less the subtree of `cut` if that is among them.
    pub fn dominated_without(&self, top: Block, cut: Block) -> [&[memssa::Block]; 2] {
        let all = self.dominators.subtree(to_flow(top));
        if !self.dominates(top, cut) {
            return [all, &[]];
        }
        let (before, rest) = all.split_at(self.tree_order(cut) - self.tree_order(top));
        [before, &rest[self.dominators.subtree(to_flow(cut)).len()..]]
    }

    /// The immediate post-dominator of each block.
    pub fn post_dominators(&self) -> Vec<Option<Block>> {
        let tree = Dominators::new(&self.flow.reversed());
        let parent = |index| {
            tree.parent(memssa::Block::new(index)).filter(|parent| parent.index() < self.bound())
        };
        (0..self.bound()).map(|index| parent(index).map(from_flow)).collect()
    }
}
