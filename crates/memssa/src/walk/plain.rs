//! The walk that visits every def. It is quick over short distances, and the oracle of the index.
//!
//! It climbs the chain of defs and phis, and at each phi visits all the defs of its region. A def that
//! has been ruled out is not tested again, unless the test assumed a value to be invariant that the
//! next phi's cycle may redefine.

use alloc::vec::Vec;

use super::Context;
use crate::alias::{Aliases, Crossing, Probe, Signature};
use crate::entity::Memo;
use crate::graph::{Access, Kind};
use crate::handles::Block;
use crate::model::{Host, Mode};

/// Testing a def whose signature matches costs about as much as passing this many whose do not.
const TEST_STEPS: usize = 8;

/// An earlier walk. Every link on its way has the same answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CachedWalk {
    pub from: Access,
    pub to: Access,
}

/// What an earlier walk found in the region of a phi.
#[derive(Clone, Copy, Debug)]
enum Region {
    /// A def that ended it, and is likely to end the next one.
    Clobbers(Access),
    /// It reached this link above the region, past writes with at most this signature.
    Clear(Access, Signature),
}

/// The buffers of a walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walk {
    /// The link at which each def or phi was visited.
    seen: Memo<Access, Access>,
    stack: Vec<Access>,
    regions: Memo<Block, Region>,
}

/// What a walk looks for, and what it has passed.
struct Search<'s, H> {
    cx: &'s Context<'s, H>,
    aliases: &'s mut Aliases,
    probes: &'s [Probe],
    asked: Signature,
    crossing: Crossing,
    steps: usize,
    /// The signature of the writes visited at the link at hand, and at those before it.
    passed: [Signature; 2],
}

impl<H: Host> Search<'_, H> {
    #[inline(always)]
    fn ends_at(&mut self, def: Access) -> bool {
        let writes = self.aliases.writes(self.cx, self.cx.graph.record(def));
        self.passed[0] = self.passed[0].with(writes);
        writes.meets(self.asked) && {
            self.steps = self.steps.saturating_sub(TEST_STEPS);
            clobbers(self.cx, self.aliases, def, self.probes, &self.crossing)
        }
    }

    #[inline(always)]
    fn step(&mut self) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        Some(())
    }
}

impl Walk {
    /// Forgets what it has found in the regions of phis.
    #[inline]
    pub fn forget(&mut self) {
        self.regions.clear();
    }

    /// The lowest link at or above `link` that may write what a probe touches. After `steps` defs
    /// and phis it gives up, with the link that it was looking at. It ends early where it
    /// joins a `cached` walk for the same probes.
    #[inline]
    pub fn nearest<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        probes: &[Probe],
        mut link: Access,
        cached: Option<CachedWalk>,
        steps: &mut usize,
    ) -> Result<Access, Access> {
        let graph = cx.graph;
        let asked = aliases.signature_of_all(probes);
        let (crossing, passed) = Default::default();
        let mut search = Search { cx, aliases, probes, asked, crossing, steps: *steps, passed };
        self.seen.clear();
        let outcome = loop {
            if let Some(CachedWalk { from, to }) = cached
                && graph.dominates(link, from)
                && graph.dominates(to, link)
            {
                break Ok(to);
            }
            if search.step().is_none() {
                break Err(link);
            }
            let node = &graph.nodes[link];
            link = match node.kind {
                Kind::LiveOnEntry => break Ok(link),
                Kind::Def(_) | Kind::Use(_) => {
                    search.crossing.across = None;
                    if search.ends_at(link) {
                        break Ok(link);
                    }
                    self.seen.set(link, link);
                    graph.operand(node)
                }
                Kind::Phi => match self.cross(&mut search, link) {
                    Some(Region::Clear(above, _)) => above,
                    Some(Region::Clobbers(_)) => break Ok(link),
                    None => break Err(link),
                },
            };
        };
        *steps = search.steps;
        outcome
    }

    /// Searches the region of `phi`, unless that takes too many steps.
    #[inline]
    fn cross<H: Host>(&mut self, search: &mut Search<H>, phi: Access) -> Option<Region> {
        let graph = search.cx.graph;
        let block = graph.block(phi);
        search.crossing.across = Some(block);
        let known = self.regions.get(block);
        match known {
            Some(Region::Clobbers(def)) if search.ends_at(def) => return known,
            Some(Region::Clear(_, writes)) if !writes.meets(search.asked) => {
                search.passed[0] = search.passed[0].with(writes);
                return known;
            }
            _ => {}
        }
        // A def must be tested again if it was ruled out by a value that this cycle may redefine.
        if search.crossing.assumed_depth.get() >= graph.model.flow.dominators.depth(block) {
            search.crossing.assumed_depth.set(0);
            self.seen.clear();
        }
        search.passed = [Signature::default(), search.passed[1].with(search.passed[0])];
        let found = self.region(search, phi, |search, def| search.ends_at(def))?;
        if !matches!((known, found), (Some(Region::Clear(..)), Region::Clobbers(_))) {
            self.regions.set(block, found);
        }
        Some(found)
    }

    /// Visits the defs in the region of `phi` until one `is_wanted`, or the steps run out.
    #[inline(always)]
    fn region<H: Host>(
        &mut self,
        search: &mut Search<H>,
        phi: Access,
        mut is_wanted: impl FnMut(&mut Search<H>, Access) -> bool,
    ) -> Option<Region> {
        let (graph, dominators) = (search.cx.graph, &search.cx.model.flow.dominators);
        let depth = dominators.depth(graph.block(phi));
        let (mut above, mut join) = (Access::LIVE_ON_ENTRY, phi);
        self.seen.set(phi, phi);
        self.stack.clear();
        loop {
            for (from, mut access) in graph.incoming(join) {
                search.step()?;
                if access == Access::LIVE_ON_ENTRY && !dominators.is_reachable(from) {
                    continue;
                }
                loop {
                    let node = &graph.nodes[access];
                    if node.block.is_none_or(|block| dominators.depth(block) < depth) {
                        above = access;
                        break;
                    }
                    if let Some(link) = self.seen.get(access) {
                        let earlier = if link == phi { search.passed[0] } else { search.passed[1] };
                        search.passed[0] = search.passed[0].with(earlier);
                        break;
                    }
                    self.seen.set(access, phi);
                    if node.kind == Kind::Phi {
                        self.stack.push(access);
                        break;
                    }
                    search.step()?;
                    if is_wanted(search, access) {
                        return Some(Region::Clobbers(access));
                    }
                    access = graph.operand(node);
                }
            }
            let Some(next) = self.stack.pop() else {
                return Some(Region::Clear(above, search.passed[0]));
            };
            join = next;
        }
    }

    /// The defs in the region of `phi`.
    pub fn defs_in_region<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        phi: Access,
    ) -> Vec<Access> {
        let mut defs = Vec::new();
        let (asked, crossing, passed) = Default::default();
        let search =
            &mut Search { cx, aliases, probes: &[], asked, crossing, steps: usize::MAX, passed };
        self.seen.clear();
        self.region(search, phi, |_, def| {
            defs.push(def);
            false
        });
        defs
    }
}

#[inline(never)]
pub(super) fn clobbers<H: Host>(
    cx: &Context<H>,
    aliases: &Aliases,
    def: Access,
    probes: &[Probe],
    crossing: &Crossing,
) -> bool {
    let Some(footprint) = aliases.known_footprint(cx.graph.record(def)) else { return true };
    let other = (cx.graph.record(def), footprint);
    // A call's last probes are its widest.
    probes
        .iter()
        .rev()
        .any(|probe| aliases.conflict(cx, probe, other, crossing, Mode::WRITE).is_some())
}
