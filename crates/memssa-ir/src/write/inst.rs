//! Spells an instruction from its data alone, for those that are new or have changed.

use super::body::Writer;
use super::types::commas;
use crate::{Flags, Inst, Opcode, Type, Value};

impl Opcode {
    /// Whether the data model holds all that such an instruction says. Others keep their text.
    pub(crate) fn is_written_from_data(self) -> bool {
        use Opcode::{AtomicRmw, CatchRet, CleanupRet, CmpXchg, VaArg};
        !self.is_call()
            && !self.is_pad()
            && !matches!(self, CatchRet | CleanupRet | AtomicRmw | CmpXchg | VaArg)
    }
}

impl Writer<'_, '_> {
    fn typed(&self, out: &mut Vec<u8>, values: &[Value]) {
        commas(out, values, |out, &value| {
            self.module.write_type(out, self.function.type_of(self.module, value));
            out.push(b' ');
            self.value(out, value);
        });
    }

    /// Everything between `%name =` and the attachments.
    pub fn spell(&self, out: &mut Vec<u8>, inst: Inst) {
        let (module, function) = (self.module, self.function);
        let (data, operands) = (&function[inst], function.operands(inst));
        let opcode = data.opcode();
        out.extend(opcode.as_str().bytes());
        let qualifiers = [
            ("atomic", data.ordering().is_some() && opcode != Opcode::Fence),
            ("volatile", data.is_volatile()),
            ("inalloca", data.flags().contains(Flags::INALLOCA)),
            ("swifterror", data.flags().contains(Flags::SWIFTERROR)),
        ];
        let qualifiers = qualifiers.into_iter().filter_map(|(word, holds)| holds.then_some(word));
        for word in qualifiers
            .chain(data.flags().promises())
            .chain(data.predicate().map(|test| test.as_str()))
        {
            out.push(b' ');
            out.extend(word.bytes());
        }
        if !matches!(opcode, Opcode::Unreachable | Opcode::Fence) {
            out.push(b' ');
            self.spell_operands(out, inst, operands);
        }
        if let Some(scope) = function.sync_scope(module, inst) {
            out.extend([b" syncscope(\"", scope.0, b"\")"].concat());
        }
        if let Some(ordering) = data.ordering() {
            put!(out, " {ordering}");
        }
        if matches!(opcode, Opcode::Load | Opcode::Store | Opcode::Alloca) && !data.is_align_implied
        {
            put!(out, ", align {}", data.align());
        }
        if opcode == Opcode::Alloca
            && let Some(space @ 1..) = module.types.address_space(data.ty())
        {
            put!(out, ", addrspace({space})");
        }
    }

    fn spell_operands(&self, out: &mut Vec<u8>, inst: Inst, operands: &[Value]) {
        let (module, data) = (self.module, &self.function[inst]);
        match data.opcode() {
            Opcode::Ret if operands.is_empty() => out.extend(b"void"),
            Opcode::Alloca if operands == [module.int(Type::I32, 1)] => {
                module.write_type(out, data.source_type())
            }
            opcode @ (Opcode::Load | Opcode::GetElementPtr | Opcode::Alloca) => {
                module.write_type(
                    out,
                    if opcode == Opcode::Load { data.ty() } else { data.source_type() },
                );
                out.extend(b", ");
                self.typed(out, operands);
            }
            Opcode::Phi => {
                module.write_type(out, data.ty());
                out.push(b' ');
                commas(out, self.function.incoming(inst), |out, (value, from)| {
                    out.extend(b"[ ");
                    self.value(out, value);
                    out.extend(b", ");
                    self.value(out, from.into());
                    out.extend(b" ]");
                });
            }
            Opcode::Switch => {
                self.typed(out, &[operands[0], operands[operands.len() / 2]]);
                out.extend(b" [");
                for (value, to) in self.function.cases(inst) {
                    out.extend(b"\n    ");
                    self.typed(out, &[value, to.into()]);
                }
                out.extend(b"\n  ]");
            }
            Opcode::IndirectBr => {
                self.typed(out, &operands[..1]);
                out.extend(b", [");
                self.typed(out, &operands[1..]);
                out.push(b']');
            }
            opcode if opcode.is_cast() => {
                self.typed(out, operands);
                out.extend(b" to ");
                module.write_type(out, data.ty());
            }
            opcode => {
                let with_types = match opcode {
                    Opcode::ICmp | Opcode::FCmp | Opcode::ExtractValue => 1,
                    Opcode::InsertValue => 2,
                    _ if opcode.is_binary() => 1,
                    _ => operands.len(),
                };
                self.typed(out, &operands[..with_types]);
                for &value in &operands[with_types..] {
                    out.extend(b", ");
                    self.value(out, value);
                }
            }
        }
    }
}
