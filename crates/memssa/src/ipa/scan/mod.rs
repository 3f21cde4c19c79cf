//! From the description of a function to its facts.
//!
//! Each access is filed under the objects that its address can come from: a parameter, a global,
//! what a global points to, or else any shared memory. Only the function's own stack and those
//! allocations that never escape are left out, because no caller can name them.

mod effects;
mod escapes;

use alloc::vec::Vec;

use super::facts::{Facts, Lender, LocalFacts, Owner, Targets};
use super::ranges::merge_ranges;
use crate::alias::address::{Address, Addresses};
use crate::alias::base::{Base, Root, Source};
use crate::alias::escapes::{Escape, each_escape};
use crate::alias::{Candidate, Context};
use crate::entity::{Memo, Run};
use crate::handles::{Symbol, Value};
use crate::model::sets::Member;
use crate::model::summary::ModRef;
use crate::model::{Callee, Fact, Host, Model, Object, Origin, Shape};

/// Where an allocation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Destination {
    Returned,
    StoredIn(Symbol),
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scan {
    pub addresses: Addresses,
    escapes: Vec<Escape>,
    /// For each allocation and stack slot that escapes.
    destinations: Memo<Base, Destination>,
    leaked: Memo<Base, ()>,
    /// What the call at hand may lend, each with the bit of the argument that points into it.
    offers: Vec<(Base, u64, Lender)>,
    last_calls: Memo<Symbol, u32>,
    facts: LocalFacts,
}

/// For each block, whether it can lead to a return. `None` if all count as doing so.
fn returning_blocks(model: &Model) -> Option<Vec<bool>> {
    model.has_dead_ends().then_some(())?;
    let graph = model.flow().graph();
    let mut returns: Vec<_> = alloc::vec![false; graph.bound()];
    graph.blocks().for_each(|block| returns[block.index()] = graph.successors(block).is_empty());
    let mut explicit = Vec::new();
    for record in model.records().filter(|&record| model[record].shape == Shape::Other) {
        for fact in model.facts(&model[record]) {
            match fact {
                Fact::NeverReturns => returns[model.block(record).index()] = false,
                Fact::Returns => explicit.push(model.block(record)),
                _ => {}
            }
        }
    }
    Some(graph.leading_to(graph.blocks().filter(|block| returns[block.index()]).chain(explicit)))
}

impl Scan {
    /// `tracked` has a bit for each parameter that may be a pointer.
    pub fn run<H: Host>(&mut self, cx: &Context<H>, tracked: u64) -> Facts {
        debug_assert!(cx.summaries.is_none(), "facts must not rest on what they are to prove");

        self.facts.tracked = tracked;
        self.addresses.clear();
        self.destinations.clear();
        self.leaked.clear();
        self.last_calls.clear();
        // What a write to an allocation means to callers depends on where the allocation goes.
        let mut escapes = core::mem::take(&mut self.escapes);
        for record in cx.model.reachable_records() {
            each_escape(cx, &mut self.addresses, record, |_, escape| escapes.push(escape));
        }
        let returns_twice = escapes.iter().any(|escape| matches!(escape, Escape::ReturnsTwice));
        escapes.drain(..).for_each(|escape| self.note_escape(cx, escape));
        self.escapes = escapes;
        self.facts.passed_slots.retain(|passed| self.destinations.get(passed.0).is_none());

        let returning = (!returns_twice).then(|| returning_blocks(cx.model)).flatten();
        for record in cx.model.reachable_records() {
            let returns = returning.as_ref().is_none_or(|it| it[cx.model.block(record).index()]);
            let writes = if returns { ModRef::WRITE } else { ModRef::LEAVING };
            self.note_effects(cx, &cx.model[record], writes, returns_twice);
        }
        self.facts.notes.sort_unstable();
        self.facts.notes.dedup();
        self.facts.classes.sort_unstable();
        self.facts.classes.dedup();
        merge_ranges(&mut self.facts.ranges);
        // A copy has no spare capacity, and leaves the buffers for the next function.
        let facts = Facts(self.facts.clone().into());
        self.facts.clear();
        facts
    }

    /// Reports each object or opaque pointer that `value` can come from.
    #[inline(always)]
    fn each_root<H: Host>(
        &mut self,
        cx: &Context<H>,
        value: Value,
        mut each: impl FnMut(&mut Self, &Address, &Candidate),
    ) {
        let address = self.addresses.get(cx, value);
        match self.addresses.bases[address.base].root {
            Root::PhiOrSelect => self.each_candidate(&address, each),
            _ => each(self, &address, &Candidate::itself(address.base)),
        }
    }

    /// The roots of a phi or select with too many to list are all taken to escape.
    #[inline(never)]
    fn each_candidate(
        &mut self,
        address: &Address,
        mut each: impl FnMut(&mut Self, &Address, &Candidate),
    ) {
        let Some(listed) = self.addresses.listed_candidates(address.base) else {
            for root in self.addresses.all_roots(address.base, |base| self.leaked.mark(base)) {
                self.escape(root, Destination::Unknown);
            }
            return each(self, address, &Candidate::itself(Base::UNKNOWN));
        };
        for position in listed.range() {
            each(self, address, &{ self.addresses.candidates[position] });
        }
    }

    #[inline]
    fn targets<H: Host>(&mut self, cx: &Context<H>, callee: Callee) -> Option<Targets> {
        Some(match callee {
            Callee::Direct(symbol) => Targets::One(Member::Global(symbol)),
            Callee::Unknown => return None,
            Callee::Indirect(pointer) => match self.addresses.indirect_targets(cx, pointer)?[..] {
                [only] => Targets::One(only),
                ref all => {
                    Targets::Listed(Run::append(&mut self.facts.targets, all.iter().copied()))
                }
            },
        })
    }

    fn symbol(&self, root: Base) -> Option<Symbol> {
        match self.addresses.bases[root].source {
            Source::Object(Object { origin: Origin::Global(symbol), .. }) => Some(symbol),
            _ => None,
        }
    }

    /// `None` for memory that no caller can see.
    #[inline]
    fn owner(&self, root: Base) -> Option<Owner> {
        match self.addresses.bases[root].source {
            Source::Object(Object { origin, constant, .. }) => match origin {
                Origin::Parameter(own) | Origin::Exclusive(own) => Some(Owner::Parameter(own)),
                Origin::Global(symbol) => {
                    (!constant).then_some(Owner::Global(Member::Global(symbol)))
                }
                Origin::Heap => self.destinations.get(root).map(|destination| match destination {
                    Destination::Returned => Owner::Result,
                    Destination::StoredIn(symbol) => Owner::Global(Member::Pointee(symbol)),
                    Destination::Unknown => Owner::Unknown,
                }),
                Origin::Stack | Origin::Nowhere => None,
            },
            Source::Loaded(symbol) => Some(Owner::Global(Member::Pointee(symbol))),
            Source::Opaque | Source::PhiOrSelect(_) => Some(Owner::Unknown),
        }
    }
}
