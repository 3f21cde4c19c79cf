//! Metadata. Only the places of its records are noted, and those of a function when first asked for.
//!
//! The file numbers the module's metadata, and that of each function on from there. A [`Node`] must
//! be one thing in the whole module, so each function gets two handles for each byte of its block:
//! one half for its metadata, and the other for the locations of its instructions.

use super::bits::{Bits, Numbers};
use super::fields::{Fields, chars};
use super::outline::Outline;
use super::stream::{Block, Entry, Extent, Stream};
use super::{Bitcode, Definition, block, body, damaged, debug_info, unknown};
use crate::error::Result;
use crate::{Attachment, Escaped, Function, Global, Metadata, Module, Node, NodeData, Value};

/// Marks a function's metadata operand that holds the number of a value, and not of metadata.
pub(super) const VALUE_BIT: u32 = 1 << 31;

const VALUE: u64 = 2;
const TUPLE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_TUPLE: u64 = 5;
const NAMED_TUPLE: u64 = 10;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENTS: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;

/// A block of metadata. Its strings are numbered first, then its records.
pub(super) struct Table<'a> {
    block: Block<'a>,
    chars: &'a [u8],
    string_ends: Vec<u32>,
    /// The bit at which each record starts.
    records: Vec<u64>,
}

impl<'a> Table<'a> {
    pub fn empty(stream: &Stream<'a>) -> Self {
        let block = stream.enter(Extent::default());
        Self { block, chars: &[], string_ends: Vec::new(), records: Vec::new() }
    }

    /// Calls `other` with each record that takes no number.
    fn read(
        stream: &Stream<'a>,
        extent: Extent,
        mut other: impl FnMut(u64, &[u64]) -> Result<()>,
    ) -> Result<Self> {
        let (mut table, mut fields) =
            (Self { block: stream.enter(extent), ..Self::empty(stream) }, Numbers::default());
        loop {
            match table.block.next_with_position(&mut fields)? {
                (Entry::Record(STRINGS), _) if table.len() == 0 => {
                    table.read_strings(Fields(&fields))?
                }
                (Entry::Record(INDEX_OFFSET), _) => table.read_index(&mut fields)?,
                (Entry::Record(code), at) if is_numbered(code) => table.records.push(at),
                (Entry::Record(code), _) => other(code, &fields)?,
                (Entry::Block(_), _) => {}
                (Entry::End, _) => return Ok(table),
            }
        }
    }

    fn len(&self) -> usize {
        self.string_ends.len() + self.records.len()
    }

    fn read_strings(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let malformed = || damaged("the strings of metadata are malformed");
        let [count, offset] = fields.array()?;
        let parts =
            usize::try_from(offset).ok().and_then(|it| self.block.blob.split_at_checked(it));
        let (lengths, chars) = parts.filter(|_| count <= offset * 8 / 6).ok_or_else(malformed)?;
        let (mut lengths, mut end) = (Bits { bytes: lengths, at: 0 }, 0u64);
        for _ in 0..count {
            end = end.saturating_add(lengths.vbr(6));
            self.string_ends.push(end as u32);
        }
        self.chars = chars;
        if end <= chars.len() as u64 { Ok(()) } else { Err(malformed()) }
    }

    /// Passes the records of a large block, whose places an index after them gives.
    fn read_index(&mut self, fields: &mut Numbers) -> Result<()> {
        let [low, high] = Fields(fields).array()?;
        let mut at = self.block.bits.at;
        self.block.skip(low | high << 32);
        if !matches!(self.block.next(fields)?, Entry::Record(INDEX)) {
            return Err(damaged("the index of metadata is missing"));
        }
        self.records.extend(fields.iter().map(|&distance| {
            at = at.saturating_add(distance);
            at
        }));
        Ok(())
    }

    fn item(&self, index: usize) -> Option<Item<'_, 'a>> {
        let Some(record) = index.checked_sub(self.string_ends.len()) else {
            let start = index.checked_sub(1).map_or(0, |before| self.string_ends[before]);
            return Some(Item::String(
                &self.chars[start as usize..self.string_ends[index] as usize],
            ));
        };
        let at = *self.records.get(record)?;
        Some(Item::Record(self.block.code_at(at).ok()?, Place(&self.block, at)))
    }
}

fn is_numbered(code: u64) -> bool {
    matches!(code, VALUE | TUPLE | DISTINCT_TUPLE) || debug_info::kind(code).is_some()
}

pub(super) enum Item<'t, 'a> {
    String(&'a [u8]),
    /// A record with this code.
    Record(u64, Place<'t, 'a>),
}

pub(super) struct Place<'t, 'a>(&'t Block<'a>, u64);

impl Place<'_, '_> {
    pub fn fields(&self) -> Option<Numbers> {
        let mut fields = Numbers::default();
        self.0.record_at(self.1, &mut fields).ok().map(|_| fields)
    }
}

/// What lies among the instructions of a function, but is asked of the module.
#[derive(Default)]
pub(super) struct Annotations {
    /// Line, column, scope and inlined call.
    locations: Vec<[u32; 4]>,
    attachments: Vec<Attachment>,
}

/// The metadata that can be named in one function, or outside all.
#[derive(Clone, Copy)]
pub(super) struct Scope<'m, 'a> {
    pub bitcode: &'m Bitcode<'a>,
    pub definition: Option<&'m Definition<'a>>,
}

impl<'m, 'a> Scope<'m, 'a> {
    /// The function's first handle, and how many each half has.
    #[inline]
    fn handles(self) -> Option<(usize, usize)> {
        let Extent { start, end, .. } = self.definition?.extent;
        Some((
            self.bitcode.metadata.len() + 2 * (start - self.bitcode.encoded.extent.start),
            end - start,
        ))
    }

    /// The handle for the number `id`, whatever that stands for.
    #[inline]
    pub fn node(self, id: u64) -> Option<Node> {
        let Some(own) = id.checked_sub(self.bitcode.metadata.len() as u64) else {
            return Some(Node(id as u32));
        };
        let (first, count) = self.handles()?;
        (own < count as u64).then(|| Node(first as u32 + own as u32))
    }

    #[inline]
    pub fn location(self, index: u32) -> Option<Node> {
        let (first, count) = self.handles()?;
        ((index as usize) < count).then(|| Node((first + count) as u32 + index))
    }

    pub fn item(self, id: u64) -> Option<Item<'m, 'a>> {
        let (bitcode, index) = (self.bitcode, usize::try_from(id).ok()?);
        let Some(own) = index.checked_sub(bitcode.metadata.len()) else {
            return bitcode.metadata.item(index);
        };
        let definition = self.definition?;
        let read = || {
            let extent = bitcode.leading(definition.extent, block::METADATA)?;
            Table::read(&bitcode.stream, extent, |code, _| Err(unknown("record", code)))
                .ok()
                .map(Box::new)
        };
        definition.metadata.get_or_init(read).as_ref()?.item(own)
    }

    /// The metadata with the number `id`. A local value must be one of `function`.
    pub fn operand(self, id: u64, function: Option<&Function>) -> Option<Metadata<'a>> {
        Some(match self.item(id)? {
            Item::String(bytes) if memchr::memchr(b'\\', bytes).is_none() => {
                Metadata::String(Escaped(bytes))
            }
            Item::String(bytes) => Metadata::String(self.bitcode.encoded.escaped(bytes)),
            Item::Record(VALUE, place) => {
                Metadata::Value(self.value(*place.fields()?.get(1)?, function)?)
            }
            Item::Record(..) => Metadata::Node(self.node(id)?),
        })
    }

    /// The same for an entry among the metadata operands of `function`.
    pub fn entry(self, function: &Function, at: u32) -> Option<Metadata<'a>> {
        match at & VALUE_BIT {
            0 => self.operand(at.into(), Some(function)),
            _ => self.value((at - VALUE_BIT).into(), Some(function)).map(Metadata::Value),
        }
    }

    /// The same for a field in which numbers count from 1, and 0 is `null`.
    pub fn optional(self, field: u64) -> Option<Metadata<'a>> {
        field.checked_sub(1).map_or(Some(Metadata::Null), |id| self.operand(id, None))
    }

    pub fn value(self, id: u64, function: Option<&Function>) -> Option<Value> {
        let (values, id) = (&self.bitcode.values, usize::try_from(id).ok()?);
        match id.checked_sub(values.len()) {
            Some(own) => {
                Some(function?.debug_uses.get(own)?.value).filter(|&it| it != Value::PENDING)
            }
            None => values[id].known(),
        }
    }

    fn data(self, module: &Module<'a>, id: u64) -> Option<NodeData<'a>> {
        let Item::Record(code, place) = self.item(id)? else { return None };
        let fields = place.fields()?;
        if let TUPLE | DISTINCT_TUPLE = code {
            let operands =
                fields.iter().map(|&field| self.optional(field)).collect::<Option<_>>()?;
            return Some(NodeData {
                distinct: code == DISTINCT_TUPLE,
                operands,
                ..NodeData::default()
            });
        }
        debug_info::decode(self, module, code, &fields)
    }

    /// Calls `found` with each attachment in a function's block of them, and with the index of its
    /// instruction unless it is the function's own.
    pub fn for_each_attachment(
        self,
        extent: Extent,
        mut found: impl FnMut(Option<u32>, Attachment),
    ) -> Result<()> {
        self.bitcode.stream.for_each_record(extent, |_, fields| {
            let (inst, pairs) = fields.split_at(fields.len() % 2);
            let inst = inst.first().map(|&inst| inst.try_into().unwrap_or(u32::MAX));
            pairs
                .chunks_exact(2)
                .try_for_each(|pair| self.attachment(pair).map(|it| found(inst, it)))
        })
    }

    fn attachment(self, pair: &[u64]) -> Result<Attachment> {
        let known = u32::try_from(pair[0]).ok().and_then(|kind| self.bitcode.kinds.get(kind));
        let (kind, at) = known.ok_or_else(|| unknown("kind of attachment", pair[0]))?;
        Ok(Attachment {
            kind,
            node: self.node(pair[1]).ok_or_else(|| unknown("node", pair[1]))?,
            at,
        })
    }

    /// A fault ends the search. It is reported when the body is read.
    fn annotations(self) -> Option<&'m Annotations> {
        let definition = self.definition?;
        Some(definition.annotations.get_or_init(|| {
            let mut found = Annotations::default();
            let (mut block, mut fields) =
                (self.bitcode.stream.enter(definition.extent), Numbers::default());
            loop {
                match block.next(&mut fields) {
                    Ok(Entry::Record(body::LOCATION)) => {
                        let location = fields.first_chunk().copied().unwrap_or_default();
                        found.locations.push(location.map(|field| field as u32));
                    }
                    Ok(Entry::Block(extent)) if extent.id == block::ATTACHMENTS => {
                        _ = self.for_each_attachment(extent, |inst, attachment| {
                            found.attachments.extend(inst.is_none().then_some(attachment));
                        });
                    }
                    Ok(Entry::End) | Err(_) => return found,
                    Ok(_) => {}
                }
            }
        }))
    }
}

impl<'a> Bitcode<'a> {
    pub(super) fn scope(&self, function: Global) -> Scope<'_, 'a> {
        Scope { bitcode: self, definition: self.definition(function) }
    }

    pub fn node(&self, module: &Module<'a>, node: Node) -> Option<NodeData<'a>> {
        let (handle, shared) = (node.0 as usize, self.metadata.len());
        let scope = |definition| Scope { bitcode: self, definition };
        let Some(own) = handle.checked_sub(shared) else {
            return scope(None).data(module, handle as u64);
        };
        let byte = self.encoded.extent.start + own / 2;
        let scope = scope(
            self.definitions.get(self.definitions.partition_point(|it| it.extent.end <= byte)),
        );
        let Some((first, count)) = scope.handles().filter(|it| it.0 <= handle) else {
            return self.named_tuple(handle);
        };
        match (handle - first).checked_sub(count) {
            Some(index) => {
                debug_info::location(scope, module, *scope.annotations()?.locations.get(index)?)
            }
            None => scope.data(module, (shared + handle - first) as u64),
        }
    }

    /// The handles of named tuples lie at the top, above those of all functions.
    fn named_tuple(&self, handle: usize) -> Option<NodeData<'a>> {
        let ids = self.named_tuples.get((u32::MAX as usize - 1).checked_sub(handle)?)?;
        let scope = Scope { bitcode: self, definition: None };
        let operands = ids.iter().map(|&id| scope.operand(id, None)).collect::<Option<_>>()?;
        Some(NodeData { operands, ..NodeData::default() })
    }

    /// What the entry `at` of a function's metadata operands stands for.
    pub fn operand(&self, function: &Function, at: u32) -> Option<Metadata<'a>> {
        self.scope(function.global()).entry(function, at)
    }

    /// The attachments of a function that has a body.
    pub fn attachments(&self, function: Global) -> Option<&[Attachment]> {
        self.scope(function).annotations().map(|found| &found.attachments[..])
    }
}

impl Outline<'_> {
    pub fn read_metadata(&mut self, extent: Extent) -> Result<()> {
        let (module, bitcode) = (&mut self.module, &mut self.bitcode);
        let (mut name, mut attached) = (Vec::new(), Vec::new());
        bitcode.metadata = Table::read(&bitcode.stream, extent, |code, fields| {
            match code {
                NAME => name = chars(fields),
                NAMED_TUPLE => {
                    let node = Node(u32::MAX - 1 - bitcode.named_tuples.len() as u32);
                    module
                        .named_nodes
                        .insert(bitcode.encoded.keep(std::mem::take(&mut name)), node);
                    bitcode.named_tuples.push(fields.into());
                }
                GLOBAL_ATTACHMENTS => attached.push(fields.to_vec()),
                _ => return Err(unknown("record of metadata", code)),
            }
            Ok(())
        })?;
        // The handles of functions take half of all, and named tuples need some too.
        if bitcode.metadata.len().max(bitcode.named_tuples.len()) >= 1 << 29 {
            return Err(super::too_large("the metadata"));
        }
        let scope = Scope { bitcode, definition: None };
        for fields in attached {
            let owner = fields.first().and_then(|&id| scope.value(id, None)?.as_global());
            let owner = owner.ok_or_else(|| damaged("an attachment belongs to no global"))?;
            let start = module.attachments.len() as u32;
            for pair in fields[1..].chunks_exact(2) {
                module.attachments.push(scope.attachment(pair)?);
            }
            module.globals[owner.index()].attachments = start..module.attachments.len() as u32;
        }
        Ok(())
    }
}
