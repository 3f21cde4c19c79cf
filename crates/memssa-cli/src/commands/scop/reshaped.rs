//! The nests in which LLVM has vectorised or unrolled a loop, which hides their shape.

use std::collections::HashMap;
use std::fmt;
use std::iter::successors;

use memssa_ir::{Function, Inst, MetadataKind, Module, Opcode, Value};
use memssa_scop::{Analysis, Loop, Reason};
use memssa_why::Positions;

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reshaping {
    Vectorised,
    Unrolled,
}

impl fmt::Display for Reshaping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vectorised => "LLVM has vectorised this nest, which hides its shape; compile with -fno-vectorize -fno-unroll-loops",
            Self::Unrolled => "LLVM has unrolled this nest, which hides its shape; compile with -fno-unroll-loops",
        })
    }
}

/// Whether rounded trip counts, remainders and tests for overlap can lead to `reason`.
pub fn may_cause(reason: Reason) -> bool {
    use Reason::{
        Assumptions, BasePointer, Condition, LoopBound, PointerComparison, Shapes, Subscript,
        TooComplex,
    };
    matches!(
        reason,
        Assumptions
            | BasePointer
            | Condition
            | LoopBound
            | PointerComparison
            | Shapes
            | Subscript
            | TooComplex
    )
}

/// The loops that were reshaped, and those around them.
pub fn loops(
    module: &Module<'_>,
    function: &Function,
    analysis: &Analysis<'_, '_>,
) -> HashMap<Loop, Reshaping> {
    let positions = Positions::new(module);
    let hints = |of| {
        let latch = analysis.latches(of).last().and_then(|&it| function.terminator(it));
        (of, latch.map(|it| positions.loop_hints(function, it)).unwrap_or_default())
    };
    let mut found = HashMap::new();
    for (of, hints) in analysis.loops().map(hints) {
        let reshaping = match hints.is_vectorised {
            true => Reshaping::Vectorised,
            false if !hints.is_kept_rolled && is_unrolled(module, function, analysis, of) => {
                Reshaping::Unrolled
            }
            false => continue,
        };
        // A loop that is marked already has all around it marked too.
        let mut nest = successors(Some(of), |&it| analysis.parent(it));
        nest.all(|it| found.insert(it, reshaping).is_none());
    }
    found
}

/// Unrolling leaves no mark on the main loop. But that counts to a trip count whose low bits are
/// masked off, and each of its accesses is one of several copies.
fn is_unrolled(
    module: &Module<'_>,
    function: &Function,
    analysis: &Analysis<'_, '_>,
    of: Loop,
) -> bool {
    let &[latch] = analysis.latches(of) else { return false };
    let operands = |value: &Value, opcode| {
        value
            .as_inst()
            .filter(|&it| function[it].opcode() == opcode)
            .map(|it| function.operands(it))
    };
    let is_rounded = |bound| {
        operands(bound, Opcode::And)
            .and_then(|it| module.as_int(it[1]))
            .is_some_and(|mask| mask % 2 == 0)
    };
    let condition = function.terminator(latch).and_then(|it| function.operands(it).first());
    let compared = condition.and_then(|it| operands(it, Opcode::ICmp)).unwrap_or_default();

    let is_access = |&inst: &Inst| function.address(inst).is_some();
    let blocks = [analysis.header(of), latch];
    let accesses = blocks
        .iter()
        .skip(usize::from(blocks[0] == latch))
        .flat_map(|&it| function.insts(it))
        .filter(is_access);
    let (positions, mut copies) = (Positions::new(module), HashMap::<_, u32>::new());
    let position = |inst| positions.frame(function.attachment(inst, MetadataKind::Dbg)?);
    compared.iter().any(is_rounded) && {
        accesses.for_each(|inst| *copies.entry(position(inst)).or_default() += 1);
        copies.values().all(|&count| count > 1)
    }
}
