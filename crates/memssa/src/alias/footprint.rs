//! What an access touches, in decoded form.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::address::{Address, Base, Multiples, Source, Sum};
use super::captures::is_local;
use super::spread::{Bytes, FAR, Spread};
use super::{Aliases, Context};
use crate::effects::{Effects, Location, Mode, Size, Spaces, Target};
use crate::entity::Run;
use crate::graph::{Access, Kind};
use crate::host::{Host, Mark, Tag, Value};
use crate::summary::{Globals, Part, Summaries, Touch, targets};
use crate::values::{Object, Origin};

/// Some bytes around an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub address: Address,
    pub bytes: Bytes,
    /// All of the bytes are touched.
    pub is_exact: bool,
}

/// An address without its constant part.
pub(crate) type Line = (Base, Option<Sum>);

impl Extent {
    /// The bytes counted from the line, if they are bounded.
    #[inline]
    pub fn on_line(&self) -> Option<(Line, Bytes)> {
        let (address, bytes) = (self.address, self.bytes.swept(Spread::at(self.address.offset)));
        bytes.is_bounded().then_some(((address.base, address.sum), bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    At(Extent),
    /// What has escaped. That leaves out the globals whose address never does.
    Shared,
    Globals(Globals),
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub place: Place,
    pub spaces: Spaces,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    items: Run,
    pub tag: Option<Tag>,
    pub mark: Option<Mark>,
    pub fence: bool,
    pub invariant: bool,
    pub has_group: bool,
    /// It is a release, or a call that may hold one.
    pub publishes: bool,
}

impl Location {
    /// The bytes that the location may cover, counted from its pointer.
    #[inline]
    pub(crate) fn bytes(&self) -> Bytes {
        let start = self.offset;
        match self.size {
            _ if start.unsigned_abs() >= FAR as u64 / 2 => Bytes::ALL,
            Size::Exactly(size) | Size::AtMost(size) if size < FAR as u64 / 2 => {
                Bytes { start, end: start + size as i64 }
            }
            Size::Anywhere => Bytes::ALL,
            _ => Bytes { start, end: FAR },
        }
    }
}

impl Aliases {
    /// The footprint of a def or use.
    #[inline]
    pub fn footprint<H: Host>(&mut self, cx: &Context<H>, access: Access) -> Footprint {
        self.known_footprint(access).unwrap_or_else(|| self.describe(cx, access))
    }

    #[inline]
    pub fn known_footprint(&self, access: Access) -> Option<Footprint> {
        self.described.get(access).and_then(|()| self.footprints[access])
    }

    #[inline]
    pub fn items(&self, footprint: &Footprint) -> &[Item] {
        &self.items[footprint.items.range()]
    }

    /// Forgets a footprint, and tells whether most of the space now holds forgotten ones.
    pub fn forget(&mut self, access: Access) -> bool {
        if let Some(footprint) = self.known_footprint(access) {
            self.footprints[access] = None;
            self.garbage += footprint.items.range().len();
        }
        self.garbage > 1 << 16 && self.garbage > self.items.len() / 8 * 7
    }

    fn effects<H: Host>(cx: &Context<H>, access: Access) -> Effects {
        let mut effects = Effects::default();
        if let Some(inst) = cx.graph.kind(access).inst() {
            cx.host.effects(inst, &mut effects);
        }
        effects
    }

    fn describe<H: Host>(&mut self, cx: &Context<H>, access: Access) -> Footprint {
        let effects = Self::effects(cx, access);
        let start = self.items.len();
        self.add_effects(cx, &effects);
        let reads_shared = |item: &Item| item.place == Place::Shared && item.mode.reads();
        let may_release = effects.call.is_some() && self.items[start..].iter().any(reads_shared);
        if effects.returns_twice {
            self.add_later_writes(cx, access);
        }
        let footprint = Footprint {
            items: Run::new(start, self.items.len()),
            tag: effects.tag,
            mark: effects.mark.filter(|_| !effects.returns_twice),
            fence: effects.fence,
            invariant: effects.invariant,
            has_group: effects.invariant_group.is_some(),
            publishes: effects.releases.is_some() || may_release,
        };
        // Labels speak of the instruction's own bytes, not of what it orders.
        let orders =
            effects.acquires.is_some() || effects.releases.is_some() || effects.returns_twice;
        let footprint =
            if orders { Footprint { tag: None, mark: None, ..footprint } } else { footprint };
        self.described.mark(access);
        *self.footprints.entry(access) = Some(footprint);
        footprint
    }

    #[inline]
    fn add_effects<H: Host>(&mut self, cx: &Context<H>, effects: &Effects) {
        let start = self.items.len();
        let summaries = cx.host.summaries();
        let callees = effects.call.zip(summaries).and_then(|(call, summaries)| {
            summaries.resolve(&targets(&cx.function(), &mut self.addresses, call.callee)?)
        });
        for effect in &effects.list {
            match effect.target {
                Target::Location(location) if effect.argument.is_none() || callees.is_none() => {
                    let place = Place::At(self.extent(cx, &location));
                    self.items.push(Item { place, spaces: location.spaces, mode: effect.mode });
                }
                Target::Shared(spaces) if callees.is_none() => {
                    self.add_shared(summaries, spaces, effect.mode)
                }
                Target::All(spaces) => {
                    self.items.push(Item { place: Place::All, spaces, mode: effect.mode })
                }
                Target::Location(_) | Target::Shared(_) => {}
            }
        }
        for (spaces, mode) in [(effects.acquires, Mode::WRITE), (effects.releases, Mode::READ)] {
            spaces.into_iter().for_each(|spaces| self.add_shared(summaries, spaces, mode));
        }
        let Some(call) = effects.call else { return };

        let mut result_mode = Mode::NONE;
        if let Some((summaries, callees)) = summaries.zip(callees) {
            for callee in callees {
                summaries.apply(callee, effects, |part, spaces, touch: Touch| {
                    let mode = touch.mode(call.catches);
                    let place = match part {
                        Part::Argument(pointer, bytes, in_bounds) => {
                            Place::At(self.span(cx, pointer, bytes, in_bounds))
                        }
                        Part::Result => return result_mode = result_mode | mode,
                        Part::Shared => Place::Shared,
                        Part::Globals(globals) => Place::Globals(globals),
                    };
                    self.items.push(Item { place, spaces, mode });
                });
            }
        }
        // Whoever may write shared memory may also have filled the fresh memory that it returns.
        let Some(result) = call.result else { return };
        let written = self.items[start..]
            .iter()
            .filter(|item| item.place == Place::Shared && item.mode.writes());
        let spaces = written.fold(Spaces::NONE, |spaces, item| spaces | item.spaces);
        if result_mode.writes() || spaces != Spaces::NONE {
            let extent = self.span(cx, result, Bytes::ALL, false);
            let is_fresh = matches!(
                self.addresses.bases[extent.address.base].source,
                Source::Object(Object { origin: Origin::Heap, .. })
            );
            if result_mode.writes() || is_fresh {
                let spaces = if result_mode.writes() { Spaces::ALL } else { spaces };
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
    #[cold]
    fn add_later_writes<H: Host>(&mut self, cx: &Context<H>, call: Access) {
        self.is_entangled = true;
        let (graph, flow, start) = (cx.graph, &cx.graph.flow, self.items.len());
        let block = graph.block(call);
        let follows = |&def: &Access| {
            flow.dominators.is_reachable(graph.block(def))
                && matches!(graph.kind(def), Kind::Def(_))
                && (graph.dominates(call, def)
                    || flow.regions().reaches(flow, block, graph.block(def)))
        };
        for def in graph.all().filter(follows) {
            let mut effects = Self::effects(cx, def);
            // A jump back may come from inside a callee, so paths that never return count.
            effects.call.iter_mut().for_each(|call| call.catches = true);
            self.add_effects(cx, &effects);
        }
        let mut seen = HashSet::new();
        let later: Vec<_> = self.items.drain(start..).filter(|item| item.mode.writes()).collect();
        for item in later {
            let place = match item.place {
                Place::At(Extent { address, .. }) => {
                    let Some(candidates) = self.addresses.candidates(address.base) else {
                        return self.items.push(Item {
                            place: Place::All,
                            spaces: Spaces::ALL,
                            mode: Mode::WRITE,
                        });
                    };
                    // The pointer's instance is from another time, so only its objects are known.
                    for root in
                        candidates.map(|candidate| candidate.root).filter(|&root| seen.insert(root))
                    {
                        let extent = Extent {
                            address: Address::of(root),
                            bytes: Bytes::ALL,
                            is_exact: false,
                        };
                        self.items.push(Item {
                            place: Place::At(extent),
                            spaces: Spaces::ALL,
                            ..item
                        });
                    }
                    continue;
                }
                place => place,
            };
            let item = Item { place, ..item };
            if place == Place::All
                || !self.items[start..].iter().rev().take(8).any(|&old| old == item)
            {
                self.items.push(item);
            }
        }
    }

    #[inline]
    pub fn extent<H: Host>(&mut self, cx: &Context<H>, location: &Location) -> Extent {
        let bytes = location.bytes();
        let is_exact = matches!(location.size, Size::Exactly(_)) && bytes.is_bounded();
        Extent { is_exact, ..self.span(cx, location.pointer, bytes, false) }
    }

    /// `bytes` from `pointer`, where `in_bounds` says that they lie in one object with it.
    #[inline]
    fn span<H: Host>(
        &mut self,
        cx: &Context<H>,
        pointer: Value,
        mut bytes: Bytes,
        in_bounds: bool,
    ) -> Extent {
        let mut address = self.addresses.get(&cx.function(), pointer);
        if in_bounds && bytes.start > 0 {
            let step = Address { offset: bytes.start, ..Address::of(address.base) };
            if let Some(moved) = self.addresses.add(address, step, Multiples::new()) {
                address = moved;
                bytes = Bytes {
                    start: 0,
                    end: if bytes.end < FAR { bytes.end - bytes.start } else { FAR },
                };
            }
        }
        if !self.captures.is_scanned {
            let is_local = |root| is_local(&self.addresses.bases[root].source);
            let candidates = self.addresses.candidates(address.base);
            if candidates.is_some_and(|mut candidates| candidates.any(|c| is_local(c.root))) {
                self.captures.scan(cx, &mut self.addresses);
            }
        }
        Extent { address, bytes, is_exact: false }
    }

    /// The highest access that dominates `access` in its invariant group.
    #[cold]
    pub fn group_leader<H: Host>(&mut self, cx: &Context<H>, access: Access) -> Access {
        self.is_entangled = true;
        let leaders = self.group_leaders.get_or_insert_with(|| {
            let (mut leaders, mut current) = (HashMap::new(), HashMap::new());
            let blocks = cx.graph.flow.dominators.preorder().iter();
            for member in blocks.flat_map(|&block| cx.graph.accesses(block)) {
                if let Some(group) = Self::effects(cx, member).invariant_group {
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
}
