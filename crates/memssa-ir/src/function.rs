//! The body of a function: flat tables of blocks, instructions and operands.

use std::iter::successors;
use std::ops::Index;
use std::sync::OnceLock;

use hashbrown::HashMap;

use crate::call::{BundleData, CallData};
use crate::debug::{DebugUse, RecordData};
use crate::edits::Edits;
use crate::error::{Error, Result};
use crate::module::part;
use crate::names::Names;
use crate::uses::Uses;
use crate::value::NONE;
use crate::{
    Arg, Attachment, Block, Constant, Flags, Global, Inst, InstData, MetadataKind, Module, Node,
    Opcode, ParamAttrs, Predicate, Span, Type, Value, ValueKind,
};

/// The body of a function. It borrows nothing: methods that need the [`Module`] take it.
///
/// The reader has checked that every name is defined and used at its type, that each block ends
/// in its only terminator, and that phis lead their block and match its predecessors.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) global: u32,
    pub(crate) args: Vec<ArgData>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) insts: Vec<InstData>,
    pub(crate) operands: Vec<Value>,
    /// Where each operand's value is spelled. Empty for bitcode, until the first edit.
    pub(crate) operand_at: Vec<u32>,
    pub(crate) attachments: Vec<Attachment>,
    /// In bitcode the first attachments are the function's own: so many.
    pub(crate) own_attachments: u32,
    pub(crate) calls: Vec<CallData>,
    /// For each call: the result, then each argument.
    pub(crate) call_attrs: Vec<ParamAttrs>,
    pub(crate) bundles: Vec<BundleData>,
    /// Where each metadata operand is spelled, or its number in bitcode.
    pub(crate) metadata_at: Vec<u32>,
    pub(crate) records: Vec<RecordData>,
    pub(crate) debug_uses: Vec<DebugUse>,
    /// The locals that take a number without spelling it.
    pub(crate) implicit_numbers: HashMap<Value, u32>,
    /// The names of all locals, if there is no text that has them.
    pub(crate) names: Names,
    pub(crate) uses: OnceLock<Uses>,
    pub(crate) edits: Option<Box<Edits>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ArgData {
    pub ty: Type,
    /// Its `%name`; if it has none, the empty place for one.
    pub name: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockData {
    pub label: Span,
    pub first: u32,
    pub last: u32,
    pub prev: u32,
    pub next: u32,
}

/// An instruction or a constant expression, for code that treats both alike.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'f> {
    /// What it does.
    pub opcode: Opcode,
    /// Its optional words.
    pub flags: Flags,
    /// The type of its result.
    pub ty: Type,
    /// As [`InstData::source_type`].
    pub source_type: Type,
    /// The test of a comparison.
    pub predicate: Option<Predicate>,
    /// Its operands.
    pub operands: &'f [Value],
}

#[inline]
pub(crate) fn link(index: u32) -> Option<u32> {
    (index != NONE).then_some(index)
}

/// Brings `table` into the processor's cache. Reading it in order is quicker than missing its
/// lines one by one.
pub(crate) fn prefetch<T, R>(table: &[T], read: impl Fn(&T) -> R) {
    for item in table.iter().step_by((64 / size_of::<T>()).max(1)) {
        std::hint::black_box(read(item));
    }
}

impl Function {
    /// Empties the tables but keeps their room, for the body of `global`.
    pub(crate) fn clear(&mut self, global: Global) {
        self.global = global.0;
        self.args.clear();
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.operand_at.clear();
        self.attachments.clear();
        self.calls.clear();
        self.call_attrs.clear();
        self.bundles.clear();
        self.metadata_at.clear();
        self.records.clear();
        self.debug_uses.clear();
        self.implicit_numbers.clear();
        self.implicit_numbers.shrink_to(4);
        self.uses = OnceLock::new();
    }

    /// Adds the next instruction that a reader meets. A terminator ends the block with this `label`.
    #[inline(always)]
    pub(crate) fn append(&mut self, mut data: InstData, label: Span) -> Result<()> {
        let (inst, block) = (self.insts.len() as u32, self.blocks.len() as u32);
        let before = self.insts.last().filter(|before| before.next != NONE);
        if data.opcode == Opcode::Phi && before.is_some_and(|it| it.opcode != Opcode::Phi) {
            return Err(Error::new(data.span, "phis must come first in their block"));
        }
        (data.block, data.next) = (block, inst + 1);
        data.prev = if before.is_some() { inst - 1 } else { NONE };
        if data.opcode.is_terminator() {
            data.next = NONE;
            let first = self.blocks.last().map_or(0, |before| before.last + 1);
            let (prev, next) = (block.wrapping_sub(1), block + 1);
            self.blocks.push(BlockData { label, first, last: inst, prev, next });
        }
        self.insts.push(data);
        Ok(())
    }

    /// Ends the list of blocks, and tells whether the last instruction ends the last block.
    pub(crate) fn end_blocks(&mut self) -> bool {
        let Some(last) = self.blocks.last_mut() else { return false };
        last.next = NONE;
        last.last as usize + 1 == self.insts.len()
    }

    /// Brings the body into the processor's cache.
    pub fn prefetch(&self) {
        prefetch(&self.blocks, |block| block.first);
        prefetch(&self.insts, |inst| inst.opcode);
        prefetch(&self.operands, |&operand| operand);
        prefetch(&self.calls, |call| call.callee);
        prefetch(&self.call_attrs, |attrs| attrs.flags);
        prefetch(&self.attachments, |attachment| attachment.node);
    }

    /// The global whose body this is.
    #[inline]
    pub fn global(&self) -> Global {
        Global(self.global)
    }

    /// The arguments.
    pub fn args(&self) -> impl ExactSizeIterator<Item = Arg> + Clone + use<> {
        (0..self.args.len()).map(Arg::new)
    }

    /// A bound on the indices of blocks, removed ones included.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// A bound on the indices of instructions, erased ones included.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The entry block.
    #[inline]
    pub fn entry(&self) -> Block {
        Block(0)
    }

    /// The blocks, in layout order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        successors(Some(self.entry()), |block| link(self.blocks[block.index()].next).map(Block))
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// All instructions, in layout order.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// Each operand that [may name a global](Value::may_name_global), with its instruction and its
    /// position there.
    ///
    /// # Panics
    /// If the function has been edited.
    #[inline]
    pub fn global_operands(&self) -> impl Iterator<Item = (Inst, usize, Value)> {
        assert!(!self.is_edited(), "edits leave the operands out of order");
        let (mut operands, mut insts) = (self.operands.iter(), self.insts.iter().enumerate());
        let mut user = insts.next();
        std::iter::from_fn(move || {
            let &operand = operands.find(|operand| operand.may_name_global())?;
            let at = (self.operands.len() - operands.len() - 1) as u32;
            if user?.1.operands.end <= at {
                user = insts.find(|(_, data)| data.operands.end > at);
            }
            user.map(|(inst, data)| (Inst::new(inst), (at - data.operands.start) as usize, operand))
        })
    }

    /// The phis of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    /// The first instruction of `block`. Only edits leave a block without one.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        link(self.blocks[block.index()].first).map(Inst)
    }

    /// Whether some call has an operand bundle, or had one before an edit.
    #[inline]
    pub fn has_bundles(&self) -> bool {
        !self.bundles.is_empty()
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        link(self.blocks[block.index()].last).map(Inst)
    }

    /// The terminator of `block`. Only edits leave a block without one.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last_inst(block).filter(|&last| self[last].opcode.is_terminator())
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        link(self[inst].next).map(Inst)
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        link(self[inst].prev).map(Inst)
    }

    /// The text of the label with its colon. Without a label, the empty place where one would be.
    /// Bitcode has no such place.
    #[inline]
    pub fn label_span(&self, block: Block) -> Span {
        self.blocks[block.index()].label
    }

    /// The operands of `inst`, in the order given at [`Opcode`].
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        part(&self.operands, &self[inst].operands)
    }

    /// The address that a `load`, `store`, `atomicrmw`, `cmpxchg` or `va_arg` accesses.
    #[inline]
    pub fn address(&self, inst: Inst) -> Option<Value> {
        match self[inst].opcode {
            Opcode::Store => Some(self.operands(inst)[1]),
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::VaArg => {
                Some(self.operands(inst)[0])
            }
            _ => None,
        }
    }

    /// Each value of `phi` with the block that it comes from.
    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).chunks_exact(2).map(|pair| (pair[0], Block(pair[1].payload())))
    }

    /// Each case of `switch` with its block. The default is the first successor.
    pub fn cases(&self, switch: Inst) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone {
        let (values, blocks) = self.operands(switch).split_at(self.operands(switch).len() / 2);
        values.iter().zip(blocks).skip(1).map(|(&value, block)| (value, Block(block.payload())))
    }

    /// The successors of `block` in LLVM's order, one for each edge.
    #[inline(always)]
    pub fn successors(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + Clone {
        let mut labels = &[][..];
        if let Some(last) = self.last_inst(block) {
            let operands = self.operands(last);
            labels = &operands[operands.len() - self.successor_count(last)..];
        }
        labels.iter().map(|label| Block(label.payload()))
    }

    /// How many of the last operands of `inst` are successors.
    #[inline]
    pub(crate) fn successor_count(&self, inst: Inst) -> usize {
        let data = &self[inst];
        let operands = data.operands.len();
        match data.opcode {
            Opcode::Br => operands.min(2),
            Opcode::Switch => operands / 2,
            Opcode::IndirectBr | Opcode::CatchSwitch | Opcode::CatchRet | Opcode::CleanupRet => {
                operands - 1
            }
            Opcode::Invoke | Opcode::CallBr => {
                operands - self.calls[data.extra.0 as usize].callee as usize - 1
            }
            _ => 0,
        }
    }

    /// The metadata attached to `inst`.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> &[Attachment] {
        part(&self.attachments, &self[inst].attachments)
    }

    /// The node attached to `inst` as `kind`.
    #[inline]
    pub fn attachment(&self, inst: Inst, kind: MetadataKind) -> Option<Node> {
        self.attachments(inst)
            .iter()
            .find(|attachment| attachment.kind == Some(kind))
            .map(|found| found.node)
    }

    /// The type of any value.
    #[inline(always)]
    pub fn type_of(&self, module: &Module<'_>, value: Value) -> Type {
        if let Some(inst) = value.as_inst() {
            return self[inst].ty;
        }
        match value.kind() {
            ValueKind::Arg(arg) => self.args[arg.index()].ty,
            ValueKind::Block(_) => Type::LABEL,
            _ => module.constant_type(value).unwrap_or(Type::METADATA),
        }
    }

    /// What computes `value`, if it is an instruction or a constant expression.
    #[inline(always)]
    pub fn operation<'f>(&'f self, module: &'f Module<'_>, value: Value) -> Option<Operation<'f>> {
        if let Some(inst) = value.as_inst() {
            let data @ &InstData { opcode, flags, ty, .. } = &self[inst];
            let (source_type, predicate) = (data.source_type(), data.predicate());
            return Some(Operation {
                opcode,
                flags,
                ty,
                source_type,
                predicate,
                operands: self.operands(inst),
            });
        }
        let data = module.constants.get(value.as_interned()?);
        let Constant::Expr { opcode, flags, source_type, predicate } = data.constant else {
            return None;
        };
        Some(Operation {
            opcode,
            flags,
            ty: data.ty,
            source_type,
            predicate,
            operands: &data.operands,
        })
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst.index()]
    }
}
