//! Spells what only the bitcode knows of a function: its header, its metadata and its blocks' names.

use super::debug_info::{ARGUMENT_LIST, EXPRESSION, expression};
use super::fields::pick;
use super::globals::{field, function::*};
use super::metadata::{Item, Scope, VALUE_BIT};
use super::{Bitcode, codes};
use crate::debug::RecordData;
use crate::text::{write_number, write_string};
use crate::write::{Speller, commas, write_convention};
use crate::{GlobalFlags, Linkage, Metadata, Name};

impl<'a> Bitcode<'a> {
    /// From `define` to the opening brace.
    pub fn write_header(&self, speller: &Speller<'_, 'a>, out: &mut Vec<u8>) {
        let (module, function) = (speller.module, speller.function);
        let global = function.global();
        let (Some(definition), Some(signature)) =
            (self.definition(global), module.signature(global))
        else {
            return;
        };
        let (data, at) = (&module[global], |position| field(&definition.fields, position));
        let word =
            |words: &[&'static str], position| *pick(words, at(position), "word").unwrap_or(&"");
        out.extend(b"define ");
        if data.linkage != Linkage::External {
            out.extend(data.linkage.as_str().as_bytes());
            out.push(b' ');
        }
        if at(DSO_LOCAL) != 0 && at(VISIBILITY) == 0 && !data.linkage.is_local() {
            out.extend(b"dso_local ");
        }
        out.extend(word(&["", "hidden ", "protected "], VISIBILITY).as_bytes());
        out.extend(word(&["", "dllimport ", "dllexport "], DLL).as_bytes());
        write_convention(out, codes::convention(at(CONVENTION)));
        speller.attrs(out, signature.result_attrs.span);
        module.write_type(out, signature.result);
        out.push(b' ');
        module.write_constant(out, global.into());
        out.push(b'(');
        commas(out, function.args(), |out, arg| {
            speller.argument(out, arg.into(), signature.param_attrs[arg.index()].span)
        });
        if signature.variadic {
            out.extend(if signature.params.is_empty() { &b"..."[..] } else { b", ..." });
        }
        out.push(b')');
        if data.flags.intersects(GlobalFlags::UNNAMED_ADDR | GlobalFlags::LOCAL_UNNAMED_ADDR) {
            out.extend(
                word(&["", " unnamed_addr", " local_unnamed_addr"], UNNAMED_ADDR).as_bytes(),
            );
        }
        if at(SPACE) != 0 || module.data_layout().program_space != 0 {
            put!(out, " addrspace({})", at(SPACE));
        }
        speller.group(out, &data.attrs);
        self.write_properties(speller, &definition.fields, out);
        for attachment in &function.attachments[..function.own_attachments as usize] {
            speller.attachment(out, attachment);
        }
        out.extend(b" {\n");
    }

    fn write_properties(&self, speller: &Speller<'_, 'a>, fields: &[u64], out: &mut Vec<u8>) {
        let data = &speller.module[speller.function.global()];
        let index = |position| usize::try_from(field(fields, position)).ok()?.checked_sub(1);
        let string = |out: &mut Vec<u8>, word, text: Option<&[u8]>| {
            if let Some(text @ [_, ..]) = text {
                put!(out, " {word} ");
                write_string(out, text);
            }
        };
        string(
            out,
            "section",
            index(SECTION).and_then(|it| Some(&self.words.sections.get(it)?[..])),
        );
        string(
            out,
            "partition",
            self.name([PARTITION, PARTITION + 1].map(|it| field(fields, it))).ok(),
        );
        if let Some(name) =
            index(COMDAT).and_then(|it| self.name(*self.words.comdats.get(it)?).ok())
        {
            out.extend(b" comdat");
            if name != data.name.bytes() {
                put!(out, "(${})", Name::Text(name.into()));
            }
        }
        if let Some(align) = data.align {
            out.extend(b" align ");
            write_number(out, align);
        }
        string(
            out,
            "gc",
            index(COLLECTOR).and_then(|it| Some(&self.words.collectors.get(it)?[..])),
        );
        for (word, position) in
            [(" prefix ", PREFIX), (" prologue ", PROLOGUE), (" personality ", PERSONALITY)]
        {
            if let Some(value) = index(position).and_then(|it| self.values.get(it)?.known()) {
                out.extend(word.as_bytes());
                speller.typed(out, value);
            }
        }
    }

    /// A debug record, without indentation.
    pub fn write_record(&self, speller: &Speller<'_, 'a>, record: &RecordData, out: &mut Vec<u8>) {
        out.push(b'#');
        out.extend(record.kind.as_str().as_bytes());
        out.push(b'(');
        let operands = &speller.function.metadata_at[record.span.range()];
        let scope = self.scope(speller.function.global());
        commas(out, operands.iter().enumerate(), |out, (index, &at)| {
            // The variable and the location are nodes, which saves looking at them.
            match scope.node(at.into()).filter(|_| index == 1 || index + 1 == operands.len()) {
                Some(node) => speller.node(out, node),
                None => scope.write(speller, at, out),
            }
        });
        out.push(b')');
    }

    /// The entry `at` of a function's metadata operands.
    pub fn write_metadata(&self, speller: &Speller<'_, 'a>, at: u32, out: &mut Vec<u8>) {
        self.scope(speller.function.global()).write(speller, at, out);
    }
}

impl<'a> Scope<'_, 'a> {
    fn write(self, speller: &Speller<'_, 'a>, at: u32, out: &mut Vec<u8>) {
        let function = speller.function;
        let plain = |out: &mut Vec<u8>, metadata| match metadata {
            Some(Metadata::Value(value)) => speller.typed(out, value),
            Some(Metadata::Node(node)) => speller.node(out, node),
            Some(Metadata::Int(number)) => write_number(out, number as u64),
            Some(Metadata::Words(words)) => out.extend(words),
            _ => out.extend(b"<badref>"),
        };
        match (at & VALUE_BIT == 0).then(|| self.item(at.into())).flatten() {
            Some(Item::String(text)) => {
                out.push(b'!');
                write_string(out, text);
            }
            Some(Item::Record(EXPRESSION, place)) => {
                out.extend(b"!DIExpression(");
                let fields = place.fields().unwrap_or_default();
                commas(out, expression(fields.get(1..).unwrap_or_default()).map(Some), plain);
                out.push(b')');
            }
            Some(Item::Record(ARGUMENT_LIST, place)) => {
                out.extend(b"!DIArgList(");
                let ids = place.fields().unwrap_or_default();
                commas(out, ids.iter().map(|&id| self.operand(id, Some(function))), plain);
                out.push(b')');
            }
            _ => plain(out, self.entry(function, at)),
        }
    }
}
