//! Which instructions get an access, and what each does to memory.
//!
//! Roles are LLVM's, but for one: a call that touches no memory still reads its `byval` arguments,
//! and gets a use. Effects may say less than a role suggests, but never more.

use memssa::{Callee, Effects, Location, Mode, Role, Size, Spaces, Target};
use memssa_ir as ir;
use memssa_ir::{FnFlags, MemoryEffects, MemoryKind, MetadataKind, ModRef, Opcode, Ordering};
use memssa_ir::{ParamFlags, Type};

use crate::builtin::Reach;
use crate::callee::{CallSite, bundle_access};
use crate::declaration::Declaration;
use crate::host::{FunctionHost, symbol_id};
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;
use crate::scopes;

/// State that no pointer reaches, such as an allocator's.
const HIDDEN: Spaces = Spaces(1 << 1);
/// `errno`. A location small enough to be it lies here as well as in the main space.
const ERRNO: Spaces = Spaces(1 << 2);
/// All that a pointer can reach.
const ADDRESSABLE: Spaces = Spaces(Spaces::MAIN.0 | ERRNO.0);
const ERRNO_BYTES: u64 = 4;

/// `stackrestore` names the slots that it frees if there are no more than this.
const MAX_FREED_SLOTS: usize = 16;

fn mode(access: ModRef) -> Mode {
    [Mode::NONE, Mode::READ, Mode::WRITE, Mode::BOTH][usize::from(access.bits())]
}

impl FunctionHost<'_, '_> {
    #[inline]
    pub(crate) fn role_of(&self, inst: ir::Inst) -> Option<Role> {
        let data = &self.function()[inst];
        match data.opcode() {
            Opcode::Load => {
                let is_ordered = data.ordering().is_some_and(|order| order != Ordering::Unordered);
                Some(if is_ordered || data.is_volatile() { Role::Def } else { Role::Use })
            }
            Opcode::Store
            | Opcode::AtomicRmw
            | Opcode::CmpXchg
            | Opcode::Fence
            | Opcode::VaArg
            | Opcode::CatchPad
            | Opcode::CatchRet => Some(Role::Def),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.role_of_call(inst),
            _ => None,
        }
    }

    #[inline(never)]
    fn role_of_call(&self, inst: ir::Inst) -> Option<Role> {
        let call = self.function().call(inst)?;
        let access =
            self.declared_memory(inst, call, self.context.declaration(call.callee())).overall();
        let role = if access.contains(ModRef::WRITE) { Role::Def } else { Role::Use };
        (!access.is_empty() || self.copies_argument(call)).then_some(role)
    }

    /// Whether LLVM gives `inst`, which has a use, one too.
    #[inline]
    pub(crate) fn is_listed_use(&self, inst: ir::Inst) -> bool {
        self.function().call(inst).is_none_or(|call| {
            let callee = self.context.declaration(call.callee());
            self.declared_memory(inst, call, callee) != MemoryEffects::NONE
        })
    }

    /// Whether `call` passes some memory `byval`.
    #[inline]
    pub(crate) fn copies_argument(&self, call: ir::Call<'_>) -> bool {
        let declared = &self.context.declaration(call.callee()).parameters;
        declared.iter().any(|parameter| parameter.by_value.is_some())
            || call.arg_attrs().iter().any(|attrs| attrs.flags.contains(ParamFlags::BYVAL))
    }

    /// The memory that LLVM takes a call to touch.
    #[inline(always)]
    fn declared_memory(
        &self,
        inst: ir::Inst,
        call: ir::Call<'_>,
        callee: &Declaration,
    ) -> MemoryEffects {
        let is_ignored = match (callee.intrinsic, call.args()) {
            (Some(Intrinsic::Hint | Intrinsic::ScopeDeclaration), _) => true,
            // LLVM drops these when it upgrades them to one operand.
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[_, pointer]) => {
                !self.is_alloca(self.without_casts(pointer))
            }
            _ => false,
        };
        let tag = self.function().attachment(inst, MetadataKind::Tbaa);
        if is_ignored || tag.is_some_and(|tag| self.context.tags.get(self.module, tag).immutable) {
            return MemoryEffects::NONE;
        }
        call.attrs().memory
            & (callee.declared_memory | MemoryEffects::everywhere(self.bundle_access(call)))
    }

    /// Adds all but type tags, scopes and invariance. `stand_in` may replace or leave out a call's
    /// pointer arguments.
    #[inline]
    pub(crate) fn describe_unlabelled(
        &self,
        inst: ir::Inst,
        stand_in: impl Fn(ir::Value) -> Option<ir::Value>,
        effects: &mut Effects,
    ) {
        let function = self.function();
        let (data, operands) = (&function[inst], function.operands(inst));
        let type_of = |value| function.type_of(self.module, value);
        let (mode, pointer, moved) = match (data.opcode(), operands) {
            _ if data.is_volatile() || data.ordering().is_some() => {
                return self.describe_rare(inst, effects);
            }
            (Opcode::Load, &[pointer]) => (Mode::READ, pointer, inst.into()),
            (Opcode::Store, &[value, pointer]) => (Mode::WRITE, pointer, value),
            _ => {
                return match function.call(inst) {
                    Some(call) => self.describe_call(inst, call, stand_in, effects),
                    None => self.describe_rare(inst, effects),
                };
            }
        };
        let ty = type_of(moved);
        effects.add(mode, self.location(pointer, self.size_of(ty)));
        effects.moves_pointer = self.module.types().is_pointer(ty).then(|| self.id(moved));
    }

    #[cold]
    fn describe_rare(&self, inst: ir::Inst, effects: &mut Effects) {
        let function = self.function();
        let (data, operands) = (&function[inst], function.operands(inst));
        let type_of = |value| function.type_of(self.module, value);
        let (mode, pointer, size) = match data.opcode() {
            Opcode::Load => (Mode::READ, operands[0], self.size_of(data.ty())),
            Opcode::Store => (Mode::WRITE, operands[1], self.size_of(type_of(operands[0]))),
            Opcode::AtomicRmw => (Mode::BOTH, operands[0], self.size_of(data.ty())),
            Opcode::CmpXchg => {
                (Mode::BOTH, operands[0], at_most(self.size_of(type_of(operands[1]))))
            }
            Opcode::VaArg => {
                // The list leads to the arguments themselves.
                effects.read(Target::Shared(Spaces::MAIN));
                (Mode::BOTH, operands[0], Size::Onward)
            }
            Opcode::Fence => {
                effects.fence = true;
                return order(data.ordering(), effects);
            }
            Opcode::CatchPad | Opcode::CatchRet => {
                return effects.add(Mode::BOTH, Target::Shared(Spaces::ALL));
            }
            _ => return,
        };
        effects.add(mode, self.location(pointer, size));
        if data.is_volatile() {
            effects.volatile();
        }
        if data.ordering().is_some() {
            // Only the half that reads can acquire, and only the half that writes can release.
            order(data.ordering(), effects);
            order(data.failure_ordering(), effects);
            effects.acquires.take_if(|_| !mode.reads());
            effects.releases.take_if(|_| !mode.writes());
        }
    }

    #[inline]
    pub(crate) fn describe_labels(&self, inst: ir::Inst, effects: &mut Effects) {
        let (function, rules) = (self.function(), self.rules);
        let (mut inside, mut apart, mut invariant) = (None, None, false);
        for attachment in function.attachments(inst) {
            match attachment.kind {
                Some(MetadataKind::Tbaa) if rules.contains(Rules::TBAA) => {
                    let tagged = self.context.tags.get(self.module, attachment.node);
                    effects.tag = tagged.tag;
                    invariant |= tagged.immutable;
                }
                Some(MetadataKind::AliasScope) => inside = Some(attachment.node),
                Some(MetadataKind::NoAlias) => apart = Some(attachment.node),
                Some(MetadataKind::InvariantLoad) => invariant = true,
                Some(MetadataKind::InvariantGroup) if rules.contains(Rules::INVARIANTS) => {
                    let data = &function[inst];
                    let is_plain = !data.is_volatile() && data.ordering().is_none();
                    let pointer = function.address(inst).filter(|_| is_plain);
                    effects.invariant_group = pointer.map(|it| self.id(self.without_casts(it)));
                }
                _ => {}
            }
        }
        effects.mark = scopes::mark(inside, apart).filter(|_| rules.contains(Rules::SCOPES));
        effects.invariant = invariant
            && rules.contains(Rules::INVARIANTS)
            && function[inst].opcode() == Opcode::Load
            && self.role_of(inst) == Some(Role::Use);
    }

    #[inline(never)]
    fn describe_call(
        &self,
        inst: ir::Inst,
        call: ir::Call<'_>,
        stand_in: impl Fn(ir::Value) -> Option<ir::Value>,
        effects: &mut Effects,
    ) {
        let site = self.call_site(call);
        let memory = self.declared_memory(inst, call, site.declaration);
        if memory == MemoryEffects::NONE {
            if self.copies_argument(call) {
                self.describe_arguments(inst, &site, memory, stand_in, effects);
            }
            return;
        }
        let memory = memory
            & (site.declaration.memory | MemoryEffects::everywhere(self.bundle_access(call)));
        let writes = memory.overall().contains(ModRef::WRITE);
        effects.returns_twice = writes && site.flags().contains(FnFlags::RETURNS_TWICE);

        match (site.declaration.intrinsic, call.args()) {
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., pointer]) if writes => {
                let size = self.alloca_size(self.without_casts(pointer));
                return effects
                    .write(self.location(pointer, size.map_or(Size::Onward, Size::Exactly)));
            }
            (
                Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset),
                &[_, _, _, .., volatile],
            ) if writes && self.module.as_int(volatile) != Some(0) => {
                effects.volatile();
            }
            (Some(Intrinsic::StackRestore), _) if writes => self.free_dynamic_slots(effects),
            _ => {}
        }
        self.describe_arguments(inst, &site, memory, stand_in, effects);
        describe_shared(&site, memory, effects);
        for bundle in call.bundles(self.module) {
            for &operand in bundle.operands.iter().filter(|&&operand| self.is_pointer(operand)) {
                let access = bundle_access(bundle) & memory.overall();
                effects.add(mode(access), self.location(operand, Size::Anywhere));
            }
        }
        let data = &self.function()[inst];
        let result = self.module.types().is_pointer(data.ty()).then(|| inst.into());
        effects.call = self.callee(inst, &site).map(|callee| memssa::Call {
            callee,
            result: result.map(|result| self.id(result)),
            catches: data.opcode() != Opcode::Call,
        });
        if let (None, Some(result)) = (effects.call, result)
            && site.returns_fresh_memory()
            && memory.on(MemoryKind::Other).contains(ModRef::WRITE)
        {
            effects.write(self.location(result, Size::Anywhere));
        }
    }

    /// What to find a summary under, unless none may narrow the call: a builtin needs none, a
    /// bundle acts apart from the body, and a call at the wrong type mixes up its arguments.
    #[inline(always)]
    pub(crate) fn callee(&self, inst: ir::Inst, site: &CallSite<'_>) -> Option<Callee> {
        let callee = site.call.callee();
        let is_mistyped = site.direct.is_none() && !callee.is_local();
        if site.declaration.is_leaf || is_mistyped || !self.bundle_access(site.call).is_empty() {
            return None;
        }
        Some(match site.direct {
            Some(function) => Callee::Direct(symbol_id(function)),
            None if self.listed_callees(inst).is_some() => Callee::Indirect(self.id(inst.into())),
            None => Callee::Indirect(self.id(callee)),
        })
    }

    #[inline(always)]
    fn describe_arguments(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        memory: MemoryEffects,
        stand_in: impl Fn(ir::Value) -> Option<ir::Value>,
        effects: &mut Effects,
    ) {
        let types = self.module.types();
        let allowed = memory.on(MemoryKind::Argument);
        for (position, &value) in site.call.args().iter().enumerate() {
            let ty = self.function().type_of(self.module, value);
            if ty != Type::PTR && !types.is_pointer(types.scalar(ty)) {
                continue;
            }
            let Some(value) = stand_in(value) else { continue };
            let argument = site.argument(position);
            let access = argument.access & allowed;
            if !types.is_pointer(ty) {
                // Each pointer escaped when it was put into the vector.
                effects.add(mode(access), Target::Shared(ADDRESSABLE));
            } else if let Some(copied) = argument.by_value {
                let size = types.alloc_size(copied).map_or(Size::Onward, Size::AtMost);
                effects.read(self.location(value, size));
            } else if !access.is_empty() {
                let size = match (argument.reach, site.declaration.intrinsic) {
                    (Reach::Anywhere, None) => Size::Anywhere,
                    (reach, _) => self.reach(inst, site, reach),
                };
                let location = self.location(value, size);
                effects.argument(position as u32, mode(access), location);
            }
        }
    }

    #[inline(never)]
    fn reach(&self, inst: ir::Inst, site: &CallSite<'_>, reach: Reach) -> Size {
        let args = site.call.args();
        let length = |position: u8| {
            let bytes = args.get(usize::from(position)).and_then(|&it| self.module.as_uint(it));
            bytes.filter(|&bytes| i64::try_from(bytes).is_ok()).map_or(Size::Onward, Size::Exactly)
        };
        match (reach, site.declaration.intrinsic) {
            (_, Some(Intrinsic::MaskedLoad)) => at_most(self.size_of(self.function()[inst].ty())),
            (_, Some(Intrinsic::MaskedStore)) => {
                at_most(self.size_of(self.function().type_of(self.module, args[0])))
            }
            (Reach::Anywhere, _) => Size::Anywhere,
            (Reach::Onward, _) => Size::Onward,
            (Reach::Bytes(bytes), _) => Size::AtMost(bytes.into()),
            (Reach::Exactly(position), _) => length(position),
            (Reach::AtMost(position), _) => at_most(length(position)),
        }
    }

    /// Restoring the stack pointer frees slots that were made after the entry, escaped or not.
    fn free_dynamic_slots(&self, effects: &mut Effects) {
        let function = self.function();
        let slots = self.notes.dynamic_slots.get_or_init(|| {
            let is_dynamic = |&inst: &ir::Inst| {
                let data = &function[inst];
                data.opcode() == Opcode::Alloca
                    && (data.block() != function.entry()
                        || data.flags().contains(ir::Flags::INALLOCA)
                        || self.module.as_int(function.operands(inst)[0]).is_none())
            };
            function.all_insts().filter(is_dynamic).collect()
        });
        if slots.len() > MAX_FREED_SLOTS {
            return effects.write(Target::All(Spaces::MAIN));
        }
        for &slot in slots {
            effects.write(self.location(slot.into(), Size::Anywhere));
        }
    }

    #[inline]
    pub(crate) fn size_of(&self, ty: Type) -> Size {
        let known = self.context.sizes.get(ty.to_bits() as usize).copied();
        known
            .unwrap_or_else(|| self.module.types().store_size(ty))
            .map_or(Size::Onward, Size::Exactly)
    }

    /// The `size` bytes at `pointer`, in the spaces that this host gives its own accesses.
    #[inline]
    pub fn location(&self, pointer: ir::Value, size: Size) -> Location {
        let spaces = if may_be_errno(size) { ADDRESSABLE } else { Spaces::MAIN };
        Location { spaces, ..Location::new(self.id(pointer), size) }
    }
}

/// Adds what a call does other than through its arguments, as one effect for each mode.
fn describe_shared(site: &CallSite<'_>, memory: MemoryEffects, effects: &mut Effects) {
    // Attributes count the volatile accesses inside a function as inaccessible memory.
    let hidden =
        if site.declaration.builtin.is_some() { HIDDEN } else { HIDDEN | Spaces::VOLATILE };
    let kinds = [
        (MemoryKind::Other, Spaces::MAIN),
        (MemoryKind::Errno, ERRNO),
        (MemoryKind::Inaccessible, hidden),
        (MemoryKind::Target0, HIDDEN),
        (MemoryKind::Target1, HIDDEN),
    ];
    if memory == MemoryEffects::ANY {
        return effects.add(Mode::BOTH, Target::Shared(Spaces::ALL));
    }
    let mut by_access = [Spaces::NONE; 4];
    for (kind, spaces) in kinds {
        let slot = &mut by_access[usize::from(memory.on(kind).bits())];
        *slot = *slot | spaces;
    }
    for access in [ModRef::READ, ModRef::WRITE, ModRef::all()] {
        let spaces = by_access[usize::from(access.bits())];
        if spaces != Spaces::NONE {
            effects.add(mode(access), Target::Shared(spaces));
        }
    }
}

fn order(ordering: Option<Ordering>, effects: &mut Effects) {
    if ordering.is_some_and(Ordering::acquires) {
        effects.acquires = Some(Spaces::ALL);
    }
    if ordering.is_some_and(Ordering::releases) {
        effects.releases = Some(Spaces::ALL);
    }
}

#[inline]
pub(crate) fn may_be_errno(size: Size) -> bool {
    !matches!(size, Size::Exactly(bytes) if bytes > ERRNO_BYTES)
}

fn at_most(size: Size) -> Size {
    if let Size::Exactly(bytes) = size { Size::AtMost(bytes) } else { size }
}
