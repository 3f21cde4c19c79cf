//! From a host's description of a function to its facts.

use super::facts::{CallSite, Facts, Note, Owner, Record, Targets, Use};
use super::returning::Returning;
use super::spans::{merge_spans, push_span};
use super::{Held, Touch, declared_spaces, described_arguments, indirect_targets};
use crate::alias::address::{Addresses, Function, named_global};
use crate::alias::base::{Base, Source};
use crate::alias::spread::Spread;
use crate::effects::{Callee, Effects, Location, Spaces, Target};
use crate::entity::{Memo, Run};
use crate::host::{Block, Host, Symbol, Value};
use crate::values::{Escape, Object, Origin};

/// Where an allocation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Returned,
    StoredIn(Symbol),
    Lost,
}

/// Reduces functions to their [`Facts`], reusing its buffers.
#[derive(Clone, Debug, Default)]
pub struct Summariser {
    addresses: Addresses,
    fates: Memo<Base, Fate>,
    leaked: Memo<Base, ()>,
    last_calls: Memo<Symbol, u32>,
    returning: Returning,
    facts: Record,
}

impl Summariser {
    /// The facts of one function. The host's own summaries play no part.
    pub fn facts<H: Host>(&mut self, host: &H) -> Facts {
        let function = Function { host, dominators: None };
        self.addresses.clear();
        self.fates.clear();
        self.leaked.clear();
        self.last_calls.clear();
        self.returning.clear();
        let mut returns_twice = false;
        host.each_escape(|_, block, escape| {
            returns_twice |= matches!(escape, Escape::ReturnsTwice);
            self.note_escape(&function, block, escape);
        });
        let all_return = returns_twice || self.facts.leaks_all || self.returning.spread(host);

        for block in host.blocks() {
            let writes = if all_return || self.returning.contains(block) {
                Touch::WRITE
            } else {
                Touch::LEAVING
            };
            host.each_access(block, |inst, _| {
                let mut effects = Effects::default();
                host.effects(inst, &mut effects);
                self.note_effects(&function, &effects, writes, returns_twice);
            });
        }
        self.facts.notes.sort_unstable();
        self.facts.notes.dedup();
        merge_spans(&mut self.facts.spans);
        // A copy has no spare capacity, and leaves the buffers for the next function.
        let facts = Facts(self.facts.clone().into());
        self.facts.clear();
        facts
    }

    /// The roots of `value`. Those of a choice with too many are all taken to escape.
    #[inline]
    fn each_root<H: Host>(
        &mut self,
        function: &Function<H>,
        value: Value,
        mut each: impl FnMut(&mut Self, Base, Spread, bool),
    ) {
        let address = self.addresses.get(function, value);
        let spread = self.addresses.spread(address);
        if self.addresses.choice(address.base).is_none() {
            return each(self, address.base, spread, address.in_bounds);
        }
        let Some(candidates) = self.addresses.candidates(address.base) else {
            for root in self.addresses.all_roots(address.base, |base| self.leaked.mark(base)) {
                self.escape(root, Fate::Lost);
            }
            return each(self, Base::UNKNOWN, Spread::ANY, false);
        };
        for candidate in candidates.collect::<smallvec::SmallVec<[_; 4]>>() {
            each(self, candidate.root, candidate.spread.plus(spread).wrapping(address.bits), false);
        }
    }

    #[inline]
    fn note_escape<H: Host>(&mut self, function: &Function<H>, block: Block, escape: Escape) {
        let (value, fate) = match escape {
            Escape::Everything => return self.facts.leaks_all = true,
            Escape::ReturnsTwice => return,
            Escape::Returned(value) => {
                self.returning.add(block);
                let Some(value) = value else { return };
                (value, Fate::Returned)
            }
            Escape::Stored { value, to } => {
                let base = self.addresses.get(function, to).base;
                (value, self.symbol(base).map_or(Fate::Lost, Fate::StoredIn))
            }
            Escape::Leaked(value) | Escape::Readable(value) | Escape::Passed { value, .. } => {
                (value, Fate::Lost)
            }
        };
        self.each_root(function, value, |this, root, _, _| {
            if let (Escape::Passed { callee, position, .. }, Some(Owner::Parameter(own))) =
                (escape, this.owner(root))
                && let Some(targets) = this.targets(function, callee)
            {
                let passed = (own, targets, position);
                let is_known = this.facts.passed.iter().rev().take(4).any(|known| *known == passed);
                return this.facts.passed.extend((!is_known).then_some(passed));
            }
            this.escape(root, fate);
        });
    }

    #[inline]
    fn targets<H: Host>(&mut self, function: &Function<H>, callee: Callee) -> Option<Targets> {
        Some(match callee {
            Callee::Direct(symbol) => Targets::One(Held::Itself(symbol)),
            Callee::Indirect(pointer) => {
                match indirect_targets(function, &mut self.addresses, pointer)?[..] {
                    [only] => Targets::One(only),
                    ref all => {
                        Targets::Listed(Run::append(&mut self.facts.targets, all.iter().copied()))
                    }
                }
            }
        })
    }

    fn escape(&mut self, root: Base, fate: Fate) {
        let notes = &mut self.facts.notes;
        match self.addresses.bases[root].source {
            Source::Object(Object { origin, .. }) => match origin {
                Origin::Global(symbol) => notes.push((symbol, Note::Exposes)),
                Origin::Parameter(own) | Origin::Exclusive(own) => {
                    self.facts.captured |= 1u64.checked_shl(own).unwrap_or(0);
                }
                Origin::Heap => {
                    let earlier = self.fates.get(root).unwrap_or(fate);
                    self.fates.set(root, if earlier == fate { fate } else { Fate::Lost });
                    for stored in [earlier, fate] {
                        if let (Fate::StoredIn(symbol), true) = (stored, earlier != fate) {
                            notes.push((symbol, Note::Shares));
                        }
                    }
                }
                Origin::Stack | Origin::Nowhere => {}
            },
            Source::Loaded(symbol) if fate != Fate::StoredIn(symbol) => {
                notes.push((symbol, Note::Shares))
            }
            _ => {}
        }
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
                    (!constant).then_some(Owner::Global(Held::Itself(symbol)))
                }
                Origin::Heap => self.fates.get(root).map(|fate| match fate {
                    Fate::Returned => Owner::Result,
                    Fate::StoredIn(symbol) => Owner::Global(Held::Through(symbol)),
                    Fate::Lost => Owner::Unknown,
                }),
                Origin::Stack | Origin::Nowhere => None,
            },
            Source::Loaded(symbol) => Some(Owner::Global(Held::Through(symbol))),
            Source::Opaque | Source::Choice(_) => Some(Owner::Unknown),
        }
    }

    #[inline]
    fn note_effects<H: Host>(
        &mut self,
        function: &Function<H>,
        effects: &Effects,
        writes: Touch,
        returns_twice: bool,
    ) {
        let first_argument = self.facts.arguments.len();
        for effect in &effects.list {
            let touch = Touch::from(effect.mode);
            match (effect.target, effect.argument.filter(|_| effects.call.is_some())) {
                (Target::Location(location), argument) => {
                    let touch = if argument.is_some() { touch } else { touch.writing_as(writes) };
                    self.note_location(
                        function,
                        &location,
                        (touch, argument),
                        effects.moves_pointer,
                    );
                }
                (Target::Shared(_), _) if effects.call.is_some() => {}
                (Target::Shared(spaces), _) => self.note_outside(touch.writing_as(writes), spaces),
                (Target::All(spaces), _) => {
                    self.facts.leaks_all = true;
                    self.note_outside(touch.writing_as(writes), spaces);
                }
            }
        }
        for (index, spaces) in [effects.releases, effects.acquires].into_iter().enumerate() {
            let Some(spaces) = spaces else { continue };
            self.note_outside([Touch::READ, writes][index], spaces);
            self.facts.orders[index] = self.facts.orders[index] | spaces;
        }
        if let Some(call) = effects.call {
            let is_forced = call.catches || returns_twice || writes == Touch::LEAVING;
            let site = CallSite {
                targets: self.targets(function, call.callee),
                described: described_arguments(effects),
                declared: declared_spaces(effects),
                arguments: Run::new(first_argument, self.facts.arguments.len()),
                writes: is_forced.then_some(writes),
            };
            self.note_call(call.callee, site);
        }
    }

    /// Leaves out a call that is just like the last one of its callee.
    #[inline]
    fn note_call(&mut self, callee: Callee, site: CallSite) {
        let Record { calls, arguments, .. } = &mut self.facts;
        if let Callee::Direct(symbol) = callee {
            if let Some(last) = self.last_calls.get(symbol).map(|last| &calls[last as usize])
                && (last.declared, last.writes) == (site.declared, site.writes)
                && arguments[last.arguments.range()] == arguments[site.arguments.range()]
            {
                return arguments.truncate(site.arguments.range().start);
            }
            self.last_calls.set(symbol, calls.len() as u32);
        }
        calls.push(site);
    }

    fn note_outside(&mut self, touch: Touch, spaces: Spaces) {
        self.note_shared(touch, spaces);
        if !self.facts.outside.contains(&(touch, spaces)) {
            self.facts.outside.push((touch, spaces));
        }
    }

    #[inline]
    fn note_shared(&mut self, touch: Touch, spaces: Spaces) {
        for (kind, shared) in Touch::EACH.into_iter().zip(&mut self.facts.shared) {
            *shared = *shared | if touch.has(kind) { spaces } else { Spaces::NONE };
        }
    }

    #[inline]
    fn note_location<H: Host>(
        &mut self,
        function: &Function<H>,
        location: &Location,
        (touch, argument): (Touch, Option<u32>),
        moved: Option<Value>,
    ) {
        self.each_root(function, location.pointer, |this, root, spread, in_bounds| {
            let Some(owner) = this.owner(root) else { return };
            if let Owner::Global(Held::Itself(symbol)) = owner {
                this.note_contents(function, symbol, touch, moved);
                // A load gives a held pointer only if its address is a constant. Stores count too,
                // because a pass may add a load at the address of a store.
                if named_global(function.host, location.pointer).is_none() {
                    this.facts.notes.push((symbol, Note::Shares));
                }
            }
            let (spaces, bytes) = (location.spaces, location.bytes());
            let used =
                Use { owner, touch, spaces, offsets: (spread.min, spread.max), in_bounds, bytes };
            match (argument, owner) {
                (Some(position), _) => this.facts.arguments.push((position, used)),
                (None, Owner::Unknown) => this.note_shared(touch, spaces),
                (None, Owner::Parameter(own)) => {
                    used.spans(own, |span| push_span(&mut this.facts.spans, span))
                }
                (None, _) if this.facts.touches.last() == Some(&used) => {}
                (None, _) => this.facts.touches.push(used),
            }
        });
    }

    /// Follows the pointers that go into and out of a global.
    fn note_contents<H: Host>(
        &mut self,
        function: &Function<H>,
        global: Symbol,
        touch: Touch,
        moved: Option<Value>,
    ) {
        let writes = touch != Touch::READ;
        let Some(pointer) = moved else {
            self.facts.notes.push((global, Note::Shares));
            return self.facts.notes.extend(writes.then_some((global, Note::PutsOther)));
        };
        self.each_root(function, pointer, |this, root, _, _| {
            let (shares, puts) = match this.addresses.bases[root].source {
                Source::Object(Object { origin: Origin::Nowhere, .. }) => (false, None),
                Source::Loaded(symbol) if symbol == global => (false, None),
                Source::Object(Object { origin: Origin::Global(symbol), .. }) => {
                    (true, Some(Note::Puts(symbol)))
                }
                _ => (this.fates.get(root) != Some(Fate::StoredIn(global)), Some(Note::PutsOther)),
            };
            let notes = shares.then_some(Note::Shares).into_iter().chain(puts.filter(|_| writes));
            this.facts.notes.extend(notes.map(|note| (global, note)));
        });
    }
}
