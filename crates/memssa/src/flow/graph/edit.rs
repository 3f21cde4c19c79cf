//! Changing the blocks and edges of a flow graph in place.

use alloc::vec::Vec;

use super::{Edges, FlowGraph};
use crate::entity::Run;
use crate::handles::Block;

/// An edge. Edges sort by their targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub to: Block,
    pub from: Block,
}

/// How a graph differs from what it was.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub new_blocks: Vec<Block>,
    pub old_blocks: Vec<Block>,
    pub added: Vec<Edge>,
    pub removed: Vec<Edge>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        let Self { new_blocks, old_blocks, added, removed } = self;
        new_blocks.is_empty() && old_blocks.is_empty() && added.is_empty() && removed.is_empty()
    }

    pub fn clear(&mut self) {
        self.new_blocks.clear();
        self.old_blocks.clear();
        self.added.clear();
        self.removed.clear();
    }
}

impl FlowGraph {
    /// Whether `block` is one of the graph's.
    #[must_use]
    pub fn contains(&self, block: Block) -> bool {
        self.edges.get(block).is_some_and(|edges| edges.is_present)
    }

    /// Adds a block without edges, if it is missing.
    pub(crate) fn add_block(&mut self, block: Block, changes: &mut Changes) {
        if !self.contains(block) {
            self.edges.grow_to(block.index() + 1, Edges::default());
            self.edges[block].is_present = true;
            self.layout.push(block);
            changes.new_blocks.push(block);
        }
    }

    /// Replaces the successors of `from`, once. Predecessors lag until [`commit`](Self::commit).
    pub(crate) fn set_successors(&mut self, from: Block, targets: &[Block], changes: &mut Changes) {
        let old = self.successors(from);
        let same_start = old.iter().zip(targets).take_while(|(old, new)| old == new).count();
        let (old, new) = (&old[same_start..], &targets[same_start..]);
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        changes.removed.extend(old[..old.len() - same_end].iter().map(|&to| Edge { to, from }));
        changes.added.extend(new[..new.len() - same_end].iter().map(|&to| Edge { to, from }));
        self.edges[from].successors = self.store(self.edges[from].successors, targets);
    }

    /// Updates the predecessors and drops the old blocks. Leaves `changes` sorted, without
    /// the edges that were both added and removed.
    pub(crate) fn commit(&mut self, changes: &mut Changes) {
        let Changes { old_blocks, added, removed, .. } = changes;
        added.sort_unstable();
        removed.sort_unstable();
        cancel(added, removed);
        assert!(
            added.iter().all(|edge| edge.to != self.entry()),
            "an edge leads to the entry block"
        );

        removed.chunk_by(|a, b| a.to == b.to).for_each(|lost| self.drop_predecessors(lost));
        added.chunk_by(|a, b| a.to == b.to).for_each(|won| self.add_predecessors(won));

        for &block in old_blocks.iter() {
            assert!(block != self.entry(), "the entry block has been removed");
            assert!(self.predecessors(block).is_empty(), "an edge leads to the removed {block:?}");
            self.edges[block].is_present = false;
        }
        match old_blocks[..] {
            [] => {}
            [only] => self.layout.retain(|&block| block != only),
            _ => self.layout.retain(|&block| self.edges[block].is_present),
        }
        if self.waste > self.pool.len() / 2 + self.edges.len() {
            self.compact();
        }
    }

    /// Takes the sorted edges `lost`, which have one target, from its predecessors.
    fn drop_predecessors(&mut self, lost: &[Edge]) {
        let run = &mut self.edges[lost[0].to].predecessors;
        let sources = &mut self.pool[run.range()];
        if lost.len() > 1 {
            sources.sort_unstable();
        }
        let (mut gone, mut kept) = (lost.iter().peekable(), 0);
        for at in 0..sources.len() {
            sources[kept] = sources[at];
            kept += usize::from(gone.next_if(|edge| edge.from == sources[at]).is_none());
        }
        run.end -= lost.len() as u32;
        self.waste += lost.len();
    }

    fn add_predecessors(&mut self, won: &[Edge]) {
        let run = &mut self.edges[won[0].to].predecessors;
        let start = self.pool.len();
        self.pool.extend_from_within(run.range());
        self.pool.extend(won.iter().map(|edge| edge.from));
        self.waste += run.range().len();
        *run = Run::new(start, self.pool.len());
    }

    /// Writes `blocks` over `old` if they fit, and otherwise at the end of the pool.
    fn store(&mut self, old: Run, blocks: &[Block]) -> Run {
        let room = old.range();
        if blocks.len() > room.len() {
            self.waste += room.len();
            return Run::append(&mut self.pool, blocks.iter().copied());
        }
        self.waste += room.len() - blocks.len();
        self.pool[room.start..][..blocks.len()].copy_from_slice(blocks);
        Run::new(room.start, room.start + blocks.len())
    }

    fn compact(&mut self) {
        let old = core::mem::take(&mut self.pool);
        for block in self.edges.keys() {
            let Edges { successors, predecessors, .. } = &mut self.edges[block];
            for run in [successors, predecessors] {
                *run = Run::append(&mut self.pool, old[run.range()].iter().copied());
            }
        }
        self.waste = 0;
    }
}

/// Drops the edges that two sorted lists have in common.
fn cancel(added: &mut Vec<Edge>, removed: &mut Vec<Edge>) {
    if !added.iter().any(|edge| removed.binary_search(edge).is_ok()) {
        return;
    }
    let mut candidates = core::mem::take(removed).into_iter().peekable();
    added.retain(|edge| {
        removed.extend(core::iter::from_fn(|| candidates.next_if(|other| other < edge)));
        candidates.next_if_eq(edge).is_none()
    });
    removed.extend(candidates);
}
