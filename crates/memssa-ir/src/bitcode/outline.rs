//! The pass over a module's block. It reads what is outside functions, and only finds where their
//! bodies and the metadata nodes lie.

use std::sync::OnceLock;

use super::bits::Numbers;
use super::fields::chars;
use super::file::Producer;
use super::globals::{self, Record};
use super::stream::{Entry, Extent, Stream};
use super::{Bitcode, Encoded, block, constants, damaged, metadata, too_large, unknown};
use crate::error::Result;
use crate::keywords::Word;
use crate::text::{escape, write_string};
use crate::{DataLayout, Escaped, MetadataKind, Module, Span};

/// A module that is being read.
pub(super) struct Outline<'a> {
    pub module: Module<'a>,
    pub bitcode: Bitcode<'a>,
    /// What stands in for the module's text.
    pub text: Vec<u8>,
    /// About how long the text of each type is.
    pub type_lens: Vec<usize>,
    pub budget: Budget,
}

/// How much more the outline may make of parts that many records share.
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, size: usize) -> Result<()> {
        self.0 = self.0.checked_sub(size).ok_or_else(|| too_large("the module"))?;
        Ok(())
    }
}

/// What the module's block holds. Each part needs others, so all are found before any is read.
#[derive(Default)]
struct Contents {
    globals: Vec<Record>,
    bodies: Vec<Extent>,
    blocks: [Option<Extent>; block::SYNC_SCOPES as usize + 1],
}

pub(super) fn read<'a>(encoded: &'a Encoded<'a>) -> Result<Module<'a>> {
    let stream = Stream::new(encoded.bytes);
    let bitcode = Bitcode {
        encoded,
        metadata: metadata::Table::empty(&stream),
        stream,
        types: Vec::new(),
        attr_lists: Vec::new(),
        values: Vec::new(),
        bundle_tags: Vec::new(),
        sync_scopes: Vec::new(),
        kinds: Default::default(),
        named_tuples: Vec::new(),
        definitions: Vec::new(),
        words: Default::default(),
        constants: None,
        taken: OnceLock::new(),
        labels: OnceLock::new(),
    };
    let (module, budget) = (Module::empty(&[]), Budget(encoded.limit()));
    let mut outline = Outline { module, bitcode, text: Vec::new(), type_lens: Vec::new(), budget };
    let Contents { globals, bodies, blocks } = outline.contents()?;
    let find = |id: u32| blocks[id as usize];
    outline.bitcode.bundle_tags = outline.strings(find(block::BUNDLE_TAGS))?;
    outline.bitcode.sync_scopes = outline.strings(find(block::SYNC_SCOPES))?;
    find(block::METADATA_KINDS).map(|kinds| outline.read_kinds(kinds)).transpose()?;
    outline.publish_text();
    find(block::TYPES).map(|types| outline.read_types(types)).transpose()?;
    outline.read_attrs(find(block::ATTRIBUTE_GROUPS), find(block::ATTRIBUTE_LISTS))?;
    let operands = outline.read_globals(globals, bodies)?;
    if let Some(extent) = find(block::CONSTANTS) {
        let mut values = std::mem::take(&mut outline.bitcode.values);
        constants::read(&outline.module, &outline.bitcode, extent, &mut values)?;
        (outline.bitcode.values, outline.bitcode.constants) = (values, Some(extent));
    }
    outline.initialise_globals(&operands)?;
    find(block::METADATA).map(|metadata| outline.read_metadata(metadata)).transpose()?;
    Ok(Module { bitcode: Some(Box::new(outline.bitcode)), ..outline.module })
}

impl<'a> Outline<'a> {
    /// Lets the module see all that has been spelled so far.
    pub fn publish_text(&mut self) {
        self.module.text = self.bitcode.encoded.keep(self.text.clone());
    }

    fn contents(&mut self) -> Result<Contents> {
        let mut found = Contents::default();
        let mut block = self.bitcode.stream.enter(self.bitcode.encoded.extent);
        let (mut fields, mut version, mut layout) = (Numbers::default(), 0, Vec::new());
        loop {
            match block.next(&mut fields)? {
                Entry::Record(1) => version = fields.first().copied().unwrap_or(0),
                Entry::Record(_) if version != 2 => return Err(unknown("format version", version)),
                Entry::Record(3) => layout = chars(&fields),
                Entry::Record(code) => self.record(code, &fields, &mut found)?,
                Entry::Block(extent) => self.block(extent, &mut found)?,
                Entry::End => break,
            }
        }
        let (triple, producer) = (self.module.triple.to_text(), &self.bitcode.encoded.producer);
        self.module.types.data_layout = match &*String::from_utf8_lossy(&layout) {
            "" => DataLayout::of_triple(&triple).unwrap_or_default(),
            layout => DataLayout::parse(&upgraded(layout, &triple, producer))
                .map_err(|part| damaged(format!("unknown part {part:?} in the data layout")))?,
        };
        Ok(found)
    }

    fn record(&mut self, code: u64, fields: &[u64], found: &mut Contents) -> Result<()> {
        let (encoded, words) = (self.bitcode.encoded, &mut self.bitcode.words);
        match code {
            2 => self.module.triple = encoded.escaped(&chars(fields)),
            4 => {
                let text = chars(fields);
                let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&it| it == b'\n');
                self.module.assembly.extend(lines.map(|line| encoded.escaped(line)));
            }
            5 => words.sections.push(chars(fields)),
            11 => words.collectors.push(chars(fields)),
            12 => words.comdats.push(super::fields::Fields(fields).array()?),
            // The offset of the symbol table, the name of the source, and a hash of the module.
            13 | 16 | 17 => {}
            _ => found.globals.push(globals::Record::new(code, fields)?),
        }
        Ok(())
    }

    fn block(&mut self, extent: Extent, found: &mut Contents) -> Result<()> {
        use block::*;
        match extent.id {
            INFO => self.bitcode.stream.share_abbreviations(extent)?,
            FUNCTION => found.bodies.push(extent),
            SYMBOLS | USE_LISTS | MODULE_PATHS | SUMMARY | FULL_SUMMARY => {}
            ATTRIBUTE_LISTS | ATTRIBUTE_GROUPS | CONSTANTS | METADATA | TYPES | BUNDLE_TAGS
            | METADATA_KINDS | SYNC_SCOPES => {
                if found.blocks[extent.id as usize].replace(extent).is_some() {
                    return Err(damaged(format!("block {} is there twice", extent.id)));
                }
            }
            id => return Err(unknown("block", id.into())),
        }
        Ok(())
    }

    /// Spells the strings of a block that holds one in each record.
    fn strings(&mut self, extent: Option<Extent>) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        let Some(extent) = extent else { return Ok(spans) };
        self.bitcode.stream.for_each_record(extent, |_, fields| {
            let start = self.text.len();
            write_string(&mut self.text, &chars(fields));
            spans.push(Span::new(start + 1, self.text.len() - 1));
            self.budget.spend(self.text.len() - start)
        })?;
        Ok(spans)
    }

    fn read_kinds(&mut self, extent: Extent) -> Result<()> {
        self.bitcode.stream.for_each_record(extent, |_, fields| {
            let Some((&id, name)) = fields.split_first() else { return Ok(()) };
            let (name, start) = (chars(name), self.text.len());
            let kind = MetadataKind::WORDS.get(Word::new(&name));
            self.bitcode.kinds.insert(id as u32, (kind, start as u32));
            self.text.push(b'!');
            for (index, &byte) in name.iter().enumerate() {
                match crate::read::is_word_byte(byte) && (index > 0 || !byte.is_ascii_digit()) {
                    true => self.text.push(byte),
                    false => put!(&mut self.text, "\\{byte:02X}"),
                }
            }
            self.text.push(b' ');
            self.budget.spend(self.text.len() - start)
        })
    }
}

/// A data layout with what the producer's own LLVM adds to an outdated one when it reads bitcode.
fn upgraded(layout: &str, triple: &str, producer: &Producer) -> String {
    let arch = triple.split('-').next().unwrap_or_default();
    let is_x86 = matches!(arch, "x86_64" | "x86_64h" | "amd64" | "i386" | "i486" | "i586" | "i686");
    let mut parts = layout.split('-');
    let aligns_i128 = if is_x86 {
        // LLVM leaves a layout alone unless its parts are in the usual order.
        producer.is_at_least(18)
            && parts.next() == Some("e")
            && parts.is_sorted_by_key(|part| !part.starts_with(['m', 'p', 'i']))
    } else {
        let others = ["sparc", "mips64", "powerpc64", "ppc64", "wasm"];
        producer.is_at_least(20)
            && others.iter().any(|other| arch.starts_with(other))
            && parts.any(|part| part == "i64:64")
    };
    // A later part overrides an earlier one.
    if aligns_i128 { format!("i128:128-{layout}") } else { layout.into() }
}

impl Encoded<'_> {
    /// `bytes` as they would stand between quotes.
    pub(super) fn escaped(&self, bytes: &[u8]) -> Escaped<'_> {
        let mut text = Vec::with_capacity(bytes.len());
        escape(&mut text, bytes);
        Escaped(self.keep(text))
    }
}
