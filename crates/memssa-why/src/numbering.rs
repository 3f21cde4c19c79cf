//! Which accesses the source spells alike, such as each `s->stream->next` of a function.
//!
//! Values are numbered as though memory never changed. Equal numbers therefore prove nothing, and
//! mean the same bytes only under the promise that the pointers on the way stay as they are.

use hashbrown::HashMap;
use memssa::flow::Cycle;
use memssa_ir::{Inst, Opcode, Value};

use crate::address::Address;
use crate::finding::Action;
use crate::inquiry::Inquiry;

pub(crate) struct Numbering {
    /// The first instruction that computes the same as each of the others.
    leaders: HashMap<Inst, Inst>,
    /// For each address and action, one plain access in each loop that has any. Sorted by loop.
    in_loops: HashMap<(Address, Action), Vec<(Cycle, Inst)>>,
}

impl Numbering {
    fn new(inquiry: &Inquiry<'_, '_, '_>) -> Self {
        use Opcode::{Add, GetElementPtr, Load, Mul, SExt, Shl, Trunc, ZExt};
        let mut all = Self { leaders: HashMap::new(), in_loops: HashMap::new() };
        let (function, mut firsts) = (inquiry.function, HashMap::new());
        for inst in inquiry.loops.reachable() {
            let (data, action) = (&function[inst], inquiry.action(inst));
            if matches!(data.opcode(), Add | GetElementPtr | Load | Mul | SExt | Shl | Trunc | ZExt)
            {
                let operands: Vec<_> =
                    function.operands(inst).iter().map(|&it| all.leader(it)).collect();
                let element = (data.opcode() == GetElementPtr).then(|| data.source_type());
                let first =
                    *firsts.entry((data.opcode(), data.ty(), element, operands)).or_insert(inst);
                all.leaders.extend((first != inst).then_some((inst, first)));
            }
            let cycle = inquiry
                .loops
                .around(inst)
                .filter(|_| action.is_scalar() && inquiry.inherent(inst).is_none());
            if let Some((cycle, address)) =
                cycle.and_then(|it| Some((it, all.address(inquiry, inst)?)))
            {
                all.in_loops.entry((address, action)).or_default().push((cycle, inst));
            }
        }
        for accesses in all.in_loops.values_mut() {
            accesses.sort_by_key(|access| access.0);
            accesses.dedup_by_key(|access| access.0);
        }
        all
    }

    fn leader(&self, value: Value) -> Value {
        value.as_inst().and_then(|it| self.leaders.get(&it)).map_or(value, |&it| it.into())
    }

    fn address(&self, inquiry: &Inquiry<'_, '_, '_>, inst: Inst) -> Option<Address> {
        inquiry.address(inst).map(|it| Address { base: self.leader(it.base), ..it })
    }
}

impl Inquiry<'_, '_, '_> {
    fn numbering(&self) -> &Numbering {
        self.numbering.get_or_init(|| Numbering::new(self))
    }

    /// The first value that is spelled as `value` is.
    pub(crate) fn leader(&self, value: Value) -> Value {
        self.numbering().leader(value)
    }

    /// Whether `other` is a plain access whose address is spelled as that of `inst` is.
    pub(crate) fn is_same_expression(&self, inst: Inst, other: Inst) -> bool {
        self.action(other).is_scalar()
            && self.inherent(other).is_none()
            && self.numbering().address(self, inst) == self.numbering().address(self, other)
    }

    /// A store in `cycle` to the expression that `inst` touches. A store is its own answer.
    pub(crate) fn store_in(&self, cycle: Cycle, inst: Inst) -> Option<Inst> {
        let is_own = self.action(inst) == Action::Store && self.loops.contains(cycle, inst);
        if is_own { Some(inst) } else { self.access_in(cycle, inst, Action::Store) }
    }

    /// Whether the loop around `inst` both loads and stores the expression that it touches.
    pub(crate) fn is_updated(&self, inst: Inst) -> bool {
        let does = |action| {
            self.loops.around(inst).and_then(|it| self.access_in(it, inst, action)).is_some()
        };
        does(Action::Store) && does(Action::Load)
    }

    /// An access in `cycle` that does `action` to the expression that `inst` touches. One that
    /// lies in no inner loop is preferred.
    pub(crate) fn access_in(&self, cycle: Cycle, inst: Inst, action: Action) -> Option<Inst> {
        let numbering = self.numbering();
        let all = numbering.in_loops.get(&(numbering.address(self, inst)?, action))?;
        // Inner loops have lower numbers.
        let lower = all[..all.partition_point(|it| it.0 <= cycle)].iter().rev();
        let mut nearest = lower.take(if self.loops.is_innermost(cycle) { 1 } else { all.len() });
        nearest.find(|it| self.loops.contains(cycle, it.1)).map(|it| it.1)
    }
}
