//! Queries other than for a clobber: why a def is one, and which accesses may read what it wrote.
//!
//! Both apply the walker's own alias test. The search for readers follows users downward, and stops
//! only at a def that is certain to overwrite every byte.

use alloc::vec::Vec;

use hashbrown::HashSet;

use super::{CachingWalker, Probes};
use crate::alias::{Cause, Crossing, Footprint, Place, Probe};
use crate::graph::{Access, Kind};
use crate::handles::Block;
use crate::model::{Host, Mode};

impl<H: Host> CachingWalker<'_, H> {
    /// The defs that keep `access` from seeing past `clobber`, each with its cause: `clobber`
    /// itself if it is a def, and those in its region if it is a phi.
    pub fn obstacles(&mut self, access: Access, clobber: Access) -> Vec<(Access, Cause)> {
        let (cx, cache) = (&self.cx, &mut *self.cache);
        let (defs, across) = match cx.graph.kind(clobber) {
            Kind::Def(_) => (alloc::vec![clobber], None),
            Kind::Phi => (
                cache.walk.defs_in_region(cx, &mut cache.aliases, clobber),
                Some(cx.graph.block(clobber)),
            ),
            Kind::Use(_) | Kind::LiveOnEntry => return Vec::new(),
        };
        defs.into_iter()
            .filter_map(|def| Some((def, self.obstacle(access, def, across)?)))
            .collect()
    }

    /// Why `def` may write what `access` touches, if it may. `across` is the block of the phi
    /// behind which it is seen, if any.
    pub fn obstacle(
        &mut self,
        access: Access,
        def: Access,
        across: Option<Block>,
    ) -> Option<Cause> {
        let (cx, aliases) = (&self.cx, &mut self.cache.aliases);
        let (footprint, other) = (
            aliases.footprint(cx, cx.graph.record(access)),
            aliases.footprint(cx, cx.graph.record(def)),
        );
        let (other, crossing) = ((cx.graph.record(def), &other), Crossing::at(across));
        aliases
            .probes(cx, cx.graph.record(access), &footprint)
            .find_map(|probe| aliases.conflict(cx, &probe, other, &crossing, Mode::WRITE))
    }

    /// The accesses that may read what `def` wrote, in no fixed order. Code that runs after the
    /// function has ended may read it too.
    pub fn readers(&mut self, def: Access) -> Vec<Access> {
        let (graph, dominators) = (self.cx.graph, &self.cx.model.flow.dominators);
        let footprint = self.cache.aliases.footprint(&self.cx, self.cx.graph.record(def));
        let written = self
            .cache
            .aliases
            .probes(&self.cx, graph.record(def), &footprint)
            .filter(|probe| probe.item.mode.writes());
        let mut readers = HashSet::new();
        for probe in written.collect::<Probes>() {
            // A state is visited with the highest phi crossed on the way, as that redefines the most.
            let mut pending = alloc::vec![(def, None::<Block>)];
            let mut seen = hashbrown::HashMap::new();
            let depth =
                |across: Option<Block>| across.map_or(u32::MAX, |block| dominators.depth(block));
            while let Some((state, across)) = pending.pop() {
                for user in
                    graph.users(state).filter(|&user| dominators.is_reachable(graph.block(user)))
                {
                    let (kind, block) = (graph.kind(user), graph.block(user));
                    let mut across = across;
                    if kind == Kind::Phi {
                        let cycles = graph.model.flow.cycles();
                        let redefines = cycles.entered_at(block).is_some_and(|cycle| {
                            cycles.contains(cycle, graph.block(state))
                                && self.redefines(&probe, def, block)
                        });
                        across = if redefines && depth(Some(block)) < depth(across) {
                            Some(block)
                        } else {
                            across
                        };
                    } else {
                        let (other, crossing) = (
                            self.cache.aliases.footprint(&self.cx, self.cx.graph.record(user)),
                            Crossing::at(across),
                        );
                        if self.cache.aliases.reads(
                            &self.cx,
                            &probe,
                            (graph.record(user), &other),
                            &crossing,
                        ) {
                            readers.insert(user);
                        }
                        if matches!(kind, Kind::Use(_))
                            || self.overwrites(&other, &probe, &crossing)
                        {
                            continue;
                        }
                    }
                    if seen.get(&user).is_none_or(|&earlier| depth(across) < earlier) {
                        seen.insert(user, depth(across));
                        pending.push((user, across));
                    }
                }
            }
        }
        let mut readers: Vec<_> = readers.into_iter().collect();
        readers.sort_unstable();
        readers
    }

    /// Whether the cycle entered at `entry` redefines a value or scope that `probe` of `def` uses.
    fn redefines(&self, probe: &Probe, def: Access, entry: Block) -> bool {
        let crossing = Crossing::at(Some(entry));
        let mut redefines = probe.scopes.is_some()
            && !crossing.is_invariant_block(&self.cx, self.cx.graph.block(def));
        if let Place::At(extent) = &probe.item.place {
            self.cache.aliases.def_blocks(&self.cx, extent, |block| {
                redefines |= !crossing.is_invariant_block(&self.cx, block)
            });
        }
        redefines
    }

    /// Whether an access with `footprint` is certain to write every byte of `probe`.
    fn overwrites(&self, footprint: &Footprint, probe: &Probe, crossing: &Crossing) -> bool {
        let (aliases, Place::At(ours)) = (&self.cache.aliases, probe.item.place) else {
            return false;
        };
        let is_same = |value| crossing.is_invariant(&self.cx, value);
        aliases.items(footprint).iter().any(|item| {
            let Place::At(theirs) = item.place else { return false };
            let distance = || aliases.addresses.distance(ours.address, theirs.address, is_same);
            item.mode == Mode::WRITE
                && theirs.is_exact
                && theirs.address.base == ours.address.base
                && aliases.addresses.bases[ours.address.base].value.is_some_and(is_same)
                && theirs.bytes.hull(ours.bytes.swept(distance())) == theirs.bytes
        })
    }
}
