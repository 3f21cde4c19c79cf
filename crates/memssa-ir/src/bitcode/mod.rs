//! The reader of bitcode, as LLVM 14 to 22 write it. It fills the same tables as the reader of text.
//!
//! The outline passes over each function's block by its length, so bodies are read in any order and
//! on any thread. Attributes and other rare words are spelled once, into a text that stands in for
//! the module's. The reader of text decodes them from there, so what they mean is written once.

mod attrs;
mod bits;
mod body;
mod codes;
mod composites;
mod constants;
mod control;
mod debug_info;
mod fields;
mod file;
mod globals;
mod inst;
mod labels;
mod metadata;
mod numbers;
mod outline;
mod show;
mod stream;
mod types;

use std::fmt::Display;
use std::sync::OnceLock;

pub(crate) use body::Body;
pub use file::MAX_BITCODE_LEN;
pub(crate) use file::{Encoded, has_magic};

use crate::error::Result;
use crate::numbered::Numbered;
use crate::{Error, Global, MetadataKind, Span, Type};

/// The ids of blocks.
mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const SYMBOLS: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const USE_LISTS: u32 = 18;
    pub const MODULE_PATHS: u32 = 19;
    pub const SUMMARY: u32 = 20;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
    pub const FULL_SUMMARY: u32 = 24;
    pub const SYNC_SCOPES: u32 = 26;
}

/// What a module keeps of its bitcode, to read bodies and metadata later.
pub(crate) struct Bitcode<'a> {
    encoded: &'a Encoded<'a>,
    stream: stream::Stream<'a>,
    types: Vec<Type>,
    attr_lists: Vec<attrs::List>,
    /// The globals and the module's constants, by their numbers in the file.
    values: Vec<constants::Entry>,
    /// The strings of bundle tags and of synchronisation scopes, inside their quotes.
    bundle_tags: Vec<Span>,
    sync_scopes: Vec<Span>,
    /// For each kind of attachment, where `!kind` stands.
    kinds: Numbered<(Option<MetadataKind>, u32)>,
    metadata: metadata::Table<'a>,
    named_tuples: Vec<Box<[u64]>>,
    /// In the order of both the file and the globals.
    definitions: Vec<Definition<'a>>,
    words: globals::Words,
    constants: Option<stream::Extent>,
    taken: OnceLock<labels::Taken>,
    labels: OnceLock<labels::Labels>,
}

/// A function with a body.
struct Definition<'a> {
    global: Global,
    /// The fields of its record.
    fields: Box<[u64]>,
    extent: stream::Extent,
    /// What is found inside its block when first asked for.
    metadata: OnceLock<Option<Box<metadata::Table<'a>>>>,
    annotations: OnceLock<metadata::Annotations>,
}

impl<'a> Bitcode<'a> {
    #[inline(always)]
    fn ty(&self, id: u64) -> Result<Type> {
        fields::pick(&self.types, id, "type").copied()
    }

    fn definition(&self, global: Global) -> Option<&Definition<'a>> {
        let index = self.definitions.binary_search_by_key(&global, |it| it.global).ok()?;
        Some(&self.definitions[index])
    }

    /// The block of this `id` among those before the instructions of a function.
    fn leading(&self, function: stream::Extent, id: u32) -> Option<stream::Extent> {
        let (mut block, mut fields) = (self.stream.enter(function), bits::Numbers::default());
        loop {
            match block.next(&mut fields).ok()? {
                stream::Entry::Block(extent) if extent.id == id => return Some(extent),
                stream::Entry::Block(_) | stream::Entry::Record(body::BLOCK_COUNT) => {}
                _ => return None,
            }
        }
    }

    /// About how long the text of a function would be, or without one that of the module.
    pub fn size(&self, function: Option<Global>) -> usize {
        const TEXT_PER_BYTE: usize = 5;
        let extent = match function {
            Some(global) => self.definition(global).map(|it| it.extent).unwrap_or_default(),
            None => self.encoded.extent,
        };
        (extent.end - extent.start).saturating_mul(TEXT_PER_BYTE)
    }
}

#[cold]
fn damaged(fault: impl Into<String>) -> Error {
    Error::new(Span::default(), fault)
}

/// A number that means nothing here: the file is damaged, or a newer LLVM gave it a meaning.
#[cold]
fn unknown(what: impl Display, number: u64) -> Error {
    damaged(format!("unknown {what} {number}"))
}

#[cold]
fn too_large(what: &str) -> Error {
    damaged(format!("{what} would be too large or too deeply nested once written out"))
}
