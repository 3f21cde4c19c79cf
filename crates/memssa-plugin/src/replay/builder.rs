//! Building the instructions that the passes add, and putting instructions in their places.

use llvm_sys::LLVMOpcode;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMBuilderRef, LLVMTypeRef, LLVMValueRef};
use memssa_ir::{Function, Inst, Module, Opcode, Type, Value};

use crate::handles::name;

fn cast(opcode: Opcode) -> Option<LLVMOpcode> {
    match opcode {
        Opcode::BitCast => Some(LLVMOpcode::LLVMBitCast),
        Opcode::PtrToInt => Some(LLVMOpcode::LLVMPtrToInt),
        Opcode::Trunc => Some(LLVMOpcode::LLVMTrunc),
        Opcode::ZExt => Some(LLVMOpcode::LLVMZExt),
        _ => None,
    }
}

/// Whether [`Builder::build`] knows `inst`.
pub(super) fn can_build(body: &Function, module: &Module<'_>, inst: Inst) -> bool {
    let (data, operands) = (&body[inst], body.operands(inst));
    match data.opcode() {
        Opcode::Phi | Opcode::LShr | Opcode::Shl | Opcode::Or | Opcode::Mul => true,
        Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector => true,
        Opcode::Load | Opcode::Store => data.ordering().is_none(),
        Opcode::Alloca => data.ty() == Type::PTR && module.data_layout().alloca_space() == 0,
        // These are fills, copies and lifetime markers, and only their alignments matter.
        Opcode::Call => body
            .call(inst)
            .is_some_and(|it| it.direct_callee(module).is_some() && it.bundles(module).len() == 0),
        Opcode::Br => operands.len() == 1,
        Opcode::ExtractValue => operands.len() == 2,
        Opcode::InsertValue => operands.len() == 3,
        Opcode::GetElementPtr => operands.len() == 2 && data.source_type() == Type::I8,
        // LLVM builds nothing for a cast to the same type.
        opcode => cast(opcode).is_some() && body.type_of(module, operands[0]) != data.ty(),
    }
}

/// The type that [`Builder::build`] takes for `inst`.
pub(super) fn built_type(body: &Function, inst: Inst) -> Type {
    if body[inst].opcode() == Opcode::Alloca { body[inst].source_type() } else { body[inst].ty() }
}

/// Whether an operand is set only after building. A local may not exist yet, and LLVM would fold
/// an instruction that has only constants.
pub(super) fn needs_placeholder(index: usize, operand: Value) -> bool {
    operand.as_block().is_none() && (index == 0 || operand.is_local())
}

/// Builds into a scratch block, which is deleted with all that is left in it on drop.
pub(super) struct Builder {
    builder: LLVMBuilderRef,
    scratch: LLVMBasicBlockRef,
}

impl Builder {
    /// # Safety
    /// `function` outlives the result, which outlives every use of its placeholders.
    pub unsafe fn new(function: LLVMValueRef) -> Self {
        // SAFETY: The function is valid.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(function));
            let scratch = LLVMAppendBasicBlockInContext(context, function, c"".as_ptr());
            let builder = LLVMCreateBuilderInContext(context);
            LLVMPositionBuilderAtEnd(builder, scratch);
            Self { builder, scratch }
        }
    }

    /// # Safety
    /// `ty` is a first-class type of the function's context.
    pub unsafe fn placeholder(&self, ty: LLVMTypeRef) -> LLVMValueRef {
        // SAFETY: The caller vouches for the type.
        unsafe { LLVMBuildFreeze(self.builder, LLVMGetPoison(ty), c"".as_ptr()) }
    }

    /// An instruction without flags, attributes or attachments. A phi has no values yet. `ty` is
    /// its type, or what it allocates.
    ///
    /// # Safety
    /// These are the parts of one that [`can_build`] accepts, and nothing has been placed yet.
    pub unsafe fn build(
        &self,
        opcode: Opcode,
        ty: LLVMTypeRef,
        operands: &mut [LLVMValueRef],
    ) -> LLVMValueRef {
        let (builder, name) = (self.builder, c"".as_ptr());
        // SAFETY: The operands are those of a well-typed instruction.
        unsafe {
            match (opcode, operands) {
                (Opcode::Phi, _) => LLVMBuildPhi(builder, ty, name),
                (Opcode::Alloca, _) => LLVMBuildAlloca(builder, ty, name),
                (Opcode::Call, [arguments @ .., callee]) => {
                    let (ty, count) = (LLVMGlobalGetValueType(*callee), arguments.len() as u32);
                    LLVMBuildCall2(builder, ty, *callee, arguments.as_mut_ptr(), count, name)
                }
                (Opcode::Br, [to]) => LLVMBuildBr(builder, LLVMValueAsBasicBlock(*to)),
                (Opcode::Load, [address]) => LLVMBuildLoad2(builder, ty, *address, name),
                (Opcode::Store, [value, address]) => LLVMBuildStore(builder, *value, *address),
                (Opcode::LShr, [left, right]) => LLVMBuildLShr(builder, *left, *right, name),
                (Opcode::Shl, [left, right]) => LLVMBuildShl(builder, *left, *right, name),
                (Opcode::Or, [left, right]) => LLVMBuildOr(builder, *left, *right, name),
                (Opcode::InsertValue, [whole, part, index]) => {
                    let index = LLVMConstIntGetZExtValue(*index) as u32;
                    LLVMBuildInsertValue(builder, *whole, *part, index, name)
                }
                (Opcode::InsertElement, [vector, part, lane]) => {
                    LLVMBuildInsertElement(builder, *vector, *part, *lane, name)
                }
                (Opcode::Mul, [left, right]) => LLVMBuildMul(builder, *left, *right, name),
                (Opcode::GetElementPtr, [base, offset]) => {
                    let byte = LLVMInt8TypeInContext(LLVMGetTypeContext(ty));
                    LLVMBuildGEP2(builder, byte, *base, offset, 1, name)
                }
                (Opcode::ExtractValue, [whole, index]) => {
                    let index = LLVMConstIntGetZExtValue(*index) as u32;
                    LLVMBuildExtractValue(builder, *whole, index, name)
                }
                (Opcode::ExtractElement, [vector, lane]) => {
                    LLVMBuildExtractElement(builder, *vector, *lane, name)
                }
                (Opcode::ShuffleVector, [left, right, mask]) => {
                    LLVMBuildShuffleVector(builder, *left, *right, *mask, name)
                }
                (_, operands) => {
                    let opcode = cast(opcode).expect("the plan has checked it");
                    LLVMBuildCast(builder, opcode, operands[0], ty, name)
                }
            }
        }
    }

    /// Puts `inst` before `next` and its debug records, or last if `next` is null.
    ///
    /// # Safety
    /// `inst` is in no block, and `next` is null or in `block`.
    pub unsafe fn place(&self, inst: LLVMValueRef, block: LLVMBasicBlockRef, next: LLVMValueRef) {
        // SAFETY: The caller vouches for the handles, and the name ends in a zero byte.
        unsafe {
            LLVMPositionBuilderBeforeDbgRecords(self.builder, block, next);
            // The builder would give it the location of `next`, and take away its name.
            LLVMSetCurrentDebugLocation2(self.builder, std::ptr::null_mut());
            let name = [name(inst), &[0]].concat();
            LLVMInsertIntoBuilderWithName(self.builder, inst, name.as_ptr().cast());
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: Both are ours, and no placeholder has a use left.
        unsafe {
            LLVMDisposeBuilder(self.builder);
            LLVMDeleteBasicBlock(self.scratch);
        }
    }
}
