//! Where the value of an operand comes from, as one statement sees it.

use memssa_ir::{Inst, Value, ValueKind};

use crate::{AccessId, AccessKind, Expr, Loop, Scop, StatementId};

/// An instruction as part of one statement. After forwarding it can be part of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VirtualInstruction {
    /// The statement.
    pub statement: StatementId,
    /// The instruction.
    pub inst: Inst,
}

/// A use of a value by a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualUse {
    /// The statement, unless the user belongs to none.
    pub user: Option<StatementId>,
    /// The value.
    pub value: Value,
    /// Where the value comes from.
    pub kind: UseKind,
}

/// Where a used value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    /// A constant, a global, metadata or inline assembly.
    Constant,
    /// The target of a branch.
    Block,
    /// This expression of counters and parameters.
    Synthesizable(Expr),
    /// A load that runs before the SCoP.
    Hoisted,
    /// Outside the SCoP. In virtual mode it carries the statement's read, if there is one.
    ReadOnly(Option<AccessId>),
    /// The same statement.
    Intra,
    /// Another statement. In virtual mode it carries the read that delivers it, if there is one.
    Inter(Option<AccessId>),
}

/// What decides between [`UseKind::Intra`] and [`UseKind::Inter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The statement's accesses, so that a forwarded copy is local.
    Virtual,
    /// The statement that first listed the defining instruction.
    NonVirtual,
}

impl Scop<'_, '_> {
    /// The expression of `value` at `scope`, if counters and parameters are enough to compute it.
    pub(crate) fn synthesize(&self, value: Value, scope: Option<Loop>) -> Option<Expr> {
        let evolution = self.area.evolution;
        let expr = evolution.is_evolvable(value).then(|| evolution.at(value, scope))?;
        self.area.can_synthesize(expr, scope, &self.required).then_some(expr)
    }

    /// Classifies a use of `value` by `user` within `scope`.
    pub fn use_of(
        &self,
        user: Option<StatementId>,
        scope: Option<Loop>,
        value: Value,
        mode: Mode,
    ) -> VirtualUse {
        VirtualUse { user, value, kind: self.use_kind(user, scope, value, mode) }
    }

    fn use_kind(
        &self,
        user: Option<StatementId>,
        scope: Option<Loop>,
        value: Value,
        mode: Mode,
    ) -> UseKind {
        let evolution = self.area.evolution;
        match value.kind() {
            ValueKind::Block(_) => return UseKind::Block,
            ValueKind::Global(_) | ValueKind::Constant | ValueKind::Metadata => {
                return UseKind::Constant;
            }
            _ if user.is_none() && evolution.is_evolvable(value) => {
                return UseKind::Synthesizable(evolution.at(value, scope));
            }
            _ => {}
        }
        if let Some(expr) = self.synthesize(value, scope) {
            return UseKind::Synthesizable(expr);
        }
        let inside = self.area.inst(value);
        if inside.is_some_and(|load| {
            self.hoisted.iter().chain([&self.required]).any(|class| class.contains(&load))
        }) {
            return UseKind::Hoisted;
        }
        let read = user
            .filter(|_| mode == Mode::Virtual)
            .and_then(|user| self.read_of(user, AccessKind::Value, value));
        match inside.filter(|_| user.is_some()) {
            None => UseKind::ReadOnly(read),
            Some(inst) if read.is_some() || mode == Mode::NonVirtual && self.home(inst) != user => {
                UseKind::Inter(read)
            }
            Some(_) => UseKind::Intra,
        }
    }

    /// Classifies operand `index` of `user` in its home statement, in LLVM's numbering of operands.
    /// Gives `None` if it has no such operand.
    pub fn use_in_slot(&self, user: Inst, index: usize, mode: Mode) -> Option<VirtualUse> {
        Some(self.slot_use(user, *self.body.operands(user).get(index)?, mode))
    }

    fn slot_use(&self, user: Inst, value: Value, mode: Mode) -> VirtualUse {
        let (home, block) = (self.home(user), self.body.block_of(user));
        if !self.body.is_phi(user) {
            return self.use_of(home, self.body.scope_of(user), value, mode);
        }
        let kind = match home {
            Some(home) if self[home].entry != block => UseKind::Intra,
            Some(home) if mode == Mode::Virtual => {
                UseKind::Inter(self.read_of(home, AccessKind::Phi, user.into()))
            }
            _ => UseKind::Inter(None),
        };
        VirtualUse { user: home, value, kind }
    }

    /// The uses of all operands of `user`: by slot in its home, and by value in any other statement.
    pub fn operands(
        &self,
        user: VirtualInstruction,
        mode: Mode,
    ) -> impl Iterator<Item = VirtualUse> {
        let VirtualInstruction { statement, inst } = user;
        let is_home = self.home(inst) == Some(statement);
        self.body.operands(inst).into_iter().map(move |value| {
            if is_home {
                self.slot_use(inst, value, mode)
            } else {
                self.use_of(Some(statement), self[statement].scope, value, mode)
            }
        })
    }
}
