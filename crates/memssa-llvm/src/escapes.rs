//! The ways in which pointers go out of sight.
//!
//! What matters is the right to access memory. Comparing a pointer, or passing on its bare
//! address, gives nobody that right.

use memssa::Escape;
use memssa_ir as ir;
use memssa_ir::{CaptureParts, FnFlags, MetadataKind, ModRef, Opcode, Type};

use crate::callee::bundle_access;
use crate::host::FunctionHost;
use crate::intrinsic::Intrinsic;
use crate::rules::Rules;

impl FunctionHost<'_, '_> {
    #[inline]
    pub(crate) fn report_escapes(&self, inst: ir::Inst, report: &mut impl FnMut(Escape)) {
        let function = self.function();
        let (data, operands) = (&function[inst], function.operands(inst));
        if !self.rules.contains(Rules::BASIC | Rules::CAPTURES) {
            report(Escape::Everything);
        }
        let operands = function.call(inst).map_or(operands, |call| call.args());
        for &operand in operands {
            self.leak_hidden_globals(operand, report);
        }
        let leaked = match data.opcode() {
            Opcode::Load | Opcode::VaArg if !data.is_volatile() => return,
            Opcode::Store if !data.is_volatile() => return self.report_store(inst, report),
            Opcode::AtomicRmw | Opcode::CmpXchg if !data.is_volatile() => &operands[1..],
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
                return self.report_call(inst, report);
            }
            Opcode::Ret => {
                let pointer = operands.first().filter(|&&value| self.is_pointer(value));
                return report(Escape::Returned(pointer.map(|&value| self.id(value))));
            }
            Opcode::GetElementPtr
            | Opcode::Phi
            | Opcode::Select
            | Opcode::BitCast
            | Opcode::AddrSpaceCast
            | Opcode::Freeze
                if self.module.types().is_pointer(data.ty()) =>
            {
                return;
            }
            Opcode::Br | Opcode::Switch | Opcode::Alloca | Opcode::ICmp | Opcode::PtrToAddr => {
                return;
            }
            opcode if opcode.is_binary() => return,
            _ => operands,
        };
        for &value in leaked.iter().filter(|&&value| self.is_pointer(value)) {
            report(Escape::Leaked(self.id(value)));
        }
    }

    /// Leaks the globals in `value`, except a variable that it is described as pointing into.
    /// Whoever is shown a function can call it, without keeping it or reading through it.
    #[inline]
    fn leak_hidden_globals(&self, value: ir::Value, report: &mut impl FnMut(Escape)) {
        if value.as_interned().is_some() && value != ir::Value::NULL || value.as_global().is_some()
        {
            self.leak_parts(value, report);
        }
    }

    fn leak_parts(&self, mut constant: ir::Value, report: &mut impl FnMut(Escape)) {
        let mut leak = |part| {
            self.module.for_each_global_in(part, |it| report(Escape::Leaked(self.id(it.into()))));
        };
        while let [base, rest @ ..] = self.module.constant_operands(constant) {
            let is_described = self.is_pointer(constant)
                && self.function().operation(self.module, constant).is_some_and(|it| {
                    matches!(
                        it.opcode,
                        Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast
                    )
                });
            if !is_described {
                return leak(constant);
            }
            rest.iter().copied().filter(|index| index.as_interned().is_some()).for_each(&mut leak);
            constant = *base;
        }
        if constant.as_global().is_some_and(|global| self.module.has_body(global)) {
            leak(constant);
        }
    }

    fn report_store(&self, inst: ir::Inst, report: &mut impl FnMut(Escape)) {
        let function = self.function();
        let &[value, to] = function.operands(inst) else { return };
        if !self.is_pointer(value) || self.is_private_slot(to) {
            return;
        }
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
        match function[inst].ordering() {
            None => report_kept(kept, value, Escape::Stored { value, to: self.id(to) }, report),
            Some(_) => report_kept(kept, value, Escape::Leaked(value), report),
        }
    }

    fn report_call(&self, inst: ir::Inst, report: &mut impl FnMut(Escape)) {
        let function = self.function();
        let Some(call) = function.call(inst) else { return };
        match self.context.declaration(call.callee()).intrinsic {
            Some(Intrinsic::Hint | Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => return,
            // The frame keeps the arguments after the first return.
            Some(Intrinsic::Suspend) => {
                let pointers =
                    function.args().map(ir::Value::from).filter(|&arg| self.is_pointer(arg));
                pointers.for_each(|arg| report(Escape::Leaked(self.id(arg))));
            }
            _ => {}
        }
        let site = self.call_site(call);
        if site.flags().contains(FnFlags::RETURNS_TWICE) {
            report(Escape::ReturnsTwice);
        }
        let source = self.is_pointer(inst.into()).then(|| site.result_source()).flatten();
        let memory = call.attrs().memory & site.declaration.memory;
        let has_no_outlet = !memory.overall().contains(ModRef::WRITE)
            && function[inst].ty() == Type::VOID
            && site.flags().contains(FnFlags::NOUNWIND);
        let callee = self.callee(inst, &site);
        // No summary follows such a call into its callee, so it counts as a call from outside.
        let is_unseen =
            callee.is_none() && !site.is_leaf() && self.rules.contains(Rules::SUMMARIES);
        if is_unseen && !call.callee().is_local() {
            self.module
                .for_each_global_in(call.callee(), |it| report(Escape::Leaked(self.id(it.into()))));
        }

        for (position, &value) in call.args().iter().enumerate() {
            if !self.is_pointer(value) {
                continue;
            }
            let captures = site.argument(position).captures;
            let kept = match source {
                _ if is_unseen && !self.is_alloca(self.without_casts(value)) => CaptureParts::all(),
                _ if has_no_outlet => CaptureParts::empty(),
                Some((source, _)) if source == position => captures.other,
                _ => captures.other | captures.returned,
            };
            let (value, position) = (self.id(value), position as u32);
            let whole = callee.map_or(Escape::Leaked(value), |callee| Escape::Passed {
                value,
                callee,
                position,
            });
            report_kept(kept, value, whole, report);
        }
        for bundle in call.bundles(self.module) {
            for &value in bundle.operands {
                self.leak_hidden_globals(value, report);
                if self.is_pointer(value) && bundle_access(bundle) != ModRef::READ {
                    report(Escape::Leaked(self.id(value)));
                }
            }
        }
    }
}

/// Reports `whole` if the right to write is among the parts that are `kept`.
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
