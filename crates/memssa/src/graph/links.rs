//! The primitive changes to the graph.
//!
//! Each keeps one kind of link consistent: the list of a block, or the users of a def. That the
//! operands are the right ones is for the builder and the updater to ensure.

use alloc::vec::Vec;

use super::{Access, Graph, Kind, Node, Operand, Slot};
use crate::entity::Run;
use crate::handles::Block;
use crate::model::ORDER_GAP;

impl Graph {
    /// A new access that is in no list and has no operands yet.
    #[inline]
    pub(crate) fn create(&mut self, kind: Kind, block: Block) -> Access {
        let is_numbered = matches!(kind, Kind::Def(_) | Kind::Phi);
        self.numbered += u32::from(is_numbered);
        let access = self.nodes.push(Node {
            kind,
            record: kind.inst().and_then(|inst| self.model.record(inst)),
            block: Some(block),
            number: if is_numbered { self.numbered } else { 0 },
            order: 0,
            previous: None,
            next: None,
            operands: Run::default(),
            first_user: None,
        });
        if let Some(inst) = kind.inst() {
            *self.by_inst.entry(inst) = Some(access);
        }
        access
    }

    /// Gives `block` a phi, with no operands yet.
    pub(crate) fn create_phi(&mut self, block: Block) -> Access {
        debug_assert!(self.phi(block).is_none(), "{block:?} has a phi already");
        let phi = self.create(Kind::Phi, block);
        let list = &mut self.lists[block];
        list.phi = Some(phi);
        list.last_def = list.last_def.or(Some(phi));
        self.nodes[phi].next = list.first;
        match list.first.replace(phi) {
            Some(next) => self.nodes[next].previous = Some(phi),
            None => list.last = Some(phi),
        }
        phi
    }

    /// Sets aside `count` slots for the operands of `user`, to be filled by `push_operand`.
    #[inline]
    pub(crate) fn reserve_operands(&mut self, user: Access, count: usize) {
        let start = self.operands.len();
        self.nodes[user].operands = Run::new(start, start);
        let from = self.block(user);
        for _ in 0..count {
            self.operands.push(Operand { def: user, user, from, previous: None, next: None });
        }
    }

    /// Fills the next reserved slot of `user`.
    #[inline]
    pub(crate) fn push_operand(&mut self, user: Access, from: Block, def: Access) {
        let operands = &mut self.nodes[user].operands;
        let slot = Slot::new(operands.end as usize);
        operands.end += 1;
        self.operands[slot].from = from;
        self.link(slot, def);
    }

    /// Points a slot that is in no list of users at `def`.
    #[inline]
    pub(crate) fn link(&mut self, slot: Slot, def: Access) {
        let next = self.nodes[def].first_user.replace(slot);
        // Without a next one, this goes to the slot itself and is overwritten, which saves a branch.
        self.operands[next.unwrap_or(slot)].previous = Some(slot);
        let operand = &mut self.operands[slot];
        (operand.def, operand.previous, operand.next) = (def, None, next);
    }

    /// Takes a slot out of the list of users of its def, and gives that def.
    #[inline]
    pub(crate) fn unlink(&mut self, slot: Slot) -> Access {
        let Operand { def, previous, next, .. } = self.operands[slot];
        match previous {
            Some(previous) => self.operands[previous].next = next,
            None => self.nodes[def].first_user = next,
        }
        if let Some(next) = next {
            self.operands[next].previous = previous;
        }
        def
    }

    /// Takes an access out of its block's list. The caller updates `last_def` for a def.
    #[inline]
    pub(crate) fn unlist(&mut self, access: Access) {
        let (block, Node { previous, next, .. }) = (self.block(access), self.nodes[access]);
        let list = &mut self.lists[block];
        *previous.map_or(&mut list.first, |previous| &mut self.nodes[previous].next) = next;
        *next.map_or(&mut list.last, |next| &mut self.nodes[next].previous) = previous;
        list.phi.take_if(|phi| *phi == access);
        list.last_def.take_if(|phi| *phi == access);
        self.nodes[access].block = None;
    }

    /// Puts a def or use into the list of `block` after `previous`, or else after any phi. The
    /// caller updates `last_def`. `reordered` is told of each def that is renumbered, with its old order.
    #[inline]
    pub(crate) fn list_after(
        &mut self,
        access: Access,
        block: Block,
        previous: Option<Access>,
        reordered: impl FnMut(&Self, Access, u64),
    ) {
        let previous = previous.or(self.phi(block));
        let next = previous.map_or(self.lists[block].first, |previous| self.nodes[previous].next);
        let floor = previous.map_or(0, |previous| self.nodes[previous].order);
        let order = match next {
            Some(next) => {
                if self.nodes[next].order - floor < 2 {
                    self.renumber(floor, next, reordered);
                }
                floor.midpoint(self.nodes[next].order)
            }
            None => floor + ORDER_GAP,
        };
        debug_assert!(floor < order && next.is_none_or(|next| order < self.nodes[next].order));
        let list = &mut self.lists[block];
        *previous.map_or(&mut list.first, |previous| &mut self.nodes[previous].next) = Some(access);
        *next.map_or(&mut list.last, |next| &mut self.nodes[next].previous) = Some(access);
        let node = &mut self.nodes[access];
        (node.block, node.order, node.previous, node.next) = (Some(block), order, previous, next);
        self.share_order(access);
    }

    /// Spreads out the orders from `first` on, as far as they are dense above `floor`. A run of n
    /// accesses is dense if it spans at most n² orders, which makes an insertion logarithmic on average.
    #[cold]
    fn renumber(
        &mut self,
        floor: u64,
        first: Access,
        mut reordered: impl FnMut(&Self, Access, u64),
    ) {
        let (mut dense, mut gap) = (Vec::new(), ORDER_GAP);
        for access in core::iter::successors(Some(first), |&access| self.nodes[access].next) {
            let (count, room) = (dense.len() as u64 + 1, self.nodes[access].order - floor);
            if room > count * count {
                gap = room / count;
                break;
            }
            dense.push(access);
        }
        // Each order rises, so going backwards keeps them sorted at every step.
        for (position, &access) in dense.iter().enumerate().rev() {
            let order = floor + gap * (position as u64 + 1);
            let old = core::mem::replace(&mut self.nodes[access].order, order);
            self.share_order(access);
            if self.is_def(access) {
                reordered(self, access, old);
            }
        }
    }

    /// The alias rules read the order of a def or use from the model, as they know no graph.
    #[inline]
    fn share_order(&mut self, access: Access) {
        let record = self.record(access);
        self.model.orders[record] = self.nodes[access].order;
    }

    #[inline]
    pub(crate) fn is_def(&self, access: Access) -> bool {
        matches!(self.nodes[access].kind, Kind::Def(_))
    }

    #[inline]
    pub(crate) fn has_def(&self, block: Block) -> bool {
        self.lists[block].last_def != self.lists[block].phi
    }

    #[inline]
    pub(crate) fn first_after_phi(&self, block: Block) -> Option<Access> {
        self.phi(block).map_or(self.lists[block].first, |phi| self.nodes[phi].next)
    }
}

/// Runs of operand slots that are free, by the power of two that they hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct SpareSlots {
    starts: Vec<Vec<u32>>,
    /// The builder's slots end here. Later runs have their length rounded up.
    built: u32,
}

impl SpareSlots {
    pub fn reset(&mut self, graph: &Graph) {
        self.starts.iter_mut().for_each(Vec::clear);
        self.built = graph.operands.len() as u32;
    }

    /// The same as [`Graph::reserve_operands`], with old slots if there are some.
    #[inline]
    pub fn reserve(&mut self, graph: &mut Graph, user: Access, count: usize) {
        let room = count.next_power_of_two();
        let Some(start) = self.starts.get_mut(room.ilog2() as usize).and_then(Vec::pop) else {
            return graph.reserve_operands(user, room);
        };
        graph.nodes[user].operands = Run { start, end: start };
        (0..count).for_each(|at| graph.operands[Slot::new(start as usize + at)].user = user);
    }

    /// Takes back the slots of `user`, which must be unlinked.
    #[inline]
    pub fn release(&mut self, graph: &mut Graph, user: Access) {
        let Run { start, end } = core::mem::take(&mut graph.nodes[user].operands);
        if start != end {
            let room =
                if start < self.built { end - start } else { (end - start).next_power_of_two() };
            let class = room.ilog2() as usize;
            self.starts.resize_with(self.starts.len().max(class + 1), Vec::new);
            self.starts[class].push(start);
        }
    }
}
