//! The description of a function, in tables that the library owns.
//!
//! A host describes each instruction once, in [`Effects`]. Summaries, the alias rules, the graph
//! and the passes all read that one description, so none of them can be told something that
//! another is not. Only values are left to the host, which is asked about those that matter.

mod actions;
mod calls;
mod conditions;
mod effects;
pub(crate) mod facts;
mod host;
mod memory;
pub(crate) mod offsets;
pub(crate) mod sets;
pub(crate) mod summary;
mod values;

use alloc::vec::Vec;
use core::ops::Index;

use smallvec::SmallVec;

pub(crate) use actions::Shape;
pub use actions::{Action, Control, Format, Operation, Transfer, Trap};
pub use calls::{Argument, Call, Callee, Reach};
pub use conditions::Condition;
pub use effects::{Capture, Detail, Effects, Role, ScopeInfo};
pub(crate) use facts::{Fact, Record, RecordData};
pub use host::{Host, Site};
pub use memory::{Location, Mode, Size, Spaces, Target};
pub use summary::Summaries;
pub use values::{
    Integer, NoWrap, Object, Offset, Origin, Pointer, Term, constant_offset, offset_steps,
    tags_are_disjoint,
};

use self::facts::{CallFact, PackedLocation};
use crate::entity::{Memo, Run, Table, prefetch};
use crate::flow::Flow;
use crate::handles::{Block, Inst, Value};

/// The gap that is left between the orders of neighbouring accesses, for later insertions.
pub(crate) const ORDER_GAP: u64 = 1 << 28;

/// The rank of a reachable block, and an order in it.
pub(crate) type Position = (u32, u64);

/// The input of a phi from each reachable predecessor, sorted by that.
pub type PhiInputs = SmallVec<[(Block, Value); 4]>;

/// What a host has said about the blocks and instructions of one function.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub(crate) flow: Flow,
    /// In layout order, until the function is edited.
    records: Table<Record, RecordData>,
    facts: Vec<Fact>,
    by_inst: Table<Inst, Option<Record>>,
    last_instructions: Table<Block, Option<Inst>>,
    /// Rises along each block. Zero for an instruction without an access.
    pub(crate) orders: Table<Record, u64>,
    /// What stands for each value that has been replaced since its users were described.
    replacements: Memo<Value, Value>,
    has_replacements: bool,
    /// A value has been replaced since the updater was last told that addresses have changed.
    pub(crate) has_new_replacements: bool,
    pub(crate) detail: Detail,
    /// The host may now say something else, so all must be described again before the next query.
    pub(crate) is_stale: bool,
}

impl Flow {
    /// The flow of a host's function.
    #[must_use]
    pub fn new(host: &impl Host) -> Self {
        let mut flow = Self::default();
        flow.rebuild(host);
        flow
    }

    /// The same as [`new`](Self::new), keeping the buffers.
    pub fn rebuild(&mut self, host: &impl Host) {
        self.rebuild_from(
            host.blocks(),
            #[inline(always)]
            |block| host.successors(block),
        );
    }
}

impl Model {
    /// The blocks, edges, dominators and cycles.
    #[inline]
    #[must_use]
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// Starts again with any function, keeping the buffers.
    pub(crate) fn rebuild(&mut self, host: &impl Host) {
        self.rebuild_unordered(host);
        self.number_accesses();
    }

    /// The same without the order of the accesses, which a summary does not need.
    pub(crate) fn rebuild_unordered(&mut self, host: &impl Host) {
        self.flow.rebuild(host);
        self.has_new_replacements = false;
        self.records.clear();
        self.by_inst.clear();
        self.describe_all(host);
    }

    /// Describes every instruction again. Each keeps its record and its order.
    #[cold]
    pub(crate) fn refresh(&mut self, host: &impl Host) {
        for data in self.records.as_mut_slice() {
            (data.block, data.facts) = (None, Run::default());
        }
        self.describe_all(host);
        self.orders.grow_to(self.records.len(), 0);
    }

    fn describe_all(&mut self, host: &impl Host) {
        self.facts.clear();
        // A pass may still hold values that it has replaced.
        if !self.has_new_replacements {
            self.replacements.clear();
        }
        (self.has_replacements, self.is_stale) = (self.has_new_replacements, false);
        self.last_instructions.clear();
        let mut effects = self.lend_facts();
        for block in host.blocks() {
            let mut last = None;
            for inst in host.instructions(block) {
                self.add(host, inst, block, &mut effects);
                last = Some(inst);
            }
            if self.detail == Detail::Full {
                *self.last_instructions.entry(block) = last;
            }
        }
        self.facts = effects.facts;
    }

    /// An empty description that appends to the pool of facts, which must be given back.
    fn lend_facts(&mut self) -> Effects {
        Effects {
            facts: core::mem::take(&mut self.facts),
            detail: self.detail,
            ..Effects::default()
        }
    }

    /// Brings the tables that are read out of order into the processor's cache.
    pub(crate) fn prefetch(&self) {
        self.flow.graph.prefetch();
        prefetch(&self.facts);
    }

    pub(crate) fn number_accesses(&mut self) {
        self.orders.clear();
        let places = self.records.as_slice().iter().zip(1..);
        self.orders
            .extend(places.map(|(data, place)| u64::from(data.role.is_some()) * place * ORDER_GAP));
    }

    /// Describes an instruction that is new, or has moved or changed.
    #[inline]
    pub(crate) fn describe(
        &mut self,
        host: &impl Host,
        inst: Inst,
        block: Block,
    ) -> Option<Record> {
        let old = self.record(inst).map_or(Run::default(), |record| self[record].facts);
        let mut effects = self.lend_facts();
        let record = self.add(host, inst, block, &mut effects);
        self.facts = effects.facts;
        let record = record?;
        self.orders.grow_to(self.records.len(), 0);
        // Moving an instruction again and again must not grow the pool.
        let (old, new) = (old.range(), self[record].facts.range());
        if new.len() <= old.len() {
            self.records[record].facts = Run::new(old.start, old.start + new.len());
            self.facts.copy_within(new.clone(), old.start);
            self.facts.truncate(new.start);
        }
        Some(record)
    }

    /// Asks the host about `inst`. It gets no record if it has none and there is nothing to keep.
    #[inline(always)]
    fn add(
        &mut self,
        host: &impl Host,
        inst: Inst,
        block: Block,
        effects: &mut Effects,
    ) -> Option<Record> {
        effects.restart();
        host.effects(inst, effects);
        effects.finish();
        let (role, facts) = (effects.role(), Run::new(effects.start, effects.facts.len()));
        let is_blank = facts.is_empty() & effects.is_complete & role.is_none();
        let is_needed = !is_blank | effects.affects_others | (self.detail == Detail::Full);
        let known = self.record(inst);
        if !is_needed && known.is_none() {
            return None;
        }
        let data = RecordData {
            inst,
            block: Some(block),
            facts,
            tag: effects.tag,
            value: effects.value,
            shape: effects.shape,
            role,
            control: effects.control,
            capture: effects.capture,
            is_complete: effects.is_complete,
            is_deterministic: effects.deterministic,
            affects_others: effects.affects_others,
        };
        if let Some(record) = known {
            self.records[record] = data;
            return known;
        }
        let record = self.records.push(data);
        *self.by_inst.entry(inst) = Some(record);
        Some(record)
    }

    /// Notes that an instruction has left its place.
    #[inline]
    pub(crate) fn lift(&mut self, record: Record) {
        (self.records[record].block, self.orders[record]) = (None, 0);
    }

    #[inline]
    pub(crate) fn record(&self, inst: Inst) -> Option<Record> {
        *self.by_inst.get(inst)?
    }

    #[inline]
    fn data(&self, inst: Inst) -> Option<&RecordData> {
        self.record(inst).map(|record| &self[record])
    }

    /// The records of the instructions that are in the function.
    #[inline]
    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        self.records_where(|_| true)
    }

    /// The same, leaving out those that can never run.
    #[inline]
    pub(crate) fn reachable_records(&self) -> impl Iterator<Item = Record> {
        let is_all_reachable = self.flow.is_all_reachable();
        self.records_where(move |it| is_all_reachable || self.flow.dominators.is_reachable(it))
    }

    #[inline]
    fn records_where(&self, accepts: impl Fn(Block) -> bool) -> impl Iterator<Item = Record> {
        let all = self.records.keys().zip(self.records.as_slice());
        all.filter(move |(_, data)| data.block.is_some_and(&accepts)).map(|(record, _)| record)
    }

    pub(crate) fn has_classes(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::Class(_)))
    }

    pub(crate) fn has_dead_ends(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact, Fact::NeverReturns))
    }

    pub(crate) fn record_count(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(crate) fn facts(&self, data: &RecordData) -> &[Fact] {
        &self.facts[data.facts.range()]
    }

    #[inline]
    pub(crate) fn call(&self, data: &RecordData) -> Option<CallFact> {
        self.facts(data).iter().rev().find_map(|fact| match *fact {
            Fact::Call { callee, result, pointers, catches } => {
                Some(CallFact { callee, result, pointers: pointers.number() as u64, catches })
            }
            _ => None,
        })
    }

    #[inline]
    pub(crate) fn block(&self, record: Record) -> Block {
        self[record].block.expect("the instruction is in the function")
    }

    /// The record of `inst`, if it has an access and so a known place in its block.
    #[inline]
    pub(crate) fn ordered(&self, inst: Inst) -> Option<Record> {
        self.record(inst).filter(|&record| self.orders[record] != 0)
    }

    #[inline]
    pub(crate) fn position(&self, access: Record) -> Position {
        (self.flow.regions().rank(self.block(access)), self.orders[access])
    }

    /// Whether every path to the access `below` meets the access `above`.
    #[inline]
    pub(crate) fn dominates(&self, above: Record, below: Record) -> bool {
        debug_assert!(
            self.orders[above] != 0 && self.orders[below] != 0,
            "only accesses are ordered"
        );
        match (self.block(above), self.block(below)) {
            (upper, lower) if upper == lower => self.orders[above] <= self.orders[below],
            (upper, lower) => self.flow.dominators.dominates(upper, lower),
        }
    }

    /// The inputs of a phi or block parameter, if each reachable predecessor brings exactly one.
    #[must_use]
    pub fn phi_inputs(&self, host: &impl Host, phi: Value) -> Option<PhiInputs> {
        let Site::Entry(block) = host.site(phi) else { return None };
        let can_run = |from: &Block| self.flow.dominators.is_reachable(*from);
        let mut inputs: PhiInputs = host.incoming(phi).filter(|input| can_run(&input.0)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let brings_one = |from: &Block| inputs.binary_search_by_key(from, |input| input.0).is_ok();
        let is_whole = !inputs.is_empty()
            && inputs.is_sorted_by(|first, second| first.0 < second.0)
            && self.flow.graph.predecessors(block).iter().filter(|it| can_run(it)).all(brings_one);
        is_whole.then_some(inputs)
    }

    /// What stands for `value`, given the replacements that the updater has been told of.
    #[inline]
    #[must_use]
    pub fn current(&self, mut value: Value) -> Value {
        while self.has_replacements
            && let Some(next) = self.replacements.get(value)
        {
            value = next;
        }
        value
    }

    #[inline]
    pub(crate) fn location(&self, at: PackedLocation) -> Location {
        Location { pointer: self.current(at.pointer), ..at.unpack() }
    }

    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        let new = self.current(new);
        assert_ne!(old, new, "a value cannot replace itself");
        self.replacements.set(old, new);
        (self.has_replacements, self.has_new_replacements) = (true, true);
    }

    pub(crate) fn has_replacements(&self) -> bool {
        self.has_replacements
    }

    /// Whether an instruction may gain or lose an access since an operand has been replaced, as a
    /// call does whose callee has become known.
    pub(crate) fn may_change_role(&self, record: Record) -> bool {
        let (data, is_replaced) = (&self[record], |value| self.current(value) != value);
        let callee = || self.call(data).map(|call| call.callee);
        match data.shape {
            Shape::Load | Shape::Store => false,
            _ if matches!(callee(), Some(Callee::Indirect(callee)) if is_replaced(callee)) => true,
            shape => shape == Shape::Other && self.described_operands(data).any(is_replaced),
        }
    }
}

impl Index<Record> for Model {
    type Output = RecordData;

    #[inline]
    fn index(&self, record: Record) -> &RecordData {
        &self.records[record]
    }
}
