//! Static control parts (SCoPs) of LLVM IR, as Polly models them.
//!
//! A SCoP is a region whose loops, branches and subscripts are affine. It is cut into
//! [`Statement`]s, and each scalar that crosses from one to another becomes an [`Access`] beside
//! those to arrays. A [`VirtualUse`] tells where an operand comes from, and a [`Marking`] what the
//! SCoP's effects depend on. The IR is never changed.
//!
//! ```
//! use memssa_ir::Module;
//! use memssa_llvm::{Context, Rules};
//! use memssa_scop::{Analysis, Options};
//!
//! let module = Module::read(b"define void @shift(ptr %a, i64 %n) {
//! entry:
//!   br label %loop
//! loop:
//!   %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!   %next = add nsw i64 %i, 1
//!   %from = getelementptr double, ptr %a, i64 %next
//!   %to = getelementptr double, ptr %a, i64 %i
//!   %x = load double, ptr %from
//!   %unused = fmul double %x, %x
//!   store double %x, ptr %to
//!   %more = icmp slt i64 %next, %n
//!   br i1 %more, label %loop, label %exit
//! exit:
//!   ret void
//! }")?;
//! let function = module.reader().read(module.find_global(b"shift").unwrap())?;
//! let context = Context::new(&module, Rules::all());
//! let analysis = Analysis::new(&context, &function);
//! let mut found = analysis.find(Options { unprofitable: true, ..Options::default() });
//!
//! let scop = found.scops_mut().next().unwrap();
//! let targets: Vec<_> = scop.accesses().map(|access| scop.target_text(access)).collect();
//! assert_eq!(targets, ["%a[i + 1]", "%a[i]"]);
//! assert_eq!(scop.sweep().instructions, 1);
//! # Ok::<(), memssa_ir::Error>(())
//! ```

mod analysis;
mod body;
mod build;
mod detect;
mod domains;
mod effects;
mod evolution;
mod forward;
mod graph;
mod loops;
mod mark;
mod memory;
mod options;
mod print;
mod regions;
mod scop;
mod sets;
mod uses;

pub use analysis::{Analysis, Found};
pub use detect::{Reason, Rejection};
pub use evolution::{Expr, ExprKind};
pub use forward::Forwarded;
pub use loops::Loop;
pub use mark::{Marking, Swept};
pub use options::{Granularity, Options};
pub use regions::Region;
pub use scop::{Access, AccessId, AccessKind, Direction, Element, Scop, Statement, StatementId};
pub use uses::{Mode, UseKind, VirtualInstruction, VirtualUse};
