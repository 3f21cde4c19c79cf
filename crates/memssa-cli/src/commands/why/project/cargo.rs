//! The IR of a Cargo project's release build.
//!
//! `RUSTFLAGS` would hide the flags in the project's configuration. So cargo runs rustc through this
//! program, which adds the one option that it needs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// Set while this program stands in for rustc.
const WRAPPING: &str = "MEMSSA_WRAPS_RUSTC";

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
}

/// Cargo's message about one compiled crate.
#[derive(Deserialize)]
struct Artifact {
    target: Target,
    profile: Profile,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Profile {
    opt_level: String,
}

/// Builds the project in `target/memssa`, and gives the bitcode of its crates and their dependencies.
pub fn build(manifest: &Path) -> Result<Vec<PathBuf>> {
    let name = manifest.display();
    let manifest = fs::metadata(manifest).and_then(|_| std::path::absolute(manifest));
    let manifest = manifest.with_context(|| format!("cannot read {name}"))?;
    let cargo = |args: &[&str]| {
        let mut command = Command::new("cargo");
        // The toolchain and the configuration are found from the working folder.
        command.args(args).current_dir(manifest.with_file_name("")).stderr(Stdio::inherit());
        command
    };
    let run = |command: &mut Command| {
        let output = command.output().context("cannot run cargo")?;
        ensure!(output.status.success(), "cargo cannot build {name}");
        Ok(output.stdout)
    };
    let metadata = run(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: Metadata =
        serde_json::from_slice(&metadata).context("cannot read cargo's metadata")?;
    let folder = metadata.target_directory.join("memssa");
    let messages = run(cargo(&["build", "--release", "--message-format=json-render-diagnostics"])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env("CARGO_PROFILE_RELEASE_DEBUG", "true")
        // Only with one unit is the IR that rustc writes final.
        .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
        .env("RUSTC_WRAPPER", env::current_exe()?)
        .env(WRAPPING, "1"))?;
    let artifacts =
        messages.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Artifact>);
    let files: Vec<_> =
        artifacts.filter(Artifact::is_in_program).filter_map(|it| it.bitcode()).collect();
    ensure!(!files.is_empty(), "the release build of {name} has no optimised crate");
    Ok(files)
}

impl Artifact {
    /// What only runs during the build is not optimised.
    fn is_in_program(&self) -> bool {
        let is_tool = |kind: &String| kind == "custom-build" || kind == "proc-macro";
        self.profile.opt_level != "0" && !self.target.kind.iter().any(is_tool)
    }

    /// Its file in `deps`, where earlier builds may have left others for the same crate.
    fn bitcode(&self) -> Option<PathBuf> {
        let metadata =
            self.filenames.iter().find(|it| it.extension().is_some_and(|it| it == "rmeta"));
        if let Some(metadata) = metadata {
            let name = metadata.file_stem()?.to_str()?.strip_prefix("lib")?;
            return Some(metadata.with_file_name(format!("{name}.bc"))).filter(|it| it.exists());
        }
        // Cargo does not tell the hash in the name of what is linked.
        let name = self.target.name.replace('-', "_");
        let is_own = |path: &PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|it| it == "bc")
                && stem.split('-').next() == Some(&name)
                && !path.with_file_name(format!("lib{stem}.rmeta")).exists()
        };
        let entries = fs::read_dir(self.filenames.first()?.with_file_name("deps")).ok()?;
        let own = entries.flatten().map(|entry| entry.path()).filter(is_own);
        own.max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
    }
}

/// If cargo has started this program in place of rustc, runs rustc and gives its status.
pub fn wrap_rustc() -> Option<Result<u8>> {
    env::var_os(WRAPPING)?;
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let (rustc, args) = args.split_first()?;
    let has = |prefix: &str| args.iter().any(|it| it.to_string_lossy().starts_with(prefix));
    // With LTO, the final code of a dependency is in the module of the program.
    let is_left_to_lto = has("linker-plugin-lto") && env::var_os("CARGO_PRIMARY_PACKAGE").is_none();
    let emit = (has("--emit=dep-info") && !is_left_to_lto).then_some("--emit=llvm-bc");
    let status = Command::new(rustc).args(args).args(emit).env_remove(WRAPPING).status();
    let status = status.with_context(|| format!("cannot run {}", rustc.display()));
    Some(status.map(|status| status.code().map_or(1, |code| code as u8)))
}
