//! Where a function's pointers go: into globals, to callees and out of sight.

use super::{Destination, Scan};
use crate::alias::base::{Base, Root, Source};
use crate::alias::escapes::Escape;
use crate::alias::{Candidate, Context};
use crate::handles::{Symbol, Value};
use crate::ipa::facts::{Lender, Note, Owner};
use crate::model::summary::{ModRef, bit};
use crate::model::{Callee, Fact, Host, Object, Origin};

impl Scan {
    #[inline]
    pub(super) fn note_escape<H: Host>(&mut self, cx: &Context<H>, escape: Escape) {
        let (value, destination) = match escape {
            Escape::Everything => return self.facts.leaks_all = true,
            Escape::ReturnsTwice => return,
            Escape::Returned(value) => (value, Destination::Returned),
            Escape::Stored { value, to } => {
                let base = self.addresses.get(cx, to).base;
                (value, self.symbol(base).map_or(Destination::Unknown, Destination::StoredIn))
            }
            Escape::Leaked(value) | Escape::Readable(value) | Escape::Passed { value, .. } => {
                (value, Destination::Unknown)
            }
        };
        self.each_root(
            cx,
            value,
            #[inline(always)]
            |this, _, &Candidate { root, .. }| {
                if let Escape::Passed { callee: Callee::Direct(callee), position, .. } = escape
                    && matches!(this.lender(root), Some(Lender::Slot(_)))
                {
                    return this.facts.passed_slots.push((root, callee, position));
                }
                if let (Escape::Passed { callee, position, .. }, Some(Owner::Parameter(own))) =
                    (escape, this.owner(root))
                    && let Some(targets) = this.targets(cx, callee)
                {
                    let passed = (own, targets, position);
                    let is_known =
                        this.facts.passed.iter().rev().take(4).any(|known| *known == passed);
                    return this.facts.passed.extend((!is_known).then_some(passed));
                }
                this.escape(root, destination);
            },
        );
    }

    pub(super) fn escape(&mut self, root: Base, destination: Destination) {
        let notes = &mut self.facts.notes;
        match self.addresses.bases[root].source {
            Source::Object(Object { origin, .. }) => match origin {
                Origin::Global(symbol) => notes.push((symbol, Note::Exposes)),
                Origin::Parameter(own) | Origin::Exclusive(own) => {
                    self.facts.tracked &= !bit(own);
                }
                Origin::Heap => {
                    let earlier = self.destinations.get(root).unwrap_or(destination);
                    self.destinations.set(
                        root,
                        if earlier == destination { destination } else { Destination::Unknown },
                    );
                    for stored in [earlier, destination] {
                        if let (Destination::StoredIn(symbol), true) =
                            (stored, earlier != destination)
                        {
                            notes.push((symbol, Note::Shares));
                        }
                    }
                }
                Origin::Stack => self.destinations.set(root, Destination::Unknown),
                Origin::Nowhere => {}
            },
            Source::Loaded(symbol) if destination != Destination::StoredIn(symbol) => {
                notes.push((symbol, Note::Shares))
            }
            _ => {}
        }
    }

    /// `None` unless `root` is a stack slot or a parameter that is not yet known to escape.
    #[inline]
    fn lender(&self, root: Base) -> Option<Lender> {
        let Source::Object(object) = &self.addresses.bases[root].source else { return None };
        let is_tracked = |own| self.facts.tracked & bit(own) != 0;
        match object.origin {
            Origin::Stack if self.destinations.get(root).is_none() => Some(Lender::Slot(root)),
            Origin::Exclusive(own) if is_tracked(own) => Some(Lender::Exclusive(own)),
            Origin::Parameter(own) if is_tracked(own) => Some(Lender::Parameter(own)),
            _ => None,
        }
    }

    /// Notes what a call with these `facts` lends to `callee`, and gives the positions.
    pub(super) fn note_loans<H: Host>(
        &mut self,
        cx: &Context<H>,
        callee: Symbol,
        facts: &[Fact],
    ) -> u64 {
        let mut lent = 0;
        self.offers.clear();
        for fact in facts {
            let (pointer, bit) = match *fact {
                Fact::Argument { at, position, .. } => (at.pointer, bit(position)),
                Fact::Access(_, at) => (at.pointer, 0),
                _ => continue,
            };
            let base = self.addresses.get(cx, pointer).base;
            // The roots behind too many candidates could be any.
            let Some(candidates) = self.addresses.candidates(base) else { return 0 };
            lent |= bit;
            for Candidate { root, .. } in candidates {
                match self.lender(root) {
                    // What is never written may be reached in any number of ways.
                    _ if self.addresses.bases[root].root == Root::Inert => {}
                    Some(lender) => self.offers.push((root, bit, lender)),
                    None => lent &= !bit,
                }
            }
        }
        self.offers.sort_unstable_by_key(|offer| offer.0);
        for pair in self.offers.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            lent &= !(pair[0].1 | pair[1].1);
        }
        for &(_, bit, lender) in self.offers.iter().filter(|offer| offer.1 & lent != 0) {
            self.facts.loans.push((lender, callee, bit.trailing_zeros()));
        }
        lent
    }

    /// Follows the pointers that go into and out of a global.
    #[inline(never)]
    pub(super) fn note_contents<H: Host>(
        &mut self,
        cx: &Context<H>,
        global: Symbol,
        mod_ref: ModRef,
        moved: Option<Value>,
    ) {
        let writes = mod_ref != ModRef::READ;
        let Some(pointer) = moved else {
            self.facts.notes.push((global, Note::Shares));
            return self.facts.notes.extend(writes.then_some((global, Note::PutsOther)));
        };
        self.each_root(cx, pointer, |this, _, &Candidate { root, .. }| {
            let (shares, puts) = match this.addresses.bases[root].source {
                Source::Object(Object { origin: Origin::Nowhere, .. }) => (false, None),
                Source::Loaded(symbol) if symbol == global => (false, None),
                Source::Object(Object { origin: Origin::Global(symbol), .. }) => {
                    (true, Some(Note::Puts(symbol)))
                }
                _ => (
                    this.destinations.get(root) != Some(Destination::StoredIn(global)),
                    Some(Note::PutsOther),
                ),
            };
            let notes = shares.then_some(Note::Shares).into_iter().chain(puts.filter(|_| writes));
            this.facts.notes.extend(notes.map(|note| (global, note)));
        });
    }
}
