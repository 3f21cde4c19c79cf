//! An order of the blocks that suits both scoped tables and forward data flow.

use alloc::vec::Vec;

use super::Flow;
use crate::handles::Block;

/// The reachable blocks in a preorder of the dominator tree in which only the edges that close a
/// cycle lead backward.
#[derive(Clone, Debug, Default)]
pub struct BlockOrder {
    blocks: Vec<Block>,
    positions: Vec<u32>,
    next_free: Vec<u32>,
    /// Blocks on the way down, each with the count of its successors that are still to be taken.
    stack: Vec<(Block, usize)>,
}

impl BlockOrder {
    /// The order of the blocks of `flow`.
    #[must_use]
    pub fn new(flow: &Flow) -> Self {
        let mut order = Self::default();
        order.rebuild(flow);
        order
    }

    /// The same as [`new`](Self::new), keeping the buffers.
    pub fn rebuild(&mut self, flow: &Flow) {
        self.postorder(flow);
        let (Self { blocks, positions, next_free, .. }, dominators) = (self, flow.dominators());
        // Siblings take their turns in reverse postorder, each with room for its subtree.
        next_free.resize(positions.len(), 0);
        for &block in blocks.iter().rev() {
            let position = dominators.parent(block).map_or(0, |parent| {
                let free = &mut next_free[parent.index()];
                core::mem::replace(free, *free + dominators.subtree(block).len() as u32)
            });
            (positions[block.index()], next_free[block.index()]) = (position, position + 1);
        }
        for &block in dominators.preorder() {
            blocks[positions[block.index()] as usize] = block;
        }
    }

    /// Puts the reachable blocks in postorder, and gives the others no position.
    fn postorder(&mut self, flow: &Flow) {
        let graph = flow.graph();
        self.blocks.clear();
        self.positions.clear();
        self.positions.resize(graph.bound(), u32::MAX);
        self.stack.push((graph.entry(), graph.successors(graph.entry()).len()));
        while let Some((block, left)) = self.stack.last_mut() {
            let Some(last) = left.checked_sub(1) else {
                self.blocks.push(*block);
                self.stack.pop();
                continue;
            };
            *left = last;
            let next = graph.successors(*block)[last];
            if core::mem::replace(&mut self.positions[next.index()], 0) != 0 {
                self.stack.push((next, graph.successors(next).len()));
            }
        }
    }

    /// The reachable blocks in this order.
    #[inline]
    #[must_use]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Where `block` stands. Unreachable blocks come last.
    #[inline]
    #[must_use]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }
}
