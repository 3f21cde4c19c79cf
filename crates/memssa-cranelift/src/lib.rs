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
mod host;
mod regions;
mod scan;
mod slots;
mod values;

use cranelift_codegen::ir::{Endianness, Function};
use memssa::{MemorySsa, Spaces};
use memssa_passes::{Buffers, Pass, Report};

use crate::access::MAPPINGS;
use crate::scan::Scan;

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
    scan: Scan,
    ssa: MemorySsa,
    buffers: Buffers,
    mappings: Spaces,
}

impl Optimizer {
    /// An optimiser for a target with this byte order.
    pub fn new(native: Endianness) -> Self {
        let mut scan = Scan::default();
        scan.native = Some(native);
        Self { scan, ssa: MemorySsa::default(), buffers: Buffers::default(), mappings: MAPPINGS }
    }

    /// Promises that memory which could be read stays readable, whatever is called or other threads
    /// do. That holds for WebAssembly's memories, and not where a call may free or unmap memory.
    /// One load can then serve more branches.
    #[must_use]
    pub fn with_lasting_memory(self) -> Self {
        Self { mappings: Spaces::NONE, ..self }
    }

    /// Optimises one function.
    pub fn optimize(&mut self, function: &mut Function) -> Report {
        let mut host = FunctionHost::reusing(function, core::mem::take(&mut self.scan));
        host.mappings = self.mappings;
        self.ssa.rebuild(&host);
        // In such code, WebAssembly's for one, the other passes take time and find next to nothing.
        let is_sandboxed = host.function.sized_stack_slots.is_empty() && host.scan.most_trap();
        let passes: &[Pass] = if is_sandboxed { &[Pass::Loads] } else { &Pass::ALL };
        let mut total = Report::default();
        passes
            .iter()
            .for_each(|pass| total += pass.run_with(&mut host, &mut self.ssa, &mut self.buffers));
        self.scan = host.scan;
        total
    }
}
