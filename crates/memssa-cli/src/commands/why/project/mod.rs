//! Makes the IR of a project with its own compiler and flags, apart from its own outputs.

mod cargo;
mod database;

use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

pub use self::cargo::wrap_rustc;
use crate::link;
use crate::workers::Workers;

/// The files of IR that some paths stand for.
#[derive(Default)]
pub struct Modules {
    pub files: Vec<PathBuf>,
    /// The source files that could not be compiled.
    pub failures: Vec<anyhow::Error>,
    /// The temporary folders that hold some of the files.
    folders: Vec<TempDir>,
}

impl Modules {
    pub fn find(paths: &[PathBuf], workers: Workers) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            if path.ends_with("Cargo.toml") {
                all.files.extend(cargo::build(path)?);
            } else if path.extension().is_some_and(|it| it == "json") {
                let folder =
                    TempDir::with_prefix("memssa-").context("cannot make a temporary folder")?;
                for outcome in database::compile(path, folder.path(), workers)? {
                    match outcome {
                        Ok(file) => all.files.push(file),
                        Err(error) => all.failures.push(error),
                    }
                }
                all.folders.push(folder);
            } else {
                all.files.extend(link::files(std::slice::from_ref(path))?);
            }
        }
        Ok(all)
    }
}
