//! The toy IR, with the edits that the updater knows.

use alloc::vec;
use alloc::vec::Vec;

use super::made::Made;
use crate::testing::{Function, Labels, Op, Toy};
use crate::{
    Block, Effects, Host, Inst, Integer, Pointer, Role, ScopeInfo, Site, Summaries, Tag, Value,
};

/// A function whose blocks can be removed. Its value 0 is a parameter.
#[derive(Clone, Debug)]
pub struct Sketch {
    pub blocks: Vec<Block>,
    pub function: Function,
    pub summaries: Option<Summaries>,
}

impl Host for Sketch {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function.edges[block.index()].iter().copied()
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.function.blocks[block.index()].iter().copied()
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        self.toy().effects(inst, effects);
    }

    fn site(&self, value: Value) -> Site {
        self.toy().site(value)
    }

    fn pointer(&self, value: Value) -> Pointer {
        self.toy().pointer(value)
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        self.toy().incoming(value).collect::<Vec<_>>().into_iter()
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        self.toy().integer(value)
    }

    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        self.toy().tag_parent(tag)
    }

    fn scopes_are_disjoint(
        &self,
        first: ScopeInfo,
        second: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        self.toy().scopes_are_disjoint(first, second, holds)
    }

    fn summaries(&self) -> Option<&Summaries> {
        self.summaries.as_ref()
    }
}

impl Sketch {
    pub fn new(function: Function, summaries: Option<Summaries>) -> Self {
        Self { blocks: (0..function.blocks.len()).map(Block::new).collect(), function, summaries }
    }

    /// Empty blocks.
    pub fn with_edges(edges: Vec<Vec<Block>>) -> Self {
        let (ops, blocks) = (vec![(Op::Parameter(0), None)], vec![vec![]; edges.len()]);
        Self::new(Function { ops, blocks, edges, ..Function::default() }, None)
    }

    fn toy(&self) -> Toy<'_> {
        Toy { function: &self.function, summaries: self.summaries() }
    }

    /// A load or store of the parameter.
    pub fn access(role: Role) -> Op {
        let (parameter, labels) = (Value::new(0), Labels::default());
        match role {
            Role::Def => Op::Store(parameter, parameter, 4, labels),
            Role::Use => Op::Load(parameter, 4, labels),
        }
    }

    pub fn new_inst(&mut self, op: Op) -> Inst {
        self.function.ops.push((op, None));
        Inst::new(self.function.ops.len() - 1)
    }

    pub fn add(&mut self, block: Block, at: usize, role: Role) -> Inst {
        let inst = self.new_inst(Self::access(role));
        self.function.blocks[block.index()].insert(at, inst);
        inst
    }

    pub fn new_block(&mut self, insts: Vec<Inst>, edges: Vec<Block>) -> Block {
        let block = Block::new(self.function.edges.len());
        self.blocks.push(block);
        self.function.blocks.push(insts);
        self.function.edges.push(edges);
        block
    }

    pub fn split(&mut self, block: Block, at: usize) -> Made {
        let insts = self.function.blocks[block.index()].split_off(at);
        let tail = self.new_block(insts, self.function.edges[block.index()].clone());
        self.function.edges[block.index()] = vec![tail];
        Made::Split(block, tail)
    }

    pub fn reroute(&mut self, sources: Vec<Block>, target: Block) -> Made {
        let middle = self.new_block(vec![], vec![target]);
        for source in &sources {
            let edge = self.function.edges[source.index()].iter_mut().find(|to| **to == target);
            *edge.expect("a source leads to the target") = middle;
        }
        Made::Rerouted(sources, middle)
    }

    pub fn merge(&mut self, block: Block, into: Block) -> Made {
        let insts = core::mem::take(&mut self.function.blocks[block.index()]);
        self.function.blocks[into.index()].extend(insts);
        self.function.edges[into.index()] =
            core::mem::take(&mut self.function.edges[block.index()]);
        self.blocks.retain(|&other| other != block);
        Made::Merged(block, into)
    }

    pub fn remove_blocks(&mut self, mut blocks: Vec<Block>) -> Made {
        blocks.sort();
        self.blocks.retain(|block| blocks.binary_search(block).is_err());
        for block in &self.blocks {
            self.function.edges[block.index()].retain(|to| blocks.binary_search(to).is_err());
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
        let first = self.function.edges.len();
        let copy_of = |to| region.binary_search(&to).map_or(to, |at| Block::new(first + at));
        let mut clones = Vec::new();
        for &block in region {
            let insts = self.copy_insts(block, &mut dropped);
            clones.push(self.new_block(insts, self.successors(block).map(copy_of).collect()));
        }
        self.function.edges[source.index()].push(clones[0]);
        Made::Cloned(clones, source)
    }

    pub fn copy_into(&mut self, block: Block, into: Block, dropped: impl FnMut() -> bool) -> Made {
        let copies = self.copy_insts(block, dropped);
        self.function.blocks[into.index()].extend(copies);
        self.function.edges[into.index()] = self.function.edges[block.index()].clone();
        Made::ClonedInto(into)
    }

    fn copy_insts(&mut self, block: Block, mut dropped: impl FnMut() -> bool) -> Vec<Inst> {
        let kept = self.function.blocks[block.index()].clone().into_iter().filter(|_| !dropped());
        kept.map(|inst| self.new_inst(self.function.ops[inst.index()].0.clone())).collect()
    }
}
