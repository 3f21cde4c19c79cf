//! The edits of `sroa` and `memcpy`. They reach only the host, so each pass ends with a rebuild.

use core::ops::Range;

use memssa::{Action, Effects, Inst, Value};

use super::Rewriter;
use crate::editor::{Address, Editor, Home, Part, Pieces, Reason, Slots, Storage, Weakened};
use crate::slots::Operand;

impl<E: Editor> Rewriter<'_, E> {
    fn slots(&mut self) -> &mut dyn Slots {
        self.needs_rebuild = true;
        self.capabilities.slots(self.host).expect("the host has slots")
    }

    /// Builds Memory SSA afresh, if any of these edits has been made.
    pub(crate) fn rebuild(&mut self) {
        if core::mem::take(&mut self.needs_rebuild) {
            self.ssa.rebuild(self.host);
            (self.is_model_outdated, self.has_forgotten) = (false, true);
        }
    }

    /// Gives the users of `old` the value `new`.
    pub(crate) fn substitute(&mut self, old: Value, new: Value) {
        let new = self.current(new);
        self.host.replace_uses(old, new);
        self.ssa.updater(self.host).replaced(old, new);
    }

    /// Removes `inst` at once, and leaves it to the caller to count it.
    pub(crate) fn erase(&mut self, inst: Inst) {
        self.needs_rebuild = true;
        self.host.remove(inst);
    }

    /// Drops the alias metadata of an access that is redirected to another object.
    pub(crate) fn weaken_aliases(&mut self, inst: Inst) {
        self.needs_rebuild = true;
        let weakened = self.host.weaken(inst, Reason::SharesObject);
        assert!(weakened != Weakened::Refused, "the host must drop alias metadata");
    }

    pub(crate) fn add_slot(&mut self, storage: Storage, like: Value) -> Option<Value> {
        self.slots().add_slot(storage, like).inspect(|_| self.report.slots_added += 1)
    }

    pub(crate) fn redirect(&mut self, operand: Operand, to: Address) -> bool {
        let is_redirected = self.slots().redirect(operand.user, operand.pointer, to);
        self.report.redirected += usize::from(is_redirected);
        is_redirected
    }

    pub(crate) fn split(
        &mut self,
        whole: Inst,
        bytes: Range<u64>,
        part: Part,
        next: Inst,
    ) -> Option<Inst> {
        let inst = self.slots().split(whole, bytes, part, next)?;
        match Effects::of(self.host, inst).action() {
            Action::Load(_) => self.report.loads_added += 1,
            Action::Store(_) => self.report.stores_added += 1,
            Action::Fill { .. } | Action::Copy { .. } => self.report.bulk_writes_added += 1,
            _ => {}
        }
        Some(inst)
    }

    pub(crate) fn cut(&mut self, access: Inst, cuts: &[u64]) -> Option<Pieces> {
        let pieces = self.slots().cut(access, cuts)?;
        *match pieces.value {
            Some(_) => &mut self.report.loads_added,
            None => &mut self.report.stores_added,
        } += pieces.accesses.len();
        Some(pieces)
    }

    pub(crate) fn relocate_variables(&mut self, slot: Value, bytes: Range<u64>, mut home: Home) {
        if let Home::Value(Some(value), _) = &mut home {
            *value = self.current(*value);
        }
        self.slots().relocate_variables(slot, bytes, home);
    }
}
