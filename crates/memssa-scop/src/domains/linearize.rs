//! Affine expressions and conditions as integer sets.
//!
//! Machine integers are taken as unbounded ones. The points where that is wrong, because something
//! wraps or an unsigned value looks negative, are collected as `invalid`.

use hashbrown::HashMap;
use memssa_ir::{Inst, Opcode, Predicate, Type, Value};

use crate::detect::{Area, Transparent, Varies, transparent};
use crate::evolution::{Expr, ExprKind, Range, Sign};
use crate::loops::Loop;
use crate::sets::{Linear, Polyhedron, Set, Space, Var, all_of, everything};

/// Integers up to this width are modelled with their wrapping.
const MAX_WRAPPING_BITS: u32 = 7;
const MAX_PIECES: usize = 100;

/// A function that is linear on each of some disjoint polyhedra.
pub(super) type Pieces = Vec<(Polyhedron, Linear)>;

/// Its methods give `None` where the result would be too complex.
pub(super) struct Linearizer<'a, 't> {
    pub space: Space,
    pub invalid: Set,
    /// The loops with a recurrence that has a no-wrap flag, and which therefore end.
    pub finite: Vec<Loop>,
    area: Area<'a, 't>,
    parameters: HashMap<Expr, Var>,
    /// The first load from each address in the region. Later ones are the same parameter.
    loads: HashMap<(Expr, Type), Inst>,
}

fn whole(linear: impl Into<Linear>) -> Pieces {
    vec![(Polyhedron::default(), linear.into())]
}

/// The points at which `pieces` meet the constraints made from their value.
pub(super) fn where_<const N: usize>(
    pieces: &Pieces,
    constraints: impl Fn(&Linear) -> [Linear; N],
) -> Set {
    pieces.iter().filter_map(|(part, value)| part.clone().with(constraints(value))).collect()
}

pub(super) fn pairs<'p>(
    left: &'p Pieces,
    right: &'p Pieces,
) -> impl Iterator<Item = (Polyhedron, &'p Linear, &'p Linear)> {
    left.iter().flat_map(move |(a, left)| {
        right.iter().filter_map(move |(b, right)| Some((a.meet(b)?, left, right)))
    })
}

pub(super) fn difference(left: &Pieces, right: &Pieces) -> Pieces {
    pairs(left, right).map(|(part, left, right)| (part, left.minus(right))).collect()
}

/// `then` where `test` is at least zero, and `otherwise` elsewhere.
fn split(
    part: Polyhedron,
    test: Linear,
    then: Linear,
    otherwise: Linear,
) -> impl Iterator<Item = (Polyhedron, Linear)> {
    [(test.negated(), otherwise), (test, then)]
        .into_iter()
        .filter_map(move |(test, value)| Some((part.clone().with([test])?, value)))
}

impl<'a, 't> Linearizer<'a, 't> {
    pub fn new(area: Area<'a, 't>) -> Self {
        Self {
            space: Space::default(),
            invalid: Set::new(),
            finite: Vec::new(),
            area,
            parameters: HashMap::new(),
            loads: HashMap::new(),
        }
    }

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    pub fn depth(&self, scope: Option<Loop>) -> u32 {
        self.area.loops_around(scope).count() as u32
    }

    /// The value of `expr`, assumed to fit its type.
    pub fn value(&mut self, expr: Expr, scope: Option<Loop>) -> Option<Pieces> {
        let evolution = self.area.evolution;
        let node = &evolution[expr];
        let mut pieces = self.unbounded(expr, scope)?;
        if !matches!(
            node.kind,
            ExprKind::Add | ExprKind::Mul | ExprKind::Recurrence(_) | ExprKind::Trunc
        ) || evolution.never_wraps(expr, Sign::Signed)
        {
            return Some(pieces);
        }
        let Range { low, high } = Range::full(node.bits, Sign::Signed);
        if node.bits <= MAX_WRAPPING_BITS {
            let modulus = 1 << node.bits;
            for (_, value) in &mut pieces {
                *value = value.combine(
                    1,
                    -modulus,
                    &self.space.quotient(&value.clone().plus(-low), modulus),
                );
            }
        } else if node.bits < 64 {
            self.invalid.extend(where_(&pieces, |value| [value.clone().plus(-high - 1)]));
            self.invalid.extend(where_(&pieces, |value| [value.clone().plus(-low).negated()]));
        }
        Some(pieces)
    }

    fn non_negative(&mut self, expr: Expr, scope: Option<Loop>) -> Option<Pieces> {
        let pieces = self.value(expr, scope)?;
        self.invalid.extend(where_(&pieces, |value| [value.negated()]));
        Some(pieces)
    }

    fn unbounded(&mut self, expr: Expr, scope: Option<Loop>) -> Option<Pieces> {
        let evolution = self.area.evolution;
        let (node, operands) = (&evolution[expr], &evolution[expr].operands);
        let small = |expr| i64::try_from(evolution.as_constant(expr)?).ok();
        let pieces: Pieces = match node.kind {
            ExprKind::Constant(value) => whole(value),
            ExprKind::Opaque(value) => self.opaque(expr, value, scope)?,
            ExprKind::Add | ExprKind::SMax | ExprKind::SMin => {
                let first = self.unbounded(operands[0], scope)?;
                operands[1..].iter().try_fold(first, |so_far, &operand| {
                    let next = self.unbounded(operand, scope)?;
                    let pairs = pairs(&so_far, &next);
                    let pieces: Pieces = match node.kind {
                        ExprKind::Add => {
                            pairs.map(|(part, a, b)| (part, a.combine(1, 1, b))).collect()
                        }
                        ExprKind::SMax => pairs
                            .flat_map(|(part, a, b)| split(part, a.minus(b), a.clone(), b.clone()))
                            .collect(),
                        _ => pairs
                            .flat_map(|(part, a, b)| split(part, a.minus(b), b.clone(), a.clone()))
                            .collect(),
                    };
                    (pieces.len() <= MAX_PIECES).then_some(pieces)
                })?
            }
            ExprKind::Mul if evolution.as_constant(operands[0]).is_some() => {
                let (factor, rest) = (small(operands[0])?, evolution.split_factor(expr).1);
                self.unbounded(rest, scope)?
                    .into_iter()
                    .map(|(part, value)| (part, value.times(factor)))
                    .collect()
            }
            ExprKind::UDiv if small(operands[1]).is_some_and(|divisor| divisor != 0) => {
                let divisor = crate::evolution::unsigned(small(operands[1])?.into(), node.bits)
                    .try_into()
                    .unwrap_or(i64::MAX);
                let dividend = self.non_negative(operands[0], scope)?;
                dividend
                    .into_iter()
                    .map(|(part, value)| (part, self.space.quotient(&value, divisor)))
                    .collect()
            }
            ExprKind::ZExt if evolution[operands[0]].bits <= MAX_WRAPPING_BITS => {
                let modulus = 1 << evolution[operands[0]].bits;
                let narrow = self.value(operands[0], scope)?.into_iter();
                narrow
                    .flat_map(|(part, value)| {
                        split(part, value.clone(), value.clone(), value.plus(modulus))
                    })
                    .collect()
            }
            ExprKind::ZExt => self.non_negative(operands[0], scope)?,
            ExprKind::SExt | ExprKind::Trunc | ExprKind::PtrToInt => {
                self.value(operands[0], scope)?
            }
            ExprKind::Recurrence(of) => self.recurrence(expr, of, scope)?,
            _ => whole(self.parameter(expr)),
        };
        Some(pieces)
    }

    fn recurrence(&mut self, expr: Expr, of: Loop, scope: Option<Loop>) -> Option<Pieces> {
        let evolution = self.area.evolution;
        let (_, start, step) = evolution.as_recurrence(expr)?;
        let (factor, counter) = if self.area.holds_loop(of) {
            if evolution.never_wraps(expr, Sign::Signed) {
                self.finite.push(of);
            }
            let depth = self.depth(Some(of));
            (self.unbounded(step, scope)?.first()?.1.as_constant()?, self.space.counter(depth))
        } else {
            let constant = |value| evolution.constant(evolution[step].bits, value);
            let (factor, unit) = evolution
                .as_constant(step)
                .map_or_else(|| evolution.split_factor(step), |factor| (factor, constant(1)));
            (
                factor,
                self.parameter(evolution.recurrence(
                    of,
                    constant(0),
                    unit,
                    crate::evolution::NoWrap::empty(),
                )),
            )
        };
        let factor = factor.try_into().ok()?;
        Some(
            self.unbounded(start, scope)?
                .into_iter()
                .map(|(part, value)| (part, value.combine(1, factor, &counter.into())))
                .collect(),
        )
    }

    fn opaque(&mut self, expr: Expr, value: Value, scope: Option<Loop>) -> Option<Pieces> {
        let evolution = self.area.evolution;
        if value == Value::NULL {
            return Some(whole(0));
        }
        let is_affine = || self.area.affine(expr, scope, &mut Vec::new()) >= Some(Varies::Never);
        let Some((operand, operation)) =
            transparent(evolution, value, scope).filter(|_| is_affine())
        else {
            let load = self.area.inst(value).and_then(|load| {
                let address = evolution.of(evolution.body.function.address(load)?);
                Some(*self.loads.entry((address, evolution.body.type_of(value))).or_insert(load))
            });
            return Some(whole(
                self.parameter(load.map_or(expr, |load| evolution.of(load.into()))),
            ));
        };
        let pieces = self.value(operand, scope)?;
        let (Transparent::Quotient(divisor) | Transparent::Remainder(divisor)) = operation else {
            return Some(pieces);
        };
        let size = i64::try_from(divisor.unsigned_abs()).ok()?;
        let divide = |(part, dividend): (Polyhedron, Linear)| {
            let towards_zero = [0, size - 1]
                .map(|bias| self.space.quotient(&dividend.clone().plus(bias.into()), size));
            let [positive, negative] = towards_zero.map(|quotient| match operation {
                Transparent::Remainder(_) => dividend.combine(1, -size, &quotient),
                _ => quotient.times(divisor.signum() as i64),
            });
            split(part, dividend, positive, negative)
        };
        Some(pieces.into_iter().flat_map(divide).collect())
    }

    fn parameter(&mut self, expr: Expr) -> Var {
        *self
            .parameters
            .entry(expr)
            .or_insert_with(|| self.space.parameter(self.area.evolution.range(expr, Sign::Signed)))
    }

    /// The points at which a branch condition holds. Detection has bounded its size.
    pub fn condition(&mut self, condition: Value, scope: Option<Loop>) -> Option<Set> {
        let body = &self.area.evolution.body;
        if let Some((opcode, [left, right])) = body.as_and_or(condition) {
            let (mut left, right) = (self.condition(left, scope)?, self.condition(right, scope)?);
            match opcode {
                Opcode::And => left = self.space.intersect(&left, &right),
                _ => self.space.unite(&mut left, right),
            }
            return (left.len() < crate::sets::MAX_PARTS).then_some(left);
        }
        if let Some(constant) =
            body.int(self.area.value_without_errors(condition).unwrap_or(condition))
        {
            return Some(if constant == 0 { Set::new() } else { everything() });
        }
        let Some((predicate, left, right)) = body.comparison(condition) else {
            let loaded = self.value(self.area.evolution.of(condition), scope)?;
            return Some(where_(&loaded, |value| [value.negated()]));
        };
        use Predicate::{Eq, Ne, Sge, Sgt, Slt, Uge, Ugt, Ule, Ult};
        let sides =
            if matches!(predicate, Sgt | Sge | Ugt | Uge) { [right, left] } else { [left, right] };
        let [lower, upper] = sides.map(|side| self.area.compared(side, scope));
        let is_unsigned = matches!(predicate, Ult | Ule | Ugt | Uge);
        let lower = self.value(lower, scope)?;
        let upper =
            if is_unsigned { self.non_negative(upper, scope)? } else { self.value(upper, scope)? };
        let mut holds = Set::new();
        for (part, lower, upper) in pairs(&lower, &upper) {
            let gap = upper.minus(lower);
            let cases = match predicate {
                Eq => all_of([gap.times(-1), gap]),
                Ne => [all_of([gap.negated()]), all_of([gap.plus(-1)])].concat(),
                _ => {
                    let strictness = i128::from(matches!(predicate, Slt | Sgt | Ult | Ugt));
                    all_of(
                        [gap.plus(-strictness)]
                            .into_iter()
                            .chain(is_unsigned.then(|| lower.clone())),
                    )
                }
            };
            holds.extend(self.space.intersect(&[part], &cases));
        }
        Some(holds)
    }
}
