//! The top level of a bitcode file: the wrapper, and each module with its producer and names.

use std::sync::OnceLock;

use super::bits::Numbers;
use super::fields::chars;
use super::stream::{Extent, Stream};
use super::{block, damaged, outline, unknown};
use crate::error::Result;
use crate::interner::Interner;
use crate::{Error, Module, Span};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// The longest module that can be read from bitcode, in bytes.
pub const MAX_BITCODE_LEN: usize = 1 << 30;

pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// One module of a bitcode file.
pub(crate) struct Encoded<'f> {
    /// The whole file, without its wrapper.
    pub(super) bytes: &'f [u8],
    pub(super) extent: Extent,
    pub(super) producer: Producer,
    /// The string table, which holds the names of globals.
    pub(super) names: &'f [u8],
    /// Text that the module borrows, but that the file does not hold as such.
    kept: OnceLock<Box<Interner<Box<[u8]>>>>,
}

impl<'f> Encoded<'f> {
    pub fn all(file: &'f [u8]) -> Result<Vec<Self>> {
        let mut producer = Producer::default();
        Self::find(file, &mut producer).map_err(|error| producer.blame(&error))
    }

    fn find(file: &'f [u8], producer: &mut Producer) -> Result<Vec<Self>> {
        let bytes = unwrapped(file)?;
        let stream = Stream::new(bytes);
        let (mut modules, mut named, mut at) = (Vec::<Self>::new(), 0, 0);
        let mut awaits_module = true;
        // A linker joins whole files when it joins sections, and an archiver may add padding.
        while let Some(word) = bytes.get(at..at + 4) {
            if word == MAGIC || word == [0; 4] || word == b"\n\n\n\n" {
                at += 4;
                continue;
            }
            let extent = stream.top_block(at)?;
            at = extent.end;
            match extent.id {
                block::IDENTIFICATION => {
                    awaits_module = true;
                    producer.read(&stream, extent)?;
                }
                block::MODULE if extent.end - extent.start > MAX_BITCODE_LEN => {
                    return Err(Error::new(Span::default(), "a module may have at most 1 GiB"));
                }
                block::MODULE => {
                    awaits_module = false;
                    let (producer, kept) = (producer.clone(), OnceLock::new());
                    modules.push(Self { bytes, extent, producer, names: &[], kept });
                }
                block::STRING_TABLE => {
                    let mut table = stream.enter(extent);
                    table.next_record(&mut Numbers::default())?;
                    modules[named..].iter_mut().for_each(|module| module.names = table.blob);
                    named = modules.len();
                }
                _ => {}
            }
        }
        let is_cut = awaits_module || named < modules.len();
        if is_cut { Err(damaged("it is cut short")) } else { Ok(modules) }
    }

    pub fn read(&self) -> Result<Module<'_>> {
        outline::read(self).map_err(|error| self.producer.blame(&error))
    }

    /// `text`, for as long as the module lives.
    pub(super) fn keep(&self, text: Vec<u8>) -> &[u8] {
        let kept = self.kept.get_or_init(|| Box::new(Interner::new()));
        kept.get(kept.intern(text.into()))
    }

    /// How large anything may be once it is written out in full. Types and constants share their
    /// parts, so a few records could otherwise stand for more than any memory holds.
    pub(super) fn limit(&self) -> usize {
        let len = self.extent.end - self.extent.start + self.names.len();
        len.saturating_mul(64).saturating_add(1 << 16).min(1 << 31)
    }
}

/// What the wrapper of Apple's targets holds, or else the file itself.
fn unwrapped(file: &[u8]) -> Result<&[u8]> {
    if !file.starts_with(WRAPPER_MAGIC) {
        return Ok(file);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let inner = word(8).and_then(|start| file.get(start..)).filter(|it| it.starts_with(MAGIC));
    let inner = inner.ok_or_else(|| damaged("its wrapper holds no bitcode"))?;
    // A file that is shorter than the wrapper says is refused later, when its producer is known.
    Ok(&inner[..inner.len().min(word(12).unwrap_or(0))])
}

/// The program that wrote a module, such as `LLVM22.1.2-rust-1.95.0-stable`.
#[derive(Clone, Default)]
pub(super) struct Producer {
    name: String,
    /// The major version of LLVM, or 0 if the name does not give one.
    version: u32,
}

impl Producer {
    fn read(&mut self, stream: &Stream<'_>, extent: Extent) -> Result<()> {
        stream.for_each_record(extent, |code, fields| {
            match (code, fields) {
                (1, _) => {
                    self.name = chars(&fields[..fields.len().min(80)]).escape_ascii().to_string();
                    let major = self.name.strip_prefix("LLVM").and_then(|it| it.split('.').next());
                    self.version = major.and_then(|major| major.parse().ok()).unwrap_or(0);
                }
                (2, &[epoch]) if epoch != 0 => return Err(unknown("epoch", epoch)),
                _ => {}
            }
            Ok(())
        })
    }

    pub fn is_at_least(&self, version: u32) -> bool {
        self.version >= version
    }

    /// `error` with the producer's name.
    pub fn blame(&self, error: &Error) -> Error {
        let origin = match self.name.as_str() {
            "" => "it names no producer".into(),
            name if (14..=22).contains(&self.version) => format!("written by {name}"),
            name => format!("written by {name}; that of LLVM 14 to 22 can be read"),
        };
        Error::new(Span::default(), format!("cannot read the bitcode ({origin}): {error}"))
    }
}
