//! Putting a function back into SSA form after a careless edit, with no care for its meaning.

use alloc::vec;
use alloc::vec::Vec;

use super::sketch::Sketch;
use crate::flow::Flow;
use crate::testing::{Op, Random};
use crate::{Inst, Value};

impl Op {
    pub(super) fn is_outside(&self) -> bool {
        matches!(self, Self::Parameter(_) | Self::Symbol(_) | Self::Null | Self::Constant(_))
    }

    /// Whether the result is an integer or a pointer, if there is one.
    fn gives_integer(&self) -> Option<bool> {
        match self {
            Self::Choose | Self::Add(..) | Self::Bits(..) | Self::Counter(_) | Self::Load(..) => {
                Some(true)
            }
            Self::Slot | Self::Allocate | Self::Step { .. } | Self::Narrow(..) | Self::Phi(_) => {
                Some(false)
            }
            Self::Select(..) | Self::LoadPointer(_) | Self::Call(..) => Some(false),
            _ => None,
        }
    }
}

impl Sketch {
    /// Gives each phi one input per edge, and replaces each operand that is not at hand. Tells
    /// which instructions that has changed.
    pub fn mend(&mut self, random: &mut Random) -> Vec<Inst> {
        let (flow, function) = (Flow::new(self), &mut self.function);
        function.ops.iter_mut().for_each(|(_, block)| *block = None);
        let mut positions = vec![0; function.ops.len()];
        for &block in &self.blocks {
            for (position, inst) in function.blocks[block.index()].iter().enumerate() {
                let (op, home) = &mut function.ops[inst.index()];
                *home = Some(block);
                positions[inst.index()] =
                    if matches!(op, Op::Phi(_) | Op::Counter(_)) { 0 } else { position + 1 };
            }
        }

        let mut changed = Vec::new();
        for index in 0..function.ops.len() {
            let (mut op, Some(block)) = function.ops[index].clone() else { continue };
            if let Op::Phi(inputs) | Op::Counter(inputs) = &mut op {
                let input = |&from| {
                    inputs.iter().copied().find(|it| it.0 == from).unwrap_or((from, Value::new(0)))
                };
                *inputs = flow.graph().predecessors(block).iter().map(input).collect();
            }
            for (operand, is_integer, from) in op.operands() {
                let fits = |value: &Value| match &function.ops[value.index()] {
                    (op, None) => op.is_outside() && matches!(op, Op::Constant(_)) == is_integer,
                    (op, _) if op.gives_integer() != Some(is_integer) => false,
                    (_, Some(home)) if from.is_none() && *home == block => {
                        positions[value.index()] < positions[index]
                    }
                    (_, Some(home)) => flow.dominators().dominates(*home, from.unwrap_or(block)),
                };
                // Repeats of an edge must agree, so a phi takes no chances. The parameter is the
                // last resort, even as an integer.
                let tries = (0..if from.is_none() { 8 } else { 0 })
                    .map(|_| Value::new(random.below(function.ops.len())));
                if operand.index() != 0 {
                    *operand =
                        [*operand].into_iter().chain(tries).find(fits).unwrap_or(Value::new(0));
                }
            }
            if function.ops[index].0 != op {
                function.ops[index].0 = op;
                changed.push(Inst::new(index));
            }
        }
        changed
    }
}
