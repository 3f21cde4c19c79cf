//! Rust's remedy for the pointer of a vector, a slice or a box, which cannot be copied: a borrow.

use memssa::flow::Cycle;
use memssa_ir::{Inst, ParamFlags};

use crate::address::{Address, object};
use crate::containers::Field;
use crate::expressions::{Expression, Form, grouped};
use crate::finding::{Action, Change, Place, Remedy};
use crate::inquiry::Inquiry;
use crate::plans::Plan;

/// The size of a vector, within which its pointer and its length lie.
const VECTOR_BYTES: u64 = 24;

impl Inquiry<'_, '_, '_> {
    pub(crate) fn needs_borrowing(&self, plan: &Plan, at: &Place) -> bool {
        let by_type =
            plan.subject.as_ref().map(|it| matches!(it.form, Form::Of { .. } | Form::Unique));
        let is_pointer =
            || self.host.module().types().is_pointer(self.function[plan.case.inst].ty());
        self.is_rust() && by_type.unwrap_or_else(|| is_in_vector(at) || is_pointer())
    }

    pub(crate) fn reborrow(&self, cycle: Cycle, plan: &Plan) -> Option<Remedy> {
        let (name, owner, is_slice) = match &plan.subject {
            Some(Expression { form: Form::Of { field: Field::Capacity, .. }, .. }) => return None,
            Some(Expression { form: Form::Of { container, .. }, .. }) => {
                (format!("`{container}`"), grouped(container), true)
            }
            Some(pointer) => (pointer.quoted(), pointer.text.clone(), false),
            None if is_in_vector(&self.place(plan.case.inst)) => {
                ("the vector".into(), "vector".into(), true)
            }
            None => ("the pointer".into(), "pointer".into(), false),
        };
        let reach = if is_slice { VECTOR_BYTES } else { 1 };
        let borrow =
            if self.is_written_through(cycle, plan.case.inst, reach) { "&mut " } else { "&" };
        let (when, inlined_users) = (self.when(cycle, plan), self.inlined_users(cycle, plan));
        let advice = if is_slice {
            format!(
                "borrow {name} as a slice {when}, as in `let items = {borrow}{owner}[..]`{inlined_users}"
            )
        } else {
            format!(
                "borrow what {name} points to {when}, as in `let inner = {borrow}*{owner}`{inlined_users}"
            )
        };
        let exists = if owner.contains('[') {
            ", and it exists even if the loop would not have reached it"
        } else {
            ""
        };
        let promise = format!(
            "the loop does not resize or replace {name}, which the borrow checker will verify{exists}"
        );
        Some(Remedy { changes: vec![Change::Reborrow], advice, promise })
    }

    /// Whether `cycle` stores through a pointer that lies less than `reach` bytes from what `load` reads.
    fn is_written_through(&self, cycle: Cycle, load: Inst, reach: u64) -> bool {
        let Some(own) = self.address(load) else { return false };
        let stores = self.loops.insts(cycle).filter(|&it| self.action(it) == Action::Store);
        let pointers =
            stores.filter_map(|it| object(&self.host, self.function.address(it)?).as_inst());
        pointers.filter_map(|it| self.address(it)).any(|other| {
            self.leader(other.base) == self.leader(own.base)
                && other.offset.abs_diff(own.offset) < reach
        })
    }

    /// Whether `call` takes the object that `inst` touches as `&mut`, which ends every other borrow.
    pub(crate) fn borrows_mutably(&self, inst: Inst, call: Inst) -> bool {
        self.function.call(call).zip(self.address(inst)).is_some_and(|(call, own)| {
            call.args().iter().zip(call.arg_attrs()).any(|(&argument, attrs)| {
                let size = Some(attrs.dereferenceable());
                !attrs.flags.contains(ParamFlags::READONLY)
                    && Address { size, ..Address::at(&self.host, argument) }.overlaps(own)
            })
        })
    }
}

/// Whether the access is Rust's `Vec` looking at its own pointer or length in order to be a slice.
fn is_in_vector(place: &Place) -> bool {
    place.library_call().is_some_and(|frame| {
        let mut words = frame.function.split(|it: char| !it.is_alphanumeric() && it != '_');
        frame.file.path.ends_with("alloc/src/vec/mod.rs")
            && words.any(|it| matches!(it, "index" | "index_mut" | "deref" | "deref_mut" | "len"))
    })
}
