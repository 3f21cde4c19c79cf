//! A flow graph with dense numbers, for an IR whose operations hold regions.
//!
//! An operation with regions ends the block that it stands in. Its regions follow, and then a new
//! block, which defines its results. So "before the end of a loop's preheader" is "before the loop".
//!
//! ```text
//! a                 block 0:  a, if   -> 1, 2
//! r = if { b }      block 1:  b       -> 2
//! c                 block 2:  c       (defines r)
//! ```

mod flatten;
#[cfg(test)]
mod tests;

use alloc::vec::Vec;
use core::hash::Hash;

use smallvec::SmallVec;

use crate::entity::Table;
use crate::handles::{Block, Inst, Value};
use crate::model::Site;
use crate::numbering::Numbering;

/// Where control goes from an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// To the next operation. The last of a block goes to its successors, and if it has none, ends
    /// the region. Regions of its own are not entered: its effects must cover them.
    Next,
    /// Through exactly one of its regions.
    OneOf,
    /// Through one of its regions, or none.
    AtMostOne,
    /// Through its regions in turn, again and again. It may stop before any of them.
    While,
    /// The same, but it may stop only after one of them.
    DoWhile,
    /// Out of the innermost loop.
    Break,
    /// To the end of the innermost loop's region.
    Continue,
    /// Out of the function.
    Exit,
}

/// The shape of an IR with nested regions. An IR of plain blocks is one region.
pub trait Nested {
    /// A list of blocks, entered at the first.
    type Region: Copy;
    /// A list of operations.
    type Block: Copy + Eq + Hash;
    /// An operation.
    type Op: Copy + Eq + Hash;
    /// An SSA value.
    type Value: Copy + Eq + Hash;

    /// The blocks of `region`.
    fn blocks(&self, region: Self::Region) -> impl IntoIterator<Item = Self::Block>;

    /// The values that `block` defines on entry.
    fn arguments(&self, block: Self::Block) -> impl IntoIterator<Item = Self::Value>;

    /// The operations of `block` in order.
    fn operations(&self, block: Self::Block) -> impl IntoIterator<Item = Self::Op>;

    /// The values that `op` uses.
    fn operands(&self, op: Self::Op) -> impl IntoIterator<Item = Self::Value>;

    /// The values that `op` defines.
    fn results(&self, op: Self::Op) -> impl IntoIterator<Item = Self::Value>;

    /// The regions that `op` holds.
    fn regions(&self, op: Self::Op) -> impl IntoIterator<Item = Self::Region>;

    /// Where control goes from `op`.
    fn route(&self, op: Self::Op) -> Route;

    /// The blocks of the same region that the last operation of a block may branch to.
    fn successors(&self, _op: Self::Op) -> impl IntoIterator<Item = Self::Block> {
        []
    }
}

/// The blocks, edges and numbers of one function of a [`Nested`] IR.
///
/// It answers the structural methods of [`Host`](crate::Host), which have the same names. A host
/// that is edited keeps it true with [`place`](Self::place) and [`remove`](Self::remove).
#[derive(Clone, Debug)]
pub struct Flattened<O, V> {
    ops: Numbering<O, Inst>,
    values: Numbering<V, Value>,
    layout: Vec<Block>,
    blocks: Table<Block, FlatBlock>,
    links: Table<Inst, Link>,
    /// For a result, the block is found through the instruction, which may move.
    sites: Table<Value, Site>,
}

#[derive(Clone, Debug, Default)]
struct FlatBlock {
    first: Option<Inst>,
    last: Option<Inst>,
    successors: SmallVec<[Block; 2]>,
    follows: Option<Inst>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    block: Option<Block>,
    previous: Option<Inst>,
    next: Option<Inst>,
}

impl<O: Copy + Eq + Hash, V: Copy + Eq + Hash> Flattened<O, V> {
    /// The blocks in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.layout.iter().copied()
    }

    /// The target of each edge that leaves `block`.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].successors.iter().copied()
    }

    /// The instructions of `block` in order.
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        core::iter::successors(self.blocks[block].first, |&inst| self.links[inst].next)
    }

    /// The instructions of its block after `inst`, in order.
    pub fn instructions_after(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        core::iter::successors(self.links[inst].next, |&inst| self.links[inst].next)
    }

    /// Where `value` is defined.
    #[must_use]
    pub fn site(&self, value: Value) -> Site {
        match self.sites[value] {
            Site::Inst(inst, block) => Site::Inst(inst, self.block(inst).unwrap_or(block)),
            site => site,
        }
    }

    /// The block of `inst`, unless it has been removed.
    #[must_use]
    pub fn block(&self, inst: Inst) -> Option<Block> {
        self.links[inst].block
    }

    /// The last instruction of `block`. The blocks at the top and the end of a loop have none.
    #[must_use]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last
    }

    /// The operation with regions that `block` comes straight after. A phi there is a new result.
    #[must_use]
    pub fn follows(&self, block: Block) -> Option<Inst> {
        self.blocks[block].follows
    }

    /// The number of `op`.
    ///
    /// # Panics
    /// If it was neither flattened nor placed.
    #[must_use]
    pub fn inst(&self, op: O) -> Inst {
        self.ops.get(op).expect("the operation is in the function")
    }

    /// The number of `value`.
    ///
    /// # Panics
    /// If no operation of the function uses or defines it.
    #[must_use]
    pub fn value(&self, value: V) -> Value {
        self.values.get(value).expect("the value is in the function")
    }

    /// The operation with this number.
    #[must_use]
    pub fn op(&self, inst: Inst) -> O {
        self.ops[inst]
    }

    /// The value with this number.
    #[must_use]
    pub fn handle(&self, value: Value) -> V {
        self.values[value]
    }

    /// Notes that `op`, which is new or has moved and holds no regions, now stands before `before`.
    ///
    /// # Panics
    /// If `before` has been removed.
    pub fn place(&mut self, ir: &impl Nested<Op = O, Value = V>, op: O, before: Inst) -> Inst {
        let block = self.block(before).expect("the place is in the function");
        let inst = self.link(ir, op, block, Some(before));
        self.define(ir.results(op), Site::Inst(inst, block));
        inst
    }

    /// Notes that `inst`, which holds no regions, has gone.
    pub fn remove(&mut self, inst: Inst) {
        let Link { block: Some(block), previous, next } = core::mem::take(&mut self.links[inst])
        else {
            return;
        };
        *self.next_of(previous, block) = next;
        *self.previous_of(next, block) = previous;
    }

    /// Notes where values are defined, such as a new result or argument that stands for a phi.
    pub fn define(&mut self, values: impl IntoIterator<Item = V>, site: Site) {
        for value in values {
            let value = self.mention(value);
            self.sites[value] = site;
        }
    }

    /// Numbers a value. It counts as coming from outside until its definition is met.
    fn mention(&mut self, value: V) -> Value {
        let value = self.values.number(value);
        if self.sites.get(value).is_none() {
            self.sites.push(Site::Outside);
        }
        value
    }

    /// Puts `op` before `next`, or else at the end of `block`.
    fn link(
        &mut self,
        ir: &impl Nested<Op = O, Value = V>,
        op: O,
        block: Block,
        next: Option<Inst>,
    ) -> Inst {
        let inst = self.ops.number(op);
        if self.links.get(inst).is_none() {
            self.links.push(Link::default());
        }
        self.remove(inst);
        let previous = self.previous_of(next, block).replace(inst);
        *self.next_of(previous, block) = Some(inst);
        self.links[inst] = Link { block: Some(block), previous, next };
        for operand in ir.operands(op) {
            self.mention(operand);
        }
        inst
    }

    fn next_of(&mut self, inst: Option<Inst>, block: Block) -> &mut Option<Inst> {
        inst.map_or(&mut self.blocks[block].first, |inst| &mut self.links[inst].next)
    }

    fn previous_of(&mut self, inst: Option<Inst>, block: Block) -> &mut Option<Inst> {
        inst.map_or(&mut self.blocks[block].last, |inst| &mut self.links[inst].previous)
    }
}
