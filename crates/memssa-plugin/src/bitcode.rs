//! Reading a module that LLVM holds, by way of its bitcode.

use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart};
use llvm_sys::prelude::LLVMModuleRef;
use memssa_ir::{Error, Function, Source};
use memssa_llvm::{Context, Rules};

/// Calls `run` with the bodies of `module` and a context that has their summaries.
///
/// # Safety
/// `module` is valid.
pub(crate) unsafe fn with_bodies<T>(
    module: LLVMModuleRef,
    rules: Rules,
    run: impl FnOnce(&Context<'_, '_>, &[Function]) -> T,
) -> Result<T, Error> {
    // SAFETY: The module is valid, and the bytes are copied before their buffer is freed.
    let bitcode = unsafe {
        let buffer = LLVMWriteBitcodeToMemoryBuffer(module);
        let (start, len) = (LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
        let bytes = std::slice::from_raw_parts(start.cast::<u8>(), len).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    };
    let sources = Source::all(&bitcode)?;
    let module = sources.first().expect("LLVM wrote one module").read()?;
    let mut reader = module.reader();
    let bodies = module.definitions().map(|global| reader.read(global));
    let bodies = bodies.collect::<Result<Vec<_>, _>>()?;
    let mut context = Context::new(&module, rules);
    context.summarise(&bodies);
    Ok(run(&context, &bodies))
}
