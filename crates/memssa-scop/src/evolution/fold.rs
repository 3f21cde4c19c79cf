//! Arithmetic on expressions, in canonical form.
//!
//! Sums and products are flat and sorted, constants are distributed over sums, and whatever does
//! not change in a loop moves into that loop's recurrence.

use smallvec::{SmallVec, smallvec};

use super::{Evolution, Expr, ExprKind, NoWrap, Operands, Sign, unsigned, wrap};
use crate::loops::Loop;

/// Multiplying out recurrences takes time exponential in their degree.
const MAX_MULTIPLIED_SIZE: u32 = 24;

impl Evolution<'_, '_> {
    pub fn add(&self, operands: &[Expr]) -> Expr {
        self.add_with_flags(operands, NoWrap::empty())
    }

    pub fn mul(&self, operands: &[Expr]) -> Expr {
        self.mul_with_flags(operands, NoWrap::empty())
    }

    pub fn offset(&self, expr: Expr, by: i128) -> Expr {
        self.add(&[self.constant(self[expr].bits, by), expr])
    }

    pub fn scale(&self, expr: Expr, by: i128) -> Expr {
        if by == 1 { expr } else { self.mul(&[self.constant(self[expr].bits, by), expr]) }
    }

    /// The difference of two integers.
    pub fn sub(&self, left: Expr, right: Expr) -> Expr {
        self.add(&[left, self.scale(right, -1)])
    }

    /// The operands of `expr` if it is of that kind, or else `expr` alone.
    pub fn parts_of<'e>(&'e self, kind: ExprKind, expr: &'e Expr) -> &'e [Expr] {
        if self[*expr].kind == kind { &self[*expr].operands } else { std::slice::from_ref(expr) }
    }

    /// Splits a product into its constant factor and the rest.
    pub fn split_factor(&self, expr: Expr) -> (i128, Expr) {
        let node = &self[expr];
        if node.kind == ExprKind::Mul
            && let Some(factor) = self.as_constant(node.operands[0])
        {
            return (factor, self.flat(ExprKind::Mul, node.operands[1..].into(), NoWrap::empty()));
        }
        (1, expr)
    }

    fn flat(&self, kind: ExprKind, mut operands: Operands, no_wrap: NoWrap) -> Expr {
        if let [only] = operands[..] {
            return only;
        }
        operands.sort_unstable_by_key(|&operand| (self.as_constant(operand).is_none(), operand));
        self.intern(kind, self[operands[0]].bits, &operands, no_wrap)
    }

    /// What still holds once operands of the same kind are flattened.
    fn flattened_flags(&self, kind: ExprKind, operands: &[Expr], no_wrap: NoWrap) -> NoWrap {
        let nested = operands.iter().filter(|&&operand| self[operand].kind == kind);
        nested.fold(no_wrap, |no_wrap, &operand| no_wrap & self[operand].no_wrap.get())
    }

    pub(super) fn add_with_flags(&self, operands: &[Expr], no_wrap: NoWrap) -> Expr {
        let bits = self[operands[0]].bits;
        let mut no_wrap = self.flattened_flags(ExprKind::Add, operands, no_wrap);
        let mut constant = 0i128;
        let mut terms = SmallVec::<[(Expr, i128); 8]>::new();
        for &term in operands.iter().flat_map(|operand| self.parts_of(ExprKind::Add, operand)) {
            if let Some(value) = self.as_constant(term) {
                constant = constant.wrapping_add(value);
                continue;
            }
            let (factor, rest) = self.split_factor(term);
            match terms.iter_mut().find(|(known, _)| *known == rest) {
                Some((_, sum)) => (*sum, no_wrap) = (sum.wrapping_add(factor), NoWrap::empty()),
                None => terms.push((rest, factor)),
            }
        }
        terms.retain(|(_, factor)| wrap(*factor, bits) != 0);
        let mut terms: Operands =
            terms.iter().map(|&(rest, factor)| self.scale(rest, factor)).collect();
        if wrap(constant, bits) != 0 || terms.is_empty() {
            terms.push(self.constant(bits, constant));
        }
        self.add_into_recurrence(&terms, no_wrap)
            .unwrap_or_else(|| self.flat(ExprKind::Add, terms, no_wrap))
    }

    /// The latest loop that has a recurrence among `operands`.
    fn last_loop(&self, operands: &[Expr]) -> Option<Loop> {
        let loops = operands.iter().filter_map(|&operand| Some(self.as_recurrence(operand)?.0));
        loops.max_by_key(|&of| self.body.tree_order(self.body.loops[of].header))
    }

    fn add_into_recurrence(&self, terms: &[Expr], mut no_wrap: NoWrap) -> Option<Expr> {
        let of = self.last_loop(terms)?;
        let (mut starts, mut steps, mut rest) = (Operands::new(), Operands::new(), Operands::new());
        no_wrap |= NoWrap::SELF;
        for &term in terms {
            match self.as_recurrence(term) {
                Some((found, start, step)) if found == of => {
                    starts.push(start);
                    steps.push(step);
                    no_wrap &= self[term].no_wrap.get();
                }
                _ if self.is_invariant(term, of) => starts.push(term),
                _ => rest.push(term),
            }
        }
        if starts.len() == 1 {
            return None;
        }
        if steps.len() > 1 || !rest.is_empty() {
            no_wrap = NoWrap::empty();
        }
        // The start is computed even where the loop is not entered, unless an outer loop leads into it.
        let holds_at_start = self.body.loops[of].parent.is_some_and(|outer| {
            self.body.idom(self.body.loops[of].header) == Some(self.body.loops[outer].header)
                && self.body.function.successors(self.body.loops[outer].header).len() == 1
        });
        let start = self.add_with_flags(
            &starts,
            if holds_at_start { no_wrap - NoWrap::SELF } else { NoWrap::empty() },
        );
        rest.push(self.recurrence(of, start, self.add(&steps), no_wrap));
        Some(self.add(&rest))
    }

    pub(super) fn mul_with_flags(&self, operands: &[Expr], no_wrap: NoWrap) -> Expr {
        let bits = self[operands[0]].bits;
        let no_wrap = self.flattened_flags(ExprKind::Mul, operands, no_wrap);
        let mut constant = 1i128;
        let mut factors = Operands::new();
        for &factor in operands.iter().flat_map(|operand| self.parts_of(ExprKind::Mul, operand)) {
            match self.as_constant(factor) {
                Some(value) => constant = wrap(constant.wrapping_mul(value), bits),
                None => factors.push(factor),
            }
        }
        if constant == 0 || factors.is_empty() {
            return self.constant(bits, constant);
        }
        if unsigned(constant, bits) != 1 {
            if let [sum] = factors[..]
                && self[sum].kind == ExprKind::Add
            {
                return self.map_operands(sum, |term| self.scale(term, constant));
            }
            factors.push(self.constant(bits, constant));
        }
        self.mul_into_recurrence(&factors, no_wrap)
            .unwrap_or_else(|| self.flat(ExprKind::Mul, factors, no_wrap))
    }

    fn mul_into_recurrence(&self, factors: &[Expr], no_wrap: NoWrap) -> Option<Expr> {
        let of = self.last_loop(factors)?;
        let is_own = |factor: &Expr| self[*factor].kind == ExprKind::Recurrence(of);
        let first = factors.iter().position(is_own)?;
        let recurrence = factors[first];
        let (_, start, step) = self.as_recurrence(recurrence)?;
        let others = factors[..first].iter().chain(&factors[first + 1..]).copied();
        let (fixed, mut rest): (Operands, Operands) =
            others.partition(|&other| self.is_invariant(other, of));
        let product = if fixed.is_empty() {
            let other = rest.remove(rest.iter().position(is_own)?);
            if self[recurrence].size + self[other].size > MAX_MULTIPLIED_SIZE {
                return None;
            }
            let (_, other_start, other_step) = self.as_recurrence(other)?;
            let growth = [[recurrence, other_step], [step, other], [step, other_step]]
                .map(|pair| self.mul(&pair));
            self.recurrence(of, self.mul(&[start, other_start]), self.add(&growth), NoWrap::empty())
        } else {
            let scale = self.mul(&fixed);
            let no_wrap = if rest.is_empty() {
                no_wrap & self[recurrence].no_wrap.get()
            } else {
                NoWrap::empty()
            };
            self.recurrence(of, self.mul(&[scale, start]), self.mul(&[scale, step]), no_wrap)
        };
        rest.push(product);
        Some(self.mul(&rest))
    }

    pub fn recurrence(&self, of: Loop, start: Expr, step: Expr, mut no_wrap: NoWrap) -> Expr {
        if self.as_constant(step) == Some(0) {
            return start;
        }
        if no_wrap.contains(NoWrap::SIGNED)
            && self.is_non_negative(start)
            && self.is_non_negative(step)
        {
            no_wrap |= NoWrap::UNSIGNED;
        }
        no_wrap.set(NoWrap::SELF, !no_wrap.is_empty());
        self.intern(ExprKind::Recurrence(of), self[start].bits, &[start, step], no_wrap)
    }

    pub fn udiv(&self, dividend: Expr, divisor: Expr) -> Expr {
        let bits = self[dividend].bits;
        let folded = match self.as_constant(divisor).map(|value| unsigned(value, bits)) {
            _ if self.as_constant(dividend) == Some(0) => Some(dividend),
            Some(1) => Some(dividend),
            Some(0) | None => None,
            Some(by) => self.udiv_by_constant(dividend, by),
        };
        folded.unwrap_or_else(|| {
            self.intern(ExprKind::UDiv, bits, &[dividend, divisor], NoWrap::empty())
        })
    }

    fn udiv_by_constant(&self, dividend: Expr, by: u128) -> Option<Expr> {
        let node = &self[dividend];
        let constant = |value: u128| self.constant(node.bits, value as i128);
        let value_of = |expr| Some(unsigned(self.as_constant(expr)?, node.bits));
        match node.kind {
            ExprKind::Constant(value) => Some(constant(unsigned(value, node.bits) / by)),
            ExprKind::UDiv => {
                let both = value_of(node.operands[1])?.checked_mul(by)?;
                let fits = both == unsigned(both as i128, node.bits);
                Some(if fits { self.udiv(node.operands[0], constant(both)) } else { constant(0) })
            }
            ExprKind::Mul => {
                let factor = value_of(node.operands[0]).filter(|factor| factor % by == 0)?;
                self.proves_no_wrap(dividend, Sign::Unsigned)
                    .then(|| self.scale(self.split_factor(dividend).1, (factor / by) as i128))
            }
            ExprKind::Recurrence(of) => {
                let step = value_of(node.operands[1]).filter(|step| step % by == 0)?;
                self.proves_no_wrap(dividend, Sign::Unsigned).then(|| {
                    let start = self.udiv(node.operands[0], constant(by));
                    self.recurrence(of, start, constant(step / by), NoWrap::SELF)
                })
            }
            _ => None,
        }
    }

    pub(super) fn urem(&self, dividend: Expr, divisor: Expr) -> Expr {
        let bits = self[dividend].bits;
        match self.as_constant(divisor).map(|value| unsigned(value, bits)) {
            Some(1) => self.constant(bits, 0),
            Some(by) if by.is_power_of_two() => self.low_bits(dividend, by.ilog2(), Sign::Unsigned),
            _ => self.sub(dividend, self.mul(&[self.udiv(dividend, divisor), divisor])),
        }
    }

    /// The minimum or maximum that `kind` names.
    pub fn min_or_max(&self, kind: ExprKind, operands: &[Expr]) -> Expr {
        let sign = Sign::signed_if(matches!(kind, ExprKind::SMax | ExprKind::SMin));
        let beats = |one: Expr, other: Expr| match kind {
            ExprKind::SMax | ExprKind::UMax => self.is_at_most(other, one, sign),
            _ => self.is_at_most(one, other, sign),
        };
        let mut kept: Operands = smallvec![];
        for &operand in operands.iter().flat_map(|operand| self.parts_of(kind, operand)) {
            if !kept.iter().any(|&known| beats(known, operand)) {
                kept.retain(|&mut known| !beats(operand, known));
                kept.push(operand);
            }
        }
        self.flat(kind, kept, NoWrap::empty())
    }
}
