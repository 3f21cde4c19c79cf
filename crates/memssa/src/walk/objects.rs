//! The objects that spans lie in: who can see them, and for how long.

use super::{CachingWalker, Span};
use crate::alias::base::{Base, Source};
use crate::alias::captures::{Moment, Power};
use crate::alias::{Crossing, Place};
use crate::graph::Access;
use crate::host::{Block, Host, Value};
use crate::values::{Object, Origin};

impl<H: Host> CachingWalker<'_, H> {
    /// The object that `span` is certain to lie in, and the pointer to its start.
    pub fn object(&self, span: &Span) -> Option<(Value, Object)> {
        let base = &self.cache.aliases.addresses.bases[span.extent.address.base];
        let Source::Object(object) = base.source else { return None };
        Some((base.value?, object))
    }

    /// The same, if the [`bytes`](Span::bytes) of `span` count from the start of the object.
    pub fn fixed_object(&self, span: &Span) -> Option<(Value, Object)> {
        self.object(span).filter(|_| span.extent.address.sum.is_none())
    }

    /// Whether `span` lies in the object that starts at `start`. `across` is as for
    /// [`mode`](Self::mode).
    pub fn is_in_object(&self, span: &Span, start: &Span, across: Option<Block>) -> bool {
        let (addresses, start) = (&self.cache.aliases.addresses, start.extent.address);
        let is_itself = |value| Crossing::at(across).keeps(&self.cx, value);
        (start.base, start.sum, start.offset) == (span.extent.address.base, None, 0)
            && addresses.bases[start.base].value.is_some_and(is_itself)
    }

    /// Whether `span` lies in stack slots or allocations that no other code ever learns of.
    pub fn is_private(&self, span: &Span) -> bool {
        self.is_all_own(span, |root, _| !self.cache.aliases.captures.ever(root, Power::Later))
    }

    /// Whether `span` can still be read if the function is left in `block`, at `access` or else at
    /// the end. In a function that calls `setjmp`, anything can.
    pub fn outlives(&self, span: &Span, block: Block, access: Option<Access>) -> bool {
        let captures = &self.cache.aliases.captures;
        let moment = access.map_or(Moment::End(block), Moment::After);
        let dies = |root, origin| {
            origin == Origin::Stack
                || captures.before(&self.cx, root, Power::Later, moment).is_none()
        };
        captures.second_returns > 0 || !self.is_all_own(span, dies)
    }

    /// Whether `span` lies in stack slots or allocations of this function.
    pub fn is_own(&self, span: &Span) -> bool {
        self.is_all_own(span, |_, _| true)
    }

    /// Reports the start of each object that `access` may read by a pointer made from it. `false`
    /// if it may read any object at all, even a private one.
    pub fn objects_read(&mut self, access: Access, mut report: impl FnMut(Value)) -> bool {
        let footprint = self.cache.aliases.footprint(&self.cx, access);
        let (aliases, addresses) = (&self.cache.aliases, &self.cache.aliases.addresses);
        let mut read = aliases.items(&footprint).iter().filter(|item| item.mode.reads());
        read.all(|item| match item.place {
            Place::At(extent) => addresses.candidates(extent.address.base).is_some_and(|all| {
                all.filter_map(|it| addresses.bases[it.root].value).for_each(&mut report);
                true
            }),
            Place::All => false,
            Place::Shared | Place::Globals(_) => true,
        })
    }

    fn is_all_own(&self, span: &Span, holds: impl Fn(Base, Origin) -> bool) -> bool {
        let addresses = &self.cache.aliases.addresses;
        addresses.candidates(span.extent.address.base).is_some_and(|mut candidates| {
            candidates.all(|candidate| match addresses.bases[candidate.root].source {
                Source::Object(Object {
                    origin: origin @ (Origin::Stack | Origin::Heap), ..
                }) => holds(candidate.root, origin),
                _ => false,
            })
        })
    }
}
