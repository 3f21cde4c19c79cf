//! The host boundary, tested on the core's random programs with a host that can leave things out
//! and make mistakes. `MEMSSA_SEEDS` sets the length of a run, and `MEMSSA_FIRST_SEED` its start.

mod cases;
mod editor;
mod host;
mod mistakes;
mod module;
mod rewriter;
mod silence;
mod slots;
