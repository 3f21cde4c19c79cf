//! Edits of instructions and operands. Each costs what it affects, and no handle ever changes.

mod attrs;
mod flow;
mod new_inst;
mod variables;

pub use new_inst::NewInst;
pub use variables::Home;

use crate::edits::Edits;
use crate::function::link;
use crate::inst::{Extra, Spelling};
use crate::value::NONE;
use crate::{Block, Function, Inst, InstData, Opcode, Use, Value};

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an instruction.
    Before(Inst),
    /// Just after an instruction.
    After(Inst),
    /// First in a block: the place for a phi.
    Start(Block),
    /// As early in a block as anything but a phi may stand: after its phis and its pad.
    AfterPhis(Block),
    /// Last in a block, but before its terminator if it has one.
    End(Block),
}

impl Function {
    /// Whether anything has been changed since the function was read.
    pub fn is_edited(&self) -> bool {
        self.edits.is_some()
    }

    pub(crate) fn begin_edit(&mut self) -> &mut Edits {
        self.operand_at.resize(self.operands.len(), NONE);
        let edits = self.edits.take().unwrap_or_else(|| Box::new(Edits::new(self)));
        self.edits.insert(edits)
    }

    /// The data of `inst`, whose text is about to be out of date.
    fn change(&mut self, inst: Inst) -> &mut InstData {
        self.begin_edit();
        let data = &mut self.insts[inst.index()];
        (data.spelling, data.global_operands) = (data.spelling.max(Spelling::Changed), u8::MAX);
        data
    }

    fn grow_uses(&mut self) {
        if let Some(mut uses) = self.uses.take() {
            uses.grow(self);
            self.uses = uses.into();
        }
    }

    /// Adds a new instruction. For a terminator, see [`set_terminator`](Self::set_terminator).
    pub fn insert(&mut self, position: Position, new: NewInst) -> Inst {
        let inst = self.create(new.data, new.operands.iter().map(|&value| (value, NONE)));
        self.link(inst, position);
        inst
    }

    /// Adds a copy of `original`, with the same operands, flags, attributes and attachments.
    /// Copying a terminator does not touch the phis of its successors.
    pub fn insert_copy(&mut self, position: Position, original: Inst) -> Inst {
        self.begin_edit();
        let mut data = self[original].clone();
        let slots = data.operands.clone().map(|slot| slot as usize);
        let operands: Vec<_> =
            slots.map(|slot| (self.operands[slot], self.operand_at[slot])).collect();
        data.attachments = copy_to_end(&mut self.attachments, &data.attachments);
        if data.opcode.is_call() {
            let mut call = self.calls[data.extra.0 as usize].clone();
            call.param_attrs = copy_to_end(&mut self.call_attrs, &call.param_attrs);
            data.extra = Extra(self.calls.len() as u32);
            self.calls.push(call);
        }
        let inst = self.create(data, operands.into_iter());
        self.link(inst, position);
        inst
    }

    fn create(&mut self, mut data: InstData, operands: impl Iterator<Item = (Value, u32)>) -> Inst {
        self.begin_edit();
        let (inst, start) = (Inst::new(self.insts.len()), self.operands.len() as u32);
        for (value, at) in operands {
            self.operands.push(value);
            self.operand_at.push(at);
        }
        data.operands = start..self.operands.len() as u32;
        data.spelling = Spelling::New;
        if data.opcode == Opcode::Phi {
            data.extra = Extra(0);
        }
        self.insts.push(data);
        self.grow_uses();
        self.note_uses(inst);
        inst
    }

    fn note_uses(&mut self, inst: Inst) {
        if let Some(uses) = self.uses.get_mut() {
            for slot in self.insts[inst.index()].operands.clone() {
                uses.add(self.operands[slot as usize], slot, inst);
            }
        }
    }

    fn forget_uses(&mut self, inst: Inst) {
        if let Some(uses) = self.uses.get_mut() {
            for slot in self.insts[inst.index()].operands.clone() {
                uses.remove(self.operands[slot as usize], slot);
            }
        }
    }

    /// Removes `inst`, which can still be inspected. What still uses it, debug information
    /// included, is written as using `poison`. Debug records stay where they were.
    pub fn erase(&mut self, inst: Inst) {
        self.unlink(inst);
        self.forget_uses(inst);
    }

    /// Moves `inst`, within its block or to another. Debug records stay where they were.
    pub fn move_to(&mut self, inst: Inst, position: Position) {
        if position != Position::Before(inst) && position != Position::After(inst) {
            self.unlink(inst);
            self.link(inst, position);
        }
    }

    /// Makes `next` follow `prev` in `block`; either may be the block's end.
    fn join(&mut self, block: Block, prev: u32, next: u32) {
        let ends = &mut self.blocks[block.index()];
        *link(prev).map_or(&mut ends.first, |prev| &mut self.insts[prev as usize].next) = next;
        *link(next).map_or(&mut ends.last, |next| &mut self.insts[next as usize].prev) = prev;
    }

    /// The block of `position`, and the instruction that follows it there.
    fn resolve(&self, position: Position) -> (Block, Option<Inst>) {
        match position {
            Position::Before(next) => (self[next].block(), Some(next)),
            Position::After(prev) => (self[prev].block(), self.next_inst(prev)),
            Position::Start(block) => (block, self.first_inst(block)),
            Position::End(block) => (block, self.terminator(block)),
            Position::AfterPhis(block) => {
                let leads = |opcode: Opcode| {
                    opcode == Opcode::Phi || opcode.is_pad() && !opcode.is_terminator()
                };
                (block, self.insts(block).find(|&next| !leads(self[next].opcode)))
            }
        }
    }

    fn link(&mut self, inst: Inst, position: Position) {
        let (block, next) = self.resolve(position);
        assert!(block.0 != NONE, "{position:?} is beside an erased instruction");
        let prev = next.map_or(self.blocks[block.index()].last, |next| self[next].prev);
        self.insts[inst.index()].block = block.0;
        self.join(block, prev, inst.0);
        self.join(block, inst.0, next.map_or(NONE, |next| next.0));
        if next.is_none() && self[inst].opcode != Opcode::Phi {
            self.begin_edit().pass_records(block.into(), inst.into());
        }
    }

    fn unlink(&mut self, inst: Inst) {
        assert!(!self[inst].is_erased(), "{inst:?} is already erased");
        let (block, next) = (self[inst].block(), self.next_inst(inst));
        self.begin_edit().pass_records(inst.into(), next.map_or(block.into(), Value::from));
        self.join(block, self[inst].prev, self[inst].next);
        self.insts[inst.index()].block = NONE;
    }

    /// Sets one operand to another value of the same type. For an edge, see
    /// [`set_successor`](Self::set_successor).
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        assert!(!self[inst].is_erased(), "{inst:?} is erased");
        let slot = self.change(inst).operands.clone().nth(index).expect("the operand exists");
        let old = std::mem::replace(&mut self.operands[slot as usize], value);
        if let Some(uses) = self.uses.get_mut() {
            uses.remove(old, slot);
            uses.add(value, slot, inst);
        }
    }

    /// Makes everything that uses the local `old`, debug information included, use `new` instead.
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        while let Some(Use { user, index }) = { self.uses(old).next() } {
            self.set_operand(user, index, new);
        }
        self.replace_debug_uses(old, new);
    }

    fn replace_debug_uses(&mut self, old: Value, new: Value) {
        if let Some(mentions) = self.begin_edit().debug_uses_of.remove(&old) {
            for &index in &mentions {
                self.debug_uses[index as usize].value = new;
            }
            self.begin_edit().debug_uses_of.entry(new).or_default().extend(mentions);
        }
    }

    /// Gives `phi` the value for one more edge.
    pub fn add_incoming(&mut self, phi: Inst, value: Value, from: Block) {
        assert_eq!(self[phi].opcode, Opcode::Phi);
        // A phi's extra number is the end of the room that it may grow into.
        let mut slots = self.change(phi).operands.clone();
        if slots.end + 2 > self[phi].extra.0 {
            self.forget_uses(phi);
            slots = copy_to_end(&mut self.operands, &slots);
            let room = self.operands.len() + slots.len().max(4);
            self.operands.resize(room, Value::NULL);
            self.operand_at.resize(room, NONE);
            self.insts[phi.index()].operands = slots.clone();
            self.insts[phi.index()].extra = Extra(room as u32);
            self.grow_uses();
            self.note_uses(phi);
        }
        self.insts[phi.index()].operands.end += 2;
        self.set_operand(phi, slots.len(), value);
        self.set_operand(phi, slots.len() + 1, from.into());
    }

    /// Removes the pair at `position` among the [`incoming`](Self::incoming) ones of `phi`. The
    /// last pair takes its place.
    pub fn remove_incoming(&mut self, phi: Inst, position: usize) {
        assert_eq!(self[phi].opcode, Opcode::Phi);
        let last = self.operands(phi).len() - 2;
        for half in 0..2 {
            self.set_operand(phi, 2 * position + half, self.operands(phi)[last + half]);
            // Spare slots hold a constant, which is on no list of uses.
            self.set_operand(phi, last + half, Value::NULL);
        }
        self.insts[phi.index()].operands.end -= 2;
    }
}

/// Appends a copy of part of `table` to it, and tells where.
fn copy_to_end<T: Clone>(table: &mut Vec<T>, part: &std::ops::Range<u32>) -> std::ops::Range<u32> {
    let start = table.len() as u32;
    table.extend_from_within(part.start as usize..part.end as usize);
    start..table.len() as u32
}
