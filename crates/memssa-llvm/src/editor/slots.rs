//! Stack slots and the arguments that can stand for them: what uses them, and moving those uses.

use std::collections::HashSet;
use std::ops::Range;

use memssa::{Inst, Mode, Value, constant_offset};
use memssa_ir as ir;
use memssa_ir::{CaptureParts, Flags, FnFlags, MemoryKind, MetadataKind, ModRef, NewInst};
use memssa_ir::{Opcode, ParamFlags, Type, TypeKind};
use memssa_passes::{Address, Home, Part, Pieces, Scope, Slots, Storage, Usage, common_alignment};

use super::ir_position;
use crate::calls::mode;
use crate::host::{FunctionHost, inst_id, ir_inst};
use crate::intrinsic::Intrinsic::{LifetimeEnd, LifetimeStart, Memcpy, Memmove, Memset};
use crate::rules::Rules;

/// A longer copy does not become a vector of bytes.
const MAX_RAW_BYTES: u64 = 32;

/// With these, nothing but the function can see what it writes through an argument before it returns.
const RESULT: ParamFlags =
    ParamFlags::NOALIAS.union(ParamFlags::WRITABLE).union(ParamFlags::DEAD_ON_UNWIND);

impl Slots for FunctionHost<'_, '_> {
    fn slots(&self) -> Vec<(Value, Storage)> {
        let function = self.function();
        let locals = function.insts(function.entry()).filter(|&it| self.is_alloca(it.into()));
        let locals = locals.filter(|&it| {
            (function[it].flags() & (Flags::INALLOCA | Flags::SWIFTERROR)).is_empty()
                && !self.may_need_canary(it)
        });
        let arguments = function.args().filter_map(|it| Some((it.into(), self.scope_of(it)?)));
        let storage = |(start, scope)| {
            let (size, align) = self.extent_of(start)?;
            (size > 0 && function.type_of(self.module, start) == Type::PTR)
                .then(|| (self.id(start), Storage { size, align, scope }))
        };
        let all = arguments.chain(locals.map(|it| (it.into(), Scope::Local)));
        all.filter(|_| !self.is_frozen()).filter_map(storage).collect()
    }

    fn uses(&self, value: Value, uses: &mut Vec<(Inst, Usage)>) {
        let all = self.function().uses(self.ir_value(value));
        uses.extend(all.map(|it| (inst_id(it.user), self.usage(it))));
    }

    fn add_slot(&mut self, storage: Storage, like: Value) -> Option<Value> {
        let like = self.ir_value(like);
        let has_plain_slots = self.is_alloca(like) || self.module.data_layout().alloca_space() == 0;
        let is_in_register = match like.kind() {
            ir::ValueKind::Inst(inst) => self.function()[inst].flags().contains(Flags::SWIFTERROR),
            ir::ValueKind::Arg(arg) => {
                self.parameters[arg.index()].flags.contains(ParamFlags::SWIFTERROR)
            }
            _ => false,
        };
        (has_plain_slots
            && !is_in_register
            && self.function().type_of(self.module, like) == Type::PTR)
            .then_some(())?;
        let bytes =
            self.module.types().intern(TypeKind::Array { element: Type::I8, len: storage.size });
        let alloca = NewInst::new(Opcode::Alloca, Type::PTR, &[self.module.int(Type::I32, 1)]);
        let position = ir::Position::Start(self.function().entry());
        let slot = self
            .function_mut()
            .insert(position, alloca.with_source_type(bytes).with_align(storage.align));
        Some(self.id(slot.into()))
    }

    fn redirect(&mut self, user: Inst, old: Value, new: Address) -> bool {
        let (user, pointer) = (ir_inst(user), self.ir_value(new.pointer));
        if self.function().type_of(self.module, pointer) != Type::PTR {
            return false;
        }
        let (object, offset) = constant_offset(self, old);
        let is_marker = matches!(self.intrinsic(user), Some(LifetimeStart | LifetimeEnd));
        let needed = self.extent_of(self.ir_value(object)).map(|it| it.1);
        // A marker needs no alignment, and an object that is not known may have had any.
        let needed = if is_marker { 1 } else { needed.unwrap_or(u64::MAX) };
        let is_congruent =
            needed.is_power_of_two() && new.offset.abs_diff(offset).is_multiple_of(needed);
        if let Some(slot) = pointer.as_inst().filter(|_| is_congruent && self.is_alloca(pointer)) {
            let align = self.function()[slot].align().max(needed);
            self.function_mut().set_align(slot, align);
        }
        let known = self.alignment(new);
        let is_aligned = is_congruent && known >= needed;
        let is_access = matches!(self.function()[user].opcode(), Opcode::Load | Opcode::Store)
            || matches!(self.intrinsic(user), Some(Memcpy | Memmove | Memset));
        if !is_aligned && !is_access {
            return false;
        }
        let (old, is_phi) = (self.ir_value(old), self.function()[user].opcode() == Opcode::Phi);
        // A phi takes one value along all edges from a block, and only slots are moved there.
        let position = match pointer.as_inst() {
            _ if !is_phi => ir::Position::Before(user),
            Some(slot) => ir::Position::After(slot),
            None => ir::Position::End(self.function().entry()),
        };
        let address = self.step(pointer, new.offset, position);
        let align = common_alignment(known, new.offset as u64);
        for index in 0..self.function().operands(user).len() {
            if self.function().operands(user)[index] == old {
                self.function_mut().set_operand(user, index, address);
                if !is_aligned {
                    self.limit_alignment(user, index, align);
                }
            }
        }
        self.drop_alias_metadata(user);
        true
    }

    fn split(&mut self, whole: Inst, bytes: Range<u64>, part: Part, next: Inst) -> Option<Inst> {
        let (whole, position) = (ir_inst(whole), ir::Position::Before(ir_inst(next)));
        let ty = match part {
            // An inline copy must not become a call.
            Part::Same if whole != ir_inst(next) && self.is_inline_copy(ir_inst(next)) => {
                return None;
            }
            Part::Same => {
                let copy = self.function_mut().insert_copy(position, whole);
                self.narrow(copy, bytes);
                return Some(inst_id(copy));
            }
            Part::Load(Some(like)) => self.moved_type(ir_inst(like)),
            Part::Load(None) => self.raw_type(bytes.end - bytes.start)?,
            Part::Store(_) => Type::VOID,
        };
        let (call, side) = (self.function().call(whole)?, usize::from(ty != Type::VOID));
        let align = common_alignment(call.arg_attrs()[side].align(), bytes.start);
        let address = self.step(call.args()[side], bytes.start as i64, position);
        let access = match part {
            Part::Store(value) => NewInst::store(self.ir_value(value), address, align),
            _ => NewInst::load(ty, address, align),
        };
        let access = self.function_mut().insert(position, access);
        self.copy_metadata(whole, access, &[MetadataKind::AliasScope, MetadataKind::NoAlias]);
        Some(inst_id(access))
    }

    fn cut(&mut self, access: Inst, cuts: &[u64]) -> Option<Pieces> {
        match self.function()[ir_inst(access)].opcode() {
            Opcode::Load => self.load_pieces(ir_inst(access), cuts),
            _ => self.store_pieces(ir_inst(access)),
        }
    }

    fn relocate_variables(&mut self, slot: Value, bytes: Range<u64>, home: Home) {
        let (module, slot) = (self.module, self.ir_value(slot));
        let home = match home {
            Home::Value(value, position) => {
                ir::Home::Value(value.map(|it| self.ir_value(it)), ir_position(position))
            }
            Home::Memory(object, offset) => ir::Home::Memory(self.ir_value(object), offset),
        };
        let size = self.alloca_size(slot).unwrap_or(0);
        self.function_mut().relocate_variables(module, (slot, size), bytes, home);
    }
}

impl FunctionHost<'_, '_> {
    /// What kind of storage `arg` points to, if the function may write there as it likes.
    fn scope_of(&self, arg: ir::Arg) -> Option<Scope> {
        let flags = self.parameters[arg.index()].flags;
        let allowed = self.module[self.function().global()].attrs.memory.on(MemoryKind::Argument);
        let can_write = allowed.contains(ModRef::WRITE)
            && !flags.intersects(ParamFlags::READONLY | ParamFlags::READNONE);
        match flags.contains(ParamFlags::BYVAL) {
            true => (can_write && allowed == ModRef::all()).then_some(Scope::Argument),
            false => (can_write && flags.contains(RESULT)).then_some(Scope::Result),
        }
    }

    /// Whether the function may owe its stack canary to `alloca`. Under plain `ssp` only an array
    /// calls for one, so the array must not be merged into an object of another type.
    fn may_need_canary(&self, alloca: ir::Inst) -> bool {
        if !self.flags.contains(FnFlags::SSP) {
            return false;
        }
        let (mut pending, mut seen) = (vec![self.function()[alloca].source_type()], HashSet::new());
        while let Some(ty) = pending.pop() {
            match self.module.types().kind(ty) {
                TypeKind::Array { .. } => return true,
                TypeKind::Struct { fields, .. } if seen.insert(ty) => pending.extend(fields.iter()),
                _ => {}
            }
        }
        self.module.as_int(self.function().operands(alloca)[0]) != Some(1)
    }

    fn usage(&self, ir::Use { user, index }: ir::Use) -> Usage {
        let data = &self.function()[user];
        match (data.opcode(), index) {
            (Opcode::Load, _) | (Opcode::Store, 1) => Usage::Address,
            (Opcode::GetElementPtr | Opcode::BitCast, 0) if data.ty() == Type::PTR => {
                Usage::Address
            }
            (Opcode::ICmp, _) => Usage::Compared(Mode::NONE),
            (
                Opcode::Store
                | Opcode::Phi
                | Opcode::Select
                | Opcode::PtrToInt
                | Opcode::InsertValue
                | Opcode::Ret,
                _,
            ) => Usage::Escapes,
            (Opcode::Call | Opcode::Invoke, _) => {
                self.argument_usage(user, index).unwrap_or(Usage::Fixed)
            }
            _ => Usage::Fixed,
        }
    }

    fn argument_usage(&self, inst: ir::Inst, position: usize) -> Option<Usage> {
        let call = self.function().call(inst)?;
        let (site, flags) = (self.call_site(call), call.arg_attrs().get(position)?.flags);
        match site.declaration.intrinsic {
            // An old marker has a size, which would not fit another slot.
            Some(LifetimeStart) if call.args().len() == 1 => return Some(Usage::StartsLifetime),
            Some(LifetimeStart | LifetimeEnd | Memcpy | Memmove | Memset) => {
                return Some(Usage::Address);
            }
            _ => {}
        }
        let is_special = call.callee_name(self.module).is_some_and(|it| it.starts_with(b"llvm."))
            || flags.intersects(
                ParamFlags::INALLOCA | ParamFlags::PREALLOCATED | ParamFlags::ELEMENTTYPE,
            )
            || call.bundles(self.module).len() != 0
            || self.function()[inst].flags().intersects(Flags::TAIL | Flags::MUSTTAIL);
        (!is_special).then_some(())?;
        let parameter = site.argument(position);
        if parameter.by_value.is_some() {
            let is_alone =
                call.args().iter().filter(|&&it| it == call.args()[position]).count() == 1;
            return Some(if is_alone { Usage::ByValue } else { Usage::Argument(Mode::READ) });
        }
        let summary = site
            .direct
            .zip(self.context.summaries())
            .and_then(|(callee, all)| all.function(self.context.symbol(callee)));
        let summary = summary.filter(|it| !it.captures(position as u32));
        let declared = (call.attrs().memory & site.declaration.memory).on(MemoryKind::Argument);
        let own = site.direct.and_then(|it| self.module.signature(it)?.param_attrs.get(position));
        let access = match (flags | own.map_or(flags, |it| it.flags)).contains(ParamFlags::WRITABLE)
        {
            // LLVM may add stores there, so it must not be given read-only memory.
            true => Mode::BOTH,
            false => {
                mode(parameter.access & declared)
                    & summary.map_or(Mode::BOTH, |it| it.parameter(position as u32))
            }
        };
        let kept = parameter.captures.other | parameter.captures.returned;
        Some(match summary {
            _ if parameter.returned || parameter.holds_result => Usage::Escapes,
            _ if CaptureParts::ADDRESS_IS_NULL.contains(kept) => Usage::Argument(access),
            Some(_) if self.rules.contains(Rules::ADDRESSES_ESCAPE) => Usage::Argument(access),
            None if !CaptureParts::ADDRESS.contains(kept) => Usage::Escapes,
            _ => Usage::Compared(access),
        })
    }

    fn is_inline_copy(&self, inst: ir::Inst) -> bool {
        let name = self.function().call(inst).and_then(|it| it.callee_name(self.module));
        name.is_some_and(|it| it.starts_with(b"llvm.memcpy.inline"))
    }

    /// The alignment of the pointer of `address`, as far as it is known.
    fn alignment(&self, address: Address) -> u64 {
        let (object, offset) = constant_offset(self, address.pointer);
        let own = self
            .extent_of(self.ir_value(object))
            .map_or(1, |it| common_alignment(it.1, offset as u64));
        let copy = address.aligned_as.and_then(|it| self.function().call(ir_inst(it)));
        let arguments = copy.iter().flat_map(|it| it.args().iter().zip(it.arg_attrs()));
        let stated =
            arguments.filter(|it| self.id(*it.0) == address.pointer).map(|it| it.1.align());
        stated.fold(own, u64::max)
    }

    fn limit_alignment(&mut self, user: ir::Inst, operand: usize, limit: u64) {
        let function = self.function_mut();
        match function.call(user).map(|call| call.arg_attrs()[operand].align()) {
            Some(align) if align > limit => function.set_arg_align(user, operand, limit),
            Some(_) => {}
            None => function.set_align(user, function[user].align().min(limit)),
        }
    }

    /// `pointer` moved by `bytes`, within its object.
    pub(super) fn step(
        &mut self,
        pointer: ir::Value,
        bytes: i64,
        position: ir::Position,
    ) -> ir::Value {
        if bytes == 0 {
            return pointer;
        }
        let (ty, bytes) = (
            self.function().type_of(self.module, pointer),
            self.module.int(Type::I64, bytes.into()),
        );
        let step =
            NewInst::byte_offset(ty, pointer, bytes).with_flags(Flags::INBOUNDS | Flags::NUSW);
        self.function_mut().insert(position, step).into()
    }

    /// Makes a fill, copy or lifetime marker cover only these of its bytes.
    pub(super) fn narrow(&mut self, inst: ir::Inst, bytes: Range<u64>) {
        let (module, call) = (self.module, self.function().call(inst).expect("it is a call"));
        let arguments =
            call.args().iter().zip(call.arg_attrs()).map(|(&value, attrs)| (value, attrs.align()));
        let arguments = Vec::from_iter(arguments.take(3).enumerate());
        let length = match arguments.len() {
            1 => return,
            2 => 0,
            _ => 2,
        };
        for (index, (value, align)) in arguments {
            let value = if index == length {
                module.int(self.function().type_of(module, value), (bytes.end - bytes.start).into())
            } else if self.is_pointer(value) {
                self.function_mut().drop_arg_promises(inst, index);
                self.function_mut().set_arg_align(
                    inst,
                    index,
                    common_alignment(align, bytes.start),
                );
                self.step(value, bytes.start as i64, ir::Position::Before(inst))
            } else {
                continue;
            };
            self.function_mut().set_operand(inst, index, value);
        }
        self.function_mut()
            .retain_attachments(inst, |it| it.kind != Some(MetadataKind::TbaaStruct));
    }

    /// The type that holds any `size` bytes exactly, if it suits a register. A vector keeps the
    /// poison of one byte from the others.
    fn raw_type(&self, size: u64) -> Option<Type> {
        match size {
            1 => Some(Type::I8),
            _ => (self.may_add_vectors() && size.is_power_of_two() && size <= MAX_RAW_BYTES)
                .then(|| self.vector(Type::I8, size as u32)),
        }
    }
}
