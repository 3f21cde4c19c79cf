//! Linear forms over the integers.

use smallvec::SmallVec;

/// A parameter, a loop counter or a quotient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(pub(super) u32);

/// A sum of multiples of variables, and a constant. As a constraint it says "at least zero".
///
/// Arithmetic saturates. Only constants of 128-bit types come near that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    /// Sorted, and without zeros.
    pub(super) terms: SmallVec<[(Var, i64); 3]>,
    pub(super) constant: i128,
}

impl From<Var> for Linear {
    fn from(var: Var) -> Self {
        Self { terms: SmallVec::from_slice(&[(var, 1)]), constant: 0 }
    }
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

impl Linear {
    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn coefficient(&self, var: Var) -> i64 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.terms.iter().map(|term| term.0)
    }

    /// `own * self + factor * other`.
    pub fn combine(&self, own: i64, factor: i64, other: &Self) -> Self {
        let mut terms: SmallVec<[(Var, i64); 3]> =
            self.terms.iter().map(|&(var, a)| (var, a.saturating_mul(own))).collect();
        for &(var, b) in &other.terms {
            let b = b.saturating_mul(factor);
            match terms.binary_search_by_key(&var, |term| term.0) {
                Ok(at) => terms[at].1 = terms[at].1.saturating_add(b),
                Err(at) => terms.insert(at, (var, b)),
            }
        }
        terms.retain(|term| term.1 != 0);
        let constant = self
            .constant
            .saturating_mul(own.into())
            .saturating_add(other.constant.saturating_mul(factor.into()));
        Self { terms, constant }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.combine(1, -1, other)
    }

    pub fn times(&self, factor: i64) -> Self {
        self.combine(factor, 0, &Self::default())
    }

    pub fn plus(mut self, constant: i128) -> Self {
        self.constant = self.constant.saturating_add(constant);
        self
    }

    /// The constraint that holds exactly where this one does not.
    pub fn negated(&self) -> Self {
        self.times(-1).plus(-1)
    }

    /// Divides a constraint by the common factor of its terms, rounding to the integers.
    pub(super) fn tighten(&mut self) {
        let divisor =
            self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1.unsigned_abs()));
        if let Ok(divisor @ 2..) = i64::try_from(divisor) {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor.into());
        }
    }

    pub(super) fn opposes(&self, other: &Self) -> bool {
        self.terms.len() == other.terms.len()
            && self
                .terms
                .iter()
                .zip(&other.terms)
                .all(|(a, b)| a.0 == b.0 && a.1 == b.1.wrapping_neg())
    }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
