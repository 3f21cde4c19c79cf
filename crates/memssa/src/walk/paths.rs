//! The edges into a join that cannot lead to an access, because of the branches in between.
//!
//! ```text
//! fail:  call @report()
//! join:  %error = phi [1, fail], [0, start]
//!        br %error, exit, next
//! next:  load %p             ; never runs after the call
//! ```

use alloc::vec::Vec;

use smallvec::SmallVec;

use crate::alias::Context;
use crate::entity::{Memo, Run};
use crate::handles::Block;
use crate::model::{Condition, Host, Integer, Site};

/// How many levels of dominators are searched for branches, below a join and above each edge.
const MAX_LEVELS: u32 = 8;
/// A join with more edges keeps them all, so that edges times loads stays small.
const MAX_EDGES: usize = 32;

type Conditions = SmallVec<[Condition; 8]>;
type Edges = SmallVec<[Block; 4]>;

/// What has been asked of the host about branches, since the last edit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paths {
    /// What holds on entering each block, in `conditions`.
    on_entry: Memo<Block, Run>,
    conditions: Vec<Condition>,
    /// The last join and block that had no edge to rule out. Neighbouring loads tend to ask alike.
    last_failure: Option<(Block, Block)>,
}

impl Paths {
    #[inline]
    pub fn clear(&mut self) {
        self.on_entry.clear();
        self.conditions.clear();
        self.last_failure = None;
    }

    /// The predecessors from which `join` can have been entered last when `block` runs, unless
    /// that is all of them. `join` must dominate `block`.
    #[inline]
    pub fn feasible_edges<H: Host>(
        &mut self,
        cx: &Context<H>,
        join: Block,
        block: Block,
    ) -> Option<Edges> {
        if join == block || self.last_failure == Some((join, block)) {
            return None;
        }
        let edges = self.search(cx, join, block);
        self.last_failure = edges.is_none().then_some((join, block));
        edges
    }

    fn search<H: Host>(&mut self, cx: &Context<H>, join: Block, block: Block) -> Option<Edges> {
        let (flow, dominators) = (&cx.model.flow, &cx.model.flow.dominators);
        let predecessors = flow.graph.predecessors(join);
        if predecessors.len() > MAX_EDGES {
            return None;
        }
        let depth = dominators.depth(join) + MAX_LEVELS;
        let lowest = match dominators.depth(block) > depth {
            true => dominators.climb(block, |it| dominators.depth(it) >= depth),
            false => block,
        };
        let mut later = self.guards(cx, lowest, join);
        later.retain(|condition| match cx.host.site(condition.value) {
            Site::Inst(_, at) if at == join => false,
            site => site.block().is_none_or(|at| dominators.dominates(at, join)),
        });
        // On a back edge, a value is not the one that a later branch tests.
        if later.is_empty() || flow.cycles().entered_at(join).is_some() {
            return None;
        }
        let top = dominators.parent(join)?;
        let is_feasible = |&from: &Block| {
            let mut earlier = self.guards(cx, from, top);
            earlier.extend(cx.host.conditions(from, join));
            dominators.is_reachable(from)
                && !later.iter().any(|&it| is_refuted(cx.host, it, (from, join), &earlier))
        };
        let edges: Edges = predecessors.iter().copied().filter(is_feasible).collect();
        // With no edge at all the block never runs, and no answer says more than another.
        (1..predecessors.len()).contains(&edges.len()).then_some(edges)
    }

    /// What holds in `block` because of the only edges into it and its dominators below `top`.
    fn guards<H: Host>(&mut self, cx: &Context<H>, block: Block, top: Block) -> Conditions {
        let (flow, mut guards) = (&cx.model.flow, Conditions::new());
        let chain = core::iter::successors(Some(block), |&it| flow.dominators.parent(it));
        for block in chain.take_while(|&it| it != top).take(MAX_LEVELS as usize) {
            let &[from] = flow.graph.predecessors(block) else { continue };
            let run = self.on_entry.get(block).unwrap_or_else(|| {
                let run = Run::append(&mut self.conditions, cx.host.conditions(from, block));
                self.on_entry.set(block, run);
                run
            });
            guards.extend_from_slice(&self.conditions[run.range()]);
        }
        guards
    }
}

/// Whether `condition` cannot hold after the edge from `from` to `join`, on which `known` do.
fn is_refuted(
    host: &impl Host,
    mut condition: Condition,
    (from, join): (Block, Block),
    known: &[Condition],
) -> bool {
    if host.site(condition.value) == Site::Entry(join) {
        // One block may have several edges to the join, with different inputs.
        let mut inputs = host.incoming(condition.value).filter(|input| input.0 == from);
        let Some(input) = inputs.next().filter(|&first| inputs.all(|other| other == first)) else {
            return false;
        };
        condition.value = input.1;
        if let (Integer::Constant(number), _) = host.integer(input.1) {
            return condition.excludes(&Condition::equals(input.1, number));
        }
    }
    known.iter().any(|other| other.excludes(&condition))
}
