//! Telling live phis from dead cycles of phis that only keep each other alive.
//!
//! ```text
//! left:  2 = phi(1, 3)      ; once the last def in the cycle is gone, each
//! right: 3 = phi(1, 2)      ; phi's only reason is the other
//! ```
//!
//! A phi is live if a search from it reaches one that is live for a reason of its own. If the search
//! fails, it has seen every phi that could keep the first alive, so all of those are dead.

use alloc::vec::Vec;

use crate::entity::Memo;
use crate::handles::Block;

/// A breadth-first search over blocks, which remembers those that it has found to be live.
#[derive(Clone, Debug, Default)]
pub(super) struct DeadPhis {
    /// Each block visited, with the position of the one that led to it.
    visited: Vec<(Block, usize)>,
    seen: Memo<Block, ()>,
    live: Memo<Block, ()>,
    next: Vec<Block>,
}

impl DeadPhis {
    pub fn forget(&mut self) {
        self.live.clear();
    }

    /// Whether the phi of `start` is live. `has_reason` tells whether a block's phi is live by
    /// itself, and otherwise lists the blocks whose phis would make it so.
    pub fn is_live(
        &mut self,
        start: Block,
        mut has_reason: impl FnMut(Block, &mut Vec<Block>) -> bool,
    ) -> bool {
        self.seen.clear();
        self.seen.mark(start);
        self.visited.clear();
        self.visited.push((start, 0));
        let mut at = 0;
        while let Some(&(block, _)) = self.visited.get(at) {
            self.next.clear();
            if self.live.get(block).is_some() || has_reason(block, &mut self.next) {
                while at != 0 {
                    self.live.mark(self.visited[at].0);
                    at = self.visited[at].1;
                }
                self.live.mark(start);
                return true;
            }
            let unseen = self.next.iter().filter(|&&next| self.seen.mark(next));
            self.visited.extend(unseen.map(|&next| (next, at)));
            at += 1;
        }
        false
    }

    /// After a search has failed, takes one of the blocks that it visited. All of them are dead.
    pub fn next_dead(&mut self) -> Option<Block> {
        self.visited.pop().map(|(block, _)| block)
    }
}
