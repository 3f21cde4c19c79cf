//! LLVM IR as something that the passes can rewrite.

mod addresses;
mod behaviour;
mod constants;
mod convert;
mod fold;
mod lanes;
mod metadata;
mod pieces;
mod slots;
mod speculation;

use memssa::{Block, Inst, Value};
use memssa_ir as ir;
use memssa_ir::{GlobalFlags, MetadataKind, NewInst, Opcode, Type};
use memssa_passes::{
    Behaviour, Capabilities, Content, Conversion, Converted, Editor, Execution, FlowEdits,
};
use memssa_passes::{Folding, Motion, NewAccess, Phis, Position, Reason, Weakened};

use crate::host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};

/// Trimming the start of a fill or copy keeps up to this much of its alignment.
const KEPT_ALIGNMENT: u64 = 8;

/// The passes leave a function alone if it [is frozen](FunctionHost::is_frozen).
impl Editor for FunctionHost<'_, '_> {
    const CAPABILITIES: Capabilities<Self> = Capabilities::NONE
        .with_phis()
        .with_motion()
        .with_conversion()
        .with_flow_edits()
        .with_folding()
        .with_slots();

    fn replace_uses(&mut self, old: Value, new: Value) {
        let (old, new) = (self.ir_value(old), self.ir_value(new));
        self.function_mut().replace_all_uses(old, new);
    }

    fn remove(&mut self, inst: Inst) {
        self.function_mut().erase(ir_inst(inst));
    }

    fn weaken(&mut self, inst: Inst, reason: Reason) -> Weakened {
        let inst = ir_inst(inst);
        let changes_values = match reason {
            Reason::GainsUsers => self.drop_poison_metadata(inst),
            Reason::Moves(execution) => self.drop_positional_metadata(inst, execution),
            Reason::Merges(other) => self.intersect_metadata(inst, ir_inst(other)),
            Reason::SharesObject => {
                self.drop_alias_metadata(inst);
                false
            }
            Reason::SharesAddress(other) => {
                let Some(surplus) = self.surplus_flags(inst, ir_inst(other)) else {
                    return Weakened::Refused;
                };
                let mut is_changed = false;
                for (step, flags) in surplus {
                    if !flags.is_empty() {
                        self.function_mut().drop_flags(step, flags);
                    }
                    // On a call, attributes such as `range` make poison as flags do.
                    is_changed |= self.drop_poison_metadata(step) | !flags.is_empty();
                }
                is_changed
            }
        };
        if changes_values { Weakened::Values } else { Weakened::Locally }
    }

    fn behaviour(&self, inst: Inst) -> Behaviour {
        self.behaviour_of(ir_inst(inst))
    }
}

impl Phis for FunctionHost<'_, '_> {
    fn add_phis(&mut self, like: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let function = self.function();
        let ty = function.type_of(self.module, self.ir_value(like));
        self.module.types().store_size(ty)?;
        let mut predecessors = blocks.iter().flat_map(|&it| function.predecessors(ir_block(it)));
        let has_room = !self.module[function.global()].flags.contains(GlobalFlags::PERSONALITY)
            || predecessors.all(|from| self.terminator_opcode(from) != Some(Opcode::CatchSwitch));
        drop(predecessors);
        let add = |&block| {
            let position = ir::Position::Start(ir_block(block));
            let phi = self.function_mut().insert(position, NewInst::phi(ty));
            self.id(phi.into())
        };
        has_room.then(|| blocks.iter().map(add).collect())
    }

    fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]) {
        let phi = self.phi(phi);
        for &(from, input) in inputs {
            let input = self.ir_value(input);
            self.function_mut().add_incoming(phi, input, ir_block(from));
        }
    }

    fn remove_phi(&mut self, phi: Value) {
        let phi = self.phi(phi);
        self.function_mut().erase(phi);
    }
}

impl Motion for FunctionHost<'_, '_> {
    fn can_speculate(&self, inst: Inst) -> bool {
        self.is_speculatable(ir_inst(inst))
    }

    fn move_to(&mut self, inst: Inst, position: Position) -> bool {
        let position = self.insertion_point(position);
        position.map(|position| self.function_mut().move_to(ir_inst(inst), position)).is_some()
    }

    fn insert_access(&mut self, like: &[Inst], new: NewAccess, position: Position) -> Option<Inst> {
        let (model, position) = (ir_inst(like[0]), self.insertion_point(position)?);
        let pointer = new.pointer.map(|pointer| self.ir_value(pointer));
        let size = pointer.and_then(|_| self.module.types().store_size(self.moved_type(model)));
        let align = self.least_alignment(like).min(size.map_or(u64::MAX, u64::next_power_of_two));
        let pointer = pointer.or(self.function().address(model))?;
        let access = match new.stored {
            Some(value) => NewInst::store(self.ir_value(value), pointer, align),
            None => NewInst::load(self.moved_type(model), pointer, align),
        };
        let access = self.function_mut().insert(position, access);
        if new.execution == Execution::Guaranteed {
            self.attach_common_tag(access, like);
        }
        Some(inst_id(access))
    }
}

impl Conversion for FunctionHost<'_, '_> {
    fn conversion(&self, content: Content, access: Inst) -> Option<Converted> {
        self.conversion_for(content, ir_inst(access))
    }

    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value {
        let coercion = self.coercion(content, self.function()[ir_inst(load)].ty());
        let coercion = coercion.expect("there is a conversion");
        let value = coercion.emit(self.function_mut(), ir_position(position));
        self.id(value)
    }

    fn split_load(&mut self, loaded: Value) -> Option<(Inst, Value)> {
        let wide = self.load_to_split(self.ir_value(loaded))?;
        let (bytes, whole) = self.load_as_bytes(wide)?;
        Some((inst_id(bytes), self.id(whole.into())))
    }
}

impl FlowEdits for FunctionHost<'_, '_> {
    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let sources: Vec<_> = predecessors.iter().map(|&from| ir_block(from)).collect();
        self.function_mut().split_predecessors(ir_block(block), &sources).map(block_id)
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
}

impl Folding for FunctionHost<'_, '_> {
    #[inline]
    fn is_unused(&self, value: Value) -> bool {
        self.function().uses(self.ir_value(value)).next().is_none()
    }

    #[inline]
    fn simplify(&mut self, inst: Inst) -> Option<Value> {
        self.fold(ir_inst(inst)).map(|value| self.id(value))
    }

    fn trim(&mut self, inst: Inst, skip: u64, length: u64) -> bool {
        let inst = ir_inst(inst);
        let Some(call) = self.function().call(inst) else { return false };
        let kept = skip % call.arg_attrs()[0].align().min(KEPT_ALIGNMENT);
        let is_shorter = self.module.as_uint(call.args()[2]).is_some_and(|old| length + kept < old);
        if is_shorter {
            self.narrow(inst, skip - kept..skip + length);
        }
        is_shorter
    }

    fn widen(&mut self, store: Inst, length: u64) -> Option<Inst> {
        let ty = match length {
            1 | 2 | 4 | 8 => self.module.types().int(8 * length as u32),
            _ if self.may_add_vectors() => self.vector(Type::I8, length as u32),
            _ => return None,
        };
        let (store, zero) = (ir_inst(store), self.module.zero(ty));
        let function = self.function_mut();
        let (address, align) = match function.call(store) {
            Some(copy) => (copy.args()[0], copy.arg_attrs()[0].align()),
            None => (function.address(store)?, function[store].align()),
        };
        let wider = NewInst::store(zero, address, align);
        let wider = function.insert(ir::Position::Before(store), wider);
        self.copy_metadata(store, wider, &[]);
        Some(inst_id(wider))
    }
}

fn ir_position(position: Position) -> ir::Position {
    match position {
        Position::Start(block) => ir::Position::AfterPhis(ir_block(block)),
        Position::Before(inst) => ir::Position::Before(ir_inst(inst)),
        Position::End(block) => ir::Position::End(ir_block(block)),
    }
}

impl FunctionHost<'_, '_> {
    fn phi(&self, phi: Value) -> ir::Inst {
        self.ir_value(phi).as_inst().expect("it is a phi")
    }

    /// The type that a load gives or a store takes.
    fn moved_type(&self, access: ir::Inst) -> Type {
        let function = self.function();
        match function[access].opcode() {
            Opcode::Store => function.type_of(self.module, function.operands(access)[0]),
            _ => function[access].ty(),
        }
    }

    fn terminator_opcode(&self, block: ir::Block) -> Option<Opcode> {
        self.function().terminator(block).map(|it| self.function()[it].opcode())
    }

    fn loop_hints(&self, latch: ir::Block) -> Option<ir::Attachment> {
        let attachments = self.function().attachments(self.function().terminator(latch)?);
        attachments.iter().copied().find(|it| it.kind == Some(MetadataKind::Loop))
    }

    /// `position`, unless its block takes no other instructions or ends in a call.
    fn insertion_point(&self, position: Position) -> Option<ir::Position> {
        let has_room = match position {
            Position::Start(block) => {
                self.terminator_opcode(ir_block(block)) != Some(Opcode::CatchSwitch)
            }
            Position::Before(next) => {
                let opcode = self.function()[ir_inst(next)].opcode();
                opcode != Opcode::Phi && !opcode.is_pad()
            }
            Position::End(block) => {
                matches!(self.terminator_opcode(ir_block(block)), Some(Opcode::Br | Opcode::Switch))
            }
        };
        has_room.then(|| ir_position(position))
    }

    fn least_alignment(&self, accesses: &[Inst]) -> u64 {
        accesses.iter().map(|&it| self.function()[ir_inst(it)].align()).min().unwrap_or(1)
    }
}
