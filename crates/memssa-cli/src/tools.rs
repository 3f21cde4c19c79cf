//! Finds LLVM's programs, and runs `llvm-dis` and `llvm-as` for `opt`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

pub fn disassembler() -> Result<Tool> {
    Tool::find("llvm-dis", "LLVM_DIS")
}

pub fn assembler() -> Result<Tool> {
    Tool::find("llvm-as", "LLVM_AS")
}

/// A program of LLVM that turns standard input into standard output.
pub struct Tool {
    path: PathBuf,
    variable: &'static str,
}

impl Tool {
    fn find(name: &str, variable: &'static str) -> Result<Self> {
        let path = locate(name, variable).with_context(|| {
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

/// The program that the environment `variable` names, or else the newest `name`.
pub fn locate(name: &str, variable: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).filter(|tool| !tool.is_empty()).map(PathBuf::from);
    named.or_else(|| newest(name))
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
    text.split_once(" version ")?.1.split('.').next()?.parse().ok()
}
