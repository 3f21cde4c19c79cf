//! Listing the differences between two bodies, and checking that the C API can make each.

use llvm_sys::core::{LLVMGetNumOperands, LLVMGetOperand};
use memssa_ir::{Flags, Function, Inst, Opcode, Value};

use super::attachments::Attachments;
use super::{Change, Constants, Replay, builder, change};
use crate::handles::Locals;

impl<'r, 'm, 'a> Replay<'r, 'm, 'a> {
    /// Gives nothing if `after` cannot be reached exactly.
    ///
    /// # Safety
    /// `before` is a body of the module of `constants`, and LLVM still holds it as it was read.
    /// `after` is an edited copy.
    pub unsafe fn plan(
        constants: &'r mut Constants<'m, 'a>,
        before: &'r Function,
        after: &'r Function,
    ) -> Option<Self> {
        // SAFETY: The function has not changed.
        let old = unsafe { Locals::new(&constants.globals, before) };
        // SAFETY: Those are its handles.
        let attachments = unsafe { Attachments::new(before, &old) }?;
        let (built, changes) = (Vec::new(), Vec::new());
        let mut replay = Self { constants, before, after, old, built, changes };
        replay.learn_handles();

        let mut changes = Vec::new();
        for inst in after.all_insts() {
            let is_kept = replay.is_kept(inst);
            if is_kept {
                replay.compare(inst, &mut changes)?;
            } else {
                replay.describe_new(inst, &mut changes)?;
            }
            let had = if is_kept { before.attachments(inst) } else { &[] };
            attachments.compare(inst, had, after.attachments(inst), &mut changes)?;
            replay.changes.extend(changes.drain(..).map(|change| (inst, change)));
        }
        for (old, new) in before.debug_values().zip(after.debug_values()) {
            (old == new || replay.has_handle(new)).then_some(())?;
        }
        // After a move within a block, it is not known which instructions the debug records stay at.
        let is_in_order = |block| after.insts(block).filter(|&it| replay.stays(it)).is_sorted();
        after.blocks().all(is_in_order).then_some(replay)
    }

    fn learn_handles(&mut self) {
        let (body, module) = (self.before, self.constants.module);
        for (inst, &handle) in body.all_insts().zip(&self.old.insts) {
            // SAFETY: The handle is that of `inst`.
            unsafe { self.constants.learn(inst.into(), body[inst].ty(), handle) };
            for (index, &operand) in body.operands(inst).iter().enumerate() {
                if let Some(slot) = self.slot(inst, index).filter(|_| operand.as_inst().is_none()) {
                    let ty = body.type_of(module, operand);
                    // SAFETY: LLVM has that operand in that slot.
                    unsafe { self.constants.learn(operand, ty, LLVMGetOperand(handle, slot)) };
                }
            }
        }
    }

    /// Where LLVM keeps an operand of the old instruction `inst`, unless it is a block or is part
    /// of the instruction, like a case or a mask.
    fn slot(&self, inst: Inst, index: usize) -> Option<u32> {
        let (opcode, operands) = (self.before[inst].opcode(), self.before.operands(inst));
        // SAFETY: The handle is an instruction.
        let count = unsafe { LLVMGetNumOperands(self.old.insts[inst.index()]) } as usize;
        let is_last_value = || operands.get(index + 1).is_none_or(|it| it.as_block().is_some());
        let slot = match opcode {
            _ if operands[index].as_block().is_some() => return None,
            Opcode::Switch if index > 0 => return None,
            Opcode::Phi => index / 2,
            // The callee comes after the successors, and the parent pad after the arguments.
            Opcode::Invoke | Opcode::CallBr if is_last_value() => count - 1,
            Opcode::CatchPad | Opcode::CleanupPad => (index + count - 1) % count,
            _ => index,
        };
        (slot < count).then_some(slot as u32)
    }

    fn has_handle(&mut self, value: Value) -> bool {
        match value.as_inst() {
            // It stands for the poison of its type.
            Some(inst) if self.after[inst].is_erased() => {
                self.constants.ty(self.after[inst].ty()).is_some()
            }
            _ => value.is_local() || self.constants.value(value).is_some(),
        }
    }

    fn compare(&mut self, inst: Inst, changes: &mut Vec<Change>) -> Option<()> {
        let (before, after) = (self.before, self.after);
        let (old, new) = (&before[inst], &after[inst]);
        let (had, has) = (before.operands(inst), after.operands(inst));
        (had.len() == has.len()).then_some(())?;
        let first_successor = has.len() - has.iter().filter_map(|it| it.as_block()).count();
        for (index, (&had, &has)) in had.iter().zip(has).enumerate() {
            if had == has && has.as_inst().is_none_or(|it| !after[it].is_erased()) {
                continue;
            }
            self.has_handle(has).then_some(())?;
            changes.push(match has.as_block() {
                Some(_) => Change::Successor((index - first_successor) as u32, has),
                None => Change::Operand(self.slot(inst, index)?, has),
            });
        }
        change::compare_flags(new.opcode(), old.flags(), new.flags(), changes)?;
        if old.align() != new.align() {
            changes.push(change::align(new.align())?);
        }
        match before.call(inst).zip(after.call(inst)) {
            Some((old, new)) => change::compare_attributes(old, new, changes),
            None => Some(()),
        }
    }

    fn describe_new(&mut self, inst: Inst, changes: &mut Vec<Change>) -> Option<()> {
        let (body, module) = (self.after, self.constants.module);
        let (data, operands) = (&body[inst], body.operands(inst));
        builder::can_build(body, module, inst).then_some(())?;
        self.constants.ty(builder::built_type(body, inst))?;
        for (index, &operand) in operands.iter().enumerate() {
            self.has_handle(operand).then_some(())?;
            if data.opcode() != Opcode::Phi && builder::needs_placeholder(index, operand) {
                self.constants.ty(body.type_of(module, operand))?;
                changes.push(Change::Operand(index as u32, operand));
            }
        }
        match data.opcode() {
            Opcode::Phi => changes
                .extend(operands.chunks_exact(2).map(|pair| Change::Incoming(pair[0], pair[1]))),
            Opcode::Load | Opcode::Store | Opcode::Alloca => {
                changes.push(change::align(data.align())?)
            }
            Opcode::Call => {
                let aligns = (1..).zip(body.call(inst)?.arg_attrs()).filter(|it| it.1.align() > 1);
                changes.extend(
                    aligns.map(|(place, it)| Change::AddAttribute(place, "align", it.align())),
                );
            }
            _ => {}
        }
        self.built.push(inst);
        change::compare_flags(data.opcode(), Flags::empty(), data.flags() - Flags::TAIL, changes)
    }
}
