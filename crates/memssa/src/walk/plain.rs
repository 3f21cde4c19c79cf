//! The walk that visits every def: quick on short distances, and the oracle of the index.

use alloc::vec::Vec;

use crate::alias::captures::Moment;
use crate::alias::{Aliases, Context, Crossing, Probe, Signature};
use crate::entity::Memo;
use crate::graph::{Access, Kind};
use crate::host::{Block, Host};

/// Testing a def whose signature matches costs about as much as passing this many whose do not.
const TEST_STEPS: usize = 8;

/// An earlier walk. Every link on its way has the same answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trail {
    pub from: Access,
    pub to: Access,
}

/// What an earlier walk found behind a phi.
#[derive(Clone, Copy, Debug)]
enum Behind {
    /// A def that ended it, and is likely to end the next one.
    Suspect(Access),
    /// It got through to this link, past writes with at most this signature.
    Through(Access, Signature),
}

/// The buffers of a walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walk {
    /// The link at which each def or phi was visited.
    seen: Memo<Access, Access>,
    stack: Vec<Access>,
    behind: Memo<Block, Behind>,
}

/// What a walk looks for, and what it has got past.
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
        let writes = self.aliases.writes(self.cx, def);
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
    /// Forgets what lies behind phis.
    #[inline]
    pub fn forget(&mut self) {
        self.behind.clear();
    }

    /// The lowest link at or above `link` that may write what a probe touches. After `steps` defs
    /// and phis it gives up, with the link that it was looking at. It ends early on joining a
    /// `trail` of the same probes.
    #[inline]
    pub fn nearest<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &mut Aliases,
        probes: &[Probe],
        mut link: Access,
        trail: Option<Trail>,
        steps: &mut usize,
    ) -> Result<Access, Access> {
        let graph = cx.graph;
        let asked = probes
            .iter()
            .fold(Signature::default(), |all, p| all.with(aliases.signature(&p.item.place)));
        let (crossing, passed) = Default::default();
        let mut search = Search { cx, aliases, probes, asked, crossing, steps: *steps, passed };
        self.seen.clear();
        let outcome = loop {
            if let Some(Trail { from, to }) = trail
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
                    Some(Behind::Through(above, _)) => above,
                    Some(Behind::Suspect(_)) => break Ok(link),
                    None => break Err(link),
                },
            };
        };
        *steps = search.steps;
        outcome
    }

    /// Searches the region of `phi`, unless that takes too many steps.
    #[inline]
    fn cross<H: Host>(&mut self, search: &mut Search<H>, phi: Access) -> Option<Behind> {
        let graph = search.cx.graph;
        let block = graph.block(phi);
        search.crossing.across = Some(block);
        let known = self.behind.get(block);
        match known {
            Some(Behind::Suspect(def)) if search.ends_at(def) => return known,
            Some(Behind::Through(_, writes)) if !writes.meets(search.asked) => {
                search.passed[0] = search.passed[0].with(writes);
                return known;
            }
            _ => {}
        }
        // A def that was cleared by values that this phi may renew needs a second look.
        if search.crossing.relied.get() >= graph.flow.dominators.depth(block) {
            search.crossing.relied.set(0);
            self.seen.clear();
        }
        search.passed = [Signature::default(), search.passed[1].with(search.passed[0])];
        let found = self.region(search, phi, |search, def| search.ends_at(def))?;
        if !matches!((known, found), (Some(Behind::Through(..)), Behind::Suspect(_))) {
            self.behind.set(block, found);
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
    ) -> Option<Behind> {
        let (graph, dominators) = (search.cx.graph, &search.cx.graph.flow.dominators);
        let depth = dominators.depth(graph.block(phi));
        let (mut above, mut merge) = (Access::LIVE_ON_ENTRY, phi);
        self.seen.set(phi, phi);
        self.stack.clear();
        loop {
            for (from, mut access) in graph.incoming(merge) {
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
                        return Some(Behind::Suspect(access));
                    }
                    access = graph.operand(node);
                }
            }
            let Some(next) = self.stack.pop() else {
                return Some(Behind::Through(above, search.passed[0]));
            };
            merge = next;
        }
    }

    /// The defs in the region of `phi`.
    pub fn defs_behind<H: Host>(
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
fn clobbers<H: Host>(
    cx: &Context<H>,
    aliases: &Aliases,
    def: Access,
    probes: &[Probe],
    crossing: &Crossing,
) -> bool {
    let Some(footprint) = aliases.known_footprint(def) else { return true };
    let other = (Moment::After(def), footprint);
    // A call's last probes are its widest.
    probes.iter().rev().any(|probe| {
        aliases.conflict(cx, probe, other, crossing, |item| item.mode.writes()).is_some()
    })
}
