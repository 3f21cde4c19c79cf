//! Folding the arithmetic that forwarded constants make trivial, so that addresses become known.

use memssa_ir as ir;
use memssa_ir::{Opcode, Predicate};

use crate::host::FunctionHost;

impl FunctionHost<'_, '_> {
    /// A constant or an operand that `inst` is known to give.
    #[inline]
    pub(super) fn fold(&self, inst: ir::Inst) -> Option<ir::Value> {
        let (function, module) = (self.function(), self.module);
        let data = &function[inst];
        let number = match (data.opcode(), function.operands(inst)) {
            (Opcode::Select, &[condition, chosen, other]) => {
                return Some(if module.as_int(condition)? == 0 { other } else { chosen });
            }
            (Opcode::GetElementPtr, &[base, ref indices @ ..]) => {
                return indices.iter().all(|&it| module.as_int(it) == Some(0)).then_some(base);
            }
            (Opcode::ExtractValue, &[whole, ref indices @ ..]) => {
                let insert =
                    whole.as_inst().filter(|&it| function[it].opcode() == Opcode::InsertValue)?;
                let operands = function.operands(insert);
                return (operands[2..] == *indices).then_some(operands[1]);
            }
            (Opcode::Trunc | Opcode::SExt, &[value]) => module.as_int(value)?.into(),
            (Opcode::ZExt, &[value]) => self.signed_and_unsigned(value)?.1,
            (Opcode::ICmp, &[left, right]) => self.compare(data.predicate()?, left, right)?.into(),
            (opcode, &[left, right]) if opcode.is_binary() => {
                if is_identity(opcode, module.as_int(right)?) {
                    return Some(left);
                }
                self.calculate(opcode, left, right)?
            }
            _ => return None,
        };
        module.types().int_bits(data.ty()).map(|_| module.int(data.ty(), number))
    }

    /// Where `block` leads, if it branches on a constant.
    #[inline]
    pub(super) fn taken_successor(&self, block: ir::Block) -> Option<ir::Block> {
        let function = self.function();
        let branch = function.terminator(block)?;
        let condition = *function.operands(branch).first()?;
        let (number, mut successors) = (self.module.as_int(condition)?, function.successors(block));
        match function[branch].opcode() {
            Opcode::Br => successors.nth(usize::from(number == 0)),
            Opcode::Switch => {
                let case = function.cases(branch).find(|case| case.0 == condition);
                case.map(|case| case.1).or(successors.next())
            }
            _ => None,
        }
    }

    /// An integer constant of up to 64 bits, read as signed and as unsigned.
    fn signed_and_unsigned(&self, value: ir::Value) -> Option<(i128, i128)> {
        let module = self.module;
        module.types().int_bits(module.constant_type(value)?).filter(|&bits| bits <= 64)?;
        Some((module.as_int(value)?.into(), module.as_uint(value)?.into()))
    }

    fn compare(&self, test: Predicate, left: ir::Value, right: ir::Value) -> Option<bool> {
        let (left, right) = (self.signed_and_unsigned(left)?, self.signed_and_unsigned(right)?);
        let (signed, unsigned) = (left.0.cmp(&right.0), left.1.cmp(&right.1));
        Some(match test {
            Predicate::Eq => signed.is_eq(),
            Predicate::Ne => signed.is_ne(),
            Predicate::Sgt => signed.is_gt(),
            Predicate::Sge => signed.is_ge(),
            Predicate::Slt => signed.is_lt(),
            Predicate::Sle => signed.is_le(),
            Predicate::Ugt => unsigned.is_gt(),
            Predicate::Uge => unsigned.is_ge(),
            Predicate::Ult => unsigned.is_lt(),
            Predicate::Ule => unsigned.is_le(),
            _ => return None,
        })
    }

    fn calculate(&self, opcode: Opcode, left: ir::Value, right: ir::Value) -> Option<i128> {
        let ((a, unsigned_a), (b, unsigned_b)) =
            (self.signed_and_unsigned(left)?, self.signed_and_unsigned(right)?);
        let bits = self.module.types().int_bits(self.module.constant_type(left)?)?;
        let shift = Some(unsigned_b).filter(|&it| it < bits.into());
        match opcode {
            Opcode::Add => Some(a + b),
            Opcode::Sub => Some(a - b),
            Opcode::Mul => Some(a * b),
            Opcode::SDiv => a.checked_div(b),
            Opcode::SRem => a.checked_rem(b),
            Opcode::UDiv => unsigned_a.checked_div(unsigned_b),
            Opcode::URem => unsigned_a.checked_rem(unsigned_b),
            Opcode::Shl => Some(a << shift?),
            Opcode::AShr => Some(a >> shift?),
            Opcode::LShr => Some(unsigned_a >> shift?),
            Opcode::And => Some(a & b),
            Opcode::Or => Some(a | b),
            Opcode::Xor => Some(a ^ b),
            _ => None,
        }
    }
}

/// Whether `opcode` leaves its left operand as it is, given the right one.
fn is_identity(opcode: Opcode, right: i64) -> bool {
    match opcode {
        Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Xor => right == 0,
        Opcode::Shl | Opcode::LShr | Opcode::AShr => right == 0,
        Opcode::Mul | Opcode::SDiv | Opcode::UDiv => right == 1,
        Opcode::And => right == -1,
        _ => false,
    }
}
