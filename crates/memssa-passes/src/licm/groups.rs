//! Finds the groups of accesses that can leave a loop. A store is hoisted if its value is invariant
//! too, and otherwise the location is promoted to a register.
//!
//! Either needs to know all else in the loop that may alias it, so each is tested against all.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hashbrown::HashSet;
use memssa::flow::{BlockOrder, Cycle};
use memssa::{Action, Block, CachingWalker, Inst, Value, constant_offset};

use super::body::{Body, Group, Member, Step};
use super::promote::{Promotion, address_operands};
use super::{Goal, Limits, LoopEntry, depth, loop_entry, outermost_loop};
use crate::editor::{Editor, Execution};
use crate::function::Function;
use crate::motion::{EarliestPlacement, hoist_with_operands};
use crate::rewriter::Rewriter;

/// Each store is compared with all accesses of its loop. A function gets this many comparisons,
/// and `STEPS_PER_ACCESS` more, so that time stays linear.
const STEPS: usize = 1 << 18;
const STEPS_PER_ACCESS: usize = 32;
/// Splitting edges outdates a plan, and the next plan may ask for more splits.
const MAX_PLANS: usize = 3;

#[derive(Default)]
struct Edits {
    /// Stores and promotions, each with the preheader of its loop.
    hoists: Vec<(Inst, Block)>,
    promotions: Vec<(Promotion, Block)>,
    /// The preheaders and exit blocks that are missing, as predecessors and their successor.
    splits: Vec<(Vec<Block>, Block)>,
}

/// Tells whether an access left a loop.
pub(crate) fn promote<E: Editor>(rewriter: &mut Rewriter<E>, goal: Goal) -> bool {
    for attempt in 1..=MAX_PLANS {
        let (function, mut walker) = rewriter.analyse();
        let Edits { hoists, promotions, splits } = plan(&function, &mut walker, goal);
        let mut splits = splits.iter().filter(|_| attempt < MAX_PLANS);
        if splits.by_ref().filter_map(|(from, to)| rewriter.split_edges(from, *to)).count() > 0 {
            continue;
        }
        if hoists.is_empty() && promotions.is_empty() {
            break;
        }
        rewriter.forget();
        let mut is_changed = false;
        for (store, preheader) in hoists {
            is_changed |= hoist_with_operands(rewriter, store, preheader, Execution::Guaranteed);
        }
        promotions
            .into_iter()
            .for_each(|(promotion, preheader)| _ = promotion.apply(rewriter, preheader));
        is_changed |= rewriter.sweep();
        rewriter.rebuild();
        return is_changed;
    }
    false
}

fn plan<E: Editor>(function: &Function<E>, walker: &mut CachingWalker<E>, goal: Goal) -> Edits {
    let (flow, mut earliest) = (walker.graph().flow(), EarliestPlacement::default());
    let mut pending = BTreeMap::<Cycle, Vec<Inst>>::new();
    let (limits, mut steps) = (Limits::new(function, goal), STEPS);
    for &block in flow.dominators().preorder() {
        let Some(innermost) = flow.cycles().innermost(block) else { continue };
        for inst in function.accesses(block) {
            steps += STEPS_PER_ACCESS;
            let transfer = match function.action(inst) {
                Action::Load(load) if goal == Goal::Reload => load,
                Action::Store(store) if goal != Goal::Reload => store,
                _ => continue,
            };
            let least = earliest.of_value(function, transfer.location.pointer) + 1;
            // An interruption of an outer loop may be all of an inner one.
            let least = least.max(if goal == Goal::Licm { 0 } else { depth(flow, innermost) });
            if function.continues(inst)
                && let Some(cycle) = outermost_loop(flow, block, least.max(limits.of(innermost)))
                && function.gains_by_leaving(block, cycle)
            {
                pending.entry(cycle).or_default().push(inst);
            }
        }
    }
    if pending.is_empty() {
        return Edits::default();
    }

    let order = BlockOrder::new(flow);
    let must_execute = function.must_execute(&order);
    let (edits, taken, asked) = Default::default();
    let defs = flow.graph().blocks().flat_map(|block| function.defs(block));
    let discarded = HashSet::from_iter(defs.filter_map(|def| match function.action(def) {
        Action::Discard(start) => Some(constant_offset(function.host, start).0),
        _ => None,
    }));
    let mut planner =
        Planner { function: *function, walker, goal, earliest, discarded, edits, taken, asked };
    // Outer loops have higher numbers. A store that cannot leave one tries the next one in.
    while let Some((cycle, stores)) = pending.pop_last().filter(|_| steps > 0) {
        let body = Body::new(function, planner.walker, (&order, &must_execute), cycle);
        steps = steps.saturating_sub(body.size);
        let stores: HashSet<_> = stores.into_iter().collect();
        let mut tried = HashSet::new();
        for (block, store) in
            body.steps.iter().filter_map(|it| Some((it.block, it.member.as_ref()?)))
        {
            if !stores.contains(&store.inst) || !store.location.is_exact() || steps == 0 {
                continue;
            }
            if !planner.taken.contains(&store.inst)
                && tried.insert((store.location.address(), store.location.bytes()))
            {
                steps = steps.saturating_sub(body.steps.len());
                steps = steps.saturating_sub(planner.consider(&body, store).unwrap_or(0));
            }
            if !planner.taken.contains(&store.inst)
                && let Some(inner) = outermost_loop(flow, block, depth(flow, cycle) + 1)
            {
                pending.entry(inner).or_default().push(store.inst);
            }
        }
    }
    planner.edits
}

struct Planner<'a, 'w, E> {
    function: Function<'a, E>,
    walker: &'a mut CachingWalker<'w, E>,
    goal: Goal,
    earliest: EarliestPlacement,
    /// The objects that are discarded somewhere.
    discarded: HashSet<Value>,
    edits: Edits,
    /// The accesses that a planned edit moves or removes.
    taken: HashSet<Inst>,
    /// The loops and blocks for which a split has been asked.
    asked: HashSet<(Cycle, Block)>,
}

impl<E: Editor> Planner<'_, '_, E> {
    /// Plans to hoist or promote `store`, and tells how much work that makes.
    fn consider(&mut self, body: &Body, store: &Member) -> Option<usize> {
        let (function, flow) = (&{ self.function }, self.walker.graph().flow());
        let group = body.group(function, self.walker, store, self.goal)?;
        // A load or store that interrupts one group must stay where it is.
        let accesses = || group.steps.iter().map(|it| it.inst).filter(|&it| !function.is_call(it));
        let is_free = accesses().all(|it| !self.taken.contains(&it));
        (is_free && (self.goal == Goal::Licm || self.pays(body, &group))).then_some(())?;
        let above = depth(flow, body.cycle) - 1;
        let can_hoist = group.steps.len() == 1
            && self.goal == Goal::Licm
            && store.is_guaranteed
            && self.earliest.of_operands(function, store.inst) <= above
            && self.is_unread(body, store);

        let is_invariant = |member: &Member| {
            address_operands(function, member.inst, &member.transfer)
                .all(|operand| self.earliest.of_value(function, operand) <= above)
        };
        let promotion = match can_hoist {
            true => None,
            false => Some(Promotion::new(
                function,
                self.walker,
                (body, &group, self.goal),
                &self.discarded,
                is_invariant,
            )?),
        };
        self.taken.extend(accesses());

        let mut is_ready = true;
        for exit in body
            .exits
            .iter()
            .filter(|exit| promotion.as_ref().is_some_and(|it| it.stores_at(exit.block)))
        {
            if flow.graph().predecessors(exit.block).len() > exit.from.len() {
                self.ask_for_split(body, &exit.from, exit.block);
                is_ready = false;
            }
        }
        match (loop_entry(function, body.cycle), promotion) {
            (LoopEntry::Edges(outside), _) => self.ask_for_split(body, &outside, body.header),
            (LoopEntry::Preheader(block), None) => self.edits.hoists.push((store.inst, block)),
            (LoopEntry::Preheader(block), Some(promotion)) => {
                self.edits.promotions.extend(is_ready.then_some((promotion, block)));
            }
        }
        Some(body.size)
    }

    /// Whether nothing in the loop may read the bytes of `store`. Type tags do not count, since a read
    /// of another type may come before the store, and would come after it once it is hoisted.
    fn is_unread(&mut self, body: &Body, store: &Member) -> bool {
        let location = store.location.without_tag();
        let mut aliases = self.walker.aliases();
        !body.steps.iter().any(|it| aliases.may_read(it.inst, &location, Some(body.header)))
    }

    /// Whether the interruptions of `group` are likely to run less often than its members: either all
    /// are rare, or all but one are, and some iterations skip that one while none skips a member.
    fn pays(&self, body: &Body, group: &Group) -> bool {
        let (function, cycle) = (&self.function, body.cycle);
        let is_saved = |it: &Member| it.is_store == (self.goal == Goal::Sink);
        let mut saved = group
            .steps
            .iter()
            .filter(|it| it.member.as_ref().is_some_and(is_saved))
            .map(|it| it.block);
        let mut frequent = group.interruptions().filter(|it| !function.is_rare(it.block, cycle));
        let is_skipped = |block| {
            function.flow().cycles().innermost(block) == Some(cycle)
                && !function.always_runs(block, cycle)
        };
        let is_worth = match (frequent.next(), frequent.next()) {
            (None, _) => {
                group.interruptions().next().is_some()
                    && saved.any(|it| !function.is_rare(it, cycle))
            }
            (Some(only), None) => {
                function.is_call(only.inst)
                    && is_skipped(only.block)
                    && saved.any(|it| function.always_runs(it, cycle))
            }
            _ => false,
        };
        let interrupts = |inst| group.interruptions().any(|it| it.inst == inst);
        let is_crossed = |it: &Step| {
            function.is_call(it.inst) && !interrupts(it.inst) && !function.is_rare(it.block, cycle)
        };
        is_worth && !(function.effort.weighs_live_ranges && body.steps.iter().any(is_crossed))
    }

    fn ask_for_split(&mut self, body: &Body, from: &[Block], to: Block) {
        if self.asked.insert((body.cycle, to)) {
            self.edits.splits.push((from.to_vec(), to));
        }
    }
}
