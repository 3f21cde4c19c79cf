//! A function's block: its values, and all that is not an instruction.

use super::bits::Numbers;
use super::constants::{self, Entry};
use super::fields::{Fields, pick};
use super::metadata::{Scope, VALUE_BIT};
use super::stream::{self, Extent};
use super::{Bitcode, Definition, block, damaged, too_large, unknown};
use crate::debug::{DebugUse, RecordData};
use crate::error::Result;
use crate::function::ArgData;
use crate::read::Checker;
use crate::value::{MAX_HANDLES, NONE};
use crate::{
    Arg, Attachment, Block, DebugKind, Function, Global, Inst, MetadataKind, Module, Name, Node,
    Opcode, Span, Type, Value,
};

pub(super) const BLOCK_COUNT: u64 = 1;
const SAME_LOCATION: u64 = 33;
pub(super) const LOCATION: u64 = 35;
const BUNDLE: u64 = 55;
const BLOCK_ADDRESS_USERS: u64 = 60;
const SIMPLE_VALUE: u64 = 64;

/// A value that has been read but has no place among the operands yet.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: Value,
    pub ty: Type,
    /// Its number, by which it is found later if it is [`Value::PENDING`].
    pub id: u32,
}

pub(crate) struct Body<'m, 'a> {
    pub(super) module: &'m Module<'a>,
    pub(super) bitcode: &'m Bitcode<'a>,
    pub function: Function,
    pub(super) result_type: Type,
    /// The module's values, then the function's.
    pub(super) values: Vec<Entry>,
    block_count: u64,
    /// The operands that lie ahead, with their slots.
    pending: Vec<(u32, Operand)>,
    /// How many operands of the instruction at hand may name a global.
    global_operands: u8,
    /// The bundles of the next call: each tag with the end of its operands.
    pub(super) bundles: Vec<(Span, u32)>,
    pub(super) bundle_operands: Vec<Operand>,
    /// For each instruction so far, the node of its location or `NONE`.
    locations: Vec<u32>,
    attachments: Vec<(u32, Attachment)>,
    checker: Checker,
}

impl<'m, 'a> Body<'m, 'a> {
    pub fn new(module: &'m Module<'a>, bitcode: &'m Bitcode<'a>) -> Self {
        Self {
            module,
            bitcode,
            function: Function::default(),
            result_type: Type::VOID,
            values: bitcode.values.clone(),
            block_count: 0,
            pending: Vec::new(),
            global_operands: 0,
            bundles: Vec::new(),
            bundle_operands: Vec::new(),
            locations: Vec::new(),
            attachments: Vec::new(),
            checker: Checker::default(),
        }
    }

    pub fn read(&mut self, global: Global) -> Result<()> {
        let definition =
            self.bitcode.definition(global).ok_or_else(|| self.module.no_body(global))?;
        self.read_block(definition).map_err(|error| {
            let error = damaged(format!("in `@{}`: {error}", self.module[global].name));
            self.bitcode.encoded.producer.blame(&error)
        })
    }

    fn start(&mut self, global: Global) {
        self.function.clear(global);
        self.values.truncate(self.bitcode.values.len());
        self.block_count = 0;
        self.pending.clear();
        self.bundles.clear();
        self.bundle_operands.clear();
        self.locations.clear();
        self.attachments.clear();
        let Some(signature) = self.module.signature(global) else { return };
        self.result_type = signature.result;
        for (index, &ty) in signature.params.iter().enumerate() {
            self.function.args.push(ArgData { ty, name: Span::default() });
            self.values.push(Entry::new(Arg::new(index).into(), ty));
        }
    }

    fn read_block(&mut self, definition: &'m Definition<'a>) -> Result<()> {
        self.start(definition.global);
        let scope = Scope { bitcode: self.bitcode, definition: Some(definition) };
        let (mut block, mut record) =
            (self.bitcode.stream.enter(definition.extent), Numbers::default());
        let (mut locations, mut symbols, mut attachments) = (0, None, None);
        loop {
            match block.next(&mut record)? {
                stream::Entry::Record(code @ (LOCATION | SAME_LOCATION)) => {
                    locations += u32::from(code == LOCATION);
                    let (index, inst) = (locations.checked_sub(1), self.last_inst()?);
                    let node = index.and_then(|index| scope.location(index));
                    self.locations.resize(inst.index(), NONE);
                    self.locations.push(node.ok_or_else(|| damaged("a location is missing"))?.0);
                }
                stream::Entry::Record(code) => self.record(code, Fields(&record))?,
                stream::Entry::Block(extent) => match extent.id {
                    block::CONSTANTS if self.function.insts.is_empty() => {
                        constants::read(self.module, self.bitcode, extent, &mut self.values)?
                    }
                    block::SYMBOLS => symbols = Some(extent),
                    block::ATTACHMENTS => attachments = Some(extent),
                    block::METADATA | block::USE_LISTS => {}
                    id => return Err(unknown("block", id.into())),
                },
                stream::Entry::End => break,
            }
        }
        if self.function.blocks.len() as u64 != self.block_count || !self.function.end_blocks() {
            return Err(damaged("its instructions do not fill its blocks"));
        }
        let uses_later_values = self.resolve_pending()?;
        self.attach(scope, attachments)?;
        self.name_locals(symbols)?;
        self.list_debug_uses();
        self.checker.check(&self.function, uses_later_values)
    }

    #[inline(always)]
    fn record(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        match code {
            BLOCK_COUNT if self.block_count == 0 => self.block_count = fields.next()?,
            BUNDLE => self.bundle(fields)?,
            BLOCK_ADDRESS_USERS => {}
            61..=66 => self.debug_record(code, fields)?,
            _ => {
                let start = self.function.operands.len() as u32;
                self.global_operands = 0;
                let mut data = self.instruction(code, fields)?;
                data.global_operands = self.global_operands;
                let (index, end) = (self.function.insts.len(), self.function.operands.len());
                if (index | end) >= MAX_HANDLES {
                    return Err(too_large("the function"));
                }
                data.operands = start..end as u32;
                if data.ty != Type::VOID {
                    self.values.push(Entry::new(Inst::new(index).into(), data.ty));
                }
                self.function.append(data, Span::default())?;
            }
        }
        Ok(())
    }

    fn last_inst(&self) -> Result<Inst> {
        let last = self.function.insts.len().checked_sub(1);
        last.map(Inst::new).ok_or_else(|| damaged("debug information belongs to no instruction"))
    }

    /// The number of the value that a field names by its distance from the next one.
    #[inline(always)]
    pub(super) fn relative(&self, field: u64) -> u32 {
        (self.values.len() as u32).wrapping_sub(field as u32)
    }

    /// The value with the number `id`, which must have the type `ty`.
    #[inline(always)]
    pub(super) fn value(&self, id: u32, ty: Type) -> Operand {
        let entry = self.values.get(id as usize).filter(|entry| entry.ty == ty);
        Operand { value: entry.map_or(Value::PENDING, |entry| entry.value), ty, id }
    }

    /// A value that is followed by its type if it lies ahead.
    #[inline(always)]
    pub(super) fn typed_value(&self, fields: &mut Fields<'_>) -> Result<Operand> {
        let id = self.relative(fields.next()?);
        Ok(match self.values.get(id as usize) {
            Some(&Entry { value, ty, .. }) => Operand { value, ty, id },
            None => Operand { value: Value::PENDING, ty: self.bitcode.ty(fields.next()?)?, id },
        })
    }

    #[inline(always)]
    pub(super) fn push(&mut self, operand: Operand) {
        if operand.value == Value::PENDING {
            self.pending.push((self.function.operands.len() as u32, operand));
        }
        // What lies ahead may be a constant.
        let is_global = operand.value.may_name_global() | (operand.value == Value::PENDING);
        self.global_operands = self.global_operands.saturating_add(is_global.into());
        self.function.operands.push(operand.value);
    }

    /// Reads a value of type `ty` as the next operand.
    #[inline(always)]
    pub(super) fn operand(&mut self, fields: &mut Fields<'_>, ty: Type) -> Result<()> {
        let id = self.relative(fields.next()?);
        let operand = if ty == Type::METADATA { self.metadata(id) } else { self.value(id, ty) };
        self.push(operand);
        Ok(())
    }

    /// Reads a value of any type as the next operand.
    #[inline(always)]
    pub(super) fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Result<Type> {
        let operand = self.typed_value(fields)?;
        self.push(operand);
        Ok(operand.ty)
    }

    #[inline(always)]
    pub(super) fn label(&mut self, block: u64) -> Result<()> {
        if block >= self.block_count {
            return Err(unknown("label", block));
        }
        self.function.operands.push(Block(block as u32 % MAX_HANDLES as u32).into());
        Ok(())
    }

    /// An operand that stands for the metadata with the number `id`.
    pub(super) fn metadata(&mut self, id: u32) -> Operand {
        let value = Value::metadata(self.function.metadata_at.len() % MAX_HANDLES);
        self.function.metadata_at.push(id.min(!VALUE_BIT));
        Operand { value, ty: Type::METADATA, id }
    }

    /// Lists the operands in the order of the text, which has the value first and the location last.
    fn debug_record(&mut self, code: u64, fields: Fields<'_>) -> Result<()> {
        let (kind, order): (_, &[usize]) = match code {
            61 | SIMPLE_VALUE => (DebugKind::Value, &[3, 1, 2, 0]),
            62 => (DebugKind::Declare, &[3, 1, 2, 0]),
            63 => (DebugKind::Assign, &[3, 1, 2, 4, 6, 5, 0]),
            65 => (DebugKind::Label, &[1, 0]),
            _ => (DebugKind::DeclareValue, &[3, 1, 2, 0]),
        };
        let (ids, before) = ({ fields }.take(order.len() as u64)?, self.last_inst()?);
        let value = (code == SIMPLE_VALUE).then(|| VALUE_BIT | self.relative(ids[3]));
        let operands = &mut self.function.metadata_at;
        let start = operands.len();
        operands.extend(order.iter().map(|&index| ids[index].min((!VALUE_BIT).into()) as u32));
        operands[start] = value.unwrap_or(operands[start]);
        if operands.len() >= MAX_HANDLES {
            return Err(too_large("the function"));
        }
        let span = Span::new(start, operands.len());
        self.function.records.push(RecordData { kind, span, before });
        Ok(())
    }

    /// Resolves all forward references, and tells whether any is not a phi's.
    fn resolve_pending(&mut self) -> Result<bool> {
        let (mut uses_later_values, mut user) = (false, 0);
        for &(slot, Operand { id, ty, .. }) in &self.pending {
            let entry = pick(&self.values, id.into(), "value")?;
            if entry.ty != ty {
                let [found, used] = [entry.ty, ty].map(|ty| self.module.display_type(ty));
                return Err(damaged(format!("a value of type `{found}` is used as `{used}`")));
            }
            self.function.operands[slot as usize] =
                entry.known().ok_or_else(|| too_large("a constant"))?;
            while self.function.insts[user].operands.end <= slot {
                user += 1;
            }
            uses_later_values |= self.function.insts[user].opcode != Opcode::Phi;
        }
        Ok(uses_later_values)
    }

    /// Gives each instruction its location and its other attachments, which are stored apart.
    fn attach(&mut self, scope: Scope<'_, 'a>, extent: Option<Extent>) -> Result<()> {
        let function = &mut self.function;
        if let Some(extent) = extent {
            scope.for_each_attachment(extent, |inst, attachment| match inst {
                Some(inst) => self.attachments.push((inst, attachment)),
                None => function.attachments.push(attachment),
            })?;
        }
        function.own_attachments = function.attachments.len() as u32;
        if self.attachments.is_empty() && self.locations.is_empty() {
            return Ok(());
        }
        self.attachments.sort_by_key(|it| it.0);
        let (mut others, mut locations) =
            (self.attachments.iter().peekable(), self.locations.iter());
        for (index, data) in function.insts.iter_mut().enumerate() {
            let start = function.attachments.len() as u32;
            if let Some(&node) = locations.next().filter(|&&node| node != NONE) {
                let (kind, node) = (Some(MetadataKind::Dbg), Node(node));
                function.attachments.push(Attachment { kind, node, at: 0 });
            }
            while let Some(&(_, attachment)) = others.next_if(|it| it.0 as usize == index) {
                function.attachments.push(attachment);
            }
            data.attachments = start..function.attachments.len() as u32;
        }
        others.next().map_or(Ok(()), |it| Err(unknown("instruction", it.0.into())))
    }

    /// Takes the names from the symbol table, and numbers the other locals.
    fn name_locals(&mut self, symbols: Option<Extent>) -> Result<()> {
        let mut names = std::mem::take(&mut self.function.names);
        names.reset(&self.function);
        if let Some(extent) = symbols {
            let mut name = Vec::new();
            self.bitcode.stream.for_each_record(extent, |code, fields| {
                let [id] = Fields(fields).array()?;
                let local = match code {
                    1 => Some(pick(&self.values, id, "value")?.value).filter(|it| it.is_local()),
                    2 if id < self.block_count => Some(Block(id as u32).into()),
                    _ => None,
                };
                let local = local.ok_or_else(|| damaged("a name belongs to no local"))?;
                if fields.len() > 1 {
                    name.clear();
                    name.extend(fields[1..].iter().map(|&field| field as u8));
                    names.set(local, &Name::Text(name[..].into()));
                }
                if names.len() < 1 << 31 { Ok(()) } else { Err(too_large("the function")) }
            })?;
        }
        names.number_the_rest(&self.function);
        self.function.names = names;
        Ok(())
    }

    /// Metadata is not decoded here, so if there is any, it may name any local.
    fn list_debug_uses(&mut self) {
        if !self.function.metadata_at.is_empty() {
            let first = self.bitcode.values.len();
            let own = (first as u32..).zip(&self.values[first..]);
            self.function.debug_uses.extend(own.map(|(at, it)| DebugUse { at, value: it.value }));
        }
    }
}
