//! Runs the binary as a user would.

// Each test program uses only some of these.
#![allow(dead_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// A path from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The folder of LLVM's and Polly's test inputs.
pub fn llvm_tests() -> PathBuf {
    std::env::var_os("MEMSSA_LLVM_TESTS").expect("see tools/README.md for LLVM's tests").into()
}

pub fn memssa(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memssa"));
    command.args(args).current_dir(repository(""));
    command
}

/// Runs `command` with `input` on its standard input.
pub fn feed(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {piped:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// The standard output of a command that must succeed.
pub fn succeed(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let output = feed(command, input);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The findings in the output of `why --format json`, in order.
pub fn findings(report: &serde_json::Value) -> Vec<serde_json::Value> {
    let groups = report["groups"].as_array().unwrap().iter();
    groups.flat_map(|group| group["findings"].as_array().unwrap().clone()).collect()
}

/// The files of LLVM IR under `folder`.
pub fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match path.extension() {
                _ if path.is_dir() => folders.push(path),
                Some(extension) if extension == "ll" => found.push(path),
                _ => {}
            }
        }
    }
    assert!(!found.is_empty());
    found
}

/// The clobbers of all accesses in `module` and the findings of `why`, without the text of instructions.
pub fn answers(module: &[u8]) -> (Vec<String>, serde_json::Value) {
    let run = |args: &[&str]| succeed(memssa(args).env("PATH", ""), module);
    let listing = run(&["print", "-", "--walker"]);
    let listing = String::from_utf8_lossy(&listing);
    let clobbers = listing.lines().filter(|line| line.starts_with("; ")).map(str::to_owned);
    let mut report =
        serde_json::from_slice(&run(&["why", "-", "--top=0", "--format=json"])).unwrap();
    let mut parts: Vec<&mut serde_json::Value> = vec![&mut report];
    while let Some(part) = parts.pop() {
        match part {
            serde_json::Value::Array(items) => parts.extend(items),
            serde_json::Value::Object(fields) => {
                fields.remove("instruction");
                parts.extend(fields.values_mut());
            }
            _ => {}
        }
    }
    (clobbers.collect(), report)
}
