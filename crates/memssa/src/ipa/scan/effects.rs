//! What a function's instructions read, write and call.

use core::hint::select_unpredictable;

use super::Scan;
use crate::alias::Context;
use crate::alias::address::named_global;
use crate::entity::Run;
use crate::handles::{Class, Value};
use crate::ipa::facts::{CallSite, LocalFacts, Note, Owner, Use};
use crate::ipa::ranges::push_range;
use crate::model::sets::Member;
use crate::model::summary::{ModRef, declared_spaces};
use crate::model::{Callee, Capture, Fact, Host, Location, Mode, RecordData, Shape, Spaces};

impl Scan {
    #[inline]
    pub(super) fn note_effects<H: Host>(
        &mut self,
        cx: &Context<H>,
        data: &RecordData,
        writes: ModRef,
        returns_twice: bool,
    ) {
        let (facts, first_argument) = (cx.model.facts(data), self.facts.arguments.len());
        let is_stored = (data.shape == Shape::Store) & (data.capture == Capture::All);
        let moved = select_unpredictable((data.shape == Shape::Load) | is_stored, data.value, None);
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
}
