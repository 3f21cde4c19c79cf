//! A load in a join makes the same load on the other successors certain to run.
//!
//! ```text
//!         branch                      %x = load @p
//!         /    |                      branch
//!  load @p     |                      /    |
//!  store %y    |          =>   store %y    |
//!         \    |                      \    |
//!        load @p                     phi [%y, %x]
//! ```

use memssa::{Block, CachingWalker, Inst, Point};
use smallvec::SmallVec;

use super::Offer;
use crate::content::{whole, written};
use crate::editor::{Action, Content, Control, Editor, Position, Transfer};
use crate::rewriter::Rewriter;
use crate::web::{Input, Web};

/// Only this many instructions at the start of a join are looked at.
const MAX_INSTRUCTIONS: usize = 64;

/// A load that is certain to run in a join.
pub(super) struct Witness {
    pub inst: Inst,
    /// The depth of the highest dominator at whose end its bytes are as they are at the branch.
    pub limit: u32,
    transfer: Transfer,
    join: Block,
    /// What it reads on each edge. `None` stands for what the hoisted load gives.
    inputs: SmallVec<[(Block, Option<Content>); 2]>,
}

impl Witness {
    /// A load like `offer` in `join`, whose value would be known on every edge if `offer` stood at
    /// the end of `block`.
    pub fn find<E: Editor>(
        host: &E,
        walker: &mut CachingWalker<E>,
        offer: &Offer,
        block: Block,
        join: Block,
    ) -> Option<Self> {
        (!offer.is_store && offer.trap.is_none()).then_some(())?;
        let (graph, flow) = (walker.graph(), walker.graph().flow());
        let certain = host.instructions(join).take(MAX_INSTRUCTIONS);
        let mut certain = certain.take_while(|&it| host.control(it) == Control::Continues);
        let (inst, access, transfer, span) = certain.find_map(|inst| {
            let access = graph.access(inst)?;
            let Action::Load(load) = host.action(inst) else { return None };
            (load.format == offer.transfer.format).then_some(())?;
            let span = walker.span_of(access, load.location).unmarked();
            (offer.span.offset_of(&span) == Some(0)).then_some((inst, access, load, span))
        })?;
        let clobber = walker.clobber_at(&span, graph.defining_access(access));
        (graph.phi(join) == Some(clobber) || graph.dominates_end(clobber, block)).then_some(())?;

        let (mut inputs, mut limit) = (SmallVec::new(), 0);
        for &from in flow.graph().predecessors(join) {
            flow.dominators().is_reachable(from).then_some(())?;
            let clobber = walker.clobber_at(&span, graph.reaching_def(Point::End(from)));
            if graph.dominates_end(clobber, block) {
                limit = limit.max(flow.dominators().depth(graph.block(clobber)));
                inputs.push((from, None));
            } else {
                let content = written(host, walker, &span, Point::End(from), clobber)?;
                (whole(content, &transfer).is_some() || host.can_convert(content, inst))
                    .then_some(())?;
                inputs.push((from, Some(content)));
            }
        }
        Some(Self { inst, limit, transfer, join, inputs })
    }

    /// Gives its users the value that it would read, now that `hoisted` stands above the branch.
    pub fn replace<E: Editor>(&self, rewriter: &mut Rewriter<E>, hoisted: Content) {
        let (inst, transfer) = (self.inst, &self.transfer);
        let is_known = |content| {
            whole(content, transfer).is_some() || rewriter.host.can_convert(content, inst)
        };
        let mut web = Web::default();
        let root = Input::Merge(web.merge_at(self.join));
        web.next_open();
        for &(from, content) in &self.inputs {
            let mut content = content.unwrap_or(hoisted);
            if let Content::Part { value, .. } = &mut content {
                *value = rewriter.replacements.current(*value);
            }
            if !is_known(content) {
                return;
            }
            web.connect(from, Input::Leaf(content));
        }
        if rewriter.replacements.current(transfer.value) != transfer.value
            || !web.settle(rewriter.host, inst)
        {
            return;
        }
        let make = |host: &mut E, content, position| {
            whole(content, transfer).unwrap_or_else(|| host.convert(content, inst, position))
        };
        rewriter.report.merges_added +=
            web.build(rewriter.host, inst, |host, it, from| make(host, it, Position::End(from)));
        let value = web.value(root, |it| make(rewriter.host, it, Position::Before(inst)));
        rewriter.replace(transfer.value, value);
    }
}
