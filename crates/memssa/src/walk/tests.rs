//! The walkers against each other and against execution.
