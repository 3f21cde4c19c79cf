//! Value numbering of computations, read-only calls and merges.

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::{Block, Inst, Value};
use smallvec::SmallVec;

use super::sources::reset;
use crate::editor::{Editor, Operation};
use crate::rewriter::Rewriter;

/// The inputs of a merge, sorted. `None` stands for the merge itself.
type Inputs = SmallVec<[(Block, Option<Value>); 4]>;

#[derive(Clone, Copy)]
struct Computed {
    inst: Inst,
    block: Block,
    result: Value,
    /// The equal computation that dominates this one, but saw other memory.
    above: Option<u32>,
}

#[derive(Default)]
pub(super) struct Numbering {
    latest: HashMap<(Operation, SmallVec<[Value; 4]>), Option<u32>>,
    computed: Vec<Computed>,
    merges: Vec<(Inputs, Value)>,
}

impl Numbering {
    pub fn clear(&mut self) {
        reset(&mut self.latest, 0);
        self.computed.clear();
    }

    /// Replaces `result` if it is known. Blocks must come in a preorder of the dominator tree.
    pub fn computation<E: Editor>(
        &mut self,
        rewriter: &mut Rewriter<E>,
        inst: Inst,
        block: Block,
        operation: Operation,
        result: Value,
    ) {
        if let Some(simpler) = rewriter.host.simplify(inst) {
            return rewriter.replace(result, simpler);
        }
        let Some(operands) = rewriter.host.numbered_by(inst) else { return };
        let operands = operands.map(|it| rewriter.replacements.current(it));
        let latest = self.latest.entry((operation, operands.collect())).or_default();
        let dominators = rewriter.ssa.graph().flow().dominators();
        while let Some(earlier) = latest.map(|index| self.computed[index as usize]) {
            if !dominators.dominates(earlier.block, block) {
                *latest = earlier.above;
            } else if sees_same_memory(rewriter, earlier.inst, inst) {
                rewriter.share_result(earlier.result);
                return rewriter.replace(result, earlier.result);
            } else {
                break;
            }
        }
        let above = latest.replace(self.computed.len() as u32);
        self.computed.push(Computed { inst, block, result, above });
    }

    /// Replaces the merges of `block` that have one input, or the same inputs as another.
    #[inline]
    pub fn merges<E: Editor>(&mut self, rewriter: &mut Rewriter<E>, block: Block) {
        let merges: SmallVec<[Value; 8]> = rewriter.host.merges(block).collect();
        self.merges.clear();
        for merge in merges {
            if rewriter.host.is_unused(merge) {
                rewriter.doom_value(merge);
                continue;
            }
            let inputs = inputs(rewriter, merge);
            let mut others = inputs.iter().filter_map(|input| input.1);
            match others.next().filter(|&first| others.all(|other| other == first)) {
                Some(only) => rewriter.replace(merge, only),
                None => self.merges.push((inputs, merge)),
            }
        }
        // Sorting only groups: the first merge of a group stays, whatever the numbers of constants.
        self.merges.sort_by(|first, second| first.0.cmp(&second.0));
        for equal in self.merges.chunk_by(|first, second| first.0 == second.0) {
            equal[1..].iter().for_each(|other| rewriter.replace(other.1, equal[0].1));
        }
    }
}

fn inputs<E: Editor>(rewriter: &Rewriter<E>, merge: Value) -> Inputs {
    let dominators = rewriter.ssa.graph().flow().dominators();
    let arriving = rewriter.host.incoming(merge).filter(|&(from, _)| dominators.is_reachable(from));
    let current = |input| Some(rewriter.replacements.current(input)).filter(|&it| it != merge);
    let mut inputs: Inputs = arriving.map(|(from, input)| (from, current(input))).collect();
    inputs.sort_unstable();
    inputs
}

/// Whether nothing that `later` reads has been written since `earlier`, which dominates it.
fn sees_same_memory<E: Editor>(rewriter: &mut Rewriter<E>, earlier: Inst, later: Inst) -> bool {
    let mut walker = rewriter.walker();
    let graph = walker.graph();
    let Some(later) = graph.access(later) else { return true };
    let clobber = walker.clobber_from(later, graph.defining_access(later));
    graph.access(earlier).is_some_and(|earlier| graph.dominates(clobber, earlier))
}
