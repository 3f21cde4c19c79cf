//! The description of each instruction: what it does to memory, and which pointers escape there.
//!
//! What matters for an escape is the right to access memory. Comparing a pointer, or passing on its
//! bare address, gives nobody that right.

use memssa::{Capture, Control, Detail, Effects, Format, Location, Mode, Size, Spaces, Target};
use memssa_ir as ir;
use memssa_ir::{CaptureParts, InstData, MetadataKind, Opcode, Ordering, Predicate, Type};

use crate::host::FunctionHost;
use crate::rules::Rules;
use crate::scopes;

/// State that no pointer reaches, such as an allocator's.
pub(crate) const HIDDEN: Spaces = Spaces(1 << 1);
/// `errno`. A location small enough to be it lies here as well as in the main space.
pub(crate) const ERRNO: Spaces = Spaces(1 << 2);
/// All that a pointer can reach.
pub(crate) const ADDRESSABLE: Spaces = Spaces(Spaces::MAIN.0 | ERRNO.0);
const ERRNO_BYTES: u64 = 4;

impl FunctionHost<'_, '_> {
    #[inline(always)]
    pub(crate) fn describe(&self, inst: ir::Inst, effects: &mut Effects) {
        let (data, operands) = (&self.function()[inst], self.function().operands(inst));
        let is_plain = !data.is_volatile() && data.ordering().is_none();
        effects.control = Control::Continues;
        effects.capture = Capture::None;
        match (data.opcode(), operands) {
            (Opcode::Load, &[pointer]) if is_plain => {
                let from = self.location(pointer, self.size_of(data.ty()));
                effects.load(self.id(inst.into()), from, format(data.ty()));
                effects.pinned = from.size == Size::Exactly(0);
                self.describe_metadata(inst, effects);
            }
            (Opcode::Store, &[value, pointer]) if is_plain => {
                let ty = self.function().type_of(self.module, value);
                let to = self.location(pointer, self.size_of(ty));
                effects.store(self.id(value), to, format(ty));
                effects.pinned = to.size == Size::Exactly(0);
                if self.module.types().is_pointer(ty) && !self.is_private_slot(pointer) {
                    effects.capture = self.stored_capture(inst);
                }
                self.describe_metadata(inst, effects);
            }
            _ if self.captures_nothing(data) => effects.operands([]),
            _ => self.describe_other(inst, effects),
        }
        if effects.detail() == Detail::Full {
            self.describe_for_passes(inst, effects);
        } else if self.may_leak_global(data) {
            self.leak_hidden_globals(inst, effects);
        }
        effects.affects_others |= self.uses_slot(operands);
        if !self.rules.contains(Rules::BASIC | Rules::CAPTURES) && !self.captures_nothing(data) {
            effects.leaks_everything();
        }
    }

    /// Whether the description of `inst` says nothing to the analysis.
    #[inline(always)]
    pub(crate) fn is_irrelevant(&self, inst: ir::Inst) -> bool {
        let data = &self.function()[inst];
        self.captures_nothing(data)
            && !self.may_leak_global(data)
            && !self.uses_slot(self.function().operands(inst))
    }

    #[inline(always)]
    fn may_leak_global(&self, data: &InstData) -> bool {
        self.rules.contains(Rules::SUMMARIES) && data.global_operands() != 0
    }

    /// Any use of a slot bears on whether it is private, and so on what its loads give.
    #[inline(always)]
    fn uses_slot(&self, operands: &[ir::Value]) -> bool {
        self.has_slots() && operands.iter().any(|&operand| self.may_be_slot(operand))
    }

    /// Whether an instruction touches no memory, and uses pointers only to compare them or to make
    /// one that is described in their terms.
    #[inline(always)]
    pub(crate) fn captures_nothing(&self, data: &InstData) -> bool {
        match data.opcode() {
            // A step or a cast from one pointer to a vector of them is not described.
            Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast => {
                self.module.types().is_pointer(data.ty())
            }
            Opcode::Phi | Opcode::Select | Opcode::Freeze | Opcode::Br | Opcode::Switch => true,
            Opcode::ICmp | Opcode::PtrToAddr => !self.captures_by_comparing(),
            Opcode::FCmp | Opcode::ExtractValue => true,
            Opcode::PtrToInt => false,
            opcode => opcode.is_binary() || opcode.is_cast(),
        }
    }

    /// Whether a pointer escapes where something may depend on its address.
    #[inline(always)]
    pub(crate) fn captures_by_comparing(&self) -> bool {
        self.is_for_summary && self.rules.contains(Rules::ADDRESSES_ESCAPE)
    }

    #[inline(never)]
    fn describe_other(&self, inst: ir::Inst, effects: &mut Effects) {
        let function = self.function();
        let (data, operands) = (&function[inst], function.operands(inst));
        effects.operands([]);
        // Any other function that an operand names is leaked.
        effects.calls_only_exposed = true;
        let captured = match (function.call(inst), data.opcode()) {
            (Some(call), _) => {
                self.describe_call(inst, call, effects);
                return self.describe_metadata(inst, effects);
            }
            (_, Opcode::Alloca) => return effects.affects_others = self.is_dynamic_slot(inst),
            (_, Opcode::Ret) => {
                let pointers = operands.iter().filter(|&&value| self.is_pointer(value));
                return effects.returns(pointers.map(|&value| self.id(value)));
            }
            _ if data.is_volatile() => operands,
            (_, Opcode::Load | Opcode::VaArg) => &[],
            (_, Opcode::ICmp)
                if operands.contains(&ir::Value::NULL)
                    && matches!(data.predicate(), Some(Predicate::Eq | Predicate::Ne)) =>
            {
                &[]
            }
            (_, Opcode::Store) => {
                if self.is_pointer(operands[0]) {
                    effects.operand(self.id(operands[0]), self.stored_capture(inst));
                }
                &[]
            }
            (_, Opcode::AtomicRmw | Opcode::CmpXchg) => &operands[1..],
            _ => operands,
        };
        self.leak(captured.iter().copied(), effects);
        match data.opcode() {
            Opcode::Unreachable => effects.never_returns = true,
            Opcode::Resume | Opcode::CatchSwitch | Opcode::CleanupRet => {
                effects.control = Control::MayLeave;
                effects.never_returns = function.successors(data.block()).next().is_none();
            }
            _ => self.describe_ordered(inst, effects),
        }
    }

    /// Lets the pointers among `values` escape.
    #[inline]
    pub(crate) fn leak(&self, values: impl Iterator<Item = ir::Value>, effects: &mut Effects) {
        for pointer in values.filter(|&value| self.is_pointer(value)) {
            effects.operand(self.id(pointer), Capture::All);
        }
    }

    /// Adds the accesses of an instruction that is no call and no plain load or store.
    fn describe_ordered(&self, inst: ir::Inst, effects: &mut Effects) {
        let function = self.function();
        let (data, operands) = (&function[inst], function.operands(inst));
        let size_of = |value| self.size_of(function.type_of(self.module, value));
        let (mode, pointer, size) = match data.opcode() {
            Opcode::Load => (Mode::READ, operands[0], self.size_of(data.ty())),
            Opcode::Store => (Mode::WRITE, operands[1], size_of(operands[0])),
            Opcode::AtomicRmw => (Mode::BOTH, operands[0], self.size_of(data.ty())),
            Opcode::CmpXchg => (Mode::BOTH, operands[0], at_most(size_of(operands[1]))),
            Opcode::VaArg => {
                // The list leads to the arguments themselves.
                effects.read(Target::Shared(Spaces::MAIN));
                (Mode::BOTH, operands[0], Size::Onward)
            }
            Opcode::Fence => {
                effects.fence = true;
                return add_ordering(data.ordering(), effects);
            }
            Opcode::CatchPad | Opcode::CatchRet => return effects.shared(Spaces::ALL, Spaces::ALL),
            _ => return,
        };
        effects.add(mode, self.location(pointer, size));
        if data.is_volatile() {
            effects.volatile();
            effects.control = Control::MayStop;
        }
        add_ordering(data.ordering(), effects);
        add_ordering(data.failure_ordering(), effects);
        // Only the half that reads can acquire, and only the half that writes can release.
        effects.acquires.take_if(|_| !mode.reads());
        effects.releases.take_if(|_| !mode.writes());
        if data.ordering().is_some_and(|ordering| ordering != Ordering::Unordered) {
            effects.least_role = Some(memssa::Role::Def);
        }
        self.describe_metadata(inst, effects);
    }

    /// Adds type tags, scopes and invariance.
    #[inline(always)]
    fn describe_metadata(&self, inst: ir::Inst, effects: &mut Effects) {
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
        effects.scopes = scopes::info(inside, apart).filter(|_| rules.contains(Rules::SCOPES));
        effects.invariant = invariant
            && rules.contains(Rules::INVARIANTS)
            && function[inst].opcode() == Opcode::Load
            && effects.role() == Some(memssa::Role::Use);
    }

    /// How far the pointer that `store` writes escapes, going by its `!captures`.
    #[inline]
    fn stored_capture(&self, store: ir::Inst) -> Capture {
        let list = self.function().attachment(store, MetadataKind::Captures);
        let list = list.filter(|_| !self.captures_by_comparing());
        let Some(list) = list.and_then(|list| self.module.node(list)) else { return Capture::All };
        let words = list.operands.iter().map(|word| word.as_string().map(ir::Escaped::bytes));
        let parts = words.map(|word| match word.as_deref() {
            Some(b"address" | b"address_is_null") => CaptureParts::ADDRESS,
            Some(b"read_provenance") => CaptureParts::READ_PROVENANCE,
            _ => CaptureParts::all(),
        });
        capture(parts.collect())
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
        Location { spaces: spaces(size), ..Location::new(self.id(pointer), size) }
    }
}

#[inline]
pub(crate) fn spaces(size: Size) -> Spaces {
    match size {
        Size::Exactly(bytes) if bytes > ERRNO_BYTES => Spaces::MAIN,
        _ => ADDRESSABLE,
    }
}

#[inline]
pub(crate) fn capture(kept: CaptureParts) -> Capture {
    if kept.contains(CaptureParts::PROVENANCE) {
        Capture::All
    } else if kept.contains(CaptureParts::READ_PROVENANCE) {
        Capture::Read
    } else {
        Capture::None
    }
}

pub(crate) fn at_most(size: Size) -> Size {
    if let Size::Exactly(bytes) = size { Size::AtMost(bytes) } else { size }
}

#[inline]
fn format(ty: Type) -> Format {
    Format(ty.to_bits().into())
}

fn add_ordering(ordering: Option<Ordering>, effects: &mut Effects) {
    if ordering.is_some_and(Ordering::acquires) {
        effects.acquires = Some(Spaces::ALL);
    }
    if ordering.is_some_and(Ordering::releases) {
        effects.releases = Some(Spaces::ALL);
    }
}
