//! Memory optimisations for any compiler: redundant loads, dead stores, loop motion and hoisting.
//!
//! A compiler that is a [`memssa::Host`] implements [`Editor`] as well, and then calls
//! [`optimize`] or runs one [`Pass`] at a time. Memory SSA is kept true throughout, so one
//! [`MemorySsa`] serves all passes and whatever follows them.
//!
//! Passes of your own can use the same [`Rewriter`]. `tests/toy.rs` is a whole IR that gets all
//! four passes.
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
mod motion;
mod pass;
mod phis;
mod profit;
mod report;
mod rewriter;

pub use capabilities::Capabilities;
pub use editor::{
    Content, Conversion, Converted, Editor, Effort, Execution, FlowEdits, Folding, Motion,
    NewAccess, Phis, Position, Reason, Weakened,
};
pub use pass::{Pass, UnknownPass, optimize, optimize_with, optimize_with_effort};
pub use report::Report;
pub use rewriter::{Buffers, Rewriter};

#[cfg(doc)]
use memssa::MemorySsa;
