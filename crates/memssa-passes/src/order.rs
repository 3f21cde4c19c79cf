//! An order of the blocks that suits both scoped tables and forward data flow.

use alloc::vec;
use alloc::vec::Vec;

use memssa::Block;
use memssa::flow::Flow;

/// The reachable blocks in a preorder of the dominator tree in which only the edges that close a
/// cycle lead backward.
pub(crate) struct Order {
    blocks: Vec<Block>,
    positions: Vec<u32>,
}

impl Order {
    pub fn new(flow: &Flow) -> Self {
        let (dominators, mut blocks) = (flow.dominators(), postorder(flow));
        let mut positions = vec![u32::MAX; flow.graph().bound()];
        // Siblings take their turns in reverse postorder, each with room for its subtree.
        let mut next_free = vec![0; positions.len()];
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
        Self { blocks, positions }
    }

    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Where `block` stands. Unreachable blocks come last.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }
}

fn postorder(flow: &Flow) -> Vec<Block> {
    let graph = flow.graph();
    let mut order = Vec::with_capacity(flow.dominators().preorder().len());
    let mut is_seen = vec![false; graph.bound()];
    let mut stack = vec![(graph.entry(), graph.successors(graph.entry()))];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.split_off_last() {
            Some(&next) if !core::mem::replace(&mut is_seen[next.index()], true) => {
                stack.push((next, graph.successors(next)));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order
}
