//! Which blocks are guaranteed to execute once another has.
//!
//! This is post-dominance made stricter in two ways. An instruction that may trap or never finish
//! ends the guarantee, and so does a back edge, because a cycle may never end.

use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Ordering;

use super::{BlockOrder, Flow};
use crate::handles::Block;

/// Bounds the work on a long chain of blocks that many edges skip.
const MAX_STEPS: usize = 256;

/// The must-execute relation between the reachable blocks of a function.
#[derive(Clone, Debug)]
pub struct MustExecute {
    /// The nearest block that must execute after the start of each.
    next: Vec<Option<Block>>,
    since: Vec<u32>,
}

impl MustExecute {
    /// `continues` tells whether control goes on from all instructions of a block.
    pub fn new(flow: &Flow, order: &BlockOrder, continues: impl Fn(Block) -> bool) -> Self {
        let (bound, dominators) = (flow.graph().bound(), flow.dominators());
        let mut all = Self { next: vec![None; bound], since: vec![0; bound] };
        for &block in order.blocks().iter().rev() {
            let forward = |&to: &Block| (order.position(to) > order.position(block)).then_some(to);
            let successors = flow.graph().successors(block).iter().map(forward);
            let next = successors.reduce(|first, second| all.meet(order, first?, second?));
            all.next[block.index()] = next.flatten().filter(|_| continues(block));
        }
        for &block in order.blocks() {
            let above = dominators.parent(block).filter(|&above| all.after(above) == Some(block));
            all.since[block.index()] =
                above.map_or(dominators.depth(block), |above| all.since(above));
        }
        all
    }

    /// The first block that must execute after the start of either.
    fn meet(&self, order: &BlockOrder, mut first: Block, mut second: Block) -> Option<Block> {
        for _ in 0..MAX_STEPS {
            match order.position(first).cmp(&order.position(second)) {
                Ordering::Less => first = self.after(first)?,
                Ordering::Greater => second = self.after(second)?,
                Ordering::Equal => return Some(first),
            }
        }
        None
    }

    /// The nearest other block that must execute once `block` has been entered.
    #[must_use]
    pub fn after(&self, block: Block) -> Option<Block> {
        self.next[block.index()]
    }

    /// The depth of the highest dominator from whose start `block` must be reached.
    #[must_use]
    pub fn since(&self, block: Block) -> u32 {
        self.since[block.index()]
    }
}
