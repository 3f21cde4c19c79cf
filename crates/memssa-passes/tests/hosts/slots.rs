//! The capability for stack slots, for the core's random programs.

use std::ops::Range;

use memssa::testing::{Labels, OBJECT_SIZE, Op};
use memssa::{Block, Callee, Host, Inst, Value, constant_offset};
use memssa_passes::{Address, Editor, Home, Part, Position, Reason, Scope, Slots, Storage, Usage};

use crate::host::Subject;

impl Subject {
    /// How `op` uses its operand at `position`.
    fn usage(&self, op: &Op, position: usize) -> Usage {
        match (op, position) {
            (Op::Load(..) | Op::LoadPointer(_) | Op::Copy(..) | Op::Discard(_), _)
            | (Op::Store(..) | Op::Fill(..) | Op::Step { .. }, 0)
            | (Op::StorePointer { .. }, 1) => Usage::Address,
            (&Op::Call(Callee::Direct(callee), _), _) => {
                let summary = self.summaries().and_then(|it| it.function(callee));
                let summary = summary.filter(|it| !it.captures(position as u32));
                summary.map_or(Usage::Escapes, |it| Usage::Argument(it.parameter(position as u32)))
            }
            _ => Usage::Escapes,
        }
    }

    fn usages(&self, inst: Inst, value: Value) -> impl Iterator<Item = Usage> {
        let positions =
            self.operands(inst.index()).into_iter().enumerate().filter(move |it| it.1 == value);
        positions.map(move |it| self.usage(self.op(inst.index()), it.0))
    }
}

impl Slots for Subject {
    fn slots(&self) -> Vec<(Value, Storage)> {
        let slots = self.instructions(Block::new(0)).filter(|it| *self.op(it.index()) == Op::Slot);
        let storage = |start: Value| {
            let size =
                self.sizes.iter().find(|it| it.0 == start).map_or(OBJECT_SIZE as u64, |it| it.1);
            (start, Storage { size, align: 1, scope: Scope::Local })
        };
        slots
            .filter(|_| self.function.has_undefined_slots)
            .map(|it| storage(Value::new(it.index())))
            .collect()
    }

    fn uses(&self, value: Value, uses: &mut Vec<(Inst, Usage)>) {
        for &inst in self.function.blocks.iter().flatten() {
            uses.extend(self.usages(inst, value).map(|usage| (inst, usage)));
        }
    }

    fn add_slot(&mut self, storage: Storage, _: Value) -> Option<Value> {
        let start = self.add(Op::Slot, Some(Position::Start(Block::new(0))));
        self.sizes.push((start, storage.size));
        Some(start)
    }

    fn redirect(&mut self, user: Inst, old: Value, new: Address) -> bool {
        // No program may depend on which address it sees, but the output would show it.
        let slot = constant_offset(&self.toy(), old).0;
        if self.may_escape(user, old) {
            let renamed = self.function.renamed_slots.iter().rfind(|it| it.0 == slot);
            self.function.renamed_slots.push((new.pointer, renamed.map_or(slot, |it| it.1)));
        }
        let position = match self.op(user.index()) {
            Op::Phi(_) => Position::End(Block::new(0)),
            _ => Position::Before(user),
        };
        let step = Op::Step { base: new.pointer, bytes: new.offset, index: None, in_bounds: false };
        let address = if new.offset == 0 { new.pointer } else { self.add(step, Some(position)) };
        let operands = self.op_mut(user.index()).operands().into_iter();
        operands.filter(|it| *it.0 == old).for_each(|it| *it.0 = address);
        self.weaken(user, Reason::SharesObject);
        true
    }

    fn split(&mut self, whole: Inst, bytes: Range<u64>, part: Part, next: Inst) -> Option<Inst> {
        let (mut op, position) = (self.op(whole.index()).clone(), Some(Position::Before(next)));
        let (accesses, size) = (op.accesses(), bytes.end - bytes.start);
        let offset = accesses[0].1.offset + bytes.start as i64;
        let mut address = |side: usize| {
            let base = accesses[side].1.pointer;
            self.add(Op::Step { base, bytes: offset, index: None, in_bounds: true }, position)
        };
        let op = match part {
            Part::Same => {
                if let Op::Fill(.., range) | Op::Copy(_, range) = &mut op {
                    *range = offset..offset + size as i64;
                }
                op
            }
            Part::Load(_) if size > 8 => return None,
            Part::Load(like) => {
                let from = address(1);
                match like.map(|it| self.op(it.index())) {
                    Some(Op::LoadPointer(_) | Op::StorePointer { .. }) => Op::LoadPointer(from),
                    _ => Op::Load(from, size, Labels::default()),
                }
            }
            Part::Store(value) => {
                let to = address(0);
                match self.op(value.index()) {
                    Op::LoadPointer(_) => Op::StorePointer { value, to },
                    _ => Op::Store(to, value, size, Labels::default()),
                }
            }
        };
        Some(Inst::new(self.add(op, position).index()))
    }

    fn relocate_variables(&mut self, _: Value, _: Range<u64>, _: Home) {}
}

impl Subject {
    /// Whether `pointer` escapes at `user`, or by way of the steps that follow from there.
    fn may_escape(&self, user: Inst, pointer: Value) -> bool {
        let mut uses = Vec::from_iter(self.usages(user, pointer).map(|usage| (user, usage)));
        while let Some((inst, usage)) = uses.pop() {
            match self.op(inst.index()) {
                Op::Step { .. } => self.uses(Value::new(inst.index()), &mut uses),
                _ if usage == Usage::Escapes => return true,
                _ => {}
            }
        }
        false
    }
}
