//! Walkers: which def or phi clobbers an access?
//!
//! "C clobbers A" promises that C dominates A, and that whenever A runs, no byte that it touches
//! has been written since C last finished. The defs and phis that dominate A form a chain. Each
//! def stands for its own writes, and each phi for those of its *region*: all that can run between
//! the end of its block's immediate dominator and the phi. The answer is the lowest link of the
//! chain with a write that may alias.
//!
//! `plain` finds that link by visiting each def. `index` finds the same link by searching sorted
//! sets of writes, and takes over once plain walks have cost more than building it would. `cache`
//! decides what an edit invalidates. `refine` then takes a load past some links, by rules that hold
//! only where it stands.

mod answers;
mod buckets;
mod cache;
mod def_sets;
mod extents;
mod index;
mod negative_cache;
mod paths;
mod plain;
mod queries;
mod refine;
#[cfg(test)]
mod tests;
mod translate;

use core::ops::Deref;

use hashbrown::HashMap;
use smallvec::SmallVec;

use self::plain::CachedWalk;
pub use cache::Counters;
pub(crate) use cache::{Cache, Effort};

use crate::alias::{self, AliasQueries, DecomposedLocation, Footprint, Probe};
use crate::graph::{Access, Graph, Kind};
use crate::model::{Fact, Host, Location, Mode};

/// What the alias rules know of a function, and its graph.
pub(crate) struct Context<'a, H> {
    rules: alias::Context<'a, H>,
    pub graph: &'a Graph,
}

impl<'a, H: Host> Context<'a, H> {
    #[inline]
    pub fn new(host: &'a H, graph: &'a Graph) -> Self {
        Self { rules: alias::Context::new(host, &graph.model), graph }
    }
}

impl<'a, H> Deref for Context<'a, H> {
    type Target = alias::Context<'a, H>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.rules
    }
}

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

    /// The alias rules that it walks by, for queries that need no walk.
    #[inline]
    pub fn aliases(&mut self) -> AliasQueries<'_, H> {
        AliasQueries { cx: *self.cx, aliases: &mut self.cache.aliases }
    }

    /// What would clobber a read of `location` in the state `state`, a reachable def or phi.
    ///
    /// # Panics
    /// If an edit has outdated the location.
    pub fn clobber_at(&mut self, location: &DecomposedLocation, state: Access) -> Access {
        self.cache.counters.queries += 1;
        let probe = self.aliases().probe(location, Mode::READ);
        self.nearest(&[probe], state)
    }

    /// What would clobber a def or use if it saw the state `state`, a def or phi, instead of its own.
    pub fn clobber_from(&mut self, access: Access, state: Access) -> Access {
        let footprint = self.cache.aliases.footprint(&self.cx, self.cx.graph.record(access));
        self.answer_for(access, &footprint, state)
    }

    #[inline(always)]
    fn answer_for(&mut self, access: Access, footprint: &Footprint, state: Access) -> Access {
        let (aliases, record) = (&self.cache.aliases, self.cx.graph.record(access));
        match aliases.items(footprint) {
            _ if footprint.invariant => Access::LIVE_ON_ENTRY,
            [item] => self.answer(&[footprint.probe(&self.cx, record, item)], state, access),
            _ => {
                let mut probes = core::mem::take(&mut self.cache.probes);
                probes.clear();
                probes.extend(self.cache.aliases.probes(&self.cx, record, footprint));
                let found = self.answer(&probes, state, access);
                self.cache.probes = probes;
                found
            }
        }
    }

    fn location_probe(&mut self, location: Location) -> Probe {
        let mut aliases = self.aliases();
        let location = aliases.decompose(location);
        aliases.probe(&location, Mode::BOTH)
    }

    /// The clobber of `probes` in the state `state`, for a query made at the access `origin`.
    #[inline]
    fn answer(&mut self, probes: &[Probe], state: Access, origin: Access) -> Access {
        if !self.cx.model.flow.dominators.is_reachable(self.cx.graph.block(origin)) {
            return Access::LIVE_ON_ENTRY;
        }
        let found = self.nearest(probes, state);
        match probes {
            [probe] if found != Access::LIVE_ON_ENTRY => self.translate(probe, found, origin),
            _ => found,
        }
    }

    /// The lowest link of the chain from `state` upward that may write what a probe touches.
    #[inline]
    fn nearest(&mut self, probes: &[Probe], state: Access) -> Access {
        let Cache { aliases, walk, index, effort, cached_walks, .. } = &mut *self.cache;
        let allowance = effort.allowance(self.cx.graph, index.is_some());
        if matches!(effort, Effort::Plain) {
            walk.forget();
        }
        let cached = cached_walks.get(probes);
        let mut left = allowance;
        let outcome = walk.nearest(&self.cx, aliases, probes, state, cached, &mut left);
        let found = outcome.unwrap_or_else(|reached| {
            let index = index.get_or_insert_with(|| index::Index::new(&self.cx, aliases).into());
            index.nearest(&self.cx, aliases, probes, reached)
        });
        debug_assert!(self.cx.graph.dominates(found, state), "a clobber dominates its access");
        effort.spend(allowance - left);
        if effort.is_worth_caching(cached.is_some(), allowance - left) {
            cached_walks.set(probes, CachedWalk { from: state, to: found });
        }
        found
    }

    /// The clobber of a def or use without the rules in `refine`, which no edit is checked against.
    #[inline]
    pub(crate) fn unrefined_clobber(&mut self, access: Access) -> Access {
        self.cache.counters.queries += 1;
        if let Some(known) = self.cache.answers.checked(&self.cx, &mut self.cache.aliases, access) {
            self.cache.counters.hits += 1;
            return known;
        }
        let found = self.compute(access);
        self.cache.answers.set(access, found);
        self.cache.counters.inserts += 1;
        found
    }

    fn compute(&mut self, access: Access) -> Access {
        let graph = self.cx.graph;
        let node = &graph.nodes[access];
        let (state, is_use) = (graph.operand(node), matches!(node.kind, Kind::Use(_)));
        // Unreachable accesses see this state too.
        if state == Access::LIVE_ON_ENTRY
            && (is_use || !graph.model.flow.dominators.is_reachable(graph.block(access)))
        {
            return state;
        }
        let footprint = self.cache.aliases.footprint(&self.cx, self.cx.graph.record(access));
        if footprint.fence {
            return access;
        }
        let found = self.answer_for(access, &footprint, state);
        if !footprint.has_group || !is_use {
            return found;
        }
        // The group's first access has the value, whatever was written since.
        let leader = self.group_leader(access);
        let of_leader = match graph.kind(leader) {
            Kind::Use(_) => self.clobber_from(leader, graph.defining_access(leader)),
            _ => leader,
        };
        if graph.dominates(of_leader, found) { of_leader } else { found }
    }

    /// The highest access that dominates `access` in its invariant group.
    #[cold]
    fn group_leader(&mut self, access: Access) -> Access {
        let (graph, model) = (self.cx.graph, self.cx.model);
        let leaders = self.cache.group_leaders.get_or_insert_with(|| {
            let (mut leaders, mut current) = (HashMap::new(), HashMap::new());
            let blocks = model.flow.dominators.preorder().iter();
            for access in blocks.flat_map(|&block| graph.accesses(block)) {
                let record = graph.nodes[access].record;
                for fact in record.map_or(&[][..], |record| model.facts(&model[record])) {
                    let &Fact::InvariantGroup(group) = fact else { continue };
                    let leader = current.entry(model.current(group)).or_insert(access);
                    if !graph.dominates(*leader, access) {
                        *leader = access;
                    }
                    leaders.insert(access, *leader);
                }
            }
            leaders
        });
        leaders.get(&access).copied().unwrap_or(access)
    }
}

impl<H: Host> Walker for CachingWalker<'_, H> {
    #[inline]
    fn clobber(&mut self, access: Access) -> Access {
        if self.cx.graph.kind(access).inst().is_none() {
            return access;
        }
        let found = self.unrefined_clobber(access);
        let refined = self.refine(access, found);
        if refined != found {
            self.cache.refined.set(access, refined);
        }
        refined
    }

    fn clobber_of(&mut self, location: Location, from: Access) -> Access {
        self.cache.counters.queries += 1;
        let probe = self.location_probe(location);
        self.answer(&[probe], state_after(self.cx.graph, from), from)
    }

    fn clobber_above(&mut self, location: Location, from: Access) -> Access {
        self.cache.counters.queries += 1;
        let probe = self.location_probe(location);
        self.answer(&[probe], self.cx.graph.defining_access(from), from)
    }
}
