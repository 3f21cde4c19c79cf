//! Picks the accesses of one module that the user asked about, and has them explained.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::num::NonZero;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;
use memssa_ir::{Function, Inst, Module, Opcode};
use memssa_why::{Explainer, Finding, Frame, Place, Profile, Study};

use super::Args;
use crate::input::{Input, Unit};
use crate::link::Member;
use crate::lookup;
use crate::program::{Options, Program};

/// How many obstacles each access gets unless the user names it.
const OVERVIEW_OBSTACLES: usize = 6;
/// A survey explains no more accesses than this for each group that it may show.
const ACCESSES_PER_GROUP: usize = 50;
/// Unless it shows all, it explains no more than this of one loop. Each is compared with the whole loop.
const ACCESSES_PER_LOOP: usize = 128;

/// A place in the source, as the user gives it.
#[derive(Clone)]
pub struct Position {
    pub file: PathBuf,
    pub line: u32,
    column: Option<u32>,
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn split(text: &str) -> Option<(&str, u32)> {
            text.rsplit_once(':').and_then(|(rest, last)| Some((rest, last.parse().ok()?)))
        }
        let (rest, last) = split(text).ok_or("expected SOURCE:LINE or SOURCE:LINE:COLUMN")?;
        let (file, line, column) =
            split(rest).map_or((rest, last, None), |it| (it.0, it.1, Some(last)));
        let is_step =
            |part: &Component<'_>| matches!(part, Component::CurDir | Component::ParentDir);
        Ok(Self { file: Path::new(file).components().skip_while(is_step).collect(), line, column })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

/// What one or more modules had to say.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// In a survey, all that could have been explained.
    pub candidates: Vec<Finding>,
    pub unoptimised: Vec<String>,
    pub without_lines: Vec<String>,
    /// Whether the profile has any of their functions.
    pub is_profiled: bool,
    /// How many modules and functions were searched.
    pub modules: usize,
    pub functions: usize,
    pub near_names: Vec<(f64, String)>,
    /// The lines and columns that have accesses, in the file of each `--at`, after its index.
    pub positions: BTreeSet<(usize, u32, u32)>,
}

impl Outcome {
    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.candidates.extend(other.candidates);
        self.unoptimised.extend(other.unoptimised);
        self.without_lines.extend(other.without_lines);
        self.is_profiled |= other.is_profiled;
        self.modules += other.modules;
        self.functions += other.functions;
        self.near_names.extend(other.near_names);
        self.positions.extend(other.positions);
    }
}

/// Searches each module of a file.
pub fn file(
    path: &Path,
    args: &Args,
    profile: Option<&Profile>,
    jobs: Option<NonZero<usize>>,
) -> Result<Outcome> {
    let mut all = Outcome::default();
    let input = Input::open(path)?;
    let units = input.units()?;
    if units.len() > 1 {
        args.options.link([Member::Open(&input)])?;
    }
    for unit in units {
        all.absorb(Outcome { modules: 1, ..module(&unit, args, profile, jobs)? });
    }
    Ok(all)
}

fn module(
    unit: &Unit<'_>,
    args: &Args,
    profile: Option<&Profile>,
    jobs: Option<NonZero<usize>>,
) -> Result<Outcome> {
    let module = unit.module()?;
    let definitions: Vec<_> = module.definitions().collect();
    let chosen = match &args.options.function {
        Some(name) => lookup::functions(&module, &definitions, name),
        None => (0..definitions.len()).collect(),
    };
    let mut outcome = Outcome { functions: chosen.len(), ..Outcome::default() };
    if chosen.is_empty() {
        outcome
            .near_names
            .extend(args.options.function.iter().flat_map(|it| lookup::near(&module, it)));
        return Ok(outcome);
    }
    let options = Options { function: None, jobs, ..args.options.clone() };
    let mut program = Program::read(unit, &module, &options)?;
    program.summarise();
    let study = Study::new(&program.context, &program.functions).with_profile(profile);
    let workers = program.workers;
    outcome.is_profiled = profile.is_some_and(|it| crate::profile::covers(it, &module));
    if !study.is_optimised() {
        outcome.unoptimised.push(unit.name().into());
    }
    if module.named_node("llvm.dbg.cu").is_none() && args.options.function.is_none() {
        outcome.without_lines.push(unit.name().into());
    }

    let functions: Vec<_> = chosen.iter().map(|&index| &program.functions[index]).collect();
    let start = || study.explainer();
    let found =
        workers.map(&functions, start, |explainer, it| search(explainer, &module, it, args));
    found.into_iter().for_each(|found| outcome.absorb(found));

    outcome.candidates = Finding::rank(outcome.candidates);
    // Any finding may be a new one.
    let top = if args.baseline.is_some() { usize::MAX } else { args.top() };
    let mut by_function: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for candidate in hottest(&outcome.candidates, top) {
        by_function.entry(candidate.place.handle.0).or_default().push(candidate);
    }
    let work: Vec<_> =
        functions.iter().filter_map(|&it| Some((it, by_function.remove(&it.global())?))).collect();
    let explained = workers.map(&work, start, |explainer, (function, candidates)| {
        let inquiry = explainer.open(function);
        let explain = |&candidate: &&Finding| {
            let mut finding = candidate.clone();
            inquiry.complete(&mut finding, OVERVIEW_OBSTACLES);
            finding
        };
        candidates.iter().map(explain).collect::<Vec<_>>()
    });
    outcome.findings.extend(explained.into_iter().flatten());
    Ok(outcome)
}

/// The candidates that the first `top` groups are likely to hold. Without a profile, a group ranks
/// as its first finding does, and that is in one of the first `top` loops.
fn hottest(ranked: &[Finding], top: usize) -> impl Iterator<Item = &Finding> {
    let mut loops = HashMap::new();
    let is_in_a_top_loop = move |candidate: &&Finding| {
        let around = candidate.loop_identity().unwrap_or_else(|| candidate.place.identity());
        let is_measured = candidate.share.is_some_and(|it| it.fraction() > 0.0);
        if !is_measured && loops.len() >= top && !loops.contains_key(&around) {
            return false;
        }
        let count = loops.entry(around).and_modify(|count| *count += 1).or_insert(1);
        *count <= ACCESSES_PER_LOOP || top == usize::MAX
    };
    ranked.iter().filter(is_in_a_top_loop).take(top.saturating_mul(ACCESSES_PER_GROUP))
}

fn search<'s>(
    explainer: &Explainer<'s, '_>,
    module: &Module<'_>,
    function: &'s Function,
    args: &Args,
) -> Outcome {
    let mut outcome = Outcome::default();
    let is_wanted = |place: &Place| {
        let holds = |frame: &Frame, text| frame.file.path.to_string_lossy().contains(text);
        let frames = &place.frames[place.lead..];
        args.filter.is_empty()
            || args.filter.iter().any(|text| frames.iter().any(|it| holds(it, text)))
    };
    if args.is_survey() {
        outcome.candidates = explainer.open(function).survey();
        outcome.candidates.retain(|candidate| is_wanted(&candidate.place));
        outcome.candidates = Finding::rank(outcome.candidates);
        return outcome;
    }
    let accesses = explainer.accesses(function);
    let place = |inst| explainer.place(function, inst);
    let (mut places, limit): (Vec<_>, _) = match (&args.at[..], &args.value) {
        ([_, ..], _) => {
            let led = |inst| {
                let frames = explainer.frames(function, inst);
                let each = args.at.iter().enumerate();
                let index = each
                    .filter_map(|(number, at)| at.find(number, &frames, &mut outcome.positions))
                    .max()?;
                Some(Arc::new(place(inst).led_by(index)))
            };
            (accesses.filter_map(led).collect(), usize::MAX)
        }
        (_, Some(name)) => {
            (named(module, function, accesses, name).into_iter().map(place).collect(), usize::MAX)
        }
        _ => (accesses.map(place).collect(), OVERVIEW_OBSTACLES),
    };
    places.retain(|place| is_wanted(place));
    if !places.is_empty() {
        let inquiry = explainer.open(function);
        outcome.findings = places.into_iter().map(|it| inquiry.explain_at(it, limit)).collect();
        outcome.findings = Finding::rank(outcome.findings);
    }
    if args.at.is_empty() && args.value.is_none() {
        outcome.findings.retain(Finding::is_avoidable);
    }
    outcome
}

impl Position {
    /// The outermost of `frames` that is here. Notes all that are in this file.
    fn find(
        &self,
        number: usize,
        frames: &[Frame],
        seen: &mut BTreeSet<(usize, u32, u32)>,
    ) -> Option<usize> {
        let in_file =
            frames.iter().enumerate().filter(|(_, it)| it.file.path.ends_with(&self.file));
        seen.extend(in_file.clone().map(|(_, frame)| (number, frame.line, frame.column)));
        in_file.rev().find(|(_, frame)| self.is_at(frame.line, frame.column)).map(|it| it.0)
    }

    pub fn is_at(&self, line: u32, column: u32) -> bool {
        line == self.line && self.column.is_none_or(|own| own == column)
    }
}

/// The load called `name`, or else the accesses through the pointer of that name.
fn named(
    module: &Module<'_>,
    function: &Function,
    accesses: impl Iterator<Item = Inst> + Clone,
    name: &str,
) -> Vec<Inst> {
    let name = name.strip_prefix(['%', '@']).unwrap_or(name);
    let is_called = |value| {
        let own = function.name(module, value);
        own.is_some_and(|own| own.bytes() == name.as_bytes() || own.to_string() == name)
    };
    match accesses
        .clone()
        .find(|&inst| function[inst].opcode() == Opcode::Load && is_called(inst.into()))
    {
        Some(load) => vec![load],
        None => accesses.filter(|&inst| function.address(inst).is_some_and(is_called)).collect(),
    }
}
