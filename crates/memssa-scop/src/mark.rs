//! Marks what the effects of a SCoP depend on, and sweeps the rest away.

use hashbrown::{HashMap, HashSet};
use memssa_ir::Value;

use crate::effects::Role;
use crate::{AccessId, AccessKind, Loop, Mode, Scop, StatementId, UseKind, VirtualInstruction};

/// The instructions and accesses that are needed.
#[derive(Clone, Debug, Default)]
pub struct Marking {
    instructions: HashSet<VirtualInstruction>,
    accesses: HashSet<AccessId>,
}

impl Marking {
    /// Whether the instruction is needed in that statement.
    pub fn has_instruction(&self, instruction: VirtualInstruction) -> bool {
        self.instructions.contains(&instruction)
    }

    /// Whether the access is needed.
    pub fn has_access(&self, access: AccessId) -> bool {
        self.accesses.contains(&access)
    }
}

/// What a sweep deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swept {
    /// Accesses that were not marked.
    pub accesses: usize,
    /// Entries of instruction lists that were not marked, or were repeated.
    pub instructions: usize,
    /// Statements that were left without a write.
    pub statements: usize,
}

enum Item {
    Instruction(VirtualInstruction),
    Access(AccessId),
}

struct Marker<'m, 't> {
    scop: &'m Scop<'m, 't>,
    /// The writes of each scalar by the statements being marked.
    writes: HashMap<(AccessKind, Value), Vec<AccessId>>,
    work: Vec<Item>,
}

impl Scop<'_, '_> {
    /// Marks from the writes that can be seen after the SCoP.
    pub fn mark(&self) -> Marking {
        self.mark_from(self.statements(), |access| match self[access].latest_kind() {
            AccessKind::Array | AccessKind::ExitPhi => true,
            AccessKind::Value => self[access].inst.is_some_and(|inst| self.escapes(inst)),
            AccessKind::Phi => false,
        })
    }

    /// Marks from all writes of one statement, and stays within it.
    pub fn mark_local(&self, statement: StatementId) -> Marking {
        self.mark_from(&[statement], |_| true)
    }

    fn mark_from(&self, statements: &[StatementId], is_root: impl Fn(AccessId) -> bool) -> Marking {
        let mut marker = Marker { scop: self, writes: HashMap::new(), work: Vec::new() };
        for &statement in statements {
            let has_effect = |&inst: &_| {
                self[statement].region.is_none()
                    && self.body.role(inst) != Role::Store
                    && self.body.may_write(inst)
            };
            let roots = self[statement]
                .listed
                .iter()
                .copied()
                .filter(has_effect)
                .chain(self.owned(statement));
            marker.work.extend(
                roots.map(|inst| Item::Instruction(VirtualInstruction { statement, inst })),
            );
            for &write in self[statement].accesses.iter().filter(|&&access| self[access].is_write())
            {
                if is_root(write) {
                    marker.work.push(Item::Access(write));
                } else {
                    marker
                        .writes
                        .entry((self[write].latest_kind(), self[write].base()))
                        .or_default()
                        .push(write);
                }
            }
        }
        let mut marking = Marking::default();
        while let Some(item) = marker.work.pop() {
            match item {
                Item::Instruction(instruction) if marking.instructions.insert(instruction) => {
                    marker.instruction(instruction)
                }
                Item::Access(access) if marking.accesses.insert(access) => marker.access(access),
                _ => {}
            }
        }
        marking
    }

    /// Deletes what [`mark`](Self::mark) does not reach, and the statements that are left without a
    /// write. The IR stays as it is.
    pub fn sweep(&mut self) -> Swept {
        let mut swept = Swept::default();
        // The branches of a region statement are roots, so deleting one can make more dead.
        loop {
            let mut marking = self.mark();
            let statements = self.order.clone();
            for &statement in &statements {
                let (accesses, listed) =
                    (self[statement].accesses.len(), self[statement].listed.len());
                self.retain_accesses(statement, |access, _| marking.has_access(access));
                self.statement_mut(statement).listed.retain(|&inst| {
                    marking.instructions.remove(&VirtualInstruction { statement, inst })
                });
                swept.accesses += accesses - self[statement].accesses.len();
                swept.instructions += listed - self[statement].listed.len();
            }
            self.delete_statements_without_writes();
            swept.statements += statements.len() - self.order.len();
            if statements.len() == self.order.len() {
                return swept;
            }
        }
    }
}

impl Marker<'_, '_> {
    fn follow(&mut self, statement: StatementId, scope: Option<Loop>, value: Value) {
        self.work.extend(
            match self.scop.use_of(Some(statement), scope, value, Mode::Virtual).kind {
                UseKind::Intra => value
                    .as_inst()
                    .map(|inst| Item::Instruction(VirtualInstruction { statement, inst })),
                UseKind::Inter(read) | UseKind::ReadOnly(read) => read.map(Item::Access),
                _ => None,
            },
        );
    }

    fn access(&mut self, id: AccessId) {
        let access = &self.scop[id];
        let statement = access.statement;
        if !access.is_write() {
            let writes = self.writes.get(&(access.latest_kind(), access.base()));
            return self.work.extend(writes.into_iter().flatten().copied().map(Item::Access));
        }
        for &(value, from) in &access.incoming {
            self.follow(statement, self.scop.body.loops.of(from), value);
        }
        if let (AccessKind::Array | AccessKind::Value, Some(value)) =
            (access.original_kind, access.value)
        {
            self.follow(statement, self.scop[statement].scope, value);
        }
        if let (AccessKind::Array, Some(inst)) = (access.original_kind, access.inst) {
            self.work.push(Item::Instruction(VirtualInstruction { statement, inst }));
        }
    }

    fn instruction(&mut self, VirtualInstruction { statement, inst }: VirtualInstruction) {
        let (scop, body) = (self.scop, self.scop.body);
        if body.is_phi(inst) && body.block_of(inst) == scop[statement].entry {
            return self
                .work
                .extend(scop.read_of(statement, AccessKind::Phi, inst.into()).map(Item::Access));
        }
        for value in body.operands(inst) {
            self.follow(statement, scop[statement].scope, value);
        }
        let arrays = [Scop::read_of, Scop::write_of]
            .map(|find| find(scop, statement, AccessKind::Array, inst.into()));
        self.work.extend(arrays.into_iter().flatten().map(Item::Access));
    }
}
