//! The checks that need a whole body: of phis against edges, and of uses against definitions.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::error::Result;
use crate::value::NONE;
use crate::{Block, Error, Function, Opcode};

#[derive(Default)]
pub(crate) struct Checker {
    hasher: DefaultHashBuilder,
    /// For each block, the sum of its predecessors' hashes, which their order does not change.
    edge_sums: Vec<u64>,
    ranks: Vec<u32>,
    queue: Vec<Block>,
}

impl Checker {
    pub fn check(&mut self, function: &Function, uses_later_values: bool) -> Result<()> {
        self.check_edges(function)?;
        if uses_later_values { self.check_order(function) } else { Ok(()) }
    }

    fn check_edges(&mut self, function: &Function) -> Result<()> {
        let hash = |block: Block| self.hasher.hash_one(block);
        let blocks = || (0..function.block_count()).map(Block::new);
        self.edge_sums.clear();
        self.edge_sums.resize(function.block_count(), 0);
        for block in blocks() {
            for successor in function.successors(block) {
                if successor == function.entry() {
                    let span = function.last_inst(block).map(|last| function[last].span);
                    return Err(Error::new(
                        span.unwrap_or_default(),
                        "the entry block cannot be branched to",
                    ));
                }
                let sum = &mut self.edge_sums[successor.index()];
                *sum = sum.wrapping_add(hash(block));
            }
        }
        for block in blocks() {
            for phi in function.phis(block) {
                let sum =
                    function.incoming(phi).map(|(_, from)| hash(from)).fold(0, u64::wrapping_add);
                if sum != self.edge_sums[block.index()] {
                    return Err(Error::new(
                        function[phi].span,
                        "this phi does not have one value for each edge into its block",
                    ));
                }
            }
        }
        Ok(())
    }

    /// A search from the entry meets a block's dominators before the block. So a use that it meets
    /// before the definition is invalid, and without those, values form cycles only through phis.
    fn check_order(&mut self, function: &Function) -> Result<()> {
        self.ranks.clear();
        self.ranks.resize(function.block_count(), NONE);
        self.ranks[0] = 0;
        self.queue.clear();
        self.queue.push(function.entry());
        let mut rank = 0;
        while let Some(&block) = self.queue.get(rank as usize) {
            for inst in function.insts(block).filter(|&inst| function[inst].opcode != Opcode::Phi) {
                let mut definitions =
                    function.operands(inst).iter().filter_map(|value| value.as_inst());
                if definitions
                    .any(|def| (self.ranks[function[def].block as usize], def) >= (rank, inst))
                {
                    return Err(Error::new(
                        function[inst].span,
                        "this instruction can run before one of its operands is defined",
                    ));
                }
            }
            for successor in function.successors(block) {
                if self.ranks[successor.index()] == NONE {
                    self.ranks[successor.index()] = self.queue.len() as u32;
                    self.queue.push(successor);
                }
            }
            rank += 1;
        }
        Ok(())
    }
}
