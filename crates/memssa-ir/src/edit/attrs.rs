//! Edits of what an instruction promises: flags, alignment, attachments and attributes.

use super::copy_to_end;
use crate::{Attachment, Flags, Function, Inst, Opcode, ParamAttrs, ParamFlags};

impl Function {
    /// Drops those of `flags` that are [promises](Flags::PROMISES). Dropping `nusw` drops `inbounds`.
    /// A call keeps its fast-math flags.
    pub fn drop_flags(&mut self, inst: Inst, mut flags: Flags) {
        if flags.contains(Flags::NUSW) {
            flags |= Flags::INBOUNDS;
        }
        flags &= Flags::PROMISES & self[inst].flags;
        if !flags.is_empty() && !self[inst].opcode.is_call() {
            self.change(inst).flags -= flags;
        }
    }

    /// Sets the alignment of a `load`, `store` or `alloca`, a power of two in bytes.
    pub fn set_align(&mut self, inst: Inst, align: u64) {
        assert!(matches!(self[inst].opcode, Opcode::Load | Opcode::Store | Opcode::Alloca));
        if self[inst].align() != align {
            let data = self.change(inst);
            (data.align_log2, data.is_align_implied) = (align.ilog2() as u8, false);
        }
    }

    /// Drops the attachments of `inst` that `keep` rejects.
    pub fn retain_attachments(&mut self, inst: Inst, mut keep: impl FnMut(&Attachment) -> bool) {
        let slots = self[inst].attachments.clone();
        let mut end = slots.start;
        for slot in slots.clone() {
            if keep(&self.attachments[slot as usize]) {
                self.attachments.swap(end as usize, slot as usize);
                end += 1;
            }
        }
        if end != slots.end {
            self.change(inst).attachments.end = end;
        }
    }

    /// Gives `inst` an attachment taken from any instruction of the module, in place of the one of
    /// the same known kind.
    pub fn attach(&mut self, inst: Inst, attachment: Attachment) {
        self.retain_attachments(inst, |old| old.kind.is_none() || old.kind != attachment.kind);
        let start = copy_to_end(&mut self.attachments, &self.insts[inst.index()].attachments).start;
        self.attachments.push(attachment);
        self.change(inst).attachments = start..self.attachments.len() as u32;
    }

    /// The attributes of a call's result, or at `Some(index)` of an argument.
    fn change_call_attrs(&mut self, call: Inst, arg: Option<usize>) -> &mut ParamAttrs {
        assert!(self[call].opcode.is_call());
        let data = self.change(call).extra.0 as usize;
        let slot = self.calls[data].param_attrs.clone().nth(arg.map_or(0, |arg| arg + 1));
        let attrs = &mut self.call_attrs[slot.expect("the argument exists") as usize];
        attrs.is_changed = true;
        attrs
    }

    /// Drops what `call` promises of its result: `noundef`, `nonnull`, `align`, `dereferenceable`,
    /// `dereferenceable_or_null`, `range` and `nofpclass`.
    pub fn drop_result_promises(&mut self, call: Inst) {
        self.change_call_attrs(call, None).drop_promises();
    }

    /// Drops the same promises, and `initializes`, from an argument of `call`.
    pub fn drop_arg_promises(&mut self, call: Inst, arg: usize) {
        self.change_call_attrs(call, Some(arg)).drop_promises();
    }

    /// Sets `align` on a pointer argument of `call`, a power of two in bytes.
    pub fn set_arg_align(&mut self, call: Inst, arg: usize, align: u64) {
        self.change_call_attrs(call, Some(arg)).align_log2 = align.ilog2() as u8;
    }
}

impl ParamAttrs {
    /// The promises that have a flag.
    pub(crate) const PROMISES: [(&'static [u8], ParamFlags); 6] = [
        (b"noundef", ParamFlags::NOUNDEF),
        (b"nonnull", ParamFlags::NONNULL),
        (b"dereferenceable_or_null", ParamFlags::DEREFERENCEABLE_OR_NULL),
        (b"range", ParamFlags::RANGE),
        (b"nofpclass", ParamFlags::NOFPCLASS),
        (b"initializes", ParamFlags::INITIALIZES),
    ];

    fn drop_promises(&mut self) {
        for (_, flag) in Self::PROMISES {
            self.flags -= flag;
        }
        self.dereferenceable = 0;
        // Beside `byval` and its kin, the alignment is part of the calling convention.
        if self.pointee.is_none() {
            self.align_log2 = 0;
        }
    }
}
