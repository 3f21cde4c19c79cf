//! Spells an instruction from its data alone, as LLVM prints it. That is for those that come from
//! bitcode, are new or have changed.

use super::types::commas;
use crate::names::Names;
use crate::read::Cursor;
use crate::text::write_number;
use crate::{
    Attachment, Flags, Function, Inst, InstData, MetadataKind, Module, Node, Opcode, Type, Value,
    ValueKind,
};

impl Opcode {
    /// Whether the reader of text keeps all that such an instruction says. Others keep their text.
    pub(crate) fn is_written_from_data(self) -> bool {
        !self.is_call() && !self.is_pad()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Speller<'s, 'a> {
    pub module: &'s Module<'a>,
    pub function: &'s Function,
    pub names: &'s Names,
}

impl Speller<'_, '_> {
    #[inline(always)]
    pub fn value(&self, out: &mut Vec<u8>, value: Value) {
        if value.is_local() { self.names.write(out, value) } else { self.other_value(out, value) }
    }

    fn other_value(&self, out: &mut Vec<u8>, value: Value) {
        match &self.module.bitcode {
            Some(bitcode) if value.kind() == ValueKind::Metadata => bitcode.write_metadata(
                self,
                self.function.metadata_at[value.payload() as usize],
                out,
            ),
            _ => self.module.write_constant(out, value),
        }
    }

    pub fn typed(&self, out: &mut Vec<u8>, value: Value) {
        self.module.write_type(out, self.function.type_of(self.module, value));
        out.push(b' ');
        self.value(out, value);
    }

    #[inline]
    pub(super) fn all_typed(&self, out: &mut Vec<u8>, values: &[Value]) {
        commas(out, values, |out, &value| self.typed(out, value));
    }

    #[inline]
    pub fn node(&self, out: &mut Vec<u8>, node: Node) {
        out.push(b'!');
        write_number(out, node.0.into());
    }

    /// ` !kind !node`, for a module from bitcode.
    pub fn attachment(&self, out: &mut Vec<u8>, attachment: &Attachment) {
        match attachment.kind {
            Some(MetadataKind::Dbg) => out.extend(b" !dbg "),
            Some(MetadataKind::Tbaa) => out.extend(b" !tbaa "),
            _ => {
                out.extend(b" !");
                out.extend(Cursor::new(self.module.text, attachment.at as usize).metadata_name());
                out.push(b' ');
            }
        }
        self.node(out, attachment.node);
    }

    /// `%name = `, if `inst` has a result.
    #[inline(always)]
    pub fn result(&self, out: &mut Vec<u8>, inst: Inst) {
        if self.function[inst].ty != Type::VOID {
            self.names.write(out, inst.into());
            out.extend(b" = ");
        }
    }

    /// All of an instruction from bitcode.
    #[inline]
    pub fn instruction(&self, out: &mut Vec<u8>, inst: Inst) {
        self.result(out, inst);
        self.spell(out, inst);
        for attachment in self.function.attachments(inst) {
            out.push(b',');
            self.attachment(out, attachment);
        }
    }

    /// Everything between `%name =` and the attachments.
    pub fn spell(&self, out: &mut Vec<u8>, inst: Inst) {
        let (module, function) = (self.module, self.function);
        let (data, operands) = (&function[inst], function.operands(inst));
        if let Some(call) = function.call(inst) {
            return self.call(out, data, call);
        }
        data.opcode.write(out);
        if data.ordering.is_some() && matches!(data.opcode, Opcode::Load | Opcode::Store) {
            out.extend(b" atomic");
        }
        data.flags.write(out);
        if let Some(word) = data.detail.word() {
            out.push(b' ');
            out.extend(word.as_bytes());
        }
        if !matches!(data.opcode, Opcode::Unreachable | Opcode::Fence) {
            out.push(b' ');
            self.operands(out, data, operands);
        }
        if let Some(ordering) = data.ordering {
            if let Some(scope) = function.sync_scope(module, inst) {
                out.extend([b" syncscope(\"", scope.0, b"\")"].concat());
            }
            put!(out, " {ordering}");
            data.failure_ordering().iter().for_each(|ordering| put!(out, " {ordering}"));
        }
        use Opcode::{Alloca, AtomicRmw, CmpXchg, Load, Store};
        if matches!(data.opcode, Load | Store | Alloca | AtomicRmw | CmpXchg)
            && !data.is_align_implied
        {
            out.extend(b", align ");
            write_number(out, data.align());
        }
        if data.opcode == Alloca
            && let Some(space @ 1..) = module.types.address_space(data.ty)
        {
            put!(out, ", addrspace({space})");
        }
    }

    #[inline(always)]
    fn operands(&self, out: &mut Vec<u8>, data: &InstData, operands: &[Value]) {
        let module = self.module;
        match data.opcode {
            Opcode::Ret if operands.is_empty() => out.extend(b"void"),
            Opcode::Alloca if operands == [module.int(Type::I32, 1)] => {
                module.write_type(out, data.source_type())
            }
            opcode @ (Opcode::Load | Opcode::GetElementPtr | Opcode::Alloca) => {
                module.write_type(
                    out,
                    if opcode == Opcode::Load { data.ty } else { data.source_type() },
                );
                out.extend(b", ");
                self.all_typed(out, operands);
            }
            Opcode::Phi => {
                module.write_type(out, data.ty);
                out.push(b' ');
                commas(out, operands.chunks_exact(2), |out, pair| {
                    out.extend(b"[ ");
                    self.value(out, pair[0]);
                    out.extend(b", ");
                    self.value(out, pair[1]);
                    out.extend(b" ]");
                });
            }
            opcode if opcode.is_cast() || opcode == Opcode::VaArg => {
                self.all_typed(out, operands);
                out.extend(if opcode.is_cast() { &b" to "[..] } else { b", " });
                module.write_type(out, data.ty);
            }
            Opcode::Ret | Opcode::Br | Opcode::Resume => self.all_typed(out, operands),
            opcode if opcode.is_terminator() || opcode.is_pad() => {
                self.control(out, data, operands)
            }
            opcode => {
                let with_types = match opcode {
                    Opcode::ICmp | Opcode::FCmp | Opcode::ExtractValue => 1,
                    Opcode::InsertValue => 2,
                    _ if opcode.is_binary() => 1,
                    _ => operands.len(),
                };
                self.all_typed(out, &operands[..with_types]);
                for &value in &operands[with_types..] {
                    out.extend(b", ");
                    self.value(out, value);
                }
            }
        }
    }
}

impl Flags {
    /// Writes the words that follow an opcode, each after a space.
    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        const OTHERS: [(Flags, &str); 4] = [
            (Flags::WEAK, " weak"),
            (Flags::VOLATILE, " volatile"),
            (Flags::INALLOCA, " inalloca"),
            (Flags::SWIFTERROR, " swifterror"),
        ];
        if self.is_empty() {
            return;
        }
        for word in self.promises() {
            out.push(b' ');
            out.extend(word);
        }
        if !Self::PROMISES.contains(self) {
            OTHERS.iter().filter(|it| self.contains(it.0)).for_each(|it| out.extend(it.1.bytes()));
        }
    }
}
