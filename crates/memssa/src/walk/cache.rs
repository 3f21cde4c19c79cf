//! What the walker keeps between queries, and how edits reach it.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::index::Index;
use super::plain::{Trail, Walk};
use crate::alias::base::Base;
use crate::alias::{Aliases, Context, Place, Probe};
use crate::entity::Memo;
use crate::graph::{Access, Graph, Kind};
use crate::host::{Block, Host, Inst};

/// How much a walker has been asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Questions about an access or a location.
    pub queries: u64,
    /// Those answered from the cache.
    pub hits: u64,
    /// Answers put into the cache.
    pub inserts: u64,
}

/// When to leave the plain walk for the index. No answer depends on it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Effort {
    /// When that pays, given this many steps so far beyond the free ones of each walk.
    Balanced(usize),
    /// Never.
    Plain,
    /// At once.
    #[cfg(test)]
    Indexed,
}

/// A walk this short is quicker than a search of the index.
const FREE_STEPS: usize = 64;
/// Building the index costs about this many steps per access and block.
const INDEX_COST: usize = 16;

impl Default for Effort {
    fn default() -> Self {
        Self::Balanced(0)
    }
}

impl Effort {
    #[inline]
    pub fn allowance(self, graph: &Graph, has_index: bool) -> usize {
        match self {
            Self::Balanced(_) if has_index => FREE_STEPS / 4,
            Self::Balanced(spent) => {
                FREE_STEPS
                    + (INDEX_COST * (graph.nodes.len() + graph.lists.len())).saturating_sub(spent)
            }
            Self::Plain => usize::MAX,
            #[cfg(test)]
            Self::Indexed => 0,
        }
    }

    /// Whether a walk of this many steps is worth remembering.
    #[inline]
    pub fn keeps_trail(self, had_trail: bool, steps: usize) -> bool {
        matches!(self, Self::Balanced(_)) && (had_trail || steps >= FREE_STEPS / 4)
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) {
        if let Self::Balanced(spent) = self {
            *spent = spent.saturating_add(steps.saturating_sub(FREE_STEPS));
        }
    }
}

/// For each base, the last long walk for some bytes of it. Unoptimised code loads each of its
/// variables again and again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trails {
    by_base: Memo<Base, u32>,
    known: Vec<(Probe, Trail)>,
}

impl Trails {
    #[inline]
    fn key(probes: &[Probe]) -> Option<(Base, &Probe)> {
        let [probe] = probes else { return None };
        let Place::At(extent) = &probe.item.place else { return None };
        Some((extent.address.base, probe))
    }

    #[inline]
    pub fn get(&self, probes: &[Probe]) -> Option<Trail> {
        let (base, probe) = Self::key(probes)?;
        let (known, trail) = &self.known[self.by_base.get(base)? as usize];
        (known == probe).then_some(*trail)
    }

    #[inline]
    pub fn set(&mut self, probes: &[Probe], trail: Trail) {
        let Some((base, &probe)) = Self::key(probes) else { return };
        if let Some(position) = self.by_base.get(base) {
            self.known[position as usize] = (probe, trail);
        } else {
            self.by_base.set(base, self.known.len() as u32);
            self.known.push((probe, trail));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {
    pub aliases: Aliases,
    pub answers: Memo<Access, Access>,
    pub counters: Counters,
    pub trails: Trails,
    pub probes: Vec<Probe>,
    pub walk: Walk,
    pub index: Option<Box<Index>>,
    pub effort: Effort,
}

impl Cache {
    pub fn with_effort(effort: Effort) -> Self {
        let mut cache = Self { effort, ..Self::default() };
        cache.clear();
        cache
    }

    /// Forgets everything. It is worked out again when next needed.
    pub fn clear(&mut self) {
        self.aliases.clear();
        self.forget_all_answers();

        self.index = None;
        if let Effort::Balanced(spent) = &mut self.effort {
            *spent = 0;
        }
    }

    /// To be called before `inst`, with or without an access, leaves its place.
    pub fn removing(&mut self, graph: &Graph, inst: Inst) {
        let aliases = &mut self.aliases;
        let is_local = !aliases.is_entangled && !aliases.addresses.rests_on(inst);
        let Some(did_capture) = aliases.captures.remove(inst).filter(|_| is_local) else {
            return self.clear();
        };
        let access = graph.access(inst);
        let def = access.filter(|&access| matches!(graph.kind(access), Kind::Def(_)));
        if let Some((index, def)) = self.index.as_mut().zip(def) {
            index.remove(graph, def);
        }
        // One without an access may be where a promise of `Host::never_alias` starts.
        if let Some(index) = self.index.as_mut().filter(|_| access.is_none()) {
            index.forget_refutations();
        }
        self.forget_answers(access, did_capture || def.is_some() || access.is_none());
        if access.is_some_and(|access| self.aliases.forget(access)) {
            self.clear();
        }
    }

    /// To be called once `inst`, with or without an access, has its place in `block`.
    pub fn inserted(&mut self, host: &impl Host, graph: &Graph, inst: Inst, block: Block) {
        if self.aliases.is_entangled {
            return self.clear();
        }
        // A moved instruction changes the time of its value, which any answer may rest on.
        self.forget_all_answers();
        if !graph.flow.dominators.is_reachable(block) {
            return;
        }
        let (cx, aliases) = (Context { host, graph }, &mut self.aliases);
        let (Aliases { captures, addresses, .. }, mut is_news) = (aliases, false);
        if captures.is_scanned {
            host.escapes(inst, |escape| {
                is_news |= captures.add(&cx, addresses, (inst, block), escape)
            });
        }
        if is_news {
            return self.clear();
        }
        if let Some(index) = &mut self.index {
            index.forget_refutations();
            if let Some(def) =
                graph.access(inst).filter(|&access| matches!(graph.kind(access), Kind::Def(_)))
            {
                index.insert(&cx, &mut self.aliases, def);
            }
        }
    }

    /// To be called after the local number of `def` has changed from `old_order`. Of several, take
    /// first the one that moves away from the others.
    pub fn reordered(&mut self, graph: &Graph, def: Access, old_order: u64) {
        if let Some(index) = &mut self.index {
            index.reorder(graph, def, old_order);
        }
    }

    fn forget_all_answers(&mut self) {
        self.answers.clear();
        self.walk.forget();
        self.trails.by_base.clear();
        self.trails.known.clear();
    }

    fn forget_answers(&mut self, access: Option<Access>, affects_others: bool) {
        match access {
            _ if affects_others => self.forget_all_answers(),
            Some(access) => self.answers.remove(access),
            None => {}
        }
    }
}
