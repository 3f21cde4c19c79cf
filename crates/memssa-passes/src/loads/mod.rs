//! Replaces loads whose value is known, and numbers computations so that equal addresses show.
//!
//! One round goes through the blocks in order, and replaces as it goes: an address is decoded only
//! when its load is reached, so a chain of dependent loads falls in one round.

mod numbering;
mod search;
mod sources;
mod twins;

use alloc::vec::Vec;

use memssa::{Access, Block, Inst, Value};

use self::numbering::{Numbering, number_merge};
use self::search::{Load, Plan, Search};
use self::sources::Sources;
use crate::content::whole;
use crate::editor::{Action, Content, Editor, Position, Transfer};
use crate::order::Order;
use crate::rewriter::Rewriter;

/// Only what depends on a later block needs another round, so real code stays far below this.
const MAX_ROUNDS: usize = 16;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    let order = Order::new(rewriter.ssa.graph().flow());
    let (sources, numbering, plan, postponed) = Default::default();
    let mut round = Round { rewriter, order, sources, numbering, plan, postponed };
    for _ in 0..MAX_ROUNDS.min(round.rewriter.host.effort().rounds) {
        let may_find_more = round.run();
        round.rewriter.sweep();
        if round.rewriter.prune(round.order.blocks()) {
            round.order = Order::new(round.rewriter.ssa.graph().flow());
        } else if !may_find_more {
            break;
        }
        round.sources.clear();
        round.numbering.clear();
    }
}

struct Round<'r, 'a, E> {
    rewriter: &'r mut Rewriter<'a, E>,
    order: Order,
    sources: Sources,
    numbering: Numbering,
    plan: Plan,
    /// The loads whose search failed on a back edge, where later loads may yet help.
    postponed: Vec<(Inst, Access, Value)>,
}

impl<E: Editor> Round<'_, '_, E> {
    /// Tells whether a replacement came too late for something that it might have helped.
    fn run(&mut self) -> bool {
        let (mut insts, mut is_late) = (Vec::new(), false);
        let merges = self.rewriter.report.merges_added;
        self.rewriter.has_forgotten = false;
        for position in 0..self.order.blocks().len() {
            let block = self.order.blocks()[position];
            self.numbering.merges(self.rewriter, block);
            insts.clear();
            insts.extend(self.rewriter.host.instructions(block));
            for &inst in &insts {
                self.visit(inst, block);
                is_late |= self.drop_stale_sources();
            }
        }
        for (inst, access, value) in core::mem::take(&mut self.postponed) {
            // The host may give a load another result once it is replaced, so ask about the old one.
            if self.rewriter.replacements.current(value) == value
                && let Action::Load(transfer) = self.rewriter.host.action(inst)
            {
                is_late |= self.load(inst, access, transfer).1;
                self.drop_stale_sources();
            }
        }
        // Two new merges may be equal.
        is_late
            || self.rewriter.report.merges_added > merges + 1
            || self.rewriter.has_stale_addresses()
    }

    /// Spans die with the walker's tables. Tells whether they have.
    #[inline]
    fn drop_stale_sources(&mut self) -> bool {
        let is_stale = core::mem::take(&mut self.rewriter.has_forgotten);
        if is_stale {
            self.sources.clear();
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
            (Action::Load(transfer), Some(access)) => {
                let (load, is_replaced) = self.load(inst, access, transfer);
                if !is_replaced
                    && let Some(value) =
                        twins::share(self.rewriter, &self.order, &mut self.sources, &load)
                {
                    self.rewriter.replace(transfer.value, value);
                }
                if self.plan.failed_on_back_edge {
                    self.postponed.push((inst, access, transfer.value));
                }
                self.sources.add(
                    self.rewriter.ssa.graph(),
                    &self.order,
                    access,
                    &load.span,
                    transfer,
                );
            }
            (Action::Store(transfer), Some(access)) => {
                let mut walker = rewriter.walker();
                let span = walker.span(transfer.location);
                self.sources.add(walker.graph(), &self.order, access, &span, transfer);
            }
            (Action::Fill(to) | Action::Copy { to, .. }, _) => {
                self.sources.add_bulk(&rewriter.walker().span(to));
            }
            _ => {}
        }
    }

    /// Replaces a load if its value is known. Gives it decoded, and tells whether it did.
    fn load(&mut self, inst: Inst, access: Access, transfer: Transfer) -> (Load, bool) {
        let Rewriter { host, ssa, replacements, .. } = &mut *self.rewriter;
        let (host, mut walker) = (&**host, ssa.walker(&**host));
        let span = walker.span_of(access, transfer.location);
        let clobber = walker.clobber_from(access, walker.graph().defining_access(access));
        let load = Load { inst, access, transfer, span, clobber };
        let (order, sources, plan) = (&self.order, &self.sources, &mut self.plan);
        let found = Search { host, walker, replacements, order, sources, plan, load }.run();
        let Some(root) = found.filter(|_| self.plan.web.settle(host, inst)) else {
            return (load, false);
        };

        let rewriter = &mut *self.rewriter;
        self.plan.parts.iter().for_each(|&(value, offset)| rewriter.reload(value, offset, inst));
        let replacements = &rewriter.replacements;
        let make = |host: &mut E, mut content: Content, position| {
            if let Content::Part { value, .. } = &mut content {
                *value = replacements.current(*value);
            }
            whole(content, &transfer).unwrap_or_else(|| host.convert(content, inst, position))
        };
        let web = &mut self.plan.web;
        rewriter.report.merges_added +=
            web.build(rewriter.host, inst, |host, it, from| make(host, it, Position::End(from)));
        let value = web.value(root, |it| make(rewriter.host, it, Position::Before(inst)));
        // Otherwise the next round sees to it.
        if rewriter.host.effort().rounds == 1 {
            web.built().for_each(|(block, merge)| number_merge(rewriter, block, merge));
        }
        rewriter.replace(transfer.value, value);
        for &result in &self.plan.reused {
            rewriter.share_result(rewriter.replacements.current(result));
        }
        (load, true)
    }
}
