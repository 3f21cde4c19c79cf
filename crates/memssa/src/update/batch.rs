//! Any number of edits, followed by one repair.
//!
//! A batch first takes out every instruction that it names, then reads the changed edges, and then
//! puts each instruction where the host has it now. No state in between is ever asked of the host,
//! so the result does not depend on the order of the edits within a block.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::Updater;
use crate::entity::Memo;
use crate::flow::Changes;
use crate::graph::{Access, Kind, List};
use crate::handles::{Block, Inst};
use crate::model::Host;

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

/// If a block receives more instructions than this, it is read once for all of them.
const FEW: usize = if cfg!(test) { 1 } else { 64 };

/// What a batch adds up to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Batch {
    /// The instructions that are out of their places, and where each is still to be put.
    pending: Vec<Inst>,
    destinations: Memo<Inst, Option<Block>>,
    /// How often each block has been named as a destination.
    receivers: Memo<Block, usize>,
    blocks: Vec<Block>,
    block_changes: Memo<Block, Change>,
    /// The accesses of the rewritten blocks, in order.
    contents: Vec<(Block, Kind)>,
    successors: Vec<Block>,
    changes: Changes,
    changes_addresses: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Change {
    Edges,
    Rewritten,
    Removed,
}

impl Batch {
    fn clear(&mut self) {
        self.pending.clear();
        self.destinations.clear();
        self.receivers.clear();
        self.blocks.clear();
        self.block_changes.clear();
        self.changes.clear();
    }

    fn note(&mut self, block: Block, change: Change) {
        let earlier = self.block_changes.get(block);
        if earlier.is_none() {
            self.blocks.push(block);
        }
        // An instruction that was put into the block may have left it again when it was split.
        let is_unsure = self.is_emptied(block) || self.receivers.get(block).is_some();
        self.block_changes.set(
            block,
            if change == Change::Edges && is_unsure { Change::Rewritten } else { change },
        );
    }

    fn is_emptied(&self, block: Block) -> bool {
        self.block_changes.get(block).is_some_and(|change| change != Change::Edges)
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
        let edits: SmallVec<[Edit; 8]> = edits.into_iter().collect();
        self.take_out_accesses(&edits);
        edits.into_iter().for_each(|edit| self.note(edit));
        if !self.batch.blocks.is_empty() {
            self.outdate_model();
            self.read_edges();
            self.read_contents();
            self.repair.follow_flow(self.graph, &self.batch.changes);
        }

        let mut contents = core::mem::take(&mut self.batch.contents);
        for (block, kind) in contents.drain(..) {
            self.put(kind, block, None);
        }
        self.batch.contents = contents;
        // Going backward finds the next access nearby, as new instructions tend to come in order.
        for position in (0..self.batch.pending.len()).rev() {
            let inst = self.batch.pending[position];
            if let Some(block) = self.destination(inst)
                && self.batch.receivers.get(block) > Some(FEW)
            {
                self.place_all(block);
            }
            match self.destination(inst) {
                _ if self.listed(inst).is_some() => {}
                Some(block) => self.place(inst, block, None),
                None => self.drop_access(inst),
            }
        }
        self.repair.finish(self.graph);
        if core::mem::take(&mut self.batch.changes_addresses) {
            self.addresses_changed();
        }
    }

    /// Takes out the accesses that `edits` name, from the top of each block down. The other way
    /// round, the uses after a run of defs would be relinked once for each def.
    fn take_out_accesses(&mut self, edits: &[Edit]) {
        let named = edits.iter().filter_map(|edit| match *edit {
            Edit::Removed(inst) | Edit::Moved(inst, _) | Edit::Changed(inst, _) => {
                Some((self.graph.nodes[self.graph.access(inst)?].order, inst))
            }
            _ => None,
        });
        let mut named: SmallVec<[_; 8]> = named.collect();
        named.sort_unstable();
        named.into_iter().for_each(|(_, inst)| self.set_destination(inst, None));
    }

    /// Places all that is bound for `block`, from the bottom up, so that each use is relinked once.
    fn place_all(&mut self, block: Block) {
        self.batch.receivers.remove(block);
        self.repair.gap.clear();
        let mut next = None;
        for inst in Vec::from_iter(self.host.instructions(block)).into_iter().rev() {
            if self.destination(inst) == Some(block) && self.listed(inst).is_none() {
                self.place(inst, block, Some(next));
                self.batch.destinations.set(inst, None);
            }
            next = self.listed(inst).or(next);
        }
    }

    /// Where `inst` is still to be put, unless that block is read as a whole or is gone.
    fn destination(&self, inst: Inst) -> Option<Block> {
        self.batch.destinations.get(inst)?.filter(|&block| !self.batch.is_emptied(block))
    }

    fn listed(&self, inst: Inst) -> Option<Access> {
        self.graph.access(inst).filter(|&access| self.graph.contains(access))
    }

    fn note(&mut self, edit: Edit) {
        match edit {
            Edit::Inserted(inst, block) | Edit::Moved(inst, block) | Edit::Changed(inst, block) => {
                if matches!(edit, Edit::Changed(..)) {
                    self.cache.clear();
                }
                if !self.graph.model.flow.graph.contains(block) {
                    self.batch.note(block, Change::Rewritten);
                }
                self.batch.receivers.set(block, self.batch.receivers.get(block).unwrap_or(0) + 1);
                self.set_destination(inst, Some(block));
            }
            Edit::Removed(inst) => {
                self.set_destination(inst, None);
                self.drop_access(inst);
            }
            Edit::Addresses => {
                self.cache.clear();
                self.batch.changes_addresses = true;
            }
            Edit::Edges(block) => self.batch.note(block, Change::Edges),
            Edit::Rewritten(block) => self.batch.note(block, Change::Rewritten),
            Edit::BlockRemoved(block) => self.batch.note(block, Change::Removed),
        }
    }

    fn set_destination(&mut self, inst: Inst, destination: Option<Block>) {
        if self.batch.destinations.get(inst).is_none() {
            self.batch.pending.push(inst);
            self.take_out(inst);
        }
        self.batch.destinations.set(inst, destination);
    }

    /// Brings the flow graph up to date, and finds the new blocks.
    fn read_edges(&mut self) {
        let (batch, edges) = (&mut *self.batch, &mut self.graph.model.flow.graph);
        let mut done = 0;
        while let Some(&block) = batch.blocks.get(done) {
            done += 1;
            batch.successors.clear();
            if batch.block_changes.get(block) != Some(Change::Removed) {
                if !edges.contains(block) {
                    edges.add_block(block, &mut batch.changes);
                    batch.note(block, Change::Rewritten);
                }
                batch.successors.extend(self.host.successors(block));
            } else if edges.contains(block) {
                batch.changes.old_blocks.push(block);
                for &source in edges.predecessors(block) {
                    if batch.block_changes.get(source).is_none() {
                        batch.note(source, Change::Edges);
                    }
                }
            } else {
                continue;
            }
            edges.set_successors(block, &batch.successors, &mut batch.changes);
            for &next in edges.successors(block) {
                let is_removed = batch.block_changes.get(next) == Some(Change::Removed);
                assert!(!is_removed, "{block:?} still leads to the removed {next:?}");
                if !edges.contains(next) {
                    batch.note(next, Change::Rewritten);
                }
            }
        }
        edges.commit(&mut batch.changes);
        self.graph.lists.grow_to(edges.bound(), List::default());
        self.graph.model.flow.dominators.grow(edges);
    }

    /// Takes out all that was or is in the rewritten and removed blocks.
    fn read_contents(&mut self) {
        let blocks = core::mem::take(&mut self.batch.blocks);
        for &block in &blocks {
            match self.batch.block_changes.get(block) {
                Some(Change::Rewritten) => self.reread(block),
                Some(Change::Removed) if self.graph.lists.get(block).is_some() => self.empty(block),
                _ => {}
            }
        }
        // A block with new edges may have lost its last access, such as a call that could unwind.
        for &block in &blocks {
            if self.batch.block_changes.get(block) == Some(Change::Edges)
                && let Some(last) = self.graph.lists[block].last
                && let Some(last) = self.graph.kind(last).inst()
                && !self.host.instructions(block).any(|inst| inst == last)
            {
                self.batch.block_changes.set(block, Change::Rewritten);
                self.reread(block);
            }
        }
        self.batch.blocks = blocks;
    }

    fn empty(&mut self, block: Block) {
        while let Some(first) = self.graph.first_after_phi(block)
            && let Some(inst) = self.graph.kind(first).inst()
        {
            self.set_destination(inst, None);
        }
    }

    fn reread(&mut self, block: Block) {
        self.empty(block);
        for inst in self.host.instructions(block) {
            if self.graph.access(inst).is_some() || self.batch.destinations.get(inst).is_some() {
                self.set_destination(inst, None);
            }
            let kind = self.describe(inst, block);
            self.batch.contents.extend(kind.map(|kind| (block, kind)));
        }
    }
}
