//! The source files that debug information names. They may have moved, gone or changed.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, io};

use md5::Digest;
use memssa_why::{Checksum, Frame, SourceFile};

use crate::snapshot;

#[derive(Clone, clap::Args)]
#[group(id = "sources")]
pub struct Options {
    /// Look for the sources that were in the folder FROM in the folder TO. May be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = parse_mapping)]
    source_map: Vec<(PathBuf, PathBuf)>,
}

fn parse_mapping(text: &str) -> Result<(PathBuf, PathBuf), String> {
    let (from, to) = text.split_once('=').ok_or("expected two folders, as FROM=TO")?;
    Ok((from.into(), to.into()))
}

/// The text of a file that is as it was compiled.
pub struct Source {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

enum State {
    Read(Arc<Source>),
    Changed,
    Missing(io::Error),
}

pub struct Sources {
    options: Options,
    here: PathBuf,
    files: Mutex<BTreeMap<(PathBuf, Option<Checksum>), State>>,
}

impl Sources {
    pub fn new(options: &Options) -> Self {
        let here = env::current_dir().unwrap_or_default();
        Self { options: options.clone(), here, files: Mutex::default() }
    }

    /// Where `file` is now. The longest mapping that fits wins.
    fn path(&self, file: &SourceFile) -> PathBuf {
        let mapped = self.options.source_map.iter().filter_map(|(from, to)| {
            Some((from.as_os_str().len(), to.join(file.path.strip_prefix(from).ok()?)))
        });
        mapped.max_by_key(|it| it.0).map_or_else(|| file.path.clone(), |it| it.1)
    }

    /// The name to show `file` under.
    pub fn name(&self, file: &SourceFile) -> String {
        self.shorten(&self.path(file))
    }

    /// `file:line:column`.
    pub fn position(&self, frame: &Frame) -> String {
        let column = if frame.column == 0 { String::new() } else { format!(":{}", frame.column) };
        format!("{}:{}{column}", self.name(&frame.file), frame.line)
    }

    fn shorten(&self, path: &Path) -> String {
        let mut short = PathBuf::new();
        for part in path.strip_prefix(&self.here).unwrap_or(path).components() {
            if part != Component::ParentDir || short.file_name().is_none() || !short.pop() {
                short.push(part);
            }
        }
        // Rust's standard library is in /rustc/COMMIT, which is on nobody's disk.
        let skipped = if short.starts_with("/rustc") { 3 } else { 0 };
        short.components().skip(skipped).collect::<PathBuf>().display().to_string()
    }

    /// The text of `file`, unless it is missing or its lines may no longer be the compiled ones.
    pub fn get(&self, file: &SourceFile) -> Option<Arc<Source>> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let state = files.entry((self.path(file), file.checksum.clone()));
        match state.or_insert_with_key(|(path, checksum)| read(path, checksum.as_ref())) {
            State::Read(source) => Some(source.clone()),
            State::Changed | State::Missing(_) => None,
        }
    }

    /// The files whose text has been handed out.
    pub fn read(&self) -> Vec<String> {
        self.report(|name, state| matches!(state, State::Read(_)).then_some(name))
    }

    /// What was wrong with the others.
    pub fn problems(&self) -> Vec<String> {
        self.report(|name, state| match state {
            State::Read(_) => None,
            State::Changed => Some(format!(
                "{name} has changed since it was compiled, so its lines are not shown"
            )),
            State::Missing(error) => Some(format!(
                "cannot read {name}: {error}; if it has moved, use --source-map FROM=TO"
            )),
        })
    }

    fn report(&self, describe: impl Fn(String, &State) -> Option<String>) -> Vec<String> {
        let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        files.iter().filter_map(|((path, _), state)| describe(self.shorten(path), state)).collect()
    }
}

fn read(path: &Path, checksum: Option<&Checksum>) -> State {
    // An input can name any path, and a device or a pipe might never end.
    let bytes = fs::metadata(path).and_then(|it| match it.is_file() {
        true => snapshot::read(&fs::File::open(path)?),
        false => Err(io::Error::other("not a file")),
    });
    let bytes = match bytes {
        Ok(bytes) => bytes,
        Err(error) => return State::Missing(error),
    };
    let digests = checksum.map(|checksum| match checksum {
        Checksum::Md5(hex) => (hex, format!("{:x}", md5::Md5::digest(&bytes))),
        Checksum::Sha1(hex) => (hex, format!("{:x}", sha1::Sha1::digest(&bytes))),
        Checksum::Sha256(hex) => (hex, format!("{:x}", sha2::Sha256::digest(&bytes))),
    });
    if digests.is_some_and(|(then, now)| !then.eq_ignore_ascii_case(&now)) {
        return State::Changed;
    }
    let first = bytes.len() - snapshot::without_bom(&bytes).len();
    let starts = memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1);
    let line_starts = [first].into_iter().chain(starts).chain([bytes.len()]).collect();
    State::Read(Arc::new(Source { bytes, line_starts }))
}

impl Source {
    /// The line with this number, counting from 1, without the blanks at its end.
    pub fn line(&self, number: u32) -> Option<String> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        let bytes = &self.bytes[start..*self.line_starts.get(number as usize)?];
        Some(String::from_utf8_lossy(bytes.trim_ascii_end()).into())
    }
}
