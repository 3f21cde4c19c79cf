//! What is known about the bits of an integer, unless it is poison.

use memssa_ir as ir;
use memssa_ir::{Flags, Opcode, Operation};

use crate::host::FunctionHost;

/// How many operations deep a search goes. It branches, so it must stay shallow.
const DEPTH: u32 = 4;

impl FunctionHost<'_, '_> {
    /// How many of the lowest bits of `value` are certain to be zero.
    pub(crate) fn trailing_zeros(&self, value: ir::Value) -> u32 {
        self.zeros_within(value, DEPTH)
    }

    pub(crate) fn is_nonzero(&self, value: ir::Value) -> bool {
        self.is_nonzero_within(value, DEPTH)
    }

    fn zeros_within(&self, value: ir::Value, depth: u32) -> u32 {
        if let Some(constant) = self.module.as_int(value) {
            return constant.trailing_zeros();
        }
        let operation = self.function().operation(self.module, value).filter(|_| depth > 0);
        let Some(Operation { opcode, operands, .. }) = operation else { return 0 };
        let zeros = |value| self.zeros_within(value, depth - 1);
        let found = match (opcode, operands) {
            (Opcode::SExt | Opcode::ZExt | Opcode::Trunc, &[other]) => zeros(other),
            (Opcode::Add | Opcode::Sub | Opcode::Or, &[a, b]) => zeros(a).min(zeros(b)),
            (Opcode::And, &[a, b]) => zeros(a).max(zeros(b)),
            (Opcode::Mul, &[a, b]) => zeros(a) + zeros(b),
            (Opcode::Shl, &[a, by]) => {
                zeros(a) + self.module.as_uint(by).map_or(0, |by| by.min(64) as u32)
            }
            // A counter keeps the zeros that its start and its step share.
            (Opcode::Phi, &[a, _, b, _]) => {
                let step =
                    |input| match self.function().operation(self.module, input) {
                        Some(Operation {
                            opcode: Opcode::Add, operands: &[from, step], ..
                        }) if from == value => step,
                        _ => input,
                    };
                zeros(step(a)).min(zeros(step(b)))
            }
            _ => 0,
        };
        found.min(64)
    }

    fn is_nonzero_within(&self, value: ir::Value, depth: u32) -> bool {
        if let Some(constant) = self.module.as_int(value) {
            return constant != 0;
        }
        let operation = self.function().operation(self.module, value).filter(|_| depth > 0);
        let Some(Operation { opcode, flags, operands, .. }) = operation else { return false };
        let is_nonzero = |value| self.is_nonzero_within(value, depth - 1);
        let keeps_bits = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
        match (opcode, operands) {
            (Opcode::SExt | Opcode::ZExt, &[other]) => is_nonzero(other),
            (Opcode::Add, &[a, b]) if flags.contains(Flags::NUW) => is_nonzero(b) || is_nonzero(a),
            (Opcode::Or, &[a, b]) => is_nonzero(b) || is_nonzero(a),
            (Opcode::Mul, &[a, b]) if keeps_bits => is_nonzero(b) && is_nonzero(a),
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, &[a, _]) if keeps_bits => is_nonzero(a),
            // A shift by less than the width keeps the lowest bit.
            (Opcode::Shl, &[a, _]) => self.module.as_int(a).is_some_and(|it| it % 2 != 0),
            _ => false,
        }
    }
}
