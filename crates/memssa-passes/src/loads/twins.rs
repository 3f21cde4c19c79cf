//! One load for two on different paths, where it is known not to trap.
//!
//! ```text
//!         store @p                store @p
//!         store @q                store @q
//!         /   |   \       =>      %x = load @p     ; the store showed that @p is there
//!  load @p   ...  load @p         /   |   \
//! ```

use memssa::{Access, Block, Inst, Point, Value};

use super::search::Load;
use super::sources::Sources;
use crate::editor::{Action, Editor};
use crate::order::Order;
use crate::rewriter::Rewriter;

/// A load rises this many dominators at most, since its value then holds a register.
const MAX_RISE: u32 = 8;

/// The last load of some bytes that had to stay.
#[derive(Clone, Copy)]
pub(super) struct Kept {
    inst: Inst,
    block: Block,
    value: Value,
    clobber: Access,
}

/// The value of `load`, whose search has failed, if it can share a load with the last such one.
pub(super) fn share<E: Editor>(
    rewriter: &mut Rewriter<E>,
    order: &Order,
    sources: &mut Sources,
    load: &Load,
) -> Option<Value> {
    let guard = rewriter.host.revoked_by(load.inst).filter(|_| load.span.is_exact())?;
    let mut walker = rewriter.ssa.walker(rewriter.host);
    let (graph, pile) = (walker.graph(), sources.pile(&load.span, load.transfer.format));
    let (dominators, cycles) = (graph.flow().dominators(), graph.flow().cycles());
    let (block, value) = (graph.block(load.access), load.transfer.value);
    let ours = Kept { inst: load.inst, block, value, clobber: load.clobber };
    let twin = pile.kept.replace(ours).filter(|twin| twin.clobber == ours.clobber)?;
    let top = dominators.common(twin.block, block).filter(|&top| top != block)?;
    let is_near = |below| {
        dominators.depth(below) - dominators.depth(top) <= MAX_RISE
            && cycles.innermost(top).is_none_or(|cycle| cycles.contains(cycle, below))
    };
    (is_near(block) && is_near(twin.block)).then_some(())?;

    if top == twin.block {
        pile.kept = Some(twin);
        return Some(twin.value);
    }
    // The new load goes before the branch, which must be neither its clobber nor its witness.
    let branch = rewriter.host.instructions(top).last()?;
    graph.access(branch).is_none().then_some(())?;
    let (witness, _) = pile.nearest(graph, order, (Point::End(top), top), &load.span)?;
    let revoker =
        walker.clobber_at(&load.span.in_spaces(guard), graph.reaching_def(Point::End(top)));
    graph.dominates(revoker, witness).then_some(())?;

    let witness = graph.kind(witness).inst()?;
    let inst = rewriter.host.repeat_load([twin.inst, load.inst], witness, top)?;
    let Action::Load(shared) = rewriter.host.action(inst) else { return None };
    rewriter.add_load(inst, top);
    rewriter.replace(twin.value, shared.value);
    pile.kept = Some(Kept { inst, block: top, value: shared.value, ..twin });
    Some(shared.value)
}
