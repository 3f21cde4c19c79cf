//! Turns a valid region into a SCoP, or dismisses it.

mod accesses;
mod hoist;
mod statements;

use hashbrown::{HashMap, HashSet};
use memssa_ir::{Block, Value};

use crate::body::Body;
use crate::detect::{Candidate, Checked};
use crate::domains::Domains;
use crate::{Expr, Reason, Rejection, Scop, StatementId};

/// The most arrays that one run-time overlap check compares.
const MAX_CHECKED_ARRAYS: usize = 20;
/// The most parameters that the extent of such an array depends on.
const MAX_CHECKED_PARAMETERS: usize = 8;

struct Builder<'b, 'a, 't> {
    candidate: &'b Candidate<'a, 't>,
    body: &'a Body<'a, 't>,
    scop: Scop<'a, 't>,
    /// The first and the last statement of each block.
    block_statements: HashMap<Block, (StatementId, StatementId)>,
}

pub(crate) fn build<'a, 't>(candidate: &Candidate<'a, 't>) -> Result<Scop<'a, 't>, Rejection> {
    // Detection does not check the shape of a region that it has grown.
    candidate.check_shape()?;
    let mut domains = Domains::new(candidate)?;
    let body = &candidate.area.evolution.body;
    if !candidate.options.hoist_loads {
        let needed = candidate.required.iter().find(|&&load| domains.runs(body.block_of(load)));
        Reason::NeedsHoisting.unless(needed.is_none(), needed.copied())?;
    }
    domains.check_possible()?;

    let scop = Scop::new(candidate.area, candidate.required.clone());
    let mut builder = Builder { candidate, body, scop, block_statements: HashMap::new() };
    builder.add_statements();
    builder.add_accesses();
    let mut scop = builder.scop;
    scop.retain_statements(|scop, id| {
        domains.runs(scop[id].entry) && !scop[id].accesses.is_empty()
    });

    let depths = scop.statements().iter().map(|&id| scop.area.loops_around(scop[id].scope).count());
    Reason::Unprofitable
        .unless(candidate.options.unprofitable || depths.sum::<usize>() > 1, None)?;

    for access in scop.accesses() {
        domains.assume_in_bounds(&scop, access)?;
    }
    check_arrays(&scop, candidate, &mut domains)?;
    if candidate.options.hoist_loads {
        hoist::hoist_loads(&mut scop, &mut domains)?;
    }
    scop.delete_statements_without_writes();
    Reason::NoEffect.unless(!scop.statements().is_empty(), None)?;
    domains.check_possible_for(scop.statements().iter().map(|&id| scop[id].entry))?;
    Ok(scop)
}

fn check_arrays(
    scop: &Scop<'_, '_>,
    candidate: &Candidate<'_, '_>,
    domains: &mut Domains<'_, '_>,
) -> Checked {
    let arrays =
        || scop.accesses().filter_map(|id| Some((scop[id].element.as_ref()?, scop[id].inst?, id)));
    let mut shapes = HashMap::<Value, &[Expr]>::new();
    let mut units = HashMap::new();
    for (element, inst, _) in arrays() {
        let known = shapes.entry(element.base).or_default();
        Reason::Shapes
            .unless(known.ends_with(&element.sizes) || element.sizes.ends_with(known), inst)?;
        if candidate.shapes.contains_key(&inst) {
            Reason::Shapes
                .unless(*units.entry(element.base).or_insert(element.unit) == element.unit, inst)?;
        }
        *known = std::cmp::max_by_key(*known, &element.sizes, |sizes| sizes.len());
    }
    if shapes.len() <= MAX_CHECKED_ARRAYS && domains.parameter_count() <= MAX_CHECKED_PARAMETERS {
        return Ok(());
    }
    let (accesses, ids): (Vec<_>, Vec<_>) =
        arrays().map(|(element, inst, id)| ((element.base, inst), id)).unzip();
    let is_written = |group: &&Vec<usize>| group.iter().any(|&at| scop[ids[at]].is_write());
    for group in scop.body.alias_groups(&accesses).iter().filter(is_written) {
        let mut arrays = HashMap::<Value, HashSet<_>>::new();
        for &at in group {
            arrays.entry(accesses[at].0).or_default().extend(domains.parameters_of(scop, ids[at]));
        }
        let is_simple =
            arrays.values().all(|parameters| parameters.len() <= MAX_CHECKED_PARAMETERS);
        Reason::TooComplex.unless(arrays.len() <= MAX_CHECKED_ARRAYS && is_simple, None)?;
    }
    Ok(())
}
