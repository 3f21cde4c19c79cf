//! Whether an access may leave its loop, even if nothing else touches its bytes.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use memssa::flow::{BlockOrder, Cycle, Flow, MustExecute};
use memssa::{Block, Effects, Host, Site, Value};
use memssa_ir::{FnFlags, Inst};
use memssa_llvm::{block_id, inst_id, ir_block};

use crate::assume::Promises;
use crate::finding::{Action, Obstacle, Reason};
use crate::inquiry::{Case, Inquiry};

/// What may keep an access from running once its loop is entered.
#[derive(Clone, Copy)]
pub(crate) enum SpeculationBarrier {
    Branch(Inst),
    Call(Inst),
}

/// The calls in a loop that may not return, and whether each may unwind.
type Calls = Rc<[(Inst, bool)]>;

/// What has been found out about a function's barriers.
#[derive(Default)]
pub(crate) struct SpeculationBarriers {
    must_execute: OnceCell<MustExecuteTree>,
    branches: RefCell<HashMap<(Cycle, Block), Option<Inst>>>,
    calls: RefCell<HashMap<Cycle, Calls>>,
}

impl Inquiry<'_, '_, '_> {
    pub(crate) fn unsafe_motion(&self, case: &Case) -> Option<Obstacle> {
        let speculation_barrier = self.speculation_barrier(case, &Promises::default())?;
        let (inst, message) = match (speculation_barrier, self.action(case.inst)) {
            (SpeculationBarrier::Branch(inst), Action::Load) => {
                (inst, "this branch may skip it, and loading it before the loop may trap")
            }
            (SpeculationBarrier::Call(inst), Action::Load) => {
                (inst, "this call comes first and may not return, and loading it earlier may trap")
            }
            (SpeculationBarrier::Branch(inst), _) => {
                (inst, "this branch may skip it, and the compiler may not add a store")
            }
            (SpeculationBarrier::Call(inst), _) => {
                (inst, "this call may unwind, and the value must be in memory by then")
            }
        };
        Some(Obstacle::new(Reason::Conditional, message, Some(self.place(inst))))
    }

    /// What makes the motion unsafe under `promises`.
    pub(crate) fn speculation_barrier(
        &self,
        case: &Case,
        promises: &Promises,
    ) -> Option<SpeculationBarrier> {
        let (inst, cycle) = (case.inst, case.cycle?);
        let analysis = self.assuming(promises);
        let calls = self.calls_that_may_not_return(cycle);
        let mut calls = calls.iter().filter(|(call, _)| !analysis.host.is_pure(*call));
        let branch = self.skipping_branch(cycle, inst).map(SpeculationBarrier::Branch);
        if self.action(inst) == Action::Store {
            let is_guaranteed = |&other: &Inst| {
                self.action(other) == Action::Store
                    && self.loops.contains(cycle, other)
                    && self.is_same_access(inst, other)
                    && self.skipping_branch(cycle, other).is_none()
            };
            let branch = branch.filter(|_| !self.at_same_address(inst).iter().any(is_guaranteed));
            return branch.or_else(|| Some(SpeculationBarrier::Call(calls.find(|call| call.1)?.0)));
        }
        if self.host.is_speculatable(inst) {
            return None;
        }
        let speculation_barrier = branch.or_else(|| {
            Some(SpeculationBarrier::Call(
                calls.find(|(call, _)| !self.loops.dominates(inst, *call))?.0,
            ))
        })?;
        // A value that is available when the loop starts needs no new load.
        let is_available = self.loops.has_one_entry(cycle)
            && self.earlier(inst, Some(cycle)).is_some_and(|earlier| {
                let since = analysis.writes_since(Some(earlier), inst);
                since.iter().all(|blocker| self.loops.contains(cycle, blocker.inst))
            });
        (!is_available).then_some(speculation_barrier)
    }

    fn calls_that_may_not_return(&self, cycle: Cycle) -> Calls {
        let find = || {
            let calls = self.loops.insts(cycle).filter(|&inst| self.function.call(inst).is_some());
            let unwinds = |call| !self.host.call_flags(call).contains(FnFlags::NOUNWIND);
            calls
                .filter(|&call| Effects::of(&self.host, inst_id(call)).control.may_leave())
                .map(|call| (call, unwinds(call)))
                .collect()
        };
        self.speculation_barriers.calls.borrow_mut().entry(cycle).or_insert_with(find).clone()
    }

    /// The last branch that decides whether an iteration of `cycle` runs `inst`, unless all do.
    pub(crate) fn skipping_branch(&self, cycle: Cycle, inst: Inst) -> Option<Inst> {
        let (flow, own) = (&self.loops.flow, block_id(self.function[inst].block()));
        let find = || {
            let MustExecuteTree { order, leading_to } =
                self.speculation_barriers.must_execute.get_or_init(|| MustExecuteTree::new(flow));
            let precedes = |block, next| {
                flow.cycles().contains(cycle, block) && order.position(block) < order.position(next)
            };
            let (mut leads_to_own, mut pending) = (HashSet::new(), vec![own]);
            while let Some(next) = pending.pop() {
                leads_to_own.insert(next);
                pending.extend(
                    leading_to.get(&next).into_iter().flatten().filter(|&&it| precedes(it, next)),
                );
            }
            let sources = leads_to_own.iter().flat_map(|&next| {
                flow.graph()
                    .predecessors(next)
                    .iter()
                    .copied()
                    .filter(move |&it| precedes(it, next))
            });
            let branch = sources
                .filter(|it| !leads_to_own.contains(it))
                .max_by_key(|&it| order.position(it));
            let entry =
                flow.cycles().entries(cycle).iter().find(|&it| !leads_to_own.contains(it))?;
            self.function.terminator(ir_block(branch.unwrap_or(*entry)))
        };
        *self.speculation_barriers.branches.borrow_mut().entry((cycle, own)).or_insert_with(find)
    }
}

/// Which block must execute after which, provided that all loops end.
struct MustExecuteTree {
    order: BlockOrder,
    /// For each block, the blocks after which it is the nearest that must execute.
    leading_to: HashMap<Block, Vec<Block>>,
}

impl MustExecuteTree {
    fn new(flow: &Flow) -> Self {
        let finite = Flow::new(&FiniteLoops::new(flow));
        let order = BlockOrder::new(&finite);
        let must_execute = MustExecute::new(&finite, &order, |_| true);
        let mut leading_to: HashMap<_, Vec<_>> = HashMap::new();
        for &block in order.blocks() {
            if let Some(next) = must_execute.after(block) {
                leading_to.entry(next).or_default().push(block);
            }
        }
        Self { order, leading_to }
    }
}

/// A flow graph whose back edges lead to the exits of their loop instead.
///
/// LLVM hoists a load from behind an inner loop without proof that this loop ends. [`MustExecute`]
/// gives the same answer on this graph.
struct FiniteLoops<'f> {
    flow: &'f Flow,
    exits: HashMap<Cycle, BTreeSet<Block>>,
}

impl<'f> FiniteLoops<'f> {
    /// An edge counts for the innermost and the outermost loop that it leaves, which keeps the
    /// graph small. Those in between reach it through the innermost.
    fn new(flow: &'f Flow) -> Self {
        let (graph, cycles) = (flow.graph(), flow.cycles());
        let mut exits: HashMap<_, BTreeSet<_>> = HashMap::new();
        for (from, inner) in graph.blocks().filter_map(|it| Some((it, cycles.innermost(it)?))) {
            for &to in graph.successors(from).iter().filter(|&&to| !cycles.contains(inner, to)) {
                for cycle in [inner, cycles.climb(inner, |it| !cycles.contains(it, to))] {
                    exits.entry(cycle).or_default().insert(to);
                }
            }
        }
        Self { flow, exits }
    }
}

impl Host for FiniteLoops<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.flow.graph().blocks()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let cycles = self.flow.cycles();
        self.flow.graph().successors(block).iter().flat_map(move |&to| {
            let closed = cycles.entered_at(to).filter(|&cycle| cycles.contains(cycle, block));
            let exits = closed.and_then(|cycle| self.exits.get(&cycle));
            exits.is_none().then_some(to).into_iter().chain(exits.into_iter().flatten().copied())
        })
    }

    fn instructions(&self, _: Block) -> impl Iterator<Item = memssa::Inst> {
        std::iter::empty()
    }

    fn effects(&self, _: memssa::Inst, _: &mut Effects) {}

    fn site(&self, _: Value) -> Site {
        Site::Outside
    }
}
