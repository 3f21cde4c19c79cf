//! Running the passes on a module that LLVM holds.

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use memssa::MemorySsa;
use memssa_ir::{Error, Function};
use memssa_llvm::{Context, FunctionHost, Rules};
use memssa_passes::Report;

use crate::bitcode::with_bodies;
use crate::replay::{Constants, Replay};

/// What [`optimize`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The counts of the edits that were made.
    pub report: Report,
    /// The functions that changed.
    pub changed: Vec<LLVMValueRef>,
    /// The functions that were left as they were, because the C API cannot make one of their edits.
    pub skipped: Vec<LLVMValueRef>,
    /// The instructions and blocks that were deleted. All other handles are still valid.
    ///
    /// The C API cannot change the predecessors of a phi. Such a phi is listed here, and a new one
    /// has its name.
    pub removed: Vec<LLVMValueRef>,
}

/// Runs the passes of `memssa opt` on `module`, in place.
///
/// # Errors
/// If the module's bitcode cannot be read. Nothing has changed then.
///
/// # Safety
/// `module` is a module of LLVM 22 that passes its verifier, and no other thread uses its context.
/// The handles in [`Outcome::removed`] must not be passed to LLVM afterwards.
pub unsafe fn optimize(module: LLVMModuleRef) -> Result<Outcome, Error> {
    let run = |context: &Context<'_, '_>, bodies: &[Function]| {
        // SAFETY: The context was read from this module.
        let mut constants = unsafe { Constants::new(module, context.module()) };
        let (mut ssa, mut outcome) = (MemorySsa::default(), Outcome::default());
        let effort = memssa_llvm::effort(context.module(), bodies);
        for before in bodies {
            let mut report = Report::default();
            let run = |host: &mut FunctionHost, ssa: &mut _| {
                report = memssa_llvm::run_passes(host, ssa, effort)
            };
            let Ok(Some(after)) = context.edit(before.clone(), &mut ssa, run) else { continue };
            let function = constants.globals[before.global().index()];
            // SAFETY: Each function is replayed once, so LLVM still holds this one as it was read.
            match unsafe { Replay::plan(&mut constants, before, &after) } {
                Some(replay) => {
                    outcome.removed.extend(replay.apply());
                    outcome.changed.push(function);
                    outcome.report += report;
                }
                None => outcome.skipped.push(function),
            }
        }
        outcome
    };
    // SAFETY: The caller vouches for the module.
    unsafe { with_bodies(module, Rules::all().for_passes(), run) }
}
