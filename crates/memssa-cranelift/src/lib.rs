//! Memory SSA and memory optimisations for Cranelift IR.
//!
//! Call [`optimize`] before `Context::compile`:
//!
//! ```
//! use cranelift_codegen::ir::Endianness;
//!
//! let text = "function %f(i64, i32) -> i32 {
//!     block0(v0: i64, v1: i32):
//!         store v1, v0
//!         store v1, v0+8
//!         v2 = load.i32 v0
//!         return v2
//!     }";
//! let mut function = cranelift_reader::parse_functions(text)?.remove(0);
//! memssa_cranelift::optimize(&mut function, Endianness::Little);
//! assert!(!function.to_string().contains("load"));
//! # Ok::<(), cranelift_reader::ParseError>(())
//! ```
//!
//! To ask which store a load sees, or to choose the passes, use a [`FunctionHost`].

mod access;
mod addresses;
mod convert;
mod edges;
mod editor;
mod flags;
mod host;
mod slots;

use cranelift_codegen::ir::{Endianness, Function};
use memssa::{Detail, MemorySsa};
use memssa_passes::{Buffers, Pass, Report};

pub use host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};

/// Removes redundant loads and dead stores, and moves accesses out of loops and branches.
///
/// `native` is the target's byte order, `isa.endianness()`. The function must pass Cranelift's
/// verifier. Arithmetic that is no longer used is left to Cranelift.
pub fn optimize(function: &mut Function, native: Endianness) -> Report {
    Optimizer::new(native).optimize(function)
}

/// Does what [`optimize`] does, and keeps its buffers from one function to the next.
pub struct Optimizer {
    native: Endianness,
    memory_lasts: bool,
    ssa: MemorySsa,
    buffers: Buffers,
}

impl Optimizer {
    /// An optimiser for a target with this byte order.
    pub fn new(native: Endianness) -> Self {
        let mut ssa = MemorySsa::default();
        ssa.set_detail(Detail::Full);
        Self { native, memory_lasts: false, ssa, buffers: Buffers::default() }
    }

    /// Promises that memory which could be read stays readable, whatever is called or other threads
    /// do. That holds for WebAssembly's memories, and not where a call may free or unmap memory.
    /// One load can then serve more branches.
    #[must_use]
    pub fn with_lasting_memory(self) -> Self {
        Self { memory_lasts: true, ..self }
    }

    /// Optimises one function.
    pub fn optimize(&mut self, function: &mut Function) -> Report {
        let mut host = FunctionHost::for_editing(function, Some(self.native));
        // Where most accesses may trap, as in WebAssembly, the other passes find next to nothing.
        let is_sandboxed = host.function.sized_stack_slots.is_empty() && host.editing.most_trap;
        (host.editing.omits_arithmetic, host.editing.memory_lasts) =
            (is_sandboxed, self.memory_lasts);
        self.ssa.rebuild(&host);
        let passes: &[Pass] = if is_sandboxed { &[Pass::Loads] } else { &Pass::ALL };
        let mut total = Report::default();
        for pass in passes {
            total += pass.run_with(&mut host, &mut self.ssa, &mut self.buffers);
        }
        total
    }
}
