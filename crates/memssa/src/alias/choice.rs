//! Pointers that are one of several: phis, selects and the like.
//!
//! Each is flattened once into *candidates*: the objects and opaque pointers that it can come
//! from, with the offsets that it can have from each. Choices that feed each other, such as a
//! pointer that a loop advances, are solved together.

use alloc::vec::Vec;

use super::address::{Address, Addresses, Function};
use super::base::{Base, Source};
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
        let (mut itself, listed) = match self.choice(base).map(|choice| choice.candidates) {
            None => (Some(base), &[][..]),
            Some(Candidates::Listed(listed)) => (None, &self.candidates[listed.range()]),
            Some(Candidates::Any | Candidates::Pending) => return None,
        };
        let mut listed = listed.iter().copied();
        Some(core::iter::from_fn(move || {
            listed.next().or_else(|| itself.take().map(Candidate::itself))
        }))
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

    /// Lists, from `start` on, the candidates that enter `members` from outside. Gives the steps
    /// that stay inside.
    fn gather(&mut self, members: &[Base], start: usize) -> Option<Spread> {
        let mut steps = Spread::at(0);
        for &member in members {
            let Choice { selector, arms, .. } = *self.choice(member);
            for arm in arms.range() {
                let address = self.addresses.arms[arm].address;
                let step = match selector {
                    Selector::Within(_) => Spread::ANY,
                    _ => self.addresses.spread(address),
                };
                let settle = |spread: Spread| {
                    if address.in_bounds { spread } else { spread.wrapping(address.bits) }
                };
                match self.addresses.choice(address.base).map(|choice| choice.candidates) {
                    None => {
                        self.include(start, Candidate { root: address.base, spread: settle(step) })
                    }
                    Some(Candidates::Pending) => steps = steps.plus(settle(step.repeated())),
                    Some(Candidates::Listed(listed)) => {
                        for candidate in listed.range() {
                            let Candidate { root, spread } = self.addresses.candidates[candidate];
                            self.include(
                                start,
                                Candidate { root, spread: settle(spread.plus(step)) },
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
                return old.spread = old.spread.union(new.spread);
            }
            if old.root == Base::UNKNOWN && is_new_opaque {
                return;
            }
            opaque += usize::from(is_opaque(old));
        }
        if is_new_opaque && (opaque >= MAX_OPAQUE || new.root == Base::UNKNOWN) {
            candidates.extract_if(start.., |old| is_opaque(old)).for_each(drop);
            return candidates.push(Candidate { root: Base::UNKNOWN, spread: Spread::ANY });
        }
        candidates.push(new);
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
            let address = self.addresses.unresolved(function, value);
            self.addresses.arms.push(Arm { from, address });
            out.extend(self.is_pending(address.base).then_some(address.base));
        };
        match selector {
            Selector::Condition(_, arms) => arms.into_iter().for_each(|arm| add(None, arm)),
            Selector::Within(arm) => add(None, arm),
            Selector::Edge | Selector::Unknown => {
                for (from, arm) in function.inputs(value.expect("a choice has a value")) {
                    add(Some(from), arm);
                }
            }
        }
        self.choice(base).arms = Run::new(start, self.addresses.arms.len());
    }

    fn component(&mut self, members: &[Base]) {
        let start = self.addresses.candidates.len();
        let (mut candidates, mut may_be_local) = (Candidates::Any, true);
        if let Some(steps) = self.gather(members, start) {
            let listed = Run::new(start, self.addresses.candidates.len());
            (candidates, may_be_local) = (Candidates::Listed(listed), false);
            for position in listed.range() {
                let Candidate { root, spread } = self.addresses.candidates[position];
                let is_kept = self.keeps_offsets(members, root);
                self.addresses.candidates[position].spread =
                    if is_kept { spread.plus(steps) } else { Spread::ANY };
                may_be_local |= self.addresses.bases[root].may_be_local;
            }
        } else {
            self.addresses.candidates.truncate(start);
        }
        for &member in members {
            self.choice(member).candidates = candidates;
            let data = &mut self.addresses.bases[member];
            (data.is_pending, data.may_be_local) = (false, may_be_local);
        }
    }
}
