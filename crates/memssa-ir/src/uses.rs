//! Who uses each local value. The lists are built when first asked for, and edits keep them true.

use std::iter::successors;

use crate::function::link;
use crate::value::NONE;
use crate::{Block, Function, Inst, Opcode, Value, ValueKind};

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The instruction.
    pub user: Inst,
    /// The position among its operands.
    pub index: usize,
}

/// Doubly linked lists, threaded through the table of operands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    of_insts: Vec<u32>,
    of_args: Vec<u32>,
    of_blocks: Vec<u32>,
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    user: Inst,
    prev: u32,
    next: u32,
}

impl Uses {
    fn build(function: &Function) -> Self {
        let mut uses = Self::default();
        uses.grow(function);
        for (index, data) in
            function.insts.iter().enumerate().rev().filter(|(_, data)| !data.is_erased())
        {
            for slot in data.operands.clone().rev() {
                uses.add(function.operands[slot as usize], slot, Inst::new(index));
            }
        }
        uses
    }

    /// Makes room for whatever has been added to `function`.
    pub fn grow(&mut self, function: &Function) {
        self.of_insts.resize(function.insts.len(), NONE);
        self.of_args.resize(function.args.len(), NONE);
        self.of_blocks.resize(function.blocks.len(), NONE);
        self.slots
            .resize(function.operands.len(), Slot { user: Inst(NONE), prev: NONE, next: NONE });
    }

    fn first(&self, value: Value) -> u32 {
        match value.kind() {
            ValueKind::Inst(inst) => self.of_insts[inst.index()],
            ValueKind::Arg(arg) => self.of_args[arg.index()],
            ValueKind::Block(block) => self.of_blocks[block.index()],
            _ => NONE,
        }
    }

    fn first_mut(&mut self, value: Value) -> Option<&mut u32> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(&mut self.of_insts[inst.index()]),
            ValueKind::Arg(arg) => Some(&mut self.of_args[arg.index()]),
            ValueKind::Block(block) => Some(&mut self.of_blocks[block.index()]),
            _ => None,
        }
    }

    pub fn add(&mut self, value: Value, slot: u32, user: Inst) {
        let Some(first) = self.first_mut(value) else { return };
        let next = std::mem::replace(first, slot);
        self.slots[slot as usize] = Slot { user, prev: NONE, next };
        if next != NONE {
            self.slots[next as usize].prev = slot;
        }
    }

    pub fn remove(&mut self, value: Value, slot: u32) {
        let Slot { prev, next, .. } = self.slots[slot as usize];
        let Some(first) = self.first_mut(value) else { return };
        match link(prev) {
            None => *first = next,
            Some(prev) => self.slots[prev as usize].next = next,
        }
        if next != NONE {
            self.slots[next as usize].prev = prev;
        }
    }
}

impl Function {
    pub(crate) fn use_lists(&self) -> &Uses {
        self.uses.get_or_init(|| Uses::build(self))
    }

    /// The uses of an instruction, argument or block: in layout order, until edits. Other values
    /// have none, and debug information is no use. The first call takes a pass over the function.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + Clone {
        let uses = self.use_lists();
        successors(link(uses.first(value)), |&slot| link(uses.slots[slot as usize].next)).map(
            |slot| {
                let user = uses.slots[slot as usize].user;
                Use { user, index: (slot - self[user].operands.start) as usize }
            },
        )
    }

    /// The predecessors of `block`, one for each edge. It rests on [`uses`](Self::uses), so a single
    /// pass over all edges is cheaper through [`successors`](Self::successors).
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.uses(block.into()).filter_map(|Use { user, index }| {
            let data = &self[user];
            let is_edge = data.opcode != Opcode::Phi
                && index + self.successor_count(user) >= data.operands.len();
            is_edge.then(|| data.block())
        })
    }
}
