//! `memssa print`.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use memssa_ir::Function;
use memssa_llvm::{Answers, Listing, Rules};
use memssa_why::Study;

use crate::clif::Clif;
use crate::diagnostic::{one_line, say};
use crate::document::{Document, JSON_VERSION};
use crate::dot::Dot;
use crate::input::Input;
use crate::output::Output;
use crate::phases::{Phase, Phases};
use crate::program::{Bodies, Options, Program};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text, bitcode or an archive of bitcode, or Cranelift IR; `-` is standard input
    file: PathBuf,
    /// The form of the output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Name the clobber of each def as well
    #[arg(long)]
    walker: bool,
    /// Let each use name the nearest def or phi, and not its clobber
    #[arg(long, conflicts_with = "walker")]
    no_optimize_uses: bool,
    /// End standard error with the seconds spent reading, analysing and writing
    #[arg(long)]
    time_phases: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// LLVM's listing
    Text,
    /// One object, as docs/json.md describes
    Json,
    /// A Graphviz graph for each function
    Dot,
}

/// The listing of a function with this many instructions goes out as it is written.
const HUGE: usize = 1 << 16;

/// What a thread has made of one function.
enum Piece<'f> {
    Written(Vec<u8>),
    Analysed(&'f Function, Box<Listing>),
}

pub fn run(args: &Args) -> Result<()> {
    let (answers, rules) = match (args.walker, args.no_optimize_uses) {
        (true, _) => (Answers::All, args.options.rules),
        (_, true) => (Answers::None, Rules::empty()),
        _ => (Answers::Uses, args.options.rules),
    };
    let mut phases = Phases::start(args.time_phases);
    let input = Input::open(&args.file)?;
    if Clif::recognises(&input) {
        ensure!(args.format == Format::Text, "Cranelift IR is printed only as text");
        let clif = Clif::read(&input, &args.options)?;
        phases.finish(Phase::Read);
        clif.print(answers, &mut phases)?;
        if args.time_phases {
            say(&phases.to_string());
        }
        return Ok(());
    }
    let units = input.units_with(args.options.function.as_deref())?;
    let options = Options { rules, ..args.options.clone() };
    // The other formats name what callees do.
    let bodies = if args.format == Format::Text { Bodies::Selected } else { Bodies::All };
    let mut printing =
        Printing { format: args.format, answers, output: Output::stdout(), phases, count: 0 };
    for (index, unit) in units.iter().enumerate() {
        let module = unit.module()?;
        let mut program =
            Program::read_to_list(unit, &module, &options, bodies, &mut printing.phases)?;
        program.summarise();
        printing.phases.finish(Phase::Analyse);
        match args.format {
            Format::Json if index == 0 => {
                let start = format!(r#"{{"version":{JSON_VERSION},"functions":["#);
                printing.output.write(start.as_bytes())?
            }
            Format::Text if units.len() > 1 => printing
                .output
                .write(format!("; ModuleID = '{}'\n", one_line(unit.name())).as_bytes())?,
            _ => {}
        }
        printing.write(&program)?;
        // The process ends after the last, and freeing would only delay that.
        if index + 1 == units.len() {
            std::mem::forget(program);
            std::mem::forget(module);
        }
    }
    let Printing { mut output, mut phases, .. } = printing;
    if args.format == Format::Json {
        output.write(b"\n]}\n")?;
    }
    output.finish()?;
    phases.finish(Phase::Write);
    if args.time_phases {
        say(&phases.to_string());
    }
    Ok(())
}

/// The output so far.
struct Printing {
    format: Format,
    answers: Answers,
    output: Output,
    phases: Phases,
    /// How many functions have been written.
    count: usize,
}

impl Printing {
    fn write(&mut self, program: &Program<'_, '_>) -> Result<()> {
        let Self { format, answers, ref mut output, ref mut phases, ref mut count } = *self;
        let is_timed = phases.is_timed();
        let study = LazyLock::new(|| Study::new(&program.context, &program.functions));
        program.workers.for_each_sized(
            program.selected(),
            Function::inst_count,
            || (Listing::new(answers), LazyCell::new(|| study.explainer())),
            |(listing, explainer), function| {
                let host = program.context.host(function);
                let mut text = Vec::new();
                let mut own = Phases::start(is_timed);
                listing.analyse(&host);
                own.finish(Phase::Analyse);
                if format == Format::Text && function.inst_count() >= HUGE {
                    let listing = std::mem::replace(listing, Listing::new(answers));
                    return Ok((Piece::Analysed(function, Box::new(listing)), own));
                }
                let document = || Document::new(&host, listing, explainer);
                match format {
                    Format::Text => listing.write(&host, &mut text),
                    Format::Json => serde_json::to_writer(&mut text, &document())?,
                    Format::Dot => text = Dot(&document()).to_string().into_bytes(),
                }
                own.finish(Phase::Write);
                Ok((Piece::Written(text), own))
            },
            |written: Result<_>| {
                let (piece, mut own) = written?;
                own.resume();
                if format == Format::Json {
                    output.write(if *count == 0 { b"\n" } else { b",\n" })?;
                }
                *count += 1;
                match piece {
                    Piece::Written(text) => output.write(&text)?,
                    Piece::Analysed(function, listing) => output
                        .write_with(|out| listing.stream(&program.context.host(function), out))?,
                }
                own.finish(Phase::Write);
                phases.add_share(&own);
                Ok(())
            },
        )?;
        phases.finish_shared();
        Ok(())
    }
}
