//! Loop-invariant code motion for loads, read-only calls and stores.
//!
//! A read is invariant if its operands and its clobber lie above the loop. It is hoisted if it must
//! execute once the loop is entered, or if it is safe to speculate:
//!
//! ```text
//! loop:  br %p != null, body, exit
//! body:  load %p       ; invariant, but it would trap in the preheader
//! ```
//!
//! A read goes straight to the outermost loop that it can leave, so deep nests cost no more than
//! flat ones. Only natural loops count, since other cycles have no preheader.

mod body;
mod groups;
mod promote;

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::{BlockOrder, Cycle, Flow};
use memssa::{Action, Block, CachingWalker, Control, Inst, Kind};

pub(crate) use self::groups::promote;
use crate::editor::{Editor, Execution};
use crate::function::Function;
use crate::motion::{EarliestPlacement, hoist_with_operands, is_not_freed};
use crate::rewriter::Rewriter;

/// Moving a store can make reads invariant, and moving those can do the same for more stores.
const MAX_ROUNDS: usize = 4;

/// What a location is promoted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// To take all its accesses out of a loop in which nothing else touches it.
    Licm,
    /// To load it only after the rare instructions that may write it. Its stores stay.
    Reload,
    /// To store it only before the rare instructions that may touch it, and at the exits.
    Sink,
}

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    if rewriter.graph().flow().cycles().all().next().is_none() {
        return;
    }
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        hoist_reads(rewriter);
        if !promote(rewriter, Goal::Licm) {
            break;
        }
    }
}

/// How a loop is entered.
#[derive(Clone)]
enum LoopEntry {
    /// A block that only jumps to the header, and is the only one outside that leads there.
    Preheader(Block),
    /// The blocks outside that lead to the header.
    Edges(Vec<Block>),
}

fn loop_entry(function: &Function<impl Editor>, cycle: Cycle) -> LoopEntry {
    let (edges, cycles) = (function.flow().graph(), function.flow().cycles());
    let predecessors = edges.predecessors(cycles.entries(cycle)[0]).iter().copied();
    let outside: Vec<_> = predecessors.filter(|&from| !cycles.contains(cycle, from)).collect();
    match outside[..] {
        [only] if edges.successors(only).len() == 1 && function.ends_plainly(only) => {
            LoopEntry::Preheader(only)
        }
        _ => LoopEntry::Edges(outside),
    }
}

/// The depth of the entries of `cycle` in the dominator tree.
fn depth(flow: &Flow, cycle: Cycle) -> u32 {
    flow.dominators().depth(flow.cycles().entries(cycle)[0])
}

/// The largest natural loop around `block` whose header lies at depth `least` or deeper.
fn outermost_loop(flow: &Flow, block: Block, mut least: u32) -> Option<Cycle> {
    /// Bounds the work in a nest of cycles with several entries.
    const MAX_TRIES: usize = 8;
    let (cycles, innermost) = (flow.cycles(), flow.cycles().innermost(block)?);
    for _ in 0..MAX_TRIES {
        (depth(flow, innermost) >= least).then_some(())?;
        let cycle = cycles.climb(innermost, |cycle| depth(flow, cycle) >= least);
        if cycles.entries(cycle).len() == 1 {
            return Some(cycle);
        }
        least = depth(flow, cycle) + 1;
    }
    None
}

/// For each loop that is or lies in one that nothing may leave, the least depth of a header that
/// code may move past.
struct Limits(HashMap<Cycle, u32>);

impl Limits {
    fn new(function: &Function<impl Editor>, goal: Goal) -> Self {
        let (flow, mut limits) = (function.flow(), HashMap::new());
        let (cycles, high_pressure) =
            (flow.cycles(), function.high_pressure_cycles(goal == Goal::Licm));
        for cycle in cycles.all().rev() {
            let predecessors = flow.graph().predecessors(cycles.entries(cycle)[0]);
            let disables =
                |&from: &Block| cycles.contains(cycle, from) && function.disables_licm(from);
            let is_closed = predecessors.iter().any(disables) || high_pressure.contains(&cycle);
            let own = is_closed.then(|| depth(flow, cycle) + 1);
            let limit = own.or_else(|| limits.get(&cycles.parent(cycle)?).copied());
            limits.extend(limit.map(|limit| (cycle, limit)));
        }
        Self(limits)
    }

    fn of(&self, cycle: Cycle) -> u32 {
        self.0.get(&cycle).copied().unwrap_or(0)
    }
}

fn hoist_reads<E: Editor>(rewriter: &mut Rewriter<E>) {
    let (function, mut walker) = rewriter.analyse();
    let moves = plan_reads(&function, &mut walker);
    if moves.is_empty() {
        return;
    }
    // Cycles do not survive a new block, so all are looked at before the first edit.
    let mut loop_entries = HashMap::new();
    for &(_, cycle, _) in &moves {
        loop_entries.entry(cycle).or_insert_with(|| {
            (function.flow().cycles().entries(cycle)[0], Some(loop_entry(&function, cycle)))
        });
    }
    rewriter.forget();
    for (inst, cycle, execution) in moves {
        let Some((header, loop_entry)) = loop_entries.get_mut(&cycle) else { continue };
        if let Some(LoopEntry::Edges(outside)) = loop_entry {
            *loop_entry = rewriter.split_edges(outside, *header).map(LoopEntry::Preheader);
        }
        if let Some(LoopEntry::Preheader(preheader)) = *loop_entry {
            hoist_with_operands(rewriter, inst, preheader, execution);
        }
    }
}

/// The loads and calls that can leave a loop, in order, each with the largest such loop.
fn plan_reads<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
) -> Vec<(Inst, Cycle, Execution)> {
    let graph = walker.graph();
    let (flow, order) = (graph.flow(), BlockOrder::new(graph.flow()));
    let must_execute = core::cell::LazyCell::new(|| function.must_execute(&order));
    let limits = Limits::new(function, Goal::Licm);
    let (mut earliest, mut moves) = (EarliestPlacement::default(), Vec::new());
    for &block in order.blocks() {
        let Some(innermost) = flow.cycles().innermost(block) else { continue };
        let here = flow.dominators().depth(block);
        // Whether all instructions so far in the block continue, and whether none writes either.
        let (mut continues, mut has_no_effects) = (true, true);
        for inst in function.instructions(block) {
            let (access, control) = (graph.access(inst), function.control(inst));
            let is_guaranteed =
                if control == Control::Continues { continues } else { has_no_effects };
            continues &= control == Control::Continues;
            has_no_effects &=
                continues && !access.is_some_and(|it| matches!(graph.kind(it), Kind::Def(_)));
            let (value, location) = match function.action(inst) {
                Action::Load(load) => (load.value, Some(load.location)),
                Action::Compute { result, .. } => (result, None),
                _ => continue,
            };
            // Speculatable arithmetic moves only with an access that needs it.
            if access.is_none() && function.can_speculate(inst) {
                continue;
            }
            if !is_guaranteed && control != Control::Continues {
                continue;
            }
            let mut least = limits.of(innermost).max(earliest.of_operands(function, inst) + 1);
            let mut is_speculatable = false;
            if let Some(access) = access.filter(|_| least <= depth(flow, innermost)) {
                let clobber = walker.clobber_from(access, graph.defining_access(access));
                least = least.max(flow.dominators().depth(graph.block(clobber)) + 1);
                let location = location.map(|location| walker.aliases().decompose(location));
                is_speculatable = location
                    .is_none_or(|location| is_not_freed(walker, &location, clobber))
                    && function.can_speculate(inst);
            }
            if least > depth(flow, innermost) {
                continue;
            }
            // What may trap or hang must not pass a side effect, so it is hoisted only from a header.
            let since = match (is_guaranteed, control) {
                (false, _) => u32::MAX,
                (true, Control::Continues) => must_execute.since(block),
                (true, _) => here,
            };
            let least = if is_speculatable { least } else { least.max(since) };
            if let Some(cycle) = outermost_loop(flow, block, least)
                && function.gains_by_leaving(block, cycle)
            {
                debug_assert!(depth(flow, cycle) >= limits.of(innermost), "the loop disables licm");
                moves.push((inst, cycle, Execution::guaranteed_if(since <= depth(flow, cycle))));
                earliest.set(value, depth(flow, cycle) - 1);
            }
        }
    }
    moves
}
