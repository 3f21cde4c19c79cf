//! Replaces loads whose value is known, and numbers computations so that equal addresses show.
//!
//! One round goes through the blocks in order, and replaces as it goes: an address is decoded only
//! when its load is reached, so one round replaces a whole chain of dependent loads.

mod anticipated;
mod available;
mod numbering;
mod search;

use alloc::vec::Vec;

use memssa::flow::BlockOrder;
use memssa::{Access, Action, Block, Inst, Kind, Location, Origin, Site, Size, Transfer, Value};

use self::anticipated::{Anticipated, MAX_CANDIDATES};
use self::available::{AvailableValues, Clobber};
use self::numbering::Numbering;
use self::search::{Load, Plan, Search};
use crate::editor::{Content, Editor, Execution, Position, Reason};
use crate::motion::hoist_with_operands;
use crate::phis::Input;
use crate::rewriter::Rewriter;

/// Only what depends on a later block needs another round, so real code stays far below this.
const MAX_ROUNDS: usize = 16;

/// What one function can leave to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    order: BlockOrder,
    available: AvailableValues,
    numbering: Numbering,
    plan: Plan,
    insts: Vec<Inst>,
    /// The loads whose search failed on a back edge, where later loads may yet help.
    postponed: Vec<(Access, Value)>,
}

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>, buffers: &mut Buffers) {
    let Buffers { order, available, numbering, plan, insts, postponed } = buffers;
    order.rebuild(rewriter.graph().flow());
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        available.reset(order.blocks().len());
        available.is_complete = true;
        numbering.reset(&rewriter.analyse().0, order);
        let mut round = Round { rewriter, order, available, numbering, plan, postponed };
        let may_find_more = round.run(insts);
        rewriter.sweep();
        if rewriter.fold_branches(order.blocks()) {
            order.rebuild(rewriter.graph().flow());
        } else if !may_find_more {
            break;
        }
    }
}

struct Round<'r, 'a, E> {
    rewriter: &'r mut Rewriter<'a, E>,
    order: &'r BlockOrder,
    available: &'r mut AvailableValues,
    numbering: &'r mut Numbering,
    plan: &'r mut Plan,
    postponed: &'r mut Vec<(Access, Value)>,
}

impl<E: Editor> Round<'_, '_, E> {
    /// Tells whether a replacement came too late for something that it might have helped.
    fn run(&mut self, insts: &mut Vec<Inst>) -> bool {
        let mut is_late = false;
        let phis = self.rewriter.report.merges_added;
        self.rewriter.has_forgotten = false;
        for &block in self.order.blocks() {
            self.numbering.phis(self.rewriter, self.order.position(block));
            insts.clear();
            let function = self.rewriter.function();
            match self.numbering.is_empty() {
                true => insts.extend(function.accesses(block)),
                false => insts.extend(function.instructions(block)),
            }
            for &inst in &*insts {
                is_late |= self.visit(inst, block);
                is_late |= self.drop_stale_sources();
            }
        }
        for position in 0..self.postponed.len() {
            let (access, value) = self.postponed[position];
            is_late |= self.retry(access, value);
            self.drop_stale_sources();
        }
        self.postponed.clear();
        // Two new phis may be equal.
        self.rewriter.effort.rounds > 1
            && (is_late
                || self.rewriter.report.merges_added > phis + 1
                || self.has_stale_addresses())
    }

    /// Whether an address has been decomposed in terms of a value that this round has replaced.
    fn has_stale_addresses(&mut self) -> bool {
        let replaced = core::mem::take(&mut self.rewriter.replaced);
        let mut walker = self.rewriter.walker();
        replaced.iter().any(|&value| walker.aliases().has_decomposed(value))
    }

    /// Empties the available values if the walker has started afresh, which outdates their
    /// locations. Tells whether it has.
    #[inline]
    fn drop_stale_sources(&mut self) -> bool {
        let is_stale = core::mem::take(&mut self.rewriter.has_forgotten);
        if is_stale {
            self.available.reset(0);
            self.available.is_complete = false;
        }
        is_stale
    }

    /// Tells whether `inst` is a fill or copy whose length has only now become a constant.
    #[inline]
    fn visit(&mut self, inst: Inst, block: Block) -> bool {
        let rewriter = &mut *self.rewriter;
        match (rewriter.function().action(inst), rewriter.graph().access(inst)) {
            (Action::Load(Transfer { value, .. }) | Action::Compute { result: value, .. }, _)
                if rewriter.function().is_removable(inst, value) =>
            {
                rewriter.mark_dead(inst);
            }
            (Action::Compute { operation, result }, _) => {
                self.numbering.computation(rewriter, inst, block, operation, result);
            }
            (Action::Load(transfer), Some(access)) => self.load(inst, access, transfer),
            (Action::Store(transfer), Some(access)) => {
                let mut walker = rewriter.walker();
                let location = walker.aliases().decompose(transfer.location);
                if location.is_exact() {
                    let group = self.available.file(&location, transfer.format).group;
                    self.available.add(
                        walker.graph(),
                        self.order,
                        group,
                        (access, transfer.value, Clobber::Irrelevant),
                    );
                }
            }
            (Action::Fill { to, .. } | Action::Copy { to, .. }, _) => {
                self.available.add_bulk(&rewriter.walker().aliases().decompose(to));
                let length = rewriter.function().length(inst).filter(|_| to.size == Size::Onward);
                return length.is_some_and(|it| {
                    rewriter.function().site(it) == Site::Outside && !rewriter.replaced.is_empty()
                });
            }
            (Action::Discard(start), _) => {
                self.available.add_bulk(
                    &rewriter.walker().aliases().decompose(Location::new(start, Size::Anywhere)),
                );
            }
            _ => {}
        }
        false
    }

    #[inline]
    fn load(&mut self, inst: Inst, access: Access, transfer: Transfer) {
        let mut walker = self.rewriter.walker();
        let location = walker.aliases().decompose(transfer.location);
        if !location.is_exact() {
            return;
        }
        let filed = self.available.file(&location, transfer.format);
        // Most loads that stay are the first to their bytes, and need no query of the walker.
        let may_be_known = self.available.covering(&location, Some(filed)).next().is_some()
            || self.available.has_bulk(&location)
            || walker.aliases().fixed_object(&location).is_some()
            || walker.aliases().depends_on_phi(&location);
        let mut clobber = Clobber::Unasked;
        if may_be_known {
            let is_replaced = self.replace(&mut Load { inst, access, transfer, location, filed });
            clobber = self
                .plan
                .clobber
                .filter(|_| !is_replaced)
                .map_or(Clobber::Irrelevant, Clobber::Known);
            if self.plan.failed_on_back_edge {
                self.postponed.push((access, transfer.value));
            }
            if is_replaced && !self.plan.anticipated.is_empty() {
                self.retry_anticipated(filed.group, self.plan.anticipated[0].clobber);
            }
        }
        self.available.add(
            self.rewriter.graph(),
            self.order,
            filed.group,
            (access, transfer.value, clobber),
        );
    }

    /// A hoisted load may serve the others that were passed on the way to the last.
    fn retry_anticipated(&mut self, group: u32, clobber: Access) {
        let count = self.available.of(group).len();
        for position in count.saturating_sub(MAX_CANDIDATES)..count {
            let source = self.available.of(group)[position];
            if [Clobber::Known(clobber), Clobber::Unasked].contains(&source.clobber)
                && !self.rewriter.has_forgotten
            {
                self.retry(source.access, source.value);
            }
        }
    }

    /// Searches again for a load that has been neither replaced nor hoisted.
    fn retry(&mut self, access: Access, value: Value) -> bool {
        let (function, mut walker) = self.rewriter.analyse();
        let graph = walker.graph();
        let Kind::Use(inst) = graph.kind(access) else { return false };
        if function.current(value) != value
            || function.site(value).block() != Some(graph.block(access))
        {
            return false;
        }
        let Action::Load(transfer) = function.action(inst) else { return false };
        let location = walker.aliases().decompose(transfer.location);
        location.is_exact() && {
            let filed = self.available.file(&location, transfer.format);
            self.replace(&mut Load { inst, access, transfer, location, filed })
        }
    }

    /// Replaces a load if its value is known, and tells whether it did.
    fn replace(&mut self, load: &mut Load) -> bool {
        let (function, walker) = self.rewriter.analyse();
        let Load { inst, transfer, filed, .. } = *load;
        let (order, available, plan) = (self.order, &*self.available, &mut *self.plan);
        let found = Search { function, walker, order, available, plan, load }.run();
        let (rewriter, plan) = (&mut *self.rewriter, &mut *self.plan);
        let Some(root) = found.filter(|_| plan.phis.simplify(&rewriter.function())) else {
            return false;
        };
        if rewriter.effort.weighs_live_ranges && !is_profitable(rewriter, plan, root, load) {
            return false;
        }
        if !hoist_anticipated(rewriter, &plan.anticipated, inst) {
            return false;
        }
        plan.to_split.iter().for_each(|&loaded| rewriter.split_load(loaded));
        let at_end = |rewriter: &mut Rewriter<E>, it, from| {
            rewriter.convert(it, (inst, &transfer), Position::End(from))
        };
        if !plan.reused.iter().all(|&result| rewriter.drop_poison_flags(result))
            || !plan.phis.build(rewriter, transfer.value, at_end)
        {
            return false;
        }
        for (number, block, phi) in plan.phis.built().filter(|it| it.0 > 0 || !plan.is_past_store) {
            self.available.add_phi(filed.group, block, plan.locations[number], phi);
        }
        let value = plan
            .phis
            .value(root, |it| rewriter.convert(it, (inst, &transfer), Position::Before(inst)));
        rewriter.replace(transfer.value, value);
        true
    }
}

/// Whether the value that `plan` finds at `root` is likely to be cheaper than `load`.
fn is_profitable<E: Editor>(
    rewriter: &mut Rewriter<E>,
    plan: &Plan,
    root: Input<Content>,
    load: &Load,
) -> bool {
    let (function, mut walker) = rewriter.analyse();
    let is_cheap = match plan.phis.resolve(root) {
        // A phi takes a register along all its paths, and often a move on each.
        Input::Phi(_) => false,
        Input::Leaf(Content::Part { value, .. }) if function.site(value) != Site::Outside => {
            plan.source.is_some_and(|source| function.is_short_range(source, load.access))
        }
        // A constant needs no register.
        Input::Leaf(_) => true,
    };
    // The slot of a scalar variable is no better than a spill, and its stores go with its loads.
    let (aliases, bytes) = (walker.aliases(), load.location.bytes());
    let is_whole_slot = aliases.object(&load.location).is_some_and(|(_, object)| {
        object.origin == Origin::Stack && object.size == Some(bytes.end.abs_diff(bytes.start))
    });
    is_cheap || is_whole_slot && aliases.is_private(&load.location)
}

/// Puts the earlier loads that `load` is to share where its plan needs them, if the host agrees.
#[inline]
fn hoist_anticipated<E: Editor>(
    rewriter: &mut Rewriter<E>,
    anticipated: &[Anticipated],
    load: Inst,
) -> bool {
    rewriter.defers_moves = true;
    let are_hoisted = anticipated.iter().all(|earlier| {
        rewriter.weaken(earlier.inst, Reason::SharesAddress(load))
            && rewriter.weaken(earlier.inst, Reason::Merges(load))
            && (rewriter.is_available(earlier.value, earlier.top)
                || hoist_with_operands(rewriter, earlier.inst, earlier.top, Execution::Speculative))
    });
    rewriter.defers_moves = false;
    are_hoisted
}
