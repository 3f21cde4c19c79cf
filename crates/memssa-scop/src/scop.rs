//! A static control part: its statements and their accesses.

use std::ops::Index;

use hashbrown::HashMap;
use memssa_ir::{Block, Inst, Value};

use crate::body::Body;
use crate::detect::Area;
use crate::evolution::Sign;
use crate::{Expr, Loop, Region};

/// Names a statement of one [`Scop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatementId(pub(crate) u32);

/// Names an access of one [`Scop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessId(pub(crate) u32);

/// Instructions that run together: some of one block, or a subregion whose branches are not affine.
#[derive(Clone, Debug)]
pub struct Statement {
    /// Its name, such as `Stmt3` or `Stmt3b`.
    pub name: String,
    /// Its block, or the entry of its subregion.
    pub entry: Block,
    /// The subregion of a region statement.
    pub region: Option<Region>,
    /// The innermost loop around it.
    pub scope: Option<Loop>,
    /// The instructions that it lists. A region statement also owns the terminator of its entry
    /// and all of its other blocks: see [`Scop::instructions`].
    pub listed: Vec<Inst>,
    /// Its accesses, in order.
    pub accesses: Vec<AccessId>,
}

/// What is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// An element of an array in memory.
    Array,
    /// A value that is defined in one statement and used in another, or outside the SCoP.
    Value,
    /// The value that a phi is about to take.
    Phi,
    /// The same, for a phi of the SCoP's exit block.
    ExitPhi,
}

/// Whether an access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It reads.
    Read,
    /// It writes whenever its statement runs.
    MustWrite,
    /// It writes on some paths through a region statement.
    MayWrite,
}

/// An element of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// The pointer to the array.
    pub base: Value,
    /// The subscripts, outermost first.
    pub subscripts: Vec<Expr>,
    /// The sizes of all dimensions but the outermost.
    pub sizes: Vec<Expr>,
    /// The bytes that one step of the last subscript covers.
    pub unit: u64,
}

/// A read or write by a statement.
#[derive(Clone, Debug)]
pub struct Access {
    /// The statement that makes it.
    pub statement: StatementId,
    /// Whether it reads or writes.
    pub direction: Direction,
    /// Its kind as it was built.
    pub original_kind: AccessKind,
    /// The load, store or call of an Array access; the phi or the definition that a scalar access
    /// belongs to. A Value read has none.
    pub inst: Option<Inst>,
    /// The scalar, or the value that a store writes.
    pub value: Option<Value>,
    /// What a PHI or ExitPHI write sends, and from where.
    pub incoming: Vec<(Value, Block)>,
    /// Where it goes now, unless that is a scalar.
    pub element: Option<Element>,
}

impl Access {
    /// Its kind after any [`Scop::remap`].
    pub fn latest_kind(&self) -> AccessKind {
        if self.element.is_some() { AccessKind::Array } else { self.original_kind }
    }

    /// The array's pointer or the scalar that it accesses now.
    pub fn base(&self) -> Value {
        self.element.as_ref().map(|element| element.base).or(self.value).unwrap_or(Value::NULL)
    }

    /// Whether it is a must-write or a may-write.
    pub fn is_write(&self) -> bool {
        self.direction != Direction::Read
    }

    /// An Array access is found by its instruction, and a scalar one by its value.
    fn key(&self) -> Key {
        let subject = if self.original_kind == AccessKind::Array {
            self.inst.map(Value::from)
        } else {
            self.value
        };
        (self.statement, self.original_kind, self.is_write(), subject.unwrap_or(Value::NULL))
    }
}

type Key = (StatementId, AccessKind, bool, Value);

/// A static control part: a region whose loops, branches and subscripts are affine.
///
/// Index it with a [`StatementId`] or an [`AccessId`]. Those stay valid when others are deleted.
#[derive(Clone)]
pub struct Scop<'a, 't> {
    pub(crate) area: Area<'a, 't>,
    pub(crate) body: &'a Body<'a, 't>,
    pub(crate) statements: Vec<Statement>,
    /// The statements that have not been deleted.
    pub(crate) order: Vec<StatementId>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) homes: HashMap<Inst, StatementId>,
    pub(crate) required: Vec<Inst>,
    pub(crate) hoisted: Vec<Vec<Inst>>,
    index: HashMap<Key, AccessId>,
}

impl Index<StatementId> for Scop<'_, '_> {
    type Output = Statement;

    fn index(&self, id: StatementId) -> &Statement {
        &self.statements[id.0 as usize]
    }
}

impl Index<AccessId> for Scop<'_, '_> {
    type Output = Access;

    fn index(&self, id: AccessId) -> &Access {
        &self.accesses[id.0 as usize]
    }
}

impl<'a, 't> Scop<'a, 't> {
    pub(crate) fn new(area: Area<'a, 't>, required: Vec<Inst>) -> Self {
        Self {
            area,
            body: &area.evolution.body,
            statements: Vec::new(),
            order: Vec::new(),
            accesses: Vec::new(),
            homes: HashMap::new(),
            required,
            hoisted: Vec::new(),
            index: HashMap::new(),
        }
    }

    /// The region that it covers.
    pub fn region(&self) -> Region {
        self.area.region
    }

    /// The statements, in order.
    pub fn statements(&self) -> &[StatementId] {
        &self.order
    }

    /// The accesses of all statements, in order.
    pub fn accesses(&self) -> impl Iterator<Item = AccessId> {
        self.order.iter().flat_map(|&id| self[id].accesses.iter().copied())
    }

    /// The SCoP's loops around `scope`, outermost first.
    pub fn loops_around(&self, scope: Option<Loop>) -> Vec<Loop> {
        let mut loops: Vec<_> = self.area.loops_around(scope).collect();
        loops.reverse();
        loops
    }

    /// The last value of a loop's counter, which starts from 0, if it has a closed form.
    pub fn last_counter_value(&self, of: Loop) -> Option<Expr> {
        let evolution = self.area.evolution;
        let count = evolution.backedge_count(of).exact?;
        // A count is unsigned, and constants are read as signed.
        let looks_negative = evolution.as_constant(count).is_some_and(|it| it < 0);
        Some(evolution.resize(
            count,
            evolution[count].bits + u32::from(looks_negative),
            Sign::Unsigned,
        ))
    }

    /// The statement that first listed or owned `inst`, unless that has been deleted.
    pub fn home(&self, inst: Inst) -> Option<StatementId> {
        self.homes.get(&inst).copied()
    }

    /// All instructions of a statement: those that it lists, then those that it owns.
    pub fn instructions(&self, id: StatementId) -> impl Iterator<Item = Inst> {
        self[id].listed.iter().copied().chain(self.owned(id))
    }

    pub(crate) fn owned(&self, id: StatementId) -> impl Iterator<Item = Inst> + use<'a, 't> {
        let body = self.body;
        self[id].region.into_iter().flat_map(move |region| {
            let others =
                body.blocks_of(region).skip(1).flat_map(|block| body.function.insts(block));
            body.function
                .terminator(region.entry)
                .into_iter()
                .chain(others)
                .filter(|&inst| !body.is_debug_intrinsic(inst))
        })
    }

    /// The loads that bounds, subscripts or base pointers depend on.
    pub fn required_loads(&self) -> &[Inst] {
        &self.required
    }

    /// The loads that run once, before the SCoP. Those of one class read the same value.
    pub fn hoisted_classes(&self) -> &[Vec<Inst>] {
        &self.hoisted
    }

    /// The read that a statement was given for a scalar, or for the array of an instruction.
    pub fn read_of(
        &self,
        statement: StatementId,
        kind: AccessKind,
        subject: Value,
    ) -> Option<AccessId> {
        self.index.get(&(statement, kind, false, subject)).copied()
    }

    /// The write that a statement was given for a scalar, or for the array of an instruction.
    pub fn write_of(
        &self,
        statement: StatementId,
        kind: AccessKind,
        subject: Value,
    ) -> Option<AccessId> {
        self.index.get(&(statement, kind, true, subject)).copied()
    }

    /// Whether the value of `inst` is needed after the SCoP.
    pub fn escapes(&self, inst: Inst) -> bool {
        let (function, region) = (self.body.function, self.region());
        function.uses(inst.into()).any(|used| {
            let block = function[used.user].block();
            if !self.body.is_phi(used.user) {
                return !self.area.holds(block);
            }
            let from = function.operands(used.user)[used.index + 1].as_block();
            from.is_some_and(|from| !self.area.holds(from))
                || block == region.exit && self.has_one_exit_edge()
        })
    }

    pub(crate) fn has_one_exit_edge(&self) -> bool {
        self.body.exiting(self.region()).len() == 1
    }

    /// The pairs of a write and a read of one scalar, in the order of the reads.
    pub fn scalar_dependences(&self) -> Vec<(AccessId, AccessId)> {
        let scalar = |id: AccessId| {
            self[id].element.is_none().then(|| (self[id].original_kind, self[id].base()))
        };
        let mut writes = HashMap::<_, Vec<_>>::new();
        for write in self.accesses().filter(|&id| self[id].is_write() && scalar(id).is_some()) {
            writes.entry(scalar(write)).or_default().push(write);
        }
        let reads = self.accesses().filter(|&id| !self[id].is_write());
        reads
            .flat_map(|read| {
                writes.get(&scalar(read)).into_iter().flatten().map(move |&write| (write, read))
            })
            .collect()
    }

    /// Sends an access to an array element. Its original kind stays; its latest becomes Array.
    pub fn remap(&mut self, access: AccessId, element: Element) {
        self.accesses[access.0 as usize].element = Some(element);
    }

    pub(crate) fn statement_mut(&mut self, id: StatementId) -> &mut Statement {
        &mut self.statements[id.0 as usize]
    }

    pub(crate) fn add_access(&mut self, access: Access) -> AccessId {
        let id = AccessId(self.accesses.len() as u32);
        self.index.insert(access.key(), id);
        self.statement_mut(access.statement).accesses.push(id);
        self.accesses.push(access);
        id
    }

    /// Gives `statement` a read of `value`, and tells whether it had none.
    pub(crate) fn ensure_value_read(&mut self, statement: StatementId, value: Value) -> bool {
        let is_new = self.read_of(statement, AccessKind::Value, value).is_none();
        if is_new {
            self.add_access(Access::scalar(statement, Direction::Read, AccessKind::Value, value));
        }
        is_new
    }

    pub(crate) fn retain_accesses(
        &mut self,
        statement: StatementId,
        mut keeps: impl FnMut(AccessId, &Access) -> bool,
    ) {
        self.statements[statement.0 as usize].accesses.retain(|&id| {
            let access = &self.accesses[id.0 as usize];
            let is_kept = keeps(id, access);
            if !is_kept {
                self.index.remove(&access.key());
            }
            is_kept
        });
    }

    pub(crate) fn retain_statements(&mut self, keeps: impl Fn(&Self, StatementId) -> bool) {
        let (kept, deleted): (Vec<_>, Vec<_>) = self.order.iter().partition(|&&id| keeps(self, id));
        self.order = kept;
        for id in deleted {
            self.retain_accesses(id, |_, _| false);
            for inst in self.instructions(id).collect::<Vec<_>>() {
                if self.home(inst) == Some(id) {
                    self.homes.remove(&inst);
                }
            }
        }
    }

    pub(crate) fn delete_statements_without_writes(&mut self) {
        self.retain_statements(|scop, id| {
            scop[id].accesses.iter().any(|&access| scop[access].is_write())
        });
    }
}

impl Access {
    pub(crate) fn scalar(
        statement: StatementId,
        direction: Direction,
        kind: AccessKind,
        value: Value,
    ) -> Self {
        let inst =
            value.as_inst().filter(|_| (kind, direction) != (AccessKind::Value, Direction::Read));
        Self {
            statement,
            direction,
            original_kind: kind,
            inst,
            value: Some(value),
            incoming: Vec::new(),
            element: None,
        }
    }
}
