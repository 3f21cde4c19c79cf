//! Takes invariant accesses out of loops.
//!
//! A read goes straight to the outermost loop that it can leave, so deep nests cost no more than
//! flat ones. Only natural loops are left, since other cycles have no one place before them.

mod body;
mod promote;
mod stores;

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::flow::{BlockOrder, Cycle, Flow};
use memssa::{Action, Block, CachingWalker, Control, Inst, Kind};

use crate::editor::{Editor, Execution};
use crate::function::Function;
use crate::motion::{EarliestPlacement, hoist_with_operands, is_still_there};
use crate::rewriter::Rewriter;

/// A store that leaves a loop can free reads, and those can free more stores.
const MAX_ROUNDS: usize = 4;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    if rewriter.graph().flow().cycles().all().next().is_none() {
        return;
    }
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        hoist_reads(rewriter);
        if !stores::run(rewriter) {
            break;
        }
    }
}

/// The way into a loop.
#[derive(Clone)]
enum Entrance {
    /// A block that only jumps to the header, and is the only one outside that leads there.
    Preheader(Block),
    /// The blocks outside that lead to the header.
    Edges(Vec<Block>),
}

fn entrance(function: &Function<impl Editor>, cycle: Cycle) -> Entrance {
    let (edges, cycles) = (function.flow().graph(), function.flow().cycles());
    let predecessors = edges.predecessors(cycles.entries(cycle)[0]).iter().copied();
    let outside: Vec<_> = predecessors.filter(|&from| !cycles.contains(cycle, from)).collect();
    match outside[..] {
        [only] if edges.successors(only).len() == 1 && function.ends_plainly(only) => {
            Entrance::Preheader(only)
        }
        _ => Entrance::Edges(outside),
    }
}

/// The depth of the entries of `cycle` in the dominator tree.
fn depth(flow: &Flow, cycle: Cycle) -> u32 {
    flow.dominators().depth(flow.cycles().entries(cycle)[0])
}

/// The largest natural loop round `block` whose header lies at depth `least` or deeper.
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

/// For each loop that is or lies in one with `licm` disabled, the least depth of a header that
/// code may move past.
struct Limits(HashMap<Cycle, u32>);

impl Limits {
    fn new(function: &Function<impl Editor>, flow: &Flow) -> Self {
        let (cycles, mut limits) = (flow.cycles(), HashMap::new());
        for cycle in cycles.all().rev() {
            let available = flow.graph().predecessors(cycles.entries(cycle)[0]);
            let disables =
                |&from: &Block| cycles.contains(cycle, from) && function.disables_licm(from);
            let own = available.iter().any(disables).then(|| depth(flow, cycle) + 1);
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
    let mut entrances = HashMap::new();
    for &(_, cycle, _) in &moves {
        entrances.entry(cycle).or_insert_with(|| {
            (function.flow().cycles().entries(cycle)[0], Some(entrance(&function, cycle)))
        });
    }
    rewriter.forget();
    for (inst, cycle, execution) in moves {
        let Some((header, entrance)) = entrances.get_mut(&cycle) else { continue };
        if let Some(Entrance::Edges(outside)) = entrance {
            *entrance = rewriter.split_edges(outside, *header).map(Entrance::Preheader);
        }
        if let Some(Entrance::Preheader(preheader)) = *entrance {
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
    let limits = Limits::new(function, flow);
    let (mut earliest, mut moves) = (EarliestPlacement::default(), Vec::new());
    for &block in order.blocks() {
        let Some(innermost) = flow.cycles().innermost(block) else { continue };
        let here = flow.dominators().depth(block);
        // Whether nothing so far in the block may stop, and whether nothing has written either.
        let (mut continues, mut is_quiet) = (true, true);
        for inst in function.instructions(block) {
            let (access, control) = (graph.access(inst), function.control(inst));
            let is_certain = if control == Control::Continues { continues } else { is_quiet };
            continues &= control == Control::Continues;
            is_quiet &=
                continues && !access.is_some_and(|it| matches!(graph.kind(it), Kind::Def(_)));
            let (value, location) = match function.action(inst) {
                Action::Load(load) => (load.value, Some(load.location)),
                Action::Compute { result, .. } => (result, None),
                _ => continue,
            };
            // Harmless arithmetic moves only with what needs it.
            if access.is_none() && function.can_speculate(inst) {
                continue;
            }
            if !is_certain && control != Control::Continues {
                continue;
            }
            let mut least = limits.of(innermost).max(earliest.of_operands(function, inst) + 1);
            let mut is_harmless = false;
            if let Some(access) = access.filter(|_| least <= depth(flow, innermost)) {
                let clobber = walker.clobber_from(access, graph.defining_access(access));
                least = least.max(flow.dominators().depth(graph.block(clobber)) + 1);
                let location = location.map(|location| walker.aliases().decompose(location));
                is_harmless = location
                    .is_none_or(|location| is_still_there(walker, &location, clobber))
                    && function.can_speculate(inst);
            }
            if least > depth(flow, innermost) {
                continue;
            }
            // What may stop must stay behind all effects, so it leaves only from a header.
            let since = match (is_certain, control) {
                (false, _) => u32::MAX,
                (true, Control::Continues) => must_execute.since(block),
                (true, _) => here,
            };
            let least = if is_harmless { least } else { least.max(since) };
            if let Some(cycle) = outermost_loop(flow, block, least) {
                let is_certain = since <= depth(flow, cycle);
                moves.push((
                    inst,
                    cycle,
                    if is_certain { Execution::Guaranteed } else { Execution::Speculative },
                ));
                earliest.set(value, depth(flow, cycle) - 1);
            }
        }
    }
    moves
}
