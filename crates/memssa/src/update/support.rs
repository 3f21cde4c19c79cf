//! Telling blocks that rest on something firm from rings that only hold each other up.

use alloc::vec::Vec;

use crate::entity::Memo;
use crate::host::Block;

/// A breadth-first search for firm ground, which remembers the blocks that reach it.
#[derive(Clone, Debug, Default)]
pub(super) struct Support {
    /// Each block met, with the position of the one that leans on it.
    met: Vec<(Block, usize)>,
    seen: Memo<Block, ()>,
    held: Memo<Block, ()>,
    props: Vec<Block>,
}

impl Support {
    pub fn forget(&mut self) {
        self.held.clear();
    }

    /// Whether `start` rests on firm ground. `is_firm` tells whether a block does so directly, and
    /// otherwise lists the blocks that it leans on.
    pub fn holds(
        &mut self,
        start: Block,
        mut is_firm: impl FnMut(Block, &mut Vec<Block>) -> bool,
    ) -> bool {
        self.seen.clear();
        self.seen.mark(start);
        self.met.clear();
        self.met.push((start, 0));
        let mut at = 0;
        while let Some(&(block, _)) = self.met.get(at) {
            self.props.clear();
            if self.held.get(block).is_some() || is_firm(block, &mut self.props) {
                while at != 0 {
                    self.held.mark(self.met[at].0);
                    at = self.met[at].1;
                }
                self.held.mark(start);
                return true;
            }
            let unseen = self.props.iter().filter(|&&prop| self.seen.mark(prop));
            self.met.extend(unseen.map(|&prop| (prop, at)));
            at += 1;
        }
        false
    }

    /// After a search has failed, takes one of the blocks that it met. None of them is held.
    pub fn next_fallen(&mut self) -> Option<Block> {
        self.met.pop().map(|(block, _)| block)
    }
}
