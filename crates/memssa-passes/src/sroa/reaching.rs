//! Finds the write to a variable that reaches a place, and plans phis where several do.
//!
//! The search climbs the dominator tree in one step past all blocks between which the variable is
//! not written, so its cost does not grow with the distance. In [`BlockOrder`], a write that lies on
//! a path from a dominator to a block either lies between the two, or reaches the block by a back
//! edge. The search therefore stops at the entries of the cycles around each write, and at those
//! of the irreducible cycles among whose blocks a write is placed.

use alloc::vec::Vec;
use core::iter::successors;
use core::ops::Range;

use hashbrown::HashSet;
use memssa::Block;
use memssa::flow::{BlockOrder, Flow};

use super::joined;
use crate::phis::{Input, PhiPlacement};
use crate::slots::Place;

/// The number of a write, or `None` for bytes that have no value.
pub(super) type Write = Option<usize>;

#[derive(Default)]
pub(super) struct Reaching {
    order: BlockOrder,
    /// The positions of the blocks that a back edge enters without dominating it, sorted.
    irreducible: Vec<u32>,
    /// The positions that the outermost cycles around those span, sorted and without overlaps.
    spans: Vec<Range<u32>>,
    /// The writes of one variable, by the position of their block and their order in it.
    writes: Vec<((u32, u32), Write)>,
    /// The positions of the entries of the cycles around them, sorted.
    entries: Vec<u32>,
    pub phis: PhiPlacement<Write>,
}

impl Reaching {
    /// Starts on a variable with these writes.
    pub fn start(&mut self, flow: &Flow, writes: impl Iterator<Item = (Place, Write)>) {
        if self.order.blocks().is_empty() {
            self.learn(flow);
        }
        self.phis.clear();
        self.writes.clear();
        self.entries.clear();
        let (cycles, mut seen) = (flow.cycles(), HashSet::new());
        for ((block, order), write) in writes.filter(|it| flow.dominators().is_reachable(it.0.0)) {
            self.writes.push(((self.order.position(block), order), write));
            let around = successors(cycles.innermost(block), |&it| cycles.parent(it));
            let entries =
                around.take_while(|&it| seen.insert(it)).flat_map(|it| cycles.entries(it));
            self.entries.extend(entries.map(|&entry| self.order.position(entry)));
        }
        self.writes.sort_unstable();
        let mut done = 0;
        for &((position, _), _) in &self.writes {
            let span = self.spans.get(self.spans.partition_point(|it| it.end <= position));
            if let Some(span) = span.filter(|it| done <= it.start && it.start <= position) {
                let [first, end] = [span.start, span.end]
                    .map(|at| self.irreducible.partition_point(|&it| it < at));
                self.entries.extend(&self.irreducible[first..end]);
                done = span.end;
            }
        }
        self.entries.sort_unstable();
    }

    fn learn(&mut self, flow: &Flow) {
        self.order.rebuild(flow);
        let (order, dominators) = (&self.order, flow.dominators());
        let is_irreducible = |&&block: &&Block| {
            flow.graph().predecessors(block).iter().any(|&from| {
                dominators.is_reachable(from)
                    && order.position(from) > order.position(block)
                    && !dominators.dominates(block, from)
            })
        };
        let blocks = order.blocks().iter().filter(is_irreducible);
        self.irreducible = blocks.map(|&block| order.position(block)).collect();
        let cycles = flow.cycles();
        let innermost =
            self.irreducible.iter().filter_map(|&it| cycles.innermost(order.blocks()[it as usize]));
        let outermost: HashSet<_> = innermost.map(|it| cycles.climb(it, |_| true)).collect();
        let span = |cycle| {
            let positions = cycles.blocks(cycle).iter().map(|&it| order.position(it));
            Some(positions.clone().min()?..positions.max()? + 1)
        };
        self.spans = joined(outermost.into_iter().filter_map(span).collect());
    }

    /// What the variable holds just before `place`.
    pub fn at(&mut self, flow: &Flow, (block, order): Place) -> Input<Write> {
        let dominators = flow.dominators();
        if !dominators.is_reachable(block) {
            return Input::Leaf(None);
        }
        let position = self.order.position(block);
        let entry =
            self.entries[..self.entries.partition_point(|&it| it <= position)].last().copied();
        let earlier = &self.writes[..self.writes.partition_point(|it| it.0 < (position, order))];
        let floor = match earlier.last() {
            Some(&((written, _), write)) if entry <= Some(written) => {
                if dominators.dominates(self.order.blocks()[written as usize], block) {
                    return Input::Leaf(write);
                }
                written + 1
            }
            _ => match entry {
                Some(entry) => entry,
                None => return Input::Leaf(None),
            },
        };
        let top = dominators.climb(block, |above| self.order.position(above) >= floor);
        Input::Phi(self.phis.phi_at(top))
    }

    /// Gives all planned phis their inputs.
    pub fn connect(&mut self, flow: &Flow) {
        while let Some((phi, block)) = self.phis.next_open() {
            for &from in flow.graph().predecessors(block) {
                let can_run = flow.dominators().is_reachable(from);
                let input = if can_run { self.at(flow, (from, u32::MAX)) } else { Input::Phi(phi) };
                self.phis.connect(from, input);
            }
        }
    }
}
