//! Memory optimisations for any compiler: redundant loads, dead stores, loop motion and hoisting.
//!
//! A compiler that is a [`memssa::Host`] implements [`Editor`] as well, and then calls
//! [`optimize`] or runs one [`Pass`] at a time. Memory SSA is kept true throughout, so one
//! [`MemorySsa`] serves all passes and whatever follows them.
//!
//! `tests/toy.rs` is a whole IR that gets all four passes.
//!
//! The crate needs only `core` and `alloc`.
#![no_std]

extern crate alloc;

mod content;
mod dse;
mod editor;
mod hoist;
mod licm;
mod loads;
mod motion;
mod order;
mod pass;
mod report;
mod rewriter;
mod web;

pub use editor::{
    Action, Content, Control, Editor, Effort, Format, Motion, Operation, Position, Transfer, Trap,
};
pub use pass::{Pass, UnknownPass, optimize, optimize_with};
pub use report::Report;
pub use rewriter::Buffers;

#[cfg(doc)]
use memssa::MemorySsa;
