//! Spells an instruction from its data alone, as LLVM prints it. That is for those that come from
//! bitcode, are new or have changed.

use crate::names::Names;
use crate::read::Cursor;
use crate::text::{Short, write_number_after, write_shorts};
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

const NOTHING: Short = Short::new(b"");
pub(super) const SPACE: Short = Short::new(b" ");
const COMMA: Short = Short::new(b", ");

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

    #[inline(always)]
    fn short(&self, value: Value) -> Option<Short> {
        if value.is_local() { self.names.short(value) } else { value.short_text() }
    }

    /// Writes `before`, and the type and name of `value`. Most are short, and go out at once.
    fn typed_after(&self, out: &mut Vec<u8>, before: Short, value: Value) {
        let ty = self.function.type_of(self.module, value);
        match (ty.short_name(), self.short(value)) {
            (Some(ty), Some(value)) => write_shorts(out, [before, ty, SPACE, value]),
            (Some(ty), None) => {
                write_shorts(out, [before, ty, SPACE]);
                self.value(out, value);
            }
            _ => {
                write_shorts(out, [before]);
                self.module.write_type(out, ty);
                self.value_after(out, SPACE, value);
            }
        }
    }

    pub(super) fn value_after(&self, out: &mut Vec<u8>, before: Short, value: Value) {
        match self.short(value) {
            Some(value) => write_shorts(out, [before, value]),
            None => {
                write_shorts(out, [before]);
                self.value(out, value);
            }
        }
    }

    #[inline]
    pub fn typed(&self, out: &mut Vec<u8>, value: Value) {
        self.typed_after(out, NOTHING, value);
    }

    #[inline]
    pub(super) fn all_typed(&self, out: &mut Vec<u8>, values: &[Value]) {
        self.all_typed_after(out, NOTHING, values);
    }

    #[inline]
    fn all_typed_after(&self, out: &mut Vec<u8>, mut before: Short, values: &[Value]) {
        for &value in values {
            self.typed_after(out, std::mem::replace(&mut before, COMMA), value);
        }
    }

    #[inline]
    pub fn node(&self, out: &mut Vec<u8>, node: Node) {
        write_number_after(out, b"!", node.0.into());
    }

    /// ` !kind !node`, for a module from bitcode.
    #[inline]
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
        self.operands(out, data, operands);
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
            write_number_after(out, b", align ", data.align());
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
        let leading_type = |out: &mut Vec<u8>, ty| {
            out.push(b' ');
            module.write_type(out, ty);
        };
        match data.opcode {
            Opcode::Ret if operands.is_empty() => leading_type(out, Type::VOID),
            Opcode::Alloca if operands[0].as_small_int() == Some((Type::I32, 1)) => {
                leading_type(out, data.source_type())
            }
            opcode @ (Opcode::Load | Opcode::GetElementPtr | Opcode::Alloca) => {
                leading_type(
                    out,
                    if opcode == Opcode::Load { data.ty } else { data.source_type() },
                );
                self.all_typed_after(out, COMMA, operands);
            }
            Opcode::Phi => {
                leading_type(out, data.ty);
                let mut before = const { Short::new(b" [ ") };
                for pair in operands.chunks_exact(2) {
                    self.value_after(out, before, pair[0]);
                    self.value_after(out, COMMA, pair[1]);
                    out.extend(b" ]");
                    before = const { Short::new(b", [ ") };
                }
            }
            opcode if opcode.is_cast() || opcode == Opcode::VaArg => {
                self.all_typed_after(out, SPACE, operands);
                if opcode.is_cast() {
                    out.extend(b" to")
                } else {
                    out.push(b',')
                }
                leading_type(out, data.ty);
            }
            Opcode::Ret | Opcode::Br | Opcode::Resume | Opcode::Unreachable => {
                self.all_typed_after(out, SPACE, operands)
            }
            opcode if opcode.is_terminator() || opcode.is_pad() => {
                out.push(b' ');
                self.control(out, data, operands)
            }
            opcode => {
                let with_types = match opcode {
                    Opcode::ICmp | Opcode::FCmp | Opcode::ExtractValue => 1,
                    Opcode::InsertValue => 2,
                    _ if opcode.is_binary() => 1,
                    _ => operands.len(),
                };
                self.all_typed_after(out, SPACE, &operands[..with_types]);
                operands[with_types..]
                    .iter()
                    .for_each(|&value| self.value_after(out, COMMA, value));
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
        const INBOUNDS: Flags = Flags::INBOUNDS.union(Flags::NUSW);
        const INBOUNDS_NUW: Flags = INBOUNDS.union(Flags::NUW);
        match self {
            _ if self.is_empty() => return,
            INBOUNDS_NUW => return out.extend(b" inbounds nuw"),
            INBOUNDS => return out.extend(b" inbounds"),
            Self::NSW => return out.extend(b" nsw"),
            _ => {}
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
