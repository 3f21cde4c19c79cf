//! The blocks from which a function can return, found without listing predecessors.

use alloc::vec::Vec;

use crate::entity::Memo;
use crate::host::{Block, Host};

#[derive(Clone, Debug, Default)]
pub(super) struct Returning {
    found: Memo<Block, ()>,
    blocks: Vec<Block>,
    /// For a block that is not found yet, the last edge that waits for it.
    waiting: Memo<Block, u32>,
    /// The source of a waiting edge, and the edge before it that has the same target.
    edges: Vec<(Block, Option<u32>)>,
    stack: Vec<Block>,
}

impl Returning {
    pub fn clear(&mut self) {
        self.found.clear();
    }

    pub fn add(&mut self, block: Block) {
        self.found.mark(block);
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.found.get(block).is_some()
    }

    /// Adds the blocks that lead to those added, unless no other block ends the function. Tells
    /// whether that is so.
    pub fn spread(&mut self, host: &impl Host) -> bool {
        if host
            .blocks()
            .all(|block| host.successors(block).next().is_some() || self.contains(block))
        {
            return true;
        }
        self.waiting.clear();
        self.edges.clear();
        self.blocks.extend(host.blocks());
        // Most edges go forward, so going backward settles most blocks at once.
        while let Some(block) = self.blocks.pop() {
            if self.contains(block) || host.successors(block).any(|next| self.contains(next)) {
                self.flood(block);
                continue;
            }
            for next in host.successors(block) {
                self.edges.push((block, self.waiting.get(next)));
                self.waiting.set(next, self.edges.len() as u32 - 1);
            }
        }
        false
    }

    #[inline]
    fn flood(&mut self, start: Block) {
        let mut next = Some(start);
        while let Some(block) = next {
            let mut edge = self.found.mark(block).then(|| self.waiting.get(block)).flatten();
            while let Some((source, earlier)) = edge.map(|edge| self.edges[edge as usize]) {
                self.stack.push(source);
                edge = earlier;
            }
            next = self.stack.pop();
        }
    }
}
