//! A Cranelift function as a [`Host`].

use core::borrow::Borrow;

use cranelift_codegen::entity::{EntityRef, EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, BlockCall, Function, Opcode, ValueDef};
use cranelift_codegen::packed_option::PackedOption;
use memssa::{
    Block, Effects, Escape, Host, Inst, Integer, Location, Mode, Offset, Pointer, Role, Site,
    Spaces, Target, Value,
};
use smallvec::SmallVec;

use crate::access::Transfer;
use crate::roots::Roots;

/// Describes a [`Function`], or a reference to one, to the library.
///
/// Blocks and instructions keep their numbers. The function must pass Cranelift's verifier.
#[derive(Clone, Debug)]
pub struct FunctionHost<F> {
    pub(crate) function: F,
    pub(crate) roots: Roots,
    /// The passes are at work, which need no access for a constant load.
    pub(crate) is_edited: bool,
    /// The target's byte order.
    pub(crate) native: Option<ir::Endianness>,
    /// The source of each edge into a block, and its position among the source's destinations.
    pub(crate) edges: SecondaryMap<ir::Block, SmallVec<[(ir::Block, u32); 2]>>,
    /// The parameters that do not get one value from each predecessor: those of the function, those
    /// that a `try_call` passes its results to, and those for which one branch has two values.
    pub(crate) unlike_phis: EntitySet<ir::Value>,
    /// For a value that has been replaced, the unused one that its definition now has instead.
    /// That one stands in for itself.
    pub(crate) stand_ins: SecondaryMap<ir::Value, PackedOption<ir::Value>>,
}

impl<F: Borrow<Function>> FunctionHost<F> {
    /// Looks through the function once, for its edges and its fixed addresses.
    pub fn new(function: F) -> Self {
        let body = function.borrow();
        let mut roots = Roots::new(body);
        let mut edges = SecondaryMap::<_, SmallVec<_>>::with_capacity(body.dfg.num_blocks());
        let (dfg, mut unlike_phis) = (&body.dfg, EntitySet::new());
        let entry = body.layout.entry_block();
        unlike_phis.extend(entry.iter().flat_map(|&entry| dfg.block_params(entry)).copied());
        for block in &body.layout {
            body.layout.block_insts(block).for_each(|inst| roots.note(body, inst));
            let calls = destinations(body, block);
            for (position, call) in (0..).zip(calls) {
                let target = call.block(&dfg.value_lists);
                let repeated = edges[target].last().filter(|edge: &&(_, u32)| edge.0 == block);
                let earlier = repeated.map_or(call, |edge| &calls[edge.1 as usize]);
                let arguments = call.args(&dfg.value_lists).zip(earlier.args(&dfg.value_lists));
                for (&parameter, (ours, theirs)) in dfg.block_params(target).iter().zip(arguments) {
                    if ours != theirs || ours.as_value().is_none() {
                        unlike_phis.insert(parameter);
                    }
                }
                edges[target].push((block, position));
            }
        }
        let stand_ins = SecondaryMap::new();
        Self { function, roots, native: None, is_edited: false, edges, unlike_phis, stand_ins }
    }

    /// The function that is described.
    #[inline]
    pub fn function(&self) -> &Function {
        self.function.borrow()
    }

    /// The library's handle for a value.
    #[inline]
    pub fn value(&self, value: ir::Value) -> Value {
        Value::new(self.roots.len() + self.function().dfg.resolve_aliases(value).index())
    }

    /// The value behind a handle. Stack slots and other fixed addresses have none.
    #[inline]
    pub fn ir_value(&self, value: Value) -> Option<ir::Value> {
        value.index().checked_sub(self.roots.len()).map(ir::Value::new)
    }

    /// The value that stands where `value` was defined.
    #[inline]
    pub(crate) fn defined(&self, value: Value) -> Option<ir::Value> {
        self.ir_value(value).map(|value| self.stand_ins[value].expand().unwrap_or(value))
    }

    /// Whether `inst` is a load that Cranelift treats as arithmetic. The passes do so too.
    #[inline]
    pub(crate) fn is_constant_load(&self, inst: ir::Inst) -> bool {
        let dfg = &self.function().dfg;
        let flags = dfg.insts[inst].memflags_data(dfg);
        self.is_edited
            && flags.is_some_and(|flags| flags.readonly() && flags.notrap() && flags.can_move())
    }

    #[inline]
    pub(crate) fn is_phi(&self, parameter: ir::Value) -> bool {
        !self.unlike_phis.contains(parameter)
    }

    pub(crate) fn edges_into(
        &self,
        block: ir::Block,
    ) -> impl Iterator<Item = (ir::Block, BlockCall)> {
        let call = |from, position| destinations(self.function(), from)[position as usize];
        self.edges[block].iter().map(move |&(from, position)| (from, call(from, position)))
    }

    #[inline]
    pub(crate) fn location(&self, transfer: &Transfer) -> Location {
        let (pointer, offset) = (self.value(transfer.address), transfer.offset);
        Location { pointer, offset, size: transfer.size(), spaces: transfer.spaces() }
    }
}

impl<F: Borrow<Function>> Host for FunctionHost<F> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.function().layout.blocks().map(block_id)
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function().block_successors(ir_block(block)).map(block_id)
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.function().layout.block_insts(ir_block(block)).map(inst_id)
    }

    fn instructions_before(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let step = |&inst: &ir::Inst| self.function().layout.prev_inst(inst);
        core::iter::successors(step(&ir_inst(inst)), step).map(inst_id)
    }

    fn instructions_after(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let step = |&inst: &ir::Inst| self.function().layout.next_inst(inst);
        core::iter::successors(step(&ir_inst(inst)), step).map(inst_id)
    }

    #[inline]
    fn role(&self, inst: Inst) -> Option<Role> {
        match self.function().dfg.insts[ir_inst(inst)].opcode() {
            Opcode::GetPinnedReg | Opcode::SetPinnedReg => None,
            Opcode::Load if self.is_constant_load(ir_inst(inst)) => None,
            opcode if opcode.can_store() || opcode.is_call() || opcode.other_side_effects() => {
                Some(Role::Def)
            }
            opcode => (opcode.can_load() || opcode.can_trap()).then_some(Role::Use),
        }
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let opcode = self.function().dfg.insts[ir_inst(inst)].opcode();
        let Some(role) = self.role(inst) else { return };
        if let Some(transfer) = Transfer::of(self.function(), ir_inst(inst)) {
            let mode = match (opcode.can_load(), opcode.can_store()) {
                (true, true) => Mode::BOTH,
                (true, false) => Mode::READ,
                (false, _) => Mode::WRITE,
            };
            effects.add(mode, self.location(&transfer));
            // Every atomic operation is sequentially consistent.
            let order = transfer.is_atomic().then_some(Spaces::ALL);
            (effects.acquires, effects.releases) = (order, order);
            effects.invariant = transfer.flags.readonly() && mode == Mode::READ && order.is_none();
            return;
        }
        match (role, opcode) {
            // Whoever handles a trap sees what has been stored.
            (Role::Use, _) => effects.read(Target::Shared(Spaces::ALL)),
            (_, Opcode::Fence) => {
                (effects.acquires, effects.releases) = (Some(Spaces::ALL), Some(Spaces::ALL));
                effects.fence = true;
            }
            (_, Opcode::Debugtrap) => effects.add(Mode::BOTH, Target::All(Spaces::ALL)),
            _ => effects.add(Mode::BOTH, Target::Shared(Spaces::ALL)),
        }
    }

    #[inline]
    fn site(&self, value: Value) -> Site {
        let function = self.function();
        match self.defined(value).map(|value| function.dfg.value_def(value)) {
            Some(ValueDef::Result(inst, _)) => (function.layout.inst_block(inst))
                .map_or(Site::Outside, |block| Site::Inst(inst_id(inst), block_id(block))),
            Some(ValueDef::Param(block, _)) if Some(block) != function.layout.entry_block() => {
                Site::Entry(block_id(block))
            }
            _ => Site::Outside,
        }
    }

    #[inline]
    fn pointer(&self, value: Value) -> Pointer {
        match self.ir_value(value) {
            Some(replaced) if self.stand_ins[replaced].is_some() => {
                Pointer::Offset(Offset::new(self.value(replaced), 0))
            }
            Some(value) => self.describe_pointer(value),
            None => self.roots.pointer(self.function(), value),
        }
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        let phi = self.defined(value).filter(|&value| self.is_phi(value));
        let arguments = phi.into_iter().flat_map(|value| self.arguments(value));
        arguments.filter_map(|(from, arg)| Some((block_id(from), self.value(arg.as_value()?))))
    }

    #[inline]
    fn integer(&self, value: Value) -> (Integer, u32) {
        let value = self.ir_value(value);
        let integer = value.and_then(|value| self.describe_integer(value));
        (integer.unwrap_or(Integer::ANY), value.and_then(|value| self.width(value)).unwrap_or(64))
    }

    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        let (function, dfg, inst) = (self.function(), &self.function().dfg, ir_inst(inst));
        let data = &dfg.insts[inst];
        // One use of each of these is accounted for: as an address, or as part of a pointer.
        let result = dfg.inst_results(inst).first().map(|&result| self.describe_pointer(result));
        let mut followed = match (Transfer::of(function, inst), result) {
            (Some(transfer), _) => [Some(self.value(transfer.address)), None],
            (_, Some(Pointer::Offset(offset))) => [Some(offset.base), None],
            (_, Some(Pointer::Select { arms, .. })) => arms.map(Some),
            _ => [None, None],
        };
        let mut leak = |value| report(Escape::Leaked(value));
        for value in dfg.inst_args(inst).iter().map(|&arg| self.value(arg)) {
            match followed.iter_mut().find(|known| **known == Some(value)) {
                Some(known) => *known = None,
                None => leak(value),
            }
        }
        for call in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
            let block = call.block(&dfg.value_lists);
            let pairs = call.args(&dfg.value_lists).zip(dfg.block_params(block));
            let lost = pairs.filter(|&(_, &parameter)| !self.is_phi(parameter));
            lost.filter_map(|(arg, _)| arg.as_value()).for_each(|value| leak(self.value(value)));
        }
        for item in data.exception_table().iter().flat_map(|&it| dfg.exception_tables[it].items()) {
            if let ir::ExceptionTableItem::Context(value) = item {
                leak(self.value(value));
            }
        }
        if data.opcode().is_return() {
            report(Escape::Returned(None));
        }
    }
}

fn destinations(function: &Function, block: ir::Block) -> &[BlockCall] {
    let dfg = &function.dfg;
    function.layout.last_inst(block).map_or(&[], |last| {
        dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
    })
}

/// The library's handle for a block.
#[inline]
pub fn block_id(block: ir::Block) -> Block {
    Block::new(block.index())
}

/// The library's handle for an instruction.
#[inline]
pub fn inst_id(inst: ir::Inst) -> Inst {
    Inst::new(inst.index())
}

/// The block behind a handle.
#[inline]
pub fn ir_block(block: Block) -> ir::Block {
    ir::Block::new(block.index())
}

/// The instruction behind a handle.
#[inline]
pub fn ir_inst(inst: Inst) -> ir::Inst {
    ir::Inst::new(inst.index())
}
