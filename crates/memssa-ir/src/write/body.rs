//! The text of an edited body: fresh numbers spliced into the old text wherever that still holds.

use smallvec::SmallVec;

use crate::edit::Edits;
use crate::inst::Spelling;
use crate::module::part;
use crate::read::{Cursor, Parser, is_word_byte};
use crate::value::NONE;
use crate::{Block, Function, Inst, Module, Name, ParamAttrs, Span, Type, Value, ValueKind};

pub(super) struct Writer<'w, 'a> {
    pub module: &'w Module<'a>,
    pub function: &'w Function,
    args: Vec<Option<Name<'a>>>,
    blocks: Vec<Option<Name<'a>>>,
    insts: Vec<Option<Name<'a>>>,
}

/// What takes the place of some of an instruction's text.
enum Splice<'f> {
    Attrs(&'f ParamAttrs),
    Value(Value),
}

pub(super) fn write(module: &Module<'_>, function: &Function, edits: &Edits) -> Vec<u8> {
    let writer = Writer::new(module, function);
    let mut text = Vec::with_capacity(module[function.global()].span.range().len());
    let out = &mut text;
    out.push(b'{');
    for block in function.blocks() {
        match &writer.blocks[block.index()] {
            Some(Name::Number(_))
                if block == function.entry() && function.label_span(block).is_empty() => {}
            name => {
                out.push(b'\n');
                name.iter().for_each(|name| write_name(out, name));
                out.push(b':');
            }
        }
        out.push(b'\n');
        for inst in function.insts(block) {
            for record in edits.records_before(inst) {
                out.extend(b"    ");
                writer.copy(out, function.records[record as usize].span, SmallVec::new());
                out.push(b'\n');
            }
            out.extend(b"  ");
            writer.instruction(out, inst);
            out.push(b'\n');
        }
    }
    out.push(b'}');
    text
}

fn write_name(out: &mut Vec<u8>, name: &Name<'_>) {
    match name {
        Name::Number(number) => out.extend(itoa::Buffer::new().format(*number).as_bytes()),
        Name::Text(text) if name.is_plain() => out.extend(&**text),
        Name::Text(_) => put!(out, "{name}"),
    }
}

impl<'w, 'a> Writer<'w, 'a> {
    /// Names every local. Arguments keep their numbers, since the header is not rewritten. So do
    /// blocks that a `blockaddress` names: numbers before one are skipped if there are too few
    /// values, and give way to names if there are too many.
    fn new(module: &'w Module<'a>, function: &'w Function) -> Self {
        let number = |name: &Option<Name<'_>>| {
            if let Some(Name::Number(number)) = name { Some(*number) } else { None }
        };
        let args: Vec<_> = function.args().map(|arg| function.name(module, arg.into())).collect();
        let mut next =
            args.iter().filter_map(number).max().map_or(0, |last| last.saturating_add(1));
        let pinned = |block: Block| {
            function
                .is_address_taken(module, block)
                .then(|| number(&function.name(module, block.into())))?
        };
        let mut pins = function
            .blocks()
            .filter_map(|block| Some((Value::from(block), pinned(block)?)))
            .peekable();
        let (mut prefix, mut named) = (None, 0);
        let mut name = |value: Value| match function.name(module, value) {
            Some(name @ Name::Text(_)) => Some(name),
            _ => {
                if let Some((_, pin)) = pins.next_if(|&(block, _)| block == value) {
                    next = pin;
                } else if next >= pins.peek().map_or(NONE, |&(_, pin)| pin) {
                    named += 1;
                    let prefix = prefix.get_or_insert_with(|| {
                        unused_prefix(module.slice(module[function.global()].span))
                    });
                    return Some(Name::Text(format!("{prefix}{named}").into_bytes().into()));
                }
                let number = next;
                next = next.saturating_add(1);
                Some(Name::Number(number))
            }
        };
        let (mut blocks, mut insts) =
            (vec![None; function.block_count()], vec![None; function.inst_count()]);
        for block in function.blocks() {
            blocks[block.index()] = name(block.into());
            for inst in function.insts(block).filter(|&inst| function[inst].ty != Type::VOID) {
                insts[inst.index()] = name(inst.into());
            }
        }
        Self { module, function, args, blocks, insts }
    }

    pub fn value(&self, out: &mut Vec<u8>, value: Value) {
        let name = match value.kind() {
            ValueKind::Inst(inst) => &self.insts[inst.index()],
            ValueKind::Arg(arg) => &self.args[arg.index()],
            ValueKind::Block(block) => &self.blocks[block.index()],
            _ => return self.module.write_constant(out, value),
        };
        match name {
            Some(name) => {
                out.push(b'%');
                write_name(out, name);
            }
            None => out.extend(b"poison"),
        }
    }

    fn instruction(&self, out: &mut Vec<u8>, inst: Inst) {
        let (function, data) = (self.function, &self.function[inst]);
        if data.ty != Type::VOID {
            self.value(out, inst.into());
            out.extend(b" = ");
        }
        if data.spelling != Spelling::AsRead && data.opcode.is_written_from_data() {
            self.spell(out, inst);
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
            let mut opcode = Cursor::new(self.module.text, data.span.start as usize);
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
            let mut parser = Parser::new(self.module, attachment.at);
            if parser.attachment().is_ok() {
                out.extend(b", ");
                out.extend(self.module.slice(parser.since(attachment.at as usize)));
            }
        }
    }

    /// Copies `span` with `splices`, and with the locals that metadata in it names now.
    fn copy(&self, out: &mut Vec<u8>, span: Span, mut splices: SmallVec<[(u32, Splice<'_>); 8]>) {
        let mentions = &self.function.debug_uses;
        let mentions =
            mentions[mentions.partition_point(|mention| mention.at < span.start)..].iter();
        splices.extend(
            mentions
                .take_while(|mention| mention.at < span.end)
                .map(|mention| (mention.at, Splice::Value(mention.value))),
        );
        splices.sort_by_key(|&(at, _)| at);
        let mut copied = span.start;
        for (at, splice) in splices {
            out.extend(self.module.slice(Span { start: copied, end: at }));
            // In `ptr%p`, only the `%` parts the type from the value.
            if out.last().is_some_and(|&last| is_word_byte(last)) {
                out.push(b' ');
            }
            copied = match splice {
                Splice::Attrs(attrs) => self.attrs(out, attrs),
                Splice::Value(value) => {
                    self.value(out, value);
                    let mut old = Cursor::new(self.module.text, at as usize);
                    old.skip_value().map_or(at, |()| old.end as u32)
                }
            };
        }
        out.extend(self.module.slice(Span { start: copied, end: span.end }));
    }

    /// Writes those attributes that still hold, and tells where the token after them starts.
    fn attrs(&self, out: &mut Vec<u8>, attrs: &ParamAttrs) -> u32 {
        let mut cursor = Cursor::new(self.module.text, attrs.span.start as usize);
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
                out.extend(self.module.slice(cursor.since(start)));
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
