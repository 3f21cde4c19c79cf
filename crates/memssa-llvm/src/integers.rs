//! How indices are made, and the ranges that they stay in.

use memssa::{Integer, NoWrap};
use memssa_ir as ir;
use memssa_ir::{Flags, MetadataKind, Opcode, Operation};

use crate::host::FunctionHost;
use crate::rules::Rules;

/// How many operations deep the search for a range goes. It branches, so it must stay shallow.
const RANGE_DEPTH: u32 = 5;
/// A phi with more inputs than this has no known range.
const MAX_PHI_INPUTS: usize = 4;

/// The least and the greatest value, read as signed.
type Range = (i128, i128);

fn full(bits: u32) -> Range {
    let greatest = i64::MAX >> (64 - bits);
    ((!greatest).into(), greatest.into())
}

/// The same values read as unsigned.
fn unsigned(range: Range, bits: u32) -> Range {
    if range.0 >= 0 { range } else { (0, (1 << bits) - 1) }
}

fn hull(first: Range, second: Range) -> Range {
    (first.0.min(second.0), first.1.max(second.1))
}

impl FunctionHost<'_, '_> {
    pub(crate) fn describe_integer(&self, value: ir::Value) -> (Integer, u32) {
        let Some(bits) = self.width(value) else {
            return (self.number(value).map_or(Integer::ANY, Integer::Constant), 64);
        };
        if let Some(constant) = self.module.as_int(value) {
            return (Integer::Constant(constant), bits);
        }
        let between = |(low, high): Range| Integer::Between(low as i64, high as i64);
        if !self.rules.contains(Rules::RANGES) {
            return (between(full(bits)), bits);
        }
        let linear = self.linear(value, bits);
        (linear.unwrap_or_else(|| between(self.range(value, bits, RANGE_DEPTH))), bits)
    }

    pub(crate) fn width(&self, value: ir::Value) -> Option<u32> {
        let ty = self.function().type_of(self.module, value);
        self.module.types().int_bits(ty).filter(|&bits| bits <= 64)
    }

    fn linear(&self, value: ir::Value, bits: u32) -> Option<Integer> {
        let Operation { opcode, flags, operands, .. } =
            self.function().operation(self.module, value)?;
        let exact = NoWrap { signed: true, unsigned: true };
        let no_wrap =
            NoWrap { signed: flags.contains(Flags::NSW), unsigned: flags.contains(Flags::NUW) };
        let variable = |value| self.module.as_int(value).is_none().then(|| self.id(value));
        match (opcode, operands) {
            (Opcode::SExt, &[narrow]) => Some(Integer::SignExtend(variable(narrow)?)),
            (Opcode::ZExt, &[narrow]) => Some(Integer::ZeroExtend(variable(narrow)?)),
            (_, &[left, right]) if opcode.is_binary() => {
                let commutes = matches!(opcode, Opcode::Add | Opcode::Mul | Opcode::Or);
                let (other, constant) = match self.module.as_int(right) {
                    Some(constant) => (variable(left)?, constant),
                    None => (self.id(right), self.module.as_int(left).filter(|_| commutes)?),
                };
                let fills_zeros = || {
                    constant >= 0
                        && 64 - constant.leading_zeros()
                            <= self.trailing_zeros(self.ir_value(other))
                };
                match opcode {
                    Opcode::Add => Some(Integer::Add(other, constant, no_wrap)),
                    Opcode::Or if flags.contains(Flags::DISJOINT) || fills_zeros() => {
                        Some(Integer::Add(other, constant, exact))
                    }
                    Opcode::Sub if i128::from(constant) != full(bits).0 => {
                        Some(Integer::Add(other, -constant, NoWrap { unsigned: false, ..no_wrap }))
                    }
                    Opcode::Mul => Some(Integer::Multiply(other, constant, no_wrap)),
                    Opcode::Shl if (0..i64::from(bits) - 1).contains(&constant) => {
                        Some(Integer::Multiply(other, 1 << constant, no_wrap))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A range that holds `value` unless it is poison.
    fn range(&self, value: ir::Value, bits: u32, depth: u32) -> Range {
        if let Some(constant) = self.module.as_int(value) {
            return (constant.into(), constant.into());
        }
        let (least, greatest) = full(bits);
        let found = self
            .promised_range(value, greatest)
            .or_else(|| self.computed_range(value, bits, depth.checked_sub(1)?));
        found
            .filter(|&(low, high)| least <= low && low <= high && high <= greatest)
            .unwrap_or(full(bits))
    }

    /// The range in an attribute or in `!range`, whose upper bounds are excluded.
    #[inline]
    fn promised_range(&self, value: ir::Value, greatest: i128) -> Option<Range> {
        let closed = |(low, end): Range| {
            Some((low, if end == -greatest - 1 { greatest } else { end - 1 }))
                .filter(|it| it.0 <= it.1)
        };
        if let Some(arg) = value.as_arg() {
            return closed(self.module.range(&self.parameters[arg.index()])?);
        }
        let inst = value.as_inst()?;
        let Some(node) = self.function().attachment(inst, MetadataKind::Range) else {
            return closed(self.module.range(self.function().call(inst)?.result_attrs())?);
        };
        let bounds = self.module.node(node)?.operands;
        let bound = |operand: ir::Metadata<'_>| operand.as_int(self.module).map(i128::from);
        let parts = bounds.chunks_exact(2).map(|pair| closed((bound(pair[0])?, bound(pair[1])?)));
        parts.reduce(|all, part| Some(hull(all?, part?)))?
    }

    fn computed_range(&self, value: ir::Value, bits: u32, depth: u32) -> Option<Range> {
        let Operation { opcode, flags, operands, .. } =
            self.function().operation(self.module, value)?;
        let range = |index: usize| self.range(operands[index], bits, depth);
        let shift = || self.module.as_uint(operands[1]).filter(|&by| by < bits.into());
        // Past the ends lies poison if the operation is `nsw`. Otherwise the caller drops the range.
        let clamp = |(low, high): Range| match flags.contains(Flags::NSW) {
            true => (low.max(full(bits).0), high.min(full(bits).1)),
            false => (low, high),
        };
        let product = |a: Range, b: Range| {
            let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
            corners.into_iter().map(|corner| (corner, corner)).reduce(hull).map(clamp)
        };
        Some(match opcode {
            Opcode::SExt | Opcode::Trunc => {
                self.range(operands[0], self.width(operands[0])?, depth)
            }
            Opcode::ZExt => {
                let narrow = self.width(operands[0])?;
                let (low, high) = self.range(operands[0], narrow, depth);
                unsigned((if flags.contains(Flags::NNEG) { low.max(0) } else { low }, high), narrow)
            }
            Opcode::Add | Opcode::Sub => {
                let (a, b) = (range(0), range(1));
                clamp(if opcode == Opcode::Add {
                    (a.0 + b.0, a.1 + b.1)
                } else {
                    (a.0 - b.1, a.1 - b.0)
                })
            }
            Opcode::Mul => product(range(0), range(1))?,
            Opcode::Shl => product(range(0), (1 << shift()?, 1 << shift()?))?,
            Opcode::And => (0, unsigned(range(0), bits).1.min(unsigned(range(1), bits).1)),
            Opcode::Or | Opcode::Xor => {
                let (a, b) = (unsigned(range(0), bits), unsigned(range(1), bits));
                let low = if opcode == Opcode::Or { a.0.max(b.0) } else { 0 };
                (low, (a.1.max(b.1) as u128 + 1).next_power_of_two() as i128 - 1)
            }
            Opcode::LShr => {
                let (low, high) = unsigned(range(0), bits);
                shift().map_or((0, high), |by| (low >> by, high >> by))
            }
            Opcode::AShr => {
                let (low, high) = range(0);
                shift().map_or(hull((low, high), (0, 0)), |by| (low >> by, high >> by))
            }
            Opcode::UDiv => (0, unsigned(range(0), bits).1 / unsigned(range(1), bits).0.max(1)),
            Opcode::URem => (0, unsigned(range(0), bits).1.min(unsigned(range(1), bits).1 - 1)),
            Opcode::SRem => {
                let (low, high) = range(1);
                let most = low.abs().max(high.abs()) - 1;
                (if range(0).0 >= 0 { 0 } else { -most }, most)
            }
            Opcode::Select => hull(range(1), range(2)),
            Opcode::Phi => self.phi_range(value, operands, bits, depth.min(2))?,
            Opcode::Call => self.extreme_range(value.as_inst()?, bits, depth)?,
            _ => return None,
        })
    }

    /// An induction variable that steps without overflow stays on one side of its start.
    fn phi_range(
        &self,
        phi: ir::Value,
        operands: &[ir::Value],
        bits: u32,
        depth: u32,
    ) -> Option<Range> {
        if operands.len() > 2 * MAX_PHI_INPUTS {
            return None;
        }
        let (mut starts, mut rises, mut falls) = (None, false, false);
        for &input in operands.iter().step_by(2).filter(|&&input| input != phi) {
            match self.function().operation(self.module, input) {
                Some(Operation {
                    opcode: Opcode::Add, flags, operands: &[left, right], ..
                }) if flags.contains(Flags::NSW) && (left == phi || right == phi) => {
                    let step = self.range(if left == phi { right } else { left }, bits, depth);
                    rises |= step.1 > 0;
                    falls |= step.0 < 0;
                }
                _ => {
                    let start = self.range(input, bits, depth);
                    starts = Some(starts.map_or(start, |known| hull(known, start)));
                }
            }
        }
        let ((low, high), (least, greatest)) = (starts?, full(bits));
        Some((if falls { least } else { low }, if rises { greatest } else { high }))
    }

    /// The range of a minimum, a maximum or a count of bits.
    fn extreme_range(&self, inst: ir::Inst, bits: u32, depth: u32) -> Option<Range> {
        let call = self.function().call(inst)?;
        let name = self.context.declaration(call.callee()).builtin?;
        let range = |index: usize| {
            let value = *call.args().get(index)?;
            (self.width(value)? == bits).then(|| self.range(value, bits, depth))
        };
        let positive = |index| Some(unsigned(range(index)?, bits));
        let least = |a: Range, b: Range| (a.0.min(b.0), a.1.min(b.1));
        let greatest = |a: Range, b: Range| (a.0.max(b.0), a.1.max(b.1));
        match name {
            "smin" => Some(least(range(0)?, range(1)?)),
            "smax" => Some(greatest(range(0)?, range(1)?)),
            "umin" => Some(least(positive(0)?, positive(1)?)),
            "umax" => Some(greatest(positive(0)?, positive(1)?)),
            "ctlz" | "cttz" | "ctpop" => Some((0, bits.into())),
            _ => None,
        }
    }
}
