//! Which arrays may overlap, and which instructions write through a pointer.

use hashbrown::HashMap;
use memssa::{AliasAnalysis, AliasResult, Host, Location, Size, tags_are_disjoint};
use memssa_ir::{Inst, MetadataKind, Value};

use crate::body::{Body, leader};

impl Body<'_, '_> {
    /// Whether any bytes of the objects behind two pointers may be the same.
    pub fn may_alias(&self, first: Value, second: Value) -> bool {
        let [first, second] =
            [first, second].map(|base| Location::new(self.host.id(base), Size::Anywhere));
        let mut analysis = self.aliases.borrow_mut();
        let analysis = analysis.get_or_insert_with(|| AliasAnalysis::new(&self.host).into());
        analysis.queries(&self.host).alias(first, second) != AliasResult::NoAlias
    }

    /// The instructions that may write, and have `pointer` for an operand.
    pub fn writers_through(&self, pointer: Value) -> &[Inst] {
        let all = self.writers.get_or_init(|| {
            let mut all: HashMap<_, Vec<_>> = HashMap::new();
            for inst in self.function.all_insts().filter(|&inst| self.may_write(inst)) {
                self.function
                    .operands(inst)
                    .iter()
                    .for_each(|&it| all.entry(it).or_default().push(inst));
            }
            all
        });
        all.get(&pointer).map_or(&[], Vec::as_slice)
    }

    /// Whether the type tags or the scopes of two accesses show that they never alias.
    fn are_disjoint_by_metadata(&self, first: Inst, second: Inst) -> bool {
        let [first, second] = [first, second].map(|inst| self.effects(inst));
        let (tags, scopes) = (first.tag.zip(second.tag), first.scopes.zip(second.scopes));
        tags.is_some_and(|(a, b)| tags_are_disjoint(&self.host, a, b))
            || scopes.is_some_and(|(a, b)| self.host.scopes_are_disjoint(a, b, |_| true))
    }

    /// The positions of `accesses`, grouped by possible overlap. Groups with a single base are left out.
    pub fn alias_groups(&self, accesses: &[(Value, Inst)]) -> Vec<Vec<usize>> {
        let tags = |inst| {
            [MetadataKind::Tbaa, MetadataKind::AliasScope, MetadataKind::NoAlias]
                .map(|kind| self.function.attachment(inst, kind))
        };
        let mut leaders: Vec<_> = (0..accesses.len()).collect();
        let mut distinct: Vec<usize> = Vec::new();
        for (at, &(base, inst)) in accesses.iter().enumerate() {
            let is_equivalent =
                |&other: &usize| accesses[other].0 == base && tags(accesses[other].1) == tags(inst);
            if let Some(equivalent) = distinct.iter().copied().find(is_equivalent) {
                leaders[at] = equivalent;
                continue;
            }
            for &other in &distinct {
                let (own, theirs) = (leader(&mut leaders, at), leader(&mut leaders, other));
                let (other_base, other_inst) = accesses[other];
                if own != theirs
                    && (base == other_base
                        || !self.are_disjoint_by_metadata(inst, other_inst)
                            && self.may_alias(base, other_base))
                {
                    leaders[own] = theirs;
                }
            }
            distinct.push(at);
        }
        let mut groups = vec![Vec::new(); accesses.len()];
        for at in 0..accesses.len() {
            groups[leader(&mut leaders, at)].push(at);
        }
        groups.retain(|group| group.iter().any(|&at| accesses[at].0 != accesses[group[0]].0));
        groups
    }
}
