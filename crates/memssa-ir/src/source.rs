//! Finds the modules in a file: text, bitcode, an object file that embeds bitcode, or an archive.

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::bitcode::{self, Encoded};
use crate::error::Result;
use crate::{Error, Module, Span};

/// Where compilers embed bitcode: for `-fembed-bitcode` and rustc, the same on Apple's systems,
/// and for `-ffat-lto-objects`.
const SECTIONS: [&str; 3] = [".llvmbc", "__bitcode", ".llvm.lto"];

const ARCHIVE_MAGIC: [&[u8]; 2] = [b"!<arch>\n", b"!<thin>\n"];

/// One module of a file, not yet read. The [`Module`] borrows from it.
pub struct Source<'f> {
    member: Option<&'f [u8]>,
    is_embedded: bool,
    form: Form<'f>,
}

enum Form<'f> {
    Text(&'f [u8]),
    Bitcode(Encoded<'f>),
}

impl<'f> Source<'f> {
    /// The modules in `file`, in order. Object files and members of archives that hold no bitcode
    /// give none, and a file of no other known kind is taken for text.
    pub fn all(file: &'f [u8]) -> std::result::Result<Vec<Self>, Error> {
        if ARCHIVE_MAGIC.iter().any(|magic| file.starts_with(magic)) {
            Self::in_archive(file)
        } else if bitcode::has_magic(file) || is_object(file) {
            Self::in_member(file, None)
        } else {
            Ok(vec![Self { member: None, is_embedded: false, form: Form::Text(file) }])
        }
    }

    fn in_archive(file: &'f [u8]) -> Result<Vec<Self>> {
        let damaged = |error| refusal(format!("the archive is damaged: {error}"));
        let archive = ArchiveFile::parse(file).map_err(damaged)?;
        if archive.is_thin() {
            return Err(refusal("a thin archive only names its members; give those instead"));
        }
        let mut sources = Vec::new();
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let found = Self::in_member(member.data(file).map_err(damaged)?, Some(member.name()));
            let name = member.name().escape_ascii();
            sources.extend(found.map_err(|error| refusal(format!("in {name}: {error}")))?);
        }
        Ok(sources)
    }

    fn in_member(bytes: &'f [u8], member: Option<&'f [u8]>) -> Result<Vec<Self>> {
        let is_embedded = member.is_some() || is_object(bytes);
        let bytes = if is_object(bytes) { embedded(bytes)? } else { bytes };
        let modules = if bitcode::has_magic(bytes) { Encoded::all(bytes)? } else { Vec::new() };
        Ok(modules
            .into_iter()
            .map(|it| Self { member, is_embedded, form: Form::Bitcode(it) })
            .collect())
    }

    /// The name of the archive's member that holds the module.
    pub fn member(&self) -> Option<&'f [u8]> {
        self.member
    }

    /// The text, if the module is in that form. The spans of errors refer to it.
    pub fn text(&self) -> Option<&'f [u8]> {
        if let Form::Text(text) = self.form { Some(text) } else { None }
    }

    /// Whether the module lies inside an archive or an object file.
    pub fn is_embedded(&self) -> bool {
        self.is_embedded
    }

    /// Reads the outline. A fault inside a body shows only when that body is read.
    pub fn read(&self) -> std::result::Result<Module<'_>, Error> {
        match &self.form {
            Form::Text(text) => Module::read(text),
            Form::Bitcode(encoded) => encoded.read(),
        }
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(Span::default(), message)
}

fn is_object(bytes: &[u8]) -> bool {
    use object::FileKind::{self, *};
    matches!(FileKind::parse(bytes), Ok(Elf32 | Elf64 | MachO32 | MachO64 | Coff | CoffBig))
}

/// The section of an object file that is meant for bitcode: empty if there is none.
fn embedded(file: &[u8]) -> Result<&[u8]> {
    let damaged = |error| refusal(format!("the object file is damaged: {error}"));
    let object = object::File::parse(file).map_err(damaged)?;
    let section = SECTIONS.iter().find_map(|name| object.section_by_name(name));
    section.map_or(Ok(&[]), |section| section.data().map_err(damaged))
}
