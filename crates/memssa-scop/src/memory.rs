//! Which arrays may overlap, and which loads are safe anywhere.

use memssa::{Effects, Host, Location, MemorySsa, Size};
use memssa_ir::{GlobalKind, Inst, Linkage, MetadataKind, Opcode, Operation, Value, ValueKind};
use memssa_llvm::inst_id;

use crate::body::{Body, leader};

/// How many casts and constant offsets are looked through to find the object of a load.
const MAX_STRIPPED: usize = 16;

impl Body<'_, '_> {
    /// Whether `load` cannot trap, wherever it runs.
    pub fn is_safe_to_load(&self, load: Inst) -> bool {
        let (module, types) = (self.module, self.module.types());
        let (mut pointer, mut offset) = (self.function.operands(load)[0], 0i128);
        for _ in 0..MAX_STRIPPED {
            let Some(step) = self.function.operation(module, pointer) else { break };
            let bytes = match step.opcode {
                Opcode::BitCast => Some(0),
                Opcode::GetElementPtr => self.constant_offset(&step),
                _ => None,
            };
            let Some(bytes) = bytes else { break };
            (pointer, offset) = (step.operands[0], offset + bytes);
        }
        let size_and_align = match pointer.kind() {
            ValueKind::Global(global)
                if module[global].kind == GlobalKind::Variable
                    && module[global].linkage != Linkage::ExternWeak =>
            {
                types
                    .layout(module[global].value_type)
                    .map(|layout| (layout.store_size, module[global].align.unwrap_or(layout.align)))
            }
            ValueKind::Arg(arg) => module.signature(self.function.global()).map(|signature| {
                let attrs = &signature.param_attrs[arg.index()];
                (
                    attrs
                        .dereferenceable()
                        .max(attrs.pointee().and_then(|ty| types.store_size(ty)).unwrap_or(0)),
                    attrs.align(),
                )
            }),
            ValueKind::Inst(inst) => self
                .operands_if(pointer, Opcode::Alloca)
                .filter(|count| self.int(count[0]) == Some(1))
                .and_then(|_| {
                    Some((
                        types.store_size(self.function[inst].source_type())?,
                        self.function[inst].align(),
                    ))
                }),
            _ => None,
        };
        let (needed, align) = (
            types.store_size(self.function[load].ty()).unwrap_or(u64::MAX),
            self.function[load].align(),
        );
        size_and_align.is_some_and(|(size, known)| {
            offset >= 0
                && offset + i128::from(needed) <= size.into()
                && known >= align
                && offset % i128::from(align) == 0
        })
    }

    fn constant_offset(&self, step: &Operation<'_>) -> Option<i128> {
        let types = self.module.types();
        let mut ty = step.source_type;
        let mut indices = step.operands[1..].iter().map(|&index| self.module.as_int(index));
        let first = indices
            .next()
            .unwrap_or(Some(0))?
            .checked_mul(types.alloc_size(ty)?.try_into().ok()?)?;
        indices.try_fold(i128::from(first), |offset, index| {
            let index = u32::try_from(index?).ok()?;
            let field = types.layout(ty)?.offsets.get(index as usize).copied();
            ty = types.element(ty, index.into())?;
            Some(
                offset
                    + field
                        .map_or(i128::from(types.alloc_size(ty)?) * i128::from(index), i128::from),
            )
        })
    }

    /// Whether any bytes of the objects behind two pointers may be the same.
    pub fn may_alias(&self, first: Value, second: Value) -> bool {
        let [first, second] =
            [first, second].map(|base| Location::new(self.host.id(base), Size::Anywhere));
        let mut ssa = self.ssa.borrow_mut();
        ssa.get_or_insert_with(|| MemorySsa::new(&self.host).into())
            .walker(&self.host)
            .may_alias(first, second)
    }

    /// Whether the type tags or the scopes of two accesses promise that they never meet.
    fn are_labelled_apart(&self, first: Inst, second: Inst) -> bool {
        let [first, second] = [first, second].map(|inst| {
            let mut effects = Effects::default();
            self.host.effects(inst_id(inst), &mut effects);
            effects
        });
        first.tag.zip(second.tag).is_some_and(|(a, b)| a != b && self.host.tags_are_disjoint(a, b))
            || first
                .mark
                .zip(second.mark)
                .is_some_and(|(a, b)| self.host.never_alias(a, b, |_| true))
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
            let is_twin =
                |&other: &usize| accesses[other].0 == base && tags(accesses[other].1) == tags(inst);
            if let Some(twin) = distinct.iter().copied().find(is_twin) {
                leaders[at] = twin;
                continue;
            }
            for &other in &distinct {
                let (own, theirs) = (leader(&mut leaders, at), leader(&mut leaders, other));
                let (other_base, other_inst) = accesses[other];
                if own != theirs
                    && (base == other_base
                        || !self.are_labelled_apart(inst, other_inst)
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
