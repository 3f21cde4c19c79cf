//! `memssa why`.

mod baseline;
mod project;
mod search;
mod text;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use memssa_why::{Finding, Group};
use serde::Serialize;

use self::baseline::{Baseline, Entry};
use self::project::Modules;
pub use self::project::wrap_rustc;
use self::search::{Outcome, Position};
use crate::diagnostic::{report, warn};
use crate::document::JSON_VERSION;
use crate::link::Member;
use crate::output::Output;
use crate::sources::{self, Sources};
use crate::workers::Workers;
use crate::{lookup, profile, program};

/// How many groups a survey shows unless it is told.
const TOP: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Optimised LLVM IR, as text, bitcode or archives of bitcode; folders to search for `.ll` and `.bc` files;
    /// or a `Cargo.toml` or `compile_commands.json`, whose project is then compiled
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Explain the loads and stores at this place, or inlined there. SOURCE is the end of a path. May be repeated
    #[arg(long, value_name = "SOURCE:LINE[:COLUMN]")]
    at: Vec<Position>,
    /// Explain the load that gives this value, or else the accesses through this pointer
    #[arg(long, value_name = "%NAME", requires = "function", conflicts_with = "at")]
    value: Option<String>,
    /// Show only the first N groups, or all for 0 [default: 10 for a survey, otherwise all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show only code from source files whose path holds this text. May be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Show only what is new or gone since this report of `--top 0 --format json`, and fail if something is new
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// The form of the output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    profile: profile::Options,
    #[command(flatten)]
    sources: sources::Options,
    #[command(flatten)]
    options: program::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Diagnostics with source excerpts
    Text,
    /// One line for each access, as `file:line:column: message`, for editors
    Short,
    /// One object, as docs/json.md describes
    Json,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    warnings: Vec<String>,
    /// How many accesses there are to explain, whether or not they are among the groups.
    total: usize,
    groups: Vec<Group>,
    /// With a baseline, its findings that are no longer there.
    #[serde(skip_serializing_if = "Option::is_none")]
    gone: Option<Vec<Entry>>,
}

impl Args {
    fn is_survey(&self) -> bool {
        self.at.is_empty() && self.options.function.is_none()
    }

    fn top(&self) -> usize {
        let top = self.top.or((self.is_survey() && self.baseline.is_none()).then_some(TOP));
        top.filter(|&top| top != 0).unwrap_or(usize::MAX)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let profile = args.profile.read()?;
    let mut modules = Modules::find(&args.paths, Workers::new(args.options.jobs))?;
    let (files, mut failures) = (&modules.files, std::mem::take(&mut modules.failures));
    let inputs = files.len() + failures.len();
    if files.len() > 1 {
        args.options.link(files.iter().map(|file| Member::Optional(file)))?;
    }
    // Many modules share the threads among them, and one has them all.
    let jobs = if files.len() > 1 { Some(NonZero::<usize>::MIN) } else { args.options.jobs };
    let mut all = Outcome::default();
    for outcome in Workers::new(args.options.jobs).map(
        files,
        || (),
        |(), file| search::file(file, args, profile.as_ref(), jobs),
    ) {
        match outcome {
            Ok(outcome) => all.absorb(outcome),
            Err(error) if inputs == 1 => return Err(error),
            Err(error) => failures.push(error),
        }
    }
    failures.iter().for_each(report);
    let unreadable = format!("{} of {inputs} inputs could not be read", failures.len());
    ensure!(!files.is_empty(), unreadable);
    let mut warnings = warnings(&all, all.modules + failures.len());
    warnings.extend(profile.and_then(|it| args.profile.warning(&it, all.is_profiled)));
    warnings.iter().for_each(|warning| warn(warning));
    if all.findings.is_empty() {
        explain_nothing(args, &mut all)?;
    }
    args.at.iter().enumerate().try_for_each(|(index, at)| check_place(at, index, &all))?;

    let mut groups = Group::gather(all.findings);
    let gone = baseline.map(|baseline| baseline.subtract(&mut groups)).transpose()?;
    let found = groups.iter().map(|group| group.findings.len()).sum();
    groups.truncate(args.top());
    let total = if gone.is_some() { found } else { Finding::rank(all.candidates).len().max(found) };
    let report = Report { version: JSON_VERSION, warnings, total, groups, gone };
    let (sources, mut output) = (Sources::new(&args.sources), Output::stdout());
    output.write(&match args.format {
        Format::Text => text::render(&report, &sources).into_bytes(),
        Format::Short => text::render_short(&report, &sources).into_bytes(),
        Format::Json => (serde_json::to_string_pretty(&report)? + "\n").into_bytes(),
    })?;
    output.finish()?;
    sources.problems().iter().for_each(|problem| warn(problem));
    ensure!(failures.is_empty(), unreadable);
    ensure!(report.gone.is_none() || total == 0, "new findings since the baseline: {total}");
    Ok(())
}

fn warnings(all: &Outcome, files: usize) -> Vec<String> {
    let warning = |names: &[String], fault: &str| match names {
        [] => None,
        [name] => Some(format!("{name} {fault}")),
        [name, others @ ..] => {
            Some(format!("{name}, like {} more of {files} inputs, {fault}", others.len()))
        }
    };
    let raw =
        "is not optimised, so most of its loads would go anyway; compile with -O2, or --release";
    let bare = "has no debug information; compile with -g, or -C debuginfo=2, to see source lines";
    warning(&all.unoptimised, raw).into_iter().chain(warning(&all.without_lines, bare)).collect()
}

/// Fails if the user named a function or a value that is not there.
fn explain_nothing(args: &Args, all: &mut Outcome) -> Result<()> {
    if let Some(name) = args.options.function.as_ref().filter(|_| all.functions == 0) {
        let inputs = match &args.paths[..] {
            [path] => path.display().to_string(),
            _ => "the input".into(),
        };
        return Err(lookup::missing(&inputs, name, std::mem::take(&mut all.near_names)));
    }
    if let Some(value) = &args.value {
        bail!("the function has no load that gives `{value}`, and no load or store through it");
    }
    Ok(())
}

/// Fails if no access is at the place that the `--at` with this index names.
fn check_place(at: &Position, index: usize, all: &Outcome) -> Result<()> {
    let in_file = all.positions.iter().filter(|position| position.0 == index);
    let mut near: Vec<_> = in_file.map(|&(_, line, column)| (line, column)).collect();
    if near.iter().any(|&(line, column)| at.is_at(line, column)) {
        return Ok(());
    }
    ensure!(
        !near.is_empty(),
        "no load or store comes from a file whose path ends in {}",
        at.file.display()
    );
    if !near.iter().any(|&(line, _)| line == at.line) {
        near.dedup_by_key(|it| it.0);
    }
    near.sort_by_key(|(line, _)| line.abs_diff(at.line));
    let near: Vec<_> =
        near.iter().take(5).map(|(line, column)| format!("{line}:{column}")).collect();
    bail!("no load or store is left at {at}; the nearest are at {}", near.join(", "))
}
