//! Spells calls, the longer terminators and exception pads.

use super::inst::{SPACE, Speller};
use super::types::commas;
use crate::{Call, Flags, FnAttrs, InstData, Opcode, Span, TypeKind, Value};

/// LLVM continues a long instruction on an indented line.
const CONTINUATION: &[u8] = b"\n          ";

impl Speller<'_, '_> {
    /// The attributes that `span` covers, and a space.
    #[inline]
    pub fn attrs(&self, out: &mut Vec<u8>, span: Span) {
        if !span.is_empty() {
            out.extend(self.module.slice(span));
            out.push(b' ');
        }
    }

    /// A space, and the group that holds `attrs`.
    pub fn group(&self, out: &mut Vec<u8>, attrs: &FnAttrs) {
        if !attrs.span.is_empty() {
            out.push(b' ');
            out.extend(self.module.slice(attrs.span));
        }
    }

    pub fn argument(&self, out: &mut Vec<u8>, value: Value, attrs: Span) {
        self.module.write_type(out, self.function.type_of(self.module, value));
        if !attrs.is_empty() {
            out.push(b' ');
            out.extend(self.module.slice(attrs));
        }
        self.value_after(out, SPACE, value);
    }

    pub(super) fn call(&self, out: &mut Vec<u8>, data: &InstData, call: Call<'_>) {
        let (module, function) = (self.module, self.function);
        match data.flags & (Flags::TAIL | Flags::MUSTTAIL | Flags::NOTAIL) {
            Flags::TAIL => out.extend(b"tail "),
            Flags::MUSTTAIL => out.extend(b"musttail "),
            Flags::NOTAIL => out.extend(b"notail "),
            _ => {}
        }
        data.opcode.write(out);
        (data.flags & Flags::FAST).write(out);
        out.push(b' ');
        write_convention(out, call.data.convention);
        self.attrs(out, call.result_attrs().span);
        let space =
            module.types.address_space(function.type_of(module, call.callee())).unwrap_or(0);
        if (space != 0 || module.data_layout().program_space != 0) && data.opcode != Opcode::CallBr
        {
            put!(out, "addrspace({space}) ");
        }
        let is_variadic =
            |ty| matches!(module.types.kind(ty), TypeKind::Function { variadic: true, .. });
        module.write_type(
            out,
            Some(call.function_type()).filter(|&it| is_variadic(it)).unwrap_or(data.ty),
        );
        out.push(b' ');
        self.value(out, call.callee());
        out.push(b'(');
        commas(out, call.args().iter().zip(call.arg_attrs()), |out, (&value, attrs)| {
            self.argument(out, value, attrs.span)
        });
        if data.flags.contains(Flags::MUSTTAIL) && is_variadic(module[function.global()].value_type)
        {
            out.extend(if call.args().is_empty() { &b"..."[..] } else { b", ..." });
        }
        out.push(b')');
        self.group(out, call.attrs());
        self.bundles(out, call);
        if let [normal, others @ ..] = &call.operands[call.data.callee as usize + 1..] {
            out.extend(CONTINUATION);
            out.extend(b"to ");
            self.typed(out, *normal);
            if data.opcode == Opcode::Invoke {
                self.unwind(out, others);
            } else {
                self.bracketed(out, others);
            }
        }
    }

    fn bundles(&self, out: &mut Vec<u8>, call: Call<'_>) {
        if !call.data.bundles.is_empty() {
            out.extend(b" [ ");
            commas(out, call.bundles(self.module), |out, bundle| {
                out.extend([b"\"", bundle.tag.0, b"\"("].concat());
                self.all_typed(out, bundle.operands);
                out.push(b')');
            });
            out.extend(b" ]");
        }
    }

    fn bracketed(&self, out: &mut Vec<u8>, values: &[Value]) {
        out.extend(b" [");
        self.all_typed(out, values);
        out.push(b']');
    }

    fn unwind(&self, out: &mut Vec<u8>, block: &[Value]) {
        out.extend(if block.is_empty() { &b" unwind to caller"[..] } else { b" unwind " });
        self.all_typed(out, block);
    }

    /// The operands of a pad, or of a terminator that is more than a list of them.
    pub(super) fn control(&self, out: &mut Vec<u8>, data: &InstData, operands: &[Value]) {
        if data.opcode == Opcode::LandingPad {
            return self.landing_pad(out, data, operands);
        }
        let Some((&first, rest)) = operands.split_first() else { return };
        if let Opcode::Switch | Opcode::IndirectBr = data.opcode {
            self.typed(out, first);
            out.push(b',');
        } else {
            out.extend(if data.opcode.is_pad() { &b"within "[..] } else { b"from " });
            self.value(out, first);
        }
        match data.opcode {
            Opcode::Switch => {
                let (values, blocks) = operands.split_at(operands.len() / 2);
                out.push(b' ');
                self.typed(out, blocks[0]);
                out.extend(b" [");
                for (&value, &block) in values.iter().zip(blocks).skip(1) {
                    out.extend(b"\n    ");
                    self.all_typed(out, &[value, block]);
                }
                out.extend(b"\n  ]");
            }
            Opcode::CatchRet => {
                out.extend(b" to ");
                self.all_typed(out, rest);
            }
            Opcode::CleanupRet => self.unwind(out, rest),
            Opcode::CatchSwitch => {
                let has_unwind = !data.flags.contains(Flags::UNWINDS_TO_CALLER);
                let (unwind, handlers) = rest.split_at(has_unwind.into());
                self.bracketed(out, handlers);
                self.unwind(out, unwind);
            }
            _ => self.bracketed(out, rest),
        }
    }

    fn landing_pad(&self, out: &mut Vec<u8>, data: &InstData, clauses: &[Value]) {
        self.module.write_type(out, data.ty);
        if data.flags.contains(Flags::CLEANUP) {
            out.extend(CONTINUATION);
            out.extend(b"cleanup");
        }
        for &clause in clauses {
            let kind = self.module.types.kind(self.function.type_of(self.module, clause));
            out.extend(CONTINUATION);
            out.extend(if matches!(kind, TypeKind::Array { .. }) {
                &b"filter "[..]
            } else {
                b"catch "
            });
            self.typed(out, clause);
        }
    }
}

/// Writes a calling convention and a space, unless it is that of C.
#[inline]
pub(crate) fn write_convention(out: &mut Vec<u8>, convention: u16) {
    match convention {
        0 => {}
        8 => out.extend(b"fastcc "),
        112..=123 => put!(out, "riscv_vls_cc({}) ", 32 << (convention - 112)),
        _ => match crate::read::CONVENTIONS.iter().find(|it| it.0 == convention) {
            Some((_, name)) => put!(out, "{name} "),
            None => put!(out, "cc{convention} "),
        },
    }
}
