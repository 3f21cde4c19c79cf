//! Just enough of integer sets to tell which statements run and whether assumptions can hold.
//!
//! A set is a union of polyhedra. Elimination works over the rationals with rounding, so a set that
//! is called empty is empty, but one that is empty only for reasons of divisibility may be missed.

mod linear;
mod polyhedron;

use std::cell::Cell;

pub(crate) use self::linear::{Linear, Var};
pub(crate) use self::polyhedron::Polyhedron;
use crate::evolution::Range;

pub(crate) type Set = Vec<Polyhedron>;

/// Sets with this many parts make a region too complex.
pub(crate) const MAX_PARTS: usize = 20;

/// After eliminating this many constraints, sets are over-approximated and the region is too complex.
const MAX_WORK: usize = 200_000;

struct Variable {
    /// The deepest loop whose counter it depends on: 0 for parameters and their quotients.
    depth: u32,
    meaning: Meaning,
}

enum Meaning {
    Free,
    Parameter(Range),
    Quotient(Linear, i64),
}

/// The variables that sets range over.
#[derive(Default)]
pub(crate) struct Space {
    variables: Vec<Variable>,
    /// The constraints that have gone through elimination.
    work: Cell<usize>,
}

pub(crate) fn everything() -> Set {
    vec![Polyhedron::default()]
}

/// The points that meet all `constraints`.
pub(crate) fn all_of(constraints: impl IntoIterator<Item = Linear>) -> Set {
    Polyhedron::default().with(constraints).into_iter().collect()
}

impl Space {
    fn push(&mut self, depth: u32, meaning: Meaning) -> Var {
        self.variables.push(Variable { depth, meaning });
        Var(self.variables.len() as u32 - 1)
    }

    fn depth(&self, var: Var) -> u32 {
        self.variables[var.0 as usize].depth
    }

    pub fn parameter(&mut self, range: Range) -> Var {
        self.push(0, Meaning::Parameter(range))
    }

    pub fn is_parameter(&self, var: Var) -> bool {
        matches!(self.variables[var.0 as usize].meaning, Meaning::Parameter(_))
    }

    /// The counter of the loops at `depth`, which starts from 1.
    pub fn counter(&mut self, depth: u32) -> Var {
        let known = self
            .variables
            .iter()
            .position(|known| known.depth == depth && matches!(known.meaning, Meaning::Free));
        known.map_or_else(|| self.push(depth, Meaning::Free), |index| Var(index as u32))
    }

    /// `dividend / divisor`, rounded down.
    pub fn quotient(&mut self, dividend: &Linear, divisor: i64) -> Linear {
        if dividend.terms.iter().all(|term| term.1 % divisor == 0) {
            let terms = dividend
                .terms
                .iter()
                .map(|&(var, coefficient)| (var, coefficient / divisor))
                .collect();
            return Linear { terms, constant: dividend.constant.div_euclid(divisor.into()) };
        }
        let is_same = |known: &Variable| matches!(&known.meaning, Meaning::Quotient(of, by) if of == dividend && *by == divisor);
        let var =
            self.variables.iter().position(is_same).map(|index| Var(index as u32)).unwrap_or_else(
                || {
                    let depth = dividend.vars().map(|var| self.depth(var)).max().unwrap_or(0);
                    self.push(depth, Meaning::Quotient(dividend.clone(), divisor))
                },
            );
        var.into()
    }

    pub fn depends_on_counters(&self, linear: &Linear) -> bool {
        linear.vars().any(|var| self.depth(var) > 0)
    }

    /// Adds the constraints that define the quotients deeper than `depth`, or all if that is `None`.
    fn define(&self, mut part: Polyhedron, depth: Option<u32>) -> Option<Polyhedron> {
        for (index, variable) in self.variables.iter().enumerate().rev() {
            let var = Var(index as u32);
            if let Meaning::Quotient(dividend, divisor) = &variable.meaning
                && Some(variable.depth) > depth
                && part.vars().any(|used| used == var)
            {
                let remainder = dividend.combine(1, -divisor, &var.into());
                part = part.with([remainder.negated().plus((*divisor).into()), remainder])?;
            }
        }
        Some(part)
    }

    pub fn is_exhausted(&self) -> bool {
        self.work.get() > MAX_WORK
    }

    fn survives_elimination(&self, part: Polyhedron) -> bool {
        self.work.set(self.work.get() + part.constraints.len());
        self.is_exhausted() || part.eliminate(|_| true).is_some()
    }

    fn has_points(&self, part: &Polyhedron) -> bool {
        let is_plain_bound = |constraint: &Linear| match constraint.terms[..] {
            [(var, _)] => !matches!(self.variables[var.0 as usize].meaning, Meaning::Quotient(..)),
            _ => false,
        };
        part.constraints.iter().all(is_plain_bound)
            || self.define(part.clone(), None).is_some_and(|part| self.survives_elimination(part))
    }

    /// Whether `part` has points whose parameters fit their types.
    fn has_possible_points(&self, part: &Polyhedron) -> bool {
        let bounded = self.define(part.clone(), None).and_then(|part| {
            let mut vars: Vec<_> = part.vars().collect();
            vars.sort_unstable();
            vars.dedup();
            let bounds =
                vars.into_iter().filter_map(|var| match self.variables[var.0 as usize].meaning {
                    Meaning::Parameter(Range { low, high }) => {
                        Some([Linear::from(var).plus(-low), Linear::from(high).minus(&var.into())])
                    }
                    _ => None,
                });
            part.with(bounds.flatten())
        });
        bounded.is_some_and(|part| self.survives_elimination(part))
    }

    pub fn intersect(&self, left: &[Polyhedron], right: &[Polyhedron]) -> Set {
        let pairs = left.iter().flat_map(|a| right.iter().filter_map(|b| a.meet(b)));
        pairs.filter(|part| self.has_points(part)).collect()
    }

    pub fn subtract(&self, left: &[Polyhedron], right: &[Polyhedron]) -> Set {
        let mut rest = left.to_vec();
        for hole in right {
            for part in std::mem::take(&mut rest) {
                if part.meet(hole).is_some_and(|both| self.has_points(&both)) {
                    rest.extend(outside(part, hole).filter(|piece| self.has_points(piece)));
                } else {
                    rest.push(part);
                }
            }
            // Leaving holes out only adds points.
            if rest.len() > MAX_PARTS * MAX_PARTS {
                break;
            }
        }
        rest
    }

    /// Adds `more` to `set`, merging parts whose union is convex.
    pub fn unite(&self, set: &mut Set, more: Set) {
        for mut new in more {
            while let Some((at, merged)) =
                set.iter().enumerate().find_map(|(at, known)| Some((at, self.merge(known, &new)?)))
            {
                set.swap_remove(at);
                new = merged;
            }
            set.push(new);
        }
    }

    /// A cheap union for sets whose number of parts does not matter.
    pub fn add_unless_covered(&self, set: &mut Set, new: Polyhedron) {
        let covers = |outer: &Polyhedron, inner: &Polyhedron| {
            outer.constraints.iter().all(|constraint| inner.states(constraint))
        };
        if !set.iter().any(|known| covers(known, &new)) {
            set.retain(|known| !covers(&new, known));
            set.push(new);
        }
    }

    fn merge(&self, a: &Polyhedron, b: &Polyhedron) -> Option<Polyhedron> {
        let leaves_gap = |a: &Linear| b.excludes(&a.clone().plus(1));
        if self.is_exhausted() || a.constraints.iter().any(leaves_gap) {
            return None;
        }
        let holds_in = |part: &Polyhedron, constraint: &Linear| {
            part.states(constraint)
                || !part
                    .clone()
                    .with([constraint.negated()])
                    .is_some_and(|rest| self.has_points(&rest))
        };
        let shared = [(a, b), (b, a)].into_iter().flat_map(|(own, other)| {
            own.constraints.iter().filter(move |constraint| holds_in(other, constraint))
        });
        let hull = Polyhedron::default().with(shared.cloned())?;
        let is_covered = outside(hull.clone(), a)
            .all(|piece| outside(piece, b).all(|rest| !self.has_points(&rest)));
        is_covered.then_some(hull)
    }

    /// Forgets the counters of the loops deeper than `depth`.
    pub fn project(&self, set: &[Polyhedron], depth: u32) -> Set {
        let shadow = |part: &Polyhedron| {
            self.define(part.clone(), Some(depth))?.eliminate(|var| self.depth(var) > depth)
        };
        set.iter().filter_map(shadow).collect()
    }

    /// The points that come after a point of `set` in the loop at `depth`.
    pub fn after(&mut self, set: &[Polyhedron], depth: u32) -> Set {
        let (counter, later) = (self.counter(depth), self.push(0, Meaning::Free));
        let is_later = Linear::from(later).minus(&counter.into()).plus(-1);
        let pairs: Set =
            set.iter().filter_map(|part| part.clone().with([is_later.clone()])).collect();
        let rename = |constraint: &Linear| {
            constraint.combine(
                1,
                constraint.coefficient(later),
                &Linear::from(counter).minus(&later.into()),
            )
        };
        self.project(&pairs, depth - 1)
            .iter()
            .flat_map(|part| all_of(part.constraints.iter().map(rename)))
            .collect()
    }

    /// Whether some parameters lie in `allowed` and in none of the `restrictions`.
    pub fn can_avoid(&self, allowed: Set, restrictions: &[Polyhedron]) -> bool {
        let mut stack: Vec<_> = allowed.into_iter().map(|part| (part, 0)).collect();
        while !self.is_exhausted() {
            let Some((part, from)) = stack.pop() else { return false };
            if !self.has_possible_points(&part) {
                continue;
            }
            let is_in_the_way = |&at: &usize| {
                part.meet(&restrictions[at]).is_some_and(|both| self.has_possible_points(&both))
            };
            let Some(at) = (from..restrictions.len()).find(is_in_the_way) else { return true };
            stack.extend(outside(part, &restrictions[at]).map(|piece| (piece, at + 1)));
        }
        true
    }
}

/// Disjoint pieces that make up `part` without `hole`. Some may be empty.
fn outside(part: Polyhedron, hole: &Polyhedron) -> impl Iterator<Item = Polyhedron> {
    let mut inside = Some(part);
    hole.constraints.iter().filter_map(move |constraint| {
        let rest = inside.take_if(|rest| !rest.states(constraint))?;
        inside = rest.clone().with([constraint.clone()]);
        rest.with([constraint.negated()])
    })
}
