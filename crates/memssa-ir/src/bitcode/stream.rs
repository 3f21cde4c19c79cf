//! The bitstream: nested blocks of records, each record a code and a list of numbers.
//!
//! No length is trusted. A list must fit the bits that are left in its block, so the work of
//! reading is linear in the size of the file.

use std::sync::Arc;

use super::bits::{Bits, Encoding, Layout, Numbers};
use super::damaged;
use crate::error::Result;

/// An abbreviation's literals take no bits in a record, so there must not be many.
const MAX_ABBREVIATION_LEN: u64 = 64;

/// What may follow the single numbers of a record.
#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Encoding),
    Blob,
}

#[derive(Clone)]
struct Abbreviation {
    code: Encoding,
    fields: Layout,
    tail: Tail,
}

/// Where a block lies. The ends are in bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub id: u32,
    width: u8,
    pub start: usize,
    pub end: usize,
}

pub(super) enum Entry {
    /// A record with this code.
    Record(u64),
    /// A block, which has been passed.
    Block(Extent),
    End,
}

/// A stream with the abbreviations that all blocks of one id share.
pub(super) struct Stream<'a> {
    bytes: &'a [u8],
    shared: [Arc<[Abbreviation]>; 32],
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Default::default() }
    }

    pub fn enter(&self, extent: Extent) -> Block<'a> {
        Block {
            bits: Bits { bytes: self.bytes, at: 8 * extent.start as u64 },
            end: 8 * extent.end as u64,
            width: extent.width,
            shared: self.shared.get(extent.id as usize).cloned().unwrap_or_default(),
            own: Vec::new(),
            blob: &[],
        }
    }

    /// Passes the block that starts at the byte `start`, outside any other.
    pub fn top_block(&self, start: usize) -> Result<Extent> {
        let mut top = self.enter(Extent { id: u32::MAX, width: 2, start, end: self.bytes.len() });
        match top.bits.fixed(2) {
            1 => top.pass_block().map_err(|_| damaged("it is cut short")),
            _ => Err(damaged("a block is missing")),
        }
    }

    /// Reads a `BLOCKINFO` block.
    pub fn share_abbreviations(&mut self, extent: Extent) -> Result<()> {
        let (mut block, mut fields, mut target) = (self.enter(extent), Numbers::default(), None);
        loop {
            let entry = block.next(&mut fields)?;
            if !block.own.is_empty() {
                let id: usize =
                    target.ok_or_else(|| damaged("an abbreviation belongs to no block"))?;
                let own = std::mem::take(&mut block.own);
                if let Some(shared) = self.shared.get_mut(id) {
                    if !shared.is_empty() {
                        return Err(damaged("a block gets its abbreviations twice"));
                    }
                    *shared = own.into();
                }
            }
            match entry {
                Entry::Record(1) => target = fields.first().map(|&id| id.min(255) as usize),
                Entry::End => return Ok(()),
                _ => {}
            }
        }
    }

    /// Calls `visit` with the code and fields of each record of a block.
    pub fn for_each_record(
        &self,
        extent: Extent,
        mut visit: impl FnMut(u64, &[u64]) -> Result<()>,
    ) -> Result<()> {
        let (mut block, mut fields) = (self.enter(extent), Numbers::default());
        while let Some(code) = block.next_record(&mut fields)? {
            visit(code, &fields)?;
        }
        Ok(())
    }
}

/// A reader of one block.
pub(super) struct Block<'a> {
    pub bits: Bits<'a>,
    end: u64,
    width: u8,
    shared: Arc<[Abbreviation]>,
    own: Vec<Abbreviation>,
    /// The bytes of the last record that had any.
    pub blob: &'a [u8],
}

impl<'a> Block<'a> {
    /// Reads on. The fields of a record replace those in `fields`.
    #[inline(always)]
    pub fn next(&mut self, fields: &mut Numbers) -> Result<Entry> {
        self.next_with_position(fields).map(|(entry, _)| entry)
    }

    /// The same, with the bit at which the entry starts.
    #[inline(always)]
    pub fn next_with_position(&mut self, fields: &mut Numbers) -> Result<(Entry, u64)> {
        loop {
            let mut bits = self.bits;
            let start = bits.at;
            let id = bits.fixed(self.width);
            if id >= 3 {
                let (code, blob) = self.record(&mut bits, id, fields)?;
                (self.bits, self.blob) = (bits, blob.unwrap_or(self.blob));
                return Ok((Entry::Record(code), start));
            }
            self.bits = bits;
            match id {
                0 if bits.at.next_multiple_of(32) == self.end => return Ok((Entry::End, start)),
                0 => return Err(damaged("a block is not as long as it says")),
                1 => return Ok((Entry::Block(self.pass_block()?), start)),
                _ => self.define_abbreviation()?,
            }
        }
    }

    /// The code of the next record, passing over any blocks.
    pub fn next_record(&mut self, fields: &mut Numbers) -> Result<Option<u64>> {
        loop {
            match self.next(fields)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }

    pub fn skip(&mut self, bits: u64) {
        self.bits.at = self.bits.at.saturating_add(bits).min(self.end);
    }

    /// Reads the record at the bit `at`, whose abbreviation has been met.
    pub fn record_at(&self, at: u64, fields: &mut Numbers) -> Result<u64> {
        let mut bits = Bits { at: at.min(self.end), ..self.bits };
        let id = bits.fixed(self.width);
        self.record(&mut bits, id, fields).map(|(code, _)| code)
    }

    /// Only the code of that record.
    pub fn code_at(&self, at: u64) -> Result<u64> {
        let mut bits = Bits { at: at.min(self.end), ..self.bits };
        Ok(match bits.fixed(self.width) {
            3 => bits.vbr(6),
            id => bits.scalar(self.abbreviation(id)?.code),
        })
    }

    #[inline(always)]
    fn abbreviation(&self, id: u64) -> Result<&Abbreviation> {
        let index = (id as usize).wrapping_sub(4);
        let own = || self.own.get(index - self.shared.len());
        self.shared.get(index).or_else(own).ok_or_else(|| damaged("an abbreviation is undefined"))
    }

    /// A count of items that take at least `size` bits each.
    #[inline(always)]
    fn count(&self, bits: &mut Bits<'_>, size: u64) -> Result<usize> {
        let count = bits.vbr(6);
        let fits = count <= self.end.saturating_sub(bits.at) / size;
        if fits { Ok(count as usize) } else { Err(overrun()) }
    }

    #[inline(always)]
    fn record(
        &self,
        bits: &mut Bits<'a>,
        id: u64,
        fields: &mut Numbers,
    ) -> Result<(u64, Option<&'a [u8]>)> {
        fields.clear();
        let mut blob = None;
        let code;
        if id == 3 {
            code = bits.vbr(6);
            let count = self.count(bits, 6)?;
            bits.array(Encoding::Vbr(6), fields.grow(count));
        } else {
            let abbreviation = self.abbreviation(id)?;
            code = bits.scalar(abbreviation.code);
            bits.numbers(&abbreviation.fields, fields);
            match abbreviation.tail {
                Tail::None => {}
                Tail::Array(element) => {
                    let count = self.count(bits, 1)?;
                    bits.array(element, fields.grow(count));
                }
                Tail::Blob => {
                    let len = self.count(bits, 8)?;
                    let start = bits.at.next_multiple_of(32) as usize / 8;
                    blob = bits.bytes.get(start..start + len);
                    bits.at = 8 * (start + len).next_multiple_of(4) as u64;
                }
            }
        }
        if bits.at <= self.end { Ok((code, blob)) } else { Err(overrun()) }
    }

    fn pass_block(&mut self) -> Result<Extent> {
        let (id, width) = (self.bits.vbr(8), self.bits.vbr(4));
        self.bits.align();
        let len = 32 * self.bits.fixed(32);
        let start = self.bits.at;
        self.bits.at += len;
        if self.bits.at > self.end || !(2..=32).contains(&width) {
            return Err(damaged("a block does not fit the one around it"));
        }
        let (start, end) = ((start / 8) as usize, (self.bits.at / 8) as usize);
        Ok(Extent { id: id.try_into().unwrap_or(u32::MAX), width: width as u8, start, end })
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let malformed = || damaged("an abbreviation is malformed");
        let bits = &mut self.bits;
        let len = bits.vbr(5);
        let (mut fields, mut array, mut tail) = (Vec::new(), false, Tail::None);
        for left in (0..len.min(MAX_ABBREVIATION_LEN)).rev() {
            let kind = if bits.fixed(1) == 1 { 0 } else { bits.fixed(3) + 1 };
            match kind {
                1 | 7.. => return Err(malformed()),
                0 => fields.push(Encoding::Literal(bits.vbr(8))),
                2 | 3 => fields.push(match (kind, bits.vbr(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (2, width @ ..=32) => Encoding::Fixed(width as u8),
                    (3, width @ 2..=32) => Encoding::Vbr(width as u8),
                    _ => return Err(malformed()),
                }),
                4 if left == 1 => array = true,
                5 => fields.push(Encoding::Char6),
                6 if left == 0 && !array => tail = Tail::Blob,
                _ => return Err(malformed()),
            }
        }
        if array {
            tail = Tail::Array(fields.pop().ok_or_else(malformed)?);
        }
        let is_free = matches!(tail, Tail::Array(Encoding::Literal(_)));
        if fields.is_empty() || is_free || len > MAX_ABBREVIATION_LEN || bits.at > self.end {
            return Err(malformed());
        }
        self.own.push(Abbreviation { code: fields[0], fields: Layout::new(&fields[1..]), tail });
        Ok(())
    }
}

#[cold]
fn overrun() -> crate::Error {
    damaged("a record runs past the end of its block")
}
