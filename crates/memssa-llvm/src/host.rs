//! One function as a [`Host`], and how its handles map to the library's.

use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashMap;
use memssa::flow::Flow;
use memssa::{
    Block, Effects, Escape, Host, Inst, Integer, Mark, Pointer, Role, Site, Summaries, Symbol, Tag,
    Value,
};
use memssa_ir as ir;
use memssa_ir::{FnFlags, Function, Module, Opcode, ParamAttrs, ValueKind};

use crate::context::Context;
use crate::digest::Digest;
use crate::rules::Rules;
use crate::scopes::Declarations;
use crate::slots::Slots;

/// Dense handles end here. The bits of metadata and of small integers are higher, and serve as theirs.
const FIRST_SPARSE_HANDLE: usize = 1 << 30;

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

/// The library's handle for a global. Both have the same index.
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
    /// What summarising has left, until an edit outdates it.
    digest: Option<&'c Digest>,
    global_count: usize,
    /// Summaries are still to be made, which must hear of globals.
    reports_globals: bool,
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
    pub flow: OnceCell<Box<Flow>>,
    pub declarations: OnceCell<Declarations>,
    /// For each domain of scopes, the block that dominates all its accesses.
    pub domain_tops: OnceCell<HashMap<ir::Node, Block>>,
    pub dynamic_slots: OnceCell<Vec<ir::Inst>>,
}

impl<'c, 'a> FunctionHost<'c, 'a> {
    pub(crate) fn new(context: &'c Context<'c, 'a>, function: Held<'c>) -> Self {
        let module = context.module();
        let digest = context.bodies[function.global().index()].digest.get();
        Self {
            context,
            module,
            rules: context.rules(),
            flags: module[function.global()].attrs.flags,
            parameters: module.signature(function.global()).map_or(&[], |it| it.param_attrs),
            notes: Notes::default(),
            digest: digest.filter(|_| !function.is_edited()).map(Box::as_ref),
            function,
            global_count: module.globals().len(),
            reports_globals: context.summaries().is_none()
                && context.rules().contains(Rules::SUMMARIES),
        }
    }

    /// The same host for a summary, which must hear of globals even if there are summaries.
    pub(crate) fn reporting_globals(&self) -> FunctionHost<'_, 'a> {
        FunctionHost { reports_globals: true, ..self.context.host(&self.function) }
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
        self.digest = None;
        if let Held::Borrowed(function) = self.function {
            self.function = Held::Owned(Box::new(function.clone()));
        }
        let Held::Owned(function) = &mut self.function else { unreachable!("it has been copied") };
        function
    }

    /// Forgets where the function's scopes are declared and which of its slots are dynamic.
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

    /// The library's handle for an operand. Those of metadata and small integers are not dense, so
    /// they must not be described as addresses or indices.
    ///
    /// # Panics
    /// If `value` is a block.
    #[inline(always)]
    pub fn id(&self, value: ir::Value) -> Value {
        // Locals are even and the rest odd, so that edits can add to both.
        Value::new(if let Some(inst) = value.as_inst() {
            2 * (self.parameters.len() + inst.index())
        } else if let Some(arg) = value.as_arg() {
            2 * arg.index()
        } else {
            self.constant_id(value)
        })
    }

    #[inline(never)]
    fn constant_id(&self, value: ir::Value) -> usize {
        match (value.kind(), value.as_interned()) {
            (ValueKind::Block(_), _) => panic!("a block is no value"),
            (ValueKind::Global(global), _) => 2 * global.index() + 1,
            (_, Some(index)) => 2 * (self.global_count + index as usize) + 1,
            (_, None) => value.to_bits() as usize,
        }
    }

    /// The value behind the library's handle.
    #[inline]
    pub fn ir_value(&self, value: Value) -> ir::Value {
        let index = value.index() / 2;
        if value.index() >= FIRST_SPARSE_HANDLE {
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
        self.function.insts(ir_block(block)).map(inst_id)
    }

    #[inline]
    fn instructions_before(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let previous = |&inst: &ir::Inst| self.function.prev_inst(inst);
        std::iter::successors(previous(&ir_inst(inst)), previous).map(inst_id)
    }

    #[inline]
    fn instructions_after(&self, inst: Inst, _: Block) -> impl Iterator<Item = Inst> {
        let next = |&inst: &ir::Inst| self.function.next_inst(inst);
        std::iter::successors(next(&ir_inst(inst)), next).map(inst_id)
    }

    #[inline]
    fn role(&self, inst: Inst) -> Option<Role> {
        self.role_of(ir_inst(inst))
    }

    #[inline]
    fn each_access(&self, block: Block, mut report: impl FnMut(Inst, Role)) {
        match self.digest {
            Some(digest) => {
                digest.accesses.of(block).iter().for_each(|&(inst, role)| report(inst, role))
            }
            None => memssa::list_accesses(self, block, report),
        }
    }

    #[inline]
    fn effects(&self, inst: Inst, effects: &mut Effects) {
        self.describe_unlabelled(ir_inst(inst), Some, effects);
        self.describe_labels(ir_inst(inst), effects);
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
        let mut edges = phi.map_or(&[][..], |phi| self.function.operands(phi)).chunks_exact(2);
        let others = inst.filter(|_| phi.is_none()).map(|inst| self.choices(inst));
        let mut others = others.map(IntoIterator::into_iter);
        std::iter::from_fn(move || {
            let (block, value) = match edges.next() {
                Some(edge) => (edge[1].as_block()?, edge[0]),
                None => others.as_mut()?.next()?,
            };
            Some((block_id(block), self.id(value)))
        })
    }

    #[inline]
    fn integer(&self, value: Value) -> (Integer, u32) {
        self.describe_integer(self.ir_value(value))
    }

    /// Leaves out globals, which only a summary asks about.
    #[inline]
    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        self.report_followed(ir_inst(inst), ir::Value::is_local, &mut report);
    }

    /// Once there are summaries, they alone speak for globals: see [`facts`](Self::facts).
    fn each_escape(&self, mut report: impl FnMut(Inst, Block, Escape)) {
        match self.digest {
            _ if self.reports_globals => self.report_with_globals(report),
            Some(digest) => {
                digest.leaks.iter().for_each(|&(inst, block, escape)| report(inst, block, escape))
            }
            None => memssa::list_escapes(self, report),
        }
    }

    #[inline]
    fn tag_parent(&self, tag: Tag) -> Option<Tag> {
        self.context.tags.parent(tag)
    }

    #[inline]
    fn tags_are_disjoint(&self, first: Tag, second: Tag) -> bool {
        self.context.tags.are_disjoint(first, second)
    }

    fn never_alias(&self, first: Mark, second: Mark, holds: impl Fn(Block) -> bool) -> bool {
        self.stays_apart(first, second, &holds) || self.stays_apart(second, first, &holds)
    }

    /// Slots alter what restoring the stack frees, and their users what a load from one gives.
    #[inline]
    fn alters_others(&self, inst: Inst) -> bool {
        let (inst, follows_slots) = (ir_inst(inst), self.rules.contains(Rules::SLOTS));
        self.function[inst].opcode() == Opcode::Alloca
            || follows_slots && self.function.operands(inst).iter().any(|&it| self.may_be_slot(it))
    }

    #[inline]
    fn summaries(&self) -> Option<&Summaries> {
        self.context.summaries()
    }
}
