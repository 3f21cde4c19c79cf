//! The interval in which an expression lies.

use memssa_ir::{MetadataKind, Opcode, Value};

use super::{Evolution, Expr, ExprKind, NoWrap, unsigned};

/// How the bits of an integer are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn signed_if(signed: bool) -> Self {
        if signed { Self::Signed } else { Self::Unsigned }
    }

    pub(super) fn no_wrap(self) -> NoWrap {
        if self == Self::Signed { NoWrap::SIGNED } else { NoWrap::UNSIGNED }
    }
}

/// An interval with both ends included. Arithmetic saturates, far beyond any 64-bit value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: i128,
    pub high: i128,
}

/// Wider integers are given the range of this many bits, and nothing is concluded from it.
const WIDEST: u32 = 126;

impl Range {
    pub fn full(bits: u32, sign: Sign) -> Self {
        let count = 1i128 << bits.min(WIDEST);
        let low = if sign == Sign::Signed { -count / 2 } else { 0 };
        Self { low, high: low + count - 1 }
    }

    fn point(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    fn meet(self, other: Self) -> Self {
        let both = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { other }
    }

    fn plus(self, other: Self) -> Self {
        Self { low: self.low.saturating_add(other.low), high: self.high.saturating_add(other.high) }
    }

    fn times(self, other: Self) -> Self {
        let [a, b] = [self.low, self.high].map(|end| end.saturating_mul(other.low));
        let [c, d] = [self.low, self.high].map(|end| end.saturating_mul(other.high));
        Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) }
    }
}

impl Evolution<'_, '_> {
    pub fn is_non_negative(&self, expr: Expr) -> bool {
        self.range(expr, Sign::Signed).low >= 0
    }

    pub(super) fn is_at_most(&self, left: Expr, right: Expr, sign: Sign) -> bool {
        left == right
            || self[left].bits <= WIDEST
                && self.range(left, sign).high <= self.range(right, sign).low
    }

    pub fn range(&self, expr: Expr, sign: Sign) -> Range {
        let node = &self[expr];
        if let Some(known) = node.ranges[sign as usize].get() {
            return known;
        }
        let full = Range::full(node.bits, sign);
        let range =
            self.narrowed_range(expr, sign).filter(|&range| full.contains(range)).unwrap_or(full);
        // While a phi is being resolved there are no trip counts, so a later answer may be better.
        if !node.has_recurrence || !self.values.borrow().is_resolving() {
            node.ranges[sign as usize].set(Some(range));
        }
        range
    }

    fn narrowed_range(&self, expr: Expr, sign: Sign) -> Option<Range> {
        let node = &self[expr];
        let full = Range::full(node.bits, sign);
        let ranges = |sign| node.operands.iter().map(move |&operand| self.range(operand, sign));
        let ends = |sign, pick: fn(i128, i128) -> i128| {
            ranges(sign)
                .reduce(|a, b| Range { low: pick(a.low, b.low), high: pick(a.high, b.high) })
        };
        match node.kind {
            ExprKind::Constant(value) if sign == Sign::Signed => Some(Range::point(value)),
            ExprKind::Constant(value) => {
                unsigned(value, node.bits).try_into().ok().map(Range::point)
            }
            ExprKind::Opaque(value) => self.opaque_range(value, node.bits),
            ExprKind::Add | ExprKind::Mul => {
                let exact = self.unwrapped_range(expr, sign)?;
                if self.never_wraps(expr, sign) {
                    Some(exact.meet(full))
                } else if sign == Sign::Unsigned && !full.contains(exact) {
                    Some(self.range(expr, Sign::Signed))
                } else {
                    Some(exact)
                }
            }
            ExprKind::UDiv => ranges(Sign::Unsigned)
                .reduce(|a, b| Range { low: a.low / b.high.max(1), high: a.high / b.low.max(1) }),
            ExprKind::SMax => ends(Sign::Signed, i128::max),
            ExprKind::SMin => ends(Sign::Signed, i128::min),
            ExprKind::UMax => ends(Sign::Unsigned, i128::max),
            ExprKind::UMin => ends(Sign::Unsigned, i128::min),
            ExprKind::ZExt => ranges(Sign::Unsigned).next(),
            ExprKind::SExt => ranges(Sign::Signed).next(),
            ExprKind::Trunc | ExprKind::PtrToInt => ranges(sign).next(),
            ExprKind::Recurrence(_) => self.swept_range(expr, sign).or_else(|| {
                let (start, step) =
                    (self.range(node.operands[0], sign), self.range(node.operands[1], sign));
                match self.never_wraps(expr, sign) {
                    true if step.low >= 0 => Some(Range { low: start.low, ..full }),
                    true if step.high <= 0 => Some(Range { high: start.high, ..full }),
                    _ => None,
                }
            }),
        }
    }

    /// The range of a sum or product in unbounded integers.
    fn unwrapped_range(&self, expr: Expr, sign: Sign) -> Option<Range> {
        let combine = if self[expr].kind == ExprKind::Add { Range::plus } else { Range::times };
        self[expr].operands.iter().map(|&operand| self.range(operand, sign)).reduce(combine)
    }

    /// The values of a recurrence over the most iterations that its loop can run, if none wraps.
    pub(super) fn swept_range(&self, expr: Expr, sign: Sign) -> Option<Range> {
        let (of, ..) = self.as_recurrence(expr)?;
        let (start, step) = self.as_linear(expr, of)?;
        let iterations = Range { low: 0, high: self.backedge_count(of).most? };
        let swept = self.range(start, sign).plus(self.range(step, Sign::Signed).times(iterations));
        Range::full(self[expr].bits, sign).contains(swept).then_some(swept)
    }

    /// Whether a sum, product or recurrence has a no-wrap flag, or a range too small to wrap.
    pub fn proves_no_wrap(&self, expr: Expr, sign: Sign) -> bool {
        let node = &self[expr];
        let rises = || sign == Sign::Signed || self.is_non_negative(node.operands[1]);
        self.never_wraps(expr, sign)
            || match node.kind {
                ExprKind::Recurrence(_) => rises() && self.swept_range(expr, sign).is_some(),
                _ => self
                    .unwrapped_range(expr, sign)
                    .is_some_and(|range| Range::full(node.bits, sign).contains(range)),
            }
    }

    /// What the instruction behind an opaque value says of it, without looking further.
    fn opaque_range(&self, value: Value, bits: u32) -> Option<Range> {
        let (module, function) = (self.body.module, self.body.function);
        let inst = value.as_inst()?;
        let operands = function.operands(inst);
        let constant = |value| module.as_int(value).map(i128::from);
        let hull = |a: Option<Range>, b: Option<Range>| {
            Some(Range { low: a?.low.min(b?.low), high: a?.high.max(b?.high) })
        };
        match function[inst].opcode() {
            Opcode::And => {
                Some(Range { low: 0, high: constant(operands[1]).filter(|&mask| mask >= 0)? })
            }
            Opcode::AShr => {
                let kept = i128::from(bits) - constant(operands[1]).filter(|&shift| shift >= 0)?;
                Some(Range::full(u32::try_from(kept).ok().filter(|&kept| kept > 0)?, Sign::Signed))
            }
            Opcode::Select => {
                operands[1..].iter().map(|&arm| constant(arm).map(Range::point)).reduce(hull)?
            }
            Opcode::Phi => function
                .incoming(inst)
                .map(|(arm, _)| constant(arm).map(Range::point))
                .reduce(hull)?,
            _ => {
                let node = module.node(function.attachment(inst, MetadataKind::Range)?)?;
                let [low, end] = node.operands[..] else { return None };
                let (low, end) = (i128::from(low.as_int(module)?), i128::from(end.as_int(module)?));
                (low < end).then_some(Range { low, high: end - 1 })
            }
        }
    }
}
