//! An input, from a file or standard input, and the modules that it holds.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use memssa_ir::{Module, Source};
use same_file::Handle;

use crate::clif::Clif;
use crate::diagnostic::{Diagnostic, warn};
use crate::{lookup, snapshot, tools};

const OBJECT_MAGIC: [&[u8]; 5] =
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n", b"\0asm", b"MZ\x90"];

const COMPILERS: &str = "`clang -S -emit-llvm` or `rustc --emit llvm-ir`";

/// The bytes of one input, with the name to report it under.
pub struct Input {
    name: String,
    bytes: Vec<u8>,
    hash: OnceLock<u64>,
}

/// The hash of an input, and the position of a module in it.
pub type Fingerprint = (u64, usize);

/// One module of an input.
pub struct Unit<'i> {
    input: &'i Input,
    name: String,
    position: usize,
    source: Source<'i>,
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
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        if let Some((kind, decoder)) = encoding(&bytes) {
            bail!("{name} is {kind}; pass it through `{decoder}` first");
        }
        Ok(Self { name, bytes, hash: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &[u8] {
        &self.bytes
    }

    /// The modules, in order. There is at least one.
    pub fn units(&self) -> Result<Vec<Unit<'_>>> {
        // That is a module, but more often what a failed compiler leaves.
        if self.bytes.is_empty() {
            warn(&format!("{} is empty", self.name));
        }
        let sources = Source::all(&self.bytes).with_context(|| self.name.clone())?;
        ensure!(!sources.is_empty(), self.not_ir("compiled code", COMPILERS));
        let is_shared = |index: usize| {
            let same = |other: Option<&Source<'_>>| {
                other.is_some_and(|it| it.member() == sources[index].member())
            };
            same(sources.get(index + 1)) || same(sources.get(index.wrapping_sub(1)))
        };
        let name = |index: usize| {
            let member = sources[index].member().map(|it| format!("({})", it.escape_ascii()));
            let number = is_shared(index).then(|| format!(", module {}", index + 1));
            [Some(self.name.clone()), member, number].into_iter().flatten().collect()
        };
        let names: Vec<_> = (0..sources.len()).map(name).collect();
        Ok(names
            .into_iter()
            .zip(sources)
            .enumerate()
            .map(|(position, (name, source))| Unit { input: self, name, position, source })
            .collect())
    }

    /// The same. If there are several, only those that define the `function` asked for.
    pub fn units_with(&self, function: Option<&str>) -> Result<Vec<Unit<'_>>> {
        let units = self.units()?;
        let Some(name) = function.filter(|_| units.len() > 1) else { return Ok(units) };
        let (mut found, mut near) = (Vec::new(), Vec::new());
        for unit in units {
            let module = unit.module()?;
            if lookup::functions(&module, &module.definitions().collect::<Vec<_>>(), name)
                .is_empty()
            {
                near.extend(lookup::near(&module, name));
            } else {
                drop(module);
                found.push(unit);
            }
        }
        if found.is_empty() { Err(lookup::missing(&self.name, name, near)) } else { Ok(found) }
    }

    /// The text that `llvm-dis` makes of the input, if that is bitcode.
    pub fn disassembled(&self) -> Result<Option<Self>> {
        let (sources, name) =
            (Source::all(&self.bytes).with_context(|| self.name.clone())?, &self.name);
        match &sources[..] {
            [source, ..] if source.is_embedded() => {
                bail!("{name} is an archive or an object file, which `opt` cannot rewrite")
            }
            [source] if source.text().is_none() => {
                let text = tools::disassembler().and_then(|tool| tool.convert(&self.bytes));
                let bytes =
                    text.with_context(|| format!("cannot rewrite {name}, which is bitcode"))?;
                Ok(Some(Self { name: name.clone(), bytes, hash: OnceLock::new() }))
            }
            [] | [_] => Ok(None),
            // Given several, llvm-dis prints nothing and writes a file for each.
            _ => bail!(
                "{name} holds several modules ({}); take one out with `llvm-modextract -n 0 -o OUT.bc`",
                sources.len()
            ),
        }
    }

    /// What to do instead, if this is plainly another kind of file.
    fn mistaken_kind(&self) -> Option<anyhow::Error> {
        let name = &self.name;
        let file = shlex::try_quote(name).ok()?;
        let (kind, remedy) = match Path::new(name).extension().and_then(|it| it.to_str()) {
            _ if OBJECT_MAGIC.iter().any(|magic| self.text().starts_with(magic)) => {
                ("compiled code", COMPILERS.into())
            }
            _ if Clif::recognises(self) => {
                return Some(anyhow!("{name} is Cranelift IR, which only `print` and `opt` take"));
            }
            Some("c" | "h") => ("C source", format!("`clang -O2 -S -emit-llvm {file}`")),
            Some("cc" | "cpp" | "cxx" | "hpp") => {
                ("C++ source", format!("`clang++ -O2 -S -emit-llvm {file}`"))
            }
            Some("rs") => ("Rust source", format!("`rustc -O --emit llvm-ir {file}`")),
            _ => return None,
        };
        Some(self.not_ir(kind, &remedy))
    }

    fn not_ir(&self, kind: &str, remedy: &str) -> anyhow::Error {
        anyhow!("{} is {kind}, not LLVM IR; get IR with {remedy}", self.name)
    }
}

impl Unit<'_> {
    /// The name of the input, with that of the member in an archive.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn input(&self) -> &Input {
        self.input
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let hash = || BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.input.bytes);
        (*self.input.hash.get_or_init(hash), self.position)
    }

    /// Reads everything but the bodies of the functions.
    pub fn module(&self) -> Result<Module<'_>> {
        let mistake = || self.source.text().and_then(|_| self.input.mistaken_kind());
        self.source.read().map_err(|error| mistake().unwrap_or_else(|| self.error(&error)))
    }

    /// `error` with its file, and for a text with its line, column and source line.
    pub fn error(&self, error: &memssa_ir::Error) -> anyhow::Error {
        match self.source.text() {
            Some(text) => Diagnostic::new(&self.name, text, error).into(),
            None => anyhow!("{}: {error}", self.name),
        }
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
