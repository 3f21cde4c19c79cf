//! The choices that a caller has.

/// How blocks are cut into statements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// One statement for each block.
    Block,
    /// As many as can be made without a scalar crossing between them.
    #[default]
    ScalarIndependent,
}

/// What counts as a SCoP, and how it is built. The defaults are Polly's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Keep regions with too little to optimise, even those without a loop.
    pub unprofitable: bool,
    /// Let bounds, subscripts and base pointers depend on invariant loads, and hoist all such loads.
    pub hoist_loads: bool,
    /// How blocks are cut into statements.
    pub granularity: Granularity,
}
