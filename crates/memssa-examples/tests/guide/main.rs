//! The code of `docs/your-compiler.md` and `docs/summaries.md`, and tests of what they say of it.

mod random;
mod recipes;
mod summaries;

include!(concat!(env!("OUT_DIR"), "/your-compiler.rs"));
include!(concat!(env!("OUT_DIR"), "/summaries.rs"));
