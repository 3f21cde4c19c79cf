//! Trip counts, and the exit values of recurrences.

use memssa_ir::{Block, Opcode, Predicate, Value};

use super::{Evolution, Expr, ExprKind, MAX_SIZE, NoWrap, Operands, Range, Sign, unsigned};
use crate::loops::Loop;

/// The longest chain of loops whose counts depend on each other.
const MAX_DEPTH: u32 = 24;
/// How deep the `and`s and `or`s of an exit condition may nest.
const MAX_CONDITION_DEPTH: u32 = 6;

/// How often the back edge of a loop is taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct BackedgeCount {
    pub exact: Option<Expr>,
    /// An upper bound.
    pub most: Option<i128>,
}

impl Evolution<'_, '_> {
    /// The expression of `value` as seen from within `scope`.
    pub fn at(&self, value: Value, scope: Option<Loop>) -> Expr {
        self.at_scope(self.of(value), scope)
    }

    /// Replaces the recurrences of finished loops by their last values, where those are known.
    pub fn at_scope(&self, expr: Expr, scope: Option<Loop>) -> Expr {
        let is_finished = |of| !self.body.loops.encloses(of, scope);
        let mut is_stale =
            |part: Expr| matches!(self[part].kind, ExprKind::Recurrence(of) if is_finished(of));
        if !self[expr].has_recurrence || !self.any_part(expr, &mut is_stale) {
            return expr;
        }
        if let Some(&known) = self.scoped.borrow().get(&(expr, scope)) {
            return known;
        }
        let mut seen = self.map_operands(expr, |operand| {
            if self[operand].kind == self[expr].kind && self.as_recurrence(expr).is_some() {
                operand
            } else {
                self.at_scope(operand, scope)
            }
        });
        if let Some((of, ..)) = self.as_recurrence(seen)
            && is_finished(of)
        {
            seen = self
                .backedge_count(of)
                .exact
                .and_then(|count| self.after_iterations(seen, count))
                .unwrap_or(seen);
        }
        let seen = if self[seen].size <= MAX_SIZE { seen } else { expr };
        self.scoped.borrow_mut().insert((expr, scope), seen);
        seen
    }

    fn after_iterations(&self, recurrence: Expr, count: Expr) -> Option<Expr> {
        let (of, start, step) = self.as_recurrence(recurrence)?;
        let bits = self[recurrence].bits;
        let times = |step| self.mul(&[step, self.resize(count, bits, Sign::Unsigned)]);
        if self.as_linear(recurrence, of).is_some() {
            return Some(self.add(&[start, times(step)]));
        }
        let (step, growth) = self.as_linear(step, of)?;
        // The product needs one more bit, so that halving it gives the right top bit.
        let [wide, before] = [count, self.offset(count, -1)]
            .map(|factor| self.resize(factor, bits + 1, Sign::Unsigned));
        let pairs = self.udiv(self.mul(&[wide, before]), self.constant(bits + 1, 2));
        Some(self.add(&[
            start,
            times(step),
            self.mul(&[growth, self.resize(pairs, bits, Sign::Unsigned)]),
        ]))
    }

    pub fn backedge_count(&self, of: Loop) -> BackedgeCount {
        if let Some(&known) = self.backedge_counts.borrow().get(&of) {
            return known;
        }
        let depth = self.count_depth.get();
        if depth == MAX_DEPTH || self.values.borrow().is_resolving() {
            return BackedgeCount::default();
        }
        self.backedge_counts.borrow_mut().insert(of, BackedgeCount::default());
        self.count_depth.set(depth + 1);
        let exits =
            self.body.loops[of].exits.iter().filter(|&&(from, to)| !self.is_never_taken(from, to));
        let counts: Vec<_> = exits.map(|&(from, to)| self.exit_count(of, from, to)).collect();
        let count = BackedgeCount {
            exact: self.earliest(&counts),
            most: counts
                .iter()
                .flatten()
                .map(|&count| self.range(count, Sign::Unsigned).high)
                .min(),
        };
        self.count_depth.set(depth);
        self.backedge_counts.borrow_mut().insert(of, count);
        self.forget_ranges(of);
        count
    }

    /// Ranges that were asked for while the count was being worked out did not have it.
    fn forget_ranges(&self, of: Loop) {
        for phi in self.body.function.phis(self.body.loops[of].header) {
            if let Ok(expr) = self.known(phi.into()) {
                self[expr].ranges.iter().for_each(|range| range.set(None));
            }
        }
    }

    fn is_never_taken(&self, from: Block, to: Block) -> bool {
        let mut successors = self.body.function.successors(from);
        let constant = self.body.condition(from).and_then(|condition| self.body.int(condition));
        self.body.ends_with(from, Opcode::Br)
            && constant.is_some_and(|value| successors.nth(usize::from(value == 0)) != Some(to))
    }

    fn earliest(&self, counts: &[Option<Expr>]) -> Option<Expr> {
        let counts: Operands = counts.iter().copied().collect::<Option<_>>()?;
        let bits = counts.iter().map(|&count| self[count].bits).max()?;
        let widened: Operands =
            counts.iter().map(|&count| self.resize(count, bits, Sign::Unsigned)).collect();
        Some(self.min_or_max(ExprKind::UMin, &widened))
            .filter(|&count| self[count].size <= MAX_SIZE)
    }

    /// How many iterations pass before the edge is taken.
    fn exit_count(&self, of: Loop, from: Block, to: Block) -> Option<Expr> {
        let function = self.body.function;
        let [latch] = self.body.loops[of].latches[..] else { return None };
        let condition = self.body.condition(from).filter(|_| self.body.dominates(from, latch))?;
        if self.body.ends_with(from, Opcode::Br) {
            return self.count_until(
                of,
                condition,
                function.successors(from).next() == Some(to),
                0,
            );
        }
        let (case, _) =
            function.cases(function.terminator(from)?).find(|&(_, target)| target == to)?;
        if function.successors(from).filter(|&target| !self.body.loops.holds(of, target)).count()
            != 1
        {
            return None;
        }
        self.count_to_zero(of, self.sub(self.at(condition, Some(of)), self.of(case)))
    }

    /// How many iterations pass before `condition` is `outcome`.
    fn count_until(&self, of: Loop, condition: Value, outcome: bool, depth: u32) -> Option<Expr> {
        if let Some(constant) = self.body.int(condition) {
            return ((constant != 0) == outcome).then(|| self.constant(1, 0));
        }
        let operation = self.body.function.operation(self.body.module, condition)?;
        let is = |value, truth| self.body.int(value).is_some_and(|int| (int != 0) == truth);
        let either = match (operation.opcode, operation.operands) {
            (Opcode::And, &[a, b]) if !outcome => Some([a, b]),
            (Opcode::Or, &[a, b]) if outcome => Some([a, b]),
            (Opcode::Select, &[a, b, no]) if !outcome && is(no, false) => Some([a, b]),
            (Opcode::Select, &[a, yes, b]) if outcome && is(yes, true) => Some([a, b]),
            _ => None,
        };
        if let Some(sides) = either.filter(|_| depth < MAX_CONDITION_DEPTH) {
            return self
                .earliest(&sides.map(|side| self.count_until(of, side, outcome, depth + 1)));
        }
        let (predicate, left, right) = self.body.comparison(condition)?;
        let [left, right] = [left, right].map(|side| self.address(self.at(side, Some(of))));
        self.count_while(of, if outcome { negated(predicate) } else { predicate }, left, right)
    }

    fn count_while(&self, of: Loop, predicate: Predicate, left: Expr, right: Expr) -> Option<Expr> {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ule, Ult};
        match predicate {
            Ne => return self.count_to_zero(of, self.sub(left, right)),
            Eq => return self.count_while_zero(of, self.sub(left, right)),
            _ => {}
        }
        let sign = Sign::signed_if(matches!(predicate, Slt | Sle | Sgt | Sge));
        let is_less = matches!(predicate, Slt | Sle | Ult | Ule);
        let (counter, bound, rises) = if self.is_invariant(left, of) {
            (right, left, !is_less)
        } else {
            (left, right, is_less)
        };
        let (start, step) = self.as_linear(counter, of).filter(|_| self.is_invariant(bound, of))?;
        let direction = if rises { 1 } else { -1 };
        let stride = self.scale(step, direction);
        let strides = self.range(stride, Sign::Signed);
        let is_inclusive = matches!(predicate, Sle | Sge | Ule | Uge);

        // The counter must not jump over the end of its type before it has passed the bound.
        let overshoot = strides.high - 1 + i128::from(is_inclusive);
        let Range { low, high } = self.range(bound, sign);
        let reach = if rises {
            Range { low, high: high + overshoot }
        } else {
            Range { low: low - overshoot, high }
        };
        let has_flag = self.never_wraps(counter, sign) && self.body.loops[of].exits.len() == 1;
        if strides.low < 1 || !has_flag && !Range::full(self[counter].bits, sign).contains(reach) {
            return None;
        }
        let bound = self.offset(bound, direction * i128::from(is_inclusive));
        let kind = match (sign, rises) {
            (Sign::Signed, true) => ExprKind::SMax,
            (Sign::Signed, false) => ExprKind::SMin,
            (Sign::Unsigned, true) => ExprKind::UMax,
            (Sign::Unsigned, false) => ExprKind::UMin,
        };
        let distance =
            self.scale(self.sub(self.min_or_max(kind, &[bound, start]), start), direction);
        Some(self.udiv(self.offset(self.add(&[distance, stride]), -1), stride))
    }

    fn count_while_zero(&self, of: Loop, expr: Expr) -> Option<Expr> {
        let (start, step) =
            self.as_linear(expr, of).map_or((expr, None), |(start, step)| (start, Some(step)));
        let count =
            if self.as_constant(start)? == 0 { self.as_constant(step?).map(|_| 1)? } else { 0 };
        Some(self.constant(self[expr].bits, count))
    }

    fn count_to_zero(&self, of: Loop, mut expr: Expr) -> Option<Expr> {
        while matches!(self[expr].kind, ExprKind::ZExt | ExprKind::SExt) {
            expr = self[expr].operands[0];
        }
        if self.as_constant(expr) == Some(0) {
            return Some(expr);
        }
        let (start, step) = self.as_linear(expr, of)?;
        let outside = self.body.loops[of].parent;
        let (start, step) =
            (self.at_scope(start, outside), self.as_constant(self.at_scope(step, outside))?);
        let bits = self[expr].bits;
        let distance = self.scale(start, -step.signum());
        let stride = step.checked_abs().filter(|&stride| stride != 0)?;
        let cannot_miss =
            self[expr].no_wrap.get().contains(NoWrap::SELF) && self.body.loops[of].exits.len() == 1;
        if stride == 1 || cannot_miss {
            return Some(self.udiv(distance, self.constant(bits, stride)));
        }
        // Solve stride * count = distance, modulo the width.
        let twos = stride.trailing_zeros();
        let odd = stride >> twos;
        let inverse = (0..7)
            .fold(odd, |guess, _| guess.wrapping_mul(2i128.wrapping_sub(odd.wrapping_mul(guess))));
        (self.trailing_zeros(distance) >= twos).then(|| {
            self.udiv(
                self.scale(distance, unsigned(inverse, bits - twos) as i128),
                self.constant(bits, 1 << twos),
            )
        })
    }
}

/// The integer comparison that holds exactly where `predicate` does not.
fn negated(predicate: Predicate) -> Predicate {
    use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let pairs = [(Eq, Ne), (Slt, Sge), (Sle, Sgt), (Ult, Uge), (Ule, Ugt)];
    let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    both_ways.find(|&(from, _)| from == predicate).map_or(predicate, |(_, to)| to)
}
