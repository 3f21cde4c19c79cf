//! Memory SSA for any compiler: which write can this load see?
//!
//! Each instruction that writes memory is a *def*, each that only reads is a *use*, and *phis*
//! merge the states of memory where paths meet. A [`Walker`] finds an access's *clobber*: the
//! nearest def or phi that may have written what it touches. An [`Updater`] keeps all of this true
//! while the code is rewritten.
//!
//! A compiler describes a function by implementing [`Host`], and keeps a [`MemorySsa`] for it:
//!
//! ```
//! use memssa::{Block, Effects, Host, Inst, Kind, Location, MemorySsa, Site, Size, Value, Walker};
//!
//! /// Four bytes at an offset from the function's one parameter.
//! enum Op {
//!     Load(i64),
//!     Store(i64),
//! }
//!
//! /// Each block has a range of instructions and its successors.
//! struct Toy {
//!     ops: Vec<Op>,
//!     blocks: Vec<(std::ops::Range<usize>, Vec<usize>)>,
//! }
//!
//! impl Host for Toy {
//!     fn blocks(&self) -> impl Iterator<Item = Block> {
//!         (0..self.blocks.len()).map(Block::new)
//!     }
//!
//!     fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
//!         self.blocks[block.index()].1.iter().copied().map(Block::new)
//!     }
//!
//!     fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
//!         self.blocks[block.index()].0.clone().map(Inst::new)
//!     }
//!
//!     fn effects(&self, inst: Inst, effects: &mut Effects) {
//!         let at = |offset| Location { offset, ..Location::new(Value::new(0), Size::Exactly(4)) };
//!         match self.ops[inst.index()] {
//!             Op::Load(offset) => effects.read(at(offset)),
//!             Op::Store(offset) => effects.write(at(offset)),
//!         }
//!     }
//!
//!     fn site(&self, _: Value) -> Site {
//!         Site::Outside
//!     }
//! }
//!
//! // p[0] = ..;  if (..) { p[1] = ..; }  use(p[0], p[1]);
//! let toy = Toy {
//!     ops: vec![Op::Store(0), Op::Store(4), Op::Load(0), Op::Load(4)],
//!     blocks: vec![(0..1, vec![1, 2]), (1..2, vec![2]), (2..4, vec![])],
//! };
//! let mut ssa = MemorySsa::new(&toy);
//! let mut walker = ssa.walker(&toy);
//! let graph = walker.graph();
//! let mut clobber = |load| graph.kind(walker.clobber(graph.access(Inst::new(load)).unwrap()));
//!
//! // The first load sees past the branch. The second sees whichever path was taken.
//! assert_eq!(clobber(2), Kind::Def(Inst::new(0)));
//! assert_eq!(clobber(3), Kind::Phi);
//! ```
//!
//! A host must give every edge and all memory that an instruction touches. Whatever else it leaves
//! unsaid is taken at its worst, and each of these makes the answers stronger:
//!
//! - [`Effects`] can list an instruction's operands, from which the library works out what escapes,
//!   and can give an access its [`Spaces`], alias [`Class`] or type [`Tag`].
//! - [`Host::pointer`] and [`Host::integer`] describe objects and address arithmetic.
//! - [`Summaries`] carry what callees do across a module, and a [`FunctionSummary`] shows one.
//!
//! [`AliasAnalysis`] answers alias and mod/ref questions without a graph. The `memssa-passes` crate
//! optimises with the same description, and `docs/your-compiler.md` builds a whole host step by step.
//!
//! The library believes its host. [`MemorySsa::verify`] finds statements that contradict each other,
//! a [`Checker`] those that a run of the program contradicts, and [`Dump`] prints them all.
//!
//! The crate needs only `core` and `alloc`.
#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod alias;
mod annotations;
mod check;
#[cfg(doctest)]
#[doc = include_str!("../../../docs/updater.md")]
struct UpdaterGuide;

mod entity;
pub mod flow;
mod graph;
mod handles;
mod ipa;
mod model;
mod nested;
mod numbering;
mod ssa;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod update;
mod walk;

pub use alias::{
    AliasAnalysis, AliasQueries, AliasResult, Cause, DecomposedLocation, SymbolicAddress,
};
pub use annotations::{Annotations, Answers};
pub use check::{Checker, Dump, Mistake};
pub use graph::{Access, Graph, Kind, Level, Placement, Point, VerifyError};
pub use handles::{Block, Class, Inst, Symbol, Tag, Value};
pub use ipa::{Description, Facts, FunctionSummary, Summariser, SymbolInfo};
pub use model::{
    Action, Argument, Call, Callee, Capture, Condition, Control, Detail, Effects, Format, Host,
    Integer, Location, Mode, Model, NoWrap, Object, Offset, Operation, Origin, PhiInputs, Pointer,
    Reach, Role, ScopeInfo, Site, Size, Spaces, Summaries, Target, Term, Transfer, Trap,
    constant_offset, offset_steps, tags_are_disjoint,
};
pub use nested::{Flattened, Nested, Route};
pub use numbering::Numbering;
pub use ssa::MemorySsa;
pub use update::{Edit, Updater};
pub use walk::{CachingWalker, Counters, TrivialWalker, Walker};
