//! A Cranelift function as an [`Editor`].

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, Endianness, Function, InstBuilder, InstructionData, Opcode};
use memssa::{Block, Inst, Spaces, Value};
use memssa_passes::{Action, Content, Control, Editor, Effort, Motion, Operation, Position, Trap};

use crate::access::{MAPPINGS, Transfer, set_flags, shared_flags};
use crate::convert::Form;
use crate::edges::unshare_tables;
use crate::host::{FunctionHost, block_id, inst_id, ir_block, ir_inst};
use crate::regions::drop_unsafe_regions;
use crate::scan::{Scan, is_pure};
use crate::values::Name;

/// The most moves that new parameters may add for the sake of one load: one for each edge.
const MAX_NEW_ARGUMENTS: usize = 24;
/// A block with this many parameters gets no more, for they would not find registers.
const MAX_PARAMETERS: usize = 12;

impl<'f> FunctionHost<&'f mut Function> {
    /// A host for the passes. `native` is the byte order of accesses that name none, if it is known.
    ///
    /// A store loses its alias region here if an access without one can follow it, because
    /// Cranelift's optimiser would not connect the two.
    pub fn for_editing(function: &'f mut Function, native: Option<Endianness>) -> Self {
        let mut scan = Scan::default();
        scan.native = native;
        Self::reusing(function, scan)
    }

    pub(crate) fn reusing(function: &'f mut Function, mut scan: Scan) -> Self {
        unshare_tables(function);
        scan.run(function, true);
        drop_unsafe_regions(function, &mut scan);
        let replaced = SecondaryMap::with_capacity(function.dfg.num_values());
        Self { function, scan, replaced, mappings: MAPPINGS }
    }

    fn real(&self, value: Value) -> ir::Value {
        self.ir_value(value).expect("the passes move only values that instructions have")
    }

    /// A load or store that the passes may edit.
    #[inline]
    fn plain(&self, inst: Inst) -> Option<&Transfer> {
        let is_anchor =
            |it: &Transfer| self.scan.anchors.contains(it.value) && it.opcode.can_load();
        let transfer = self.scan.transfer(ir_inst(inst));
        transfer.filter(|it| !it.is_atomic() && it.form.bytes > 0 && !is_anchor(it))
    }

    /// What `inst` computes, a constant right operand included, if it has no other effect.
    fn computation(&self, inst: ir::Inst) -> Option<Action> {
        let (dfg, data) = (&self.function.dfg, &self.function.dfg.insts[inst]);
        let pair = |high: u32, low: i32| i64::from(high) << 32 | i64::from(low as u32);
        let immediate = match *data {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits()),
            InstructionData::Unary { .. } | InstructionData::Ternary { .. } => None,
            InstructionData::Binary { args, .. } => self.constant(args[1]),
            InstructionData::Load { offset, flags, .. } if self.scan.transfer(inst).is_none() => {
                let order = dfg.mem_flags[flags].explicit_endianness();
                Some(pair(order.map_or(0, |order| 1 + order as u32), offset.into()))
            }
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                Some(pair(stack_slot.as_u32(), offset.into()))
            }
            InstructionData::UnaryGlobalValue { opcode: Opcode::SymbolValue, global_value } => {
                Some(global_value.as_u32().into())
            }
            _ => return None,
        };
        let &[result] = dfg.inst_results(inst) else { return None };
        let kind = (data.opcode() as u128) << 16 | dfg.value_type(result).index() as u128;
        let operation = Operation(kind << 64 | u128::from(immediate.unwrap_or(0) as u64));
        let result = Name::Real(result).id();
        is_pure(data.opcode()).then_some(Action::Compute { operation, result })
    }

    /// The value, form and offset that `load` can be made from, and its own form.
    fn conversion(&self, content: Content, load: Inst) -> Option<(ir::Value, Form, u64, Form)> {
        let Content::Part { value, format, offset } = content else { return None };
        let (value, wanted) = (self.real(value), self.plain(load)?.form);
        let form = Form::of_source(self.function.dfg.value_type(value), format);
        form.is_convertible(offset, wanted).then_some((value, form, offset, wanted))
    }

    /// The first of `like`, with the flags that all have, if none of them traps or resizes.
    fn common(&self, like: &[Inst]) -> Option<Transfer> {
        let mut first = *self.plain(*like.first()?)?;
        for &inst in like {
            let other = self.plain(inst)?;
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

    /// To be called once `inst` has its place, and before it leaves one.
    fn unlist(&mut self, inst: ir::Inst) {
        let block = self.function.layout.inst_block(inst).expect("it has a place");
        self.scan.lists[block] = None;
    }

    fn note_new(&mut self, inst: ir::Inst) -> Inst {
        self.unlist(inst);
        self.scan.note(self.function, inst);
        inst_id(inst)
    }

    fn terminator(&self, block: Block) -> ir::Inst {
        self.function.layout.last_inst(ir_block(block)).expect("every block has a terminator")
    }
}

impl Editor for FunctionHost<&mut Function> {
    #[inline(always)]
    fn action(&self, inst: Inst) -> Action {
        let Some(access) = self.plain(inst) else {
            return self.computation(ir_inst(inst)).unwrap_or(Action::Other);
        };
        let (location, format) = (self.location(access), access.form.format());
        let transfer = |value| memssa_passes::Transfer { location, value, format };
        match access.opcode.can_load() {
            true => Action::Load(transfer(Name::Real(access.value).id())),
            false => Action::Store(transfer(self.value(access.value))),
        }
    }

    /// Cranelift merges equal computations itself. The passes need to only in addresses.
    #[inline]
    fn numbered_by(&self, inst: Inst) -> Option<impl Iterator<Item = Value>> {
        let count = match self.function.dfg.insts[ir_inst(inst)] {
            _ if !self.scan.feeds_address.contains(ir_inst(inst)) => return None,
            InstructionData::UnaryImm { .. } | InstructionData::StackAddr { .. } => return None,
            InstructionData::Binary { args, .. } if self.constant(args[1]).is_some() => 1,
            _ => usize::MAX,
        };
        Some(self.operands(inst).take(count))
    }

    /// Cranelift's own optimiser follows, and a second round would double our time for little.
    fn effort(&self) -> Effort {
        Effort { rounds: 1, edges: MAX_NEW_ARGUMENTS }
    }

    #[inline]
    fn has_labels(&self, load: Inst) -> bool {
        self.plain(load).is_none_or(|it| it.flags.readonly())
    }

    fn trap(&self, load: Inst) -> Option<Trap> {
        let access = self.plain(load).filter(|it| it.opcode.can_load())?;
        let code = access.flags.trap_code().filter(|_| self.control(load) == Control::MayLeave)?;
        Some(Trap(code.as_raw().get().into()))
    }

    #[inline]
    fn control(&self, inst: Inst) -> Control {
        let may_leave = match self.scan.transfer(ir_inst(inst)) {
            Some(access) if access.flags.notrap() => false,
            Some(_) => !self.plain(inst).is_some_and(|it| it.is_in_slot(self.function)),
            None => match self.function.dfg.insts[ir_inst(inst)].opcode() {
                Opcode::Load => false,
                Opcode::SetPinnedReg => true,
                it => it.can_load() || it.can_store() || it.is_call() || it.can_trap(),
            },
        };
        if may_leave { Control::MayLeave } else { Control::Continues }
    }

    fn replace_uses(&mut self, old: Value, new: Value) {
        let (old, new) = (self.real(old), self.real(new));
        self.replaced[old] = new.into();
    }

    fn remove(&mut self, inst: Inst) {
        self.unlist(ir_inst(inst));
        self.function.layout.remove_inst(ir_inst(inst));
        if let &[old] = self.function.dfg.inst_results(ir_inst(inst))
            && let Some(new) = self.replaced[old].expand()
        {
            self.function.dfg.clear_results(ir_inst(inst));
            self.function.dfg.change_to_alias(old, new);
        }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        self.function.dfg.inst_args(ir_inst(inst)).iter().map(|&operand| self.value(operand))
    }

    fn last_instruction(&self, block: Block) -> Option<Inst> {
        Some(inst_id(self.terminator(block)))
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

    fn allows_merges(&self, _: Inst, blocks: &[Block]) -> bool {
        let blocks = || blocks.iter().map(|&block| ir_block(block));
        blocks().map(|block| self.scan.edges[block].len()).sum::<usize>() <= MAX_NEW_ARGUMENTS
            && blocks().all(|block| self.function.dfg.num_block_params(block) < MAX_PARAMETERS)
    }

    fn add_merge(&mut self, access: Inst, block: Block) -> Value {
        let ty = self.plain(access).expect("merges are for loads and stores").form.value;
        let parameter = self.function.dfg.append_block_param(ir_block(block), ty);
        self.value(parameter)
    }

    fn set_inputs(&mut self, merge: Value, inputs: &[(Block, Value)]) {
        let block = self.function.dfg.value_def(self.real(merge)).unwrap_block();
        self.rewrite_edges(block, |from, arguments| {
            let input = inputs[inputs.partition_point(|input| input.0 < block_id(from))].1;
            let Name::Real(input) = Name::of(input) else { unreachable!("loads give real values") };
            arguments.push(input.into());
        });
    }

    fn can_speculate(&self, inst: Inst) -> bool {
        let Some(transfer) = self.plain(inst) else {
            // A guard against speculation must stay behind its branch.
            return self.function.dfg.insts[ir_inst(inst)].opcode() != Opcode::SelectSpectreGuard;
        };
        (transfer.flags.notrap() && transfer.flags.can_move()) || transfer.is_in_slot(self.function)
    }

    fn move_to(&mut self, inst: Inst, block: Block, motion: Motion) -> bool {
        // `aligned` and `readonly` may have rested on a condition that no longer guards it.
        let is_movable = |it: &Transfer| it.flags.notrap() && it.flags.can_move();
        if motion == Motion::Speculative && self.plain(inst).is_some_and(|it| !is_movable(it)) {
            self.share_access(inst, inst);
        }
        let terminator = self.terminator(block);
        self.unlist(ir_inst(inst));
        self.function.layout.remove_inst(ir_inst(inst));
        self.function.layout.insert_inst(ir_inst(inst), terminator);
        self.unlist(ir_inst(inst));
        true
    }

    fn share_access(&mut self, kept: Inst, gone: Inst) {
        let (Some(ours), Some(theirs)) = (self.plain(kept), self.plain(gone)) else { return };
        let flags = shared_flags(ours.flags, theirs.flags);
        set_flags(self.function, ir_inst(kept), flags);
        self.scan.note(self.function, ir_inst(kept));
    }

    fn insert_load(&mut self, like: &[Inst], block: Block, motion: Motion) -> Option<Inst> {
        let Transfer { form, flags, address, offset, .. } = self.common(like)?;
        // If none of `like` runs, the bytes may be another region's, and the exits would write them.
        (motion == Motion::Certain || form.region.is_none()).then_some(())?;
        let mut at = self.cursor(Position::End(block), like[0]);
        let loaded = at.ins().load(form.memory, flags, address, offset);
        let load = at.func.dfg.value_def(loaded).inst()?;
        Some(self.note_new(load))
    }

    fn revoked_by(&self, _: Inst) -> Option<Spaces> {
        Some(self.mappings)
    }

    fn insert_store(&mut self, like: &[Inst], value: Value, block: Block) -> Option<Inst> {
        let (Transfer { flags, address, offset, .. }, value) =
            (self.common(like)?, self.real(value));
        let first = inst_id(self.function.layout.first_inst(ir_block(block))?);
        let mut at = self.cursor(Position::Before(first), like[0]);
        let store = at.ins().store(flags, value, address, offset);
        Some(self.note_new(store))
    }

    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let mut chosen = EntitySet::new();
        chosen.extend(predecessors.iter().map(|&it| ir_block(it)));
        Some(block_id(self.split(ir_block(block), |from| chosen.contains(from))))
    }
}
