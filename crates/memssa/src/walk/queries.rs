//! Questions other than "what clobbers this?": why, who reads it, and do these two meet?

use alloc::vec::Vec;

use hashbrown::HashSet;

use super::{CachingWalker, Probes};
use crate::alias::captures::{Moment, Power};
use crate::alias::{Cause, Crossing, Footprint, Item, Place, Probe, Root};
use crate::effects::{Location, Mode};
use crate::graph::{Access, Kind};
use crate::host::{Block, Host};

impl<H: Host> CachingWalker<'_, H> {
    /// The defs that keep `access` from seeing past `clobber`, each with its cause: `clobber`
    /// itself if it is a def, and those in its region if it is a phi.
    pub fn obstacles(&mut self, access: Access, clobber: Access) -> Vec<(Access, Cause)> {
        let (cx, cache) = (&self.cx, &mut *self.cache);
        let (defs, across) = match cx.graph.kind(clobber) {
            Kind::Def(_) => (alloc::vec![clobber], None),
            Kind::Phi => (
                cache.walk.defs_behind(cx, &mut cache.aliases, clobber),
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
        let (footprint, other) = (aliases.footprint(cx, access), aliases.footprint(cx, def));
        let (other, crossing) = ((Moment::After(def), &other), Crossing::at(across));
        aliases.probes(cx, access, &footprint).find_map(|probe| {
            aliases.conflict(cx, &probe, other, &crossing, |item| item.mode.writes())
        })
    }

    /// Whether two locations can share a byte that something may write. Values that both use are
    /// taken to be the same, so they must be from one trip round each cycle.
    pub fn may_alias(&mut self, first: Location, second: Location) -> bool {
        let (first, second) = (
            self.location_probe(first, Mode::BOTH).item,
            self.location_probe(second, Mode::BOTH).item,
        );
        let (sides, crossing) = (
            [&first, &second].map(|item| (&item.place, (Power::Read, Moment::Ever))),
            Crossing::default(),
        );
        first.spaces.meets(second.spaces)
            && self.cache.aliases.places(&self.cx, sides[0], sides[1], &crossing).is_some()
    }

    /// Whether a def or use may read or write `location`. Type tags play no part.
    ///
    /// `across` is the entry of the outermost cycle whose back edge may lie between the access and
    /// the time at which the location's pointer is meant.
    pub fn mode(&mut self, access: Access, location: Location, across: Option<Block>) -> Mode {
        let probe = self.location_probe(location, Mode::BOTH);
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        let crossing = Crossing::at(across);
        let other = (Moment::After(access), &footprint);
        let writes = self
            .cache
            .aliases
            .conflict(&self.cx, &probe, other, &crossing, |item| item.mode.writes());
        let mode = if writes.is_some() { Mode::WRITE } else { Mode::NONE };
        if self.reads(access, &footprint, &probe, &crossing) { mode | Mode::READ } else { mode }
    }

    /// The accesses that may read what `def` wrote, in no fixed order. Code that runs after the
    /// function has ended may read it too.
    pub fn readers(&mut self, def: Access) -> Vec<Access> {
        let (graph, dominators) = (self.cx.graph, &self.cx.graph.flow.dominators);
        let footprint = self.cache.aliases.footprint(&self.cx, def);
        let written = self
            .cache
            .aliases
            .probes(&self.cx, def, &footprint)
            .filter(|probe| probe.item.mode.writes());
        let mut readers = HashSet::new();
        for probe in written.collect::<Probes>() {
            // A state is visited with the highest phi crossed on the way, as that renews the most.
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
                        let cycles = graph.flow.cycles();
                        let renews = cycles.entered_at(block).is_some_and(|cycle| {
                            cycles.contains(cycle, graph.block(state))
                                && self.renews(&probe, def, block)
                        });
                        across = if renews && depth(Some(block)) < depth(across) {
                            Some(block)
                        } else {
                            across
                        };
                    } else {
                        let (other, crossing) =
                            (self.cache.aliases.footprint(&self.cx, user), Crossing::at(across));
                        if self.reads(user, &other, &probe, &crossing) {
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

    /// Whether the cycle entered at `entry` renews something that `probe` of `def` rests on.
    fn renews(&self, probe: &Probe, def: Access, entry: Block) -> bool {
        let crossing = Crossing::at(Some(entry));
        let mut renews =
            probe.mark.is_some() && !crossing.spares(&self.cx, self.cx.graph.block(def));
        if let Place::At(extent) = &probe.item.place {
            self.cache
                .aliases
                .anchors(&self.cx, extent, |block| renews |= !crossing.spares(&self.cx, block));
        }
        renews
    }

    fn reads(
        &self,
        access: Access,
        footprint: &Footprint,
        probe: &Probe,
        crossing: &Crossing,
    ) -> bool {
        let aliases = &self.cache.aliases;
        let probe = Probe { tag: None, ..*probe };
        let other = (Moment::After(access), footprint);
        aliases.conflict(&self.cx, &probe, other, crossing, |item| item.mode.reads()).is_some()
            || footprint.publishes && self.escapes_later(&probe.item)
    }

    /// A release publishes even an object that escapes only afterwards.
    pub(super) fn escapes_later(&self, item: &Item) -> bool {
        let aliases = &self.cache.aliases;
        let Place::At(extent) = item.place else { return false };
        aliases.addresses.candidates(extent.address.base).into_iter().flatten().any(|candidate| {
            aliases.root(candidate.root) == Root::Local
                && aliases.captures.ever(candidate.root, Power::Later)
        })
    }

    /// Whether an access with `footprint` is certain to write every byte of `probe`.
    fn overwrites(&self, footprint: &Footprint, probe: &Probe, crossing: &Crossing) -> bool {
        let (aliases, Place::At(ours)) = (&self.cache.aliases, probe.item.place) else {
            return false;
        };
        let is_itself = |value| crossing.keeps(&self.cx, value);
        aliases.items(footprint).iter().any(|item| {
            let Place::At(theirs) = item.place else { return false };
            let distance = || aliases.addresses.distance(ours.address, theirs.address, is_itself);
            item.mode == Mode::WRITE
                && theirs.is_exact
                && theirs.address.base == ours.address.base
                && aliases.addresses.bases[ours.address.base].value.is_some_and(is_itself)
                && theirs.bytes.hull(ours.bytes.swept(distance())) == theirs.bytes
        })
    }
}
