//! Interprocedural analysis: what functions do, as their callers see it.
//!
//! Each function is reduced to [`Facts`] on its own, so that a compiler can do them in parallel.
//! [`Summaries::solve`](crate::Summaries::solve) then works out which globals never escape, and what
//! each function touches through the functions that it calls. Callees are solved before their
//! callers, and a recursion grows from nothing until no summary changes, so each covers every run.

mod builder;
mod exclusive;
mod facts;
mod query;
mod ranges;
mod scan;
mod solve;
mod summariser;

pub use facts::Facts;
pub use query::FunctionSummary;
pub use solve::SymbolInfo;
pub use summariser::{Description, Summariser};
