//! The IR of the files in a `compile_commands.json`. No shell sees its commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::diagnostic::warn;
use crate::input::Input;
use crate::snapshot::without_bom;
use crate::tools;
use crate::workers::Workers;

/// The endings of the sources that become IR. Assembly and precompiled headers do not.
const SOURCES: [&str; 10] = ["c", "C", "c++", "cc", "cp", "cpp", "cppm", "cxx", "m", "mm"];
/// Programs that run the compiler which follows them.
const LAUNCHERS: [&str; 4] = ["ccache", "distcc", "icecc", "sccache"];
/// The options that name an output. Their value may be joined to them, or be the next word.
const OUTPUTS_WITH_VALUE: [&str; 7] =
    ["-o", "--output", "-MF", "-MJ", "-MQ", "-MT", "--serialize-diagnostics"];
/// The prefixes of the other options that write a file.
const OUTPUTS: [&str; 9] = [
    "-M",
    "-Wp,-M",
    "-save-temps",
    "--save-temps",
    "-fmodule-output",
    "-fsave-optimization-record",
    "-foptimization-record-file",
    "-ftime-trace",
    "-gsplit-dwarf",
];
/// The options whose next word is for another tool, and may look like one of the above.
const FORWARDING: [&str; 4] = ["-mllvm", "-Xassembler", "-Xclang", "-Xlinker"];
/// With LTO, the optimiser would stop half-way.
const ADDED: [&str; 6] = ["-w", "-g", "-fno-lto", "-c", "-emit-llvm", "-o"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

struct Job {
    directory: PathBuf,
    file: PathBuf,
    compiler: PathBuf,
    options: Vec<String>,
    output: PathBuf,
}

/// Compiles each file of `database` into `folder`.
pub fn compile(database: &Path, folder: &Path, workers: Workers) -> Result<Vec<Result<PathBuf>>> {
    let input = Input::open(database)?;
    let (name, text) = (input.name(), without_bom(input.text()));
    let entries: Vec<Entry> = serde_json::from_slice(text)
        .with_context(|| format!("{name} is no compilation database"))?;
    let (base, folder) =
        (std::path::absolute(database)?.with_file_name(""), std::path::absolute(folder)?);
    let is_source = |entry: &Entry| {
        entry.file.extension().is_some_and(|it| SOURCES.iter().any(|ending| it == *ending))
    };
    let jobs = entries.into_iter().filter(is_source).enumerate().map(|(index, entry)| {
        let failure = format!("{name} has no readable command for {}", entry.file.display());
        Job::new(entry, &base, &folder, index).context(failure)
    });
    let mut jobs = jobs.collect::<Result<Vec<_>>>()?;
    ensure!(!jobs.is_empty(), "{name} lists no C or C++ file");

    let mut stand_ins = BTreeMap::new();
    for job in &mut jobs {
        if !stand_ins.contains_key(&job.compiler) {
            stand_ins.insert(job.compiler.clone(), stand_in(&job.compiler)?);
        }
        if let Some(clang) = &stand_ins[&job.compiler] {
            let is_cpp =
                job.compiler.file_name().is_some_and(|it| it.to_string_lossy().contains("++"));
            job.options.splice(..0, is_cpp.then(|| "--driver-mode=g++".into()));
            job.compiler = clang.clone();
        }
    }
    Ok(workers.map(&jobs, || (), |(), job| job.run()))
}

/// Clang, if `compiler` is another and so gives no IR.
fn stand_in(compiler: &Path) -> Result<Option<PathBuf>> {
    let version = Command::new(compiler).arg("--version").output();
    if version.is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("clang")) {
        return Ok(None);
    }
    let fault = format!("{} is missing or is not clang", compiler.display());
    let clang = tools::locate("clang", "CLANG")
        .with_context(|| format!("{fault}; install clang, or set CLANG"))?;
    warn(&format!("{fault}, so the findings are about the code of {}", clang.display()));
    Ok(Some(clang))
}

impl Job {
    fn new(entry: Entry, base: &Path, folder: &Path, index: usize) -> Option<Self> {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?))?;
        let is_launcher = |word: &String| {
            Path::new(word).file_stem().is_some_and(|it| LAUNCHERS.iter().any(|name| it == *name))
        };
        let mut words = words.into_iter().skip_while(is_launcher);
        let (compiler, directory) = (PathBuf::from(words.next()?), base.join(entry.directory));
        let compiler =
            if compiler.components().count() > 1 { directory.join(compiler) } else { compiler };
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            if FORWARDING.contains(&&*word) {
                options.extend([word, words.next()?]);
            } else if OUTPUTS_WITH_VALUE.contains(&&*word) {
                words.next();
            } else if !OUTPUTS.iter().chain(&OUTPUTS_WITH_VALUE).any(|it| word.starts_with(it)) {
                options.push(word);
            }
        }
        let output = folder.join(format!("{index}-{}.bc", entry.file.file_name()?.display()));
        Some(Self { directory, file: entry.file, compiler, options, output })
    }

    fn run(&self) -> Result<PathBuf> {
        let (options, files) =
            self.options.split_at(self.options.iter().take_while(|it| *it != "--").count());
        let mut command = Command::new(&self.compiler);
        command
            .args(options)
            .args(ADDED)
            .arg(&self.output)
            .args(files)
            .current_dir(&self.directory);
        let (compiler, directory) = (self.compiler.display(), self.directory.display());
        let output =
            command.output().with_context(|| format!("cannot run {compiler} in {directory}"))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "cannot compile {}\n{}",
            self.file.display(),
            errors.trim_end()
        );
        Ok(self.output.clone())
    }
}
