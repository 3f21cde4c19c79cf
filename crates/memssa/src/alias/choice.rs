//! Pointers that are one of several: phis, selects and the like.
//!
//! Each is flattened once into *candidates*: the objects and opaque pointers that it can come
//! from, with the offsets that it can have from each. Choices that feed each other, such as a
//! pointer that a loop advances, are solved together.

use alloc::vec::Vec;

use smallvec::SmallVec;

use super::address::{Address, Addresses, Base, Function, Source};
use super::spread::Spread;
use crate::entity::Run;
use crate::flow::Explore;
use crate::host::{Block, Host, Site, Value};

/// What picks among the arms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    Edge,
    Condition(Value, [Value; 2]),
    /// One arm, at an unknown offset.
    Within(Value),
    /// The arms are values from some earlier time.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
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
    pub address: Address,
}

/// A base that is no choice, and the offsets from its latest instance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub root: Base,
    pub spread: Spread,
}

impl Candidate {
    #[inline]
    pub fn itself(root: Base) -> Self {
        Self { root, spread: Spread::at(0) }
    }
}

/// More opaque candidates than this become [`Base::UNKNOWN`].
const MAX_OPAQUE: usize = 4;
/// A choice with more candidates than this may point anywhere.
const MAX_CANDIDATES: usize = 64;

impl Choice {
    pub fn new(selector: Selector) -> Self {
        Self { selector, arms: Run::default(), candidates: Candidates::Pending }
    }
}

impl<H: Host> Function<'_, H> {
    /// The inputs of a phi that can arrive.
    pub(super) fn inputs(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> {
        let can_run =
            |&(from, _): &(Block, Value)| self.dominators.is_none_or(|d| d.is_reachable(from));
        self.host.incoming(phi).filter(can_run)
    }

    /// Whether a value defined at `site` is never defined anew between `phi` and a use of that.
    pub(crate) fn outlasts(&self, site: Site, phi: Site) -> bool {
        match (site.block(), phi.block(), self.dominators) {
            (None, ..) => true,
            (Some(above), Some(below), Some(dominators)) => {
                dominators.strictly_dominates(above, below)
            }
            _ => false,
        }
    }
}

impl Addresses {
    #[cold]
    pub(super) fn resolve<H: Host>(&mut self, function: &Function<H>, base: Base) {
        let mut components = core::mem::take(&mut self.components);
        components.visit(base, &mut Flattener { addresses: self, function });
        self.components = components;
    }

    #[inline]
    pub fn choice(&self, base: Base) -> Option<&Choice> {
        match &self.bases[base].source {
            Source::Choice(choice) => Some(choice),
            _ => None,
        }
    }

    /// The arms of a choice. Other bases have none.
    pub fn arms(&self, base: Base) -> &[Arm] {
        self.choice(base).map_or(&[], |choice| &self.arms[choice.arms.range()])
    }

    /// What `base` can come from, or `None` if it may point to any object, even a private one.
    #[inline]
    pub fn candidates(&self, base: Base) -> Option<impl Iterator<Item = Candidate> + Clone> {
        let (itself, listed) = match self.choice(base).map(|choice| choice.candidates) {
            None => (Some(Candidate::itself(base)), Run::default()),
            Some(Candidates::Listed(listed)) => (None, listed),
            Some(Candidates::Any | Candidates::Pending) => return None,
        };
        Some(itself.into_iter().chain(self.candidates[listed.range()].iter().copied()))
    }

    /// The roots behind a choice with too many candidates, leaving out what `is_new` refuses.
    pub fn all_roots(&self, base: Base, mut is_new: impl FnMut(Base) -> bool) -> Vec<Base> {
        let (mut roots, mut stack) = (Vec::new(), alloc::vec![base]);
        while let Some(base) = stack.pop() {
            if is_new(base) {
                stack.extend(self.arms(base).iter().map(|arm| arm.address.base));
                roots.extend(self.choice(base).is_none().then_some(base));
            }
        }
        roots
    }
}

struct Flattener<'a, H> {
    addresses: &'a mut Addresses,
    function: &'a Function<'a, H>,
}

impl<H: Host> Flattener<'_, H> {
    fn choice(&mut self, base: Base) -> &mut Choice {
        match &mut self.addresses.bases[base].source {
            Source::Choice(choice) => choice,
            _ => unreachable!("only choices are explored"),
        }
    }

    fn is_pending(&self, base: Base) -> bool {
        self.addresses.bases[base].is_pending
    }

    /// The candidates that enter `members` from outside, and the steps that stay inside.
    fn gather(&self, members: &[Base]) -> Option<(SmallVec<[Candidate; 8]>, Spread)> {
        let addresses = &*self.addresses;
        let mut found = SmallVec::<[Candidate; 8]>::new();
        let mut steps = Spread::at(0);
        for &member in members {
            let is_within = matches!(addresses.choice(member)?.selector, Selector::Within(_));
            for &Arm { address, .. } in addresses.arms(member) {
                let step = if is_within { Spread::ANY } else { addresses.spread(address) };
                let settle = |spread: Spread| {
                    if address.in_bounds { spread } else { spread.wrapping(address.bits) }
                };
                if self.is_pending(address.base) {
                    steps = steps.plus(settle(step.repeated()));
                    continue;
                }
                for Candidate { root, spread } in addresses.candidates(address.base)? {
                    self.include(&mut found, Candidate { root, spread: settle(spread.plus(step)) });
                }
                if found.len() > MAX_CANDIDATES {
                    return None;
                }
            }
        }
        Some((found, steps))
    }

    fn include(&self, found: &mut SmallVec<[Candidate; 8]>, new: Candidate) {
        let is_opaque = |old: &Candidate| self.addresses.bases[old.root].source == Source::Opaque;
        if let Some(old) = found.iter_mut().find(|old| old.root == new.root) {
            old.spread = old.spread.union(new.spread);
            return;
        }
        found.push(new);
        let is_crowded = found.iter().any(|old| old.root == Base::UNKNOWN)
            || found.iter().filter(|old| is_opaque(old)).count() > MAX_OPAQUE;
        if is_crowded && is_opaque(&new) {
            found.retain(|old| !is_opaque(old));
            found.push(Candidate { root: Base::UNKNOWN, spread: Spread::ANY });
        }
    }

    /// Whether every member sees the latest instance of `root`, so that offsets from it hold.
    fn keeps_offsets(&mut self, members: &[Base], root: Base) -> bool {
        let (function, addresses) = (self.function, &mut *self.addresses);
        let Some(site) = addresses.site(function.host, root) else { return false };
        if let Site::Inst(inst, _) = site {
            addresses.pinned.mark(inst);
        }
        site == Site::Outside
            || members.iter().all(|&member| match addresses.choice(member).map(|c| c.selector) {
                Some(Selector::Edge) => addresses
                    .site(function.host, member)
                    .is_some_and(|phi| function.outlasts(site, phi)),
                Some(Selector::Unknown) => site.block() == function.host.blocks().next(),
                _ => true,
            })
    }
}

impl<H: Host> Explore<Base> for Flattener<'_, H> {
    fn successors(&mut self, base: Base, out: &mut Vec<Base>) {
        let (function, start) = (self.function, self.addresses.arms.len());
        let (selector, value) = (self.choice(base).selector, self.addresses.bases[base].value);
        let mut add = |from, value| {
            let address = self.addresses.take_apart(function, value);
            self.addresses.arms.push(Arm { from, address });
            out.extend(self.is_pending(address.base).then_some(address.base));
        };
        match selector {
            Selector::Condition(_, arms) => arms.into_iter().for_each(|arm| add(None, arm)),
            Selector::Within(arm) => add(None, arm),
            Selector::Edge | Selector::Unknown => {
                let inputs = value.into_iter().flat_map(|value| function.inputs(value));
                inputs.for_each(|(from, arm)| add(Some(from), arm));
            }
        }
        self.choice(base).arms = Run::new(start, self.addresses.arms.len());
    }

    fn component(&mut self, members: &[Base]) {
        let candidates = self.gather(members).map_or(Candidates::Any, |(mut found, steps)| {
            for Candidate { root, spread } in &mut found {
                *spread = if self.keeps_offsets(members, *root) {
                    spread.plus(steps)
                } else {
                    Spread::ANY
                };
            }
            Candidates::Listed(Run::append(&mut self.addresses.candidates, found))
        });
        let may_be_local = candidates == Candidates::Any
            || matches!(candidates, Candidates::Listed(listed)
            if self.addresses.candidates[listed.range()].iter().any(|it| self.addresses.bases[it.root].may_be_local));
        for &member in members {
            self.choice(member).candidates = candidates;
            let data = &mut self.addresses.bases[member];
            (data.is_pending, data.may_be_local) = (false, may_be_local);
        }
    }
}
