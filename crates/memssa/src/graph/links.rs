//! The primitive changes to the graph. Each keeps one kind of link consistent and no more.

use super::{Access, Graph, Kind, Node, Operand, Slot};
use crate::entity::Run;
use crate::host::Block;

/// The gap that the builder leaves between the orders of neighbours.
pub(crate) const ORDER_GAP: u64 = 1 << 28;

impl Graph {
    /// A new access that is in no list and has no operands yet.
    #[inline]
    pub(crate) fn create(&mut self, kind: Kind, block: Block) -> Access {
        let is_numbered = matches!(kind, Kind::Def(_) | Kind::Phi);
        self.numbered += u32::from(is_numbered);
        let access = self.nodes.push(Node {
            kind,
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

    /// Puts a def or use at the end of its block's list.
    #[inline]
    pub(crate) fn append(&mut self, access: Access, block: Block) {
        let list = &mut self.lists[block];
        let previous = list.last.replace(access);
        if matches!(self.nodes[access].kind, Kind::Def(_)) {
            list.last_def = Some(access);
        }
        let mut order = ORDER_GAP;
        match previous {
            Some(previous) => {
                self.nodes[previous].next = Some(access);
                order += self.nodes[previous].order;
            }
            None => list.first = Some(access),
        }
        let node = &mut self.nodes[access];
        (node.previous, node.order) = (previous, order);
    }

    /// Gives `block` a phi, with no operands yet.
    pub(crate) fn create_phi(&mut self, block: Block) -> Access {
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
        if let Some(next) = next {
            self.operands[next].previous = Some(slot);
        }
        let operand = &mut self.operands[slot];
        (operand.def, operand.previous, operand.next) = (def, None, next);
    }
}
