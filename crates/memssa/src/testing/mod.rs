//! Random programs and an interpreter, for testing the library and its clients.

mod execute;
mod fresh;
mod generate;
mod program;
mod random;

pub use execute::{Claims, execute};
pub use fresh::compare_with_fresh;
pub use program::{Function, Labels, Op, Program, Toy};
pub use random::{Random, random_edges};
