//! LLVM IR as a host for [`memssa`]: effects, addresses, captures, type tags and scopes.
//!
//! A [`Context`] holds what the functions of a module share, and gives a [`FunctionHost`] for each.
//! Its defs, uses and phis are exactly LLVM's. Its answers come from the [`Rules`] that are on.
//! [`optimize()`] runs the passes on a whole module.
//!
//! ```
//! use memssa::{Kind, MemorySsa, Walker};
//! use memssa_ir::Module;
//! use memssa_llvm::{Context, Rules, inst_id};
//!
//! let module = Module::read(b"define i32 @f(ptr noalias %p, ptr %q) {
//!   store i32 1, ptr %p
//!   store i32 2, ptr %q
//!   %x = load i32, ptr %p
//!   ret i32 %x
//! }")?;
//! let function = module.reader().read(module.find_global(b"f").unwrap())?;
//! let context = Context::new(&module, Rules::all());
//! let host = context.host(&function);
//!
//! let insts: Vec<_> = function.all_insts().map(inst_id).collect();
//! let mut ssa = MemorySsa::new(&host);
//! let load = ssa.graph().access(insts[2]).unwrap();
//! let clobber = ssa.walker(&host).clobber(load);
//! assert_eq!(ssa.graph().kind(clobber), Kind::Def(insts[0]));
//! # Ok::<(), memssa_ir::Error>(())
//! ```

mod bits;
mod builtin;
mod cache;
mod callee;
mod calls;
mod computations;
mod conditions;
mod context;
mod declaration;
mod dominance;
mod editor;
mod effects;
mod globals;
mod host;
mod integers;
mod intrinsic;
mod link;
mod listing;
mod loaded;
mod optimize;
mod pairs;
mod pointers;
mod rules;
mod scopes;
mod slots;
mod symbols;
mod tags;

pub use context::Context;
pub use dominance::check_dominance;
pub use host::{FunctionHost, block_id, inst_id, ir_block, ir_global, ir_inst, symbol_id};
pub use intrinsic::Intrinsic;
pub use link::{Link, Part};
pub use listing::Listing;
pub use memssa::Answers;
pub use optimize::{effort, optimize, run_passes};
pub use rules::{Rules, UnknownRules};
