//! Carrying out a plan.

use std::ptr::null_mut;

use hashbrown::HashMap;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use memssa_ir::{Inst, Opcode, Type, Value, ValueKind};

use super::Replay;
use super::builder::{Builder, built_type, needs_placeholder};
use crate::handles::{Locals, name};

const PLANNED: &str = "the plan has found a handle for it";

impl Replay<'_, '_, '_> {
    /// Edits LLVM's function, and gives the instructions and blocks that it deleted.
    pub fn apply(mut self) -> Vec<LLVMValueRef> {
        // SAFETY: The plan has a change for each operand that starts as a placeholder.
        let builder = unsafe { Builder::new(self.old.function) };
        let mut new = self.old.clone();
        self.add_blocks(&mut new);
        self.add_insts(&mut new, &builder);
        for (inst, change) in std::mem::take(&mut self.changes) {
            // SAFETY: It was planned for this instruction, and every value now has a handle.
            unsafe { change.apply(new.insts[inst.index()], |value| self.handle(&new, value)) };
        }
        let gone: Vec<_> = self.before.all_insts().filter(|&inst| !self.is_kept(inst)).collect();
        self.replace_uses(&new, &gone);
        self.arrange(&new, &gone, &builder);
        let mut removed = self.delete_blocks();
        removed.extend(gone.iter().map(|inst| self.old.insts[inst.index()]));
        removed
    }

    fn ty(&mut self, ty: Type) -> LLVMTypeRef {
        self.constants.ty(ty).expect(PLANNED)
    }

    fn handle(&mut self, new: &Locals, value: Value) -> LLVMValueRef {
        // SAFETY: The argument and the block belong to the function, and the type to its context.
        unsafe {
            match value.kind() {
                ValueKind::Inst(inst) if self.after[inst].is_erased() => {
                    LLVMGetPoison(self.ty(self.after[inst].ty()))
                }
                ValueKind::Inst(inst) => new.insts[inst.index()],
                ValueKind::Arg(arg) => LLVMGetParam(new.function, arg.index() as u32),
                ValueKind::Block(block) => LLVMBasicBlockAsValue(new.blocks[block.index()]),
                _ => self.constants.value(value).expect(PLANNED),
            }
        }
    }

    fn add_blocks(&self, new: &mut Locals) {
        new.blocks.resize(self.after.block_count(), null_mut());
        let context = self.constants.context;
        for (previous, block) in self.after.blocks().zip(self.after.blocks().skip(1)) {
            if block.index() >= self.before.block_count() {
                // SAFETY: The previous block is an old one, or has just been added.
                unsafe {
                    let added = LLVMAppendBasicBlockInContext(context, new.function, c"".as_ptr());
                    LLVMMoveBasicBlockAfter(added, new.blocks[previous.index()]);
                    new.blocks[block.index()] = added;
                }
            }
        }
    }

    fn add_insts(&mut self, new: &mut Locals, builder: &Builder) {
        let (body, module) = (self.after, self.constants.module);
        new.insts.resize(body.inst_count(), null_mut());
        for inst in self.built.clone() {
            let opcode = body[inst].opcode();
            let operands = if opcode == Opcode::Phi { &[] } else { body.operands(inst) };
            let operand = |(index, &operand)| match needs_placeholder(index, operand) {
                // SAFETY: It is the type of an operand.
                true => unsafe { builder.placeholder(self.ty(body.type_of(module, operand))) },
                false => self.handle(new, operand),
            };
            let mut operands: Vec<_> = operands.iter().enumerate().map(operand).collect();
            // SAFETY: The plan has checked the instruction. An old one at its index is a phi.
            unsafe {
                let built = builder.build(opcode, self.ty(built_type(body, inst)), &mut operands);
                if let Some(&phi) = self.old.insts.get(inst.index()) {
                    let name = name(phi).to_vec();
                    LLVMSetValueName2(phi, c"".as_ptr(), 0);
                    LLVMSetValueName2(built, name.as_ptr().cast(), name.len());
                }
                new.insts[inst.index()] = built;
            }
        }
    }

    /// Takes all uses from the instructions that go. Debug records follow a replaced value.
    fn replace_uses(&mut self, new: &Locals, gone: &[Inst]) {
        let pairs = self.before.debug_values().zip(self.after.debug_values());
        let replacements: HashMap<_, _> = pairs.filter(|(old, new)| old != new).collect();
        for &inst in gone.iter().filter(|&&inst| self.before[inst].ty() != Type::VOID) {
            let value = Value::from(inst);
            // A phi that was built again has real uses, and those need the new phi.
            let replacement = replacements.get(&value).filter(|_| self.after[inst].is_erased());
            let replacement = self.handle(new, *replacement.unwrap_or(&value));
            // SAFETY: The two are different values of one type.
            unsafe { LLVMReplaceAllUsesWith(self.old.insts[inst.index()], replacement) };
        }
    }

    /// Gives each block that remains its instructions. Debug records stay where they were.
    fn arrange(&self, new: &Locals, gone: &[Inst], builder: &Builder) {
        for inst in self.after.all_insts().filter(|&inst| !self.stays(inst)) {
            // SAFETY: It is in its old block or in the scratch block.
            unsafe { LLVMInstructionRemoveFromParent(new.insts[inst.index()]) };
        }
        // A block is deleted whole, because LLVM would lose the records of one without a terminator.
        for inst in gone.iter().filter(|&&it| !self.after.is_removed(self.before[it].block())) {
            // SAFETY: It has no uses left.
            unsafe { LLVMInstructionEraseFromParent(self.old.insts[inst.index()]) };
        }
        for block in self.after.blocks() {
            let (last, mut next) = (self.after.last_inst(block), null_mut());
            for inst in std::iter::successors(last, |&inst| self.after.prev_inst(inst)) {
                let handle = new.insts[inst.index()];
                if !self.stays(inst) {
                    // SAFETY: It was taken out above, and all that follows it is in place.
                    unsafe { builder.place(handle, new.blocks[block.index()], next) };
                }
                next = handle;
            }
        }
    }

    fn delete_blocks(&self) -> Vec<LLVMValueRef> {
        let dead = self.before.blocks().filter(|&block| self.after.is_removed(block));
        let dead: Vec<_> = dead.map(|block| self.old.blocks[block.index()]).collect();
        // SAFETY: Only dead blocks branch to dead blocks. Once each branches only to itself, they
        // can go in any order.
        unsafe {
            for &block in &dead {
                let terminator = LLVMGetBasicBlockTerminator(block);
                for edge in 0..LLVMGetNumSuccessors(terminator) {
                    LLVMSetSuccessor(terminator, edge, block);
                }
            }
            let values = dead.iter().map(|&block| LLVMBasicBlockAsValue(block)).collect();
            dead.into_iter().for_each(|block| LLVMDeleteBasicBlock(block));
            values
        }
    }
}
