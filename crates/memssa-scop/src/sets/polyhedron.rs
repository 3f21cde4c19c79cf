//! Conjunctions of linear constraints, and Fourier-Motzkin elimination on them.

use super::{Linear, Var};

/// An elimination drops the constraints past this number, which over-approximates the set.
const MAX_COMBINATIONS: usize = 256;

/// The integer points that meet all constraints. No two of those have the same terms.
#[derive(Clone, Debug, Default)]
pub(crate) struct Polyhedron {
    pub(super) constraints: Vec<Linear>,
}

impl Polyhedron {
    /// Adds a constraint. `None` says that plainly no point is left.
    pub(super) fn add(&mut self, mut new: Linear) -> Option<()> {
        if let Some(constant) = new.as_constant() {
            return (constant >= 0).then_some(());
        }
        new.tighten();
        if self.excludes(&new) {
            return None;
        }
        match self.constraints.iter_mut().find(|known| known.terms == new.terms) {
            Some(known) => known.constant = known.constant.min(new.constant),
            None => self.constraints.push(new),
        }
        Some(())
    }

    /// Whether one constraint alone contradicts `other`.
    pub(super) fn excludes(&self, other: &Linear) -> bool {
        self.constraints
            .iter()
            .any(|known| known.opposes(other) && known.constant.saturating_add(other.constant) < 0)
    }

    /// Whether one constraint alone implies `other`.
    pub(super) fn states(&self, other: &Linear) -> bool {
        self.constraints
            .iter()
            .any(|known| known.terms == other.terms && known.constant <= other.constant)
    }

    pub fn with(mut self, constraints: impl IntoIterator<Item = Linear>) -> Option<Self> {
        constraints.into_iter().try_for_each(|constraint| self.add(constraint))?;
        Some(self)
    }

    pub fn meet(&self, other: &Self) -> Option<Self> {
        if other.constraints.iter().any(|constraint| self.excludes(constraint)) {
            return None;
        }
        self.clone().with(other.constraints.iter().cloned())
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.constraints.iter().flat_map(Linear::vars)
    }

    /// The projection onto the other variables. It holds every projected point, and may hold more.
    pub(super) fn eliminate(mut self, is_eliminated: impl Fn(Var) -> bool) -> Option<Self> {
        while let Some(var) = self.cheapest(&is_eliminated) {
            let bounds: Vec<_> = self
                .constraints
                .extract_if(.., |constraint| constraint.coefficient(var) != 0)
                .collect();
            let side =
                |sign| bounds.iter().filter(move |bound| bound.coefficient(var).signum() == sign);
            let pairs = side(1).flat_map(|lower| side(-1).map(move |upper| (lower, upper)));
            for (lower, upper) in
                pairs.take(MAX_COMBINATIONS.saturating_sub(self.constraints.len()))
            {
                let combined = lower.combine(
                    upper.coefficient(var).saturating_neg(),
                    lower.coefficient(var),
                    upper,
                );
                if combined
                    .terms
                    .iter()
                    .all(|term| term.0 != var && term.1.unsigned_abs() < 1 << 62)
                {
                    self.add(combined)?;
                }
            }
        }
        Some(self)
    }

    /// The variable whose elimination is exact, if there is one, and makes the fewest constraints.
    fn cheapest(&self, is_eliminated: &impl Fn(Var) -> bool) -> Option<Var> {
        let mut tallies = smallvec::SmallVec::<[(Var, [(u32, bool); 2]); 16]>::new();
        for &(var, coefficient) in self.constraints.iter().flat_map(|constraint| &constraint.terms)
        {
            if is_eliminated(var) {
                let at = tallies.iter().position(|tally| tally.0 == var).unwrap_or_else(|| {
                    tallies.push((var, Default::default()));
                    tallies.len() - 1
                });
                let (count, is_scaled) = &mut tallies[at].1[usize::from(coefficient > 0)];
                *count += 1;
                *is_scaled |= coefficient.unsigned_abs() != 1;
            }
        }
        tallies
            .iter()
            .min_by_key(|(_, [upper, lower])| (upper.1 && lower.1, upper.0 * lower.0))
            .map(|tally| tally.0)
    }
}
