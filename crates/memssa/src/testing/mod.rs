//! Random programs and an interpreter, for testing the library and its clients.

mod random;

pub use random::{Random, random_edges};
