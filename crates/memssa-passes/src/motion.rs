//! What hoisting an instruction needs: available operands, and memory that has not been freed.
//!
//! All possible places dominate the instruction, so each is named by its depth in the dominator tree.

use alloc::vec::Vec;

use hashbrown::HashMap;
use memssa::{Access, Action, Block, CachingWalker, DecomposedLocation, Inst, Origin, Site, Value};
use smallvec::{SmallVec, smallvec};

use crate::editor::{Editor, Execution, Position};
use crate::function::Function;
use crate::rewriter::Rewriter;

/// The earliest place at which each value is available, if speculatable arithmetic is hoisted.
#[derive(Default)]
pub(crate) struct EarliestPlacement {
    /// The depth of the highest dominator at whose end the value can be available.
    depths: HashMap<Value, u32>,
    stack: Vec<Value>,
}

/// The instruction that gives `value`, if it is arithmetic that is safe to speculate.
fn speculatable_definition(function: &Function<impl Editor>, value: Value) -> Option<Inst> {
    let Site::Inst(inst, _) = function.site(value) else { return None };
    let is_pure = function.graph.access(inst).is_none()
        && matches!(function.action(inst), Action::Compute { .. });
    (is_pure && function.can_speculate(inst)).then_some(inst)
}

/// Proves two values equal: they are the same, or the same few speculatable computations give both.
/// Gives the computations that only `first` uses.
pub(crate) fn prove_equal(
    function: &Function<impl Editor>,
    first: Value,
    second: Value,
) -> Option<SmallVec<[Inst; 4]>> {
    const MAX_STEPS: usize = 16;
    let step = |value| {
        let inst =
            speculatable_definition(function, value).filter(|&it| function.is_deterministic(it))?;
        let Action::Compute { operation, .. } = function.action(inst) else { return None };
        Some((inst, (operation, function.operands(inst).count())))
    };
    let mut pairs: SmallVec<[_; 8]> = smallvec![(first, second)];
    let mut steps = SmallVec::new();
    for _ in 0..MAX_STEPS {
        pairs.retain(|pair| pair.0 != pair.1);
        let Some((first, second)) = pairs.pop() else { return Some(steps) };
        let (first, second) = (step(first)?, step(second)?);
        (first.1 == second.1).then_some(())?;
        pairs.extend(function.operands(first.0).zip(function.operands(second.0)));
        steps.push(first.0);
    }
    None
}

impl EarliestPlacement {
    /// The depth of the highest dominator at whose end `value` can be available.
    pub fn of_value(&mut self, function: &Function<impl Editor>, value: Value) -> u32 {
        self.stack.push(value);
        let mut depth = 0;
        while let Some(&value) = self.stack.last() {
            let waiting = self.stack.len();
            depth = match (function.site(value).block(), self.depths.get(&value)) {
                (None, _) => 0,
                (_, Some(&known)) => known,
                (Some(block), None) => match speculatable_definition(function, value) {
                    None => function.flow().dominators().depth(block),
                    Some(inst) => self.of_known_operands(function, inst),
                },
            };
            if self.stack.len() == waiting {
                self.depths.insert(value, depth);
                self.stack.pop();
            }
        }
        depth
    }

    /// The greatest depth among the operands that have one. The others are put on the stack.
    fn of_known_operands(&mut self, function: &Function<impl Editor>, inst: Inst) -> u32 {
        let mut depth = 0;
        for operand in function.operands(inst).filter(|&it| function.site(it) != Site::Outside) {
            match self.depths.get(&operand) {
                Some(&known) => depth = depth.max(known),
                None => self.stack.push(operand),
            }
        }
        depth
    }

    /// The depth of the highest dominator at whose end all operands of `inst` can be available.
    pub fn of_operands(&mut self, function: &Function<impl Editor>, inst: Inst) -> u32 {
        function.operands(inst).map(|it| self.of_value(function, it)).max().unwrap_or(0)
    }

    /// Notes that `value` is going to be moved to the end of the dominator at `depth`.
    pub fn set(&mut self, value: Value, depth: u32) {
        self.depths.insert(value, depth);
    }
}

/// Whether nothing can have freed `location`, whose clobber is `clobber`. Freeing counts as a write.
pub(crate) fn is_not_freed<E: Editor>(
    walker: &mut CachingWalker<E>,
    location: &DecomposedLocation,
    clobber: Access,
) -> bool {
    clobber == Access::LIVE_ON_ENTRY || is_never_freed(walker, location)
}

/// Whether `location` lies in a stack slot or a global.
pub(crate) fn is_never_freed<E: Editor>(
    walker: &mut CachingWalker<E>,
    location: &DecomposedLocation,
) -> bool {
    let lasts = |origin| matches!(origin, Origin::Stack | Origin::Global(_));
    walker.aliases().object(location).is_some_and(|it| lasts(it.1.origin))
}

/// Makes `value` available at the end of `block` by moving arithmetic, if that can be done.
pub(crate) fn make_available<E: Editor>(
    rewriter: &mut Rewriter<E>,
    value: Value,
    block: Block,
) -> bool {
    let is_missing = |rewriter: &Rewriter<E>, value| !rewriter.is_available(value, block);
    let mut stack = Vec::from_iter(is_missing(rewriter, value).then_some(value));
    while let Some(&value) = stack.last() {
        rewriter.describe_definition(value);
        let Some(inst) = speculatable_definition(&rewriter.function(), value) else { return false };
        let missing = rewriter.function().operands(inst).find(|&it| is_missing(rewriter, it));
        match missing {
            Some(operand) => stack.push(operand),
            None if rewriter.move_to(inst, Position::End(block), Execution::Speculative) => {
                _ = stack.pop()
            }
            None => return false,
        }
    }
    true
}

/// Moves `inst` to the end of `block` with the arithmetic that it needs, if that can be done.
pub(crate) fn hoist_with_operands<E: Editor>(
    rewriter: &mut Rewriter<E>,
    inst: Inst,
    block: Block,
    execution: Execution,
) -> bool {
    let operands: SmallVec<[Value; 4]> = rewriter.function().operands(inst).collect();
    operands.into_iter().all(|operand| make_available(rewriter, operand, block))
        && rewriter.move_to(inst, Position::End(block), execution)
}
