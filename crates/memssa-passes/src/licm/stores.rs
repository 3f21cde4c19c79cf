//! Finds the stores that can leave a loop. One is hoisted if its value is invariant too, and
//! otherwise its location is promoted to a register.
//!
//! Either is sound only if no other access in the loop may alias it, so each is tested against all.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hashbrown::HashSet;
use memssa::flow::{BlockOrder, Cycle};
use memssa::{Action, Block, CachingWalker, Inst};

use super::body::{Body, Member};
use super::promote::{Promotion, address_operands};
use super::{Limits, LoopEntry, depth, loop_entry, outermost_loop};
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
    /// Stores, each with the preheader that it goes to.
    hoists: Vec<(Inst, Block)>,
    promotions: Vec<Promotion>,
    /// The preheaders and exit blocks that are missing, as predecessors and their successor.
    splits: Vec<(Vec<Block>, Block)>,
}

/// Tells whether a store left a loop.
pub(super) fn run<E: Editor>(rewriter: &mut Rewriter<E>) -> bool {
    for attempt in 1..=MAX_PLANS {
        let (function, mut walker) = rewriter.analyse();
        let Edits { hoists, promotions, splits } = plan(&function, &mut walker);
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
        promotions.into_iter().for_each(|promotion| promotion.apply(rewriter));
        return rewriter.sweep() || is_changed;
    }
    false
}

fn plan<E: Editor>(function: &Function<E>, walker: &mut CachingWalker<E>) -> Edits {
    let graph = walker.graph();
    let (flow, mut earliest) = (graph.flow(), EarliestPlacement::default());
    let mut pending = BTreeMap::<Cycle, Vec<Inst>>::new();
    let (limits, mut steps) = (Limits::new(function, flow), STEPS);
    for &block in flow.dominators().preorder() {
        let Some(innermost) = flow.cycles().innermost(block) else { continue };
        for inst in graph.accesses(block).filter_map(|access| graph.kind(access).inst()) {
            steps += STEPS_PER_ACCESS;
            if function.continues(inst)
                && let Action::Store(store) = function.action(inst)
                && let least = earliest.of_value(function, store.location.pointer) + 1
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
    let mut planner = Planner { function: *function, walker, earliest, edits, taken, asked };
    // Outer loops have higher numbers. A store that cannot leave one tries the next one in.
    while let Some((cycle, stores)) = pending.pop_last().filter(|_| steps > 0) {
        let body = Body::new(function, planner.walker, (&order, &must_execute), cycle);
        steps = steps.saturating_sub(body.size);
        let stores: HashSet<_> = stores.into_iter().collect();
        let mut tried = HashSet::new();
        for store in body.accesses.iter().filter_map(|it| it.1.as_ref()) {
            if !stores.contains(&store.inst) || !store.location.is_exact() || steps == 0 {
                continue;
            }
            if !planner.taken.contains(&store.inst)
                && tried.insert((store.location.address(), store.location.bytes()))
            {
                steps = steps.saturating_sub(body.accesses.len());
                steps = steps.saturating_sub(planner.consider(&body, store).unwrap_or(0));
            }
            if !planner.taken.contains(&store.inst)
                && let Some(inner) = outermost_loop(flow, store.block, depth(flow, cycle) + 1)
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
    earliest: EarliestPlacement,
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
        let members = body.group(self.walker, store)?;
        members.iter().all(|member| !self.taken.contains(&member.inst)).then_some(())?;
        let above = depth(flow, body.cycle) - 1;
        let can_hoist = members.len() == 1
            && store.is_guaranteed
            && self.earliest.of_operands(function, store.inst) <= above
            && self.is_unread(body, store);

        let is_invariant = |member: &Member| {
            address_operands(function, member.inst, &member.transfer)
                .all(|operand| self.earliest.of_value(function, operand) <= above)
        };
        let promotion = match can_hoist {
            true => None,
            false => Some(Promotion::new(function, self.walker, body, &members, is_invariant)?),
        };
        self.taken.extend(members.iter().map(|member| member.inst));

        let mut is_ready = true;
        for exit in body.exits.iter().filter(|_| !can_hoist) {
            if flow.graph().predecessors(exit.block).len() > exit.from.len() {
                self.ask_for_split(body, &exit.from, exit.block);
                is_ready = false;
            }
        }
        match (loop_entry(function, body.cycle), promotion) {
            (LoopEntry::Edges(outside), _) => self.ask_for_split(body, &outside, body.header),
            (LoopEntry::Preheader(block), None) => self.edits.hoists.push((store.inst, block)),
            (LoopEntry::Preheader(block), Some(promotion)) => {
                self.edits.promotions.extend(is_ready.then(|| promotion.before(block)));
            }
        }
        Some(body.size)
    }

    /// Whether nothing in the loop may read the bytes of `store`. Type tags do not count, since a read
    /// of another type may come before the store, and would come after it once it is hoisted.
    fn is_unread(&mut self, body: &Body, store: &Member) -> bool {
        let location = store.location.without_tag();
        !body
            .accesses
            .iter()
            .any(|&(it, _)| self.walker.aliases().may_read(it, &location, Some(body.header)))
    }

    fn ask_for_split(&mut self, body: &Body, from: &[Block], to: Block) {
        if self.asked.insert((body.cycle, to)) {
            self.edits.splits.push((from.to_vec(), to));
        }
    }
}
