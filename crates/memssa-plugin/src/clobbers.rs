//! Clobbers, in terms of LLVM's handles.

use std::collections::HashMap;

use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMModuleRef, LLVMValueRef};
use memssa::{Kind, MemorySsa, Walker};
use memssa_ir::{Error, Function};
use memssa_llvm::{Context, Rules, inst_id};

use crate::bitcode::with_bodies;
use crate::handles::{self, Locals};

/// The nearest point above an access where its memory may have been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clobber {
    /// Nothing in the function writes it before the access.
    LiveOnEntry,
    /// This instruction may write it.
    Def(LLVMValueRef),
    /// It may be written on some of the paths that meet at this block.
    Phi(LLVMBasicBlockRef),
}

/// The clobber of each instruction of `module` that is a def or a use. The answers hold until the
/// module changes.
///
/// # Errors
/// If the module's bitcode cannot be read.
///
/// # Safety
/// `module` is a module of LLVM 22 that passes its verifier, and no other thread uses its context.
pub unsafe fn clobbers(module: LLVMModuleRef) -> Result<HashMap<LLVMValueRef, Clobber>, Error> {
    let answer = |context: &Context<'_, '_>, bodies: &[Function]| {
        // SAFETY: The context was read from this module.
        let globals = unsafe { handles::globals(module, context.module()) };
        let (mut ssa, mut clobbers) = (MemorySsa::default(), HashMap::new());
        for body in bodies {
            // SAFETY: Nothing has changed since it was read.
            let locals = unsafe { Locals::new(&globals, body) };
            let host = context.host(body);
            ssa.rebuild(&host);
            for inst in body.all_insts() {
                let Some(access) = ssa.graph().access(inst_id(inst)) else { continue };
                let found = ssa.walker(&host).clobber(access);
                let clobber = match ssa.graph().kind(found) {
                    Kind::LiveOnEntry => Clobber::LiveOnEntry,
                    Kind::Def(def) => Clobber::Def(locals.insts[def.index()]),
                    Kind::Phi => Clobber::Phi(locals.blocks[ssa.graph().block(found).index()]),
                    Kind::Use(_) => unreachable!("a use clobbers nothing"),
                };
                clobbers.insert(locals.insts[inst.index()], clobber);
            }
        }
        clobbers
    };
    // SAFETY: The caller vouches for the module.
    unsafe { with_bodies(module, Rules::all(), answer) }
}
