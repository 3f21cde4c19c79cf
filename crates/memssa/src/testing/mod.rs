//! Random programs and an interpreter, for testing the library and its clients.

mod fresh;
mod random;

pub use fresh::compare_with_fresh;
pub use random::{Random, random_edges};
