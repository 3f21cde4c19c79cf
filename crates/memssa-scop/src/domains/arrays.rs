//! What the subscripts of array accesses assume, and where two accesses meet.

use super::Domains;
use super::linearize::{Pieces, difference, pairs, where_};
use crate::detect::Checked;
use crate::effects::Role;
use crate::sets::{Linear, MAX_PARTS, Polyhedron, Set, Var};
use crate::{AccessId, Expr, Reason, Scop};

impl Domains<'_, '_> {
    fn value_at(&mut self, scop: &Scop<'_, '_>, access: AccessId, expr: Expr) -> Option<Pieces> {
        self.linearizer.value(expr, scop[scop[access].statement].scope)
    }

    fn domain_of(&self, scop: &Scop<'_, '_>, access: AccessId) -> &[Polyhedron] {
        self.domain(scop[scop[access].statement].entry)
    }

    /// Restricts the parameters to those for which the subscripts neither wrap nor leave their dimension.
    pub fn assume_in_bounds(&mut self, scop: &Scop<'_, '_>, access: AccessId) -> Checked {
        let Some(element) = &scop[access].element else { return Ok(()) };
        let too_complex = Reason::TooComplex.at(scop[access].inst);
        self.value_at(scop, access, element.subscripts[0]).ok_or(too_complex)?;
        for (&subscript, &size) in element.subscripts[1..].iter().zip(&element.sizes) {
            let is_declared = self.area.evolution.as_constant(size).is_some();
            let subscript = self.value_at(scop, access, subscript).ok_or(too_complex)?;
            let size = self.value_at(scop, access, size).ok_or(too_complex)?;
            for (part, subscript, size) in pairs(&subscript, &size) {
                // Delinearisation cannot tell `A[i][m - 1]` from `A[i + 1][-1]`.
                let below = if is_declared {
                    subscript.negated()
                } else {
                    subscript.combine(1, 1, size).negated()
                };
                self.linearizer.invalid.extend(
                    [below, subscript.minus(size)]
                        .into_iter()
                        .filter_map(|test| part.clone().with([test])),
                );
            }
        }
        let invalid = std::mem::take(&mut self.linearizer.invalid);
        let space = &self.linearizer.space;
        for part in space.project(&space.intersect(self.domain_of(scop, access), &invalid), 0) {
            space.add_unless_covered(&mut self.restrictions, part);
        }
        self.check_work()
    }

    pub fn parameter_count(&self) -> usize {
        self.linearizer.parameter_count()
    }

    /// The parameters that decide which elements an access touches.
    pub fn parameters_of(&mut self, scop: &Scop<'_, '_>, access: AccessId) -> Vec<Var> {
        let subscripts = scop[access].element.iter().flat_map(|element| &element.subscripts);
        let pieces: Pieces = subscripts
            .filter_map(|&subscript| self.value_at(scop, access, subscript))
            .flatten()
            .collect();
        let in_domain = self.domain_of(scop, access).iter().flat_map(Polyhedron::vars);
        let vars = pieces
            .iter()
            .flat_map(|(part, value)| part.vars().chain(value.vars()))
            .chain(in_domain);
        vars.filter(|&var| self.linearizer.space.is_parameter(var)).collect()
    }

    /// Whether an access goes to the same element in all iterations.
    pub fn is_fixed(&mut self, scop: &Scop<'_, '_>, access: AccessId) -> bool {
        scop[access].element.iter().flat_map(|element| &element.subscripts).all(|&subscript| {
            let pieces = self.value_at(scop, access, subscript);
            pieces.is_some_and(|pieces| {
                pieces.iter().all(|(_, value)| !self.linearizer.space.depends_on_counters(value))
            })
        })
    }

    /// The parameters for which `write` hits what the fixed access `read` reads, or else anything at all.
    pub fn conflict(
        &mut self,
        scop: &Scop<'_, '_>,
        write: AccessId,
        read: Option<AccessId>,
    ) -> Set {
        let mut hits = self.domain_of(scop, write).to_vec();
        if let Some(read) = read {
            let overlaps = self.overlaps(scop, write, read).unwrap_or_default();
            let space = &self.linearizer.space;
            let reads = space.project(self.domain_of(scop, read), 0);
            hits =
                overlaps.iter().chain([&reads]).fold(hits, |hits, set| space.intersect(&hits, set));
        }
        self.linearizer.space.project(&hits, 0)
    }

    /// Conditions that all hold where two accesses to one array overlap.
    fn overlaps(
        &mut self,
        scop: &Scop<'_, '_>,
        first: AccessId,
        second: AccessId,
    ) -> Option<Vec<Set>> {
        let (one, other) = (scop[first].element.as_ref()?, scop[second].element.as_ref()?);
        if !one.sizes.is_empty() && one.sizes == other.sizes {
            let equal = one.subscripts.iter().zip(&other.subscripts).map(|(&a, &b)| {
                let gap =
                    difference(&self.value_at(scop, first, a)?, &self.value_at(scop, second, b)?);
                Some(where_(&gap, |gap| [gap.clone(), gap.times(-1)]))
            });
            return equal.collect();
        }
        let ([start, end], [other_start, other_end]) =
            (self.bytes(scop, first)?, self.bytes(scop, second)?);
        let gaps = [difference(&end, &other_start), difference(&other_end, &start)];
        Some(gaps.iter().map(|gap| where_(gap, |gap| [gap.clone().plus(-1)])).collect())
    }

    /// The offsets at which an access starts and ends.
    fn bytes(&mut self, scop: &Scop<'_, '_>, access: AccessId) -> Option<[Pieces; 2]> {
        let (body, evolution) = (self.body, self.area.evolution);
        let (element, inst) = (scop[access].element.as_ref()?, scop[access].inst?);
        let mut index = element.subscripts[0];
        for (&subscript, &size) in element.subscripts[1..].iter().zip(&element.sizes) {
            index =
                evolution.add(&[evolution.scale(index, evolution.as_constant(size)?), subscript]);
        }
        let start = self.value_at(scop, access, evolution.scale(index, element.unit.into()))?;
        let length = match body.role(inst) {
            Role::Fill | Role::Copy => self.value_at(
                scop,
                access,
                evolution.at(body.function.operands(inst)[2], body.scope_of(inst)),
            )?,
            _ => vec![(Polyhedron::default(), Linear::from(i128::from(body.element_size(inst)?)))],
        };
        let end = pairs(&start, &length)
            .map(|(part, start, length)| (part, start.combine(1, 1, length)))
            .collect();
        Some([start, end])
    }

    /// Assumes that the parameters avoid `parameters`, unless that set is too complex.
    pub fn assume_outside(&mut self, parameters: Set) -> bool {
        let mut merged = Set::new();
        self.linearizer.space.unite(&mut merged, parameters);
        let is_simple = merged.len() < MAX_PARTS;
        self.restrictions.extend(merged);
        is_simple
    }
}
