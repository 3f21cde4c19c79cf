//! The functions that a call may reach.

use smallvec::SmallVec;

use super::Context;
use super::address::Addresses;
use super::base::Source;
use crate::handles::Value;
use crate::model::sets::Member;
use crate::model::summary::Summary;
use crate::model::{Callee, Host, Object, Origin};

impl Addresses {
    /// The summaries of all that a call may reach, if each is known.
    #[inline]
    pub fn summaries_of<'a, H: Host>(
        &mut self,
        cx: &Context<'a, H>,
        callee: Callee,
    ) -> Option<SmallVec<[&'a Summary; 2]>> {
        let summaries = cx.summaries?;
        match callee {
            Callee::Direct(symbol) => summaries.resolve(&[Member::Global(symbol)]),
            Callee::Indirect(pointer) => summaries.resolve(&self.indirect_targets(cx, pointer)?),
            Callee::Unknown => None,
        }
    }

    /// The functions that a call through `pointer` may reach: by name, or as whatever a global holds.
    #[inline(never)]
    pub fn indirect_targets<H: Host>(
        &mut self,
        cx: &Context<H>,
        pointer: Value,
    ) -> Option<SmallVec<[Member; 2]>> {
        let pointer = self.get(cx, cx.model.current(pointer));
        let mut targets = SmallVec::new();
        for candidate in self.candidates(pointer.base)? {
            match self.bases[candidate.root].source {
                Source::Object(Object { origin: Origin::Global(symbol), .. }) => {
                    targets.push(Member::Global(symbol))
                }
                Source::Loaded(symbol) => targets.push(Member::Pointee(symbol)),
                Source::Object(Object { origin: Origin::Nowhere, .. }) => {}
                _ => return None,
            }
        }
        (!targets.is_empty()).then_some(targets)
    }
}
