//! Memory SSA for any compiler.
#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod alias;
#[cfg(doctest)]
#[doc = include_str!("../../../docs/updater.md")]
struct UpdaterGuide;

mod effects;
mod entity;
pub mod flow;
mod graph;
mod host;
mod ssa;
mod summary;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod update;
mod values;
mod walk;

pub use alias::Cause;
pub use effects::{Call, Callee, Effect, Effects, Location, Mode, Size, Spaces, Target};
pub use graph::{Access, Graph, Kind, Level, Placement, Point, VerifyError};
pub use host::{Block, Host, Inst, Mark, Role, Site, Symbol, Tag, Value};
pub use ssa::MemorySsa;
pub use summary::{Facts, Summaries, Summariser, SymbolInfo};
pub use update::{Edit, Updater};
pub use values::{Escape, Integer, NoWrap, Object, Offset, Origin, Pointer, Term};
pub use walk::{CachingWalker, Counters, TrivialWalker, Walker};
