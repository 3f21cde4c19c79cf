//! When the `nsw` and `nuw` of an instruction hold for its expression.
//!
//! An expression is shared by all instructions that compute it, so it may take the flags of one
//! only if that one runs whenever the operands exist, and its overflow would be undefined behaviour.

use std::iter::successors;

use memssa_ir::{Flags, Inst, Opcode, Value};
use smallvec::SmallVec;

use super::{Evolution, Expr, NoWrap};

/// How far poison is followed.
const SCANNED_INSTRUCTIONS: usize = 32;

impl From<Flags> for NoWrap {
    fn from(flags: Flags) -> Self {
        let mut no_wrap = Self::empty();
        no_wrap.set(Self::SIGNED, flags.contains(Flags::NSW));
        no_wrap.set(Self::UNSIGNED, flags.contains(Flags::NUW));
        no_wrap
    }
}

impl Evolution<'_, '_> {
    pub(super) fn no_wrap_flags(
        &self,
        inst: Option<Inst>,
        flags: Flags,
        operands: &[Expr],
    ) -> NoWrap {
        let holds = |inst| self.runs_with(inst, operands) && self.is_never_poison(inst);
        if flags.intersects(Flags::NSW | Flags::NUW) && inst.is_some_and(holds) {
            flags.into()
        } else {
            NoWrap::empty()
        }
    }

    fn runs_with(&self, inst: Inst, operands: &[Expr]) -> bool {
        let body = &self.body;
        let defining = operands.iter().filter_map(|&operand| self[operand].defined_in);
        let first =
            defining.max_by_key(|&block| body.tree_order(block)).unwrap_or(body.function.entry());
        let block = body.block_of(inst);
        let leads_in =
            self.body.only_successor(first) == Some(block) && body.loops.headed_by(block).is_some();
        (first == block || leads_in)
            && self
                .straight_from(body.function.first_inst(first))
                .take_while(|&before| before != inst)
                .all(|before| body.always_continues(before))
    }

    /// The next few instructions, up to the first conditional branch.
    fn straight_from(&self, first: Option<Inst>) -> impl Iterator<Item = Inst> {
        let function = self.body.function;
        let next = move |&inst: &Inst| {
            function
                .next_inst(inst)
                .or_else(|| function.first_inst(self.body.only_successor(function[inst].block())?))
        };
        successors(first, next).take(8 * SCANNED_INSTRUCTIONS)
    }

    /// Whether poison from `inst` would surely reach an address, a divisor or a branch.
    pub(super) fn is_never_poison(&self, inst: Inst) -> bool {
        let function = self.body.function;
        let mut poisoned = SmallVec::<[Value; 8]>::from_elem(inst.into(), 1);
        let later = self.straight_from(Some(inst)).skip(1).take_while(|&later| later != inst);
        for later in later
            .filter(|&later| function[later].opcode() != Opcode::Phi)
            .take(SCANNED_INSTRUCTIONS)
        {
            let (opcode, operands) = (function[later].opcode(), function.operands(later));
            let critical = match opcode {
                Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => Some(operands[1]),
                Opcode::Br | Opcode::Switch => Some(operands[0]),
                _ => function.address(later),
            };
            if critical.is_some_and(|value| poisoned.contains(&value)) {
                return true;
            }
            if !self.body.always_continues(later) {
                break;
            }
            let spreads = opcode.is_binary()
                || opcode.is_cast()
                || matches!(opcode, Opcode::GetElementPtr | Opcode::ICmp);
            if spreads && operands.iter().any(|operand| poisoned.contains(operand)) {
                poisoned.push(later.into());
            }
        }
        false
    }
}
