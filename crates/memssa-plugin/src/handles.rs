//! LLVM's handles for what was read from its bitcode. Both list a module in the same order.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMModuleRef, LLVMValueRef};
use memssa_ir::{Function, Module};

/// # Safety
/// `first` is null or valid, and `next` is the C API's step along its list.
unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: Each item is a member of the list.
    successors(present(first), |&item| present(unsafe { next(item) })).collect()
}

/// The name of a value, which lasts until it is renamed or deleted.
///
/// # Safety
/// `value` is valid.
pub(crate) unsafe fn name<'v>(value: LLVMValueRef) -> &'v [u8] {
    let mut len = 0;
    // SAFETY: LLVM gives `len` bytes, and never null.
    unsafe {
        let start = LLVMGetValueName2(value, &mut len);
        std::slice::from_raw_parts(start.cast(), len)
    }
}

/// The handle of each global of `module`, by its index.
///
/// # Safety
/// `handle` is valid, and `module` was read from it.
pub(crate) unsafe fn globals(handle: LLVMModuleRef, module: &Module<'_>) -> Vec<LLVMValueRef> {
    // SAFETY: The module is valid, and each list is walked by its own step.
    unsafe {
        let globals = [
            list(LLVMGetFirstGlobal(handle), LLVMGetNextGlobal),
            list(LLVMGetFirstGlobalAlias(handle), LLVMGetNextGlobalAlias),
            list(LLVMGetFirstGlobalIFunc(handle), LLVMGetNextGlobalIFunc),
            list(LLVMGetFirstFunction(handle), LLVMGetNextFunction),
        ]
        .concat();
        let names = module.globals().map(|global| module[global].name.bytes());
        assert!(globals.iter().map(|&it| name(it)).eq(names), "the globals are in LLVM's order");
        globals
    }
}

/// The handles of one function. Blocks and instructions are listed by their indices.
#[derive(Clone)]
pub(crate) struct Locals {
    pub function: LLVMValueRef,
    pub blocks: Vec<LLVMBasicBlockRef>,
    pub insts: Vec<LLVMValueRef>,
}

impl Locals {
    /// # Safety
    /// `globals` are those of the module of `body`, which has not changed on either side.
    pub unsafe fn new(globals: &[LLVMValueRef], body: &Function) -> Self {
        let (function, mut insts) = (globals[body.global().index()], Vec::new());
        // SAFETY: The global is a function with a body.
        let blocks = unsafe { list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock) };
        for &block in &blocks {
            // SAFETY: The block is one of that function's.
            insts.extend(unsafe { list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction) });
        }
        assert_eq!((blocks.len(), insts.len()), (body.block_count(), body.inst_count()));
        Self { function, blocks, insts }
    }
}
