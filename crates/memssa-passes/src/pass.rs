//! The passes by name, and the order in which they run by default.

use alloc::boxed::Box;
use core::convert::Infallible;
use core::fmt;
use core::str::FromStr;

use memssa::MemorySsa;

use crate::editor::{Editor, Effort};
use crate::report::Report;
use crate::rewriter::{self, Rewriter};
use crate::{dse, hoist, licm, loads, memcpy, sink, sroa};

/// The buffers of the passes. Keeping them for the next function saves time where most are small.
#[derive(Default)]
pub struct Buffers {
    rewriter: rewriter::Buffers,
    loads: Option<Box<loads::Buffers>>,
}

/// One optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// Turns stack slots and their parts into values.
    Sroa,
    /// Reads from the source of a copy, and merges the two sides of one.
    Memcpy,
    /// Replaces loads and read-only calls whose result is already known.
    Loads,
    /// Removes and trims writes that nothing reads or that change nothing.
    Dse,
    /// Takes invariant accesses out of loops.
    Licm,
    /// Merges an access that all successors make into the block before them.
    Hoist,
    /// Moves stores to the paths that need them, and out of loops with rare calls.
    Sink,
}

impl Pass {
    /// All passes, in their usual order.
    pub const ALL: [Self; 7] =
        [Self::Sroa, Self::Memcpy, Self::Loads, Self::Dse, Self::Licm, Self::Hoist, Self::Sink];

    /// Rewrites `host`, and keeps `ssa`, which must have been built from it, true.
    ///
    /// `ssa` must have its phis in the default [`Placement`](memssa::Placement).
    pub fn run<E: Editor>(self, host: &mut E, ssa: &mut MemorySsa) -> Report {
        self.run_with(host, ssa, &mut Buffers::default())
    }

    /// The same as [`run`](Self::run), in buffers that earlier runs have left.
    pub fn run_with<E: Editor>(
        self,
        host: &mut E,
        ssa: &mut MemorySsa,
        buffers: &mut Buffers,
    ) -> Report {
        self.run_borrowing(Rewriter::new(host, ssa), buffers)
    }

    fn run_borrowing<E: Editor>(self, mut rewriter: Rewriter<E>, buffers: &mut Buffers) -> Report {
        core::mem::swap(&mut rewriter.buffers, &mut buffers.rewriter);
        self.apply(&mut rewriter, buffers);
        core::mem::swap(&mut rewriter.buffers, &mut buffers.rewriter);
        rewriter.report
    }

    /// The same as [`run`](Self::run), with the capabilities and the effort of `rewriter`.
    pub fn run_in<E: Editor>(self, rewriter: &mut Rewriter<E>) {
        self.apply(rewriter, &mut Buffers::default());
    }

    fn apply<E: Editor>(self, rewriter: &mut Rewriter<E>, buffers: &mut Buffers) {
        rewriter.sweep();
        let has_motion = rewriter.function().capabilities.has_motion();
        match self {
            Self::Sroa => sroa::run(rewriter),
            Self::Memcpy => memcpy::run(rewriter),
            Self::Loads => {
                loads::run(rewriter, buffers.loads.get_or_insert_default());
                if has_motion && rewriter.effort.rounds > 1 {
                    licm::promote(rewriter, licm::Goal::Reload);
                }
            }
            Self::Dse => dse::run(rewriter),
            Self::Licm if has_motion => licm::run(rewriter),
            // Merging the accesses of all successors makes code smaller, and no path shorter.
            Self::Hoist if rewriter.effort.weighs_live_ranges => {}
            Self::Hoist if has_motion => hoist::run(rewriter),
            Self::Sink if has_motion => sink::run(rewriter),
            Self::Licm | Self::Hoist | Self::Sink => {}
        }
        rewriter.sweep();
    }

    /// Its name on a command line.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Sroa => "sroa",
            Self::Memcpy => "memcpy",
            Self::Loads => "loads",
            Self::Dse => "dse",
            Self::Licm => "licm",
            Self::Hoist => "hoist",
            Self::Sink => "sink",
        }
    }
}

/// Runs all passes in order, and some again where a later one has made work for them.
pub fn optimize<E: Editor>(host: &mut E, ssa: &mut MemorySsa) -> Report {
    let mut total = Report::default();
    let Ok(()) = optimize_with(host, ssa, |_, report, _, _| {
        total += report;
        Ok::<(), Infallible>(())
    });
    total
}

/// The same as [`optimize`], showing `after` each pass that has run and what it left.
///
/// # Errors
/// The first that `after` gives, which ends the run.
pub fn optimize_with<E: Editor, Error>(
    host: &mut E,
    ssa: &mut MemorySsa,
    after: impl FnMut(Pass, Report, &E, &MemorySsa) -> Result<(), Error>,
) -> Result<(), Error> {
    optimize_with_effort(host, ssa, E::EFFORT, after)
}

/// The same as [`optimize_with`], with `effort` in place of the host's own choice.
///
/// # Errors
/// The first that `after` gives, which ends the run.
pub fn optimize_with_effort<E: Editor, Error>(
    host: &mut E,
    ssa: &mut MemorySsa,
    effort: Effort,
    mut after: impl FnMut(Pass, Report, &E, &MemorySsa) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut buffers = Buffers::default();
    let mut run = |pass: Pass| {
        let report = pass.run_borrowing(Rewriter::new(host, ssa).with_effort(effort), &mut buffers);
        after(pass, report, host, ssa).map(|()| report)
    };
    let nothing = Report::default();
    run(Pass::Sroa)?;
    if run(Pass::Memcpy)? != nothing {
        run(Pass::Sroa)?;
    }
    run(Pass::Loads)?;
    // A fill or copy that has been trimmed no longer overlaps the fields beside it.
    if run(Pass::Dse)?.trimmed > 0 {
        run(Pass::Memcpy)?;
        run(Pass::Sroa)?;
    }
    if [run(Pass::Licm)?, run(Pass::Hoist)?] != [nothing; 2] {
        run(Pass::Loads)?;
    }
    run(Pass::Sink)?;
    Ok(())
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no [`Pass`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownPass;

impl fmt::Display for UnknownPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the passes are sroa, memcpy, loads, dse, licm, hoist and sink")
    }
}

impl core::error::Error for UnknownPass {}

impl FromStr for Pass {
    type Err = UnknownPass;

    fn from_str(name: &str) -> Result<Self, UnknownPass> {
        Self::ALL.into_iter().find(|pass| pass.name() == name).ok_or(UnknownPass)
    }
}
