//! Whether keeping a value in a register pays, where [`Effort::weighs_live_ranges`] asks.
//!
//! A load costs one instruction at most, and is often folded into its user. A value that replaces
//! it and gets no register costs a spill and a reload, and may push a hotter one out.
//!
//! [`Effort::weighs_live_ranges`]: crate::Effort::weighs_live_ranges

use core::iter::successors;

use hashbrown::HashSet;
use memssa::flow::Cycle;
use memssa::{Access, Action, Block, Kind, Size};

use crate::editor::Editor;
use crate::function::Function;

/// A short live range lies in at most this many blocks of a chain of dominators.
const MAX_BLOCKS: usize = 4;
/// The most writes that are searched for a call.
const MAX_WRITES: usize = 32;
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
                .find(|&it| graph.dominates(it, source) || self.is_call(it))
                .is_some_and(|it| graph.dominates(it, source))
    }

    /// The cycles that nothing should leave, since its value would need a register across their
    /// calls or all through their inner loops.
    pub fn crowded_cycles(&self) -> HashSet<Cycle> {
        if !self.effort.weighs_live_ranges {
            return HashSet::new();
        }
        let (graph, cycles) = (self.graph, self.graph.flow().cycles());
        let calls = graph.all().filter(|&access| self.is_call(access));
        let outer = cycles.all().filter_map(|cycle| cycles.parent(cycle));
        calls.filter_map(|call| cycles.innermost(graph.block(call))).chain(outer).collect()
    }

    /// Whether taking an access in `block` out of `cycle` is worth a register. One that some
    /// iterations skip may run less often than the loop is entered.
    pub fn gains_by_leaving(&self, block: Block, cycle: Cycle) -> bool {
        let flow = self.graph.flow();
        let predecessors = flow.graph().predecessors(flow.cycles().entries(cycle)[0]);
        let mut latches = predecessors.iter().filter(|&&from| flow.cycles().contains(cycle, from));
        !self.effort.weighs_live_ranges
            || predecessors.len() <= MAX_EDGES
                && latches.all(|&latch| flow.dominators().dominates(block, latch))
    }

    /// Whether `access` is likely to be a call, which most registers do not survive.
    fn is_call(&self, access: Access) -> bool {
        self.graph.kind(access).inst().is_some_and(|inst| match self.action(inst) {
            Action::Load(_) | Action::Store(_) | Action::Discard(_) => false,
            Action::Fill { to, .. } | Action::Copy { to, .. } => to.size == Size::Onward,
            Action::Compute { .. } | Action::Other => true,
        })
    }
}
