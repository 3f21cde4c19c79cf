//! From the facts of an instruction to its footprint.

use alloc::vec::Vec;

use hashbrown::HashSet;

use super::address::Address;
use super::base::Source;
use super::footprint::{ClassesByMode, Signature};
use super::{Aliases, Classes, Context, Extent, Footprint, Item, Place, Root};
use crate::entity::{Run, with_headroom};
use crate::handles::Value;
use crate::model::facts::CallFact;
use crate::model::offsets::{Bytes, FAR};
use crate::model::sets::MemberSet;
use crate::model::summary::{ModRef, Part};
use crate::model::{
    Fact, Host, Location, Mode, Object, Origin, Record, Role, ScopeInfo, Size, Spaces, Summaries,
};

/// With more calls that return twice in one function, each writes everything.
const MAX_SECOND_RETURNS: usize = 8;
/// An access that reads or writes more places counts as doing so everywhere, since each question
/// would go through them all.
const MAX_PLACES: usize = 1024;

impl Aliases {
    /// Decodes those effects of `access` that have some of the `wanted` mode.
    #[inline(never)]
    pub(super) fn describe<H: Host>(
        &mut self,
        cx: &Context<H>,
        access: Record,
        wanted: Mode,
    ) -> Footprint {
        let (data, start) = (&cx.model[access], self.items.len());
        if start == 0 {
            // Growing step by step would touch twice the memory in a huge function.
            let room = with_headroom(cx.model.record_count());
            self.footprints.reserve(room);
            self.items.reserve(room);
        }
        let mut footprint = Footprint {
            items: Run::default(),
            writes: Signature::default(),
            classes: ClassesByMode::ANY,
            tag: data.tag,
            scopes: None,
            is_whole: true,
            fence: false,
            invariant: false,
            has_group: false,
            publishes: false,
        };
        match *cx.model.facts(data) {
            // Plain loads and stores are most of the work.
            [Fact::Access(mode, at), ref rest @ ..] if rest.iter().all(Fact::is_incidental) => {
                self.add_location(cx, mode, &cx.model.location(at))
            }
            _ => self.add_facts(cx, access, wanted, &mut footprint),
        }
        for item in self.items[start..].iter().filter(|item| item.mode.writes()) {
            footprint.writes = footprint.writes.with(self.signature(&item.place));
        }
        footprint.items = Run::new(start, self.items.len());
        self.footprints.set(access, footprint);
        footprint
    }

    #[inline(never)]
    fn add_facts<H: Host>(
        &mut self,
        cx: &Context<H>,
        access: Record,
        wanted: Mode,
        footprint: &mut Footprint,
    ) {
        let (data, start) = (&cx.model[access], self.items.len());
        let call = cx.model.call(data);
        footprint.classes = self.add_effects(cx, cx.model.facts(data), call, wanted);
        footprint.is_whole = wanted == Mode::BOTH;
        // Assembly and intrinsics need not be calls, and may hold a barrier all the same.
        footprint.publishes = self.items[start..].iter().any(|item| {
            item.place == Place::Shared
                && item.mode.reads()
                && (call.is_some() || item.spaces.meets(Spaces::MAIN))
        });
        let (mut orders, mut is_volatile) = (false, false);
        for fact in cx.model.facts(data) {
            match *fact {
                Fact::Class(class) => footprint.classes = ClassesByMode::all(Classes::One(class)),
                Fact::Scopes(words) => footprint.scopes = Some(ScopeInfo(words.number() as u64)),
                Fact::Shared(_, Spaces::VOLATILE) => is_volatile = true,
                Fact::Fence => footprint.fence = true,
                Fact::Invariant => footprint.invariant = true,
                Fact::InvariantGroup(_) => footprint.has_group = true,
                Fact::Acquires(_) => orders = true,
                Fact::Releases(_) => (orders, footprint.publishes) = (true, true),
                Fact::ReturnsTwice => {
                    self.add_later_writes(cx);
                    orders = true;
                }
                _ => {}
            }
        }
        // Metadata speaks of the instruction's own bytes, not of what it orders.
        if orders {
            (footprint.tag, footprint.scopes) = (None, None);
        }
        if orders || is_volatile {
            footprint.classes = ClassesByMode::ANY;
        }
        if self.items.len() - start > MAX_PLACES {
            self.coarsen(start);
        }
    }

    /// Adds the reads, writes and orderings among `facts`, and gives the classes that a summary
    /// confines them to.
    #[inline]
    fn add_effects<H: Host>(
        &mut self,
        cx: &Context<H>,
        facts: &[Fact],
        call: Option<CallFact>,
        wanted: Mode,
    ) -> ClassesByMode {
        let start = self.items.len();
        let callees = call.and_then(|call| {
            let callees = self.addresses.summaries_of(cx, call.callee)?;
            callees.iter().all(|callee| callee.is_fed_by(call.pointers)).then_some(callees)
        });
        let (is_declared, is_wanted) = (callees.is_none(), |mode| mode & wanted != Mode::NONE);
        for fact in facts {
            match *fact {
                Fact::Access(mode, at) if is_wanted(mode) => {
                    self.add_location(cx, mode, &cx.model.location(at));
                }
                Fact::Argument { at, mode, .. } if is_declared && is_wanted(mode) => {
                    self.add_location(cx, mode, &cx.model.location(at));
                }
                Fact::Shared(mode, spaces) if is_declared && is_wanted(mode) => {
                    self.add_shared(cx.summaries, spaces, mode);
                }
                Fact::All(mode, spaces) if is_wanted(mode) => {
                    self.items.push(Item { place: Place::All, spaces, mode });
                }
                Fact::Acquires(spaces) => self.add_shared(cx.summaries, spaces, Mode::WRITE),
                Fact::Releases(spaces) => self.add_shared(cx.summaries, spaces, Mode::READ),
                _ => {}
            }
        }
        let Some(call) = call else { return ClassesByMode::ANY };
        let (mut classes, mut fills_result) = (ClassesByMode::ANY, false);
        if let Some((summaries, callees)) = cx.summaries.zip(callees) {
            // The summary speaks only of the callee, and not of what the instruction adds.
            let is_own = |fact: &Fact| matches!(fact, Fact::Access(..) | Fact::All(..));
            if let [only] = callees[..]
                && only.classes != [MemberSet::EVERY; 2]
                && !facts.iter().any(is_own)
            {
                let [touched, written] = only.classes.map(Classes::listed);
                classes = ClassesByMode { touched, written };
            }
            for callee in callees {
                summaries.apply(callee, facts, |part, spaces, mod_ref: ModRef| {
                    let mode = mod_ref.mode(call.catches);
                    let place = match part {
                        _ if !is_wanted(mode) => return,
                        Part::Argument(pointer, bytes, in_bounds) => {
                            let extent = self.bytes_at(cx, cx.model.current(pointer), bytes);
                            Place::At(if in_bounds { extent.stepped() } else { extent })
                        }
                        Part::Result => return fills_result |= mode.writes(),
                        Part::Shared => Place::Shared,
                        Part::Globals(globals) => Place::Globals(globals),
                    };
                    self.items.push(Item { place, spaces, mode });
                });
            }
        }
        if let Some(result) = call.result {
            self.add_fresh_result(cx, result, fills_result, start);
        }
        classes
    }

    /// The fresh memory that a call returns may be carved out of anything that it has written, which
    /// the items from `start` on tell.
    #[inline]
    fn add_fresh_result<H: Host>(
        &mut self,
        cx: &Context<H>,
        result: Value,
        is_filled: bool,
        start: usize,
    ) {
        let written = self.items[start..].iter().filter(|item| item.mode.writes());
        let spaces = written.fold(Spaces::NONE, |spaces, item| spaces | item.spaces);
        if is_filled || spaces != Spaces::NONE {
            let extent = self.bytes_at(cx, result, Bytes::ALL);
            let source = &self.addresses.bases[extent.address.base].source;
            if is_filled || matches!(source, Source::Object(Object { origin: Origin::Heap, .. })) {
                let spaces = if is_filled { Spaces::ALL } else { spaces };
                self.items.push(Item { place: Place::At(extent), spaces, mode: Mode::WRITE });
            }
        }
    }

    #[inline(always)]
    fn add_location<H: Host>(&mut self, cx: &Context<H>, mode: Mode, location: &Location) {
        let place = Place::At(self.extent(cx, location));
        self.items.push(Item { place, spaces: location.spaces, mode });
    }

    /// Adds what outside code can reach, by itself or by calling back.
    fn add_shared(&mut self, summaries: Option<&Summaries>, spaces: Spaces, mode: Mode) {
        self.items.push(Item { place: Place::Shared, spaces, mode });
        if let Some(summaries) = summaries {
            summaries.callbacks(spaces, ModRef::from(mode), |globals, spaces, mod_ref| {
                self.items.push(Item {
                    place: Place::Globals(globals),
                    spaces,
                    mode: mod_ref.mode(true),
                });
            });
        }
    }

    /// Adds what may have been written when a call returns for the second time.
    ///
    /// Control may get there by way of another such call, and so from any code after that one:
    ///
    /// ```text
    /// if (setjmp(a)) { *p = 2; longjmp(b, 1); }
    /// if (setjmp(b)) return *p;                   // 2
    /// longjmp(a, 1);
    /// ```
    #[cold]
    fn add_later_writes<H: Host>(&mut self, cx: &Context<H>) {
        self.depends_on_all_defs = true;
        self.scan_captures(cx);
        let written = |place| Item { place, spaces: Spaces::ALL, mode: Mode::WRITE };
        if self.captures.second_returns > MAX_SECOND_RETURNS {
            return self.items.push(written(Place::All));
        }
        let (model, flow, start) = (cx.model, &cx.model.flow, self.items.len());
        let defs = || model.reachable_records().filter(|&it| model[it].role == Some(Role::Def));
        let returns_twice = |&def: &Record| model.facts(&model[def]).contains(&Fact::ReturnsTwice);
        let calls: Vec<_> = defs().filter(returns_twice).collect();
        let follows = |&def: &Record| {
            calls.iter().any(|&call| {
                model.dominates(call, def)
                    || flow.regions().reaches(flow, model.block(call), model.block(def))
            })
        };
        for data in defs().filter(follows).map(|def| &model[def]) {
            // A jump back may come from inside a callee, so paths that never return count.
            let call = model.call(data).map(|call| CallFact { catches: true, ..call });
            self.add_effects(cx, model.facts(data), call, Mode::WRITE);
        }
        let mut later = Vec::new();
        for item in self.items.drain(start..).filter(|item| item.mode.writes()) {
            let Place::At(extent) = item.place else {
                later.push(item);
                continue;
            };
            // The pointer's instance is from another time, so only its objects are known.
            match self.addresses.candidates(extent.address.base) {
                Some(candidates) => {
                    later.extend(candidates.map(|it| written(Place::At(Extent::anywhere(it.root)))))
                }
                None => later.push(written(Place::All)),
            }
        }
        let mut seen = HashSet::new();
        later.retain(|&item| seen.insert(item));
        self.items.extend(later);
    }

    /// Replaces the reads among the items from `start` on by one if they are too many, and the
    /// writes likewise.
    #[cold]
    fn coarsen(&mut self, start: usize) {
        for (mode, other) in [(Mode::READ, Mode::WRITE), (Mode::WRITE, Mode::READ)] {
            let has_mode = |item: &&mut Item| item.mode & mode != Mode::NONE;
            if self.items[start..].iter_mut().filter(has_mode).count() > MAX_PLACES {
                let mut spaces = Spaces::NONE;
                for item in self.items[start..].iter_mut().filter(has_mode) {
                    (spaces, item.mode) = (spaces | item.spaces, item.mode & other);
                }
                self.items.push(Item { place: Place::All, spaces, mode });
            }
        }
        self.items.extract_if(start.., |item| item.mode == Mode::NONE).for_each(drop);
    }

    #[inline(always)]
    pub fn extent<H: Host>(&mut self, cx: &Context<H>, location: &Location) -> Extent {
        let bytes = location.bytes();
        let is_exact = matches!(location.size, Size::Exactly(_)) && bytes.is_bounded();
        Extent { is_exact, ..self.bytes_at(cx, location.pointer, bytes) }
    }

    #[inline(always)]
    fn bytes_at<H: Host>(&mut self, cx: &Context<H>, pointer: Value, bytes: Bytes) -> Extent {
        let address = self.addresses.get(cx, pointer);
        if !self.captures.is_scanned && self.addresses.bases[address.base].may_be_local {
            self.scan_captures(cx);
        }
        Extent { address, bytes, is_exact: false }
    }

    fn scan_captures<H: Host>(&mut self, cx: &Context<H>) {
        if !self.captures.is_scanned {
            self.captures.scan(cx, &mut self.addresses);
        }
    }

    #[inline]
    pub fn root(&self, base: super::base::Base) -> Root {
        self.addresses.bases[base].root
    }
}

impl Extent {
    /// The same bytes, for a caller who knows that they lie in one object with the address.
    #[inline]
    fn stepped(self) -> Self {
        let Bytes { start, end } = self.bytes;
        let step = Address { offset: start, ..Address::of(self.address.base) };
        match self.address.plus(step).filter(|_| start > 0) {
            Some(address) => Self {
                address,
                bytes: Bytes { start: 0, end: if end < FAR { end - start } else { FAR } },
                ..self
            },
            None => self,
        }
    }
}
