//! Taking part of an earlier load without spreading poison.
//!
//! One poisoned byte poisons all of a loaded number, but only its own lane of a vector. So a load
//! that is not `noundef` becomes a load of bytes before another takes a part of it:
//!
//! ```text
//! %all = load i32, ptr %p           %bytes = load <4 x i8>, ptr %p
//!                             =>    %all = bitcast <4 x i8> %bytes to i32
//! %low = load i8, ptr %p            %low = extractelement <4 x i8> %bytes, i64 0
//! ```

use memssa_ir as ir;
use memssa_ir::{FnFlags, MetadataKind, NewInst, Opcode, Type, TypeKind};

use super::constants::Constants;
use crate::host::FunctionHost;

/// A longer load is not turned into one of bytes.
const MAX_BYTES: u32 = 64;

impl FunctionHost<'_, '_> {
    pub(super) fn vector(&self, element: Type, len: u32) -> Type {
        self.module.types().intern(TypeKind::Vector { element, len, scalable: false })
    }

    /// Kernel code, for one, must not touch vector registers.
    pub(super) fn may_add_vectors(&self) -> bool {
        !self.flags.contains(FnFlags::NOIMPLICITFLOAT)
    }

    /// The vector of bytes that `value` is a cast of.
    pub(super) fn bytes_behind(&self, value: ir::Value) -> Option<ir::Value> {
        let function = self.function();
        let cast = value.as_inst().filter(|&it| function[it].opcode() == Opcode::BitCast)?;
        let source = function.operands(cast)[0];
        let is_bytes =
            self.module.types().scalar(function.type_of(self.module, source)) == Type::I8;
        (is_bytes && Constants(self.module).plain_bits(function[cast].ty()).is_some())
            .then_some(source)
    }

    /// Whether the `ty` that lies `offset` bytes into `loaded`, which a load gave, may be poison
    /// where a load of just that would not be.
    pub(super) fn spreads_poison(&self, loaded: ir::Value, offset: u64, ty: Type) -> bool {
        let is_defined = |inst| self.function().attachment(inst, MetadataKind::NoUndef).is_some();
        let is_load = |&inst: &ir::Inst| self.function()[inst].opcode() == Opcode::Load;
        !loaded.as_inst().filter(is_load).is_some_and(is_defined)
            && self.bytes_behind(loaded).is_none()
            && self.takes_whole_lanes(self.function().type_of(self.module, loaded), offset, ty)
                != Some(true)
    }

    /// Whether each lane of the `ty` that lies `offset` bytes into a `whole` is made of whole lanes.
    fn takes_whole_lanes(&self, mut whole: Type, mut offset: u64, ty: Type) -> Option<bool> {
        let (types, constants) = (self.module.types(), Constants(self.module));
        let size = types.store_size(ty)?;
        while whole != ty
            && let Some((_, element, within)) = constants.element_at(whole, offset, size)
        {
            (whole, offset) = (element, within);
        }
        let (theirs, ours) =
            (types.store_size(types.scalar(whole))?, types.store_size(types.scalar(ty))?);
        Some(offset.is_multiple_of(theirs) && ours.is_multiple_of(theirs))
    }

    /// The load that gives `loaded`, if one of bytes can stand for it.
    pub(super) fn load_to_split(&self, loaded: ir::Value) -> Option<ir::Inst> {
        let load = loaded.as_inst()?;
        let data = &self.function()[load];
        let is_plain =
            data.opcode() == Opcode::Load && !data.is_volatile() && data.ordering().is_none();
        (is_plain
            && Constants(self.module).plain_bits(data.ty())? <= 8 * MAX_BYTES
            && self.may_add_vectors())
        .then_some(load)
    }

    /// Adds, before `load`, a load of the same bytes and a cast of that to its type.
    pub(super) fn load_as_bytes(&mut self, load: ir::Inst) -> Option<(ir::Inst, ir::Inst)> {
        use MetadataKind::{AccessGroup, AliasScope, InvariantLoad, NoAlias, Tbaa};
        let (ty, align) = (self.function()[load].ty(), self.function()[load].align());
        let bytes = self.vector(Type::I8, Constants(self.module).plain_bits(ty)? / 8);
        let (function, position) = (self.function_mut(), ir::Position::Before(load));
        let bytes = NewInst::load(bytes, function.address(load)?, align);
        let bytes = function.insert(position, bytes);
        let whole = function.insert(position, NewInst::new(Opcode::BitCast, ty, &[bytes.into()]));
        self.copy_metadata(load, bytes, &[Tbaa, AliasScope, NoAlias, InvariantLoad, AccessGroup]);
        Some((bytes, whole))
    }
}
