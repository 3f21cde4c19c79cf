//! Walkers: which def or phi clobbers an access?
//!
//! "C clobbers A" promises that C dominates A, and that whenever A runs, no byte that it touches
//! has been written since C last finished. The defs and phis that dominate A form a chain. Each
//! def stands for its own writes, and each phi for those of its *region*: all that can run between
//! the end of its block's immediate dominator and the phi. The answer is the lowest link of the
//! chain with a write that may alias.
//!
//! `plain` finds that link by visiting each def. `index` finds the same link by searching sorted
//! sets of writes, and takes over once plain walks have cost more than building it would.

mod buckets;
mod cache;
mod extents;
mod index;
mod members;
mod objects;
mod plain;
mod queries;
mod sieve;
mod span;
#[cfg(test)]
mod tests;
mod translate;

use smallvec::SmallVec;

pub use cache::Counters;
pub(crate) use cache::{Cache, Effort};
pub use span::{Line, Span};

use self::plain::Trail;
use crate::alias::captures::Moment;
use crate::alias::{Context, Footprint, Item, Place, Probe};
use crate::effects::{Location, Mode};
use crate::graph::{Access, Graph, Kind};
use crate::host::Host;

/// Finds clobbers. Higher answers are stronger, and every walker's are sound.
pub trait Walker {
    /// The def or phi that clobbers a def or use. A phi and live-on-entry give themselves.
    fn clobber(&mut self, access: Access) -> Access;

    /// The lowest def or phi at or above `from` that may write `location`.
    ///
    /// The location's pointer is taken as it is after `from`. Type tags play no part.
    fn clobber_of(&mut self, location: Location, from: Access) -> Access;

    /// The same, leaving out what `from` itself does this time.
    fn clobber_above(&mut self, location: Location, from: Access) -> Access;
}

/// The walker that knows no alias rule: each def clobbers everything.
#[derive(Clone, Copy, Debug)]
pub struct TrivialWalker<'a>(pub &'a Graph);

impl Walker for TrivialWalker<'_> {
    fn clobber(&mut self, access: Access) -> Access {
        self.0.defining_access(access)
    }

    fn clobber_of(&mut self, _: Location, from: Access) -> Access {
        state_after(self.0, from)
    }

    fn clobber_above(&mut self, _: Location, from: Access) -> Access {
        self.0.defining_access(from)
    }
}

fn state_after(graph: &Graph, access: Access) -> Access {
    if matches!(graph.kind(access), Kind::Use(_)) { graph.defining_access(access) } else { access }
}

/// The walker that gives the highest answer that the alias rules can prove, with no step limit.
pub struct CachingWalker<'a, H> {
    pub(crate) cx: Context<'a, H>,
    pub(crate) cache: &'a mut Cache,
}

type Probes = SmallVec<[Probe; 4]>;

impl<'a, H: Host> CachingWalker<'a, H> {
    /// The graph that is walked.
    #[must_use]
    pub fn graph(&self) -> &'a Graph {
        self.cx.graph
    }

    /// What would clobber a def or use if it saw the state `state`, a def or phi, instead of its own.
    pub fn clobber_from(&mut self, access: Access, state: Access) -> Access {
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        self.answer_for(access, &footprint, state)
    }

    #[inline(always)]
    fn answer_for(&mut self, access: Access, footprint: &Footprint, state: Access) -> Access {
        let aliases = &self.cache.aliases;
        match aliases.items(footprint) {
            _ if footprint.invariant => Access::LIVE_ON_ENTRY,
            [item] => self.answer(&[footprint.probe(&self.cx, access, item)], state, access),
            _ => {
                let mut probes = core::mem::take(&mut self.cache.probes);
                probes.clear();
                probes.extend(self.cache.aliases.probes(&self.cx, access, footprint));
                let found = self.answer(&probes, state, access);
                self.cache.probes = probes;
                found
            }
        }
    }

    fn location_probe(&mut self, location: Location, mode: Mode) -> Probe {
        let place = Place::At(self.cache.aliases.extent(&self.cx, &location));
        let item = Item { place, spaces: location.spaces, mode };
        Probe { item, tag: None, mark: None, moment: Moment::Ever }
    }

    /// The clobber of `probes`, which `asker` asks in the state `state`.
    #[inline]
    fn answer(&mut self, probes: &[Probe], state: Access, asker: Access) -> Access {
        if !self.cx.graph.flow.dominators.is_reachable(self.cx.graph.block(asker)) {
            return Access::LIVE_ON_ENTRY;
        }
        let found = self.nearest(probes, state);
        match probes {
            [probe] if found != Access::LIVE_ON_ENTRY => self.translate(probe, found, asker),
            _ => found,
        }
    }

    /// The lowest link of the chain from `state` upward that may write what a probe touches.
    #[inline]
    fn nearest(&mut self, probes: &[Probe], state: Access) -> Access {
        let Cache { aliases, walk, index, effort, trails, .. } = &mut *self.cache;
        let allowance = effort.allowance(self.cx.graph, index.is_some());
        if matches!(effort, Effort::Plain) {
            walk.forget();
        }
        let trail = trails.get(probes);
        let mut left = allowance;
        let outcome = walk.nearest(&self.cx, aliases, probes, state, trail, &mut left);
        let found = outcome.unwrap_or_else(|reached| {
            let index = index.get_or_insert_with(|| index::Index::new(&self.cx, aliases).into());
            index.nearest(&self.cx, aliases, probes, reached)
        });
        effort.spend(allowance - left);
        if effort.keeps_trail(trail.is_some(), allowance - left) {
            trails.set(probes, Trail { from: state, to: found });
        }
        found
    }

    fn work_out(&mut self, access: Access) -> Access {
        let graph = self.cx.graph;
        let node = &graph.nodes[access];
        let (state, is_use) = (graph.operand(node), matches!(node.kind, Kind::Use(_)));
        // Unreachable accesses see this state too.
        if state == Access::LIVE_ON_ENTRY
            && (is_use || !graph.flow.dominators.is_reachable(graph.block(access)))
        {
            return state;
        }
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        if footprint.fence {
            return access;
        }
        let found = self.answer_for(access, &footprint, state);
        if !footprint.has_group || !is_use {
            return found;
        }
        // The group's first access has the value, whatever was written since.
        let leader = self.cache.aliases.group_leader(&self.cx, access);
        let promised = match graph.kind(leader) {
            Kind::Use(_) => self.clobber_from(leader, graph.defining_access(leader)),
            _ => leader,
        };
        if graph.dominates(promised, found) { promised } else { found }
    }
}

impl<H: Host> Walker for CachingWalker<'_, H> {
    #[inline]
    fn clobber(&mut self, access: Access) -> Access {
        if self.cx.graph.kind(access).inst().is_none() {
            return access;
        }
        self.cache.counters.queries += 1;
        if let Some(known) = self.cache.answers.get(access) {
            self.cache.counters.hits += 1;
            return known;
        }
        let found = self.work_out(access);
        self.cache.answers.set(access, found);
        self.cache.counters.inserts += 1;
        found
    }

    fn clobber_of(&mut self, location: Location, from: Access) -> Access {
        self.cache.counters.queries += 1;
        let probe = self.location_probe(location, Mode::BOTH);
        self.answer(&[probe], state_after(self.cx.graph, from), from)
    }

    fn clobber_above(&mut self, location: Location, from: Access) -> Access {
        self.cache.counters.queries += 1;
        let probe = self.location_probe(location, Mode::BOTH);
        self.answer(&[probe], self.cx.graph.defining_access(from), from)
    }
}
