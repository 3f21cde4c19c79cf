//! The walk that visits every def: quick on short distances, and the oracle of the index.

use alloc::vec::Vec;

use crate::alias::captures::Moment;
use crate::alias::{Aliases, Context, Crossing, Probe, Signature};
use crate::entity::Memo;
use crate::graph::{Access, Kind};
use crate::host::Host;

/// An earlier walk. Every link on its way has the same answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trail {
    pub from: Access,
    pub to: Access,
}

/// The buffers of a walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walk {
    seen: Memo<Access, ()>,
    stack: Vec<Access>,
}

impl Walk {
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
        let mut crossing = Crossing::default();
        let asked = probes
            .iter()
            .fold(Signature::default(), |all, p| all.with(aliases.signature(&p.item.place)));
        let mut writes = |def: Access, crossing: &Crossing| {
            aliases.writes(cx, def).meets(asked) && clobbers(cx, aliases, def, probes, crossing)
        };
        self.seen.clear();
        loop {
            if let Some(Trail { from, to }) = trail
                && graph.dominates(link, from)
                && graph.dominates(to, link)
            {
                return Ok(to);
            }
            *steps = steps.checked_sub(1).ok_or(link)?;
            self.seen.mark(link);
            match graph.kind(link) {
                Kind::LiveOnEntry => return Ok(link),
                Kind::Def(_) | Kind::Use(_) => {
                    crossing.across = None;
                    if writes(link, &crossing) {
                        return Ok(link);
                    }
                    link = graph.defining_access(link);
                }
                Kind::Phi => {
                    let block = graph.block(link);
                    crossing.across = Some(block);
                    // A def that was cleared by values that this phi may renew needs a second look.
                    if crossing.relied.get() >= graph.flow.dominators.depth(block) {
                        crossing.relied.set(0);
                        self.seen.clear();
                        self.seen.mark(link);
                    }
                    match self.region(cx, link, steps, |def| writes(def, &crossing)).ok_or(link)? {
                        Some(above) => link = above,
                        None => return Ok(link),
                    }
                }
            }
        }
    }

    /// Searches the region of `phi`. Gives the next link of the chain if no def there `is_wanted`,
    /// and `None` outright when out of steps.
    #[inline]
    fn region<H>(
        &mut self,
        cx: &Context<H>,
        phi: Access,
        steps: &mut usize,
        mut is_wanted: impl FnMut(Access) -> bool,
    ) -> Option<Option<Access>> {
        let (graph, dominators) = (cx.graph, &cx.graph.flow.dominators);
        let depth = dominators.depth(graph.block(phi));
        let mut above = Access::LIVE_ON_ENTRY;
        self.stack.clear();
        self.stack.push(phi);
        while let Some(merge) = self.stack.pop() {
            for (from, mut access) in graph.incoming(merge) {
                *steps = steps.checked_sub(1)?;
                while dominators.is_reachable(from) {
                    if dominators.depth(graph.block(access)) < depth {
                        above = access;
                        break;
                    }
                    if !self.seen.mark(access) {
                        break;
                    }
                    if graph.kind(access) == Kind::Phi {
                        self.stack.push(access);
                        break;
                    }
                    *steps = steps.checked_sub(1)?;
                    if is_wanted(access) {
                        return Some(None);
                    }
                    access = graph.defining_access(access);
                }
            }
        }
        Some(Some(above))
    }

    /// The defs in the region of `phi`.
    pub fn defs_behind<H>(&mut self, cx: &Context<H>, phi: Access) -> Vec<Access> {
        let mut defs = Vec::new();
        self.seen.clear();
        self.seen.mark(phi);
        self.region(cx, phi, &mut { usize::MAX }, |def| {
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
    probes.iter().any(|probe| {
        aliases.conflict(cx, probe, other, crossing, |item| item.mode.writes()).is_some()
    })
}
