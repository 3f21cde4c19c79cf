//! Recovers the subscripts of `A[i][j]` from a byte offset such as `8 * (i * m + j)`.
//!
//! The strides of the loops suggest the sizes of the dimensions: each stride, divided by the next
//! smaller one, is one size. Dividing an offset by the sizes in turn leaves the subscripts.

use std::cmp::Reverse;

use memssa_ir::Opcode;

use super::Area;
use crate::evolution::{Evolution, Expr, ExprKind, NoWrap};

impl Area<'_, '_> {
    /// The sizes of all dimensions but the outermost, if the `offsets` into one array agree on any.
    pub(super) fn dimension_sizes(&self, offsets: &[Expr]) -> Option<Vec<Expr>> {
        let evolution = self.evolution;
        let mut terms = Vec::new();
        for &offset in offsets {
            self.collect_terms(offset, &mut terms);
        }
        terms.iter().find(|&&term| {
            evolution.any_part(term, &mut |part| evolution.as_opaque(part).is_some())
        })?;

        let mut sizes = Vec::new();
        loop {
            terms.retain(|&term| evolution.as_constant(term).is_none());
            terms.iter_mut().for_each(|term| *term = evolution.split_factor(*term).1);
            terms.sort_by_key(|term| Reverse(evolution.parts_of(ExprKind::Mul, term).len()));
            let Some(&smallest) = terms.last() else {
                return Some(sizes).filter(|sizes| !sizes.is_empty());
            };
            for term in &mut terms {
                *term = evolution.divide_exactly(*term, smallest)?;
            }
            sizes.insert(0, smallest);
        }
    }

    fn collect_terms(&self, offset: Expr, terms: &mut Vec<Expr>) {
        let evolution = self.evolution;
        let before = terms.len();
        evolution.without_clamps(offset, terms);
        let clamped = terms.len() - before;
        if clamped > 0 {
            return terms.rotate_right(clamped);
        }
        if evolution[offset].kind == ExprKind::Add {
            for &term in &evolution[offset].operands {
                let is_fixed = |&factor: &Expr| match evolution[factor].kind {
                    ExprKind::Opaque(value) => self.inst(value).is_none(),
                    kind => matches!(kind, ExprKind::Constant(_)),
                };
                match evolution[term].kind {
                    ExprKind::Recurrence(_) => evolution.collect_strides(term, terms),
                    ExprKind::Mul => terms.extend(evolution.product_of(term, is_fixed)),
                    _ => {}
                }
            }
        }
        if terms.is_empty() {
            evolution.collect_strides(offset, terms);
        }
    }
}

impl Evolution<'_, '_> {
    /// The subscripts of the element at `offset`, outermost first.
    pub(super) fn subscripts(
        &self,
        offset: Expr,
        sizes: &[Expr],
        element_size: u64,
    ) -> Option<Vec<Expr>> {
        let offset = self.without_clamps(offset, &mut Vec::new());
        let mut rest =
            self.divide_exactly(offset, self.constant(self[offset].bits, element_size.into()))?;
        let mut subscripts = Vec::new();
        for &size in sizes.iter().rev() {
            let (quotient, remainder) = self.divide(rest, size);
            subscripts.insert(0, remainder);
            rest = quotient;
        }
        subscripts.insert(0, rest);
        Some(subscripts)
    }

    /// Replaces each `max(0, size)`, which Fortran and Julia put around sizes, by `size`.
    fn without_clamps(&self, expr: Expr, sizes: &mut Vec<Expr>) -> Expr {
        match (self[expr].kind, &self[expr].operands[..]) {
            (ExprKind::SMax, &[zero, size]) if self.as_constant(zero) == Some(0) => {
                let size = self.without_clamps(size, sizes);
                sizes.push(size);
                size
            }
            (ExprKind::SMax, _) => expr,
            _ => self.map_operands(expr, |operand| self.without_clamps(operand, sizes)),
        }
    }

    fn product_of(&self, product: Expr, keeps: impl FnMut(&Expr) -> bool) -> Option<Expr> {
        let kept: Vec<_> = self[product].operands.iter().copied().filter(keeps).collect();
        (!kept.is_empty()).then(|| self.mul(&kept))
    }

    fn collect_strides(&self, offset: Expr, terms: &mut Vec<Expr>) {
        self.for_each_part(offset, |part| {
            if let Some((_, _, step)) = self.as_recurrence(part) {
                self.collect_factors(step, terms);
            }
        });
        // A product whose counter is under a cast, or comes from a call such as a thread's number.
        let is_call = |factor| {
            self.as_inst(factor)
                .is_some_and(|inst| self.body.function[inst].opcode() == Opcode::Call)
        };
        self.for_each_part(offset, |part| {
            let node = &self[part];
            if node.kind == ExprKind::Mul
                && (node.has_recurrence || node.operands.iter().any(|&factor| is_call(factor)))
            {
                terms.extend(self.product_of(part, |&factor| {
                    self.as_opaque(factor).is_some() && !is_call(factor)
                }));
            }
        });
    }

    fn collect_factors(&self, step: Expr, terms: &mut Vec<Expr>) {
        if matches!(self[step].kind, ExprKind::Opaque(_) | ExprKind::Mul | ExprKind::SExt) {
            terms.push(step);
        } else {
            self[step].operands.iter().for_each(|&operand| self.collect_factors(operand, terms));
        }
    }

    pub fn divide_exactly(&self, dividend: Expr, divisor: Expr) -> Option<Expr> {
        let (quotient, remainder) = self.divide(dividend, divisor);
        (self.as_constant(remainder) == Some(0)).then_some(quotient)
    }

    /// Divides as polynomials: the terms that have `divisor` as a factor, and the others.
    fn divide(&self, dividend: Expr, divisor: Expr) -> (Expr, Expr) {
        let node = &self[dividend];
        let constant = |value| self.constant(node.bits, value);
        let exact = |quotient| (quotient, constant(0));
        let parts = || -> (Vec<_>, Vec<_>) {
            node.operands.iter().map(|&part| self.divide(part, divisor)).unzip()
        };
        let divided = match (node.kind, self[divisor].kind) {
            _ if node.bits != self[divisor].bits => None,
            _ if dividend == divisor => Some(exact(constant(1))),
            (_, ExprKind::Constant(1)) => Some(exact(dividend)),
            (_, ExprKind::Mul) => self[divisor]
                .operands
                .iter()
                .try_fold(dividend, |rest, &factor| self.divide_exactly(rest, factor))
                .map(exact),
            (ExprKind::Constant(a), ExprKind::Constant(b)) => {
                a.checked_div(b).map(|q| (constant(q), constant(a % b)))
            }
            (ExprKind::Add, _) => {
                Some(parts()).map(|(quotients, rests)| (self.add(&quotients), self.add(&rests)))
            }
            (ExprKind::Recurrence(of), _) if self[node.operands[1]].kind != node.kind => {
                let rebuild = |parts: Vec<_>| {
                    self.recurrence(of, parts[0], parts[1], node.no_wrap.get() & NoWrap::SIGNED)
                };
                Some(parts()).map(|(quotients, rests)| (rebuild(quotients), rebuild(rests)))
            }
            (ExprKind::Mul, _) => (0..node.operands.len()).find_map(|at| {
                let mut factors = node.operands.clone();
                factors[at] = self.divide_exactly(factors[at], divisor)?;
                Some(exact(self.mul(&factors)))
            }),
            _ => None,
        };
        divided.unwrap_or((constant(0), dividend))
    }
}
