//! What holds on the edges of a conditional branch or a switch.

use memssa::Condition;
use memssa_ir as ir;
use memssa_ir::{Opcode, Operation, Predicate};
use smallvec::SmallVec;

use crate::host::FunctionHost;
use crate::rules::Rules;

/// How many levels of `and` and `or` a condition is followed through.
const DEPTH: u32 = 2;
/// A switch with more cases tells nothing, since each question would go through them all.
const MAX_CASES: usize = 16;

type Conditions = SmallVec<[Condition; 4]>;

impl FunctionHost<'_, '_> {
    pub(crate) fn describe_edge(&self, from: ir::Block, to: ir::Block) -> Conditions {
        let (function, mut found) = (self.function(), Conditions::new());
        let Some(last) = function.terminator(from).filter(|_| self.rules.contains(Rules::BRANCHES))
        else {
            return found;
        };
        match (function[last].opcode(), function.operands(last)) {
            (Opcode::Br, &[test, taken, other]) if taken != other => {
                let is_taken = function.successors(from).next() == Some(to);
                self.add_test(test, is_taken, DEPTH, &mut found);
            }
            (Opcode::Switch, &[value, ..]) if function.cases(last).len() <= MAX_CASES => {
                let is_default = function.successors(from).next() == Some(to);
                let numbers = function.cases(last).filter(|case| (case.1 == to) != is_default);
                let numbers = numbers.map(|case| self.number(case.0));
                let cases = numbers.map(|it| Some(Condition::equals(self.id(value), it?)));
                if is_default {
                    found.extend(cases.filter_map(|case| case?.negated()));
                } else {
                    let hull = |a: Condition, b: Condition| Condition {
                        first: a.first.min(b.first),
                        last: a.last.max(b.last),
                        ..a
                    };
                    found.extend(cases.reduce(|a, b| Some(hull(a?, b?))).flatten());
                }
            }
            _ => {}
        }
        found
    }

    /// Adds what follows if the `i1` value `test` has this `outcome`.
    fn add_test(&self, test: ir::Value, outcome: bool, depth: u32, found: &mut Conditions) {
        let operation = self.function().operation(self.module, test);
        let is = |value, truth: bool| self.module.as_int(value) == Some(-i64::from(truth));
        let parts = match operation.map(|Operation { opcode, operands, .. }| (opcode, operands)) {
            Some((Opcode::ICmp, &[left, right])) => {
                let predicate = test.as_inst().and_then(|inst| self.function()[inst].predicate());
                if let Some((first, last)) = predicate.zip(self.number(right)).and_then(numbers) {
                    let holds = Condition { value: self.id(left), first, last };
                    found.extend(if outcome { Some(holds) } else { holds.negated() });
                }
                None
            }
            Some((Opcode::And, &[a, b])) if outcome => Some([a, b]),
            Some((Opcode::Or, &[a, b])) if !outcome => Some([a, b]),
            Some((Opcode::Select, &[a, b, c])) if outcome && is(c, false) => Some([a, b]),
            Some((Opcode::Select, &[a, b, c])) if !outcome && is(b, true) => Some([a, c]),
            _ => None,
        };
        found.push(Condition::equals(self.id(test), -i64::from(outcome)));
        for part in parts.into_iter().flatten().filter(|_| depth > 0) {
            self.add_test(part, outcome, depth - 1, found);
        }
    }

    /// The value of null, or of an integer constant of at most 64 bits.
    pub(crate) fn number(&self, constant: ir::Value) -> Option<i64> {
        match constant {
            ir::Value::NULL => Some(0),
            _ => self.module.as_int(constant).filter(|_| self.width(constant).is_some()),
        }
    }
}

/// The first and last number that satisfy `predicate` against `bound`, if any do. Extending by the
/// sign keeps the unsigned order too, which runs from 0 round to -1.
fn numbers((predicate, bound): (Predicate, i64)) -> Option<(i64, i64)> {
    use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
    let (least, greatest) = if is_signed { (i64::MIN, i64::MAX) } else { (0, -1) };
    let (below, above) = (bound.wrapping_sub(1), bound.wrapping_add(1));
    match predicate {
        Eq => Some((bound, bound)),
        Ne => Some((above, below)),
        Sle | Ule => Some((least, bound)),
        Sge | Uge => Some((bound, greatest)),
        Slt | Ult => (bound != least).then_some((least, below)),
        Sgt | Ugt => (bound != greatest).then_some((above, greatest)),
        _ => None,
    }
}
