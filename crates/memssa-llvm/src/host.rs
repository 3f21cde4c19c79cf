//! One function as a [`Host`], and how its handles map to the library's.

use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashMap;
use memssa::flow::{Dominators, Flow};
use memssa::{Block, Condition, Effects, Host, Inst, Integer, Pointer, ScopeInfo, Site};
use memssa::{Summaries, Symbol, Tag, Value};
use memssa_ir as ir;
use memssa_ir::{FnFlags, Function, Module, Opcode, ParamAttrs};

use crate::context::Context;
use crate::pairs::Separation;
use crate::rules::Rules;
use crate::scopes::Declarations;
use crate::slots::Slots;

/// The library's handle for an instruction. Both have the same index.
#[inline]
pub fn inst_id(inst: ir::Inst) -> Inst {
    Inst::new(inst.index())
}

/// The instruction behind the library's handle.
#[inline]
pub fn ir_inst(inst: Inst) -> ir::Inst {
    ir::Inst::new(inst.index())
}

/// The library's handle for a block. Both have the same index.
#[inline]
pub fn block_id(block: ir::Block) -> Block {
    Block::new(block.index())
}

/// The block behind the library's handle.
#[inline]
pub fn ir_block(block: Block) -> ir::Block {
    ir::Block::new(block.index())
}

/// The library's handle for a global of a module that is analysed alone. Both have the same index.
#[inline]
pub fn symbol_id(global: ir::Global) -> Symbol {
    Symbol::new(global.index())
}

/// The global behind the library's handle.
#[inline]
pub fn ir_global(symbol: Symbol) -> ir::Global {
    ir::Global::new(symbol.index())
}

/// One function of a module, described to the library. [`Context::host`] makes one in no time.
#[derive(Clone)]
pub struct FunctionHost<'c, 'a> {
    pub(crate) context: &'c Context<'c, 'a>,
    pub(crate) module: &'c Module<'a>,
    pub(crate) rules: Rules,
    pub(crate) flags: FnFlags,
    pub(crate) parameters: &'c [ParamAttrs],
    pub(crate) notes: Notes,
    function: Held<'c>,
    global_count: usize,
    /// No pass will read the description.
    is_for_analysis: bool,
    /// A summary is to be made from the description.
    pub(crate) is_for_summary: bool,
}

/// Like a `Cow`, but both kinds are pointers, so that reading through it takes no branch.
#[derive(Clone)]
pub(crate) enum Held<'c> {
    Borrowed(&'c Function),
    Owned(Box<Function>),
}

impl Deref for Held<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        match self {
            Self::Borrowed(function) => function,
            Self::Owned(function) => function,
        }
    }
}

/// What takes a pass over the function to find, and so is found only when needed.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub slots: OnceCell<Option<Arc<Slots>>>,
    pub has_slots: OnceCell<bool>,
    pub flow: OnceCell<Box<Flow>>,
    pub declarations: OnceCell<Declarations>,
    /// For each domain of scopes, the block that dominates all its accesses.
    pub domain_tops: OnceCell<HashMap<ir::Node, Block>>,
    pub separations: OnceCell<Vec<Separation>>,
    pub dynamic_slots: OnceCell<Vec<ir::Inst>>,
}

impl<'c, 'a> FunctionHost<'c, 'a> {
    pub(crate) fn new(context: &'c Context<'c, 'a>, function: Held<'c>) -> Self {
        let module = context.module();
        let rules = context.rules();
        Self {
            context,
            module,
            rules,
            flags: module[function.global()].attrs.flags,
            parameters: module.signature(function.global()).map_or(&[], |it| it.param_attrs),
            notes: Notes::default(),
            function,
            global_count: module.globals().len(),
            is_for_analysis: false,
            is_for_summary: false,
        }
    }

    pub(crate) fn for_analysis(&self) -> FunctionHost<'_, 'a> {
        FunctionHost { is_for_analysis: true, ..self.context.host(&self.function) }
    }

    pub(crate) fn for_summary(&self) -> FunctionHost<'_, 'a> {
        FunctionHost { is_for_summary: true, ..self.for_analysis() }
    }

    /// What all functions of the module share.
    pub fn context(&self) -> &'c Context<'c, 'a> {
        self.context
    }

    /// The module.
    pub fn module(&self) -> &'c Module<'a> {
        self.module
    }

    /// The function.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function, to edit in place. A borrowed one is copied first. Handles stay valid.
    ///
    /// Under [`Rules::SLOTS`] the first look at a pointer's slot after each edit takes a pass over
    /// the function, so an optimiser should leave that rule out of its [`Context`].
    /// After adding, moving or removing an
    /// `alloca` or a scope's declaration, call [`refresh`](Self::refresh).
    pub fn function_mut(&mut self) -> &mut Function {
        self.notes.slots.take();
        self.notes.flow.take();
        if let Held::Borrowed(function) = self.function {
            self.function = Held::Owned(Box::new(function.clone()));
        }
        let Held::Owned(function) = &mut self.function else { unreachable!("it has been copied") };
        function
    }

    /// Forgets the function's declarations of scopes, its assumptions and its dynamic slots.
    pub fn refresh(&mut self) {
        self.notes = Notes::default();
    }

    /// The function, with any edits.
    pub fn into_function(self) -> Function {
        match self.function {
            Held::Borrowed(function) => function.clone(),
            Held::Owned(function) => *function,
        }
    }

    /// The library's handle for an operand that is no block. Metadata and small integers are
    /// [immediates](Value::is_immediate).
    #[inline(always)]
    pub fn id(&self, value: ir::Value) -> Value {
        // Locals are even and the rest odd, so that edits can add to both.
        Value::new(if let Some(inst) = value.as_inst() {
            2 * (self.parameters.len() + inst.index())
        } else if let Some(arg) = value.as_arg() {
            2 * arg.index()
        } else if let Some(global) = value.as_global() {
            2 * global.index() + 1
        } else if let Some(index) = value.as_interned() {
            2 * (self.global_count + index as usize) + 1
        } else {
            debug_assert!(value.as_block().is_none(), "a block is no value");
            value.to_bits() as usize
        })
    }

    /// The value behind the library's handle.
    #[inline]
    pub fn ir_value(&self, value: Value) -> ir::Value {
        let index = value.index() / 2;
        if value.is_immediate() {
            ir::Value::from_bits(value.index() as u32)
        } else if value.index().is_multiple_of(2) {
            match index.checked_sub(self.parameters.len()) {
                Some(index) => ir::Inst::new(index).into(),
                None => ir::Arg::new(index).into(),
            }
        } else {
            match index.checked_sub(self.global_count) {
                Some(index) => ir::Value::interned(index as u32),
                None => ir::Global::new(index).into(),
            }
        }
    }
}

impl Host for FunctionHost<'_, '_> {
    #[inline]
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.function.blocks().map(block_id)
    }

    #[inline(always)]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function.successors(ir_block(block)).map(block_id)
    }

    #[inline]
    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        let insts = self.function.insts(ir_block(block));
        insts.filter(|&inst| !self.is_for_analysis || !self.is_irrelevant(inst)).map(inst_id)
    }

    #[inline]
    fn instructions_after(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let next = |&inst: &ir::Inst| self.function.next_inst(inst);
        std::iter::successors(next(&ir_inst(inst)), next).map(inst_id)
    }

    #[inline(always)]
    fn effects(&self, inst: Inst, effects: &mut Effects) {
        self.describe(ir_inst(inst), effects);
    }

    #[inline]
    fn site(&self, value: Value) -> Site {
        let Some(inst) = self.ir_value(value).as_inst() else { return Site::Outside };
        let data = &self.function[inst];
        match data.opcode() {
            _ if data.is_erased() => Site::Outside,
            Opcode::Phi => Site::Entry(block_id(data.block())),
            _ => Site::Inst(inst_id(inst), block_id(data.block())),
        }
    }

    #[inline(always)]
    fn pointer(&self, value: Value) -> Pointer {
        self.describe_pointer(self.ir_value(value))
    }

    #[inline]
    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        let inst = self.ir_value(value).as_inst();
        let phi = inst.filter(|&inst| self.function[inst].opcode() == Opcode::Phi);
        let inputs = phi.into_iter().flat_map(|phi| self.function.incoming(phi));
        inputs.map(|(value, block)| (block_id(block), self.id(value)))
    }

    #[inline]
    fn integer(&self, value: Value) -> (Integer, u32) {
        self.describe_integer(self.ir_value(value))
    }

    #[inline]
    fn conditions(&self, from: Block, to: Block) -> impl Iterator<Item = Condition> {
        self.describe_edge(ir_block(from), ir_block(to)).into_iter()
    }

    #[inline]
    fn dereferenceable(&self, pointer: Value) -> u64 {
        let attrs = match self.ir_value(pointer).kind() {
            ir::ValueKind::Arg(arg) => Some(&self.parameters[arg.index()]),
            ir::ValueKind::Inst(inst) => self.function.call(inst).map(ir::Call::result_attrs),
            _ => None,
        };
        attrs.map_or(0, ParamAttrs::dereferenceable)
    }

    #[inline]
    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        self.context.tags.parent(tag)
    }

    fn scopes_are_disjoint(
        &self,
        first: ScopeInfo,
        second: ScopeInfo,
        holds: impl Fn(Block) -> bool,
    ) -> bool {
        self.stays_apart(first, second, &holds) || self.stays_apart(second, first, &holds)
    }

    #[inline]
    fn are_disjoint(&self, store: Inst, load: Inst, dominators: &Dominators) -> bool {
        self.is_disjoint_pair(ir_inst(store), ir_inst(load), dominators)
    }

    #[inline]
    fn summaries(&self) -> Option<&Summaries> {
        self.context.summaries()
    }
}
