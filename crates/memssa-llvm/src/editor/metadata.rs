//! The metadata and attributes that an instruction loses when it moves or stands for another.

use memssa::Inst;
use memssa_ir as ir;
use memssa_ir::{Attachment, MetadataKind, Opcode, ParamAttrs, ParamFlags};
use memssa_passes::Execution;

use crate::host::{FunctionHost, ir_inst};

impl FunctionHost<'_, '_> {
    /// Gives `to` the debug location of `from`, and its metadata of these `kinds`.
    pub(super) fn copy_metadata(&mut self, from: ir::Inst, to: ir::Inst, kinds: &[MetadataKind]) {
        for attachment in self.function().attachments(from).to_vec() {
            if attachment.kind.is_some_and(|it| it == MetadataKind::Dbg || kinds.contains(&it)) {
                self.function_mut().attach(to, attachment);
            }
        }
    }

    /// Drops the metadata and attributes that can make the result poison or less precise. With
    /// `noundef` they can stay, since poison would already be undefined behaviour. Tells whether a
    /// range is lost.
    ///
    /// ```text
    /// %a = load i32, ptr %p, !range !{i32 0, i32 4}    ; poison if %p holds 7
    /// %b = load i32, ptr %p                            ; must still give 7 once %a replaces it
    /// ```
    pub(super) fn drop_poison_metadata(&mut self, inst: ir::Inst) -> bool {
        let function = self.function();
        let is_defined = function.attachment(inst, MetadataKind::NoUndef).is_some();
        let makes_poison = |attachment: &Attachment| match attachment.kind {
            Some(MetadataKind::Range | MetadataKind::NonNull | MetadataKind::Align) | None => {
                !is_defined
            }
            kind => kind == Some(MetadataKind::FpMath),
        };
        let poisons = |attrs: &ParamAttrs| {
            let flags = ParamFlags::NONNULL | ParamFlags::RANGE | ParamFlags::NOFPCLASS;
            (attrs.flags.intersects(flags) || attrs.align() > 1)
                && !attrs.flags.contains(ParamFlags::NOUNDEF)
        };
        let has_attributes = function.call(inst).is_some_and(|call| {
            poisons(call.result_attrs()) || call.arg_attrs().iter().any(poisons)
        });
        let had_range = self.has_range(inst);
        if function.attachments(inst).iter().any(makes_poison) {
            self.function_mut().retain_attachments(inst, |attachment| !makes_poison(attachment));
        }
        if has_attributes {
            self.drop_call_attributes(inst);
        }
        had_range && !self.has_range(inst)
    }

    fn drop_call_attributes(&mut self, inst: ir::Inst) {
        let Some(count) = self.function().call(inst).map(|call| call.args().len()) else { return };
        let function = self.function_mut();
        function.drop_result_promises(inst);
        (0..count).for_each(|arg| function.drop_arg_promises(inst, arg));
    }

    /// Drops what holds of `inst` only in its present place. Tells whether a range is lost.
    pub(super) fn drop_positional_metadata(
        &mut self,
        inst: ir::Inst,
        execution: Execution,
    ) -> bool {
        let had_range = self.has_range(inst);
        // A call needs a location in case it is inlined. Elsewhere an old one misleads debuggers.
        let is_call = self.function()[inst].opcode() == Opcode::Call;
        self.function_mut().retain_attachments(inst, |attachment| match attachment.kind {
            Some(MetadataKind::Dbg) => is_call,
            Some(MetadataKind::AliasScope | MetadataKind::NoAlias | MetadataKind::AccessGroup) => {
                false
            }
            _ => execution == Execution::Guaranteed,
        });
        if execution == Execution::Speculative {
            self.drop_call_attributes(inst);
        }
        had_range && !self.has_range(inst)
    }

    /// Drops all that tells the bytes of `inst` from others, or says that they do not change.
    pub(super) fn drop_alias_metadata(&mut self, inst: ir::Inst) {
        use MetadataKind::{
            AccessGroup, AliasScope, InvariantGroup, InvariantLoad, NoAlias, Tbaa, TbaaStruct,
        };
        let kinds =
            [Tbaa, TbaaStruct, AliasScope, NoAlias, AccessGroup, InvariantLoad, InvariantGroup];
        let stays = |it: &Attachment| it.kind.is_none_or(|kind| !kinds.contains(&kind));
        self.function_mut().retain_attachments(inst, stays);
    }

    /// Leaves the load or store `kept` with only the metadata that `gone` has too. Tells whether a range
    /// is lost.
    pub(super) fn intersect_metadata(&mut self, kept: ir::Inst, gone: ir::Inst) -> bool {
        let had_range = self.has_range(kept);
        let function = self.function_mut();
        let theirs: Vec<_> =
            function.attachments(gone).iter().map(|it| (it.kind, it.node)).collect();
        function.retain_attachments(kept, |it| {
            it.kind.is_some() && theirs.contains(&(it.kind, it.node))
        });
        function.set_align(kept, function[kept].align().min(function[gone].align()));
        had_range && !self.has_range(kept)
    }

    /// Of all that can be dropped, only ranges, of values and of dereferenceable bytes, are
    /// described to the library.
    fn has_range(&self, inst: ir::Inst) -> bool {
        let is_ranged = |call: ir::Call<'_>| {
            let attrs = call.result_attrs();
            attrs.flags.contains(ParamFlags::RANGE) || attrs.dereferenceable() > 0
        };
        self.function().attachment(inst, MetadataKind::Range).is_some()
            || self.function().call(inst).is_some_and(is_ranged)
    }

    /// Gives `inst` the type tag that all of `like` have, if they agree.
    pub(super) fn attach_common_tag(&mut self, inst: ir::Inst, like: &[Inst]) {
        let function = self.function_mut();
        let mut tags = like.iter().map(|&other| {
            function
                .attachments(ir_inst(other))
                .iter()
                .find(|it| it.kind == Some(MetadataKind::Tbaa))
        });
        let first = tags.next().flatten();
        if let Some(&tag) =
            first.filter(|first| tags.all(|it| it.is_some_and(|it| it.node == first.node)))
        {
            function.attach(inst, tag);
        }
    }
}
