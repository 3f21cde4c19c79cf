//! From a host's effects to a footprint.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::address::Address;
use super::base::Source;
use super::footprint::Signature;
use super::spread::{Bytes, FAR};
use super::{Aliases, Context, Extent, Footprint, Item, Place, Root};
use crate::effects::{Call, Effect, Effects, Location, Mode, Size, Spaces, Target};
use crate::entity::{Run, with_headroom};
use crate::graph::{Access, Kind};
use crate::host::{Host, Value};
use crate::summary::{Part, Summaries, Touch, described_arguments};
use crate::values::{Object, Origin};

/// With more calls that return twice in one function, each writes everything.
const MAX_SECOND_RETURNS: usize = 8;
/// An access that reads or writes more places counts as doing so everywhere, since each question
/// would go through them all.
const MAX_PLACES: usize = 1024;

#[inline]
fn ask<H: Host>(cx: &Context<H>, access: Access, effects: &mut Effects) {
    if let Some(inst) = cx.graph.kind(access).inst() {
        cx.host.effects(inst, effects);
    }
}

impl Aliases {
    /// Decodes those effects of `access` that have some of the `wanted` mode.
    #[inline(never)]
    pub(super) fn describe<H: Host>(
        &mut self,
        cx: &Context<H>,
        access: Access,
        wanted: Mode,
    ) -> Footprint {
        let mut effects = Effects::default();
        ask(cx, access, &mut effects);
        let start = self.items.len();
        if start == 0 {
            // Growing step by step would touch twice the memory in a huge function.
            let room = with_headroom(cx.graph.nodes.len());
            self.footprints.reserve(room);
            self.items.reserve(room);
        }
        // Plain loads and stores are most of the work.
        if let [effect] = &effects.list[..]
            && effects.call.is_none()
        {
            self.add_effect(cx, effect, wanted);
        } else {
            self.add_listed(cx, &effects, wanted);
        }
        self.add_orders(cx, &effects);
        // Assembly and intrinsics have no callee to summarise, and may hold a barrier all the same.
        let may_release = self.items[start..].iter().any(|item| {
            item.place == Place::Shared
                && item.mode.reads()
                && (effects.call.is_some() || item.spaces.meets(Spaces::MAIN))
        });
        if effects.returns_twice {
            self.add_later_writes(cx, access);
        }
        if self.items.len() - start > MAX_PLACES {
            self.coarsen(start);
        }
        let mut writes = Signature::default();
        for item in self.items[start..].iter().filter(|item| item.mode.writes()) {
            writes = writes.with(self.signature(&item.place));
        }
        // Labels speak of the instruction's own bytes, not of what it orders.
        let orders =
            effects.acquires.is_some() || effects.releases.is_some() || effects.returns_twice;
        let footprint = Footprint {
            items: Run::new(start, self.items.len()),
            writes,
            tag: effects.tag.filter(|_| !orders),
            mark: effects.mark.filter(|_| !orders),
            is_whole: wanted == Mode::BOTH,
            fence: effects.fence,
            invariant: effects.invariant,
            has_group: effects.invariant_group.is_some(),
            publishes: effects.releases.is_some() || may_release,
        };
        self.footprints.set(access, footprint);
        footprint
    }

    #[inline(never)]
    fn add_listed<H: Host>(&mut self, cx: &Context<H>, effects: &Effects, wanted: Mode) {
        match effects.call {
            None => effects.list.iter().for_each(|effect| self.add_effect(cx, effect, wanted)),
            Some(call) => self.add_call(cx, effects, call, wanted),
        }
    }

    #[inline(always)]
    fn add_orders<H: Host>(&mut self, cx: &Context<H>, effects: &Effects) {
        if let Some(spaces) = effects.acquires {
            self.add_shared(cx.host.summaries(), spaces, Mode::WRITE);
        }
        if let Some(spaces) = effects.releases {
            self.add_shared(cx.host.summaries(), spaces, Mode::READ);
        }
    }

    #[inline(always)]
    fn add_effect<H: Host>(&mut self, cx: &Context<H>, effect: &Effect, wanted: Mode) {
        let mode = effect.mode;
        match &effect.target {
            _ if mode & wanted == Mode::NONE => {}
            Target::Location(location) => {
                let place = Place::At(self.extent(cx, location));
                self.items.push(Item { place, spaces: location.spaces, mode });
            }
            &Target::Shared(spaces) => self.add_shared(cx.host.summaries(), spaces, mode),
            &Target::All(spaces) => self.items.push(Item { place: Place::All, spaces, mode }),
        }
    }

    #[inline]
    fn add_call<H: Host>(&mut self, cx: &Context<H>, effects: &Effects, call: Call, wanted: Mode) {
        let start = self.items.len();
        let known = cx.host.summaries().and_then(|summaries| {
            let callees = summaries.of_callee(&cx.function(), &mut self.addresses, call.callee)?;
            let described = described_arguments(effects);
            callees.iter().all(|callee| callee.is_fed_by(described)).then_some((summaries, callees))
        });
        for effect in &effects.list {
            let is_narrowed =
                effect.argument.is_some() || matches!(effect.target, Target::Shared(_));
            if known.is_none() || !is_narrowed {
                self.add_effect(cx, effect, wanted);
            }
        }
        let mut fills_result = false;
        if let Some((summaries, callees)) = &known {
            for callee in callees {
                summaries.apply(callee, effects, |part, spaces, touch: Touch| {
                    let mode = touch.mode(call.catches);
                    let place = match part {
                        _ if mode & wanted == Mode::NONE => return,
                        Part::Argument(pointer, bytes, false) => {
                            Place::At(self.span(cx, pointer, bytes))
                        }
                        Part::Argument(pointer, bytes, true) => {
                            Place::At(self.span(cx, pointer, bytes).stepped())
                        }
                        Part::Result => return fills_result |= mode.writes(),
                        Part::Shared => Place::Shared,
                        Part::Globals(globals) => Place::Globals(globals),
                    };
                    self.items.push(Item { place, spaces, mode });
                });
            }
        }

        // The fresh memory that it returns may be carved out of anything that it has written.
        let Some(result) = call.result else { return };
        let written = self.items[start..].iter().filter(|item| item.mode.writes());
        let spaces = written.fold(Spaces::NONE, |spaces, item| spaces | item.spaces);
        if fills_result || spaces != Spaces::NONE {
            let extent = self.span(cx, result, Bytes::ALL);
            let source = &self.addresses.bases[extent.address.base].source;
            if fills_result || matches!(source, Source::Object(Object { origin: Origin::Heap, .. }))
            {
                let spaces = if fills_result { Spaces::ALL } else { spaces };
                self.items.push(Item { place: Place::At(extent), spaces, mode: Mode::WRITE });
            }
        }
    }

    /// Adds what outside code can reach, by itself or by calling back.
    fn add_shared(&mut self, summaries: Option<&Summaries>, spaces: Spaces, mode: Mode) {
        self.items.push(Item { place: Place::Shared, spaces, mode });
        if let Some(summaries) = summaries {
            summaries.callbacks(spaces, Touch::from(mode), |globals, spaces, touch| {
                self.items.push(Item {
                    place: Place::Globals(globals),
                    spaces,
                    mode: touch.mode(true),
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
    fn add_later_writes<H: Host>(&mut self, cx: &Context<H>, call: Access) {
        self.is_entangled = true;
        self.scan_captures(cx);
        let written = |place| Item { place, spaces: Spaces::ALL, mode: Mode::WRITE };
        if self.captures.second_returns > MAX_SECOND_RETURNS {
            return self.items.push(written(Place::All));
        }
        let (graph, flow, start) = (cx.graph, &cx.graph.flow, self.items.len());
        let defs = || {
            graph.all().filter(|&def| {
                flow.dominators.is_reachable(graph.block(def))
                    && matches!(graph.kind(def), Kind::Def(_))
            })
        };
        let returns_twice = |&def: &Access| {
            let mut effects = Effects::default();
            ask(cx, def, &mut effects);
            effects.returns_twice
        };
        let calls: Vec<_> = match self.captures.second_returns {
            0 | 1 => [call].into(),
            _ => defs().filter(returns_twice).collect(),
        };
        let follows = |&def: &Access| {
            calls.iter().any(|&call| {
                graph.dominates(call, def)
                    || flow.regions().reaches(flow, graph.block(call), graph.block(def))
            })
        };
        for def in defs().filter(follows) {
            let mut effects = Effects::default();
            ask(cx, def, &mut effects);
            // A jump back may come from inside a callee, so paths that never return count.
            effects.call.iter_mut().for_each(|call| call.catches = true);
            self.add_listed(cx, &effects, Mode::WRITE);
            self.add_orders(cx, &effects);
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
        Extent { is_exact, ..self.span(cx, location.pointer, bytes) }
    }

    #[inline(always)]
    fn span<H: Host>(&mut self, cx: &Context<H>, pointer: Value, bytes: Bytes) -> Extent {
        let address = self.addresses.get(&cx.function(), pointer);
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

    /// The highest access that dominates `access` in its invariant group.
    #[cold]
    pub fn group_leader<H: Host>(&mut self, cx: &Context<H>, access: Access) -> Access {
        self.is_entangled = true;
        let leaders = self.group_leaders.get_or_insert_with(|| {
            let (mut leaders, mut current) = (HashMap::new(), HashMap::new());
            let blocks = cx.graph.flow.dominators.preorder().iter();
            for member in blocks.flat_map(|&block| cx.graph.accesses(block)) {
                let mut effects = Effects::default();
                ask(cx, member, &mut effects);
                if let Some(group) = effects.invariant_group {
                    let leader = current.entry(group).or_insert(member);
                    if !cx.graph.dominates(*leader, member) {
                        *leader = member;
                    }
                    leaders.insert(member, *leader);
                }
            }
            leaders
        });
        leaders.get(&access).copied().unwrap_or(access)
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
