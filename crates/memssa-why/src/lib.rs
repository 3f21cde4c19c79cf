//! Why is this load still here? Obstacles and remedies for the accesses of optimised LLVM IR.
//!
//! A [`Study`] holds a module under two sets of alias rules: LLVM's, which say what stopped the
//! compiler, and all of ours, which say whether it had to. Each thread takes an [`Explainer`] from
//! it and opens an [`Inquiry`] into a function, which gives a [`Finding`] for any access.
//!
//! ```
//! use memssa_ir::Module;
//! use memssa_llvm::{Context, Rules};
//! use memssa_why::{Change, Reason, Study};
//!
//! let module = Module::read(b"define i32 @f(ptr %p, ptr %q) {
//!   %first = load i32, ptr %p
//!   store i32 %first, ptr %q
//!   %again = load i32, ptr %p
//!   ret i32 %again
//! }")?;
//! let functions = [module.reader().read(module.find_global(b"f").unwrap())?];
//! let context = Context::new(&module, Rules::all());
//! let study = Study::new(&context, &functions);
//!
//! let again = functions[0].all_insts().nth(2).unwrap();
//! let finding = study.explainer().open(&functions[0]).explain(again, usize::MAX);
//! assert_eq!(finding.obstacles[0].reason, Reason::OverlappingArguments);
//! assert_eq!(finding.remedies[0].changes, [Change::Restrict { parameter: 0 }]);
//! # Ok::<(), memssa_ir::Error>(())
//! ```

mod address;
mod analysis;
mod assume;
mod borrows;
mod callees;
mod causes;
mod classify;
mod containers;
mod copies;
mod demangle;
mod expressions;
mod finding;
mod frequency;
mod inquiry;
mod locals;
mod loops;
mod motion;
mod names;
mod numbering;
mod passes;
mod plans;
mod positions;
mod profile;
mod remedies;
mod shares;
mod study;
mod survey;
mod vectorisation;
mod vtables;

pub use demangle::{demangle, short_name};
pub use finding::{
    Action, Change, Finding, Heat, Loop, Note, Obstacle, Place, Reason, Remedy, Situation,
};
pub use inquiry::Inquiry;
pub use positions::{Checksum, Frame, LoopHints, Positions, SourceFile};
pub use profile::{Profile, ProfileError};
pub use shares::Share;
pub use study::{Explainer, Study};
pub use survey::{Group, Identity};
