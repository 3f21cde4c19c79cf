//! Regions as a few intervals of one linear order.
//!
//! The *region* of a block is what can run between the end of its immediate dominator and its own
//! start. The blocks are ranked so that edges other than back edges go forward, each cycle is an
//! interval, and side exits come after the path that goes on. A region is then one interval, or a
//! few, and "is one of these writes in it?" is a search in a sorted set.

use alloc::vec::Vec;
use core::cell::{Ref, RefCell};
use core::cmp::Reverse;

use super::{Cycle, Flow};
use crate::entity::{Memo, Run, Table};
use crate::handles::Block;

/// An interval of ranks.
type Ranks = Run;

#[derive(Clone, Debug, Default)]
pub(crate) struct Regions {
    ranks: Table<Block, u32>,
    blocks: Vec<Block>,
    cycles: Table<Cycle, Ranks>,
    known: RefCell<Known>,
}

/// The regions that have been asked for.
#[derive(Clone, Debug, Default)]
struct Known {
    regions: Memo<Block, Run>,
    intervals: Vec<Ranks>,
    seen: Memo<Block, ()>,
}

/// A step of the backward search that ranks the blocks. A cycle is entered as a whole.
#[derive(Clone, Copy)]
enum Step {
    /// Visit a block, or the cycle around it that lies directly in the given one.
    Visit(Block, Option<Cycle>),
    Rank(Block),
    Open(Cycle),
    Close(Cycle),
}

impl Regions {
    pub fn new(flow: &Flow) -> Self {
        let (graph, dominators, cycles) = (&flow.graph, &flow.dominators, flow.cycles());
        let mut regions = Self {
            ranks: Table::filled(graph.bound(), 0),
            blocks: Vec::with_capacity(dominators.preorder().len()),
            cycles: Table::filled(cycles.all().count(), Ranks::default()),
            ..Self::default()
        };
        let mut block_seen = Table::filled(graph.bound(), false);
        let mut cycle_seen = Table::filled(regions.cycles.len(), false);
        let mut steps = Vec::with_capacity(graph.bound());

        // The deepest block is visited first, which keeps the main path in one piece.
        let visit = |steps: &mut Vec<Step>, blocks: &mut dyn Iterator<Item = Block>, within| {
            let start = steps.len();
            let reachable = blocks.filter(|&block| dominators.is_reachable(block));
            steps.extend(reachable.map(|block| Step::Visit(block, within)));
            steps[start..].sort_unstable_by_key(|step| match *step {
                Step::Visit(block, _) => (dominators.depth(block), Reverse(block)),
                _ => unreachable!("only visits were added"),
            });
        };
        let ends = graph.blocks().filter(|&block| {
            graph.successors(block).is_empty() || cycles.entered_at(block).is_some()
        });
        visit(&mut steps, &mut ends.into_iter(), None);

        while let Some(step) = steps.pop() {
            let next = regions.blocks.len() as u32;
            match step {
                Step::Rank(block) => {
                    regions.ranks[block] = next;
                    regions.blocks.push(block);
                }
                Step::Open(cycle) => regions.cycles[cycle].start = next,
                Step::Close(cycle) => regions.cycles[cycle].end = next,
                Step::Visit(block, within) => match cycles.innermost(block) {
                    Some(inner) if Some(inner) != within => {
                        let depth = within.map_or(0, |outer| cycles.depth(outer) + 1);
                        let cycle = cycles.nest.ancestor_at(inner, depth);
                        if core::mem::replace(&mut cycle_seen[cycle], true) {
                            continue;
                        }
                        let edges = || cycles.edges_to_entries(graph, cycle);
                        let is_inside = |&from: &Block| cycles.contains(cycle, from);
                        steps.push(Step::Close(cycle));
                        visit(&mut steps, &mut edges().filter(is_inside), Some(cycle));
                        steps.extend(cycles.entries(cycle).iter().map(|&entry| Step::Rank(entry)));
                        steps.push(Step::Open(cycle));
                        visit(&mut steps, &mut edges().filter(|from| !is_inside(from)), within);
                    }
                    _ if cycles.entered_at(block).is_some() => {}
                    _ if core::mem::replace(&mut block_seen[block], true) => {}
                    _ => {
                        steps.push(Step::Rank(block));
                        match graph.predecessors(block) {
                            &[only] => steps.push(Step::Visit(only, within)),
                            all => visit(&mut steps, &mut all.iter().copied(), within),
                        }
                    }
                },
            }
        }
        regions
    }

    /// The reachable blocks by rank.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The place of a reachable block in the order.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.ranks[block]
    }

    /// The first rank that `block` leads to.
    pub fn first_reached(&self, flow: &Flow, block: Block) -> u32 {
        let cycles = flow.cycles();
        cycles
            .innermost(block)
            .map_or(self.rank(block), |inner| self.cycles[cycles.nest.ancestor_at(inner, 0)].start)
    }

    /// The highest dominator of `block`, or itself, that ranks after `rank`.
    pub fn dominator_after(&self, flow: &Flow, block: Block, rank: u32) -> Block {
        flow.dominators.tree.climb(block, |above| self.rank(above) > rank)
    }

    /// Whether a path of at least one edge leads from one reachable block to another.
    pub fn reaches(&self, flow: &Flow, from: Block, to: Block) -> bool {
        let rank = self.rank(from);
        if rank >= self.rank(to) {
            return flow.cycles().innermost(from).is_some()
                && self.first_reached(flow, from) <= self.rank(to);
        }
        let below = self.dominator_after(flow, to, rank);
        let Some(above) = flow.dominators.parent(below) else { return false };
        let holds = |ranks: &Ranks| ranks.range().contains(&(rank as usize));
        above == from
            || self.first_reached(flow, from) <= self.rank(above)
            || self.of(flow, below).iter().any(holds)
    }

    /// The region of a reachable block, in rising order.
    pub fn of(&self, flow: &Flow, block: Block) -> Ref<'_, [Ranks]> {
        let block = Self::first_entry(flow, block);
        if self.known.borrow().regions.get(block).is_none() {
            self.compute(flow, block, &mut self.known.borrow_mut());
        }
        Ref::map(self.known.borrow(), |known| {
            &known.intervals[known.regions.get(block).unwrap_or_default().range()]
        })
    }

    /// The entries of a cycle share one region.
    fn first_entry(flow: &Flow, block: Block) -> Block {
        let cycles = flow.cycles();
        cycles.entered_at(block).map_or(block, |cycle| cycles.entries(cycle)[0])
    }

    /// A region is the block's cycle, the dominators of its other predecessors up to its own
    /// immediate dominator, and the regions of those.
    fn compute(&self, flow: &Flow, wanted: Block, known: &mut Known) {
        let (graph, dominators, cycles) = (&flow.graph, &flow.dominators, flow.cycles());
        let mut stack = alloc::vec![wanted];
        let mut parts = Vec::new();
        let mut sources = Vec::new();
        while let Some(&block) = stack.last() {
            if known.regions.get(block).is_some() {
                stack.pop();
                continue;
            }
            parts.clear();
            match cycles.entered_at(block) {
                Some(cycle) => {
                    parts.push(self.cycles[cycle]);
                    let edges = cycles.edges_to_entries(graph, cycle);
                    sources.extend(edges.filter(|&from| !cycles.contains(cycle, from)));
                }
                None => sources.extend(graph.predecessors(block)),
            }
            let waiting = stack.len();
            known.seen.clear();
            while let Some(source) = sources.pop() {
                if dominators.depth(source) < dominators.depth(block) || !known.seen.mark(source) {
                    continue;
                }
                parts.push(Ranks { start: self.rank(source), end: self.rank(source) + 1 });
                sources.extend(dominators.parent(source));
                if graph.predecessors(source).len() > 1 {
                    let first_entry = Self::first_entry(flow, source);
                    match known.regions.get(first_entry) {
                        Some(region) => parts.extend(&known.intervals[region.range()]),
                        None => stack.push(first_entry),
                    }
                }
            }
            if stack.len() == waiting {
                parts.sort_unstable_by_key(|part| part.start);
                parts.dedup_by(|later, earlier| {
                    let joins = later.start <= earlier.end;
                    earlier.end = if joins { earlier.end.max(later.end) } else { earlier.end };
                    joins
                });
                known.regions.set(block, Run::append(&mut known.intervals, parts.iter().copied()));
            }
        }
    }
}
