//! Whether our own passes remove an access. They are run on a copy of the function to see.

use std::cell::{OnceCell, RefCell};

use hashbrown::HashSet;
use memssa::MemorySsa;
use memssa::flow::Flow;
use memssa_ir::{Function, Inst};
use memssa_llvm::{Context, FunctionHost, Rules, block_id, effort, run_passes};
use memssa_passes::Effort;

use crate::finding::{Change, Remedy};
use crate::inquiry::{Case, Inquiry};

/// What the runs on the functions of one module share.
#[derive(Default)]
pub(crate) struct Passes<'s, 'a> {
    setting: OnceCell<(Context<'s, 'a>, Effort)>,
    ssa: RefCell<MemorySsa>,
}

impl Inquiry<'_, '_, '_> {
    /// Whether our rules clear the way for `case`. Only then are the passes worth a run.
    pub(crate) fn is_clear_by_our_rules(&self, case: &Case) -> bool {
        let stays = |blocker| self.explainer.ours(self.function).confirms(case.inst, blocker);
        !case.blockers.iter().any(stays) && self.unsafe_motion(case).is_none()
    }

    /// The passes as a remedy, if they delete `inst` or move it out of its loop.
    pub(crate) fn by_our_passes(&self, inst: Inst) -> Option<Remedy> {
        let is_linked = self.explainer.study.ours.is_linked();
        let others = if is_linked { ", naming the others by `--with`" } else { "" };
        self.removed.get_or_init(|| self.find_removed()).contains(&inst).then(|| Remedy {
            changes: vec![Change::MemssaOpt],
            advice: format!(
                "run `memssa opt` on the module{others}; its passes remove this access"
            ),
            promise: String::new(),
        })
    }

    fn find_removed(&self) -> HashSet<Inst> {
        let study = self.explainer.study;
        let (context, effort) = self.explainer.passes.setting.get_or_init(|| {
            // Not `Rules::for_passes`, which would need summaries of its own.
            let context = study.ours.with_rules(study.ours.rules() - Rules::SLOTS);
            (context, effort(study.module(), study.functions))
        });
        let mut ssa = self.explainer.passes.ssa.borrow_mut();
        let run = |host: &mut FunctionHost, ssa: &mut _| _ = run_passes(host, ssa, *effort);
        let Ok(Some(after)) = context.edit(self.function.clone(), &mut ssa, run) else {
            return HashSet::new();
        };
        let is_removed = |&inst: &Inst| {
            after[inst].is_erased()
                || depth(&after, ssa.graph().flow(), inst)
                    < depth(self.function, &self.loops.flow, inst)
        };
        self.explainer.accesses(self.function).filter(is_removed).collect()
    }
}

/// How deep the loop around `inst` lies, if there is one.
fn depth(function: &Function, flow: &Flow, inst: Inst) -> Option<u32> {
    let cycles = flow.cycles();
    cycles.innermost(block_id(function[inst].block())).map(|cycle| cycles.depth(cycle))
}
