//! A load in a join lets an equivalent load be hoisted from the other successors without
//! speculation, because every path then makes one of the two.
//!
//! ```text
//!         branch                      %x = load @p
//!         /    |                      branch
//!  load @p     |                      /    |
//!  store %y    |          =>   store %y    |
//!         \    |                      \    |
//!        load @p                     phi [%y, %x]
//! ```

use memssa::{Action, Block, CachingWalker, Inst, Point, Transfer};
use smallvec::SmallVec;

use super::Candidate;
use crate::content::{current, written};
use crate::editor::{Content, Editor, Position};
use crate::function::Function;
use crate::phis::{Input, PhiPlacement};
use crate::rewriter::Rewriter;

/// Only this many instructions at the start of a join are looked at.
const MAX_INSTRUCTIONS: usize = 64;

/// A load that must execute once its join is entered.
pub(super) struct JoinLoad {
    pub inst: Inst,
    /// The depth of the highest dominator at whose end its bytes are as they are at the branch.
    pub limit: u32,
    transfer: Transfer,
    join: Block,
    /// What it reads on each edge. `None` stands for what the hoisted load gives.
    inputs: SmallVec<[(Block, Option<Content>); 2]>,
}

impl JoinLoad {
    /// A load equivalent to `candidate` in `join`, whose value would be known on every edge if
    /// `candidate` stood at the end of `block`.
    pub fn find<E: Editor>(
        function: &Function<E>,
        walker: &mut CachingWalker<E>,
        candidate: &Candidate,
        block: Block,
        join: Block,
    ) -> Option<Self> {
        (!candidate.is_store && candidate.trap.is_none()).then_some(())?;
        let (graph, flow) = (walker.graph(), walker.graph().flow());
        let guaranteed = function.instructions(join).take(MAX_INSTRUCTIONS);
        let mut guaranteed = guaranteed.take_while(|&it| function.continues(it));
        let (inst, access, transfer, location) = guaranteed.find_map(|inst| {
            let access = graph.access(inst)?;
            let Action::Load(load) = function.action(inst) else { return None };
            (load.format == candidate.transfer.format).then_some(())?;
            let location = walker.aliases().location_of(inst, load.location).without_scopes();
            (candidate.location.offset_of(&location) == Some(0))
                .then_some((inst, access, load, location))
        })?;
        let clobber = walker.clobber_at(&location, graph.defining_access(access));
        (graph.phi(join) == Some(clobber) || graph.dominates_end(clobber, block)).then_some(())?;

        let (mut inputs, mut limit) = (SmallVec::new(), 0);
        for &from in flow.graph().predecessors(join) {
            flow.dominators().is_reachable(from).then_some(())?;
            let clobber = walker.clobber_at(&location, graph.reaching_def(Point::End(from)));
            if graph.dominates_end(clobber, block) {
                limit = limit.max(flow.dominators().depth(graph.block(clobber)));
                inputs.push((from, None));
            } else {
                let content = written(function, walker, &location, Point::End(from), clobber)?;
                function.can_supply(content, inst, &transfer).then_some(())?;
                inputs.push((from, Some(content)));
            }
        }
        Some(Self { inst, limit, transfer, join, inputs })
    }

    /// Gives its users the value that it would read, now that `hoisted` stands above the branch.
    pub fn replace<E: Editor>(&self, rewriter: &mut Rewriter<E>, hoisted: Content) {
        let (inst, transfer) = (self.inst, &self.transfer);
        let mut phis = PhiPlacement::default();
        let root = Input::Phi(phis.phi_at(self.join));
        phis.next_open();
        for &(from, content) in &self.inputs {
            let content = current(&rewriter.function(), content.unwrap_or(hoisted));
            if !rewriter.function().can_supply(content, inst, transfer) {
                return;
            }
            phis.connect(from, Input::Leaf(content));
        }
        if rewriter.current(transfer.value) != transfer.value
            || !phis.simplify(&rewriter.function())
            || !phis.build(rewriter, transfer.value, |rewriter, it, from| {
                rewriter.convert(it, (inst, transfer), Position::End(from))
            })
        {
            return;
        }
        let value =
            phis.value(root, |it| rewriter.convert(it, (inst, transfer), Position::Before(inst)));
        rewriter.replace(transfer.value, value);
    }
}
