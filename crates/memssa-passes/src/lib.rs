//! Memory optimisations for any compiler: stack slots, copies, redundant loads, dead stores, loop
//! motion, hoisting and sinking.
//!
//! A compiler that is a [`memssa::Host`] implements [`Editor`] as well, and then calls
//! [`optimize`] or runs one [`Pass`] at a time. Memory SSA is kept true throughout, so one
//! [`MemorySsa`] serves all passes and whatever follows them.
//!
//! Passes of your own can use the same [`Rewriter`]. `tests/toy.rs` is a whole IR that they
//! optimise.
//!
//! The crate needs only `core` and `alloc`.
#![no_std]

extern crate alloc;

mod capabilities;
mod content;
mod dse;
mod editor;
mod function;
mod hoist;
mod licm;
mod loads;
mod memcpy;
mod motion;
mod pass;
mod phis;
mod profit;
mod ranges;
mod report;
mod rewriter;
mod sink;
mod slots;
mod sroa;

pub use capabilities::Capabilities;
pub use editor::{
    Address, Behaviour, Content, Conversion, Converted, Counted, Editor, Effort, Execution,
    FlowEdits, Folding, Home, Motion, NewAccess, Part, Phis, Pieces, Position, Reason, Scope,
    Slots, Storage, Usage, Weakened,
};
pub use pass::{Buffers, Pass, UnknownPass, optimize, optimize_with, optimize_with_effort};
pub use ranges::common_alignment;
pub use report::Report;
pub use rewriter::Rewriter;

#[cfg(doc)]
use memssa::MemorySsa;
