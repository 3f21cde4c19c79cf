//! `memssa print`.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use memssa_ir::Function;
use memssa_llvm::{Answers, Listing, Rules};
use memssa_why::Study;

use crate::clif::Clif;
use crate::document::{Document, JSON_VERSION};
use crate::dot::Dot;
use crate::input::Input;
use crate::output::Output;
use crate::phases::{Phase, Phases};
use crate::program::{Options, Program};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text or bitcode, or Cranelift IR; `-` is standard input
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
    let mut phases = Phases::start();
    let input = Input::open(&args.file)?;
    if Clif::recognises(&input) {
        ensure!(args.format == Format::Text, "Cranelift IR is printed only as text");
        let clif = Clif::read(&input, &args.options)?;
        phases.finish(Phase::Read);
        clif.print(answers, &mut phases)?;
        if args.time_phases {
            crate::diagnostic::say(&phases.to_string());
        }
        return Ok(());
    }
    let module = input.module()?;
    let options = Options { rules, ..args.options.clone() };
    let mut program = Program::read_timed(&input, &module, &options, &mut phases)?;
    program.summarise();
    phases.finish(Phase::Analyse);

    let mut output = Output::stdout();
    let study = LazyLock::new(|| Study::new(&program.context, &program.functions));
    let is_json = args.format == Format::Json;
    if is_json {
        output.write(format!(r#"{{"version":{JSON_VERSION},"functions":["#).as_bytes())?;
    }
    let mut separator: &[u8] = b"\n";
    program.workers.for_each_sized(
        program.selected(),
        Function::inst_count,
        || (Listing::new(answers), LazyCell::new(|| study.explainer())),
        |(listing, explainer), function| {
            let host = program.context.host(function);
            let mut text = Vec::new();
            let mut own = Phases::start();
            listing.analyse(&host);
            own.finish(Phase::Analyse);
            if args.format == Format::Text && function.inst_count() >= HUGE {
                let listing = std::mem::replace(listing, Listing::new(answers));
                return Ok((Piece::Analysed(function, Box::new(listing)), own));
            }
            let document = || Document::new(&host, listing, explainer);
            match args.format {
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
            if is_json {
                output.write(std::mem::replace(&mut separator, b",\n"))?;
            }
            match piece {
                Piece::Written(text) => output.write(&text)?,
                Piece::Analysed(function, listing) => {
                    output.write_with(|out| listing.stream(&program.context.host(function), out))?
                }
            }
            own.finish(Phase::Write);
            phases.add_share(&own);
            Ok(())
        },
    )?;
    if is_json {
        output.write(b"\n]}\n")?;
    }
    output.finish()?;
    phases.finish_shared();
    if args.time_phases {
        crate::diagnostic::say(&phases.to_string());
    }
    // The process ends here, and freeing would only delay that.
    drop(study);
    std::mem::forget(program);
    std::mem::forget(module);
    Ok(())
}
