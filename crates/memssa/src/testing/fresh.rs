//! The invariant of the updater, as a check.

use crate::check::verify_is_current;
use crate::graph::{Access, Graph, Kind, Level, VerifyError};
use crate::model::Host;
use crate::ssa::MemorySsa;
use crate::walk::Walker;

/// Checks that `ssa` has the graph of a fresh build, and gives the same answer for every access.
/// That leaves all the answers cached, for the next edit to outdate.
///
/// # Errors
/// The first difference.
pub fn compare_with_fresh(ssa: &mut MemorySsa, host: &impl Host) -> Result<(), VerifyError> {
    ssa.graph.verify(host, Level::Thorough)?;
    verify_is_current(host, &ssa.graph.model)?;
    let mut fresh = MemorySsa::with_placement(host, ssa.graph.placement);
    let (mut ours, mut theirs) = (ssa.walker(host), fresh.walker(host));
    let (kept, built) = (ours.graph(), theirs.graph());
    let is_wrong = |&access: &Access| {
        let answer = counterpart(kept, ours.clobber(access), built);
        answer != counterpart(kept, access, built).map(|counterpart| theirs.clobber(counterpart))
    };
    kept.all().find(is_wrong).map_or(Ok(()), |access| Err(VerifyError::Clobber(access)))
}

/// The access of `other` that stands for the same thing.
fn counterpart(graph: &Graph, access: Access, other: &Graph) -> Option<Access> {
    match graph.contains(access).then(|| graph.kind(access))? {
        Kind::LiveOnEntry => Some(access),
        Kind::Def(inst) | Kind::Use(inst) => other.access(inst),
        Kind::Phi => other.phi(graph.block(access)),
    }
}
