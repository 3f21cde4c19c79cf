//! LLVM's tools and test inputs.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The files below the folder that `$MEMSSA_LLVM_TESTS` names, with `suffix` added to that name.
pub fn llvm_tests(suffix: &str) -> Vec<PathBuf> {
    let folder = std::env::var("MEMSSA_LLVM_TESTS").expect("see tools/README.md for LLVM's tests");
    let mut folders = vec![PathBuf::from(folder.trim_end_matches('/').to_owned() + suffix)];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in
            folder.read_dir().expect("LLVM's tests are there").map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "ll") {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}

/// Our `own` sample, and every 40th of LLVM's. `MEMSSA_TEST_ALL=1` takes them all.
pub fn samples(own: &str) -> impl Iterator<Item = (PathBuf, Vec<u8>)> + use<> {
    let step = if std::env::var_os("MEMSSA_TEST_ALL").is_some() { 1 } else { 40 };
    let theirs = llvm_tests("").into_iter().step_by(step);
    let theirs = theirs.map(|path| (path.clone(), std::fs::read(path).unwrap()));
    [("our own".into(), own.into())].into_iter().chain(theirs)
}

/// What a tool makes of `input`, or its complaint.
pub fn pipe(tool: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    tool.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tool.spawn().unwrap_or_else(|error| panic!("{tool:?}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
