//! Pointers that are one of several: phis, selects and the like.
//!
//! Each is flattened once into *candidates*: the objects and opaque pointers that it can come
//! from, with the offsets that it can have from each. Phis that feed each other, such as a
//! pointer that a loop advances, are solved together.

use alloc::vec::Vec;

use super::Context;
use super::address::{Address, Addresses};
use super::base::{Base, Source};
use crate::entity::Run;
use crate::flow::Explore;
use crate::handles::{Block, Value};
use crate::model::offsets::StridedInterval;
use crate::model::{Host, Site};

/// What picks among the arms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    Edge,
    Condition(Value),
    /// One arm, at an unknown offset.
    Within,
    /// The arms are values from some earlier time.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PhiOrSelect {
    pub selector: Selector,
    arms: Run,
    candidates: Candidates,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Candidates {
    Pending,
    Listed(Run),
    /// Too many to list, so any object at all.
    Any,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arm {
    pub from: Option<Block>,
    value: Value,
    /// Known once the candidates are.
    pub address: Address,
}

/// A base that is no phi or select, and the offsets from its latest instance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub root: Base,
    pub offsets: StridedInterval,
}

impl Candidate {
    #[inline]
    pub fn itself(root: Base) -> Self {
        Self { root, offsets: StridedInterval::at(0) }
    }
}

/// More opaque candidates than this become [`Base::UNKNOWN`].
const MAX_OPAQUE: usize = 4;
/// A phi or select with more candidates than this may point anywhere.
const MAX_CANDIDATES: usize = 64;

impl<H> Context<'_, H> {
    /// Whether a value defined at `site` is never defined anew between `phi` and a use of that.
    pub(super) fn outlasts(&self, site: Site, phi: Site) -> bool {
        site.block().is_none_or(|above| {
            phi.block()
                .is_some_and(|below| self.model.flow.dominators.strictly_dominates(above, below))
        })
    }
}

impl Addresses {
    /// A pointer that is one of these values, each perhaps with the edge that brings it.
    #[inline]
    pub(super) fn add_arms(
        &mut self,
        selector: Selector,
        arms: impl IntoIterator<Item = (Option<Block>, Value)>,
    ) -> Source {
        let address = Address::of(Base::UNKNOWN);
        let arms = arms.into_iter().map(|(from, value)| Arm { from, value, address });
        let arms = Run::append(&mut self.arms, arms);
        Source::PhiOrSelect(PhiOrSelect { selector, arms, candidates: Candidates::Pending })
    }

    #[cold]
    pub(super) fn resolve<H: Host>(&mut self, cx: &Context<H>, base: Base) {
        let mut components = core::mem::take(&mut self.components);
        components.visit(base, &mut Flattener { addresses: self, cx });
        self.components = components;
    }

    #[inline]
    pub fn phi_or_select(&self, base: Base) -> Option<&PhiOrSelect> {
        match &self.bases[base].source {
            Source::PhiOrSelect(phi_or_select) => Some(phi_or_select),
            _ => None,
        }
    }

    /// The arms of a phi or select. Other bases have none.
    pub fn arms(&self, base: Base) -> &[Arm] {
        self.phi_or_select(base).map_or(&[], |phi_or_select| &self.arms[phi_or_select.arms.range()])
    }

    /// What `base` can come from, or `None` if it may point to any object, even a private one.
    #[inline]
    pub fn candidates(&self, base: Base) -> Option<impl Iterator<Item = Candidate> + Clone> {
        let (mut itself, listed) = match self.phi_or_select(base) {
            None => (Some(base), &[][..]),
            Some(_) => (None, &self.candidates[self.listed_candidates(base)?.range()]),
        };
        let mut listed = listed.iter().copied();
        Some(core::iter::from_fn(move || {
            listed.next().or_else(|| itself.take().map(Candidate::itself))
        }))
    }

    /// Where the candidates of a phi or select are stored, unless they are too many.
    #[inline]
    pub fn listed_candidates(&self, base: Base) -> Option<Run> {
        match self.phi_or_select(base)?.candidates {
            Candidates::Listed(listed) => Some(listed),
            Candidates::Any | Candidates::Pending => None,
        }
    }

    /// The roots behind a phi or select with too many candidates, leaving out what `is_new` refuses.
    pub fn all_roots(&self, base: Base, mut is_new: impl FnMut(Base) -> bool) -> Vec<Base> {
        let (mut roots, mut stack) = (Vec::new(), alloc::vec![base]);
        while let Some(base) = stack.pop() {
            if is_new(base) {
                stack.extend(self.arms(base).iter().map(|arm| arm.address.base));
                roots.extend(self.phi_or_select(base).is_none().then_some(base));
            }
        }
        roots
    }
}

struct Flattener<'a, H> {
    addresses: &'a mut Addresses,
    cx: &'a Context<'a, H>,
}

impl<H: Host> Flattener<'_, H> {
    fn phi_or_select(&mut self, base: Base) -> &mut PhiOrSelect {
        match &mut self.addresses.bases[base].source {
            Source::PhiOrSelect(phi_or_select) => phi_or_select,
            _ => unreachable!("only phis and selects are explored"),
        }
    }

    fn is_pending(&self, base: Base) -> bool {
        self.addresses.bases[base].is_pending
    }

    /// Lists, from `start` on, the candidates that enter `members` from outside. Gives the steps
    /// that stay inside.
    fn gather(&mut self, members: &[Base], start: usize) -> Option<StridedInterval> {
        let mut steps = StridedInterval::at(0);
        for &member in members {
            let PhiOrSelect { selector, arms, .. } = *self.phi_or_select(member);
            for arm in arms.range() {
                let address = self.addresses.arms[arm].address;
                let step = match selector {
                    Selector::Within => StridedInterval::ANY,
                    _ => self.addresses.offsets(address),
                };
                let settle = |offsets: StridedInterval| {
                    if address.in_bounds { offsets } else { offsets.wrapping(address.bits) }
                };
                match self
                    .addresses
                    .phi_or_select(address.base)
                    .map(|phi_or_select| phi_or_select.candidates)
                {
                    None => {
                        self.include(start, Candidate { root: address.base, offsets: settle(step) })
                    }
                    Some(Candidates::Pending) => steps = steps.plus(settle(step.repeated())),
                    Some(Candidates::Listed(listed)) => {
                        for candidate in listed.range() {
                            let Candidate { root, offsets } = self.addresses.candidates[candidate];
                            self.include(
                                start,
                                Candidate { root, offsets: settle(offsets.plus(step)) },
                            );
                        }
                    }
                    Some(Candidates::Any) => return None,
                }
                if self.addresses.candidates.len() - start > MAX_CANDIDATES {
                    return None;
                }
            }
        }
        Some(steps)
    }

    /// Adds to the candidates from `start` on.
    #[inline]
    fn include(&mut self, start: usize, new: Candidate) {
        let Addresses { bases, candidates, .. } = &mut *self.addresses;
        let is_opaque = |old: &Candidate| matches!(bases[old.root].source, Source::Opaque);
        let (mut opaque, is_new_opaque) = (0, is_opaque(&new));
        for old in &mut candidates[start..] {
            if old.root == new.root {
                return old.offsets = old.offsets.union(new.offsets);
            }
            if old.root == Base::UNKNOWN && is_new_opaque {
                return;
            }
            opaque += usize::from(is_opaque(old));
        }
        if is_new_opaque && (opaque >= MAX_OPAQUE || new.root == Base::UNKNOWN) {
            candidates.extract_if(start.., |old| is_opaque(old)).for_each(drop);
            return candidates
                .push(Candidate { root: Base::UNKNOWN, offsets: StridedInterval::ANY });
        }
        candidates.push(new);
    }

    /// Whether every member sees the latest instance of `root`, so that offsets from it hold.
    fn keeps_offsets(&mut self, members: &[Base], root: Base) -> bool {
        let (cx, addresses) = (self.cx, &mut *self.addresses);
        let Some(site) = addresses.site(cx.host, root) else { return false };
        let mut depends_on_site = false;
        let is_kept = site == Site::Outside
            || members.iter().all(|&member| {
                let selector = addresses.phi_or_select(member).map(|it| it.selector);
                depends_on_site |= matches!(selector, Some(Selector::Edge | Selector::Unknown));
                match selector {
                    Some(Selector::Edge) => {
                        addresses.site(cx.host, member).is_some_and(|phi| cx.outlasts(site, phi))
                    }
                    Some(Selector::Unknown) => site.block() == Some(cx.model.flow.graph.entry()),
                    _ => true,
                }
            });
        if depends_on_site && let Site::Inst(inst, block) = site {
            let were_kept = addresses.pinned.get(inst).is_none_or(|earlier| earlier.1);
            addresses.pinned.set(inst, (block, is_kept && were_kept));
        }
        is_kept
    }
}

impl<H: Host> Explore<Base> for Flattener<'_, H> {
    fn successors(&mut self, base: Base, out: &mut Vec<Base>) {
        for arm in self.phi_or_select(base).arms.range() {
            let address = self.addresses.unresolved(self.cx, self.addresses.arms[arm].value);
            self.addresses.arms[arm].address = address;
            out.extend(self.is_pending(address.base).then_some(address.base));
        }
    }

    fn component(&mut self, members: &[Base]) {
        let start = self.addresses.candidates.len();
        let (mut candidates, mut may_be_local) = (Candidates::Any, true);
        if let Some(steps) = self.gather(members, start) {
            let listed = Run::new(start, self.addresses.candidates.len());
            (candidates, may_be_local) = (Candidates::Listed(listed), false);
            for position in listed.range() {
                let Candidate { root, offsets } = self.addresses.candidates[position];
                let is_kept = self.keeps_offsets(members, root);
                self.addresses.candidates[position].offsets =
                    if is_kept { offsets.plus(steps) } else { StridedInterval::ANY };
                may_be_local |= self.addresses.bases[root].may_be_local;
            }
        } else {
            self.addresses.candidates.truncate(start);
        }
        for &member in members {
            self.phi_or_select(member).candidates = candidates;
            let data = &mut self.addresses.bases[member];
            (data.is_pending, data.may_be_local) = (false, may_be_local);
        }
    }
}
