//! Whether an access may leave its loop, even if nothing else touches its bytes.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use memssa::flow::{Cycle, Flow};
use memssa::{Block, Effects};
use memssa_ir::{FnFlags, Inst};
use memssa_llvm::{block_id, inst_id, ir_block};

use crate::assume::Promises;
use crate::finding::{Action, Obstacle, Reason};
use crate::inquiry::{Case, Inquiry};

/// What may keep an access from running once its loop is entered.
#[derive(Clone, Copy)]
pub(crate) enum Hindrance {
    Branch(Inst),
    Call(Inst),
}

/// The calls in a loop that may not return, and whether each may unwind.
type Calls = Rc<[(Inst, bool)]>;

/// What has been found out about a function's hindrances.
#[derive(Default)]
pub(crate) struct Hindrances {
    detours: RefCell<HashMap<(Cycle, memssa_ir::Block), Option<Inst>>>,
    calls: RefCell<HashMap<Cycle, Calls>>,
}

impl Inquiry<'_, '_, '_> {
    pub(crate) fn unsafe_motion(&self, case: &Case) -> Option<Obstacle> {
        let hindrance = self.hindrance(case, &Promises::default())?;
        let (inst, message) = match (hindrance, self.action(case.inst)) {
            (Hindrance::Branch(inst), Action::Load) => {
                (inst, "this branch may skip it, and loading it before the loop may trap")
            }
            (Hindrance::Call(inst), Action::Load) => {
                (inst, "this call comes first and may not return, and loading it earlier may trap")
            }
            (Hindrance::Branch(inst), _) => {
                (inst, "this branch may skip it, and the compiler may not add a store")
            }
            (Hindrance::Call(inst), _) => {
                (inst, "this call may unwind, and the value must be in memory by then")
            }
        };
        Some(Obstacle::new(Reason::Conditional, message, Some(self.place(inst))))
    }

    /// What makes the motion unsafe under `promises`.
    pub(crate) fn hindrance(&self, case: &Case, promises: &Promises) -> Option<Hindrance> {
        let (inst, cycle) = (case.inst, case.cycle?);
        let analysis = self.assuming(promises);
        let calls = self.calls_that_may_not_return(cycle);
        let mut calls = calls.iter().filter(|(call, _)| !analysis.host.is_pure(*call));
        let branch = self.way_round(cycle, inst).map(Hindrance::Branch);
        if self.action(inst) == Action::Store {
            let is_certain = |&other: &Inst| {
                self.action(other) == Action::Store
                    && self.loops.contains(cycle, other)
                    && self.is_twin(inst, other)
                    && self.way_round(cycle, other).is_none()
            };
            let branch = branch.filter(|_| !self.neighbours(inst).iter().any(is_certain));
            return branch.or_else(|| Some(Hindrance::Call(calls.find(|call| call.1)?.0)));
        }
        if self.host.is_speculatable(inst) {
            return None;
        }
        let hindrance = branch.or_else(|| {
            Some(Hindrance::Call(calls.find(|(call, _)| !self.loops.dominates(inst, *call))?.0))
        })?;
        // A value that is at hand when the loop starts needs no new load.
        let is_at_hand = self.earlier(inst, Some(cycle)).is_some_and(|earlier| {
            let since = analysis.writes_since(Some(earlier), inst);
            since.iter().all(|blocker| self.loops.contains(cycle, blocker.inst))
        });
        (!is_at_hand).then_some(hindrance)
    }

    fn calls_that_may_not_return(&self, cycle: Cycle) -> Calls {
        let find = || {
            let body = self.loops.blocks(cycle).flat_map(|block| self.function.insts(block));
            let calls = body.filter(|&inst| self.function.call(inst).is_some());
            let unwinds = |call| !self.host.call_flags(call).contains(FnFlags::NOUNWIND);
            calls
                .filter(|&call| Effects::of(&self.host, inst_id(call)).control.may_leave())
                .map(|call| (call, unwinds(call)))
                .collect()
        };
        self.hindrances.calls.borrow_mut().entry(cycle).or_insert_with(find).clone()
    }

    /// A branch by which a trip round `cycle` can end without `inst`.
    pub(crate) fn way_round(&self, cycle: Cycle, inst: Inst) -> Option<Inst> {
        let block = self.function[inst].block();
        let find = || {
            self.function.terminator(ir_block(detour(&self.loops.flow, cycle, block_id(block))?))
        };
        *self.hindrances.detours.borrow_mut().entry((cycle, block)).or_insert_with(find)
    }
}

/// The nearest dominator of `own` from which a trip can go on to the next without it, or else a
/// block that can leave the loop before it.
fn detour(flow: &Flow, cycle: Cycle, own: Block) -> Option<Block> {
    let (graph, dominators, cycles) = (flow.graph(), flow.dominators(), flow.cycles());
    let is_inside = |block| cycles.contains(cycle, block);
    let entries = cycles.entries(cycle);
    let mut goes_round = vec![false; graph.bound()];
    let mut pending: Vec<_> = entries.iter().flat_map(|&it| graph.predecessors(it)).collect();
    while let Some(&block) = pending.pop() {
        let is_new = is_inside(block) && !dominators.dominates(own, block);
        if is_new && !std::mem::replace(&mut goes_round[block.index()], true) {
            pending.extend(graph.predecessors(block));
        }
    }
    let mut above = std::iter::successors(dominators.parent(own), |&it| dominators.parent(it));
    above.find(|it| goes_round[it.index()]).or_else(|| {
        cycles.blocks(cycle).iter().copied().find(|&block| {
            !dominators.dominates(own, block)
                && !graph.successors(block).iter().all(|&to| is_inside(to))
        })
    })
}
