//! The entry points of the plugin. A panic cannot unwind out of `extern "C"`: it ends the process.

use std::ffi::{c_char, c_void};
use std::io::Write;

use llvm_sys::prelude::LLVMModuleRef;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(builder: *mut c_void),
    before_codegen: *const c_void,
}

unsafe extern "C" {
    fn memssa_register_pass(builder: *mut c_void);
}

/// What LLVM looks for in a plugin. It is not in the C++, because only Rust's symbols are exported.
#[unsafe(no_mangle)]
extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"memssa".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: memssa_register_pass,
        before_codegen: std::ptr::null(),
    }
}

/// Tells whether the module changed.
///
/// # Safety
/// As for [`crate::optimize()`].
#[unsafe(no_mangle)]
unsafe extern "C" fn memssa_run_pass(module: LLVMModuleRef) -> bool {
    // SAFETY: The pass manager gives a valid module, and drops its analyses if that changes.
    match unsafe { crate::optimize(module) } {
        Ok(outcome) => !outcome.changed.is_empty(),
        Err(error) => {
            _ = writeln!(std::io::stderr(), "warning: memssa left a module as it was: {error}");
            false
        }
    }
}
