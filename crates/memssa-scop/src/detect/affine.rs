//! Which expressions are affine in a region, and which can be computed from its counters alone.

use memssa_ir::{Block, Constant, Inst, Opcode, Value};

use super::check::MAX_BLOCKS;
use crate::body::only;
use crate::evolution::{Evolution, Expr, ExprKind};
use crate::loops::Loop;
use crate::regions::Region;

/// Bounds the chain of `sdiv`, `srem` and `inttoptr` that is looked through.
const MAX_OPAQUE_DEPTH: u32 = 8;

/// What an affine expression depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Varies {
    Never,
    WithParameters,
    WithCounters,
}

/// A region, with what follows from its shape alone.
#[derive(Clone, Copy)]
pub(crate) struct Area<'a, 't> {
    pub evolution: &'a Evolution<'a, 't>,
    pub region: Region,
    /// The last block that every run of the region passes.
    last_executed: Block,
}

impl<'a, 't> Area<'a, 't> {
    pub fn new(evolution: &'a Evolution<'a, 't>, region: Region) -> Self {
        let body = &evolution.body;
        // A larger region is rejected before anything asks.
        let exiting = (body.block_count(region) <= MAX_BLOCKS).then(|| body.exiting(region));
        let last_executed =
            exiting.into_iter().flatten().reduce(|a, b| body.common_dominator(a, b).unwrap_or(a));
        Self { evolution, region, last_executed: last_executed.unwrap_or(region.entry) }
    }

    pub fn holds(&self, block: Block) -> bool {
        self.evolution.body.holds(self.region, block)
    }

    pub fn holds_loop(&self, of: Loop) -> bool {
        self.evolution.body.holds_loop(self.region, of)
    }

    /// The instruction that `value` is, if that lies in the region.
    pub fn inst(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.holds(self.evolution.body.block_of(inst)))
    }

    /// The region's loops around `scope`, from the inside out.
    pub fn loops_around(&self, scope: Option<Loop>) -> impl Iterator<Item = Loop> {
        self.evolution.body.loops.outward(scope).take_while(|&of| self.holds_loop(of))
    }

    /// Polly's test, by dominance alone. It ignores calls and loops that may not end.
    pub fn always_runs(&self, block: Block) -> bool {
        self.evolution.body.dominates(block, self.last_executed)
    }

    /// Whether `block` is assumed never to run: it is conditional, and calls what cannot be modelled.
    pub fn is_error_block(&self, block: Block) -> bool {
        let body = &self.evolution.body;
        self.holds(block)
            && body.opaque_call(block).is_some()
            && body.loops.headed_by(block).is_none()
            && !self.always_runs(block)
    }

    /// The one value that a phi takes unless an error block runs.
    pub fn value_without_errors(&self, value: Value) -> Option<Value> {
        let function = self.evolution.body.function;
        let phi = value.as_inst().filter(|&inst| function[inst].opcode() == Opcode::Phi)?;
        let regular =
            function.incoming(phi).enumerate().filter(|&(_, (_, from))| !self.is_error_block(from));
        only(regular).map(|(_, (value, _))| value)
    }

    /// The expression of one side of a comparison.
    pub fn compared(&self, value: Value, scope: Option<Loop>) -> Expr {
        let expr = self.evolution.at(value, scope);
        let regular = self.evolution.as_opaque(expr).and_then(|phi| self.value_without_errors(phi));
        regular.map_or(expr, |value| self.evolution.of(value))
    }

    /// Whether `expr` needs no value computed in the region, the `required` loads aside.
    pub fn can_synthesize(&self, expr: Expr, scope: Option<Loop>, required: &[Inst]) -> bool {
        !self.evolution.any_part(expr, &mut |part| match self.evolution[part].kind {
            ExprKind::Opaque(value) => {
                self.inst(value).is_some_and(|inst| !required.contains(&inst))
            }
            ExprKind::Recurrence(of) => {
                self.holds_loop(of) && !self.evolution.body.loops.encloses(of, scope)
            }
            _ => false,
        })
    }

    /// `None` unless `expr` is affine, given that the loads added to `loads` are invariant.
    pub fn affine(&self, expr: Expr, scope: Option<Loop>, loads: &mut Vec<Inst>) -> Option<Varies> {
        Validator { area: self, scope, loads, depth: 0 }.visit(expr)
    }
}

struct Validator<'v, 't> {
    area: &'v Area<'v, 't>,
    scope: Option<Loop>,
    loads: &'v mut Vec<Inst>,
    depth: u32,
}

impl Validator<'_, '_> {
    fn visit(&mut self, expr: Expr) -> Option<Varies> {
        let evolution = self.area.evolution;
        let node = &evolution[expr];
        if let ExprKind::Opaque(value) = node.kind {
            return self.opaque(value);
        }
        let (mut most, mut last, mut varying) = (Varies::Never, Varies::Never, 0);
        for &operand in &node.operands {
            last = self.visit(operand)?;
            most = most.max(last);
            varying += usize::from(last != Varies::Never);
        }
        let parameter = (most != Varies::WithCounters).then_some(Varies::WithParameters);
        match node.kind {
            ExprKind::Mul if varying > 1 => parameter,
            ExprKind::UDiv
                if evolution.as_constant(node.operands[1]).is_none_or(|divisor| divisor == 0) =>
            {
                parameter
            }
            ExprKind::UMax | ExprKind::UMin => parameter,
            ExprKind::Recurrence(of) if self.area.holds_loop(of) => (last == Varies::Never
                && evolution.body.loops.encloses(of, self.scope))
            .then_some(Varies::WithCounters),
            ExprKind::Recurrence(_) if evolution[node.operands[1]].kind == node.kind => None,
            ExprKind::Recurrence(_) => Some(Varies::WithParameters),
            _ => Some(most),
        }
    }

    fn opaque(&mut self, value: Value) -> Option<Varies> {
        let evolution = self.area.evolution;
        let body = &evolution.body;
        if body.module.is_undefined(value) || !evolution.is_evolvable(value) {
            return None;
        }
        if body.module.constant(value) == Some(Constant::Null) {
            return Some(Varies::Never);
        }
        if let Some((operand, _)) = transparent(evolution, value, self.scope) {
            self.depth += 1;
            let varies = if self.depth <= MAX_OPAQUE_DEPTH { self.visit(operand) } else { None };
            self.depth -= 1;
            return varies;
        }
        match self.area.inst(value) {
            Some(load) if body.function[load].opcode() == Opcode::Load => self.loads.push(load),
            Some(_) => return None,
            None => {}
        }
        Some(Varies::WithParameters)
    }
}

/// The operations that are affine although scalar evolution leaves them opaque.
#[derive(Clone, Copy)]
pub(crate) enum Transparent {
    IntToPtr,
    Quotient(i128),
    Remainder(i128),
}

/// The operand and the operation, if `value` is one of those.
pub(crate) fn transparent(
    evolution: &Evolution<'_, '_>,
    value: Value,
    scope: Option<Loop>,
) -> Option<(Expr, Transparent)> {
    let function = evolution.body.function;
    let inst = value.as_inst()?;
    let operands = function.operands(inst);
    let divisor =
        || evolution.as_constant(evolution.of(operands[1])).filter(|&divisor| divisor != 0);
    let operation = match function[inst].opcode() {
        Opcode::IntToPtr => return Some((evolution.at(operands[0], scope), Transparent::IntToPtr)),
        Opcode::SDiv => Transparent::Quotient(divisor()?),
        Opcode::SRem => Transparent::Remainder(divisor()?),
        _ => return None,
    };
    Some((evolution.of(operands[0]), operation))
}
