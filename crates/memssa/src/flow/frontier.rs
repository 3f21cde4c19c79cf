//! Iterated dominance frontiers in near-linear time, without building any single frontier.
//!
//! Blocks are taken deepest first. An edge from the subtree of the taken block to a block that is
//! no deeper enters the frontier, and no subtree needs a second visit for a shallower block.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;

use super::{Dominators, FlowGraph};
use crate::entity::Table;
use crate::handles::Block;

/// Buffers for finding iterated dominance frontiers.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    states: Table<Block, State>,
    /// The blocks to take, by depth and then position in preorder: the given ones, and those found.
    given: Vec<u64>,
    queue: BinaryHeap<u64>,
    stack: Vec<Block>,
    found: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct State {
    queued: bool,
    visited: bool,
    found: bool,
}

impl Frontier {
    /// The iterated dominance frontier of the reachable `blocks`, in the order in which LLVM
    /// numbers its phis.
    pub fn iterated(
        &mut self,
        graph: &FlowGraph,
        dominators: &Dominators,
        blocks: impl IntoIterator<Item = Block>,
    ) -> &[Block] {
        let key =
            |block| u64::from(dominators.depth(block)) << 32 | dominators.position(block) as u64;
        self.states.reset(graph.bound(), State::default());
        self.found.clear();
        let blocks = blocks.into_iter().filter(|&block| dominators.is_reachable(block));
        self.given.extend(blocks.map(|block| {
            self.states[block] = State { queued: true, visited: true, found: false };
            key(block)
        }));

        self.given.sort_unstable();
        while let Some(taken) =
            self.given.pop_if(|last| self.queue.peek() < Some(last)).or_else(|| self.queue.pop())
        {
            let depth = (taken >> 32) as u32;
            self.stack.push(dominators.preorder()[taken as u32 as usize]);
            while let Some(block) = self.stack.pop() {
                for &next in graph.successors(block) {
                    let state = &mut self.states[next];
                    if dominators.depth(next) <= depth && !state.found {
                        state.found = true;
                        self.found.push(next);
                        if !core::mem::replace(&mut state.queued, true) {
                            self.queue.push(key(next));
                        }
                    }
                }
                for child in dominators.children(block) {
                    if !core::mem::replace(&mut self.states[child].visited, true) {
                        self.stack.push(child);
                    }
                }
            }
        }
        &self.found
    }
}
