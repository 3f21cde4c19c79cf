//! The text of an input: from a file or standard input, and from bitcode through `llvm-dis`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use memssa_ir::{MAX_TEXT_LEN, Module};

use crate::clif::Clif;
use crate::diagnostic::{Diagnostic, warn};

const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const OBJECT_MAGIC: [&[u8]; 5] =
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n", b"\0asm", b"MZ\x90"];

type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

/// The text of one input, with the name to report it under.
pub struct Input {
    name: String,
    bytes: Bytes,
}

impl Input {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, bytes) = match path.to_str() {
            Some("-") => ("<stdin>".to_owned(), read_all(io::stdin())),
            _ => (path.display().to_string(), File::open(path).and_then(map)),
        };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        let mut input = Self { name, bytes };
        if BITCODE_MAGIC.iter().any(|magic| input.text().starts_with(magic)) {
            let text = disassemble(input.text());
            input.bytes = Box::new(text.with_context(|| format!("{} is bitcode", input.name))?);
        }
        Ok(input)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &[u8] {
        (*self.bytes).as_ref()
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

fn map(file: File) -> io::Result<Bytes> {
    let metadata = file.metadata()?;
    if metadata.len() > MAX_TEXT_LEN as u64 {
        return Err(io::Error::other("an input must be shorter than 4 GiB"));
    }
    if !metadata.is_file() || metadata.len() == 0 {
        return read_all(file);
    }
    // SAFETY: the mapping is only read, and this program replaces files by renaming, never in
    // place. As with any compiler, another process must not rewrite an input during the run.
    #[allow(unsafe_code)]
    Ok(Box::new(unsafe { memmap2::Mmap::map(&file) }?))
}

/// Stops just past the longest text, which the reader then refuses.
fn read_all(source: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    source.take(MAX_TEXT_LEN as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

fn disassemble(bitcode: &[u8]) -> Result<Vec<u8>> {
    let named = env::var_os("LLVM_DIS").filter(|tool| !tool.is_empty()).map(PathBuf::from);
    let Some(tool) = named.or_else(newest_disassembler) else {
        bail!(
            "reading it needs llvm-dis; install LLVM (on Debian: apt install llvm-22) or set LLVM_DIS"
        );
    };
    let mut child = Command::new(&tool)
        .args(["-", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", tool.display()))?;
    let stdin = child.stdin.take();
    let output = thread::scope(|scope| {
        // A tool that stops reading says why through its exit status.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(bitcode)));
        child.wait_with_output()
    })?;
    ensure!(
        output.status.success(),
        "{} cannot read it; if it is from a newer LLVM, set LLVM_DIS to that one's llvm-dis\n{}",
        tool.display(),
        String::from_utf8_lossy(&output.stderr).trim_end(),
    );
    Ok(output.stdout)
}

/// The `llvm-dis` or `llvm-dis-N` on `PATH` with the highest version.
fn newest_disassembler() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let entries = env::split_paths(&path).flat_map(std::fs::read_dir).flatten().flatten();
    let tools = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let version =
            match name.trim_end_matches(env::consts::EXE_SUFFIX).strip_prefix("llvm-dis")? {
                "" => reported_version(&entry.path())?,
                suffix => suffix.strip_prefix('-')?.parse().ok()?,
            };
        Some((version, entry.path()))
    });
    tools.min_by_key(|tool| std::cmp::Reverse(tool.0)).map(|tool| tool.1)
}

fn reported_version(tool: &Path) -> Option<u32> {
    let output = Command::new(tool).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
}
