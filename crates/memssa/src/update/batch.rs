//! Any number of edits for the price of one repair.

use alloc::vec::Vec;

use super::Updater;
use crate::entity::Memo;
use crate::flow::Changes;
use crate::graph::{Kind, List};
use crate::host::{Block, Host, Inst};

/// One thing that has happened to a function, for [`Updater::batch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// As for [`Updater::inserted`].
    Inserted(Inst, Block),
    /// As for [`Updater::removed`].
    Removed(Inst),
    /// As for [`Updater::moved`].
    Moved(Inst, Block),
    /// As for [`Updater::changed`].
    Changed(Inst, Block),
    /// As for [`Updater::addresses_changed`].
    Addresses,
    /// The block has other successors. New blocks that they lead to are found and read.
    Edges(Block),
    /// The block is new, or has other instructions and perhaps other successors. Instructions that
    /// came to it from elsewhere keep their accesses.
    Rewritten(Block),
    /// The block is gone, with the edges into it and those instructions that no other edit claims.
    BlockRemoved(Block),
}

/// What a batch adds up to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Batch {
    /// The instructions that are out of their places, and where each is still to be put.
    lifted: Vec<Inst>,
    destinations: Memo<Inst, Option<Block>>,
    /// The blocks that have been named as destinations.
    receivers: Memo<Block, ()>,
    blocks: Vec<Block>,
    fates: Memo<Block, Fate>,
    /// The accesses of the rewritten blocks, in order.
    contents: Vec<(Block, Kind)>,
    successors: Vec<Block>,
    changes: Changes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Edges,
    Rewritten,
    Removed,
}

impl Batch {
    fn clear(&mut self) {
        self.lifted.clear();
        self.destinations.clear();
        self.receivers.clear();
        self.blocks.clear();
        self.fates.clear();
        self.changes.clear();
    }

    fn note(&mut self, block: Block, fate: Fate) {
        let earlier = self.fates.get(block);
        if earlier.is_none() {
            self.blocks.push(block);
        }
        // What was put into a block may have left it again with the edges.
        let is_unsure = self.is_emptied(block) || self.receivers.get(block).is_some();
        self.fates
            .set(block, if fate == Fate::Edges && is_unsure { Fate::Rewritten } else { fate });
    }

    fn is_emptied(&self, block: Block) -> bool {
        self.fates.get(block).is_some_and(|fate| fate != Fate::Edges)
    }
}

impl<H: Host> Updater<'_, H> {
    /// Reports edits in the order in which they were made, and repairs the graph once. The host is
    /// asked only about the function as it is now, so later edits may undo earlier ones.
    ///
    /// ```text
    ///    a              a           [Edges(a), Rewritten(c), BlockRemoved(d)]
    ///   / \            / \
    ///  b   d    =>    b   new
    ///   \ /            \ /
    ///    c              c
    /// ```
    ///
    /// # Panics
    /// If the entry block is removed or an edge leads to it, or one leads to a removed block.
    pub fn batch(&mut self, edits: impl IntoIterator<Item = Edit>) {
        self.batch.clear();
        edits.into_iter().for_each(|edit| self.note(edit));
        if !self.batch.blocks.is_empty() {
            self.cache.clear();
            self.read_edges();
            self.read_contents();
            self.repair.follow_flow(self.graph, &self.batch.changes);
        }

        let mut contents = core::mem::take(&mut self.batch.contents);
        for (block, kind) in contents.drain(..) {
            self.put(kind, block, self.graph.lists[block].last);
        }
        self.batch.contents = contents;
        for position in 0..self.batch.lifted.len() {
            let inst = self.batch.lifted[position];
            match self.batch.destinations.get(inst).flatten() {
                _ if self.graph.access(inst).is_some_and(|access| self.graph.contains(access)) => {}
                Some(block) if !self.batch.is_emptied(block) => self.place(inst, block),
                _ => self.drop_access(inst),
            }
        }
        self.repair.settle(self.graph);
    }

    fn note(&mut self, edit: Edit) {
        match edit {
            Edit::Inserted(inst, block) | Edit::Moved(inst, block) | Edit::Changed(inst, block) => {
                if matches!(edit, Edit::Changed(..)) {
                    self.cache.clear();
                }
                if !self.graph.flow.graph.contains(block) {
                    self.batch.note(block, Fate::Rewritten);
                }
                self.batch.receivers.mark(block);
                self.send(inst, Some(block));
            }
            Edit::Removed(inst) => {
                self.send(inst, None);
                self.drop_access(inst);
            }
            Edit::Addresses => self.cache.clear(),
            Edit::Edges(block) => self.batch.note(block, Fate::Edges),
            Edit::Rewritten(block) => self.batch.note(block, Fate::Rewritten),
            Edit::BlockRemoved(block) => self.batch.note(block, Fate::Removed),
        }
    }

    fn send(&mut self, inst: Inst, destination: Option<Block>) {
        if self.batch.destinations.get(inst).is_none() {
            self.batch.lifted.push(inst);
            self.lift(inst);
        }
        self.batch.destinations.set(inst, destination);
    }

    /// Brings the flow graph up to date, and finds the new blocks.
    fn read_edges(&mut self) {
        let (batch, edges) = (&mut *self.batch, &mut self.graph.flow.graph);
        let mut done = 0;
        while let Some(&block) = batch.blocks.get(done) {
            done += 1;
            batch.successors.clear();
            if batch.fates.get(block) != Some(Fate::Removed) {
                if !edges.contains(block) {
                    edges.add_block(block, &mut batch.changes);
                    batch.note(block, Fate::Rewritten);
                }
                batch.successors.extend(self.host.successors(block));
            } else if edges.contains(block) {
                batch.changes.old_blocks.push(block);
                for &source in edges.predecessors(block) {
                    if batch.fates.get(source).is_none() {
                        batch.note(source, Fate::Edges);
                    }
                }
            } else {
                continue;
            }
            edges.set_successors(block, &batch.successors, &mut batch.changes);
            for &next in edges.successors(block) {
                let is_removed = batch.fates.get(next) == Some(Fate::Removed);
                assert!(!is_removed, "{block:?} still leads to the removed {next:?}");
                if !edges.contains(next) {
                    batch.note(next, Fate::Rewritten);
                }
            }
        }
        edges.commit(&mut batch.changes);
        self.graph.lists.grow_to(edges.bound(), List::default());
        self.graph.flow.dominators.grow(edges);
    }

    /// Lifts all that was or is in the rewritten and removed blocks.
    fn read_contents(&mut self) {
        let blocks = core::mem::take(&mut self.batch.blocks);
        for &block in &blocks {
            match self.batch.fates.get(block) {
                Some(Fate::Rewritten) => self.reread(block),
                Some(Fate::Removed) if self.graph.lists.get(block).is_some() => self.empty(block),
                _ => {}
            }
        }
        // New edges can cost a block its end: a call that unwound, or a tail that has since gone.
        for &block in &blocks {
            if self.batch.fates.get(block) == Some(Fate::Edges)
                && let Some(last) = self.graph.lists[block].last
                && let Some(last) = self.graph.kind(last).inst()
                && !self.host.instructions(block).any(|inst| inst == last)
            {
                self.batch.fates.set(block, Fate::Rewritten);
                self.reread(block);
            }
        }
        self.batch.blocks = blocks;
    }

    fn empty(&mut self, block: Block) {
        while let Some(first) = self.graph.first_after_phi(block)
            && let Some(inst) = self.graph.kind(first).inst()
        {
            self.send(inst, None);
        }
    }

    fn reread(&mut self, block: Block) {
        self.empty(block);
        for inst in self.host.instructions(block) {
            if self.graph.access(inst).is_some() || self.batch.destinations.get(inst).is_some() {
                self.send(inst, None);
            }
            self.batch.contents.extend(self.kind(inst).map(|kind| (block, kind)));
        }
    }
}
