//! The text of an input: from a file or standard input, and from bitcode through `llvm-dis`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use memssa_ir::Module;
use same_file::Handle;

use crate::clif::Clif;
use crate::diagnostic::{Diagnostic, warn};
use crate::{bitcode, snapshot};

const OBJECT_MAGIC: [&[u8]; 5] =
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n", b"\0asm", b"MZ\x90"];

/// The text of one input, with the name to report it under.
pub struct Input {
    name: String,
    bytes: Vec<u8>,
    is_bitcode: bool,
}

impl Input {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, bytes) = match path.to_str() {
            Some("-") => {
                ("<stdin>".into(), Handle::stdin().and_then(|it| snapshot::read(it.as_file())))
            }
            _ => (path.display().to_string(), File::open(path).and_then(|it| snapshot::read(&it))),
        };
        let mut bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        if let Some((kind, decoder)) = encoding(&bytes) {
            bail!("{name} is {kind}; pass it through `{decoder}` first");
        }
        let is_bitcode = bitcode::recognises(&bytes);
        if is_bitcode {
            bytes = bitcode::disassemble(&bytes)
                .with_context(|| format!("cannot read {name}, which is bitcode"))?;
        }
        Ok(Self { name, bytes, is_bitcode })
    }

    pub fn is_bitcode(&self) -> bool {
        self.is_bitcode
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &[u8] {
        &self.bytes
    }

    /// The outline of the text, as LLVM IR.
    pub fn module(&self) -> Result<Module<'_>> {
        // That is a module, but more often what a failed compiler leaves.
        if self.text().is_empty() {
            warn(&format!("{} is empty", self.name));
        }
        Module::read(self.text())
            .map_err(|error| self.mistaken_kind().unwrap_or_else(|| self.error(&error)))
    }

    /// `error` with its file, line, column and source line.
    pub fn error(&self, error: &memssa_ir::Error) -> anyhow::Error {
        Diagnostic::new(&self.name, self.text(), error).into()
    }

    /// What to do instead, if this is plainly another kind of file.
    fn mistaken_kind(&self) -> Option<anyhow::Error> {
        let name = &self.name;
        let (kind, remedy) = match Path::new(name).extension().and_then(|it| it.to_str()) {
            _ if OBJECT_MAGIC.iter().any(|magic| self.text().starts_with(magic)) => {
                ("compiled code", "clang -S -emit-llvm` or `rustc --emit llvm-ir".to_owned())
            }
            _ if Clif::recognises(self) => {
                return Some(anyhow::anyhow!(
                    "{name} is Cranelift IR, which only `print` and `opt` take"
                ));
            }
            Some("c" | "h") => ("C source", format!("clang -O2 -S -emit-llvm {name}")),
            Some("cc" | "cpp" | "cxx" | "hpp") => {
                ("C++ source", format!("clang++ -O2 -S -emit-llvm {name}"))
            }
            Some("rs") => ("Rust source", format!("rustc -O --emit llvm-ir {name}")),
            _ => return None,
        };
        Some(anyhow::anyhow!("{name} is {kind}, not LLVM IR; get IR with `{remedy}`"))
    }
}

/// How `bytes` are encoded if they are not plain, and the command that undoes it.
fn encoding(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    Some(match bytes {
        [0x1f, 0x8b, ..] => ("compressed with gzip", "gzip -dc"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with zstd", "zstd -dc"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => ("compressed with xz", "xz -dc"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => ("compressed with bzip2", "bzip2 -dc"),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("compressed with lz4", "lz4 -dc"),
        [b'P', b'K', 3, 4, ..] => ("a compressed zip archive", "funzip"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            ("UTF-32 text", "iconv -f UTF-32 -t UTF-8")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16 text", "iconv -f UTF-16 -t UTF-8"),
        [1..=127, 0, 1..=127, 0, ..] => ("UTF-16 text", "iconv -f UTF-16LE -t UTF-8"),
        [0, 1..=127, 0, 1..=127, ..] => ("UTF-16 text", "iconv -f UTF-16BE -t UTF-8"),
        _ => return None,
    })
}
