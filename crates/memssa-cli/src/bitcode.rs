//! Bitcode to text and back, through `llvm-dis` and `llvm-as`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Apple's targets put a header before the bitcode. Its third word is the bitcode's offset.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const MODULE_BLOCK: usize = 8;

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub fn disassemble(bitcode: &[u8]) -> Result<Vec<u8>> {
    // Given several, llvm-dis prints nothing and writes a file for each.
    let count = count_modules(bitcode);
    ensure!(
        count <= 1,
        "it holds several modules ({count}); take one out with `llvm-modextract -n 0 -o OUT.bc`"
    );
    Tool::find("llvm-dis", "LLVM_DIS")?.convert(bitcode)
}

pub fn assembler() -> Result<Tool> {
    Tool::find("llvm-as", "LLVM_AS")
}

/// Each outermost block starts with a word that holds its kind, and one that counts its words.
fn count_modules(bitcode: &[u8]) -> usize {
    let word = |at: usize| Some(u32::from_le_bytes(*bitcode.get(at..)?.first_chunk()?) as usize);
    let start = if bitcode.starts_with(WRAPPER_MAGIC) { word(8) } else { Some(0) };
    let next = |&at: &usize| word(at.checked_add(4)?)?.checked_mul(4)?.checked_add(at + 8);
    let blocks = std::iter::successors(start.and_then(|it| it.checked_add(MAGIC.len())), next);
    blocks.filter_map(word).filter(|header| (header >> 2) & 0xff == MODULE_BLOCK).count()
}

/// A program of LLVM that turns standard input into standard output.
pub struct Tool {
    path: PathBuf,
    variable: &'static str,
}

impl Tool {
    /// The program that the environment `variable` names, or else the newest `name`.
    fn find(name: &str, variable: &'static str) -> Result<Self> {
        let named = env::var_os(variable).filter(|tool| !tool.is_empty()).map(PathBuf::from);
        let path = named.or_else(|| newest(name)).with_context(|| {
            format!(
                "that needs {name}; install LLVM (on Debian: apt install llvm-22) or set {variable}"
            )
        })?;
        Ok(Self { path, variable })
    }

    pub fn convert(&self, input: &[u8]) -> Result<Vec<u8>> {
        let tool = self.path.display();
        let mut child = Command::new(&self.path)
            .args(["-", "-o", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {tool}"))?;
        let stdin = child.stdin.take();
        let output = thread::scope(|scope| {
            // A tool that stops reading says why through its exit status.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        ensure!(
            output.status.success(),
            "{tool} cannot read the module; if that is from a newer LLVM, set {} to that one's tool\n{}",
            self.variable,
            String::from_utf8_lossy(&output.stderr).trim_end(),
        );
        ensure!(!output.stdout.is_empty(), "{tool} gave no output");
        Ok(output.stdout)
    }
}

/// The `tool` or `tool-N` on `PATH` with the highest version.
fn newest(tool: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let entries = env::split_paths(&path).flat_map(std::fs::read_dir).flatten().flatten();
    let tools = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let version = match name.trim_end_matches(env::consts::EXE_SUFFIX).strip_prefix(tool)? {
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
