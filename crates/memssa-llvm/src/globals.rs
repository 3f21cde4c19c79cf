//! What a function's body tells the summaries.

use memssa::{Capture, Effects, Facts, Summariser};
use memssa_ir as ir;
use memssa_ir::{GlobalFlags, Opcode, ParamFlags};

use crate::host::FunctionHost;
use crate::symbols::is_replaceable;

impl FunctionHost<'_, '_> {
    /// What [`Context::solve`](crate::Context::solve) needs to know about this function.
    pub fn facts(&self, summariser: &mut Summariser) -> Facts {
        let function = self.function();
        self.context.note_type_tags(function);
        // Such a body matters only for what it does to the module's own globals.
        if is_replaceable(self.module, function.global())
            && !function.is_edited()
            && !self.names_local_symbol()
        {
            return Facts::default();
        }
        let pointers = function.args().filter(|&arg| {
            self.is_pointer(arg.into())
                && !self.parameters[arg.index()].flags.contains(ParamFlags::BYVAL)
        });
        let facts = summariser.facts(&self.for_summary(), pointers.map(|arg| self.id(arg.into())));
        self.context.keep_description(function, summariser);
        facts
    }

    fn names_local_symbol(&self) -> bool {
        let mut found = false;
        let mut look = |global: ir::Global| {
            let data = &self.module[global];
            found |= data.linkage.is_local() && !data.flags.contains(GlobalFlags::CONSTANT);
        };
        for (.., operand) in self.function().global_operands() {
            match operand.as_global() {
                Some(global) => look(global),
                None => self.module.for_each_global_in(operand, &mut look),
            }
        }
        found
    }

    /// Leaks the globals that operands name, except a callee that summaries follow and a variable
    /// that the operand is described as pointing into. Whoever is shown a function can call it,
    /// without keeping it or reading through it.
    #[inline(never)]
    pub(crate) fn leak_hidden_globals(&self, inst: ir::Inst, effects: &mut Effects) {
        let is_followed = |call: &ir::Call<'_>| {
            call.bundles(self.module).len() == 0
                && self.context.declaration(call.callee()).ty == Some(call.function_type())
        };
        let call = self.function().call(inst).filter(is_followed);
        if call.is_some() && self.function()[inst].global_operands() == 1 {
            return;
        }
        let callee = call.map(|call| call.args().len());
        for (position, &operand) in self.function().operands(inst).iter().enumerate() {
            if operand.may_name_global() && callee != Some(position) {
                let leak = &mut |it: ir::Global| effects.operand(self.id(it.into()), Capture::All);
                self.leak_parts(operand, leak);
            }
        }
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
}
