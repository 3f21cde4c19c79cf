//! The flow graph and dominators of `memssa`, in terms of the IR's blocks.

use memssa::flow::{Dominators, FlowGraph};
use memssa_ir::{Block, Function};
use memssa_llvm::{block_id, ir_block};

pub(crate) struct Graph {
    pub flow: FlowGraph,
    pub dominators: Dominators,
}

pub(crate) fn blocks(
    list: &[memssa::Block],
) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + Clone {
    list.iter().copied().map(ir_block)
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let flow = FlowGraph::new(function.blocks().map(block_id), |block| {
            function.successors(ir_block(block)).map(block_id)
        });
        Self { dominators: Dominators::new(&flow), flow }
    }

    pub fn bound(&self) -> usize {
        self.flow.bound()
    }

    pub fn successors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> + Clone {
        blocks(self.flow.successors(block_id(block)))
    }

    pub fn only_successor(&self, block: Block) -> Option<Block> {
        let &[only] = self.flow.successors(block_id(block)) else { return None };
        Some(ir_block(only))
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        blocks(self.flow.predecessors(block_id(block)))
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.dominators.is_reachable(block_id(block))
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators.dominates(block_id(above), block_id(below))
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.dominators.depth(block_id(block))
    }

    pub fn idom(&self, block: Block) -> Option<Block> {
        self.dominators.parent(block_id(block)).map(ir_block)
    }

    pub fn common_dominator(&self, first: Block, second: Block) -> Option<Block> {
        self.dominators.common(block_id(first), block_id(second)).map(ir_block)
    }

    pub fn tree_preorder(&self) -> impl DoubleEndedIterator<Item = Block> {
        blocks(self.dominators.preorder())
    }

    /// Where `block` stands in the preorder of the dominator tree.
    pub fn tree_order(&self, block: Block) -> usize {
        self.dominators.position(block_id(block))
    }

    /// The blocks that `top` dominates, less the subtree of `cut` if that is among them.
    pub fn dominated_without(&self, top: Block, cut: Block) -> [&[memssa::Block]; 2] {
        let all = self.dominators.subtree(block_id(top));
        if !self.dominates(top, cut) {
            return [all, &[]];
        }
        let (before, rest) = all.split_at(self.tree_order(cut) - self.tree_order(top));
        [before, &rest[self.dominators.subtree(block_id(cut)).len()..]]
    }

    /// The immediate post-dominator of each block.
    pub fn post_dominators(&self) -> Vec<Option<Block>> {
        let tree = Dominators::new(&self.flow.reversed());
        let parent = |index| {
            tree.parent(memssa::Block::new(index)).filter(|parent| parent.index() < self.bound())
        };
        (0..self.bound()).map(|index| parent(index).map(ir_block)).collect()
    }
}
