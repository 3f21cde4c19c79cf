//! The expression of each value.

use hashbrown::HashMap;
use memssa::{Host, Pointer};
use memssa_ir::{Constant, Flags, Inst, Opcode, Operation, Value};

use super::{Evolution, Expr, ExprKind, MAX_SIZE, NoWrap, Operands, Sign, unsigned};

/// The answer, or the value whose expression must be made first. Asking again after each such
/// value takes the place of recursion along chains of operands.
pub(super) type Needs<T> = Result<T, Value>;

#[derive(Default)]
pub(super) struct Values {
    known: HashMap<Value, Expr>,
    /// The phis that stand for themselves while their operands are worked out, innermost last,
    /// each with the length that `recent` had then.
    resolving: Vec<(Inst, usize)>,
    /// The values whose expressions may mention such a phi.
    recent: Vec<Value>,
}

impl Values {
    pub fn is_resolving(&self) -> bool {
        !self.resolving.is_empty()
    }
}

impl Evolution<'_, '_> {
    /// The expression of an integer or pointer.
    pub fn of(&self, value: Value) -> Expr {
        if let Ok(expr) = self.known(value) {
            return expr;
        }
        let mut stack = smallvec::SmallVec::<[Value; 16]>::from_elem(value, 1);
        while let Some(&top) = stack.last() {
            match self.create(top) {
                Ok(expr) => {
                    self.record(top, expr.filter(|&expr| self[expr].size <= MAX_SIZE));
                    stack.pop();
                }
                Err(needed) => stack.push(needed),
            }
        }
        self.values.borrow().known[&value]
    }

    pub(super) fn known(&self, value: Value) -> Needs<Expr> {
        self.values.borrow().known.get(&value).copied().ok_or(value)
    }

    /// Lets `phi` stand for itself until its expression is recorded.
    pub(super) fn start_resolving(&self, phi: Inst) -> Expr {
        let placeholder = self.opaque(phi.into());
        let values = &mut *self.values.borrow_mut();
        if values.resolving.last().is_none_or(|&(last, _)| last != phi) {
            values.resolving.push((phi, values.recent.len()));
            values.known.insert(phi.into(), placeholder);
        }
        placeholder
    }

    fn record(&self, value: Value, expr: Option<Expr>) {
        let values = &mut *self.values.borrow_mut();
        let resolved = values.resolving.pop_if(|(phi, _)| value == (*phi).into());
        if let (Some((phi, since)), Some(_)) = (resolved, expr)
            && self.body.loops.headed_by(self.body.block_of(phi)).is_some()
        {
            for later in values.recent.split_off(since) {
                let mut is_phi = |part| self.as_opaque(part) == Some(value);
                if values.known.get(&later).is_some_and(|&stale| self.any_part(stale, &mut is_phi))
                {
                    values.known.remove(&later);
                } else {
                    values.recent.push(later);
                }
            }
        }
        values.known.insert(value, expr.unwrap_or_else(|| self.opaque(value)));
        if values.is_resolving() {
            values.recent.push(value);
        } else {
            values.recent.clear();
        }
    }

    /// `None` leaves the value opaque.
    fn create(&self, value: Value) -> Needs<Option<Expr>> {
        let (module, function) = (self.body.module, self.body.function);
        let Some(bits) = self.width(self.body.type_of(value)) else { return Ok(None) };
        let Some(operation) = function.operation(module, value) else {
            let Some(Constant::Int(int)) = module.constant(value) else { return Ok(None) };
            return Ok(Some(self.constant(bits, int)));
        };
        let inst = value.as_inst();
        if inst.is_some_and(|inst| !self.body.is_reachable(self.body.block_of(inst))) {
            return Ok(None);
        }
        let operands = operation.operands;
        let first = || self.known(operands[0]);
        Ok(match (operation.opcode, inst) {
            (opcode, _) if opcode.is_binary() => self.binary(&operation, inst, bits)?,
            (Opcode::Trunc | Opcode::ZExt, _) => Some(self.resize(first()?, bits, Sign::Unsigned)),
            (Opcode::SExt, _) => Some(self.sign_extension(operands[0], bits)?),
            (Opcode::BitCast, _) if self.is_evolvable(operands[0]) => Some(first()?),
            (Opcode::PtrToInt, _) => {
                Some(self.resize(self.address(first()?), bits, Sign::Unsigned))
            }
            (Opcode::GetElementPtr, _) => self.element_pointer(value, &operation, bits)?,
            (Opcode::Select, _) => self.select(operands[0], operands[1], operands[2])?,
            (Opcode::Phi, Some(phi)) => self.phi(phi)?,
            (Opcode::Call | Opcode::Invoke, Some(call)) => self.call(call)?,
            (Opcode::ExtractValue, _) if module.as_int(operands[1]) == Some(0) => {
                self.checked_arithmetic(operands[0])?
            }
            _ => None,
        })
    }

    fn binary(
        &self,
        operation: &Operation<'_>,
        inst: Option<Inst>,
        bits: u32,
    ) -> Needs<Option<Expr>> {
        let [left, right] = [operation.operands[0], operation.operands[1]];
        let constant = self.body.int(right).map(|value| unsigned(value, bits));
        let shift =
            constant.filter(|&shift| shift < bits.min(127).into()).map(|shift| shift as u32);
        let both = || Ok::<_, Value>([self.known(left)?, self.known(right)?]);
        let flags_for = |operands: &[Expr]| self.no_wrap_flags(inst, operation.flags, operands);
        Ok(Some(match (operation.opcode, shift) {
            (Opcode::Add, _) => self.add_with_flags(&both()?, flags_for(&both()?)),
            (Opcode::Or, _) if operation.flags.contains(Flags::DISJOINT) => {
                self.add_with_flags(&both()?, NoWrap::SIGNED | NoWrap::UNSIGNED)
            }
            (Opcode::Sub, _) => {
                let [left, right] = both()?;
                let negates_safely = self.range(right, Sign::Signed).low
                    > super::Range::full(bits, Sign::Signed).low;
                let no_wrap = if negates_safely {
                    flags_for(&[left, right]) & NoWrap::SIGNED
                } else {
                    NoWrap::empty()
                };
                let negated = self.mul_with_flags(&[self.constant(bits, -1), right], no_wrap);
                self.add_with_flags(&[left, negated], no_wrap)
            }
            (Opcode::Mul, _) => self.mul_with_flags(&both()?, flags_for(&both()?)),
            (Opcode::Shl, Some(shift)) => {
                let factors = [self.known(left)?, self.constant(bits, 1 << shift)];
                self.mul_with_flags(&factors, flags_for(&factors))
            }
            (Opcode::LShr, Some(shift)) => {
                self.udiv(self.known(left)?, self.constant(bits, 1 << shift))
            }
            (Opcode::AShr, Some(0)) => self.known(left)?,
            (Opcode::AShr, Some(shift)) => return self.shifted_back(left, shift, bits),
            (opcode @ (Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem), _) => {
                let [left, right] = both()?;
                let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
                if is_signed && !(self.is_non_negative(left) && self.is_non_negative(right)) {
                    return Ok(None);
                }
                if matches!(opcode, Opcode::UDiv | Opcode::SDiv) {
                    self.udiv(left, right)
                } else {
                    self.urem(left, right)
                }
            }
            (Opcode::And, _) if bits == 1 => self.min_or_max(ExprKind::UMin, &both()?),
            (Opcode::Or, _) if bits == 1 => self.min_or_max(ExprKind::UMax, &both()?),
            (Opcode::And, _) => match constant {
                Some(mask) => return Ok(self.masked(self.known(left)?, mask)),
                None => return Ok(None),
            },
            (Opcode::Xor, _) if constant == Some(unsigned(-1, bits)) => {
                self.offset(self.scale(self.known(left)?, -1), -1)
            }
            (Opcode::Xor, _) if constant == Some(1 << (bits.min(128) - 1)) => self.add(&both()?),
            _ => return Ok(None),
        }))
    }

    /// A mask of adjacent bits divides, truncates and multiplies back.
    fn masked(&self, expr: Expr, mask: u128) -> Option<Expr> {
        let bits = self[expr].bits;
        if mask == 0 {
            return Some(self.constant(bits, 0));
        }
        let (low, end) = (mask.trailing_zeros(), mask.ilog2() + 1);
        if mask.count_ones() != end - low {
            return None;
        }
        let unit = self.constant(bits, 1 << low);
        let field = self.low_bits(self.udiv(expr, unit), end - low, Sign::Unsigned);
        Some(self.mul_with_flags(&[field, unit], NoWrap::UNSIGNED))
    }

    /// `(x << up) + c >> down`, the idiom for extending the sign of low bits.
    fn shifted_back(&self, mut shifted: Value, down: u32, bits: u32) -> Needs<Option<Expr>> {
        let with_constant = |value, opcode| {
            let operands = self.body.operands_if(value, opcode)?;
            Some((operands[0], self.body.int(operands[1])?))
        };
        let mut added = 0;
        if let Some((inner, constant)) = with_constant(shifted, Opcode::Add) {
            (shifted, added) = (inner, constant >> down);
        }
        let is_in_range =
            |(_, up): &(Value, i128)| (down.into()..bits.min(127).into()).contains(up);
        let Some((source, up)) = with_constant(shifted, Opcode::Shl).filter(is_in_range) else {
            return Ok(None);
        };
        let low = self.resize(self.known(source)?, bits - down, Sign::Signed);
        Ok(Some(self.resize(
            self.offset(self.scale(low, 1 << (up as u32 - down)), added),
            bits,
            Sign::Signed,
        )))
    }

    fn sign_extension(&self, narrow: Value, bits: u32) -> Needs<Expr> {
        let wide = |value| Ok::<_, Value>(self.resize(self.known(value)?, bits, Sign::Signed));
        match self.body.function.operation(self.body.module, narrow) {
            // A difference is a sum with a negation, which would lose the no-wrap flags.
            Some(Operation { opcode: Opcode::Sub, flags, operands, .. })
                if flags.contains(Flags::NSW) =>
            {
                Ok(self.sub(wide(operands[0])?, wide(operands[1])?))
            }
            // With `nsw`, the `i + 1` of `a[i + 1]` can be widened along with the counter.
            Some(Operation {
                opcode: Opcode::Add, flags, operands: &[counter, distance], ..
            }) if flags.contains(Flags::NSW)
                && self.body.int(distance).is_some()
                && self.as_recurrence(wide(counter)?).is_some() =>
            {
                Ok(self.add(&[wide(counter)?, wide(distance)?]))
            }
            _ => wide(narrow),
        }
    }

    fn element_pointer(
        &self,
        value: Value,
        operation: &Operation<'_>,
        bits: u32,
    ) -> Needs<Option<Expr>> {
        let host = &self.body.host;
        let Pointer::Offset(step) = host.pointer(host.id(value)) else { return Ok(None) };
        let parts = operation
            .operands
            .iter()
            .map(|&operand| self.known(operand))
            .collect::<Needs<Operands>>()?;
        let mut flags = operation.flags & Flags::NUW;
        flags.set(Flags::NSW, operation.flags.intersects(Flags::INBOUNDS | Flags::NUSW));
        let no_wrap = self.no_wrap_flags(value.as_inst(), flags, &parts);
        let mut offsets = Operands::from_iter([self.constant(bits, step.bytes.into())]);
        for term in &step.terms {
            let index = self.resize(self.known(host.ir_value(term.index))?, bits, Sign::Signed);
            offsets.push(
                self.mul_with_flags(&[index, self.constant(bits, term.scale.into())], no_wrap),
            );
        }
        let offset = self.add_with_flags(&offsets, no_wrap);
        Ok(Some(self.add_with_flags(&[parts[0], offset], no_wrap & NoWrap::UNSIGNED)))
    }

    fn call(&self, inst: Inst) -> Needs<Option<Expr>> {
        if let Some(returned) = self.body.returned_argument(inst) {
            return self.known(returned).map(Some);
        }
        let args = self.body.function.operands(inst);
        let both = || Ok::<_, Value>([self.known(args[0])?, self.known(args[1])?]);
        Ok(Some(match self.body.intrinsic(inst).unwrap_or_default() {
            name if args.len() < 3
                || self.body.type_of(args[0]) != self.body.type_of(inst.into())
                || name.is_empty() =>
            {
                return Ok(None);
            }
            name if name.starts_with(b"abs.") => {
                let value = self.known(args[0])?;
                self.min_or_max(ExprKind::SMax, &[value, self.scale(value, -1)])
            }
            name if name.starts_with(b"smax.") => self.min_or_max(ExprKind::SMax, &both()?),
            name if name.starts_with(b"smin.") => self.min_or_max(ExprKind::SMin, &both()?),
            name if name.starts_with(b"umax.") => self.min_or_max(ExprKind::UMax, &both()?),
            name if name.starts_with(b"umin.") => self.min_or_max(ExprKind::UMin, &both()?),
            name if name.starts_with(b"usub.sat.") => {
                self.sub(both()?[0], self.min_or_max(ExprKind::UMin, &both()?))
            }
            name if name.starts_with(b"uadd.sat.") => {
                let [left, right] = both()?;
                let room = self.offset(self.scale(right, -1), -1);
                self.add(&[self.min_or_max(ExprKind::UMin, &[left, room]), right])
            }
            name if name.starts_with(b"annotation") || name.starts_with(b"ptr.annotation") => {
                self.known(args[0])?
            }
            _ => return Ok(None),
        }))
    }

    /// The result of an intrinsic such as `llvm.sadd.with.overflow`.
    fn checked_arithmetic(&self, pair: Value) -> Needs<Option<Expr>> {
        let name = pair.as_inst().and_then(|call| self.body.intrinsic(call)?.get(1..18));
        let Some(&[left, right, _]) = self.body.operands_if(pair, Opcode::Call) else {
            return Ok(None);
        };
        Ok(match name {
            Some(b"add.with.overflow") => Some(self.add(&[self.known(left)?, self.known(right)?])),
            Some(b"sub.with.overflow") => Some(self.sub(self.known(left)?, self.known(right)?)),
            Some(b"mul.with.overflow") => Some(self.mul(&[self.known(left)?, self.known(right)?])),
            _ => None,
        })
    }
}
