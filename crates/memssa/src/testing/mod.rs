//! Random programs and an interpreter, for testing the library and its clients.

mod execute;
mod fresh;
mod generate;
mod program;
mod random;

pub use execute::execute;
pub use fresh::compare_with_fresh;
pub use program::{CONSTANT, FRESH, Function, Labels, OBJECT_SIZE, Op, Program, Toy, VARIABLES};
pub use random::{Random, random_edges};
