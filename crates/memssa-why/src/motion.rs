//! Whether an access may leave its loop, even if nothing else touches its bytes.

use memssa::flow::Cycle;
use memssa_ir::{Block, FnFlags, Inst};
use memssa_llvm::{block_id, inst_id, ir_block};
use memssa_passes::{Control, Editor};

use crate::assume::Promises;
use crate::finding::{Action, Obstacle, Reason};
use crate::inquiry::{Case, Inquiry};

/// What may keep an access from running once its loop is entered.
#[derive(Clone, Copy)]
pub(crate) enum Hindrance {
    Branch(Inst),
    Call(Inst),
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
        let is_promised = |call| analysis.host.is_pure(call);
        let mut body = self.loops.blocks(cycle).flat_map(|block| self.function.insts(block));
        if self.action(inst) == Action::Store {
            let unwinds = |&call: &Inst| {
                self.function.call(call).is_some()
                    && !self.host.call_flags(call).contains(FnFlags::NOUNWIND)
                    && !is_promised(call)
            };
            let is_twin =
                |&other: &Inst| self.action(other) == Action::Store && self.is_twin(inst, other);
            let is_certain =
                body.clone().filter(is_twin).any(|it| self.way_round(cycle, it).is_none());
            let branch = self.way_round(cycle, inst).filter(|_| !is_certain);
            return branch
                .map(Hindrance::Branch)
                .or_else(|| body.find(unwinds).map(Hindrance::Call));
        }
        if self.host.can_speculate(inst_id(inst)) {
            return None;
        }
        let hindrance = self.way_round(cycle, inst).map(Hindrance::Branch).or_else(|| {
            let stops = |&call: &Inst| {
                self.function.call(call).is_some()
                    && self.host.control(inst_id(call)) != Control::Continues
                    && !is_promised(call)
            };
            body.filter(stops).find(|&call| !self.loops.dominates(inst, call)).map(Hindrance::Call)
        })?;
        // A value that is at hand when the loop starts needs no new load.
        let is_at_hand = self.earlier(inst, Some(cycle)).is_some_and(|earlier| {
            let since = analysis.writes_since(Some(earlier), inst);
            since.iter().all(|blocker| self.loops.contains(cycle, blocker.inst))
        });
        (!is_at_hand).then_some(hindrance)
    }

    /// A branch by which a trip round `cycle` can end without `inst`.
    pub(crate) fn way_round(&self, cycle: Cycle, inst: Inst) -> Option<Inst> {
        let (flow, own) = (&self.loops.flow, block_id(self.function[inst].block()));
        let (cycles, dominators) = (flow.cycles(), flow.dominators());
        let avoids = |block: &Block| !dominators.dominates(own, block_id(*block));
        let leads = |block: Block, is_target: &dyn Fn(memssa::Block) -> bool| {
            flow.graph().successors(block_id(block)).iter().any(|&it| is_target(it))
        };
        let mut others = self.loops.blocks(cycle).filter(avoids);
        let block = if others.clone().any(|it| leads(it, &|to| cycles.entries(cycle).contains(&to)))
        {
            let above = std::iter::successors(dominators.parent(own), |&it| dominators.parent(it));
            let mut above = above.take_while(|&it| cycles.contains(cycle, it));
            let nearest = above.clone().next().unwrap_or(own);
            ir_block(above.find(|&it| self.can_skip(cycle, it, own)).unwrap_or(nearest))
        } else {
            others.find(|&it| leads(it, &|to| !cycles.contains(cycle, to)))?
        };
        self.function.terminator(block)
    }

    /// Whether a trip can go on from `block` to its end without meeting `own`.
    fn can_skip(&self, cycle: Cycle, block: memssa::Block, own: memssa::Block) -> bool {
        let (flow, mut pending) = (&self.loops.flow, vec![block]);
        let mut seen: hashbrown::HashSet<_> = [own].into_iter().collect();
        while let Some(block) = pending.pop() {
            for &next in flow.graph().successors(block) {
                if flow.cycles().entries(cycle).contains(&next) {
                    return true;
                }
                if flow.cycles().contains(cycle, next) && seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        false
    }
}
