//! What instructions do to memory, and which arrays may overlap.

use memssa::Host;
use memssa_ir::{
    Block, FnFlags, GlobalKind, Inst, Linkage, MetadataKind, Opcode, Operation, ParamFlags, Value,
    ValueKind,
};
use memssa_llvm::{Intrinsic, inst_id};

use crate::body::{Body, leader};

/// How an instruction is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It touches no memory.
    Pure,
    /// A marker or annotation, which is left out.
    Ignored,
    Load,
    Store,
    /// `memset`.
    Fill,
    /// `memcpy` or `memmove`.
    Copy,
    /// A call that may touch memory, or does not return.
    OpaqueCall,
    Unsupported,
}

const MAX_STRIPPED: usize = 16;
const IGNORED: [&str; 9] = [
    "lifetime.",
    "invariant.start",
    "invariant.end",
    "var.annotation",
    "ptr.annotation",
    "annotation",
    "donothing",
    "assume",
    "dbg.",
];

impl<'a, 't> Body<'a, 't> {
    /// The name of the intrinsic that `inst` calls, without `llvm.`.
    pub fn intrinsic(&self, inst: Inst) -> Option<&'a [u8]> {
        self.function.call(inst)?.callee_name(self.module)?.strip_prefix(b"llvm.")
    }

    pub fn role(&self, inst: Inst) -> Role {
        let data = &self.function[inst];
        match data.opcode() {
            _ if data.is_volatile() || data.ordering().is_some() => Role::Unsupported,
            Opcode::Load => Role::Load,
            Opcode::Store => Role::Store,
            Opcode::Call => self.call_role(inst),
            Opcode::VaArg | Opcode::LandingPad | Opcode::CatchPad => Role::Unsupported,
            _ => Role::Pure,
        }
    }

    fn call_role(&self, inst: Inst) -> Role {
        let name = self.intrinsic(inst).unwrap_or_default();
        let has_length = self.function.operands(inst).len() > 4;
        match self.host.intrinsic(inst) {
            _ if IGNORED.iter().any(|prefix| name.starts_with(prefix.as_bytes())) => Role::Ignored,
            Some(Intrinsic::Memset) if has_length => Role::Fill,
            Some(Intrinsic::Memcpy | Intrinsic::Memmove) if has_length => Role::Copy,
            None if self.host.role(inst_id(inst)).is_none()
                && !self.host.call_flags(inst).contains(FnFlags::NORETURN) =>
            {
                Role::Pure
            }
            _ => Role::OpaqueCall,
        }
    }

    /// Whether LLVM turns `inst` into something that is no instruction when it reads the text.
    pub fn is_vanishing(&self, inst: Inst) -> bool {
        self.intrinsic(inst).is_some_and(|name| name.starts_with(b"dbg."))
    }

    /// The first call in `block` that cannot be modelled.
    pub fn opaque_call(&self, block: Block) -> Option<Inst> {
        let find = || self.function.insts(block).find(|&inst| self.role(inst) == Role::OpaqueCall);
        *self.opaque_calls[block.index()].get_or_init(find)
    }

    pub fn may_write(&self, inst: Inst) -> bool {
        self.host.role(inst_id(inst)) == Some(memssa::Role::Def)
    }

    /// Whether the next instruction is sure to run after `inst`.
    pub fn always_continues(&self, inst: Inst) -> bool {
        !self.function[inst].opcode().is_call()
            || self.host.call_flags(inst).contains(FnFlags::NOUNWIND | FnFlags::WILLRETURN)
    }

    /// Whether `inst` must keep its place among others of its kind.
    pub fn is_ordered(&self, inst: Inst) -> bool {
        self.role(inst) != Role::Pure || !self.always_continues(inst)
    }

    /// Whether `inst` can run anywhere that its operands are available.
    pub fn is_speculatable(&self, inst: Inst) -> bool {
        let operands = self.function.operands(inst);
        let divisor = || self.int(operands[1]).unwrap_or(0);
        !self.is_ordered(inst)
            && match self.function[inst].opcode() {
                Opcode::UDiv | Opcode::URem => divisor() != 0,
                Opcode::SDiv | Opcode::SRem => !matches!(divisor(), 0 | -1),
                Opcode::Call => self.host.call_flags(inst).contains(FnFlags::SPECULATABLE),
                opcode => {
                    !matches!(opcode, Opcode::Phi | Opcode::Alloca) && !opcode.is_terminator()
                }
            }
    }

    pub fn returned_argument(&self, inst: Inst) -> Option<Value> {
        let call = self.function.call(inst)?;
        let declared =
            call.direct_callee(self.module).and_then(|callee| self.module.signature(callee));
        let lists = [call.arg_attrs(), declared.map_or(&[], |signature| signature.param_attrs)];
        let at = lists.iter().find_map(|list| {
            list.iter().position(|attrs| attrs.flags.contains(ParamFlags::RETURNED))
        })?;
        call.args()
            .get(at)
            .copied()
            .filter(|&argument| self.type_of(argument) == self.function[inst].ty())
    }

    /// The bytes of one element that a load or store accesses.
    pub fn element_size(&self, inst: Inst) -> Option<u64> {
        let ty = match self.function[inst].opcode() {
            Opcode::Load => self.function[inst].ty(),
            Opcode::Store => self.type_of(self.function.operands(inst)[0]),
            _ => return None,
        };
        self.module.types().alloc_size(ty)
    }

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

    /// Whether any bytes of two objects may be the same, as far as the given accesses go.
    pub fn may_alias(&self, first: (Value, Option<Inst>), second: (Value, Option<Inst>)) -> bool {
        first.0 != Value::NULL && second.0 != Value::NULL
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
                        || self.may_alias((base, Some(inst)), (other_base, Some(other_inst))))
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
