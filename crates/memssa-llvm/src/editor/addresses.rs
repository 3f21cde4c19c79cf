//! Using the address of one access for another.
//!
//! Two addresses are equal only where neither is poison. One that is to serve on the other's path
//! must therefore be computed in the same way, and keep only the flags that both have:
//!
//! ```text
//! left:  %a = getelementptr inbounds i8, ptr %p, i64 %i    ; poison if %p is outside the object
//! right: %b = getelementptr i8, ptr %p, i64 %i
//! ```

use memssa::{Effects, offset_steps};
use memssa_ir as ir;
use memssa_ir::{Flags, Opcode};
use smallvec::{SmallVec, smallvec};

use crate::host::{FunctionHost, inst_id};

/// The most steps of one address that are looked at.
const MAX_STEPS: usize = 64;

type Surplus = SmallVec<[(ir::Inst, Flags); 4]>;

/// A step of a known number of bytes.
struct Step {
    pointer: ir::Value,
    base: ir::Value,
    flags: Flags,
    bytes: i64,
}

impl FunctionHost<'_, '_> {
    /// The instructions that compute the address of `kept` alone, each with the flags that must go
    /// for that address to be poison only where that of `other` is.
    pub(super) fn surplus_flags(&self, kept: ir::Inst, other: ir::Inst) -> Option<Surplus> {
        let (function, mut surplus) = (self.function(), Surplus::new());
        let (ours, theirs) = (function.address(kept)?, function.address(other)?);
        if ours == theirs {
            return Some(surplus);
        }
        // However the constant steps are spelled, they add up to the same. If all of ours lead
        // forward, each stays between the base and the result, which their flags cover.
        let ((ours, our_steps), (theirs, their_steps)) =
            (self.fixed_steps(ours), self.fixed_steps(theirs));
        let is_direct = our_steps.len() == 1 || our_steps.iter().all(|step| step.bytes >= 0);
        let shared = their_steps.iter().fold(Flags::PROMISES, |all, step| all & step.flags);
        for step in our_steps {
            let flags = if is_direct { step.flags - shared } else { step.flags };
            if !flags.is_empty() {
                surplus.push((step.pointer.as_inst()?, flags));
            }
        }

        let mut pairs: SmallVec<[_; 8]> = smallvec![(ours, theirs)];
        for _ in 0..MAX_STEPS {
            let Some((ours, theirs)) = pairs.pop() else { return Some(surplus) };
            if ours == theirs {
                continue;
            }
            let (ours, theirs) = (ours.as_inst()?, theirs.as_inst()?);
            self.is_same_operation(ours, theirs).then_some(())?;
            surplus.push((ours, function[ours].flags() - function[theirs].flags()));
            let operands = function.operands(ours).iter().zip(function.operands(theirs));
            pairs.extend(operands.map(|(&ours, &theirs)| (ours, theirs)));
        }
        None
    }

    /// What `pointer` is a fixed distance from, and the steps between them.
    fn fixed_steps(&self, pointer: ir::Value) -> (ir::Value, SmallVec<[Step; 2]>) {
        let steps =
            offset_steps(self, self.id(pointer)).map_while(|(pointer, offset)| {
                let pointer = self.ir_value(pointer);
                let operation = self.function().operation(self.module, pointer)?;
                let (base, flags) = (self.ir_value(offset.base), operation.flags);
                (operation.opcode == Opcode::GetElementPtr && offset.terms.is_empty())
                    .then_some(Step { pointer, base, flags, bytes: offset.bytes })
            });
        let steps: SmallVec<[Step; 2]> = steps.collect();
        (steps.last().map_or(pointer, |step| step.base), steps)
    }

    /// Whether the two give the same for the same operands, but for their flags.
    fn is_same_operation(&self, first: ir::Inst, second: ir::Inst) -> bool {
        let function = self.function();
        let shape = |inst| {
            let (data, count) = (&function[inst], function.operands(inst).len());
            let is_gep = data.opcode() == Opcode::GetElementPtr;
            (data.opcode(), data.ty(), is_gep.then(|| data.source_type()), data.predicate(), count)
        };
        let effects = Effects::of(self, inst_id(first));
        shape(first) == shape(second)
            && effects.deterministic
            && !effects.pinned
            && effects.role().is_none()
    }
}
