//! Memory SSA inside LLVM 22: a pass plugin, and two calls for users of inkwell and llvm-sys.
//!
//! [`clobbers()`] tells which write each access of an `LLVMModuleRef` can see, and [`optimize()`]
//! runs the passes on it in place. Both have LLVM write bitcode to memory and read that, so the
//! meaning of LLVM IR is known only to [`memssa_llvm`].
//!
//! The default feature `pass` makes the plugin and links no LLVM. A program that links LLVM through
//! inkwell or llvm-sys must turn it off.

#![allow(unsafe_code, reason = "every call of LLVM's C API is unsafe")]
#![warn(clippy::undocumented_unsafe_blocks)]

mod bitcode;
mod clobbers;
mod handles;
mod optimize;
#[cfg(feature = "pass")]
mod pass;
mod replay;

pub use clobbers::{Clobber, clobbers};
pub use memssa_ir::Error;
pub use memssa_passes::Report;
pub use optimize::{Outcome, optimize};
