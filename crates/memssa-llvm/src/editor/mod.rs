//! LLVM IR as something that the passes can rewrite.

mod actions;
mod addresses;
mod constants;
mod convert;
mod fold;
mod lanes;
mod promises;

use memssa::{Block, Inst, Value};
use memssa_ir as ir;
use memssa_ir::{Flags, GlobalFlags, MetadataKind, NewInst, Opcode, Type};
use memssa_passes::{Action, Content, Control, Editor, Motion, Position};

use crate::host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};
use crate::intrinsic::Intrinsic;

/// Trimming the start of a fill or copy keeps up to this much of its alignment.
const KEPT_ALIGNMENT: u64 = 8;

/// The passes leave alone functions that are `optnone` or `naked`, and coroutines that are not
/// split yet, whose frames outlive their returns.
impl Editor for FunctionHost<'_, '_> {
    #[inline]
    fn action(&self, inst: Inst) -> Action {
        self.action_of(ir_inst(inst)).unwrap_or(Action::Other)
    }

    #[inline]
    fn control(&self, inst: Inst) -> Control {
        self.control_of(ir_inst(inst))
    }

    fn replace_uses(&mut self, old: Value, new: Value) {
        let (old, new) = (self.ir_value(old), self.ir_value(new));
        self.function_mut().replace_all_uses(old, new);
    }

    fn remove(&mut self, inst: Inst) {
        self.function_mut().erase(ir_inst(inst));
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        self.function().operands(ir_inst(inst)).iter().map(|&operand| self.id(operand))
    }

    fn dependents(&self, value: Value) -> impl Iterator<Item = (Inst, Block)> {
        let (function, value) = (self.function(), self.ir_value(value));
        let is_dependent = move |&user: &ir::Inst| {
            function.call(user).is_some_and(|call| call.callee() == value)
                || matches!(
                    self.intrinsic(user),
                    Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
                )
        };
        let users = function.uses(value).map(|it| it.user).filter(is_dependent);
        users.map(|user| (inst_id(user), block_id(function[user].block())))
    }

    #[inline]
    fn is_unused(&self, value: Value) -> bool {
        let value = self.ir_value(value);
        let can_go = |inst| {
            self.function()[inst].opcode() == Opcode::Phi
                || self.action_of(inst).is_some() && self.control_of(inst) == Control::Continues
        };
        self.function().uses(value).next().is_none() && value.as_inst().is_some_and(can_go)
    }

    #[inline]
    fn simplify(&mut self, inst: Inst) -> Option<Value> {
        self.fold(ir_inst(inst)).map(|value| self.id(value))
    }

    fn share_result(&mut self, result: Value) -> bool {
        self.ir_value(result).as_inst().is_some_and(|inst| self.drop_poisoning_promises(inst))
    }

    fn can_convert(&self, content: Content, load: Inst) -> bool {
        self.recipe(content, self.function()[ir_inst(load)].ty()).is_some()
    }

    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value {
        let recipe = self.recipe(content, self.function()[ir_inst(load)].ty());
        let position = match position {
            Position::Before(inst) => ir::Position::Before(ir_inst(inst)),
            Position::End(block) => ir::Position::End(ir_block(block)),
        };
        let value = recipe.expect("`can_convert` agreed").follow(self.function_mut(), position);
        self.id(value)
    }

    fn can_take_part(&self, loaded: Value, offset: u64, load: Inst) -> bool {
        let loaded = self.ir_value(loaded);
        !self.spreads_poison(loaded, offset, self.function()[ir_inst(load)].ty())
            || self.load_to_split(loaded).is_some()
    }

    fn reload(&mut self, loaded: Value, offset: u64, load: Inst) -> Option<(Inst, Value)> {
        let (loaded, ty) = (self.ir_value(loaded), self.function()[ir_inst(load)].ty());
        let wide =
            self.load_to_split(loaded).filter(|_| self.spreads_poison(loaded, offset, ty))?;
        let (bytes, whole) = self.load_as_bytes(wide)?;
        Some((inst_id(bytes), self.id(whole.into())))
    }

    fn rewrites(&self, content: Content, write: Inst) -> bool {
        self.is_rewritten(content, ir_inst(write))
    }

    #[inline]
    fn merges(&self, block: Block) -> impl Iterator<Item = Value> {
        let phis = self.function().phis(ir_block(block));
        let is_plain =
            |&phi: &ir::Inst| self.function()[phi].flags().is_empty() && !self.is_frozen();
        phis.filter(is_plain).map(|phi| self.id(phi.into()))
    }

    fn remove_merge(&mut self, merge: Value) {
        let phi = self.phi(merge);
        self.function_mut().erase(phi);
    }

    fn allows_merges(&self, access: Inst, blocks: &[Block]) -> bool {
        let function = self.function();
        let mut predecessors = blocks.iter().flat_map(|&it| function.predecessors(ir_block(it)));
        self.module.types().store_size(self.moved_type(ir_inst(access))).is_some()
            && (!self.module[function.global()].flags.contains(GlobalFlags::PERSONALITY)
                || predecessors.all(|from| self.ending(from) != Some(Opcode::CatchSwitch)))
    }

    fn add_merge(&mut self, access: Inst, block: Block) -> Value {
        let phi = NewInst::phi(self.moved_type(ir_inst(access)));
        let phi = self.function_mut().insert(ir::Position::Start(ir_block(block)), phi);
        self.id(phi.into())
    }

    fn set_inputs(&mut self, merge: Value, inputs: &[(Block, Value)]) {
        let phi = self.phi(merge);
        for &(from, input) in inputs {
            let input = self.ir_value(input);
            self.function_mut().add_incoming(phi, input, ir_block(from));
        }
    }

    #[inline]
    fn fold_branch(&mut self, block: Block) -> bool {
        let (block, module) = (ir_block(block), self.module);
        let Some(to) = self.taken_successor(block).filter(|_| !self.is_frozen()) else {
            return false;
        };
        let hints = self.loop_hints(block);
        let jump = self.function_mut().set_terminator(module, block, NewInst::jump(to));
        hints.into_iter().for_each(|hints| self.function_mut().attach(jump, hints));
        true
    }

    fn remove_blocks(&mut self, blocks: &[Block]) -> bool {
        let (module, blocks) = (self.module, blocks.iter().map(|&block| ir_block(block)));
        if blocks.clone().any(|block| self.function().is_address_taken(module, block)) {
            return false;
        }
        blocks.for_each(|block| self.function_mut().remove_block(module, block));
        self.refresh();
        true
    }

    fn length(&self, inst: Inst) -> Option<Value> {
        self.function().call(ir_inst(inst)).map(|call| self.id(call.args()[2]))
    }

    fn trim(&mut self, inst: Inst, skip: u64, length: u64) -> bool {
        let (inst, module) = (ir_inst(inst), self.module);
        let Some(call) = self.function().call(inst) else { return false };
        let (old_length, types) = (call.args()[2], module.types());
        let kept = skip % call.arg_attrs()[0].align().min(KEPT_ALIGNMENT);
        let (skip, length) = (skip - kept, length + kept);
        let Some(ty) = module.constant_type(old_length) else { return false };
        if module.as_uint(old_length) == Some(length) {
            return false;
        }
        let pointers =
            [0, 1].map(|index| (index, call.args()[index], call.arg_attrs()[index].align()));
        let function = self.function_mut();
        for (index, pointer, align) in pointers {
            let pointer_type = function.type_of(module, pointer);
            if !types.is_pointer(pointer_type) {
                continue;
            }
            function.drop_arg_promises(inst, index);
            function.set_arg_align(inst, index, 1 << (align | skip).trailing_zeros());
            if skip > 0 {
                let step =
                    NewInst::byte_offset(pointer_type, pointer, module.int(Type::I64, skip.into()));
                let step = step.with_flags(Flags::INBOUNDS | Flags::NUSW);
                let moved = function.insert(ir::Position::Before(inst), step);
                function.set_operand(inst, index, moved.into());
            }
        }
        function.set_operand(inst, 2, module.int(ty, length.into()));
        function.retain_attachments(inst, |it| it.kind != Some(MetadataKind::TbaaStruct));
        true
    }

    fn can_speculate(&self, inst: Inst) -> bool {
        self.is_harmless(ir_inst(inst))
    }

    fn disables_licm(&self, latch: Block) -> bool {
        let module = self.module;
        let list = self.loop_hints(ir_block(latch)).and_then(|hints| module.node(hints.node));
        let operands = list.iter().flat_map(|list| &list.operands);
        operands.filter_map(|it| module.node(it.as_node()?)).any(|hint| {
            hint.operand(0).as_string().is_some_and(|name| *name.bytes() == *b"llvm.licm.disable")
                && hint.operand(1).as_int(module) != Some(0)
        })
    }

    /// Each `freeze` picks its own value, and each float operation its own NaN.
    fn is_deterministic(&self, inst: Inst) -> bool {
        let (data, types) = (&self.function()[ir_inst(inst)], self.module.types());
        let scalar = types.scalar(data.ty());
        data.opcode() != Opcode::Freeze
            && (types.int_bits(scalar).is_some() || types.is_pointer(scalar))
    }

    fn move_to(&mut self, inst: Inst, block: Block, motion: Motion) -> bool {
        let (inst, block) = (ir_inst(inst), ir_block(block));
        let is_allowed = self.ends_in_branch(block);
        if is_allowed {
            self.function_mut().move_to(inst, ir::Position::End(block));
            self.drop_local_promises(inst, motion);
        }
        is_allowed
    }

    fn share_address(&mut self, kept: Inst, other: Inst) -> bool {
        let Some(surplus) = self.surplus_flags(ir_inst(kept), ir_inst(other)) else { return false };
        surplus.into_iter().for_each(|(inst, flags)| self.function_mut().drop_flags(inst, flags));
        true
    }

    fn share_access(&mut self, kept: Inst, gone: Inst) {
        self.keep_common_promises(ir_inst(kept), ir_inst(gone));
    }

    fn insert_load(&mut self, like: &[Inst], block: Block, motion: Motion) -> Option<Inst> {
        let (model, block) = (ir_inst(like[0]), ir_block(block));
        let address = self.function().address(model).filter(|_| self.ends_in_branch(block))?;
        let load = NewInst::load(self.moved_type(model), address, self.least_alignment(like));
        let load = self.function_mut().insert(ir::Position::End(block), load);
        if motion == Motion::Certain {
            self.attach_common_tag(load, like);
        }
        Some(inst_id(load))
    }

    fn insert_store(&mut self, like: &[Inst], value: Value, block: Block) -> Option<Inst> {
        let has_room = self.ending(ir_block(block)) != Some(Opcode::CatchSwitch);
        let address = self.function().address(ir_inst(like[0])).filter(|_| has_room)?;
        let store = NewInst::store(self.ir_value(value), address, self.least_alignment(like));
        let store = self.function_mut().insert(ir::Position::AfterPhis(ir_block(block)), store);
        self.attach_common_tag(store, like);
        Some(inst_id(store))
    }

    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let sources: Vec<_> = predecessors.iter().map(|&from| ir_block(from)).collect();
        self.function_mut().split_predecessors(ir_block(block), &sources).map(block_id)
    }
}

impl FunctionHost<'_, '_> {
    fn phi(&self, merge: Value) -> ir::Inst {
        self.ir_value(merge).as_inst().expect("a merge is a phi")
    }

    /// The type that a load gives or a store takes.
    fn moved_type(&self, access: ir::Inst) -> Type {
        let function = self.function();
        match function[access].opcode() {
            Opcode::Store => function.type_of(self.module, function.operands(access)[0]),
            _ => function[access].ty(),
        }
    }

    fn ending(&self, block: ir::Block) -> Option<Opcode> {
        self.function().terminator(block).map(|it| self.function()[it].opcode())
    }

    fn loop_hints(&self, latch: ir::Block) -> Option<ir::Attachment> {
        let attachments = self.function().attachments(self.function().terminator(latch)?);
        attachments.iter().copied().find(|it| it.kind == Some(MetadataKind::Loop))
    }

    fn ends_in_branch(&self, block: ir::Block) -> bool {
        matches!(self.ending(block), Some(Opcode::Br | Opcode::Switch))
    }

    fn least_alignment(&self, accesses: &[Inst]) -> u64 {
        accesses.iter().map(|&it| self.function()[ir_inst(it)].align()).min().unwrap_or(1)
    }
}
