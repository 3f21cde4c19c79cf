//! Rules that hold for one load where it stands, and so are applied after the search.
//!
//! The search knows a load only by its bytes, so that its results serve other loads and other
//! places. These rules also use the instruction itself and the branches that lead to it. Each time
//! one of them gets past the clobber, the search goes on from there.

use super::CachingWalker;
use crate::alias::Probe;
use crate::graph::{Access, Kind, Point};
use crate::handles::Block;
use crate::model::{Host, Shape};

/// How many clobbers one load may get past. Each costs a new search.
const MAX_ROUNDS: usize = 8;

impl<H: Host> CachingWalker<'_, H> {
    /// `found`, which clobbers `access`, or a higher answer.
    #[inline]
    pub(super) fn refine(&mut self, access: Access, mut found: Access) -> Access {
        let (graph, host) = (self.cx.graph, self.cx.host);
        let Kind::Use(load) = graph.kind(access) else { return found };
        for _ in 0..MAX_ROUNDS {
            let higher = match graph.kind(found) {
                Kind::Def(store) => {
                    let is_store = graph.model[graph.record(found)].shape == Shape::Store;
                    (is_store && host.are_disjoint(store, load, &graph.model.flow.dominators))
                        .then(|| self.load_probe(access))
                        .flatten()
                        .map(|probe| self.nearest(&[probe], graph.defining_access(found)))
                }
                Kind::Phi => {
                    let (join, block) = (graph.block(found), graph.block(access));
                    let edges = self.cache.paths.feasible_edges(&self.cx, join, block);
                    edges.and_then(|edges| self.above_edges(access, found, &edges))
                }
                Kind::Use(_) | Kind::LiveOnEntry => None,
            };
            let Some(higher) = higher else { break };
            found = higher;
        }
        found
    }

    /// The lowest clobber at the ends of `edges`, if all are above `phi`.
    fn above_edges(&mut self, load: Access, phi: Access, edges: &[Block]) -> Option<Access> {
        let (graph, probe) = (self.cx.graph, self.load_probe(load)?);
        edges.iter().try_fold(Access::LIVE_ON_ENTRY, |lowest, &from| {
            let clobber = self.nearest(&[probe], graph.reaching_def(Point::End(from)));
            let lowest = if graph.dominates(lowest, clobber) { clobber } else { lowest };
            (clobber != phi && graph.dominates(clobber, phi)).then_some(lowest)
        })
    }

    /// The probe of a plain load. The clobber of one in an invariant group speaks only of its value.
    fn load_probe(&mut self, load: Access) -> Option<Probe> {
        let record = self.cx.graph.record(load);
        let footprint = self.cache.aliases.footprint(&self.cx, record);
        let is_plain = self.cx.model[record].shape == Shape::Load && !footprint.has_group;
        let [item] = self.cache.aliases.items(&footprint) else { return None };
        is_plain.then(|| footprint.probe(&self.cx, record, item))
    }
}
