//! From the description of a function to its facts.
//!
//! Each access is filed under the objects that its address can come from: a parameter, a global,
//! what a global points to, or else any shared memory. Only the function's own stack and those
//! allocations that never escape are left out, because no caller can name them.

use alloc::vec::Vec;

use super::facts::{CallSite, Facts, Lender, LocalFacts, Note, Owner, Targets, Use};
use super::ranges::{merge_ranges, push_range};
use crate::alias::address::{Address, Addresses, named_global};
use crate::alias::base::{Base, Root, Source};
use crate::alias::escapes::{Escape, each_escape};
use crate::alias::{Candidate, Context, SavedAddresses};
use crate::entity::{Memo, Run};
use crate::handles::{Class, Symbol, Value};
use crate::model::sets::Member;
use crate::model::summary::{ModRef, bit, declared_spaces};
use crate::model::{
    Callee, Capture, Fact, Host, Location, Mode, Model, Object, Origin, Pointer, RecordData, Shape,
    Spaces,
};

/// Where an allocation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Destination {
    Returned,
    StoredIn(Symbol),
    Unknown,
}

const MAX_COPIED_RECORDS: usize = 1 << 14;

/// What summarising a function has found out about it. Building its Memory SSA from this spares
/// asking the host again.
#[derive(Clone, Debug)]
pub struct Description {
    pub(crate) model: Model,
    pub(crate) addresses: SavedAddresses,
}

/// Reduces functions to their [`Facts`], reusing its buffers.
#[derive(Clone, Debug, Default)]
pub struct Summariser {
    model: Model,
    scan: Scan,
}

impl Summariser {
    /// The facts of one function. `parameters` are those that may be pointers; a callee is taken to
    /// capture whatever it gets for the others. The host's own summaries play no part.
    pub fn facts(
        &mut self,
        host: &impl Host,
        parameters: impl IntoIterator<Item = Value>,
    ) -> Facts {
        self.model.rebuild_unordered(host);
        let tracked = parameters.into_iter().filter_map(|it| match host.pointer(it) {
            Pointer::Object(Object {
                origin: Origin::Parameter(own) | Origin::Exclusive(own),
                ..
            }) => Some(bit(own)),
            _ => None,
        });
        self.scan.facts.tracked = tracked.fold(0, |all, bit| all | bit);
        self.scan.run(&Context { host, model: &self.model, summaries: None })
    }

    /// What has been found out about the function last summarised, for
    /// [`MemorySsa::rebuild_from`](crate::MemorySsa::rebuild_from).
    #[must_use]
    pub fn take_description(&mut self) -> Description {
        // A copy has no spare capacity and leaves the buffers, but a large one would double the peak.
        let is_large = self.model.record_count() > MAX_COPIED_RECORDS;
        let model = if is_large { core::mem::take(&mut self.model) } else { self.model.clone() };
        let addresses = self.scan.addresses.save();
        if is_large {
            self.scan = Scan::default();
        }
        Description { model, addresses }
    }
}

#[derive(Clone, Debug, Default)]
struct Scan {
    addresses: Addresses,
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
    fn run<H: Host>(&mut self, cx: &Context<H>) -> Facts {
        debug_assert!(cx.summaries.is_none(), "facts must not rest on what they are to prove");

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
    fn note_escape<H: Host>(&mut self, cx: &Context<H>, escape: Escape) {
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

    fn escape(&mut self, root: Base, destination: Destination) {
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

    fn symbol(&self, root: Base) -> Option<Symbol> {
        match self.addresses.bases[root].source {
            Source::Object(Object { origin: Origin::Global(symbol), .. }) => Some(symbol),
            _ => None,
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
    fn note_loans<H: Host>(&mut self, cx: &Context<H>, callee: Symbol, facts: &[Fact]) -> u64 {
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

    #[inline]
    fn note_effects<H: Host>(
        &mut self,
        cx: &Context<H>,
        data: &RecordData,
        writes: ModRef,
        returns_twice: bool,
    ) {
        let (facts, first_argument) = (cx.model.facts(data), self.facts.arguments.len());
        let moved = match (data.shape, data.capture) {
            (Shape::Load, _) | (Shape::Store, Capture::All) => data.value,
            _ => None,
        };
        let own = |mode| ModRef::from(mode).writing_as(writes);
        // Plain loads and stores are most of the work.
        if let [Fact::Access(mode, at)] = *facts {
            return self.note_access(cx, &at.unpack(), (own(mode), None), moved);
        }
        let call = cx.model.call(data);
        let class = facts.iter().fold(None, |class, fact| match *fact {
            Fact::Class(class) => Some(class),
            _ => class,
        });
        for fact in facts {
            match *fact {
                Fact::Access(mode, at) => {
                    self.note_access(cx, &at.unpack(), (own(mode), class), moved);
                }
                Fact::Argument { at, position, mode, .. } if mode != Mode::NONE => {
                    self.note_location(cx, &at.unpack(), (mode.into(), Some(position)), None);
                }
                Fact::Shared(mode, spaces) if call.is_none() => {
                    self.note_outside(
                        own(mode),
                        spaces,
                        class.filter(|_| spaces != Spaces::VOLATILE),
                    );
                }
                Fact::All(..) | Fact::Deoptimizes => self.facts.leaks_all = true,
                Fact::CallsAny => self.facts.calls_any = true,
                Fact::Releases(spaces) => self.note_order(0, ModRef::READ, spaces),
                Fact::Acquires(spaces) => self.note_order(1, writes, spaces),
                _ => {}
            }
        }
        if let Some(call) = call.filter(|_| data.role.is_some()) {
            let is_forced = call.catches || returns_twice || writes == ModRef::LEAVING;
            let lent = match call.callee {
                Callee::Direct(callee) => self.note_loans(cx, callee, facts),
                _ => 0,
            };
            let site = CallSite {
                lent,
                targets: self.targets(cx, call.callee),
                pointers: call.pointers,
                class,
                declared: declared_spaces(facts),
                arguments: Run::new(first_argument, self.facts.arguments.len()),
                writes: is_forced.then_some(writes),
            };
            self.note_call(call.callee, site);
        }
    }

    #[inline]
    fn note_class(&mut self, mod_ref: ModRef, class: Option<Class>) {
        match class {
            Some(class) => self.facts.classes.push((class, mod_ref != ModRef::READ)),
            None => self.facts.unclassed = self.facts.unclassed | mod_ref,
        }
    }

    fn note_order(&mut self, index: usize, mod_ref: ModRef, spaces: Spaces) {
        self.note_outside(mod_ref, spaces, None);
        self.facts.orders[index] = self.facts.orders[index] | spaces;
    }

    /// Leaves out a call that is just like the last one of its callee.
    #[inline]
    fn note_call(&mut self, callee: Callee, site: CallSite) {
        let LocalFacts { calls, arguments, .. } = &mut self.facts;
        if let Callee::Direct(symbol) = callee {
            if let Some(last) = self.last_calls.get(symbol).map(|last| &mut calls[last as usize])
                && (last.declared, last.writes) == (site.declared, site.writes)
                && (last.pointers, last.class) == (site.pointers, site.class)
                && arguments[last.arguments.range()] == arguments[site.arguments.range()]
            {
                last.lent &= site.lent;
                return arguments.truncate(site.arguments.range().start);
            }
            self.last_calls.set(symbol, calls.len() as u32);
        }
        calls.push(site);
    }

    fn note_outside(&mut self, mod_ref: ModRef, spaces: Spaces, class: Option<Class>) {
        self.note_class(mod_ref, class);
        self.note_shared(mod_ref, spaces);
        if !self.facts.outside.contains(&(mod_ref, spaces)) {
            self.facts.outside.push((mod_ref, spaces));
        }
    }

    #[inline]
    fn note_shared(&mut self, mod_ref: ModRef, spaces: Spaces) {
        for (kind, shared) in ModRef::EACH.into_iter().zip(&mut self.facts.shared) {
            *shared = *shared | if mod_ref.has(kind) { spaces } else { Spaces::NONE };
        }
    }

    #[inline(always)]
    fn note_access<H: Host>(
        &mut self,
        cx: &Context<H>,
        location: &Location,
        (mod_ref, class): (ModRef, Option<Class>),
        moved: Option<Value>,
    ) {
        if self.note_location(cx, location, (mod_ref, None), moved) {
            self.note_class(mod_ref, class);
        }
    }

    /// Tells whether callers can see the location.
    #[inline(always)]
    fn note_location<H: Host>(
        &mut self,
        cx: &Context<H>,
        location: &Location,
        (mod_ref, argument): (ModRef, Option<u32>),
        moved: Option<Value>,
    ) -> bool {
        let mut is_visible = false;
        self.each_root(
            cx,
            location.pointer,
            #[inline(always)]
            |this, address, candidate| {
                let Some(owner) = this.owner(candidate.root) else { return };
                is_visible = true;
                if let Owner::Global(Member::Global(symbol)) = owner {
                    this.note_contents(cx, symbol, mod_ref, moved);
                    // A load gives a held pointer only if its address is a constant. Stores count too,
                    // because a pass may add a load at the address of a store.
                    if named_global(cx.host, location.pointer).is_none() {
                        this.facts.notes.push((symbol, Note::Shares));
                    }
                }
                let spaces = location.spaces;
                let mut used = Use::anywhere(owner, mod_ref, spaces);
                // Only parameters are summarised by their bytes. Without those, more calls are alike.
                if let Owner::Parameter(_) = owner {
                    let is_direct = candidate.root == address.base;
                    let mut offsets = this.addresses.offsets(*address);
                    if !is_direct {
                        offsets = candidate.offsets.plus(offsets).wrapping(address.bits);
                    }
                    (used.offsets, used.bytes) = ((offsets.min, offsets.max), location.bytes());
                    used.in_bounds = is_direct && address.in_bounds;
                }
                match (argument, owner) {
                    (Some(position), _) => this.facts.arguments.push((position, used)),
                    (None, Owner::Unknown) => this.note_shared(mod_ref, spaces),
                    (None, Owner::Parameter(own)) => {
                        used.ranges(own, |range| push_range(&mut this.facts.ranges, range))
                    }
                    (None, _) if this.facts.touches.last() == Some(&used) => {}
                    (None, _) => this.facts.touches.push(used),
                }
            },
        );
        is_visible
    }

    /// Follows the pointers that go into and out of a global.
    #[inline(never)]
    fn note_contents<H: Host>(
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
