//! Phi translation: following an address through the phi that makes it.
//!
//! If nothing between the phi and the access may write the address, each incoming edge can be
//! searched with its own input. The lowest of those answers holds on every path.
//!
//! ```text
//! left:  store @b        right: store @a
//! join:  %p = phi [@a, left], [@b, right]
//!        load %p         ; neither store is seen, edge by edge
//! ```

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::CachingWalker;
use crate::alias::{Extent, Item, Place, Probe, Selector};
use crate::graph::{Access, Point};
use crate::handles::Block;
use crate::model::Host;

/// A phi with more edges is judged by its candidates alone, so that edges times loads stays small.
const MAX_EDGES: usize = 32;

type Edges = SmallVec<[(Extent, Block); 4]>;

impl<H: Host> CachingWalker<'_, H> {
    /// Improves on the clobber `found` of `probe`, if each edge into its base's phi does.
    #[inline]
    pub(super) fn translate(&mut self, probe: &Probe, found: Access, origin: Access) -> Access {
        match &probe.item.place {
            Place::At(extent)
                if self.cache.aliases.addresses.phi_or_select(extent.address.base).is_some() =>
            {
                self.by_edges(probe, extent, found, self.cx.graph.block(origin)).unwrap_or(found)
            }
            _ => found,
        }
    }

    fn by_edges(
        &mut self,
        probe: &Probe,
        extent: &Extent,
        found: Access,
        block: Block,
    ) -> Option<Access> {
        let graph = self.cx.graph;
        let mut pending = self.split(extent, found, block)?;
        let mut seen = HashSet::new();
        let mut lowest = Access::LIVE_ON_ENTRY;
        while let Some((moved, from)) = pending.pop() {
            let probe = Probe { item: Item { place: Place::At(moved), ..probe.item }, ..*probe };
            let clobber = self.nearest(&[probe], graph.reaching_def(Point::End(from)));
            if clobber != found && graph.dominates(clobber, found) {
                lowest = if graph.dominates(lowest, clobber) { clobber } else { lowest };
                continue;
            }
            // Going on only while nothing is added keeps the number of addresses linear.
            let (address, original) = (moved.address, extent.address);
            if (address.offset, address.sum) != (original.offset, original.sum) {
                return None;
            }
            let further = self.split(&moved, clobber, from)?;
            if seen.insert(address) {
                pending.extend(further);
            }
        }
        Some(lowest)
    }

    /// `extent` on each edge into the phi of its base, if `clobber` is not below that phi.
    fn split(&self, extent: &Extent, clobber: Access, block: Block) -> Option<Edges> {
        let (graph, aliases, base) = (self.cx.graph, &self.cache.aliases, extent.address.base);
        let dominators = &graph.model.flow.dominators;
        let arms = aliases.addresses.arms(base);
        let is_phi = aliases.addresses.phi_or_select(base)?.selector == Selector::Edge;
        let join = aliases.addresses.site(self.cx.host, base)?.block()?;
        let is_clear = graph.phi(join) == Some(clobber)
            || dominators.strictly_dominates(graph.block(clobber), join);
        if !is_phi || !is_clear || arms.len() > MAX_EDGES || !dominators.dominates(join, block) {
            return None;
        }
        let edge = |arm| {
            Some((
                aliases.through(extent, arm)?,
                arm.from.filter(|&from| !dominators.dominates(join, from))?,
            ))
        };
        arms.iter().map(edge).collect()
    }
}
