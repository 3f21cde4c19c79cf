//! A host with nothing but structure, and random edits to it.

use alloc::vec;
use alloc::vec::Vec;

use crate::testing::{Random, random_edges};
use crate::{Block, Edit, Effects, Host, Inst, Role, Site, Spaces, Target, Updater, Value};

#[derive(Clone, Debug, Default)]
pub struct Sketch {
    pub blocks: Vec<Block>,
    pub edges: Vec<Vec<Block>>,
    pub insts: Vec<Vec<Inst>>,
    pub roles: Vec<Option<Role>>,
}

impl Host for Sketch {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.edges[block.index()].iter().copied()
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts[block.index()].iter().copied()
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        match self.roles[inst.index()] {
            Some(Role::Def) => effects.write(Target::All(Spaces::ALL)),
            Some(Role::Use) => effects.read(Target::All(Spaces::ALL)),
            None => {}
        }
    }

    fn site(&self, _: Value) -> Site {
        Site::Outside
    }
}

/// An edit that has been made, as one would report it.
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
        }
    }

    pub fn edits(self) -> Vec<Edit> {
        match self {
            Self::Inserted(inst, block) => vec![Edit::Inserted(inst, block)],
            Self::Removed(inst) => vec![Edit::Removed(inst)],
            Self::Moved(inst, block) => vec![Edit::Moved(inst, block)],
            Self::Changed(inst, block) => vec![Edit::Changed(inst, block)],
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

impl Sketch {
    pub fn with_edges(edges: Vec<Vec<Block>>) -> Self {
        let (blocks, insts) =
            ((0..edges.len()).map(Block::new).collect(), vec![vec![]; edges.len()]);
        Self { blocks, edges, insts, roles: Vec::new() }
    }

    pub fn random(random: &mut Random, blocks: usize) -> Self {
        let mut edges = random_edges(random, blocks);
        if random.one_in(2) {
            // A spine makes all reachable and the dominator tree deep.
            for (from, targets) in edges.iter_mut().enumerate().take(blocks - 1) {
                targets.truncate(usize::from(random.one_in(6)));
                targets.push(Block::new(from + 1));
            }
        }
        let mut sketch = Self::with_edges(edges);
        for _ in 0..random.pick(&[0, 2, blocks / 4, 2 * blocks]) {
            let inst = sketch.new_inst(random_role(random));
            sketch.put_anywhere(random, inst);
        }
        sketch
    }

    pub fn new_inst(&mut self, role: Option<Role>) -> Inst {
        self.roles.push(role);
        Inst::new(self.roles.len() - 1)
    }

    pub fn add(&mut self, block: Block, at: usize, role: Role) -> Inst {
        let inst = self.new_inst(Some(role));
        self.insts[block.index()].insert(at, inst);
        inst
    }

    pub fn new_block(&mut self, insts: Vec<Inst>, edges: Vec<Block>) -> Block {
        let block = Block::new(self.edges.len());
        self.blocks.push(block);
        self.insts.push(insts);
        self.edges.push(edges);
        block
    }

    pub fn split(&mut self, block: Block, at: usize) -> Made {
        let insts = self.insts[block.index()].split_off(at);
        let tail = self.new_block(insts, self.edges[block.index()].clone());
        self.edges[block.index()] = vec![tail];
        Made::Split(block, tail)
    }

    pub fn reroute(&mut self, sources: Vec<Block>, target: Block) -> Made {
        let middle = self.new_block(vec![], vec![target]);
        for source in &sources {
            let edge = self.edges[source.index()].iter_mut().find(|to| **to == target);
            *edge.expect("a source leads to the target") = middle;
        }
        Made::Rerouted(sources, middle)
    }

    pub fn merge(&mut self, block: Block, into: Block) -> Made {
        let insts = core::mem::take(&mut self.insts[block.index()]);
        self.insts[into.index()].extend(insts);
        self.edges[into.index()] = core::mem::take(&mut self.edges[block.index()]);
        self.blocks.retain(|&other| other != block);
        Made::Merged(block, into)
    }

    pub fn remove_blocks(&mut self, mut blocks: Vec<Block>) -> Made {
        blocks.sort();
        self.blocks.retain(|block| blocks.binary_search(block).is_err());
        for block in &self.blocks {
            self.edges[block.index()].retain(|to| blocks.binary_search(to).is_err());
        }
        Made::BlocksRemoved(blocks)
    }

    /// Copies a sorted `region`, less the instructions that are `dropped`, behind a new edge.
    pub fn copy(
        &mut self,
        region: &[Block],
        source: Block,
        mut dropped: impl FnMut() -> bool,
    ) -> Made {
        let first = self.edges.len();
        let copy_of = |to| region.binary_search(&to).map_or(to, |at| Block::new(first + at));
        let mut clones = Vec::new();
        for &block in region {
            let insts = self.copy_insts(block, &mut dropped);
            clones.push(self.new_block(insts, self.successors(block).map(copy_of).collect()));
        }
        self.edges[source.index()].push(clones[0]);
        Made::Cloned(clones, source)
    }

    pub fn copy_into(&mut self, block: Block, into: Block, dropped: impl FnMut() -> bool) -> Made {
        let copies = self.copy_insts(block, dropped);
        self.insts[into.index()].extend(copies);
        self.edges[into.index()] = self.edges[block.index()].clone();
        Made::ClonedInto(into)
    }

    fn copy_insts(&mut self, block: Block, mut dropped: impl FnMut() -> bool) -> Vec<Inst> {
        let kept = self.insts[block.index()].clone().into_iter().filter(|_| !dropped());
        kept.map(|inst| self.new_inst(self.roles[inst.index()])).collect()
    }

    fn put_anywhere(&mut self, random: &mut Random, inst: Inst) -> Block {
        let block = random.pick(&self.blocks);
        let insts = &mut self.insts[block.index()];
        insts.insert(random.below(insts.len() + 1), inst);
        block
    }

    fn predecessors(&self, block: Block) -> Vec<Block> {
        let edges = self.blocks().flat_map(|from| self.successors(from).map(move |to| (from, to)));
        edges.filter(|&(_, to)| to == block).map(|(from, _)| from).collect()
    }

    /// Makes one edit of any kind.
    pub fn edit(&mut self, random: &mut Random) -> Made {
        loop {
            let made =
                if random.one_in(2) { self.edit_inst(random) } else { self.edit_flow(random) };
            if let Some(made) = made {
                return made;
            }
        }
    }

    fn edit_inst(&mut self, random: &mut Random) -> Option<Made> {
        if random.one_in(4) {
            let inst = self.new_inst(random_role(random));
            return Some(Made::Inserted(inst, self.put_anywhere(random, inst)));
        }
        let mut tries = (0..8).map(|_| random.pick(&self.blocks));
        let block = tries.find(|block| !self.insts[block.index()].is_empty())?;
        let at = random.below(self.insts[block.index()].len());
        let inst = self.insts[block.index()][at];
        if random.one_in(5) {
            self.roles[inst.index()] = random_role(random);
            return Some(Made::Changed(inst, block));
        }
        self.insts[block.index()].remove(at);
        let stays = random.one_in(2);
        Some(if stays {
            Made::Moved(inst, self.put_anywhere(random, inst))
        } else {
            Made::Removed(inst)
        })
    }

    fn edit_flow(&mut self, random: &mut Random) -> Option<Made> {
        let (block, entry) = (random.pick(&self.blocks), self.blocks[0]);
        let other = Some(random.pick(&self.blocks)).filter(|&other| other != entry);
        let (insts, edges) = (&mut self.insts[block.index()], &mut self.edges[block.index()]);
        let edge = (!edges.is_empty()).then(|| random.below(edges.len()));
        let next = edge.map(|edge| edges[edge]);
        match random.below(20) {
            0..3 => edges.push(other?),
            3 => edges.extend(core::iter::repeat_n(next?, random.pick(&[1, 1, 1, 20]))),
            4..7 => drop(edges.remove(edge?)),
            7 => edges[edge?] = other?,
            8 | 9 => {
                let at = random.below(insts.len() + 1);
                return Some(self.split(block, at));
            }
            10..13 => {
                let mut sources = self.predecessors(next?);
                sources.retain(|&source| source == block || random.one_in(2));
                return Some(self.reroute(sources, next?));
            }
            13..16 => {
                let fits =
                    edges.len() == 1 && next != Some(block) && self.predecessors(next?).len() == 1;
                return fits.then(|| Some(self.merge(next?, block)))?;
            }
            16 if random.one_in(3) => {
                insts.truncate(random.below(insts.len() + 1));
                edges.clear();
                return Some(Made::CutShort(block));
            }
            16 => return Some(self.copy_into(next?, block, || random.one_in(3))),
            17 => {
                let flow = crate::flow::Flow::new(self);
                let mut dead = self.blocks.clone();
                dead.retain(|&b| !flow.dominators().is_reachable(b) && random.one_in(2));
                dead.extend(other.filter(|_| random.one_in(3)));
                return Some(self.remove_blocks(dead));
            }
            _ => {
                let mut region = vec![next?];
                for _ in 0..random.below(4) {
                    region.extend(self.successors(random.pick(&region)));
                }
                region.sort();
                region.dedup();
                return random.one_in(2).then(|| self.copy(&region, block, || random.one_in(3)));
            }
        }
        Some(Made::Edges(block))
    }
}

fn random_role(random: &mut Random) -> Option<Role> {
    random.pick(&[Some(Role::Def), Some(Role::Def), Some(Role::Use), Some(Role::Use), None])
}
