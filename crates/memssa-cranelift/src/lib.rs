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
//!
//! Beyond what Cranelift's flags promise, one thing is assumed: adding a constant, an extended
//! integer or a scaled index to an address never leads into a stack slot that the address is not in.

mod access;
mod addresses;
mod computations;
mod convert;
mod edges;
mod editor;
mod host;
mod roots;

use cranelift_codegen::ir::{Endianness, Function};
use memssa::MemorySsa;
use memssa_passes::{Control, Editor, Pass, Report};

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
    ssa: MemorySsa,
}

impl Optimizer {
    /// An optimiser for a target with this byte order.
    pub fn new(native: Endianness) -> Self {
        Self { native, ssa: MemorySsa::default() }
    }

    /// Optimises one function.
    pub fn optimize(&mut self, function: &mut Function) -> Report {
        let mut host = FunctionHost::for_editing(function, Some(self.native));
        self.ssa.rebuild(&host);
        let mut total = Report::default();
        let passes: &[Pass] =
            if self.most_stores_trap(&host) { &[Pass::Loads, Pass::Hoist] } else { &Pass::ALL };
        passes.iter().for_each(|pass| total += pass.run(&mut host, &mut self.ssa));
        total
    }

    /// In such code, WebAssembly's for one, `dse` and `licm` take time and find next to nothing.
    fn most_stores_trap(&self, host: &FunctionHost<&mut Function>) -> bool {
        let (graph, function) = (self.ssa.graph(), host.function());
        let insts = graph.all().filter_map(|access| graph.kind(access).inst());
        let stores = insts.filter(|&inst| function.dfg.insts[ir_inst(inst)].opcode().can_store());
        let (all, trapping) = stores.fold((0, 0), |(all, trapping), store| {
            (all + 1, trapping + usize::from(host.control(store) != Control::Continues))
        });
        function.sized_stack_slots.is_empty() && trapping >= 4 && 3 * trapping >= 2 * all
    }
}
