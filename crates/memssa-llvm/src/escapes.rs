//! The ways in which pointers go out of sight.
//!
//! What matters is the right to access memory. Comparing a pointer, or passing on its bare
//! address, gives nobody that right.

use memssa::{Block, Escape, Inst};
use memssa_ir as ir;
use memssa_ir::{CaptureParts, Captures, FnFlags, InstData, MetadataKind, ModRef, Opcode, Type};

use crate::callee::{CallSite, bundle_access};
use crate::host::{FunctionHost, block_id, inst_id};
use crate::intrinsic::Intrinsic;
use crate::roots::Roots;
use crate::rules::Rules;

impl FunctionHost<'_, '_> {
    /// Whether an instruction touches no memory, and uses pointers only to compare them or to make
    /// one that is described in their terms.
    #[inline]
    pub(crate) fn keeps_pointers_in_sight(&self, data: &InstData) -> bool {
        match data.opcode() {
            Opcode::GetElementPtr
            | Opcode::Phi
            | Opcode::Select
            | Opcode::BitCast
            | Opcode::AddrSpaceCast
            | Opcode::Freeze => data.ty() == Type::PTR || self.holds_no_hidden_pointer(data),
            Opcode::PtrToInt => false,
            Opcode::Br | Opcode::Switch | Opcode::Unreachable | Opcode::Alloca => true,
            Opcode::ICmp | Opcode::FCmp | Opcode::ExtractValue => true,
            opcode => opcode.is_binary() || opcode.is_cast(),
        }
    }

    /// A step or a cast from one pointer to a vector of them is not described.
    #[inline]
    fn holds_no_hidden_pointer(&self, data: &InstData) -> bool {
        matches!(data.opcode(), Opcode::Phi | Opcode::Select | Opcode::Freeze)
            || self.module.types().is_pointer(data.ty())
    }

    /// Reports the escapes of those pointers among the `chosen` values that are not opaque.
    #[inline]
    pub(crate) fn report_followed(
        &self,
        inst: ir::Inst,
        is_chosen: impl Fn(ir::Value) -> bool,
        report: &mut impl FnMut(Escape),
    ) {
        if !self.rules.contains(Rules::BASIC | Rules::CAPTURES) {
            report(Escape::Everything);
        }
        let is_wanted = |value| is_chosen(value) && !Roots::OPAQUE.contains(self.roots(&[], value));
        self.report_escapes(inst, is_wanted, report);
    }

    /// Reports all escapes in the function, those of globals too.
    pub(crate) fn report_with_globals(&self, mut report: impl FnMut(Inst, Block, Escape)) {
        let function = self.function();
        for inst in function.all_insts() {
            let report =
                &mut |escape| report(inst_id(inst), block_id(function[inst].block()), escape);
            for (position, &operand) in function.operands(inst).iter().enumerate() {
                if operand.may_name_global() {
                    self.report_hidden_globals((inst, position, operand), report);
                }
            }
            self.report_followed(inst, |_| true, report);
            if self.may_deoptimise(inst) {
                report(Escape::Everything);
            }
        }
    }

    /// Whether a runtime may finish the function in other code from `inst` on. That code may write
    /// and keep anything, and then returns to the caller. Only summaries need to know.
    #[inline]
    pub(crate) fn may_deoptimise(&self, inst: ir::Inst) -> bool {
        self.function().call(inst).is_some_and(|call| {
            call.bundles(self.module).any(|bundle| *bundle.tag.bytes() == *b"deopt")
        })
    }

    /// Reports the escapes of each value that `is_wanted`, which only pointers may be.
    #[inline]
    pub(crate) fn report_escapes(
        &self,
        inst: ir::Inst,
        is_wanted: impl Fn(ir::Value) -> bool,
        report: &mut impl FnMut(Escape),
    ) {
        let function = self.function();
        let data = &function[inst];
        if self.keeps_pointers_in_sight(data)
            || data.opcode() == Opcode::Load && !data.is_volatile()
        {
            return;
        }
        let operands = function.operands(inst);
        let leaked = match data.opcode() {
            Opcode::VaArg => return,
            Opcode::Store if !data.is_volatile() => {
                if is_wanted(operands[0]) && !self.is_private_slot(operands[1]) {
                    self.report_store(inst, report);
                }
                return;
            }
            Opcode::AtomicRmw | Opcode::CmpXchg if !data.is_volatile() => &operands[1..],
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
                return self.report_call(inst, is_wanted, report);
            }
            Opcode::Ret => {
                let pointer = operands.first().filter(|&&value| is_wanted(value));
                return report(Escape::Returned(pointer.map(|&value| self.id(value))));
            }
            _ => operands,
        };
        for &value in leaked.iter().filter(|&&value| is_wanted(value)) {
            report(Escape::Leaked(self.id(value)));
        }
    }

    /// Leaks the globals that an operand of `inst` names, except a callee that summaries follow and
    /// the variable that it is described as pointing into. Whoever is shown a function can call
    /// it, without keeping it or reading through it.
    #[inline]
    pub(crate) fn report_hidden_globals(
        &self,
        (inst, position, operand): (ir::Inst, usize, ir::Value),
        report: &mut impl FnMut(Escape),
    ) {
        let is_callee =
            |call: ir::Call<'_>| position == call.args().len() && self.is_followed(call);
        if !self.function().call(inst).is_some_and(is_callee) {
            self.leak_parts(operand, &mut |global| report(Escape::Leaked(self.id(global.into()))));
        }
    }

    #[inline]
    fn is_followed(&self, call: ir::Call<'_>) -> bool {
        call.bundles(self.module).len() == 0
            && self.context.declaration(call.callee()).ty == Some(call.function_type())
    }

    fn leak_parts(&self, mut constant: ir::Value, leak: &mut impl FnMut(ir::Global)) {
        while let [base, indices @ ..] = self.module.constant_operands(constant) {
            let is_described = self.is_pointer(constant)
                && self.function().operation(self.module, constant).is_some_and(|it| {
                    matches!(
                        it.opcode,
                        Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast
                    )
                });
            if !is_described {
                return self.module.for_each_global_in(constant, leak);
            }
            for &index in indices.iter().filter(|index| index.may_name_global()) {
                self.module.for_each_global_in(index, &mut *leak);
            }
            constant = *base;
        }
        constant.as_global().filter(|&global| self.module.has_body(global)).map(leak);
    }

    fn report_store(&self, inst: ir::Inst, report: &mut impl FnMut(Escape)) {
        let function = self.function();
        let &[value, to] = function.operands(inst) else { return };
        let kept =
            function.attachment(inst, MetadataKind::Captures).and_then(|it| self.module.node(it));
        let kept = kept.map_or(CaptureParts::all(), |list| {
            let words = list.operands.iter().map(|word| word.as_string().map(ir::Escaped::bytes));
            let parts = words.map(|word| match word.as_deref() {
                Some(b"address" | b"address_is_null") => CaptureParts::ADDRESS,
                Some(b"read_provenance") => CaptureParts::READ_PROVENANCE,
                _ => CaptureParts::all(),
            });
            parts.collect()
        });
        let value = self.id(value);
        // Summaries follow pointers through globals alone, and this spares them the other addresses.
        let is_followed =
            function[inst].ordering().is_none() && self.roots(&[], to).contains(Roots::OUTER);
        let whole = if is_followed {
            Escape::Stored { value, to: self.id(to) }
        } else {
            Escape::Leaked(value)
        };
        report_kept(kept, value, whole, report);
    }

    fn report_call(
        &self,
        inst: ir::Inst,
        is_wanted: impl Fn(ir::Value) -> bool,
        report: &mut impl FnMut(Escape),
    ) {
        let function = self.function();
        let Some(call) = function.call(inst) else { return };
        match self.context.declaration(call.callee()).intrinsic {
            Some(
                Intrinsic::LifetimeStart
                | Intrinsic::LifetimeEnd
                | Intrinsic::Memcpy
                | Intrinsic::Memmove
                | Intrinsic::Memset
                | Intrinsic::ScopeDeclaration,
            ) if call.bundles(self.module).len() == 0 => return,
            Some(Intrinsic::Hint) => return,
            // The frame keeps the arguments after the first return.
            Some(Intrinsic::Suspend) => {
                let pointers = function.args().map(ir::Value::from).filter(|&arg| is_wanted(arg));
                pointers.for_each(|arg| report(Escape::Leaked(self.id(arg))));
            }
            _ => {}
        }
        let site = self.call_site(call);
        if site.flags().contains(FnFlags::RETURNS_TWICE) {
            report(Escape::ReturnsTwice);
        }
        for (position, &value) in call.args().iter().enumerate() {
            if is_wanted(value) {
                self.report_argument(inst, &site, position, report);
            }
        }
        for bundle in
            call.bundles(self.module).filter(|&bundle| bundle_access(bundle) != ModRef::READ)
        {
            let pointers = bundle.operands.iter().filter(|&&value| is_wanted(value));
            pointers.for_each(|&value| report(Escape::Leaked(self.id(value))));
        }
    }

    #[inline]
    fn report_argument(
        &self,
        inst: ir::Inst,
        site: &CallSite<'_>,
        position: usize,
        report: &mut impl FnMut(Escape),
    ) {
        let (value, callee) = (site.call.args()[position], self.callee(inst, site));
        let captures = site.argument(position).captures;
        if captures == Captures::NONE && callee.is_some() {
            return;
        }
        let ty = self.function()[inst].ty();
        // No summary follows such a call into its callee, where a parameter may be any global.
        let is_unseen =
            callee.is_none() && !site.declaration.is_leaf && self.rules.contains(Rules::SUMMARIES);
        let has_no_outlet = ty == Type::VOID
            && site.flags().contains(FnFlags::NOUNWIND)
            && !(site.call.attrs().memory & site.declaration.declared_memory)
                .overall()
                .contains(ModRef::WRITE);
        let is_result = || {
            self.module.types().is_pointer(ty)
                && site.result_source().is_some_and(|it| it.0 == position)
        };
        let kept = if is_unseen && self.roots(&[], value) != Roots::STACK {
            CaptureParts::all()
        } else if has_no_outlet {
            CaptureParts::empty()
        } else if captures.other.contains(captures.returned) || is_result() {
            captures.other
        } else {
            captures.other | captures.returned
        };
        let (value, position) = (self.id(value), position as u32);
        let whole = callee.map_or(Escape::Leaked(value), |callee| Escape::Passed {
            value,
            callee,
            position,
        });
        report_kept(kept, value, whole, report);
    }
}

/// Reports `whole` if the right to write is among the parts that are `kept`.
#[inline]
fn report_kept(
    kept: CaptureParts,
    value: memssa::Value,
    whole: Escape,
    report: &mut impl FnMut(Escape),
) {
    if kept.contains(CaptureParts::PROVENANCE) {
        report(whole);
    } else if kept.contains(CaptureParts::READ_PROVENANCE) {
        report(Escape::Readable(value));
    }
}
