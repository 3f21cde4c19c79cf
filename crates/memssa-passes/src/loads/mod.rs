//! Replaces loads whose value is known, and numbers computations so that equal addresses show.
//!
//! One round goes through the blocks in order, and replaces as it goes: an address is decoded only
//! when its load is reached, so a chain of dependent loads falls in one round.

mod numbering;
mod search;
mod sources;
mod twins;

use alloc::vec::Vec;

use memssa::{Access, Block, Inst, Kind, Location, Size, Value};

use self::numbering::Numbering;
use self::search::{Load, Plan, Search};
pub(crate) use self::sources::reset;
use self::sources::{Clobber, Sources};
use self::twins::MAX_TWINS;
use crate::content::whole;
use crate::editor::{Action, Content, Editor, Motion, Position, Transfer};
use crate::motion::raise;
use crate::order::Order;
use crate::rewriter::Rewriter;

/// Only what depends on a later block needs another round, so real code stays far below this.
const MAX_ROUNDS: usize = 16;

/// What one function can leave to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    order: Order,
    sources: Sources,
    numbering: Numbering,
    plan: Plan,
    insts: Vec<Inst>,
    /// The loads whose search failed on a back edge, where later loads may yet help.
    postponed: Vec<(Access, Value)>,
}

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    let mut buffers = rewriter.loads.take().unwrap_or_default();
    let Buffers { order, sources, numbering, plan, insts, postponed } = &mut *buffers;
    order.rebuild(rewriter.ssa.graph().flow());
    for _ in 0..MAX_ROUNDS.min(rewriter.host.effort().rounds) {
        sources.reset(order.blocks().len());
        sources.is_complete = true;
        numbering.clear();
        let mut round = Round { rewriter, order, sources, numbering, plan, postponed };
        let may_find_more = round.run(insts);
        rewriter.sweep();
        if rewriter.prune(order.blocks()) {
            order.rebuild(rewriter.ssa.graph().flow());
        } else if !may_find_more {
            break;
        }
    }
    *rewriter.loads = Some(buffers);
}

struct Round<'r, 'a, E> {
    rewriter: &'r mut Rewriter<'a, E>,
    order: &'r Order,
    sources: &'r mut Sources,
    numbering: &'r mut Numbering,
    plan: &'r mut Plan,
    postponed: &'r mut Vec<(Access, Value)>,
}

impl<E: Editor> Round<'_, '_, E> {
    /// Tells whether a replacement came too late for something that it might have helped.
    fn run(&mut self, insts: &mut Vec<Inst>) -> bool {
        let mut is_late = false;
        let merges = self.rewriter.report.merges_added;
        self.rewriter.has_forgotten = false;
        for &block in self.order.blocks() {
            self.numbering.merges(self.rewriter, block);
            insts.clear();
            insts.extend(self.rewriter.host.instructions(block));
            for &inst in &*insts {
                self.visit(inst, block);
                is_late |= self.drop_stale_sources();
            }
        }
        for position in 0..self.postponed.len() {
            let (access, value) = self.postponed[position];
            is_late |= self.retry(access, value);
            self.drop_stale_sources();
        }
        self.postponed.clear();
        // Two new merges may be equal.
        self.rewriter.host.effort().rounds > 1
            && (is_late
                || self.rewriter.report.merges_added > merges + 1
                || self.rewriter.has_stale_addresses())
    }

    /// Spans die with the walker's tables. Tells whether they have.
    #[inline]
    fn drop_stale_sources(&mut self) -> bool {
        let is_stale = core::mem::take(&mut self.rewriter.has_forgotten);
        if is_stale {
            self.sources.reset(0);
            self.sources.is_complete = false;
        }
        is_stale
    }

    #[inline]
    fn visit(&mut self, inst: Inst, block: Block) {
        let rewriter = &mut *self.rewriter;
        match (rewriter.host.action(inst), rewriter.ssa.graph().access(inst)) {
            (Action::Load(Transfer { value, .. }) | Action::Compute { result: value, .. }, _)
                if rewriter.host.is_unused(value) =>
            {
                rewriter.doom(inst);
            }
            (Action::Compute { operation, result }, _) => {
                self.numbering.computation(rewriter, inst, block, operation, result);
            }
            (Action::Load(transfer), Some(access)) => self.load(inst, access, transfer),
            (Action::Store(transfer), Some(access)) => {
                let mut walker = rewriter.walker();
                let span = walker.span(transfer.location);
                if span.is_exact() {
                    let pile = self.sources.file(&span, transfer.format).pile;
                    self.sources.add(
                        walker.graph(),
                        self.order,
                        pile,
                        (access, transfer.value, Clobber::Irrelevant),
                    );
                }
            }
            (Action::Fill(to) | Action::Copy { to, .. }, _) => {
                self.sources.add_bulk(&rewriter.walker().span(to));
            }
            (Action::Discard(start), _) => {
                self.sources
                    .add_bulk(&rewriter.walker().span(Location::new(start, Size::Anywhere)));
            }
            _ => {}
        }
    }

    #[inline]
    fn load(&mut self, inst: Inst, access: Access, transfer: Transfer) {
        let mut walker = self.rewriter.ssa.walker(self.rewriter.host);
        let span = walker.span(transfer.location);
        if !span.is_exact() {
            return;
        }
        let filed = self.sources.file(&span, transfer.format);
        // Most loads that stay are the first to their bytes, and need no question to the walker.
        let has_hope = self.sources.covering(&span, Some(filed)).next().is_some()
            || self.sources.has_bulk(&span)
            || walker.fixed_object(&span).is_some()
            || walker.rests_on_merge(&span);
        let mut clobber = Clobber::Unasked;
        if has_hope {
            let is_replaced = self.replace(&mut Load { inst, access, transfer, span, filed });
            clobber = self
                .plan
                .clobber
                .filter(|_| !is_replaced)
                .map_or(Clobber::Irrelevant, Clobber::Known);
            if self.plan.failed_on_back_edge {
                self.postponed.push((access, transfer.value));
            }
            if is_replaced && !self.plan.twins.is_empty() {
                self.retry_twins(filed.pile, self.plan.twins[0].clobber);
            }
        }
        self.sources.add(
            self.rewriter.ssa.graph(),
            self.order,
            filed.pile,
            (access, transfer.value, clobber),
        );
    }

    /// A raised load may serve the others that were passed on the way to the last.
    fn retry_twins(&mut self, pile: u32, clobber: Access) {
        let count = self.sources.of(pile).len();
        for position in count.saturating_sub(MAX_TWINS)..count {
            let source = self.sources.of(pile)[position];
            if [Clobber::Known(clobber), Clobber::Unasked].contains(&source.clobber)
                && !self.rewriter.has_forgotten
            {
                self.retry(source.access, source.value);
            }
        }
    }

    /// Searches again for a load that has been neither replaced nor raised.
    fn retry(&mut self, access: Access, value: Value) -> bool {
        let Rewriter { host, ssa, replacements, .. } = &mut *self.rewriter;
        let mut walker = ssa.walker(&**host);
        let graph = walker.graph();
        let Kind::Use(inst) = graph.kind(access) else { return false };
        if replacements.current(value) != value
            || host.site(value).block() != Some(graph.block(access))
        {
            return false;
        }
        let Action::Load(transfer) = host.action(inst) else { return false };
        let span = walker.span(transfer.location);
        span.is_exact() && {
            let filed = self.sources.file(&span, transfer.format);
            self.replace(&mut Load { inst, access, transfer, span, filed })
        }
    }

    /// Replaces a load if its value is known, and tells whether it did.
    fn replace(&mut self, load: &mut Load) -> bool {
        let Rewriter { host, ssa, replacements, .. } = &mut *self.rewriter;
        let (host, walker, Load { inst, transfer, filed, .. }) =
            (&**host, ssa.walker(&**host), *load);
        let (order, sources, plan) = (self.order, &*self.sources, &mut *self.plan);
        let found = Search { host, walker, replacements, order, sources, plan, load }.run();
        let Some(root) = found.filter(|_| self.plan.web.settle(host, inst)) else { return false };
        if !self.plan.twins.is_empty() && !self.raise_twins(inst) {
            return false;
        }

        let (rewriter, plan) = (&mut *self.rewriter, &mut *self.plan);
        plan.parts.iter().for_each(|&(value, offset)| rewriter.reload(value, offset, inst));
        let replacements = &rewriter.replacements;
        let make = |host: &mut E, mut content: Content, position| {
            if let Content::Part { value, .. } = &mut content
                && !plan.parts.is_empty()
            {
                *value = replacements.current(*value);
            }
            whole(content, &transfer).unwrap_or_else(|| host.convert(content, inst, position))
        };
        if !plan.spans.is_empty() {
            let at_end = |host: &mut E, content, from| make(host, content, Position::End(from));
            rewriter.report.merges_added += plan.web.build(rewriter.host, inst, at_end);
            let built = plan.web.built().filter(|it| it.0 > 0 || !plan.is_past_store);
            for (number, block, merge) in built {
                self.sources.add_merge(filed.pile, block, plan.spans[number], merge);
            }
        }
        let value = plan.web.value(root, |it| make(rewriter.host, it, Position::Before(inst)));
        rewriter.replace(transfer.value, value);
        plan.reused.iter().for_each(|&result| rewriter.share_result(result));
        true
    }

    /// Puts the twins of `load` where its plan needs them, if the host agrees.
    fn raise_twins(&mut self, load: Inst) -> bool {
        let rewriter = &mut *self.rewriter;
        rewriter.defers_moves = true;
        let are_raised = self.plan.twins.iter().all(|twin| {
            let dominators = rewriter.ssa.graph().flow().dominators();
            let home = rewriter.host.site(twin.value).block();
            let is_there = home.is_none_or(|home| dominators.dominates(home, twin.top));
            let is_raised = rewriter.host.share_address(twin.inst, load)
                && (is_there || raise(rewriter, twin.inst, twin.top, Motion::Speculative));
            if is_raised {
                rewriter.host.share_access(twin.inst, load);
            }
            is_raised
        });
        rewriter.defers_moves = false;
        are_raised
    }
}
