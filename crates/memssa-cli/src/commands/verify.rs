//! `memssa verify`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use memssa::Level;
use memssa_llvm::{Answers, Listing};

use crate::input::Input;
use crate::output::Output;
use crate::program::{Options, Program};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR, as text, bitcode or an archive of bitcode; `-` is standard input
    file: PathBuf,
    /// Check only the graph. Checking answers takes time quadratic in the size of a function
    #[arg(long)]
    cheap: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<()> {
    let (answers, level) =
        if args.cheap { (Answers::None, Level::Cheap) } else { (Answers::All, Level::Thorough) };
    let input = Input::open(&args.file)?;
    let mut count = 0;
    for unit in input.units_with(args.options.function.as_deref())? {
        let module = unit.module()?;
        let mut program = Program::read(&unit, &module, &args.options)?;
        program.summarise();
        program.workers.for_each(
            program.selected(),
            || Listing::new(answers),
            |listing, function| {
                let host = program.context.host(function);
                listing.analyse(&host);
                let name = &module[function.global()].name;
                let verdict = listing.ssa_mut().verify(&host, level);
                verdict.with_context(|| format!("{}: @{name} fails verification", unit.name()))
            },
            |verdict| verdict,
        )?;
        count += program.selected().len();
    }
    let plural = if count == 1 { "" } else { "s" };
    let mut output = Output::stdout();
    output.write(format!("verified {count} function{plural}\n").as_bytes())?;
    output.finish()
}
