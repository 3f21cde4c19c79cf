//! Edits as a caller would report them, singly or in a batch.

use alloc::vec;
use alloc::vec::Vec;

use crate::{Block, Edit, Host, Inst, Updater};

#[derive(Clone, Debug)]
pub enum Made {
    Inserted(Inst, Block),
    Removed(Inst),
    Moved(Inst, Block),
    Changed(Inst, Block),
    Edges(Block),
    Split(Block, Block),
    Rerouted(Vec<Block>, Block),
    Merged(Block, Block),
    CutShort(Block),
    BlocksRemoved(Vec<Block>),
    Cloned(Vec<Block>, Block),
    ClonedInto(Block),
    Addresses,
}

impl Made {
    pub fn report(self, mut updater: Updater<impl Host>) {
        match self {
            Self::Inserted(inst, block) => drop(updater.inserted(inst, block)),
            Self::Removed(inst) => updater.removed(inst),
            Self::Moved(inst, block) => drop(updater.moved(inst, block)),
            Self::Changed(inst, block) => drop(updater.changed(inst, block)),
            Self::Edges(block) => updater.edges_changed(block),
            Self::Split(block, tail) => updater.block_split(block, tail),
            Self::Rerouted(from, middle) if from.len() == 1 => updater.edge_split(from[0], middle),
            Self::Rerouted(from, middle) => updater.rerouted(from, middle),
            Self::Merged(block, predecessor) => updater.merged(block, predecessor),
            Self::CutShort(block) => updater.cut_short(block),
            Self::BlocksRemoved(blocks) => updater.blocks_removed(blocks),
            Self::Cloned(clones, source) => updater.cloned(clones, [source]),
            Self::ClonedInto(predecessor) => updater.cloned_into(predecessor),
            Self::Addresses => updater.addresses_changed(),
        }
    }

    pub fn edits(self) -> Vec<Edit> {
        match self {
            Self::Inserted(inst, block) => vec![Edit::Inserted(inst, block)],
            Self::Removed(inst) => vec![Edit::Removed(inst)],
            Self::Moved(inst, block) => vec![Edit::Moved(inst, block)],
            Self::Changed(inst, block) => vec![Edit::Changed(inst, block)],
            Self::Addresses => vec![Edit::Addresses],
            Self::Edges(block) => vec![Edit::Edges(block)],
            Self::Split(block, tail) => vec![Edit::Edges(block), Edit::Rewritten(tail)],
            Self::Rerouted(from, middle) => {
                from.into_iter().map(Edit::Edges).chain([Edit::Rewritten(middle)]).collect()
            }
            Self::Merged(block, into) => vec![Edit::Rewritten(into), Edit::BlockRemoved(block)],
            Self::CutShort(block) | Self::ClonedInto(block) => vec![Edit::Rewritten(block)],
            Self::BlocksRemoved(blocks) => blocks.into_iter().map(Edit::BlockRemoved).collect(),
            Self::Cloned(clones, source) => {
                clones.into_iter().map(Edit::Rewritten).chain([Edit::Edges(source)]).collect()
            }
        }
    }
}
