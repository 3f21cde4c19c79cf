//! A Cranelift function as an [`Editor`].

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    self, Endianness, Function, InstBuilder, InstructionData, Opcode, ValueDef,
};
use hashbrown::HashMap;
use memssa::{Block, Inst, Spaces, Value};
use memssa_passes::{Action, Content, Control, Editor, Effort, Motion, Position, Trap};

use crate::access::{MAPPINGS, Transfer, shared_flags};
use crate::convert::Form;
use crate::edges::unshare_tables;
use crate::host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};

/// The most moves that new parameters may add for the sake of one load: one for each edge.
const MAX_NEW_ARGUMENTS: usize = 24;
/// A block with this many parameters gets no more, for they would not find registers.
const MAX_PARAMETERS: usize = 12;

impl<'f> FunctionHost<&'f mut Function> {
    /// A host for the passes. `native` is the byte order of accesses that name none, if it is known.
    pub fn for_editing(function: &'f mut Function, native: Option<Endianness>) -> Self {
        unshare_tables(function);
        Self { native, is_edited: true, ..Self::new(function) }
    }

    fn real(&self, value: Value) -> ir::Value {
        self.ir_value(value).expect("the passes move only values that instructions have")
    }

    /// A load or store that is not atomic.
    #[inline]
    fn plain(&self, inst: Inst) -> Option<(Transfer, Form)> {
        let transfer = Transfer::of(self.function, ir_inst(inst))?;
        let form = Form::of(&transfer, self.function.dfg.value_type(transfer.value), self.native);
        (!transfer.is_atomic() && !transfer.memory_type.is_dynamic_vector())
            .then_some((transfer, form))
    }

    /// The value, form and offset that `load` can be made from, and its own form.
    fn conversion(&self, content: Content, load: Inst) -> Option<(ir::Value, Form, u64, Form)> {
        let Content::Part { value, format, offset } = content else { return None };
        let (value, wanted) = (self.real(value), self.plain(load)?.1);
        let form = Form::of_source(self.function.dfg.value_type(value), format);
        form.is_convertible(offset, wanted).then_some((value, form, offset, wanted))
    }

    /// The first of `like`, with the flags that all have, if none of them traps or resizes.
    fn common(&self, like: &[Inst]) -> Option<Transfer> {
        let mut first = self.plain(*like.first()?)?.0;
        for &inst in like {
            let (other, _) = self.plain(inst)?;
            matches!(other.opcode, Opcode::Load | Opcode::Store).then_some(())?;
            first.flags = shared_flags(first.flags, other.flags);
        }
        first.flags.notrap().then_some(first)
    }

    fn cursor(&mut self, position: Position, origin: Inst) -> FuncCursor<'_> {
        let before = match position {
            Position::Before(inst) => ir_inst(inst),
            Position::End(block) => self.terminator(block),
        };
        let location = self.function.srcloc(ir_inst(origin));
        FuncCursor::new(self.function).at_inst(before).with_srcloc(location)
    }

    fn has_slots(&self) -> bool {
        !self.function.sized_stack_slots.is_empty()
    }

    fn terminator(&self, block: Block) -> ir::Inst {
        self.function.layout.last_inst(ir_block(block)).expect("every block has a terminator")
    }
}

impl Editor for FunctionHost<&mut Function> {
    #[inline]
    fn action(&self, inst: Inst) -> Action {
        if let Some((operation, result)) = self.computation(ir_inst(inst)) {
            return Action::Compute { operation, result: self.value(result) };
        }
        let Some((access, form)) = self.plain(inst) else { return Action::Other };
        let (location, value) = (self.location(&access), self.value(access.value));
        let transfer = memssa_passes::Transfer { location, value, format: form.format() };
        if access.opcode.can_load() { Action::Load(transfer) } else { Action::Store(transfer) }
    }

    #[inline]
    fn numbered_by(&self, inst: Inst) -> Option<impl Iterator<Item = Value>> {
        self.distinguishing_operands(ir_inst(inst))
    }

    /// Cranelift's own optimiser follows, and a second round would double our time for little.
    fn effort(&self) -> Effort {
        Effort { rounds: 1, edges: 2 * MAX_NEW_ARGUMENTS }
    }

    fn trap(&self, load: Inst) -> Option<Trap> {
        let dfg = &self.function.dfg;
        let InstructionData::Load { flags, .. } = dfg.insts[ir_inst(load)] else { return None };
        let code =
            dfg.mem_flags[flags].trap_code().filter(|_| self.control(load) == Control::MayLeave)?;
        Some(Trap(code.as_raw().get().into()))
    }

    #[inline]
    fn control(&self, inst: Inst) -> Control {
        let dfg = &self.function.dfg;
        let data = &dfg.insts[ir_inst(inst)];
        let opcode = data.opcode();
        let faults = (opcode.can_load() || opcode.can_store())
            && data.memflags_data(dfg).is_none_or(|flags| !flags.notrap())
            && !(self.has_slots()
                && self.plain(inst).is_some_and(|it| it.0.is_in_slot(self.function)));
        if faults || opcode.can_trap() || opcode.is_call() || opcode == Opcode::SetPinnedReg {
            Control::MayLeave
        } else {
            Control::Continues
        }
    }

    fn replace_uses(&mut self, old: Value, new: Value) {
        let (old, new, dfg) = (self.real(old), self.real(new), &mut self.function.dfg);
        let ty = dfg.value_type(old);
        let stand_in = match dfg.value_def(old) {
            ValueDef::Param(..) => dfg.replace_block_param(old, ty),
            _ => dfg.replace_result(old, ty),
        };
        dfg.change_to_alias(old, new);
        (self.stand_ins[old], self.stand_ins[stand_in]) = (stand_in.into(), stand_in.into());
    }

    fn remove(&mut self, inst: Inst) {
        self.function.layout.remove_inst(ir_inst(inst));
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        self.function.dfg.inst_args(ir_inst(inst)).iter().map(|&operand| self.value(operand))
    }

    fn can_convert(&self, content: Content, load: Inst) -> bool {
        self.conversion(content, load).is_some()
    }

    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value {
        let (value, form, offset, wanted) =
            self.conversion(content, load).expect("it can be converted");
        let converted = form.convert(&mut self.cursor(position, load), value, offset, wanted);
        self.value(converted)
    }

    fn merges(&self, block: Block) -> impl Iterator<Item = Value> {
        let parameters = self.function.dfg.block_params(ir_block(block)).iter().copied();
        parameters
            .filter(|&it| self.is_phi(it) && self.stand_ins[it].is_none())
            .map(|it| self.value(it))
    }

    fn remove_merge(&mut self, merge: Value) {
        let Some(parameter) = self.defined(merge) else { return };
        let definition = self.function.dfg.value_def(parameter);
        self.function.dfg.remove_block_param(parameter);
        self.rewrite_edges(definition.unwrap_block(), |_, arguments| {
            arguments.remove(definition.num());
        });
    }

    fn allows_merges(&self, _: Inst, blocks: &[Block]) -> bool {
        let blocks = || blocks.iter().map(|&block| ir_block(block));
        blocks().map(|block| self.edges[block].len()).sum::<usize>() <= MAX_NEW_ARGUMENTS
            && blocks().all(|block| self.function.dfg.num_block_params(block) < MAX_PARAMETERS)
    }

    fn add_merge(&mut self, access: Inst, block: Block) -> Value {
        let (transfer, _) = self.plain(access).expect("merges are for loads and stores");
        let ty = self.function.dfg.value_type(transfer.value);
        let parameter = self.function.dfg.append_block_param(ir_block(block), ty);
        self.value(parameter)
    }

    fn set_inputs(&mut self, merge: Value, inputs: &[(Block, Value)]) {
        let block = self.function.dfg.value_def(self.real(merge)).unwrap_block();
        let inputs: HashMap<_, _> =
            inputs.iter().map(|&(from, value)| (ir_block(from), self.real(value))).collect();
        self.rewrite_edges(block, |from, arguments| arguments.push(inputs[&from].into()));
    }

    fn can_speculate(&self, inst: Inst) -> bool {
        let Some((transfer, _)) = self.plain(inst) else {
            // A guard against speculation must stay behind its branch.
            return self.function.dfg.insts[ir_inst(inst)].opcode() != Opcode::SelectSpectreGuard;
        };
        (transfer.flags.notrap() && transfer.flags.can_move()) || transfer.is_in_slot(self.function)
    }

    fn move_to(&mut self, inst: Inst, block: Block, _: Motion) -> bool {
        let terminator = self.terminator(block);
        self.function.layout.remove_inst(ir_inst(inst));
        self.function.layout.insert_inst(ir_inst(inst), terminator);
        true
    }

    fn share_access(&mut self, kept: Inst, gone: Inst) {
        let (Some((ours, _)), Some((theirs, _))) = (self.plain(kept), self.plain(gone)) else {
            return;
        };
        let dfg = &mut self.function.dfg;
        let flags = dfg.mem_flags.insert_unchecked(shared_flags(ours.flags, theirs.flags));
        *dfg.insts[ir_inst(kept)].memflags_mut().expect("an access has flags") = flags;
    }

    fn insert_load(&mut self, like: &[Inst], block: Block, _: Motion) -> Option<Inst> {
        let Transfer { memory_type, flags, address, offset, .. } = self.common(like)?;
        let mut at = self.cursor(Position::End(block), like[0]);
        let loaded = at.ins().load(memory_type, flags, address, offset as i32);
        at.func.dfg.value_def(loaded).inst().map(inst_id)
    }

    fn revoked_by(&self, _: Inst) -> Option<Spaces> {
        Some(MAPPINGS)
    }

    fn repeat_load(&mut self, loads: [Inst; 2], witness: Inst, block: Block) -> Option<Inst> {
        let [(load, _), (other, _), (place, _)] =
            [self.plain(loads[0])?, self.plain(loads[1])?, self.plain(witness)?];
        let ty = self.function.dfg.ctrl_typevar(ir_inst(loads[0]));
        let flags =
            self.function.dfg.mem_flags.insert(shared_flags(load.flags, other.flags)).ok()?;
        let mut at = self.cursor(Position::End(block), loads[0]);
        Some(inst_id(
            at.ins().Load(load.opcode, ty, flags, (place.offset as i32).into(), place.address).0,
        ))
    }

    fn insert_store(&mut self, like: &[Inst], value: Value, block: Block) -> Option<Inst> {
        let (Transfer { flags, address, offset, .. }, value) =
            (self.common(like)?, self.real(value));
        let first = inst_id(self.function.layout.first_inst(ir_block(block))?);
        let mut at = self.cursor(Position::Before(first), like[0]);
        Some(inst_id(at.ins().store(flags, value, address, offset as i32)))
    }

    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let chosen: hashbrown::HashSet<_> = predecessors.iter().copied().collect();
        Some(block_id(self.split(ir_block(block), |from| chosen.contains(&block_id(from)))))
    }
}
