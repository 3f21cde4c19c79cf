//! Changes of width, pushed into the operands wherever no overflow forbids it.

use memssa_ir::Value;

use super::{Evolution, Expr, ExprKind, NoWrap, Operands, Range, Sign, unsigned};

impl Evolution<'_, '_> {
    /// The integer `expr` at another width.
    pub fn resize(&self, expr: Expr, bits: u32, sign: Sign) -> Expr {
        match bits.cmp(&self[expr].bits) {
            std::cmp::Ordering::Less => self.truncate(expr, bits),
            std::cmp::Ordering::Equal => expr,
            std::cmp::Ordering::Greater => self.extend(expr, bits, sign),
        }
    }

    /// The low `bits` of `expr`, extended back to its width.
    pub(super) fn low_bits(&self, expr: Expr, bits: u32, sign: Sign) -> Expr {
        self.resize(self.resize(expr, bits, sign), self[expr].bits, sign)
    }

    /// A pointer as an integer; an integer as it is.
    pub fn address(&self, expr: Expr) -> Expr {
        let node = &self[expr];
        match node.kind {
            _ if !node.is_pointer => expr,
            ExprKind::Opaque(Value::NULL) => self.constant(node.bits, 0),
            ExprKind::Opaque(_) => {
                self.intern(ExprKind::PtrToInt, node.bits, &[expr], NoWrap::empty())
            }
            kind => {
                let address = self.map_operands(expr, |operand| self.address(operand));
                if self[address].kind == kind {
                    self.add_flags(address, node.no_wrap.get());
                }
                address
            }
        }
    }

    fn truncate(&self, expr: Expr, bits: u32) -> Expr {
        let node = &self[expr];
        let truncated = || {
            node.operands.iter().map(|&operand| self.truncate(operand, bits)).collect::<Operands>()
        };
        match node.kind {
            ExprKind::Constant(value) => return self.constant(bits, value),
            ExprKind::Trunc | ExprKind::ZExt => {
                return self.resize(node.operands[0], bits, Sign::Unsigned);
            }
            ExprKind::SExt => return self.resize(node.operands[0], bits, Sign::Signed),
            ExprKind::Recurrence(of) => {
                let parts = truncated();
                return self.recurrence(of, parts[0], parts[1], NoWrap::empty());
            }
            ExprKind::Add | ExprKind::Mul => {
                let parts = truncated();
                let is_new_cast = |&(&old, &new): &(&Expr, &Expr)| {
                    self[new].kind == ExprKind::Trunc
                        && !matches!(
                            self[old].kind,
                            ExprKind::Trunc | ExprKind::ZExt | ExprKind::SExt
                        )
                };
                if node.operands.iter().zip(&parts).filter(is_new_cast).count() < 2 {
                    return if node.kind == ExprKind::Add {
                        self.add(&parts)
                    } else {
                        self.mul(&parts)
                    };
                }
            }
            _ => {}
        }
        if self.trailing_zeros(expr) >= bits {
            return self.constant(bits, 0);
        }
        self.intern(ExprKind::Trunc, bits, &[expr], NoWrap::empty())
    }

    fn extend(&self, expr: Expr, bits: u32, sign: Sign) -> Expr {
        if let Some(folded) = self.extend_operands(expr, bits, sign) {
            return folded;
        }
        match sign {
            Sign::Signed if self.is_non_negative(expr) => self.extend(expr, bits, Sign::Unsigned),
            Sign::Signed => self.intern(ExprKind::SExt, bits, &[expr], NoWrap::empty()),
            Sign::Unsigned => self.intern(ExprKind::ZExt, bits, &[expr], NoWrap::empty()),
        }
    }

    fn extend_operands(&self, expr: Expr, bits: u32, sign: Sign) -> Option<Expr> {
        let node = &self[expr];
        let extended = || {
            node.operands
                .iter()
                .map(|&operand| self.extend(operand, bits, sign))
                .collect::<Operands>()
        };
        // What did not wrap in the narrow type has room for a sign in the wide one.
        let no_wrap = sign.no_wrap() | NoWrap::SIGNED;
        Some(match (node.kind, sign) {
            (ExprKind::Constant(value), Sign::Signed) => self.constant(bits, value),
            (ExprKind::Constant(value), Sign::Unsigned) => {
                self.constant(bits, unsigned(value, node.bits) as i128)
            }
            (ExprKind::ZExt, _) => self.extend(node.operands[0], bits, Sign::Unsigned),
            (ExprKind::SExt, Sign::Signed) => self.extend(node.operands[0], bits, sign),
            (ExprKind::Trunc, _)
                if Range::full(node.bits, sign).contains(self.range(node.operands[0], sign)) =>
            {
                self.resize(node.operands[0], bits, sign)
            }
            (ExprKind::SMax | ExprKind::SMin, Sign::Signed)
            | (ExprKind::UMax | ExprKind::UMin, Sign::Unsigned) => {
                self.min_or_max(node.kind, &extended())
            }
            (ExprKind::UDiv, Sign::Unsigned) => {
                let parts = extended();
                self.udiv(parts[0], parts[1])
            }
            (ExprKind::Add, _) if self.proves_no_wrap(expr, sign) => {
                self.add_with_flags(&extended(), no_wrap)
            }
            (ExprKind::Mul, Sign::Unsigned) if self.proves_no_wrap(expr, sign) => {
                self.mul_with_flags(&extended(), no_wrap)
            }
            (ExprKind::Recurrence(of), _) => {
                let (start, step) = self.as_linear(expr, of)?;
                let (step_sign, no_wrap) = if self.proves_no_wrap(expr, sign) {
                    (sign, no_wrap)
                } else {
                    // It may count down towards zero.
                    self.swept_range(expr, sign)?;
                    (Sign::Signed, NoWrap::SIGNED)
                };
                self.recurrence(
                    of,
                    self.extend(start, bits, sign),
                    self.extend(step, bits, step_sign),
                    no_wrap,
                )
            }
            _ => return None,
        })
    }

    /// How many low bits of `expr` are known to be zero.
    pub(super) fn trailing_zeros(&self, expr: Expr) -> u32 {
        let node = &self[expr];
        let parts = node.operands.iter().map(|&operand| self.trailing_zeros(operand));
        let zeros = match node.kind {
            ExprKind::Constant(value) => value.trailing_zeros(),
            ExprKind::UDiv => 0,
            ExprKind::Mul => parts.sum(),
            _ => parts.min().unwrap_or(0),
        };
        zeros.min(node.bits)
    }
}
