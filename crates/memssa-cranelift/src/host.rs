//! A Cranelift function as a [`Host`].

use core::borrow::Borrow;

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{self, Function, Opcode, ValueDef};
use cranelift_codegen::packed_option::PackedOption;
use memssa::{
    Block, Effects, Escape, Host, Inst, Integer, Location, Mode, Pointer, Role, Site, Spaces,
    Target, Value,
};

use crate::access::Transfer;
use crate::scan::{Scan, destinations};
use crate::values::Name;

/// Describes a [`Function`], or a reference to one, to the library.
///
/// Blocks and instructions keep their numbers. The function must pass Cranelift's verifier.
#[derive(Clone, Debug)]
pub struct FunctionHost<F> {
    pub(crate) function: F,
    pub(crate) scan: Scan,
    /// What stands for each replaced value. It becomes an alias once its definition is removed.
    pub(crate) replaced: SecondaryMap<ir::Value, PackedOption<ir::Value>>,
    /// The spaces that a write must be in to make memory unreadable.
    pub(crate) mappings: Spaces,
}

impl<F: Borrow<Function>> FunctionHost<F> {
    /// Looks through the function once, for its edges and its accesses.
    pub fn new(function: F) -> Self {
        let mut scan = Scan::default();
        scan.run(function.borrow(), false);
        Self { function, scan, replaced: SecondaryMap::new(), mappings: Spaces::ALL }
    }

    /// The function that is described.
    #[inline]
    pub fn function(&self) -> &Function {
        self.function.borrow()
    }

    /// The library's handle for a value.
    #[inline]
    pub fn value(&self, value: ir::Value) -> Value {
        Name::Real(self.current(self.function().dfg.resolve_aliases(value))).id()
    }

    /// The value behind a handle. Stack slots and other made-up addresses have none.
    #[inline]
    pub fn ir_value(&self, value: Value) -> Option<ir::Value> {
        if let Name::Real(value) = Name::of(value) { Some(value) } else { None }
    }

    #[inline]
    pub(crate) fn current(&self, mut value: ir::Value) -> ir::Value {
        while let Some(next) = self.replaced[value].expand() {
            value = next;
        }
        value
    }

    #[inline]
    pub(crate) fn is_phi(&self, parameter: ir::Value) -> bool {
        !self.scan.unlike_phis.contains(parameter)
    }

    #[inline]
    pub(crate) fn location(&self, transfer: &Transfer) -> Location {
        let pointer = match transfer.pointer {
            Name::InHeap(index) => Name::InHeap(self.current(index)).id(),
            _ => self.value(transfer.address),
        };
        let offset = i64::from(transfer.offset) + i64::from(transfer.bytes_on);
        Location { pointer, offset, size: transfer.size(), spaces: transfer.spaces() }
    }
}

impl<F: Borrow<Function>> Host for FunctionHost<F> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.function().layout.blocks().map(block_id)
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let pool = &self.function().dfg.value_lists;
        destinations(self.function(), ir_block(block)).iter().map(|it| block_id(it.block(pool)))
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        let list = self.scan.list(ir_block(block));
        let mut all = list.is_none().then(|| self.function().layout.block_insts(ir_block(block)));
        let listed = list.unwrap_or_default().iter().rev().copied();
        listed.chain(core::iter::from_fn(move || all.as_mut()?.next())).map(inst_id)
    }

    fn instructions_before(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let step = |&inst: &ir::Inst| self.function().layout.prev_inst(inst);
        core::iter::successors(step(&ir_inst(inst)), step).map(inst_id)
    }

    fn instructions_after(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let step = |&inst: &ir::Inst| self.function().layout.next_inst(inst);
        core::iter::successors(step(&ir_inst(inst)), step).map(inst_id)
    }

    #[inline(always)]
    fn role(&self, inst: Inst) -> Option<Role> {
        let transfer = self.scan.transfer(ir_inst(inst));
        let data = || self.function().dfg.insts[ir_inst(inst)];
        match transfer.map_or_else(|| data().opcode(), |it| it.opcode) {
            Opcode::Load => transfer.map(|_| Role::Use),
            Opcode::GetPinnedReg | Opcode::SetPinnedReg => None,
            opcode if opcode.can_store() || opcode.is_call() || opcode.other_side_effects() => {
                Some(Role::Def)
            }
            opcode => (opcode.can_load() || opcode.can_trap()).then_some(Role::Use),
        }
    }

    #[inline]
    fn effects(&self, inst: Inst, effects: &mut Effects) {
        if let Some(transfer) = self.scan.transfer(ir_inst(inst)) {
            let mode = match (transfer.opcode.can_load(), transfer.opcode.can_store()) {
                (true, true) => Mode::BOTH,
                (true, false) => Mode::READ,
                (false, _) => Mode::WRITE,
            };
            effects.add(mode, self.location(transfer));
            // Every atomic operation is sequentially consistent.
            let order = transfer.is_atomic().then_some(Spaces::ALL);
            (effects.acquires, effects.releases) = (order, order);
            effects.invariant = transfer.flags.readonly() && mode == Mode::READ && order.is_none();
            return;
        }
        match (self.role(inst), self.function().dfg.insts[ir_inst(inst)].opcode()) {
            (None, _) => {}
            // Whoever handles a trap sees what has been stored.
            (Some(Role::Use), _) => effects.read(Target::Shared(Spaces::ALL)),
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
        let (Name::Real(value) | Name::Extended(value) | Name::InHeap(value)) = Name::of(value)
        else {
            return Site::Outside;
        };
        let function = self.function();
        match function.dfg.value_def(value) {
            ValueDef::Result(inst, _) => (function.layout.inst_block(inst))
                .map_or(Site::Outside, |block| Site::Inst(inst_id(inst), block_id(block))),
            ValueDef::Param(block, _) if Some(block) != function.layout.entry_block() => {
                Site::Entry(block_id(block))
            }
            _ => Site::Outside,
        }
    }

    #[inline]
    fn pointer(&self, value: Value) -> Pointer {
        self.describe_pointer(Name::of(value)).unwrap_or(Pointer::Opaque)
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        let (function, pool) = (self.function(), &self.function().dfg.value_lists);
        let phi = self.ir_value(value).filter(|&value| self.is_phi(value));
        let (edges, number) = match phi.map(|phi| function.dfg.value_def(phi)) {
            Some(ValueDef::Param(block, number)) => (&self.scan.edges[block][..], number),
            _ => (&[][..], 0),
        };
        edges.iter().filter_map(move |&(from, position)| {
            let argument = destinations(function, from)[position as usize].args(pool).nth(number);
            Some((block_id(from), self.value(argument?.as_value()?)))
        })
    }

    #[inline]
    fn integer(&self, value: Value) -> (Integer, u32) {
        match Name::of(value) {
            Name::Real(value) if let Some(bits) = self.width(value) => {
                (self.describe_integer(value, bits).unwrap_or(Integer::ANY), bits)
            }
            Name::Extended(value) => (Integer::ZeroExtend(Name::Real(value).id()), 64),
            _ => (Integer::ANY, 64),
        }
    }

    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        let (dfg, inst) = (&self.function().dfg, ir_inst(inst));
        let data = &dfg.insts[inst];
        // One use of each of these is accounted for: as an address, or as part of a pointer.
        let result = dfg.inst_results(inst).first().map(|&it| self.pointer(Name::Real(it).id()));
        let mut followed = match (self.scan.transfer(inst), result) {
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
