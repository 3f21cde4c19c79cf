//! How often blocks run, from `!prof`.
//!
//! Optimisation keeps branch weights true only as ratios, so counts are worked out again from the
//! function's entry count: first the iterations of each loop, inner loops first, then the whole.

use memssa::flow::{BlockOrder, Flow};
use memssa_ir::{Block, Function, MetadataKind, Module, Node};
use memssa_llvm::{block_id, ir_block};

/// An edge that is taken less often than this leads to unlikely code.
const UNLIKELY: f64 = 0.01;
/// The iterations of a loop that the weights never leave.
const MAX_TRIP_COUNT: f64 = 1e12;

/// By block.
pub(crate) struct Frequencies {
    counts: Option<Vec<f64>>,
    unlikely: Vec<bool>,
}

/// The numbers in a `!prof` node of the given kind.
fn numbers(module: &Module<'_>, node: Option<Node>, kind: &[u8]) -> Option<Vec<f64>> {
    let data = module.node(node?)?;
    let numbers = data.operands.iter().filter_map(|it| module.as_uint(it.as_value()?));
    (*data.operand(0).as_string()?.bytes() == *kind).then(|| numbers.map(|it| it as f64).collect())
}

/// Each successor of `block`, with the probability of going there.
fn probabilities(module: &Module<'_>, function: &Function, block: Block) -> Vec<(Block, f64)> {
    let successors = function.successors(block);
    let node =
        function.terminator(block).and_then(|it| function.attachment(it, MetadataKind::Prof));
    let weights = numbers(module, node, b"branch_weights")
        .filter(|it| it.len() == successors.len() && it.iter().any(|&weight| weight > 0.0))
        .unwrap_or_else(|| vec![1.0; successors.len()]);
    let total: f64 = weights.iter().sum();
    successors.zip(weights).map(|(successor, weight)| (successor, weight / total)).collect()
}

impl Frequencies {
    pub fn new(module: &Module<'_>, function: &Function, flow: &Flow) -> Self {
        let mut unlikely = vec![false; function.block_count()];
        for &block in flow.dominators().preorder() {
            let block = ir_block(block);
            let parent = flow.dominators().parent(block_id(block));
            unlikely[block.index()] |= parent.is_some_and(|it| unlikely[it.index()]);
            let end = function.terminator(block);
            if end.is_none_or(|end| function.attachment(end, MetadataKind::Prof).is_none()) {
                continue;
            }
            let cycle = flow.cycles().innermost(block_id(block));
            for (successor, probability) in probabilities(module, function, block) {
                // However rare the way out of a loop is, it is taken in the end.
                let stays = cycle.is_none_or(|it| flow.cycles().contains(it, block_id(successor)));
                let is_only_way = flow.graph().predecessors(block_id(successor)).len() == 1;
                unlikely[successor.index()] |= probability < UNLIKELY && stays && is_only_way;
            }
        }
        let profile = module.attachment(function.global(), MetadataKind::Prof);
        let entries = numbers(module, profile, b"function_entry_count");
        let counts = entries.and_then(|it| Some(counts(module, function, flow, *it.first()?)));
        Self { counts, unlikely }
    }

    pub fn count(&self, block: Block) -> Option<u64> {
        self.counts.as_ref().map(|counts| counts[block.index()].round() as u64)
    }

    pub fn is_likely(&self, block: Block) -> bool {
        !self.unlikely[block.index()]
    }
}

fn counts(module: &Module<'_>, function: &Function, flow: &Flow, entries: f64) -> Vec<f64> {
    let order: Vec<_> = BlockOrder::new(flow).blocks().iter().copied().map(ir_block).collect();
    let size = function.block_count();
    let (mut rank, mut edges) = (vec![0; size], vec![Vec::new(); size]);
    for (position, &block) in order.iter().enumerate() {
        (rank[block.index()], edges[block.index()]) =
            (position, probabilities(module, function, block));
    }
    let (mut trip_counts, mut counts) = (vec![1.0; size], vec![0.0; size]);
    // Sends `mass` forward from the first of `blocks`, and tells how much comes back to it.
    let mut propagate = |blocks: &[Block], mass: f64, trip_counts: &[f64]| {
        blocks.iter().for_each(|block| counts[block.index()] = 0.0);
        counts[blocks[0].index()] = mass;
        let mut returned = 0.0;
        for block in blocks.iter().map(|block| block.index()) {
            counts[block] *= trip_counts[block];
            for &(successor, probability) in &edges[block] {
                if successor == blocks[0] {
                    returned += counts[block] * probability;
                } else if rank[successor.index()] > rank[block] {
                    counts[successor.index()] += counts[block] * probability;
                }
            }
        }
        returned
    };
    for cycle in flow.cycles().all() {
        let mut blocks: Vec<_> =
            flow.cycles().blocks(cycle).iter().copied().map(ir_block).collect();
        blocks.sort_unstable_by_key(|block| rank[block.index()]);
        let returned = propagate(&blocks, 1.0, &trip_counts);
        trip_counts[blocks[0].index()] = 1.0 / (1.0 - returned).max(1.0 / MAX_TRIP_COUNT);
    }
    propagate(&order, entries, &trip_counts);
    counts
}
