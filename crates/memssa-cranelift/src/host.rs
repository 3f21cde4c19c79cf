//! A Cranelift function as a [`Host`].
//!
//! An instruction is an access to one address, a pure computation, or anything else. The last kind
//! is described by its opcode's flags alone, so an opcode that Cranelift adds is safe.

use core::borrow::Borrow;
use core::iter::successors;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::InstructionData::{self, *};
use cranelift_codegen::ir::{self, Function, Opcode, ValueDef};
use memssa::{Block, Control, Effects, Host, Inst, Integer, Mode, Operation, PhiInputs};
use memssa::{Pointer, Site, Spaces, Target, Value};

use crate::addresses::{Field, Name, find_heap};
use crate::convert::order_code;
use crate::edges::{Edges, destinations};
use crate::editor::Editing;
use crate::slots::Slots;

/// Describes a [`Function`], or a reference to one, to the library.
///
/// Blocks and instructions keep their numbers. The function must pass Cranelift's verifier.
#[derive(Clone, Debug)]
pub struct FunctionHost<F> {
    pub(crate) function: F,
    pub(crate) edges: Edges,
    pub(crate) slots: Slots,
    /// Where the base of a WebAssembly heap is loaded from.
    pub(crate) heap: Option<Field>,
    pub(crate) editing: Editing,
}

impl<F: Borrow<Function>> FunctionHost<F> {
    /// A host for queries.
    pub fn new(function: F) -> Self {
        let (edges, slots) = (Edges::new(function.borrow()), Slots::new(function.borrow()));
        // An index may lead from the heap into an exposed slot.
        let heap = find_heap(function.borrow()).filter(|_| !slots.is_any_exposed);
        Self { function, edges, slots, heap, editing: Editing::default() }
    }

    /// The function that is described.
    pub fn function(&self) -> &Function {
        self.function.borrow()
    }

    /// The library's handle for a value.
    pub fn value(&self, value: ir::Value) -> Value {
        Name::Real(self.current(value)).id()
    }

    /// The value behind a handle. Stack slots and other made-up addresses have none.
    pub fn ir_value(&self, value: Value) -> Option<ir::Value> {
        if let Name::Real(value) = Name::of(value) { Some(value) } else { None }
    }

    /// What stands for `value`, past aliases and replacements.
    pub(crate) fn current(&self, value: ir::Value) -> ir::Value {
        let mut value = self.function().dfg.resolve_aliases(value);
        while let Some(next) = self.editing.replaced[value].expand() {
            value = next;
        }
        value
    }

    fn describe_arithmetic(&self, inst: ir::Inst, effects: &mut Effects) {
        let dfg = &self.function().dfg;
        let (data, result) = (&dfg.insts[inst], dfg.first_result(inst));
        let (entity, number) = match *data {
            UnaryImm { imm, .. } => (0, imm.bits()),
            IntCompare { cond, .. } => (0, cond as i64),
            StackAddr { stack_slot, offset, .. } => (stack_slot.as_u32(), offset.into()),
            UnaryGlobalValue { global_value, .. } => (global_value.as_u32(), 0),
            Load { flags, offset, .. } => {
                (order_code(dfg.mem_flags[flags].explicit_endianness()), offset.into())
            }
            _ => (0, 0),
        };
        let kind = (data.opcode() as u128) << 16 | dfg.value_type(result).index() as u128;
        let operation =
            Operation(kind << 96 | u128::from(entity) << 64 | u128::from(number as u64));
        let operands = dfg.inst_args(inst).iter().map(|&operand| self.value(operand));
        effects.compute(Name::Real(result).id(), operation, operands);
        effects.control = Control::Continues;
        // The bits of a NaN may differ from one run of an instruction to the next.
        effects.deterministic = dfg.value_type(result).is_int();
    }

    fn describe_other(&self, inst: ir::Inst, effects: &mut Effects) {
        let dfg = &self.function().dfg;
        let opcode = dfg.insts[inst].opcode();
        let may_leave =
            opcode.can_load() || opcode.can_store() || opcode.is_call() || opcode.can_trap();
        match opcode {
            Opcode::GetPinnedReg | Opcode::SetPinnedReg => {}
            Opcode::Debugtrap => effects.add(Mode::BOTH, Target::All(Spaces::ALL)),
            Opcode::Fence => {
                (effects.acquires, effects.releases) = (Some(Spaces::ALL), Some(Spaces::ALL));
                effects.fence = true;
            }
            _ if opcode.can_store() || opcode.is_call() || opcode.other_side_effects() => {
                effects.add(Mode::BOTH, Target::Shared(Spaces::ALL));
            }
            // Whoever handles a trap sees what has been stored.
            _ if may_leave => effects.read(Target::Shared(Spaces::ALL)),
            _ => {}
        }
        if !may_leave && opcode != Opcode::SetPinnedReg {
            effects.control = Control::Continues;
        }
        // The operands matter only for the slots that they let escape.
        if !self.function().sized_stack_slots.is_empty() {
            effects.operands(dfg.inst_values(inst).map(|value| self.value(value)));
        }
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
        let Editing { omits_arithmetic, is_arithmetic, .. } = &self.editing;
        let insts = block_insts(self.function(), ir_block(block));
        insts.filter(|&inst| !(*omits_arithmetic && is_arithmetic[inst])).map(inst_id)
    }

    fn instructions_after(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let next = |&inst: &_| self.function().layout.next_inst(inst);
        successors(next(&ir_inst(inst)), next).map(inst_id)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let inst = ir_inst(inst);
        if let Some(access) = self.access(inst) {
            self.describe_access(inst, &access, effects);
        } else if is_arithmetic(self.function(), &self.function().dfg.insts[inst]) {
            self.describe_arithmetic(inst, effects);
        } else {
            self.describe_other(inst, effects);
        }
    }

    fn site(&self, value: Value) -> Site {
        let (dfg, layout) = (&self.function().dfg, &self.function().layout);
        match self.ir_value(value).map(|value| dfg.value_def(value)) {
            Some(ValueDef::Result(inst, _)) if let Some(block) = layout.inst_block(inst) => {
                Site::Inst(inst_id(inst), block_id(block))
            }
            Some(ValueDef::Param(block, _)) if Some(block) != layout.entry_block() => {
                Site::Entry(block_id(block))
            }
            _ => Site::Outside,
        }
    }

    fn pointer(&self, value: Value) -> Pointer {
        self.describe_pointer(Name::of(value)).unwrap_or(Pointer::Opaque)
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        let Some(value) = self.ir_value(value) else { return (Integer::ANY, 64) };
        (self.describe_integer(value).unwrap_or(Integer::ANY), self.width(value).unwrap_or(64))
    }

    fn incoming(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> {
        let edges = self.ir_value(phi).map(|phi| self.edges.inputs(self.function(), phi));
        // What a `try_call` itself passes is no value. The phi then has no inputs, and is opaque.
        let input =
            |(from, it): (_, ir::BlockArg)| Some((block_id(from), self.value(it.as_value()?)));
        edges
            .and_then(|it| it.map(input).collect::<Option<PhiInputs>>())
            .unwrap_or_default()
            .into_iter()
    }
}

/// All instructions in layout order.
pub(crate) fn insts(function: &Function) -> impl Iterator<Item = ir::Inst> {
    function.layout.blocks().flat_map(|block| block_insts(function, block))
}

/// This is quicker than Cranelift's own iterator, which can also go backward.
pub(crate) fn block_insts(function: &Function, block: ir::Block) -> impl Iterator<Item = ir::Inst> {
    successors(function.layout.first_inst(block), |&inst| function.layout.next_inst(inst))
}

/// Whether it has one result, which depends on its operands alone, and no effect. The passes,
/// like Cranelift, take a load that is `readonly`, `notrap` and `can_move` for arithmetic.
#[inline(always)]
pub(crate) fn is_arithmetic(function: &Function, data: &InstructionData) -> bool {
    match *data {
        UnaryImm { .. } | IntCompare { .. } | StackAddr { .. } => true,
        // These two are most of a WebAssembly function.
        Unary { opcode: Opcode::Uextend, .. } | Binary { opcode: Opcode::Iadd, .. } => true,
        UnaryGlobalValue { opcode, .. } => opcode == Opcode::SymbolValue,
        Unary { opcode, .. } | Binary { opcode, .. } | Ternary { opcode, .. } => {
            !opcode.can_trap()
                && !opcode.other_side_effects()
                && opcode.constraints().num_fixed_results() == 1
        }
        Load { opcode: Opcode::Load, flags, .. } => {
            let flags = function.dfg.mem_flags[flags];
            flags.readonly() && flags.notrap() && flags.can_move()
        }
        _ => false,
    }
}

/// The library's handle for a block.
pub fn block_id(block: ir::Block) -> Block {
    Block::new(block.index())
}

/// The library's handle for an instruction.
pub fn inst_id(inst: ir::Inst) -> Inst {
    Inst::new(inst.index())
}

/// The block behind a handle.
pub fn ir_block(block: Block) -> ir::Block {
    ir::Block::new(block.index())
}

/// The instruction behind a handle.
pub fn ir_inst(inst: Inst) -> ir::Inst {
    ir::Inst::new(inst.index())
}
