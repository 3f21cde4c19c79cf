//! `memssa print`.

use std::path::PathBuf;

use anyhow::Result;
use memssa_llvm::{Answers, Listing, Rules};

use crate::input::Input;
use crate::output::Output;
use crate::phases::{Phase, Phases};
use crate::program::{Options, Program};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text or bitcode; `-` is standard input
    file: PathBuf,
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

pub fn run(args: &Args) -> Result<()> {
    let (answers, rules) = match (args.walker, args.no_optimize_uses) {
        (true, _) => (Answers::All, args.options.rules),
        (_, true) => (Answers::None, Rules::empty()),
        _ => (Answers::Uses, args.options.rules),
    };
    let mut phases = Phases::start();
    let input = Input::open(&args.file)?;
    let module = input.module()?;
    let options = Options { rules, ..args.options.clone() };
    let mut program = Program::read_timed(&input, &module, &options, &mut phases)?;
    program.summarise();
    phases.finish(Phase::Analyse);

    let mut output = Output::stdout();
    program.workers.for_each(
        program.selected(),
        || Listing::new(answers),
        |listing, function| {
            let host = program.context.host(function);
            let mut text = Vec::new();
            let mut own = Phases::start();
            listing.analyse(&host);
            own.finish(Phase::Analyse);
            listing.write(&host, &mut text);
            own.finish(Phase::Write);
            (text, own)
        },
        |(text, mut own)| {
            own.resume();
            output.write(&text)?;
            own.finish(Phase::Write);
            phases.add_share(&own);
            Ok(())
        },
    )?;
    output.finish()?;
    phases.finish_shared();
    if args.time_phases {
        eprintln!("{phases}");
    }
    // The process ends here, and freeing would only delay that.
    std::mem::forget(program);
    std::mem::forget(module);
    Ok(())
}
