//! Memory SSA for any compiler.
#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod effects;
mod entity;
pub mod flow;
mod host;
mod summary;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod values;

pub use effects::{Call, Callee, Effect, Effects, Location, Mode, Size, Spaces, Target};
pub use host::{Block, Host, Inst, Mark, Role, Site, Symbol, Tag, Value};
pub use summary::Summaries;
pub use values::{Escape, Integer, NoWrap, Object, Offset, Origin, Pointer, Term};
