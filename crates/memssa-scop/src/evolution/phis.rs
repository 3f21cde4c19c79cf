//! Phis and selects: recurrences, minima and maxima.

use memssa_ir::{Block, Flags, Inst, Opcode, Predicate, Value};

use super::values::Needs;
use super::{Evolution, Expr, ExprKind, NoWrap, Operands, Sign};
use crate::body::only;
use crate::loops::Loop;

impl Evolution<'_, '_> {
    pub(super) fn phi(&self, phi: Inst) -> Needs<Option<Expr>> {
        let body = &self.body;
        let block = body.block_of(phi);
        let incoming = || body.function.incoming(phi);
        // The reader does not check dominance, and such a phi could depend on itself forever.
        let is_undefined_there = |(value, from): (Value, Block)| {
            let home = value.as_inst().map(|inst| body.block_of(inst));
            body.is_reachable(from) && home.is_some_and(|home| !body.dominates(home, from))
        };
        if incoming().any(is_undefined_there) {
            return Ok(None);
        }
        if let Some(of) = body.loops.headed_by(block) {
            let from = |inside| {
                only(
                    incoming()
                        .filter(|&(_, from)| body.loops.holds(of, from) == inside)
                        .map(|(value, _)| value),
                )
            };
            if let (Some(start), Some(next)) = (from(false), from(true))
                && let Some(recurrence) = self.header_phi(phi, of, self.known(start)?, next)?
            {
                return Ok(Some(recurrence));
            }
            self.start_resolving(phi);
        }
        if body.loops.is_irreducible_entry(block) {
            return Ok(None);
        }
        let values = || incoming().map(|(value, _)| value).filter(|&value| value != phi.into());
        if let Some(common) = only(values()) {
            return self.known(common).map(Some);
        }
        if let Some(common) = only(values().filter(|&value| !body.module.is_undefined(value)))
            && common.as_inst().is_none_or(|inst| {
                body.block_of(inst) != block && body.dominates(body.block_of(inst), block)
            })
        {
            return self.known(common).map(Some);
        }
        let operation = |value| {
            body.function.operation(body.module, value).map(|found| (found.opcode, found.operands))
        };
        if let (Some(Some((opcode, _))), Some(first)) =
            (only(values().map(operation)), values().next())
            && opcode.is_binary()
        {
            let expr = self.known(first)?;
            return Ok(self.is_available(expr, block).then_some(expr));
        }
        let Some((condition, then, otherwise)) = self.as_diamond(phi, block) else {
            return Ok(None);
        };
        if !self.may_fold_select(condition, then) {
            return Ok(None);
        }
        if !self.is_available(self.known(then)?, block)
            || !self.is_available(self.known(otherwise)?, block)
        {
            return Ok(None);
        }
        self.select(condition, then, otherwise)
    }

    fn header_phi(&self, phi: Inst, of: Loop, start: Expr, next: Value) -> Needs<Option<Expr>> {
        let this = self.start_resolving(phi);
        let after = self.known(next)?;
        if self[after].kind != ExprKind::Add || !self[after].operands.contains(&this) {
            return Ok(self.lagging(of, start, after));
        }
        let rest: Operands =
            self[after].operands.iter().copied().filter(|&term| term != this).collect();
        let step = self.add(&rest);
        if !self.is_invariant(step, of) && self[step].kind != ExprKind::Recurrence(of) {
            return Ok(None);
        }
        let increment =
            next.as_inst().filter(|&inst| self.body.function.operands(inst).contains(&phi.into()));
        let no_wrap = increment.map_or(NoWrap::empty(), |inst| self.increment_flags(inst, step));
        if increment.is_some_and(|inst| self.decides_exit(inst, of) || self.is_never_poison(inst))
            && self.is_invariant(step, of)
        {
            // Interning gives the flags to the recurrence of the incremented value too.
            self.recurrence(of, self.add(&[start, step]), step, no_wrap);
        }
        Ok(Some(self.recurrence(of, start, step, no_wrap)))
    }

    fn increment_flags(&self, increment: Inst, step: Expr) -> NoWrap {
        let data = &self.body.function[increment];
        match data.opcode() {
            Opcode::Add => data.flags().into(),
            Opcode::GetElementPtr if data.flags().contains(Flags::NUW) => NoWrap::UNSIGNED,
            Opcode::GetElementPtr if data.flags().intersects(Flags::INBOUNDS | Flags::NUSW) => {
                if self.is_non_negative(step) {
                    NoWrap::UNSIGNED
                } else {
                    NoWrap::SELF
                }
            }
            _ => NoWrap::empty(),
        }
    }

    /// Whether the loop's only exit branches on a comparison of `inst`.
    fn decides_exit(&self, inst: Inst, of: Loop) -> bool {
        let [(exiting, _)] = self.body.loops[of].exits[..] else { return false };
        let compared = self
            .body
            .condition(exiting)
            .and_then(|condition| self.body.operands_if(condition, Opcode::ICmp));
        compared.is_some_and(|operands| operands.contains(&inst.into()))
    }

    /// The expression of a phi that holds the previous iteration's `after`, if `start` fits that.
    fn lagging(&self, of: Loop, start: Expr, after: Expr) -> Option<Expr> {
        let mut is_irregular = |part| match self[part].kind {
            ExprKind::Opaque(_) | ExprKind::Recurrence(_) => {
                !self.is_invariant(part, of) && self.as_linear(part, of).is_none()
            }
            _ => false,
        };
        if self.any_part(after, &mut is_irregular) {
            return None;
        }
        let before = self.replace_recurrences(after, of, &|start, step| {
            self.recurrence(of, self.add(&[start, self.scale(step, -1)]), step, NoWrap::empty())
        });
        (self.replace_recurrences(before, of, &|start, _| start) == start).then_some(before)
    }

    fn replace_recurrences(
        &self,
        expr: Expr,
        of: Loop,
        replace: &impl Fn(Expr, Expr) -> Expr,
    ) -> Expr {
        match self.as_linear(expr, of) {
            Some((start, step)) => replace(start, step),
            None => {
                self.map_operands(expr, |operand| self.replace_recurrences(operand, of, replace))
            }
        }
    }

    /// The condition and the two values of a phi that acts as a select.
    fn as_diamond(&self, phi: Inst, block: Block) -> Option<(Value, Value, Value)> {
        let body = &self.body;
        let fork = body.idom(block)?;
        let &[condition, then, otherwise] =
            body.operands_if(body.function.terminator(fork)?.into(), Opcode::Br)?
        else {
            return None;
        };
        let value_through = |target: Value| {
            let target = target.as_block()?;
            let is_sole_way_in = || {
                body.predecessors(target).all(|from| from == fork || body.dominates(target, from))
            };
            let follows = |from| {
                if target == block {
                    from == fork
                } else {
                    body.dominates(target, from) && is_sole_way_in()
                }
            };
            body.function
                .incoming(phi)
                .find(|&(_, from)| body.is_reachable(from) && follows(from))
                .map(|(value, _)| value)
        };
        if body.function.incoming(phi).len() != 2 || then == otherwise {
            return None;
        }
        Some((condition, value_through(then)?, value_through(otherwise)?))
    }

    fn may_fold_select(&self, condition: Value, then: Value) -> bool {
        self.body.int(condition).is_some()
            || self.body.operands_if(condition, Opcode::ICmp).is_some()
            || self.width(self.body.type_of(then)) == Some(1)
    }

    /// `condition ? then : otherwise`.
    pub(super) fn select(
        &self,
        condition: Value,
        then: Value,
        otherwise: Value,
    ) -> Needs<Option<Expr>> {
        if let Some(constant) = self.body.int(condition) {
            return self.known(if constant != 0 { then } else { otherwise }).map(Some);
        }
        if !self.may_fold_select(condition, then) {
            return Ok(None);
        }
        let (then, otherwise) = (self.known(then)?, self.known(otherwise)?);
        if let Some((predicate, left, right)) = self.body.comparison(condition)
            && let Some(folded) = self.select_on_comparison(
                predicate,
                [self.known(left)?, self.known(right)?],
                [then, otherwise],
            )
        {
            return Ok(Some(folded));
        }
        if self[then].bits != 1 {
            return Ok(None);
        }
        let (condition, constant, other) =
            match (self.as_constant(then), self.as_constant(otherwise)) {
                (_, Some(_)) => (self.known(condition)?, otherwise, then),
                (Some(_), _) => (self.offset(self.known(condition)?, 1), then, otherwise),
                _ => return Ok(None),
            };
        Ok(Some(self.add(&[
            constant,
            self.min_or_max(ExprKind::UMin, &[condition, self.sub(other, constant)]),
        ])))
    }

    fn select_on_comparison(
        &self,
        predicate: Predicate,
        [left, right]: [Expr; 2],
        [then, otherwise]: [Expr; 2],
    ) -> Option<Expr> {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Ule, Ult};
        let bits = self[then].bits;
        let sign = Sign::signed_if(matches!(predicate, Sgt | Sge | Slt | Sle));
        let (max, min) = if sign == Sign::Signed {
            (ExprKind::SMax, ExprKind::SMin)
        } else {
            (ExprKind::UMax, ExprKind::UMin)
        };
        let (left, right) =
            if matches!(predicate, Slt | Sle | Ult | Ule) { (right, left) } else { (left, right) };
        let is_equality = matches!(predicate, Eq | Ne);
        if self[then].is_pointer && !is_equality {
            let arms = [([left, right], max), ([right, left], min)];
            if let Some((_, kind)) = arms.into_iter().find(|(arms, _)| *arms == [then, otherwise]) {
                return Some(self.min_or_max(kind, &[left, right]));
            }
        }
        if self.pointer_base(then) != self.pointer_base(otherwise) && self[then].is_pointer {
            return None;
        }
        if self[left].bits > bits || is_equality && self.as_constant(right) != Some(0) {
            return None;
        }
        let [left, right] = [left, right].map(|side| self.resize(self.address(side), bits, sign));
        if is_equality {
            // x == 0 ? y + 1 : y + x
            let (if_zero, if_not) =
                if predicate == Eq { (then, otherwise) } else { (otherwise, then) };
            let common = self.sub(if_not, left);
            let least = self.sub(if_zero, common);
            return matches!(self.as_constant(least), Some(0 | 1))
                .then(|| self.add(&[self.min_or_max(max, &[left, least]), common]));
        }
        [(left, right, max), (right, left, min)].into_iter().find_map(|(first, second, kind)| {
            let common = self.sub(then, first);
            (common == self.sub(otherwise, second))
                .then(|| self.add(&[self.min_or_max(kind, &[left, right]), common]))
        })
    }
}
