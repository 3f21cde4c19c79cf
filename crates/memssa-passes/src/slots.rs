//! All that a function does with each of its stack slots, for `sroa` and `memcpy`.
//!
//! The host lists the uses of a pointer, so none can be overlooked. A slot that nothing lets escape
//! is touched only by those uses, and no alias question is needed.
//!
//! These passes change which objects exist. They edit the host alone, and Memory SSA is rebuilt once
//! they are done.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use memssa::flow::Flow;
use memssa::{
    Action, Block, Control, Effects, Inst, Location, Mode, Pointer, Site, Size, Transfer, Value,
};

use crate::editor::{Address, Editor, Part, Pieces, Scope, Storage, Usage};
use crate::ranges::covers;
use crate::rewriter::Rewriter;

/// A slot stays as it is if a longer chain of address computations leads to one of its uses.
const MAX_STEPS: usize = 32;

/// What a use does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Load(Transfer),
    Store(Transfer),
    /// It sets each byte to this value.
    Fill(Value),
    /// It copies to the slot.
    CopyIn,
    /// It copies from the slot.
    CopyOut,
    StartsLifetime,
    Discard,
    /// A call that copies the slot before it starts.
    ByValue,
    /// A call that keeps no pointer, or a comparison.
    Other(Mode),
    Escape,
}

impl Kind {
    pub fn mode(self) -> Mode {
        match self {
            Self::Load(_) | Self::CopyOut | Self::ByValue => Mode::READ,
            Self::Store(_) | Self::Fill(_) | Self::CopyIn => Mode::WRITE,
            Self::StartsLifetime | Self::Discard => Mode::NONE,
            Self::Other(mode) => mode,
            Self::Escape => Mode::BOTH,
        }
    }

    pub fn is_marker(self) -> bool {
        matches!(self, Self::StartsLifetime | Self::Discard)
    }
}

/// An operand that is a constant number of bytes from the start of its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub user: Inst,
    pub pointer: Value,
    pub offset: i64,
}

/// A block, and a number that rises along it. Zero is its start.
pub(crate) type Place = (Block, u32);

#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub inst: Inst,
    pub place: Place,
    pub kind: Kind,
    /// The bytes of the slot that it may touch.
    pub bytes: Range<u64>,
    /// It touches all of them.
    pub is_exact: bool,
    /// The operand that its address comes from: its own, or that of the first computation with a
    /// variable index.
    pub anchor: Operand,
}

impl Use {
    pub fn covers(&self, bytes: &Range<u64>) -> bool {
        self.is_exact && covers(&self.bytes, bytes)
    }

    /// `bytes` of the slot, counted from the first that it touches.
    pub fn part(&self, bytes: &Range<u64>) -> Range<u64> {
        bytes.start - self.bytes.start..bytes.end - self.bytes.start
    }

    /// Whether the host can lower the alignment that it promises.
    pub fn is_direct(&self) -> bool {
        self.anchor.user == self.inst
            && !matches!(self.kind, Kind::ByValue | Kind::Other(_) | Kind::Escape)
    }
}

pub(crate) struct Slot {
    pub start: Value,
    pub storage: Storage,
    pub uses: Vec<Use>,
    /// The program may depend on its address.
    pub is_observed: bool,
}

impl Slot {
    pub fn bytes(&self) -> Range<u64> {
        0..self.storage.size
    }

    /// Whether other code may access it, under type tags that cannot be dropped.
    pub fn is_shared(&self) -> bool {
        self.storage.scope == Scope::Result
            || self.uses.iter().any(|it| matches!(it.kind, Kind::Other(_) | Kind::Escape))
    }

    /// Whether one copy both reads and writes it.
    pub fn copies_within_itself(&self) -> bool {
        let copies = |kind| self.uses.iter().filter(move |it| it.kind == kind).map(|it| it.inst);
        let incoming: HashSet<_> = copies(Kind::CopyIn).collect();
        !incoming.is_empty() && copies(Kind::CopyOut).any(|it| incoming.contains(&it))
    }

    /// The distinct operands through which `accepts` uses reach the slot.
    pub fn anchors(&self, accepts: impl Fn(&Use) -> bool) -> Vec<Operand> {
        let mut anchors: Vec<_> =
            self.uses.iter().filter(|it| accepts(it)).map(|it| it.anchor).collect();
        anchors.sort_unstable_by_key(|it| (it.user, it.pointer));
        anchors.dedup();
        anchors
    }
}

/// The slots of a function, and the places of its instructions.
pub(crate) struct Frame<'r, 'a, E> {
    pub rewriter: &'r mut Rewriter<'a, E>,
    /// In the host's order. Removed ones are no longer in `storage`.
    pub starts: Vec<Value>,
    pub storage: HashMap<Value, Storage>,
    places: Vec<Option<Place>>,
}

impl<'r, 'a, E: Editor> Frame<'r, 'a, E> {
    /// `None` if the function has no slots.
    pub fn new(rewriter: &'r mut Rewriter<'a, E>) -> Option<Self> {
        let slots = rewriter.function().slots();
        slots.first()?;
        let (starts, storage) =
            (slots.iter().map(|it| it.0).collect(), slots.into_iter().collect());
        let (host, mut places) = (rewriter.host(), Vec::new());
        for block in host.blocks() {
            for (inst, order) in host.instructions(block).zip(1..) {
                set(&mut places, inst, (block, order));
            }
        }
        Some(Self { rewriter, starts, storage, places })
    }

    pub fn place(&self, inst: Inst) -> Option<Place> {
        *self.places.get(inst.index())?
    }

    /// Whether `value` is known to be defined before `user` runs.
    pub fn is_available(&self, value: Value, user: Inst) -> bool {
        let definition = match self.rewriter.host().site(value) {
            Site::Outside => return true,
            Site::Entry(block) => Some((block, 0)),
            Site::Inst(inst, _) => self.place(inst),
        };
        let (flow, places) = (self.rewriter.graph().flow(), definition.zip(self.place(user)));
        places.is_some_and(|(definition, user)| precedes(flow, definition, user))
    }

    /// What `inst` is now. One that may trap counts as [`Action::Other`].
    pub fn action(&self, inst: Inst) -> Action {
        let effects = Effects::of(self.rewriter.host(), inst);
        if effects.control == Control::Continues { effects.action() } else { Action::Other }
    }

    /// The slot that begins at `start`, unless some use needs it to stay as it is.
    pub fn slot(&self, start: Value) -> Option<Slot> {
        let storage = *self.storage.get(&start)?;
        let mut slot = Slot { start, storage, uses: Vec::new(), is_observed: false };
        // Each pointer with the length of its chain, and with its offset or else the operand of the
        // step that made it variable.
        let mut pending = alloc::vec![(start, 0, Ok(0))];
        let mut users = Vec::new();
        while let Some((pointer, steps, at)) = pending.pop() {
            self.rewriter.function().uses(pointer, &mut users);
            for (user, usage) in users.drain(..) {
                let anchor = at.map_or_else(|it| it, |offset| Operand { user, pointer, offset });
                let action =
                    if usage == Usage::Address { self.action(user) } else { Action::Other };
                if let Action::Compute { result, .. } = action {
                    let Pointer::Offset(step) = self.rewriter.host().pointer(result) else {
                        return None;
                    };
                    let offset = at.ok().filter(|_| step.terms.is_empty());
                    let offset = offset.and_then(|it: i64| it.checked_add(step.bytes));
                    let is_inside = |it| u64::try_from(it).is_ok_and(|it| it <= storage.size);
                    (step.base == pointer && steps < MAX_STEPS && offset.is_none_or(is_inside))
                        .then_some(())?;
                    pending.push((result, steps + 1, offset.ok_or(anchor)));
                    continue;
                }
                let (kind, location) = classify(pointer, usage, action)?;
                let (bytes, is_exact) = extent(at.ok().zip(location), storage.size)?;
                slot.is_observed |= matches!(usage, Usage::Compared(_) | Usage::Escapes);
                let place = self.place(user)?;
                slot.uses.push(Use { inst: user, place, kind, bytes, is_exact, anchor });
            }
        }
        Some(slot)
    }

    pub fn add(&mut self, storage: Storage, like: Value) -> Value {
        let start =
            self.rewriter.add_slot(storage, like).expect("the host must add a slot like another");
        self.starts.push(start);
        self.storage.insert(start, storage);
        start
    }

    /// Adds, just before `whole`, an instruction that does a part of its work.
    pub fn split(&mut self, whole: &Use, bytes: Range<u64>, part: Part) -> Option<Inst> {
        self.split_at(whole.inst, bytes, part, whole)
    }

    /// Adds, just before `copy`, a load of what it reads for these `bytes` of the slot.
    pub fn load(
        &mut self,
        copy: &Use,
        bytes: &Range<u64>,
        like: Option<Inst>,
    ) -> Option<(Inst, Transfer)> {
        let inst = self.split(copy, copy.part(bytes), Part::Load(like))?;
        let Action::Load(transfer) = self.action(inst) else {
            self.rewriter.erase(inst);
            return None;
        };
        Some((inst, transfer))
    }

    /// The same as [`split`](Self::split), just before `next`.
    pub fn split_at(
        &mut self,
        whole: Inst,
        bytes: Range<u64>,
        part: Part,
        next: &Use,
    ) -> Option<Inst> {
        let inst = self.rewriter.split(whole, bytes, part, next.inst)?;
        set(&mut self.places, inst, next.place);
        Some(inst)
    }

    /// Replaces a load or store by its pieces, and gives each with its bytes of the slot.
    pub fn cut(&mut self, whole: &Use, cuts: &[u64]) -> Option<Vec<(Inst, Range<u64>)>> {
        let Pieces { mut accesses, value } = self.rewriter.cut(whole.inst, cuts)?;
        for (inst, bytes) in &mut accesses {
            set(&mut self.places, *inst, whole.place);
            *bytes = whole.bytes.start + bytes.start..whole.bytes.start + bytes.end;
        }
        if let (Kind::Load(load), Some(value)) = (whole.kind, value) {
            self.rewriter.substitute(load.value, value);
        }
        self.erase(whole);
        Some(accesses)
    }

    /// Moves an operand to another slot, where the host cannot refuse.
    pub fn relocate(&mut self, operand: Operand, to: Address) {
        assert!(self.rewriter.redirect(operand, to), "the host must redirect a use of a slot");
    }

    pub fn erase(&mut self, gone: &Use) {
        self.rewriter.erase(gone.inst);
        let report = &mut self.rewriter.report;
        *match gone.kind {
            Kind::Load(_) => &mut report.loads_removed,
            Kind::Store(_) => &mut report.stores_removed,
            Kind::Fill(_) | Kind::CopyIn | Kind::CopyOut => &mut report.bulk_writes_removed,
            _ => &mut report.others_removed,
        } += 1;
    }

    /// Removes a slot that only lifetime markers and address computations still use.
    pub fn remove(&mut self, start: Value) {
        let Site::Inst(slot, _) = self.rewriter.host().site(start) else { return };
        let (mut pointers, mut users, mut dead) = (alloc::vec![start], Vec::new(), Vec::new());
        while let Some(pointer) = pointers.pop() {
            self.rewriter.function().uses(pointer, &mut users);
            for (user, _) in users.drain(..) {
                match self.action(user) {
                    Action::Compute { result, .. } => pointers.push(result),
                    Action::Discard(_) => {}
                    // The host has not described an address computation that it has added.
                    _ => return,
                }
                dead.push(user);
            }
        }
        dead.iter().rev().chain([&slot]).for_each(|&inst| self.rewriter.erase(inst));
        self.rewriter.report.others_removed += dead.len();
        self.rewriter.report.slots_removed += 1;
        self.storage.remove(&start);
    }
}

/// Whether every path to `second` passes `first`.
pub(crate) fn precedes(flow: &Flow, first: Place, second: Place) -> bool {
    if first.0 == second.0 {
        first.1 < second.1
    } else {
        flow.dominators().dominates(first.0, second.0)
    }
}

fn set(places: &mut Vec<Option<Place>>, inst: Inst, place: Place) {
    places.resize(places.len().max(inst.index() + 1), None);
    places[inst.index()] = Some(place);
}

/// What a use of `pointer` does, and where if it is an access. `None` if it cannot be told.
fn classify(pointer: Value, usage: Usage, action: Action) -> Option<(Kind, Option<Location>)> {
    let (kind, location) = match (usage, action) {
        (Usage::StartsLifetime, _) => (Kind::StartsLifetime, None),
        (Usage::Argument(mode) | Usage::Compared(mode), _) => (Kind::Other(mode), None),
        (Usage::ByValue, _) => (Kind::ByValue, None),
        (Usage::Escapes, _) => (Kind::Escape, None),
        (_, Action::Load(load)) => (Kind::Load(load), Some(load.location)),
        (_, Action::Store(store)) => (Kind::Store(store), Some(store.location)),
        (_, Action::Fill { to, byte }) => (Kind::Fill(byte), Some(to)),
        (_, Action::Copy { to, from }) if to.pointer == from.pointer => return None,
        (_, Action::Copy { to, .. }) if to.pointer == pointer => (Kind::CopyIn, Some(to)),
        (_, Action::Copy { from, .. }) => (Kind::CopyOut, Some(from)),
        (_, Action::Discard(_)) => (Kind::Discard, None),
        (_, Action::Compute { .. } | Action::Other) => return None,
    };
    location.is_none_or(|it| it.pointer == pointer).then_some((kind, location))
}

/// The bytes of a slot that an access through a pointer at some offset may touch, and whether it
/// touches them all. `None` if it touches none, or leaves the slot.
fn extent(access: Option<(i64, Location)>, size: u64) -> Option<(Range<u64>, bool)> {
    let Some((offset, location @ Location { size: Size::Exactly(length), .. })) = access else {
        return Some((0..size, false));
    };
    let start = u64::try_from(offset.checked_add(location.offset)?).ok()?;
    let end = start.checked_add(length).filter(|&end| start < end && end <= size)?;
    Some((start..end, true))
}
