//! Whether keeping a value in a register pays, where [`Effort::weighs_live_ranges`] asks.
//!
//! A load costs one instruction at most, and is often folded into its user. A value that replaces
//! it and gets no register costs a spill and a reload, and may push a hotter one out.
//!
//! [`Effort::weighs_live_ranges`]: crate::Effort::weighs_live_ranges

use core::iter::successors;

use hashbrown::HashSet;
use memssa::flow::Cycle;
use memssa::{Access, Action, Block, Inst, Kind, Size};

use crate::editor::Editor;
use crate::function::Function;

/// A short live range lies in at most this many blocks of a chain of dominators.
const MAX_BLOCKS: usize = 4;
/// The most writes that are searched for a call.
const MAX_WRITES: usize = 32;
/// A loop with more blocks, such as an interpreter's, is short of registers all through.
const HUGE_LOOP: usize = 512;
/// The most edges into a header that are searched for latches.
const MAX_EDGES: usize = 32;

impl<E: Editor> Function<'_, E> {
    /// Whether the value that `source` moved is likely to keep its register until `load`: they are
    /// close together in one loop, with no call, other loop or conditional write between them.
    pub fn is_short_range(&self, source: Access, load: Access) -> bool {
        let (graph, flow) = (self.graph, self.graph.flow());
        let (top, block) = (graph.block(source), graph.block(load));
        let is_in_same_loop =
            |&it: &Block| flow.cycles().innermost(it) == flow.cycles().innermost(block);
        let dominators = successors(Some(block), |&it| flow.dominators().parent(it));
        let writes = successors(Some(graph.defining_access(load)), |&it| {
            matches!(graph.kind(it), Kind::Def(_)).then(|| graph.defining_access(it))
        });
        dominators.take(MAX_BLOCKS).take_while(is_in_same_loop).any(|it| it == top)
            && writes
                .take(MAX_WRITES)
                .find(|&it| {
                    graph.dominates(it, source)
                        || graph.kind(it).inst().is_some_and(|it| self.is_call(it))
                })
                .is_some_and(|it| graph.dominates(it, source))
    }

    /// The cycles that nothing should be hoisted out of, since its value would need a register all through their
    /// inner loops, or if `counts_calls`, across a call that is not rare.
    pub fn high_pressure_cycles(&self, counts_calls: bool) -> HashSet<Cycle> {
        if !self.effort.weighs_live_ranges {
            return HashSet::new();
        }
        let cycles = self.flow().cycles();
        let mut found: HashSet<_> = cycles.all().filter_map(|cycle| cycles.parent(cycle)).collect();
        for block in self.flow().graph().blocks().filter(|_| counts_calls) {
            if let Some(cycle) = cycles.innermost(block).filter(|it| !found.contains(it))
                && self.accesses(block).any(|it| self.is_call(it))
                && !self.is_rare(block, cycle)
            {
                found.insert(cycle);
            }
        }
        found
    }

    /// Whether taking an access in `block` out of `cycle` is worth a register. One that some
    /// iterations skip may run less often than the loop is entered.
    pub fn gains_by_leaving(&self, block: Block, cycle: Cycle) -> bool {
        !self.effort.weighs_live_ranges || self.always_runs(block, cycle)
    }

    /// Whether `block` lies in a loop so large that one longer live range may shift spills
    /// anywhere in it.
    pub fn is_in_huge_loop(&self, block: Block) -> bool {
        let cycles = self.flow().cycles();
        let outermost = cycles.innermost(block).map(|it| cycles.climb(it, |_| true));
        self.effort.weighs_live_ranges
            && outermost.is_some_and(|it| cycles.blocks(it).len() > HUGE_LOOP)
    }

    /// Whether `block` is known to run in each iteration of `cycle` that leads to another.
    pub fn always_runs(&self, block: Block, cycle: Cycle) -> bool {
        let flow = self.graph.flow();
        let predecessors = flow.graph().predecessors(flow.cycles().entries(cycle)[0]);
        let mut latches = predecessors.iter().filter(|&&from| flow.cycles().contains(cycle, from));
        predecessors.len() <= MAX_EDGES
            && latches.all(|&latch| flow.dominators().dominates(block, latch))
    }

    /// Whether few iterations of `cycle` run `block`: it or a near dominator has a cold call, or
    /// lies behind an unlikely edge.
    pub fn is_rare(&self, block: Block, cycle: Cycle) -> bool {
        let flow = self.flow();
        let is_cold = |block| {
            let mut insts = self.accesses(block).take(MAX_WRITES);
            insts.any(|it| self.is_call(it) && self.host.behaviour(it).is_cold)
        };
        let is_unlikely = |block| match *flow.graph().predecessors(block) {
            [from] => self
                .last_instruction(from)
                .is_some_and(|it| self.host.behaviour(it).rare_successor == Some(block)),
            _ => false,
        };
        let dominators =
            successors(Some(block), |&it| flow.dominators().parent(it)).take(MAX_BLOCKS);
        dominators
            .take_while(|&it| it != flow.cycles().entries(cycle)[0] && !self.always_runs(it, cycle))
            .any(|it| is_cold(it) || is_unlikely(it))
    }

    /// Whether `inst`, which has an access, is likely to be a call, which most registers do not survive.
    pub fn is_call(&self, inst: Inst) -> bool {
        match self.action(inst) {
            Action::Load(_) | Action::Store(_) | Action::Discard(_) => false,
            Action::Fill { to, .. } | Action::Copy { to, .. } => to.size == Size::Onward,
            Action::Compute { .. } | Action::Other => true,
        }
    }
}
