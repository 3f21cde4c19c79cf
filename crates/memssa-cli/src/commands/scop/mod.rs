//! `memssa scop`.

mod places;
mod report;
mod reshaped;
mod text;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use memssa_ir::Function;
use memssa_llvm::{Context, Rules};
use memssa_scop::{Analysis, Options};

use self::places::Places;
use self::report::FunctionReport;
use crate::input::{Input, Unit};
use crate::output::Output;
use crate::phases::{Phase, Phases};
use crate::program::select;
use crate::workers::Workers;

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text, bitcode or an archive of bitcode; `-` is standard input
    file: PathBuf,
    /// Only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Keep regions with too little to optimise, such as a single loop or none
    #[arg(long)]
    unprofitable: bool,
    /// Hoist invariant loads, so that bounds, subscripts and base pointers may depend on them
    #[arg(long)]
    hoist_loads: bool,
    /// How blocks are cut into statements
    #[arg(long, value_enum, default_value_t = Granularity::ScalarIndep)]
    granularity: Granularity,
    /// What to do to each SCoP before it is shown, in order and between commas
    #[arg(long, value_enum, value_delimiter = ',')]
    steps: Vec<Step>,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// End standard error with the seconds spent reading, analysing and writing
    #[arg(long)]
    time_phases: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Granularity {
    /// One statement for each block
    Bb,
    /// As many as can be made without a scalar crossing between them
    ScalarIndep,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Step {
    /// Recompute scalars in the statements that read them
    Optree,
    /// Sweep away what no effect depends on
    Simplify,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Loops, statements, subscripts, scalar dependences, dead items and rejections
    Text,
    /// One record a line, to compare with Polly's
    Records,
    /// All that `text` and `records` show, as an array of functions
    Json,
}

impl Args {
    fn options(&self) -> Options {
        let granularity = match self.granularity {
            Granularity::Bb => memssa_scop::Granularity::Block,
            Granularity::ScalarIndep => memssa_scop::Granularity::ScalarIndependent,
        };
        Options { unprofitable: self.unprofitable, hoist_loads: self.hoist_loads, granularity }
    }

    /// The output for one function, if it has anything to show.
    fn show<'t>(
        &self,
        context: &Context<'_, 't>,
        places: &Places<'_, 't>,
        function: &Function,
        phases: &mut Phases,
    ) -> Option<String> {
        let analysis = Analysis::new(context, function);
        let mut found = analysis.find(self.options());
        for scop in found.scops_mut() {
            for step in &self.steps {
                match step {
                    Step::Optree => _ = scop.forward_operand_trees(),
                    Step::Simplify => _ = scop.sweep(),
                }
            }
        }
        phases.finish(Phase::Analyse);
        let report = || FunctionReport::new(places, function, &analysis, &found);
        let shown = match self.format {
            Format::Records => Some(analysis.records(&found)),
            Format::Text => report().map(|report| text::render(&report)),
            Format::Json => {
                report().map(|report| serde_json::to_string(&report).expect("a report has no maps"))
            }
        };
        phases.finish(Phase::Write);
        shown
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut phases = Phases::start(args.time_phases);
    let input = Input::open(&args.file)?;
    let mut parts = Vec::new();
    for unit in input.units_with(args.function.as_deref())? {
        parts.extend(search(args, &unit, &mut phases)?);
    }
    let text = match args.format {
        Format::Text if parts.is_empty() => "no loops and no SCoPs\n".into(),
        Format::Text => parts.join("\n"),
        Format::Records => parts.concat(),
        Format::Json => format!("[{}]\n", parts.join(",\n")),
    };
    let mut output = Output::stdout();
    output.write(text.as_bytes())?;
    output.finish()?;
    phases.finish(Phase::Write);
    if args.time_phases {
        crate::diagnostic::say(&phases.to_string());
    }
    Ok(())
}

/// The output for each function of `unit` that has anything to show.
fn search(args: &Args, unit: &Unit<'_>, phases: &mut Phases) -> Result<Vec<String>> {
    let module = unit.module()?;
    let definitions: Vec<_> = module.definitions().collect();
    let selected = &definitions[select(unit, &module, &definitions, args.function.as_deref())?];
    let context = Context::new(&module, Rules::all() - Rules::SLOTS - Rules::SUMMARIES);
    let places = Places::new(unit.name(), &module);
    phases.finish(Phase::Read);

    // No function needs another, so each is read into the same buffers and is still in the cache.
    let shown = Workers::new(args.jobs).try_map(
        selected,
        || module.reader(),
        |reader, &global| {
            let mut own = Phases::start(args.time_phases);
            let function = reader.read_in_place(global).map_err(|error| unit.error(&error))?;
            own.finish(Phase::Read);
            Ok((args.show(&context, &places, function, &mut own), own))
        },
    )?;
    shown.iter().for_each(|(_, own)| phases.add_share(own));
    phases.finish_shared();
    Ok(shown.into_iter().filter_map(|(text, _)| text).collect())
}
