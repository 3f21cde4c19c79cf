//! The text of an edited body: fresh numbers spliced into the old text wherever that still holds.

use smallvec::SmallVec;

use super::inst::Speller;
use crate::debug::{DebugUse, RecordData};
use crate::edits::{Edits, NewRecord};
use crate::inst::Spelling;
use crate::module::part;
use crate::names::Names;
use crate::read::{Cursor, Parser, is_word_byte};
use crate::value::NONE;
use crate::{
    Block, DebugKind, Function, Inst, Module, Name, ParamAttrs, Span, Type, Value, ValueKind,
};

struct Writer<'w, 'a>(Speller<'w, 'a>);

/// What takes the place of some of an instruction's text.
enum Splice<'f> {
    Attrs(&'f ParamAttrs),
    Value(Value),
}

pub(super) fn write(module: &Module<'_>, function: &Function, edits: &Edits) -> Vec<u8> {
    let names = name_locals(module, function);
    let writer = Writer(Speller { module, function, names: &names });
    let mut text = Vec::with_capacity(module[function.global()].span.range().len());
    let out = &mut text;
    out.extend(b"{\n");
    for block in function.blocks() {
        let is_implicit = names.is_number(block.into()) && function.label_span(block).is_empty();
        if block != function.entry() || !is_implicit {
            names.write_label(out, block);
        }
        for inst in function.insts(block) {
            for record in edits.records_before(inst).map(|it| it as usize) {
                match function.records.get(record) {
                    Some(record) => writer.record(out, record),
                    None => {
                        writer.new_record(out, &edits.new_records[record - function.records.len()])
                    }
                }
            }
            out.extend(b"  ");
            writer.instruction(out, inst);
            out.push(b'\n');
        }
    }
    out.push(b'}');
    text
}

/// Names every local. Arguments keep their numbers, since the header is not rewritten. So do
/// blocks that a `blockaddress` names: numbers before one are skipped if there are too few
/// values, and give way to names if there are too many.
fn name_locals(module: &Module<'_>, function: &Function) -> Names {
    let number = |name: &Option<Name<'_>>| {
        if let Some(Name::Number(number)) = name { Some(*number) } else { None }
    };
    let args: Vec<_> = function.args().map(|arg| function.name(module, arg.into())).collect();
    let mut next = args.iter().filter_map(number).max().map_or(0, |last| last.saturating_add(1));
    let pinned = |block: Block| {
        function
            .is_address_taken(module, block)
            .then(|| number(&function.name(module, block.into())))?
    };
    let mut pins =
        function.blocks().filter_map(|block| Some((Value::from(block), pinned(block)?))).peekable();
    let (mut prefix, mut named) = (None, 0);
    let mut name = |value: Value| match function.name(module, value) {
        Some(name @ Name::Text(_)) => name,
        _ => {
            if let Some((_, pin)) = pins.next_if(|&(block, _)| block == value) {
                next = pin;
            } else if next >= pins.peek().map_or(NONE, |&(_, pin)| pin) {
                named += 1;
                let prefix = prefix.get_or_insert_with(|| {
                    unused_prefix(module.slice(module[function.global()].span))
                });
                return Name::Text(format!("{prefix}{named}").into_bytes().into());
            }
            let number = next;
            next = next.saturating_add(1);
            Name::Number(number)
        }
    };
    let mut names = Names::default();
    names.reset(function);
    for (arg, name) in function.args().zip(&args) {
        name.iter().for_each(|name| names.set(arg.into(), name));
    }
    for block in function.blocks() {
        let results = function.insts(block).filter(|&inst| function[inst].ty != Type::VOID);
        for local in [block.into()].into_iter().chain(results.map(Value::from)) {
            names.set(local, &name(local));
        }
    }
    names
}

impl Writer<'_, '_> {
    fn is_erased(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.0.function[inst].is_erased())
    }

    /// The mentions of locals in `span`.
    fn mentions(&self, span: Span) -> impl Iterator<Item = &DebugUse> {
        let all = &self.0.function.debug_uses;
        all[all.partition_point(|it| it.at < span.start)..]
            .iter()
            .take_while(move |it| it.at < span.end)
    }

    /// A declaration goes with its slot.
    fn record(&self, out: &mut Vec<u8>, record: &RecordData) {
        if record.kind != DebugKind::Declare
            || !self.mentions(record.span).any(|it| self.is_erased(it.value))
        {
            out.extend(b"    ");
            self.copy(out, record.span, SmallVec::new());
            out.push(b'\n');
        }
    }

    fn new_record(&self, out: &mut Vec<u8>, NewRecord { fragment, mention, offset }: &NewRecord) {
        let (value, module) = (self.0.function.debug_uses[*mention as usize].value, self.0.module);
        if offset.is_some() && self.is_erased(value) {
            return;
        }
        let text = |span| String::from_utf8_lossy(module.slice(span));
        let (start, size) = (fragment.bytes.start, fragment.bytes.end - fragment.bytes.start);
        let operations = [
            offset.filter(|&it| it > 0).map(|it| format!("DW_OP_plus_uconst, {it}")),
            (!fragment.operations.is_empty()).then(|| text(fragment.operations).into()),
            (size < fragment.size)
                .then(|| format!("DW_OP_LLVM_fragment, {}, {}", 8 * start, 8 * size)),
        ];
        let operations = Vec::from_iter(operations.into_iter().flatten()).join(", ");
        put!(out, "    #dbg_{}(", if offset.is_some() { "declare" } else { "value" });
        self.0.typed(out, value);
        put!(
            out,
            ", {}, !DIExpression({operations}), {})\n",
            text(fragment.variable),
            text(fragment.location)
        );
    }

    fn instruction(&self, out: &mut Vec<u8>, inst: Inst) {
        let (function, data) = (self.0.function, &self.0.function[inst]);
        self.0.result(out, inst);
        if data.spelling != Spelling::AsRead && data.opcode.is_written_from_data() {
            self.0.spell(out, inst);
        } else {
            let mut splices = SmallVec::new();
            if let Some(call) = function.call(inst) {
                let attrs = std::iter::once(call.result_attrs()).chain(call.arg_attrs());
                splices.extend(
                    attrs
                        .filter(|attrs| attrs.is_changed)
                        .map(|attrs| (attrs.span.start, Splice::Attrs(attrs))),
                );
            }
            for (&value, &at) in
                function.operands(inst).iter().zip(part(&function.operand_at, &data.operands))
            {
                if value.is_local()
                    || data.spelling != Spelling::AsRead && value.kind() != ValueKind::Metadata
                {
                    splices.push((at, Splice::Value(value)));
                }
            }
            let mut opcode = Cursor::new(self.0.module.text, data.span.start as usize);
            if opcode.next == b'%' && opcode.name().is_ok() {
                opcode.eat(b'=');
            }
            let end =
                if data.spelling == Spelling::AsRead { data.span.end } else { data.operands_end };
            self.copy(out, Span { start: opcode.at as u32, end }, splices);
        }
        for attachment in
            function.attachments(inst).iter().filter(|_| data.spelling != Spelling::AsRead)
        {
            let mut parser = Parser::new(self.0.module, attachment.at);
            if parser.attachment().is_ok() {
                out.extend(b", ");
                out.extend(self.0.module.slice(parser.since(attachment.at as usize)));
            }
        }
    }

    /// Copies `span` with `splices`, and with the locals that metadata in it names now.
    fn copy(&self, out: &mut Vec<u8>, span: Span, mut splices: SmallVec<[(u32, Splice<'_>); 8]>) {
        splices.extend(self.mentions(span).map(|it| (it.at, Splice::Value(it.value))));
        splices.sort_by_key(|&(at, _)| at);
        let mut copied = span.start;
        for (at, splice) in splices {
            out.extend(self.0.module.slice(Span { start: copied, end: at }));
            // In `ptr%p`, only the `%` parts the type from the value.
            if out.last().is_some_and(|&last| is_word_byte(last)) {
                out.push(b' ');
            }
            copied = match splice {
                Splice::Attrs(attrs) => self.attrs(out, attrs),
                Splice::Value(value) => {
                    self.0.value(out, value);
                    let mut old = Cursor::new(self.0.module.text, at as usize);
                    old.skip_value().map_or(at, |()| old.end as u32)
                }
            };
        }
        out.extend(self.0.module.slice(Span { start: copied, end: span.end }));
    }

    /// Writes those attributes that still hold, and tells where the token after them starts.
    fn attrs(&self, out: &mut Vec<u8>, attrs: &ParamAttrs) -> u32 {
        let mut cursor = Cursor::new(self.0.module.text, attrs.span.start as usize);
        while cursor.at < attrs.span.end as usize {
            let (start, word) = (cursor.at, cursor.word());
            let step = cursor.skip_token().and_then(|()| match cursor.next {
                b'0'..=b'9' if word == b"align" => cursor.skip_token(),
                _ if cursor.next == b'(' => cursor.skip_group(b'('),
                _ => Ok(()),
            });
            let is_dropped =
                |&(name, flag): &(&[u8], _)| name == word && !attrs.flags.contains(flag);
            if step.is_err() {
                break;
            } else if word != b"align"
                && (word != b"dereferenceable" || attrs.dereferenceable > 0)
                && !ParamAttrs::PROMISES.iter().any(is_dropped)
            {
                out.extend(self.0.module.slice(cursor.since(start)));
                out.push(b' ');
            }
        }
        if attrs.align() > 1 {
            put!(out, "align {} ", attrs.align());
        }
        cursor.at as u32
    }
}

/// A beginning for names that occurs nowhere in `text`.
fn unused_prefix(text: &[u8]) -> String {
    let mut prefix = String::from("v.");
    while memchr::memmem::find(text, prefix.as_bytes()).is_some() {
        prefix = prefix.repeat(2);
    }
    prefix
}
