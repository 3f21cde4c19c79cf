//! Replaces reads of scalars by copies of the instructions that compute them.

use hashbrown::HashSet;
use memssa_ir::{Inst, Value};

use crate::{AccessKind, Loop, Mode, Scop, StatementId, UseKind};

/// What forwarding did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forwarded {
    /// Instructions copied into other statements.
    pub instructions: usize,
    /// Leaves of those trees that are read-only scalars.
    pub read_only: usize,
    /// Reads replaced by a tree.
    pub trees: usize,
    /// Statements that received a tree.
    pub statements: usize,
}

#[derive(Default)]
struct Tree {
    /// Operands come before their users.
    instructions: Vec<Inst>,
    read_only: Vec<Value>,
}

enum Step {
    Classify(Value, StatementId, Option<Loop>),
    Copy(Inst),
}

impl Scop<'_, '_> {
    /// Recomputes each scalar in the statements that read it, where no phi, memory access or
    /// possible trap is in the way. The originals stay until a [`sweep`](Self::sweep).
    pub fn forward_operand_trees(&mut self) -> Forwarded {
        let mut done = Forwarded::default();
        for target in self.order.clone() {
            let before = done.trees;
            for read in self[target].accesses.clone() {
                if self[read].is_write() || self[read].latest_kind() != AccessKind::Value {
                    continue;
                }
                let Some(tree) = self.operand_tree(target, self[read].base()) else { continue };
                done.trees += 1;
                done.instructions += tree.instructions.len();
                done.read_only += tree.read_only.len();
                self.statement_mut(target).listed.splice(..0, tree.instructions);
                for value in tree.read_only.into_iter().rev() {
                    self.ensure_value_read(target, value);
                }
                self.retain_accesses(target, |access, _| access != read);
            }
            done.statements += usize::from(done.trees > before);
        }
        done
    }

    fn operand_tree(&self, target: StatementId, root: Value) -> Option<Tree> {
        let mut tree = Tree::default();
        let mut seen = HashSet::new();
        let mut stack = vec![Step::Classify(root, target, self[target].scope)];
        while let Some(step) = stack.pop() {
            let (value, user, scope) = match step {
                Step::Classify(value, user, scope) if seen.insert((value, user)) => {
                    (value, user, scope)
                }
                Step::Classify(..) => continue,
                Step::Copy(inst) => {
                    tree.instructions.push(inst);
                    continue;
                }
            };
            match self.use_of(Some(user), scope, value, Mode::Virtual).kind {
                UseKind::Constant | UseKind::Block | UseKind::Hoisted => {}
                UseKind::Synthesizable(_) => _ = self.synthesize(value, self[target].scope)?,
                UseKind::ReadOnly(_) => tree.read_only.push(value),
                kind @ (UseKind::Intra | UseKind::Inter(_)) => {
                    let inst = value.as_inst().filter(|&inst| self.body.is_speculatable(inst))?;
                    let definer = if kind == UseKind::Intra { user } else { self.home(inst)? };
                    stack.push(Step::Copy(inst));
                    let operands = self.body.operands(inst).into_iter().rev();
                    stack.extend(
                        operands.map(|operand| {
                            Step::Classify(operand, definer, self.body.scope_of(inst))
                        }),
                    );
                }
            }
        }
        Some(tree).filter(|tree| !tree.instructions.is_empty())
    }
}
