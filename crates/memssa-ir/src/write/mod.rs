//! The writer.

mod types;
