//! What functions do, as their callers see it.

/// What is known about the functions and globals of a module.
#[derive(Clone, Debug, Default)]
pub struct Summaries {}
