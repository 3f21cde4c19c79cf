//! What the walker keeps between queries, and what each edit invalidates.
//!
//! All of it can be computed again, so forgetting is always sound. Keeping is sound where the edit
//! changes nothing that an alias test has read. Decoded addresses do not change when instructions
//! move. Edits of defs are logged, for `answers` and `negative_cache` to check later. The tests note
//! which other instructions they depend on, and an edit of one of those forgets every answer.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::Context;
use super::answers::{Answers, DefEdit};
use super::index::Index;
use super::paths::Paths;
use super::plain::{CachedWalk, Walk};
use crate::alias::base::Base;
use crate::alias::{Aliases, Place, Probe};
use crate::entity::Memo;
use crate::graph::{Access, Graph};
use crate::handles::{Block, Inst};
use crate::model::{Fact, Host, Shape};

/// How much a walker has been asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Queries about an access or a location.
    pub queries: u64,
    /// Those answered from the cache.
    pub hits: u64,
    /// Answers put into the cache.
    pub inserts: u64,
}

/// When to leave the plain walk for the index. No answer depends on it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Effort {
    /// When it pays. This counts the steps so far, beyond the free ones of each walk.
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
const INDEX_COST: usize = 6;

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
    pub fn is_worth_caching(self, was_cached: bool, steps: usize) -> bool {
        matches!(self, Self::Balanced(_)) && (was_cached || steps >= FREE_STEPS / 4)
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
pub(crate) struct CachedWalks {
    by_base: Memo<Base, u32>,
    known: Vec<(Probe, CachedWalk)>,
}

impl CachedWalks {
    #[inline]
    fn key(probes: &[Probe]) -> Option<(Base, &Probe)> {
        let [probe] = probes else { return None };
        let Place::At(extent) = &probe.item.place else { return None };
        Some((extent.address.base, probe))
    }

    #[inline]
    pub fn get(&self, probes: &[Probe]) -> Option<CachedWalk> {
        let (base, probe) = Self::key(probes)?;
        let (known, cached) = &self.known[self.by_base.get(base)? as usize];
        (known == probe).then_some(*cached)
    }

    #[inline]
    pub fn set(&mut self, probes: &[Probe], cached: CachedWalk) {
        let Some((base, &probe)) = Self::key(probes) else { return };
        if let Some(position) = self.by_base.get(base) {
            self.known[position as usize] = (probe, cached);
        } else {
            self.by_base.set(base, self.known.len() as u32);
            self.known.push((probe, cached));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cache {
    pub aliases: Aliases,
    pub answers: Answers,
    /// The answers that `refine` has raised since the last edit.
    pub refined: Memo<Access, Access>,
    pub paths: Paths,
    pub counters: Counters,
    pub cached_walks: CachedWalks,
    pub probes: Vec<Probe>,
    pub walk: Walk,
    pub index: Option<Box<Index>>,
    pub effort: Effort,
    /// For an access in an invariant group, the highest access of the group that dominates it.
    pub group_leaders: Option<hashbrown::HashMap<Access, Access>>,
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
        self.answers.clear();
        self.forget_walks();
        (self.index, self.group_leaders) = (None, None);
        if let Effort::Balanced(spent) = &mut self.effort {
            *spent = 0;
        }
    }

    /// To be called before an instruction, with or without an access, leaves its place.
    ///
    /// A removal only makes more pairs of accesses disjoint, so the negative cache stays true.
    pub fn removing(&mut self, graph: &Graph, inst: Inst) {
        let did_capture = match self.aliases.captures.remove(inst) {
            Some(did_capture) if !self.aliases.depends_on_all_defs => did_capture,
            _ => return self.clear(),
        };
        // A replaced pointer may still stand for the object, on the grounds that it has escaped.
        if did_capture && graph.model.has_replacements() {
            return self.clear();
        }
        self.forget_walks();
        self.follow_group(graph, inst);
        if did_capture || self.may_start_scope(graph, inst) {
            self.answers.clear();
        }
        let Some(access) = graph.access(inst) else { return };
        self.answers.remove(access);
        if graph.is_def(access) {
            // A def that has never been decoded is not the reason for any answer.
            let footprint = self.aliases.known_footprint(graph.record(access));
            self.answers.log(DefEdit::Removed(footprint.map(|it| it.writes).unwrap_or_default()));
            if let Some(index) = &mut self.index {
                index.remove(graph, access);
            }
        }
        if self.aliases.forget(graph.record(access)) {
            self.clear();
        }
    }

    /// To be called once `inst`, with or without an access, has its place in `block`.
    pub fn inserted(&mut self, host: &impl Host, graph: &Graph, inst: Inst, block: Block) {
        let (cx, dominators) = (Context::new(host, graph), &graph.flow().dominators);
        let Aliases { captures, addresses, depends_on_all_defs, .. } = &mut self.aliases;
        let can_run = dominators.is_reachable(block);
        let record = graph.model.record(inst).filter(|_| can_run && captures.is_scanned);
        if *depends_on_all_defs
            || !addresses.survive_move(dominators, inst, block)
            || record.is_some_and(|record| captures.add(&cx, addresses, record))
        {
            return self.clear();
        }
        self.forget_walks();
        self.follow_group(graph, inst);
        // A scope that starts outside all cycles holds everywhere, as if it had no start.
        if self.may_start_scope(graph, inst) && graph.flow().cycles().innermost(block).is_some() {
            self.answers.clear();
            self.index.iter_mut().for_each(|index| index.negative_cache = Default::default());
        }
        if self.aliases.captures.has(inst) || self.aliases.dependencies.on_site_of(inst) {
            self.answers.clear();
            self.index.iter_mut().for_each(|index| index.negative_cache.forget_order());
        }
        let def = graph.access(inst).filter(|&access| graph.is_def(access));
        if let Some(def) = def {
            self.answers.log(DefEdit::Inserted(def));
        }
        if let Some(index) = &mut self.index {
            index.negative_cache.note_insertion(graph);
            if let Some(def) = def.filter(|_| can_run) {
                index.insert(&cx, &mut self.aliases, def);
            }
        }
        // The writes to an object that escapes for the first time get other signatures and buckets.
        while let Some(root) = self.aliases.captures.newly_escaped.pop() {
            let index = self.index.get_or_insert_with(|| Index::new(&cx, &mut self.aliases).into());
            index.file_again(&cx, &mut self.aliases, root);
        }
    }

    /// To be called after the order of `def` has changed from `old_order`. Of several, report
    /// first the one that moves away from the others.
    pub fn reordered(&mut self, graph: &Graph, def: Access, old_order: u64) {
        if let Some(index) = &mut self.index {
            index.reorder(graph, def, old_order);
        }
    }

    /// An edit of one access of an invariant group can change the leader of all the others.
    #[inline]
    fn follow_group(&mut self, graph: &Graph, inst: Inst) {
        let (model, is_group) = (&graph.model, |it: &Fact| matches!(it, Fact::InvariantGroup(_)));
        if self.group_leaders.is_some()
            && model.record(inst).is_some_and(|it| model.facts(&model[it]).iter().any(is_group))
        {
            self.group_leaders = None;
            self.answers.clear();
        }
    }

    /// Whether `inst` may start a scope that a test has compared. The host does not say which
    /// instructions do, so only plain loads, stores and computations are ruled out.
    #[inline]
    fn may_start_scope(&self, graph: &Graph, inst: Inst) -> bool {
        let shape = || graph.model.record(inst).map(|record| graph.model[record].shape);
        self.aliases.dependencies.on_scopes.get()
            && !matches!(shape(), Some(Shape::Load | Shape::Store | Shape::Compute))
    }

    /// Cached walks name phis, which even the edit of a use can remove.
    #[inline]
    fn forget_walks(&mut self) {
        self.walk.forget();
        self.refined.clear();
        self.paths.clear();
        self.cached_walks.by_base.clear();
        self.cached_walks.known.clear();
    }
}
